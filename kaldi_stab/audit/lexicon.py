"""Words whose pronunciation hardly ever fits the audio."""

from dataclasses import dataclass

import numpy as np

from kaldi_stab.acoustic.corpus_text import CorpusText
from kaldi_stab.audit.hearing import Verdicts

_LEAST_TOKENS = 4
# A word is judged by its mean log-likelihood ratio of being wrong. The limit lies a little below even odds, since the
# model learns some of a common word's wrong pronunciation, and rises for a word that is heard only a few times.
_LIMIT, _LIMIT_FOR_ONE = -1.0, 4.0
_LARGEST_RATIO = 5  # of one token, so that one wrong transcript does not condemn its words
_LEAST_EXCESS = 2.5  # over the mean of all words


@dataclass(frozen=True)
class MisfitWord:
    word: str
    phones: tuple[str, ...]  # its likeliest pronunciation
    tokens: int
    bad_share: float
    example: int  # a row of the corpus


def find_misfit_words(text: CorpusText, verdicts: Verdicts) -> list[MisfitWord]:
    """The commonest first."""
    transcripts = text.transcripts.take(verdicts.rows)
    is_aligned = verdicts.is_aligned.repeat(transcripts.counts)
    word, ratios = transcripts.word[is_aligned], verdicts.word_ratios[is_aligned].clip(-_LARGEST_RATIO, _LARGEST_RATIO)
    row = verdicts.rows.repeat(transcripts.counts)[is_aligned]
    tokens = np.bincount(word, minlength=len(text.words))
    bad_shares = np.bincount(word, ratios > 0, len(text.words)) / tokens.clip(1)
    example = np.zeros(len(text.words), np.int64)
    example[word[ratios > 0]] = row[ratios > 0]

    means = np.bincount(word, ratios, len(text.words)) / tokens.clip(1)
    limits = np.maximum(_LIMIT + _LIMIT_FOR_ONE / np.sqrt(tokens.clip(1)), ratios.mean() + _LEAST_EXCESS)

    known, misfits = transcripts.pronunciations, []
    for w in np.flatnonzero((tokens >= _LEAST_TOKENS) & (means > limits) & ~text.is_unknown).tolist():
        first, end = known.phone_offsets[known.word_offsets[w] :][:2]
        phones = tuple(text.phones[phone] for phone in known.phone[first:end])
        misfits.append(MisfitWord(text.words[w], phones, int(tokens[w]), float(bad_shares[w]), int(example[w])))
    return sorted(misfits, key=lambda misfit: (-misfit.tokens, misfit.word))
