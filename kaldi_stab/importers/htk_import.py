"""HTK parameter files to a data directory."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from kaldi_stab.errors import InputError
from kaldi_stab.formats.audio import KALDI_WAV
from kaldi_stab.formats.file_names import keys_of, path_endings, path_parts
from kaldi_stab.formats.htk.features import Header, read_features, read_header
from kaldi_stab.formats.htk.script import ORIGINALS, ScriptEntry, read_script
from kaldi_stab.formats.kaldi.segments import LABEL_NAMES
from kaldi_stab.formats.kaldi.wav_scp import scp_value
from kaldi_stab.formats.text import write_lines
from kaldi_stab.importers.feature_dir import utterance_ids, write_feature_tables
from kaldi_stab.importers.imported import Imported, finish
from kaldi_stab.importers.speaker_names import SpeakerOptions
from kaldi_stab.jobs.progress import track
from kaldi_stab.notes import Notes


def write_htk_dir(
    scp: Path, stage: Path, out: Path, speaker_options: SpeakerOptions, words: Path | None, notes: Notes
) -> Imported:
    entries = _existing_entries(scp)
    names = _distinct_names(scp, entries)
    speakers = speaker_options.stated([entry.logical for entry in entries], notes)
    speakers = speakers or [name.replace("/", "-") for name in names]
    ids = utterance_ids(names, speakers)
    by_id = dict(sorted(zip(ids, entries, strict=True)))
    tables = {
        LABEL_NAMES: {utt: "/".join(path_parts(entry.logical)) for utt, entry in by_id.items()},
        ORIGINALS: {utt: entry.absolute().word() for utt, entry in by_id.items()},
        "text": _transcripts(words, by_id, notes) if words else {},
        "wav.scp": _audio(by_id),
    }
    first = read_header(Path(entries[0].physical))
    features = _features(by_id, first, entries[0], notes)
    written = write_feature_tables(stage, out, features, dict(zip(ids, speakers, strict=True)))
    if not written["utt2spk"]:
        raise InputError(f"No file of {scp} has any frames. Correct the list.")
    durations = {utt: round(int(str(n)) * first.frame_shift, 7) for utt, n in written["utt2num_frames"].items()}
    write_lines(stage / "feature_kind", [first.kind])
    description = f"{first.kind}, {first.columns} columns"
    return finish(stage, out, {**tables, **written, "utt2dur": durations}, first.frame_shift, description, notes)


def _existing_entries(scp: Path) -> list[ScriptEntry]:
    entries = read_script(scp)
    if missing := [entry.physical for entry in entries if not Path(entry.physical).is_file()]:
        raise InputError(
            f"{scp} names {missing[0]}, which does not exist ({len(missing)} missing in all). "
            "Correct the path; a relative one counts from the current folder."
        )
    return entries


def _distinct_names(scp: Path, entries: list[ScriptEntry]) -> list[str]:
    names = keys_of([entry.logical for entry in entries])
    seen = set()
    for name, entry in zip(names, entries, strict=True):
        if name in seen:
            raise InputError(f"{scp} names {entry.logical} twice. Give each part a name, as in name=file[first,last].")
        seen.add(name)
    return names


def _features(
    entries: dict[str, ScriptEntry], first: Header, first_entry: ScriptEntry, notes: Notes
) -> Iterator[tuple[str, np.ndarray]]:
    for utt, entry in track(entries.items(), "Reading features", len(entries)):
        header, frames = read_features(Path(entry.physical), entry.span)
        if header.contents != first.contents:
            raise InputError(
                f"{entry.physical} holds {header.contents}, but {first_entry.physical} holds {first.contents}. "
                "Make all the files with one HCopy configuration."
            )
        if len(frames):
            yield utt, frames
        else:
            notes.add("Files with no frames, skipped", entry.physical)


def _transcripts(mlf: Path, entries: dict[str, ScriptEntry], notes: Notes) -> dict[str, str]:
    from kaldi_stab.formats.htk.labels import read_transcripts
    from kaldi_stab.formats.htk.mlf import mlf_transcriptions

    known = {name: text for batch in mlf_transcriptions(mlf, notes) for name, text in read_transcripts(batch).items()}
    texts = {utt: [known[n] for n in path_endings(entry.logical) if n in known] for utt, entry in entries.items()}
    if missing := [entries[utt].logical for utt, found in texts.items() if not found]:
        if len(missing) == len(entries):
            raise InputError(f"{mlf} has no entry for {missing[0]}, or for any other file. Give the list's own MLF.")
        notes.add("Utterances with no transcript", missing[0], len(missing))
    return {utt: found[0] if found else "" for utt, found in texts.items()}


def _audio(entries: dict[str, ScriptEntry]) -> dict[str, str]:
    """The sources of an HCopy list, if Kaldi can read them all."""
    paths = {utt: Path(entry.audio or "").absolute() for utt, entry in entries.items()}
    usable = all(path.suffix.lower() == ".wav" and path.is_file() for path in paths.values())
    return {utt: scp_value(str(path), KALDI_WAV) for utt, path in paths.items()} if usable else {}
