import numpy as np
import pytest
from scipy import integrate, stats

from kaldi_stab.gaussians.bound import diagonal_distance, full_distance, to_bound, to_distance
from kaldi_stab.gaussians.mixture import Mixture
from kaldi_stab.gaussians.sampled_bound import paper_bound, pooled_bounds
from kaldi_stab.gaussians.statistics import moments, variance_floor


def random_mixture(rng, components, dim, full=False, spread=0.3):
    variances = np.exp(rng.normal(0, spread, (components, dim)))
    tilt = rng.normal(0, spread / 2, (components, dim, dim))
    covariances = variances[:, None] * np.eye(dim) + tilt @ tilt.transpose(0, 2, 1) if full else variances
    return Mixture(rng.dirichlet(np.full(components, 5)), rng.normal(0, spread, (components, dim)), covariances)


def integrated_bound(first, second):
    def density(model, x):
        return model.weights @ stats.norm.pdf(x, model.means[:, 0], np.sqrt(model.covariances[:, 0]))

    return 0.5 * integrate.quad(lambda x: np.sqrt(density(first, x) * density(second, x)), -30, 30)[0]


def test_unit_gaussians_two_apart_are_at_distance_one_half():
    one = np.ones(1)
    assert diagonal_distance(0 * one, one, 2 * one, one) == pytest.approx(0.5)
    assert to_bound(diagonal_distance(one, 3 * one, one, 3 * one)) == 0.5
    assert to_distance(to_bound(0.7)) == pytest.approx(0.7)


def test_the_closed_form_equals_the_integral():
    rng = np.random.default_rng(0)
    a, b = (random_mixture(rng, 1, 1, spread=1) for _ in range(2))
    closed = to_bound(diagonal_distance(a.means, a.covariances, b.means, b.covariances))
    assert closed == pytest.approx(integrated_bound(a, b), abs=1e-7)


def test_full_covariances_give_the_diagonal_distance_after_any_linear_map():
    rng = np.random.default_rng(1)
    a, b = (random_mixture(rng, 1, 5) for _ in range(2))
    m = rng.normal(size=(5, 5))
    mapped = [part for g in (a, b) for part in (m @ g.means[0], m * g.covariances[0] @ m.T)]
    assert full_distance(*mapped) == pytest.approx(diagonal_distance(a.means, a.covariances, b.means, b.covariances)[0])


@pytest.mark.parametrize("full", [False, True])
def test_both_estimators_agree_with_the_closed_form(full):
    rng = np.random.default_rng(2)
    a, b = (random_mixture(rng, 1, 12, full) for _ in range(2))
    closed = to_bound((full_distance if full else diagonal_distance)(a.means, a.covariances, b.means, b.covariances))
    for estimate in pooled_bounds([a, b], 0.001, rng), paper_bound(a, b, 100_000, rng):
        assert abs(estimate.bounds - closed) < 4 * estimate.errors < 0.008


def test_every_pooled_pair_of_mixtures_agrees_with_the_integral():
    rng = np.random.default_rng(3)
    models = [random_mixture(rng, 3, 1, spread=1.5) for _ in range(4)]
    estimate = pooled_bounds(models, 0.001, rng)
    exact = [integrated_bound(models[i], models[j]) for i, j in zip(*np.triu_indices(4, 1), strict=True)]
    assert estimate.bounds == pytest.approx(exact, abs=0.004)


def test_stated_errors_match_the_scatter_of_repeated_runs():
    rng = np.random.default_rng(4)
    models = [random_mixture(rng, 3, 8) for _ in range(3)]
    for run in (lambda: pooled_bounds(models, 0.5, rng)), (lambda: paper_bound(*models[:2], 2000, rng)):
        runs = [run() for _ in range(150)]
        stated = np.mean([r.errors for r in runs], 0)
        assert np.std([r.bounds for r in runs], 0) == pytest.approx(stated, rel=0.25)


def test_halving_the_precision_takes_four_times_the_samples():
    rng = np.random.default_rng(5)
    models = [random_mixture(rng, 2, 20) for _ in range(3)]
    coarse, fine = (pooled_bounds(models, precision, rng) for precision in (0.001, 0.0005))
    assert fine.errors.max() <= 0.0005
    assert fine.samples / coarse.samples == pytest.approx(4, rel=0.25)


def test_equal_mixtures_give_one_half_and_far_ones_zero():
    rng = np.random.default_rng(6)
    model = random_mixture(rng, 4, 6)
    far = Mixture(model.weights, model.means + 50, model.covariances)
    assert pooled_bounds([model, model, far], 0.002, rng).bounds == pytest.approx([0.5, 0, 0], abs=1e-6)


def test_sums_give_the_mean_and_a_floored_variance():
    frames = np.array([[1.0, 7.0], [3.0, 7.0]])
    sums = np.r_[2, frames.sum(0), (frames**2).sum(0)]
    mean, variance = moments(sums, variance_floor(sums))
    assert mean.tolist() == [2, 7]
    assert variance[0] == 1
    assert 0 < variance[1] < 1e-3


def test_samples_are_independent_and_normal():
    points = Mixture(np.ones(1), np.full((1, 3), 2.0), np.full((1, 3), 9.0)).sample(50_001, np.random.default_rng(7))
    assert stats.kstest(points.ravel(), stats.norm(2, 3).cdf).pvalue > 0.01
    assert np.corrcoef(points.T) == pytest.approx(np.eye(3), abs=0.02)
