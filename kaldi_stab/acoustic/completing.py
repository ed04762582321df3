"""Gives an analysis the alignment that it lacks: all of it, or the rest of one that covers part of the corpus."""

import re
from dataclasses import dataclass

import numpy as np

from kaldi_stab.acoustic.aligner_training import train_aligner
from kaldi_stab.acoustic.corpus_alignment import (
    NO_TRANSCRIPT,
    CorpusAlignment,
    align_corpus,
    with_alignment,
)
from kaldi_stab.acoustic.corpus_text import CorpusText, Spelling, read_corpus_text
from kaldi_stab.acoustic.fit_check import AlignmentFit, alignment_fit
from kaldi_stab.acoustic.training import Recogniser
from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.errors import InputError
from kaldi_stab.formats.alignment_source import Ali
from kaldi_stab.jobs.runner import Runner
from kaldi_stab.notes import Notes

_MOST_LEFT_OUT = 0.05  # any aligner fails on a few utterances, which are better left out than aligned again
_PLACEHOLDER = re.compile(r"(<\S+>|\[\S+\])?")
_LEAST_ALIGNED = 0.5


@dataclass(frozen=True)
class Completion:
    corpus: Corpus  # without the rows that could not be aligned; those with no transcript stay, with no tokens
    alignment: CorpusAlignment  # its rows are those of the corpus as it was given
    recogniser: Recogniser
    text: CorpusText
    fit: AlignmentFit | None


def has_transcript(corpus: Corpus) -> np.ndarray:
    """(rows,) A placeholder such as <unk> is no transcript."""
    text = corpus.data.lenient_text
    return np.array([not _PLACEHOLDER.fullmatch(text.get(utt, "")) for utt in corpus.utts])


def needs_aligning(corpus: Corpus, has_lexicon: bool) -> bool:
    """Letters cannot be mixed with an alignment's phones, so they replace it only where it covers too little."""
    if corpus.is_covered.mean() >= 1 - _MOST_LEFT_OUT:
        return False
    missing = ~corpus.is_covered & has_transcript(corpus)
    if not corpus.aligned:
        return bool(missing.any())
    return bool(missing.mean() > (_MOST_LEFT_OUT if has_lexicon else _LEAST_ALIGNED))


def complete_alignment(
    corpus: Corpus, spelling: Spelling, runner: Runner, notes: Notes, seed: int, recogniser: Recogniser | None = None
) -> Completion:
    """Aligns the rows that have a transcript and no alignment, with `recogniser` or else with one that it trains."""
    if spelling.lexicon is None and corpus.aligned:
        corpus = corpus.without_alignment()
    if recogniser is None:
        text = read_corpus_text(corpus, spelling, corpus.speech_phones)
        recogniser = train_aligner(corpus, text, runner, seed)
    else:
        text = read_corpus_text(corpus, spelling, recogniser.speech_phones, may_add_phones=False)
    alignment = align_corpus(corpus, ~corpus.is_covered, recogniser, text, runner)
    _check_enough(corpus, alignment)
    completed = with_alignment(corpus, alignment, recogniser)
    fit = alignment_fit(completed)
    if fit and fit.fault:
        raise _too_poor(corpus, fit.fault)
    for reason, rows in alignment.failures.items():
        if reason != NO_TRANSCRIPT:
            failed = {corpus.utts[row] for row in rows.tolist()}
            completed = completed.without(np.array([utt in failed for utt in completed.utts]), reason, notes)
    return Completion(completed, alignment, recogniser, text, fit)


def check_given_alignment(corpus: Corpus, ali: Ali) -> None:
    fit = alignment_fit(corpus)
    if fit and fit.fault:
        raise InputError(
            f"{ali} does not fit the audio of {corpus.data.path}: {fit.fault}. Check that the transcripts belong to "
            "the audio, and make a new alignment with kaldi-stab align."
        )


def _check_enough(corpus: Corpus, alignment: CorpusAlignment) -> None:
    failed = np.concatenate([rows for reason, rows in alignment.failures.items() if reason != NO_TRANSCRIPT])
    if len(failed) > len(alignment.rows) + corpus.has_tokens.sum():
        tried = len(failed) + len(alignment.rows)
        example = corpus.utts[failed[0]]
        raise _too_poor(
            corpus, f"{len(failed):,} of {tried:,} transcripts, such as {example}'s, do not fit their audio"
        )


def _too_poor(corpus: Corpus, why: str) -> InputError:
    return InputError(
        f"The alignment of {corpus.data.path} is too poor to trust: {why}. Check that its text belongs to its audio, "
        "and that any lexicon or model is for this language and these features."
    )
