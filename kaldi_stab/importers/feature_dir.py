"""A new data directory, with its features, their CMVN statistics and ids in an order that Kaldi accepts."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from kaldi_stab.errors import InputError
from kaldi_stab.features.cmvn import cmvn_statistics
from kaldi_stab.formats.kaldi.ark import ArkWriter


def utterance_ids(names: Sequence[str], speakers: Sequence[str]) -> list[str]:
    """The names themselves if they sort as their speakers do, and otherwise each with its speaker in front.

    A hyphen joins the two, unless one speaker's id is another's plus a hyphen and more.
    """
    names = [name.replace("/", "-") for name in names]
    for joint in (None, "-", "--", "!"):
        ids = [f"{speaker}{joint}{name}" if joint else name for name, speaker in zip(names, speakers, strict=True)]
        if len(set(ids)) == len(ids) and [s for _, s in sorted(zip(ids, speakers, strict=True))] == sorted(speakers):
            return ids
    repeated = Counter(names).most_common(1)[0][0]
    raise InputError(f"No distinct id that Kaldi accepts can be made for {repeated}. Rename it, or list it only once.")


def write_feature_tables(
    stage: Path, out: Path, features: Iterable[tuple[str, np.ndarray]], utt2spk: Mapping[str, str]
) -> dict[str, dict[str, object]]:
    """Writes archives in `stage`. Gives feats.scp, cmvn.scp, utt2num_frames and utt2spk as they will be in `out`."""
    tables: dict[str, dict[str, object]] = {"feats.scp": {}, "utt2num_frames": {}, "utt2spk": {}}
    statistics: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(1))
    (stage / "data").mkdir()
    with ArkWriter(stage / "data/feats.ark", out / "data/feats.ark") as ark:
        for utt, frames in features:
            sums = cmvn_statistics(np.asfortranarray(frames))  # whose columns sum faster
            if not np.isfinite(sums).all():
                raise InputError(f"The features of {utt} hold NaN or infinity. Make them again, or leave it out.")
            speaker = tables["utt2spk"][utt] = utt2spk[utt]
            statistics[speaker] = statistics[speaker] + sums
            tables["feats.scp"][utt] = ark.write(utt, frames)
            tables["utt2num_frames"][utt] = len(frames)
    with ArkWriter(stage / "data/cmvn.ark", out / "data/cmvn.ark") as ark:
        tables["cmvn.scp"] = {speaker: ark.write(speaker, statistics[speaker]) for speaker in sorted(statistics)}
    return tables
