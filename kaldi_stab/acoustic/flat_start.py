"""Trains an aligner from transcripts alone: monophones on short utterances, then tied states on a larger sample."""

from dataclasses import dataclass, replace
from functools import reduce
from operator import add

import numpy as np

from kaldi_stab.acoustic.estimation import Statistics, collect, collect_frames, estimate, flat_model
from kaldi_stab.acoustic.front_end import DIM, FrontEnd
from kaldi_stab.acoustic.graph import StateGraph, expand
from kaldi_stab.acoustic.model import AcousticModel
from kaldi_stab.acoustic.phone_set import PAUSE
from kaldi_stab.acoustic.search import Beam, best_paths
from kaldi_stab.acoustic.speech import Speech, join_tokens
from kaldi_stab.acoustic.training import Size, train_model
from kaldi_stab.acoustic.transcripts import Transcripts, transcript_graph
from kaldi_stab.acoustic.tying import Tying
from kaldi_stab.corpus.tokens import STATES
from kaldi_stab.jobs.runner import map_threads
from kaldi_stab.ragged import batch_bounds, offsets_of, ranges

_BATCH_FRAMES = 20_000
_TRAINING_BEAM = Beam((60.0, 200.0), 300)
_ACTIVITY_FRAMES = 15
_EDGE_FRAMES = 6


@dataclass(frozen=True)
class _Round:
    """Some iterations of Viterbi training, on the shortest utterances that give this many frames."""

    frames: int
    opening: int  # frames: of a longer utterance only so many are used, and its words need not end with them
    gaussians: tuple[float, ...]  # for each state, after each iteration


_ROUNDS = (
    _Round(60_000, 800, (1, 1, 1, 1, 1, 1, 2, 2)),
    _Round(100_000, 2_000, (2, 3, 3, 4)),
    _Round(150_000, 10_000, (6, 6)),
)


@dataclass(frozen=True)
class _Batch:
    speech: Speech
    graph: StateGraph


def train_monophones(speech: Speech, transcripts: Transcripts, phones: int, nj: int) -> AcousticModel:
    """`speech` has been through a front end with no LDA."""
    tying = Tying.monophones(phones)
    model = None
    for step in _ROUNDS:
        chosen = _shortest(speech.lengths, step)
        if model is None:
            model = _first_model(tying, speech.take(chosen), transcripts.take(chosen), step.opening)
        batches = _batches(speech.take(chosen), transcripts.take(chosen), tying, step.opening)
        for per_state in step.gaussians:
            model = _viterbi_iteration(model, batches, round(per_state * tying.pdfs) * (per_state > 1), nj)
    assert model is not None
    return model


def train_tied_states(
    model: AcousticModel, front_end: FrontEnd, components: Speech, transcripts: Transcripts, size: Size, nj: int
) -> tuple[FrontEnd, AcousticModel]:
    """Aligns the sample with `model`, and trains a new front end and model from that."""
    batches = _batches(front_end.apply(components), transcripts, model.tying)
    aligned = map_threads(lambda batch: _align(model, batch), batches, nj)
    components = components.with_tokens(join_tokens([speech.tokens for speech in aligned]))
    if not len(components.tokens.phone):
        return front_end, model
    front_end = front_end.with_lda(components)
    return front_end, train_model(front_end.apply(components), model.phones, size, nj)


def _shortest(lengths: np.ndarray, step: _Round) -> np.ndarray:
    order = np.argsort(lengths, kind="stable")
    count = np.searchsorted(np.minimum(lengths[order], step.opening).cumsum(), step.frames) + 1
    return order[:count]


def _batches(speech: Speech, transcripts: Transcripts, tying: Tying, opening: int | None = None) -> list[_Batch]:
    is_cut = speech.lengths > (opening or np.inf)
    batches = []
    for cut in False, True:
        members = np.flatnonzero(is_cut == cut)
        own = _openings(speech.take(members), opening) if cut and opening else speech.take(members)
        for first, last in batch_bounds(own.lengths, _BATCH_FRAMES):
            graph = transcript_graph(transcripts.take(members[first:last])).phones
            batches.append(_Batch(own.take(np.arange(first, last)), expand(graph, tying, open_ended=cut)))
    return batches


def _openings(speech: Speech, frames: int) -> Speech:
    lengths = np.minimum(speech.lengths, frames)
    return replace(speech, frames=speech.frames[ranges(speech.offsets[:-1], lengths)], offsets=offsets_of(lengths))


def _align(model: AcousticModel, batch: _Batch) -> Speech:
    return batch.speech.with_tokens(best_paths(model, batch.graph, batch.speech, _TRAINING_BEAM).tokens)


def _viterbi_iteration(model: AcousticModel, batches: list[_Batch], gaussians: int, nj: int) -> AcousticModel:
    statistics: Statistics = reduce(add, map_threads(lambda batch: collect(model, _align(model, batch)), batches, nj))
    return estimate(model, statistics, gaussians) if statistics.visits.any() else model


def _first_model(tying: Tying, speech: Speech, transcripts: Transcripts, opening: int) -> AcousticModel:
    """Spreads each transcript's states evenly over the frames where the spectrum moves. The rest are pauses."""
    activity = _activity(speech.frames)
    still, moving = np.quantile(activity, [0.05, 0.75])
    is_moving = activity > (still + moving) / 2
    phone, offsets = transcripts.likeliest_phones()
    pdfs = STATES * PAUSE + np.arange(len(speech.frames), dtype=np.int32) % STATES
    for utterance in range(len(speech.rows)):
        first, end = speech.offsets[utterance : utterance + 2]
        states = tying.pdf[phone[offsets[utterance] : offsets[utterance + 1]], :, 0].ravel()
        spoken = first + _EDGE_FRAMES + np.flatnonzero(is_moving[first + _EDGE_FRAMES : end - _EDGE_FRAMES])
        if len(states):
            pdfs[spoken] = states[np.arange(len(spoken)) * len(states) // max(len(spoken), 1)]
        pdfs[first + opening : end] = -1
    visits = np.bincount(pdfs[pdfs >= 0], minlength=tying.pdfs) // 4
    model = flat_model(tying)
    return estimate(model, collect_frames(model, speech.frames, pdfs, visits))


def _activity(frames: np.ndarray) -> np.ndarray:
    """(T,) how fast the spectrum changes around each frame. Unlike energy, any kind of features shows it."""
    deltas = frames[:, DIM // 3 : 2 * DIM // 3]
    speed = np.sqrt(np.einsum("td,td->t", deltas, deltas))
    return np.convolve(speed, np.ones(_ACTIVITY_FRAMES) / _ACTIVITY_FRAMES, "same")[: len(frames)]
