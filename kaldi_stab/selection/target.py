"""Which of the corpus's speakers are like a small sample of the intended users."""

from dataclasses import dataclass

import numpy as np

from kaldi_stab.acoustic.front_end import DIM, FrontEnd
from kaldi_stab.acoustic.reading import SpeechPart, fit_front_end, speech_parts
from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.errors import InputError
from kaldi_stab.features.pipeline import CEPSTRA
from kaldi_stab.jobs.runner import Runner
from kaldi_stab.jobs.store import Arrays
from kaldi_stab.selection.coverage import Triphones, phone_numbers

_SPEAKER_SECONDS = 60  # enough to tell what a speaker is like
_MEAN_WEIGHT = 0.5  # beside the covariance, as the mean also follows the microphone
_TINY = 1e-5
_PRIOR_TOKENS = 20_000  # a target with this many decides half of the wanted triphones


@dataclass(frozen=True)
class Target:
    speaker_vectors: np.ndarray  # (speakers, dimensions) of the corpus, with a mean of zero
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
    """It needs no transcripts, as speakers are compared by the mean and the covariance of all their frames."""
    triphones = _triphones_in_corpus_phones(corpus, sample) if sample.aligned else None
    front_end = fit_front_end(corpus)
    means, shapes = _describe_speakers(corpus, front_end, runner, seed)
    user_means, user_shapes = _describe_speakers(sample, front_end, runner, seed)
    vectors = np.hstack([_MEAN_WEIGHT * _standardised(means, user_means), _standardised(shapes, user_shapes)])
    return Target(vectors[: len(means)], vectors[len(means) :].mean(axis=0), triphones)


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


def _standardised(speakers: np.ndarray, users: np.ndarray) -> np.ndarray:
    """Both, stacked, so that the speakers have a mean of zero and a total variance of one."""
    deviations = speakers.std(axis=0)
    scales = (deviations > _TINY) / deviations.clip(_TINY) / np.sqrt(speakers.shape[1])
    return (np.vstack([speakers, users]) - speakers.mean(axis=0)) * scales


def _describe_speakers(corpus: Corpus, front_end: FrontEnd, runner: Runner, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """For each speaker, the mean that CMVN removes, and the log deviations and correlations of what is left."""
    rows = np.random.default_rng([seed, 4]).permutation(len(corpus.utts))
    rows = rows[np.argsort(corpus.speaker_of[rows], kind="stable")]
    first_rows = corpus.speaker_of.searchsorted(np.arange(len(corpus.speakers)))
    starts = corpus.seconds[rows].cumsum() - corpus.seconds[rows]
    rows = np.sort(rows[starts - starts[first_rows[corpus.speaker_of]] < _SPEAKER_SECONDS])

    parts = speech_parts(corpus, rows, front_end)
    means = np.zeros((len(corpus.speakers), front_end.projection.shape[1]))
    scatters = np.zeros((len(corpus.speakers), DIM, DIM), np.float32)
    for part, result in zip(parts, runner.map("Comparing speakers", _scatter_utterances, parts), strict=True):
        speaker = corpus.speaker_of[part.rows]
        means[speaker] = np.array(part.speaker_means)[:, : len(front_end.projection)] @ front_end.projection
        np.add.at(scatters, speaker, result["scatters"])

    squares = np.einsum("sdd->sd", scatters) + _TINY
    frames = np.bincount(corpus.speaker_of[rows], corpus.num_frames[rows])
    # Pairs among the static coefficients, and among their deltas.
    first, second = np.hstack([np.add(np.triu_indices(CEPSTRA, 1), offset) for offset in (0, CEPSTRA)])
    correlations = scatters[:, first, second] / np.sqrt(squares[:, first] * squares[:, second])
    log_deviations = np.log((squares / frames[:, None]).clip(_TINY)) / 2
    return means, np.hstack([log_deviations, correlations])


def _scatter_utterances(part: SpeechPart) -> Arrays:
    utterances = (frames for speech in part.batches() for frames in np.split(speech.frames, speech.offsets[1:-1]))
    return {"scatters": np.array([frames.T @ frames for frames in utterances])}
