"""The main term of a subset's value: how much speech it holds whose phones can be told from the sound.

Pauses teach little, and a token that is mumbled, misaligned or mislabelled teaches what is wrong.
"""

from dataclasses import dataclass

import numpy as np

from kaldi_stab.acoustic.phone_classifier import PhoneClassifier, train_classifier
from kaldi_stab.acoustic.phone_set import FIRST_SPEECH_PHONE, model_phones
from kaldi_stab.acoustic.reading import SpeechPart, fit_front_end, read_components, sample_rows, speech_parts
from kaldi_stab.audit.screening import join_parts
from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.jobs.runner import Runner
from kaldi_stab.jobs.store import Arrays
from kaldi_stab.selection.candidates import Candidates

CLARITY_WEIGHT = 2.5
_TRAINING_SECONDS = 12 * 3600
_CLEAR_POSTERIOR = 0.5  # a token that is plainer than this teaches no more
_LONGEST_TOKEN = 20  # frames; nor does a longer one
_REJECTION_COST = 0.25  # of a token that the classifier rejects, as a share of what an average one earns
_MISFIT_CLARITY = 0.5  # as a share of the corpus's


@dataclass(frozen=True)
class Clarity:
    """Seconds, for each row."""

    spoken: np.ndarray
    clear: np.ndarray  # each token counts as far as the classifier recognises it

    def shares(self) -> np.ndarray:
        """(rows,) each one's share of the corpus's value."""
        values = self.clear / self.clear.sum() - _REJECTION_COST * self.spoken / self.spoken.sum()
        return values / (1 - _REJECTION_COST)

    def misfits(self, candidates: Candidates) -> np.ndarray:
        """(items,) whether the phones of each mostly do not fit its sound, as with a wrong transcript."""
        usual = self.clear.sum() / self.spoken.sum()
        return candidates.totals(self.clear) < _MISFIT_CLARITY * usual * candidates.totals(self.spoken)


def measure_clarity(corpus: Corpus, typical_rows: np.ndarray, runner: Runner, seed: int) -> Clarity | None:
    """By a classifier that learns from a sample of `typical_rows`. None if they are too few."""
    front_end, phones = fit_front_end(corpus), len(model_phones(corpus.phones, corpus.is_speech)[0])
    rows = sample_rows(corpus, _TRAINING_SECONDS, seed, typical_rows)
    classifier = train_classifier(read_components(corpus, rows, front_end, runner), phones, runner.nj, seed)
    if classifier is None:
        return None
    tasks = [(part, classifier) for part in speech_parts(corpus, np.arange(len(corpus.utts)), front_end)]
    found = join_parts(runner.map("Judging the clarity", _judge_part, tasks))
    return Clarity(**{name: front_end.frame_shift * frames for name, frames in found.items()})


def _judge_part(task: tuple[SpeechPart, PhoneClassifier]) -> Arrays:
    """Each utterance's frames of speech, plain and weighted by their clarity."""
    part, classifier = task
    clear, spoken = [], []
    for speech in part.components():
        tokens, posteriors = speech.tokens, classifier.posteriors(speech)
        utterance = np.repeat(np.arange(len(speech.rows)), tokens.counts)
        frames = tokens.length.clip(0, _LONGEST_TOKEN) * (tokens.phone >= FIRST_SPEECH_PHONE)
        clear.append(np.bincount(utterance, frames * np.minimum(1, posteriors / _CLEAR_POSTERIOR), len(speech.rows)))
        spoken.append(np.bincount(utterance, frames, len(speech.rows)))
    return {"clear": np.concatenate(clear), "spoken": np.concatenate(spoken)}
