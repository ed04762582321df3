"""Recognises phones under a bigram, and counts the errors."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kaldi_stab.acoustic.graph import PhoneGraph, StateGraph, expand
from kaldi_stab.acoustic.model import AcousticModel
from kaldi_stab.acoustic.phone_set import FIRST_SPEECH_PHONE, NOISE, PAUSE
from kaldi_stab.acoustic.search import Beam, best_paths
from kaldi_stab.acoustic.speech import Speech
from kaldi_stab.compiled import compiled
from kaldi_stab.corpus.tokens import Tokens

LANGUAGE_WEIGHT = 6.0  # the inverse of Kaldi's acoustic scale
DECODING_BEAM = Beam((40.0, 100.0), 400)


def phone_bigram(tokens: Tokens, phones: int) -> np.ndarray:
    """(phones, phones) the log probability of the column's phone after the row's, from tokens of the model's phones."""
    phone = tokens.phone.astype(np.int64)
    counts = np.bincount(phone[:-1] * phones + phone[1:], minlength=phones**2).reshape(phones, phones)
    unigram = (counts.sum(axis=0) + 1) / (counts.sum() + phones)
    # Witten and Bell's smoothing: a phone backs off as often as it has met a new successor.
    successors = np.count_nonzero(counts, axis=1)[:, None] + 1
    return np.log((counts + successors * unigram) / (counts.sum(axis=1, keepdims=True) + successors))


@dataclass(frozen=True)
class PhoneLoop:
    model: AcousticModel
    bigram: np.ndarray
    beam: Beam = DECODING_BEAM
    language_weight: float = LANGUAGE_WEIGHT

    def decode(self, speech: Speech) -> Speech:
        """The same speech, with the recognised phones in place of its alignment."""
        return speech.with_tokens(best_paths(self.model, self._graph, speech, self.beam).tokens)

    def errors(self, speech: Speech) -> tuple[np.ndarray, np.ndarray]:
        """For each utterance, the recogniser's errors and the speech phones of its alignment."""
        said, heard = spoken_only(speech.tokens), spoken_only(self.decode(speech).tokens)
        return edit_distances(said.phone, said.offsets, heard.phone, heard.offsets), said.counts

    @cached_property
    def _graph(self) -> StateGraph:
        phones = np.arange(self.model.phones)
        heard = phones[phones != NOISE]  # noise fits any speech, and would stand in for the hard phones
        source, target = np.repeat(heard, len(heard)), np.tile(heard, len(heard))
        weight = self.language_weight * self.bigram[source, target]
        weight[(source == PAUSE) & (target == PAUSE)] = 0  # the way from the start into an opening pause
        graph = PhoneGraph(phones, source, target, weight, np.array([PAUSE]), heard)
        return expand(graph, self.model.tying, open_ended=True)


def spoken_only(tokens: Tokens) -> Tokens:
    """Without pauses and noise."""
    return tokens.where(tokens.phone >= FIRST_SPEECH_PHONE)


@compiled()
def edit_distances(
    first: np.ndarray, first_offsets: np.ndarray, second: np.ndarray, second_offsets: np.ndarray
) -> np.ndarray:
    """Levenshtein's distance between each pair of sequences."""
    distances = np.empty(len(first_offsets) - 1, np.int64)
    for pair in range(len(distances)):
        ours = first[first_offsets[pair] : first_offsets[pair + 1]]
        theirs = second[second_offsets[pair] : second_offsets[pair + 1]]
        row = np.arange(len(theirs) + 1)
        for i in range(len(ours)):
            diagonal, row[0] = row[0], i + 1
            for j in range(len(theirs)):
                substituted = diagonal + (ours[i] != theirs[j])
                diagonal = row[j + 1]
                row[j + 1] = min(substituted, diagonal + 1, row[j] + 1)
        distances[pair] = row[-1]
    return distances
