"""Phone tokens in frames, held compactly: twelve bytes each."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kaldi_stab.formats.alignment import Alignment
from kaldi_stab.ragged import offsets_of, ranges

STATES = 3
MOST_FRAMES = np.iinfo(np.uint16).max  # of a token; a longer one is cut off


@dataclass(frozen=True)
class Tokens:
    """The tokens of some utterances, silence included, in time order. Each lies within its utterance's frames."""

    offsets: np.ndarray  # (utterances + 1,) int64
    phone: np.ndarray  # (tokens,) int16
    start: np.ndarray  # (tokens,) int32: the first frame
    state_frames: np.ndarray  # (tokens, 3) uint16, with a positive sum

    @classmethod
    def allocate(cls, counts: np.ndarray) -> Self:
        total = int(counts.sum())
        return cls(
            offsets_of(counts),
            np.empty(total, np.int16),
            np.empty(total, np.int32),
            np.empty((total, STATES), np.uint16),
        )

    @property
    def counts(self) -> np.ndarray:
        """(utterances,) each one's number of tokens."""
        return np.diff(self.offsets)

    @property
    def length(self) -> np.ndarray:
        """(tokens,) int32 frames."""
        return self.state_frames[:, 0].astype(np.int32) + self.state_frames[:, 1] + self.state_frames[:, 2]

    def take(self, rows: np.ndarray) -> Self:
        """The tokens of these utterances. A run of consecutive ones shares their memory."""
        first = self.offsets[rows]
        counts = self.offsets[rows + 1] - first
        is_run = len(rows) and (np.diff(rows) == 1).all()
        tokens = slice(first[0], first[-1] + counts[-1]) if is_run else ranges(first, counts)
        return type(self)(offsets_of(counts), self.phone[tokens], self.start[tokens], self.state_frames[tokens])

    def where(self, keep: np.ndarray) -> Self:
        """The same utterances, with only the tokens that the mask keeps."""
        if keep.all():
            return self
        kept = np.flatnonzero(keep)
        offsets = np.searchsorted(kept, self.offsets)
        return type(self)(offsets, self.phone[kept], self.start[kept], self.state_frames[kept])


def thirds(length: np.ndarray) -> np.ndarray:
    """Frames (tokens,) to (tokens, 3) uint16, the later states taking what is left over."""
    state_frames = np.empty((len(length), STATES), np.uint16)
    for state in range(STATES):
        state_frames[:, state] = (length + state) // STATES
    return state_frames


def to_tokens(alignment: Alignment, phone_of_symbol: np.ndarray, num_frames: np.ndarray, frame_shift: float) -> Tokens:
    """Times rounded to frames and clipped to each key's `num_frames`. Phones that are left with no frame go."""
    phones = alignment.phones
    limit = np.repeat(num_frames, phones.counts)
    start, end = (np.rint(times / frame_shift).clip(0, limit).astype(np.int32) for times in (phones.start, phones.end))
    length = np.minimum(end - start, MOST_FRAMES)
    state_frames = thirds(length)
    if (states := alignment.states) is not None and len(states.start):
        # Each key's frames are moved past those of the keys before it, so that one search serves them all.
        base = offsets_of(num_frames + 1)[:-1]
        entries = np.rint(states.start / frame_shift).clip(0, np.repeat(num_frames, states.counts)).astype(np.int64)
        entries += np.repeat(base, states.counts)
        moved = start + np.repeat(base, phones.counts)
        first = np.searchsorted(entries, moved)
        # Any other number of states, as in silence, a chain model or HTS, leaves the thirds.
        usual = np.flatnonzero(np.searchsorted(entries, moved + length) - first == STATES)
        first, moved = first[usual], moved[usual]
        edges = [moved, entries[first + 1], entries[first + 2], moved + length[usual]]
        for state in range(STATES):
            state_frames[usual, state] = edges[state + 1] - edges[state]
    return Tokens(phones.offsets, phone_of_symbol[phones.label], start, state_frames).where(length > 0)
