"""Ranks utterances and speakers by how far they stand from the rest, each with its reason."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.jobs.store import Arrays

FLAG_SCORE = 5.0
_TYPICAL_TOKENS = 30  # fewer than this make a measure noisy, so it is discounted
_SHIFTED_FIT = 0.6  # a shift is named only if it restores this share of the usual fit
_LEAST_UTTERANCES = 4  # from a speaker, to say that one of them is unlike the others

MISMATCH = "the audio does not match the phones (wrong features, transcript or times)"
UNLIKE_SPEAKER = "sounds unlike the speaker's other utterances (another voice, level or channel)"


@dataclass(frozen=True)
class Outliers:
    names: list[str]
    scores: np.ndarray  # (n,) robust deviations from the median, on the item's worst measure
    reasons: list[str]  # for that measure

    @property
    def order(self) -> np.ndarray:
        return np.argsort(-self.scores, kind="stable")

    @property
    def flagged(self) -> np.ndarray:
        """Worst first."""
        return self.order[: np.count_nonzero(self.scores >= FLAG_SCORE)]

    def led_by(self, names: list[str], reason: str) -> "Outliers":
        """With these first and flagged, for a fault that is certain and has no measure."""
        scores = np.concatenate([np.full(len(names), self.scores.max(initial=FLAG_SCORE)), self.scores])
        return Outliers(names + self.names, scores, [reason] * len(names) + self.reasons)


def robust_scores(values: np.ndarray, usable: np.ndarray) -> np.ndarray:
    """Deviations above the median of the usable values, by their median absolute deviation. 0 for the others."""
    offsets = values - np.median(values[usable]) if usable.any() else values
    deviation = 1.4826 * np.median(np.abs(offsets[usable])) if usable.any() else 0
    return np.where(usable, offsets / deviation, 0.0) if deviation > 0 else np.zeros(len(values))


def _speaker_medians(values: np.ndarray, speaker_of: np.ndarray) -> np.ndarray:
    """(utterances, ...) in order of speaker, to (speakers, ...)."""
    return np.array([np.median(own, axis=0) for own in np.split(values, np.flatnonzero(np.diff(speaker_of)) + 1)])


def rank_utterances(corpus: Corpus, checks: Arrays, shifts: np.ndarray) -> Outliers:
    """`checks` is what Checker.check gives for the corpus, and `shifts` are the checker's."""
    tokens, fit, speaker_of = checks["tokens"], checks["fit"], corpus.speaker_of
    shift_seconds = shifts * corpus.data.frame_shift
    spoken, trust = tokens > 0, np.minimum(1, tokens / _TYPICAL_TOKENS) ** 0.25
    best = 1 + fit[:, 1:].argmax(axis=1)
    shifted = fit[np.arange(len(fit)), best]
    mismatch = robust_scores(-checks["evidence"], spoken) * trust
    misplaced = robust_scores(shifted - fit[:, 0], spoken)

    comparable = spoken & (np.bincount(speaker_of)[speaker_of] >= _LEAST_UTTERANCES)
    offsets = checks["residual"] - _speaker_medians(checks["residual"], speaker_of)[speaker_of]
    offsets *= trust[:, None] ** 2
    distances = np.linalg.norm(offsets / (np.median(np.abs(offsets), axis=0) + 1e-12), axis=1)
    unlike = robust_scores(np.log1p(distances), comparable)

    scores = np.max([mismatch, misplaced, unlike], axis=0)
    moves = (shifted > fit[:, 0]) & (shifted > _SHIFTED_FIT * np.median(fit[:, 0]))
    by_shift = [f"the alignment is about {1000 * abs(s):.0f} ms {'early' if s > 0 else 'late'}" for s in shift_seconds]
    choice = np.where(unlike == scores, 0, np.where(moves, 2 + best, 1))
    reasons = [UNLIKE_SPEAKER, MISMATCH, *by_shift, "no speech is aligned"]
    scores, choice = np.where(spoken, scores, FLAG_SCORE), np.where(spoken, choice, -1)
    return Outliers(corpus.utts, scores, [reasons[i] for i in choice])


def rank_speakers(corpus: Corpus, vectors: np.ndarray, phones: Sequence[str], evidence: np.ndarray) -> Outliers:
    """`vectors` (speakers, phones × ...) are offsets from the corpus's means; `evidence` is (utterances,)."""
    by_phone = vectors.reshape(len(vectors), len(phones), -1)
    squares = np.einsum("spd,spd->sp", by_phone, by_phone)
    spoken = squares.any(axis=1)
    far = robust_scores(np.sqrt(squares.sum(axis=1)), spoken)
    mismatch = robust_scores(-_speaker_medians(evidence, corpus.speaker_of), spoken)
    furthest = np.argsort(squares.mean(axis=0) - squares, axis=1)[:, :3]
    reasons = [
        f"far from the average speaker, most in {' '.join(phones[p] for p in own)}"
        if is_far
        else "most utterances match their phones poorly"
        for own, is_far in zip(furthest, far > mismatch, strict=True)
    ]
    return Outliers(corpus.speakers, np.maximum(far, mismatch), reasons)
