"""What --disjoint-text gives up, and how well ages are covered: the first table of docs/splitting.md.

The alternative is a plain split, after which the shared sentences are dropped from train, or from test.
"""

import argparse
from pathlib import Path

import numpy as np

from kaldi_stab.corpus.load import load_corpus
from kaldi_stab.jobs.runner import Runner
from kaldi_stab.splitting.pool import make_pool
from kaldi_stab.splitting.profiles import profile_speakers
from kaldi_stab.splitting.split import LEFT_OUT, TRAIN, draw_parts, size_targets


def widest_gap(values: np.ndarray, drawn: np.ndarray) -> float:
    """The largest share of the speakers that lies in a range of values from which nobody was drawn."""
    present = np.unique(values[drawn])
    missed = values[~np.isin(values, present)]
    return np.bincount(np.searchsorted(present, missed), minlength=1).max() / len(values)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("ali", type=Path, metavar="ALI")
    parser.add_argument("--test", default="10%")
    parser.add_argument("--draws", type=int, default=30)
    args = parser.parse_args()

    corpus = load_corpus(args.data, args.ali)
    pool, profiles = make_pool(corpus, Runner()), profile_speakers(corpus, Runner())
    measures = profiles.measures.pooled(pool.group_of_speaker[pool.speaker_numbers(corpus.speakers)], pool.groups)
    targets, percent = size_targets(pool, {"test": args.test}), 100 * pool.corpus.seconds / pool.corpus.seconds.sum()
    ages, rows, gaps = pool.corpus.speaker_tables().get("spk2age"), [], []
    for seed in range(args.draws):
        plain, apart = (draw_parts(pool, measures, targets, seed, disjoint) for disjoint in (False, True))
        train, test = plain == TRAIN, plain == "test"
        shared = np.isin(pool.sentence_of, np.intersect1d(pool.sentence_of[train], pool.sentence_of[test]))
        rows.append(
            [percent[kind].sum() for kind in (shared & train, shared & test, apart == LEFT_OUT, apart == "test")]
        )
        if ages:
            gaps.append(widest_gap(np.array(ages, float), pool.corpus.speaker_of[test]))
    from_train, from_test, ours, size = np.mean(rows, axis=0)
    print(
        f"Percent of the speech given up: {from_train:.2f} by dropping from train, {from_test:.2f} by dropping from "
        f"test, and {ours:.2f} by --disjoint-text, whose test set has {size:.2f}."
    )
    if gaps:
        print(
            f"The widest range of ages with no test speaker: {np.mean(gaps):.1%} of speakers, at worst {max(gaps):.1%}."
        )


if __name__ == "__main__":
    main()
