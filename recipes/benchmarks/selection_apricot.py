"""The baseline for select: apricot's lazy greedy search on TF-IDF counts of triphones.

usage: selection_apricot.py DATA CTM PERCENT > UTT_LIST
"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from apricot import FeatureBasedSelection
from sklearn.feature_extraction.text import TfidfVectorizer

from kaldi_stab.formats.kaldi.data_dir import read_data_dir


def triphones(phones: list[str]) -> list[str]:
    return [" ".join(phones[i : i + 3]) for i in range(len(phones) - 2)]


def select_by_apricot(durations: dict[str, float], ctm: Path, seconds: float) -> list[str]:
    phones = defaultdict(list)
    with ctm.open() as lines:
        for utt, _, _, _, label in map(str.split, lines):
            if utt in durations:
                phones[utt].append(label.split("_")[0])
    utts = list(phones)
    counts = TfidfVectorizer(analyzer=triphones, norm=None).fit_transform(phones.values())
    cost = np.array([durations[utt] for utt in utts])
    search = FeatureBasedSelection(seconds / cost.mean(), concave_func="sqrt", optimizer="lazy")
    return [utts[row] for row in search.fit(counts, sample_cost=cost / cost.mean()).ranking]


if __name__ == "__main__":
    data, ctm, percent = sys.argv[1:]
    durations = read_data_dir(Path(data)).durations
    print(*select_by_apricot(durations, Path(ctm), sum(durations.values()) * float(percent) / 100), sep="\n")
