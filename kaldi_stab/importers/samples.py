"""The samples of a data directory's utterances. Each recording is read once."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from kaldi_stab.errors import InputError
from kaldi_stab.features.mfcc import MfccConfig
from kaldi_stab.formats.audio import Audio
from kaldi_stab.formats.kaldi.data_dir import MFCC_CONFIG, DataDir, Segment
from kaldi_stab.formats.kaldi.options import read_config
from kaldi_stab.formats.kaldi.wav_scp import read_recording

_MAX_OVERSHOOT = 0.5  # seconds past its recording's end that Kaldi lets a segment run


class Waveform(NamedTuple):
    utt: str
    samples: np.ndarray  # (samples,) float32 on the 16-bit scale
    rate: int


def read_waveforms(data: DataDir, utts: Iterable[str]) -> Iterator[Waveform]:
    """In the order of their recordings, at each one's own rate. A segment past the end of its audio has no samples."""
    parts = by_recording({utt: data.recording_parts[utt] for utt in utts})
    values, channel = recording_values(data, parts), saved_channel(data)
    for recording, segments in parts.items():
        try:
            audio = read_recording(values[recording])
            for utt, segment in segments.items():
                samples = np.zeros(0) if overruns(segment, audio) else cut(audio, segment, channel)
                yield Waveform(utt, samples.astype(np.float32), audio.rate)
        except InputError as error:
            raise InputError(f"{data.path / 'wav.scp'}: recording {recording}: {error}") from None


def recording_values(data: DataDir, recordings: Iterable[str]) -> dict[str, str]:
    if not (data.path / "wav.scp").is_file():
        raise InputError(f"{data.path / 'wav.scp'} does not exist. Add it, to say where the audio is.")
    table, wanted = data.wav_scp, list(recordings)
    data.check_keys("wav.scp", table, wanted)
    return {recording: table[recording] for recording in wanted}


def saved_channel(data: DataDir) -> int:
    """The channel that the directory's features were made from."""
    path = data.path / MFCC_CONFIG
    options = [option for option in read_config(path) if option.name == "channel"] if path.is_file() else []
    return max(MfccConfig().overruled_by(options).channel, 0)


def by_recording(segments: Mapping[str, Segment]) -> dict[str, dict[str, Segment]]:
    parts: dict[str, dict[str, Segment]] = defaultdict(dict)
    for utt in sorted(segments):
        parts[segments[utt].recording][utt] = segments[utt]
    return parts


def overruns(segment: Segment, audio: Audio) -> bool:
    return segment.start > audio.seconds or audio.seconds + _MAX_OVERSHOOT < segment.end < math.inf


def cut(audio: Audio, segment: Segment, default_channel: int) -> np.ndarray:
    """(samples,) of the segment, as Kaldi's extract-segments takes them."""
    channel = default_channel if segment.channel is None else segment.channel
    if channel >= audio.channels:
        setting = "--channel" if segment.channel is None else "the fifth column of segments"
        raise InputError(f"there is no channel {channel}, as channels count from 0. Correct {setting}.")
    first, last = (int(seconds * audio.rate + 0.5) for seconds in (segment.start, min(segment.end, audio.seconds)))
    return audio.samples[first:last, channel]
