"""From text as people type it to words and their pronunciations: by a lexicon, or else by their letters."""

import re
import unicodedata
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from kaldi_stab.formats.lexicon import Lexicon, Pronunciation

_EVENT = re.compile(r"<.+>|\[.+\]|\{.+\}|\+\+.+\+\+")  # such as <unk>, [laughter] and {cough}
_SENTENCE_MARKS = ("<s>", "</s>")  # as in Sphinx's transcripts; nothing is spoken for them
_APOSTROPHES = str.maketrans("’‘`´", "''''")
_SPOKEN_SIGNS = "%&@#§‰"  # Unicode calls these punctuation, but they are read aloud


class Word(NamedTuple):
    spelling: str  # the lexicon's, or else as typed, without the punctuation around it
    pronunciations: list[Pronunciation]  # none for an unknown word


class Speller:
    """With no lexicon, each letter is a phone."""

    def __init__(self, lexicon: Lexicon | None = None) -> None:
        self._lexicon = lexicon

    def words(self, typed: str) -> list[Word]:
        """What stands between two spaces may be one word, several joined by punctuation, or only punctuation."""
        if typed.lower() in _SENTENCE_MARKS:
            return []
        if word := self._listed(typed):
            return [word]
        typed = unicodedata.normalize("NFC", typed)
        if _EVENT.fullmatch(event := typed.rstrip(".,;:!?")):
            return [self._listed(event) or Word(event, [])]
        # An apostrophe at either end may be part of the word, as in 'em, or may be a quotation mark.
        bare = _stripped(typed.translate(_APOSTROPHES), keep="'")
        if word := self._listed(bare) or self._listed(f"{_stripped(bare)}."):
            return [word]
        if word := self._listed(bare := _stripped(bare)):
            return [word]
        pieces = [_stripped(piece) for piece in _between_punctuation(bare)]
        words = [self._listed(piece) or self._unlisted(piece) for piece in pieces if piece]
        if len(words) > 1 and not any(word.pronunciations for word in words):
            return [Word(bare, [])]
        return words

    def _listed(self, spelling: str) -> Word | None:
        if self._lexicon is None:
            return None
        if spelling not in self._lexicon:
            spelling = self._loosely.get(_loose(spelling), "")
        return Word(spelling, self._lexicon[spelling]) if spelling else None

    def _unlisted(self, spelling: str) -> Word:
        phones = letters(spelling) if self._lexicon is None else ()
        return Word(spelling, [Pronunciation(phones)] if phones else [])

    @cached_property
    def _loosely(self) -> dict[str, str]:
        """Of spellings that differ only in case, the lexicon's first stands for the rest."""
        return {_loose(spelling): spelling for spelling in reversed(self._lexicon or {})}


def letters(word: str) -> tuple[str, ...]:
    """A word's letters in lower case, or none if it holds a digit or a sign, whose reading is unknown.

    An accent or a tone mark belongs to its letter. Devanagari's vowel signs and Hangul's jamo count as letters.
    """
    found: list[str] = []
    for character in unicodedata.normalize("NFKD", word).casefold():
        category = unicodedata.category(character)
        if unicodedata.combining(character) and found:
            found[-1] += character
        elif category[0] in "LM":
            found.append(character)
        elif character != "'" and category != "Cf":
            return ()
    return tuple(unicodedata.normalize("NFC", letter) for letter in found)


def _loose(spelling: str) -> str:
    return unicodedata.normalize("NFC", spelling.casefold()).translate(_APOSTROPHES)


def _is_punctuation(character: str) -> bool:
    return unicodedata.category(character)[0] == "P" and character not in _SPOKEN_SIGNS


def _stripped(typed: str, keep: str = "") -> str:
    invisible = (character for character in typed if unicodedata.category(character) == "Cf")
    punctuation = (character for character in typed if _is_punctuation(character) and character not in keep)
    return typed.strip("".join([*punctuation, *invisible]))


def _between_punctuation(typed: str) -> list[str]:
    runs = groupby(typed, lambda character: character != "'" and _is_punctuation(character))
    return ["".join(run) for is_break, run in runs if not is_break]
