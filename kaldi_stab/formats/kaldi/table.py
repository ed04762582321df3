"""Kaldi's keyed tables: a key, then the rest of the line."""

from collections.abc import Mapping
from pathlib import Path

from kaldi_stab.errors import InputError
from kaldi_stab.formats.text import numbered_lines, write_lines


def read_table(path: Path, *, allow_empty: bool = False) -> dict[str, str]:
    """Key to value. A value keeps its inner spaces, which matter in a piped command."""
    table: dict[str, str] = {}
    for number, line in numbered_lines(path):
        key, *rest = line.split(maxsplit=1)
        if key in table:
            raise InputError(f"{path}:{number}: the key {key} is repeated. Keep one line for each key.")
        if not rest and not allow_empty:
            raise InputError(f"{path}:{number}: {key} has no value. Write a key, a space and its value on each line.")
        table[key] = rest[0] if rest else ""
    return table


def read_ids(path: Path) -> list[str]:
    """The first column, in order and without repeats, so that any keyed table serves as a list."""
    return list(dict.fromkeys(line.split(maxsplit=1)[0] for _, line in numbered_lines(path)))


def write_table(path: Path, table: Mapping[str, object]) -> None:
    """Sorted as `LC_ALL=C sort` does, since code points sort as their UTF-8 bytes do."""
    write_lines(path, (f"{key} {table[key]}".rstrip() for key in sorted(table)))
