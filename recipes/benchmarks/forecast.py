"""How well a pilot forecasts a design that the whole corpus can measure.

Usage: forecast.py DATA ALI --design 80 10 [--pilot-speakers 30] [--pilot-tokens 20] [--running] [--pilots 100]

Each pilot is some random speakers, or some of each speaker's tokens: drawn at random, or with --running the first ones
from a random utterance on. Prints the error of the distance -ln(2 × bound) and the coverage of its 90% interval.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from kaldi_stab.corpus.load import load_corpus
from kaldi_stab.corpus.sample import count_tokens, sample_tokens
from kaldi_stab.corpus.units import find_units
from kaldi_stab.gaussians.bound import to_distance
from kaldi_stab.jobs.runner import Runner
from kaldi_stab.ragged import offsets_of
from kaldi_stab.stability.components import estimate_components
from kaldi_stab.stability.grid import DesignGrid
from kaldi_stab.stability.subsets import SubsetModels
from kaldi_stab.stability.variability import JACKKNIFE_GROUPS, Variability


def measured_bound(sample, speakers, tokens):
    grid = DesignGrid((speakers,), (tokens,), subsets=2, repeats=3000)
    return np.concatenate(list(SubsetModels(sample, grid, 0).closed_form(tokens, np.array([speakers]))), 1).mean()


def cut_pilot(sample, ranks, most_tokens, running, rng):
    """The pilot's speakers take the ranks from 0 up."""
    new_rank = {rank: place for place, rank in enumerate(ranks)}
    kept = {}
    for rank, own in zip(sample.ranks, np.split(np.arange(len(sample.sums)), sample.offsets[1:-1]), strict=True):
        if rank in new_rank:
            own, utterance = rng.permutation(own), sample.utterance
            if running:
                own = own[np.argsort((utterance[own] - utterance[own[0]]) % (utterance.max() + 1), kind="stable")]
            kept[new_rank[rank]] = own[:most_tokens]
    tokens, offsets = np.concatenate(list(kept.values())), offsets_of([len(own) for own in kept.values()])
    parts = {"utterance": sample.utterance[tokens], "sums": sample.sums[tokens]}
    return replace(sample, ranks=np.array(list(kept)), offsets=offsets, **parts)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("ali", type=Path)
    parser.add_argument("--design", type=int, nargs=2, required=True, metavar=("SPEAKERS", "TOKENS"))
    parser.add_argument("--pilot-speakers", type=int)
    parser.add_argument("--pilot-tokens", type=int)
    parser.add_argument("--running", action="store_true")
    parser.add_argument("--pilots", type=int, default=100)
    args = parser.parse_args()
    speakers, tokens = args.design
    corpus = load_corpus(args.data, args.ali)
    counts = count_tokens(corpus, find_units(corpus), 0)
    quota = counts.tokens * ((counts.tokens >= tokens).sum(0) >= 2 * speakers)
    samples = [sample for part in sample_tokens(corpus, counts, quota, Runner(), 0) for sample in part]
    truths = [measured_bound(sample, speakers, tokens) for sample in samples]
    errors, covered = [], []
    for number in range(args.pilots):
        rng = np.random.default_rng(number)
        ranks = rng.permutation(len(counts.speakers))[: args.pilot_speakers]
        for sample, truth in zip(samples, truths, strict=True):
            pilot = cut_pilot(sample, ranks, args.pilot_tokens, args.running, rng)
            estimates = estimate_components(pilot, min(JACKKNIFE_GROUPS, len(ranks)), number)
            band = Variability(sample.name, estimates, 1).by_tokens.band(speakers, tokens)
            errors.append(to_distance(band.bound) / to_distance(truth) - 1)
            covered.append(band.low <= truth <= band.high)
    print(f"phones: {' '.join(sample.name for sample in samples)}")
    print(f"median error {np.median(np.abs(errors)):.1%}, bias {np.mean(errors):+.1%}, coverage {np.mean(covered):.0%}")


if __name__ == "__main__":
    main()
