"""The Bhattacharyya distance and bound between two Gaussians, in closed form."""

import numpy as np


def diagonal_distance(mean1: np.ndarray, var1: np.ndarray, mean2: np.ndarray, var2: np.ndarray) -> np.ndarray:
    """Each (..., D), broadcast together -> (...)."""
    total = var1 + var2
    return 0.25 * ((mean1 - mean2) ** 2 / total + np.log(total * total / (4 * var1 * var2))).sum(-1)


def full_distance(mean1: np.ndarray, cov1: np.ndarray, mean2: np.ndarray, cov2: np.ndarray) -> np.ndarray:
    """Means (..., D) and covariances (..., D, D) -> (...)."""
    middle, gap = (cov1 + cov2) / 2, mean1 - mean2
    apart = (gap * np.linalg.solve(middle, gap[..., None])[..., 0]).sum(-1)
    log_middle, log1, log2 = (np.linalg.slogdet(cov)[1] for cov in (middle, cov1, cov2))
    return apart / 8 + (log_middle - (log1 + log2) / 2) / 2


def to_bound(distance: np.ndarray | float) -> np.ndarray:
    """The bound on the error of telling two equally likely models apart: 0.5 when they are the same."""
    return 0.5 * np.exp(-np.maximum(distance, 0.0))


def to_distance(bound: np.ndarray | float) -> np.ndarray:
    """The inverse of `to_bound`."""
    return -np.log(np.multiply(2, bound))
