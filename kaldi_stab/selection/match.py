"""The default method. Coverage chooses a large subset alone, and makes the shortlist for a small one."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.corpus.tokens import thirds
from kaldi_stab.jobs.runner import Runner
from kaldi_stab.selection.candidates import BUDGET, Candidates
from kaldi_stab.selection.coverage import (
    Concentration,
    Coverage,
    Triphones,
    phone_numbers,
    prompt_weights,
    speaker_weights,
)
from kaldi_stab.selection.model_fit import SMALL_SUBSET_SECONDS, ModelFit
from kaldi_stab.selection.search import Search, Term
from kaldi_stab.selection.survey import Survey, survey_corpus
from kaldi_stab.selection.target import Target

_LEAST_SURPLUS = 3  # a shortlist that is not this many times the subset leaves the model too little choice
_LEAST_TARGET_SURPLUS = 2
_LEAST_TARGET_SHARE = 0.4  # of the corpus; a narrower choice loses more than likeness gains
_GAUSSIANS_PER_SECOND = 1.2  # of the subset, which must be able to fill them
_MOST_GAUSSIANS = 700
_REFILLS = 3


@dataclass(frozen=True, eq=False)
class Matcher:
    corpus: Corpus  # every row that may be chosen has tokens
    is_guessed: bool  # whether its phones are guesses from the audio
    target: Target | None
    shortlist_seconds: float
    runner: Runner
    seed: int
    _surveys: dict[tuple[int, bytes], Survey] = field(default_factory=dict)  # which nested subsets may share

    def rank(self, candidates: Candidates, kept: np.ndarray) -> np.ndarray:
        """All items, the chosen ones first. `kept` are the rows that the subset holds already."""
        if self.target is None:
            return self._rank(candidates, kept, np.ones(len(self.corpus.utts), bool))
        supply = np.bincount(candidates.speaker, candidates.limits.cost[:, BUDGET], len(self.corpus.speakers))
        least = max(_LEAST_TARGET_SURPLUS * candidates.limits.room[BUDGET], _LEAST_TARGET_SHARE * supply.sum())
        is_like = self.target.speakers_like(supply, least)
        if self._subset_seconds(candidates, kept) <= SMALL_SUBSET_SECONDS:
            # The model fit draws so small a subset toward those speakers, and gains from the whole choice.
            return self._rank(candidates, kept, is_like[self.corpus.speaker_of])
        like, others = np.flatnonzero(is_like[candidates.speaker]), np.flatnonzero(~is_like[candidates.speaker])
        order = self._rank(candidates.take(like), kept, is_like[self.corpus.speaker_of])
        others = others[np.argsort(-self.target.likeness[candidates.speaker[others]], kind="stable")]
        return np.concatenate([like[order], others])

    def _rank(self, candidates: Candidates, kept: np.ndarray, is_typical: np.ndarray) -> np.ndarray:
        """`is_typical` marks the rows that the subset is to be like."""
        seconds = self._subset_seconds(candidates, kept)
        surplus = self.shortlist_seconds / seconds
        if surplus < _LEAST_SURPLUS:
            return np.concatenate(Search(self._coverage_terms(candidates, kept, is_typical), candidates.limits).run())

        shortlist, others = np.arange(len(candidates)), np.zeros(0, np.int64)
        wider = replace(candidates, limits=replace(candidates.limits, room=surplus * candidates.limits.room))
        if wider.limits.leave_a_choice():
            shortlist, others = Search(self._coverage_terms(wider, kept, is_typical), wider.limits).run()
            candidates = candidates.take(shortlist)
        fit = ModelFit(self._in_thirds, self._survey(seconds, is_typical), candidates, kept, seconds, self.runner)
        search = Search([fit, *self._coverage_terms(candidates, kept, is_typical)], candidates.limits)
        return np.concatenate([shortlist[np.concatenate(search.run(_REFILLS))], others])

    def _subset_seconds(self, candidates: Candidates, kept: np.ndarray) -> float:
        """Of the originals, once the budget is spent."""
        share = min(1, candidates.limits.room[BUDGET] / candidates.limits.cost[:, BUDGET].sum())
        return float(share * self.corpus.seconds[candidates.offered].sum() + self.corpus.seconds[kept].sum())

    def _coverage_terms(self, candidates: Candidates, kept: np.ndarray, is_typical: np.ndarray) -> list[Term]:
        seconds = self._subset_seconds(candidates, kept)
        weights = self._row_weights * is_typical
        wanted = self._triphones.totals(weights * seconds / (weights @ self.corpus.seconds))
        if self.target is not None:
            wanted = self.target.blend_triphones(wanted)
        coverage = Coverage(self._triphones, wanted, candidates, kept)
        return [coverage, Concentration(self.corpus, candidates, kept, seconds)]

    def _survey(self, seconds: float, is_typical: np.ndarray) -> Survey:
        gaussians = min(_MOST_GAUSSIANS, math.ceil(_GAUSSIANS_PER_SECOND * seconds))
        key = gaussians, is_typical.tobytes()
        if key not in self._surveys:
            rows = np.flatnonzero(is_typical & self.corpus.has_tokens)
            weights = speaker_weights(self.corpus)[rows]
            rows = rows[np.random.default_rng([self.seed, 1]).random(len(rows)) * weights.max() < weights]
            self._surveys[key] = survey_corpus(
                self._in_thirds, rows, gaussians, self.is_guessed, self.runner, self.seed
            )
        return self._surveys[key]

    @cached_property
    def _in_thirds(self) -> Corpus:
        """With three equal states to a phone, so that every form of one alignment gives one selection."""
        tokens = self.corpus.tokens
        return replace(self.corpus, tokens=replace(tokens, state_frames=thirds(tokens.length)))

    @cached_property
    def _triphones(self) -> Triphones:
        return Triphones.of(self.corpus.tokens, phone_numbers(self.corpus))

    @cached_property
    def _row_weights(self) -> np.ndarray:
        return speaker_weights(self.corpus) * prompt_weights(self.corpus)
