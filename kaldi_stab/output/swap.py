"""Putting a finished output in the place of an earlier one, so that a kill at any moment leaves no mixture.

The new folder is given a hard link to each file that stays, and the two folders then change places.
"""

import ctypes
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path

from kaldi_stab.output.inputs import INCOMPLETE
from kaldi_stab.output.lock import LOCK
from kaldi_stab.output.manifest import MANIFEST, Manifest, beside, checksum
from kaldi_stab.output.ownership import Clearance

STAGE = ".kaldi_stab.partial"
_OLD = ".kaldi_stab.old"
_BACKUP = ".backup"
_MOST_FOLDERS = 1000  # a folder with more of the user's own is a place of work, and is not swapped
_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


def next_backup(target: Path) -> str:
    """Numbered, since utils/fix_data_dir.sh overwrites the files that lie directly in .backup."""
    return next(name for number in count(1) if not os.path.lexists(target / (name := f"{_BACKUP}/{number}")))


def clear_stages(target: Path) -> None:
    """Removes what a run leaves, whether it ended or was killed."""
    stage, old = beside(target, STAGE), beside(target, _OLD)
    if old.is_dir() and stage.is_dir():
        # Stopped between the two renames of `_exchange`.
        _move_missing(old, target)
    for folder in (old, stage, target / STAGE):
        shutil.rmtree(folder, ignore_errors=True)


def replace_folder(stage: Path, target: Path, new: Manifest, clearance: Clearance, inputs: Sequence[Path]) -> None:
    backup = next_backup(target)
    # Whoever works in the folder would be left in the old one.
    is_in_use = any(path.resolve().is_relative_to(target) for path in (Path.cwd(), *inputs))
    kept = None if is_in_use else _kept_entries(target, clearance)
    if kept is not None:
        try:
            _link_into(stage, target, kept, clearance.backed_up, backup)
            new.write(stage / MANIFEST)
            stage = stage.rename(beside(target, STAGE))
            _exchange(stage, target)
        except OSError:
            pass  # a mount point, a parent that cannot be written, or a file system without hard links
        else:
            _keep_latecomers(stage, target, clearance)
            return
    _replace_one_by_one(stage, target, new, clearance, backup)


def _kept_entries(target: Path, clearance: Clearance) -> list[str] | None:
    """The files, links and folders that stay, parents first. None if `target` is more than this output's folder."""
    if hasattr(os, "geteuid") and target.stat().st_uid != os.geteuid():
        return None
    leaving = {MANIFEST, INCOMPLETE, *clearance.removed, *clearance.backed_up}
    emptied = set(_parents(leaving))
    kept, folders = [], 0
    for name, is_folder in _entries(target):
        if name in leaving or name in emptied:
            continue
        folders += is_folder
        is_of_other_output = name.endswith((MANIFEST, LOCK))
        if is_of_other_output or folders > _MOST_FOLDERS:
            return None
        kept.append(name)
    return kept


def _entries(folder: Path, prefix: str = "") -> Iterator[tuple[str, bool]]:
    """Each path from `folder`, and whether it is a plain folder."""
    for entry in list(os.scandir(folder)):
        if not prefix and entry.name == STAGE:
            continue
        is_folder = entry.is_dir(follow_symlinks=False)
        yield prefix + entry.name, is_folder
        if is_folder:
            yield from _entries(Path(entry), f"{prefix}{entry.name}/")


def _link_into(stage: Path, target: Path, kept: list[str], backed_up: list[str], backup: str) -> None:
    places = {name: name for name in kept} | {name: f"{backup}/{name}" for name in backed_up}
    if backed_up and (target / _BACKUP).is_symlink():
        raise NotADirectoryError(_BACKUP)
    for name, place in places.items():
        source, link = target / name, stage / place
        link.parent.mkdir(parents=True, exist_ok=True)
        if source.is_symlink():
            link.symlink_to(source.readlink())
        elif source.is_dir():
            link.mkdir(exist_ok=True)
        else:
            link.hardlink_to(source)
    for name in ("", *kept, *_parents(kept)):
        if (stage / name).is_dir() and not (stage / name).is_symlink():
            shutil.copystat(target / name, stage / name)
    with suppress(OSError, AttributeError):
        os.chown(stage, -1, target.stat().st_gid)
    os.utime(stage)


def _exchange(stage: Path, target: Path) -> None:
    """In one step on Linux's local file systems. Elsewhere `target` is absent for the moment between two renames."""
    if _exchange_at_once(stage, target):
        return
    old = target.rename(beside(target, _OLD))
    try:
        stage.rename(target)
    except OSError:
        _move_missing(old, target)
        raise
    with suppress(OSError):
        old.rename(stage)


def _exchange_at_once(first: Path, second: Path) -> bool:
    rename = getattr(ctypes.CDLL(None), "renameat2", None) if os.name == "posix" else None
    return rename is not None and rename(_AT_FDCWD, bytes(first), _AT_FDCWD, bytes(second), _RENAME_EXCHANGE) == 0


def _keep_latecomers(old: Path, target: Path, clearance: Clearance) -> None:
    """Brings over any file that another program made in the old folder after the links were made."""
    leaving = {MANIFEST, INCOMPLETE, *clearance.removed, *clearance.backed_up}
    for name, is_folder in _entries(old) if old.is_dir() else ():
        if not (is_folder or name in leaving or os.path.lexists(target / name)):
            _move(old / name, target / name)


def _replace_one_by_one(stage: Path, target: Path, new: Manifest, clearance: Clearance, backup: str) -> None:
    """A visible file marks the folder as incomplete meanwhile, and no command reads a folder that has it."""
    (stage / INCOMPLETE).write_text(f"kaldi-stab {new.command} was stopped while it wrote here. Run it again.\n")
    marker = Manifest(new.command, {INCOMPLETE: [checksum(stage / INCOMPLETE)]})
    for name in clearance.backed_up:
        (target / backup / name).parent.mkdir(parents=True, exist_ok=True)
    clearance.old.joined(new).joined(marker).write(target / MANIFEST)
    (stage / INCOMPLETE).replace(target / INCOMPLETE)

    leaving = {*clearance.removed, *clearance.backed_up} - {INCOMPLETE}
    backed_up = set(clearance.backed_up)
    for name in sorted(leaving, key=_marks_the_end, reverse=True):
        if name in backed_up:
            (target / name).rename(target / backup / name)
        else:
            (target / name).unlink()
    for parent in sorted(_parents(leaving), reverse=True):
        with suppress(OSError):
            (target / parent).rmdir()
    for name in sorted(new.files, key=_marks_the_end):
        _move(stage / name, target / name)
    (target / INCOMPLETE).unlink()
    new.write(target / MANIFEST)


def _marks_the_end(name: str) -> bool:
    """Other programs see nothing finished without these, so they go first and come back last."""
    return name.endswith(("utt2spk", "report.html", "features.scp"))


def _parents(names: Iterable[str]) -> list[str]:
    folders = {name.rpartition("/")[0] for name in names} - {""}
    return sorted({path.as_posix() for folder in folders for path in (Path(folder), *Path(folder).parents[:-1])})


def _move(source: Path, place: Path) -> None:
    place.parent.mkdir(parents=True, exist_ok=True)
    source.replace(place)


def _move_missing(source: Path, place: Path) -> None:
    """Puts `source` back, around anything that has since been made in its place, such as a script's log."""
    if not os.path.lexists(place):
        source.rename(place)
    elif source.is_dir() and not source.is_symlink() and place.is_dir():
        for path in list(source.iterdir()):
            _move_missing(path, place / path.name)
    else:
        _move(source, place.parent / next_backup(place.parent) / place.name)
