"""The compiled loops that score frames under the Gaussians of a pdf, and collect their statistics.

A frame's statistics are [1, x, x²], as in gaussians.statistics. A Gaussian's log-likelihood is linear in them.
"""

from typing import NamedTuple

import numpy as np

from kaldi_stab.acoustic.front_end import DIM
from kaldi_stab.compiled import compiled

STATISTICS = 1 + 2 * DIM
WIDTH = STATISTICS + 1  # a multiple of the processor's vector length
IMPOSSIBLE = np.float32(-1e30)
_LEAST_LOG_RESPONSIBILITY = np.float32(-5)  # against the likeliest Gaussian


class Scorer(NamedTuple):
    """A model in the form that the loops take."""

    bounds: np.ndarray  # (pdfs + 1,) into the Gaussians
    coefficients: np.ndarray  # (Gaussians, WIDTH) float32
    log_stay: np.ndarray  # (pdfs,) float32
    log_leave: np.ndarray  # (pdfs,) float32


@compiled(fastmath=True, inline=True)
def fill_statistics(frames: np.ndarray, t: int, statistics: np.ndarray) -> None:
    statistics[0] = 1
    for d in range(DIM):
        statistics[1 + d] = frames[t, d]
        statistics[1 + DIM + d] = frames[t, d] * frames[t, d]


@compiled(fastmath=True)
def frame_statistics(frames: np.ndarray) -> np.ndarray:
    """(T, DIM) to (T, WIDTH)."""
    statistics = np.zeros((len(frames), WIDTH), np.float32)
    for t in range(len(frames)):
        fill_statistics(frames, t, statistics[t])
    return statistics


@compiled(fastmath=True, inline=True)
def score_gaussian(coefficients: np.ndarray, gaussian: int, statistics: np.ndarray) -> np.float32:
    total = np.float32(0)
    for d in range(WIDTH):
        total += coefficients[gaussian, d] * statistics[d]
    return total


@compiled(fastmath=True, inline=True)
def score_pdf(bounds: np.ndarray, coefficients: np.ndarray, pdf: int, statistics: np.ndarray) -> np.float32:
    """The likeliest Gaussian stands for the mixture, which saves the exponentials."""
    best = IMPOSSIBLE
    for gaussian in range(bounds[pdf], bounds[pdf + 1]):
        best = max(best, score_gaussian(coefficients, gaussian, statistics))
    return best


@compiled(fastmath=True)
def log_likelihoods(scorer: Scorer, frames: np.ndarray, pdfs: np.ndarray) -> np.ndarray:
    """(T, DIM) and (T,) int32, to (T,): each frame under its own pdf, or 0 where that is -1."""
    scores, statistics = np.zeros(len(frames), np.float32), np.zeros(WIDTH, np.float32)
    for t in range(len(frames)):
        if pdfs[t] >= 0:
            fill_statistics(frames, t, statistics)
            scores[t] = score_pdf(scorer.bounds, scorer.coefficients, pdfs[t], statistics)
    return scores


@compiled(fastmath=True)
def accumulate(bounds: np.ndarray, coefficients: np.ndarray, frames: np.ndarray, pdfs: np.ndarray) -> np.ndarray:
    """(Gaussians, WIDTH) sufficient statistics, with each frame shared among the Gaussians of its pdf."""
    totals = np.zeros((len(coefficients), WIDTH), np.float32)
    statistics, responsibility = np.zeros(WIDTH, np.float32), np.empty(len(coefficients), np.float32)
    for t in range(len(frames)):
        if pdfs[t] < 0:
            continue
        fill_statistics(frames, t, statistics)
        first, end = bounds[pdfs[t]], bounds[pdfs[t] + 1]
        best = IMPOSSIBLE
        for gaussian in range(first, end):
            responsibility[gaussian] = score_gaussian(coefficients, gaussian, statistics)
            best = max(best, responsibility[gaussian])
        total = np.float32(0)
        for gaussian in range(first, end):
            behind = responsibility[gaussian] - best
            responsibility[gaussian] = np.exp(behind) if behind > _LEAST_LOG_RESPONSIBILITY else np.float32(0)
            total += responsibility[gaussian]
        for gaussian in range(first, end):
            if responsibility[gaussian] > 0:
                weight = responsibility[gaussian] / total
                for d in range(WIDTH):
                    totals[gaussian, d] += weight * statistics[d]
    return totals


def class_statistics(frames: np.ndarray, classes: np.ndarray, count: int) -> np.ndarray:
    """(T, DIM) and (T,) int32, where -1 is no class, to (count, 1 + 2 DIM) sufficient statistics."""
    one_each = np.arange(count + 1)
    totals = accumulate(one_each, np.zeros((count, WIDTH), np.float32), frames, classes)
    return totals[:, :STATISTICS].astype(np.float64)
