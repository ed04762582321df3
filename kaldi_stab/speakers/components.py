"""Principal components of the covariance matrix."""

from dataclasses import dataclass

import numpy as np

# Past this many rows, Lanczos iteration for the first few components is quicker than finding them all.
_MOST_EXACT_ROWS = 600


@dataclass(frozen=True)
class Components:
    centre: np.ndarray  # (dims,)
    axes: np.ndarray  # (components, dims) orthonormal; each row's largest loading is positive
    explained: np.ndarray  # (components,) share of the total variance

    def project(self, vectors: np.ndarray) -> np.ndarray:
        """(n, dims) to (n, components)."""
        return (vectors @ self.axes.T - self.centre @ self.axes.T).astype(np.float64)


def principal_components(vectors: np.ndarray, most: int) -> Components:
    """The first `most` components of `vectors` (n, dims), or as many as have any variance."""
    centre = vectors.mean(axis=0, dtype=np.float64).astype(vectors.dtype)
    centred = vectors - centre
    total = np.einsum("nd,nd->n", centred, centred).sum(dtype=np.float64)
    if total == 0:
        singular, axes = np.zeros(0), centred[:0]
    elif len(centred) <= _MOST_EXACT_ROWS:
        exact = centred.astype(np.float64)
        squares, left = np.linalg.eigh(exact @ exact.T)
        singular, axes = np.sqrt(squares[-most:].clip(0)), left[:, -most:].T @ exact
    elif most < min(centred.shape):
        from scipy.sparse.linalg import svds

        _, singular, axes = svds(centred, most, v0=np.random.default_rng(0).standard_normal(min(centred.shape)))
    else:
        _, singular, axes = np.linalg.svd(centred, full_matrices=False)
    order = np.argsort(-singular)[:most]
    order = order[singular[order] ** 2 > 1e-9 * total]
    axes = axes[order]
    largest = axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)]
    axes = axes * (np.sign(largest) / np.linalg.norm(axes, axis=1))[:, None]
    return Components(centre, axes.astype(vectors.dtype), singular[order].astype(np.float64) ** 2 / total)
