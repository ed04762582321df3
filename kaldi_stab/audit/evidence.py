"""Sums up scored tokens as measures of each word and of each utterance, relative to the phone and the speaker."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kaldi_stab.acoustic.phone_set import NOISE
from kaldi_stab.acoustic.transcripts import Transcripts
from kaldi_stab.audit.token_scores import RATIOS, RIVAL, ScoredTokens
from kaldi_stab.corpus.tokens import STATES
from kaldi_stab.ragged import offsets_of

DURATION = len(RATIOS)  # its column among a token's values
_PRIOR_TOKENS = 20  # of the corpus, in a speaker's habits
_PRIOR_UTTERANCE_TOKENS = 3


@dataclass(frozen=True)
class Evidence:
    is_aligned: np.ndarray  # (utterances,)
    utterances: np.ndarray  # (utterances, measures) float32
    words: np.ndarray  # (running words, measures) float32
    word_spans: np.ndarray  # (running words, 2) first and end frame
    worst_spans: np.ndarray  # (utterances, 2) of the token that leaves most of the sound unexplained


def token_values(scored: ScoredTokens) -> np.ndarray:
    """(tokens, 4) each token's mean log-likelihood ratios, and its log duration."""
    lengths = scored.tokens.length[:, None]
    return np.hstack([scored.ratios / lengths, np.log(lengths)])


def phone_means(parts: list[ScoredTokens], phones: int) -> np.ndarray:
    """(phones, 4) of `token_values`."""
    phone = np.concatenate([part.tokens.phone for part in parts])
    values = np.vstack([token_values(part) for part in parts])
    return _sums(phone, values, phones) / np.bincount(phone, minlength=phones).clip(1)[:, None]


@dataclass(frozen=True)
class Habits:
    """What to expect of some utterances, whatever their transcripts."""

    of_phone: np.ndarray  # (phones, 4) as `phone_means` gives them
    of_speaker: np.ndarray  # (utterances, 4) the mean offset from those, in the other utterances of the sitting

    @classmethod
    def of(cls, scored: ScoredTokens, of_phone: np.ndarray, sitting_of: np.ndarray) -> Self:
        tokens, utterances = scored.tokens, len(sitting_of)
        spoken = tokens.phone > NOISE
        utterance = np.repeat(np.arange(utterances), tokens.counts)[spoken]
        offsets = (token_values(scored) - of_phone[tokens.phone])[spoken]
        own = _sums(utterance, np.column_stack([offsets, np.ones(len(offsets))]), utterances)
        sittings, sitting_of = np.unique(sitting_of, return_inverse=True)
        others = _sums(sitting_of, own, len(sittings))[sitting_of] - own
        return cls(of_phone, others[:, :-1] / (others[:, -1:] + _PRIOR_TOKENS))


def gather_evidence(scored: ScoredTokens, transcripts: Transcripts, habits: Habits) -> Evidence:
    tokens = _Tokens(scored, transcripts, habits)
    word_spans = np.column_stack([tokens.least_in_word(tokens.start), tokens.most_in_word(tokens.end)])
    return Evidence(
        scored.tokens.counts > 0,
        np.column_stack(_utterance_measures(tokens)).astype(np.float32),
        np.column_stack(_word_measures(tokens)).astype(np.float32),
        word_spans.astype(np.int32),
        tokens.worst_spans(),
    )


class _Tokens:
    """Each token's values less what is usual, and ways to sum them by word and by utterance."""

    def __init__(self, scored: ScoredTokens, transcripts: Transcripts, habits: Habits) -> None:
        tokens = scored.tokens
        self.scored, self.habits = scored, habits
        self.utterances, self.words = len(tokens.counts), len(transcripts.word)
        self.start, self.end, self.length = tokens.start, tokens.start + tokens.length, tokens.length
        self.utterance = np.repeat(np.arange(self.utterances), tokens.counts)
        self.utterance_of_word = np.repeat(np.arange(self.utterances), transcripts.counts)
        self.in_word = scored.position >= 0
        self.word = (transcripts.offsets[self.utterance] + scored.position)[self.in_word]
        self.is_spoken = tokens.phone > NOISE
        usual = habits.of_phone[tokens.phone] + habits.of_speaker[self.utterance]
        self.offsets = (token_values(scored) - usual) * self.is_spoken[:, None]

    def by_word(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.word, values[self.in_word], self.words)

    def by_utterance(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.utterance, values, self.utterances)

    def most_in_word(self, values: np.ndarray) -> np.ndarray:
        return _maxima(self.word, values[self.in_word], self.words)

    def least_in_word(self, values: np.ndarray) -> np.ndarray:
        return -self.most_in_word(-values)

    def most_in_utterance(self, values: np.ndarray) -> np.ndarray:
        return _maxima(self.utterance, values, self.utterances)

    def worse_neighbour(self, word_values: np.ndarray) -> np.ndarray:
        return _least_neighbour(word_values, self.utterance_of_word)

    def worst_pause_beside_word(self, values: np.ndarray) -> np.ndarray:
        return self.least_in_word(_least_neighbour(values * ~self.in_word, self.utterance))

    def worst_spans(self) -> np.ndarray:
        order = np.lexsort((self.scored.ratios[:, RIVAL], self.utterance))
        aligned, spans = self.scored.tokens.counts > 0, np.zeros((self.utterances, 2), np.int32)
        worst = order[self.scored.tokens.offsets[:-1][aligned]]
        spans[aligned] = np.column_stack([self.start[worst], self.end[worst]])
        return spans


def _word_measures(tokens: _Tokens) -> list[np.ndarray]:
    """A wrong word fits badly, is squeezed or stretched, and drags its neighbours and pauses with it."""
    phones = tokens.by_word(tokens.is_spoken)
    spoken_in_utterance = tokens.by_utterance(tokens.is_spoken)
    pace = tokens.by_utterance(tokens.offsets[:, DURATION]) / (spoken_in_utterance + _PRIOR_UTTERANCE_TOKENS)
    stretch = tokens.offsets[:, DURATION] - pace[tokens.utterance]
    fleeting_states = (tokens.scored.tokens.state_frames == 1).sum(axis=1)
    count = phones.clip(1)
    measures = [
        phones,
        tokens.by_word(stretch) / count,
        tokens.by_word(stretch**2) / np.sqrt(count),
        tokens.most_in_word(stretch),
        tokens.least_in_word(stretch),
        tokens.by_word(fleeting_states) / count,
        tokens.by_word(fleeting_states == STATES) / count,
        tokens.worse_neighbour(phones - 0.5),  # below 0 beside an unknown word
    ]
    for column in RATIOS:
        offsets, ratios = tokens.offsets[:, column], tokens.scored.ratios[:, column]
        by_phone, by_frame = tokens.by_word(offsets), tokens.by_word(offsets * tokens.length)
        other_phones = spoken_in_utterance[tokens.utterance_of_word] - phones + _PRIOR_UTTERANCE_TOKENS
        rest = (tokens.by_utterance(offsets)[tokens.utterance_of_word] - by_phone) / other_phones
        measures += [
            by_phone / np.sqrt(count),
            by_phone / count,
            by_phone / count - rest,
            by_frame,
            tokens.by_word(ratios),
            tokens.least_in_word(offsets),
            tokens.most_in_word(offsets),
            tokens.worst_pause_beside_word(ratios),
            tokens.worse_neighbour(by_phone / np.sqrt(count)),
            tokens.worse_neighbour(by_frame),
            rest,
            tokens.habits.of_speaker[tokens.utterance_of_word, column],
        ]
    return measures


def _utterance_measures(tokens: _Tokens) -> list[np.ndarray]:
    """Another transcript fits badly throughout. Missing words leave speech in the pauses, or in stretched phones."""
    scored = tokens.scored
    phones = tokens.by_utterance(tokens.is_spoken).clip(1)
    spoken_frames = tokens.by_utterance(tokens.length * tokens.is_spoken).clip(1)
    speech_in_pauses = tokens.by_utterance(scored.speech_in_pause)
    sounding_frames = tokens.by_utterance(tokens.length * tokens.in_word) + speech_in_pauses
    speaker_pace = np.exp(tokens.habits.of_speaker[:, DURATION])
    measures = [
        phones,
        speech_in_pauses / spoken_frames,
        tokens.most_in_utterance(scored.speech_in_pause) / spoken_frames,
        tokens.by_utterance(tokens.length * (scored.tokens.phone == NOISE)) / spoken_frames,
        tokens.by_utterance(tokens.length) / phones / speaker_pace,
        sounding_frames / phones / speaker_pace,
        tokens.by_utterance(tokens.offsets[:, DURATION]) / phones,
        tokens.by_utterance(tokens.offsets[:, DURATION] ** 2) / phones,
        tokens.most_in_utterance(tokens.offsets[:, DURATION]),
    ]
    for column in RATIOS:
        offsets, ratios = tokens.offsets[:, column], scored.ratios[:, column]
        measures += [
            tokens.by_utterance(offsets) / phones,
            tokens.by_utterance(offsets) / np.sqrt(phones),
            tokens.by_utterance(offsets > 0) / phones,
            tokens.by_utterance(offsets * tokens.length) / spoken_frames,
            tokens.by_utterance(ratios * tokens.is_spoken) / spoken_frames,
            tokens.by_utterance(ratios.clip(max=0) * ~tokens.in_word) / spoken_frames,
            tokens.most_in_utterance(-ratios) / spoken_frames,
            tokens.by_utterance(ratios) / tokens.by_utterance(tokens.length).clip(1),
            tokens.habits.of_speaker[:, column],
        ]
    return measures


def _sums(owner: np.ndarray, values: np.ndarray, owners: int) -> np.ndarray:
    return np.column_stack([np.bincount(owner, column, owners) for column in values.T])


def _maxima(owner: np.ndarray, values: np.ndarray, owners: int) -> np.ndarray:
    """`owner` never decreases. An owner of nothing gets 0."""
    counts, maxima = np.bincount(owner, minlength=owners), np.zeros(owners)
    maxima[counts > 0] = np.maximum.reduceat(values, offsets_of(counts)[:-1][counts > 0])
    return maxima


def _least_neighbour(values: np.ndarray, owner: np.ndarray) -> np.ndarray:
    """The lesser of the values before and after each. Where the owner changes, there is a 0."""
    same = owner[1:] == owner[:-1]
    before, after = np.zeros(len(values)), np.zeros(len(values))
    before[1:], after[:-1] = values[:-1] * same, values[1:] * same
    return np.minimum(before, after)
