"""The MFCCs of an audio corpus, computed on threads and written to archives."""

import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kaldi_stab.errors import InputError
from kaldi_stab.features.mfcc import MfccConfig, compute_mfcc
from kaldi_stab.formats.audio import Audio
from kaldi_stab.formats.kaldi.data_dir import Segment
from kaldi_stab.formats.kaldi.wav_scp import read_recording
from kaldi_stab.importers.audio_corpus import AudioCorpus
from kaldi_stab.importers.feature_dir import write_feature_tables
from kaldi_stab.importers.resampling import resample
from kaldi_stab.importers.samples import by_recording, cut, overruns
from kaldi_stab.jobs.progress import track
from kaldi_stab.jobs.runner import map_threads
from kaldi_stab.notes import Notes

# Handing over a task costs as much as the MFCCs of a short recording, and a task's features are held in memory.
_BYTES_IN_A_TASK = 4 << 20
_COMMANDS_IN_A_TASK = 4
_RATES = range(1000, 768_001)


class Recording(NamedTuple):
    seconds: float
    rate: int
    channels: int
    coding: str


@dataclass
class Extraction:
    """What was written, and what was learnt of the audio on the way."""

    config: MfccConfig
    tables: dict[str, dict[str, object]] = field(default_factory=dict)  # those of `write_feature_tables`, and utt2dur
    recordings: dict[str, Recording] = field(default_factory=dict)


class _Computed(NamedTuple):
    name: str
    recording: Recording | None  # None if it could not be read
    utterances: list[tuple[str, float, np.ndarray]]  # id, seconds, features
    skipped: list[tuple[str, str]]  # why, and what


class _LowerRate(Exception):
    def __init__(self, rate: int) -> None:
        self.rate = rate


def extract_features(
    corpus: AudioCorpus, config: MfccConfig, stage: Path, out: Path, nj: int, notes: Notes, *, may_lower_rate: bool
) -> Extraction:
    """Writes archives in `stage`, for tables that will name them in `out`.

    With `may_lower_rate`, a recording below the config's rate starts the work again at its own, so that all the
    features cover the same band. Most corpora have one rate, and for them this spares opening every file twice.
    """
    config.check()
    while True:
        extraction = Extraction(config)
        durations: dict[str, object] = {}
        skipped: list[tuple[str, str]] = []
        computed = _compute_all(corpus, config, nj, may_lower_rate)
        features = _collect(computed, extraction.recordings, durations, skipped)
        try:
            extraction.tables = write_feature_tables(stage, out, features, corpus.tables["utt2spk"])
            break
        except _LowerRate as lower:
            shutil.rmtree(stage / "data")
            config = replace(config, sample_frequency=float(lower.rate))
    for why, what in skipped:
        notes.add(why, what)
    if not durations:
        raise InputError(" ".join(["No utterance has any frames.", *notes.lines(), "Correct the list."]))
    extraction.tables["utt2dur"] = durations
    _note_conversions(corpus, extraction, notes)
    return extraction


def _collect(
    results: Iterator[_Computed],
    recordings: dict[str, Recording],
    durations: dict[str, object],
    skipped: list[tuple[str, str]],
) -> Iterator[tuple[str, np.ndarray]]:
    for computed in results:
        skipped += computed.skipped
        if computed.recording:
            recordings[computed.name] = computed.recording
        for utt, seconds, frames in computed.utterances:
            durations[utt] = round(seconds, 7)
            yield utt, frames


def _note_conversions(corpus: AudioCorpus, extraction: Extraction, notes: Notes) -> None:
    config, recordings = extraction.config, extraction.recordings
    by_default = {segment.recording for segment in corpus.segments.values() if segment.channel is None}
    for name, recording in recordings.items():
        if recording.channels > 1 and name in by_default:
            notes.add(f"Recordings with several channels, of which channel {max(config.channel, 0)} was used", name)
        if recording.rate != config.sample_frequency:
            notes.add(f"Recordings resampled to {config.sample_frequency:g} Hz", name)
    lowest = [name for name, recording in recordings.items() if recording.rate == config.sample_frequency]
    if config.sample_frequency < MfccConfig.sample_frequency and 0 < len(lowest) < len(recordings):
        notes.add(f"Recordings at only {config.sample_frequency:g} Hz, the rate used for all", lowest[0], len(lowest))


def _compute_all(corpus: AudioCorpus, config: MfccConfig, nj: int, may_lower_rate: bool) -> Iterator[_Computed]:
    parts = by_recording(corpus.segments)
    tasks = _tasks({name: corpus.audio[name] for name in parts})

    def compute(name: str) -> _Computed:
        try:
            audio = read_recording(corpus.audio[name])
        except InputError as error:
            if not (corpus.manifest and corpus.has_files):
                raise InputError(f"Recording {name}: {error}") from None
            # Crowd-sourced collections hold a few empty or broken clips.
            return _Computed(name, None, [], [("Rows whose audio cannot be decoded, skipped", corpus.audio[name])])
        try:
            _check_rate(audio.rate, config, may_lower_rate)
            return _compute(name, audio, parts[name], config)
        except InputError as error:
            raise InputError(f"Recording {name}: {error}") from None

    for results in track(map_threads(lambda task: list(map(compute, task)), tasks, nj), "MFCCs", len(tasks)):
        yield from results


def _tasks(values: dict[str, str]) -> list[list[str]]:
    """The recordings in order, in groups of about the same amount of audio."""
    tasks: list[list[str]] = []
    size = _BYTES_IN_A_TASK
    for name, value in values.items():
        if size >= _BYTES_IN_A_TASK:
            tasks.append([])
            size = 0
        tasks[-1].append(name)
        try:
            size += os.stat(value).st_size  # noqa: PTH116 (a Path costs more than the call)
        except (OSError, ValueError):
            size += _BYTES_IN_A_TASK // _COMMANDS_IN_A_TASK
    return tasks


def _check_rate(rate: int, config: MfccConfig, may_lower_rate: bool) -> None:
    wanted = round(config.sample_frequency)
    if rate not in _RATES:
        raise InputError(f"its header gives a rate of {rate} Hz. Convert the audio to a usual rate.")
    if rate < wanted and may_lower_rate:
        raise _LowerRate(rate)
    if (rate > wanted and not config.allow_downsample) or (rate < wanted and not config.allow_upsample):
        option = "--allow-upsample" if rate < wanted else "--allow-downsample"
        raise InputError(f"it is at {rate} Hz, not {wanted}. Set --sample-frequency or {option} in --mfcc-config.")


def _compute(name: str, audio: Audio, segments: dict[str, Segment], config: MfccConfig) -> _Computed:
    computed = _Computed(name, Recording(audio.seconds, audio.rate, audio.channels, audio.coding), [], [])
    for utt, segment in segments.items():
        if overruns(segment, audio):
            what = f"{utt} runs to {segment.end:g} s of {audio.seconds:g}"
            computed.skipped.append(("Segments past the end of their audio, skipped as in Kaldi", what))
            continue
        samples = cut(audio, segment, max(config.channel, 0))
        frames = compute_mfcc(resample(samples, audio.rate, round(config.sample_frequency)), config)
        if len(frames):
            computed.utterances.append((utt, len(samples) / audio.rate, frames))
        else:
            computed.skipped.append(("Utterances shorter than a frame, skipped", utt))
    return computed
