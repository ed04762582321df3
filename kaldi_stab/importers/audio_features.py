"""The MFCCs of an audio corpus's utterances, a recording to a thread."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kaldi_stab.errors import InputError
from kaldi_stab.features.mfcc import MfccConfig, compute_mfcc
from kaldi_stab.formats.audio import open_audio, read_channel, resample
from kaldi_stab.formats.kaldi.data_dir import Segment
from kaldi_stab.importers.audio_sources import AudioCorpus
from kaldi_stab.jobs.progress import track
from kaldi_stab.jobs.runner import map_threads
from kaldi_stab.notes import Notes

_MAX_OVERSHOOT = 0.5  # seconds past its recording's end that Kaldi lets a segment run


class _Recording(NamedTuple):
    rate: int
    channels: int
    seconds: float
    utterances: list[tuple[str, float, np.ndarray]]  # id, seconds, features
    overruns: list[str]


def lowest_rate(values: list[str]) -> float:
    """Of the commands, only the first is run to find out."""
    commands = [value for value in values if value.endswith("|")]
    rates = []
    for value in [value for value in values if not value.endswith("|")] + commands[:1]:
        with open_audio(value) as audio:
            rates.append(audio.samplerate)
    return float(min(rates))


def corpus_features(
    corpus: AudioCorpus, config: MfccConfig, channel: int, nj: int, durations: dict[str, dict[str, float]], notes: Notes
) -> Iterator[tuple[str, np.ndarray]]:
    """Each utterance's MFCCs. Fills in the tables of durations on the way."""
    parts: dict[str, dict[str, Segment]] = defaultdict(dict)
    for utt, segment in sorted(corpus.segments.items()):
        parts[segment.recording][utt] = segment

    def compute(recording: str) -> _Recording:
        try:
            return _compute(corpus.audio[recording], parts[recording], config, channel)
        except InputError as error:
            raise InputError(f"Recording {recording}: {error}") from None

    for name, recording in zip(parts, track(map_threads(compute, parts, nj), "MFCCs", len(parts)), strict=True):
        durations["reco2dur"][name] = round(recording.seconds, 7)
        if recording.channels > 1:
            notes.add(f"Recordings with several channels, of which channel {channel} was used", name)
        if recording.rate != config.sample_frequency:
            notes.add(f"Recordings resampled to {config.sample_frequency:g} Hz", name)
        for overrun in recording.overruns:
            notes.add("Segments past the end of their audio, skipped as in Kaldi", overrun)
        for utt, seconds, frames in recording.utterances:
            if len(frames):
                durations["utt2dur"][utt] = round(seconds, 7)
                yield utt, frames
            else:
                notes.add("Utterances shorter than a frame, skipped", utt)


def _compute(value: str, segments: dict[str, Segment], config: MfccConfig, channel: int) -> _Recording:
    with open_audio(value) as audio:
        rate, channels, samples = audio.samplerate, audio.channels, read_channel(audio, channel)
    new_rate, seconds = round(config.sample_frequency), len(samples) / rate
    if (rate > new_rate and not config.allow_downsample) or (rate < new_rate and not config.allow_upsample):
        option = "--allow-upsample" if rate < new_rate else "--allow-downsample"
        raise InputError(f"it is at {rate} Hz, not {new_rate}. Set --sample-frequency or {option} in --mfcc-config.")
    utterances, overruns = [], []
    for utt, (_, start, end) in segments.items():
        if start > seconds or seconds + _MAX_OVERSHOOT < end < np.inf:
            overruns.append(f"{utt} runs to {end:g} s of {seconds:g}")
            continue
        part = samples[round(start * rate) : round(min(end, seconds) * rate)]
        utterances.append((utt, len(part) / rate, compute_mfcc(resample(part, rate, new_rate), config)))
    return _Recording(rate, channels, seconds, utterances, overruns)
