"""Writing data directories that Kaldi's utils/validate_data_dir.sh accepts."""

import shutil
from collections import defaultdict
from collections.abc import Collection, Mapping
from itertools import pairwise
from pathlib import Path

from kaldi_stab.errors import InputError
from kaldi_stab.formats.kaldi.data_dir import KALDI_TABLES, SIMULATED, DataDir, key_kind
from kaldi_stab.formats.kaldi.data_dir_frame_shift import FEATURE_CONFIGS
from kaldi_stab.formats.kaldi.table import write_table
from kaldi_stab.formats.manifest import ROW_KEYS, stored_manifest
from kaldi_stab.formats.text import byte_lines, read_text, write_lines
from kaldi_stab.notes import Notes

_COPIED = ("frame_shift", "feature_kind", SIMULATED)
_GENDERS = {
    **dict.fromkeys(("m", "male", "man", "male_masculine"), "m"),
    **dict.fromkeys(("f", "female", "woman", "female_feminine"), "f"),
}


def write_data_dir(
    folder: Path,
    tables: Mapping[str, Mapping[str, object]],
    frame_shift: float | None = None,
    *,
    any_order: bool = False,
) -> None:
    """Writes the tables, and spk2utt from the utt2spk among them.

    Ids that do not sort as their speakers do are refused, or with `any_order` written without a spk2utt.
    """
    utt2spk = {utt: str(speaker) for utt, speaker in sorted(tables["utt2spk"].items())}
    if not any_order:
        check_order(utt2spk)
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        if name == "spk2gender":
            table = {speaker: kaldi_gender(str(text)) or text for speaker, text in table.items()}
        write_table(folder / name, table)
    if _is_in_order(utt2spk):
        spk2utt = defaultdict(list)
        for utt, speaker in utt2spk.items():
            spk2utt[speaker].append(utt)
        write_table(folder / "spk2utt", {speaker: " ".join(utts) for speaker, utts in spk2utt.items()})
    if frame_shift is not None:
        write_lines(folder / "frame_shift", [f"{frame_shift:g}"])


def kaldi_gender(text: str) -> str | None:
    """m or f, which are all that Kaldi accepts in spk2gender."""
    return _GENDERS.get(text.lower())


def write_subset(folder: Path, data: DataDir, utts: Collection[str], notes: Notes | None = None) -> None:
    """Writes the part of `data` that holds these utterances, their list as utt_list, and their rows of a manifest."""
    keys = data.subset_keys(utts)
    tables = subset_tables(data, keys, notes or Notes())
    try:
        write_data_dir(folder, tables, any_order=data.is_lhotse_export)
    except InputError as error:
        raise InputError(f"{data.path / 'utt2spk'}: {error}") from None
    write_lines(folder / "utt_list", sorted(utts))
    copy_feature_settings(folder, data)
    if ROW_KEYS in tables:
        row_keys = {utt: tables[ROW_KEYS].get(utt, "") for utt in utts}
        if manifest := stored_manifest(data.path, row_keys):
            manifest.write(folder, row_keys.values())
    if (data.path / "stm").is_file():
        write_lines(folder / "stm", _stm_lines(data, keys["reco"]))


def copy_feature_settings(folder: Path, data: DataDir) -> None:
    for name in _COPIED:
        if (data.path / name).is_file():
            write_lines(folder / name, [read_text(data.path / name).strip()])
    for name in FEATURE_CONFIGS:
        if (data.path / "conf" / name).is_file():
            (folder / "conf").mkdir(exist_ok=True)
            shutil.copyfile(data.path / "conf" / name, folder / "conf" / name)


def subset_tables(data: DataDir, keys: Mapping[str, set[str]], notes: Notes) -> dict[str, dict[str, str]]:
    """Every table, cut to the keys of its kind."""
    tables = {}
    for name in data.table_names():
        wanted = keys[key_kind(name) or ""]
        table = data.utt2spk if name == "utt2spk" else data.table_to_copy(name, notes)
        if name == "reco2dur" and (lacking := wanted - table.keys()):
            notes.add(f"Recordings missing from {data.path / name}, which was left out", min(lacking), len(lacking))
            continue
        # Kaldi rejects gaps in its own tables; those that users add may have them.
        if name in KALDI_TABLES:
            data.check_keys(name, table, sorted(wanted))
        tables[name] = {key: table[key] for key in wanted if key in table}
    return tables


def _stm_lines(data: DataDir, recordings: Collection[str]) -> list[str]:
    """The comments of stm and its lines for these recordings, which it may name by file."""
    files = data.table("reco2file_and_channel") or {}
    channels = {tuple(files[recording].split()) for recording in recordings if recording in files}
    lines = (line.strip().decode(errors="surrogateescape") for line in byte_lines(data.path / "stm"))
    return [
        line
        for line in filter(str.strip, lines)
        if line.startswith(";;") or line.split()[0] in recordings or tuple(line.split()[:2]) in channels
    ]


def _is_in_order(utt2spk: Mapping[str, str]) -> bool:
    return all(speaker <= next_speaker for speaker, next_speaker in pairwise(utt2spk.values()))


def check_order(utt2spk: Mapping[str, str]) -> None:
    for (utt, speaker), (next_utt, next_speaker) in pairwise(sorted(utt2spk.items())):
        if speaker > next_speaker:
            raise InputError(
                f"Kaldi needs utterances and speakers to sort in the same order, and no ordering of these does: "
                f"{utt} sorts before {next_utt}, but its speaker {speaker} sorts after {next_speaker}. "
                f"Begin each utterance id with its speaker and a hyphen, as in {next_speaker}-..., "
                "or pad numbered speakers to one width."
            )
