"""The inner loop of Kaldi's one-byte compressed matrices."""

import numpy as np
from numba import njit


@njit(cache=True, nogil=True)
def expand(codes: np.ndarray, p0: np.ndarray, p25: np.ndarray, p75: np.ndarray, p100: np.ndarray) -> np.ndarray:
    """Bytes (columns, rows) to floats (rows, columns), linear between each column's quantiles (columns, 1)."""
    columns, rows = codes.shape
    matrix = np.empty((rows, columns), np.float32)
    values = np.empty(256, np.float32)
    for column in range(columns):
        low, lower, upper, high = p0[column, 0], p25[column, 0], p75[column, 0], p100[column, 0]
        for step in range(64):
            values[step] = low + (lower - low) * step * (1 / 64)
            values[192 + step] = upper + (high - upper) * step * (1 / 63)
        for step in range(128):
            values[64 + step] = lower + (upper - lower) * step * (1 / 128)
        for row in range(rows):
            matrix[row, column] = values[codes[column, row]]
    return matrix
