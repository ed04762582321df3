"""Learns to tell a corpus's own transcripts from decoys, and so gives each transcript the odds of each fault.

The corpus's own include the faults being sought, which a classifier would learn to accept. So there are two, each
trained on half of the sample, and no utterance is judged by the one that saw it. They are then trained again without
the transcripts that they found clearly wrong.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from kaldi_stab.acoustic.network import BATCH, Network, train_network

SOUND, WRONG_WORD, WORDS_MISSING, OTHER_TRANSCRIPT = range(4)  # the kinds of transcript
_LEAST_EXAMPLES = 20  # of each kind, in each half
_HIDDEN = 64
_EPOCHS = 40
_LEAST_STEPS, _MOST_STEPS = 150, 1000
_CLEAR_RATIO = np.log(100)
_LARGEST_RATIO = 30


@dataclass(frozen=True)
class Examples:
    measures: np.ndarray  # (n, measures)
    rows: np.ndarray  # (n,) of the corpus, whose audio each was made from

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(np.vstack([part.measures for part in parts]), np.concatenate([part.rows for part in parts]))

    def take(self, kept: np.ndarray) -> Self:
        return type(self)(self.measures[kept], self.rows[kept])

    def half(self, parity: int) -> np.ndarray:
        return self.measures[self.rows % 2 == parity]


@dataclass(frozen=True)
class _Classifier:
    """A network's odds go on rising with the misfit. Trees' level off, too soon for one word of a long sentence."""

    network: Network
    centre: np.ndarray  # (measures,)
    deviation: np.ndarray  # (measures,)
    log_counts: np.ndarray  # (kinds,) of the examples

    @classmethod
    def fit(cls, kinds: list[np.ndarray], rng: np.random.Generator) -> Self:
        counts, measures = [len(examples) for examples in kinds], np.vstack(kinds)
        centre, deviation = measures.mean(axis=0), measures.std(axis=0)
        deviation[deviation < 1e-4] = np.inf
        steps = int(np.clip(_EPOCHS * len(measures) // BATCH, _LEAST_STEPS, _MOST_STEPS))
        kind = np.repeat(np.arange(len(kinds)), counts)
        network = train_network((measures - centre) / deviation, kind, (_HIDDEN, len(kinds)), steps, rng)
        return cls(network, centre, deviation, np.log(counts))

    def log_ratios(self, measures: np.ndarray) -> np.ndarray:
        scores = self.network.scores((measures - self.centre) / self.deviation) - self.log_counts
        return (scores - scores[:, [SOUND]]).clip(-_LARGEST_RATIO, _LARGEST_RATIO)


@dataclass(frozen=True)
class Judge:
    halves: tuple[_Classifier, ...]  # trained on the even rows, and on the odd

    def log_ratios(self, examples: Examples, is_in_sample: bool) -> np.ndarray:
        """(n, kinds) how much likelier the measures are under each kind than under the corpus's own transcripts."""
        ratios = np.zeros((len(examples.rows), len(self.halves[0].log_counts)), np.float32)
        for parity, classifier in enumerate(self.halves):
            if not is_in_sample:
                ratios += classifier.log_ratios(examples.measures) / 2
            elif (unseen := examples.rows % 2 != parity).any():
                ratios[unseen] = classifier.log_ratios(examples.measures[unseen])
        return ratios


def train_judge(kinds: list[Examples], seed: int) -> Judge | None:
    """From examples of each kind in order. None if they are too few."""
    rng = np.random.default_rng(seed)
    first = _fit_halves(kinds, rng)
    if first is None:
        return None
    is_sound = first.log_ratios(kinds[SOUND], True).max(axis=1) < _CLEAR_RATIO
    return _fit_halves([kinds[SOUND].take(is_sound), *kinds[SOUND + 1 :]], rng)


def _fit_halves(kinds: list[Examples], rng: np.random.Generator) -> Judge | None:
    halves = [[examples.half(parity) for examples in kinds] for parity in range(2)]
    if min(len(examples) for half in halves for examples in half) < _LEAST_EXAMPLES:
        return None
    return Judge(tuple(_Classifier.fit(half, rng) for half in halves))
