"""How well `audit` and Kaldi rank the clips that Common Voice's listeners rejected: docs/auditing.md.

WORK comes from audit_common_voice.py, and KALDI from audit_kaldi.sh. If find_bad_utts.sh covered only some of the
clips, every method is scored on those as well.
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from kaldi_stab import api
from kaldi_stab.formats.kaldi.table import read_ids, read_table


def top_precision(is_rejected: np.ndarray, scores: np.ndarray) -> float:
    """In the top 5%. Clips that tie for the last places share them."""
    count = round(0.05 * len(scores))
    last = np.sort(scores)[-count]
    above = scores > last
    return (is_rejected[above].sum() + (count - above.sum()) * is_rejected[scores == last].mean()) / count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", type=Path, metavar="WORK")
    parser.add_argument("kaldi", type=Path, metavar="KALDI")
    args = parser.parse_args()

    found = api.audit(args.work / "data", None, args.work / "audit", lexicon=args.work / "lexicon.txt")
    rejected, likelihood = set(read_ids(args.work / "rejected.txt")), read_table(args.kaldi / "likelihood.txt")
    edits = [line.split("\t")[:3] for line in (args.kaldi / "exp/bad/all_info.txt").read_text().splitlines()]
    methods = {
        "audit": found.scores,
        # A clip that Kaldi cannot align counts as the worst.
        "likelihood per frame": {utt: -float(likelihood.get(utt, -1e9)) for utt in found.scores},
        "find_bad_utts.sh, edits": {utt.strip(): int(count) for utt, count, _ in edits},
        "find_bad_utts.sh, edits per word": {utt.strip(): int(count) / int(words) for utt, count, words in edits},
    }
    for utts in sorted(found.scores), sorted(methods["find_bad_utts.sh, edits"]):
        is_rejected, is_flagged = np.isin(utts, list(rejected)), np.isin(utts, found.exclude)
        print(f"{len(utts)} clips, {is_rejected.sum()} rejected. audit flags {is_flagged[is_rejected].mean():.1%} of")
        print(f"those, and {is_flagged[~is_rejected].mean():.1%} of the rest.")
        for name, table in methods.items():
            if table.keys() >= set(utts):
                scores = np.array([table[utt] for utt in utts])
                area, precision = roc_auc_score(is_rejected, scores), top_precision(is_rejected, scores)
                print(f"  {name}: AUC {area:.3f}, precision in the top 5% {precision:.0%}")


if __name__ == "__main__":
    main()
