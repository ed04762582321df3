"""The evidence on the page of `plan`."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from kaldi_stab.report.figures import COLOURS, Figure
from kaldi_stab.report.page import Section, fragment
from kaldi_stab.report.stability import BOUND_IN_WORDS, record_table
from kaldi_stab.report.stability_explorer import script_model
from kaldi_stab.stability.design import MINUTE_STEP, MOST_SPEAKERS, Costs, Design, best_for
from kaldi_stab.stability.tables import Forecast, PlannedPhone
from kaldi_stab.stability.variability import Variability

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

_PHONES = (
    "Each phone in that design, worst first. The overall bound counts a phone as often as it is spoken, so rare phones "
    "fall below it; prompts that hold more of them help."
)


def plan_sections(
    forecast: Variability | None,
    design: Design | None,
    costs: Costs,
    target: float,
    money: float | None,
    phones: Sequence[PlannedPhone],
    by_tokens: Sequence[Forecast],
    by_minutes: Sequence[Forecast],
) -> list[Section]:
    sections = []
    if forecast and design:
        caption = "The best bound that each sum buys, with its 90% band."
        figure = Figure("cost", caption, partial(_cost_curve, forecast, design, costs, target))
        chosen = record_table("design", "The recommended design. Minutes are per speaker.", Design, [design])
        sections.append(Section("Cost against bound", [BOUND_IN_WORDS], figures=[figure], tables=[chosen]))
    if forecast:
        data = {"model": script_model(forecast, True), "mostSpeakers": MOST_SPEAKERS, "minuteStep": MINUTE_STEP}
        calculator = fragment("plan_calculator.html", data=data, costs=costs, target=target, money=money)
        sections.append(Section("Try other costs", html=calculator))
    if phones:
        sections.append(Section("Phones", tables=[record_table("phones", _PHONES, PlannedPhone, phones, 300)]))
    overall_rows = sum(row.phone == by_minutes[0].phone for row in by_minutes)
    tables = [
        record_table("forecast_minutes", "By minutes from each speaker.", Forecast, by_minutes, min(overall_rows, 100)),
        record_table("forecast", "By tokens drawn at random from each speaker.", Forecast, by_tokens, 0),
    ]
    return [*sections, Section("The forecast", tables=tables)]


def _cost_curve(forecast: Variability, design: Design, costs: Costs, target: float, canvas: "Canvas") -> None:
    sums = np.linspace(design.cost / 4, 2.5 * design.cost, 46)
    curve = [found for money in sums if (found := best_for(forecast, costs, money))] or [design]
    cost, bound, low, high = np.array([(found.cost, found.bound, found.low, found.high) for found in curve]).T
    axes = canvas.add_axes((0.1, 0.12, 0.87, 0.85), xlabel="cost", ylabel="overall bound")
    axes.plot(cost, bound, label="best design for the cost")
    axes.fill_between(cost, low, high, alpha=0.18, linewidth=0)
    axes.axhline(target, color="grey", linestyle=":", label="target")
    label = f"{design.speakers:,} speakers × {design.minutes:,.1f} minutes"
    axes.plot(design.cost, design.bound, "o", color=COLOURS[3], markersize=8, label=label)
    axes.set_ylim(top=0.5)
    axes.legend(loc="lower right")
