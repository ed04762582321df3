"""Kaldi's keyed tables: a key, then the rest of the line."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from kaldi_stab.errors import InputError
from kaldi_stab.formats.text import byte_lines, numbered_lines, write_lines


def read_table(path: Path, *, allow_empty: bool = False) -> dict[str, str]:
    """Key to value. A value keeps its inner spaces, which matter in a piped command."""
    return _table(path, ((number, line.split(maxsplit=1)) for number, line in numbered_lines(path)), allow_empty)


def read_verbatim_table(path: Path, *, allow_empty: bool = False) -> dict[str, str]:
    """As Kaldi reads it, in any encoding. `write_table` gives each value's bytes back unchanged."""
    lines = byte_lines(path)
    if any(b"\0" in line for line in lines[:2]):
        raise InputError(f"{path}:1: not UTF-8 text; it may be UTF-16. Save the file as UTF-8.")
    rows = ([field.decode(errors="surrogateescape") for field in line.strip().split(maxsplit=1)] for line in lines)
    return _table(path, ((number, row) for number, row in enumerate(rows, 1) if row), allow_empty)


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
    lines = (line.split(maxsplit=1) for line in byte_lines(path))
    try:
        return list(dict.fromkeys(fields[0].decode() for fields in lines if fields))
    except UnicodeDecodeError:
        raise InputError(f"{path}: its ids are not UTF-8 text. Save the file as UTF-8.") from None


def write_table(path: Path, table: Mapping[str, object]) -> None:
    """Sorted as `LC_ALL=C sort` does, since code points sort as their UTF-8 bytes do."""
    write_lines(path, (f"{key} {table[key]}".rstrip(" ") for key in sorted(table)))
