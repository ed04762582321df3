"""What a held-out set is balanced on: how hard each speaker is to recognise, the voice, and the speaker tables."""

from dataclasses import dataclass

import numpy as np

from kaldi_stab.acoustic.phone_loop import PhoneLoop, phone_bigram
from kaldi_stab.acoustic.phone_set import FIRST_SPEECH_PHONE
from kaldi_stab.acoustic.reading import SpeechPart, model_tokens, sample_rows, speech_parts
from kaldi_stab.acoustic.training import Size, train_recogniser
from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.corpus.tokens import STATES
from kaldi_stab.jobs.runner import Runner
from kaldi_stab.jobs.store import Arrays
from kaldi_stab.ragged import offsets_of
from kaldi_stab.speakers.clusters import CLUSTERED_COMPONENTS
from kaldi_stab.speakers.components import principal_components
from kaldi_stab.speakers.supervectors import speaker_supervectors
from kaldi_stab.speakers.traits import Trait, make_trait
from kaldi_stab.splitting.balance import Measures

# Each speaker is judged on an equal share of these hours, but on no less than these minutes.
_JUDGED_HOURS = 10
_JUDGED_MINUTES = 2
_TRAINING_SECONDS = 3600
_GAUSSIANS_PER_STATE = 4  # a larger model would learn the speakers that it judges
_MOST_BALANCED_LEVELS = 12
_NUMERIC_RANGES = 10


@dataclass(frozen=True)
class SpeakerProfiles:
    errors: np.ndarray  # (speakers,) the small recogniser's phone error rate
    points: np.ndarray  # (speakers, components)
    explained: np.ndarray  # (components,)
    traits: list[Trait]
    measures: Measures


def profile_speakers(corpus: Corpus, runner: Runner) -> SpeakerProfiles:
    """The slow half of a split. It uses no seed, so one profile serves any number of draws."""
    judged = corpus.take(_judged_rows(corpus))
    mistakes, phones, fit, frames = _recognise_speakers(judged, runner)
    errors = np.where(phones > 0, mistakes / phones.clip(1), mistakes.sum() / max(phones.sum(), 1))
    # An error rate weighs speakers by their phones.
    weights = phones.clip(1) * np.bincount(corpus.speaker_of, corpus.seconds)
    weights /= np.bincount(judged.speaker_of, judged.seconds)

    vectors = speaker_supervectors(judged, runner)
    space = principal_components(vectors, CLUSTERED_COMPONENTS)
    points = space.project(vectors)
    tables = corpus.speaker_tables()
    columns = [
        (errors, 100.0),
        (fit / frames.clip(1), 20.0),
        # Matching the spread keeps the hard and the easy speakers in, where the mean alone would favour the middle.
        ((errors - np.average(errors, weights=weights)) ** 2, 3.0),
        *((component, 8.0) for component in points.T),
        *(column for name, values in tables.items() for column in _table_columns(name, values)),
    ]
    values, strengths = zip(*columns, strict=True)
    measures = Measures(np.column_stack(values), np.array(strengths), weights)
    traits = [make_trait(name, values, _NUMERIC_RANGES) for name, values in tables.items()]
    return SpeakerProfiles(errors, points, space.explained, traits, measures)


def _table_columns(name: str, values: list[str]) -> list[tuple[np.ndarray, float]]:
    """Who belongs to each of the commonest levels that several speakers share, and how strongly that is balanced."""
    trait = make_trait(name, values, _NUMERIC_RANGES)
    sizes = np.bincount(trait.codes)
    common = np.argsort(-sizes, kind="stable")[: 1 if len(sizes) == 2 else _MOST_BALANCED_LEVELS]
    return [(trait.codes == level, 15.0) for level in common[sizes[common] > 1]]


def _judged_rows(corpus: Corpus) -> np.ndarray:
    allowance = max(60 * _JUDGED_MINUTES, 3600 * _JUDGED_HOURS / len(corpus.speakers))
    order = np.lexsort((np.random.default_rng(0).random(len(corpus.utts)), corpus.speaker_of))
    before = corpus.seconds[order].cumsum() - corpus.seconds[order]
    first = offsets_of(np.bincount(corpus.speaker_of))[corpus.speaker_of]
    return np.sort(order[before - before[first] < allowance])


def _recognise_speakers(corpus: Corpus, runner: Runner) -> list[np.ndarray]:
    """Each speaker's totals of the columns of `_recognise_part`, under monophones fitted to the corpus."""
    rows = sample_rows(corpus, _TRAINING_SECONDS)
    size = Size(0, _GAUSSIANS_PER_STATE * STATES * len(corpus.phones))
    recogniser = train_recogniser(corpus, rows, runner, size)
    loop = PhoneLoop(recogniser.model, phone_bigram(model_tokens(corpus, rows), len(recogniser.phones)))
    tasks = [(part, loop) for part in speech_parts(corpus, np.arange(len(corpus.utts)), recogniser.front_end)]
    counts = np.vstack([result["counts"] for result in runner.map("Recognising phones", _recognise_part, tasks)])
    return [np.bincount(corpus.speaker_of, column) for column in counts.T]


def _recognise_part(task: tuple[SpeechPart, PhoneLoop]) -> Arrays:
    """For each utterance: errors, phones, how much better speech fits its states than speech at large, and frames."""
    part, loop = task
    counts = []
    for speech in part.batches():
        spoken = speech.frame_states() >= STATES * FIRST_SPEECH_PHONE
        ratios = loop.model.log_likelihoods(speech) - loop.model.background_log_likelihoods(speech)
        fit = np.add.reduceat(ratios * spoken, speech.offsets[:-1])
        frames = np.add.reduceat(spoken, speech.offsets[:-1], dtype=np.int64)
        counts.append(np.column_stack([*loop.errors(speech), fit, frames]))
    return {"counts": np.vstack(counts)}
