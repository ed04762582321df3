"""Utterances in memory, as the recogniser sees them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kaldi_stab.corpus.tokens import STATES, Tokens
from kaldi_stab.ragged import batch_bounds, offsets_of, ranges

FRAME_SHIFT = 0.01  # about; the front end repeats longer frames


@dataclass(frozen=True)
class Speech:
    """Tokens are numbered by the model's phones, and count frames from the start of their own utterance."""

    rows: np.ndarray  # (utterances,) corpus rows
    frames: np.ndarray  # (T, D) float32, utterance after utterance
    offsets: np.ndarray  # (utterances + 1,) into the frames
    tokens: Tokens  # none for an utterance that is not aligned

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        rows = np.concatenate([part.rows for part in parts])
        frames = np.concatenate([part.frames for part in parts])
        lengths = np.concatenate([part.lengths for part in parts])
        return cls(rows, frames, offsets_of(lengths), join_tokens([part.tokens for part in parts]))

    @property
    def lengths(self) -> np.ndarray:
        """(utterances,) frames."""
        return np.diff(self.offsets)

    @property
    def seconds(self) -> float:
        return len(self.frames) * FRAME_SHIFT

    def take(self, utterances: np.ndarray) -> Self:
        """These utterances, by their place here and not by corpus row. A run of consecutive ones shares memory."""
        lengths = self.lengths[utterances]
        if len(utterances) and (np.diff(utterances) == 1).all():
            frames = self.frames[self.offsets[utterances[0]] : self.offsets[utterances[-1] + 1]]
        else:
            frames = self.frames.take(ranges(self.offsets[utterances], lengths), axis=0)
        return type(self)(self.rows[utterances], frames, offsets_of(lengths), self.tokens.take(utterances))

    def batches(self, frames: int) -> list[Self]:
        """Whole utterances, about this many frames at a time."""
        return [self.take(np.arange(first, last)) for first, last in batch_bounds(self.lengths, frames)]

    def with_tokens(self, tokens: Tokens) -> Self:
        return replace(self, tokens=tokens)

    def frame_labels(self, labels: np.ndarray) -> np.ndarray:
        """A label for each state of each token (tokens, 3), to one for each frame (T,). -1 where there is no token."""
        tokens = self.tokens
        first_frame = np.repeat(self.offsets[:-1], tokens.counts) + tokens.start
        spread = np.full(len(self.frames), -1, np.int32)
        spread[ranges(first_frame, tokens.length)] = np.repeat(labels.ravel(), tokens.state_frames.ravel())
        return spread

    def frame_states(self) -> np.ndarray:
        """(T,) each frame's monophone state, which is 3 × phone + state, or -1."""
        phone = self.tokens.phone.astype(np.int32)
        return self.frame_labels(STATES * phone[:, None] + np.arange(STATES))


def join_tokens(parts: list[Tokens]) -> Tokens:
    return Tokens(
        offsets_of(np.concatenate([part.counts for part in parts])),
        np.concatenate([part.phone for part in parts]),
        np.concatenate([part.start for part in parts]),
        np.concatenate([part.state_frames for part in parts]),
    )
