"""Transcripts that are spoilt on purpose, to learn how each kind of fault looks in this corpus."""

from dataclasses import replace

import numpy as np

from kaldi_stab.acoustic.phone_set import NOISE
from kaldi_stab.acoustic.transcripts import Transcripts
from kaldi_stab.ragged import offsets_of, ranges

WORDS_PER_WRONG_WORD = 10
_RARE_SHARE = 0.25
_MISSING_SHARES = 0.3, 0.6


def with_wrong_words(
    transcripts: Transcripts, stock: Transcripts, rng: np.random.Generator
) -> tuple[Transcripts, np.ndarray]:
    """About one word in ten, and one at least, gives way to one from `stock`. Also (running words,) which did."""
    counts = np.ceil(transcripts.counts / WORDS_PER_WRONG_WORD).astype(np.int64)
    utterance = np.repeat(np.arange(len(counts)), counts)
    places = transcripts.offsets[utterance] + rng.integers(transcripts.counts[utterance])
    word = transcripts.word.copy()
    running = _known_words(stock)
    # Most come as often as the corpus says them, which favours the short words that are hard to hear.
    common, rare = rng.choice(running, len(places)), rng.choice(np.unique(running), len(places))
    word[places] = np.where(rng.random(len(places)) < _RARE_SHARE, rare, common)
    return replace(transcripts, word=word), word != transcripts.word


def _known_words(transcripts: Transcripts) -> np.ndarray:
    """Words that the lexicon has, each as many times as the corpus says it."""
    known = transcripts.pronunciations
    is_known = known.phone[known.phone_offsets[known.word_offsets[:-1]]] > NOISE
    return transcripts.word[is_known[transcripts.word]]


def with_words_missing(transcripts: Transcripts, rng: np.random.Generator) -> tuple[Transcripts, np.ndarray]:
    """Each loses a run of words from its start, its end or its middle. Also (utterances,) which had any to lose."""
    counts = transcripts.counts
    lost = np.minimum(np.ceil(counts * rng.uniform(*_MISSING_SHARES, len(counts))), counts - 1).astype(np.int64).clip(0)
    skipped = np.rint((counts - lost) * rng.choice([0, 0, 0.5, 1, 1], len(counts))).astype(np.int64)
    word = np.delete(transcripts.word, ranges(transcripts.offsets[:-1] + skipped, lost))
    return replace(transcripts, offsets=offsets_of(counts - lost), word=word), lost > 0


def with_other_transcripts(
    transcripts: Transcripts, stock: Transcripts, rng: np.random.Generator
) -> tuple[Transcripts, np.ndarray]:
    """Each gets one of `stock` of about its own length, which is the hard case. Also (utterances,) which changed."""
    order = np.argsort(stock.counts + rng.random(len(stock.counts)))
    wanted = transcripts.counts * rng.uniform(0.7, 1.3, len(transcripts.counts))
    nearest = stock.counts[order][np.searchsorted(stock.counts[order], np.rint(wanted)).clip(max=len(order) - 1)]
    first, end = (np.searchsorted(stock.counts[order], nearest, side) for side in ("left", "right"))
    others = stock.take(order[rng.integers(first, end)])
    sentences = (np.split(each.word, each.offsets[1:-1]) for each in (transcripts, others))
    return others, ~np.array(list(map(np.array_equal, *sentences)))
