"""Trains the recogniser from an alignment."""

import math
from dataclasses import dataclass
from functools import partial, reduce
from operator import add
from typing import Self

import numpy as np

from kaldi_stab.acoustic.estimation import collect, estimate, flat_model
from kaldi_stab.acoustic.front_end import FrontEnd
from kaldi_stab.acoustic.model import AcousticModel
from kaldi_stab.acoustic.phone_set import FIRST_SPEECH_PHONE, model_phones
from kaldi_stab.acoustic.reading import fit_front_end, read_components
from kaldi_stab.acoustic.speech import Speech
from kaldi_stab.acoustic.tying import build_tying
from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.jobs.runner import Runner, map_threads

BATCH_FRAMES = 60_000  # one thread's share of an iteration
_SETTLING_ITERATIONS = 3  # after the last Gaussians are added


@dataclass(frozen=True)
class Size:
    """Upper limits: a model with too few frames for them stays smaller."""

    pdfs: int  # tied states; 0 for monophones
    gaussians: int

    @classmethod
    def for_seconds(cls, seconds: float) -> Self:
        """About what a Kaldi recipe would give a triphone system of this much speech."""
        pdfs = min(2000, round(10 * math.sqrt(seconds)))
        return cls(pdfs, max(2 * pdfs, round(seconds)))


@dataclass(frozen=True)
class Recogniser:
    phones: tuple[str, ...]  # pause, noise, then speech
    front_end: FrontEnd
    model: AcousticModel

    @property
    def speech_phones(self) -> tuple[str, ...]:
        return self.phones[FIRST_SPEECH_PHONE:]


def train_model(speech: Speech, phones: int, size: Size | None = None, nj: int = 1) -> AcousticModel:
    """From aligned speech that has been through the front end. The alignment is kept as it is."""
    size = size or Size.for_seconds(speech.seconds)
    model = flat_model(build_tying(speech, phones, size.pdfs))
    batches = speech.batches(BATCH_FRAMES)
    pdfs = len(model.self_loop)
    doublings = math.ceil(math.log2(max(size.gaussians / pdfs, 1))) + 1 if size.gaussians > pdfs else 0
    for _ in range(doublings):
        model = reestimate(model, batches, size.gaussians, nj)
    for _ in range(_SETTLING_ITERATIONS if doublings else 1):
        model = reestimate(model, batches, 0, nj)
    return model


def reestimate(model: AcousticModel, batches: list[Speech], gaussians: int, nj: int) -> AcousticModel:
    """One iteration of EM, after which the model grows toward this many Gaussians."""
    collect_one = partial(collect, model)
    parts = map(collect_one, batches) if nj == 1 else map_threads(collect_one, batches, nj)
    return estimate(model, reduce(add, parts), gaussians)


def read_aligned(corpus: Corpus, rows: np.ndarray, runner: Runner) -> tuple[FrontEnd, Speech]:
    """A front end whose LDA is fitted to these aligned rows, and the rows through it: 60 MB an hour."""
    front_end = fit_front_end(corpus)
    components = read_components(corpus, rows, front_end, runner)
    front_end = front_end.with_lda(components)
    return front_end, front_end.apply(components)


def train_recogniser(corpus: Corpus, rows: np.ndarray, runner: Runner, size: Size | None = None) -> Recogniser:
    """From these aligned rows, which are held in memory."""
    phones, _ = model_phones(corpus.phones, corpus.is_speech)
    front_end, speech = read_aligned(corpus, rows, runner)
    return Recogniser(phones, front_end, train_model(speech, len(phones), size, runner.nj))
