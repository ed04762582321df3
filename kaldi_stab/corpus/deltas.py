"""Kaldi's deltas."""

from functools import cache

import numpy as np
from numba import njit


@cache
def delta_filters(order: int, window: int) -> np.ndarray:
    """(order + 1, 2 * order * window + 1): the weights on neighbouring static frames, for each order from 0."""
    ramp = np.arange(-window, window + 1.0)
    filters = [np.ones(1)]
    for _ in range(order):
        filters.append(np.convolve(filters[-1], ramp / (ramp @ ramp)))
    return np.array([np.pad(weights, order * window - len(weights) // 2) for weights in filters], np.float32)


@njit(cache=True, nogil=True, fastmath={"contract", "reassoc"})
def normalise_and_filter(
    static: np.ndarray, mean: np.ndarray, scale: np.ndarray, filters: np.ndarray, out: np.ndarray
) -> bool:
    """Fills `out` (T, filters * D) from `static` (T, D), repeating the edge frames. False if a value is not finite."""
    frames, dim = static.shape
    reach = filters.shape[1] // 2
    padded = np.empty((frames + 2 * reach, dim), np.float32)
    for row in range(len(padded)):
        frame = static[min(max(row - reach, 0), frames - 1)]
        for column in range(dim):
            padded[row, column] = (frame[column] - mean[column]) * scale[column]
    # Flat, a filter is a few long loops that vectorise whatever the dimension.
    flat, filtered = padded.ravel(), np.empty(frames * dim, np.float32)
    for order in range(len(filters)):
        filtered[:] = 0
        for tap in range(filters.shape[1]):
            weight, shifted = filters[order, tap], flat[tap * dim :]
            if weight != 0:
                for i in range(len(filtered)):
                    filtered[i] += weight * shifted[i]
        for row in range(frames):
            source, target = filtered[row * dim :], out[row, order * dim :]
            for column in range(dim):
                target[column] = source[column]
    energy = np.float32(0)
    for i in range(len(flat)):
        energy += flat[i] * flat[i]
    return np.isfinite(energy)


def count_static(frames: np.ndarray) -> int:
    """How many of the columns of (T, D) are static: fewer than D when the next ones are their deltas."""
    slope = frames[3:-1] - frames[1:-3] + 2 * (frames[4:] - frames[:-4])
    for blocks in (3, 2, 4):
        width, left_over = divmod(frames.shape[1], blocks)
        if not left_over and len(slope) > 10:
            ours, theirs = slope[:, :width], frames[2:-2, width : 2 * width]
            cosine = (ours * theirs).sum(0) / (np.linalg.norm(ours, axis=0) * np.linalg.norm(theirs, axis=0) + 1e-20)
            if np.median(cosine) > 0.7:
                return width
    return frames.shape[1]
