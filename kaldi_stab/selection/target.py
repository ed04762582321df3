"""Adapts a survey to a small sample of the intended users.

A few minutes of speech cannot fix thousands of Gaussians, but can say which of the corpus's speakers are like them.
"""

from dataclasses import replace

import numpy as np

from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.corpus.shard import Shard
from kaldi_stab.corpus.tokens import STATES
from kaldi_stab.errors import InputError
from kaldi_stab.jobs.runner import Runner
from kaldi_stab.jobs.store import Arrays
from kaldi_stab.selection.acoustic_units import AcousticUnits, UnitSums, sum_owners
from kaldi_stab.selection.survey import Scope, Survey, add_up, recognise_batch, survey_corpus

NEAREST_SHARE = 0.4  # of the corpus's duration
_EMPHASIS = 0.7  # how far the phones' weights move from the corpus's toward the target's
_MOST_RATIO = 10
_PRIOR_FRAMES = 30
_SPEAKER_SECONDS = 90  # enough to tell what a speaker is like
_TARGET_SECONDS = 2 * 3600


def survey_for_target(
    corpus: Corpus, survey: Survey, target: Corpus, scope: Scope, runner: Runner, seed: int
) -> Survey:
    """A survey of the speakers who differ from the corpus in the way that the target does, and of its phones."""
    counts, offset = _measure(target, corpus, survey, runner, seed)
    likeness = _speaker_likeness(corpus, survey, offset, runner, seed)
    rows = np.unique(corpus.source_of)
    rows = rows[np.argsort(-likeness[corpus.speaker_of[rows]], kind="stable")]
    ends = corpus.seconds[rows].cumsum()
    nearest = survey_corpus(corpus, rows[: ends.searchsorted(NEAREST_SHARE * ends[-1]) + 1], scope, runner, seed)
    return _emphasise(nearest, np.bincount(survey.units.state // STATES, counts))


def _emphasise(survey: Survey, wanted: np.ndarray) -> Survey:
    """Makes each speech phone count more nearly as it does in `wanted` (model phones,), the target's frames."""
    phone = survey.units.state // STATES
    found = np.bincount(phone, survey.counts)
    ratio = wanted[1:] / max(wanted[1:].sum(), 1) * found[1:].sum() / found[1:].clip(1)
    factor = np.r_[1, 1 + _EMPHASIS * (ratio.clip(max=_MOST_RATIO) - 1)][phone]
    scaled = {name: factor * getattr(survey, name) for name in ("counts", "weight_slope", "confusion")}
    return replace(survey, slope=factor[:, None] * survey.slope, **scaled)


def _measure(
    target: Corpus, corpus: Corpus, survey: Survey, runner: Runner, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """The target's frames in each unit (units,), and its offset from the corpus there (units, width)."""
    units = survey.units
    if target.aligned:
        numbers = dict(zip(corpus.phones, units.model_phone.tolist(), strict=True))
        speech = [phone for phone, spoken in zip(target.phones, target.is_speech, strict=True) if spoken]
        if len(unknown := [phone for phone in speech if phone not in numbers]) > len(speech) / 2:
            raise InputError(
                f"--target-ali has phones such as {unknown[0]} that ALI lacks. Leave it out, or join the two sets "
                "with --phone-map."
            )
        units = replace(units, model_phone=np.array([numbers.get(phone, 0) for phone in target.phones]))
    order = np.random.default_rng([seed, 3]).permutation(len(target.utts))
    rows = np.sort(order[: target.seconds[order].cumsum().searchsorted(_TARGET_SECONDS) + 1])
    follows = survey.follows[:0] if target.aligned else survey.follows
    tasks = [(shard, units, follows) for shard in target.shards(rows)]
    total = add_up(runner.map("Reading the target", _sum_target, tasks))
    counts = total["counts"][:, None]
    return total["counts"], (total["sums"] - counts * survey.centre) / (counts + _PRIOR_FRAMES)


def _sum_target(task: tuple[Shard, AcousticUnits, np.ndarray]) -> Arrays:
    """With a bigram, the recogniser stands in for the alignment."""
    shard, units, follows = task
    sums = UnitSums(units, shard.stored.num_frames.sum(keepdims=True))
    for batch in shard.batches():
        heard = [part[2].argmax(axis=1) for part in recognise_batch(batch, units, follows)] if len(follows) else None
        sums.add(batch, 0 * batch.rows, np.concatenate(heard, dtype=np.int32) if heard else None)
    return sums.totals()


def _speaker_likeness(corpus: Corpus, survey: Survey, offset: np.ndarray, runner: Runner, seed: int) -> np.ndarray:
    """(speakers,) how far each one's speech frames lie, on average, in the direction of `offset`."""
    rows = np.random.default_rng([seed, 4]).permutation(np.unique(corpus.source_of))
    rows = rows[np.argsort(corpus.speaker_of[rows], kind="stable")]
    speaker, before = corpus.speaker_of[rows], corpus.seconds[rows].cumsum() - corpus.seconds[rows]
    shards = corpus.shards(np.sort(rows[before - before[speaker.searchsorted(speaker)] < _SPEAKER_SECONDS]))
    direction = (offset * survey.is_speech[:, None]).astype(np.float32)
    tasks = [(shard, survey, direction) for shard in shards]
    products, frames = np.hstack([result["sums"] for result in runner.map("Comparing speakers", _project, tasks)])
    speaker, count = corpus.speaker_of[np.concatenate([shard.rows for shard in shards])], len(corpus.speakers)
    return np.bincount(speaker, products, count) / (np.bincount(speaker, frames, count) + _PRIOR_FRAMES)


def _project(task: tuple[Shard, Survey, np.ndarray]) -> Arrays:
    """(2, utterances): the sum of the speech frames' products with `direction`, and their count."""
    shard, survey, direction = task
    sums = sum_owners(shard, np.arange(len(shard.rows)), survey.units, survey.centre.astype(np.float32))
    used = slice(sums.offsets[-1])
    unit = sums.unit[used]
    entries = np.einsum("ew,ew->e", sums.sums[used], direction[unit]), sums.count[used] * survey.is_speech[unit]
    return {"sums": np.add.reduceat(entries, sums.offsets[:-1], axis=1)}
