"""A rough alignment from nothing, by Baum-Welch training of one state and one mean for each phone.

Viterbi training from evenly spaced phones gets lost in a recording of minutes. Summing over all paths does not.
"""

from dataclasses import dataclass

import numpy as np

from kaldi_stab.acoustic.phone_set import NOISE, PAUSE
from kaldi_stab.acoustic.speech import Speech
from kaldi_stab.acoustic.transcripts import Transcripts
from kaldi_stab.compiled import compiled
from kaldi_stab.corpus.tokens import MOST_FRAMES, STATES, Tokens, thirds
from kaldi_stab.features.pipeline import CEPSTRA
from kaldi_stab.ragged import offsets_of

_STEP = STATES  # frames, so that a phone lasts at least as long as it will with three states
_ITERATIONS = 8
_BAND = 400  # the phones around the expected one that a frame may belong to
_ACOUSTIC_SCALE = 0.7
_PRIOR_STEPS = 5
_RIDGE = 1e-3
_ACTIVITY_STEPS = 5
_PAUSE_STAY = 0.9
_PAUSE_CHANCE = 0.1  # after a word
_FLOOR = 1e-150  # keeps every path alive, and the product of two clear of underflow


@dataclass
class _Utterance:
    frames: np.ndarray  # (steps, 26) static components and their deltas
    chain: np.ndarray  # its phones, with a pause that may be skipped before and after each word
    expected: np.ndarray  # (steps,) the place in the chain
    is_cut: bool


def first_alignment(speech: Speech, transcripts: Transcripts, kept_shares: np.ndarray, phones: int) -> Tokens:
    """`speech` has no LDA. Where an utterance's kept share is under 1, its frames end before its words do."""
    steps = [frames[::_STEP, : 2 * CEPSTRA] for frames in np.split(speech.frames, speech.offsets[1:-1])]
    every = np.concatenate(steps)
    is_moving = _is_moving(every)
    moving = np.split(is_moving, offsets_of([len(frames) for frames in steps])[1:-1])
    utterances = [
        _Utterance(frames, chain, _spread(len(chain) * share, own), share < 1)
        for frames, chain, share, own in zip(steps, _chains(transcripts), kept_shares.tolist(), moving, strict=True)
    ]
    spoken = sum(share * np.count_nonzero(own.chain) for own, share in zip(utterances, kept_shares, strict=True))
    stay = float(np.clip(1 - spoken / (0.5 * is_moving.sum() + 0.4 * len(every)), 0.2, _PAUSE_STAY))

    # At first every phone of speech is alike: it is where the spectrum moves.
    counts = np.full(phones, is_moving.sum() / (phones - 1))
    sums = np.tile(every[is_moving].sum(axis=0) / (phones - 1), (phones, 1))
    counts[PAUSE], sums[PAUSE] = (~is_moving).sum(), every[~is_moving].sum(axis=0)
    scatter = every.T @ every
    for _ in range(_ITERATIONS):
        slopes, offsets = _linear_classifier(counts, sums, scatter)
        counts, sums, labels = np.zeros_like(counts), np.zeros_like(sums), []
        for utterance in utterances:
            posteriors = _posteriors(utterance, slopes, offsets, stay)
            counts += posteriors.sum(axis=0)
            sums += posteriors.T @ utterance.frames
            labels.append(posteriors.argmax(axis=1))
    return _as_tokens(labels, speech.lengths)


def _is_moving(frames: np.ndarray) -> np.ndarray:
    """Whether the spectrum changes fast around each frame. Unlike energy, any kind of features shows that."""
    speed = np.linalg.norm(frames[:, CEPSTRA:], axis=1)
    activity = np.convolve(speed, np.ones(_ACTIVITY_STEPS), "same")[: len(frames)]
    still, moving = np.quantile(activity, [0.05, 0.75])
    return activity > (still + moving) / 2


def _spread(places: float, is_moving: np.ndarray) -> np.ndarray:
    progress = np.cumsum(is_moving + 0.05)
    return places * progress / progress[-1]


def _chains(transcripts: Transcripts) -> list[np.ndarray]:
    phone, word_offsets = transcripts.likeliest_phones()
    with_pauses = np.insert(phone, word_offsets[1:], PAUSE)
    ends = word_offsets[transcripts.offsets] + transcripts.offsets
    return [np.append(np.int16(PAUSE), chain) for chain in np.split(with_pauses, ends[1:-1])]


def _linear_classifier(counts: np.ndarray, sums: np.ndarray, scatter: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Phones share one covariance, so their scaled log-likelihoods are frames @ slopes + offsets, less a constant."""
    means = sums / (counts[:, None] + _PRIOR_STEPS)
    within = (scatter - means.T * counts @ means) / counts.sum()
    slopes = _ACOUSTIC_SCALE * np.linalg.solve(within + _RIDGE * np.eye(len(within)), means.T)
    offsets = -0.5 * (means.T * slopes).sum(axis=0)
    return slopes.astype(np.float32), offsets.astype(np.float32)


def _posteriors(utterance: _Utterance, slopes: np.ndarray, offsets: np.ndarray, stay: float) -> np.ndarray:
    """(steps, phones). The utterance's expected places are brought up to date."""
    scores = utterance.frames @ slopes + offsets
    likelihoods = np.exp((scores - scores.max(axis=1, keepdims=True)).clip(-50))
    chain = utterance.chain
    band = min(_BAND, len(chain))
    lowest = np.maximum.accumulate((utterance.expected - band / 2).clip(0, len(chain) - band).astype(np.int64))
    stays = np.where(chain <= NOISE, _PAUSE_STAY, stay)
    skips = (1 - stays) * (1 - _PAUSE_CHANCE) * np.append(chain[1:] == PAUSE, False)
    moves = np.stack([stays, 1 - stays - skips, skips])
    endings = np.zeros(len(chain) + 2)
    endings[slice(lowest[-1], -2) if utterance.is_cut else slice(-4, -2)] = 1
    posteriors, utterance.expected = _forward_backward(likelihoods, chain, moves, endings, lowest, band)
    return posteriors


@compiled(fastmath=True)
def _forward_backward(
    likelihoods: np.ndarray, chain: np.ndarray, moves: np.ndarray, endings: np.ndarray, lowest: np.ndarray, band: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each step's posterior of each phone, and its expected place in the chain.

    `moves` (3, places) are the chances of going on by 0, 1 or 2 places. Step t may be at `band` places from lowest[t].
    """
    steps = len(likelihoods)
    forward, arriving = np.empty((steps, band)), np.zeros(len(chain) + 2)
    arriving[0] = arriving[1] = 1
    for t in range(steps):
        total = 0.0
        for b in range(band):
            place = lowest[t] + b
            forward[t, b] = arriving[place] * likelihoods[t, chain[place]] + _FLOOR
            total += forward[t, b]
        arriving[lowest[t] : lowest[t] + band + 2] = 0
        for b in range(band):
            place = lowest[t] + b
            forward[t, b] /= total
            for move in range(3):
                arriving[place + move] += forward[t, b] * moves[move, place]

    posteriors, expected = np.zeros_like(likelihoods), np.zeros(steps)
    backward, ahead = np.empty(band), endings
    for t in range(steps - 1, -1, -1):
        total = joint = 0.0
        for b in range(band):
            place = lowest[t] + b
            backward[b] = _FLOOR
            for move in range(3):
                backward[b] += moves[move, place] * ahead[place + move]
            total += backward[b]
            joint += forward[t, b] * backward[b]
        ahead[lowest[t] + band : lowest[t] + band + 2] = 0
        for b in range(band):
            place = lowest[t] + b
            posterior = forward[t, b] * backward[b] / joint
            posteriors[t, chain[place]] += posterior
            expected[t] += posterior * place
            ahead[place] = backward[b] / total * likelihoods[t, chain[place]]
    return posteriors, expected


def _as_tokens(labels: list[np.ndarray], num_frames: np.ndarray) -> Tokens:
    """Each run of steps with one phone is a token."""
    heads = [np.flatnonzero(np.diff(own, prepend=-1)) for own in labels]
    phone = np.concatenate([own[first] for own, first in zip(labels, heads, strict=True)])
    lengths = [np.diff(_STEP * first, append=frames) for first, frames in zip(heads, num_frames, strict=True)]
    state_frames = thirds(np.concatenate(lengths).clip(max=MOST_FRAMES))
    start = _STEP * np.concatenate(heads).astype(np.int32)
    return Tokens(offsets_of([len(first) for first in heads]), phone.astype(np.int16), start, state_frames)
