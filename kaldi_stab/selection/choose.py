"""Nested subsets, by any method."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from kaldi_stab.corpus.budget import Budget
from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.errors import InputError
from kaldi_stab.jobs.runner import Runner
from kaldi_stab.selection.candidates import BUDGET, ROUNDING, SPEAKER, Candidates, Rules, copies_of, find_candidates
from kaldi_stab.selection.match import Matcher
from kaldi_stab.selection.survey import Scope, Survey, survey_corpus
from kaldi_stab.selection.target import survey_for_target

# A method ranks the candidates, given the rows that the subset holds already.
Method = Callable[[Candidates, np.ndarray, Budget], np.ndarray]


def choose(
    corpus: Corpus, budgets: Sequence[Budget], rules: Rules, kept: set[str], method: Method, seed: int
) -> list[set[str]]:
    """The utterances for each budget, which include those of the one before. Budgets rise."""
    spent = len(kept) if budgets[0].counts_utterances else sum(corpus.data.durations[utt] for utt in sorted(kept))
    if spent > budgets[0].amount + ROUNDING:
        raise InputError(
            f"--keep alone takes {spent:,.0f} {'utterances' if budgets[0].counts_utterances else 'seconds'}, "
            f"more than --budget {budgets[0].text}. The budget includes what is kept, so raise it."
        )
    subsets, copies = [], copies_of(corpus)
    for budget in budgets:
        candidates = find_candidates(corpus, budget, rules, kept, seed)
        limits, order = candidates.limits.only(BUDGET, SPEAKER), np.arange(len(candidates.speaker))
        anything_fits = (limits.cost <= limits.room[limits.account] + ROUNDING).all(axis=1).any()
        if anything_fits and (limits.demand() > limits.room + ROUNDING).any():
            order = method(candidates, rows_of(corpus, kept), budget)
        kept = kept | {utt for row in candidates.rows(candidates.fill(order)).tolist() for utt in copies[row]}
        if not kept:
            what = "speaker" if rules.whole_speakers else "utterance"
            cap = f" and --speaker-cap {rules.speaker_cap.text}" if rules.speaker_cap else ""
            raise InputError(f"No {what} of {corpus.data.path} fits in --budget {budget.text}{cap}. Allow more.")
        subsets.append(kept)
    return subsets


def rows_of(corpus: Corpus, utts: set[str]) -> np.ndarray:
    return np.flatnonzero([utt in utts for utt in corpus.utts])


def at_random(seed: int) -> Method:
    rng = np.random.default_rng([seed, 5])
    return lambda candidates, *_: rng.permutation(len(candidates.speaker))


def in_order(rows: np.ndarray) -> Method:
    return lambda candidates, *_: candidates.in_order_of(rows)


def by_matching(corpus: Corpus, target: Corpus | None, part_seconds: float, runner: Runner, seed: int) -> Method:
    @cache
    def survey(scope: Scope) -> Survey:
        whole = survey_corpus(corpus, np.unique(corpus.source_of), scope, runner, seed)
        return survey_for_target(corpus, whole, target, scope, runner, seed) if target else whole

    def rank(candidates: Candidates, kept: np.ndarray, budget: Budget) -> np.ndarray:
        seconds = budget.amount * (corpus.seconds.mean() if budget.counts_utterances else 1)
        originals = len(corpus.utts) / sum(map(len, copies_of(corpus)))
        scope = Scope.for_subset(seconds * originals, corpus.aligned)
        return Matcher(corpus, survey(scope), candidates, kept, runner, seed).rank(part_seconds)

    return rank
