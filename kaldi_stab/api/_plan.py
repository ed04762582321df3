"""How many speakers to record and for how long, forecast from a pilot."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Unpack

import numpy as np

from kaldi_stab.api._options import CorpusOptions
from kaldi_stab.api._paths import StrPath, optional_path
from kaldi_stab.api._session import Session, open_session
from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.corpus.phones import make_inventory
from kaldi_stab.corpus.prompts import count_prompt_phones
from kaldi_stab.corpus.sample import take_census
from kaldi_stab.corpus.tokens import STATES
from kaldi_stab.corpus.units import UnitKind, find_units, state_name
from kaldi_stab.errors import InputError
from kaldi_stab.report.plan import plan_sections
from kaldi_stab.stability import advice
from kaldi_stab.stability.design import DEFAULT_TARGET, MINUTE_STEP, Costs, Design, best_for, cheapest
from kaldi_stab.stability.grid import check_between, check_counts, check_rows
from kaldi_stab.stability.pilot import study_pilot
from kaldi_stab.stability.tables import Forecast, PlannedPhone, minute_forecasts, planned_rows, token_forecasts
from kaldi_stab.stability.variability import from_estimates, overall

_SPEAKERS = (10, 20, 50, 100, 200, 500, 1000)
_TOKENS = (5, 10, 20, 50, 100, 200)
_MINUTES = (1, 2, 5, 10, 20, 60)
_MOST_MONEY = 1e12


@dataclass(frozen=True)
class Plan:
    design: Design | None  # None if the pilot gives no forecast, or no design reaches the target
    reliable: bool  # False if the pilot is too small to tell
    forecast: list[Forecast]  # by tokens drawn at random
    forecast_minutes: list[Forecast]  # by minutes of running speech
    phones: list[PlannedPhone]
    summary: list[str]


def plan(
    data: StrPath,
    ali: StrPath,
    out: StrPath,
    *,
    phones: Sequence[str] | None = None,
    speakers: Sequence[int] | None = None,
    tokens: Sequence[int] | None = None,
    minutes: Sequence[float] | None = None,
    target_bound: float = DEFAULT_TARGET,
    speaker_cost: float = 20.0,
    minute_cost: float = 1.0,
    money: float | None = None,
    lexicon: StrPath | None = None,
    prompts: StrPath | None = None,
    unit: UnitKind = "phone",
    **options: Unpack[CorpusOptions],
) -> Plan:
    """Forecast from the pilot `data`, and find the cheapest design that reaches the target, or the best for `money`."""
    settings = {name: value for name, value in locals().items() if name not in ("data", "ali", "out", "options")}
    speakers, tokens = check_counts("speakers", speakers) or _SPEAKERS, check_counts("tokens", tokens) or _TOKENS
    minutes = sorted(set(minutes or _MINUTES))
    for value in minutes:
        check_between("minutes", value, 0, 1e6)
    check_between("target-bound", target_bound, 0, 0.5)
    check_between("speaker-cost", speaker_cost, 0, _MOST_MONEY)
    check_between("minute-cost", minute_cost, 0, _MOST_MONEY)
    check_between("money", money, speaker_cost + minute_cost * MINUTE_STEP, _MOST_MONEY)
    if (lexicon is None) != (prompts is None):
        raise InputError("--lexicon and --prompts go together. Give both, or neither.")
    if prompts and unit == "triphone":
        raise InputError(
            "--prompts gives the rates of phones, not of triphones. Leave out one of --prompts and --unit."
        )
    costs = Costs(speaker_cost, minute_cost)
    with open_session("plan", {"data": data, "ali": ali}, out, settings, options, [lexicon, prompts]) as session:
        corpus = session.load(data, ali).originals()
        corpus.require_speakers()
        census = take_census(corpus, find_units(corpus, unit, phones), session.seed)
        check_rows(len(census.units.names), len(speakers), len(tokens) + len(minutes))
        rates = _prompt_rates(session, corpus, Path(lexicon), Path(prompts), phones) if lexicon and prompts else {}
        if unit == "state":
            rates = {state_name(phone, state): rate for phone, rate in rates.items() for state in range(STATES)}
        pilot = study_pilot(corpus, census, session.runner, session.seed)
        units = from_estimates(pilot.estimates, rates) if rates else pilot.units

        answer = [doubt] if (doubt := pilot.doubt()) else []
        whole, design = overall(units) if units else None, None
        if whole:
            design = cheapest(whole, costs, target_bound) if money is None else best_for(whole, costs, money)
            answer += advice.recommendation(units, design, costs, target_bound, money, unit)
        answer += advice.sampling(pilot, units)
        listed = [whole, *units] if whole else []
        by_tokens, by_minutes = token_forecasts(listed, speakers, tokens), minute_forecasts(listed, speakers, minutes)
        planned = planned_rows(units, design) if design else []
        sections = plan_sections(whole, design, costs, target_bound, money, planned, by_tokens, by_minutes)
        summary = session.report("How much speech to record", answer, sections)
    return Plan(design, not doubt, by_tokens, by_minutes, planned, summary)


def _prompt_rates(
    session: Session, corpus: Corpus, lexicon: Path, prompts: Path, wanted: Sequence[str] | None
) -> dict[str, float]:
    """Each phone's tokens per minute, if the prompts are read at the pilot's pace."""
    written, unknown = count_prompt_phones(lexicon, prompts)
    if unknown:
        session.notes.add("Words of the prompts that the lexicon lacks, left out", next(iter(unknown)), unknown.total())
    given = session.options
    phone_map = None if written.keys() <= set(corpus.phones) else optional_path(given.get("phone_map"))
    inventory = make_inventory(list(written), given.get("silence_phones"), optional_path(given.get("lang")), phone_map)
    counts: Counter[str] = Counter()
    for phone, count in zip(inventory.phone_of_label, written.values(), strict=True):
        if inventory.is_speech[phone]:
            counts[inventory.phones[phone]] += count
    spoken = list(compress(corpus.phones, corpus.is_speech))
    if sum(counts[phone] for phone in spoken) <= 0.8 * counts.total():
        raise InputError(
            f"{lexicon} has phones such as {advice.some([p for p in written if p not in spoken], 3)}, but the "
            f"alignment has {advice.some(spoken, 3)}. Give the pilot's lexicon, or join the two with --phone-map."
        )
    if missing := [phone for phone in wanted or spoken if not counts[phone]]:
        session.notes.add(
            "Phones that the prompts never ask for, left out of the plan", advice.some(missing), len(missing)
        )
    if wanted and len(missing) == len(wanted):
        raise InputError(f"{prompts} holds none of --phones. Give other phones or other prompts.")
    pace = np.count_nonzero(corpus.is_speech[corpus.tokens.phone]) / (corpus.seconds.sum() / 60)
    return {phone: float(pace * counts[phone] / counts.total()) for phone in sorted(wanted or counts) if counts[phone]}
