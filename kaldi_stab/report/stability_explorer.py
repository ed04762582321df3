"""The data behind the page's view of any phone or class."""

from collections.abc import Iterator, Mapping
from dataclasses import astuple, fields
from typing import Any, NamedTuple

import numpy as np
from markupsafe import Markup

from kaldi_stab.report.javascript import javascript
from kaldi_stab.report.page import fragment
from kaldi_stab.report.words import some
from kaldi_stab.stability.measure import Surfaces
from kaldi_stab.stability.variability import Band, OverlapCurve, Variability

_MEMBER_SHARE = 0.75  # of the designs that a class's commonest member fills; a rarer one would blank out the mean


class _Choice(NamedTuple):
    name: str
    members: list[int]
    note: str = ""


def explorer(groups: Mapping[str, Surfaces], classes: Mapping[str, str], target: float | None) -> Markup | None:
    entries = [
        _entry(surfaces, choice, f" ({group})" if len(groups) > 1 else "")
        for group, surfaces in groups.items()
        for choice in _choices(surfaces, classes)
    ]
    if not entries:
        return None
    band = javascript(_band, "speakers", "tokens", *(field.name for field in fields(OverlapCurve)))
    return fragment("stability_explorer.html", data={"entries": entries, "target": target}, band=band)


def _band(speakers: float, tokens: float, *curve: float) -> Band:
    return OverlapCurve(*curve).band(speakers, tokens)


def _choices(surfaces: Surfaces, classes: Mapping[str, str]) -> Iterator[_Choice]:
    """Each measured unit, commonest first, and then each class."""
    names = surfaces.pilot.counts.units.names
    for unit in surfaces.measured_units():
        yield _Choice(names[unit], [unit])
    filled = (~np.isnan(surfaces.bound)).sum((1, 2, 3))
    for phone_class in sorted(set(classes.values())):
        units = [unit for unit, name in enumerate(names) if classes.get(name) == phone_class]
        if not filled[units].any():
            continue
        members = [unit for unit in units if filled[unit] >= _MEMBER_SHARE * filled[units].max()]
        note = f"This is the mean of {some([names[unit] for unit in members], 30)}."
        if lacking := [names[unit] for unit in units if unit not in members]:
            note += f" It leaves out {some(lacking, 30)}, for lack of tokens to fill most of the same designs."
        yield _Choice(phone_class, members, note)


def _entry(surfaces: Surfaces, choice: _Choice, suffix: str) -> dict[str, Any]:
    grid = surfaces.grid
    bounds = np.ma.masked_invalid(surfaces.bound[choice.members].mean(0).round(4))
    forecasts = [forecast for unit in choice.members if (forecast := surfaces.forecast(unit))]
    curve = None
    if len(forecasts) == len(choice.members):
        estimates = np.mean([forecast.estimates for forecast in forecasts], 0)
        curve = astuple(Variability(choice.name, estimates, rate=1).by_tokens)
    s, n = surfaces.largest_design(choice.members)
    return {
        "name": choice.name + suffix,
        "note": choice.note,
        "speakers": grid.speakers,
        "tokens": grid.tokens,
        "largest": {"speakers": grid.speakers[s], "tokens": grid.tokens[n]},
        "bounds": dict(zip(grid.mixtures, bounds.tolist(), strict=True)),
        "curve": curve,
    }
