"""Speaker-disjoint parts whose held-out speakers are as hard, and as varied, as the whole corpus's."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from kaldi_stab.corpus.budget import parse_budget
from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.errors import InputError
from kaldi_stab.jobs.runner import Runner
from kaldi_stab.ragged import offsets_of
from kaldi_stab.speakers.clusters import CLUSTERED_COMPONENTS
from kaldi_stab.speakers.components import principal_components
from kaldi_stab.speakers.traits import Trait, speaker_traits
from kaldi_stab.splitting.balance import Measures, draw_speakers
from kaldi_stab.splitting.difficulty import fit_recogniser, speaker_errors
from kaldi_stab.variation.alignment_checks import fit_checker
from kaldi_stab.variation.analysis import measure_speakers
from kaldi_stab.variation.state_frames import sample_state_frames

TRAIN = "train"
# Each speaker is judged on an equal share of these hours, but on no less than these minutes.
_JUDGED_HOURS = 10
_JUDGED_MINUTES = 4
_MOST_BALANCED_LEVELS = 12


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
    sample = sample_state_frames(judged, runner)
    errors = speaker_errors(judged, runner, fit_recogniser(sample, corpus.is_speech))
    vectors, checks = measure_speakers(judged, runner, fit_checker(sample, corpus.is_speech, corpus.data.frame_shift))
    space = principal_components(vectors, CLUSTERED_COMPONENTS)
    points, traits = space.project(vectors), speaker_traits(corpus)

    def per_speaker(values: np.ndarray) -> np.ndarray:
        return np.bincount(judged.speaker_of, values)

    tokens = np.maximum(per_speaker(checks["tokens"]), 1)
    evidence = per_speaker(checks["evidence"] * checks["tokens"]) / tokens
    # An error rate weighs speakers by their tokens.
    weights = tokens * np.bincount(corpus.speaker_of, corpus.seconds) / per_speaker(judged.seconds)
    columns = [
        (errors, 100.0),
        (evidence, 20.0),
        # Matching the spread keeps the hard and the easy speakers in, where the mean alone would favour the middle.
        ((errors - np.average(errors, weights=weights)) ** 2, 3.0),
        *((component, 8.0) for component in points.T),
        *((trait.codes == level, 15.0) for trait in traits for level in _balanced_levels(trait)),
    ]
    values, strengths = zip(*columns, strict=True)
    measures = Measures(np.column_stack(values), np.array(strengths), weights)
    return SpeakerProfiles(errors, points, space.explained, traits, measures)


def _balanced_levels(trait: Trait) -> np.ndarray:
    """The commonest levels that several speakers share. One of two levels says all."""
    sizes = np.bincount(trait.codes)
    common = np.argsort(-sizes, kind="stable")[: 1 if len(sizes) == 2 else _MOST_BALANCED_LEVELS]
    return common[sizes[common] > 1]


def _judged_rows(corpus: Corpus) -> np.ndarray:
    allowance = max(60 * _JUDGED_MINUTES, 3600 * _JUDGED_HOURS / len(corpus.speakers))
    order = np.lexsort((np.random.default_rng(0).random(len(corpus.utts)), corpus.speaker_of))
    before = corpus.seconds[order].cumsum() - corpus.seconds[order]
    first = offsets_of(np.bincount(corpus.speaker_of))[corpus.speaker_of]
    return np.sort(order[before - before[first] < allowance])


def size_targets(corpus: Corpus, sizes: Mapping[str, str | int]) -> dict[str, tuple[np.ndarray, float]]:
    """For each held-out part, the speakers' sizes and the sum wanted, in seconds or utterances. Copies count once."""
    corpus.require_speakers()
    persons, durations, options = corpus.persons, corpus.data.durations, " and ".join(f"--{part}" for part in sizes)
    if len(corpus.speakers) <= len(sizes):
        raise InputError(
            f"{corpus.data.path} has {len(corpus.speakers)} aligned speaker(s), too few for {len(sizes) + 1} parts "
            "that share none. Give a larger data directory."
        )
    # Unaligned utterances count too, since they follow their speaker. An aligned one stands for its copies.
    utts = {persons.origin_of[utt]: utt for utt in (*sorted(durations, key=len, reverse=True), *corpus.utts)}.values()
    index = {speaker: s for s, speaker in enumerate(corpus.speakers)}
    speaker_of = np.array([index.get(persons.person_of[utt], len(index)) for utt in utts])
    seconds = np.array([durations[utt] for utt in utts])
    targets = {}
    for part, size in sizes.items():
        budget = parse_budget(size, seconds.sum(), f"--{part}")
        costs = np.ones(len(seconds)) if budget.counts_utterances else seconds
        targets[part] = np.bincount(speaker_of, costs)[: len(index)], budget.amount
    if (share := sum(wanted / costs.sum() for costs, wanted in targets.values())) > 0.999:
        raise InputError(f"{options} would take {share:.0%} of the aligned speakers' speech. Leave some for training.")
    return targets


def draw_parts(measures: Measures, targets: Mapping[str, tuple[np.ndarray, float]], seed: int) -> np.ndarray:
    """(speakers,) each one's part. `targets` come from `size_targets`.

    The parts are drawn in turn, so asking for another does not change the first.
    """
    part_of = np.full(len(measures.weights), TRAIN, object)
    rng = np.random.default_rng(seed)
    for number, (part, (sizes, wanted)) in enumerate(targets.items()):
        free = np.flatnonzero(part_of == TRAIN)
        drawn = draw_speakers(measures, sizes, wanted, free, rng)
        later_parts = len(targets) - number  # train among them; each needs a speaker
        part_of[drawn[: len(free) - later_parts]] = part
    return part_of
