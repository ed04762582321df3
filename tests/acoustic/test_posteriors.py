from dataclasses import replace

import numpy as np
import pytest

from kaldi_stab.acoustic.front_end import DIM
from kaldi_stab.acoustic.phone_loop import PhoneLoop, phone_bigram
from kaldi_stab.acoustic.posteriors import ACOUSTIC_SCALE, mbr_gradient, mbr_statistics
from kaldi_stab.acoustic.training import Size, read_aligned, train_model
from kaldi_stab.corpus.load import load_corpus
from kaldi_stab.jobs.runner import Runner


def dense_posterior(scores, transitions):
    """Textbook forward-backward on the full transition matrix, in float64."""
    states = scores.shape[1]
    moves = np.eye(states) + np.diag(np.arange(1, states) % 3 > 0, 1)
    moves[2::3, ::3] += transitions
    likelihood = np.exp(ACOUSTIC_SCALE * scores)
    forward, backward = np.zeros_like(likelihood), np.zeros_like(likelihood)
    ahead = behind = np.ones(states)
    for t in range(len(likelihood)):
        forward[t], backward[-1 - t] = ahead @ moves * likelihood[t], moves @ behind
        ahead, behind = forward[t], backward[-1 - t] * likelihood[-1 - t]
    return forward * backward / (forward * backward).sum(axis=1, keepdims=True)


@pytest.mark.parametrize("seed", range(3))
def test_the_gradient_is_that_of_the_expected_number_of_right_frames(seed):
    rng = np.random.default_rng(seed)
    scores = rng.normal(0, 12, (25, 12)).astype(np.float32)
    transitions = rng.uniform(0.01, 0.3, (4, 4)).astype(np.float32)
    phone = rng.integers(0, 4, 25, np.int32)
    is_right = np.arange(12) // 3 == phone[:, None]

    def accuracy(change):
        return dense_posterior(scores + change / ACOUSTIC_SCALE, transitions)[is_right].sum()

    steps = 1e-4 * np.eye(scores.size).reshape(-1, *scores.shape)
    differences = np.array([accuracy(step) - accuracy(-step) for step in steps]).reshape(scores.shape) / 2e-4
    assert mbr_gradient(scores, transitions, phone) == pytest.approx(differences, abs=2e-3)


def test_frames_that_no_path_explains_leave_it_finite():
    scores = np.random.default_rng(0).normal(0, 1e4, (4000, 9)).astype(np.float32)
    gradient = mbr_gradient(scores, np.full((3, 3), 0.1, np.float32), np.zeros(4000, np.int32))
    assert np.isfinite(gradient).all()


def test_a_step_along_the_statistics_makes_the_recogniser_more_accurate(corpora):
    corpus = load_corpus(corpora / "an4/data/dev", corpora / "an4/dev.ctm")
    _, speech = read_aligned(corpus, np.arange(len(corpus.utts)), Runner())
    phones = speech.tokens.phone.max() + 1
    model, bigram = train_model(speech, phones, Size(0, 0)), phone_bigram(speech.tokens, phones)
    totals, confusion = mbr_statistics(model, bigram, speech)
    means = model.gaussians.means
    direction = (totals[:, 1 : 1 + DIM] - totals[:, :1] * means) / (confusion[:, None] + 10)

    def errors(step):
        moved = replace(model, gaussians=replace(model.gaussians, means=means + step * direction))
        return PhoneLoop(moved, bigram).errors(speech)[0].sum()

    assert errors(0.3) < errors(0) < errors(-0.3)
