"""Transcripts as numbers, and the graph of the ways in which each may be said."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kaldi_stab.acoustic.graph import PhoneGraph
from kaldi_stab.acoustic.phone_set import PAUSE
from kaldi_stab.ragged import offsets_of, ranges

NO_WORD = -1
_LEXICON_WEIGHT = 5.0  # of a pronunciation's log probability, against the acoustic log-likelihood
_PAUSE_COST = 5.0  # between two words, so that the closure of a stop is not taken for a pause


@dataclass(frozen=True)
class Pronunciations:
    """Of each word of a vocabulary, the likeliest first, in the model's phones. An unknown word is said as noise."""

    word_offsets: np.ndarray  # (words + 1,) into the pronunciations
    log_probability: np.ndarray  # (pronunciations,) against the word's likeliest
    phone_offsets: np.ndarray  # (pronunciations + 1,) into the phones
    phone: np.ndarray  # int16

    @property
    def lengths(self) -> np.ndarray:
        """(pronunciations,) phones."""
        return np.diff(self.phone_offsets)


@dataclass(frozen=True)
class Transcripts:
    offsets: np.ndarray  # (utterances + 1,) into the words
    word: np.ndarray  # (running words,) int32, in the vocabulary
    pronunciations: Pronunciations

    @property
    def counts(self) -> np.ndarray:
        """(utterances,) words."""
        return np.diff(self.offsets)

    def take(self, utterances: np.ndarray) -> Self:
        counts = self.counts[utterances]
        return replace(self, offsets=offsets_of(counts), word=self.word[ranges(self.offsets[utterances], counts)])

    def likeliest_phones(self) -> tuple[np.ndarray, np.ndarray]:
        """The phones of each word's likeliest pronunciation, and (running words + 1,) offsets into them."""
        known = self.pronunciations
        chosen = known.word_offsets[self.word]
        lengths = known.lengths[chosen]
        return known.phone[ranges(known.phone_offsets[chosen], lengths)], offsets_of(lengths)

    def fewest_phones(self) -> np.ndarray:
        """(utterances,) by each word's shortest pronunciation."""
        known = self.pronunciations
        shortest = np.minimum.reduceat(known.lengths, known.word_offsets[:-1])
        return np.diff(offsets_of(shortest[self.word])[self.offsets])


@dataclass(frozen=True)
class TranscriptGraph:
    phones: PhoneGraph
    position: np.ndarray  # (nodes,) the place of the node's word in its utterance, or NO_WORD for a pause


def transcript_graph(transcripts: Transcripts) -> TranscriptGraph:
    """Each word has any of its pronunciations, and there may be a pause before and after it."""
    known, utterances = transcripts.pronunciations, len(transcripts.counts)
    utterance = np.repeat(np.arange(utterances), transcripts.counts)

    # A variant is one pronunciation of one running word. The first nodes are the variants' phones.
    choices = np.diff(known.word_offsets)[transcripts.word]
    word_of = np.repeat(np.arange(len(choices)), choices)
    pronunciation = ranges(known.word_offsets[transcripts.word], choices)
    lengths = known.lengths[pronunciation]
    heads = offsets_of(lengths)[:-1]
    tails = heads + lengths - 1
    spoken = known.phone[ranges(known.phone_offsets[pronunciation], lengths)]
    entry = _LEXICON_WEIGHT * known.log_probability[pronunciation]

    # Then come a pause before each word and after each last word, and a start for each utterance.
    pause_before = len(spoken) + word_of + utterance[word_of]
    first_pause = len(spoken) + transcripts.offsets[:-1] + np.arange(utterances)
    last_pause = first_pause + transcripts.counts
    starts = len(spoken) + len(choices) + utterances + np.arange(utterances)
    position = word_of - transcripts.offsets[utterance[word_of]]
    is_first, is_last = position == 0, position == transcripts.counts[utterance[word_of]] - 1

    within = ranges(heads, lengths - 1)
    followed = np.flatnonzero(~is_last)
    next_word = word_of[followed] + 1
    next_variant = ranges(offsets_of(choices)[next_word], choices[next_word])
    arcs = [
        (within, within + 1, np.zeros(len(within))),
        (np.repeat(tails[followed], choices[next_word]), heads[next_variant], entry[next_variant]),
        (tails, pause_before + 1, np.where(is_last, 0, -_PAUSE_COST)),
        (pause_before, heads, entry),
        (starts, first_pause, np.zeros(utterances)),
        (starts[utterance[word_of[is_first]]], heads[is_first], entry[is_first]),
    ]
    source, target, weight = (np.concatenate(column) for column in zip(*arcs, strict=True))
    pauses = len(choices) + 2 * utterances
    phone = np.concatenate([spoken, np.full(pauses, PAUSE)])
    graph = PhoneGraph(phone, source, target, weight, starts, np.concatenate([tails[is_last], last_pause]))
    return TranscriptGraph(graph, np.concatenate([np.repeat(position, lengths), np.full(pauses, NO_WORD)]))
