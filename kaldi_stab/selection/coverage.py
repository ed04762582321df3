"""The terms of a subset's value that need no features: its coverage of triphones, and its spread over speakers.

Each is scaled to be about the logarithm of the subset's worth. docs/method-selection.md explains them.
"""

from collections import Counter
from dataclasses import dataclass
from typing import Self

import numpy as np

from kaldi_stab.compiled import compiled
from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.corpus.tokens import Tokens
from kaldi_stab.ragged import offsets_of, ranges
from kaldi_stab.selection.candidates import Candidates

CONCENTRATION_PENALTY = 25.0
_BUCKET_BITS = 20  # triphones are hashed, so that any number of phones fits
BUCKETS = 1 << _BUCKET_BITS
_MOST_SPEAKER_SECONDS = 2.0  # as a multiple of the mean speaker's


@dataclass(frozen=True)
class Triphones:
    """The triphone of each token of speech, for some utterances."""

    offsets: np.ndarray  # (utterances + 1,)
    bucket: np.ndarray  # (tokens,) int32
    speech_frames: np.ndarray  # (utterances,)

    @classmethod
    def of(cls, tokens: Tokens, phone_number: np.ndarray) -> Self:
        """`phone_number` (phones,) is 0 for every pause and noise."""
        counts, bucket, frames = _hash_triphones(tokens.offsets, tokens.phone, tokens.state_frames, phone_number)
        return cls(offsets_of(counts), bucket, frames)

    @property
    def counts(self) -> np.ndarray:
        return np.diff(self.offsets)

    def totals(self, weights: np.ndarray) -> np.ndarray:
        """(BUCKETS,) each triphone's tokens, with these weights (utterances,)."""
        return _weighted_counts(self.offsets, self.bucket, weights.astype(float))


def phone_numbers(corpus: Corpus) -> np.ndarray:
    """(phones,) from 1 for speech, and 0 for the rest."""
    return np.cumsum(corpus.is_speech) * corpus.is_speech


def speaker_weights(corpus: Corpus) -> np.ndarray:
    """(rows,) 1, but less for speakers who hold so much of the corpus that they would stand for everyone."""
    seconds = np.bincount(corpus.speaker_of, corpus.seconds)
    return np.minimum(1, _MOST_SPEAKER_SECONDS * seconds.mean() / seconds)[corpus.speaker_of]


def prompt_weights(corpus: Corpus) -> np.ndarray:
    """(rows,) so that a prompt that was read n times counts √n times."""
    text = corpus.data.lenient_text
    prompts = [text.get(utt) or utt for utt in corpus.utts]
    readings = Counter(prompts)
    return np.array([readings[prompt] for prompt in prompts]) ** -0.5


class Coverage:
    """Σ √(wanted tokens) × √(tokens in the subset), over triphones."""

    def __init__(self, triphones: Triphones, wanted: np.ndarray, candidates: Candidates, kept: np.ndarray) -> None:
        """`wanted` (BUCKETS,) are the counts of an ordinary subset of this size, and `kept` the rows that it holds."""
        counts, offered = triphones.counts, candidates.offered
        self._offsets = offsets_of(candidates.totals(counts).astype(np.int64))
        self._bucket = triphones.bucket[ranges(triphones.offsets[offered], counts[offered])]
        self._held = triphones.totals(np.bincount(kept, minlength=len(counts))).astype(np.float32)
        # A count that is drawn at random has about this mean square root.
        ordinary_roots = wanted / np.sqrt(wanted + 1)
        weights = np.sqrt(wanted)
        self._weights = (2 * weights / max(weights @ ordinary_roots, 1e-9)).astype(np.float32)

    def gains(self, items: np.ndarray, sign: int) -> np.ndarray:
        return _coverage_gains(items, sign, self._offsets, self._bucket, self._weights, self._held)

    def move(self, item: int, sign: int) -> None:
        _count(self._bucket[self._offsets[item] : self._offsets[item + 1]], sign, self._held)


class Concentration:
    """Less the sum of the squares of the speakers' shares, which is one over the effective number of speakers."""

    def __init__(self, corpus: Corpus, candidates: Candidates, kept: np.ndarray, seconds: float) -> None:
        """`seconds` is how long the subset will be."""
        self._speaker = candidates.speaker
        self._share = candidates.totals(corpus.seconds) / seconds
        self._held = np.bincount(corpus.speaker_of[kept], corpus.seconds[kept], len(corpus.speakers)) / seconds

    def gains(self, items: np.ndarray, sign: int) -> np.ndarray:
        share, held = self._share[items], self._held[self._speaker[items]]
        return -CONCENTRATION_PENALTY * share * (2 * sign * held + share)

    def move(self, item: int, sign: int) -> None:
        self._held[self._speaker[item]] += sign * self._share[item]


@compiled()
def _hash_triphones(
    offsets: np.ndarray, phone: np.ndarray, state_frames: np.ndarray, phone_number: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    counts, frames = np.zeros(len(offsets) - 1, np.int64), np.zeros(len(offsets) - 1, np.int64)
    bucket, done = np.empty(len(phone), np.int32), 0
    for row in range(len(counts)):
        first, end = offsets[row], offsets[row + 1]
        for token in range(first, end):
            centre = phone_number[phone[token]]
            if centre:
                left = phone_number[phone[token - 1]] if token > first else 0
                right = phone_number[phone[token + 1]] if token + 1 < end else 0
                key = np.uint64(left << 32 | centre << 16 | right)
                bucket[done] = key * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(64 - _BUCKET_BITS)  # Fibonacci hashing
                done += 1
                counts[row] += 1
                for length in state_frames[token]:
                    frames[row] += length
    return counts, bucket[:done], frames


@compiled()
def _weighted_counts(offsets: np.ndarray, bucket: np.ndarray, weights: np.ndarray) -> np.ndarray:
    totals = np.zeros(BUCKETS)
    for row in np.flatnonzero(weights):
        for token in range(offsets[row], offsets[row + 1]):
            totals[bucket[token]] += weights[row]
    return totals


@compiled(fastmath=True)
def _coverage_gains(
    items: np.ndarray, sign: int, offsets: np.ndarray, bucket: np.ndarray, weights: np.ndarray, held: np.ndarray
) -> np.ndarray:
    gains = np.zeros(len(items))
    for place, item in enumerate(items):
        own = bucket[offsets[item] : offsets[item + 1]]
        for triphone in own:
            before = held[triphone]
            held[triphone] += sign  # for now, as the item may have this triphone again
            gains[place] += sign * weights[triphone] / (np.sqrt(held[triphone]) + np.sqrt(before))
        _count(own, -sign, held)
    return gains


@compiled()
def _count(bucket: np.ndarray, sign: int, held: np.ndarray) -> None:
    for triphone in bucket:
        held[triphone] += sign
