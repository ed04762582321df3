"""The recordings, utterances and speakers of a wav.scp, or of a folder of audio and TextGrids."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kaldi_stab.errors import InputError
from kaldi_stab.formats.alignment import Level
from kaldi_stab.formats.audio import SUFFIXES, open_audio, scp_value
from kaldi_stab.formats.file_names import files_by_suffix, keys_of, path_endings, path_parts
from kaldi_stab.formats.htk.script import ORIGINALS
from kaldi_stab.formats.kaldi.data_dir import DataDir, Segment
from kaldi_stab.formats.kaldi.segments import LABEL_NAMES
from kaldi_stab.formats.kaldi.table import read_table
from kaldi_stab.formats.praat.tiers import read_textgrids
from kaldi_stab.importers.feature_dir import utterance_ids
from kaldi_stab.importers.imported import stated_speakers
from kaldi_stab.notes import Notes

_LONGEST_UNCUT = 60.0  # seconds; a longer recording is cut at its pauses
_PAUSE = 0.5  # the shortest pause to cut at
_MARGIN = 0.1  # of each pause, kept on either side of the speech
# Not noises or unknown words, which belong inside an utterance.
_PAUSES = ("sp", "sil", "SIL", "!SIL", "h#", "<p:>", "<p>", "#SIL#", "{SL}", "<sil>", "<eps>", "<s>", "</s>")
# Made again from the audio, or no longer true of it.
_REMADE = ("feats.scp", "cmvn.scp", "vad.scp", "utt2num_frames", "utt2dur", "reco2dur", ORIGINALS)


@dataclass(frozen=True)
class AudioCorpus:
    audio: dict[str, str]  # recording to a path or a command
    segments: dict[str, Segment]  # of every utterance; one that is a whole recording ends at infinity
    tables: dict[str, dict[str, str]]  # utt2spk and wav.scp among them


def scp_corpus(scp: Path, mask: str | None, speaker_table: Path | None, notes: Notes) -> AudioCorpus:
    """The ids are the user's, so they stay as they are."""
    audio = read_table(scp)
    if not audio:
        raise InputError(f"{scp} lists no audio. Write an id and a path, or a command that ends in |, on each line.")
    beside = DataDir(scp.parent)
    names = [name for name in beside.table_names() if name not in _REMADE] if scp.name == "wav.scp" else []
    tables = {name: beside.table(name) or {} for name in names}
    utts = sorted(tables.get("segments") or audio)
    if speakers := stated_speakers(utts, mask, speaker_table):
        tables = {name: table for name, table in tables.items() if not name.startswith("spk2")}
        tables["utt2spk"] = dict(zip(utts, speakers, strict=True))
    tables["utt2spk"] = beside.utt2spk = tables.get("utt2spk") or {utt: utt for utt in utts}
    whole = {utt: Segment(utt, 0.0, math.inf) for utt in beside.utt2spk}
    segments = (beside.segments if "segments" in tables else None) or whole
    used = {segment.recording for segment in segments.values()}
    if missing := sorted(used - audio.keys()):
        raise InputError(f"{scp} has no line for {missing[0]} ({len(missing)} missing in all). Add the recordings.")
    if unused := sorted(audio.keys() - used):
        notes.add("Recordings that no utterance uses, left out", unused[0], len(unused))
    return AudioCorpus({name: audio[name] for name in sorted(used)}, segments, tables | {"wav.scp": audio})


class _Stretch(NamedTuple):
    speaker: str  # "" if the tier names none
    start: float
    end: float
    text: str


def folder_corpus(
    folder: Path, grids: Path | None, tier: str | None, mask: str | None, speaker_table: Path | None, notes: Notes
) -> AudioCorpus:
    """An utterance is a whole file, unless it is long or has several speakers."""
    found = files_by_suffix(folder)
    # Of one recording in several formats, the first in SUFFIXES is taken.
    by_name = {"/".join(path_parts(file)): file for suffix in SUFFIXES[::-1] for file in found.get(suffix, [])}
    if not by_name:
        raise InputError(f"{folder} holds no audio ({' '.join(SUFFIXES)}). Give a folder that does, or a wav.scp.")
    files = sorted(by_name.values())
    stretches = _stretches(grids or folder, files, tier, notes)
    if grids and not stretches:
        raise InputError(f"--textgrids {grids} holds no TextGrids. Give the aligner's output folder.")
    stated = stated_speakers(files, mask, speaker_table)
    names, speakers, parts = [], [], []
    for index, (file, key) in enumerate(zip(files, keys_of(files), strict=True)):
        own = stretches.get(file, [_Stretch("", 0.0, math.inf, "")])
        several = len({stretch.speaker for stretch in own}) > 1
        folder_or_file = path_parts(file)[-2:][0]
        for stretch in own:
            names.append(key if stretch.end == math.inf else f"{key}-{round(stretch.start * 100):07d}")
            if stated:
                speakers.append(f"{stated[index]}_{stretch.speaker}" if several else stated[index])
            else:
                speakers.append(stretch.speaker or folder_or_file)
            parts.append((file, key.replace("/", "-"), stretch))
    ids = utterance_ids(names, speakers)
    is_cut = any(stretch.end < math.inf for *_, stretch in parts)
    recordings: dict[str, str] = {}
    segments = {}
    for utt, (file, name, stretch) in zip(ids, parts, strict=True):
        recording = name if is_cut else utt
        if recordings.setdefault(recording, file) != file:
            raise InputError(f"{file} and {recordings[recording]} would get the same id, {recording}. Rename one.")
        end = round(_seconds(folder / file), 2) if is_cut and stretch.end == math.inf else stretch.end
        segments[utt] = Segment(recording, stretch.start, end)
    tables = {
        "utt2spk": dict(zip(ids, speakers, strict=True)),
        "wav.scp": {recording: scp_value(folder / file) for recording, file in recordings.items()},
        LABEL_NAMES: {recording: "/".join(path_parts(file)) for recording, file in recordings.items()},
    }
    if any(stretch.text for *_, stretch in parts):
        tables["text"] = {utt: stretch.text for utt, (*_, stretch) in zip(ids, parts, strict=True)}
    if is_cut:
        tables["segments"] = {utt: f"{name} {start:.2f} {end:.2f}" for utt, (name, start, end) in segments.items()}
    return AudioCorpus({recording: str(folder / file) for recording, file in recordings.items()}, segments, tables)


def _seconds(path: Path) -> float:
    with open_audio(str(path)) as audio:
        return audio.frames / audio.samplerate


def _stretches(folder: Path, files: list[str], tier: str | None, notes: Notes) -> dict[str, list[_Stretch]]:
    """The utterances of each audio file that has a TextGrid."""
    names = files_by_suffix(folder).get(".textgrid", [])
    grids = dict(zip(keys_of(names), names, strict=True))
    pairs = {file: folder / grids[key] for file in files for key in path_endings(file) if key in grids}
    if names and not pairs:
        raise InputError(f"No TextGrid has the name of an audio file: compare {names[0]} with {files[0]}. Rename them.")
    if names and (lone := [file for file in files if file not in pairs]):
        notes.add("Audio files with no TextGrid, taken whole", lone[0], len(lone))
    stretches: dict[str, list[_Stretch]] = defaultdict(list)
    for batch in read_textgrids(list(pairs.values()), list(pairs), tier, Notes()):
        entries = Counter(batch.keys)
        phones = batch.phones.where(~batch.phones.has_label(*_PAUSES))
        words = batch.words and batch.words.where(~batch.words.has_label(*_PAUSES))
        for entry, (file, speaker, (_, last)) in enumerate(zip(batch.keys, batch.tracks, batch.spans(), strict=True)):
            is_whole = entries[file] == 1 and last <= _LONGEST_UNCUT
            spans = [(0.0, math.inf)] if is_whole else _speech(phones.take(np.array([entry])), last)
            stretches[file] += [_Stretch(speaker, *span, _text(words, entry, *span)) for span in spans]
    return stretches


def _speech(phones: Level, last: float) -> list[tuple[float, float]]:
    """One speaker's stretches between pauses, in whole hundredths of a second."""
    if not len(phones.start):
        return []
    reached = np.maximum.accumulate(phones.end)
    breaks = np.flatnonzero(phones.start[1:] - reached[:-1] >= _PAUSE)
    start = np.maximum(phones.start[np.append(0, breaks + 1)] - _MARGIN, 0).round(2)
    end = np.minimum(reached[np.append(breaks, -1)] + _MARGIN, last).round(2)
    return [(low, high) for low, high in zip(start.tolist(), end.tolist(), strict=True) if low < high]


def _text(words: Level | None, entry: int, start: float, end: float) -> str:
    if words is None:
        return ""
    rows = slice(*words.offsets[entry : entry + 2])
    middle = (words.start[rows] + words.end[rows]) / 2
    spoken = words.label[rows][(start <= middle) & (middle < end)]
    return " ".join(" ".join(words.symbols[label] for label in spoken).split())
