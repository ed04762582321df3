"""Ranks speakers by how far they stand from the rest, and utterances by how far their level is from the speaker's."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kaldi_stab.audit.findings import FLAG_SCORE, Check, Fault, Finding, robust_scores
from kaldi_stab.audit.voices import LEAST_UTTERANCES
from kaldi_stab.corpus.corpus import Corpus

_NAMED_PHONES = 3
_LEVEL_DISCOUNT = 0.45  # levels have long tails, as a speaker moves or begins another session


@dataclass(frozen=True)
class SpeakerOutliers:
    scores: np.ndarray  # (speakers,) robust deviations from the median, on the worse of two measures
    is_far: np.ndarray  # (speakers,) whether that is the voice, and not the fit of the alignment
    furthest_phones: list[list[str]]

    @property
    def order(self) -> np.ndarray:
        return np.argsort(-self.scores, kind="stable")

    @property
    def flagged(self) -> np.ndarray:
        """Worst first."""
        return self.order[: np.count_nonzero(self.scores >= FLAG_SCORE)]


def rank_speakers(corpus: Corpus, vectors: np.ndarray, phones: Sequence[str], fit: np.ndarray) -> SpeakerOutliers:
    """`vectors` (speakers, phones × ...) are offsets from the corpus's means, and `fit` is (utterances,)."""
    by_phone = vectors.reshape(len(vectors), len(phones), -1)
    squares = np.einsum("spd,spd->sp", by_phone, by_phone)
    spoken = squares.any(axis=1)
    far = robust_scores(np.sqrt(squares.sum(axis=1)), spoken)
    mismatch = robust_scores(-_speaker_medians(corpus, fit), spoken)
    furthest = np.argsort(squares.mean(axis=0) - squares, axis=1)[:, :_NAMED_PHONES]
    return SpeakerOutliers(np.maximum(far, mismatch), far > mismatch, [[phones[p] for p in own] for own in furthest])


def check_levels(corpus: Corpus, levels: np.ndarray) -> Check:
    speaker_of = corpus.speaker_of
    offsets = levels - _speaker_medians(corpus, levels)[speaker_of]
    scores = np.abs(robust_scores(offsets, np.bincount(speaker_of)[speaker_of] >= LEAST_UTTERANCES))
    return Check.of(_LEVEL_DISCOUNT * scores, Finding(Fault.UNLIKE_SPEAKER))


def _speaker_medians(corpus: Corpus, values: np.ndarray) -> np.ndarray:
    return np.array([np.median(own) for own in np.split(values, np.flatnonzero(np.diff(corpus.speaker_of)) + 1)])
