"""The answers of `stability` and `plan`, in words."""

from collections.abc import Mapping, Sequence

import numpy as np

from kaldi_stab.corpus.sample import SPEAKER_POOL, TOKEN_LEVELS
from kaldi_stab.gaussians.bound import to_distance
from kaldi_stab.stability.design import MOST_SPEAKERS, Costs, Design, minutes_needed, speaker_range, speakers_needed
from kaldi_stab.stability.measure import Surfaces
from kaldi_stab.stability.pilot import Pilot
from kaldi_stab.stability.variability import Band, Variability, overall


def some(names: Sequence[str], most: int = 8) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def with_interval(band: Band | Design) -> str:
    return f"{band.bound:.4f} (90% interval {band.low:.4f} to {band.high:.4f})"


def standing(pilot: Pilot, target: float) -> list[str]:
    """Whether the corpus has enough data, and what to add."""
    lines = [doubt] if (doubt := pilot.doubt()) else []
    if not pilot.units:
        return lines
    speakers, minutes = pilot.size()
    forecast, now = pilot.overall, pilot.overall.at_minutes(speakers, minutes)
    lines.append(
        f"With {pilot.speakers:,} speakers and {pilot.minutes:,.0f} minutes, the corpus has a forecast bound of "
        f"{with_interval(now)}, which {'reaches' if now.bound >= target else 'is short of'} the target of {target}. "
        "Two models that agree perfectly give 0.5."
    )
    from_speakers = forecast.between / (speakers + forecast.offset) / to_distance(now.bound)
    if now.bound < target:
        more = speakers_needed(forecast, minutes, target) * pilot.speakers / speakers - pilot.speakers
        longer = minutes_needed(forecast, np.array(speakers), target) / minutes
        instead = f"So would {longer:.1f} times as much" if np.isfinite(longer) else "No amount of"
        lines.append(
            f"Add {'speakers' if from_speakers > 0.5 else 'minutes or speakers'}: about {max(more, 1):,.0f} more "
            f"speakers of {pilot.minutes / pilot.speakers:.1f} minutes each would reach the target. "
            f"{instead} speech from the present speakers{'' if np.isfinite(longer) else ' would'}."
        )
    lines.append(f"Too few speakers cause {from_speakers:.0%} of the instability left, and too few tokens the rest.")
    bounds = {unit.name: float(unit.at_minutes(*pilot.size(unit.name)).bound) for unit in pilot.units}
    return [*lines, _short_units(bounds, target, pilot.census.units.kind, "Short of data")]


def _short_units(bounds: dict[str, float], target: float, kind: str, heading: str) -> str:
    short = sorted((name for name, bound in bounds.items() if bound < target), key=bounds.__getitem__)
    if not short:
        weakest = min(bounds, key=bounds.__getitem__)
        return f"Every {kind} reaches {target}. The least stable is {weakest} ({bounds[weakest]:.3f})."
    listed = some([f"{name} ({bounds[name]:.3f})" for name in short])
    return f"{heading}: {len(short)} of {len(bounds)} {kind}s are below {target}. Worst first: {listed}."


def coverage(surfaces: Surfaces) -> list[str]:
    """What was measured and what could not be."""
    grid, census, filled = surfaces.grid, surfaces.pilot.census, ~np.isnan(surfaces.bound)
    kind, measured = census.units.kind, filled.any((1, 2, 3))
    lines = [f"Measured {filled.sum():,} cells for {measured.sum()} {kind}s, with {grid.subsets} subsets of speakers."]
    if not grid.chosen and not filled.all():
        lines.append(
            f"{filled.size - filled.sum():,} cells could not be filled and are marked so. A cell needs subsets × "
            "speakers people who each have that many tokens: lower --speakers, --tokens or --subsets."
        )
    if not measured.all():
        lines.append(f"Too rare for any cell: {some([census.units.names[u] for u in np.flatnonzero(~measured)])}.")
    return lines + sampling(surfaces.pilot, surfaces.pilot.units, grid.pool, max(*grid.tokens, *TOKEN_LEVELS))


def sampling(
    pilot: Pilot, units: Sequence[Variability], pool: int = SPEAKER_POOL, tokens: int = TOKEN_LEVELS[-1]
) -> list[str]:
    lines = []
    if pilot.speakers > pool:
        lines.append(
            f"Each estimate uses a random sample of at most {pool:,} of the {pilot.speakers:,} speakers, "
            f"and at most {tokens:,} tokens from each."
        )
    if borrowed := [unit.name for unit in units if unit.borrowed]:
        lines.append(f"Too rare to estimate, so forecast from the others' average, with no interval: {some(borrowed)}.")
    return lines


def recommendation(
    units: Sequence[Variability], design: Design | None, costs: Costs, target: float, money: float | None, kind: str
) -> list[str]:
    if design is None:
        return [f"No design of up to {MOST_SPEAKERS:,} speakers reaches {target}. Give a lower --target-bound."]
    reason = f"the cheapest design that reaches {target}" if money is None else f"the best design for {money:,.10g}"
    fewest, most = speaker_range(overall(units), design.minutes, target)
    bounds = {unit.name: float(unit.at_minutes(design.speakers, design.minutes).bound) for unit in units}
    return [
        f"Record {design.speakers:,} speakers for {design.minutes:,.1f} minutes each "
        f"({design.speakers * design.minutes / 60:,.1f} hours in all). That is {reason}: it costs "
        f"{design.cost:,.10g} at {costs.speaker:,.10g} a speaker and {costs.minute:,.10g} a minute, "
        f"and its forecast bound is {with_interval(design)}.",
        *([f"Allowing for the pilot's size, {target} takes {fewest:,} to {most:,} such speakers."] if most else []),
        _short_units(bounds, target, kind, "What limits that corpus"),
        "This is for one Gaussian a unit. Larger models gain from more minutes, so take these as the least.",
    ]


def groups(pilots: Mapping[str, Pilot]) -> list[str]:
    """Whether a group's speakers differ less among themselves than everyone does."""
    known = [f"{name} {pilot.overall.between:.2f}" for name, pilot in pilots.items() if not pilot.doubt()]
    return [f"Inter-speaker variability, to which the speakers needed are in proportion: {some(known)}."] * (
        len(known) > 1
    )
