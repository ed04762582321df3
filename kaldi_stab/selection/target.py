"""How like each of the corpus's speakers is to a small sample of the intended users."""

from dataclasses import dataclass

import numpy as np

from kaldi_stab.audit.basis import Basis, find_basis
from kaldi_stab.audit.sound import measure_recordings
from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.errors import InputError
from kaldi_stab.jobs.runner import Runner
from kaldi_stab.selection.coverage import Triphones, phone_numbers

LIKENESS_WEIGHT = 1.0
_SPEAKER_SECONDS = 120  # enough to tell what a speaker is like
_TINY = 1e-5
_PRIOR_TOKENS = 20_000  # a target with this many decides half of the wanted triphones


@dataclass(frozen=True)
class Target:
    likeness: np.ndarray  # (speakers,) of the corpus, as `likeness_of` gives it
    triphones: np.ndarray | None  # (BUCKETS,) its tokens, if it is aligned

    @property
    def speaker_weights(self) -> np.ndarray:
        """(speakers,) from 0 to 1: how far each can stand for the intended users."""
        return 1 / (1 + np.exp(-2 * self.likeness))

    def blend_triphones(self, wanted: np.ndarray) -> np.ndarray:
        """Moves the wanted counts (BUCKETS,) toward the target's proportions."""
        if self.triphones is None:
            return wanted
        return (_PRIOR_TOKENS * wanted + wanted.sum() * self.triphones) / (_PRIOR_TOKENS + self.triphones.sum())


def describe_target(corpus: Corpus, sample: Corpus, runner: Runner, seed: int) -> Target:
    """It needs no transcripts, as voices are described as the audit describes them."""
    triphones = _triphones_in_corpus_phones(corpus, sample) if sample.aligned else None
    basis = find_basis(corpus)
    speakers, users = (_describe_speakers(each, basis, runner, seed) for each in (corpus, sample))
    return Target(likeness_of(speakers, users), triphones)


def likeness_of(speakers: np.ndarray, users: np.ndarray) -> np.ndarray:
    """(speakers,) how far each lies from the corpus's mean toward the users', in the speakers' standard deviations.

    Both arguments are (people, values). Lying beyond the users earns no more.
    """
    centre, deviations = speakers.mean(axis=0), speakers.std(axis=0)
    scales = (deviations > _TINY) / deviations.clip(_TINY)
    direction = (users.mean(axis=0) - centre) * scales
    places = (speakers - centre) * scales @ direction
    return np.minimum(places, direction @ direction) / max(places.std(), _TINY)


def _triphones_in_corpus_phones(corpus: Corpus, sample: Corpus) -> np.ndarray:
    number = dict(zip(corpus.phones, phone_numbers(corpus).tolist(), strict=True))
    unknown = [phone for phone in sample.speech_phones if phone not in number]
    if 2 * len(unknown) > len(sample.speech_phones):
        raise InputError(
            f"--target-ali has phones such as {unknown[0]} that the corpus lacks. Leave it out, or join the two sets "
            "with --phone-map."
        )
    numbers = np.array([number.get(phone, 0) for phone in sample.phones])
    return Triphones.of(sample.tokens, numbers).totals(np.ones(len(sample.utts)))


def _describe_speakers(corpus: Corpus, basis: Basis, runner: Runner, seed: int) -> np.ndarray:
    """(speakers, values) the mean description of some of each one's utterances."""
    rows = np.random.default_rng([seed, 4]).permutation(len(corpus.utts))
    rows = rows[np.argsort(corpus.speaker_of[rows], kind="stable")]
    first_rows = corpus.speaker_of.searchsorted(np.arange(len(corpus.speakers)))
    starts = corpus.seconds[rows].cumsum() - corpus.seconds[rows]
    rows = np.sort(rows[starts - starts[first_rows[corpus.speaker_of]] < _SPEAKER_SECONDS])

    voices, seconds = measure_recordings(corpus, rows, basis, runner)["voices"], corpus.seconds[rows, None]
    firsts = corpus.speaker_of[rows].searchsorted(np.arange(len(corpus.speakers)))
    return np.add.reduceat(voices * seconds, firsts) / np.add.reduceat(seconds, firsts)
