"""NIST's and Kaldi's CTM: an id, a channel, a start, a duration, a label and perhaps a score on each line.

A key's lines may be anywhere in the file, so no key is complete until the last line is read. The file is therefore
parsed once into packed columns, about 8 bytes a line, and handed out from those in batches.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

import numpy as np
import polars as pl

from kaldi_stab.errors import InputError
from kaldi_stab.formats.alignment import TICKS, Alignment, Level, note_rows, tidy, to_ticks
from kaldi_stab.formats.blocks import JoinedFiles
from kaldi_stab.formats.columns import encode, scored_labels
from kaldi_stab.formats.ctm_lines import CtmParser
from kaldi_stab.notes import Notes
from kaldi_stab.ragged import batch_bounds, offsets_of, ranges


@dataclass(frozen=True)
class _Block:
    """Parsed lines, in runs that share a name and a channel."""

    track: np.ndarray  # (runs,) index of the name and channel
    offsets: np.ndarray  # (runs + 1,)
    start: np.ndarray  # (rows,) packed
    duration: np.ndarray  # (rows,) packed
    label: np.ndarray  # (rows,) index into symbols
    symbols: tuple[str, ...]
    score: np.ndarray | None

    def level(self, runs: np.ndarray) -> Level:
        """A level with one key for each of the given runs."""
        counts = np.diff(self.offsets)[runs]
        rows = ranges(self.offsets[runs], counts)
        start = _unpack(self.start[rows])
        end = tidy(start + _unpack(self.duration[rows]))
        score = None if self.score is None else self.score[rows]
        return Level(offsets_of(counts), start, end, self.label[rows], self.symbols, score)


class _Tracks:
    """Numbers each name and channel. Its lines must all be in one file."""

    def __init__(self, files: JoinedFiles) -> None:
        self.numbers: dict[tuple[str, str], int] = {}
        self._files = files
        self._file_of_track: list[int] = []

    def number(self, name: str, channel: str, line: int) -> int:
        number = self.numbers.setdefault((name, channel), len(self.numbers))
        file = self._files.file_of(line)
        if number == len(self._file_of_track):
            self._file_of_track.append(file)
        elif file != self._file_of_track[number]:
            other = self._files.paths[self._file_of_track[number]]
            raise InputError(
                f"{self._files.place(line)}: {name} is also aligned in {other}. "
                "Name one CTM, or a folder that has one alignment for each id."
            )
        return number


def read_ctm(paths: Sequence[Path], notes: Notes) -> Iterator[Alignment]:
    """Keys come in the order of their first lines."""
    files = JoinedFiles(paths)
    parser, numbering = CtmParser(files.place, notes), _Tracks(files)
    blocks = [_pack_block(table, files, numbering) for table in map(parser.parse, files.blocks()) if table.height]
    seen = numbering.numbers
    first_seen: dict[str, int] = {}
    recording = np.array([first_seen.setdefault(name, len(first_seen)) for name, _ in seen], dtype=np.int64)
    sizes = np.zeros(len(first_seen), np.int64)
    for block in blocks:
        np.add.at(sizes, recording[block.track], np.diff(block.offsets))
    tracks = list(seen)
    for low, high in batch_bounds(sizes):
        wanted = (low <= recording) & (recording < high)
        parts = [(block, runs) for block in blocks if len(runs := np.flatnonzero(wanted[block.track]))]
        track = np.concatenate([block.track[runs] for block, runs in parts])
        level = Level.join([block.level(runs) for block, runs in parts])
        order = np.lexsort((track, recording[track]))
        if (np.diff(order) != 1).any():
            level, track = level.take(order), track[order]
        heads = np.flatnonzero(np.diff(track, prepend=-1))
        names, channels = zip(*(tracks[index] for index in track[heads].tolist()), strict=True)
        level = _without_repeats(level.merged(heads).in_time_order(), names, notes)
        yield Alignment(names, level, channels=channels)


def with_ctm_words(batches: Iterable[Alignment], path: Path, notes: Notes) -> Iterator[Alignment]:
    """Batches of a CTM of phones, with the words that the CTM `path` gives for the same names and channels."""
    word_batches = list(read_ctm([path], notes))
    tracks = [track for batch in word_batches for track in zip(batch.keys, batch.tracks, strict=True)]
    unused = {track: index for index, track in enumerate(tracks)}
    # A last key with no rows stands for every id that has no words.
    words = Level.join([*(batch.phones for batch in word_batches), Level.empty(1)])
    for batch in batches:
        own = np.array([unused.pop(track, len(tracks)) for track in zip(batch.keys, batch.tracks, strict=True)])
        if (wordless := own == len(tracks)).any():
            notes.add(f"Ids with no words in {path}", batch.keys[wordless.argmax()], int(wordless.sum()))
        yield replace(batch, words=words.take(own).compact())
    if unused:
        notes.add(f"Ids of {path} that have no phones, skipped", next(iter(unused))[0], len(unused))


def _without_repeats(level: Level, keys: Sequence[str], notes: Notes) -> Level:
    """A file that was joined to itself has every label twice. Labels of no length may truly repeat."""
    rows = np.flatnonzero(level.start[1:] == level.start[:-1]) + 1
    if not len(rows):
        return level
    rows = np.union1d(rows - 1, rows)
    rows = rows[level.end[rows] > level.start[rows]]
    columns = np.stack([level.label[rows], level.end[rows], level.start[rows], level.owner[rows]])
    order = np.lexsort(columns)
    is_same = (np.diff(columns[:, order]) == 0).all(axis=0)
    repeated = np.zeros(len(level.start), bool)
    repeated[rows[order[1:][is_same]]] = True
    note_rows(notes, "Lines that repeat an earlier line, read once", keys, level, repeated)
    return level.where(~repeated)


def _pack_block(table: pl.DataFrame, files: JoinedFiles, tracks: _Tracks) -> _Block:
    changes = pl.any_horizontal(pl.col(name).ne_missing(pl.col(name).shift()) for name in ("name", "channel"))
    if len(files.paths) > 1:
        changes |= pl.Series(files.starts_file(table["line"].to_numpy()))
    heads = table.select(changes.arg_true()).to_series()
    track = [tracks.number(*head) for head in table[heads, ["name", "channel", "line"]].iter_rows()]
    label, symbols = encode(table["label"])
    return _Block(
        np.array(track, dtype=np.int32),
        np.append(heads.to_numpy().astype(np.int32), np.int32(table.height)),
        _pack(table["start"].to_numpy()),
        _pack(table["duration"].to_numpy()),
        label.astype(np.min_scalar_type(len(symbols))),
        symbols,
        table["score"].to_numpy() if table["score"].count() else None,
    )


def _pack(seconds: np.ndarray) -> np.ndarray:
    """Milliseconds in the smallest integer type, where that loses nothing."""
    milliseconds = np.rint(seconds * 1000)
    if seconds.min() < 0 or (milliseconds / 1000 != seconds).any():
        return seconds
    return milliseconds.astype(np.min_scalar_type(int(milliseconds.max())))


def _unpack(packed: np.ndarray) -> np.ndarray:
    return packed if packed.dtype.kind == "f" else packed / 1000


def write_ctm(stream: BinaryIO, alignment: Alignment) -> None:
    """Append the phone level. Its labels must hold no white space.

    Times have Kaldi's 3 decimals, or up to 7 where they need more.
    """
    level = alignment.phones
    start = to_ticks(level.start)
    duration = to_ticks(level.end) - start
    decimals = next(n for n in range(3, 8) if not ((start % 10 ** (7 - n)).any() or (duration % 10 ** (7 - n)).any()))
    channels = alignment.channels or ("1",) * len(alignment.keys)
    heads = pl.Series([f"{key} {channel}" for key, channel in zip(alignment.keys, channels, strict=True)])
    label = scored_labels(level, level.symbols)
    table = pl.DataFrame(
        {"head": heads.gather(level.owner), "start": start / TICKS, "duration": duration / TICKS, "label": label}
    )
    table.write_csv(stream, include_header=False, separator=" ", quote_style="never", float_precision=decimals)
