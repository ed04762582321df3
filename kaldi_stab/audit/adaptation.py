"""Moves each speaker's frames toward the model, so that an unusual voice is not taken for a wrong transcript.

This is fMLLR with one variance for all states, which has a closed form.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kaldi_stab.acoustic.aligning import ForcedAlignment, align_speech
from kaldi_stab.acoustic.corpus_alignment import least_fit
from kaldi_stab.acoustic.model import AcousticModel
from kaldi_stab.acoustic.reading import SpeechPart
from kaldi_stab.acoustic.speech import Speech
from kaldi_stab.acoustic.transcripts import Transcripts
from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.ragged import offsets_of

_SITTING_SECONDS = 240
_PRIOR_FRAMES = 1000  # of the corpus, so that one utterance cannot make its own transcript fit
_DOUBTFUL_SHORTFALL, _LEAST_GAIN = 2.5, 1.5  # in the fit of a frame
_LEAST_VARIANCE = 1e-3


def find_sittings(corpus: Corpus) -> np.ndarray:
    """(rows,) never decreasing. A sitting is a few minutes of one speaker, and has one transform."""
    totals = np.bincount(corpus.speaker_of, corpus.seconds)
    counts = np.ceil(totals / _SITTING_SECONDS).astype(np.int64)
    before = corpus.seconds.cumsum() - corpus.seconds - (totals.cumsum() - totals)[corpus.speaker_of]
    within = (before.clip(0) * (counts / totals)[corpus.speaker_of]).astype(np.int64)
    return offsets_of(counts)[corpus.speaker_of] + within


@dataclass(frozen=True)
class Adapter:
    model: AcousticModel
    means: np.ndarray  # (pdfs, D) float32
    variances: np.ndarray  # (D,) within a pdf, on average

    @classmethod
    def of(cls, model: AcousticModel) -> Self:
        gaussians, firsts = model.gaussians, model.bounds[:-1]
        weights = gaussians.weights[:, None]
        means = np.add.reduceat(weights * gaussians.means, firsts)
        squares = np.add.reduceat(weights * (gaussians.covariances + gaussians.means**2), firsts)
        return cls(model, means.astype(np.float32), (squares - means**2).mean(axis=0))

    def align_and_adapt(
        self, speech: Speech, transcripts: Transcripts, sitting_of: np.ndarray
    ) -> tuple[Speech, ForcedAlignment]:
        """The speech that comes back has tokens only for the utterances that their transcripts fit."""
        found = self._align_and_centre(speech, transcripts)
        fits = found.fit >= least_fit(found.fit)
        tokens = replace(found.tokens.take(np.flatnonzero(fits)), offsets=offsets_of(found.tokens.counts * fits))
        return self.adapt(speech.with_tokens(tokens), sitting_of), found

    def adapt(self, speech: Speech, sitting_of: np.ndarray) -> Speech:
        """`speech` is aligned, and `sitting_of` is (utterances,). Its sittings together serve as the prior."""
        pdfs = self.model.frame_pdfs(speech)
        starts = np.flatnonzero(np.diff(sitting_of, prepend=-1))
        spans = list(map(slice, speech.offsets[starts], [*speech.offsets[starts[1:]], None]))
        scatters = [self._scatter(speech.frames[span], pdfs[span]) for span in spans]
        pooled = np.sum(scatters, axis=0)
        if pooled[-1, -1] < _PRIOR_FRAMES:
            return speech
        frames = np.empty_like(speech.frames)
        for span, scatter in zip(spans, scatters, strict=True):
            matrix, offset = self._transform(scatter + _PRIOR_FRAMES * pooled / pooled[-1, -1])
            np.matmul(speech.frames[span], matrix, out=frames[span])
            frames[span] += offset
        return replace(speech, frames=frames)

    def _align_and_centre(self, speech: Speech, transcripts: Transcripts) -> ForcedAlignment:
        """An utterance that fits far better less its own mean is from another session, and is moved so in place."""
        found = align_speech(self.model, speech, transcripts)
        fit = np.nan_to_num(found.fit, nan=-100)
        doubtful = np.flatnonzero(fit < np.median(fit) - _DOUBTFUL_SHORTFALL)
        if not len(doubtful):
            return found
        own = speech.take(doubtful)
        means = np.add.reduceat(own.frames, own.offsets[:-1]) / own.lengths[:, None].astype(np.float32)
        centred = replace(own, frames=own.frames - means.repeat(own.lengths, axis=0))
        again = align_speech(self.model, centred, transcripts.take(doubtful))
        better = np.flatnonzero(again.fit > np.maximum(fit[doubtful] + _LEAST_GAIN, 0))
        source = np.arange(len(fit))
        source[doubtful[better]] = len(fit) + better
        for utterance, mean in zip(doubtful[better], means[better], strict=True):
            speech.frames[speech.offsets[utterance] : speech.offsets[utterance + 1]] -= mean
        return ForcedAlignment.join([found, again]).take(source)

    def _scatter(self, frames: np.ndarray, pdfs: np.ndarray) -> np.ndarray:
        """Σ v vᵀ over the aligned frames, where v is the frame, its pdf's mean and 1."""
        aligned = np.flatnonzero(pdfs >= 0)
        joined = np.hstack([frames[aligned], self.means[pdfs[aligned]], np.ones((len(aligned), 1), np.float32)])
        return (joined.T @ joined).astype(np.float64)

    def _transform(self, scatter: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The likeliest (D, D) matrix and (D,) offset, for frames on the left."""
        dims, deviations = len(self.variances), np.sqrt(self.variances)
        centre = scatter[-1, :-1] / scatter[-1, -1]
        covariance = scatter[:-1, :-1] / scatter[-1, -1] - np.outer(centre, centre)
        whitening = np.linalg.inv(np.linalg.cholesky(covariance[:dims, :dims] + _LEAST_VARIANCE * np.eye(dims))).T
        left, agreement, right = np.linalg.svd(whitening.T @ covariance[:dims, dims:] / deviations)
        gains = (agreement + np.sqrt(agreement**2 + 4)) / 2  # where the Jacobian balances the misfit
        matrix = whitening @ (left * gains) @ right * deviations
        offset = centre[dims:] - centre[:dims] @ matrix
        return matrix.astype(np.float32), offset.astype(np.float32)


@dataclass(frozen=True)
class Part:
    """What one task reads."""

    speech: SpeechPart
    transcripts: Transcripts
    sitting_of: np.ndarray
    adapter: Adapter


@dataclass(frozen=True)
class Adapted:
    speech: Speech
    transcripts: Transcripts
    sitting_of: np.ndarray
    first_pass: ForcedAlignment


def adapt_part(part: Part) -> Adapted:
    speech, found = part.adapter.align_and_adapt(
        Speech.join(list(part.speech.batches())), part.transcripts, part.sitting_of
    )
    return Adapted(speech, part.transcripts, part.sitting_of, found)


def adapt_again(adapter: Adapter, part: Adapted) -> Adapted:
    """Toward a model that was itself trained on adapted speech."""
    speech, _ = adapter.align_and_adapt(part.speech, part.transcripts, part.sitting_of)
    return replace(part, speech=speech)
