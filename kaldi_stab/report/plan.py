"""The evidence on the page of `plan`."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from kaldi_stab.planning.advice import Advice, PilotStudy
from kaldi_stab.planning.error_curve import ErrorCurve
from kaldi_stab.report.figures import COLOURS, Figure
from kaldi_stab.report.page import Section
from kaldi_stab.report.plan_calculator import calculator
from kaldi_stab.report.plan_summary import design_name, limits, overlap_in_design, prices
from kaldi_stab.report.plan_tables import PlanTables
from kaldi_stab.report.stability import OVERLAP_IN_WORDS
from kaldi_stab.report.stability_tables import Columns
from kaldi_stab.report.tables import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

_COLUMNS = (
    "Minutes are from each speaker, and error is the forecast phone error in percent. Gain is its relative fall from "
    "the pilot's, so 0.1 means a tenth fewer errors, with a 90% interval from low to high."
)
_METHOD = (
    "A triphone recogniser was trained on parts of the pilot, and tested on the pilot's other speakers and sentences. "
    "The rate at which its error fell is carried past the pilot. More minutes from the same people count for less "
    "than new speakers do, by as much as the pilot's speakers differ."
)
_SHOWN_GROWTH = 30


def plan_sections(advice: Advice, tables: PlanTables, kind: str) -> list[Section]:
    curve = advice.study.curve
    budgets = Table("budgets", f"The recommended designs, at {prices(advice)}.", tables.budgets)
    errors = Table("errors", "Each design of --speakers × --minutes.", tables.errors, 100)
    sections = [Section("The forecast of phone error", [_COLUMNS], tables=[budgets, errors])]
    if curve:
        caption = "Each dot is a recogniser, and a line joins those with one test set. Bands are 90% intervals."
        figure = Figure("errors", caption, partial(_draw_learning_curve, advice.study, curve, tables.trials))
        trials = Table(
            "trials", "Each recogniser's training speech, in minutes in all, and its error.", tables.trials, 0
        )
        sections.insert(0, Section("Try other prices and designs", html=calculator(advice, curve)))
        sections.append(
            Section("What the forecast rests on", [_METHOD, *limits(advice)], figures=[figure], tables=[trials])
        )
    return [*sections, _overlap_section(advice, tables, kind)]


def _overlap_section(advice: Advice, tables: PlanTables, kind: str) -> Section:
    in_design = []
    if advice.design:
        name = design_name(advice.design)
        phones = (
            f"Each phone with {name}, least stable first. Prompts that hold more of the rare ones would help them. "
            "A phone that is too rare to estimate takes the variability of the others."
        )
        design = f"The design of {name}, with its overall overlap and that figure's 90% interval."
        in_design = [Table("design", design, tables.design), Table("phones", phones, tables.phones, 300)]
    by_minutes = Table("forecast_minutes", "Overlap by minutes from each speaker.", tables.forecast_minutes, 0)
    by_tokens = Table("forecast", "Overlap by tokens drawn at random from each speaker.", tables.forecast, 0)
    text = [OVERLAP_IN_WORDS, *overlap_in_design(advice, kind)]
    return Section("How stable each phone would be", text, tables=[*in_design, by_minutes, by_tokens])


def _draw_learning_curve(study: PilotStudy, curve: ErrorCurve, trials: Columns, canvas: "Canvas") -> None:
    title = "Phone error against the amount of training speech"
    axes = canvas.add_axes((0.09, 0.12, 0.88, 0.8), title=title, xlabel="minutes in all", ylabel="phone error, %")
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:,g}")
    axes.minorticks_off()
    for fold in np.unique(trials["fold"]):
        own = trials["fold"] == fold
        (measured,) = axes.plot(trials["minutes"][own], trials["error"][own], ".-", color="grey", linewidth=0.6)
    measured.set_label("measured on parts of the pilot")
    axes.plot(study.minutes.sum(), curve.pilot_error, "D", color="black", zorder=3, label="the whole pilot, estimated")

    speakers, minutes = len(study.minutes), study.minutes.mean()
    growth = np.geomspace(1, _SHOWN_GROWTH, 30)
    ways = {
        "more minutes from as many speakers": curve.outcome(speakers, growth * minutes),
        "more speakers for as many minutes each": curve.outcome(growth * speakers, minutes),
    }
    total = growth * study.minutes.sum()
    for (label, outcome), colour in zip(ways.items(), COLOURS[1::-1], strict=True):
        axes.plot(total, outcome.error, color=colour, label=label)
        worst, best = curve.pilot_error * (1 - outcome.low), curve.pilot_error * (1 - outcome.high)
        axes.fill_between(total, best, worst, color=colour, alpha=0.15, linewidth=0)
    axes.legend(loc="upper right")
