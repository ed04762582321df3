"""Audio files and the WAV records of archives and pipes. libsndfile decodes all but 16-bit WAV."""

import io
import os
import struct
from typing import BinaryIO, NamedTuple

import numpy as np

from kaldi_stab.errors import InputError

SUFFIXES = (".wav", ".flac", ".ogg", ".opus", ".mp3", ".aif", ".aiff", ".sph")
KALDI_WAV = "16-bit WAV"  # the only coding that Kaldi reads unaided
FULL_SCALE = 32768  # Kaldi works on 16-bit values
_MOST_SAMPLES_AT_ONCE = 1 << 27
_CHUNK = struct.Struct("<4sI")
_FORMAT = struct.Struct("<HHIIHH")
_PCM = 1
_UNKNOWN_SIZES = (0, 0xFFFFFFFF)  # written by programs that stream, and so cannot go back to the header


class Audio(NamedTuple):
    samples: np.ndarray  # (samples, channels) on the 16-bit scale, as int16 or float32
    rate: int
    coding: str  # KALDI_WAV, or libsndfile's subtype, such as MPEG_LAYER_III

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate

    @property
    def channels(self) -> int:
        return self.samples.shape[1]


class AudioHeader(NamedTuple):
    seconds: float
    channels: int


class _Wav(NamedTuple):
    header: bytes  # up to the first sample
    size: int  # of the samples, in bytes
    is_pcm16: bool
    rate: int
    channels: int


def read_audio(stream: BinaryIO) -> Audio:
    """The recording that starts at the stream's position. The message of an error lacks the stream's name."""
    start = stream.tell()
    wav = _read_wav_header(stream)
    if wav is None:
        stream.seek(start)
        # Given a path, libsndfile decodes without calling back into Python, so threads do not wait for each other.
        is_whole_file = start == 0 and isinstance(stream, io.BufferedReader)
        return _decode(os.fsencode(stream.name) if is_whole_file else io.BytesIO(stream.read()))
    body = stream.read(wav.size)
    if not wav.is_pcm16:
        riff_size = struct.pack("<I", min(len(wav.header) + wav.size - _CHUNK.size, 0xFFFFFFFF))
        data_size = struct.pack("<I", min(wav.size, 0xFFFFFFFF))
        return _decode(io.BytesIO(b"".join((b"RIFF", riff_size, wav.header[8:-4], data_size, body))))
    count = len(body) // (2 * wav.channels)
    samples = np.frombuffer(body, "<i2", count * wav.channels).reshape(count, wav.channels)
    return Audio(samples, wav.rate, KALDI_WAV)


def read_audio_header(path: str) -> AudioHeader | None:
    """None if the file is not readable audio."""
    with open(path, "rb") as stream:  # noqa: PTH123
        wav = _read_wav_header(stream)
    if wav and wav.is_pcm16:
        return AudioHeader(wav.size // (2 * wav.channels) / wav.rate, wav.channels)
    import soundfile

    try:
        with soundfile.SoundFile(os.fsencode(path)) as sound:
            return AudioHeader(sound.frames / sound.samplerate, sound.channels)
    except soundfile.LibsndfileError:
        return None


def _read_wav_header(stream: BinaryIO) -> _Wav | None:
    """Leaves the stream at the first sample. As in Kaldi, a streamed or truncated WAV runs to the stream's end."""
    start = stream.tell()
    head = stream.read(12)
    if head[:4] != b"RIFF" or head[8:] != b"WAVE":
        return None
    fields = b""
    while len(chunk := stream.read(_CHUNK.size)) == _CHUNK.size:
        name, size = _CHUNK.unpack(chunk)
        position = stream.tell()
        if name == b"data" and len(fields) == _FORMAT.size:
            coding, channels, rate, _, _, bits = _FORMAT.unpack(fields)
            if not channels or not rate:
                return None
            available = stream.seek(0, os.SEEK_END) - position
            is_streamed = size in _UNKNOWN_SIZES or int.from_bytes(head[4:8], "little") in _UNKNOWN_SIZES
            size = available if is_streamed else min(size, available)
            stream.seek(start)
            return _Wav(stream.read(position - start), size, coding == _PCM and bits == 16, rate, channels)
        if name == b"fmt ":
            fields = stream.read(_FORMAT.size)
        stream.seek(position + size + size % 2)
    return None


def _decode(source: bytes | io.BytesIO) -> Audio:
    """`source` is a path or the contents of a file."""
    import soundfile

    try:
        with soundfile.SoundFile(source) as sound:
            # A header's length may be wrong, so reading goes on until nothing comes.
            wanted = min(max(sound.frames, 1), _MOST_SAMPLES_AT_ONCE // sound.channels)
            blocks = [sound.read(wanted, "float32", always_2d=True)]
            while len(blocks[-1]) == wanted:
                blocks.append(sound.read(wanted, "float32", always_2d=True))
            samples = np.concatenate(blocks) if any(map(len, blocks[1:])) else blocks[0]
            samples *= FULL_SCALE
            if sound.subtype not in ("FLOAT", "DOUBLE"):
                # Kaldi is given 16-bit WAV, which has no fractions and none of the overshoot of lossy codings.
                np.rint(samples, out=samples)
                samples.clip(-FULL_SCALE, FULL_SCALE - 1, out=samples)
            return Audio(samples, sound.samplerate, sound.subtype)
    except soundfile.LibsndfileError as error:
        raise InputError(f"gives no readable audio: {error.error_string} Convert it to WAV or FLAC.") from None
