"""Which of the corpus's speakers are like a small sample of the intended users."""

from dataclasses import dataclass

import numpy as np

from kaldi_stab.acoustic.front_end import FrontEnd
from kaldi_stab.acoustic.reading import SpeechPart, fit_front_end, read_components, sample_rows, speech_parts
from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.errors import InputError
from kaldi_stab.gaussians.em import fit_mixture
from kaldi_stab.gaussians.mixture import Mixture, normalise
from kaldi_stab.jobs.runner import Runner
from kaldi_stab.jobs.store import Arrays
from kaldi_stab.selection.coverage import Triphones, phone_numbers

_GAUSSIANS = 32
_FITTED_SECONDS = 1800
_FITTED_FRAMES = 30_000
_SPEAKER_SECONDS = 60  # enough to tell what a speaker is like
_PRIOR_FRAMES = 16
_PRIOR_TOKENS = 20_000  # a target with this many decides half of the wanted triphones


@dataclass(frozen=True)
class Target:
    speaker_vectors: np.ndarray  # (speakers, dimensions) supervectors of the corpus, with a mean of zero
    vector: np.ndarray  # (dimensions,) the mean of the target's speakers
    triphones: np.ndarray | None  # (BUCKETS,) its tokens, if it is aligned

    @property
    def likeness(self) -> np.ndarray:
        """(speakers,) how far each differs from the corpus in the way that the target does."""
        return self.speaker_vectors @ self.vector

    def speakers_like(self, supply: np.ndarray, least: float) -> np.ndarray:
        """(speakers,) marks as many of the likest as bring their mean nearest the target, and supply at least this."""
        order = np.argsort(-self.likeness, kind="stable")
        means = self.speaker_vectors[order].cumsum(axis=0)
        means /= np.arange(1, len(order) + 1)[:, None]
        nearest = np.linalg.norm(means - self.vector, axis=1).argmin()
        enough = supply[order].cumsum().searchsorted(least)
        return np.argsort(order) <= max(nearest, enough)

    def blend_triphones(self, wanted: np.ndarray) -> np.ndarray:
        """Moves the wanted counts (BUCKETS,) toward the target's proportions."""
        if self.triphones is None:
            return wanted
        return (_PRIOR_TOKENS * wanted + wanted.sum() * self.triphones) / (_PRIOR_TOKENS + self.triphones.sum())


def describe_target(corpus: Corpus, sample: Corpus, runner: Runner, seed: int) -> Target:
    """It needs no transcripts, as speakers are compared under one mixture of all speech."""
    triphones = _triphones_in_corpus_phones(corpus, sample) if sample.aligned else None
    front_end = fit_front_end(corpus)
    speech = read_components(corpus, sample_rows(corpus, _FITTED_SECONDS, seed), front_end, runner)
    frames = front_end.apply(speech).frames
    frames = np.ascontiguousarray(frames[:: 1 + len(frames) // _FITTED_FRAMES])
    mixture = fit_mixture(frames, min(_GAUSSIANS, len(frames)), False, np.random.default_rng(seed))
    speakers, users = (_supervectors(each, front_end, mixture, runner, seed) for each in (corpus, sample))
    centre = speakers.mean(axis=0)
    return Target(speakers - centre, users.mean(axis=0) - centre, triphones)


def _triphones_in_corpus_phones(corpus: Corpus, sample: Corpus) -> np.ndarray:
    number = dict(zip(corpus.phones, phone_numbers(corpus).tolist(), strict=True))
    spoken = [phone for phone, is_speech in zip(sample.phones, sample.is_speech, strict=True) if is_speech]
    unknown = [phone for phone in spoken if phone not in number]
    if 2 * len(unknown) > len(spoken):
        raise InputError(
            f"--target-ali has phones such as {unknown[0]} that the corpus lacks. Leave it out, or join the two sets "
            "with --phone-map."
        )
    numbers = np.array([number.get(phone, 0) for phone in sample.phones])
    return Triphones.of(sample.tokens, numbers).totals(np.ones(len(sample.utts)))


def _supervectors(corpus: Corpus, front_end: FrontEnd, mixture: Mixture, runner: Runner, seed: int) -> np.ndarray:
    """(speakers, Gaussians × DIM) how far each speaker moves the mixture's means, in deviations."""
    rows = np.random.default_rng([seed, 4]).permutation(len(corpus.utts))
    rows = rows[np.argsort(corpus.speaker_of[rows], kind="stable")]
    starts = corpus.seconds[rows].cumsum() - corpus.seconds[rows]
    own_starts = starts - starts[corpus.speaker_of.searchsorted(corpus.speaker_of)]
    parts = speech_parts(corpus, np.sort(rows[own_starts < _SPEAKER_SECONDS]), front_end)

    counts = np.zeros((len(corpus.speakers), len(mixture.weights), 1), np.float32)
    sums = np.zeros((len(corpus.speakers), *mixture.means.shape), np.float32)
    tasks = [(part, mixture) for part in parts]
    for part, result in zip(parts, runner.map("Comparing speakers", _sum_utterances, tasks), strict=True):
        np.add.at(counts[:, :, 0], corpus.speaker_of[part.rows], result["counts"])
        np.add.at(sums, corpus.speaker_of[part.rows], result["sums"])
    sums -= counts * mixture.means.astype(np.float32)
    sums /= counts + _PRIOR_FRAMES
    sums *= np.sqrt(mixture.weights[:, None] / mixture.covariances)
    return sums.reshape(len(sums), -1)


def _sum_utterances(task: tuple[SpeechPart, Mixture]) -> Arrays:
    part, mixture = task
    counts, sums = [], []
    for speech in part.batches():
        for frames in np.split(speech.frames, speech.offsets[1:-1]):
            responsibilities, _ = normalise(mixture.log_joint(frames))
            counts.append(responsibilities.sum(axis=1))
            sums.append(responsibilities @ frames)
    return {"counts": np.array(counts), "sums": np.array(sums)}
