"""What import-htk and import-audio share: finding speakers, and finishing the data directory."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from kaldi_stab.errors import InputError
from kaldi_stab.formats.file_names import path_endings
from kaldi_stab.formats.htk.strings import match_mask
from kaldi_stab.formats.kaldi.data_dir import key_kind, keys_by_kind
from kaldi_stab.formats.kaldi.data_dir_writer import write_data_dir
from kaldi_stab.formats.kaldi.table import read_table
from kaldi_stab.notes import Notes

Tables = Mapping[str, Mapping[str, object]]


@dataclass(frozen=True)
class Imported:
    utterances: int
    speakers: int
    seconds: float
    summary: list[str]


def stated_speakers(paths: Sequence[str], mask: str | None, table: Path | None) -> list[str] | None:
    """Each file's speaker, from a mask or a table of names. None if there is neither."""
    if mask is not None and table is not None:
        raise InputError("Give --speaker-mask or --utt2spk, not both.")
    if mask is not None:
        if "%" not in mask:
            raise InputError(f"--speaker-mask {mask} has no %. Put one for each character of the speaker's name.")
        found = [match_mask(mask, path) or match_mask(mask, Path(path).name) for path in paths]
        problem = f"--speaker-mask {mask} does not match"
    elif table is not None:
        known = read_table(table)
        found = [next((known[name] for name in (path, *path_endings(path)) if name in known), None) for path in paths]
        problem = f"{table} has no line for"
    else:
        return None
    if missing := [path for path, speaker in zip(paths, found, strict=True) if not speaker]:
        raise InputError(f"{problem} {missing[0]} ({len(missing)} of {len(paths)} files). Correct it.")
    return [re.sub(r"[\s/]", "_", speaker) for speaker in found if speaker]


def finish(stage: Path, out: Path, tables: Tables, frame_shift: float, features: str, notes: Notes) -> Imported:
    """Writes the tables, cut to the utterances of utt2spk, which are those that got features."""
    utt2spk, segments = tables["utt2spk"], tables.get("segments")
    keys = keys_by_kind(utt2spk, {utt: str(segments[utt]).split()[0] for utt in utt2spk} if segments else None)
    kept = {
        name: {key: value for key, value in table.items() if key in keys[key_kind(name) or ""]}
        for name, table in tables.items()
    }
    write_data_dir(stage, {name: table for name, table in kept.items() if table}, frame_shift)
    utts, speakers, seconds = len(utt2spk), len(keys["spk"]), sum(float(str(s)) for s in kept["utt2dur"].values())
    summary = [
        f"Wrote {out}: {utts:,} utterances, {speakers:,} speakers, {seconds / 3600:.2f} h.",
        f"Features: {features}, every {frame_shift * 1000:g} ms.",
        *notes.lines(),
    ]
    if speakers == utts > 1:
        summary.append("Each utterance has its own speaker. To analyse speakers, give --speaker-mask or --utt2spk.")
    return Imported(utts, speakers, seconds, summary)
