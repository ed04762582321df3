"""Keeps each sentence on one side of a split, and gives up as little speech as it can."""

import numpy as np

from kaldi_stab.corpus.sentences import NO_SENTENCE
from kaldi_stab.ragged import offsets_of
from kaldi_stab.splitting.balance import SharedText
from kaldi_stab.splitting.pool import SpeakerPool


def shared_text(pool: SpeakerPool, sizes: np.ndarray, free: np.ndarray) -> SharedText:
    """`sizes` is (utterances,), and 0 for those no longer in play. `free` are the groups that may be drawn, sorted."""
    rows = np.flatnonzero((sizes > 0) & (pool.sentence_of != NO_SENTENCE))
    sentences = len(sizes)  # no more than there are utterances
    keys, entry_of = np.unique(pool.group_of[rows] * sentences + pool.sentence_of[rows], return_inverse=True)
    group, sentence = np.divmod(keys, sentences)
    size = np.bincount(entry_of, sizes[rows]).astype(float)
    totals = np.bincount(sentence, size).astype(float)
    kept = (np.bincount(sentence)[sentence] > 1) & np.isin(group, free)
    counts = np.bincount(group[kept], minlength=pool.groups)[free]
    return SharedText(offsets_of(counts), sentence[kept], size[kept], totals)


def divide_sentences(
    sentence_of: np.ndarray, sizes: np.ndarray, drawn: np.ndarray, target: float, rng: np.random.Generator
) -> np.ndarray:
    """(utterances,) bool: whether each one's sentence goes to the side of the `drawn` utterances.

    That side takes the sentences of which it has the largest share, until it reaches its target.
    """
    has_text = sentence_of != NO_SENTENCE
    inside = np.bincount(sentence_of[has_text], (sizes * drawn)[has_text], len(sizes))
    outside = np.bincount(sentence_of[has_text], (sizes * ~drawn)[has_text], len(sizes))
    is_taken = (inside > 0) & (outside == 0)
    certain = inside[is_taken].sum() + sizes[drawn & ~has_text].sum()

    contested = rng.permutation(np.flatnonzero((inside > 0) & (outside > 0)))
    contested = contested[np.argsort(outside[contested] / inside[contested], kind="stable")]
    reached = certain + np.concatenate([[0], inside[contested].cumsum()])
    is_taken[contested[: np.abs(reached - target).argmin()]] = True
    return np.where(has_text, is_taken[sentence_of], drawn)
