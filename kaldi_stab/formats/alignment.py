"""The alignment type that every reader gives and every writer takes."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Level:
    """The intervals of one level (words, phones or states) for every key, in time order within a key."""

    offsets: np.ndarray  # (keys + 1,) int64: key k owns rows offsets[k]:offsets[k + 1]
    start: np.ndarray  # (rows,) float64 seconds
    end: np.ndarray  # (rows,) float64 seconds
    label: np.ndarray  # (rows,) int32 index into symbols
    symbols: tuple[str, ...]
    score: np.ndarray | None = None  # (rows,) float64, NaN where a row has none


@dataclass(frozen=True)
class Alignment:
    """Timed labels for some utterances or recordings, named by `keys`.

    State symbols are the emitting state's number within its phone, counted from "0".
    """

    keys: tuple[str, ...]
    phones: Level
    words: Level | None = None
    states: Level | None = None
