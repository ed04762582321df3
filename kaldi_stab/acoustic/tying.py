"""Which pdf a phone's state has in each context.

A phone's first state depends on the phone before it, its last state on the phone after it, and its middle state on
neither. A phone loop then has one node for each pdf, however many contexts there are. Contexts share a pdf by a
decision tree, whose questions come from clustering the phones, as Kaldi's do.
"""

import heapq
from dataclasses import dataclass
from itertools import count
from typing import Self

import numpy as np

from kaldi_stab.acoustic.phone_set import FIRST_SPEECH_PHONE, NOISE, PAUSE
from kaldi_stab.acoustic.scoring import class_statistics
from kaldi_stab.acoustic.speech import Speech
from kaldi_stab.corpus.tokens import STATES, Tokens
from kaldi_stab.gaussians.statistics import moments, split_sums

FIRST, MIDDLE, LAST = range(STATES)
NOISE_PDF = STATES * NOISE
_MOST_CONTEXTS = 64  # a larger phone set is clustered into this many
_LEAST_LEAF_FRAMES = 40
_LEAST_VARIANCE = 0.05


@dataclass(frozen=True)
class Tying:
    context: np.ndarray  # (phones,) the class that each phone counts as when it is a neighbour
    pdf: np.ndarray  # (phones, 3, classes) int32

    @classmethod
    def monophones(cls, phones: int) -> Self:
        pdf = np.arange(STATES * phones, dtype=np.int32).reshape(phones, STATES, 1)
        pdf[NOISE] = NOISE_PDF
        return cls(np.zeros(phones, np.int64), pdf)

    @property
    def pdfs(self) -> int:
        return max(int(self.pdf.max()) + 1, STATES * len(self.context))

    def token_pdfs(self, tokens: Tokens) -> np.ndarray:
        """(tokens, 3)"""
        return self.pdf[tokens.phone[:, None], np.arange(STATES), _neighbours(tokens, self.context)]


def build_tying(speech: Speech, phones: int, pdfs: int) -> Tying:
    """At most this many pdfs, but no fewer than monophones have, from aligned speech."""
    monophones = Tying.monophones(phones)
    if pdfs <= monophones.pdfs:
        return monophones
    by_state = class_statistics(speech.frames, speech.frame_states(), STATES * phones)
    counts, sums, _ = split_sums(by_state)
    context, questions = _cluster_phones((sums / (counts + 1)).reshape(phones, -1))
    shape = phones, STATES, questions.shape[1]

    tokens = speech.tokens
    keys = np.ravel_multi_index((tokens.phone[:, None], np.arange(STATES), _neighbours(tokens, context)), shape)
    seen, numbers = np.unique(keys, return_inverse=True)
    statistics = class_statistics(speech.frames, speech.frame_labels(numbers), len(seen))

    forest = _Forest(np.broadcast_to(monophones.pdf, shape).copy(), seen, statistics, questions)
    for pdf in range(monophones.pdfs, pdfs):
        if not forest.split_best(pdf):
            break
    return Tying(context, forest.pdf)


def _neighbours(tokens: Tokens, context: np.ndarray) -> np.ndarray:
    """(tokens, 3) the class that each state depends on. An utterance is taken to lie between pauses."""
    before = np.append(PAUSE, tokens.phone)
    after = np.append(tokens.phone, PAUSE)
    before[tokens.offsets] = after[tokens.offsets] = PAUSE
    return np.column_stack([context[before[:-1]], np.zeros(len(tokens.phone), np.int64), context[after[1:]]])


def _cluster_phones(means: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Halves the widest cluster along its principal axis, again and again.

    Gives each phone's class (phones,), and the questions (clusters, classes): whether a class lies in a cluster.
    """

    def centred(members: np.ndarray) -> np.ndarray:
        return means[members] - means[members].mean(axis=0)

    leaves, spreads, clusters = [np.arange(len(means))], [np.inf], []
    while len(leaves) < _MOST_CONTEXTS and max(spreads) > 1e-6:
        widest = int(np.argmax(spreads))
        members = leaves.pop(widest)
        spreads.pop(widest)
        positions = np.linalg.svd(centred(members), full_matrices=False).U[:, 0]
        halves = [half for half in (members[positions > 0], members[positions <= 0]) if len(half)]
        leaves += halves
        spreads += [np.square(centred(half)).sum() * (len(halves) - 1) for half in halves]
        clusters += halves
    context = np.empty(len(means), np.int64)
    for number, members in enumerate(leaves):
        context[members] = number
    questions = np.zeros((len(clusters), len(leaves)), bool)
    for question, members in zip(questions, clusters, strict=True):
        question[context[members]] = True
    return context, questions


class _Forest:
    """A decision tree for the first and for the last state of each speech phone, grown best split first."""

    def __init__(self, pdf: np.ndarray, seen: np.ndarray, statistics: np.ndarray, questions: np.ndarray) -> None:
        self.pdf = pdf
        self._seen, self._statistics, self._questions = seen, statistics, questions
        self._offers: list[tuple[float, int, int, int, np.ndarray, np.ndarray]] = []
        self._turns = count()  # breaks ties, so that the heap never compares arrays
        for phone in range(FIRST_SPEECH_PHONE, len(pdf)):
            for state in FIRST, LAST:
                self._offer(phone, state, np.ones(pdf.shape[2], bool))

    def split_best(self, new_pdf: int) -> bool:
        if not self._offers:
            return False
        _, _, phone, state, yes, no = heapq.heappop(self._offers)
        self.pdf[phone, state, yes] = new_pdf
        self._offer(phone, state, yes)
        self._offer(phone, state, no)
        return True

    def _offer(self, phone: int, state: int, leaf: np.ndarray) -> None:
        """Queues the best split of a leaf, which is a mask of classes."""
        first_key = (STATES * phone + state) * len(leaf)
        entries = np.arange(*self._seen.searchsorted([first_key, first_key + len(leaf)]))
        entries = entries[leaf[self._seen[entries] - first_key]]
        statistics = self._statistics[entries]
        total = statistics.sum(axis=0)
        if total[0] < 2 * _LEAST_LEAF_FRAMES:
            return
        yes = self._questions[:, self._seen[entries] - first_key] @ statistics
        allowed = np.flatnonzero(np.minimum(yes[:, 0], total[0] - yes[:, 0]) >= _LEAST_LEAF_FRAMES)
        if not len(allowed):
            return
        gains = _log_likelihood(yes[allowed]) + _log_likelihood(total - yes[allowed]) - _log_likelihood(total)
        question = self._questions[allowed[gains.argmax()]]
        heapq.heappush(self._offers, (-gains.max(), next(self._turns), phone, state, leaf & question, leaf & ~question))


def _log_likelihood(statistics: np.ndarray) -> np.ndarray:
    """Of frames under their own Gaussian, less a constant for each frame."""
    _, variances = moments(statistics, _LEAST_VARIANCE)
    return -0.5 * statistics[..., 0] * np.log(variances).sum(axis=-1)
