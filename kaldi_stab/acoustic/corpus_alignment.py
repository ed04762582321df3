"""Aligns a corpus by a model that is trained on the corpus itself."""

from dataclasses import dataclass, replace

import numpy as np

from kaldi_stab.acoustic.aligning import ForcedAlignment, align_rows
from kaldi_stab.acoustic.corpus_text import CorpusText
from kaldi_stab.acoustic.flat_start import train_monophones, train_tied_states
from kaldi_stab.acoustic.front_end import FrontEnd
from kaldi_stab.acoustic.model import AcousticModel
from kaldi_stab.acoustic.phone_set import FIRST_SPEECH_PHONE, model_phones
from kaldi_stab.acoustic.reading import fit_front_end, read_components, sample_rows
from kaldi_stab.acoustic.speech import Speech, join_tokens
from kaldi_stab.acoustic.training import Recogniser, Size, train_model
from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.corpus.tokens import STATES, Tokens, thirds
from kaldi_stab.errors import InputError
from kaldi_stab.jobs.runner import Runner

NO_TRANSCRIPT = "Utterances with no transcript"
TOO_MANY_PHONES = "Utterances too short for their transcripts"
WRONG_TRANSCRIPT = "Utterances whose transcripts do not fit their audio"

_TRAINING_SECONDS = 3600
_SEEDING_SECONDS = 1800
_LEAST_SEEDING_SECONDS = 120  # less aligned speech than this does no better than a flat start
_TIED_PASSES = 2
_GAUSSIANS_PER_PDF = 4
_LEAST_FIT = -1.0  # a frame: the transcript then explains the audio worse than noise does
_MOST_BELOW_MEDIAN = 7.0


@dataclass(frozen=True)
class CorpusAlignment:
    rows: np.ndarray  # those that were aligned
    found: ForcedAlignment  # of those rows
    failures: dict[str, np.ndarray]  # the rows that were not, by reason


def train_aligner(corpus: Corpus, text: CorpusText, runner: Runner, seed: int = 0) -> Recogniser:
    """From a sample of the corpus. It starts from any rows that are aligned already, and else from nothing."""
    front_end = fit_front_end(corpus)
    usable = np.flatnonzero((text.transcripts.counts > 0) & ~_too_short(corpus, text, front_end))
    if not len(usable):
        raise InputError(
            f"Every utterance of {corpus.data.path} is too short for its transcript, at three frames of "
            f"{front_end.frame_shift:g} s a phone. Check its text and frame_shift."
        )
    rows = sample_rows(corpus, _TRAINING_SECONDS, seed, usable)
    components, transcripts = read_components(corpus, rows, front_end, runner), text.transcripts.take(rows)
    if corpus.seconds[corpus.has_tokens].sum() >= _LEAST_SEEDING_SECONDS:
        model = _from_aligned_rows(corpus, text, front_end, runner, seed)
    else:
        model = train_monophones(front_end.apply(components), transcripts, len(text.phones), runner.nj)
    pdfs = max(Size.for_seconds(components.seconds).pdfs, STATES * len(text.phones))
    size = Size(pdfs, _GAUSSIANS_PER_PDF * pdfs)
    for _ in range(_TIED_PASSES):
        front_end, model = train_tied_states(model, front_end, components, transcripts, size, runner.nj)
    return Recogniser(text.phones, front_end, model)


def align_corpus(
    corpus: Corpus, wanted: np.ndarray, recogniser: Recogniser, text: CorpusText, runner: Runner
) -> CorpusAlignment:
    """Of the rows that the mask `wanted` marks."""
    has_words = text.transcripts.counts > 0
    too_short = _too_short(corpus, text, recogniser.front_end)
    rows = np.flatnonzero(wanted & has_words & ~too_short)
    if not len(rows):
        rows = np.flatnonzero(wanted)[:1]  # it fails like the rest, and gives the result its shape
    found = align_rows(corpus, rows, recogniser, text.transcripts, runner)
    is_tried = (has_words & ~too_short)[rows]
    fits = is_tried & (found.tokens.counts > 0) & ~(found.fit < least_fit(found.fit))
    failures = {
        NO_TRANSCRIPT: np.flatnonzero(wanted & ~has_words),
        TOO_MANY_PHONES: np.flatnonzero(wanted & too_short),
        WRONG_TRANSCRIPT: rows[is_tried & ~fits],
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


def _too_short(corpus: Corpus, text: CorpusText, front_end: FrontEnd) -> np.ndarray:
    return STATES * text.transcripts.fewest_phones() > corpus.num_frames * front_end.repeats


def _from_aligned_rows(
    corpus: Corpus, text: CorpusText, front_end: FrontEnd, runner: Runner, seed: int
) -> AcousticModel:
    rows = sample_rows(corpus, _SEEDING_SECONDS, seed, np.flatnonzero(corpus.has_tokens))
    speech: Speech = front_end.apply(read_components(corpus, rows, front_end, runner))
    own_phones, _ = model_phones(corpus.phones, corpus.is_speech)
    numbers = np.array([text.phones.index(phone) for phone in own_phones], np.int16)
    speech = speech.with_tokens(replace(speech.tokens, phone=numbers[speech.tokens.phone]))
    size = Size(0, _GAUSSIANS_PER_PDF * STATES * len(text.phones))
    return train_model(speech, len(text.phones), size, runner.nj)


def _in_stored_frames(tokens: Tokens, repeats: int) -> Tokens:
    """A token that is left with no frame goes, as it does when an alignment is read."""
    if repeats == 1:
        return tokens
    start = (tokens.start + repeats // 2) // repeats
    length = (tokens.start + tokens.length + repeats // 2) // repeats - start
    kept = np.flatnonzero(length > 0)
    return Tokens(np.searchsorted(kept, tokens.offsets), tokens.phone[kept], start[kept], thirds(length[kept]))
