"""Measures how well each utterance's audio fits its alignment, under one Gaussian a state with a shared covariance.

A shared covariance makes the log-likelihood linear in the frames, so a token is scored from its states' sums, and
running sums give those at any shift.
"""

from dataclasses import dataclass

import numpy as np

from kaldi_stab.compiled import compiled
from kaldi_stab.corpus.shard import Batch
from kaldi_stab.corpus.tokens import STATES
from kaldi_stab.gaussians.mixture import normalise
from kaldi_stab.jobs.store import Arrays
from kaldi_stab.variation.state_frames import StateFrames

SHIFT_SECONDS = np.array([0.03, 0.06, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5])
_LEAST_EVIDENCE = -4.0  # for one token, so that one odd phone does not condemn an utterance
_RIDGE = 1e-3


@dataclass(frozen=True)
class Checker:
    centre: np.ndarray  # (dims,)
    means: np.ndarray  # (phones, 3, dims), less the centre
    slopes: np.ndarray  # (phones, 3, dims) of the log-likelihood
    log_prior: np.ndarray  # (phones,)
    is_speech: np.ndarray  # (phones,)
    shifts: np.ndarray  # (shifts,) in frames; the first is 0

    def check(self, batch: Batch) -> Arrays:
        """For each utterance, over its speech:

        tokens; evidence, the mean log of the aligned phone's posterior over its prior; fit (shifts,), the match of
        frames and states with the alignment moved later by each shift; residual (dims,), the mean of frame - state.
        """
        tokens, utterances = batch.tokens, len(batch.rows)
        speech = self.is_speech[tokens.phone]
        utterance = np.repeat(np.arange(utterances), tokens.counts)[speech]
        phone, lengths = tokens.phone[speech], tokens.state_frames[speech].astype(np.int64)
        running = _running_sums(batch.frames, self.centre)
        sums, fit, residual = _match_states(
            running,
            batch.offsets,
            utterance,
            phone,
            tokens.start[speech],
            lengths,
            self.means,
            self.slopes,
            self.shifts,
        )
        frames = lengths.astype(np.float32)
        scores = (
            self.slopes.reshape(len(self.slopes), -1) @ sums.T
            - np.einsum("psd,psd->ps", self.slopes, self.means) / 2 @ frames.T
        )
        scores = scores / np.maximum(frames.sum(axis=1), 1) + self.log_prior[:, None]
        evidence = scores[phone, np.arange(len(phone))] - normalise(scores)[1] - self.log_prior[phone]
        count = np.bincount(utterance, minlength=utterances)
        evidence = np.bincount(utterance, evidence.clip(_LEAST_EVIDENCE), utterances) / np.maximum(count, 1)
        return {"tokens": count, "evidence": evidence, "fit": fit, "residual": residual}


def fit_checker(sample: StateFrames, is_speech: np.ndarray, frame_shift: float) -> Checker:
    dims = len(sample.centre)
    means = np.array([frames.sum(axis=0, dtype=np.float64) / (len(frames) + 1) for frames in sample.by_state()])
    within = (sample.frames.T @ sample.frames - means.T * sample.counts @ means) / len(sample.frames)
    slopes = np.linalg.solve(within + _RIDGE * np.eye(dims), means.T).T
    tokens = sample.bigrams.sum(axis=0) + 0.5
    steps = np.unique(np.round(SHIFT_SECONDS / frame_shift).clip(2)).astype(np.int64)
    return Checker(
        sample.centre,
        (means * sample.scale).astype(np.float32).reshape(-1, STATES, dims),
        np.ascontiguousarray(slopes / sample.scale, np.float32).reshape(-1, STATES, dims),
        np.log(tokens / tokens.sum()).astype(np.float32),
        is_speech,
        np.concatenate([[0], -steps, steps]),
    )


@compiled()
def _running_sums(frames: np.ndarray, centre: np.ndarray) -> np.ndarray:
    running = np.zeros((len(frames) + 1, len(centre)), np.float32)
    for t in range(len(frames)):
        before, frame, after = running[t], frames[t], running[t + 1]
        for d in range(len(centre)):
            after[d] = before[d] + (frame[d] - centre[d])
    return running


@compiled(fastmath=True)
def _match_states(
    running: np.ndarray,
    offsets: np.ndarray,
    utterance: np.ndarray,
    phone: np.ndarray,
    start: np.ndarray,
    lengths: np.ndarray,
    means: np.ndarray,
    slopes: np.ndarray,
    shifts: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each token's state sums (tokens, 3 × dims), and each utterance's fit and residual."""
    dims, utterances = running.shape[1], len(offsets) - 1
    sums = np.zeros((len(phone), STATES * dims), np.float32)
    fit, residual = np.zeros((utterances, len(shifts)), np.float32), np.zeros((utterances, dims), np.float32)
    weights, frames = np.full((utterances, 1), 1e-9, np.float32), np.full((utterances, 1), 1e-9, np.float32)
    for token, u in enumerate(utterance):
        end, p, low, high = np.int64(start[token]), phone[token], offsets[u], offsets[u + 1]
        for s in range(STATES):
            length = lengths[token, s]
            first, end = end, end + length
            if length == 0:
                continue
            for d in range(dims):
                total = running[end, d] - running[first, d]
                sums[token, s * dims + d] = total
                residual[u, d] += total - np.float32(length) * means[p, s, d]
            # A state counts as the root of its length: the frames of a long one say much the same thing.
            root = np.sqrt(np.float32(length))
            weights[u, 0] += root
            frames[u, 0] += length
            for k, shift in enumerate(shifts):
                a, b, match = min(max(first + shift, low), high), min(max(end + shift, low), high), np.float32(0)
                for d in range(dims):
                    match += slopes[p, s, d] * (running[b, d] - running[a, d])
                fit[u, k] += match / root
    return sums, fit / weights, residual / frames
