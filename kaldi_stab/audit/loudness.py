"""How loud each frame was, read back from filterbanks or cepstra, and the marks that noise and clipping leave on it."""

from dataclasses import dataclass

import numpy as np

_FILTERBANK_CORRELATION = 0.35  # between two channels, on average. Cepstra and embeddings have almost none.
_LEAST_PERSISTENCE = 0.6  # the correlation of a loudness coefficient with itself 40 ms later
_MOST_CEPSTRA = 80
_ENERGY_SCALE = 0.5  # log energy varies much less than liftered cepstra do, and c0 as much
_UNLIFTERED_DECAY = 0.35  # of the deviations, from the first cepstra to the tenth
# Kaldi's and HTK's defaults. Other values blur the estimate of the power, for every utterance alike.
_MEL_BANDS, _LIFTER, _PREEMPHASIS, _LOW_HZ, _NYQUIST_HZ = 23, 22, 0.97, 20, 8000
_DIGITAL_SILENCE = 18.0  # below the peak in natural log power, which is 78 dB
_AMPLE_RANGE = 10.0  # 43 dB. Cleaner recordings do not make the rest noisy.
_LEAST_LOUD_FRAMES = 16


@dataclass(frozen=True)
class Loudness:
    to_bands: np.ndarray  # (static dims, bands) float32, from features to log powers
    gains: np.ndarray  # (bands,) float32, which undo the pre-emphasis

    def levels(self, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(T, dims) to the mean log power of the bands, and the log power of the waveform, each (T,)."""
        bands = matrix[:, : len(self.to_bands)] @ self.to_bands
        powers = np.exp(bands - bands.max())
        return bands.mean(axis=1), np.log(powers @ self.gains + np.float32(1e-30))


def find_loudness(correlation: np.ndarray, persistence: np.ndarray, scale: np.ndarray) -> Loudness | None:
    """From the static coefficients' correlations (D, D), own correlations 40 ms apart (D,) and deviations (D,)."""
    dims = len(scale)
    if correlation.mean() - 1 / dims > _FILTERBANK_CORRELATION:
        return Loudness(np.eye(dims, dtype=np.float32), _deemphasis(dims))
    # Kaldi stores the energy or c0 first, and HTK last.
    column = 0 if persistence[0] >= persistence[-1] else dims - 1
    if persistence[column] < _LEAST_PERSISTENCE or not 4 < dims <= _MOST_CEPSTRA:
        return None
    others = np.delete(scale, column)[:12]
    is_liftered = others[-4:].mean() > _UNLIFTERED_DECAY * others[:2].mean()
    if scale[column] < _ENERGY_SCALE * others[:4].mean():
        return Loudness(np.eye(dims, dtype=np.float32)[:, [column]], np.ones(1, np.float32))
    bands, order = max(_MEL_BANDS, dims), np.arange(dims)
    cosines = np.sqrt(2 / bands) * np.cos(np.pi * np.outer(order, np.arange(bands) + 0.5) / bands)
    cosines[0] /= np.sqrt(2)
    if is_liftered:
        lifter = 1 + _LIFTER / 2 * np.sin(np.pi * order / _LIFTER)
        cosines /= lifter[:, None]
    return Loudness(np.roll(cosines, -(column > 0), axis=0).astype(np.float32), _deemphasis(bands))


def _deemphasis(bands: int) -> np.ndarray:
    mels = np.linspace(np.log1p(_LOW_HZ / 700), np.log1p(_NYQUIST_HZ / 700), bands + 2)[1:-1]
    angles = np.pi * 700 * np.expm1(mels) / _NYQUIST_HZ
    return (np.abs(1 - _PREEMPHASIS * np.exp(1j * angles)) ** -2).astype(np.float32)


def is_recorded(levels: np.ndarray) -> np.ndarray:
    """(T,) False for digital silence, which an editor or a codec put there, and which is no sign of a quiet room."""
    is_blank = levels < levels.max() - _DIGITAL_SILENCE
    if not is_blank.any():
        return ~is_blank
    # The windows of the frames beside it are partly blank.
    is_clear = np.convolve(is_blank, np.ones(7))[3:-3] == 0
    return is_clear if is_clear.any() else ~is_blank


def smoothed(levels: np.ndarray) -> np.ndarray:
    """(T,) with each frame averaged with its neighbours."""
    means = levels.copy()
    means[1:-1] = (levels[:-2] + levels[1:-1] + levels[2:]) / 3
    return means


def typical_level(levels: np.ndarray) -> float:
    """Midway between the quiet frames and the loud, whatever share of them is speech."""
    ordered = np.sort(levels)
    return (ordered[len(levels) // 20] + ordered[-1 - len(levels) // 20]) / 2


def dynamic_range(levels: np.ndarray) -> float:
    """From the quietest frames to the loudest. Noise fills the quiet ones, and so narrows it."""
    ordered = np.sort(levels)
    edge = min(len(levels) // 50, 10)
    return min(ordered[-1 - edge] - ordered[edge], _AMPLE_RANGE)


def peak_spread(powers: np.ndarray) -> float:
    """How much the louder half of the speech varies in log power. Clipping holds it all at one ceiling.

    It is the geometric mean of that half's range and of its median change in 3 frames. NaN if there is too little.
    """
    ordered = np.sort(powers)[::-1]
    middle = (ordered[len(powers) // 50] + ordered[-1 - len(powers) // 20]) / 2
    loud = np.count_nonzero(powers > middle) // 2
    if loud < _LEAST_LOUD_FRAMES:
        return np.nan
    before, after = powers[:-3], powers[3:]
    loudest = np.argsort(-np.minimum(before, after))[:loud]
    change = np.sort(np.abs(after - before)[loudest])[loud // 2]
    return np.sqrt(change * (ordered[loud // 16] - ordered[loud]))
