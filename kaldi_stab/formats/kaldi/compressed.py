"""The inner loop of Kaldi's one-byte compressed matrices."""

import numpy as np

from kaldi_stab.compiled import compiled


# It is over in microseconds, less than handing the interpreter to another thread would take.
@compiled()
def expand(body: np.ndarray, least: float, extent: float, rows: int, columns: int) -> np.ndarray:
    """A CM record's bytes, after its header, to floats (rows, columns).

    They hold four uint16 quantiles for each column, then each column's bytes, which are linear between those.
    """
    matrix = np.empty((rows, columns), np.float32)
    quantiles, values = np.empty(4, np.float32), np.empty(256, np.float32)
    for column in range(columns):
        for index in range(4):
            at = 8 * column + 2 * index
            quantiles[index] = least + extent / 65535 * (body[at] + 256.0 * body[at + 1])
        low, lower, upper, high = quantiles[0], quantiles[1], quantiles[2], quantiles[3]
        for step in range(64):
            values[step] = low + (lower - low) * step * (1 / 64)
            values[192 + step] = upper + (high - upper) * step * (1 / 63)
        for step in range(128):
            values[64 + step] = lower + (upper - lower) * step * (1 / 128)
        codes = body[8 * columns + column * rows :]
        for row in range(rows):
            matrix[row, column] = values[codes[row]]
    return matrix
