"""How varied the things are that a pilot's speakers say."""

from dataclasses import dataclass

import numpy as np

from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.corpus.sentences import NO_SENTENCE, number_sentences, plain_word

_FEW_WORDS = 200
_FEW_SENTENCES = 200
_OFTEN = 3  # times that the average word or sentence is said; a tiny pilot has few of both, and repeats neither


@dataclass(frozen=True)
class Material:
    sentence_of: np.ndarray  # (rows,) equal for rows that say the same
    sentences: int  # different ones
    words: int  # different ones; 0 without transcripts
    running_words: int

    @property
    def few_words(self) -> bool:
        return 0 < self.words < min(_FEW_WORDS, self.running_words / _OFTEN)

    @property
    def few_sentences(self) -> bool:
        return self.sentences < min(_FEW_SENTENCES, len(self.sentence_of) / _OFTEN)


def survey_material(corpus: Corpus) -> Material:
    """An utterance with no transcript is known by its phones."""
    sentence_of = number_sentences(corpus)
    first_free = sentence_of.max() + 1
    numbers: dict[bytes, int] = {}
    offsets = corpus.tokens.offsets
    for row in np.flatnonzero(sentence_of == NO_SENTENCE):
        phones = corpus.tokens.phone[offsets[row] : offsets[row + 1]]
        spoken = phones[corpus.is_speech[phones]].tobytes()
        sentence_of[row] = numbers.setdefault(spoken, first_free + len(numbers))

    text = corpus.data.lenient_text
    spellings: set[str] = set()
    running_words = 0
    for utt in corpus.utts:
        words = text.get(utt, "").split()
        spellings.update(words)
        running_words += len(words)
    vocabulary = {plain_word(spelling) for spelling in spellings} - {""}
    return Material(sentence_of, len(np.unique(sentence_of)), len(vocabulary), running_words)
