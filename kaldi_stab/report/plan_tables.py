"""The tables of `plan`, as columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from kaldi_stab.planning.advice import Advice
from kaldi_stab.planning.designs import DesignSize
from kaldi_stab.planning.error_curve import ErrorCurve, Outcome
from kaldi_stab.planning.trials import Trial
from kaldi_stab.report.stability_tables import Columns, sorted_by, stacked
from kaldi_stab.stability.variability import Band, Variability

_OVERLAP_COLUMNS = ("phone", "speakers", "tokens", *Band._fields, "minutes")


@dataclass(frozen=True)
class PlanTables:
    """A table has no rows if the pilot gives no forecast for it."""

    design: Columns
    budgets: Columns
    errors: Columns
    trials: Columns
    phones: Columns
    forecast: Columns
    forecast_minutes: Columns

    @classmethod
    def of(cls, advice: Advice, speakers: Sequence[int], tokens: Sequence[int], minutes: Sequence[float]) -> Self:
        units = [advice.overall, *advice.units] if advice.overall else []
        by_tokens = [_overlap_by_tokens(unit, *_every_pair(speakers, tokens)) for unit in units]
        by_minutes = [_overlap_by_minutes(unit, *_every_pair(speakers, minutes)) for unit in units]
        return cls(
            design=_design_columns(advice),
            budgets=_budget_columns(advice),
            errors=_error_columns(advice.study.curve, *_every_pair(speakers, minutes)),
            trials=_trial_columns(advice.study.trials),
            phones=_phone_columns(advice),
            forecast=stacked(by_tokens or [_no_rows(*_OVERLAP_COLUMNS)]),
            forecast_minutes=stacked(by_minutes or [_no_rows(*_OVERLAP_COLUMNS)]),
        )


def _no_rows(*names: str) -> Columns:
    return dict.fromkeys(names, np.empty(0))


def _every_pair(speakers: Sequence[int], amounts: Sequence[float]) -> tuple[np.ndarray, np.ndarray]:
    return np.repeat(speakers, len(amounts)), np.tile(amounts, len(speakers))


def _sizes(designs: Sequence[DesignSize]) -> tuple[np.ndarray, np.ndarray]:
    return np.array([design.speakers for design in designs], int), np.array([design.minutes for design in designs])


def _error_columns(curve: ErrorCurve | None, speakers: np.ndarray, minutes: np.ndarray) -> Columns:
    if curve is None:
        return _no_rows("speakers", "minutes", *Outcome._fields)
    return {"speakers": speakers, "minutes": minutes, **curve.outcome(speakers, minutes)._asdict()}


def _trial_columns(trials: Sequence[Trial]) -> Columns:
    return {
        "fold": np.array([trial.fold + 1 for trial in trials]),
        "speakers": np.array([len(trial.minutes) for trial in trials]),
        "minutes": np.array([trial.minutes.sum() for trial in trials]),
        "test_phones": np.array([trial.phones for trial in trials]),
        "error": np.array([100 * trial.errors / trial.phones for trial in trials]),
    }


def _budget_columns(advice: Advice) -> Columns:
    """The best design for each multiple of the pilot's cost, and the design asked for if it is another."""
    designs = list(dict.fromkeys(filter(None, [*advice.by_multiple.values(), advice.design])))
    speakers, minutes = _sizes(designs if advice.study.curve else [])
    cost = np.asarray(advice.costs.of(speakers, minutes))
    columns = {"times_pilot_cost": (cost / advice.pilot_cost).round(1), "cost": cost}
    return sorted_by(columns | _error_columns(advice.study.curve, speakers, minutes), cost)


def _design_columns(advice: Advice) -> Columns:
    speakers, minutes = _sizes([advice.design] if advice.design else [])
    unknown = np.full(len(speakers), np.nan)
    band = advice.overall.by_minutes.band(speakers, minutes) if advice.overall else Band(unknown, unknown, unknown)
    cost = np.asarray(advice.costs.of(speakers, minutes))
    return {"speakers": speakers, "minutes": minutes, "cost": cost, **band._asdict()}


def _phone_columns(advice: Advice) -> Columns:
    """Each unit in the design, least stable first."""
    design = advice.design or DesignSize(0, 0)
    units = advice.units if advice.design else []
    bands = [unit.by_minutes.band(*design) for unit in units]
    rates = np.array([unit.rate for unit in units])
    columns = {
        "phone": np.array([unit.name for unit in units], str),
        "per_minute": rates,
        "inter_speaker": np.array([unit.by_tokens.between for unit in units]),
        "intra_speaker": np.array([unit.by_tokens.within for unit in units]),
        "too_rare": np.array([unit.too_rare for unit in units], bool),
        "tokens": rates * design.minutes,
        "bound": np.array([band.bound for band in bands]),
        "low": np.array([band.low for band in bands]),
        "high": np.array([band.high for band in bands]),
    }
    return sorted_by(columns, columns["bound"])


def _overlap_by_tokens(unit: Variability, speakers: np.ndarray, tokens: np.ndarray) -> Columns:
    band = unit.by_tokens.band(speakers, tokens)
    columns = np.full(len(speakers), unit.name), speakers, tokens, *band, tokens / unit.rate
    return dict(zip(_OVERLAP_COLUMNS, columns, strict=True))


def _overlap_by_minutes(unit: Variability, speakers: np.ndarray, minutes: np.ndarray) -> Columns:
    band = unit.by_minutes.band(speakers, minutes)
    columns = np.full(len(speakers), unit.name), speakers, minutes * unit.rate, *band, minutes
    return dict(zip(_OVERLAP_COLUMNS, columns, strict=True))
