"""What more speakers or more minutes will buy, forecast from a pilot."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

from kaldi_stab.api._options import CorpusOptions
from kaldi_stab.api._paths import StrPath
from kaldi_stab.api._records import as_records
from kaldi_stab.api._session import Session, open_session
from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.corpus.sample import count_tokens
from kaldi_stab.corpus.units import UnitKind, find_units
from kaldi_stab.errors import InputError
from kaldi_stab.formats.alignment_source import AliLike
from kaldi_stab.planning.advice import Advice, Goal, parse_gain, study_errors
from kaldi_stab.planning.designs import STEPS_PER_MINUTE, Costs
from kaldi_stab.planning.prompt_rates import count_in_prompts, prompt_rates
from kaldi_stab.report.plan import plan_sections
from kaldi_stab.report.plan_summary import plan_summary
from kaldi_stab.report.plan_tables import PlanTables
from kaldi_stab.stability.grid import check_between, check_counts, check_rows
from kaldi_stab.stability.pilot import study_pilot
from kaldi_stab.stability.variability import from_estimates

_SPEAKERS = (10, 20, 50, 100, 200, 500, 1000)
_TOKENS = (5, 10, 20, 50, 100, 200)
_MINUTES = (1, 2, 5, 10, 20, 60)
_MOST_MONEY = 1e12


@dataclass(frozen=True)
class Design:
    """The row of design.tsv. `low` and `high` are the 90% interval of its model overlap, `bound`."""

    speakers: int
    minutes: float  # from each speaker
    cost: float
    bound: float
    low: float
    high: float


@dataclass(frozen=True)
class ErrorForecast:
    """A row of errors.tsv. `low` and `high` are the 90% interval of `gain`."""

    speakers: int
    minutes: float
    error: float  # percent
    gain: float  # the relative fall from the pilot's phone error
    low: float
    high: float


@dataclass(frozen=True)
class PricedForecast(ErrorForecast):
    """A row of budgets.tsv."""

    times_pilot_cost: float
    cost: float


@dataclass(frozen=True)
class OverlapForecast:
    """A row of forecast.tsv or forecast_minutes.tsv."""

    phone: str
    speakers: int
    tokens: float  # from each speaker, as are the minutes
    bound: float
    low: float
    high: float
    minutes: float


@dataclass(frozen=True)
class PlannedPhone:
    """A row of phones.tsv. The tokens from each speaker and the bound are those of the design."""

    phone: str
    per_minute: float
    inter_speaker: float
    intra_speaker: float
    too_rare: bool  # to estimate, so the other phones' variability stands in
    tokens: float
    bound: float
    low: float
    high: float


@dataclass(frozen=True)
class Plan:
    design: Design | None  # None if the pilot gives no forecast, or the target is out of reach
    reliable: bool  # False if the summary opens with a warning
    errors: list[ErrorForecast]
    budgets: list[PricedForecast]
    forecast: list[OverlapForecast]  # by tokens drawn at random
    forecast_minutes: list[OverlapForecast]  # by minutes of running speech
    phones: list[PlannedPhone]
    summary: list[str]


def plan(
    data: StrPath,
    ali: AliLike | None,
    out: StrPath,
    *,
    speaker_cost: float = 20.0,
    minute_cost: float = 1.0,
    money: float | None = None,
    target_gain: str | float | None = None,
    target_bound: float | None = None,
    speakers: Sequence[int] | None = None,
    minutes: Sequence[float] | None = None,
    tokens: Sequence[int] | None = None,
    phones: Sequence[str] | None = None,
    prompts: StrPath | None = None,
    unit: UnitKind = "phone",
    **options: Unpack[CorpusOptions],
) -> Plan:
    """Forecast the fall in phone error that larger corpora would give, from the pilot `data`.

    The design is the best for `money`, the cheapest for a target, or else the best for 5 times the pilot's cost.
    """
    settings = {name: value for name, value in locals().items() if name not in ("data", "ali", "out", "options")}
    speakers = check_counts("speakers", speakers) or _SPEAKERS
    tokens = check_counts("tokens", tokens) or _TOKENS
    minutes = sorted(set(minutes or _MINUTES))
    for value in minutes:
        check_between("minutes", value, 0, 1e6)
    costs = Costs(speaker_cost, minute_cost)
    goal = _checked_goal(costs, money, target_gain, target_bound)
    lexicon = options.get("lexicon")
    if prompts and not lexicon:
        raise InputError("--prompts needs --lexicon, to turn its words into phones.")
    if prompts and unit == "triphone":
        raise InputError("--prompts gives the rates of phones, not of triphones. Leave out --prompts or --unit.")

    with open_session("plan", {"data": data, "ali": ali}, out, settings, options, [prompts]) as session:
        corpus = session.load(data, ali).originals()
        corpus.require_speakers()
        asked = find_units(corpus, unit, phones)
        check_rows(len(asked.names), len(speakers), len(tokens) + len(minutes))
        rates = _rates(session, corpus, Path(lexicon), Path(prompts), phones, unit) if lexicon and prompts else None

        runner, seed = session.runner, session.seed
        all_phones = study_pilot(corpus, count_tokens(corpus, find_units(corpus), seed), runner, seed)
        pilot = all_phones
        if asked.names != all_phones.counts.units.names:
            pilot = study_pilot(corpus, count_tokens(corpus, asked, seed), runner, seed)
        units = from_estimates(pilot.estimates, rates) if rates else pilot.units
        advice = Advice(study_errors(corpus, all_phones, runner, seed), units, costs, goal)

        tables = PlanTables.of(advice, speakers, tokens, minutes)
        sections = plan_sections(advice, tables, unit)
        summary = session.report("What more speech will buy", plan_summary(advice, unit), sections)
    return Plan(
        design=next(iter(as_records(Design, tables.design)), None),
        reliable=advice.study.reliable,
        errors=as_records(ErrorForecast, tables.errors),
        budgets=as_records(PricedForecast, tables.budgets),
        forecast=as_records(OverlapForecast, tables.forecast),
        forecast_minutes=as_records(OverlapForecast, tables.forecast_minutes),
        phones=as_records(PlannedPhone, tables.phones),
        summary=summary,
    )


def _checked_goal(costs: Costs, money: float | None, gain: str | float | None, bound: float | None) -> Goal:
    check_between("speaker-cost", costs.speaker, 0, _MOST_MONEY)
    check_between("minute-cost", costs.minute, 0, _MOST_MONEY)
    check_between("money", money, costs.speaker + costs.minute / STEPS_PER_MINUTE, _MOST_MONEY)
    check_between("target-bound", bound, 0, 0.5)
    if gain is not None and (money is not None or bound is not None):
        other = "--money" if money is not None else "--target-bound"
        raise InputError(f"--target-gain and {other} each decide the design. Give one of them.")
    return Goal(money, None if gain is None else parse_gain(gain), bound)


def _rates(
    session: Session, corpus: Corpus, lexicon: Path, prompts: Path, phones: Sequence[str] | None, unit: UnitKind
) -> dict[str, float]:
    counts = count_in_prompts(corpus, lexicon, prompts, session.spelling, session.notes)
    return prompt_rates(corpus, counts, phones, unit == "state", session.notes)
