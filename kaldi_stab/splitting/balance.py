"""Random draws of whole speakers whose averages match the corpus's.

Each measure's miss is scaled to have variance 1 in a plain random draw. The draw is sampled, by Metropolis's method,
with probability falling as exp(-strength × miss² / 2), which cuts that variance to 1 / (1 + strength).
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from kaldi_stab.compiled import compiled

# Balance may use up this share of the draw's entropy, so that a small corpus still gives many different draws.
_MOST_ENTROPY = 0.5
_SIZE_TOLERANCE = 0.25  # the deviation of the draw's size, in typical speakers
_LOSS_TOLERANCE = 0.1  # a draw that gives up this much more of a typical speaker is e times less likely
_STEPS = 200_000
_STEPS_PER_SPEAKER = 300


@dataclass(frozen=True)
class Measures:
    values: np.ndarray  # (speakers, measures), the most important first
    strengths: np.ndarray  # (measures,)
    weights: np.ndarray  # (speakers,) of each speaker in an average

    def pooled(self, group_of: np.ndarray, groups: int) -> Self:
        """The measures of groups of speakers. A group with none of them has no weight."""
        weights = np.bincount(group_of, self.weights, groups)
        totals = np.zeros((groups, len(self.strengths)))
        np.add.at(totals, group_of, self.values * self.weights[:, None])
        return type(self)(totals / np.where(weights > 0, weights, 1)[:, None], self.strengths, weights)

    def offsets(self) -> np.ndarray:
        """(speakers, measures) what each speaker adds to the miss of a weighted sum."""
        return self.weights[:, None] * (self.values - np.average(self.values, axis=0, weights=self.weights))


class SharedText(NamedTuple):
    """The sentences that several speakers say, of which each can stay in one part only."""

    offsets: np.ndarray  # (speakers + 1,) into the next two
    sentence: np.ndarray  # (entries,) index into totals
    size: np.ndarray  # (entries,) of this speaker's readings of it
    totals: np.ndarray  # (sentences,) the size of all its readings

    @classmethod
    def none(cls, speakers: int) -> Self:
        return cls(np.zeros(speakers + 1, np.int64), np.zeros(0, np.int64), np.zeros(0), np.zeros(0))


def draw_speakers(
    measures: Measures,
    sizes: np.ndarray,
    target: float,
    free: np.ndarray,
    rng: np.random.Generator,
    shared: SharedText | None = None,
) -> np.ndarray:
    """Some, but never none or all, of the `free` speakers (indexes), with `sizes` summing to about `target`.

    With `shared`, which counts only the free speakers, the target is what remains once no sentence is on both sides.
    """
    offsets, sizes = measures.offsets()[free], sizes[free]
    share = min(target / sizes.sum(), 1 - 0.5 / len(free))
    spread = np.sqrt(share * (1 - share) * (offsets**2).sum(axis=0))
    varies = spread > 1e-9 * measures.weights.sum()
    strengths = _affordable(measures.strengths * varies, len(free), max(1, share * len(free)))

    # The size is one more term, and is counted in units of its tolerance.
    tolerance = _SIZE_TOLERANCE * min(np.median(sizes), target)
    terms = np.column_stack([sizes / tolerance, offsets[:, varies] * np.sqrt(strengths[varies]) / spread[varies]])
    goal = np.zeros(terms.shape[1])
    goal[0] = target / tolerance
    shared = shared or SharedText.none(len(free))
    shared = shared._replace(size=shared.size / tolerance, totals=shared.totals / tolerance)

    log_odds, steps = math.log(share / (1 - share)), _STEPS + _STEPS_PER_SPEAKER * len(free)
    return free[_sample(np.ascontiguousarray(terms), goal, shared, log_odds, steps, rng)]


def _affordable(strengths: np.ndarray, speakers: int, drawn: float) -> np.ndarray:
    """The strengths, cut to the entropy allowed. The first measure is served first, and the rest share what is left."""
    possible_draws = math.lgamma(speakers + 1) - math.lgamma(drawn + 1) - math.lgamma(speakers - drawn + 1)
    allowed = _MOST_ENTROPY * possible_draws
    costs = np.log1p(strengths) / 2
    costs[0] = min(costs[0], allowed)
    if costs[1:].sum() > allowed - costs[0]:
        costs[1:] *= (allowed - costs[0]) / costs[1:].sum()
    return np.expm1(2 * costs)


@compiled()
def _sample(
    terms: np.ndarray, goal: np.ndarray, shared: SharedText, log_odds: float, steps: int, rng: np.random.Generator
) -> np.ndarray:
    """(speakers,) bool, with probability ∝ exp(log_odds × count - |Σ terms - goal|² / 2 - the loss to shared text)."""
    speakers, dims = terms.shape
    chosen, count = np.zeros(speakers, np.bool_), 0
    miss, change = -goal, np.zeros(dims)
    drawn_readings = np.zeros(len(shared.totals))
    for step in range(steps):
        # Either speaker changes sides; when they are the same speaker, once.
        i = int(rng.random() * speakers)
        j = i if rng.random() < 0.1 else int(rng.random() * speakers)
        first, second = 1 - 2 * chosen[i], (1 - 2 * chosen[j]) * (i != j)
        if not 0 < count + first + second < speakers:
            continue
        for d in range(dims):
            change[d] = first * terms[i, d] + second * terms[j, d]
        lost = _move_readings(shared, i, first, drawn_readings) + _move_readings(shared, j, second, drawn_readings)
        change[0] -= lost
        rise = 2 * lost * _SIZE_TOLERANCE / _LOSS_TOLERANCE  # the other side loses as much
        for d in range(dims):
            rise += change[d] * (miss[d] + change[d] / 2)

        # The chain starts loose and tightens over its first half, so that it is not caught where it began.
        tightness = min(1.0, 1e-3 ** (1 - 2 * step / steps))
        if count == 0 or np.log(rng.random()) < log_odds * (first + second) - tightness * rise:
            for d in range(dims):
                miss[d] += change[d]
            chosen[i], chosen[j] = not chosen[i], not chosen[j]
            count += first + second
        else:
            _move_readings(shared, i, -first, drawn_readings)
            _move_readings(shared, j, -second, drawn_readings)
    return chosen


@compiled(inline=True)
def _move_readings(shared: SharedText, speaker: int, sign: int, drawn_readings: np.ndarray) -> float:
    """Adds the speaker's readings to the draw's, or takes them away. Returns how much more the draw then loses.

    A sentence is taken to stay in the draw with a probability equal to the draw's share of its readings.
    """
    lost = 0.0
    for entry in range(shared.offsets[speaker], shared.offsets[speaker + 1]):
        sentence = shared.sentence[entry]
        before = drawn_readings[sentence]
        after = before + sign * shared.size[entry]
        lost += (after - before) * (1 - (after + before) / shared.totals[sentence])
        drawn_readings[sentence] = after
    return lost
