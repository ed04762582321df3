"""The forecast bound of training subsets against their phone error.

Usage: forecast_errors.py PHONE_ERROR CORPUS WORK SPEAKERS, with SPEAKERS such as 2,4,8,16,32.

CORPUS holds data/train and train.ctm. `PHONE_ERROR CORPUS LIST` trains on a list of utterances and prints JSON with
its `seconds` and `phone_error`. Results are kept in WORK, so a second run trains nothing.
"""

import json
import subprocess
import sys
from itertools import product
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

from kaldi_stab import api
from kaldi_stab.formats.kaldi.data_dir import read_data_dir
from kaldi_stab.gaussians.bound import to_distance

MINUTES, DRAWS = (4, 8, 16, 32, 64), 2


def draw_subset(data, speakers, minutes, draw):
    """Random speakers take turns to give an utterance. None if they run out, or if some get no turn."""
    rng, by_speaker = np.random.default_rng([speakers, minutes, draw]), {}
    for utt in sorted(data.utt2spk):
        by_speaker.setdefault(data.utt2spk[utt], []).append(utt)
    queues = [rng.permutation(by_speaker[name]).tolist() for name in rng.permutation(sorted(by_speaker))[:speakers]]
    turns = [queue[i] for i in range(max(map(len, queues))) for queue in queues if i < len(queue)]
    count = np.searchsorted(np.cumsum([data.durations[utt] for utt in turns]), 60 * minutes) + 1
    return turns[:count] if speakers <= count <= len(turns) else None


def main(phone_error, corpus, work, speaker_counts):
    corpus, work = Path(corpus), Path(work).resolve()
    work.mkdir(parents=True, exist_ok=True)
    data, runs = read_data_dir(corpus / "data/train"), []
    for draw, minutes, speakers in product(range(DRAWS), MINUTES, map(int, speaker_counts.split(","))):
        if utts := draw_subset(data, speakers, minutes, draw):
            listed = work / f"{corpus.name}-{speakers}-{minutes}-{draw}.list"
            if not (saved := listed.with_suffix(".json")).exists():
                listed.write_text("\n".join(utts) + "\n")
                saved.write_bytes(subprocess.check_output([phone_error, corpus, listed]))
            result = json.loads(saved.read_text())
            runs.append((speakers, result["seconds"] / 60 / speakers, minutes, result["phone_error"]))
    speakers, each, minutes, errors = map(np.array, zip(*runs, strict=True))
    found = api.plan(data.path, corpus / "train.ctm", work / "plan", speakers=speakers.tolist(), minutes=each.tolist())
    overall = {(row.speakers, row.minutes): row.bound for row in found.forecast_minutes if row.phone == "overall"}
    bounds = np.array([overall[size] for size in zip(speakers, each, strict=True)])

    print("speakers", "minutes", "forecast", "phone_error", sep="\t")
    for s, m in sorted({*zip(speakers, minutes, strict=True)}):
        same = (speakers == s) & (minutes == m)
        print(s, m, f"{bounds[same].mean():.3f}", f"{errors[same].mean():.1f}", sep="\t")
    sizes = {"forecast": bounds, "minutes": minutes, "speakers": speakers}
    print(f"Rank correlation with phone error over {len(runs)} subsets:")
    print(", ".join(f"{name} {spearmanr(size, errors)[0]:.3f}" for name, size in sizes.items()))
    slope, floor = np.polyfit(to_distance(bounds[bounds > 0.4]), errors[bounds > 0.4], 1)
    print(f"Above a bound of 0.4, phone error is about {floor:.1f} + {slope:.0f} × distance.")


if __name__ == "__main__":
    main(*sys.argv[1:])
