"""Learns to tell a corpus's own transcripts from decoys, and so gives each transcript the odds of each fault.

The corpus's own include the faults being sought, which a classifier would learn to accept. So there are two, each
trained on half of the sample, and no utterance is judged by the one that saw it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Self

import numpy as np
from threadpoolctl import ThreadpoolController

from kaldi_stab.jobs.runner import map_threads

if TYPE_CHECKING:
    from sklearn.ensemble import HistGradientBoostingClassifier

SOUND, WRONG_WORD, WORDS_MISSING, OTHER_TRANSCRIPT = range(4)  # the kinds of transcript
_LEAST_EXAMPLES = 20  # of each kind, in each half
_MOST_EXAMPLES = 30_000
_UTTERANCE_ITERATIONS, _WORD_ITERATIONS = 40, 100


@dataclass(frozen=True)
class Examples:
    measures: np.ndarray  # (n, measures)
    rows: np.ndarray  # (n,) of the corpus, whose audio each was made from

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(np.vstack([part.measures for part in parts]), np.concatenate([part.rows for part in parts]))

    def half(self, parity: int) -> np.ndarray:
        measures = self.measures[self.rows % 2 == parity]
        return measures[:: 1 + len(measures) // _MOST_EXAMPLES]


@dataclass(frozen=True)
class _Classifier:
    trees: "HistGradientBoostingClassifier"
    log_counts: np.ndarray  # (kinds,) of the examples

    @classmethod
    def fit(cls, kinds: list[np.ndarray], iterations: int) -> Self:
        from sklearn.ensemble import HistGradientBoostingClassifier

        counts = [len(examples) for examples in kinds]
        trees = HistGradientBoostingClassifier(
            max_iter=iterations,
            learning_rate=0.15,
            max_depth=4,
            min_samples_leaf=int(np.clip(min(counts) // 20, 5, 40)),
            l2_regularization=3.0,
            max_features=0.5,
            max_bins=63,
            early_stopping=False,
            random_state=0,
        )
        with _thread_pools().limit(limits=1, user_api="openmp"):
            trees.fit(np.vstack(kinds), np.repeat(np.arange(len(kinds)), counts))
        return cls(trees, np.log(counts))

    def log_ratios(self, measures: np.ndarray) -> np.ndarray:
        with _thread_pools().limit(limits=1, user_api="openmp"):
            scores = self.trees.decision_function(measures)
        if scores.ndim == 1:
            scores = np.column_stack([np.zeros(len(scores)), scores])
        scores = scores - self.log_counts
        return scores - scores[:, [SOUND]]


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


def train_judges(utterances: list[Examples], words: list[Examples], nj: int) -> tuple[Judge, Judge] | None:
    """Of utterances and of words, from examples of each kind in order. None if they are too few."""
    tasks = [
        ([examples.half(parity) for examples in kinds], iterations)
        for kinds, iterations in ((utterances, _UTTERANCE_ITERATIONS), (words, _WORD_ITERATIONS))
        for parity in range(2)
    ]
    if min(len(examples) for kinds, _ in tasks for examples in kinds) < _LEAST_EXAMPLES:
        return None
    classifiers = tuple(map_threads(lambda task: _Classifier.fit(*task), tasks, nj))
    return Judge(classifiers[:2]), Judge(classifiers[2:])


@cache
def _thread_pools() -> ThreadpoolController:
    """scikit-learn's threads would spin against ours. Its library is loaded by the time that this is called."""
    return ThreadpoolController()
