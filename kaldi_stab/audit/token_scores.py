"""How well each aligned phone fits: against speech at large, against the best rival state, and to a classifier."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kaldi_stab.acoustic.aligning import align_speech
from kaldi_stab.acoustic.model import AcousticModel
from kaldi_stab.acoustic.phone_classifier import PhoneClassifier
from kaldi_stab.acoustic.scoring import class_statistics
from kaldi_stab.acoustic.search import Beam
from kaldi_stab.acoustic.speech import Speech
from kaldi_stab.acoustic.transcripts import Transcripts
from kaldi_stab.corpus.tokens import Tokens
from kaldi_stab.gaussians.statistics import split_sums
from kaldi_stab.ragged import ranges

RATIOS = BACKGROUND, RIVAL, CLASSIFIER = range(3)  # the columns of `ratios`
_BEAM = Beam((200.0, 600.0), 1000)  # wide, since an error of the search would pass for a fault
_LARGEST_RATIO = 20  # for one frame
_RIVAL_BLOCK = 256  # frames whose scores fit the processor's cache
_COVARIANCE_STEP = 8
_RIDGE = 1e-3
_LEAST_POSTERIOR = 0.002


@dataclass(frozen=True)
class Heard:
    """Speech, with what is known of each frame whatever the transcript says."""

    speech: Speech
    background: np.ndarray  # (T,) log-likelihood under the model of speech at large
    best_rival: np.ndarray  # (T,) the highest linear score of any pdf

    def take(self, utterances: np.ndarray) -> Self:
        frames = ranges(self.speech.offsets[utterances], self.speech.lengths[utterances])
        return type(self)(self.speech.take(utterances), self.background[frames], self.best_rival[frames])


@dataclass(frozen=True)
class ScoredTokens:
    tokens: Tokens
    position: np.ndarray  # (tokens,) the place of the token's word in its utterance, or NO_WORD for a pause
    ratios: np.ndarray  # (tokens, 3) log-likelihood ratios, summed over the token's frames
    speech_in_pause: np.ndarray  # (tokens,) the frames of a pause that sound more like speech


@dataclass(frozen=True)
class TokenScorer:
    """Rivals are scored with one Gaussian a pdf and a shared covariance, which finds faults as well as decoding
    the phones freely does, in a quarter of the time.
    """

    model: AcousticModel
    slopes: np.ndarray  # (pdfs, D) float32
    intercepts: np.ndarray  # (pdfs,) float32
    classifier: PhoneClassifier

    @classmethod
    def fit(cls, model: AcousticModel, classifier: PhoneClassifier, speech: Speech) -> Self:
        pdfs = model.frame_pdfs(speech)
        counts, sums, _ = split_sums(class_statistics(speech.frames, pdfs, len(model.self_loop)))
        means = sums / (counts + 1)
        some = np.flatnonzero(pdfs >= 0)[::_COVARIANCE_STEP]
        residuals = speech.frames[some] - means[pdfs[some]]
        within = residuals.T @ residuals / len(some) + _RIDGE * np.eye(means.shape[1])
        slopes = np.linalg.solve(within, means.T).T
        intercepts = -(slopes * means).sum(axis=1) / 2
        return cls(model, np.ascontiguousarray(slopes, np.float32), intercepts.astype(np.float32), classifier)

    def hear(self, speech: Speech) -> Heard:
        best = np.empty(len(speech.frames), np.float32)
        for first in range(0, len(best), _RIVAL_BLOCK):
            scores = self.slopes @ speech.frames[first : first + _RIVAL_BLOCK].T
            scores += self.intercepts[:, None]
            scores.max(axis=0, out=best[first : first + _RIVAL_BLOCK])
        return Heard(speech, self.model.background_log_likelihoods(speech), best)

    def score(self, heard: Heard, transcripts: Transcripts) -> ScoredTokens:
        """Aligns the speech to these transcripts."""
        found = align_speech(self.model, heard.speech, transcripts, _BEAM)
        speech, tokens = replace(heard.speech, tokens=found.tokens), found.tokens
        pdfs = self.model.frame_pdfs(speech)
        over_background = self.model.log_likelihoods(speech) - heard.background
        under_rival = np.einsum("td,td->t", speech.frames, self.slopes[pdfs]) + self.intercepts[pdfs] - heard.best_rival
        first = np.repeat(speech.offsets[:-1], tokens.counts) + tokens.start

        def token_sums(values: np.ndarray) -> np.ndarray:
            running = np.concatenate([[0], values.cumsum(dtype=np.float64)])
            return running[first + tokens.length] - running[first]

        ratios = [token_sums(ratio.clip(-_LARGEST_RATIO, _LARGEST_RATIO)) for ratio in (over_background, under_rival)]
        ratios.append(np.log(self.classifier.posteriors(speech) + _LEAST_POSTERIOR) * tokens.length)
        speech_in_pause = token_sums(over_background < 0) * (found.position < 0)
        return ScoredTokens(tokens, found.position, np.column_stack(ratios), speech_in_pause)
