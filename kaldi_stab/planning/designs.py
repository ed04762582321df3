"""Searches for a number of speakers, and of minutes from each, under two prices."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kaldi_stab.stability.variability import Numbers

MOST_SPEAKERS = 100_000
STEPS_PER_MINUTE = 10
_ROUNDING = 1e-9


class DesignSize(NamedTuple):
    speakers: int
    minutes: float  # from each speaker


@dataclass(frozen=True)
class Costs:
    """The page's calculator runs these methods too, through report.javascript."""

    speaker: float
    minute: float

    def of(self, speakers: Numbers, minutes: Numbers) -> Numbers:
        return speakers * (self.speaker + self.minute * minutes)

    def minutes_within(self, money: float, speakers: Numbers) -> Numbers:
        """The most from each of these speakers that the money pays for, in whole steps."""
        minutes = (money / speakers - self.speaker) / self.minute
        return np.floor(minutes * STEPS_PER_MINUTE + _ROUNDING) / STEPS_PER_MINUTE


def rounded_up(minutes: Numbers) -> Numbers:
    return np.ceil(minutes * STEPS_PER_MINUTE) / STEPS_PER_MINUTE


def best_for(merit: Callable[[Numbers, Numbers], Numbers], costs: Costs, money: float) -> DesignSize | None:
    """The design of the highest merit(speakers, minutes). None if the money does not pay for one speaker."""
    return _search(lambda speakers: costs.minutes_within(money, speakers), merit)


def cheapest(minutes_needed: Callable[[Numbers], Numbers], costs: Costs) -> DesignSize | None:
    """`minutes_needed` gives no positive number for speakers who are too few. None if all are."""
    return _search(
        lambda speakers: rounded_up(minutes_needed(speakers)),
        lambda speakers, minutes: -costs.of(speakers, minutes),
    )


def _search(
    minutes_for: Callable[[Numbers], Numbers], merit: Callable[[Numbers, Numbers], Numbers]
) -> DesignSize | None:
    """Tries every number of speakers."""
    speakers = np.arange(1, MOST_SPEAKERS + 1)
    with np.errstate(all="ignore"):
        minutes = np.asarray(minutes_for(speakers))
    possible = np.isfinite(minutes) & (minutes > 0)
    if not possible.any():
        return None
    speakers, minutes = speakers[possible], minutes[possible]
    best = np.argmax(merit(speakers, minutes))
    return DesignSize(int(speakers[best]), float(minutes[best]))
