"""The time of `plan`, against that of training its recognisers with Kaldi.

Usage: plan_speed.py CORPUS PILOT ALI WORK YARDSTICK

PILOT is a data directory of some of CORPUS/data/train, and ALI its alignment. `YARDSTICK CORPUS LIST --test DIR` trains
and tests a Kaldi system. It is timed on the sizes of one of plan's folds, which stands for the others. Both sides are
counted in seconds of one core.
"""

import json
import resource
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np

from kaldi_stab import api
from kaldi_stab.formats.kaldi.data_dir import read_data_dir


def core_seconds(*command):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(list(map(str, command)), check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def write_list(path, utts, durations, minutes):
    count = np.searchsorted(np.cumsum([durations[utt] for utt in utts]), 60 * minutes) + 1
    path.write_text("\n".join(utts[:count]) + "\n")
    return path


def main(corpus, pilot, ali, work, yardstick):
    work = Path(work).resolve()
    ours = core_seconds(sys.executable, "-m", "kaldi_stab", "plan", "--nj=1", pilot, ali, work / "plan")
    trials = json.loads((work / "plan/results.json").read_text())["tables"]["trials"]
    sizes = [minutes for fold, minutes in zip(trials["fold"], trials["minutes"], strict=True) if fold == 1]

    data = read_data_dir(Path(pilot))
    utts = np.random.default_rng(0).permutation(sorted(data.utt2spk)).tolist()
    test_minutes = min(8, sum(data.durations.values()) / 60 - max(sizes))
    api.subset(pilot, work / "test", utt_list=write_list(work / "list", utts[::-1], data.durations, test_minutes))
    one_fold = 0
    for minutes in sizes:
        listed = write_list(work / "list", utts, data.durations, minutes)
        one_fold += core_seconds(*shlex.split(yardstick), corpus, listed, "--test", work / "test")
    kaldi = one_fold * max(trials["fold"])
    print(f"plan: {ours:.1f} s. Kaldi: {one_fold:.0f} s a fold, so {kaldi:.0f} s. Ratio: {kaldi / ours:.0f}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
