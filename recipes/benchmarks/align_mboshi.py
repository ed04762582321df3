"""Compares an alignment of Mboshi by letters with the forced alignment that comes with the corpus.

usage: align_mboshi.py ALI_FOLDER REFERENCE_FOLDER

The reference has a file for each utterance, with a letter, its start and its end on each line. It leaves out elided
vowels, so starts are compared in the runs of three letters or more that both have, whatever their tones.
"""

import sys
import unicodedata
from collections import defaultdict
from difflib import SequenceMatcher
from pathlib import Path

import numpy as np


def toneless(letter: str) -> str:
    return unicodedata.normalize("NFD", letter.casefold())[0]


def main() -> None:
    ours = defaultdict(list)
    for line in Path(sys.argv[1], "phones.ctm").read_text(encoding="utf-8").splitlines():
        utt, _, start, _, letter = line.split()
        if letter not in ("SIL", "SPN"):
            ours[utt].append((toneless(letter), float(start)))
    misses = []
    for path in Path(sys.argv[2]).iterdir():
        lines = [line.split() for line in path.read_text(encoding="utf-8").splitlines() if line.strip()]
        theirs = [(toneless(letter), float(start)) for letter, start, _ in lines if letter != "SIL"]
        own = ours[path.stem]
        matcher = SequenceMatcher(None, [letter for letter, _ in own], [letter for letter, _ in theirs], autojunk=False)
        for here, there, size in matcher.get_matching_blocks():
            if size >= 3:
                misses += [own[here + step][1] - theirs[there + step][1] for step in range(size)]
    offset = np.median(misses)
    within = np.mean(np.abs(misses - offset) <= 0.0301)
    print(f"{len(misses):,} letters. Ours lie {offset:+.3f} s from the reference; less that, {within:.1%} within 30 ms")


if __name__ == "__main__":
    main()
