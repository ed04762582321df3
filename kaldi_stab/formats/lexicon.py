"""Pronunciations: Kaldi's lexicon.txt and lexiconp.txt, MFA's dictionaries, CMUdict, HTK's, and a lang directory."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from kaldi_stab.errors import InputError
from kaldi_stab.formats.alignment import POSITION
from kaldi_stab.formats.text import numbered_lines

LANG_LEXICON = "phones/align_lexicon.txt"
_FRACTION = re.compile(r"(\d+\.\d*|\.\d+|\d+(?=e))(e[-+]?\d+)?", re.IGNORECASE)
_VARIANT = re.compile(r"(?<=.)\(\d+\)$")  # as in CMUdict's READ(2)
_OUTPUT_SYMBOL = re.compile(r"\[[^\[\]]*\]")
_MOST_NUMBERS = 4  # the pronunciation's probability, and three for the pauses around it


class Pronunciation(NamedTuple):
    phones: tuple[str, ...]
    probability: float = 1.0


Lexicon = dict[str, list[Pronunciation]]


def read_lexicon(path: Path) -> Lexicon:
    """Each word's pronunciations, in the file's order."""
    written = [(number, line) for number, line in numbered_lines(path) if not line.startswith(";;;")]
    _refuse_phrases(path, written)
    lines = [(number, _fields(line)) for number, line in written]
    digit_phones = _digit_phones(fields[1:] for _, fields in lines)
    lexicon: Lexicon = {}
    for number, (word, *fields) in lines:
        count = _count_numbers(fields, digit_phones)
        if count == len(fields):
            raise InputError(
                f"{path}:{number}: {word} has no phones. Write a word, a space and its phones on each line."
            )
        if len(fields[count]) > 1 and fields[count].startswith("/") and fields[-1].endswith("/"):
            raise InputError(
                f"{path}:{number}: {word} has its phones in slashes. Write them bare, with spaces between."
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


def _refuse_phrases(path: Path, lines: list[tuple[int, str]]) -> None:
    """Where tabs end the words, a space before the tab would turn the rest of a word into phones."""
    words = [(number, line.partition("\t")[0].split()) for number, line in lines if "\t" in line]
    phrases = [(number, parts) for number, parts in words if len(parts) > 1 and not _is_fraction(parts[1])]
    if phrases and 2 * (len(words) - len(phrases)) > len(lines):
        number, parts = phrases[0]
        raise InputError(
            f"{path}:{number}: the word {' '.join(parts)} holds a space. Give each word a line of its own."
        )


def _fields(line: str) -> list[str]:
    """Without the comment that may end a line of CMUdict, or the output symbol that may follow a word of HTK's."""
    fields = line.partition(" # ")[0].split()
    if len(fields) > 2 and _OUTPUT_SYMBOL.fullmatch(fields[1]):
        del fields[1]
    return fields


def _count_numbers(fields: list[str], digit_phones: Collection[str] = ()) -> int:
    """How many numbers stand before the phones. A whole number is one only if a phone or a fraction follows it."""
    for count, (field, following) in enumerate(zip(fields[:_MOST_NUMBERS], [*fields[1:], ""], strict=False)):
        if field.isdecimal():
            may_be_number = bool(following) and (count > 0 or field == "1")
            is_number = may_be_number and (field not in digit_phones or _is_fraction(following))
        else:
            is_number = _is_fraction(field)
        if not is_number:
            return count
    return min(len(fields), _MOST_NUMBERS)


def _is_fraction(field: str) -> bool:
    return field[0] in ".0123456789" and bool(_FRACTION.fullmatch(field))


def _digit_phones(entries: Iterable[list[str]]) -> set[str]:
    """Such as SAMPA's vowels 1 and 9. They cannot be probabilities where they follow a phone, or end the line."""
    with_digits = (fields for fields in entries if any(map(str.isdecimal, fields)))
    return {field for fields in with_digits for field in fields[_count_numbers(fields) :] if field.isdecimal()}


def _add(lexicon: Lexicon, word: str, pronunciation: Pronunciation) -> None:
    known = lexicon.setdefault(word, [])
    if all(other.phones != pronunciation.phones for other in known):
        known.append(pronunciation)
