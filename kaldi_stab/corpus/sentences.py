"""Which utterances have the same words, as when several speakers read one prompt."""

import unicodedata
from functools import cache

import numpy as np

from kaldi_stab.corpus.corpus import Corpus

NO_SENTENCE = -1


def number_sentences(corpus: Corpus) -> np.ndarray:
    """(rows,) the same number for the same words, counted from 0, or NO_SENTENCE where there is no transcript."""
    text, numbers = corpus.data.lenient_text, {"": NO_SENTENCE}
    plain = cache(plain_word)
    sentences = ("".join(map(plain, text.get(utt, "").split())) for utt in corpus.utts)
    return np.array([numbers.setdefault(sentence, len(numbers) - 1) for sentence in sentences])


def plain_word(word: str) -> str:
    """Case, punctuation and spacing do not make another sentence."""
    letters = unicodedata.normalize("NFKC", word).casefold()
    return "".join(letter for letter in letters if unicodedata.category(letter)[0] not in "PC")
