"""Who a corpus's speech comes from, and how often each group of speakers is flagged."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.speakers.traits import Trait, speaker_traits


@dataclass(frozen=True)
class Amounts:
    """Of each speaker, or of each group of them."""

    names: list[str]
    speakers: np.ndarray
    utterances: np.ndarray
    seconds: np.ndarray
    flagged: np.ndarray  # utterances

    def by(self, trait: Trait) -> Self:
        def total(values: np.ndarray) -> np.ndarray:
            return np.bincount(trait.codes, values, len(trait.levels)).astype(values.dtype)

        columns = self.speakers, self.utterances, self.seconds, self.flagged
        return type(self)(list(trait.levels), *map(total, columns))


@dataclass(frozen=True)
class MakeUp:
    speakers: Amounts
    tables: dict[str, Amounts]  # by the name of a spk2* table


def find_make_up(corpus: Corpus, is_flagged: np.ndarray) -> MakeUp:
    count, speaker_of = len(corpus.speakers), corpus.speaker_of
    speakers = Amounts(
        corpus.speakers,
        np.ones(count, np.int64),
        np.bincount(speaker_of),
        np.bincount(speaker_of, corpus.seconds),
        np.bincount(speaker_of[is_flagged], minlength=count),
    )
    return MakeUp(speakers, {trait.name: speakers.by(trait) for trait in speaker_traits(corpus)})
