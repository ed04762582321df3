"""What the checks found, on one scale: 0 is usual, and FLAG_SCORE or more is flagged."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Self

import numpy as np

FLAG_SCORE = 5.0
CERTAIN_SCORE = 20.0  # also the highest
_STEEPNESS = 6


class Fault(Enum):
    DEAD = auto()
    CLIPPING = auto()
    NOISE = auto()
    COPY = auto()
    OTHER_SPEAKER = auto()
    UNLIKE_SPEAKER = auto()
    NO_TRANSCRIPT = auto()
    UNALIGNABLE = auto()
    OTHER_TRANSCRIPT = auto()
    WORDS_MISSING = auto()
    WRONG_WORD = auto()
    # These are faults of an alignment that the user gave.
    NOT_IN_ALIGNMENT = auto()
    PAST_THE_FRAMES = auto()
    NO_SPEECH_ALIGNED = auto()
    PHONES_DO_NOT_FIT = auto()
    SHIFTED = auto()


@dataclass(frozen=True)
class Finding:
    fault: Fault
    name: str = ""  # the word, or the other utterance or speaker
    span: tuple[float, float] | None = None  # seconds into the utterance
    amount: float | None = None  # the share of clipped samples, or the seconds by which an alignment is late


@dataclass(frozen=True)
class Check:
    scores: np.ndarray  # (rows,)
    findings: dict[int, Finding]  # for each flagged row

    @classmethod
    def of(cls, scores: np.ndarray, finding: Finding | Callable[[int], Finding]) -> Self:
        scores = np.nan_to_num(scores).clip(0, CERTAIN_SCORE)
        flagged = np.flatnonzero(scores >= FLAG_SCORE).tolist()
        return cls(scores, {row: finding if isinstance(finding, Finding) else finding(row) for row in flagged})

    @classmethod
    def certain(cls, is_faulty: np.ndarray, fault: Fault) -> Self:
        return cls.of(CERTAIN_SCORE * is_faulty, Finding(fault))

    @classmethod
    def join(cls, checks: Sequence[Self]) -> Self:
        """A row gets its highest score, and the finding of the first check that flags it."""
        findings: dict[int, Finding] = {}
        for check in reversed(checks):
            findings |= check.findings
        return cls(np.max([check.scores for check in checks], axis=0), findings)

    @property
    def flagged(self) -> np.ndarray:
        return self.scores >= FLAG_SCORE


def toward_limit(progress: np.ndarray) -> np.ndarray:
    """Scores from a measure that is 0 where usual and 1 at its limit.

    Short of the limit they fall away quickly, as somewhat noisy audio or an odd voice is no fault at all.
    """
    progress = np.nan_to_num(progress).clip(0, CERTAIN_SCORE)
    return FLAG_SCORE * np.where(progress < 1, progress**_STEEPNESS, progress)


def robust_scores(values: np.ndarray, usable: np.ndarray, least_deviation: float = 0.0) -> np.ndarray:
    """Deviations above the median of the usable values, by their median absolute deviation. 0 for the others."""
    if not usable.any():
        return np.zeros(len(values))
    offsets = values - np.median(values[usable])
    deviation = max(1.4826 * np.median(np.abs(offsets[usable])), least_deviation)
    return np.where(usable, offsets / deviation, 0.0) if deviation > 0 else np.zeros(len(values))
