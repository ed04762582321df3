"""The splitting clusterer of Nagórski, Boves and Steeneken (section 3.2.2)."""

from dataclasses import dataclass

import numpy as np

CLUSTERED_COMPONENTS = 5
SPLIT_DEVIATIONS = 0.2
LEAST_GAIN = 0.05
_MOST_ITERATIONS = 100


@dataclass(frozen=True)
class Clusters:
    centroids: np.ndarray  # (clusters, dims)
    labels: np.ndarray  # (n,) index into centroids
    distances: np.ndarray  # (n,) Euclidean, to the point's own centroid


def _reclassify(points: np.ndarray, centroids: np.ndarray) -> Clusters:
    """Lloyd's iterations from these centroids. A centroid that attracts no point is dropped."""
    labels = np.full(len(points), -1)
    for _ in range(_MOST_ITERATIONS):
        nearest = ((centroids**2).sum(axis=1) - 2 * points @ centroids.T).argmin(axis=1)
        if np.array_equal(nearest, labels):
            break
        labels = (np.cumsum(np.bincount(nearest) > 0) - 1)[nearest]
        members = np.eye(labels.max() + 1)[labels]
        centroids = members.T @ points / members.sum(axis=0)[:, None]
    return Clusters(centroids, labels, np.linalg.norm(points - centroids[labels], axis=1))


def _split_widest(points: np.ndarray, clusters: Clusters) -> np.ndarray:
    """The centroids, with two in place of the one whose variance times size is greatest in some dimension."""
    members = np.eye(len(clusters.centroids))[clusters.labels]
    scatter = members.T @ (points - clusters.centroids[clusters.labels]) ** 2
    widest, dimension = np.unravel_index(scatter.argmax(), scatter.shape)
    step = SPLIT_DEVIATIONS * np.sqrt(scatter[widest, dimension] / members[:, widest].sum())
    centroids = np.vstack([clusters.centroids, clusters.centroids[widest]])
    centroids[[widest, -1], dimension] += [-step, step]
    return centroids


def split_clusters(points: np.ndarray) -> Clusters:
    """Splits `points` (n, dims) for as long as a split removes more than 5% of their total variance."""
    clusters = _reclassify(points, points.mean(axis=0, keepdims=True))
    total = within = (clusters.distances**2).sum()
    while within > LEAST_GAIN * total:
        finer = _reclassify(points, _split_widest(points, clusters))
        remaining = (finer.distances**2).sum()
        if within - remaining <= LEAST_GAIN * total:
            break
        clusters, within = finer, remaining
    return clusters
