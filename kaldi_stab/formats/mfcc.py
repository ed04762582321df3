"""Kaldi's MFCCs, set by an mfcc.conf and computed by kaldi-native-fbank."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import kaldi_native_fbank as knf
import numpy as np

from kaldi_stab.errors import InputError
from kaldi_stab.formats.text import numbered_lines

_WINDOWS = ("povey", "hamming", "hanning", "rectangular", "sine", "blackman")
_BLOCK_SAMPLES = 1 << 20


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
    def step(self) -> float:
        """The true frame shift in seconds. Kaldi rounds it down to whole samples, to 9.98 ms at 22,050 Hz."""
        return int(self.sample_frequency * self.frame_shift / 1000) / self.sample_frequency

    def check(self) -> None:
        """The library ends the whole process at an option that it dislikes, so they are checked here."""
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


def compute_mfcc(samples: np.ndarray, config: MfccConfig) -> np.ndarray:
    """(samples,) on the 16-bit scale to (frames, num_ceps) float32."""
    options = knf.MfccOptions()
    for name in ("num_ceps", "cepstral_lifter", "use_energy", "raw_energy", "energy_floor", "htk_compat"):
        setattr(options, name, getattr(config, name))
    frame, mel = options.frame_opts, options.mel_opts
    for name in ("dither", "snip_edges", "remove_dc_offset", "window_type"):
        setattr(frame, name, getattr(config, name))
    frame.samp_freq, frame.preemph_coeff = config.sample_frequency, config.preemphasis_coefficient
    frame.frame_shift_ms, frame.frame_length_ms = config.frame_shift, config.frame_length
    mel.num_bins, mel.low_freq, mel.high_freq = config.num_mel_bins, config.low_freq, config.high_freq
    mfcc = knf.OnlineMfcc(options)
    for first in range(0, len(samples), _BLOCK_SAMPLES):
        mfcc.accept_waveform(config.sample_frequency, samples[first : first + _BLOCK_SAMPLES].data)
    mfcc.input_finished()
    frames = [mfcc.get_frame(index) for index in range(mfcc.num_frames_ready)]
    return np.array(frames, np.float32).reshape(-1, config.num_ceps)
