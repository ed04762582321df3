"""To and from the objects of the textgrid package, for the Python API."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from textgrid import Interval, IntervalTier, Point, PointTier, TextGrid

from kaldi_stab.errors import InputError
from kaldi_stab.formats.alignment import MAX_SECONDS, Alignment
from kaldi_stab.formats.alignment_source import TextGridObjects
from kaldi_stab.formats.praat.parser import ParsedGrid, Tier
from kaldi_stab.formats.praat.writer import grid_entries, tiled_levels
from kaldi_stab.notes import Notes
from kaldi_stab.ragged import batch_bounds


def object_batches(objects: TextGridObjects) -> Iterator[tuple[list[str], list[ParsedGrid]]]:
    """Ids and their grids, as if they had been read from files."""
    if not objects.grids:
        raise InputError(f"{objects} holds no timed labels: the mapping is empty.")
    for key, grid in objects.grids.items():
        if not isinstance(key, str) or not isinstance(grid, TextGrid):
            raise TypeError(f"an alignment maps str to textgrid.TextGrid, but {key!r} maps to a {type(grid).__name__}")
        if key.split() != [key]:
            raise InputError(f"{objects}: the id {key!r} is empty or holds white space. Rename it.")
    keys = list(objects.grids)
    sizes = np.array([sum(map(len, grid.tiers)) for grid in objects.grids.values()], np.int64)
    for first, last in batch_bounds(sizes):
        index: dict[str, int] = {}
        grids = [_parsed(f"the TextGrid of {key}", objects.grids[key], index) for key in keys[first:last]]
        symbols = tuple(index)
        yield keys[first:last], [_with_symbols(grid, symbols) for grid in grids]


def _parsed(name: str, grid: TextGrid, index: dict[str, int]) -> ParsedGrid:
    """Its labels are numbered by `index`, which grows."""
    tiers = []
    for tier in grid.tiers:
        is_points = isinstance(tier, PointTier)
        rows = tier.points if is_points else tier.intervals
        start = np.array([row.time if is_points else row.minTime for row in rows], np.float64)
        end = start if is_points else np.array([row.maxTime for row in rows], np.float64)
        if not ((start >= -MAX_SECONDS) & (start <= end) & (end <= MAX_SECONDS)).all():
            raise InputError(f"In {name}, tier {tier.name!r} has a time that is out of range or out of order.")
        marks = ("" if row.mark is None else str(row.mark) for row in rows)
        label = np.array([index.setdefault(mark, len(index)) for mark in marks], np.int32)
        span = float(tier.minTime or 0), float(tier.maxTime or end.max(initial=0))
        tiers.append(Tier(tier.name or "", is_points, span, start, end, label, ()))
    last = grid.maxTime or max((tier.span[1] for tier in tiers), default=0)
    return ParsedGrid(name, (float(grid.minTime or 0), float(last)), tuple(tiers))


def _with_symbols(grid: ParsedGrid, symbols: tuple[str, ...]) -> ParsedGrid:
    return replace(grid, tiers=tuple(replace(tier, symbols=symbols) for tier in grid.tiers))


def alignment_objects(alignment: Alignment, main_tier: str, notes: Notes) -> Iterator[tuple[str, TextGrid]]:
    """Each key and its TextGrid, with the tiers and intervals that its file would have."""
    spans, levels = tiled_levels(alignment, main_tier, notes)
    for key, entries in grid_entries(alignment):
        start, end = spans[entries[0].key].tolist()
        tiers = []
        for index, prefix in entries:
            for name, level in levels.items():
                rows = slice(level.offsets[index], level.offsets[index + 1])
                columns = level.start[rows], level.end[rows], level.label[rows]
                tiers.append(Tier(prefix + name, False, (start, end), *columns, level.symbols))
        yield key, to_object(key, ParsedGrid(key, (start, end), tuple(tiers)))


def to_object(key: str, grid: ParsedGrid) -> TextGrid:
    """Rows are set as whole lists: the package's `add` would search the tier for each."""
    result = TextGrid(key, *grid.span)
    for tier in grid.tiers:
        marks = [tier.symbols[label] for label in tier.label.tolist()]
        rows = zip(tier.start.tolist(), tier.end.tolist(), marks, strict=True)
        if tier.is_points:
            made = PointTier(tier.name, *tier.span)
            made.points = [Point(time, mark) for time, _, mark in rows]
        else:
            made = IntervalTier(tier.name, *tier.span)
            made.intervals = [Interval(start, end, mark) for start, end, mark in rows if start < end]
        result.tiers.append(made)
    return result
