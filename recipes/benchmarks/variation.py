"""How many planted faults `variation` ranks at the top: the table of docs/variation.md.

Each fault is given to 2% of the utterances, and counts as found if it is in the first 4% of outliers.tsv.
"""

import argparse
import shutil
import tempfile
from collections.abc import Collection
from pathlib import Path

import kaldiio
import numpy as np

from kaldi_stab import api

FAULTS = "other features", "30 ms late", "50 ms early", "100 ms late", "300 ms early", "louder"


def plant(data: Path, fault: str, utts: Collection[str], out: Path, rng: np.random.Generator) -> None:
    """Copies `data` to `out`, with the fault in the features of these utterances. Their lengths do not change."""
    shutil.copytree(data, out, ignore=shutil.ignore_patterns("*.ark"))
    features = dict(kaldiio.load_scp_sequential(str(data / "feats.scp")))
    matrices = list(features.values())
    for utt in utts:
        own = features[utt]
        if fault == "other features":
            others = [matrix for matrix in matrices if matrix is not own]
            features[utt] = np.resize(others[rng.integers(len(others))], own.shape)
        elif fault == "louder":
            features[utt] = own + 2 * own[:, 0].std() * np.eye(1, own.shape[1], dtype=own.dtype)
        else:
            # Moving the audio earlier leaves the alignment late.
            frames = int(fault.split()[0]) // 10 * (1 if fault.endswith("late") else -1)
            features[utt] = own[(np.arange(len(own)) + frames).clip(0, len(own) - 1)]
    kaldiio.save_ark(str(out / "feats.ark"), features, scp=str(out / "feats.scp"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, metavar="DATA", help="with frames every 10 ms")
    parser.add_argument("ali", type=Path, metavar="ALI")
    args = parser.parse_args()
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        clean = api.variation(args.data, args.ali, work / "out")
        print(*clean.summary[:-1], sep="\n")
        for fault in FAULTS:
            utts = sorted(clean.utterance_outliers.names)
            planted = sorted(rng.choice(utts, round(0.02 * len(utts)), replace=False).tolist())
            plant(args.data, fault, planted, work / "data", rng)
            found = api.variation(work / "data", args.ali, work / "out")
            top = found.utterance_outliers.names[: round(0.04 * len(utts))]
            ranked, flagged = np.isin(planted, top).mean(), np.isin(planted, found.exclude).mean()
            print(f"{fault}: of {len(planted)}, {ranked:.0%} are in the first 4% and {flagged:.0%} are flagged")
            shutil.rmtree(work / "data")


if __name__ == "__main__":
    main()
