"""What `stability` found, in words."""

from collections.abc import Mapping, Sequence

import numpy as np

from kaldi_stab.corpus.sample import TOKEN_LEVELS
from kaldi_stab.report.words import counted, some
from kaldi_stab.stability.grid import DesignGrid
from kaldi_stab.stability.measure import Surfaces
from kaldi_stab.stability.pilot import RELIABLE_SPEAKERS, Pilot
from kaldi_stab.stability.variability import Band, Variability

_WORST_SHOWN = 5
_SCALE = "where 0.5 means that they agree"
_WHAT_NEXT = (
    "Overlap does not tell whether a corpus is large enough, since larger models gain from more speech. "
    "The plan command gives the fall in phone error that more speakers or minutes would buy."
)


def stability_summary(groups: Mapping[str, Surfaces], target: float | None) -> list[str]:
    """The first of `groups` is the whole corpus."""
    whole = next(iter(groups.values()))
    lines = []
    for model, mixtures in enumerate(whole.grid.mixtures):
        if whole.grid.needs_frames(mixtures):
            lines += _measured_verdict(whole, model, target)
        else:
            lines += _forecast_verdict(whole.pilot, target)
    return [*lines, *_group_comparison(groups), _WHAT_NEXT, *_coverage(whole)]


def with_interval(band: Band) -> str:
    """With enough decimals to tell the three figures apart."""
    decimals = next((d for d in (3, 4, 5) if len({f"{figure:.{d}f}" for figure in band}) == len(band)), 6)
    return f"{band.bound:.{decimals}f} (90% interval {band.low:.{decimals}f} to {band.high:.{decimals}f})"


def least_stable(bounds: Mapping[str, float]) -> str:
    worst_first = sorted(bounds, key=bounds.__getitem__)[:_WORST_SHOWN]
    return some([f"{name} ({bounds[name]:.3f})" for name in worst_first])


def model_name(grid: DesignGrid, mixtures: int) -> str:
    return counted(mixtures, "full-covariance Gaussian" if grid.full else "Gaussian")


def too_small(pilot: Pilot) -> list[str]:
    """Why the forecast of overlap should not be acted on, if it should not."""
    remedy = f"A forecast needs {RELIABLE_SPEAKERS} speakers or more, with several utterances each."
    if pilot.reliable:
        return []
    if not pilot.units:
        return [f"The corpus is too small to tell how much its speakers differ. {remedy}"]
    if pilot.speakers < RELIABLE_SPEAKERS:
        return [f"With {pilot.speakers} speakers, the corpus is too small to tell more than rough figures. {remedy}"]
    return [
        f"The corpus is too small to tell: its variability is uncertain by a factor of {pilot.uncertainty:.2g}. "
        "More speakers would narrow that."
    ]


def too_rare(units: Sequence[Variability]) -> list[str]:
    names = [unit.name for unit in units if unit.too_rare]
    if not names:
        return []
    return [f"These are too rare to estimate, so their overlap is forecast from the others' average: {some(names)}."]


def _forecast_verdict(pilot: Pilot, target: float | None) -> list[str]:
    """For one diagonal Gaussian, whose overlap can be forecast at the size of the whole corpus."""
    if not pilot.units:
        return too_small(pilot)
    curve = pilot.overall.by_minutes
    bounds = {unit.name: float(unit.by_minutes.band(*pilot.size(unit.name)).bound) for unit in pilot.units}
    kind = pilot.counts.units.kind
    opening = (
        f"Trained on two corpora like this one ({counted(pilot.speakers, 'speaker')}, "
        f"{counted(round(pilot.minutes), 'minute')}), one-Gaussian models of {_subject(bounds, kind)} would overlap by "
        f"{with_interval(curve.band(*pilot.size()))}, {_SCALE}."
    )
    findings = _findings(bounds, kind, float(curve.speaker_share(*pilot.size())), target)
    return [*too_small(pilot), opening, *findings]


def _measured_verdict(surfaces: Surfaces, model: int, target: float | None) -> list[str]:
    """For the models that have no forecast: what was measured at the largest design."""
    grid, units = surfaces.grid, surfaces.pilot.counts.units
    name = model_name(grid, grid.mixtures[model])
    measured = surfaces.measured_units()
    if np.isnan(surfaces.bound[:, model]).all():
        return [f"The corpus has too little data to measure models of {name} in any of the designs."]
    s, n = surfaces.largest_design(measured, model)
    at_design = surfaces.bound[:, model, s, n]
    bounds = {units.names[unit]: float(at_design[unit]) for unit in measured if not np.isnan(at_design[unit])}
    opening = (
        f"With {name}, models of {_subject(bounds, units.kind)} from different sets of "
        f"{counted(grid.speakers[s], 'speaker')} × {counted(grid.tokens[n], 'token')} overlap by "
        f"{np.mean(list(bounds.values())):.3f}, {_SCALE}."
    )
    return [opening, *_findings(bounds, units.kind, surfaces.speaker_share(measured, model), target)]


def _subject(bounds: Mapping[str, float], kind: str) -> str:
    return some(list(bounds)) if len(bounds) <= 3 else f"the {len(bounds)} {kind}s"


def _findings(bounds: Mapping[str, float], kind: str, speaker_share: float, target: float | None) -> list[str]:
    lines = []
    if len(bounds) > 1:
        lines.append(f"The least stable {kind}s are {least_stable(bounds)}.")
    if np.isnan(speaker_share):
        lines.append(
            "To tell whether speakers or tokens limit them, measure two numbers of each that the corpus fills."
        )
    elif speaker_share > 0.5:
        lines.append(
            f"Speakers limit these models more than tokens do: {speaker_share:.0%} of their disagreement would remain "
            "with endless speech from the same people."
        )
    else:
        lines.append(
            f"Tokens limit these models more than speakers do: more speech from the same people could remove "
            f"{1 - speaker_share:.0%} of their disagreement."
        )
    if target is not None:
        below = [name for name in sorted(bounds, key=bounds.__getitem__) if bounds[name] < target]
        which = f": {some(below)}" if below else ""
        lines.append(
            f"The overlap is below {target} for {len(below)} of the {counted(len(bounds), kind)} analysed{which}."
        )
    return lines


def _group_comparison(groups: Mapping[str, Surfaces]) -> list[str]:
    pilots = {name: surfaces.pilot for name, surfaces in groups.items() if surfaces.pilot.reliable}
    if len(pilots) < 2:
        return []
    figures = some([f"{pilot.overall.by_tokens.between:.2f} for {name}" for name, pilot in pilots.items()])
    return [f"A group needs speakers in proportion to its inter-speaker variability, which is {figures}."]


def _coverage(surfaces: Surfaces) -> list[str]:
    """What was measured and what could not be."""
    grid, pilot = surfaces.grid, surfaces.pilot
    units = pilot.counts.units
    filled = ~np.isnan(surfaces.bound)
    measured = filled.any((1, 2, 3))
    lines = [
        f"Measured {counted(filled.sum(), 'design')} of speakers × tokens for {counted(measured.sum(), units.kind)}, "
        f"each on {grid.subsets} sets of different speakers."
    ]
    if not grid.chosen and not filled.all():
        lines.append(
            f"{counted((~filled).sum(), 'design')} could not be filled, and stability.tsv says why. A design needs "
            "subsets × speakers people who each have that many tokens, so lower --speakers, --tokens or --subsets."
        )
    if not measured.all():
        lines.append(f"These are too rare for any design: {some(np.compress(~measured, units.names).tolist())}.")
    if pilot.speakers > grid.pool:
        lines.append(
            f"Each estimate uses a random sample of at most {grid.pool:,} of the {pilot.speakers:,} speakers, "
            f"and at most {max(*grid.tokens, *TOKEN_LEVELS):,} tokens from each."
        )
    return lines + too_rare(pilot.units)
