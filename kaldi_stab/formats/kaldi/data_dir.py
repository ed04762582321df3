"""Reading Kaldi data directories."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cached_property
from pathlib import Path
from statistics import median
from typing import NamedTuple, TypeVar

from kaldi_stab.errors import InputError
from kaldi_stab.formats.kaldi.table import read_table
from kaldi_stab.formats.text import numbered_lines, read_text

Value = TypeVar("Value")
FIX = "Run utils/fix_data_dir.sh on the directory."
DEFAULT_FRAME_SHIFT = 0.01
SIMULATED = "simulated"  # a file that labels a corpus, and every report on it, as not real speech
_ROUND_FRAME_SHIFTS = (0.005, 0.008, 0.01, 0.0125, 0.016, 0.02, 0.025, 0.03, 0.04)
# The standard tables whose names do not begin with the kind of their keys.
_KEY_KINDS = {
    "text": "utt",
    "feats.scp": "utt",
    "vad.scp": "utt",
    "segments": "utt",
    "cmvn.scp": "spk",
    "wav.scp": "reco",
}
_VALIDATED = {
    *_KEY_KINDS,
    *("utt2spk", "utt2dur", "utt2num_frames", "utt2lang", "utt2uniq", "utt2warp"),
    *("spk2gender", "spk2warp", "reco2dur", "reco2file_and_channel"),
}
_BACKUP_SUFFIXES = ("~", ".bak", ".backup", ".old", ".orig", ".tmp", ".swp", ".gz")


class Segment(NamedTuple):
    recording: str
    start: float
    end: float


def key_kind(name: str) -> str | None:
    """Whether a file of this name is a table keyed by "utt", "spk" or "reco"."""
    kind, _, rest = name.partition("2")
    if kind in ("utt", "spk", "reco") and rest and not name.endswith(_BACKUP_SUFFIXES):
        return kind
    return _KEY_KINDS.get(name)


def keys_by_kind(utt2spk: Mapping[str, object], recording_of: Mapping[str, str] | None) -> dict[str, set[str]]:
    """The keys of each `key_kind` that these utterances use. Without segments, an utterance is its own recording."""
    recordings = {recording_of[utt] for utt in utt2spk} if recording_of else set(utt2spk)
    return {"utt": set(utt2spk), "spk": set(map(str, utt2spk.values())), "reco": recordings}


def _seconds(text: str) -> float:
    if not 0 < (value := float(text)) < math.inf:
        raise ValueError(text)
    return value


def _segment(text: str) -> Segment:
    recording, start, end, *_channel = text.split()
    if not 0 <= float(start) < _seconds(end):
        raise ValueError(text)
    return Segment(recording, float(start), float(end))


class DataDir:
    """A data directory whose tables are read when first used."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._tables: dict[str, dict[str, str] | None] = {}

    def table(self, name: str) -> dict[str, str] | None:
        if name not in self._tables:
            path = self.path / name
            allow_empty = name == "text" or name not in _VALIDATED
            self._tables[name] = read_table(path, allow_empty=allow_empty) if path.is_file() else None
        return self._tables[name]

    def table_names(self, prefix: str = "") -> list[str]:
        """The tables present, without spk2utt, which is derived."""
        names = (path.name for path in self.path.iterdir() if path.is_file())
        return sorted(name for name in names if key_kind(name) and name.startswith(prefix) and name != "spk2utt")

    def require(self, name: str, keys: Iterable[str]) -> dict[str, str]:
        """A table that must exist and hold these keys."""
        table = self.table(name)
        if table is None:
            remedy = "Run steps/make_mfcc.sh, or kaldi-stab import-audio." if name == "feats.scp" else "Add it."
            raise InputError(f"{self.path / name} does not exist. {remedy}")
        if missing := [key for key in keys if key not in table]:
            raise InputError(f"{self.path / name} has no line for {missing[0]} ({len(missing)} missing in all). {FIX}")
        return table

    @cached_property
    def utt2spk(self) -> dict[str, str]:
        table = self.table("utt2spk")
        if not table:
            raise InputError(f"{self.path} is not a Kaldi data directory: its utt2spk is missing or empty.")
        if bad := next((utt for utt, speaker in table.items() if len(speaker.split()) > 1), None):
            raise InputError(f"{self.path / 'utt2spk'}: {bad} has more than one speaker. Ids cannot hold spaces.")
        return table

    @cached_property
    def segments(self) -> dict[str, Segment] | None:
        return self._parsed("segments", _segment, "a recording, a start and a later end, in seconds")

    @cached_property
    def num_frames(self) -> dict[str, int]:
        if (counts := self._parsed("utt2num_frames", int, "a whole number of frames")) is not None:
            return counts
        return self._count_frames(self.utt2spk)

    @cached_property
    def durations(self) -> dict[str, float]:
        """Seconds, with no audio read."""
        return self._stated_durations or {utt: count * self.frame_shift for utt, count in self.num_frames.items()}

    @cached_property
    def frame_shift(self) -> float:
        """From the frame_shift file, else from durations over frame counts, else Kaldi's default."""
        path = self.path / "frame_shift"
        if path.is_file():
            text = read_text(path).strip()
            try:
                if _seconds(text) < 1:
                    return float(text)
            except ValueError:
                pass
            raise InputError(f"{path}: {text[:40]!r} is not a frame shift. Write it in seconds, such as 0.01.")
        durations = self._stated_durations
        if not durations or self.table("feats.scp") is None:
            return DEFAULT_FRAME_SHIFT
        # The analysis window costs each utterance a frame or two, which matters least in the longest.
        longest = sorted(durations, key=durations.__getitem__)[-10:]
        return round_frame_shift(median(durations[u] / (n + 1) for u, n in self._count_frames(longest).items()))

    def subset_keys(self, utts: Collection[str]) -> dict[str, set[str]]:
        recording_of = {utt: self.segments[utt].recording for utt in utts} if self.segments else None
        return keys_by_kind({utt: self.utt2spk[utt] for utt in utts}, recording_of)

    def subset_tables(self, utts: Collection[str]) -> dict[str, dict[str, str]]:
        """Every table, cut to these utterances and their speakers and recordings."""
        keys = self.subset_keys(utts)
        tables = {}
        for name in self.table_names():
            wanted = keys[key_kind(name) or ""]
            # Kaldi rejects gaps in its own tables; those that users add may have them.
            table = self.require(name, sorted(wanted)) if name in _VALIDATED else self.table(name) or {}
            tables[name] = {key: table[key] for key in wanted if key in table}
        return tables

    def stm_lines(self, recordings: Collection[str]) -> list[str]:
        """The comments of stm and its lines for these recordings, which it may name by file."""
        files = self.table("reco2file_and_channel") or {}
        channels = {tuple(files[recording].split()) for recording in recordings if recording in files}
        return [
            line
            for _, line in numbered_lines(self.path / "stm")
            if line.startswith(";;") or line.split()[0] in recordings or tuple(line.split()[:2]) in channels
        ]

    @cached_property
    def _stated_durations(self) -> dict[str, float] | None:
        stated = self._parsed("utt2dur", _seconds, "a positive number of seconds")
        if stated is None and self.segments is not None:
            return {utt: segment.end - segment.start for utt, segment in self.segments.items()}
        return stated

    def _count_frames(self, utts: Collection[str]) -> dict[str, int]:
        from kaldi_stab.formats.kaldi.ark import MatrixReader

        scp = self.require("feats.scp", utts)
        with MatrixReader(self.path / "feats.scp") as reader:
            return {utt: reader.count_rows(utt, scp[utt]) for utt in utts}

    def _parsed(self, name: str, parse: Callable[[str], Value], expected: str) -> dict[str, Value] | None:
        if self.table(name) is None:
            return None
        table, parsed = self.require(name, self.utt2spk), {}
        for utt in self.utt2spk:
            try:
                parsed[utt] = parse(table[utt])
            except ValueError:
                raise InputError(f"{self.path / name}: {utt} has {table[utt][:60]!r}. Give {expected}.") from None
        return parsed


def round_frame_shift(estimate: float) -> float:
    """The usual frame shift that an estimate is near, or the estimate to two figures."""
    nearest = min(_ROUND_FRAME_SHIFTS, key=lambda shift: abs(shift - estimate))
    return nearest if abs(estimate / nearest - 1) < 0.08 else float(f"{estimate:.2g}")


def read_data_dir(path: Path) -> DataDir:
    data = DataDir(path)
    _ = data.utt2spk
    return data
