"""What a sample of the corpus says about each Gaussian of a small model of monophones.

Statistics are standardised: for frames z, in deviations from a Gaussian's mean, they are [count, Σz, Σ(z² - 1) / √2].
The last two are the gradient of its log-likelihood, in coordinates where its Fisher information is the identity.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from kaldi_stab.acoustic.front_end import DIM, FrontEnd
from kaldi_stab.acoustic.model import AcousticModel
from kaldi_stab.acoustic.phone_loop import phone_bigram
from kaldi_stab.acoustic.phone_set import model_phones
from kaldi_stab.acoustic.posteriors import mbr_statistics
from kaldi_stab.acoustic.reading import (
    SpeechPart,
    fit_front_end,
    model_tokens,
    read_components,
    sample_rows,
    speech_parts,
)
from kaldi_stab.acoustic.scoring import accumulate
from kaldi_stab.acoustic.speech import Speech
from kaldi_stab.acoustic.training import Size, train_model
from kaldi_stab.compiled import compiled
from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.jobs.runner import Runner
from kaldi_stab.jobs.store import Arrays

_TRAINING_SECONDS = 3600
_SURVEYED_SECONDS = 5 * 3600
_PHONES_PER_STEP = 100  # each frame of a larger phone loop costs more, so fewer are recognised
_SHARPNESS = np.float32(1000)  # log-likelihoods times this give each frame to one Gaussian, which keeps items sparse


@dataclass(frozen=True)
class Survey:
    front_end: FrontEnd
    model: AcousticModel
    statistics: np.ndarray  # (Gaussians, WIDTH)
    mbr_statistics: np.ndarray  # (Gaussians, WIDTH) with frames weighted by the gradient of the model's accuracy
    confusion: np.ndarray  # (Gaussians,) the sum of those weights' sizes


def survey_corpus(
    corpus: Corpus, rows: np.ndarray, gaussians: int, is_guessed: bool, runner: Runner, seed: int
) -> Survey:
    """From a sample of these rows. Guessed phones say nothing of the model's accuracy, so they give no gradient."""
    phones = len(model_phones(corpus.phones, corpus.is_speech)[0])
    front_end = fit_front_end(corpus)  # with no LDA, as a recipe's first models have none
    training = read_components(corpus, sample_rows(corpus, _TRAINING_SECONDS, seed, rows), front_end, runner)
    model = train_model(front_end.apply(training), phones, Size(0, gaussians), runner.nj)

    rows = sample_rows(corpus, _SURVEYED_SECONDS, seed, rows)
    bigram = None if is_guessed else phone_bigram(model_tokens(corpus, rows), phones)
    tasks = [(part, model, bigram) for part in speech_parts(corpus, rows, front_end)]
    parts = list(runner.map("Surveying the corpus", _survey_part, tasks))
    totals = {name: np.add.reduce([part[name] for part in parts]) for name in parts[0]}
    every = np.arange(len(totals["confusion"]))
    plain, weighted = (standardise(totals[name], every, *scales_of(model)) for name in ("plain", "weighted"))
    return Survey(front_end, model, plain, weighted, totals["confusion"])


def utterance_statistics(model: AcousticModel, speech: Speech) -> Iterator[np.ndarray]:
    """Each utterance's sufficient statistics (Gaussians, WIDTH) along its alignment, not yet standardised."""
    pdfs, coefficients = model.frame_pdfs(speech), _SHARPNESS * model.scorer.coefficients
    for first, end in pairwise(speech.offsets.tolist()):
        yield accumulate(model.bounds, coefficients, speech.frames[first:end], pdfs[first:end])


def scales_of(model: AcousticModel) -> tuple[np.ndarray, np.ndarray]:
    """The means and the inverse deviations, each (Gaussians, DIM)."""
    return model.gaussians.means.astype(np.float32), (model.gaussians.covariances**-0.5).astype(np.float32)


@compiled(fastmath=True)
def standardise(statistics: np.ndarray, gaussians: np.ndarray, means: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """The standardised statistics of these Gaussians."""
    result = np.zeros((len(gaussians), statistics.shape[1]), np.float32)
    for row, gaussian in enumerate(gaussians):
        count = result[row, 0] = statistics[gaussian, 0]
        for d in range(DIM):
            mean, scale = means[gaussian, d], scales[gaussian, d]
            first = statistics[gaussian, 1 + d] - count * mean
            second = statistics[gaussian, 1 + DIM + d] - mean * (statistics[gaussian, 1 + d] + first)
            result[row, 1 + d] = first * scale
            result[row, 1 + DIM + d] = (second * scale * scale - count) * np.float32(0.5**0.5)
    return result


def _survey_part(task: tuple[SpeechPart, AcousticModel, np.ndarray | None]) -> Arrays:
    part, model, bigram = task
    coefficients = _SHARPNESS * model.scorer.coefficients
    plain, weighted, confusion = np.zeros(coefficients.shape), np.zeros(coefficients.shape), np.zeros(len(coefficients))
    step = -(-model.phones // _PHONES_PER_STEP)
    for speech in part.batches():
        plain += accumulate(model.bounds, coefficients, speech.frames, model.frame_pdfs(speech))
        if bigram is not None:
            recognised = speech.take(np.arange(0, len(speech.rows), step))
            own_weighted, own_confusion = mbr_statistics(model, bigram, recognised)
            scale = len(speech.frames) / len(recognised.frames)
            weighted += scale * own_weighted
            confusion += scale * own_confusion
    return {"plain": plain, "weighted": weighted, "confusion": confusion}
