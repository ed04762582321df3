"""Aligns a corpus to its transcripts, and has a judge that was trained on a sample weigh each one."""

from dataclasses import dataclass

import numpy as np

from kaldi_stab.acoustic.reading import speech_parts
from kaldi_stab.acoustic.training import Recogniser
from kaldi_stab.acoustic.transcripts import Transcripts
from kaldi_stab.audit.adaptation import Adapted, Adapter, Part, adapt_again, adapt_part, find_sittings
from kaldi_stab.audit.calibration import Calibration, calibrate
from kaldi_stab.audit.evidence import Evidence, Habits, gather_evidence
from kaldi_stab.audit.judge import WRONG_WORD, Examples
from kaldi_stab.audit.screening import join_parts
from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.jobs.runner import Runner, map_threads
from kaldi_stab.jobs.store import Arrays

_SAMPLE_SECONDS = 4 * 3600


@dataclass(frozen=True)
class Verdicts:
    """Of some rows, and of their running words. Times are in the recogniser's frames."""

    rows: np.ndarray
    is_aligned: np.ndarray  # (rows,)
    kind_ratios: np.ndarray  # (rows, kinds) as Judge gives them
    worst_spans: np.ndarray  # (rows, 2)
    word_ratios: np.ndarray  # (running words,)
    word_spans: np.ndarray  # (running words, 2)
    decoy_ratios: list[np.ndarray]  # as Calibration has them


@dataclass(frozen=True)
class Hearing:
    corpus: Corpus
    recogniser: Recogniser
    transcripts: Transcripts  # one for each row of the corpus
    runner: Runner

    def read_sample(self, rows: np.ndarray, seed: int) -> list[Adapted]:
        """Whole sittings from among these rows, so that the sample is adapted as the rest will be."""
        sitting_of = find_sittings(self.corpus)[rows]
        seconds = np.bincount(sitting_of, self.corpus.seconds[rows])
        order = np.random.default_rng(seed).permutation(len(seconds))
        chosen = order[: np.searchsorted(seconds[order].cumsum(), _SAMPLE_SECONDS) + 1]
        return list(map_threads(adapt_part, self._parts(rows[np.isin(sitting_of, chosen)]), self.runner.nj))

    def judge(self, rows: np.ndarray, sample: list[Adapted], seed: int) -> Verdicts | None:
        """Of these rows, with the sample's first. None if they are too few to learn from."""
        trained = calibrate(sample, len(self.recogniser.phones), self.runner.nj, seed)
        if trained is None:
            return None
        calibration, evidence = trained
        pairs = zip(sample, evidence, strict=True)
        found = list(map_threads(lambda pair: _verdicts(calibration, *pair, True), pairs, self.runner.nj))
        if len(rest := np.setdiff1d(rows, np.concatenate([part.speech.rows for part in sample]))):
            found += self.runner.map("Checking transcripts", _hear_part, [(p, calibration) for p in self._parts(rest)])
        return Verdicts(**join_parts(found), decoy_ratios=calibration.decoy_ratios)

    def _parts(self, rows: np.ndarray) -> list[Part]:
        sitting_of, adapter = find_sittings(self.corpus), Adapter.of(self.recogniser.model)
        parts = speech_parts(self.corpus, rows, self.recogniser.front_end)
        return [Part(part, self.transcripts.take(part.rows), sitting_of[part.rows], adapter) for part in parts]


def _hear_part(task: tuple[Part, Calibration]) -> Arrays:
    part, calibration = task
    adapted, scorer = adapt_again(calibration.adapter, adapt_part(part)), calibration.scorer
    scored = scorer.score(scorer.hear(adapted.speech), adapted.transcripts)
    habits = Habits.of(scored, calibration.phone_means, adapted.sitting_of)
    return _verdicts(calibration, adapted, gather_evidence(scored, adapted.transcripts, habits), False)


def _verdicts(calibration: Calibration, adapted: Adapted, evidence: Evidence, is_in_sample: bool) -> Arrays:
    rows = adapted.speech.rows
    words = Examples(evidence.words, rows.repeat(adapted.transcripts.counts))
    return {
        "rows": rows,
        "is_aligned": evidence.is_aligned,
        "kind_ratios": calibration.utterance_judge.log_ratios(Examples(evidence.utterances, rows), is_in_sample),
        "worst_spans": evidence.worst_spans,
        "word_ratios": calibration.word_judge.log_ratios(words, is_in_sample)[:, WRONG_WORD],
        "word_spans": evidence.word_spans,
    }
