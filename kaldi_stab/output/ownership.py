"""The one rule: a command replaces only its own earlier output, never an input, and loses no file of the user's."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from kaldi_stab.errors import InputError
from kaldi_stab.formats.kaldi.data_dir import key_kind
from kaldi_stab.output.inputs import refuse_removing_inputs
from kaldi_stab.output.manifest import MANIFEST, Manifest, files_under, read_manifest

# The commands that write data directories, and the names of the folders of OUT where they may do so.
_DATA_FOLDERS = {"select": r"[\d.]+(pc|h|m|s|utts)", "split": "train|dev|test"}
_DATA_COMMANDS = (*_DATA_FOLDERS, "subset", "cut", "import-audio", "import-htk")
# What a command is known to write before it has begun.
_REPORT = ("report.html", "results.json")
_FIXED_NAMES = {
    **dict.fromkeys(("plan", "stability", "similarity", "variation", "select", "split"), _REPORT),
    "align": (*_REPORT, "phones.ctm", "words.ctm", "model.npz"),
    "cut": (*_REPORT, "phones.ctm"),
    "audit": (*_REPORT, "utterances.tsv", "exclude.txt"),
    **dict.fromkeys(("import-audio", "import-htk"), ("data/feats.ark", "data/cmvn.ark")),
    "demo": ("report.html",),
    "export-htk": ("features.scp",),
}
# Besides its keyed tables, what in a data directory describes its utterances, and so must go with them.
_DESCRIBES_UTTERANCES = re.compile(r"stm|frame_shift|feature_kind|utt_list|split\d+(utt)?")


@dataclass(frozen=True)
class Clearance:
    """What must leave a folder to make way for a new output. Names are paths from the folder."""

    old: Manifest
    removed: list[str]  # ours, as we wrote them
    backed_up: list[str]  # the user's


def check_ownership(
    command: str, out: Path, inputs: Sequence[Path], new: Collection[str] | None = None, cleared: Collection[str] = ()
) -> Clearance:
    """Refuses an `out` that the command may not write.

    `new` are its files, or None before the work has begun. `cleared` are those known to be no part of an input.
    """
    target = out.resolve()
    if target.exists() and not target.is_dir():
        raise InputError(f"The output {out} is a file, and a folder is needed. Choose another output.")
    for source in inputs:
        if source.resolve() == target:
            raise InputError(f"The output {out} would overwrite the input {source}. Choose another output.")
    if not target.exists():
        return Clearance(Manifest(), [], [])

    old = read_manifest(target / MANIFEST)
    planned = _FIXED_NAMES.get(command, ()) if new is None else new
    data_folders = _data_folders(command, target, [*old.files, *planned], has_begun=new is not None)
    intact = [name for name in old.files if old.is_intact(target, name)]
    edited = old.files.keys() - intact
    in_the_way = {name for name in planned if name not in old.files and os.path.lexists(f"{target}/{name}")}
    stale = {name for folder in data_folders for name in _tables(target, folder)} - old.files.keys()
    users = sorted({file for name in edited | in_the_way | stale for file in _files_at(target, name)})

    doomed = {*intact, *users}.difference(cleared)
    refuse_removing_inputs(out, [f"{target}/{name}" for name in doomed], inputs)
    _refuse_other_command(command, old, out)
    refuse_part_of_other_output(command, out)
    for folder in sorted({name.rpartition("/")[0] for name in planned} | data_folders):
        _check_subfolder(command, out, folder)

    # Recipes rerun their stages, so an old data directory goes to the backup, whoever has written in it.
    replaces_data = command in _DATA_COMMANDS and bool(stale or old.files)
    # So does a file whose name only the finished analysis reveals, as refusing would waste the work.
    is_late = new is not None and (command in _DATA_COMMANDS or "results.json" in new)
    if edited and not replaces_data:
        raise not_ours(out / min(edited), was_ours=True)
    for name in sorted(in_the_way):
        # An archive cannot move: other directories may name it, and would read our features for theirs.
        if name.endswith(".ark") or not (replaces_data or is_late):
            raise not_ours(out / name, was_ours=False)
    return Clearance(old, intact, users)


def not_ours(path: Path, *, was_ours: bool) -> InputError:
    why = "has been changed since kaldi_stab wrote it" if was_ours else "exists, and kaldi_stab did not write it"
    return InputError(f"{path} {why}. Move or remove it, or choose another output.")


def refuse_part_of_other_output(command: str, out: Path) -> None:
    """Such as the train/ of a split, or the phones.ctm of an alignment."""
    target = out.resolve()
    for parent in target.parents:
        try:
            owner = read_manifest(parent / MANIFEST)
        except (InputError, PermissionError):
            continue
        inside = f"{target.relative_to(parent).as_posix()}/"
        if any(f"{name}/".startswith(inside) for name in owner.files):
            _refuse_other_command(command, owner, out)


def _refuse_other_command(command: str, owner: Manifest, out: Path) -> None:
    if owner.files and owner.command != command:
        raise InputError(
            f"{out} holds the output of kaldi-stab {owner.command}, which {command} does not replace. "
            "Choose another output, or remove that one."
        )


def _check_subfolder(command: str, out: Path, folder: str) -> None:
    parts = Path(folder).parts
    for depth in range(1, len(parts) + 1):
        path = out.joinpath(*parts[:depth])
        if path.is_symlink() or path.is_file():
            raise InputError(f"{path} is not a plain folder. Move or remove it, or choose another output.")
        _refuse_other_command(command, read_manifest(path / MANIFEST), path)


def _data_folders(command: str, target: Path, names: Collection[str], *, has_begun: bool) -> set[str]:
    """The data directories that the run replaces or removes. `target` itself is the empty name."""
    if command not in _DATA_COMMANDS:
        return set()
    folders = {name.removesuffix("/utt2spk") for name in names if name.endswith("/utt2spk")}
    if command != "split" or (target / "utt2spk").exists():
        folders.add("")
    if not has_begun and command in _DATA_FOLDERS:
        folders |= {path.name for path in target.iterdir() if re.fullmatch(_DATA_FOLDERS[command], path.name)}
    return folders


def _tables(target: Path, folder: str) -> Iterator[str]:
    """Those of a data directory that would not match new utterances. Archives stay, as other folders may name them."""
    data = target / folder
    if not data.is_dir() or data.is_symlink():
        return
    names = [path.name for path in data.iterdir()]
    tables = {name for name in names if key_kind(name) and not (data / name).is_dir()}
    tables |= {name for name in names if _DESCRIBES_UTTERANCES.fullmatch(name)}
    if "utt2spk" in names:
        tables |= {name for name in names if name.endswith(".scp")}
    if folder and MANIFEST in names:
        tables |= {MANIFEST, *read_manifest(data / MANIFEST).files}
    yield from (Path(folder, name).as_posix() for name in tables)


def _files_at(target: Path, name: str) -> list[str]:
    path = target / name
    return [f"{name}/{file}" for file in files_under(path)] if path.is_dir() and not path.is_symlink() else [name]
