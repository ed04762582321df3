"""Kaldi's deltas."""

from functools import cache

import numpy as np

from kaldi_stab.compiled import compiled

_BLOCK = 128  # frames filtered at a time, which stay in the fastest cache


@cache
def delta_filters(order: int, window: int) -> np.ndarray:
    """(order + 1, 2 * order * window + 1): the weights on neighbouring static frames, for each order from 0."""
    ramp = np.arange(-window, window + 1.0)
    filters = [np.ones(1)]
    for _ in range(order):
        filters.append(np.convolve(filters[-1], ramp / (ramp @ ramp)))
    return np.array([np.pad(weights, order * window - len(weights) // 2) for weights in filters], np.float32)


@compiled(fastmath={"contract", "reassoc"})
def normalise_and_filter(
    static: np.ndarray, offsets: np.ndarray, means: np.ndarray, scales: np.ndarray, filters: np.ndarray
) -> tuple[np.ndarray, int]:
    """Utterances end to end (T, D), with a mean and scale each (n, D), to (T, filters * D). Edge frames are repeated.

    Also gives the first utterance that holds a value that is not finite, or -1.
    """
    dim, reach = static.shape[1], filters.shape[1] // 2
    out = np.empty((len(static), len(filters) * dim), np.float32)
    padded, filtered = np.empty((_BLOCK + 2 * reach, dim), np.float32), np.empty((_BLOCK, dim), np.float32)
    # Flat, a filter is a few long loops that vectorise whatever the dimension.
    flat, sums = padded.reshape(-1), filtered.reshape(-1)
    for utt in range(len(means)):
        first, last, energy = offsets[utt], offsets[utt + 1], np.float32(0)
        for start in range(first, last, _BLOCK):
            frames = min(_BLOCK, last - start)
            for row in range(frames + 2 * reach):
                source = min(max(start + row - reach, first), last - 1)
                for column in range(dim):
                    padded[row, column] = (static[source, column] - means[utt, column]) * scales[utt, column]
            for i in range((frames + 2 * reach) * dim):
                energy += flat[i] * flat[i]
            for order in range(len(filters)):
                sums[:] = 0
                for tap in range(filters.shape[1]):
                    weight, shifted = filters[order, tap], flat[tap * dim :]
                    if weight != 0:
                        for i in range(frames * dim):
                            sums[i] += weight * shifted[i]
                target = out[start : start + frames, order * dim :]
                for row in range(frames):
                    for column in range(dim):
                        target[row, column] = filtered[row, column]
        if not np.isfinite(energy):
            return out, utt
    return out, -1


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
