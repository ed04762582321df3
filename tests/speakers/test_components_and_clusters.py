import numpy as np
import pytest
from sklearn.cluster import KMeans

from kaldi_stab.speakers.clusters import split_clusters
from kaldi_stab.speakers.components import principal_components


@pytest.mark.parametrize("shape", [(30, 200), (700, 40), (700, 4)], ids=["few rows", "many rows", "few columns"])
def test_components_are_the_eigenvectors_of_the_covariance(shape):
    vectors = (5 + np.random.default_rng(0).normal(size=shape) * 0.8 ** np.arange(shape[1])).astype(np.float32)
    ours, (variances, axes) = principal_components(vectors, 4), np.linalg.eigh(np.cov(vectors.T))
    np.testing.assert_allclose(ours.explained, variances[:-5:-1] / variances.sum(), rtol=1e-4)
    expected = (vectors - vectors.mean(axis=0)) @ axes[:, :-5:-1]
    np.testing.assert_allclose(np.abs(ours.project(vectors)), np.abs(expected), atol=1e-3)
    assert (ours.axes.max(axis=1) > -ours.axes.min(axis=1)).all()


def test_only_components_with_variance_are_given():
    three = np.random.default_rng(0).normal(size=(3, 50)).astype(np.float32)
    assert len(principal_components(three, 10).axes) == 2
    assert len(principal_components(np.ones((5, 50), np.float32), 10).axes) == 0


def test_separate_blobs_become_one_cluster_each():
    centres = np.array([[0, 0, 0], [10, 0, 0], [0, 8, 0], [10, 8, 0]])
    truth = np.repeat(np.arange(4), [50, 40, 60, 30])
    clusters = split_clusters(centres[truth] + 0.3 * np.random.default_rng(0).normal(size=(180, 3)))
    assert len(clusters.centroids) == len(set(zip(truth, clusters.labels, strict=True))) == 4
    np.testing.assert_allclose(clusters.centroids[clusters.labels], centres[truth], atol=0.2)


@pytest.mark.parametrize(("gap", "expected"), [(0.30, 2), (0.36, 3)])
def test_a_split_must_remove_five_percent_of_the_variance(gap, expected):
    # Splitting the right-hand pair removes gap² / (2 + gap²) of the variance: 4.3% or 6.1%.
    points = np.array([[-1, 0], [-1, 0], [1, -gap], [1, gap]])
    assert len(split_clusters(points).centroids) == expected


def test_the_result_is_a_fixed_point_of_k_means():
    points = np.random.default_rng(1).normal(size=(400, 5)) * [3, 2, 1, 1, 1]
    clusters = split_clusters(points)
    theirs = KMeans(len(clusters.centroids), init=clusters.centroids, n_init=1).fit(points)
    np.testing.assert_array_equal(clusters.labels, theirs.labels_)
    np.testing.assert_allclose(clusters.distances, theirs.transform(points).min(axis=1), atol=1e-6)


def test_equal_points_are_one_cluster():
    assert len(split_clusters(np.ones((6, 2))).centroids) == 1
