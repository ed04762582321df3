"""Lists of different lengths, held end to end in one array beside the offsets at which each begins."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

BATCH_ROWS = 200_000


def offsets_of(counts: np.ndarray | Sequence[int]) -> np.ndarray:
    """(n,) sizes to (n + 1,) bounds."""
    return np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])


def ranges(first: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """`arange(first[i], first[i] + counts[i])` for every i, joined."""
    offsets = offsets_of(counts)
    return np.arange(offsets[-1]) + np.repeat(first - offsets[:-1], counts)


def batch_bounds(sizes: np.ndarray, size: int | None = None) -> Iterator[tuple[int, int]]:
    """Cut items of the given sizes into consecutive batches of about `size`, or else BATCH_ROWS."""
    batch = offsets_of(sizes)[:-1] // (size or BATCH_ROWS)
    return pairwise([*np.flatnonzero(np.diff(batch, prepend=-1)).tolist(), len(sizes)])
