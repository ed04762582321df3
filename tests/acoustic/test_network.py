import numpy as np
import pytest
from scipy import special, stats

from kaldi_stab.acoustic.network import Network, softmax, train_network
from kaldi_stab.acoustic.phone_classifier import train_classifier, windows
from kaldi_stab.acoustic.speech import Speech
from kaldi_stab.corpus.tokens import Tokens, thirds


def test_the_gradients_are_those_of_the_cross_entropy():
    rng = np.random.default_rng(0)
    network = Network(
        [rng.normal(size=shape) for shape in ((4, 6), (6, 5), (5, 3))], [rng.normal(size=n) for n in (6, 5, 3)]
    )
    inputs, classes = rng.normal(size=(20, 4)), rng.integers(3, size=20)

    def loss():
        return -special.log_softmax(network.scores(inputs), axis=1)[np.arange(20), classes].sum()

    for values, gradient in zip(network.weights + network.biases, network.gradients(inputs, classes), strict=True):
        before, direction = loss(), rng.normal(size=values.shape)
        values += 1e-7 * direction
        assert (loss() - before) / 1e-7 == pytest.approx((gradient * direction).sum(), rel=1e-3)


def test_training_finds_the_posteriors_of_bayes_rule():
    rng = np.random.default_rng(0)
    deviations, classes = np.array([0.5, 1.5]), rng.integers(2, size=20_000)
    inputs = rng.normal(0, deviations[classes, None], (20_000, 2)).astype(np.float32)
    truth = special.softmax(stats.norm.logpdf(inputs[:, None], 0, deviations[:, None]).sum(axis=2), axis=1)
    found = softmax(train_network(inputs, classes, (32, 2), 600, rng).scores(inputs))
    assert np.abs(found - truth).mean() < 0.03


def test_a_window_averages_the_frames_around_a_token_within_its_utterance():
    frames = np.float32([*range(100), *10 * [500]])[:, None]
    tokens = Tokens(np.array([0, 2, 3]), np.int16([0, 2, 3]), np.int32([0, 40, 0]), thirds(np.array([40, 20, 10])))
    found = windows(Speech(np.arange(2), frames, np.array([0, 100, 110]), tokens), tokens)
    assert found[1] == pytest.approx([36, 40.5, 44, 46.5, 48.5, 50.5, 52.5, 55, 58.5, 63])
    assert found[2] == pytest.approx(500)


def test_the_classifier_doubts_wrong_labels_in_the_speech_that_it_learnt_from():
    rng = np.random.default_rng(0)
    phone = rng.integers(2, 6, 4000).astype(np.int16)
    frames = (50 + rng.normal(size=(6, 15))[phone.repeat(10)] + rng.normal(size=(40_000, 15))).astype(np.float32)
    phone[:100] = 7 - phone[:100]
    tokens = Tokens(np.arange(0, 4001, 20), phone, np.arange(4000, dtype=np.int32) % 20 * 10, thirds(np.full(4000, 10)))
    speech = Speech(np.arange(200), frames, np.arange(0, 40_001, 200), tokens)
    posteriors = train_classifier(speech, 6, 2, 0).posteriors(speech)
    assert posteriors[:100].mean() < 0.1 and posteriors[100:].mean() > 0.9
    assert train_classifier(speech.take(np.arange(0, 200, 2)), 6, 1, 0) is None
