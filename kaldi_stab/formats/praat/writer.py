"""Writing TextGrids in Praat's long text layout, as UTF-8."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import numpy as np
import polars as pl

from kaldi_stab.formats.alignment import ROUNDING, Alignment, Level, note_rows
from kaldi_stab.formats.columns import joined_rows
from kaldi_stab.formats.praat.parser import ParsedGrid, tiers_level
from kaldi_stab.notes import Notes

_EMPTY_SECONDS = 0.01  # Praat needs a grid to have some length
_GRID = (
    'File type = "ooTextFile"\nObject class = "TextGrid"\n\n'
    "xmin = {}\nxmax = {}\ntiers? <exists>\nsize = {}\nitem []:\n"
)
_TIER = (
    '    item [{}]:\n        class = "{}"\n        name = {}\n        xmin = {}\n        xmax = {}\n'
    "        {}: size = {}\n"
)
_INTERVAL = "        intervals [{}]:\n            xmin = {}\n            xmax = {}\n            text = {}\n"
_POINT = "        points [{}]:\n            number = {}\n            mark = {}\n"


class _TierText(NamedTuple):
    name: str
    is_points: bool
    span: Sequence[float]
    size: int
    rows: memoryview


class GridEntry(NamedTuple):
    key: int  # an index into the alignment's keys
    prefix: str  # of its tiers' names, such as "Ann - "


def grid_entries(alignment: Alignment) -> Iterator[tuple[str, list[GridEntry]]]:
    """Each key, and its speakers or channels."""
    for key, group in groupby(range(len(alignment.keys)), alignment.keys.__getitem__):
        indices = list(group)
        is_named = bool(alignment.speakers) or len(indices) > 1
        tracks = {index: alignment.tracks[index] if is_named else "" for index in indices}
        yield key, [GridEntry(index, f"{track} - " if track else "") for index, track in tracks.items()]


def tiled_levels(alignment: Alignment, main_tier: str, notes: Notes) -> tuple[np.ndarray, dict[str, Level]]:
    """The grids' (keys, 2) spans, and the levels by tier name. Their intervals fill the spans and never overlap."""
    spans = alignment.spans()
    spans[spans[:, 1] <= spans[:, 0], 1] += _EMPTY_SECONDS
    levels = {}
    for name, level in alignment.levels.items():
        separated = _separated(level, spans, alignment.keys, notes)
        levels[main_tier if name == "phones" else name] = separated.filled(spans, "")
    return spans, levels


def alignment_grids(alignment: Alignment, main_tier: str, notes: Notes) -> Iterator[tuple[str, bytes]]:
    """Each key and its TextGrid, with a tier for each level of each speaker or channel."""
    spans, levels = tiled_levels(alignment, main_tier, notes)
    sizes = {name: level.counts.tolist() for name, level in levels.items()}
    rows = {name: _row_texts(level, is_points=False) for name, level in levels.items()}
    for key, entries in grid_entries(alignment):
        span = spans[entries[0].key].tolist()
        tiers = [
            _TierText(prefix + name, False, span, sizes[name][index], rows[name][index])
            for index, prefix in entries
            for name in levels
        ]
        yield key, _grid_text(span, tiers)


def copied_grids(keys: Sequence[str], grids: Sequence[ParsedGrid], notes: Notes) -> Iterator[tuple[str, bytes]]:
    """Each key and its TextGrid, with every tier as it was, but for the rows that Praat cannot hold."""
    texts = {}
    for is_points in (False, True):
        named = [
            (key, t) for key, grid in zip(keys, grids, strict=True) for t in grid.tiers if t.is_points == is_points
        ]
        if named:
            owners, tiers = zip(*named, strict=True)
            level = tiers_level(tiers).in_time_order()
            level = level if is_points else _without_instants(level, owners, notes)
            repeats = (np.diff(level.start, prepend=np.nan) == 0) & (np.diff(level.owner, prepend=-1) == 0)
            note_rows(notes, "Labels at the time of the one before, which Praat cannot hold", owners, level, repeats)
            level = level.where(~repeats)
            texts[is_points] = zip(level.counts.tolist(), _row_texts(level, is_points), strict=True)
    for key, grid in zip(keys, grids, strict=True):
        tier_texts = [_TierText(t.name, t.is_points, t.span, *next(texts[t.is_points])) for t in grid.tiers]
        yield key, _grid_text(grid.span, tier_texts)


def _without_instants(level: Level, keys: Sequence[str], notes: Notes) -> Level:
    """Praat silently loses the interval that follows one of no length."""
    instant = level.end <= level.start
    note_rows(notes, "Labels of no length, which a TextGrid cannot hold", keys, level, instant)
    return level.where(~instant)


def _separated(level: Level, spans: np.ndarray, keys: Sequence[str], notes: Notes) -> Level:
    """With no overlaps, and no gaps that are only rounding."""
    level = _without_instants(level, keys, notes)
    following = level.following(spans[:, 1])
    overlap = level.end - following
    note_rows(
        notes, "Labels cut short at the start of the next, as a tier cannot overlap", keys, level, overlap > ROUNDING
    )
    return _without_instants(replace(level, end=np.where(overlap > -ROUNDING, following, level.end)), keys, notes)


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _row_texts(level: Level, is_points: bool) -> list[memoryview]:
    table = pl.DataFrame(
        {
            "number": np.arange(1, len(level.start) + 1) - np.repeat(level.offsets[:-1], level.counts),
            "start": level.start,
            "end": level.end,
            "text": pl.Series([_quoted(symbol) for symbol in level.symbols], dtype=pl.String).gather(level.label),
        }
    )
    row = pl.format(_POINT, "number", "start", "text") if is_points else pl.format(_INTERVAL, *table.columns)
    return joined_rows(table, row, level.offsets)


def _grid_text(span: Sequence[float], tiers: list[_TierText]) -> bytes:
    parts: list[bytes | memoryview] = [_GRID.format(*span, len(tiers)).encode()]
    for number, tier in enumerate(tiers, 1):
        kind, rows = ("TextTier", "points") if tier.is_points else ("IntervalTier", "intervals")
        parts += [_TIER.format(number, kind, _quoted(tier.name), *tier.span, rows, tier.size).encode(), tier.rows]
    return b"".join(parts)
