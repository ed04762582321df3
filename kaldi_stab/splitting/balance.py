"""Random draws of whole speakers whose averages match the corpus's.

Each measure's miss is scaled to have variance 1 in a plain random draw. The draw is sampled, by Metropolis's method,
with probability falling as exp(-strength × miss² / 2), which cuts that variance to 1 / (1 + strength).
"""

import math
from dataclasses import dataclass

import numpy as np

from kaldi_stab.compiled import compiled

# Balance may use up this share of the draw's entropy, so that a small corpus still gives many different draws.
_MOST_ENTROPY = 0.5
_SIZE_TOLERANCE = 0.25  # the deviation of the draw's size, in typical speakers
_STEPS = 200_000
_STEPS_PER_SPEAKER = 300


@dataclass(frozen=True)
class Measures:
    values: np.ndarray  # (speakers, measures), the most important first
    strengths: np.ndarray  # (measures,)
    weights: np.ndarray  # (speakers,) of each speaker in an average


def draw_speakers(
    measures: Measures, sizes: np.ndarray, target: float, free: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Some, but never none or all, of the `free` speakers (indexes), with `sizes` summing to about `target`."""
    weights = measures.weights[:, None]
    offsets = (weights * (measures.values - np.average(measures.values, axis=0, weights=measures.weights)))[free]
    share = min(target / sizes[free].sum(), 1 - 0.5 / len(free))
    spread = np.sqrt(share * (1 - share) * (offsets**2).sum(axis=0))
    varies = spread > 1e-9 * measures.weights.sum()
    strengths = _affordable(measures.strengths * varies, len(free), max(1, share * len(free)))
    tolerance = _SIZE_TOLERANCE * min(np.median(sizes[free]), target)
    terms = np.column_stack([sizes[free] / tolerance, offsets[:, varies] * np.sqrt(strengths[varies]) / spread[varies]])
    goal = np.zeros(terms.shape[1])
    goal[0] = target / tolerance
    steps = _STEPS + _STEPS_PER_SPEAKER * len(free)
    return free[_sample(np.ascontiguousarray(terms), goal, math.log(share / (1 - share)), steps, rng)]


def _affordable(strengths: np.ndarray, speakers: int, drawn: float) -> np.ndarray:
    """The strengths, cut to the entropy allowed. The first measure is served first, and the rest share what is left."""
    allowed = _MOST_ENTROPY * (math.lgamma(speakers + 1) - math.lgamma(drawn + 1) - math.lgamma(speakers - drawn + 1))
    costs = np.log1p(strengths) / 2
    costs[0] = min(costs[0], allowed)
    if costs[1:].sum() > allowed - costs[0]:
        costs[1:] *= (allowed - costs[0]) / costs[1:].sum()
    return np.expm1(2 * costs)


@compiled()
def _sample(terms: np.ndarray, goal: np.ndarray, log_odds: float, steps: int, rng: np.random.Generator) -> np.ndarray:
    """(speakers,) bool, with probability ∝ exp(log_odds × count - |Σ terms - goal|² / 2)."""
    speakers, dims = terms.shape
    chosen, count = np.zeros(speakers, np.bool_), 1
    chosen[rng.integers(0, speakers)] = True
    miss = terms[chosen][0] - goal
    for step in range(steps):
        # Either speaker changes sides; when they are the same speaker, once.
        i = int(rng.random() * speakers)
        j = i if rng.random() < 0.1 else int(rng.random() * speakers)
        first, second = 1 - 2 * chosen[i], (1 - 2 * chosen[j]) * (i != j)
        rise = 0.0
        for d in range(dims):
            change = first * terms[i, d] + second * terms[j, d]
            rise += change * (miss[d] + change / 2)
        # The chain starts loose and tightens over its first half, so that it is not caught where it began.
        tightness = min(1.0, 1e-3 ** (1 - 2 * step / steps))
        accepted = np.log(rng.random()) < log_odds * (first + second) - tightness * rise
        if accepted and 0 < count + first + second < speakers:
            for d in range(dims):
                miss[d] += first * terms[i, d] + second * terms[j, d]
            chosen[i], chosen[j] = not chosen[i], not chosen[j]
            count += first + second
    return chosen
