"""The main term of a subset's value: how much speech it holds whose phones can be told from the sound.

Pauses teach little, and a token that is mumbled, misaligned or mislabelled teaches what is wrong.
"""

import numpy as np

from kaldi_stab.acoustic.phone_classifier import PhoneClassifier, train_classifier
from kaldi_stab.acoustic.phone_set import FIRST_SPEECH_PHONE, model_phones
from kaldi_stab.acoustic.reading import SpeechPart, fit_front_end, read_components, sample_rows, speech_parts
from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.jobs.runner import Runner
from kaldi_stab.jobs.store import Arrays

CLARITY_WEIGHT = 2.5
_TRAINING_SECONDS = 12 * 3600
_CLEAR_POSTERIOR = 0.5  # a token that is plainer than this teaches no more
_LONGEST_TOKEN = 20  # frames; nor does a longer one
_REJECTION_COST = 0.25  # of a token that the classifier rejects, as a share of what an average one earns


def measure_clarity(corpus: Corpus, typical_rows: np.ndarray, runner: Runner, seed: int) -> np.ndarray:
    """(rows,) the clear speech in each, scaled so that the corpus has one second for each second of its audio.

    The classifier learns from a sample of `typical_rows`.
    """
    front_end, phones = fit_front_end(corpus), len(model_phones(corpus.phones, corpus.is_speech)[0])
    rows = sample_rows(corpus, _TRAINING_SECONDS, seed, typical_rows)
    classifier = train_classifier(read_components(corpus, rows, front_end, runner), phones, runner.nj, seed)
    if classifier is None:
        return corpus.seconds
    tasks = [(part, classifier) for part in speech_parts(corpus, np.arange(len(corpus.utts)), front_end)]
    parts = list(runner.map("Judging the clarity", _judge_part, tasks))
    clear, spoken = (np.concatenate([part[name] for part in parts]) for name in ("clear", "spoken"))
    values = clear / clear.sum() - _REJECTION_COST * spoken / spoken.sum()
    return values * corpus.seconds.sum() / values.sum()


def _judge_part(task: tuple[SpeechPart, PhoneClassifier]) -> Arrays:
    """Each utterance's frames of speech, plain and weighted by their clarity."""
    part, classifier = task
    clear, spoken = [], []
    for speech in part.components():
        tokens, posteriors = speech.tokens, classifier.posteriors(speech)
        utterance = np.repeat(np.arange(len(speech.rows)), tokens.counts)
        frames = tokens.length.clip(0, _LONGEST_TOKEN) * (tokens.phone >= FIRST_SPEECH_PHONE)
        clear.append(np.bincount(utterance, frames * posteriors.clip(0, _CLEAR_POSTERIOR), len(speech.rows)))
        spoken.append(np.bincount(utterance, frames, len(speech.rows)))
    return {"clear": np.concatenate(clear), "spoken": np.concatenate(spoken)}
