"""From ids to the names of files in one folder, and from paths back to ids."""

import os
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

from kaldi_stab.errors import InputError

_MAX_NAME_BYTES = 240  # of 255, leaving room for a suffix
# What would leave the folder, hide the file, break on Windows, or be syntax in an HTK list or pattern.
_UNSAFE = re.compile(r"""^[.~]|[\x00-\x20\x7f%/\\:*?"'<>|=\[\],]""")
_SPACE = re.compile(r"[\s\ud800-\udfff]")  # surrogates are the bytes of a name that are not UTF-8


def _escape(match: re.Match[str]) -> str:
    return "".join(f"%{byte:02X}" for byte in match[0].encode())


class FileNames:
    """Gives each id a stem of its own, even on a file system that ignores case. Escapes are as in URLs."""

    def __init__(self) -> None:
        self._taken: set[str] = set()

    def stem(self, key: str) -> str:
        stem = _UNSAFE.sub(_escape, key)
        if _folded(stem) in self._taken:
            stem = re.sub(r"[^0-9_-]", _escape, key)
        if len(stem.encode()) > _MAX_NAME_BYTES:
            raise InputError(
                f"The id {key[:60]}... is too long for a file name. Shorten it to {_MAX_NAME_BYTES} bytes."
            )
        if _folded(stem) in self._taken:
            raise InputError(f"The id {key} is repeated. Keep one entry for each id.")
        self._taken.add(_folded(stem))
        return stem


def _folded(stem: str) -> str:
    return unicodedata.normalize("NFC", stem).casefold()


def written_parts(path: str) -> list[str]:
    """A path's folders, less any wildcard, and its stem."""
    *folders, name = path.split("/")
    return [folder for folder in folders if folder not in ("", ".", "..", "*")] + [name.rpartition(".")[0] or name]


def path_parts(path: str) -> list[str]:
    """The folders and stem as they are in a key: unescaped, and with `_` for white space."""
    return [_SPACE.sub("_", unquote(part)) for part in written_parts(path)]


def path_endings(path: str) -> list[str]:
    """The keys that a file may go by, from its whole path less the suffix down to its stem."""
    parts = path_parts(path)
    return ["/".join(parts[first:]) for first in range(len(parts))]


def keys_of(paths: Sequence[str]) -> list[str]:
    return distinct_endings([path_parts(path) for path in paths])


def distinct_endings(paths: Sequence[Sequence[str]]) -> list[str]:
    """Each path's last part. Where those repeat, as TIMIT's stems do, all get as many folders as tell them apart."""
    distinct = len({tuple(path) for path in paths})
    depth = 1
    while len(set(keys := ["/".join(path[-depth:]) for path in paths])) < distinct and depth < max(map(len, paths)):
        depth += 1
    return keys


def files_by_suffix(folder: Path) -> dict[str, list[str]]:
    """Lower-case suffix to sorted paths within the folder, at any depth. Hidden files and folders are left out."""
    found: dict[str, list[str]] = {}
    visited = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        visited.add(real := os.path.realpath(parent))
        folders[:] = sorted(f for f in folders if f[0] != "." and os.path.realpath(f"{real}/{f}") not in visited)
        inside = "" if parent == str(folder) else f"{Path(parent).relative_to(folder).as_posix()}/"
        for name in names:
            if name[0] != ".":
                found.setdefault(name[name.rfind(".") :].lower(), []).append(inside + name)
    return {suffix: sorted(names) for suffix, names in found.items()}
