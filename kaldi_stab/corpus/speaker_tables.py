"""A data directory's spk2* tables, such as spk2gender and spk2age."""

import math
from collections.abc import Collection
from functools import cached_property

from kaldi_stab.corpus.persons import Persons
from kaldi_stab.formats.kaldi.data_dir import DataDir
from kaldi_stab.formats.user_table import TableMatcher, loose_id, read_user_table
from kaldi_stab.notes import Notes

_NO_VALUE = {"na", "n/a", "#n/a", "<na>", "nan", "null", "none", "unknown", "unk", "?", "-", "."}
_LEAST_SHARE_OF_NUMBERS = 0.8
_MANY_CATEGORIES = 10  # so many that they may be numbers with a unit or a further column
_FEW_NUMBERS = 4  # no more than this may be codes for categories


class SpeakerTables:
    """Read when first used, so that a table stops only the commands that need it."""

    def __init__(self, data: DataDir, persons: Persons, notes: Notes) -> None:
        self._data = data
        self._persons = persons
        self._notes = notes

    @cached_property
    def by_name(self) -> dict[str, dict[str, str]]:
        """Each table, by its file name, as a value for each person who has one."""
        person_of = {speaker: self._persons.person_of[utt] for utt, speaker in self._data.utt2spk.items()}
        return {name: self._read(name, person_of) for name in self._data.table_names("spk2")}

    def _read(self, name: str, person_of: dict[str, str]) -> dict[str, str]:
        path, matcher, persons = self._data.path / name, TableMatcher(), set(person_of.values())
        found = matcher.match(path, read_user_table(path), person_of, "speaker", spelling=loose_id, other_names=persons)
        matcher.check(self._notes)
        if name == "spk2gender":
            found = {key: value.lower() for key, value in found.items() if value.lower() not in _NO_VALUE}
        unusable = missing_numbers(found.values())
        values: dict[str, str] = {}
        # A person's plainest id speaks for them, as it is the least likely to be a perturbed copy's.
        for key in sorted(found, key=lambda key: (len(key), key)):
            if found[key] and found[key] not in unusable:
                values.setdefault(person_of.get(key, key), found[key])
        if without := persons - values.keys():
            self._notes.add(f"Speakers with no usable value in {path}", min(without), len(without))
        categories = {value for value in values.values() if as_number(value) is None}
        if len(categories) > _MANY_CATEGORIES and any(value[0].isdecimal() for value in categories):
            what = f"Values in {path} that are not plain numbers, each taken as a category"
            self._notes.add(what, min(categories), len(categories))
        return values


def as_number(text: str) -> float | None:
    """A finite number, which may have a decimal comma."""
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def missing_numbers(values: Collection[str]) -> set[str]:
    """In a column of numbers, the values that are none, such as NA. In a column of categories, NA may be one."""
    stated = [value for value in values if value and value.lower() not in _NO_VALUE]
    numbers = [value for value in stated if as_number(value) is not None]
    is_mostly_numbers = len(numbers) > _LEAST_SHARE_OF_NUMBERS * len(stated) and len(set(numbers)) > _FEW_NUMBERS
    if numbers and (len(numbers) == len(stated) or is_mostly_numbers):
        return set(values) - set(numbers)
    return set()
