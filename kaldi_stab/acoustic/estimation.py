"""One step of EM for the model: statistics from aligned speech, then new parameters, then more Gaussians."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kaldi_stab.acoustic.front_end import DIM
from kaldi_stab.acoustic.model import AcousticModel
from kaldi_stab.acoustic.phone_set import FIRST_SPEECH_PHONE
from kaldi_stab.acoustic.scoring import STATISTICS, accumulate
from kaldi_stab.acoustic.speech import Speech
from kaldi_stab.acoustic.tying import NOISE_PDF, Tying
from kaldi_stab.corpus.tokens import STATES
from kaldi_stab.gaussians.mixture import Mixture
from kaldi_stab.gaussians.statistics import moments
from kaldi_stab.ragged import offsets_of

_NOISE_STEP = 16  # the noise model learns from every so many frames of speech
_NOISE_GAUSSIANS = 16
_PRIOR_FRAMES = 3.0  # of the corpus for a pdf, and of the pdf for a Gaussian
_VARIANCE_PRIOR_FRAMES = 10.0
_VARIANCE_FLOOR = 0.02  # as a share of the corpus's variance
_LEAST_FRAMES_TO_KEEP = 4
_FRAMES_PER_GAUSSIAN = 25
_OCCUPANCY_POWER = 0.25  # Kaldi's: a pdf's Gaussians grow as this power of its frames
_SPLIT_DEVIATIONS = 0.2
_SELF_LOOP_RANGE = 0.2, 0.95


@dataclass(frozen=True)
class Statistics:
    gaussians: np.ndarray  # (Gaussians, 1 + 2 DIM), as in gaussians.statistics
    visits: np.ndarray  # (pdfs,) how often a state with the pdf was entered

    def __add__(self, other: Self) -> Self:
        return type(self)(self.gaussians + other.gaussians, self.visits + other.visits)


def flat_model(tying: Tying) -> AcousticModel:
    """One Gaussian a pdf, all alike."""
    count = tying.pdfs
    gaussians = Mixture(np.ones(count), np.zeros((count, DIM)), np.ones((count, DIM)))
    return AcousticModel(tying, gaussians, np.arange(count + 1), np.full(count, 0.75))


def collect(model: AcousticModel, speech: Speech) -> Statistics:
    token_pdfs = model.tying.token_pdfs(speech.tokens)
    visits = np.bincount(token_pdfs[speech.tokens.state_frames > 0], minlength=len(model.self_loop))
    frames, pdfs = speech.frames, speech.frame_labels(token_pdfs)
    bounds, coefficients = model.bounds, model.scorer.coefficients
    totals = accumulate(bounds, coefficients, frames, pdfs).astype(np.float64)
    spoken = np.flatnonzero(pdfs >= STATES * FIRST_SPEECH_PHONE)[::_NOISE_STEP]
    totals += accumulate(bounds, coefficients, frames[spoken], np.full(len(spoken), NOISE_PDF, np.int32))
    return Statistics(totals[:, :STATISTICS], visits)


def estimate(model: AcousticModel, statistics: Statistics, gaussians: int = 0) -> AcousticModel:
    """The model that fits the statistics, with its heaviest Gaussians split if it has fewer than `gaussians`."""
    by_gaussian, pdf = statistics.gaussians, model.pdf_of_gaussian
    by_pdf = np.add.reduceat(by_gaussian, model.bounds[:-1])
    pdf_frames, frames = by_pdf[:, 0], by_gaussian[:, 0]
    corpus_mean = by_pdf.sum(axis=0) / pdf_frames.sum()
    floor = np.maximum(_VARIANCE_FLOOR * moments(corpus_mean)[1], 1e-3)

    by_pdf = by_pdf + _PRIOR_FRAMES * corpus_mean
    pdf_mean = by_pdf / by_pdf[:, :1]
    means, variances = moments(by_gaussian + 1e-3 * pdf_mean[pdf])
    trust = (frames / (frames + _VARIANCE_PRIOR_FRAMES))[:, None]
    variances = trust * variances + (1 - trust) * moments(pdf_mean)[1][pdf]

    is_heaviest = frames == np.maximum.reduceat(frames, model.bounds[:-1])[pdf]
    kept = is_heaviest | (frames >= _LEAST_FRAMES_TO_KEEP)
    pdf, frames = pdf[kept], frames[kept] + 1
    mixture = Mixture(frames / np.bincount(pdf, frames)[pdf], means[kept], np.maximum(variances[kept], floor))
    self_loop = 1 - (statistics.visits + 1) / (pdf_frames + 4)
    self_loop[NOISE_PDF] = _SELF_LOOP_RANGE[1]
    fitted = AcousticModel(model.tying, mixture, offsets_of(np.bincount(pdf)), self_loop.clip(*_SELF_LOOP_RANGE))
    return _split(fitted, _allot(pdf_frames, gaussians)) if gaussians else fitted


def _allot(pdf_frames: np.ndarray, gaussians: int) -> np.ndarray:
    """(pdfs,) how many Gaussians each should have."""
    claims = pdf_frames**_OCCUPANCY_POWER
    allotted = np.rint(gaussians * claims / claims.sum())
    allotted[NOISE_PDF] = min(_NOISE_GAUSSIANS, 4 * allotted[NOISE_PDF])
    return np.minimum(allotted, pdf_frames // _FRAMES_PER_GAUSSIAN)


def _split(model: AcousticModel, allotted: np.ndarray) -> AcousticModel:
    """Splits each pdf's heaviest Gaussians in two, once, to come as near to its allotment as that can."""
    old, pdf = model.gaussians, model.pdf_of_gaussian
    rank = np.empty(len(pdf), np.int64)
    rank[np.lexsort((-old.weights, pdf))] = np.arange(len(pdf)) - model.bounds[pdf]
    is_split = rank < (allotted - np.diff(model.bounds))[pdf]
    copies = 1 + is_split
    parent = np.repeat(np.arange(len(pdf)), copies)
    is_second = np.diff(parent, prepend=-1) == 0
    side = np.where(is_second, -1, 1) * is_split[parent]
    directions = np.random.default_rng(len(pdf)).choice([-_SPLIT_DEVIATIONS, _SPLIT_DEVIATIONS], old.means.shape)
    steps = (directions * np.sqrt(old.covariances))[parent] * side[:, None]
    mixture = Mixture((old.weights / copies)[parent], old.means[parent] + steps, old.covariances[parent])
    return replace(model, gaussians=mixture, bounds=offsets_of(np.bincount(pdf[parent])))
