"""The record of an output: which command wrote it, and a checksum of each file.

A file that no manifest lists, or that has been edited since, is the user's.
"""

import json
import os
import zlib
from collections.abc import Collection
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from kaldi_stab.errors import InputError

MANIFEST = ".kaldi_stab.json"
VERSION = 2
_LONGEST_NAME = 200  # bytes, which leaves room for a suffix within the usual limit of 255
# Version 1 names no command. Where results.json does not either, the first of these files to be listed does.
_VERSION_1_MARKS = {
    "utt2htk": "import-htk",
    "conf/mfcc.conf": "import-audio",
    "features.scp": "export-htk",
    "select_data.sh": "install-scripts",
    "train.ctm": "demo",
    "train/utt2spk": "split",
    "subsets.tsv": "select",
    "utt_list": "subset",
    "forecast.tsv": "plan",
    "stability.tsv": "stability",
    "associations.tsv": "variation",
    "*.tsv": "similarity",
    "report.html": "demo",
    "*": "convert",
}


@dataclass(frozen=True)
class Manifest:
    command: str = ""
    # By path from the manifest's folder. A file has two checksums while it is being replaced.
    files: dict[str, list[int]] = field(default_factory=dict)

    def is_intact(self, folder: Path, name: str) -> bool:
        """Whether the file is still as it was written."""
        path = f"{folder}/{name}"
        return name in self.files and not os.path.islink(path) and checksum(path) in self.files[name]

    def joined(self, other: "Manifest") -> "Manifest":
        """Owns the files of both, so that a run which is killed between the two leaves none of them unowned."""
        names = self.files | other.files
        return Manifest(other.command, {name: self.files.get(name, []) + other.files.get(name, []) for name in names})

    def write(self, path: Path) -> None:
        partial = path.with_name(f"{path.name}.new")
        partial.write_text(json.dumps({"version": VERSION, "command": self.command, "files": self.files}) + "\n")
        partial.replace(path)


def checksum(path: Path | str) -> int:
    total = 0
    with open(path, "rb", buffering=0) as stream:
        while block := stream.read(1 << 18):
            total = zlib.crc32(block, total)
    return total


def files_under(folder: Path) -> list[str]:
    """Paths from `folder`. Links to folders are not followed."""
    start = len(str(folder)) + 1
    paths = (f"{parent}/{name}" for parent, _, names in os.walk(folder) for name in names)
    return sorted(path[start:].replace(os.sep, "/") for path in paths)


def beside(path: Path, suffix: str) -> Path:
    """A hidden neighbour of `path`, such as its lock."""
    name = os.fsencode(path.name)
    stem = path.name if len(name) <= _LONGEST_NAME else f"{zlib.crc32(name):08x}"
    return path.parent / f".{stem}{suffix}"


def read_manifest(path: Path) -> Manifest:
    """Lists only the files that are really there, inside the manifest's folder, whatever it says."""
    if not path.is_file():
        return Manifest()
    folder = path.parent
    try:
        stored = json.loads(path.read_bytes())
        if stored["version"] in (1, VERSION):
            files = {name: list(stored["files"][name]) for name in _present(folder, stored["files"])}
            command = _version_1_command(folder, stored["files"]) if stored["version"] == 1 else stored["command"]
            return Manifest(str(command), files)
    except (ValueError, KeyError, TypeError, AttributeError):
        pass
    raise InputError(f"{path} is damaged or from a newer kaldi_stab. Remove that output, or choose another.")


def is_own_file(out: Path, path: Path) -> bool:
    """Whether `path` is part of the output in the folder `out`, and still as it was written."""
    folder, file = out.resolve(), path.resolve()
    if not file.is_relative_to(folder):
        return False
    return read_manifest(folder / MANIFEST).is_intact(folder, file.relative_to(folder).as_posix())


def _present(folder: Path, names: Collection[str]) -> list[str]:
    root = folder.resolve()
    parents = {name.rpartition("/")[0] for name in names}
    inside = {parent for parent in parents if (root / parent).resolve() == root / parent}
    names = [name for name in names if not os.path.isabs(name)]
    return [name for name in names if name.rpartition("/")[0] in inside and os.path.isfile(f"{root}/{name}")]


def _version_1_command(folder: Path, names: Collection[str]) -> str:
    if "results.json" in names:
        try:
            return json.loads((folder / "results.json").read_bytes())["command"].split()[1]
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            pass
    for pattern, command in _VERSION_1_MARKS.items():
        if any(fnmatchcase(name, pattern) for name in names):
            return command
    return ""
