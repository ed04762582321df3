"""A GMM-HMM: three states to a phone, left to right, each with a mixture of diagonal Gaussians."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kaldi_stab.acoustic.front_end import DIM
from kaldi_stab.acoustic.scoring import WIDTH, Scorer, log_likelihoods
from kaldi_stab.acoustic.speech import Speech
from kaldi_stab.acoustic.tying import NOISE_PDF, Tying
from kaldi_stab.gaussians.mixture import Mixture


@dataclass(frozen=True)
class AcousticModel:
    tying: Tying
    gaussians: Mixture  # of all pdfs, one after another; the weights of each pdf's add up to 1
    bounds: np.ndarray  # (pdfs + 1,) into the Gaussians
    self_loop: np.ndarray  # (pdfs,) the probability of staying in a state for another frame

    @property
    def phones(self) -> int:
        return len(self.tying.context)

    @property
    def pdf_of_gaussian(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.self_loop)), np.diff(self.bounds))

    @cached_property
    def scorer(self) -> Scorer:
        weights, means, variances = self.gaussians.weights, self.gaussians.means, self.gaussians.covariances
        normaliser = (means * means / variances + np.log(2 * np.pi * variances)).sum(axis=1)
        coefficients = np.zeros((len(weights), WIDTH), np.float32)
        coefficients[:, 0] = np.log(weights) - normaliser / 2
        coefficients[:, 1 : 1 + DIM] = means / variances
        coefficients[:, 1 + DIM : 1 + 2 * DIM] = -0.5 / variances
        log_stay = np.log(self.self_loop).astype(np.float32)
        log_leave = np.log1p(-self.self_loop).astype(np.float32)
        return Scorer(self.bounds, coefficients, log_stay, log_leave)

    def frame_pdfs(self, speech: Speech) -> np.ndarray:
        """(T,) along the speech's alignment, or -1."""
        return speech.frame_labels(self.tying.token_pdfs(speech.tokens))

    def log_likelihoods(self, speech: Speech) -> np.ndarray:
        """(T,) of each frame along the speech's alignment, or 0 where it has none."""
        return log_likelihoods(self.scorer, speech.frames, self.frame_pdfs(speech))

    def background_log_likelihoods(self, speech: Speech) -> np.ndarray:
        """(T,) of each frame under the noise model, which is fitted to speech of every phone."""
        return log_likelihoods(self.scorer, speech.frames, np.full(len(speech.frames), NOISE_PDF, np.int32))

    def log_likelihood_ratios(self, frames: np.ndarray, pdfs: np.ndarray) -> np.ndarray:
        """(T,) of each frame under its pdf, against the noise model."""
        noise = np.full(len(frames), NOISE_PDF, np.int32)
        return log_likelihoods(self.scorer, frames, pdfs) - log_likelihoods(self.scorer, frames, noise)
