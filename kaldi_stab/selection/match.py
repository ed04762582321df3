"""Runs the search over a corpus of any size, in parts whose sums fit in memory."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.corpus.shard import Shard
from kaldi_stab.jobs.runner import Runner
from kaldi_stab.jobs.store import Arrays
from kaldi_stab.ragged import offsets_of, ranges
from kaldi_stab.selection.acoustic_units import AcousticUnits, UnitSums, sum_owners
from kaldi_stab.selection.candidates import BUDGET, SPEAKER, Candidates, Limits
from kaldi_stab.selection.objective import Objective, Start, Subset, make_objective
from kaldi_stab.selection.search import Search
from kaldi_stab.selection.survey import Survey, add_up

_LARGEST_ITEM_SECONDS = 30  # by now an item has visited most units, and its sums stop growing
_RUNS_PER_PART = 12  # a part is dealt at least this many runs of one speaker's items
_LEAST_PART_SECONDS = 600  # a smaller choice is too small to cover the units; the parts then only nominate
_NOMINATED = 1 / 8, 1 / 3  # the least and the greatest share of a part that goes on to the next round


@dataclass(frozen=True)
class _Part:
    shard: Shard
    item_of: np.ndarray  # (shard rows,) counted within the part, never decreasing
    speaker: np.ndarray  # (items,) counted within the part
    units: AcousticUnits
    objective: Objective
    start: Start
    limits: Limits


class Matcher:
    """`kept` are the corpus rows that the subset holds already."""

    def __init__(
        self, corpus: Corpus, survey: Survey, candidates: Candidates, kept: np.ndarray, runner: Runner, seed: int
    ) -> None:
        self._corpus, self._survey, self._candidates, self._runner = corpus, survey, candidates, runner
        self._rng = np.random.default_rng([seed, 2])
        is_read = (corpus.source_of == np.arange(len(corpus.utts))) & (corpus.num_frames > 0)
        rows, count = np.flatnonzero(is_read & (candidates.item_of >= 0)), len(candidates.speaker)
        self._rows = rows[np.argsort(candidates.item_of[rows], kind="stable")]
        self._offsets = offsets_of(np.bincount(candidates.item_of[rows], minlength=count))
        self._seconds = np.bincount(candidates.item_of[rows], corpus.seconds[rows], count)
        self._sizes = self._seconds.clip(max=_LARGEST_ITEM_SECONDS)
        self._start = self._sum_up(kept[is_read[kept]])

    def rank(self, part_seconds: float) -> np.ndarray:
        """All items, the chosen ones first."""
        pool, losers = np.flatnonzero(self._seconds > 0), [np.flatnonzero(self._seconds == 0)]
        limits = self._candidates.limits
        while len(pool):
            parts, seconds = self._deal(pool, part_seconds), self._seconds[pool].sum()
            share = limits.room[BUDGET] / limits.cost[pool, BUDGET].sum()
            nominated = np.clip(0.99 * part_seconds / self._sizes[pool].sum(), *_NOMINATED)
            is_final = len(parts) == 1 or share * seconds / len(parts) >= _LEAST_PART_SECONDS or 2 * share > nominated
            tasks = self._tasks(pool, parts, 1 if is_final else nominated / share)
            results = list(self._runner.map("Matching", _search_part, tasks, len(parts)))
            chosen, merit = (np.concatenate([result[name] for result in results]) for name in ("chosen", "merit"))
            order = np.concatenate(parts)[np.lexsort((-merit, ~chosen))]
            going_on = 0 if is_final else chosen.sum()
            pool, losers = np.sort(order[:going_on]), [order[going_on:], *losers]
        return np.concatenate(losers)

    def _deal(self, pool: np.ndarray, part_seconds: float) -> list[np.ndarray]:
        """Equal parts, each a random sample of the pool's speakers."""
        sizes, speaker = self._sizes[pool], self._candidates.speaker[pool]
        before = offsets_of(np.ceil(100 * sizes).astype(np.int64))[:-1] / 100
        piece = (before - before[speaker.searchsorted(speaker)]) // (part_seconds / _RUNS_PER_PART)
        run = np.cumsum((np.diff(speaker, prepend=-1) != 0) | (np.diff(piece, prepend=-1) != 0))
        order = np.argsort(self._rng.random(run[-1] + 1)[run], kind="stable")
        middles = (sizes[order].cumsum() - sizes[order] / 2) / sizes.sum()
        part = (middles * np.ceil(sizes.sum() / part_seconds)).astype(np.int64)
        return [np.sort(items) for items in np.split(pool[order], np.flatnonzero(np.diff(part)) + 1)]

    def _tasks(self, pool: np.ndarray, parts: list[np.ndarray], surplus: float) -> Iterator[_Part]:
        """Each part gets its share of every limit and of what is kept, all times `surplus`."""
        corpus, limits, start = self._corpus, self._candidates.limits, self._start
        demand = limits.take(pool).demand().clip(1e-9)
        wanted = min(1, limits.room[BUDGET] / demand[BUDGET]) * self._seconds[pool].sum() / corpus.data.frame_shift
        frames = max(1, (wanted + start.counts.sum()) * surplus / len(parts))
        objective = make_objective(self._survey, frames, len(parts))
        for items in parts:
            own, sizes = limits.take(items), np.diff(self._offsets)[items]
            shares = surplus * own.demand() / demand
            speakers, first, speaker = np.unique(
                self._candidates.speaker[items], return_index=True, return_inverse=True
            )
            held = start.speaker_frames[speakers] * shares[own.account[first, SPEAKER]]
            yield _Part(
                corpus.shard(self._rows[ranges(self._offsets[items], sizes)]),
                np.repeat(np.arange(len(items)), sizes),
                speaker,
                self._survey.units,
                objective,
                Start(start.counts * shares[BUDGET], start.sums * shares[BUDGET], held),
                replace(own, room=limits.room.clip(max=demand) * shares),
            )

    def _sum_up(self, rows: np.ndarray) -> Start:
        corpus, units = self._corpus, self._survey.units
        tasks = [(shard, units) for shard in corpus.shards(rows)]
        results = self._runner.map("Reading what is kept", _sum_shard, tasks) if tasks else ()
        total = add_up(chain([UnitSums(units, np.zeros(1)).totals()], results))
        frames = np.bincount(corpus.speaker_of[rows], corpus.num_frames[rows], len(corpus.speakers))
        return Start(total["counts"], total["sums"], frames.astype(float))


def _sum_shard(task: tuple[Shard, AcousticUnits]) -> Arrays:
    shard, units = task
    return sum_owners(shard, 0 * shard.rows, units).totals()


def _search_part(part: _Part) -> Arrays:
    tokens = part.shard.tokens
    spoken = np.diff(offsets_of(part.units.model_phone[tokens.phone] > 0)[tokens.offsets])
    sums = sum_owners(part.shard, part.item_of, part.units, part.objective.aim)
    subset = Subset(part.objective, part.start, sums, np.bincount(part.item_of, spoken), part.speaker)
    chosen, merit = Search(subset, part.limits).run()
    return {"chosen": chosen, "merit": merit}
