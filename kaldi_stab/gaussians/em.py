"""Fits a mixture by expectation-maximisation."""

import numpy as np

from kaldi_stab.gaussians.em_diagonal import fit_diagonal
from kaldi_stab.gaussians.mixture import Mixture, normalise
from kaldi_stab.gaussians.statistics import VARIANCE_FLOOR

TOLERANCE = 1e-3  # gain in log-likelihood per frame; this and the next are scikit-learn's defaults
MAX_ITERATIONS = 100
MIXTURE_FLOOR = 0.01  # a component holds few frames, so it needs a higher variance floor than a lone Gaussian


def fit_mixture(frames: np.ndarray, components: int, full: bool, rng: np.random.Generator) -> Mixture:
    """(T, D) float32 frames, standardised by the data that they were drawn from, with T >= components."""
    if components == 1:
        model = _estimate_full(frames, np.ones((1, len(frames)), np.float32), VARIANCE_FLOOR)
        return model if full else Mixture(model.weights, model.means, np.diagonal(model.covariances, 0, 1, 2))
    order = rng.permutation(len(frames))
    model = Mixture(*fit_diagonal(frames, order, components, MIXTURE_FLOOR, TOLERANCE, MAX_ITERATIONS))
    previous = -np.inf
    for _ in range(MAX_ITERATIONS if full else 0):
        responsibilities, log_density = normalise(model.log_joint(frames))
        model = _estimate_full(frames, responsibilities, MIXTURE_FLOOR)
        score = float(log_density.mean(dtype=np.float64))
        if abs(score - previous) < TOLERANCE:
            break
        previous = score
    return model


def _estimate_full(frames: np.ndarray, responsibilities: np.ndarray, floor: float) -> Mixture:
    """(T, D) frames and (K, T) responsibilities -> full covariances, plus `floor` so that they can be inverted."""
    counts = responsibilities.sum(1, np.float64) + 1e-6
    means = responsibilities @ frames / counts[:, None]
    weighted = (
        (frames - mean) * root[:, None]
        for mean, root in zip(means.astype(np.float32), np.sqrt(responsibilities), strict=True)
    )
    covariances = np.stack([part.T @ part for part in weighted]) / counts[:, None, None]
    return Mixture(counts / counts.sum(), means, covariances + floor * np.eye(frames.shape[1]))
