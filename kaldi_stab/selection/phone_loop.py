"""A phone recogniser reduced to what selection needs: forward-backward over a bigram loop of three-state phones."""

import numpy as np

from kaldi_stab.compiled import compiled
from kaldi_stab.corpus.tokens import STATES, Tokens

ACOUSTIC_SCALE = 0.1
_ENTRY = 0.4  # what entering a phone costs, beyond its bigram probability
_NEGLIGIBLE = np.float32(1e-7)
_FLOOR = np.float32(1e-15)  # keeps every state alive, and every product clear of slow denormal numbers


def bigram(tokens: Tokens, model_phone: np.ndarray) -> np.ndarray:
    """(phones, phones) float32: the weight of the column's phone after the row's."""
    phone, size = model_phone[tokens.phone], model_phone.max() + 1
    counts = np.bincount(phone[:-1] * size + phone[1:], minlength=size**2).reshape(size, size) + 0.5
    return (_ENTRY * counts / counts.sum(axis=1, keepdims=True)).astype(np.float32)


def recognise(scores: np.ndarray, follows: np.ndarray, reference: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Log-likelihoods (states, T), a bigram and the aligned states (T,) -> two arrays (T, states).

    The first is each state's posterior. The second is the gradient, by each scaled log-likelihood, of the expected
    number of frames that get their aligned phone: the criterion of minimum Bayes risk training.
    """
    likelihood = np.exp((np.float32(ACOUSTIC_SCALE) * (scores - scores.max(axis=0))).clip(-15).T, order="C")
    phone = reference // STATES
    reached, gained = _sweep(likelihood, follows, phone)
    # Backward is forward with time, the bigram and the order of the states reversed.
    backward = _sweep(np.flip(likelihood).copy(), np.flip(follows.T).copy(), len(follows) - 1 - phone[::-1])
    remaining, to_gain = map(np.flip, backward)
    posterior = reached * likelihood
    posterior *= remaining
    posterior /= posterior.sum(axis=1, keepdims=True)
    gained += to_gain
    gained.reshape(len(phone), -1, STATES)[np.arange(len(phone)), phone] += 1
    gained -= np.einsum("ts,ts->t", posterior, gained)[:, None]
    return posterior, posterior * gained


@compiled(fastmath=True)
def _sweep(likelihood: np.ndarray, follows: np.ndarray, phone: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each frame and state, the weight of the paths that arrive there, and their mean number of right frames
    so far. Both exclude the frame itself; the first is scaled, and the second shifted, by a constant for each frame.
    """
    frames, states = likelihood.shape
    phones = len(follows)
    reached, gained = np.empty((frames, states), np.float32), np.empty((frames, states), np.float32)
    # The state before s is at [s], and s itself at [s + 1]. `credit` is weight times right frames.
    weight, credit = np.ones(states + 1, np.float32), np.zeros(states + 1, np.float32)
    enter_weight, enter_credit = np.empty(phones, np.float32), np.empty(phones, np.float32)
    for t in range(frames):
        for q in range(phones):
            enter_weight[q] = enter_credit[q] = 0
        for p in range(phones):
            leaving, carried = weight[STATES * (p + 1)], credit[STATES * (p + 1)]
            if leaving > _NEGLIGIBLE:
                for q in range(phones):
                    enter_weight[q] += leaving * follows[p, q]
                    enter_credit[q] += carried * follows[p, q]
        arriving, right = reached[t], gained[t]
        for s in range(states):
            arriving[s], right[s] = weight[s + 1] + weight[s], credit[s + 1] + credit[s]
        for p in range(phones):
            s = STATES * p
            arriving[s], right[s] = weight[s + 1] + enter_weight[p], credit[s + 1] + enter_credit[p]
        total = mean = np.float32(0)
        for s in range(states):
            arriving[s] += _FLOOR
            right[s] /= arriving[s]
            total += arriving[s] * likelihood[t, s]
            mean += arriving[s] * likelihood[t, s] * right[s]
        for s in range(states):
            weight[s + 1] = arriving[s] * likelihood[t, s] / total
            credit[s + 1] = weight[s + 1] * (right[s] - mean / total)
        for s in range(STATES * phone[t], STATES * (phone[t] + 1)):
            credit[s + 1] += weight[s + 1]
    return reached, gained
