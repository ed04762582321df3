"""The alignment type that every reader gives and every writer takes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress, pairwise
from typing import Self

import numpy as np

LEVELS = ("words", "phones", "states")
TICKS = 10_000_000  # in a second: HTK's 100 ns, the finest time that every format can hold
MAX_SECONDS = 1e7  # 115 days; a larger time is a mistake, usually of unit
BATCH_ROWS = 200_000


def offsets_of(counts: np.ndarray | Sequence[int]) -> np.ndarray:
    """(n,) sizes to (n + 1,) bounds."""
    return np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])


def ranges(first: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """`arange(first[i], first[i] + counts[i])` for every i, joined."""
    offsets = offsets_of(counts)
    return np.arange(offsets[-1]) + np.repeat(first - offsets[:-1], counts)


def batch_bounds(sizes: np.ndarray) -> Iterator[tuple[int, int]]:
    """Cut items with the given numbers of rows into consecutive batches of about BATCH_ROWS."""
    batch = offsets_of(sizes)[:-1] // BATCH_ROWS
    return pairwise([*np.flatnonzero(np.diff(batch, prepend=-1)).tolist(), len(sizes)])


def to_ticks(seconds: np.ndarray) -> np.ndarray:
    return np.rint(seconds * TICKS).astype(np.int64)


def tidy(seconds: np.ndarray) -> np.ndarray:
    """A sum or difference of times without its float error, so that 0.1 + 0.2 is 0.3."""
    return np.round(seconds, 7)


@dataclass(frozen=True)
class Level:
    """The intervals of one level (words, phones or states) for every key, in time order within a key.

    There may be gaps between intervals, and a key may have none. `symbols` may hold some that no row uses.
    """

    offsets: np.ndarray  # (keys + 1,) int64: key k owns rows offsets[k]:offsets[k + 1]
    start: np.ndarray  # (rows,) float64 seconds
    end: np.ndarray  # (rows,) float64 seconds
    label: np.ndarray  # (rows,) int32 index into symbols
    symbols: tuple[str, ...]
    score: np.ndarray | None = None  # (rows,) float64, NaN where a row has none

    @classmethod
    def empty(cls, keys: int) -> Self:
        return cls(np.zeros(keys + 1, np.int64), np.zeros(0), np.zeros(0), np.zeros(0, np.int32), ())

    @classmethod
    def join(cls, levels: Sequence["Level"]) -> Self:
        """The keys of each level, one level after another."""
        index: dict[str, int] = {}
        labels = [_indices(level.symbols, index)[level.label] for level in levels]
        scores = (np.full(len(level.start), np.nan) if level.score is None else level.score for level in levels)
        return cls(
            offsets_of(np.concatenate([level.counts for level in levels])),
            np.concatenate([level.start for level in levels]),
            np.concatenate([level.end for level in levels]),
            np.concatenate(labels),
            tuple(index),
            np.concatenate(list(scores)) if any(level.score is not None for level in levels) else None,
        )

    @property
    def counts(self) -> np.ndarray:
        """(keys,) each key's number of rows."""
        return np.diff(self.offsets)

    @property
    def owner(self) -> np.ndarray:
        """(rows,) each row's key."""
        return np.repeat(np.arange(len(self.offsets) - 1), self.counts)

    def rows(self, rows: np.ndarray, offsets: np.ndarray) -> Self:
        """The given rows, shared out among keys by new offsets."""
        score = None if self.score is None else self.score[rows]
        return type(self)(offsets, self.start[rows], self.end[rows], self.label[rows], self.symbols, score)

    def take(self, keys: np.ndarray) -> Self:
        counts = self.counts[keys]
        return self.rows(ranges(self.offsets[keys], counts), offsets_of(counts))

    def merged(self, heads: np.ndarray) -> Self:
        """With each run of keys, from one of `heads` up to the next, made into one key."""
        return replace(self, offsets=np.append(self.offsets[heads], len(self.start)))

    def where(self, keep: np.ndarray) -> Self:
        """The same keys, with only the rows that the mask keeps."""
        if keep.all():
            return self
        rows = np.flatnonzero(keep)
        return self.rows(rows, np.searchsorted(rows, self.offsets))

    def renamed(self, names: Iterable[str]) -> Self:
        """With a new name for each symbol. Symbols that get the same name become one."""
        index: dict[str, int] = {}
        label = _indices(names, index)[self.label]
        return replace(self, label=label, symbols=tuple(index))

    def compact(self) -> Self:
        """With only the symbols that rows use, each once."""
        used = np.bincount(self.label, minlength=len(self.symbols)) > 0
        index: dict[str, int] = {}
        new = np.zeros(len(used), np.int32)
        new[used] = _indices(compress(self.symbols, used.tolist()), index)
        return replace(self, label=new[self.label], symbols=tuple(index))

    def in_time_order(self) -> Self:
        """Rows that start together keep their order."""
        if np.isin(np.flatnonzero(self.start[1:] < self.start[:-1]) + 1, self.offsets).all():
            return self
        return self.rows(np.lexsort((self.start, self.owner)), self.offsets)


def _indices(names: Iterable[str], index: dict[str, int]) -> np.ndarray:
    return np.array([index.setdefault(name, len(index)) for name in names], dtype=np.int32)


@dataclass(frozen=True)
class Alignment:
    """Timed labels for some utterances or recordings, named by `keys`.

    State symbols are the emitting state's number within its phone, counted from "0". A source with a single level
    has it in `phones`, whatever its labels are. A recording with several channels or speakers has an entry for
    each: its key is then repeated, side by side and within one batch. An utterance's key never is.
    """

    keys: tuple[str, ...]
    phones: Level
    words: Level | None = None
    states: Level | None = None
    channels: tuple[str, ...] | None = None  # a CTM's second column
    speakers: tuple[str, ...] | None = None  # the speaker in a TextGrid's tier names; "" for none
    durations: np.ndarray | None = None  # (keys,) seconds of audio, where the source says

    @property
    def levels(self) -> dict[str, Level]:
        """The levels that are present, from words down to states."""
        return {name: level for name in LEVELS if (level := getattr(self, name)) is not None}

    @property
    def tracks(self) -> tuple[str, ...]:
        """What tells the entries of one recording apart."""
        return self.speakers or self.channels or ("",) * len(self.keys)

    def with_levels(self, levels: dict[str, Level]) -> Self:
        return replace(self, phones=levels["phones"], words=levels.get("words"), states=levels.get("states"))
