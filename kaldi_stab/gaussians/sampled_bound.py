"""The Bhattacharyya bound between mixtures, which has no closed form, by Monte Carlo."""

from dataclasses import dataclass

import numpy as np

from kaldi_stab.gaussians.mixture import Mixture, normalise, pool

BATCH = 2048  # samples scored at once: they stay in the processor's cache


@dataclass(frozen=True)
class Estimate:
    bounds: np.ndarray  # (pairs,) in the order of np.triu_indices
    errors: np.ndarray  # (pairs,) standard errors due to sampling
    samples: int


def pooled_bounds(models: list[Mixture], precision: float, rng: np.random.Generator) -> Estimate:
    """Every pair's bound, sampling until each standard error is at most `precision`. The models are of one size.

    Points come from the models' average density. With r the share of a point's density that each model gives, the
    overlap of a pair is Σ√(r₁r₂) / √(Σr₁ Σr₂). That is a cosine: it cannot exceed 1, and is exact for equal models.
    """
    pooled, count = pool(models), len(models)
    i, j = np.triu_indices(count, 1)
    roots, squares, cubes = np.zeros((3, count, count))
    samples = 0
    while True:
        share = normalise(pooled.log_joint(pooled.sample(BATCH, rng)))[0].reshape(count, -1, BATCH).sum(1, np.float64)
        root = np.sqrt(share)
        roots += root @ root.T
        squares += share @ share.T
        cubes += (share * root) @ root.T
        samples += BATCH
        scale = np.sqrt(roots[i, i] * roots[j, j])
        overlap = roots[i, j] / scale
        # The delta method: the sum over points of (√(r₁r₂) - overlap (r₁ + r₂) / 2)², multiplied out.
        both = squares[i, i] + 2 * squares[i, j] + squares[j, j]
        scatter = squares[i, j] - overlap * (cubes[i, j] + cubes[j, i]) + overlap**2 * both / 4
        errors = 0.5 * np.sqrt(np.maximum(scatter, 0)) / scale
        if errors.max() <= precision:
            return Estimate(0.5 * np.minimum(overlap, 1), errors, samples)


def paper_bound(first: Mixture, second: Mixture, samples: int, rng: np.random.Generator) -> Estimate:
    """Badenhorst and Davel's equation 6, with half of the samples from each model."""
    terms = []
    for source, other in (first, second), (second, first):
        points = source.sample(samples // 2, rng)
        log_ratio = normalise(other.log_joint(points))[1] - normalise(source.log_joint(points))[1]
        terms.append(0.5 * np.exp(0.5 * log_ratio.astype(np.float64)))
    error = np.sqrt(np.var(terms, axis=1).mean() / samples)
    return Estimate(np.array([np.mean(terms)]), np.array([error]), samples)
