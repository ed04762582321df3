import numpy as np
import pytest
from sklearn.mixture import GaussianMixture

from kaldi_stab.gaussians.em import fit_mixture
from kaldi_stab.gaussians.mixture import Mixture, normalise


def clustered(rng, count):
    truth = Mixture(np.array([0.5, 0.3, 0.2]), rng.normal(0, 1, (3, 10)), rng.uniform(0.1, 0.5, (3, 10)))
    return truth, truth.sample(count, rng), truth.sample(count, rng)


def log_likelihood(model, frames):
    return normalise(model.log_joint(frames))[1]


def test_known_components_are_recovered():
    rng = np.random.default_rng(0)
    truth, frames, _ = clustered(rng, 6001)
    model = fit_mixture(frames, 3, False, rng)
    order = np.argsort(-model.weights)
    assert model.weights[order] == pytest.approx(truth.weights, abs=0.03)
    assert model.means[order] == pytest.approx(truth.means, abs=0.08)
    assert model.covariances[order] == pytest.approx(truth.covariances, rel=0.2)


@pytest.mark.parametrize("covariance", ["diag", "full"])
def test_held_out_likelihood_is_as_good_as_scikit_learns(covariance):
    rng = np.random.default_rng(1)
    _, frames, held_out = clustered(rng, 3000)
    theirs = GaussianMixture(4, covariance_type=covariance, random_state=0).fit(frames.astype(float))
    ours = fit_mixture(frames, 4, covariance == "full", rng)
    assert log_likelihood(ours, held_out).mean() > theirs.score(held_out) - 0.05
    same = Mixture(theirs.weights_, theirs.means_, theirs.covariances_)
    assert log_likelihood(same, held_out) == pytest.approx(theirs.score_samples(held_out), abs=1e-3)


def test_one_full_gaussian_is_the_sample_covariance():
    rng = np.random.default_rng(2)
    frames = clustered(rng, 500)[1]
    model = fit_mixture(frames, 1, True, rng)
    assert model.covariances[0] == pytest.approx(np.cov(frames.T, bias=True), abs=2e-3)


@pytest.mark.parametrize("full", [False, True])
def test_identical_frames_give_a_usable_model(full):
    frames = np.ones((8, 5), np.float32)
    assert np.isfinite(log_likelihood(fit_mixture(frames, 6, full, np.random.default_rng(3)), frames)).all()
