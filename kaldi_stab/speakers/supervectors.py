"""Supervectors: the mean of each static coefficient in each state of each phone, for an owner of some utterances."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from kaldi_stab.compiled import compiled
from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.corpus.shard import Batch, Shard
from kaldi_stab.corpus.tokens import STATES
from kaldi_stab.gaussians.statistics import split_sums
from kaldi_stab.jobs.runner import Runner
from kaldi_stab.jobs.store import Arrays

# A speaker's state is shrunk toward the corpus's as if the speaker had also said this many average frames.
SPEAKER_PRIOR_FRAMES = 10.0


@dataclass(frozen=True)
class Layout:
    """Sufficient statistics are (owners, speech phones, 3, 1 + 2 × coefficients), as in gaussians.statistics."""

    slot: np.ndarray  # (phones,) place among the speech phones, or -1
    coefficients: int

    @classmethod
    def of(cls, corpus: Corpus) -> "Layout":
        return cls(np.where(corpus.is_speech, np.cumsum(corpus.is_speech) - 1, -1), corpus.static_dim)

    def zeros(self, owners: int) -> np.ndarray:
        return np.zeros((owners, self.slot.max() + 1, STATES, 1 + 2 * self.coefficients), np.float32)


class ShardSums:
    """Collects the sums of one shard, whose utterances belong to `owner` (len(shard.rows),)."""

    def __init__(self, shard: Shard, owner: np.ndarray, layout: Layout) -> None:
        self._rows, self._slot = shard.rows, layout.slot
        self._owners, self._place = np.unique(owner, return_inverse=True)
        self._sums = layout.zeros(len(self._owners))

    def add(self, batch: Batch) -> None:
        tokens = batch.tokens
        place = np.repeat(self._place[np.searchsorted(self._rows, batch.rows)], tokens.counts)
        _add_tokens(batch.frames, tokens.start, tokens.state_frames, place, self._slot[tokens.phone], self._sums)

    def arrays(self) -> Arrays:
        return {"owners": self._owners, "sums": self._sums}


@compiled()
def _add_tokens(
    frames: np.ndarray, start: np.ndarray, lengths: np.ndarray, place: np.ndarray, slot: np.ndarray, sums: np.ndarray
) -> None:
    dims = sums.shape[-1] // 2
    for token in range(len(slot)):
        if slot[token] < 0:
            continue
        frame = np.int64(start[token])
        for state in range(STATES):
            total = sums[place[token], slot[token], state]
            total[0] += lengths[token, state]
            for _ in range(lengths[token, state]):
                for d in range(dims):
                    total[1 + d] += frames[frame, d]
                    total[1 + dims + d] += frames[frame, d] * frames[frame, d]
                frame += 1


def _sum_shard(task: tuple[Shard, np.ndarray, Layout]) -> Arrays:
    sums = ShardSums(*task)
    for batch in task[0].batches():
        sums.add(batch)
    return sums.arrays()


def pooled_sums(corpus: Corpus, runner: Runner, owner: np.ndarray, block: int) -> Iterator[np.ndarray]:
    """The sums of owners 0, 1, 2..., `block` owners at a time. `owner` is (utterances,), and -1 leaves one out."""
    layout, count = Layout.of(corpus), owner.max() + 1
    firsts = range(0, count, block)
    shards = [corpus.shards(np.flatnonzero((owner >= first) & (owner < first + block))) for first in firsts]
    tasks = [(shard, owner[shard.rows], layout) for part in shards for shard in part]
    results = runner.map("Summing phone states", _sum_shard, tasks)
    for first, part in zip(firsts, shards, strict=True):
        sums = layout.zeros(min(block, count - first))
        for result in islice(results, len(part)):
            sums[result["owners"] - first] += result["sums"]
        yield sums
    next(results, None)  # lets the runner close its threads


def state_means(sums: np.ndarray) -> np.ndarray:
    """(phones, 3, coefficients) over all the owners; 0 for a state with no frames."""
    counts, totals, _ = split_sums(sums.sum(axis=0, dtype=np.float64))
    return (totals / np.maximum(counts, 1)).astype(np.float32)


def supervectors(sums: np.ndarray, means: np.ndarray, prior_frames: float = 0) -> np.ndarray:
    """(owners, phones × 3 × coefficients) offsets from `means`. A state that an owner lacks has no offset."""
    counts, totals, _ = split_sums(sums)
    offsets = counts * -means
    offsets += totals
    offsets /= np.maximum(counts + prior_frames, 1)
    return offsets.reshape(len(sums), -1)


def speaker_supervectors(corpus: Corpus, runner: Runner) -> np.ndarray:
    """(speakers, phones × 3 × coefficients), each shrunk toward the corpus's means."""
    [sums] = pooled_sums(corpus, runner, corpus.speaker_of, len(corpus.speakers))
    return supervectors(sums, state_means(sums), SPEAKER_PRIOR_FRAMES)
