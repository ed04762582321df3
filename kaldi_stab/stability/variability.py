"""The forecast: the expected distance between two models, each from S speakers with n tokens."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kaldi_stab.gaussians.bound import to_bound

JACKKNIFE_GROUPS = 30
SATURATION_SHARE, SATURATION_SPEAKERS = 0.99, 20  # saturated: this share of the bound that endless tokens would give
_NORMAL_95 = 1.6448536


@dataclass(frozen=True)
class Band:
    """An expected bound and its 90% interval."""

    bound: np.ndarray
    low: np.ndarray
    high: np.ndarray


@dataclass(frozen=True)
class Variability:
    """The distance is between / (S + offset) + within / (S n) for tokens drawn at random.

    Running speech gives its tokens in clumps that share an utterance, and then `running` stands for `within`.
    """

    name: str
    estimates: np.ndarray  # (1 + groups, 4) from stability.components
    rate: float  # tokens per minute of audio
    borrowed: bool = False  # too rare to estimate, so the other units' average stands in

    @property
    def between(self) -> float:
        return max(float(self.estimates[0, 0]), 0.0)

    @property
    def within(self) -> float:
        return max(float(self.estimates[0, 1]), 1e-9)

    @property
    def running(self) -> float:
        return max(float(self.estimates[0, 2]), 1e-9)

    @property
    def offset(self) -> float:
        return float(self.estimates[0, 3])

    @property
    def saturation(self) -> float:
        """Tokens per speaker past which more of them hardly help."""
        return self.within / (SATURATION_SPEAKERS * -np.log(SATURATION_SHARE))

    def at_tokens(self, speakers: np.ndarray | float, tokens: np.ndarray | float) -> Band:
        return self._band(speakers, tokens, running=False)

    def at_minutes(self, speakers: np.ndarray | float, minutes: np.ndarray | float) -> Band:
        """For `minutes` of running speech from each speaker."""
        return self._band(speakers, self.rate * minutes, running=True)

    def spread(self, running: bool) -> np.ndarray:
        """(2, 2) covariance of `between` and the token term, scaled from one standard error to the 90% interval."""
        left_out = self.estimates[1:, [0, 1 + running]]
        groups = len(left_out)
        freedom = max(int((left_out[:, 0] != self.estimates[0, 0]).sum()) - 1, 1)
        return np.cov(left_out.T, bias=True) * (groups - 1) * student_95(freedom) ** 2

    def _band(self, speakers: np.ndarray | float, tokens: np.ndarray | float, running: bool) -> Band:
        x, y = 1 / (speakers + self.offset), 1 / (speakers * tokens)
        distance = self.between * x + (self.running if running else self.within) * y
        (xx, xy), (_, yy) = self.spread(running)
        reach = np.sqrt(np.maximum(xx * x * x + 2 * xy * x * y + yy * y * y, 0))
        # A variance's error is in proportion to it, so the interval is symmetric in the logarithm.
        factor = np.exp(np.minimum(reach / distance, 50)) * (np.nan if self.borrowed else 1)
        return Band(to_bound(distance), to_bound(distance * factor), to_bound(distance / factor))


def student_95(freedom: int) -> float:
    """The 95th percentile of Student's t, within 0.5% from 3 degrees of freedom. scipy's is slow to import."""
    z = _NORMAL_95
    terms = z, (z**3 + z) / 4, (5 * z**5 + 16 * z**3 + 3 * z) / 96, (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384
    return sum(term / freedom**power for power, term in enumerate(terms))


def from_estimates(estimates: dict[str, np.ndarray], rates: dict[str, float]) -> list[Variability]:
    """One for each unit in `rates`, or none if no unit could be estimated."""
    known = {name: rows for name, rows in sorted(estimates.items()) if not np.isnan(rows).any()}
    if not known:
        return []
    typical: np.ndarray = np.mean(list(known.values()), 0)
    return [Variability(name, known.get(name, typical), rate, name not in known) for name, rate in rates.items()]


def overall(units: Sequence[Variability], name: str = "overall") -> Variability:
    """The units' distances in running speech, averaged with their rates as weights. Its tokens are the mean unit's."""
    rates, estimates = np.array([unit.rate for unit in units]), np.array([unit.estimates for unit in units])
    # A common unit weighs more and has more tokens in equal measure, which leaves a plain mean of the token terms.
    mixed = estimates.mean(0)
    mixed[:, [0, 3]] = np.average(estimates[:, :, [0, 3]], 0, rates)
    return Variability(name, mixed, float(rates.mean()))
