"""Fits all that weighs a transcript to a sample of the corpus: an adapted model, what is usual, and the judge."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from kaldi_stab.acoustic.model import AcousticModel
from kaldi_stab.acoustic.phone_classifier import train_classifier
from kaldi_stab.acoustic.speech import Speech
from kaldi_stab.acoustic.training import Size, train_model
from kaldi_stab.acoustic.transcripts import Transcripts
from kaldi_stab.audit.adaptation import Adapted, Adapter, adapt_again
from kaldi_stab.audit.decoys import WORDS_PER_WRONG_WORD, with_other_transcripts, with_words_missing, with_wrong_words
from kaldi_stab.audit.evidence import Evidence, Habits, gather_evidence, phone_means
from kaldi_stab.audit.judge import OTHER_TRANSCRIPT, WORDS_MISSING, WRONG_WORD, Examples, Judge, train_judge
from kaldi_stab.audit.token_scores import Heard, ScoredTokens, TokenScorer
from kaldi_stab.corpus.tokens import STATES
from kaldi_stab.jobs.runner import map_threads

# The model is kept small, or it would learn the wrong transcripts that it is trained on.
_MOST_PDFS = 500
_GAUSSIANS_PER_PDF = 4
# Decoys of a kind are made until there are so many, or until so much speech has been aligned for them.
_WRONG_WORDS, _WRONG_WORD_SECONDS = 5000, 5 * 3600
_WRONG_UTTERANCES, _WRONG_UTTERANCE_SECONDS = 1200, 3600
_MOST_ROUNDS = 5


@dataclass(frozen=True)
class Calibration:
    adapter: Adapter  # for a second pass
    scorer: TokenScorer
    phone_means: np.ndarray
    utterance_judge: Judge
    word_judge: Judge
    decoy_ratios: list[np.ndarray]  # as the judges give them for wrong words, missing words and other transcripts


@dataclass(frozen=True)
class _Trial:
    """One part of the sample, ready to be aligned to decoys."""

    scorer: TokenScorer
    part: Adapted
    heard: Heard
    habits: Habits
    evidence: Evidence  # on its own transcripts

    @property
    def is_sound(self) -> np.ndarray:
        """(utterances,) those that nothing has spoken against so far."""
        return self.evidence.is_aligned & (self.part.speech.tokens.counts > 0)

    def examples(self, word_rounds: float, utterance_rounds: float, rng: np.random.Generator) -> list[Examples]:
        """Two kinds of word, then four kinds of utterance. A round spoils each utterance once."""
        transcripts, rows, sound = self.part.transcripts, self.part.speech.rows, np.flatnonzero(self.is_sound)
        in_sound = self.is_sound.repeat(transcripts.counts)
        words = [Examples(self.evidence.words[in_sound], rows.repeat(transcripts.counts)[in_sound])]
        utterances = [Examples(self.evidence.utterances[sound], rows[sound])]

        chosen = _repeated(sound, word_rounds, rng)
        decoys, is_wrong = with_wrong_words(transcripts.take(chosen), transcripts, rng)
        found = self._evidence(chosen, decoys)
        kept = is_wrong & found.is_aligned.repeat(decoys.counts)
        words.append(Examples(found.words[kept], rows[chosen].repeat(decoys.counts)[kept]))
        kept = np.flatnonzero(found.is_aligned)[: math.ceil(utterance_rounds * len(sound))]
        utterances.append(Examples(found.utterances[kept], rows[chosen[kept]]))

        chosen = _repeated(sound, utterance_rounds, rng)
        own = transcripts.take(chosen)
        for decoys, is_wrong in with_words_missing(own, rng), with_other_transcripts(own, transcripts, rng):
            found = self._evidence(chosen, decoys)
            kept = is_wrong & found.is_aligned
            utterances.append(Examples(found.utterances[kept], rows[chosen[kept]]))
        return words + utterances

    def _evidence(self, utterances: np.ndarray, transcripts: Transcripts) -> Evidence:
        habits = replace(self.habits, of_speaker=self.habits.of_speaker[utterances])
        return gather_evidence(self.scorer.score(self.heard.take(utterances), transcripts), transcripts, habits)


def calibrate(sample: list[Adapted], phones: int, nj: int, seed: int) -> tuple[Calibration, list[Evidence]] | None:
    """Also the evidence on each part of the sample, which is adapted again in place. None if it is too small."""
    adapter = Adapter.of(_train_model(Speech.join([part.speech for part in sample]), phones, nj))
    # Each part gives way to its successor at once, so that the sample is not held twice.
    for number, part in enumerate(map_threads(partial(adapt_again, adapter), sample, nj)):
        sample[number] = part
    speech = Speech.join([part.speech for part in sample])
    classifier = train_classifier(speech, phones, nj, seed)
    if classifier is None:
        return None
    scorer = TokenScorer.fit(_train_model(speech, phones, nj), classifier, speech)
    del speech

    def score(part: Adapted) -> tuple[Heard, ScoredTokens]:
        heard = scorer.hear(part.speech)
        return heard, scorer.score(heard, part.transcripts)

    scores = list(map_threads(score, sample, nj))
    means, trials = phone_means([scored for _, scored in scores], phones), []
    for part, (heard, scored) in zip(sample, scores, strict=True):
        habits = Habits.of(scored, means, part.sitting_of)
        trials.append(_Trial(scorer, part, heard, habits, gather_evidence(scored, part.transcripts, habits)))

    seconds = sum(part.speech.seconds for part in sample)
    counts = np.concatenate([part.transcripts.counts for part in sample])
    wrong_words = np.ceil(counts / WORDS_PER_WRONG_WORD).sum()
    word_rounds = min(_MOST_ROUNDS, _WRONG_WORDS / wrong_words, _WRONG_WORD_SECONDS / seconds)
    utterance_rounds = min(_MOST_ROUNDS, _WRONG_UTTERANCES / len(counts), _WRONG_UTTERANCE_SECONDS / seconds)

    def examples(number: int) -> list[Examples]:
        return trials[number].examples(word_rounds, utterance_rounds, np.random.default_rng([seed, number]))

    usable = [number for number, trial in enumerate(trials) if trial.is_sound.any()]
    kinds = [Examples.join(parts) for parts in zip(*map_threads(examples, usable, nj), strict=True)]
    if not kinds:
        return None
    utterance_judge, word_judge = train_judge(kinds[2:], seed), train_judge(kinds[:2], seed)
    if utterance_judge is None or word_judge is None:
        return None
    _, wrong, _, _, missing, others = kinds
    decoy_ratios = [
        word_judge.log_ratios(wrong, True)[:, WRONG_WORD],
        utterance_judge.log_ratios(missing, True)[:, WORDS_MISSING],
        utterance_judge.log_ratios(others, True)[:, OTHER_TRANSCRIPT],
    ]
    calibration = Calibration(adapter, scorer, means, utterance_judge, word_judge, decoy_ratios)
    return calibration, [trial.evidence for trial in trials]


def _train_model(speech: Speech, phones: int, nj: int) -> AcousticModel:
    pdfs = max(min(_MOST_PDFS, Size.for_seconds(speech.seconds).pdfs), STATES * phones)
    return train_model(speech, phones, Size(pdfs, _GAUSSIANS_PER_PDF * pdfs), nj)


def _repeated(utterances: np.ndarray, rounds: float, rng: np.random.Generator) -> np.ndarray:
    """Each about `rounds` times, in random order."""
    return np.resize(rng.permutation(utterances), math.ceil(rounds * len(utterances)))
