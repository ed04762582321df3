"""Every utterance of a data directory with its score, those that never became rows of the corpus among them."""

from dataclasses import dataclass

import numpy as np

from kaldi_stab.audit.findings import CERTAIN_SCORE, Check, Fault, Finding
from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.corpus.load import MISFIT, NO_FRAMES, UNALIGNED

# An aligner fails on a few utterances. An alignment that lacks more than this share was made of a subset.
MOST_FAILURES = 0.1
_SKIPPED_FOR = {NO_FRAMES: Fault.DEAD, MISFIT: Fault.PAST_THE_FRAMES, UNALIGNED: Fault.NOT_IN_ALIGNMENT}


@dataclass(frozen=True)
class Ranking:
    names: list[str]  # the worst first
    scores: np.ndarray
    findings: list[Finding]  # for the first of the names, which are the flagged ones

    @property
    def flagged(self) -> list[str]:
        return self.names[: len(self.findings)]


def rank_utterances(corpus: Corpus, check: Check) -> Ranking:
    """`corpus` has the rows that were checked. A speed-perturbed copy shares the verdict on its original."""
    origin_of = corpus.persons.origin_of
    row_of = {origin_of[utt]: row for row, utt in enumerate(corpus.utts)}
    rows = {utt: row_of[origin] for utt, origin in origin_of.items() if origin in row_of}
    scores = dict(zip(rows, check.scores[list(rows.values())].tolist(), strict=True))
    findings = {utt: check.findings[row] for utt, row in rows.items() if row in check.findings}
    for reason, utts in corpus.skipped.items():
        if reason == UNALIGNED:
            utts = [utt for utt in utts if utt not in rows]  # perturbed copies are often left out on purpose
            if len(utts) > MOST_FAILURES * len(origin_of):
                continue
        for utt in utts:
            scores[utt], findings[utt] = CERTAIN_SCORE, Finding(_SKIPPED_FOR.get(reason, Fault.UNALIGNABLE))
    names = sorted(scores, key=lambda utt: (-scores[utt], utt))
    return Ranking(names, np.array([scores[utt] for utt in names]), [findings[utt] for utt in names[: len(findings)]])
