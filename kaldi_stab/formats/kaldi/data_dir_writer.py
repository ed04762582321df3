"""Writing data directories that Kaldi's utils/validate_data_dir.sh accepts."""

import shutil
from collections import defaultdict
from collections.abc import Collection, Mapping
from itertools import pairwise
from pathlib import Path

from kaldi_stab.errors import InputError
from kaldi_stab.formats.kaldi.data_dir import SIMULATED, DataDir
from kaldi_stab.formats.kaldi.data_dir_frame_shift import FEATURE_CONFIGS
from kaldi_stab.formats.kaldi.table import write_table
from kaldi_stab.formats.manifest import ROW_KEYS, copy_manifest_rows
from kaldi_stab.formats.text import read_text, write_lines
from kaldi_stab.notes import Notes

_COPIED = ("frame_shift", "feature_kind", SIMULATED)
_GENDERS = {
    **dict.fromkeys(("m", "male", "man", "male_masculine"), "m"),
    **dict.fromkeys(("f", "female", "woman", "female_feminine"), "f"),
}


def write_data_dir(folder: Path, tables: Mapping[str, Mapping[str, object]], frame_shift: float | None = None) -> None:
    """Writes the tables, and spk2utt from the utt2spk among them."""
    utt2spk = {utt: str(speaker) for utt, speaker in sorted(tables["utt2spk"].items())}
    _check_order(utt2spk)
    spk2utt = defaultdict(list)
    for utt, speaker in utt2spk.items():
        spk2utt[speaker].append(utt)
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        write_table(folder / name, table)
    write_table(folder / "spk2utt", {speaker: " ".join(utts) for speaker, utts in spk2utt.items()})
    if frame_shift is not None:
        write_lines(folder / "frame_shift", [f"{frame_shift:g}"])


def kaldi_gender(text: str) -> str | None:
    """m or f, which are all that Kaldi accepts in spk2gender."""
    return _GENDERS.get(text.lower())


def write_subset(folder: Path, data: DataDir, utts: Collection[str], notes: Notes | None = None) -> None:
    """Writes the part of `data` that holds these utterances, their list as utt_list, and their rows of a manifest."""
    tables = data.subset_tables(utts, notes or Notes())
    if "spk2gender" in tables:
        tables["spk2gender"] = {speaker: kaldi_gender(text) or text for speaker, text in tables["spk2gender"].items()}
    try:
        write_data_dir(folder, tables)
    except InputError as error:
        raise InputError(f"{data.path / 'utt2spk'}: {error}") from None
    write_lines(folder / "utt_list", sorted(utts))
    for name in _COPIED:
        if (data.path / name).is_file():
            write_lines(folder / name, [read_text(data.path / name).strip()])
    for name in FEATURE_CONFIGS:
        if (data.path / "conf" / name).is_file():
            (folder / "conf").mkdir(exist_ok=True)
            shutil.copyfile(data.path / "conf" / name, folder / "conf" / name)
    if ROW_KEYS in tables:
        copy_manifest_rows(data.path, folder, {utt: tables[ROW_KEYS].get(utt, "") for utt in utts})
    if (data.path / "stm").is_file():
        write_lines(folder / "stm", data.stm_lines(data.subset_keys(utts)["reco"]))


def _check_order(utt2spk: Mapping[str, str]) -> None:
    for (utt, speaker), (next_utt, next_speaker) in pairwise(utt2spk.items()):
        if speaker > next_speaker:
            raise InputError(
                f"Kaldi needs utterances and speakers to sort in the same order, and no ordering of these does: "
                f"{utt} sorts before {next_utt}, but its speaker {speaker} sorts after {next_speaker}. "
                f"Begin each utterance id with its speaker and a hyphen, as in {next_speaker}-..., "
                "or pad numbered speakers to one width."
            )
