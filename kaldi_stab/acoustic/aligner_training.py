"""Trains an aligner on a sample of a corpus: monophones by Viterbi training, then LDA and tied states."""

from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import groupby
from operator import add
from typing import Self

import numpy as np

from kaldi_stab.acoustic.aligning import fitted_paths
from kaldi_stab.acoustic.corpus_text import CorpusText
from kaldi_stab.acoustic.estimation import Statistics, collect, estimate
from kaldi_stab.acoustic.first_alignment import first_alignment
from kaldi_stab.acoustic.front_end import FrontEnd
from kaldi_stab.acoustic.graph import StateGraph, expand
from kaldi_stab.acoustic.model import AcousticModel
from kaldi_stab.acoustic.phone_set import model_phones
from kaldi_stab.acoustic.reading import fit_front_end, read_components, sample_rows
from kaldi_stab.acoustic.search import Beam, best_paths
from kaldi_stab.acoustic.speech import FRAME_SHIFT, Speech, join_tokens
from kaldi_stab.acoustic.training import Recogniser, Size, train_model
from kaldi_stab.acoustic.transcripts import Transcripts, transcript_graph
from kaldi_stab.acoustic.tying import Tying
from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.corpus.tokens import STATES, Tokens
from kaldi_stab.errors import InputError
from kaldi_stab.jobs.runner import Runner, map_threads
from kaldi_stab.ragged import batch_bounds

_LEAST_TOKENS = 200
_SAMPLE_SECONDS = 3600
_MONOPHONE_SECONDS = 1200
_OPENING_SECONDS = 120, 900  # a long recording gives only its opening, so that the sample has several speakers
_LEAST_GIVEN_SECONDS = 120  # less aligned speech than this does no better than a flat start
_MONOPHONE_GAUSSIANS = 1, 1, 2, 2, 3, 4, 5, 6  # for each state, after each iteration
_TIED_GAUSSIANS = 4
_TIED_PASSES = 2
_BATCH_FRAMES = 20_000
_MONOPHONE_BEAM = Beam((100.0, 250.0), 500)


@dataclass(frozen=True)
class _Sample:
    speech: Speech
    transcripts: Transcripts
    kept_shares: np.ndarray  # (utterances,) of their frames; the words of one that is cut go on past its end

    def take(self, utterances: np.ndarray) -> Self:
        return type(self)(self.speech.take(utterances), self.transcripts.take(utterances), self.kept_shares[utterances])

    def through(self, front_end: FrontEnd) -> Self:
        return replace(self, speech=front_end.apply(self.speech))

    def shortest(self, seconds: float) -> Self:
        order = np.argsort(self.speech.lengths, kind="stable")
        count = np.searchsorted(self.speech.lengths[order].cumsum(), seconds / FRAME_SHIFT) + 1
        return self.take(order[:count])

    def batches(self, tying: Tying) -> list[tuple[Speech, StateGraph]]:
        """In order. A batch's utterances are all whole, or all cut."""
        batches = []
        for first, last in batch_bounds(self.speech.lengths, _BATCH_FRAMES):
            for is_cut, members in groupby(range(first, last), lambda utterance: self.kept_shares[utterance] < 1):
                batch = self.take(np.array(list(members)))
                graph = expand(transcript_graph(batch.transcripts).phones, tying, open_ended=is_cut)
                batches.append((batch.speech, graph))
        return batches


def train_aligner(corpus: Corpus, text: CorpusText, runner: Runner, seed: int = 0) -> Recogniser:
    """It starts from any rows that are aligned already, and else from nothing."""
    front_end, phones = fit_front_end(corpus), len(text.phones)
    sample = _read_sample(corpus, text, front_end, runner, seed)
    if corpus.seconds[corpus.has_tokens].sum() >= _LEAST_GIVEN_SECONDS:
        given = _read_aligned_rows(corpus, text, front_end, runner, seed)
        model = train_model(given, phones, Size(0, _MONOPHONE_GAUSSIANS[-1] * STATES * phones), runner.nj)
    else:
        model = _flat_start(sample.shortest(_MONOPHONE_SECONDS).through(front_end), phones, runner.nj)

    pdfs = max(Size.for_seconds(sample.speech.seconds).pdfs, STATES * phones)
    scored = front_end.apply(sample.speech)
    for _ in range(_TIED_PASSES):
        batches = replace(sample, speech=scored).batches(model.tying)
        tokens = join_tokens(list(map_threads(partial(_align, model), batches, runner.nj)))
        if not len(tokens.phone):
            break
        front_end = front_end.with_lda(sample.speech.with_tokens(tokens))
        scored = front_end.apply(sample.speech.with_tokens(tokens))
        model = train_model(scored, phones, Size(pdfs, _TIED_GAUSSIANS * pdfs), runner.nj)
    return Recogniser(text.phones, front_end, model)


def too_short(corpus: Corpus, text: CorpusText, front_end: FrontEnd) -> np.ndarray:
    """(rows,) whether each has fewer frames than its transcript has states."""
    return corpus.num_frames * front_end.repeats < STATES * text.transcripts.fewest_phones()


def _read_sample(corpus: Corpus, text: CorpusText, front_end: FrontEnd, runner: Runner, seed: int) -> _Sample:
    usable = np.flatnonzero((text.transcripts.counts > 0) & ~too_short(corpus, text, front_end))
    if not len(usable):
        raise InputError(
            f"Every utterance of {corpus.data.path} is too short for its transcript, at three frames of "
            f"{front_end.frame_shift:g} s a phone. Check its text and frame_shift."
        )
    if (tokens := text.transcripts.fewest_phones()[usable].sum()) < _LEAST_TOKENS:
        raise InputError(
            f"The transcripts of {corpus.data.path} have only {tokens} phones, and training an aligner needs "
            f"{_LEAST_TOKENS}, or about half a minute of speech. Add speech, or use align --model."
        )
    opening = float(np.clip(_SAMPLE_SECONDS / len(usable), *_OPENING_SECONDS))
    rows = sample_rows(corpus, _SAMPLE_SECONDS, seed, usable, opening)
    components = read_components(corpus, rows, front_end, runner, round(opening / front_end.frame_shift))
    kept_shares = components.lengths / (corpus.num_frames[rows] * front_end.repeats)
    return _Sample(components, text.transcripts.take(rows), kept_shares)


def _read_aligned_rows(corpus: Corpus, text: CorpusText, front_end: FrontEnd, runner: Runner, seed: int) -> Speech:
    rows = sample_rows(corpus, _MONOPHONE_SECONDS, seed, np.flatnonzero(corpus.has_tokens))
    speech = front_end.apply(read_components(corpus, rows, front_end, runner))
    own_phones, _ = model_phones(corpus.phones, corpus.is_speech)
    numbers = np.array([text.phones.index(phone) for phone in own_phones], np.int16)
    return speech.with_tokens(replace(speech.tokens, phone=numbers[speech.tokens.phone]))


def _flat_start(sample: _Sample, phones: int, nj: int) -> AcousticModel:
    tokens = first_alignment(sample.speech, sample.transcripts, sample.kept_shares, phones)
    model = train_model(sample.speech.with_tokens(tokens), phones, Size(0, 0))
    batches = sample.batches(model.tying)
    for gaussians in _MONOPHONE_GAUSSIANS:
        statistics = reduce(add, map_threads(partial(_align_and_collect, model), batches, nj))
        if statistics.visits.any():
            model = estimate(model, statistics, gaussians * STATES * phones)
    return model


def _align(model: AcousticModel, batch: tuple[Speech, StateGraph]) -> Tokens:
    speech, graph = batch
    paths, _ = fitted_paths(model, graph, speech)
    return paths.tokens


def _align_and_collect(model: AcousticModel, batch: tuple[Speech, StateGraph]) -> Statistics:
    speech, graph = batch
    return collect(model, speech.with_tokens(best_paths(model, graph, speech, _MONOPHONE_BEAM).tokens))
