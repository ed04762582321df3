"""Nagórski, Boves and Steeneken's selection: the supervectors nearest to the centroids of their principal space."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from kaldi_stab.compiled import compiled
from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.errors import InputError
from kaldi_stab.jobs.runner import Runner
from kaldi_stab.speakers.clusters import CLUSTERED_COMPONENTS, Clusters, split_clusters
from kaldi_stab.speakers.components import principal_components
from kaldi_stab.speakers.supervectors import pooled_sums, state_means, supervectors
from kaldi_stab.speakers.traits import Trait, cross_traits, make_trait

# A supervector is complete when its phones account for this share of the corpus's tokens. Waiting for every
# phone, as the paper does, would let the rarest one set the number of supervectors.
COVERAGE = 0.9
_FITTED_SUPERVECTORS = 4096  # the components come from this many, drawn at random; the rest are only projected
_GROUP_RANGES = 2  # as the paper's two ranges of age


@dataclass(frozen=True)
class PcaRanking:
    order: np.ndarray  # (utterances,) corpus rows, best first; those of one supervector are together
    supervector_of: np.ndarray  # (utterances,)
    points: np.ndarray  # (supervectors, components)
    explained: np.ndarray  # (components,)
    clusters: Clusters
    groups: Trait  # of the supervectors


def rank_by_pca(corpus: Corpus, runner: Runner, seed: int, group_by: Sequence[str] | None = None) -> PcaRanking:
    """`group_by` names spk2* or utt2* tables. The default is spk2gender, where there is one."""
    groups = _groups(corpus, group_by)
    owner = assemble(corpus, groups.codes, np.random.default_rng(seed))
    blocks = pooled_sums(corpus, runner, owner, _FITTED_SUPERVECTORS)
    first = next(blocks)
    means = state_means(first)
    components = principal_components(supervectors(first, means), CLUSTERED_COMPONENTS)
    if not len(components.axes):
        raise InputError(
            f"{corpus.data.path} gives no two different supervectors, so it has no principal components. "
            "Use more data, or another --method."
        )
    points = np.vstack([components.project(supervectors(sums, means)) for sums in chain([first], blocks)])
    clusters = split_clusters(points)
    group_of = np.empty(len(points), np.int64)
    group_of[owner] = groups.codes
    order = np.lexsort((owner, clusters.distances[owner]))
    return PcaRanking(order, owner, points, components.explained, clusters, Trait(groups.name, groups.levels, group_of))


def _groups(corpus: Corpus, names: Sequence[str] | None) -> Trait:
    data = corpus.data
    present = [*data.table_names("spk2"), *data.table_names("utt2")]
    traits = []
    for name in [name for name in ["spk2gender"] if name in present] if names is None else names:
        if name not in present:
            raise InputError(f"--group-by: {data.path} has no table {name}. It has {', '.join(present)}.")
        table = data.table(name) or {}
        keys = corpus.utts if name.startswith("utt2") else [data.utt2spk[utt] for utt in corpus.utts]
        ranges = len(keys) if name == "utt2spk" else _GROUP_RANGES  # speaker ids may look like numbers
        traits.append(make_trait(name, [table.get(key) for key in keys], ranges))
    return cross_traits(traits) if traits else Trait("group", ("all",), np.zeros(len(corpus.utts), np.int64))


def assemble(corpus: Corpus, group: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(utterances,) the supervector of each: some utterances of one group, with supervectors numbered at random."""
    tokens = corpus.tokens
    order = np.lexsort((rng.random(len(group)), group))
    owner = _fill_in_turn(order, group, tokens.offsets, tokens.phone, corpus.is_speech)
    return rng.permutation(owner.max() + 1)[owner]


@compiled()
def _fill_in_turn(
    order: np.ndarray, group: np.ndarray, offsets: np.ndarray, phone: np.ndarray, is_speech: np.ndarray
) -> np.ndarray:
    frequency = np.zeros(len(is_speech), np.int64)
    for p in phone:
        frequency[p] += is_speech[p]
    needed = COVERAGE * frequency.sum()
    owner, seen_in = np.empty(len(order), np.int64), np.full(len(is_speech), -1)
    current = begun = covered = 0
    for i, row in enumerate(order):
        owner[row] = current
        for p in phone[offsets[row] : offsets[row + 1]]:
            covered += frequency[p] * (seen_in[p] != current)
            seen_in[p] = current
        if covered < needed and i + 1 < len(order) and group[order[i + 1]] == group[row]:
            continue
        if covered < needed and begun > 0 and group[order[begun - 1]] == group[row]:
            owner[order[begun : i + 1]] = current - 1  # a group's leftovers join its last supervector
            seen_in[:] = -1
        else:
            current += 1
        begun, covered = i + 1, 0
    return owner
