"""What varies between a corpus's speakers, and what stands apart, from one pass over its features."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.corpus.shard import Shard
from kaldi_stab.corpus.tokens import STATES
from kaldi_stab.errors import InputError
from kaldi_stab.jobs.runner import Runner
from kaldi_stab.jobs.store import Arrays
from kaldi_stab.speakers.clusters import CLUSTERED_COMPONENTS, Clusters, split_clusters
from kaldi_stab.speakers.components import principal_components
from kaldi_stab.speakers.supervectors import SPEAKER_PRIOR_FRAMES, Layout, ShardSums, state_means, supervectors
from kaldi_stab.speakers.traits import Association, Trait, associate, cross_traits, speaker_traits
from kaldi_stab.variation.alignment_checks import Checker, fit_checker
from kaldi_stab.variation.outliers import Outliers, rank_speakers, rank_utterances
from kaldi_stab.variation.state_frames import sample_state_frames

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
    speaker_outliers: Outliers
    utterance_outliers: Outliers


def analyse_variation(corpus: Corpus, runner: Runner, components: int) -> Variation:
    corpus.require_speakers()
    if len(corpus.speakers) < LEAST_SPEAKERS:
        raise InputError(
            f"{corpus.data.path} has {len(corpus.speakers)} aligned speaker(s), and comparing speakers needs "
            f"{LEAST_SPEAKERS}. Give a larger data directory."
        )
    checker = fit_checker(sample_state_frames(corpus, runner), corpus.is_speech, corpus.data.frame_shift)
    vectors, checks = measure_speakers(corpus, runner, checker)
    space = principal_components(vectors, max(components, CLUSTERED_COMPONENTS))
    if not len(space.axes):
        raise InputError(f"The speakers of {corpus.data.path} do not differ at all. Check its feats.scp.")
    points = space.project(vectors)
    clusters, points = split_clusters(points[:, :CLUSTERED_COMPONENTS]), points[:, :components]
    phones = tuple(phone for phone, speech in zip(corpus.phones, corpus.is_speech, strict=True) if speech)
    traits = speaker_traits(corpus)
    associations, explanations = explain(traits, points)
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
        rank_speakers(corpus, vectors, phones, checks["evidence"]),
        rank_utterances(corpus, checks, checker.shifts),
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


def measure_speakers(corpus: Corpus, runner: Runner, checker: Checker) -> tuple[np.ndarray, Arrays]:
    """The speakers' supervectors, and the utterances' checks."""
    layout = Layout.of(corpus)
    tasks = [(shard, corpus.speaker_of[shard.rows], layout, checker) for shard in corpus.shards()]
    sums, checks = layout.zeros(len(corpus.speakers)), []
    for result in runner.map("Measuring speakers", _measure_shard, tasks):
        owners = result.pop("owners")
        sums[owners] += result.pop("sums")
        checks.append(result)
    return supervectors(sums, state_means(sums), SPEAKER_PRIOR_FRAMES), _joined(checks)


def _measure_shard(task: tuple[Shard, np.ndarray, Layout, Checker]) -> Arrays:
    shard, owner, layout, checker = task
    sums, checks = ShardSums(shard, owner, layout), []
    for batch in shard.batches():
        sums.add(batch)
        checks.append(checker.check(batch))
    joined = _joined(checks)
    return joined | sums.arrays() | {"residual": joined["residual"][:, : layout.coefficients].copy()}


def _joined(parts: list[Arrays]) -> Arrays:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
