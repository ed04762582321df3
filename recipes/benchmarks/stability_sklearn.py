"""The plain script that `kaldi-stab stability --mixtures 6` is timed against: scikit-learn and the paper's equation 6.

Usage: stability_sklearn.py DATA CTM PHONES SPEAKERS TOKENS REPEATS, where the lists are comma-separated.
"""

import sys
from collections import defaultdict
from itertools import combinations, groupby, product
from pathlib import Path

import kaldiio
import numpy as np
from scipy.ndimage import correlate1d
from sklearn.mixture import GaussianMixture

SUBSETS, COMPONENTS, SAMPLES = 5, 6, 20_000
DELTA = np.arange(-2, 3) / 10


def read_tokens(data, ctm, phones):
    """Phone to speaker to a list of each token's frames, after mean subtraction and deltas."""
    speaker_of = dict(map(str.split, (data / "utt2spk").read_text().splitlines()))
    feats, cmvn = (kaldiio.load_scp(str(data / name)) for name in ("feats.scp", "cmvn.scp"))
    tokens = {phone: defaultdict(list) for phone in phones}
    for utt, rows in groupby(map(str.split, ctm.read_text().splitlines()), key=lambda row: row[0]):
        sums = cmvn[speaker_of[utt]][0]
        x = feats[utt] - sums[:-1] / sums[-1]
        x = np.hstack([x, *(correlate1d(x, w, axis=0, mode="nearest") for w in (DELTA, np.convolve(DELTA, DELTA)))])
        for _, _, start, seconds, label in rows:
            if (phone := label.split("_")[0]) in tokens:
                first = round(100 * float(start))
                tokens[phone][speaker_of[utt]].append(x[first : first + round(100 * float(seconds))])
    return tokens


def draw_subsets(by_speaker, speakers, tokens, rng):
    eligible = [own for own in by_speaker.values() if len(own) >= tokens]
    if len(eligible) < SUBSETS * speakers:
        return []
    chosen = rng.permutation(len(eligible))[: SUBSETS * speakers].reshape(SUBSETS, speakers)
    return [
        np.vstack([eligible[s][t] for s in subset for t in rng.permutation(len(eligible[s]))[:tokens]])
        for subset in chosen
    ]


def fit(frames):
    return GaussianMixture(COMPONENTS, covariance_type="diag").fit(frames)


def equation_6(first, second):
    terms = []
    for source, other in (first, second), (second, first):
        points = source.sample(SAMPLES // 2)[0]
        terms.append(np.exp((other.score_samples(points) - source.score_samples(points)) / 2))
    return 0.5 * np.mean(terms)


def main(data, ctm, phones, speakers, tokens, repeats):
    rng = np.random.default_rng(0)
    found = read_tokens(Path(data), Path(ctm), phones.split(","))
    for phone, s, n in product(found, map(int, speakers.split(",")), map(int, tokens.split(","))):
        bounds = []
        for _ in range(int(repeats)):
            models = [fit(frames) for frames in draw_subsets(found[phone], s, n, rng)]
            bounds += [equation_6(*pair) for pair in combinations(models, 2)]
        if bounds:
            print(phone, s, n, f"{np.mean(bounds):.4f}", f"{np.std(bounds):.4f}", sep="\t")


if __name__ == "__main__":
    main(*sys.argv[1:])
