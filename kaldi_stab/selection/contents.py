"""What a subset holds, beside random draws that are made under the same limits."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from kaldi_stab.corpus.budget import Budget
from kaldi_stab.selection.candidates import Pool
from kaldi_stab.selection.choose import at_random, choose
from kaldi_stab.selection.clarity import Clarity
from kaldi_stab.selection.coverage import Triphones, phone_numbers

DRAWS = 5


@dataclass(frozen=True)
class Contents:
    """Of the originals, since a perturbed copy adds no speaker, sentence or phone."""

    seconds: float
    speakers: int
    effective_speakers: float  # one over the sum of their squared shares of the time
    sentences: int  # different ones
    phone_tokens: np.ndarray  # (phones,)
    triphones: int  # different ones
    speech_tokens: int
    speech_seconds: float
    clear_seconds: float  # 0 if that was not measured


@dataclass(frozen=True)
class Comparison:
    subset: Contents
    draws: list[Contents]


def compare_with_draws(
    pool: Pool,
    budgets: Sequence[Budget],
    kept: set[str],
    subsets: Sequence[set[str]],
    clarity: Clarity | None,
    seed: int,
) -> list[Comparison]:
    """One for each budget."""
    triphones = Triphones.of(pool.corpus.tokens, phone_numbers(pool.corpus))
    measure = partial(_measure, pool, triphones, clarity)
    draws = [choose(pool, budgets, kept, at_random(seed, 1 + draw), seed) for draw in range(DRAWS)]
    return [Comparison(measure(own), list(map(measure, drawn))) for own, *drawn in zip(subsets, *draws, strict=True)]


def _measure(pool: Pool, triphones: Triphones, clarity: Clarity | None, utts: set[str]) -> Contents:
    corpus, is_chosen = pool.corpus, pool.holds(utts)
    rows, text = np.flatnonzero(is_chosen), corpus.data.lenient_text
    by_speaker = np.bincount(corpus.speaker_of[rows], corpus.seconds[rows])
    return Contents(
        seconds=float(by_speaker.sum()),
        speakers=int(np.count_nonzero(by_speaker)),
        effective_speakers=float(by_speaker.sum() ** 2 / max(by_speaker @ by_speaker, 1e-9)),
        sentences=len({text.get(corpus.utts[row], "") for row in rows.tolist()} - {""}),
        phone_tokens=np.bincount(corpus.tokens.take(rows).phone, minlength=len(corpus.phones)),
        triphones=int(np.count_nonzero(triphones.totals(is_chosen))),
        speech_tokens=int(triphones.counts[rows].sum()),
        speech_seconds=float(triphones.speech_frames[rows].sum() * corpus.data.frame_shift) if corpus.aligned else 0,
        clear_seconds=float(clarity.clear[rows].sum()) if clarity else 0,
    )
