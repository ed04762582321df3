"""Tables that users write by hand or save from a spreadsheet, and the rule for their lines that match nothing."""

import csv
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from kaldi_stab.errors import InputError
from kaldi_stab.formats.text import numbered_lines
from kaldi_stab.notes import Notes


def nfc(text: str) -> str:
    """One spelling for a letter that Unicode can write in two ways."""
    return unicodedata.normalize("NFC", text)


def loose_id(text: str) -> str:
    """An id without what typing and spreadsheets change: its letter case, and a number's leading zeros."""
    return re.sub(r"^0+(?=\d+$)", "", nfc(text).casefold())


def read_user_table(path: Path, *, columns: Collection[int] | None = None, layout: str = "") -> dict[str, str]:
    """The first column to the rest of the line. White space, or CSV's commas or semicolons, separate the columns.

    A line must have one of the numbers of `columns`, if they are given. `layout` tells the user what they are.
    """
    lines = list(numbered_lines(path))
    delimiter = _csv_delimiter([line for _, line in lines])
    table: dict[str, str] = {}
    for number, line in lines:
        try:
            fields = _csv_fields(line, delimiter) if delimiter else line.split()
        except csv.Error as error:
            raise InputError(f"{path}:{number}: not a line of CSV ({error}). Correct it.") from None
        if not fields:
            continue
        if columns is not None and len(fields) not in columns:
            raise InputError(f"{path}:{number}: {line[:60]!r} has the wrong number of columns. Write {layout}.")
        key, value = fields[0], " ".join(fields[1:])
        if table.setdefault(key, value) != value:
            raise InputError(f"{path}:{number}: the key {key} is repeated. Keep one line for each key.")
    return table


def _csv_delimiter(lines: list[str]) -> str | None:
    """A table is CSV when most lines have a delimiter within their first word."""
    first_words = [line.split(maxsplit=1)[0] for line in lines]
    for delimiter in ";,":
        if 2 * sum(delimiter in word[1:] for word in first_words) > len(lines):
            return delimiter
    return None


def _csv_fields(line: str, delimiter: str) -> list[str]:
    fields = [text.strip() for text in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
    while fields and not fields[-1]:
        fields.pop()
    return fields


@dataclass
class _Use:
    """How well one table has matched."""

    noun: str
    keys: list[str]
    may_list_absent: bool
    matched: set[str] = field(default_factory=set)
    covers_a_corpus: bool = False
    example: str = ""  # of a name that no line matched


class TableMatcher:
    """Matches users' tables to a corpus's speakers or phones. One table may serve several corpora before `check`."""

    def __init__(self) -> None:
        self._uses: dict[str, _Use] = {}

    def match(
        self,
        source: object,
        table: Mapping[str, str],
        names: Collection[str],
        noun: str,
        *,
        spelling: Callable[[str], str] = nfc,
        other_names: Iterable[str] = (),
        may_list_absent: bool = False,
    ) -> dict[str, str]:
        """The value of each of `names` and `other_names` that has a line. `source` and `noun` are for messages.

        A key that is no name stands for the one name with the same `spelling`, unless that has a line of its own.
        With `may_list_absent`, one line that matches is enough.
        """
        known = {*names, *other_names}
        key_of = {name: name for name in known if name in table}
        spare_names, spare_keys = _group(known - table.keys(), spelling), _group(table.keys() - known, spelling)
        for spelled in sorted(spare_names.keys() & spare_keys.keys()):
            alike, keys = spare_names[spelled], spare_keys[spelled]
            if len(alike) > 1 or len({table[key] for key in keys}) > 1:
                raise InputError(
                    f"{source} has {' and '.join(keys)}, but the corpus has {' and '.join(alike)}. "
                    f"Spell each {noun} as the corpus does."
                )
            key_of[alike[0]] = keys[0]
        use = self._uses.setdefault(str(source), _Use(noun, list(table), may_list_absent))
        use.matched.update(key_of.values())
        uncovered = [name for name in names if name not in key_of]
        use.covers_a_corpus |= len(uncovered) <= len(names) // 10
        use.example = use.example or min(uncovered, default="")
        return {name: table[key] for name, key in key_of.items()}

    def check(self, notes: Notes) -> None:
        """Counts the lines that matched nothing, and refuses a table in which most did.

        A table that covers nine tenths of the corpus is no mistake: it was written for a larger one.
        """
        uses, self._uses = self._uses, {}
        for source, use in uses.items():
            unmatched = [key for key in use.keys if key not in use.matched]
            if not unmatched:
                continue
            is_mostly_unmatched = len(unmatched) > len(use.matched) and not use.covers_a_corpus
            if not use.matched or (is_mostly_unmatched and not use.may_list_absent):
                raise InputError(
                    f"{source}: {len(unmatched):,} of its {len(use.keys):,} entries match no {use.noun} of the corpus. "
                    f"It has {unmatched[0][:60]}, and the corpus has {use.example}. "
                    f"Spell each {use.noun} as the corpus does, and remove the entries for others."
                )
            notes.add(f"Entries of {source} that match no {use.noun}, ignored", unmatched[0], len(unmatched))


def _group(texts: Iterable[str], spelling: Callable[[str], str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for text in sorted(texts):
        groups[spelling(text)].append(text)
    return groups
