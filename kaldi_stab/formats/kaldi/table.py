"""Kaldi's keyed tables: a key, then the rest of the line."""

from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from kaldi_stab.errors import InputError
from kaldi_stab.formats.text import byte_lines, numbered_lines, write_lines


def read_table(path: Path, *, allow_empty: bool = False) -> dict[str, str]:
    """Key to value. A value keeps its inner spaces, which matter in a piped command."""
    return _table(path, ((number, line.split(maxsplit=1)) for number, line in numbered_lines(path)), allow_empty)


def read_verbatim_table(path: Path, *, allow_empty: bool = False) -> dict[str, str]:
    """As Kaldi reads it, in any encoding. `write_table` gives each value's bytes back unchanged."""
    return _table(path, _verbatim_rows(path), allow_empty)


def _verbatim_rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(byte_lines(path), 1):
        if number == 1 and line.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
            raise InputError(f"{path}:1: not UTF-8 text but UTF-16. Save the file as UTF-8.")
        # Only ASCII blanks are stripped, since the bytes of another encoding may happen to spell a Unicode space.
        text = line.strip().decode(errors="surrogateescape")
        if fields := text.split(maxsplit=1):
            after_key = text.lstrip()[len(fields[0]) + 1 :].lstrip(" \t")
            yield number, [fields[0], after_key] if after_key else fields


def _table(path: Path, rows: Iterable[tuple[int, list[str]]], allow_empty: bool) -> dict[str, str]:
    table: dict[str, str] = {}
    for number, (key, *rest) in rows:
        if key in table:
            raise InputError(f"{path}:{number}: the key {key} is repeated. Keep one line for each key.")
        if not rest and not allow_empty:
            raise InputError(f"{path}:{number}: {key} has no value. Write a key, a space and its value on each line.")
        table[key] = rest[0] if rest else ""
    return table


def read_ids(path: Path) -> list[str]:
    """The first column, in order and without repeats, so that any keyed table serves as a list."""
    return list(dict.fromkeys(_checked_key(path, number, fields[0]) for number, fields in _verbatim_rows(path)))


def _checked_key(path: Path, number: int, key: str) -> str:
    if not key.isascii() and key != key.encode(errors="replace").decode():
        raise InputError(f"{path}:{number}: the id is not UTF-8 text. Save the file as UTF-8.")
    return key


def write_table(path: Path, table: Mapping[str, object]) -> None:
    """Sorted as `LC_ALL=C sort` does, since code points sort as their UTF-8 bytes do."""
    write_lines(path, (f"{key} {table[key]}".rstrip(" ") for key in sorted(table)))
