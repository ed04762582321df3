"""Aligns a corpus with a recogniser, and sets aside the utterances that their transcripts do not fit."""

from dataclasses import dataclass, replace

import numpy as np

from kaldi_stab.acoustic.aligner_training import too_short
from kaldi_stab.acoustic.aligning import ForcedAlignment, align_rows
from kaldi_stab.acoustic.corpus_text import CorpusText
from kaldi_stab.acoustic.phone_set import FIRST_SPEECH_PHONE
from kaldi_stab.acoustic.speech import join_tokens
from kaldi_stab.acoustic.training import Recogniser
from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.corpus.tokens import Tokens, thirds
from kaldi_stab.jobs.runner import Runner

NO_TRANSCRIPT = "Utterances with no transcript"
TOO_MANY_PHONES = "Utterances too short for their transcripts"
WRONG_TRANSCRIPT = "Utterances whose transcripts do not fit their audio"

_LEAST_FIT = -1.0  # a frame: the transcript then explains the audio worse than noise does
_MOST_BELOW_MEDIAN = 7.0


@dataclass(frozen=True)
class CorpusAlignment:
    rows: np.ndarray  # those that were aligned
    found: ForcedAlignment  # of those rows
    failures: dict[str, np.ndarray]  # the rows that were not, by reason


def align_corpus(
    corpus: Corpus, wanted: np.ndarray, recogniser: Recogniser, text: CorpusText, runner: Runner
) -> CorpusAlignment:
    """Of the rows that the mask `wanted` marks."""
    has_words = text.transcripts.counts > 0
    is_short = too_short(corpus, text, recogniser.front_end)
    rows = np.flatnonzero(wanted & has_words & ~is_short)
    found = align_rows(corpus, rows, recogniser, text.transcripts, runner)
    fits = (found.tokens.counts > 0) & ~(found.fit < least_fit(found.fit))
    failures = {
        NO_TRANSCRIPT: np.flatnonzero(wanted & ~has_words),
        TOO_MANY_PHONES: np.flatnonzero(wanted & is_short),
        WRONG_TRANSCRIPT: rows[~fits],
    }
    return CorpusAlignment(rows[fits], found.take(np.flatnonzero(fits)), failures)


def least_fit(fits: np.ndarray) -> float:
    """Below this, an utterance's alignment is forced. Where the corpus is easy, so is telling that."""
    measured = fits[~np.isnan(fits)]
    return max(_LEAST_FIT, float(np.median(measured)) - _MOST_BELOW_MEDIAN) if len(measured) else _LEAST_FIT


def with_alignment(corpus: Corpus, alignment: CorpusAlignment, recogniser: Recogniser) -> Corpus:
    """The corpus with these rows' tokens in place of any that they had. Its other rows keep theirs."""
    is_speech = {phone: number >= FIRST_SPEECH_PHONE for number, phone in enumerate(recogniser.phones)}
    is_speech |= dict(zip(corpus.phones, corpus.is_speech.tolist(), strict=True))
    found = _in_stored_frames(alignment.found.tokens, recogniser.front_end.repeats)
    found_phones = np.flatnonzero(np.bincount(found.phone)).tolist()
    phones = tuple(sorted({*corpus.phones, *(recogniser.phones[number] for number in found_phones)}))
    number_of = {phone: number for number, phone in enumerate(phones)}

    def renumbered(tokens: Tokens, names: tuple[str, ...]) -> Tokens:
        return replace(tokens, phone=np.array([number_of.get(name, -1) for name in names], np.int16)[tokens.phone])

    both = join_tokens([renumbered(corpus.tokens, corpus.phones), renumbered(found, recogniser.phones)])
    source = np.arange(len(corpus.utts))
    source[alignment.rows] = len(corpus.utts) + np.arange(len(alignment.rows))
    speech = np.array([is_speech[phone] for phone in phones], bool)
    return replace(corpus, tokens=both.take(source), phones=phones, is_speech=speech)


def _in_stored_frames(tokens: Tokens, repeats: int) -> Tokens:
    """A token that is left with no frame goes, as it does when an alignment is read."""
    if repeats == 1:
        return tokens
    start = (tokens.start + repeats // 2) // repeats
    length = (tokens.start + tokens.length + repeats // 2) // repeats - start
    return Tokens(tokens.offsets, tokens.phone, start, thirds(length)).where(length > 0)
