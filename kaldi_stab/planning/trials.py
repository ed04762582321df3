"""Trains the recogniser on parts of a pilot, and tests it on the pilot's other speakers and sentences."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kaldi_stab.acoustic.phone_loop import PhoneLoop, phone_bigram, spoken_only
from kaldi_stab.acoustic.phone_set import model_phones
from kaldi_stab.acoustic.reading import model_tokens
from kaldi_stab.acoustic.speech import Speech
from kaldi_stab.acoustic.training import read_aligned, train_model
from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.corpus.sample import named_rng
from kaldi_stab.jobs.runner import Runner
from kaldi_stab.jobs.store import Arrays

_FOLDS = 6
_MOST_ROUNDS, _ROUND_MINUTES = 3, 100  # a small pilot's trials are noisy and quick, so it is divided several times
_SHARES = (1, 1 / 3, 1 / 9)  # of each training speaker's speech
MOST_MINUTES = 180  # of a larger corpus, a random sample
_TEST_MINUTES = 8  # in one fold, since decoding takes longer than training
_LEAST_TRAINING_MINUTES = 0.25


@dataclass(frozen=True)
class Trial:
    fold: int
    minutes: np.ndarray  # (speakers,) from each one that it trained on
    errors: int
    phones: int  # in the test speech, which is the same for every trial of a fold


@dataclass(frozen=True)
class _Task:
    training: Speech
    test: Speech
    bigram: np.ndarray


def run_trials(corpus: Corpus, sentence_of: np.ndarray, runner: Runner, seed: int) -> list[Trial]:
    """`sentence_of` (rows,) is equal for rows that say the same. No trials if the corpus is too small for any."""
    rng = named_rng(seed, "trials")
    rows = _sample(corpus, rng)
    if not len(rows):
        return []
    speaker_of = corpus.speaker_of[rows]
    minutes = corpus.seconds[rows] / 60
    rounds = int(np.clip(_ROUND_MINUTES // minutes.sum(), 1, _MOST_ROUNDS))
    folds = [
        (parts, test)
        for _ in range(rounds)
        for training, test in held_out_folds(speaker_of, sentence_of[rows], minutes, rng)
        if len(parts := training_parts(training, speaker_of, minutes, rng)) > 1
    ]
    if not folds:
        return []
    _, speech = read_aligned(corpus, rows, runner)
    phones = len(model_phones(corpus.phones, corpus.is_speech)[0])
    planned = [(fold, part) for fold, (parts, _) in enumerate(folds) for part in parts]
    # A fold's trials share one bigram, so that only their acoustic data differs.
    bigrams = [phone_bigram(speech.tokens.take(parts[0]), phones) for parts, _ in folds]
    tasks = (_Task(speech.take(part), speech.take(folds[fold][1]), bigrams[fold]) for fold, part in planned)
    results = runner.map("Training and testing recognisers", _run_trial, tasks, len(planned))
    trials = []
    for (fold, part), result in zip(planned, results, strict=True):
        by_speaker = np.bincount(speaker_of[part], minutes[part])
        trials.append(Trial(fold, by_speaker[by_speaker > 0], int(result["errors"].sum()), int(result["phones"].sum())))
    return trials


def _run_trial(task: _Task) -> Arrays:
    model = train_model(task.training, len(task.bigram))
    errors, phones = PhoneLoop(model, task.bigram).errors(task.test)
    return {"errors": errors, "phones": phones}


def _sample(corpus: Corpus, rng: np.random.Generator) -> np.ndarray:
    """Sorted rows that hold speech."""
    rows = _first_minutes(rng.permutation(len(corpus.utts)), corpus.seconds / 60, MOST_MINUTES)
    return rows[spoken_only(model_tokens(corpus, rows)).counts > 0]


def held_out_folds(
    speaker_of: np.ndarray, sentence_of: np.ndarray, minutes: np.ndarray, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Training and test utterances that share no speaker and no sentence."""
    speakers = rng.permutation(np.unique(speaker_of))
    sentences = np.unique(sentence_of)
    for fold in range(min(_FOLDS, len(speakers))):
        held_out = np.isin(speaker_of, speakers[fold::_FOLDS])
        # A sentence that both sides read goes to one of them. The test takes a quarter of those.
        tested = np.isin(sentence_of, rng.permutation(sentences)[::4])
        unheard = ~np.isin(sentence_of, sentence_of[~held_out])
        candidates = np.flatnonzero(held_out & (unheard | tested))
        in_turn = np.argsort(_minutes_before(candidates, speaker_of, minutes, rng), kind="stable")
        test = _first_minutes(candidates[in_turn], minutes, _TEST_MINUTES)
        if len(test):
            yield np.flatnonzero(~held_out & ~np.isin(sentence_of, sentence_of[test])), test


def training_parts(
    training: np.ndarray, speaker_of: np.ndarray, minutes: np.ndarray, rng: np.random.Generator
) -> list[np.ndarray]:
    """All the training utterances, and then ever smaller shares of each speaker's."""
    speaker = speaker_of[training]
    own_minutes = np.bincount(speaker, minutes[training])[speaker]
    before = _minutes_before(training, speaker_of, minutes, rng)
    place_in_speaker = (before + rng.random(len(training)) * minutes[training]) / own_minutes
    evenly = training[np.argsort(place_in_speaker)]
    amounts = minutes[training].sum() * np.array(_SHARES)
    parts = [_first_minutes(evenly, minutes, amount) for amount in amounts if amount >= _LEAST_TRAINING_MINUTES]
    return list({len(part): part for part in parts}.values())  # a few long recordings can give one part twice


def _minutes_before(
    utterances: np.ndarray, speaker_of: np.ndarray, minutes: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """For each utterance, the speech that comes before it in a random order of its speaker's."""
    order = np.lexsort((rng.random(len(utterances)), speaker_of[utterances]))
    speaker, length = speaker_of[utterances[order]], minutes[utterances[order]]
    start = length.cumsum() - length
    before = np.empty(len(order))
    before[order] = start - start[np.searchsorted(speaker, speaker)]
    return before


def _first_minutes(order: np.ndarray, minutes: np.ndarray, wanted: float) -> np.ndarray:
    """Sorted: the first of these utterances, until they last this long."""
    return np.sort(order[: np.searchsorted(minutes[order].cumsum(), wanted) + 1])
