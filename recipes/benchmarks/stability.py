"""Six-component grids beside a plain scikit-learn script: whole-command time, held-out likelihood, sampling error.

Usage: stability.py DATA CTM [PHONES SPEAKERS TOKENS REPEATS]
"""

import sys
import tempfile
from itertools import permutations, product
from pathlib import Path

import numpy as np
import stability_sklearn as baseline
from timing import measure

from kaldi_stab.gaussians.em import fit_mixture
from kaldi_stab.gaussians.mixture import Mixture, normalise
from kaldi_stab.gaussians.sampled_bound import pooled_bounds
from kaldi_stab.stability.grid import DesignGrid

RERUNS = 12


def quality(subsets, rng):
    """Ours and theirs: log-likelihood per frame on the other subsets, and one bound's deviation over reruns."""
    pooled = np.vstack(subsets)
    mean, scale = pooled.mean(0), pooled.std(0)
    standard = [((frames - mean) / scale).astype(np.float32) for frames in subsets]
    fitted = [baseline.fit(frames) for frames in subsets]
    theirs = [Mixture(g.weights_, (g.means_ - mean) / scale, g.covariances_ / scale**2) for g in fitted]
    ours = [fit_mixture(frames, baseline.COMPONENTS, False, rng) for frames in standard]
    held_out = [
        np.mean([normalise(models[i].log_joint(standard[j]))[1].mean() for i, j in permutations(range(len(ours)), 2)])
        for models in (ours, theirs)
    ]
    reruns = [
        (pooled_bounds(theirs, DesignGrid.precision, rng).bounds[0], baseline.equation_6(*fitted[:2]))
        for _ in range(RERUNS)
    ]
    return *held_out, *np.var(reruns, 0, ddof=1)


def main(data, ctm, phones="AH,IH,N,L,R,D,T,P,Z,S", speakers="2,4,6", tokens="10,30,100", repeats="3"):
    with tempfile.TemporaryDirectory() as out:
        grid = "--phones", phones, "--speakers", speakers, "--tokens", tokens, "--repeats", repeats
        ours = measure("kaldi-stab", "stability", "--mixtures", baseline.COMPONENTS, *grid, data, ctm, out)
    theirs = measure(sys.executable, baseline.__file__, data, ctm, phones, speakers, tokens, repeats)
    print(f"kaldi-stab {ours}; scikit-learn {theirs}: {theirs.seconds / ours.seconds:.1f} times as fast", flush=True)

    rng, found = np.random.default_rng(0), baseline.read_tokens(Path(data), Path(ctm), phones.split(","))
    cells = product(found.values(), [int(speakers.split(",")[-1])], map(int, tokens.split(",")))
    results = np.mean([quality(subsets, rng) for cell in cells if (subsets := baseline.draw_subsets(*cell, rng))], 0)
    print(f"held-out log-likelihood per frame, ours less scikit-learn's: {results[0] - results[1]:+.3f}")
    print(f"deviation of a bound over reruns: ours {results[2] ** 0.5:.4f}, equation 6 {results[3] ** 0.5:.4f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
