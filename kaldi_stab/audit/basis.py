"""A few directions in which any kind of stored features can be compared, found from a small sample of the corpus."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kaldi_stab.audit.loudness import Loudness, find_loudness
from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.corpus.shard import Stored, not_finite
from kaldi_stab.features.deltas import count_static

DIRECTIONS = 13
_PROBED_UTTERANCES = 60
_PROBED_FRAMES = 500  # of each
_LAG_SECONDS = 0.04  # longer than an analysis window, so that noise is unrelated to itself at this lag


@dataclass(frozen=True)
class Basis:
    # Within an utterance, the projections are uncorrelated and have variance 1. The slowest comes first.
    axes: np.ndarray  # (stored dims, directions) float32
    loudness: Loudness | None  # None for features that do not hold it, such as embeddings
    frame_shift: float

    def frames_in(self, seconds: float) -> int:
        return max(1, round(seconds / self.frame_shift))


def find_basis(corpus: Corpus) -> Basis:
    rows = np.flatnonzero(corpus.num_frames > 0)
    rows = rows[:: 1 + len(rows) // _PROBED_UTTERANCES]
    probes = [matrix[:_PROBED_FRAMES].astype(np.float64) for matrix in finite_matrices(stored_rows(corpus, rows))]
    probes = list(map(_without_repeats, probes))
    dims, static = probes[0].shape[1], count_static(np.vstack(probes))
    probes = [probe[:, :static] - probe[:, :static].mean(axis=0) for probe in probes]
    frames = np.vstack(probes)
    scale = frames.std(axis=0)
    scale[scale == 0] = 1
    frames /= scale

    lag = max(1, round(_LAG_SECONDS / corpus.data.frame_shift))
    correlation = frames.T @ frames / len(frames)
    lagged = frames[:-lag].T @ frames[lag:] / len(frames)
    lagged = (lagged + lagged.T) / 2

    variances, components = np.linalg.eigh(correlation)
    whitening = components[:, -DIRECTIONS:] / np.sqrt(variances[-DIRECTIONS:].clip(1e-6))
    _, fastest_first = np.linalg.eigh(whitening.T @ lagged @ whitening)
    axes = np.zeros((dims, whitening.shape[1]), np.float32)
    axes[:static] = whitening @ fastest_first[:, ::-1] / scale[:, None]
    return Basis(axes, find_loudness(correlation, np.diag(lagged), scale), corpus.data.frame_shift)


def _without_repeats(matrix: np.ndarray) -> np.ndarray:
    """Digital silence repeats one frame, far from all the others."""
    changes = (matrix[1:] != matrix[:-1]).any(axis=1)
    return matrix[1:-1][changes[1:] & changes[:-1]] if (changes[1:] & changes[:-1]).any() else matrix


def stored_rows(corpus: Corpus, rows: np.ndarray) -> Stored:
    return corpus.features.stored([corpus.utts[row] for row in rows.tolist()])


def finite_matrices(stored: Stored) -> Iterator[np.ndarray]:
    """Each utterance's features as they are on disk, as (T, D) float32."""
    for utt, matrix in zip(stored.utts, stored.matrices(), strict=True):
        if not np.isfinite(matrix.sum()):
            raise not_finite(stored.scp, utt)
        yield np.ascontiguousarray(matrix, np.float32)
