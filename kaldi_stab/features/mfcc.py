"""Kaldi's MFCCs, set by an mfcc.conf.

kaldi-native-fbank makes the window and the mel filters. They are applied here to many frames at once, because its
own loop is several times slower and holds the interpreter's lock.
"""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Self

import kaldi_native_fbank as knf
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from kaldi_stab.errors import InputError
from kaldi_stab.formats.text import numbered_lines

_WINDOWS = ("povey", "hamming", "hanning", "rectangular", "sine", "blackman")
_BLOCK = 256  # frames that fit the processor's cache
_TINY = float(np.finfo(np.float32).eps)


@dataclass(frozen=True)
class MfccConfig:
    """The options of compute-mfcc-feats, with its defaults but for two: no dither, and a rate taken from the audio."""

    sample_frequency: float = 0.0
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

    @classmethod
    def read(cls, path: Path) -> Self:
        config = cls()
        types = {name: type(value) for name, value in vars(config).items()}
        for number, line in numbered_lines(path):
            if option := line.partition("#")[0].strip():
                flag, _, text = option.partition("=")
                name = flag.strip().removeprefix("--").lower().replace("-", "_")
                try:
                    truth = {"true": True, "": True, "false": False}
                    value = truth[text.strip().lower()] if types[name] is bool else types[name](text.strip())
                except (KeyError, ValueError):
                    known = ", ".join(name.replace("_", "-") for name in types)
                    raise InputError(
                        f"{path}:{number}: cannot use {option[:60]!r}. Write --name=value for: {known}."
                    ) from None
                config = replace(config, **{name: value})  # type: ignore[arg-type]
        return config

    def lines(self) -> list[str]:
        return [f"--{name.replace('_', '-')}={str(value).lower()}" for name, value in vars(self).items()]

    @property
    def shift_samples(self) -> int:
        return int(self.sample_frequency * self.frame_shift / 1000)

    @property
    def step(self) -> float:
        """The true frame shift in seconds. Kaldi rounds it down to whole samples, to 9.98 ms at 22,050 Hz."""
        return self.shift_samples / self.sample_frequency

    def check(self) -> None:
        """The library ends the whole process at some bad options, so they are checked first."""
        nyquist = self.sample_frequency / 2
        top = self.high_freq if self.high_freq > 0 else nyquist + self.high_freq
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
        try:
            _filters(self)
        except ValueError:
            raise InputError("In the MFCC options, some mel bins are empty. Lower --num-mel-bins.") from None


@cache
def _filters(config: MfccConfig) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The (window length,) window, the (FFT bins, mel bins) filter bank and the (mel bins, num_ceps) liftered DCT."""
    frame, mel = knf.FrameExtractionOptions(), knf.MelBanksOptions()
    frame.samp_freq, frame.frame_length_ms = config.sample_frequency, config.frame_length
    frame.window_type = config.window_type
    mel.num_bins, mel.low_freq, mel.high_freq = config.num_mel_bins, config.low_freq, config.high_freq
    banks = np.array(knf.MelBanks(mel, frame).get_matrix(), np.float32).T
    cosines = fft.dct(np.eye(config.num_mel_bins), norm="ortho")[:, : config.num_ceps]
    if lifter := config.cepstral_lifter:
        cosines *= 1 + lifter / 2 * np.sin(np.pi * np.arange(config.num_ceps) / lifter)
    return np.array(knf.FeatureWindowFunction(frame).window, np.float32), banks, cosines.astype(np.float32)


def compute_mfcc(samples: np.ndarray, config: MfccConfig) -> np.ndarray:
    """(samples,) float32 on the 16-bit scale to (frames, num_ceps) float32."""
    length, shift = len(_filters(config)[0]), config.shift_samples
    count = (len(samples) - length) // shift + 1 if config.snip_edges else (len(samples) + shift // 2) // shift
    if count <= 0:
        return np.zeros((0, config.num_ceps), np.float32)
    if not config.snip_edges:
        samples = np.pad(samples, length + shift, "symmetric")[length + shift + shift // 2 - length // 2 :]
    windows = sliding_window_view(samples, length)[::shift][:count]
    rng = np.random.default_rng(0)
    return np.concatenate([_cepstra(windows[at : at + _BLOCK], config, rng) for at in range(0, count, _BLOCK)])


def _cepstra(frames: np.ndarray, config: MfccConfig, rng: np.random.Generator) -> np.ndarray:
    """(frames, window length) to (frames, num_ceps), by the steps of Kaldi's feature-mfcc.cc."""
    window, banks, cosines = _filters(config)
    if config.dither:
        frames = frames + config.dither * rng.standard_normal(frames.shape, np.float32)
    if config.remove_dc_offset:
        frames = frames - frames.mean(axis=1, keepdims=True)
    padded = np.zeros((len(frames), 2 * (len(banks) - 1)), np.float32)
    shaped = padded[:, : len(window)]
    np.multiply(frames[:, :-1], -config.preemphasis_coefficient, out=shaped[:, 1:])
    shaped[:, 0] = -config.preemphasis_coefficient * frames[:, 0]
    shaped += frames
    shaped *= window
    spectrum = fft.rfft(padded)
    cepstra = np.log(np.maximum((spectrum.real**2 + spectrum.imag**2) @ banks, _TINY)) @ cosines
    if config.use_energy:
        signal = frames if config.raw_energy else shaped
        cepstra[:, 0] = np.log(np.maximum(np.einsum("ij,ij->i", signal, signal), max(config.energy_floor, _TINY)))
    elif config.htk_compat:
        cepstra[:, 0] *= 2**0.5
    return np.roll(cepstra, -1, axis=1) if config.htk_compat else cepstra
