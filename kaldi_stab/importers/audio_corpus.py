"""The recordings, utterances and speakers to import, whether a wav.scp, a folder or a manifest names them."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from kaldi_stab.errors import InputError
from kaldi_stab.formats.audio import SUFFIXES
from kaldi_stab.formats.file_names import keys_of, path_parts
from kaldi_stab.formats.htk.script import ORIGINALS
from kaldi_stab.formats.kaldi.data_dir import KALDI_TABLES, DataDir, Segment, key_kind, keys_by_kind
from kaldi_stab.formats.kaldi.data_dir_writer import check_order
from kaldi_stab.formats.kaldi.segments import LABEL_NAMES
from kaldi_stab.formats.kaldi.table import read_ids, read_verbatim_table
from kaldi_stab.formats.manifest import ROW_KEYS, AudioManifest, stored_manifest
from kaldi_stab.importers.feature_dir import utterance_ids
from kaldi_stab.importers.speaker_names import SpeakerOptions
from kaldi_stab.notes import Notes

# Made again from the audio, or no longer true of it.
_REMADE = ("feats.scp", "cmvn.scp", "vad.scp", "utt2num_frames", "utt2dur", "reco2dur", ORIGINALS)
_BLANKS = re.compile(r"[\s\x00-\x1f\x7f-\x9f\ud800-\udfff]+")  # and what else Kaldi refuses in a transcript


@dataclass
class AudioCorpus:
    audio: dict[str, str]  # recording to its value in a wav.scp or, if `has_files`, its absolute path
    segments: dict[str, Segment]  # of every utterance, though it be a whole recording
    tables: dict[str, dict[str, str]]  # utt2spk among them, but not wav.scp or segments
    is_cut: bool  # whether the directory gets a segments file
    has_files: bool = False
    has_textgrids: bool = False
    any_order: bool = False  # whether the ids may sort otherwise than their speakers
    manifest: AudioManifest | None = None
    remarks: list[str] = field(default_factory=list)  # for the summary


class Clip(NamedTuple):
    """An utterance of a folder or a manifest, before it has an id."""

    file: str  # as the user knows it, with forward slashes
    path: str  # absolute
    speaker: str
    start: float = 0.0
    end: float = math.inf
    channel: int | None = None
    text: str = ""

    @property
    def is_whole(self) -> bool:
        return self.start == 0 and self.end == math.inf and self.channel is None


def scp_corpus(scp: Path, speaker_options: SpeakerOptions, notes: Notes) -> AudioCorpus:
    """The ids are the user's, so they stay as they are. A file named wav.scp brings the tables beside it."""
    if scp.suffix.lower() in SUFFIXES:
        raise InputError(f"{scp} is one recording. Give the folder that holds it, a manifest or a wav.scp.")
    audio = read_verbatim_table(scp)
    if not audio:
        raise InputError(f"{scp} lists no audio. Write an id and a path, or a command that ends in |, on each line.")
    beside = DataDir(scp.parent)
    names = set(beside.table_names()) - {"wav.scp", *_REMADE} if scp.name == "wav.scp" else set()
    cuts = beside.verbatim_table("segments") if "segments" in names else {}
    utts = sorted(read_ids(beside.path / "segments" if cuts else scp))
    if speakers := speaker_options.stated(utts, notes):
        names = {name for name in names if not name.startswith("spk2")}
        beside.utt2spk = dict(zip(utts, speakers, strict=True))
    elif "utt2spk" not in names:
        beside.utt2spk = {utt: utt for utt in utts}
    if not beside.is_lhotse_export:
        check_order(beside.utt2spk)
    if unused := sorted(cuts.keys() - beside.utt2spk.keys()):
        notes.add("Segments that utt2spk lacks, left out", unused[0], len(unused))
    segments = beside.recording_parts if cuts else {utt: Segment(utt) for utt in beside.utt2spk}
    used = sorted({segment.recording for segment in segments.values()})
    if missing := [name for name in used if name not in audio]:
        raise InputError(f"{scp} has no line for {missing[0]} ({len(missing)} missing in all). Add the recordings.")
    if unused := sorted(audio.keys() - set(used)):
        notes.add("Recordings that no utterance uses, left out", unused[0], len(unused))
    tables = {name: beside.table_to_copy(name, notes) for name in sorted(names - {"segments", "utt2spk"})}
    keys = keys_by_kind(beside.utt2spk, {utt: segment.recording for utt, segment in segments.items()})
    for name in sorted(tables.keys() & KALDI_TABLES):
        beside.check_keys(name, tables[name], sorted(keys[key_kind(name) or ""]))
    corpus = AudioCorpus(
        {name: audio[name] for name in used}, segments, tables | {"utt2spk": beside.utt2spk}, bool(cuts)
    )
    corpus.any_order = beside.is_lhotse_export
    corpus.manifest = stored_manifest(beside.path, tables[ROW_KEYS]) if ROW_KEYS in tables else None
    return corpus


def clips_corpus(clips: Sequence[Clip], notes: Notes) -> AudioCorpus:
    """Names the recordings and utterances after their files. The corpus's tables keep the order of the clips."""
    files = {clip.path: clip.file for clip in clips}
    keys = dict(zip(files, keys_of(list(files.values())), strict=True))
    names = [keys[clip.path] if clip.is_whole else f"{keys[clip.path]}-{round(clip.start * 100):07d}" for clip in clips]
    if len({(name, clip.speaker) for name, clip in zip(names, clips, strict=True)}) < len(clips):
        names = [_with_end(name, clip) for name, clip in zip(names, clips, strict=True)]
    ids = utterance_ids(names, [clip.speaker for clip in clips])
    is_cut = not all(clip.is_whole for clip in clips)
    audio: dict[str, str] = {}
    segments = {}
    for utt, clip in zip(ids, clips, strict=True):
        recording = keys[clip.path].replace("/", "-") if is_cut else utt
        if audio.setdefault(recording, clip.path) != clip.path:
            raise InputError(f"{clip.path} and {audio[recording]} would get the same id, {recording}. Rename one.")
        segments[utt] = Segment(recording, clip.start, clip.end, clip.channel)
    tables = {
        "utt2spk": {utt: clip.speaker for utt, clip in zip(ids, clips, strict=True)},
        LABEL_NAMES: {recording: "/".join(path_parts(files[path])) for recording, path in audio.items()},
    }
    if any(clip.text for clip in clips):
        tables["text"] = {utt: _BLANKS.sub(" ", clip.text).strip() for utt, clip in zip(ids, clips, strict=True)}
        if untranscribed := [clip.file for clip in clips if not clip.text]:
            notes.add("Utterances with no transcript, whose text is empty", untranscribed[0], len(untranscribed))
    return AudioCorpus(audio, segments, tables, is_cut, has_files=True)


def _with_end(name: str, clip: Clip) -> str:
    end = f"-{round(clip.end * 100):07d}" if clip.end < math.inf else ""
    channel = f"-{clip.channel}" if clip.channel is not None else ""
    return name + end + channel
