"""The share of a reference's word boundaries that other phone CTMs place within 30 ms.

usage: align_boundaries.py REFERENCE.ctm ALIGNMENT...

A phone CTM gives its words by Kaldi's position suffixes. A folder gives its words.ctm.
"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

TOLERANCE = 0.0301


def word_edges(path: Path) -> dict[str, list[float]]:
    """Each utterance's word starts and ends, in order."""
    edges = defaultdict(list)
    for line in (path / "words.ctm" if path.is_dir() else path).read_text(encoding="utf-8").splitlines():
        utt, _, start, duration, label = line.split()[:5]
        if path.is_dir() or label.endswith(("_B", "_S")):
            edges[utt].append(float(start))
        if path.is_dir() or label.endswith(("_E", "_S")):
            edges[utt].append(float(start) + float(duration))
    return edges


def main() -> None:
    reference = word_edges(Path(sys.argv[1]))
    for path in map(Path, sys.argv[2:]):
        edges = word_edges(path)
        common = [utt for utt, times in reference.items() if len(edges.get(utt, ())) == len(times)]
        misses = np.concatenate([np.subtract(edges[utt], reference[utt]) for utt in common])
        within = np.mean(np.abs(misses) <= TOLERANCE)
        print(f"{path}: {within:.1%} within 30 ms, over {len(common):,} of {len(reference):,} utterances")


if __name__ == "__main__":
    main()
