"""Kaldi's MFCCs, computed for many frames at once, and the mfcc.conf that sets them."""

import threading
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from kaldi_stab.errors import InputError
from kaldi_stab.formats.kaldi.options import Option, apply_options

_WINDOWS = ("povey", "hamming", "hanning", "rectangular", "sine", "blackman")
# Further options of compute-mfcc-feats, which a config may state at Kaldi's defaults.
_NEUTRAL = {"vtln-warp": 1.0, "vtln-low": 100.0, "vtln-high": -500.0, "subtract-mean": False, "min-duration": 0.0}
_WITHOUT_EFFECT = ("vtln-low", "vtln-high")  # at a warp of 1
_BLOCK = 320  # frames that fit the processor's cache
_BANDS = 3
_TINY = float(np.finfo(np.float32).eps)


@dataclass(frozen=True)
class MfccConfig:
    """The options of compute-mfcc-feats, with its defaults but for two: no dither, and downsampling allowed."""

    sample_frequency: float = 16000.0
    allow_downsample: bool = True
    allow_upsample: bool = False
    dither: float = 0.0
    frame_shift: float = 10.0
    frame_length: float = 25.0
    snip_edges: bool = True
    preemphasis_coefficient: float = 0.97
    remove_dc_offset: bool = True
    window_type: str = "povey"
    num_mel_bins: int = 23
    low_freq: float = 20.0
    high_freq: float = 0.0
    num_ceps: int = 13
    cepstral_lifter: float = 22.0
    use_energy: bool = True
    raw_energy: bool = True
    energy_floor: float = 0.0
    htk_compat: bool = False
    blackman_coeff: float = 0.42
    round_to_power_of_two: bool = True
    channel: int = -1

    def overruled_by(self, options: Iterable[Option]) -> Self:
        values = apply_options(options, self._options() | _NEUTRAL)
        for name, neutral in _NEUTRAL.items():
            if values.pop(name) != neutral and name not in _WITHOUT_EFFECT:
                raise InputError(f"In the MFCC options, --{name} can only be {str(neutral).lower()}. Remove it.")
        return type(self)(**{name.replace("-", "_"): value for name, value in values.items()})

    def lines(self) -> list[str]:
        return [f"--{name}={str(value).lower()}" for name, value in self._options().items()]

    def _options(self) -> dict[str, object]:
        return {name.replace("_", "-"): value for name, value in vars(self).items()}

    @property
    def shift_samples(self) -> int:
        return int(self.sample_frequency * self.frame_shift / 1000)

    @property
    def window_samples(self) -> int:
        return int(self.sample_frequency * self.frame_length / 1000)

    @property
    def fft_size(self) -> int:
        return 1 << (self.window_samples - 1).bit_length() if self.round_to_power_of_two else self.window_samples

    @property
    def top_freq(self) -> float:
        return self.high_freq if self.high_freq > 0 else self.sample_frequency / 2 + self.high_freq

    @property
    def step(self) -> float:
        """The true frame shift in seconds. Kaldi rounds it down to whole samples, to 9.98 ms at 22,050 Hz."""
        return self.shift_samples / self.sample_frequency

    def check(self) -> None:
        nyquist, top = self.sample_frequency / 2, self.top_freq
        rules = {
            "--sample-frequency must be from 1000 to 768000": 1000 <= self.sample_frequency <= 768_000,
            "--frame-shift and --frame-length must be from 1 to 500": 1 <= self.frame_shift <= 500
            and 2 <= self.frame_length <= 500,
            "--num-mel-bins must be from 3 to 1000": 3 <= self.num_mel_bins <= 1000,
            "--num-ceps must be from 1 to --num-mel-bins": 1 <= self.num_ceps <= self.num_mel_bins,
            f"--low-freq and --high-freq must rise within 0 to {nyquist:g} Hz": 0 <= self.low_freq < top <= nyquist,
            "--preemphasis-coefficient must be from 0 to 1": 0 <= self.preemphasis_coefficient <= 1,
            f"--window-type must be one of {', '.join(_WINDOWS)}": self.window_type in _WINDOWS,
        }
        if broken := [rule for rule, holds in rules.items() if not holds]:
            raise InputError(f"In the MFCC options, {broken[0]}.")
        if not _mel_banks(self).any(axis=0).all():
            raise InputError("In the MFCC options, some mel bins are empty. Lower --num-mel-bins.")


class _Filters(NamedTuple):
    window: np.ndarray  # (window samples,)
    bands: list[tuple[slice, np.ndarray]]  # the columns of the spectrum that a few mel bins cover, and their weights
    cosines: np.ndarray  # (mel bins, num_ceps), the liftered DCT


@cache
def _filters(config: MfccConfig) -> _Filters:
    # numpy keeps to single precision only in a normalised FFT, so the window makes up for that factor.
    window = _window(config) * config.fft_size
    # The spectrum has a column for each real and each imaginary part. Most weights are zero, and bands leave those out.
    banks = np.repeat(_mel_banks(config), 2, axis=0).astype(np.float32)
    bands = []
    for weights in np.array_split(banks, _BANDS, axis=1):
        used = np.flatnonzero(weights.any(axis=1))
        columns = slice(used[0], used[-1] + 1)
        bands.append((columns, weights[columns].copy()))
    return _Filters(window.astype(np.float32), bands, _liftered_dct(config).astype(np.float32))


def _window(config: MfccConfig) -> np.ndarray:
    angle = np.linspace(0, 2 * np.pi, config.window_samples)
    hanning = 0.5 - 0.5 * np.cos(angle)
    windows = {
        "povey": hanning**0.85,
        "hanning": hanning,
        "hamming": 0.54 - 0.46 * np.cos(angle),
        "sine": np.sin(angle / 2),
        "rectangular": np.ones_like(angle),
        "blackman": config.blackman_coeff - 0.5 * np.cos(angle) + (0.5 - config.blackman_coeff) * np.cos(2 * angle),
    }
    return windows[config.window_type]


def _mel(hertz: float | np.ndarray) -> np.ndarray:
    return 1127 * np.log1p(hertz / 700)


def _mel_banks(config: MfccConfig) -> np.ndarray:
    """(FFT bins, mel bins) triangles, evenly spaced on the mel scale."""
    edges, spacing = np.linspace(_mel(config.low_freq), _mel(config.top_freq), config.num_mel_bins + 2, retstep=True)
    mels = _mel(np.fft.rfftfreq(config.fft_size, 1 / config.sample_frequency))
    return np.maximum(0, 1 - np.abs(mels[:, None] - edges[1:-1]) / spacing)


def _liftered_dct(config: MfccConfig) -> np.ndarray:
    bins, orders = config.num_mel_bins, np.arange(config.num_ceps)
    cosines = np.sqrt(2 / bins) * np.cos(np.pi / bins * np.outer(np.arange(bins) + 0.5, orders))
    if not config.htk_compat:
        cosines[:, 0] /= np.sqrt(2)
    if lifter := config.cepstral_lifter:
        cosines *= 1 + lifter / 2 * np.sin(np.pi * orders / lifter)
    return cosines


def compute_mfcc(samples: np.ndarray, config: MfccConfig) -> np.ndarray:
    """(samples,) on the 16-bit scale to (frames, num_ceps) float32."""
    length, shift = config.window_samples, config.shift_samples
    count = (len(samples) - length) // shift + 1 if config.snip_edges else (len(samples) + shift // 2) // shift
    if count <= 0:
        return np.zeros((0, config.num_ceps), np.float32)
    samples = np.asarray(samples, np.float32)
    if not config.snip_edges:
        margin = length + shift
        samples = np.pad(samples, margin, "symmetric")[margin + shift // 2 - length // 2 :]
    windows = sliding_window_view(samples, length)[::shift][:count]
    rng = np.random.default_rng(0) if config.dither else None
    blocks = [_cepstra(windows[first : first + _BLOCK], config, rng) for first in range(0, count, _BLOCK)]
    return np.concatenate(blocks)


class _Workspace(threading.local):
    """Each thread's arrays for a block of frames. Asking the system for new ones took a third of the time."""

    def __init__(self, config: MfccConfig) -> None:
        self.frames = np.empty((_BLOCK, config.window_samples), np.float32)
        self.delayed = np.empty(self.frames.size, np.float32)
        self.padded = np.zeros((_BLOCK, config.fft_size), np.float32)
        self.spectrum: np.ndarray = np.empty((_BLOCK, config.fft_size // 2 + 1), np.complex64)


_workspace = lru_cache(maxsize=1)(_Workspace)


def _cepstra(windows: np.ndarray, config: MfccConfig, rng: "np.random.Generator | None") -> np.ndarray:
    """(frames, window samples) to (frames, num_ceps), by the steps of Kaldi's feature-mfcc.cc."""
    window, bands, cosines = _filters(config)
    count, length = windows.shape
    workspace = _workspace(config)
    frames = workspace.frames[:count]
    frames[:] = windows
    if rng:
        frames += config.dither * rng.standard_normal(frames.shape, np.float32)
    if config.remove_dc_offset:
        means = frames @ np.ones(length, np.float32) / length
        frames -= means[:, None]
    energy = np.vecdot(frames, frames)

    # Pre-emphasis runs over all the frames end to end, and then each one's first sample is put right.
    first_samples = frames[:, 0] * (1 - config.preemphasis_coefficient)
    joined = frames.reshape(-1)
    joined[1:] -= np.multiply(joined[:-1], config.preemphasis_coefficient, out=workspace.delayed[: joined.size - 1])
    frames[:, 0] = first_samples
    padded = workspace.padded[:count]
    np.multiply(frames, window, out=padded[:, :length])
    if not config.raw_energy:
        energy = np.vecdot(padded, padded) / config.fft_size**2

    spectrum = np.fft.rfft(padded, norm="forward", out=workspace.spectrum[:count]).view(np.float32)
    np.square(spectrum, out=spectrum)
    mel_energies = np.concatenate([spectrum[:, columns] @ weights for columns, weights in bands], axis=1)
    cepstra = np.log(np.maximum(mel_energies, _TINY)) @ cosines
    if config.use_energy:
        cepstra[:, 0] = np.log(np.maximum(energy, max(config.energy_floor, _TINY)))
    return np.roll(cepstra, -1, axis=1) if config.htk_compat else cepstra
