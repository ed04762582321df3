"""Badenhorst and Davel's four figures, for any corpus."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from kaldi_stab.report.figures import COLOURS, MARKERS, Figure
from kaldi_stab.report.stability_summary import model_name
from kaldi_stab.report.words import counted
from kaldi_stab.stability.measure import Surfaces

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

_PAST_THE_DATA = 10
_MOST_TICKS = 8


def paper_figures(surfaces: Surfaces, classes: Mapping[str, str], target: float | None) -> list[Figure]:
    grid, names = surfaces.grid, surfaces.pilot.counts.units.names
    shown = _representatives(surfaces, classes)
    if not shown:
        return []
    s, n = surfaces.largest_design(list(shown))
    simplest, richest = model_name(grid, grid.mixtures[0]), model_name(grid, grid.mixtures[-1])
    speakers, tokens = counted(grid.speakers[s], "speaker"), counted(grid.tokens[n], "token")
    key = f"Each model has {simplest}. Marks are measured."
    if not grid.needs_frames(grid.mixtures[0]):
        key += " Lines are the forecast, and bands its 90% interval."
    commonest = next(iter(shown))
    by_tokens = partial(_cross_section, surfaces, shown, target, (s, slice(None)), f"More tokens from {speakers}")
    by_speakers = partial(
        _cross_section, surfaces, shown, target, (slice(None), n), f"More speakers with {tokens} each"
    )
    surface = f"The measured overlap of {names[commonest]}, the commonest here. Each model has {simplest}."
    figures = [
        Figure("surface", surface, partial(_surface, surfaces, commonest)),
        Figure("tokens", f"The overlap as each of {speakers} gives more tokens. {key}", by_tokens),
        Figure("speakers", f"The overlap as more speakers give {tokens} each. {key}", by_speakers),
    ]
    if len(grid.mixtures) > 1:
        caption = (
            f"Models of {simplest} (solid) and of {richest} (dashed), from {speakers}. Each overlap is shown as a "
            "fraction of its observed asymptote, which is the overlap with the most tokens."
        )
        figures.append(Figure("complexity", caption, partial(_complexity, surfaces, shown, s)))
    return figures


def _representatives(surfaces: Surfaces, classes: Mapping[str, str]) -> dict[int, str]:
    """Units and their labels, commonest first: one of each class, then others while there are colours."""
    names, units = surfaces.pilot.counts.units.names, surfaces.measured_units()
    leaders = {classes.get(names[unit]): unit for unit in reversed(units)}.values()
    shown = sorted(units, key=lambda unit: unit not in leaders)[: len(COLOURS)]
    return {u: f"{names[u]} ({classes[names[u]]})" if names[u] in classes else names[u] for u in shown}


def _log_ticks(axis: Any, values: Sequence[float]) -> None:
    """Positions are logarithms on a linear axis, which draws several times faster than a logarithmic one."""
    ticks = values[:: -(-len(values) // _MOST_TICKS)]
    axis.set_ticks(np.log(ticks), [f"{tick:,}" for tick in ticks])


def _axes(canvas: "Canvas", ticks: Sequence[float], title: str, x_label: str, y_label: str) -> Any:
    axes = canvas.add_axes((0.09, 0.12, 0.63, 0.8), title=title, xlabel=x_label, ylabel=y_label)
    _log_ticks(axes.xaxis, ticks)
    return axes


def _surface(surfaces: Surfaces, unit: int, canvas: "Canvas") -> None:
    grid, bound = surfaces.grid, surfaces.bound[unit, 0]
    axes: Any = canvas.add_axes((0, 0.06, 1, 1), projection="3d", azim=-130, elev=22, computed_zorder=False)
    tokens, speakers = np.meshgrid(np.log(grid.tokens), np.log(grid.speakers))
    if min(bound.shape) > 1:
        axes.plot_surface(tokens, speakers, bound, cmap="viridis", vmin=0, vmax=0.5, edgecolor="white", linewidth=0.4)
    axes.plot(tokens.ravel(), speakers.ravel(), bound.ravel(), "k.", markersize=4)
    axes.set(xlabel="tokens per speaker", ylabel="speakers", zlabel="model overlap", zlim=(0, 0.5))
    canvas.suptitle(f"Model overlap of {surfaces.pilot.counts.units.names[unit]}", size="large")
    _log_ticks(axes.xaxis, grid.tokens)
    _log_ticks(axes.yaxis, grid.speakers)


def _cross_section(
    surfaces: Surfaces, shown: dict[int, str], target: float | None, cut: tuple[Any, Any], title: str, canvas: "Canvas"
) -> None:
    """`cut` indexes (speakers, tokens), and one of its two parts is a slice."""
    grid, along_tokens = surfaces.grid, isinstance(cut[1], slice)
    measured = grid.tokens if along_tokens else grid.speakers
    forecasts = {unit: surfaces.forecast(unit) for unit in shown}
    ticks = [*measured, *([3 * measured[-1], _PAST_THE_DATA * measured[-1]] if any(forecasts.values()) else [])]
    axes = _axes(canvas, ticks, title, "tokens per speaker" if along_tokens else "speakers", "model overlap")
    x, marks = np.geomspace(ticks[0], ticks[-1], 30), []
    for (unit, forecast), colour, marker in zip(forecasts.items(), COLOURS, MARKERS, strict=False):
        style = {"color": colour, "marker": marker, "markersize": 4, "linestyle": "" if forecast else "-"}
        marks += axes.plot(np.log(measured), surfaces.bound[unit, 0][cut], **style)
        if forecast:
            size = (grid.speakers[cut[0]], x) if along_tokens else (x, grid.tokens[cut[1]])
            band = forecast.by_tokens.band(*size)
            axes.plot(np.log(x), band.bound, color=colour, linewidth=1)
            axes.fill_between(np.log(x), band.low, band.high, color=colour, alpha=0.08, linewidth=0)
    labels = list(shown.values())
    if target is not None:
        marks.append(axes.axhline(target, color="grey", linestyle=":"))
        labels.append("target")
    axes.set_ylim(top=0.5)
    canvas.legend(marks, labels, loc="center right")


def _complexity(surfaces: Surfaces, shown: dict[int, str], s: int, canvas: "Canvas") -> None:
    title = "Simple against complex models"
    axes = _axes(canvas, surfaces.grid.tokens, title, "tokens per speaker", "fraction of the asymptote")
    marks = {}
    for (unit, label), colour, marker in zip(shown.items(), COLOURS, MARKERS, strict=False):
        for bound, line in zip(surfaces.bound[unit, [-1, 0], s], ("--", "-"), strict=True):
            if (filled := bound > 0).any():
                x, fraction = np.log(surfaces.grid.tokens)[filled], bound[filled] / bound[filled][-1]
                (marks[label],) = axes.plot(x, fraction, line, color=colour, marker=marker, markersize=4, linewidth=1)
    canvas.legend(list(marks.values()), list(marks), loc="center right")
