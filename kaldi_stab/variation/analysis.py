"""What varies between a corpus's speakers, and what stands apart."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from kaldi_stab.audit.basis import find_basis
from kaldi_stab.audit.findings import Check
from kaldi_stab.audit.ranking import Ranking, rank_utterances
from kaldi_stab.audit.screening import screen
from kaldi_stab.audit.sound import check_sound
from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.corpus.tokens import STATES
from kaldi_stab.errors import InputError
from kaldi_stab.jobs.runner import Runner
from kaldi_stab.notes import Notes
from kaldi_stab.speakers.clusters import CLUSTERED_COMPONENTS, Clusters, split_clusters
from kaldi_stab.speakers.components import principal_components
from kaldi_stab.speakers.supervectors import speaker_supervectors
from kaldi_stab.speakers.traits import Association, Trait, associate, cross_traits, speaker_traits
from kaldi_stab.variation.outliers import SpeakerOutliers, check_levels, rank_speakers
from kaldi_stab.variation.timing import measure_timing

LEAST_SPEAKERS = 3
# A table explains a component if it accounts for this share of it, and that is unlikely to be chance.
LEAST_SHARE = 0.25
SIGNIFICANCE = 0.01
_PAIR_GAIN = 0.1  # two tables are named together only if they explain this much more than the best alone
_MOST_PAIRED_TABLES = 8


@dataclass(frozen=True)
class Variation:
    speakers: list[str]
    phones: tuple[str, ...]  # without silence
    points: np.ndarray  # (speakers, components)
    explained: np.ndarray  # (components,) share of the variance
    loadings: np.ndarray  # (components, phones, 3, coefficients)
    clusters: Clusters
    traits: list[Trait]
    associations: dict[str, Association]  # by table, or pair of tables
    explanations: list[str | None]  # for each component, a key of `associations`
    speaker_outliers: SpeakerOutliers
    utterance_outliers: Ranking


def analyse_variation(corpus: Corpus, runner: Runner, notes: Notes, components: int) -> Variation:
    corpus.require_speakers()
    if len(corpus.speakers) < LEAST_SPEAKERS:
        raise InputError(
            f"{corpus.data.path} has {len(corpus.speakers)} aligned speaker(s), and comparing speakers needs "
            f"{LEAST_SPEAKERS}. Give a larger data directory."
        )
    vectors = speaker_supervectors(corpus, runner)
    space = principal_components(vectors, max(components, CLUSTERED_COMPONENTS))
    if not len(space.axes):
        raise InputError(f"The speakers of {corpus.data.path} do not differ at all. Check its feats.scp.")
    points = space.project(vectors)
    clusters, points = split_clusters(points[:, :CLUSTERED_COMPONENTS]), points[:, :components]
    phones = corpus.speech_phones
    traits = speaker_traits(corpus)
    associations, explanations = explain(traits, points)
    timing, basis = measure_timing(corpus, runner), find_basis(corpus)
    sound = check_sound(corpus, runner, basis, screen(corpus, runner, basis).dead, notes)
    checks = [sound.recording, timing.check(), sound.voice, check_levels(corpus, sound.levels)]
    return Variation(
        corpus.speakers,
        phones,
        points,
        space.explained[:components],
        space.axes[:components].reshape(points.shape[1], len(phones), STATES, -1),
        clusters,
        traits,
        associations,
        explanations,
        rank_speakers(corpus, vectors, phones, timing.fits[:, 0]),
        rank_utterances(corpus, Check.join(checks)),
    )


def explain(traits: list[Trait], points: np.ndarray) -> tuple[dict[str, Association], list[str | None]]:
    """Each table's and each pair's association with `points` (n, components), and the best for each component."""
    pairs = [cross_traits(pair) for pair in combinations(traits[:_MOST_PAIRED_TABLES], 2)]
    associations = {trait.name: associate(trait, points) for trait in traits + pairs}
    handicaps = [0.0] * len(traits) + [_PAIR_GAIN] * len(pairs)
    explanations = []
    for pc in range(points.shape[1]):
        merit = {
            name: found.share[pc] - handicap
            for (name, found), handicap in zip(associations.items(), handicaps, strict=True)
            if found.share[pc] >= LEAST_SHARE and found.p_value[pc] * len(associations) < SIGNIFICANCE
        }
        explanations.append(max(merit, key=merit.__getitem__, default=None))
    return associations, explanations
