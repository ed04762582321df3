"""Measures a method's worth on the corpus itself, with the built-in recogniser and speakers that it holds out."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from kaldi_stab.acoustic.front_end import FrontEnd
from kaldi_stab.acoustic.phone_loop import PhoneLoop, phone_bigram
from kaldi_stab.acoustic.phone_set import model_phones
from kaldi_stab.acoustic.reading import SpeechPart, model_tokens, sample_rows, speech_parts
from kaldi_stab.acoustic.speech import Speech
from kaldi_stab.acoustic.training import read_aligned, train_model
from kaldi_stab.corpus.budget import Budget
from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.errors import InputError
from kaldi_stab.jobs.runner import Runner
from kaldi_stab.jobs.store import Arrays
from kaldi_stab.selection.candidates import Pool
from kaldi_stab.selection.choose import Method, at_random, choose

FOLDS = 5
CONFIDENCE = 0.9
MOST_WORTH = 4.0  # beyond it, and below its inverse, two sizes of random draw say too little of the curve
_MOST_SECONDS = 5 * 3600
_MOST_SHARE = 0.4  # of what a fold may choose from, since twice as much is drawn at random
_TEST_SECONDS = 1200
_LDA_SECONDS = 1800
_BIGRAM_SECONDS = 5 * 3600


@dataclass(frozen=True)
class WorthCheck:
    """Each array is (FOLDS,). Errors are shares of the test speakers' phones."""

    seconds: np.ndarray  # of the subsets that were tried, with their perturbed copies
    is_scaled_down: bool  # whether they were smaller than the budget
    chosen_error: np.ndarray
    random_error: np.ndarray
    doubled_error: np.ndarray  # from a random draw of twice the size

    def worth(self) -> tuple[float, float, float] | None:
        """With the ends of its interval. None if twice the data does not clearly lower the error."""
        from scipy.special import stdtrit

        gain, doubling_gain = self.random_error - self.chosen_error, self.random_error - self.doubled_error
        reach = stdtrit(FOLDS - 1, (1 + CONFIDENCE) / 2) / np.sqrt(FOLDS)
        if doubling_gain.mean() <= reach * doubling_gain.std(ddof=1):
            return None
        doublings = gain.mean() / doubling_gain.mean()
        # The delta method for a ratio of means.
        half_width = reach * (gain - doublings * doubling_gain).std(ddof=1) / doubling_gain.mean()
        ends = np.exp2([doublings, doublings - half_width, doublings + half_width])
        middle, low, high = ends.clip(1 / MOST_WORTH, MOST_WORTH).tolist()
        return middle, low, high


def check_worth(
    pool: Pool, budget: Budget, method_for: Callable[[Corpus], Method], runner: Runner, seed: int
) -> WorthCheck:
    """Each fold holds a fifth of the speakers out, and selects from the others with `method_for` their corpus."""
    corpus = pool.corpus
    if len(corpus.speakers) < FOLDS:
        raise InputError(
            f"--check holds speakers out, so it needs {FOLDS} or more, and {corpus.data.path} has "
            f"{len(corpus.speakers)}. Leave it out."
        )
    phones = len(model_phones(corpus.phones, corpus.is_speech)[0])
    front_end, _ = read_aligned(corpus, sample_rows(corpus, _LDA_SECONDS, seed), runner)
    fold_of_speaker = np.random.default_rng([seed, 7]).permutation(len(corpus.speakers)) % FOLDS

    tasks, seconds, is_scaled_down = [], [], False
    for fold in range(FOLDS):
        is_test = fold_of_speaker[corpus.speaker_of] == fold
        rest = replace(
            pool, corpus=corpus.take(~is_test), group_of_speaker=pool.group_of_speaker[fold_of_speaker != fold]
        )
        tried = _affordable(rest, budget)
        is_scaled_down |= tried.amount < budget.amount
        subsets = [
            *choose(rest, [tried], set(), method_for(rest.corpus), seed),
            *choose(rest, [tried, replace(tried, amount=2 * tried.amount)], set(), at_random(seed, 100 + fold), seed),
        ]
        seconds.append(pool.seconds[pool.holds(subsets[0])].sum())
        test = speech_parts(corpus, sample_rows(corpus, _TEST_SECONDS, seed, np.flatnonzero(is_test)), front_end)
        text_rows = sample_rows(corpus, _BIGRAM_SECONDS, seed, np.flatnonzero(~is_test))
        bigram = phone_bigram(model_tokens(corpus, text_rows), phones)
        tasks += [(_parts(pool, utts, front_end), test, bigram) for utts in subsets]
    errors = np.array([result["error"] for result in runner.map("Checking the worth", _train_and_test, tasks)])
    chosen, random, doubled = errors.reshape(FOLDS, 3).T
    return WorthCheck(np.array(seconds), is_scaled_down, chosen, random, doubled)


def _affordable(pool: Pool, budget: Budget) -> Budget:
    share = min(_MOST_SHARE, _MOST_SECONDS / pool.corpus.seconds.sum())
    supply = pool.sizes.sum() if budget.counts_utterances else pool.seconds.sum()
    return replace(budget, amount=min(budget.amount, share * supply))


def _parts(pool: Pool, utts: set[str], front_end: FrontEnd) -> list[SpeechPart]:
    return speech_parts(pool.corpus, np.flatnonzero(pool.holds(utts)), front_end)


def _train_and_test(task: tuple[list[SpeechPart], list[SpeechPart], np.ndarray]) -> Arrays:
    training_parts, test_parts, bigram = task
    training, test = _in_memory(training_parts), _in_memory(test_parts)
    errors, lengths = PhoneLoop(train_model(training, len(bigram)), bigram).errors(test)
    return {"error": np.array([errors.sum() / max(lengths.sum(), 1)])}


def _in_memory(parts: list[SpeechPart]) -> Speech:
    return Speech.join([speech for part in parts for speech in part.batches()])
