"""The cost of a subset, which `match` minimises. docs/method-selection.md explains each term.

    Σ weight (|residual|² + empty) / (count + PRIOR_FRAMES)²  -  Σ reward  +  crowding Σ (a speaker's frames)²

The sums run over units, chosen items and speakers. A unit's residual is the sum of the subset's vectors less the aim.
"""

from dataclasses import dataclass

import numpy as np

from kaldi_stab.compiled import compiled
from kaldi_stab.selection.acoustic_units import UnitSums
from kaldi_stab.selection.survey import Survey

PRIOR_FRAMES = 15.0
_CONFUSION_SHARE = 0.7  # of the weights; the rest follows the frames of speech
_LEAST_CONFUSION = 0.5  # a frame: a recogniser that hardly errs has a gradient of noise, which should count for little
_LEAST_WEIGHT = 0.25  # of the mean, so that a rare phone is still sought
# The first term is about units / frames in size, so these are in multiples of 100 × that.
_LEAN = 4.5
_WEIGHT_REWARD = 14.0
_TOKEN_REWARD = 0.8
_CROWDING = 15.0


@dataclass(frozen=True)
class Objective:
    weight: np.ndarray  # (units,)
    aim: np.ndarray  # (units, width) float32: the corpus's mean vector plus `lean`
    lean: np.ndarray  # (units, width): a step toward a model that makes fewer errors
    frame_reward: np.ndarray  # (units,)
    token_reward: float
    crowding: float
    empty: float


def make_objective(survey: Survey, frames: float, parts: int = 1) -> Objective:
    """For one of `parts` separate searches, each for about this many frames."""
    speech, state = survey.counts * survey.is_speech, survey.units.state
    confusion = max(survey.confusion.sum(), _LEAST_CONFUSION * survey.counts.sum())
    weight = (1 - _CONFUSION_SHARE) * speech / max(speech.sum(), 1) + _CONFUSION_SHARE * survey.confusion / confusion
    weight = weight.clip(_LEAST_WEIGHT * weight.mean() + 1e-9)
    size, share = 100 * len(weight) * weight.sum() / frames, frames / survey.counts.sum()
    # A tiny subset has enough to do in covering the units. The parts' chance errors cancel, but their leans add up.
    step = min(size / parts**0.5, 1)
    lean = _LEAN * step * survey.slope / confusion / weight[:, None]
    # A frame raises its unit's mixture weight, at the expense of the state's other units.
    gain = survey.weight_slope / confusion / (share * survey.counts + PRIOR_FRAMES)
    gain -= (np.bincount(state, gain * survey.counts) / np.bincount(state, survey.counts).clip(1))[state]
    return Objective(
        weight,
        (survey.centre + lean).astype(np.float32),
        lean,
        _WEIGHT_REWARD * step * gain,
        _TOKEN_REWARD * step / max(share * survey.tokens, 1),
        _CROWDING * size / frames**2,
        PRIOR_FRAMES**2 * len(survey.units.centre) / 2,
    )


@dataclass(frozen=True)
class Start:
    """What is in the subset already."""

    counts: np.ndarray  # (units,)
    sums: np.ndarray  # (units, width), with no aim subtracted
    speaker_frames: np.ndarray  # (speakers,)


class Subset:
    """The running cost of a subset of the owners of `sums`, which holds vectors less the objective's aim."""

    def __init__(
        self, objective: Objective, start: Start, sums: UnitSums, tokens: np.ndarray, speaker: np.ndarray
    ) -> None:
        used, first = slice(sums.offsets[-1]), sums.offsets[:-1]
        unit, count, vectors = sums.unit[used], sums.count[used], sums.sums[used]
        self._objective, self._speaker, self._speaker_frames = objective, speaker, start.speaker_frames.copy()
        self._entries = sums.offsets, unit, count, vectors, np.einsum("ew,ew->e", vectors, vectors)
        self._frames = np.add.reduceat(count, first, dtype=np.float64)
        self._reward = np.add.reduceat(count * objective.frame_reward[unit], first) + objective.token_reward * tokens
        residual = start.sums - start.counts[:, None] * objective.aim - PRIOR_FRAMES * objective.lean
        squares = np.square(residual).sum(axis=1) + objective.empty
        self._state = residual.astype(np.float32), squares, start.counts + PRIOR_FRAMES

    def gains(self, items: np.ndarray, sign: float) -> np.ndarray:
        """How far the cost would fall if each item alone were added (1.0) or removed (-1.0)."""
        frames, held = self._frames[items], self._speaker_frames[self._speaker[items]]
        crowding = self._objective.crowding * frames * (2 * sign * held + frames)
        fit = _gains(items, sign, self._objective.weight, *self._entries, *self._state)
        return fit + sign * self._reward[items] - crowding

    def move(self, item: int, sign: float) -> None:
        self._speaker_frames[self._speaker[item]] += sign * self._frames[item]
        _move(item, sign, self._objective.empty, *self._entries[:-1], *self._state)


@compiled(fastmath=True)
def _gains(
    items: np.ndarray,
    sign: float,
    weight: np.ndarray,
    offsets: np.ndarray,
    unit: np.ndarray,
    count: np.ndarray,
    vectors: np.ndarray,
    vector_squares: np.ndarray,
    residual: np.ndarray,
    squares: np.ndarray,
    held: np.ndarray,
) -> np.ndarray:
    gains = np.empty(len(items))
    for i in range(len(items)):
        gain = 0.0
        for entry in range(offsets[items[i]], offsets[items[i] + 1]):
            k, product = unit[entry], np.float32(0)
            for d in range(vectors.shape[1]):
                product += residual[k, d] * vectors[entry, d]
            after = squares[k] + 2 * sign * product + vector_squares[entry]
            gain += weight[k] * (squares[k] / held[k] ** 2 - after / (held[k] + sign * count[entry]) ** 2)
        gains[i] = gain
    return gains


@compiled(fastmath=True)
def _move(
    item: int,
    sign: float,
    empty: float,
    offsets: np.ndarray,
    unit: np.ndarray,
    count: np.ndarray,
    vectors: np.ndarray,
    residual: np.ndarray,
    squares: np.ndarray,
    held: np.ndarray,
) -> None:
    for entry in range(offsets[item], offsets[item + 1]):
        k, square = unit[entry], np.float32(0)
        for d in range(vectors.shape[1]):
            residual[k, d] += np.float32(sign) * vectors[entry, d]
            square += residual[k, d] * residual[k, d]
        squares[k], held[k] = square + empty, held[k] + sign * count[entry]
