"""The calculator on the page of `plan`. Its formulas are the command's own, turned into JavaScript."""

import math

from markupsafe import Markup

from kaldi_stab.planning.advice import DEFAULT_MULTIPLE, MOST_GROWTH, Advice
from kaldi_stab.planning.designs import MOST_SPEAKERS, Costs, DesignSize, rounded_up
from kaldi_stab.planning.error_curve import ErrorCurve
from kaldi_stab.report.javascript import javascript
from kaldi_stab.report.page import fragment

_FIRST_TARGET = 0.1


def calculator(advice: Advice, curve: ErrorCurve) -> Markup:
    """It opens on the design that the summary gives."""
    prices = "speakerCost", "minuteCost"
    formulas = {
        "gain": javascript(curve.gain, "speakers", "minutes"),
        "outcome": javascript(curve.outcome, "speakers", "minutes"),
        "minutesNeeded": javascript(lambda *given: rounded_up(curve.minutes_needed(*given)), "speakers", "gain"),
        "cost": javascript(lambda a, b, *design: Costs(a, b).of(*design), *prices, "speakers", "minutes"),
        "minutesWithin": javascript(
            lambda a, b, *rest: Costs(a, b).minutes_within(*rest), *prices, "money", "speakers"
        ),
    }
    goal, minutes = advice.goal, advice.study.minutes
    mode = "money"
    if goal.money is None and goal.gain is not None:
        mode = "target"
    elif goal.money is None and goal.bound is not None and advice.design:
        mode = "design"
    design = advice.design or DesignSize(len(minutes), round(minutes.mean(), 1))
    opening = {
        "mode": mode,
        "money": _opening_money(advice),
        "target": f"{100 * (goal.gain or _FIRST_TARGET):.10g}",
        "design": design,
        "costs": advice.costs,
    }
    pilot = {"speakers": len(minutes), "minutes": minutes.mean(), "error": curve.pilot_error}
    data = {"pilot": pilot, "mostSpeakers": MOST_SPEAKERS, "mostGrowth": MOST_GROWTH}
    return fragment("plan_calculator.html", opening=opening, data=data, formulas=formulas)


def _opening_money(advice: Advice) -> str:
    """By default the cost of the default design, rounded up as far as that still buys the same design."""
    if advice.goal.money is not None:
        return f"{advice.goal.money:.12g}"
    design = advice.by_multiple.get(DEFAULT_MULTIPLE)
    cost = float(advice.costs.of(*design)) if design else DEFAULT_MULTIPLE * advice.pilot_cost
    return f"{math.ceil(cost) if advice.best_for(math.ceil(cost)) == design else cost:.12g}"
