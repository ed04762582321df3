"""The forecast of phone error: a power law in effective minutes, which count for less the fewer people speak them.

docs/method-plan.md gives the evidence for its form and its constants.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from kaldi_stab.planning.trials import Trial
from kaldi_stab.stability.variability import Numbers, OverlapCurve

_NORMAL_95 = 1.645

# The exponent. Past a pilot, Kaldi's triphones improve faster than the trials do within it.
_EXPONENT_SCALE = 1.25
_TRANSFER_SD = 0.13  # relative: how far the exponent past a pilot strays from the one within it
_USUAL_EXPONENT, _USUAL_EXPONENT_SD = 0.085, 0.02
_LEAST_EXPONENT = 0.005
_FOLD_SD, _FOLD_SD_WEIGHT = 0.015, 2  # the usual spread of the folds' exponents, worth this many folds

# A speaker's worth. A triphone system uses this many times the speech that saturates one Gaussian a phone.
_WORTH_SCALE = 11
_USUAL_WORTH, _WORTH_RANGE = 7.0, (1.0, 60.0)
_WORTH_LOG_SD, _USUAL_WORTH_LOG_SD = 0.4, 0.8

_CEILING, _CEILING_LOG_SD = 3000.0, 1.0  # effective minutes at which a GMM system's gains have halved

# How far the log error of one corpus lies from the mean of its design: through training, and through who was recorded.
_TRAINING_SD, _SPEAKER_SD = 0.004, 0.04


class Outcome(NamedTuple):
    error: Numbers  # percent
    gain: Numbers  # the relative fall from the pilot's error
    low: Numbers  # the gain's 90% interval
    high: Numbers


@dataclass(frozen=True)
class ErrorCurve:
    """The page's calculator runs `outcome`, `gain` and `minutes_needed` too, through report.javascript."""

    pilot_minutes: np.ndarray  # (speakers,) from each
    pilot_error: float  # percent
    exponent: float
    exponent_sd: float
    speaker_worth: float  # the effective minutes that endless speech from one speaker comes to
    worth_log_sd: float
    ceiling: float = _CEILING

    def gain(self, speakers: Numbers, minutes: Numbers) -> Numbers:
        return 1 - np.exp(-self._log_fall(speakers, minutes))

    def outcome(self, speakers: Numbers, minutes: Numbers) -> Outcome:
        """Of one corpus of this design, against this pilot."""
        fall = self._log_fall(speakers, minutes)
        variance = _draw_variance(speakers) + _draw_variance(_effective_speakers(self.pilot_minutes))
        for alternative in self._one_sd_away():
            variance = variance + (alternative._log_fall(speakers, minutes) - fall) ** 2
        half_width = _NORMAL_95 * np.sqrt(variance)
        return Outcome(
            error=np.minimum(self.pilot_error * np.exp(-fall), 100),
            gain=1 - np.exp(-fall),
            low=1 - np.exp(half_width - fall),
            high=1 - np.exp(-half_width - fall),
        )

    def minutes_needed(self, speakers: Numbers, gain: float) -> Numbers:
        """From each speaker, for this gain. Negative where these speakers are too few."""
        scarcity = self.scarcity_of(self.pilot_minutes) * (1 - gain) ** (1 / self.exponent)
        return 1 / (speakers * (scarcity - 1 / self.ceiling) - 1 / self.speaker_worth)

    def scarcity_of(self, minutes: np.ndarray) -> float:
        """Of a corpus with (speakers,) these minutes."""
        return float(self._scarcity(_effective_speakers(minutes), minutes.sum()))

    def _scarcity(self, speakers: Numbers, total_minutes: Numbers) -> Numbers:
        """One over the effective minutes. Error is in proportion to a power of it."""
        return 1 / total_minutes + 1 / (speakers * self.speaker_worth) + 1 / self.ceiling

    def _log_fall(self, speakers: Numbers, minutes: Numbers) -> Numbers:
        ratio = self.scarcity_of(self.pilot_minutes) / self._scarcity(speakers, speakers * minutes)
        return self.exponent * np.log(ratio)

    def _one_sd_away(self) -> list[Self]:
        return [
            replace(self, exponent=self.exponent + self.exponent_sd),
            replace(self, speaker_worth=self.speaker_worth * np.exp(-self.worth_log_sd)),
            replace(self, ceiling=self.ceiling * np.exp(-_CEILING_LOG_SD)),
        ]


def _effective_speakers(minutes: np.ndarray) -> float:
    """Kish's effective sample size: training weighs every frame alike, so a talkative few count as a few."""
    return float(minutes.sum() ** 2 / (minutes**2).sum())


def _draw_variance(speakers: Numbers) -> Numbers:
    return _TRAINING_SD**2 + _SPEAKER_SD**2 / speakers


def fit_error_curve(trials: Sequence[Trial], pilot_minutes: np.ndarray, overlap: OverlapCurve | None) -> ErrorCurve:
    """`overlap` is by minutes, over all phones, or None if the pilot's speakers are too few to estimate it."""
    worth, worth_log_sd = _speaker_worth(overlap)
    curve = ErrorCurve(pilot_minutes, np.nan, np.nan, np.nan, worth, worth_log_sd)
    folds = [[trial for trial in trials if trial.fold == fold] for fold in sorted({trial.fold for trial in trials})]
    exponents = [_fold_exponent(fold, curve) for fold in folds]
    exponent, exponent_sd = _pooled_exponent(np.array(exponents), np.array([fold[0].phones for fold in folds]))

    # Each fold's largest trial lacks some of the pilot, so its errors are carried along the curve to the whole.
    largest = [fold[0] for fold in folds]
    ratios = np.array([curve.scarcity_of(pilot_minutes) / curve.scarcity_of(trial.minutes) for trial in largest])
    errors = np.array([trial.errors for trial in largest]) @ ratios**exponent
    pilot_error = 100 * float(errors) / sum(trial.phones for trial in largest)
    return replace(curve, pilot_error=pilot_error, exponent=exponent, exponent_sd=exponent_sd)


def _speaker_worth(overlap: OverlapCurve | None) -> tuple[float, float]:
    """In minutes, and the standard deviation of its logarithm."""
    if overlap is None:
        return _USUAL_WORTH, _USUAL_WORTH_LOG_SD
    between = max(overlap.between, 1e-9)
    worth = np.clip(_WORTH_SCALE * overlap.within / between, *_WORTH_RANGE)
    sampling_sd = np.sqrt(overlap.between_variance) / _NORMAL_95 / between
    return float(worth), float(min(np.hypot(_WORTH_LOG_SD, sampling_sd), _USUAL_WORTH_LOG_SD))


def _fold_exponent(trials: Sequence[Trial], curve: ErrorCurve) -> float:
    log_scarcity = np.log([curve.scarcity_of(trial.minutes) for trial in trials])
    log_errors = np.log([trial.errors + 0.5 for trial in trials])
    return float(np.polyfit(log_scarcity, log_errors, 1)[0])


def _pooled_exponent(exponents: np.ndarray, test_phones: np.ndarray) -> tuple[float, float]:
    """The folds' mean, drawn toward the usual exponent as far as it is uncertain, and its standard deviation."""
    weights = test_phones / test_phones.sum()
    mean = weights @ exponents
    squares = ((exponents - mean) ** 2).sum() + _FOLD_SD_WEIGHT * _FOLD_SD**2
    sampling_variance = squares / (len(exponents) - 1 + _FOLD_SD_WEIGHT) * (weights @ weights)
    measured = _EXPONENT_SCALE * mean
    variance = _EXPONENT_SCALE**2 * sampling_variance + (_TRANSFER_SD * measured) ** 2
    # A pilot far from the usual, such as one of digits, is another kind of corpus and is drawn back less.
    prior_variance = _USUAL_EXPONENT_SD**2 + (measured - _USUAL_EXPONENT) ** 2
    trust = prior_variance / (prior_variance + variance)
    exponent = trust * measured + (1 - trust) * _USUAL_EXPONENT
    return float(max(exponent, _LEAST_EXPONENT)), float(np.sqrt(trust * variance))
