"""From ids to the names of files in one folder, and from paths back to ids."""

import re
import unicodedata
from collections.abc import Sequence
from urllib.parse import unquote

from kaldi_stab.errors import InputError

_MAX_NAME_BYTES = 240  # of 255, leaving room for a suffix
# What would leave the folder, hide the file, break on Windows, or be syntax in an HTK list or pattern.
_UNSAFE = re.compile(r"""^[.~]|[\x00-\x20\x7f%/\\:*?"'<>|=\[\],]""")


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


def path_parts(path: str) -> list[str]:
    """A path's folders and stem, unescaped, without wildcard folders and with `_` for white space."""
    *folders, name = re.split(r"[/\\]", path)
    parts = [folder for folder in folders if folder not in ("", ".", "..", "*")] + [name.rpartition(".")[0] or name]
    return [re.sub(r"\s", "_", unquote(part)) for part in parts]


def keys_of(paths: Sequence[str]) -> list[str]:
    """Each path's stem. Where stems repeat, as TIMIT's do, all get as many folders as tell them apart."""
    parts = [path_parts(path) for path in paths]
    distinct = len({tuple(path) for path in parts})
    depth = 1
    while len(set(keys := ["/".join(path[-depth:]) for path in parts])) < distinct and depth < max(map(len, parts)):
        depth += 1
    return keys
