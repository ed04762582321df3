"""The sufficient statistics of frames, and the Gaussian that they give.

Every part of the package lays them out as [count, Σx, Σx²], which is 1 + 2D numbers. They merge by adding.
"""

import numpy as np

VARIANCE_FLOOR = 1e-3  # as a fraction of the variance of all the data being modelled


def split_sums(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(..., 1 + 2D) -> count (..., 1), Σx (..., D), Σx² (..., D)."""
    dim = sums.shape[-1] // 2
    return sums[..., :1], sums[..., 1 : 1 + dim], sums[..., 1 + dim :]


def moments(sums: np.ndarray, floor: np.ndarray | float = 0.0) -> tuple[np.ndarray, np.ndarray]:
    """(..., 1 + 2D) -> the maximum-likelihood mean and variance, each (..., D)."""
    count, first, second = split_sums(sums)
    mean = first / count
    return mean, np.maximum(second / count - mean * mean, floor)


def variance_floor(sums: np.ndarray) -> np.ndarray:
    """(1 + 2D,) sums of all the data -> (D,) floor, high enough to hide float32 rounding in a constant dimension."""
    mean, variance = moments(sums)
    return np.maximum(VARIANCE_FLOOR * variance, 1e-6 * mean * mean + 1e-20)
