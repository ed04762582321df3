"""Pronunciations: Kaldi's lexicon.txt and lexiconp.txt, MFA's dictionaries, CMUdict, and a Kaldi lang directory."""

import re
from pathlib import Path
from typing import NamedTuple

from kaldi_stab.errors import InputError
from kaldi_stab.formats.alignment import POSITION
from kaldi_stab.formats.text import numbered_lines

LANG_LEXICON = "phones/align_lexicon.txt"
_FRACTION = re.compile(r"(\d+\.\d*|\.\d+|\d+(?=e))(e[-+]?\d+)?", re.IGNORECASE)
_VARIANT = re.compile(r"(?<=.)\(\d+\)$")  # as in CMUdict's READ(2)
_MOST_NUMBERS = 4  # the pronunciation's probability, and three for the pauses around it


class Pronunciation(NamedTuple):
    phones: tuple[str, ...]
    probability: float = 1.0


Lexicon = dict[str, list[Pronunciation]]


def read_lexicon(path: Path) -> Lexicon:
    """Each word's pronunciations, in the file's order."""
    lines = [(number, _fields(line)) for number, line in numbered_lines(path) if not line.startswith(";;;")]
    one_is_phone = any(_has_phone_named_one(fields[1:]) for _, fields in lines if "1" in fields)
    lexicon: Lexicon = {}
    for number, (word, *fields) in lines:
        count = _count_numbers(fields, one_is_phone)
        if count == len(fields):
            raise InputError(
                f"{path}:{number}: {word} has no phones. Write a word, a space and its phones on each line."
            )
        probability = float(fields[0]) if count else 1.0
        if probability > 1:
            raise InputError(f"{path}:{number}: {word} has a probability of {fields[0]}. Give one from 0 to 1.")
        _add(lexicon, _VARIANT.sub("", word), Pronunciation(tuple(fields[count:]), probability))
    if not lexicon:
        raise InputError(f"{path} has no pronunciations. Write a word and its phones on each line.")
    return lexicon


def read_lang_lexicon(lang: Path) -> Lexicon:
    """Without the suffixes that give a phone's place in its word."""
    lexicon: Lexicon = {}
    for _, line in numbered_lines(lang / LANG_LEXICON):
        word, *fields = line.split()
        if word != "<eps>" and len(fields) > 1:
            _add(lexicon, word, Pronunciation(tuple(POSITION.sub("", phone) for phone in fields[1:])))
    return lexicon


def _fields(line: str) -> list[str]:
    """CMUdict may end a line with a comment."""
    return line.partition(" # ")[0].split()


def _count_numbers(fields: list[str], one_is_phone: bool) -> int:
    """How many numbers stand before the phones."""
    for count, field in enumerate(fields[:_MOST_NUMBERS]):
        rest = fields[count + 1 :]
        is_one = field == "1" and bool(rest) and (not one_is_phone or bool(_FRACTION.fullmatch(rest[0])))
        if not (is_one or (field[0] in ".0123456789" and _FRACTION.fullmatch(field))):
            return count
    return min(len(fields), _MOST_NUMBERS)


def _has_phone_named_one(fields: list[str]) -> bool:
    """1 is a vowel in SAMPA. It cannot be a probability where it follows a phone, or ends the line."""
    return "1" in fields[_count_numbers(fields, one_is_phone=False) :]


def _add(lexicon: Lexicon, word: str, pronunciation: Pronunciation) -> None:
    known = lexicon.setdefault(word, [])
    if all(other.phones != pronunciation.phones for other in known):
        known.append(pronunciation)
