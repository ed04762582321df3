"""`similarity` on random halves of one corpus's speakers, whose phones should each match themselves alone.

Usage: similarity.py DATA ALI [SPLITS]
"""

import sys
from itertools import compress
from pathlib import Path

import numpy as np

from kaldi_stab.corpus.load import load_corpus
from kaldi_stab.corpus.phone_classes import phone_classes
from kaldi_stab.corpus.sample import count_tokens
from kaldi_stab.corpus.units import find_units
from kaldi_stab.gaussians.bound import to_distance
from kaldi_stab.jobs.runner import Runner
from kaldi_stab.report.similarity import pair_columns
from kaldi_stab.stability.similarity import (
    MARGIN,
    PARTNER_MARGIN,
    SHAREABLE,
    accumulate_phones,
    compare,
    speaker_groups,
)

WELL_ATTESTED = 200  # tokens in each half


def main(data, ali, splits=30):
    corpus = load_corpus(Path(data), Path(ali))
    classes, shares, vowel_pairs, distances = phone_classes(list(compress(corpus.phones, corpus.is_speech))), [], 0, []
    for seed in range(int(splits)):
        in_first = np.random.default_rng(seed).permutation(len(corpus.speakers)) % 2 == 0
        halves = [corpus.take(side[corpus.speaker_of]) for side in (in_first, ~in_first)]
        groups = speaker_groups(*(half.speakers for half in halves))
        sides = [
            accumulate_phones(half, count_tokens(half, find_units(half), 0), groups, Runner(), 0) for half in halves
        ]
        pairs = pair_columns(compare(*sides, MARGIN, PARTNER_MARGIN))
        shareable, namesakes = pairs["verdict"] == SHAREABLE, pairs["phone1"] == pairs["phone2"]
        same = namesakes & (np.minimum(pairs["tokens1"], pairs["tokens2"]) >= WELL_ATTESTED)
        shares.append(shareable[same].mean())
        distances += list(to_distance(np.column_stack([pairs["bound"], pairs["sampling"]])[same]))
        vowels = [phone for phone, name in classes.items() if name == "vowels"]
        vowel_pairs += (
            shareable & ~namesakes & np.isin(pairs["phone1"], vowels) & np.isin(pairs["phone2"], vowels)
        ).sum()
    measured, sampling = np.mean(distances, 0)
    print(f"shareable with themselves: mean {np.mean(shares):.0%}, worst split {min(shares):.0%}")
    print(f"splits with 90% or more: {np.sum(np.array(shares) >= 0.9)} of {splits}")
    print(f"different vowels called shareable, in all splits: {vowel_pairs}")
    print(f"mean distance of a phone from itself: {measured:.3f} measured, {sampling:.3f} from sampling alone")


if __name__ == "__main__":
    main(*sys.argv[1:])
