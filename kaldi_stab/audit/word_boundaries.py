"""Reads a lexicon off an alignment of phones: which of them belong to which word of the transcript.

Each phone is matched to a letter, in order, under a table of how letters sound that is learnt from the same pairs.
A wrong boundary changes which word a fault is said to be in, and never the phones that are judged.
"""

from dataclasses import dataclass

import numpy as np

from kaldi_stab.acoustic.corpus_text import CorpusText
from kaldi_stab.acoustic.phone_set import NOISE, PAUSE, model_phones
from kaldi_stab.acoustic.reading import model_tokens
from kaldi_stab.acoustic.transcripts import Pronunciations, Transcripts
from kaldi_stab.acoustic.vocabulary import SpelledText, spell_text
from kaldi_stab.compiled import compiled
from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.corpus.spelling import Speller
from kaldi_stab.ragged import offsets_of, ranges

_ITERATIONS = 6
_TRAINING_PHONES = 100_000
_MOST_CELLS = 20_000_000  # a longer utterance's phones are spread evenly over its letters
_REPEAT_COST, _SKIP_COST = 2.5, 1.2  # of a second phone for a letter, and of a silent letter


@dataclass(frozen=True)
class _Sequences:
    offsets: np.ndarray  # (utterances + 1,)
    symbol: np.ndarray


def text_in_aligned_phones(corpus: Corpus) -> CorpusText:
    """A word has an entry for each way in which it was aligned. A row with no alignment has no words."""
    table = corpus.data.require("text", ())
    spelled = spell_text([table.get(utt, "") for utt in corpus.utts], Speller())
    tokens = model_tokens(corpus, np.arange(len(corpus.utts)))
    kept = np.flatnonzero((tokens.phone != PAUSE) & (np.diff(spelled.offsets) > 0).repeat(tokens.counts))
    phones = _Sequences(np.searchsorted(kept, tokens.offsets), tokens.phone[kept])
    letters, word_of_letter = _letters(spelled)
    word_of_phone = word_of_letter[_match(phones, letters)]

    firsts = np.flatnonzero(np.diff(word_of_phone, prepend=-1))
    ends, words = [*firsts[1:].tolist(), len(kept)], spelled.word[word_of_phone[firsts]].tolist()
    said, entries = phones.symbol.tolist(), dict[tuple[int, tuple[int, ...]], int]()
    running = [
        entries.setdefault((word, tuple(said[first:end])), len(entries))
        for word, first, end in zip(words, firsts.tolist(), ends, strict=False)
    ]
    pronunciations = Pronunciations(
        np.arange(len(entries) + 1),
        np.zeros(len(entries)),
        offsets_of([len(own) for _, own in entries]),
        np.array([phone for _, own in entries for phone in own], np.int16),
    )
    return CorpusText(
        model_phones(corpus.phones, corpus.is_speech)[0],
        {},
        [spelled.words[word].spelling for word, _ in entries],
        np.array([own == (NOISE,) for _, own in entries], bool),
        Transcripts(np.searchsorted(firsts, phones.offsets), np.array(running, np.int32), pronunciations),
    )


def _letters(spelled: SpelledText) -> tuple[_Sequences, np.ndarray]:
    """The letters of each utterance, and the running word of each."""
    spellings = [word.spelling.casefold() for word in spelled.words]
    _, symbol = np.unique(list("".join(spellings)), return_inverse=True)
    lengths = np.array(list(map(len, spellings)), np.int64)
    running = lengths[spelled.word]
    letters = symbol.astype(np.int32)[ranges(offsets_of(lengths)[spelled.word], running)]
    word_of_letter = np.arange(len(running), dtype=np.int32).repeat(running)
    return _Sequences(offsets_of(running)[spelled.offsets], letters), word_of_letter


def _match(phones: _Sequences, letters: _Sequences) -> np.ndarray:
    """The index of each phone's letter, by Viterbi training from an even spread."""
    phone_counts, letter_counts = np.diff(phones.offsets), np.diff(letters.offsets)
    place = np.arange(len(phones.symbol)) - phones.offsets[:-1].repeat(phone_counts) + 0.5
    letter_of = (place * (letter_counts / phone_counts.clip(1)).repeat(phone_counts)).astype(np.int64)
    letter_of += letters.offsets[:-1].repeat(phone_counts)

    usable = np.flatnonzero((phone_counts > 0) & (phone_counts * letter_counts <= _MOST_CELLS))
    shortest = usable[np.argsort(phone_counts[usable], kind="stable")]
    sample = shortest[: np.searchsorted(phone_counts[shortest].cumsum(), _TRAINING_PHONES) + 1]
    seen = ranges(phones.offsets[sample], phone_counts[sample])
    for utterances in [sample] * _ITERATIONS + [usable] if len(usable) else []:
        counts = np.full((phones.symbol.max() + 1, letters.symbol.max() + 1), 0.1)
        np.add.at(counts, (phones.symbol[seen], letters.symbol[letter_of[seen]]), 1)
        affinity = np.log(counts * counts.sum() / np.outer(counts.sum(axis=1), counts.sum(axis=0)))
        for u in utterances.tolist():
            own, first = slice(*phones.offsets[u : u + 2]), letters.offsets[u]
            written = letters.symbol[first : letters.offsets[u + 1]]
            letter_of[own] = first + _best_letters(phones.symbol[own], written, affinity)
    return letter_of


@compiled()
def _best_letters(phones: np.ndarray, letters: np.ndarray, affinity: np.ndarray) -> np.ndarray:
    """(phones,) places among the letters, never decreasing."""
    before = np.zeros((len(phones), len(letters)), np.int32)
    best = np.zeros(len(letters))
    for i in range(len(phones)):
        # `moving` is the best way to reach a letter from an earlier one, or from the start.
        moving, source = (-1e30 if i else 0.0), 0
        for j in range(len(letters)):
            previous = best[j] if i else -1e30
            stays = previous - _REPEAT_COST > moving
            best[j] = max(previous - _REPEAT_COST, moving) + affinity[phones[i], letters[j]]
            before[i, j] = j if stays else source
            moving -= _SKIP_COST
            if previous > moving:
                moving, source = previous, j
    path, last = np.zeros(len(phones), np.int64), 0
    for j in range(len(letters)):
        if best[j] + _SKIP_COST * j > best[last] + _SKIP_COST * last:
            last = j
    for i in range(len(phones) - 1, -1, -1):
        path[i], last = last, before[i, last]
    return path
