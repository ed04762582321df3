"""How close each subset's phone models are to the corpus's, beside random draws of the same duration."""

from dataclasses import dataclass

import numpy as np

from kaldi_stab.compiled import compiled
from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.corpus.shard import Shard
from kaldi_stab.gaussians.bound import diagonal_distance
from kaldi_stab.gaussians.statistics import moments, variance_floor
from kaldi_stab.jobs.runner import Runner
from kaldi_stab.jobs.store import Arrays
from kaldi_stab.speakers.supervectors import SPEAKER_PRIOR_FRAMES, Layout, ShardSums, state_means, supervectors

DRAWS = 5


@dataclass(frozen=True)
class Closeness:
    """Of one subset. Row 0 of each array is the subset, and the other rows are the draws."""

    speakers: np.ndarray  # (1 + DRAWS,)
    tokens: np.ndarray  # (1 + DRAWS, speech phones)
    distances: np.ndarray  # (1 + DRAWS, speech phones) Bhattacharyya's, with one Gaussian a phone; NaN with no token


@dataclass(frozen=True)
class Comparison:
    phones: list[str]  # without silence
    tokens: np.ndarray  # (phones,) in the corpus
    subsets: list[Closeness]
    speaker_vectors: np.ndarray  # (speakers, dims) supervectors, which the same pass gives for the report

    def mean_distances(self, subset: Closeness) -> np.ndarray:
        """(1 + DRAWS,) over the phones that each has, weighted by their tokens in the corpus."""
        weights = self.tokens * (subset.tokens > 0)
        return np.nansum(weights * subset.distances, axis=1) / weights.sum(axis=1).clip(1)


def compare(corpus: Corpus, subsets: list[np.ndarray], runner: Runner, seed: int) -> Comparison:
    """Each subset is an array of rows."""
    size, rng = len(corpus.utts), np.random.default_rng([seed, 6])
    # A row is in every subset from some level up. The corpus is the level after the last subset.
    levels = np.full((size, 1 + DRAWS), len(subsets))
    for level, rows in reversed(list(enumerate(subsets))):
        levels[rows, 0] = level
    durations = [corpus.seconds[rows].sum() for rows in subsets]
    for draw in range(1, 1 + DRAWS):
        order = rng.permutation(size)
        levels[order, draw] = np.searchsorted(durations, corpus.seconds[order].cumsum() - corpus.seconds[order] / 2)

    layout = Layout.of(corpus)
    tasks = [(s, corpus.speaker_of[s.rows], layout, levels[s.rows], len(subsets)) for s in corpus.shards()]
    speaker_sums, sums = layout.zeros(len(corpus.speakers)), np.zeros(())
    for result in runner.map("Comparing with random draws", _sum_shard, tasks):
        speaker_sums[result["owners"]] += result["sums"]
        sums = sums + result["phone_sums"]
    tokens, sums = sums[..., -1].astype(np.int64), sums[..., :-1]
    floor = variance_floor(sums[-1].sum(axis=0))
    with np.errstate(invalid="ignore", divide="ignore"):
        distances = diagonal_distance(*moments(sums[:-1], floor), *moments(sums[-1], floor))
    found = []
    for level in range(len(subsets)):
        own = slice(level * (1 + DRAWS), (level + 1) * (1 + DRAWS))
        speakers = [len(np.unique(corpus.speaker_of[column <= level])) for column in levels.T]
        found.append(Closeness(np.array(speakers), tokens[own], distances[own]))
    phones = [phone for phone, speech in zip(corpus.phones, corpus.is_speech, strict=True) if speech]
    return Comparison(
        phones, tokens[-1], found, supervectors(speaker_sums, state_means(speaker_sums), SPEAKER_PRIOR_FRAMES)
    )


def _sum_shard(task: tuple[Shard, np.ndarray, Layout, np.ndarray, int]) -> Arrays:
    """phone_sums is (subsets × (1 + DRAWS) + 1, phones, 2D + 2): sums as in gaussians.sums, then the tokens."""
    shard, speaker, layout, levels, subsets = task
    inside = np.hstack([*(levels <= level for level in range(subsets)), np.ones((len(levels), 1))])
    speakers, shape = ShardSums(shard, speaker, layout), (layout.slot.max() + 1, 2 * shard.pipeline.dim + 2)
    sums, done = np.zeros((inside.shape[1], np.prod(shape))), 0
    for batch in shard.batches():
        speakers.add(batch)
        tokens, own = batch.tokens, np.zeros((len(batch.rows), *shape))
        _add_phones(batch.frames, tokens.offsets, layout.slot[tokens.phone], tokens.start, tokens.length, own)
        sums += inside[done : (done := done + len(own))].T @ own.reshape(len(own), -1)
    return speakers.arrays() | {"phone_sums": sums.reshape(-1, *shape)}


@compiled()
def _add_phones(
    frames: np.ndarray, offsets: np.ndarray, slot: np.ndarray, start: np.ndarray, length: np.ndarray, sums: np.ndarray
) -> None:
    dim = frames.shape[1]
    for utterance in range(len(sums)):
        for token in range(offsets[utterance], offsets[utterance + 1]):
            if slot[token] >= 0:
                total = sums[utterance, slot[token]]
                total[0], total[-1] = total[0] + length[token], total[-1] + 1
                linear, square = total[1:], total[1 + dim :]
                for t in range(start[token], start[token] + length[token]):
                    for d in range(dim):
                        linear[d] += frames[t, d]
                        square[d] += np.float64(frames[t, d]) ** 2
