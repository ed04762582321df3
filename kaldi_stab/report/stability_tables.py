"""The tables of `stability`, as columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from kaldi_stab.stability.measure import Surfaces
from kaldi_stab.stability.pilot import Pilot

Columns = dict[str, np.ndarray]


@dataclass(frozen=True)
class StabilityTables:
    """Each holds the rows of the whole corpus, and then those of any groups of its speakers."""

    designs: Columns
    phones: Columns
    classes: Columns

    @classmethod
    def of(cls, groups: Mapping[str, Surfaces], classes: Mapping[str, str]) -> Self:
        designs = {group: _design_columns(surfaces) for group, surfaces in groups.items()}
        phones = {group: _phone_columns(surfaces.pilot, classes) for group, surfaces in groups.items()}
        by_class = {group: _class_columns(columns) for group, columns in phones.items()}
        return cls(_with_group(designs), _with_group(phones), _with_group(by_class))


def stacked(parts: Sequence[Columns]) -> Columns:
    """The rows of each part in turn."""
    filled = [part for part in parts if len(next(iter(part.values())))] or parts
    return {name: np.concatenate([part[name] for part in filled]) for name in parts[0]}


def sorted_by(columns: Columns, key: np.ndarray) -> Columns:
    order = np.argsort(key, kind="stable")
    return {name: column[order] for name, column in columns.items()}


def _with_group(groups: Mapping[str, Columns]) -> Columns:
    return stacked([part | {"group": np.full(len(next(iter(part.values()))), name)} for name, part in groups.items()])


def _design_columns(surfaces: Surfaces) -> Columns:
    """A grid that the user did not ask for lists only the designs that were filled."""
    grid, counts = surfaces.grid, surfaces.pilot.counts
    listed = ~np.isnan(surfaces.bound) if grid.chosen else np.ones(surfaces.bound.shape, bool)
    unit, model, s, n = np.nonzero(listed)
    bound = surfaces.bound[listed]
    lack = np.where(grid.fillable(counts)[unit, s, n], "unfilled: too few frames", "unfilled: too few speakers")
    return {
        "phone": np.take(counts.units.names, unit),
        "mixtures": np.take(grid.mixtures, model),
        "speakers": np.take(grid.speakers, s),
        "tokens": np.take(grid.tokens, n),
        "subsets": np.full(len(unit), grid.subsets),
        "bound": bound,
        "sd": surfaces.sd[listed],
        "status": np.where(np.isnan(bound), lack, "measured"),
        "available": grid.available(counts)[unit, n],
        "repeats": np.take([grid.draws(mixtures) for mixtures in grid.mixtures], model),
    }


def _phone_columns(pilot: Pilot, classes: Mapping[str, str]) -> Columns:
    """Least stable first."""
    units = pilot.units
    tokens = pilot.counts.tokens[:, [pilot.counts.units.names.index(unit.name) for unit in units]]
    too_rare = np.array([unit.too_rare for unit in units], bool)
    bands = [unit.by_minutes.band(*pilot.size(unit.name)) for unit in units]
    speaker_share = [unit.by_minutes.speaker_share(*pilot.size(unit.name)) for unit in units]
    limit = np.where(np.array(speaker_share) > 0.5, "speakers", "tokens")
    columns = {
        "phone": np.array([unit.name for unit in units], str),
        "phone_class": np.array([classes.get(unit.name, "") for unit in units], str),
        "speakers": np.count_nonzero(tokens, axis=0),
        "tokens": tokens.sum(0),
        "inter_speaker": np.where(too_rare, np.nan, [unit.by_tokens.between for unit in units]),
        "intra_speaker": np.where(too_rare, np.nan, [unit.by_tokens.within for unit in units]),
        "saturation": np.where(too_rare, np.nan, [unit.saturation for unit in units]),
        "bound": np.array([band.bound for band in bands]),
        "low": np.array([band.low for band in bands]),
        "high": np.array([band.high for band in bands]),
        "limited_by": np.where(too_rare, "", limit),
    }
    return sorted_by(columns, columns["bound"])


def _class_columns(phones: Columns) -> Columns:
    """Means over a class's phones, weighted by their tokens."""
    usable = (phones["phone_class"] != "") & ~np.isnan(phones["inter_speaker"])
    names = np.unique(phones["phone_class"][usable])
    members = [usable & (phones["phone_class"] == name) for name in names]

    def means(column: str) -> np.ndarray:
        return np.array([np.average(phones[column][rows], weights=phones["tokens"][rows]) for rows in members])

    return {
        "phone_class": names,
        "inter_speaker": means("inter_speaker"),
        "inter_level": _levels(means("inter_speaker")),
        "intra_speaker": means("intra_speaker"),
        "intra_level": _levels(means("intra_speaker")),
        "saturation": means("saturation"),
        "phones": np.array([" ".join(sorted(phones["phone"][rows])) for rows in members], str),
    }


def _levels(values: np.ndarray) -> np.ndarray:
    """The third of the values' range, on a log scale, that each falls in."""
    if len(values) < 2:
        return np.full(len(values), "")
    logs = np.log(np.maximum(values, 1e-3))
    edges = np.linspace(logs.min(), logs.max(), 4)
    return np.take(["low", "medium", "high"], np.digitize(logs, edges[1:-1]))
