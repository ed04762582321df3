"""Audio files and wav.scp values, read through libsndfile."""

import io
import math
import shlex
from pathlib import Path

import numpy as np
import soundfile

from kaldi_stab.errors import InputError
from kaldi_stab.formats.kaldi.ark import run_pipe

SUFFIXES = (".wav", ".flac", ".ogg", ".opus", ".mp3", ".aif", ".aiff", ".sph")
_FULL_SCALE = 32768  # Kaldi works on 16-bit values
_FILTER_ZEROS, _FILTER_CUTOFF = 6, 0.99  # of Kaldi's resampler
_MAX_FILTER_TAPS = 10_000_000
_BLOCK_SAMPLES = 1 << 20


def open_audio(value: str) -> soundfile.SoundFile:
    """A path, or a command that ends in `|`."""
    if not value.endswith("|") and not Path(value).is_file():
        raise InputError(f"{value} does not exist. Correct the path; a relative one counts from the current folder.")
    try:
        return soundfile.SoundFile(io.BytesIO(run_pipe(value)) if value.endswith("|") else value)
    except InputError as error:
        raise InputError(f"{value} gives no audio: {error}. Correct the command.") from None
    except soundfile.LibsndfileError as error:
        raise InputError(f"{value} gives no readable audio: {error.error_string} Convert it to WAV or FLAC.") from None


def read_channel(audio: soundfile.SoundFile, channel: int) -> np.ndarray:
    """(samples,) float32 on the 16-bit scale. Read in blocks, since a header's length may be wrong."""
    if channel >= audio.channels:
        raise InputError(f"there is no channel {channel}, as channels count from 0. Correct --channel.")
    blocks = [np.zeros(0, np.float32)]
    try:
        while len(block := audio.read(_BLOCK_SAMPLES, "float32", always_2d=True)):
            blocks.append(block[:, channel] * _FULL_SCALE)
    except soundfile.LibsndfileError as error:
        raise InputError(f"the audio is damaged: {error.error_string} Make or copy it again.") from None
    return np.concatenate(blocks)


def scp_value(path: Path) -> str:
    """How Kaldi can read the file: as it is if it is 16-bit WAV, and otherwise through sox."""
    name = str(path.absolute())
    with open_audio(name) as audio:
        is_plain = (audio.format, audio.subtype) == ("WAV", "PCM_16")
    return name if is_plain else f"sox -D {shlex.quote(name)} -t wav -e signed -b 16 - |"


def resample(samples: np.ndarray, rate: int, new_rate: int) -> np.ndarray:
    """With the windowed sinc of Kaldi's --allow-downsample."""
    if rate == new_rate:
        return samples
    from scipy.signal import resample_poly

    fine_rate = math.lcm(rate, new_rate)
    width = _FILTER_CUTOFF * min(rate, new_rate)
    reach = int(_FILTER_ZEROS / width * fine_rate)
    if reach > _MAX_FILTER_TAPS:
        raise InputError(f"{rate} Hz cannot be resampled to {new_rate} Hz. Convert the audio to a usual rate.")
    phase = np.arange(-reach, reach + 1) * width / fine_rate
    taps = np.sinc(phase) * (1 + np.cos(np.pi * phase / _FILTER_ZEROS)) / 2 * width / fine_rate
    return resample_poly(samples, fine_rate // rate, fine_rate // new_rate, window=taps).astype(np.float32)
