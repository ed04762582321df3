"""The forecast of model overlap: the expected bound between two models, each from S speakers with n tokens."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from kaldi_stab.gaussians.bound import to_bound, to_distance

JACKKNIFE_GROUPS = 30
SATURATION_SHARE, SATURATION_SPEAKERS = 0.99, 20  # saturated: this share of the bound that endless tokens would give
BETWEEN, WITHIN, RUNNING, OFFSET = range(4)  # the columns of a unit's estimates

Numbers = np.ndarray | float


class Band(NamedTuple):
    """An expected bound and its 90% interval."""

    bound: np.ndarray
    low: np.ndarray
    high: np.ndarray


@dataclass(frozen=True)
class OverlapCurve:
    """The distance is between / (S + offset) + within / (S n), for an amount n from each of S speakers.

    The pages run these methods too, through report.javascript, so they hold only arithmetic and numpy's ufuncs.
    """

    between: float
    within: float
    offset: float
    # The covariance of the first two, scaled from one standard error to the 90% interval. NaN if it is unknown.
    between_variance: float
    covariance: float
    within_variance: float

    def distance(self, speakers: Numbers, amount: Numbers) -> Numbers:
        return self.between / (speakers + self.offset) + self.within / (speakers * amount)

    def band(self, speakers: Numbers, amount: Numbers) -> Band:
        distance = self.distance(speakers, amount)
        x = 1 / (speakers + self.offset)
        y = 1 / (speakers * amount)
        variance = self.between_variance * x * x + 2 * self.covariance * x * y + self.within_variance * y * y
        half_width = np.sqrt(np.maximum(variance, 0))
        # A variance's error is in proportion to it, so the interval is symmetric in the logarithm.
        factor = np.exp(np.minimum(half_width / distance, 50))
        return Band(to_bound(distance), to_bound(distance * factor), to_bound(distance / factor))

    def speaker_share(self, speakers: Numbers, amount: Numbers) -> Numbers:
        """The share of the distance that an endless amount from these speakers would leave."""
        return self.between / (speakers + self.offset) / self.distance(speakers, amount)

    def amount_needed(self, speakers: Numbers, bound: float) -> Numbers:
        """From each speaker, to reach this bound. Negative where these speakers are too few."""
        left_for_tokens = to_distance(bound) - self.between / (speakers + self.offset)
        return self.within / (speakers * left_for_tokens)


@dataclass(frozen=True)
class Variability:
    """One unit's variance components.

    Running speech gives its tokens in clumps that share an utterance, and then RUNNING stands for WITHIN.
    """

    name: str
    estimates: np.ndarray  # (1 + groups, 4) from stability.components: all speakers, then without each group
    rate: float  # tokens per minute of audio
    too_rare: bool = False  # to estimate, so the other units' average stands in

    @cached_property
    def by_tokens(self) -> OverlapCurve:
        """For tokens drawn at random from each speaker."""
        return self._curve(self.estimates[:, WITHIN])

    @cached_property
    def by_minutes(self) -> OverlapCurve:
        """For minutes of running speech from each speaker."""
        return self._curve(self.estimates[:, RUNNING] / self.rate)

    @property
    def saturation(self) -> float:
        """Tokens per speaker past which more of them hardly help."""
        return self.by_tokens.within / (SATURATION_SPEAKERS * -np.log(SATURATION_SHARE))

    def _curve(self, within: np.ndarray) -> OverlapCurve:
        between = self.estimates[:, BETWEEN]
        groups = len(between) - 1
        groups_with_the_unit = int((between[1:] != between[0]).sum())
        jackknife = (groups - 1) * np.cov(between[1:], within[1:], bias=True)
        spread = jackknife * (np.nan if self.too_rare else student_95(groups_with_the_unit - 1) ** 2)
        return OverlapCurve(
            between=max(float(between[0]), 0.0),
            within=max(float(within[0]), 1e-9),
            offset=float(self.estimates[0, OFFSET]),
            between_variance=float(spread[0, 0]),
            covariance=float(spread[0, 1]),
            within_variance=float(spread[1, 1]),
        )


def student_95(freedom: int) -> float:
    """The 95th percentile of Student's t."""
    return float(stdtrit(max(freedom, 1), 0.95))


def from_estimates(estimates: dict[str, np.ndarray], rates: dict[str, float]) -> list[Variability]:
    """One for each unit in `rates`, or none if no unit could be estimated."""
    known = {name: rows for name, rows in sorted(estimates.items()) if not np.isnan(rows).any()}
    if not known:
        return []
    typical: np.ndarray = np.mean(list(known.values()), 0)
    return [Variability(name, known.get(name, typical), rate, name not in known) for name, rate in rates.items()]


def overall(units: Sequence[Variability], name: str = "overall") -> Variability:
    """The units' distances in running speech, averaged with their rates as weights. Its tokens are the mean unit's."""
    rates = np.array([unit.rate for unit in units])
    estimates = np.array([unit.estimates for unit in units])
    # A common unit weighs more and has more tokens in equal measure, which leaves a plain mean of the token terms.
    mixed = estimates.mean(0)
    for column in BETWEEN, OFFSET:
        mixed[:, column] = np.average(estimates[:, :, column], axis=0, weights=rates)
    return Variability(name, mixed, float(rates.mean()))
