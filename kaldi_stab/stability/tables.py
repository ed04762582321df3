"""Results as rows. A field is a column of the table that is written."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from kaldi_stab.stability.design import Design
from kaldi_stab.stability.measure import Surfaces
from kaldi_stab.stability.pilot import Pilot
from kaldi_stab.stability.similarity import Comparison
from kaldi_stab.stability.variability import Band, Variability

MEASURED = "measured"


@dataclass(frozen=True)
class Cell:
    phone: str
    mixtures: int
    speakers: int
    tokens: int
    subsets: int
    bound: float  # NaN unless the status is "measured"
    sd: float
    status: str
    available: int  # speakers who have that many tokens; the cell needs subsets × speakers
    repeats: int
    group: str


@dataclass(frozen=True)
class PhoneVariability:
    """The bound is the forecast for the corpus as it stands. The rest is NaN for a phone too rare to estimate."""

    phone: str
    phone_class: str
    speakers: int
    tokens: int
    inter_speaker: float
    intra_speaker: float
    saturation: float  # tokens per speaker, at 20 speakers
    bound: float
    low: float
    high: float
    group: str


@dataclass(frozen=True)
class ClassVariability:
    """The paper's Table 2. A level is the third of the classes' range, on a log scale, that the class falls in."""

    phone_class: str
    inter_speaker: float
    inter_level: str
    intra_speaker: float
    intra_level: str
    saturation: float
    phones: str
    group: str


@dataclass(frozen=True)
class Forecast:
    phone: str
    speakers: int
    tokens: float  # per speaker, as are the minutes
    bound: float
    low: float
    high: float
    minutes: float


@dataclass(frozen=True)
class PlannedPhone:
    """`tokens` per speaker and the bound are those of the recommended design."""

    phone: str
    per_minute: float
    inter_speaker: float
    intra_speaker: float
    borrowed: bool
    tokens: float
    bound: float
    low: float
    high: float


@dataclass(frozen=True)
class Pair:
    """See similarity.Comparison."""

    phone1: str
    phone2: str
    bound: float
    sampling: float
    low: float
    high: float
    margin: float
    verdict: str
    stability1: float
    stability2: float
    tokens1: int
    tokens2: int


def planned_rows(units: Sequence[Variability], design: Design) -> list[PlannedPhone]:
    """Worst first."""
    rows = []
    for unit in units:
        band = unit.at_minutes(design.speakers, design.minutes)
        head = unit.name, unit.rate, unit.between, unit.within, unit.borrowed, unit.rate * design.minutes
        rows.append(PlannedPhone(*head, float(band.bound), float(band.low), float(band.high)))
    return sorted(rows, key=lambda row: row.bound)


def cell_rows(surfaces: Surfaces, group: str) -> list[Cell]:
    """A chosen grid lists only the cells that were filled."""
    grid, census = surfaces.grid, surfaces.pilot.census
    available, fillable, rows = grid.available(census), grid.fillable(census), []
    for u, m, s, n in np.argwhere(~(np.isnan(surfaces.bound) & grid.chosen)).tolist():
        bound, sd = float(surfaces.bound[u, m, s, n]), float(surfaces.sd[u, m, s, n])
        lack = "unfilled: too few frames" if fillable[u, s, n] else "unfilled: too few speakers"
        cell = census.units.names[u], grid.mixtures[m], grid.speakers[s], grid.tokens[n], grid.subsets
        status = lack if np.isnan(bound) else MEASURED
        rows.append(Cell(*cell, bound, sd, status, int(available[u, n]), grid.draws(grid.mixtures[m]), group))
    return rows


def phone_rows(pilot: Pilot, classes: Mapping[str, str], group: str) -> list[PhoneVariability]:
    rows = []
    for unit in pilot.units:
        tokens = pilot.census.tokens[:, pilot.census.units.names.index(unit.name)]
        parts = (np.nan,) * 3 if unit.borrowed else (unit.between, unit.within, unit.saturation)
        band = unit.at_minutes(*pilot.size(unit.name))
        head = unit.name, classes.get(unit.name, ""), int(np.count_nonzero(tokens)), int(tokens.sum())
        rows.append(PhoneVariability(*head, *parts, float(band.bound), float(band.low), float(band.high), group))
    return rows


def class_rows(phones: Sequence[PhoneVariability], group: str) -> list[ClassVariability]:
    """Means over a class's phones, weighted by their tokens."""
    members: dict[str, list[PhoneVariability]] = {}
    for row in phones:
        if row.phone_class and not np.isnan(row.inter_speaker):
            members.setdefault(row.phone_class, []).append(row)
    means = np.zeros((len(members), 3))
    for mean, rows in zip(means, members.values(), strict=True):
        values = [(row.inter_speaker, row.intra_speaker, row.saturation) for row in rows]
        mean[:] = np.average(values, 0, [row.tokens for row in rows])
    inter, intra = _levels(means[:, 0]), _levels(means[:, 1])
    return [
        ClassVariability(name, a, inter[c], b, intra[c], saturation, " ".join(row.phone for row in rows), group)
        for c, ((name, rows), (a, b, saturation)) in enumerate(zip(members.items(), means.tolist(), strict=True))
    ]


def _levels(values: np.ndarray) -> list[str]:
    logs = np.log(np.maximum(values, 1e-3))
    if len(logs) < 2:
        return [""] * len(logs)
    thirds = np.digitize(logs, np.linspace(logs.min(), logs.max(), 4)[1:3])
    return [("low", "medium", "high")[third] for third in thirds]


def token_forecasts(units: Sequence[Variability], speakers: Sequence[int], tokens: Sequence[int]) -> list[Forecast]:
    s, n = (axis.ravel() for axis in np.meshgrid(speakers, tokens, indexing="ij"))
    return [row for unit in units for row in _forecasts(unit.name, s, n, unit.at_tokens(s, n), n / unit.rate)]


def minute_forecasts(units: Sequence[Variability], speakers: Sequence[int], minutes: Sequence[float]) -> list[Forecast]:
    s, m = (axis.ravel() for axis in np.meshgrid(speakers, minutes, indexing="ij"))
    return [row for unit in units for row in _forecasts(unit.name, s, m * unit.rate, unit.at_minutes(s, m), m)]


def _forecasts(name: str, speakers: np.ndarray, tokens: np.ndarray, band: Band, minutes: np.ndarray) -> list[Forecast]:
    columns = speakers, tokens, band.bound, band.low, band.high, minutes
    return [Forecast(name, *row) for row in zip(*(column.tolist() for column in columns), strict=True)]


def pair_rows(found: Comparison) -> list[Pair]:
    """Closest first. Within one corpus, each pair of different phones stands once."""
    first, second = found.first, found.second
    p, q = np.triu_indices(len(first.names), 1) if first is second else np.indices(found.bound.shape).reshape(2, -1)
    matrices = found.bound, found.sampling, found.low, found.high, found.margin, found.verdict
    columns = [np.array(first.names)[p], np.array(second.names)[q], *(matrix[p, q] for matrix in matrices)]
    columns += [found.stability[0][p], found.stability[1][q], first.tokens[p], second.tokens[q]]
    rows = [Pair(*row) for row in zip(*(column.tolist() for column in columns), strict=True)]
    return sorted(rows, key=lambda row: -row.bound)
