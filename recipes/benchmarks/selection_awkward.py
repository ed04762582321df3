"""Makes an awkward corpus from a well-behaved one, for selection.py.

usage: selection_awkward.py CORPUS OUT

Six speakers keep all their speech, and the others under a minute each. A third of the speakers, in training and in dev,
get noise 5 to 15 dB below their speech. The features must be Kaldi's 13 MFCCs with --use-energy=false.
"""

import shutil
import sys
from collections import Counter
from pathlib import Path

import kaldiio
import numpy as np
from audit_faults import Utterance, read_corpus, with_noise, write_corpus

from kaldi_stab.formats.kaldi.data_dir import read_data_dir
from kaldi_stab.formats.kaldi.table import write_table
from kaldi_stab.formats.text import write_lines

TALKERS, OTHERS_FRAMES = 6, 6000


def uneven(corpus: dict[str, Utterance], rng: np.random.Generator) -> dict[str, Utterance]:
    frames = Counter[str]()
    for own in corpus.values():
        frames[own.speaker] += len(own.features)
    talkers, taken, kept = dict(frames.most_common(TALKERS)), Counter[str](), {}
    for utt in rng.permutation(sorted(corpus)).tolist():
        own = corpus[utt]
        if own.speaker in talkers or taken[own.speaker] + len(own.features) < OTHERS_FRAMES:
            taken[own.speaker] += len(own.features)
            kept[utt] = own
    return kept


def write_part(corpus: dict[str, Utterance], source: Path, out: Path, rng: np.random.Generator) -> None:
    speakers, statistics = sorted({own.speaker for own in corpus.values()}), {}
    decibels = {speaker: rng.uniform(5, 15) for speaker in rng.permutation(speakers)[::3].tolist()}
    for own in corpus.values():
        if own.speaker in decibels:
            own.features = with_noise(own.features, decibels[own.speaker], rng)
        frames = own.features.astype(float)
        sums = np.array([[*frames.sum(axis=0), len(frames)], [*(frames**2).sum(axis=0), 0]])
        statistics[own.speaker] = statistics.get(own.speaker, 0) + sums
    write_corpus(corpus, out)
    kaldiio.save_ark(str(out / "cmvn.ark"), dict(sorted(statistics.items())), scp=str(out / "cmvn.scp"))
    durations = read_data_dir(source).durations
    write_table(out / "utt2dur", {utt: durations[utt] for utt in corpus})


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    source, out = (Path(path).resolve() for path in sys.argv[1:])
    rng = np.random.default_rng(0)
    train = uneven(read_corpus(source / "data/train"), rng)
    write_part(train, source / "data/train", out / "data/train", rng)
    write_part(read_corpus(source / "data/dev"), source / "data/dev", out / "data/dev", rng)
    lines = (source / "train.ctm").read_text().splitlines()
    write_lines(out / "train.ctm", (line for line in lines if line.split()[0] in train))
    shutil.copyfile(source / "lexicon.txt", out / "lexicon.txt")
