"""Turns a forecast and two prices into a number of speakers and of minutes from each."""

from dataclasses import dataclass

import numpy as np

from kaldi_stab.gaussians.bound import to_distance
from kaldi_stab.stability.variability import Variability

DEFAULT_TARGET = 0.49  # within about a point of the lowest phone error: see docs/method-stability.md
MOST_SPEAKERS = 100_000
MINUTE_STEP = 0.1


@dataclass(frozen=True)
class Costs:
    speaker: float
    minute: float

    def of(self, speakers: np.ndarray, minutes: np.ndarray) -> np.ndarray:
        return speakers * (self.speaker + self.minute * minutes)


@dataclass(frozen=True)
class Design:
    speakers: int
    minutes: float  # from each speaker
    cost: float
    bound: float
    low: float
    high: float


def _design(forecast: Variability, costs: Costs, speakers: np.ndarray, minutes: np.ndarray) -> Design:
    band = forecast.at_minutes(speakers, minutes)
    numbers = round(minutes.item(), 1), costs.of(speakers, minutes), band.bound, band.low, band.high
    return Design(int(speakers), *map(float, numbers))


def minutes_needed(forecast: Variability, speakers: np.ndarray, target: float) -> np.ndarray:
    """Minutes from each speaker that reach the target: infinite where these speakers are too few."""
    left = to_distance(target) - forecast.between / (speakers + forecast.offset)
    minutes = forecast.running / (forecast.rate * speakers * np.where(left > 0, left, np.nan))
    return np.nan_to_num(np.ceil(minutes / MINUTE_STEP) * MINUTE_STEP, nan=np.inf)


def speakers_needed(forecast: Variability, minutes: float, target: float) -> float:
    """Speakers of `minutes` each that reach the target: the larger root of the forecast's quadratic."""
    distance, per_speaker = to_distance(target), forecast.running / (forecast.rate * minutes)
    linear = forecast.between + per_speaker - distance * forecast.offset
    return float(np.ceil((linear + np.sqrt(linear**2 + 4 * distance * per_speaker * forecast.offset)) / (2 * distance)))


def speaker_range(forecast: Variability, minutes: float, target: float) -> tuple[int, int | None]:
    """The speakers of `minutes` each with which the interval's upper end, and then its lower end, reach the target."""
    band = forecast.at_minutes(np.arange(1, MOST_SPEAKERS + 1), minutes)
    return int((band.high >= target).argmax()) + 1, int(sure.argmax()) + 1 if (
        sure := band.low >= target
    ).any() else None


def cheapest(forecast: Variability, costs: Costs, target: float) -> Design | None:
    """None if no design within MOST_SPEAKERS reaches the target."""
    speakers = np.arange(1, MOST_SPEAKERS + 1)
    minutes = minutes_needed(forecast, speakers, target)
    best = costs.of(speakers, minutes).argmin()
    return _design(forecast, costs, speakers[best], minutes[best]) if np.isfinite(minutes[best]) else None


def best_for(forecast: Variability, costs: Costs, money: float) -> Design | None:
    """None if the money does not pay for one speaker."""
    speakers = np.arange(1, min(MOST_SPEAKERS, int(money / costs.speaker)) + 1)
    minutes = np.floor((money / speakers - costs.speaker) / costs.minute / MINUTE_STEP + 1e-9) * MINUTE_STEP
    speakers, minutes = speakers[minutes > 0], minutes[minutes > 0]
    if not len(speakers):
        return None
    best = forecast.at_minutes(speakers, minutes).bound.argmax()
    return _design(forecast, costs, speakers[best], minutes[best])
