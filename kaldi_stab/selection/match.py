"""The default method. The quick terms choose a large subset alone, and make the shortlist for a small one."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.corpus.tokens import thirds
from kaldi_stab.jobs.runner import Runner
from kaldi_stab.selection.candidates import BUDGET, Candidates
from kaldi_stab.selection.clarity import CLARITY_WEIGHT, Clarity, measure_clarity
from kaldi_stab.selection.coverage import (
    Concentration,
    Coverage,
    Triphones,
    phone_numbers,
    prompt_weights,
    speaker_weights,
)
from kaldi_stab.selection.model_fit import ModelFit
from kaldi_stab.selection.search import Search, Term, Total, Weighted
from kaldi_stab.selection.survey import Survey, survey_corpus
from kaldi_stab.selection.target import LIKENESS_WEIGHT, Target

_SMALL_SUBSET_SECONDS = 1000
_SMALL_GMM_WEIGHT, _LARGE_GMM_WEIGHT = 2.5, 0.6
_LEAST_SURPLUS = 2  # a shortlist that is not this many times the subset leaves the model too little choice
_GAUSSIANS_PER_SECOND = 1.2  # of the subset, which must be able to fill them
_MOST_GAUSSIANS = 700
_MISFIT_COST = 1000  # more than coverage or model fit pay for the seeming novelty of a wrong transcript
_REFILLS = 3


def _gmm_weight(seconds: float) -> float:
    """Of coverage and model fit. They do most for a small GMM, which is what a small subset is mostly for."""
    return max(_LARGE_GMM_WEIGHT, _SMALL_GMM_WEIGHT * min(1, _SMALL_SUBSET_SECONDS / seconds) ** 2)


@dataclass(frozen=True, eq=False)
class Matcher:
    corpus: Corpus  # every row that may be chosen has tokens
    is_guessed: bool  # whether its phones are guesses from the audio
    target: Target | None
    shortlist_seconds: float
    runner: Runner
    seed: int
    _surveys: dict[int, Survey] = field(default_factory=dict)  # which nested subsets may share

    def __call__(self, candidates: Candidates, kept: np.ndarray) -> np.ndarray:
        """All items, the chosen ones first. `kept` are the rows that the subset holds already."""
        seconds = self._subset_seconds(candidates, kept)
        surplus = self.shortlist_seconds / seconds
        if surplus < _LEAST_SURPLUS:
            return np.concatenate(Search(self._quick_terms(candidates, kept), candidates.limits).run())

        shortlist, others = np.arange(len(candidates)), np.zeros(0, np.int64)
        wider = replace(candidates, limits=replace(candidates.limits, room=surplus * candidates.limits.room))
        if wider.limits.leave_a_choice():
            shortlist, others = Search(self._quick_terms(wider, kept), wider.limits).run()
            candidates = candidates.take(shortlist)
        fit = ModelFit(self._in_thirds, self._survey(seconds), candidates, kept, seconds, self.runner)
        search = Search([Weighted(fit, _gmm_weight(seconds)), *self._quick_terms(candidates, kept)], candidates.limits)
        return np.concatenate([shortlist[np.concatenate(search.run(_REFILLS))], others])

    def _subset_seconds(self, candidates: Candidates, kept: np.ndarray) -> float:
        """Of the originals, once the budget is spent."""
        share = min(1, candidates.limits.room[BUDGET] / candidates.limits.cost[:, BUDGET].sum())
        return float(share * self.corpus.seconds[candidates.offered].sum() + self.corpus.seconds[kept].sum())

    def _quick_terms(self, candidates: Candidates, kept: np.ndarray) -> list[Term]:
        corpus, seconds, weights = self.corpus, self._subset_seconds(candidates, kept), self._typicality
        wanted = self._triphones.totals(weights * seconds / (weights @ corpus.seconds))
        values = np.zeros(len(corpus.utts))  # in seconds
        if self.clarity is not None:
            values += CLARITY_WEIGHT * self.clarity.shares() * corpus.seconds.sum()
            values -= _MISFIT_COST * self.clarity.misfits(candidates)[candidates.item_of] * corpus.seconds
        if self.target is not None:
            wanted = self.target.blend_triphones(wanted)
            values += LIKENESS_WEIGHT * self.target.likeness[corpus.speaker_of] * corpus.seconds
        return [
            Total(candidates.totals(values) / seconds),
            Weighted(Coverage(self._triphones, wanted, candidates, kept), _gmm_weight(seconds)),
            Concentration(corpus, candidates, kept, seconds),
        ]

    def _survey(self, seconds: float) -> Survey:
        gaussians = min(_MOST_GAUSSIANS, math.ceil(_GAUSSIANS_PER_SECOND * seconds))
        if gaussians not in self._surveys:
            self._surveys[gaussians] = survey_corpus(
                self._in_thirds, self._typical_rows, gaussians, self.is_guessed, self.runner, self.seed
            )
        return self._surveys[gaussians]

    @cached_property
    def clarity(self) -> Clarity | None:
        return measure_clarity(self.corpus, self._typical_rows, self.runner, self.seed)

    @cached_property
    def _in_thirds(self) -> Corpus:
        """With three equal states to a phone, so that every form of one alignment gives one selection."""
        tokens = self.corpus.tokens
        return replace(self.corpus, tokens=replace(tokens, state_frames=thirds(tokens.length)))

    @cached_property
    def _triphones(self) -> Triphones:
        return Triphones.of(self.corpus.tokens, phone_numbers(self.corpus))

    @cached_property
    def _speaker_typicality(self) -> np.ndarray:
        """(rows,) how far each one's speaker can stand for those whom the model will meet."""
        weights = speaker_weights(self.corpus)
        return weights if self.target is None else weights * self.target.speaker_weights[self.corpus.speaker_of]

    @cached_property
    def _typicality(self) -> np.ndarray:
        return self._speaker_typicality * prompt_weights(self.corpus)

    @cached_property
    def _typical_rows(self) -> np.ndarray:
        """The aligned rows that models learn from, with less typical speakers thinned out."""
        rows = np.flatnonzero(self.corpus.has_tokens)
        weights = self._speaker_typicality[rows]
        return rows[np.random.default_rng([self.seed, 1]).random(len(rows)) * weights.max() < weights]
