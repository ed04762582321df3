"""Names the phone of each aligned token from the third of a second around its middle, with no other knowledge.

A network would learn the wrong labels that it is trained on. So one is trained on the corpus's even rows and judges the
odd, and another does the reverse.
"""

from dataclasses import dataclass

import numpy as np

from kaldi_stab.acoustic.network import BATCH, Network, softmax, train_network
from kaldi_stab.acoustic.phone_set import FIRST_SPEECH_PHONE
from kaldi_stab.acoustic.speech import Speech
from kaldi_stab.compiled import compiled
from kaldi_stab.corpus.tokens import Tokens
from kaldi_stab.jobs.runner import map_threads

# The frames between these offsets from the middle are averaged, more coarsely further out.
_EDGES = np.array([-16, -11, -7, -4, -2, 0, 2, 4, 7, 11, 16])
_MOST_COLUMNS = 20
_MOST_INPUTS = 128
_WHITENING_POWER = 0.35  # full whitening, at 0.5, would raise the noisiest directions too far
_VARIANCE_FLOOR = 0.02
_WHITENING_EXAMPLES = 20_000
_HIDDEN = 192, 192
_LEAST_TOKENS = 50  # in the even rows, and in the odd
_EPOCHS = 8
_LEAST_STEPS, _MOST_STEPS = 100, 2500


@dataclass(frozen=True)
class PhoneClassifier:
    networks: tuple[Network, ...]  # to judge the even rows, and the odd

    def posteriors(self, speech: Speech) -> np.ndarray:
        """(tokens,) of each token's own phone, and 1 for a pause or a noise."""
        posteriors = np.ones(len(speech.tokens.phone), np.float32)
        for parity, network in enumerate(self.networks):
            is_own = _is_spoken_in_half(speech, parity)
            tokens = speech.tokens.where(is_own)
            of_all_phones = softmax(network.scores(windows(speech, tokens)))
            posteriors[is_own] = of_all_phones[np.arange(len(tokens.phone)), tokens.phone]
        return posteriors


def train_classifier(speech: Speech, phones: int, nj: int, seed: int) -> PhoneClassifier | None:
    """None if there is too little aligned speech."""
    halves = [speech.tokens.where(_is_spoken_in_half(speech, parity)) for parity in range(2)]
    if min(len(half.phone) for half in halves) < _LEAST_TOKENS:
        return None

    def train_to_judge(parity: int) -> Network:
        others = halves[1 - parity]
        return _train(windows(speech, others), others.phone, phones, np.random.default_rng([seed, parity]))

    return PhoneClassifier(tuple(map_threads(train_to_judge, range(2), nj)))


def windows(speech: Speech, tokens: Tokens) -> np.ndarray:
    """(tokens, D) float32: what the classifier sees of each."""
    columns, middles = min(_MOST_COLUMNS, speech.frames.shape[1]), tokens.start + tokens.length // 2
    return _window_means(speech.frames, columns, speech.offsets, tokens.offsets, middles)


def _is_spoken_in_half(speech: Speech, parity: int) -> np.ndarray:
    return (speech.tokens.phone >= FIRST_SPEECH_PHONE) & (speech.rows.repeat(speech.tokens.counts) % 2 == parity)


def _train(inputs: np.ndarray, phone: np.ndarray, phones: int, rng: np.random.Generator) -> Network:
    some = inputs[:: 1 + len(inputs) // _WHITENING_EXAMPLES]
    centre = some.mean(axis=0)
    variances, axes = np.linalg.eigh((some - centre).T @ (some - centre) / len(some))
    whitening = (axes * (variances + _VARIANCE_FLOOR) ** -_WHITENING_POWER)[:, -_MOST_INPUTS:].astype(np.float32)
    inputs = inputs @ whitening
    inputs -= centre @ whitening
    steps = int(np.clip(_EPOCHS * len(inputs) // BATCH, _LEAST_STEPS, _MOST_STEPS))
    network = train_network(inputs, phone, (*_HIDDEN, phones), steps, rng)
    # The first layer takes over the whitening.
    network.weights[0] = whitening @ network.weights[0]
    network.biases[0] -= centre @ network.weights[0]
    return network


@compiled(fastmath=True)
def _window_means(
    frames: np.ndarray, columns: int, frame_offsets: np.ndarray, token_offsets: np.ndarray, middles: np.ndarray
) -> np.ndarray:
    """An utterance's first and last frames stand for those beyond its ends."""
    means = np.zeros((len(middles), len(_EDGES) - 1, columns), np.float32)
    for utterance in range(len(frame_offsets) - 1):
        own = frames[frame_offsets[utterance] : frame_offsets[utterance + 1]]
        for token in range(token_offsets[utterance], token_offsets[utterance + 1]):
            for part in range(len(_EDGES) - 1):
                weight = np.float32(1 / (_EDGES[part + 1] - _EDGES[part]))
                for offset in range(_EDGES[part], _EDGES[part + 1]):
                    t = min(max(middles[token] + offset, 0), len(own) - 1)
                    for d in range(columns):
                        means[token, part, d] += weight * own[t, d]
    return means.reshape(len(middles), (len(_EDGES) - 1) * columns)
