"""Kaldi's resampler, a windowed sinc, as a few matrix products."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

_ZERO_CROSSINGS = 6
_CUTOFF = 0.99  # of the lower Nyquist frequency
_LEAST_PERIOD = 160  # output samples; a longer period than the filter lets the products read the input in place
_BAND = 32  # output samples that one product makes in each period


class _Filter(NamedTuple):
    """The weights repeat with a period of `inputs` samples in and `outputs` samples out."""

    inputs: int
    outputs: int
    reach: int  # input samples on each side of an output sample
    bands: list[tuple[int, np.ndarray]]  # the first input in the padded period, and (inputs, outputs) weights


def resample(samples: np.ndarray, rate: int, new_rate: int) -> np.ndarray:
    """(samples,) to (new samples,), as Kaldi's --allow-downsample and --allow-upsample do."""
    if rate == new_rate or not len(samples):
        return samples
    inputs, outputs, reach, bands = _filter(rate, new_rate)
    count = -(-len(samples) * new_rate // rate)
    periods = -(-count // outputs)
    padded = np.zeros(periods * inputs + 2 * reach + 1, np.float32)
    padded[reach : reach + len(samples)] = samples
    windows = sliding_window_view(padded, inputs + 2 * reach + 1)[::inputs]
    resampled = np.empty((periods, outputs), np.float32)
    for band, (first, weights) in enumerate(bands):
        resampled[:, band * _BAND : (band + 1) * _BAND] = windows[:, first : first + len(weights)] @ weights
    return resampled.ravel()[:count]


@lru_cache(maxsize=16)
def _filter(rate: int, new_rate: int) -> _Filter:
    common = math.gcd(rate, new_rate)
    repeats = -(-_LEAST_PERIOD * common // new_rate)
    inputs, outputs = repeats * rate // common, repeats * new_rate // common
    bandwidth = _CUTOFF * min(rate, new_rate)
    reach = math.ceil(_ZERO_CROSSINGS * rate / bandwidth)
    bands = []
    for low in range(0, outputs, _BAND):
        centres = reach + np.arange(low, min(low + _BAND, outputs)) * rate / new_rate
        first, last = int(centres[0]) - reach, math.ceil(centres[-1]) + reach
        crossings = (np.arange(first, last + 1)[:, None] - centres) * bandwidth / rate
        window = (1 + np.cos(np.pi * crossings / _ZERO_CROSSINGS)) / 2 * (np.abs(crossings) < _ZERO_CROSSINGS)
        bands.append((first, (np.sinc(crossings) * window * bandwidth / rate).astype(np.float32)))
    return _Filter(inputs, outputs, reach, bands)
