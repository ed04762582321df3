"""The principal axes of wide features, such as filterbanks or embeddings."""

import numpy as np

# A smaller share of the first component's variance is only the rounding of stored values.
_LEAST_VARIANCE = 1e-4


def principal_axes(covariance: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """(D, D) to the first axes (D, K) and their variances (K,). K is less than `most` where the rank is."""
    variances, axes = np.linalg.eigh(covariance)
    variances, axes = variances[::-1][:most], axes[:, ::-1][:, :most]
    is_real = variances > _LEAST_VARIANCE * variances[0]
    variances, axes = variances[is_real], axes[:, is_real]
    # An axis's sign is arbitrary, so it is fixed to give the same frames on every machine.
    largest = axes[np.abs(axes).argmax(axis=0), np.arange(len(variances))]
    return axes * np.sign(largest), variances
