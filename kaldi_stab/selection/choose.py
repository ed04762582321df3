"""Nested subsets, by any method."""

from collections.abc import Callable, Sequence

import numpy as np

from kaldi_stab.corpus.budget import Budget
from kaldi_stab.errors import InputError
from kaldi_stab.selection.candidates import BUDGET, ROUNDING, SPEAKER, Candidates, Pool, find_candidates
from kaldi_stab.selection.eligibility import SoundCheck

# A method ranks all the candidates, given the rows that the subset holds already.
Method = Callable[[Candidates, np.ndarray], np.ndarray]


def choose(
    pool: Pool, budgets: Sequence[Budget], kept: set[str], method: Method, seed: int, sound: SoundCheck | None = None
) -> list[set[str]]:
    """The utterances for each budget, which include those of the one before. Budgets rise."""
    _check_kept(pool, budgets[0], kept)
    subsets = []
    for budget in budgets:
        candidates = find_candidates(pool, budget, kept, seed)
        order = np.arange(len(candidates))
        if candidates.limits.only(BUDGET, SPEAKER).leave_a_choice():
            order = method(candidates, np.flatnonzero(pool.holds(kept)))
        rows = _fill_with_sound(candidates, order, sound) if sound else candidates.rows(candidates.fill(order))
        kept = kept | {utt for row in rows.tolist() for utt in pool.copies[row]}
        if not kept:
            what = "speaker" if pool.whole_speakers else "utterance"
            cap = f" and --speaker-cap {pool.speaker_cap.text}" if pool.speaker_cap else ""
            raise InputError(f"No {what} of {pool.corpus.data.path} fits in --budget {budget.text}{cap}. Allow more.")
        subsets.append(kept)
    return subsets


def at_random(seed: int, draw: int = 0) -> Method:
    rng = np.random.default_rng([seed, 5, draw])
    return lambda candidates, _: rng.permutation(len(candidates))


def in_order(rows: np.ndarray) -> Method:
    """Ranks items by the mean place of their rows in this ranking of all rows."""
    place = np.argsort(rows)

    def rank(candidates: Candidates, _: np.ndarray) -> np.ndarray:
        return np.argsort(candidates.totals(place) / candidates.totals(np.ones(len(rows))), kind="stable")

    return rank


def _fill_with_sound(candidates: Candidates, order: np.ndarray, sound: SoundCheck) -> np.ndarray:
    """The rows to take. An item that has only flagged rows gives its place to the next in the order."""
    while True:
        items = candidates.fill(order)
        rows = candidates.rows(items)
        rows = rows[~sound.flags(rows)]
        rejected = np.setdiff1d(items, candidates.item_of[rows])
        if not len(rejected):
            return rows
        order = order[~np.isin(order, rejected)]


def _check_kept(pool: Pool, budget: Budget, kept: set[str]) -> None:
    durations = pool.corpus.data.durations
    spent = len(kept) if budget.counts_utterances else sum(durations[utt] for utt in sorted(kept))
    if spent > budget.amount + ROUNDING:
        raise InputError(
            f"--keep alone takes {spent:,.0f} {'utterances' if budget.counts_utterances else 'seconds'}, "
            f"more than --budget {budget.text}. The budget includes what is kept, so raise it."
        )
