"""Makes any features alike: speaker means off, principal components, frames of 10 ms, deltas, and LDA."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kaldi_stab.acoustic.speech import FRAME_SHIFT, Speech
from kaldi_stab.features.deltas import delta_filters, normalise_and_filter
from kaldi_stab.features.pipeline import CEPSTRA

DIM = 3 * CEPSTRA  # always, so that the scoring loops have a fixed length; narrower features are padded with zeros
_BATCH_FRAMES = 8192
_LDA_FRAMES = 200_000
_RIDGE = 1e-4
_LEAST_STATE_FRAMES = 10


@dataclass(frozen=True)
class FrontEnd:
    stored_dim: int
    stored_shift: float  # seconds
    projection: np.ndarray  # (static columns, K) float32, to principal components of unit variance
    transform: np.ndarray  # (3K, DIM) float32, from those and their deltas

    @property
    def repeats(self) -> int:
        """Long frames are repeated, or three states would not fit in a short phone."""
        return max(1, round(self.stored_shift / FRAME_SHIFT))

    @property
    def frame_shift(self) -> float:
        return self.stored_shift / self.repeats

    def project(self, matrix: np.ndarray, speaker_mean: np.ndarray) -> np.ndarray:
        """One utterance's stored frames (T, stored_dim), to its principal components (T × repeats, K)."""
        static = len(self.projection)
        components = matrix[:, :static] @ self.projection
        components -= speaker_mean[:static] @ self.projection
        return components if self.repeats == 1 else components.repeat(self.repeats, axis=0)

    def apply(self, components: Speech) -> Speech:
        """Principal components, to the frames that the model scores."""
        frames = np.empty((len(components.frames), DIM), np.float32)
        done = 0
        for batch in components.batches(_BATCH_FRAMES):
            np.matmul(_with_deltas(batch), self.transform, out=frames[done : done + len(batch.frames)])
            done += len(batch.frames)
        return replace(components, frames=frames)

    def with_lda(self, components: Speech) -> Self:
        """With the transform that best tells the aligned monophone states apart."""
        step = 1 + len(components.frames) // _LDA_FRAMES
        batches = components.batches(_BATCH_FRAMES)
        frames = np.concatenate([_with_deltas(batch)[::step] for batch in batches])
        states = np.concatenate([batch.frame_states()[::step] for batch in batches])
        return replace(self, transform=_padded(_lda(frames, states)))


def plain_transform(components: int) -> np.ndarray:
    """Until there is an alignment: the first 13 components and their deltas, scaled to about unit variance."""
    gains = np.linalg.norm(delta_filters(2, 2), axis=1)
    columns = np.diag(np.repeat(1 / gains, components))
    is_kept = np.tile(np.arange(components) < CEPSTRA, 3)
    return _padded(columns[:, is_kept])


def kept_components(static_dim: int) -> int:
    """Cepstra keep all of theirs. Wider features keep more than 13, for LDA to choose among."""
    return int(np.clip(static_dim // 4, 24, 64))


def _with_deltas(components: Speech) -> np.ndarray:
    shape = len(components.rows), components.frames.shape[1]
    means, scales = np.zeros(shape, np.float32), np.ones(shape, np.float32)
    frames, _ = normalise_and_filter(components.frames, components.offsets, means, scales, delta_filters(2, 2))
    return frames


def _lda(frames: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """(T, D) and (T,), where -1 is no class, to (D, up to DIM). Classes then have unit variance on average."""
    order = np.argsort(classes, kind="stable")[np.count_nonzero(classes < 0) :]
    frames = frames[order]
    frames -= frames.mean(axis=0)
    _, first, counts = np.unique(classes[order], return_index=True, return_counts=True)
    sums = np.add.reduceat(frames, first, dtype=np.float64)
    between = sums.T / (counts + _LEAST_STATE_FRAMES) @ sums / len(frames)
    within = frames.T @ frames / len(frames) - between
    whitener = np.linalg.inv(np.linalg.cholesky(within + _RIDGE * np.eye(len(within)))).T
    _, axes = np.linalg.eigh(whitener.T @ between @ whitener)
    return whitener @ axes[:, ::-1][:, :DIM]


def _padded(transform: np.ndarray) -> np.ndarray:
    padding = DIM - transform.shape[1]
    return np.ascontiguousarray(np.pad(transform, ((0, 0), (0, padding))), np.float32)
