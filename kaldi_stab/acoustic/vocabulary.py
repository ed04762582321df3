"""The words of a corpus's transcripts, numbered, with their pronunciations in a model's phones."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from kaldi_stab.acoustic.phone_set import NOISE, PAUSE
from kaldi_stab.acoustic.transcripts import Pronunciations, Transcripts
from kaldi_stab.corpus.spelling import Speller, Word
from kaldi_stab.ragged import offsets_of

_LEAST_PROBABILITY = 0.01


@dataclass(frozen=True)
class SpelledText:
    words: list[Word]  # each once
    offsets: np.ndarray  # (utterances + 1,) into the running words
    word: np.ndarray  # (running words,) int32

    def used_phones(self) -> list[str]:
        return sorted({phone for word in self.words for variant in word.pronunciations for phone in variant.phones})

    def in_phones(self, number_of: Mapping[str, int]) -> tuple[Transcripts, np.ndarray]:
        """The transcripts in a model's phones, and (words,) which are unknown, for want of a pronunciation in them."""
        choices, log_probability, is_unknown = [], [], []
        spellings: list[tuple[int, ...]] = []
        for word in self.words:
            usable = [variant for variant in word.pronunciations if all(p in number_of for p in variant.phones)]
            weights: dict[tuple[int, ...], float] = {}
            for phones, probability in sorted(usable, key=lambda variant: -variant.probability):
                # Pauses are optional anyway, so one that ends a pronunciation, as HTK's sp does, is not forced.
                spoken = tuple(number for phone in phones if (number := number_of[phone]) != PAUSE)
                weights.setdefault(spoken or (PAUSE,), max(probability, _LEAST_PROBABILITY))
            is_unknown.append(not weights)
            weights = weights or {(NOISE,): 1.0}
            best = max(weights.values())
            choices.append(len(weights))
            spellings += weights
            log_probability += [math.log(weight / best) for weight in weights.values()]
        pronunciations = Pronunciations(
            offsets_of(choices),
            np.array(log_probability),
            offsets_of([len(phones) for phones in spellings]),
            np.fromiter(chain.from_iterable(spellings), np.int16),
        )
        return Transcripts(self.offsets, self.word, pronunciations), np.array(is_unknown, bool)


def spell_text(lines: Sequence[str], speller: Speller) -> SpelledText:
    vocabulary = _Vocabulary(speller)
    numbered = [np.fromiter(vocabulary.numbers(line), np.int32) for line in lines]
    offsets = offsets_of([len(line) for line in numbered])
    return SpelledText(vocabulary.words, offsets, np.concatenate(numbered))


class _Vocabulary(dict[str, list[int]]):
    """What was typed between two spaces, to its words' numbers. Each is spelled once."""

    def __init__(self, speller: Speller) -> None:
        self.words: list[Word] = []
        self._speller = speller
        self._number_of: dict[str, int] = {}

    def numbers(self, line: str) -> Iterable[int]:
        return chain.from_iterable(map(self.__getitem__, line.split()))

    def __missing__(self, typed: str) -> list[int]:
        words = self._speller.words(typed)
        for word in words:
            if word.spelling not in self._number_of:
                self._number_of[word.spelling] = len(self.words)
                self.words.append(word)
        self[typed] = [self._number_of[word.spelling] for word in words]
        return self[typed]
