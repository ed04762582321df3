"""HTK script lists: words of the form `logical=physical[first,last]`, where both extras are optional."""

import re
from pathlib import Path, PurePath
from typing import NamedTuple, Self

from kaldi_stab.errors import InputError
from kaldi_stab.formats.htk.strings import WORD, unquote_path
from kaldi_stab.formats.text import numbered_lines

ORIGINALS = "utt2htk"  # a data directory's table of the entries that it was imported from
_ENTRY = re.compile(r"(?:([^=]+)=)?([^\[\0]+)(?:\[([0-9]{1,10}),([0-9]{1,10})\])?")


class ScriptEntry(NamedTuple):
    logical: str  # the name that labels go by
    physical: str
    span: tuple[int, int] | None = None
    audio: str | None = None  # the source, in a list for HCopy

    @classmethod
    def parse(cls, word: str, where: str) -> Self:
        match = _ENTRY.fullmatch(unquote_path(word))
        if match is None:
            raise InputError(f"{where}: {word[:100]!r} is not a file name, or of the form name=file[first,last].")
        logical, physical, first, last = match.groups()
        return cls(logical or physical, physical, (int(first), int(last)) if first else None)

    def absolute(self) -> Self:
        physical = str(Path(self.physical).absolute())
        return self._replace(physical=physical, logical=physical if self.logical == self.physical else self.logical)

    def word(self) -> str:
        if re.search(r"[=\[]", self.physical):
            raise InputError(f"HTK cannot list {self.physical}, since it takes = and [ as syntax. Use another folder.")
        text = f"{self.logical}=" * (self.logical != self.physical) + self.physical
        text += "[{},{}]".format(*self.span) if self.span else ""
        return '"' + re.sub(r'["\\]', r"\\\g<0>", text) + '"' if re.search(r"""[\s"'\\]""", text) else text


def read_script(path: Path) -> list[ScriptEntry]:
    """A list whose lines are all pairs of files with different suffixes is HCopy's, and gives its targets."""
    lines = [
        [ScriptEntry.parse(word, f"{path}:{number}") for word in re.findall(WORD, line)]
        for number, line in numbered_lines(path)
    ]
    if not lines:
        raise InputError(f"{path} lists no files. Write the path of an HTK parameter file on each line.")
    if all(len(line) == 2 and len({PurePath(entry.physical).suffix for entry in line}) == 2 for line in lines):
        return [target._replace(audio=source.physical) for source, target in lines]
    return [entry for line in lines for entry in line]
