import numpy as np
import pytest

from kaldi_stab.selection.phone_loop import ACOUSTIC_SCALE, recognise


def dense_posterior(scores, follows):
    """Textbook forward-backward on the full transition matrix, in float64."""
    states = len(scores)
    moves = np.eye(states) + np.diag(np.arange(1, states) % 3 > 0, 1)
    moves[2::3, ::3] += follows
    likelihood = np.exp(ACOUSTIC_SCALE * scores.T)
    forward, backward = np.zeros_like(likelihood), np.zeros_like(likelihood)
    ahead = behind = np.ones(states)
    for t in range(len(likelihood)):
        forward[t], backward[-1 - t] = ahead @ moves * likelihood[t], moves @ behind
        ahead, behind = forward[t], backward[-1 - t] * likelihood[-1 - t]
    return forward * backward / (forward * backward).sum(axis=1, keepdims=True)


@pytest.mark.parametrize("seed", range(3))
def test_the_gradient_is_that_of_the_expected_number_of_right_frames(seed):
    rng = np.random.default_rng(seed)
    scores, follows = rng.normal(0, 12, (12, 25)).astype(np.float32), rng.uniform(0.01, 0.3, (4, 4)).astype(np.float32)
    reference = rng.integers(0, 12, 25)
    is_right = np.arange(12) // 3 == reference[:, None] // 3

    def accuracy(change):
        return dense_posterior(scores + change / ACOUSTIC_SCALE, follows)[is_right].sum()

    steps = 1e-4 * np.eye(scores.size).reshape(-1, *scores.shape)
    differences = np.array([accuracy(step) - accuracy(-step) for step in steps]).reshape(scores.shape) / 2e-4
    posterior, gradient = recognise(scores, follows, reference)
    assert posterior == pytest.approx(dense_posterior(scores.astype(float), follows), abs=1e-4)
    assert gradient == pytest.approx(differences.T, abs=1e-3)


def test_frames_that_no_path_explains_leave_it_finite():
    scores = np.random.default_rng(0).normal(0, 1e4, (9, 4000)).astype(np.float32)
    posterior, gradient = recognise(scores, np.full((3, 3), 0.1, np.float32), np.zeros(4000, np.int32))
    assert np.isfinite(gradient).all() and posterior.sum(axis=1) == pytest.approx(1, abs=1e-4)
