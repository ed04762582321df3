"""What can still be chosen, and the limits on choosing it. Every method ranks these items, and `fill` takes them."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kaldi_stab.corpus.budget import Budget
from kaldi_stab.corpus.corpus import Corpus

BUDGET, SPEAKER, GROUP = range(3)
ROUNDING = 1e-7  # of a sum of durations


@dataclass(frozen=True)
class Rules:
    whole_speakers: bool
    speaker_cap: Budget | None
    group_of_speaker: np.ndarray  # (speakers,) the groups get equal shares; all 0 for no balance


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

    def take_in_order(self, order: np.ndarray) -> np.ndarray:
        """The items that still fit when their turn comes."""
        room, taken = (self.room + ROUNDING).tolist(), []
        turns = zip(order.tolist(), self.account[order].tolist(), self.cost[order].tolist(), strict=True)
        for item, (a, b, c), (x, y, z) in turns:
            if x <= room[a] and y <= room[b] and z <= room[c]:
                room[a], room[b], room[c] = room[a] - x, room[b] - y, room[c] - z
                taken.append(item)
        return np.array(taken, np.int64)


@dataclass(frozen=True)
class Candidates:
    """An item is an utterance with its perturbed copies, or a speaker. Items are in order of speaker."""

    item_of: np.ndarray  # (corpus rows,) -1 for a row that is not on offer
    speaker: np.ndarray  # (items,)
    limits: Limits

    def rows(self, items: np.ndarray) -> np.ndarray:
        return np.flatnonzero(np.isin(self.item_of, items))

    def in_order_of(self, rows: np.ndarray) -> np.ndarray:
        """All items, by the mean place of their rows in a ranking of rows."""
        items = self.item_of[rows]
        places, count = np.flatnonzero(items >= 0), len(self.speaker)
        totals, sizes = np.bincount(items[places], places, count), np.bincount(items[places], minlength=count)
        return np.argsort(np.where(sizes, totals / sizes.clip(1), np.inf), kind="stable")

    def fill(self, order: np.ndarray) -> np.ndarray:
        """The items to take. The groups take turns at whatever their shares leave of the budget."""
        taken = self.limits.take_in_order(order)
        rest = order[~np.isin(order, taken)]
        groups = self.limits.account[rest, GROUP]
        by_group = np.argsort(groups, kind="stable")
        turn = np.empty(len(rest), np.int64)
        turn[by_group] = np.arange(len(rest)) - np.searchsorted(groups[by_group], groups[by_group])
        return self.limits.only(BUDGET, SPEAKER).take_in_order(np.r_[taken, rest[np.argsort(turn, kind="stable")]])


def copies_of(corpus: Corpus) -> list[list[str]]:
    """For each row of a corpus of originals, the utterances with the same speech, aligned or not, itself among them."""
    by_origin = defaultdict(list)
    for utt, origin in corpus.persons.origin_of.items():
        if corpus.data.durations[utt] > 0:
            by_origin[origin].append(utt)
    return [by_origin[corpus.persons.origin_of[utt]] for utt in corpus.utts]


def find_candidates(corpus: Corpus, budget: Budget, rules: Rules, kept: Collection[str], seed: int) -> Candidates:
    """`kept` are utterances of the data directory, aligned or not. They count against every limit."""
    speakers, groups = len(corpus.speakers), rules.group_of_speaker.max() + 1
    cap = rules.speaker_cap or replace(budget, amount=np.inf)
    counted = np.array([budget.counts_utterances, cap.counts_utterances, budget.counts_utterances])

    copies = copies_of(corpus)
    sizes = np.array([len(utts) for utts in copies])
    seconds = np.array([sum(corpus.data.durations[utt] for utt in utts) for utts in copies])

    def accounts(speaker: np.ndarray) -> np.ndarray:
        return np.column_stack([0 * speaker, 1 + speaker, 1 + speakers + rules.group_of_speaker[speaker]])

    def gather(rows: np.ndarray, keys: np.ndarray) -> Candidates:
        _, first, item = np.unique(keys[rows], return_index=True, return_inverse=True)
        item_of, speaker = np.full(len(keys), -1), corpus.speaker_of[rows[first]]
        item_of[rows] = item
        cost = np.where(counted, np.bincount(item, sizes[rows])[:, None], np.bincount(item, seconds[rows])[:, None])
        return Candidates(item_of, speaker, Limits(accounts(speaker), cost.astype(float), room))

    number = {name: s for s, name in enumerate(corpus.speakers)}
    held = sorted(kept)
    speaker = np.array([number.get(corpus.persons.person_of[utt], -1) for utt in held], np.int64)
    cost = np.where(counted, 1.0, np.array([corpus.data.durations[utt] for utt in held])[:, None])
    cost[speaker < 0, SPEAKER:] = 0
    used = np.bincount(accounts(speaker.clip(0)).ravel(), cost.ravel(), 1 + speakers + groups)
    room = (np.r_[budget.amount, np.full(speakers, cap.amount), np.zeros(groups)] - used).clip(0)

    offer = gather(
        np.flatnonzero([bool(utts) and utt not in kept for utt, utts in zip(corpus.utts, copies, strict=True)]),
        corpus.source_of,
    )
    within_cap = np.arange(len(offer.speaker))
    if rules.speaker_cap:
        within_cap = offer.limits.only(SPEAKER).take_in_order(np.random.default_rng(seed).permutation(within_cap))
    supply = offer.limits.take(within_cap).demand()[-groups:]
    room[-groups:] = _level_up(used[-groups:], supply, room[BUDGET]) if groups > 1 else room[BUDGET]
    return gather(offer.rows(within_cap), corpus.speaker_of) if rules.whole_speakers else offer


def _level_up(held: np.ndarray, supply: np.ndarray, total: float) -> np.ndarray:
    """Shares `total` among groups so that they end as equal as what they hold and can supply allows."""
    levels = np.unique([held, held + supply])
    needed = (levels[:, None] - held).clip(0, supply).sum(axis=1)
    return (np.interp(total, needed, levels) - held).clip(0, supply)
