"""The true time between a data directory's frames.

Kaldi steps by a whole number of samples, and steps/make_mfcc.sh then writes the step in whole milliseconds. So
12.5 ms becomes 0.012, and 220 samples at 22,050 Hz become 0.01.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from kaldi_stab.formats.kaldi.options import read_config

FEATURE_CONFIGS = ("mfcc.conf", "fbank.conf", "plp.conf")
_ROUND_SHIFTS = (0.005, 0.008, 0.01, 0.0125, 0.016, 0.02, 0.025, 0.03, 0.04)
_RATES = (16000, 22050, 11025, 44100, 24000, 48000)  # whose steps include those of 8 and 32 kHz
_MILLISECOND = 0.001
_WINDOW = 0.025  # Kaldi's default
_LONGEST_WINDOW = 0.032
_SLACK = 0.0002  # for durations that were written to a few figures
_MOST = 0.9  # of the utterances, which must agree

Timed = list[tuple[float, int]]  # utterances' seconds and frames


def round_frame_shift(estimate: float) -> float:
    """The usual frame shift that an estimate is near, or the estimate to two figures."""
    nearest = min(_ROUND_SHIFTS, key=lambda shift: abs(shift - estimate))
    return nearest if abs(estimate / nearest - 1) < 0.08 else float(f"{estimate:.2g}")


def true_frame_shift(stated: float, conf: Path, timed: Timed) -> float:
    """The stated shift if it explains the frame counts, and otherwise one that does and was rounded to it.

    The options saved in the folder `conf` are tried first. With no frame counts to test them on, they decide.
    """
    for shift in _configured_shifts(conf):
        if _rounds_to(shift, stated) and (not timed or _leaves_one_window(shift, timed, math.inf)):
            return shift
    if not timed or _leaves_one_window(stated, timed, _LONGEST_WINDOW):
        return stated
    best = max(_shifts_near(stated), key=lambda shift: _predicted(shift, timed), default=stated)
    return best if _predicted(best, timed) >= _MOST * len(timed) else stated


def _rounds_to(shift: float, stated: float) -> bool:
    return stated - 1 / 8000 < shift < stated + _MILLISECOND - 1e-9


def _configured_shifts(conf: Path) -> Iterator[float]:
    for name in FEATURE_CONFIGS:
        # A config that is absent or makes no sense is no evidence, and the frame counts remain.
        with suppress(OSError, ValueError, ArithmeticError):
            options = {option.name: (option.value or "").partition("#")[0] for option in read_config(conf / name)}
            rate = float(options.get("sample-frequency", 16000))
            yield int(rate * float(options.get("frame-shift", 10)) / 1000) / rate


def _shifts_near(stated: float) -> list[float]:
    """Whole numbers of samples at the usual rates. Those that a round number of milliseconds gives come first."""
    round_steps = [(stated + extra * _MILLISECOND, rate) for extra in (0, 0.5) for rate in _RATES]
    shifts = [int(seconds * rate + 1e-6) / rate for seconds, rate in round_steps]
    for rate in _RATES:
        shifts += [samples / rate for samples in range(int(stated * rate), int((stated + _MILLISECOND) * rate) + 1)]
    return [shift for shift in shifts if shift > 0 and _rounds_to(shift, stated)]


def _leaves_one_window(shift: float, timed: Timed, longest_window: float) -> bool:
    """Whether the time that the frames leave over is the same in most utterances, as an analysis window's is."""
    left_over = sorted(seconds - frames * shift for seconds, frames in timed)
    outliers = int(len(left_over) * (1 - _MOST) / 2)
    least, most = left_over[outliers], left_over[-1 - outliers]
    return least >= -shift - _SLACK and most <= longest_window + _SLACK and most - least <= shift + _SLACK


def _predicted(shift: float, timed: Timed) -> int:
    """How many of the frame counts Kaldi would give at this shift, with --snip-edges true or with it false."""
    left_over = [seconds - frames * shift for seconds, frames in timed]
    middles = (_WINDOW - shift / 2, 0.0)
    return max(sum(abs(left - middle) <= shift / 2 + _SLACK for left in left_over) for middle in middles)
