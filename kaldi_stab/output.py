"""Outputs that appear whole, and replace only what an earlier run wrote.

An output folder's manifest holds a checksum of each file that we wrote. A file that it does not list, or that
has been edited since, is the user's.
"""

import json
import os
import shutil
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from kaldi_stab.errors import InputError
from kaldi_stab.formats.kaldi.data_dir import key_kind

MANIFEST = ".kaldi_stab.json"
MANIFEST_VERSION = 1
_STAGE = ".kaldi_stab.partial"


def _checksum(path: Path) -> int:
    total = 0
    with path.open("rb", buffering=0) as stream:
        while block := stream.read(1 << 18):
            total = zlib.crc32(block, total)
    return total


def _files(folder: Path) -> list[str]:
    start = len(str(folder)) + 1
    return sorted(f"{parent}/{name}"[start:] for parent, _, names in os.walk(folder) for name in names)


def _read_manifest(out: Path) -> dict[str, list[int]]:
    path = out / MANIFEST
    if not path.is_file():
        return {}
    try:
        manifest = json.loads(path.read_bytes())
        if manifest["version"] == MANIFEST_VERSION:
            # Only files that are really inside `out` can be ours, whatever the manifest says.
            return {name: list(manifest["files"][name]) for name in _files(out) if name in manifest["files"]}
    except (ValueError, KeyError, TypeError):
        pass
    raise InputError(f"{path} is damaged or from a newer kaldi_stab. Remove {out}, or choose another output.")


def _write_manifest(stage: Path, out: Path, files: dict[str, list[int]]) -> None:
    (stage / MANIFEST).write_text(json.dumps({"version": MANIFEST_VERSION, "files": files}) + "\n")
    (stage / MANIFEST).replace(out / MANIFEST)


def _refuse_inputs(out: Path, inputs: Iterable[Path | None], ours: Iterable[str] = ()) -> None:
    target = out.resolve()
    for source in filter(None, inputs):
        resolved = source.resolve()
        inside = f"{resolved.relative_to(target)}/" if resolved.is_relative_to(target) else None
        if resolved == target or (inside and any(f"{name}/".startswith(inside) for name in ours)):
            raise InputError(f"The output {out} would overwrite the input {source}. Choose another output.")


def _refuse_foreign(out: Path, old: dict[str, list[int]], new: Iterable[str]) -> None:
    def refuse(path: Path, why: str) -> InputError:
        return InputError(f"{path} {why}. Remove it, or choose another output.")

    for name, checksums in old.items():
        if _checksum(out / name) not in checksums:
            raise refuse(out / name, "has been changed since kaldi_stab wrote it")
    for name in new:
        path = out / name
        if name not in old and os.path.lexists(path):
            raise refuse(path, "exists, and kaldi_stab did not write it")
        if "/" in name and (path.parent.is_symlink() or path.parent.is_file()):
            raise refuse(path.parent, "is not a plain folder")
        if path.name == "utt2spk" and path.parent.is_dir():
            for table in path.parent.iterdir():
                if key_kind(table.name) and str(table.relative_to(out)) not in old:
                    raise refuse(table, "was not written by kaldi_stab, and would not match the new utterances")


def _replace_files(stage: Path, out: Path, new: dict[str, list[int]]) -> None:
    old = _read_manifest(out)
    _refuse_foreign(out, old, new)
    # Should the run be killed among the moves, the next one owns the files of both.
    _write_manifest(stage, out, {name: old.get(name, []) + new.get(name, []) for name in old | new})

    # Nothing looks finished without these, so they go first and come back last.
    def marks_the_end(name: str) -> bool:
        return name.endswith(("utt2spk", "report.html"))

    for name in sorted(old, key=marks_the_end, reverse=True):
        (out / name).unlink()
    for parent in sorted({parent for name in old for parent in Path(name).parents[:-1]}, reverse=True):
        with suppress(OSError):
            (out / parent).rmdir()
    for name in sorted(new, key=marks_the_end):
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (stage / name).replace(out / name)
    _write_manifest(stage, out, new)


@contextmanager
def _staging(stage: Path, remove: Callable[[Path], None], *folders: Path) -> Iterator[None]:
    """Clears what a killed run left at `stage`, and afterwards the stage and any parents made for nothing."""
    made = [parent for parent in (*folders, *stage.parents) if not parent.exists()]
    stage.parent.mkdir(parents=True, exist_ok=True)
    remove(stage)
    try:
        yield
    finally:
        remove(stage)
        for parent in made:
            with suppress(OSError):
                parent.rmdir()


@contextmanager
def output_folder(command: str, out: Path, inputs: Iterable[Path | None]) -> Iterator[Path]:
    """Gives an empty folder to write in, whose files move to `out` if the block ends well."""
    if out.exists() and not out.is_dir():
        raise InputError(f"The output {out} is a file, and a folder is needed. Choose another output.")
    old = _read_manifest(out)
    _refuse_inputs(out, inputs, old)
    _refuse_foreign(out, old, ())
    beside = out.resolve().parent / f".{out.resolve().name}{_STAGE}"
    shutil.rmtree(beside, ignore_errors=True)
    stage = out / _STAGE if out.exists() else beside
    with _staging(stage, lambda path: shutil.rmtree(path, ignore_errors=True), out):
        stage.mkdir()
        yield stage
        new = {name: [_checksum(stage / name)] for name in _files(stage)}
        if out.exists():
            _replace_files(stage, out, new)
        else:
            _write_manifest(stage, stage, new)
            stage.rename(out.resolve())


@contextmanager
def output_file(command: str, out: Path, inputs: Iterable[Path | None]) -> Iterator[Path]:
    """Gives a path to write to, with the same suffix, which becomes `out` if the block ends well."""
    if out.exists() and not out.is_file():
        raise InputError(f"The output {out} is not a plain file, and one is needed. Choose another output.")
    _refuse_inputs(out, inputs)
    stage = out.with_name(f"{_STAGE}.{out.name}")
    with _staging(stage, lambda path: path.unlink(missing_ok=True)):
        yield stage
        stage.replace(out)
