"""The alignment type that every reader gives and every writer takes."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, groupby
from typing import Self

import numpy as np

from kaldi_stab.notes import Notes
from kaldi_stab.ragged import offsets_of, ranges

LEVELS = ("words", "phones", "states")
TICKS = 10_000_000  # in a second: HTK's 100 ns, the finest time that every format can hold
MAX_SECONDS = 1e7  # 115 days; a larger time is a mistake, usually of unit
ROUNDING = 1e-6  # neighbouring times closer than this are one boundary
POSITION = re.compile(r"(?<=.)_[BIES]$")  # Kaldi's suffix for a phone's place in its word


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

    def labels_of(self, key: int) -> list[str]:
        return [self.symbols[label] for label in self.label[self.offsets[key] : self.offsets[key + 1]].tolist()]

    def has_label(self, *names: str) -> np.ndarray:
        """(rows,) whether each row has one of these labels."""
        wanted = set(names)
        return np.array([symbol in wanted for symbol in self.symbols], dtype=bool)[self.label]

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

    def following(self, after_last: np.ndarray | float) -> np.ndarray:
        """(rows,) the start of the same key's next row. `after_last` stands in for it, once or for each key."""
        following, filled = np.roll(self.start, -1), self.counts > 0
        following[self.offsets[1:][filled] - 1] = np.broadcast_to(after_last, filled.shape)[filled]
        return following

    def filled(self, spans: np.ndarray, name: str) -> Self:
        """With a row of this name in every gap, from the start of each key's (keys, 2) span to its end."""
        following = self.following(spans[:, 1])
        gaps = np.flatnonzero(self.end < following - ROUNDING)
        first = np.where(self.counts > 0, np.append(self.start, 0)[self.offsets[:-1]], spans[:, 1])
        late = np.flatnonzero(first > spans[:, 0])
        # At one position, np.insert keeps the given order: a key's last gap, then the next key's first.
        at = np.concatenate([gaps + 1, self.offsets[late]])
        return type(self)(
            self.offsets + offsets_of(np.bincount(np.concatenate([self.owner[gaps], late]), minlength=len(spans))),
            np.insert(self.start, at, np.concatenate([self.end[gaps], spans[late, 0]])),
            np.insert(self.end, at, np.concatenate([following[gaps], first[late]])),
            np.insert(self.label, at, len(self.symbols)),
            (*self.symbols, name),
            None if self.score is None else np.insert(self.score, at, np.nan),
        )

    def in_time_order(self) -> Self:
        """Rows that start together keep their order."""
        if np.isin(np.flatnonzero(self.start[1:] < self.start[:-1]) + 1, self.offsets).all():
            return self
        return self.rows(np.lexsort((self.start, self.owner)), self.offsets)


def note_rows(notes: Notes, what: str, keys: Sequence[str], level: Level, marked: np.ndarray) -> None:
    """Count the rows of a level that the mask marks."""
    if marked.any():
        row = int(marked.argmax())
        notes.add(what, f"{keys[level.owner[row]]} at {level.start[row]:g} s", int(marked.sum()))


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

    @cached_property
    def tracks(self) -> tuple[str, ...]:
        """What tells the entries of one recording apart."""
        return self.speakers or self.channels or ("",) * len(self.keys)

    def spans(self) -> np.ndarray:
        """(keys, 2) times, from 0 or earlier, that hold the audio and all the levels of all the entries for a key."""
        low = np.zeros(len(self.keys))
        high = low.copy() if self.durations is None else self.durations.copy()
        for level in self.levels.values():
            filled = level.counts > 0
            heads = level.offsets[:-1][filled]
            low[filled] = np.minimum(low[filled], level.start[heads])
            high[filled] = np.maximum(high[filled], np.maximum.reduceat(level.end, heads))
        sizes = [len(list(entries)) for _, entries in groupby(self.keys)]
        heads = offsets_of(sizes)[:-1]
        return np.column_stack([np.minimum.reduceat(low, heads), np.maximum.reduceat(high, heads)]).repeat(
            sizes, axis=0
        )

    def take(self, entries: np.ndarray) -> Self:
        def pick(values: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(values[entry] for entry in entries.tolist())

        return replace(
            self.with_levels({name: level.take(entries) for name, level in self.levels.items()}),
            keys=pick(self.keys),
            channels=self.channels and pick(self.channels),
            speakers=self.speakers and pick(self.speakers),
            durations=None if self.durations is None else self.durations[entries],
        )

    def without_positions(self) -> Self:
        """Phones without Kaldi's word-position suffixes."""
        return replace(self, phones=self.phones.renamed(POSITION.sub("", s) for s in self.phones.symbols))

    def with_levels(self, levels: dict[str, Level]) -> Self:
        return replace(self, phones=levels["phones"], words=levels.get("words"), states=levels.get("states"))
