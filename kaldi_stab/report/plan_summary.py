"""What `plan` advises, in words."""

from kaldi_stab.planning.advice import CHECKED_GROWTH, DEFAULT_MULTIPLE, MOST_GROWTH, Advice, PilotStudy
from kaldi_stab.planning.designs import MOST_SPEAKERS, DesignSize
from kaldi_stab.planning.error_curve import ErrorCurve
from kaldi_stab.planning.trials import MOST_MINUTES
from kaldi_stab.report.stability_summary import least_stable, too_rare, too_small, with_interval
from kaldi_stab.report.words import counted, some

_NEURAL = "On up to 4 hours of LibriSpeech, a small neural system gained 1.8 to 2.6 times what this command forecast."
_UNEVEN_SHARE = 0.5  # of the speech, held by a tenth of the speakers


def plan_summary(advice: Advice, kind: str) -> list[str]:
    """`kind` is what the units are: phone, state or triphone."""
    study = advice.study
    lines = _doubts(study)
    if study.curve:
        lines += _what_money_buys(advice, study.curve)
    lines += _recommendation(advice)
    if study.curve:
        lines.append(_pilot(advice, study.curve))
    if advice.goal.bound is not None:
        lines += overlap_in_design(advice, kind)
    return lines


def money(amount: float) -> str:
    return f"{amount:,.0f}" if amount >= 100 else f"{amount:.2f}".removesuffix(".00")


def design_name(design: DesignSize) -> str:
    return f"{counted(design.speakers, 'speaker')} × {counted(design.minutes, 'minute')}"


def prices(advice: Advice) -> str:
    return f"{advice.costs.speaker:,.10g} a speaker and {advice.costs.minute:,.10g} a minute"


def _fall(curve: ErrorCurve, design: DesignSize) -> str:
    outcome = curve.outcome(*design)
    if outcome.gain < 0:
        return f"{-outcome.gain:.0%} more phone errors (90% interval {-outcome.high:.0%} to {-outcome.low:.0%})"
    return f"{outcome.gain:.0%} fewer phone errors (90% interval {outcome.low:.0%} to {outcome.high:.0%})"


def _doubts(study: PilotStudy) -> list[str]:
    """Why the pilot may not speak for the corpus."""
    if study.curve is None:
        return [
            "The pilot is too small to tell what more speech would buy. Training on some of it and testing on the rest "
            "takes several speakers, different sentences and a few minutes. Record 20 to 30 speakers for a minute each."
        ]
    material, lines = study.material, too_small(study.pilot)
    if material.few_words or material.few_sentences:
        what = counted(material.words, "different word")
        if not material.few_words:
            what = counted(material.sentences, "different prompt")
        lines.append(
            f"Warning: the pilot has only {what}, so it cannot speak for a corpus of more varied text. "
            "The figures below hold only for more recordings of the same material."
        )
    if study.flat:
        lines.append(
            "Warning: the recogniser hardly improved with more of the pilot's own speech, so the forecast is flat. "
            "Check the transcripts and the alignment with the audit command."
        )
    return lines


def _what_money_buys(advice: Advice, curve: ErrorCurve) -> list[str]:
    return [
        f"For {multiple} times the pilot's cost, the best design is {design_name(design)}. "
        f"It costs {money(float(advice.costs.of(*design)))} and gives {_fall(curve, design)}."
        for multiple, design in advice.by_multiple.items()
    ]


def _pilot(advice: Advice, curve: ErrorCurve) -> str:
    minutes = advice.study.minutes
    return (
        f"The pilot has {counted(len(minutes), 'speaker')} and {counted(minutes.sum(), 'minute')} in all, and costs "
        f"{money(advice.pilot_cost)} at {prices(advice)}. A triphone GMM trained on it would make about "
        f"{curve.pilot_error:.1f}% phone errors on new speakers. {_NEURAL}"
    )


def _recommendation(advice: Advice) -> list[str]:
    goal, design, curve = advice.goal, advice.design, advice.study.curve
    if design is None:
        return _out_of_reach(advice)
    if goal.money is not None:
        reason = f"the best design for {money(goal.money)}"
    elif goal.gain is not None:
        reason = f"the cheapest design that is forecast to give {100 * goal.gain:.3g}% fewer errors"
    elif goal.bound is not None:
        reason = f"the cheapest design that reaches a model overlap of {goal.bound}"
    else:
        return [
            f"design.tsv holds the design for {DEFAULT_MULTIPLE} times the cost. "
            "For another, give --money or --target-gain."
        ]
    effect = f", and gives {_fall(curve, design)}" if curve else ""
    return [
        f"Record {counted(design.speakers, 'speaker')} for {counted(design.minutes, 'minute')} each, or "
        f"{counted(design.speakers * design.minutes / 60, 'hour')} in all. That is {reason}. "
        f"It costs {money(float(advice.costs.of(*design)))}{effect}."
    ]


def _out_of_reach(advice: Advice) -> list[str]:
    goal = advice.goal
    if goal.gain is not None:
        return [
            f"A fall of {100 * goal.gain:.3g}% lies beyond what this pilot can tell, since it forecasts no such fall "
            f"within {MOST_GROWTH} times its own speech. Give a lower --target-gain, or record more and plan again."
        ]
    if goal.money is None and goal.bound is not None and advice.overall:
        return [f"No design of up to {MOST_SPEAKERS:,} speakers reaches {goal.bound}. Give a lower --target-bound."]
    return []


def limits(advice: Advice) -> list[str]:
    """How far the forecast of error goes."""
    minutes = advice.study.minutes
    lines = ["A design is a whole corpus, so what you keep of the pilot counts toward it."]
    designs = filter(None, [*advice.by_multiple.values(), advice.design])
    if (growth := max(map(advice.growth, designs), default=0)) > CHECKED_GROWTH:
        lines.append(
            f"These designs hold up to {growth:,.0f} times the pilot's speech, and the forecast is most accurate up to "
            f"{CHECKED_GROWTH} times. Plan again once you have recorded that much."
        )
    talkative = sorted(minutes, reverse=True)[: len(minutes) // 10]
    if (share := sum(talkative) / minutes.sum()) > _UNEVEN_SHARE:
        lines.append(
            f"{share:.0%} of the pilot's speech is from {counted(len(talkative), 'speaker')}. The designs take equal "
            "minutes from everyone, which is part of their gain."
        )
    if minutes.sum() > MOST_MINUTES:
        lines.append(f"The recogniser was trained on a random {MOST_MINUTES / 60:g} hours of the corpus.")
    return lines


def overlap_in_design(advice: Advice, kind: str) -> list[str]:
    design, target = advice.design, advice.goal.bound
    if design is None or advice.overall is None:
        return []
    bounds = {unit.name: float(unit.by_minutes.band(*design).bound) for unit in advice.units}
    overall = with_interval(advice.overall.by_minutes.band(*design))
    line = (
        f"With {design_name(design)}, one-Gaussian models of a {kind} from different speakers would overlap by "
        f"{overall}, where 0.5 means that they agree."
    )
    if len(bounds) > 1:
        line += f" The least stable would be {least_stable(bounds)}."
    if target is not None and (below := [name for name, bound in bounds.items() if bound < target]):
        line += f" These would stay below {target}: {some(sorted(below, key=bounds.__getitem__))}."
    return [line, *too_rare(advice.units)]
