"""What can still be chosen, and the limits on choosing it. Every method ranks these items, and `fill` takes them."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from kaldi_stab.compiled import compiled
from kaldi_stab.corpus.budget import Budget
from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.selection.eligibility import rows_among

BUDGET, SPEAKER, GROUP = range(3)
ROUNDING = 1e-7  # of a sum of durations


@dataclass(frozen=True, eq=False)
class Pool:
    """A corpus of originals, each of which is chosen with its perturbed copies, and the rules of the choice."""

    corpus: Corpus
    group_of_speaker: np.ndarray  # (speakers,) the groups get equal shares; all 0 for no balance
    whole_speakers: bool = False
    speaker_cap: Budget | None = None

    @cached_property
    def copies(self) -> list[list[str]]:
        """For each row, the utterances with the same speech, aligned or not, itself among them."""
        origin_of, by_origin = self.corpus.persons.origin_of, defaultdict(list)
        for utt, origin in origin_of.items():
            if self.corpus.data.durations[utt] > 0:
                by_origin[origin].append(utt)
        return [by_origin[origin_of[utt]] for utt in self.corpus.utts]

    @cached_property
    def sizes(self) -> np.ndarray:
        """(rows,) utterances, with the copies."""
        return np.array([len(utts) for utts in self.copies])

    @cached_property
    def seconds(self) -> np.ndarray:
        """(rows,) with the copies."""
        durations = self.corpus.data.durations
        return np.array([sum(map(durations.__getitem__, utts)) for utts in self.copies])

    def holds(self, utts: Collection[str]) -> np.ndarray:
        return rows_among(self.corpus, utts)


@dataclass(frozen=True)
class Limits:
    """An item draws on three accounts: the budget's, which is number 0, its speaker's and its group's."""

    account: np.ndarray  # (items, 3) index into room
    cost: np.ndarray  # (items, 3)
    room: np.ndarray  # (accounts,)

    def take(self, items: np.ndarray) -> Self:
        return replace(self, account=self.account[items], cost=self.cost[items])

    def demand(self) -> np.ndarray:
        """(accounts,) what taking every item would cost."""
        return np.bincount(self.account.ravel(), self.cost.ravel(), len(self.room))

    def only(self, *kinds: int) -> Self:
        """Without the limits of the other kinds."""
        return replace(self, cost=self.cost * np.isin(np.arange(3), kinds))

    def leave_a_choice(self) -> bool:
        """Whether some item fits, but not all of them together."""
        room = self.room + ROUNDING
        return bool((self.cost <= room[self.account]).all(axis=1).any() and (self.demand() > room).any())

    def take_in_order(self, order: np.ndarray) -> np.ndarray:
        """The items that still fit when their turn comes."""
        return order[_fit_in_turn(self.account[order], self.cost[order], self.room + ROUNDING)]


@compiled()
def _fit_in_turn(account: np.ndarray, cost: np.ndarray, room: np.ndarray) -> np.ndarray:
    fits = np.ones(len(cost), np.bool_)
    for item in range(len(cost)):
        for kind in range(3):
            fits[item] &= cost[item, kind] <= room[account[item, kind]]
        for kind in range(3):
            room[account[item, kind]] -= fits[item] * cost[item, kind]
    return fits


@dataclass(frozen=True)
class Candidates:
    """An item is a row of the pool, or a speaker's rows. Items are in the order of their rows."""

    item_of: np.ndarray  # (pool rows,) -1 for a row that is not on offer
    speaker: np.ndarray  # (items,)
    limits: Limits

    def __len__(self) -> int:
        return len(self.speaker)

    @property
    def offered(self) -> np.ndarray:
        """The rows of all items, in order."""
        return np.flatnonzero(self.item_of >= 0)

    def rows(self, items: np.ndarray) -> np.ndarray:
        return np.flatnonzero(np.isin(self.item_of, items))

    def totals(self, values: np.ndarray) -> np.ndarray:
        """(pool rows,) to each item's sum."""
        return np.bincount(self.item_of[self.offered], values[self.offered], len(self))

    def take(self, items: np.ndarray) -> Self:
        """Only these, which are sorted."""
        number = np.full(len(self) + 1, -1)  # the last is for the rows of no item
        number[items] = np.arange(len(items))
        return type(self)(number[self.item_of], self.speaker[items], self.limits.take(items))

    def fill(self, order: np.ndarray) -> np.ndarray:
        """The items to take. The groups take turns at whatever their shares leave of the budget."""
        taken = self.limits.take_in_order(order)
        rest = order[~np.isin(order, taken)]
        groups = self.limits.account[rest, GROUP]
        by_group = np.argsort(groups, kind="stable")
        turn = np.empty(len(rest), np.int64)
        turn[by_group] = np.arange(len(rest)) - np.searchsorted(groups[by_group], groups[by_group])
        in_turns = rest[np.argsort(turn, kind="stable")]
        return self.limits.only(BUDGET, SPEAKER).take_in_order(np.concatenate([taken, in_turns]))


def find_candidates(pool: Pool, budget: Budget, kept: Collection[str], seed: int) -> Candidates:
    """`kept` are utterances of the data directory, in the pool or not. They count against every limit."""
    corpus = pool.corpus
    speakers, groups = len(corpus.speakers), pool.group_of_speaker.max() + 1
    cap = pool.speaker_cap or replace(budget, amount=np.inf)
    counts_utterances = np.array([budget.counts_utterances, cap.counts_utterances, budget.counts_utterances])

    def accounts(speaker: np.ndarray) -> np.ndarray:
        return np.column_stack([np.zeros_like(speaker), 1 + speaker, 1 + speakers + pool.group_of_speaker[speaker]])

    def costs(sizes: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        return np.where(counts_utterances, sizes[:, None], seconds[:, None]).astype(float)

    def gather(rows: np.ndarray, keys: np.ndarray) -> Candidates:
        """An item for each key among these rows."""
        _, first, item = np.unique(keys, return_index=True, return_inverse=True)
        item_of = np.full(len(corpus.utts), -1)
        item_of[rows] = item
        speaker = corpus.speaker_of[rows[first]]
        cost = costs(np.bincount(item, pool.sizes[rows]), np.bincount(item, pool.seconds[rows]))
        return Candidates(item_of, speaker, Limits(accounts(speaker), cost, room))

    held = sorted(kept)
    number = {name: s for s, name in enumerate(corpus.speakers)}
    speaker = np.array([number.get(corpus.persons.person_of[utt], -1) for utt in held], np.int64)
    cost = costs(np.ones(len(held)), np.array([corpus.data.durations[utt] for utt in held]))
    cost[speaker < 0, SPEAKER:] = 0
    used = np.bincount(accounts(speaker.clip(0)).ravel(), cost.ravel(), 1 + speakers + groups)
    allowed = np.concatenate([[budget.amount], np.full(speakers, cap.amount), np.zeros(groups)])
    room = (allowed - used).clip(0)

    rows = np.flatnonzero(~pool.holds(kept))
    offer = gather(rows, rows)
    within_cap = np.arange(len(offer))
    if pool.speaker_cap:
        within_cap = offer.limits.only(SPEAKER).take_in_order(np.random.default_rng(seed).permutation(within_cap))
    supply = offer.limits.take(within_cap).demand()[-groups:]
    room[-groups:] = _level_up(used[-groups:], supply, room[BUDGET]) if groups > 1 else room[BUDGET]
    if not pool.whole_speakers:
        return offer
    rows = offer.rows(within_cap)
    return gather(rows, corpus.speaker_of[rows])


def _level_up(held: np.ndarray, supply: np.ndarray, total: float) -> np.ndarray:
    """Shares `total` among groups so that they end as equal as what they hold and can supply allows."""
    levels = np.unique([held, held + supply])
    needed = (levels[:, None] - held).clip(0, supply).sum(axis=1)
    return (np.interp(total, needed, levels) - held).clip(0, supply)
