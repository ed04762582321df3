"""The utterances of recordings that have TextGrids: each speaker's speech between pauses."""

import math
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kaldi_stab.errors import InputError
from kaldi_stab.formats.alignment import Level
from kaldi_stab.formats.file_names import keys_of, path_endings
from kaldi_stab.notes import Notes

_LONGEST_UNCUT = 60.0  # seconds; a longer recording is cut at its pauses
_PAUSE = 0.5  # the shortest pause to cut at
_MARGIN = 0.1  # of each pause, kept on either side of the speech
# Not noises or unknown words, which belong inside an utterance.
_PAUSES = ("sp", "sil", "SIL", "!SIL", "h#", "<p:>", "<p>", "#SIL#", "{SL}", "<sil>", "<eps>", "<s>", "</s>")


class Stretch(NamedTuple):
    speaker: str = ""  # if the tier names one
    start: float = 0.0
    end: float = math.inf
    text: str = ""
    tier_index: int = 0  # among the file's speakers, in the order of their tiers
    tier_count: int = 1

    @property
    def stereo_channel(self) -> int:
        """The Montreal Forced Aligner puts the second half of a stereo file's speakers on the second channel."""
        return int(self.tier_index >= self.tier_count / 2)


def textgrid_stretches(
    folder: Path, grids: list[str], files: list[str], tier: str | None, notes: Notes
) -> dict[str, list[Stretch]]:
    """The utterances of each audio file that has a TextGrid among `grids`, which are paths within `folder`."""
    from kaldi_stab.formats.praat.tiers import read_textgrids

    by_key = dict(zip(keys_of(grids), grids, strict=True))
    pairs = {file: folder / by_key[key] for file in files for key in path_endings(file) if key in by_key}
    if not pairs:
        raise InputError(f"No TextGrid has the name of an audio file: compare {grids[0]} with {files[0]}. Rename them.")
    if lone := [file for file in files if file not in pairs]:
        notes.add("Audio files with no TextGrid, taken whole", lone[0], len(lone))
    stretches: dict[str, list[Stretch]] = defaultdict(list)
    for batch in read_textgrids(list(pairs.values()), list(pairs), tier, Notes()):
        tier_counts = Counter(batch.keys)
        tiers_seen: Counter[str] = Counter()
        phones = batch.phones.where(~batch.phones.has_label(*_PAUSES))
        words = batch.words and batch.words.where(~batch.words.has_label(*_PAUSES))
        for entry, (file, speaker, (_, last)) in enumerate(zip(batch.keys, batch.tracks, batch.spans(), strict=True)):
            is_whole = tier_counts[file] == 1 and last <= _LONGEST_UNCUT
            spans = [(0.0, math.inf)] if is_whole else _speech(phones.take(np.array([entry])), last)
            stretches[file] += [
                Stretch(speaker, start, end, _text(words, entry, start, end), tiers_seen[file], tier_counts[file])
                for start, end in spans
            ]
            tiers_seen[file] += 1
    if silent := [file for file, own in stretches.items() if not own]:
        notes.add("Audio files whose TextGrid holds no speech, skipped", silent[0], len(silent))
    return stretches


def _speech(phones: Level, last: float) -> list[tuple[float, float]]:
    """One speaker's stretches between pauses, in whole hundredths of a second."""
    if not len(phones.start):
        return []
    reached = np.maximum.accumulate(phones.end)
    breaks = np.flatnonzero(phones.start[1:] - reached[:-1] >= _PAUSE)
    start = np.maximum(phones.start[np.append(0, breaks + 1)] - _MARGIN, 0).round(2)
    end = np.minimum(reached[np.append(breaks, -1)] + _MARGIN, last).round(2)
    return [(low, high) for low, high in zip(start.tolist(), end.tolist(), strict=True) if low < high]


def _text(words: Level | None, entry: int, start: float, end: float) -> str:
    if words is None:
        return ""
    rows = slice(*words.offsets[entry : entry + 2])
    middle = (words.start[rows] + words.end[rows]) / 2
    spoken = words.label[rows][(start <= middle) & (middle < end)]
    return " ".join(" ".join(words.symbols[label] for label in spoken).split())
