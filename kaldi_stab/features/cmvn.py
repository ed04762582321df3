"""Kaldi's CMVN statistics: sums then the count, over sums of squares then zero."""

import numpy as np


def cmvn_statistics(frames: np.ndarray) -> np.ndarray:
    """(T, D) to (2, D + 1) float64. A speaker's statistics are the sum of their utterances'."""
    frames = frames.astype(np.float64)
    return np.array([[*frames.sum(axis=0), len(frames)], [*np.square(frames).sum(axis=0), 0.0]])
