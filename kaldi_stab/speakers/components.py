"""Principal components of the covariance matrix."""

from dataclasses import dataclass

import numpy as np

_LEAST_EXPLAINED = 1e-9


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
    from sklearn.decomposition import PCA

    if (vectors == vectors[0]).all():
        return Components(vectors[0], vectors[:0], np.zeros(0))
    # Lanczos iteration is exact, and quick for a few components, but it cannot find them all.
    rank = min(vectors.shape)
    pca = PCA(min(most, rank), svd_solver="arpack" if most < rank else "full", random_state=0).fit(vectors)
    varies = pca.explained_variance_ratio_ > _LEAST_EXPLAINED
    return Components(pca.mean_, pca.components_[varies], pca.explained_variance_ratio_[varies].astype(np.float64))
