"""The data behind the page's view of any phone or class."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from markupsafe import Markup

from kaldi_stab.report.page import fragment
from kaldi_stab.stability.measure import Surfaces
from kaldi_stab.stability.variability import Variability


def script_model(forecast: Variability, per_minute: bool = False) -> dict[str, Any]:
    """The forecast as templates/forecast.js takes it: against tokens drawn at random, or minutes of running speech."""
    scale = np.array([1, 1 / forecast.rate if per_minute else 1])
    within = forecast.running / forecast.rate if per_minute else forecast.within
    spread = forecast.spread(per_minute) * np.outer(scale, scale)
    return {"between": forecast.between, "within": within, "offset": forecast.offset, "spread": spread.tolist()}


def explorer(groups: Mapping[str, Surfaces], classes: Mapping[str, str], target: float) -> Markup | None:
    entries = [
        _entry(f"{name} ({group})" if len(groups) > 1 else name, surfaces, members)
        for group, surfaces in groups.items()
        for name, members in _choices(surfaces, classes)
    ]
    return fragment("stability_explorer.html", data={"entries": entries, "target": target}) if entries else None


def _choices(surfaces: Surfaces, classes: Mapping[str, str]) -> Iterator[tuple[str, list[int]]]:
    """Each measured unit, commonest first. Then each class, as its units that fill most of the cells that any does."""
    names, filled = surfaces.pilot.census.units.names, (~np.isnan(surfaces.bound)).sum((1, 2, 3))
    by_class: dict[str, list[int]] = {}
    for unit in surfaces.measured_units():
        yield names[unit], [unit]
        if names[unit] in classes:
            by_class.setdefault(classes[names[unit]], []).append(unit)
    for name, units in by_class.items():
        members = [unit for unit in units if filled[unit] >= 0.75 * filled[units].max()]
        yield f"{name}: mean of {' '.join(names[unit] for unit in members)}", members


def _entry(name: str, surfaces: Surfaces, members: list[int]) -> dict[str, Any]:
    grid, bound = surfaces.grid, surfaces.bound[members].mean(0).round(4)
    forecasts = [forecast for unit in members if (forecast := surfaces.forecast(unit))]
    model = None
    if len(forecasts) == len(members):
        model = script_model(Variability(name, np.mean([forecast.estimates for forecast in forecasts], 0), 1))
    s, n = surfaces.largest_cell(members)
    return {
        "name": name,
        "speakers": grid.speakers,
        "tokens": grid.tokens,
        "section": [grid.speakers[s], grid.tokens[n]],
        "bounds": dict(zip(grid.mixtures, np.ma.masked_invalid(bound).tolist(), strict=True)),
        "forecast": model,
    }
