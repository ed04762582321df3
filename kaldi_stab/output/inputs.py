"""Everything that a command's inputs lead to: the files in a folder, and whatever its scp files name."""

import glob
import os
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from kaldi_stab.errors import InputError
from kaldi_stab.formats.htk.script import ORIGINALS
from kaldi_stab.output.manifest import files_under

INCOMPLETE = "KALDI_STAB_INCOMPLETE"  # stands in a folder while its files are replaced one by one
_OFFSET_AND_RANGE = re.compile(r"(:\d+)?(\[[\d:, ]*\])?$")
_SYNTAX = re.compile(r"""[\s|;&<>()`"'=,:]+""")
_SHELL_WORD = re.compile(r"""(?:[^\s|;&<>()"'\\]|\\.|"(?:[^"\\]|\\.)*"|'[^']*')+""")
_QUOTING = re.compile(r"""\\(.)|"((?:[^"\\]|\\.)*)"|'([^']*)'""")
_PREFIX = re.compile(r"^(--?[\w-]+=)?((ark|scp)(,\w+)*:)?")
_MOST_LINKS = 40


def refuse_incomplete(inputs: Iterable[Path]) -> None:
    for source in inputs:
        for folder in (source, source.parent):
            if os.path.lexists(folder / INCOMPLETE):
                raise InputError(f"{folder} is incomplete: the command that wrote it was stopped. Run that again.")


def refuse_removing_inputs(out: Path, doomed: Collection[str], inputs: Iterable[Path]) -> None:
    """`doomed` are the files that writing `out` would remove, with the links in their folders resolved."""
    identities = {_identity(path) for path in doomed} - {None}
    if not identities:
        return
    names = set(map(os.path.normpath, doomed))
    for source in inputs:
        for name in _files_of(source, out.resolve()):
            # One stat clears nearly every name. A hard link has the same identity, but outlives the removal.
            if _identity(name) in identities and not names.isdisjoint(_link_chain(name)):
                through = "" if Path(name) == source else f", which needs {name}"
                raise InputError(f"The output {out} would overwrite the input {source}{through}. Choose another.")


def _identity(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino


def _link_chain(name: str) -> Iterator[str]:
    """The file, and each that it links to in turn."""
    path = Path(name)
    for _ in range(_MOST_LINKS):
        path = path.parent.resolve() / path.name
        yield str(path)
        if not path.is_symlink():
            return
        path = path.parent / path.readlink()


def _files_of(source: Path, target: Path) -> Iterator[str]:
    """May also give words that name no file. The output `target` is no part of a folder that holds it."""
    if not source.is_dir():
        yield str(source)
        if _is_script(source.name):
            yield from _named_by(source, set())
        return
    root = source.resolve()
    for parent, folders, names in os.walk(root):
        if Path(parent) == target.parent:
            folders[:] = [name for name in folders if name != target.name]
            names = [name for name in names if name != target.name]
        yield from (f"{parent}/{name}" for name in names)
        for link in (Path(parent, name) for name in folders):
            if link.is_symlink() and link.resolve().is_relative_to(target):
                yield from (f"{link}/{name}" for name in files_under(link))
        if Path(parent) == root:
            for name in filter(_is_script, names):
                yield from _named_by(root / name, set())
            if "utt2spk" in names:
                folders.clear()  # a data directory needs only those of its folders that its tables name


def _is_script(name: str) -> bool:
    return name.endswith(".scp") or name == ORIGINALS


def _named_by(scp: Path, seen: set[Path]) -> Iterator[str]:
    """Relative names count from the current folder, as they do in Kaldi."""
    if scp in seen or not scp.is_file():
        return
    seen.add(scp)
    lines = scp.read_text(encoding="utf-8-sig", errors="surrogateescape").split("\n")
    values = {_OFFSET_AND_RANGE.sub("", line.strip().split(maxsplit=1)[-1]) for line in lines if line.strip()}
    words = {word for value in values for word in _words(value)}
    for word in words:
        yield word
        if re.search(r"[$~*?]", word) and "\0" not in word:
            yield from glob.glob(os.path.expandvars(os.path.expanduser(word)))
        if word.endswith(".scp"):
            yield from _named_by(Path(word), seen)


def _words(value: str) -> Iterator[str]:
    """Every part of an entry that could name a file. A pipe is only read, never run."""
    yield value
    yield from _SYNTAX.split(value)
    if re.search(r"""[\\"':=,]""", value):
        for quoted in _SHELL_WORD.findall(value):
            word = _QUOTING.sub(lambda match: match[match.lastindex or 0], quoted)
            word = _OFFSET_AND_RANGE.sub("", _PREFIX.sub("", word))
            # A quoted word may be a command in its turn, as in "ark:cat 'a b.ark' |".
            yield from _words(word) if len(word) < len(value) else ()
