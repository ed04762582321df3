"""Forward-backward over a bigram loop of monophones, for the gradient of minimum Bayes risk (MBR) training."""

from itertools import pairwise

import numpy as np

from kaldi_stab.acoustic.model import AcousticModel
from kaldi_stab.acoustic.phone_set import NOISE
from kaldi_stab.acoustic.scoring import IMPOSSIBLE, WIDTH, frame_statistics, score_gaussian
from kaldi_stab.acoustic.speech import Speech
from kaldi_stab.compiled import compiled
from kaldi_stab.corpus.tokens import STATES

ACOUSTIC_SCALE = 0.1
_ENTRY_WEIGHT = 0.4  # what entering a phone costs, beyond its bigram probability
_STRETCH_FRAMES = 1024  # recognised at once, so that the scores stay in the processor's cache
_LEAST_GRADIENT = 0.01  # most states have less at a frame, and skipping them saves most of the work
_LEAST_LOG_LIKELIHOOD = np.float32(-15)  # scaled, against the frame's best state
_NEGLIGIBLE = np.float32(1e-4)
_FLOOR = np.float32(1e-15)  # keeps every state alive, and every product clear of slow denormal numbers


def mbr_statistics(model: AcousticModel, bigram: np.ndarray, speech: Speech) -> tuple[np.ndarray, np.ndarray]:
    """For a model of monophones, the log probabilities of a phone bigram, and aligned speech.

    Gives each Gaussian's sufficient statistics (Gaussians, WIDTH), with every frame weighted by `mbr_gradient`,
    and the sum of those weights' sizes (Gaussians,), which says how much the Gaussian is confused with others.
    """
    transitions = (_ENTRY_WEIGHT * np.exp(bigram)).astype(np.float32)
    coefficients = model.scorer.coefficients
    totals, confusion = np.zeros_like(coefficients), np.zeros(len(coefficients))
    phone = speech.frame_states().clip(0) // STATES
    stretches = -(-len(phone) // _STRETCH_FRAMES)
    for first, end in pairwise(np.linspace(0, len(phone), stretches + 1).astype(int).tolist()):
        statistics = frame_statistics(speech.frames[first:end])
        scores = _best_of_states(coefficients @ statistics.T, model.bounds).T.copy()
        scores[:, STATES * NOISE : STATES * (NOISE + 1)] = -np.inf  # noise fits any speech
        gradient = mbr_gradient(scores, transitions, phone[first:end])
        _add_weighted(statistics, gradient, model.bounds, coefficients, totals, confusion)
    return totals, confusion


def mbr_gradient(scores: np.ndarray, transitions: np.ndarray, phone: np.ndarray) -> np.ndarray:
    """Log-likelihoods (T, states), the weights of the column's phone after the row's, and the aligned phones (T,).

    Gives (T, states): the gradient, by each scaled log-likelihood, of the expected number of frames whose phone is
    the aligned one.
    """
    scaled = np.float32(ACOUSTIC_SCALE) * (scores - scores.max(axis=1, keepdims=True))
    likelihood = np.exp(np.maximum(scaled, _LEAST_LOG_LIKELIHOOD), order="C")
    forward = _sweep(likelihood, transitions, phone)
    # Backward is forward with time, the bigram and the order of the states reversed.
    backward = _sweep(np.flip(likelihood).copy(), np.flip(transitions.T).copy(), len(transitions) - 1 - phone[::-1])
    return _combine(likelihood, phone, *forward, *backward)


@compiled(fastmath=True)
def _sweep(likelihood: np.ndarray, transitions: np.ndarray, phone: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each frame and state, the weight of the paths that arrive there, and their mean number of right frames.

    Both leave out the frame itself. The first is scaled, and the second shifted, by a constant for each frame.
    """
    frames, states = likelihood.shape
    phones = len(transitions)
    arrivals, accuracies = np.empty((frames, states), np.float32), np.empty((frames, states), np.float32)
    # The state before s is at [s], and s itself at [s + 1]. `credit` is weight times right frames.
    weight, credit = np.ones(states + 1, np.float32), np.zeros(states + 1, np.float32)
    entry_weight, entry_credit = np.empty(phones, np.float32), np.empty(phones, np.float32)
    for t in range(frames):
        for q in range(phones):
            entry_weight[q] = entry_credit[q] = 0
        for p in range(phones):
            leaving, carried = weight[STATES * (p + 1)], credit[STATES * (p + 1)]
            if leaving > _NEGLIGIBLE:
                for q in range(phones):
                    entry_weight[q] += leaving * transitions[p, q]
                    entry_credit[q] += carried * transitions[p, q]
        arriving, right = arrivals[t], accuracies[t]
        for s in range(states):
            arriving[s] = weight[s + 1] + weight[s]
            right[s] = credit[s + 1] + credit[s]
        for p in range(phones):
            s = STATES * p
            arriving[s] = weight[s + 1] + entry_weight[p]
            right[s] = credit[s + 1] + entry_credit[p]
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
    return arrivals, accuracies


@compiled(fastmath=True)
def _combine(
    likelihood: np.ndarray,
    phone: np.ndarray,
    forward: np.ndarray,
    right_before: np.ndarray,
    backward: np.ndarray,
    right_after: np.ndarray,
) -> np.ndarray:
    """A state's posterior, times how many more frames the paths through it get right than all paths do."""
    frames, states = likelihood.shape
    gradient, right = np.empty_like(likelihood), np.empty(states, np.float32)
    for t in range(frames):
        weight = gradient[t]
        for s in range(states):
            weight[s] = forward[t, s] * likelihood[t, s] * backward[frames - 1 - t, states - 1 - s]
            right[s] = right_before[t, s] + right_after[frames - 1 - t, states - 1 - s]
        for s in range(STATES * phone[t], STATES * (phone[t] + 1)):
            right[s] += 1
        total = mean = np.float32(0)
        for s in range(states):
            total += weight[s]
            mean += weight[s] * right[s]
        for s in range(states):
            weight[s] *= (right[s] - mean / total) / total
    return gradient


@compiled(fastmath=True)
def _best_of_states(scores: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """(Gaussians, T) to (states, T)."""
    best = np.empty((len(bounds) - 1, scores.shape[1]), np.float32)
    for state in range(len(best)):
        top = best[state]
        for t in range(len(top)):
            top[t] = scores[bounds[state], t]
        for gaussian in range(bounds[state] + 1, bounds[state + 1]):
            own = scores[gaussian]
            for t in range(len(top)):
                top[t] = own[t] if own[t] > top[t] else top[t]
    return best


@compiled(fastmath=True)
def _add_weighted(
    statistics: np.ndarray,
    gradient: np.ndarray,
    bounds: np.ndarray,
    coefficients: np.ndarray,
    totals: np.ndarray,
    confusion: np.ndarray,
) -> None:
    for t in range(len(statistics)):
        frame = statistics[t]
        for state in range(gradient.shape[1]):
            weight = gradient[t, state]
            if abs(weight) > _LEAST_GRADIENT:
                likeliest, best = bounds[state], IMPOSSIBLE
                for gaussian in range(bounds[state], bounds[state + 1]):
                    score = score_gaussian(coefficients, gaussian, frame)
                    if score > best:
                        likeliest, best = gaussian, score
                for d in range(WIDTH):
                    totals[likeliest, d] += weight * frame[d]
                confusion[likeliest] += abs(weight)
