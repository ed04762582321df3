"""What a sample of the corpus says that a subset should be like."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from kaldi_stab.compiled import compiled
from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.corpus.shard import Batch, Shard
from kaldi_stab.corpus.tokens import STATES
from kaldi_stab.jobs.runner import Runner
from kaldi_stab.jobs.store import Arrays
from kaldi_stab.selection.acoustic_units import AcousticUnits, UnitSums, add_frame, fit_units, frame_states
from kaldi_stab.selection.phone_loop import bigram, recognise

_MOST_UNITS, _MOST_UNALIGNED_UNITS = 700, 128
_UNITS_PER_SECOND = 1.2
_SURVEYED_SECONDS = 6 * 3600, 24 * 3600
_FITTED_SECONDS = 2 * 3600
_LONGEST_STRETCH = 4000  # frames recognised at once, so that an unsegmented recording fits in memory
_LEAST_GRADIENT = 0.01  # most states have less at a frame, and skipping them saves most of the work


@dataclass(frozen=True)
class Scope:
    """How fine and how long a survey is."""

    units: int
    seconds: float

    @classmethod
    def for_subset(cls, seconds: float, aligned: bool) -> "Scope":
        """A subset of this duration must be able to fill the units, and be no longer than what it is matched to."""
        units = min(_MOST_UNITS if aligned else _MOST_UNALIGNED_UNITS, math.ceil(_UNITS_PER_SECOND * seconds))
        return cls(units, float(np.clip(seconds, *_SURVEYED_SECONDS)))


@dataclass(frozen=True)
class Survey:
    """Arrays have a row for each unit. Vectors are in the coordinates of UnitSums."""

    units: AcousticUnits
    follows: np.ndarray  # the bigram
    counts: np.ndarray  # frames
    centre: np.ndarray  # their mean vector
    slope: np.ndarray  # the gradient of the recogniser's accuracy by the unit's mean and variance
    weight_slope: np.ndarray  # and by the log of its mixture weight
    confusion: np.ndarray  # how much of the accuracy hangs on the unit: the gradient's size, summed over frames
    tokens: int  # of speech

    @property
    def is_speech(self) -> np.ndarray:
        return (self.units.state >= STATES) | (not len(self.follows))


def survey_corpus(corpus: Corpus, rows: np.ndarray, scope: Scope, runner: Runner, seed: int) -> Survey:
    """From a random sample of these rows."""
    order = np.random.default_rng([seed, 1]).permutation(rows)
    ends = corpus.seconds[order].cumsum()
    fitted, surveyed = (np.sort(order[: ends.searchsorted(limit) + 1]) for limit in (_FITTED_SECONDS, scope.seconds))
    units, tokens = fit_units(corpus, fitted, scope.units, runner, seed), corpus.tokens.take(surveyed)
    follows = bigram(tokens, units.model_phone) if corpus.aligned else np.zeros((0, 0), np.float32)
    tasks = [(shard, units, follows) for shard in corpus.shards(surveyed)]
    total = add_up(runner.map("Surveying the corpus", _survey_shard, tasks))
    centre = total["sums"] / total["counts"].clip(1)[:, None]
    slope = total["slope"] - total["weight_slope"][:, None] * centre
    spoken = int(corpus.is_speech[tokens.phone].sum())
    return Survey(units, follows, total["counts"], centre, slope, total["weight_slope"], total["confusion"], spoken)


def add_up(results: Iterable[Arrays]) -> Arrays:
    total: Arrays = {}
    for result in results:
        total = {name: total.get(name, 0) + array.astype(np.float64) for name, array in result.items()}
    return total


def recognise_batch(batch: Batch, units: AcousticUnits, follows: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
    """For each utterance: its frames, each state's likeliest unit (states, T), and what `recognise` gives."""
    states = frame_states(batch, units.model_phone)
    for start, end in pairwise(batch.offsets.tolist()):
        for first in range(start, end, _LONGEST_STRETCH):
            part = slice(first, min(end, first + _LONGEST_STRETCH))
            scores, unit = units.best_of_states(batch.frames[part])
            yield batch.frames[part], unit, *recognise(scores, follows, states[part])


def _survey_shard(task: tuple[Shard, AcousticUnits, np.ndarray]) -> Arrays:
    shard, units, follows = task
    sums, (means, inverses) = UnitSums(units, shard.stored.num_frames.sum(keepdims=True)), units.standardisers()
    slope, weight_slope, confusion = np.zeros((len(units), units.width), np.float32), *np.zeros((2, len(units)))
    for batch in shard.batches():
        sums.add(batch, 0 * batch.rows)
        for frames, unit, _, gradient in recognise_batch(batch, units, follows) if len(follows) else ():
            _add_gradient(frames, unit, gradient, means, inverses, slope, weight_slope, confusion)
    return sums.totals() | {"slope": slope, "weight_slope": weight_slope, "confusion": confusion}


@compiled(fastmath=True)
def _add_gradient(
    frames: np.ndarray,
    unit: np.ndarray,
    gradient: np.ndarray,
    means: np.ndarray,
    inverses: np.ndarray,
    slope: np.ndarray,
    weight_slope: np.ndarray,
    confusion: np.ndarray,
) -> None:
    for t in range(len(frames)):
        for state in range(len(unit)):
            if abs(gradient[t, state]) > _LEAST_GRADIENT:
                k = unit[state, t]
                add_frame(frames[t], means[k], inverses[k], gradient[t, state], slope[k])
                weight_slope[k] += gradient[t, state]
                confusion[k] += abs(gradient[t, state])
