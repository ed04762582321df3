"""Reading Kaldi data directories."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from statistics import median
from typing import NamedTuple, TypeVar

from kaldi_stab.errors import InputError
from kaldi_stab.formats.kaldi.data_dir_frame_shift import round_frame_shift as round_frame_shift
from kaldi_stab.formats.kaldi.data_dir_frame_shift import true_frame_shift
from kaldi_stab.formats.kaldi.table import read_table, read_verbatim_table
from kaldi_stab.formats.text import read_text
from kaldi_stab.formats.user_table import TableMatcher, loose_id, read_user_table
from kaldi_stab.notes import Notes

Value = TypeVar("Value")
FIX = "Run utils/fix_data_dir.sh on the directory."
DEFAULT_FRAME_SHIFT = 0.01
SIMULATED = "simulated"  # a file that labels a corpus, and every report on it, as not real speech
MFCC_CONFIG = "conf/mfcc.conf"  # where steps/make_mfcc.sh keeps a copy of its options
# The standard tables whose names do not begin with the kind of their keys.
_KEY_KINDS = {
    "text": "utt",
    "feats.scp": "utt",
    "vad.scp": "utt",
    "segments": "utt",
    "cmvn.scp": "spk",
    "wav.scp": "reco",
}
# Those that utils/validate_data_dir.sh checks.
KALDI_TABLES = {
    *_KEY_KINDS,
    *("utt2spk", "utt2dur", "utt2num_frames", "utt2lang", "utt2uniq", "utt2warp"),
    *("spk2gender", "spk2warp", "reco2dur", "reco2file_and_channel"),
}
# Tables that Kaldi works out from the audio. utils/fix_data_dir.sh would drop the utterances that they lack.
_REMADE_BY = {
    "reco2dur": "utils/data/get_reco2dur.sh",
    "utt2dur": "utils/data/get_utt2dur.sh",
    "utt2num_frames": "utils/data/get_utt2num_frames.sh",
}
_TIMED_UTTERANCES = 50
_BACKUP_SUFFIXES = ("~", ".bak", ".backup", ".old", ".orig", ".tmp", ".swp", ".gz")


class Segment(NamedTuple):
    recording: str
    start: float = 0.0
    end: float = math.inf  # the end of the recording, which a segments file writes as -1
    channel: int | None = None  # counted from 0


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


def _may_be_empty(name: str) -> bool:
    return name == "text" or name not in KALDI_TABLES


def _seconds(text: str) -> float:
    if not 0 < (value := float(text)) < math.inf:
        raise ValueError(text)
    return value


def _duration(text: str) -> float:
    return float(text) and _seconds(text)


def _segment(text: str) -> Segment:
    recording, start, end, *rest = text.split()
    first, last = float(start), math.inf if float(end) == -1 else _seconds(end)
    channels = [int(field) for field in rest]
    if not 0 <= first < last or len(channels) > 1 or min(channels, default=0) < 0:
        raise ValueError(text)
    return Segment(recording, first, last, *channels)


class DataDir:
    """A data directory whose tables are read when first used."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._tables: dict[str, dict[str, str] | None] = {}
        self._tables_to_copy: dict[str, dict[str, str]] = {}

    def file(self, name: str) -> Path:
        return self.path / name

    def table(self, name: str) -> dict[str, str] | None:
        if name not in self._tables:
            path = self.file(name)
            self._tables[name] = read_table(path, allow_empty=_may_be_empty(name)) if path.is_file() else None
        return self._tables[name]

    def verbatim_table(self, name: str) -> dict[str, str]:
        """A table of the directory itself, to be copied. Its values may be in any encoding."""
        return read_verbatim_table(self.path / name, allow_empty=_may_be_empty(name))

    def table_to_copy(self, name: str, notes: Notes) -> dict[str, str]:
        """As `verbatim_table`, but one that users write may be saved as CSV, or have lost its ids' leading zeros.

        It is read, and its stray lines are counted, once for all the subsets that are written.
        """
        if name not in self._tables_to_copy:
            self._tables_to_copy[name] = self._read_to_copy(name, notes)
        return self._tables_to_copy[name]

    def _read_to_copy(self, name: str, notes: Notes) -> dict[str, str]:
        if name in KALDI_TABLES and name != "spk2gender":
            return self.verbatim_table(name)
        path, ids = self.path / name, self._all_keys(name)
        table = read_verbatim_table(path, allow_empty=True)
        if table.keys() <= ids or ids <= table.keys():
            return table
        with suppress(InputError):  # in another encoding it can still be copied
            table = read_user_table(path)
        matched = TableMatcher().match(path, table, ids, "id", spelling=loose_id)
        spellings = set(map(loose_id, matched))
        if unmatched := [key for key in table if loose_id(key) not in spellings]:
            notes.add(f"Entries of {path} that match no id, not copied", unmatched[0], len(unmatched))
        return matched

    @property
    def is_lhotse_export(self) -> bool:
        """lhotse writes these tables and no spk2utt, and does not need ids to sort as their speakers do."""
        names = ("segments", "reco2dur", "utt2dur", "spk2utt")
        return [(self.path / name).is_file() for name in names] == [True, True, True, False]

    @cached_property
    def wav_scp(self) -> dict[str, str]:
        """Its paths may be in any encoding."""
        return self.verbatim_table("wav.scp")

    @cached_property
    def lenient_text(self) -> dict[str, str]:
        """The transcripts, if any, for a glance. Bytes that are not UTF-8 come as escapes such as \\xe9."""
        table = self.verbatim_table("text") if (self.path / "text").is_file() else {}
        return {
            utt: words.encode(errors="surrogateescape").decode(errors="backslashreplace")
            for utt, words in table.items()
        }

    def table_names(self, prefix: str = "") -> list[str]:
        """The tables present, without spk2utt, which is derived."""
        names = (path.name for path in self.path.iterdir() if path.is_file())
        return sorted(name for name in names if key_kind(name) and name.startswith(prefix) and name != "spk2utt")

    def require(self, name: str, keys: Iterable[str]) -> dict[str, str]:
        """A table that must exist and hold these keys."""
        table = self.table(name)
        if table is None:
            remedy = "Run steps/make_mfcc.sh, or kaldi-stab import-audio." if name == "feats.scp" else "Add it."
            raise InputError(f"{self.file(name)} does not exist. {remedy}")
        self.check_keys(name, table, keys)
        return table

    def check_keys(self, name: str, table: Mapping[str, str], keys: Iterable[str]) -> None:
        keys = list(keys)
        missing = [key for key in keys if key not in table]
        if not missing:
            return
        remedy = FIX
        if name in _REMADE_BY:
            remedy = f"Remove the file; {_REMADE_BY[name]} makes it again."
        elif len(missing) == len(keys) and self._all_keys(name).isdisjoint(table):
            # utils/fix_data_dir.sh would empty the whole directory.
            has = f"Its ids are such as {min(table)}" if table else "It is empty"
            remedy = f"{has}. Correct the file, or remove it."
        raise InputError(f"{self.file(name)} has no line for {missing[0]} ({len(missing)} missing in all). {remedy}")

    def _all_keys(self, name: str) -> set[str]:
        kind = key_kind(name) or "utt"
        return set(self.utt2spk) if kind == "utt" else self.subset_keys(self.utt2spk)[kind]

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
        expected = "a recording, a start in seconds, a later end or -1, and perhaps a channel counted from 0"
        return self._parsed("segments", _segment, expected)

    @cached_property
    def recording_parts(self) -> dict[str, Segment]:
        """The segments, or without that table, each utterance as the whole of its own recording."""
        return self.segments or {utt: Segment(utt) for utt in self.utt2spk}

    @cached_property
    def num_frames(self) -> dict[str, int]:
        if (counts := self._parsed("utt2num_frames", int, "a whole number of frames")) is not None:
            return counts
        return self._count_frames(self.utt2spk)

    @cached_property
    def durations(self) -> dict[str, float]:
        """Seconds, from the tables or else the frames. Audio is read only for a segment that ends at -1."""
        stated = self._table_durations
        return {utt: stated[utt] if utt in stated else self._open_seconds(utt) for utt in self.utt2spk}

    @cached_property
    def frame_shift(self) -> float:
        """From the frame_shift file, else from durations over frame counts, else Kaldi's default.

        steps/make_mfcc.sh writes the file in whole milliseconds, so that rounding is undone.
        """
        shift = self._stated_frame_shift() or self._estimated_frame_shift()
        try:
            timed = self._timed_frames()
        except InputError:  # for the commands that need those tables to report
            timed = []
        return true_frame_shift(shift, self.file("conf"), timed)

    def _stated_frame_shift(self) -> float | None:
        path = self.file("frame_shift")
        if not path.is_file():
            return None
        text = read_text(path).strip()
        with suppress(ValueError):
            if _seconds(text) < 1:
                return float(text)
        raise InputError(f"{path}: {text[:40]!r} is not a frame shift. Write it in seconds, such as 0.01.")

    def _estimated_frame_shift(self) -> float:
        timed = self._timed_frames() if self.file("feats.scp").is_file() else []
        if not timed:
            return DEFAULT_FRAME_SHIFT
        # The analysis window costs each utterance a frame or two, which matters least in the longest.
        return round_frame_shift(median(seconds / (frames + 1) for seconds, frames in timed[-10:]))

    def _timed_frames(self) -> list[tuple[float, int]]:
        """The stated seconds and the frames of the longest utterances, in rising order."""
        durations = self._table_durations
        longest = sorted(durations, key=durations.__getitem__)[-_TIMED_UTTERANCES:]
        if self.file("utt2num_frames").is_file():
            frames = self.num_frames
        elif self.file("feats.scp").is_file():
            frames = self._count_frames(longest)
        else:
            return []
        return [(durations[utt], frames[utt]) for utt in longest]

    def subset_keys(self, utts: Collection[str]) -> dict[str, set[str]]:
        recording_of = {utt: self.segments[utt].recording for utt in utts} if self.segments else None
        return keys_by_kind({utt: self.utt2spk[utt] for utt in utts}, recording_of)

    @cached_property
    def _table_durations(self) -> dict[str, float]:
        """From utt2dur, or else from the segments that state their ends."""
        if (stated := self._parsed("utt2dur", _duration, "a number of seconds")) is not None:
            return stated
        return {utt: part.end - part.start for utt, part in (self.segments or {}).items() if part.end < math.inf}

    def _open_seconds(self, utt: str) -> float:
        """The length of an utterance for which no table gives one."""
        if not self.segments or self.table("feats.scp") or self.table("utt2num_frames"):
            return self.num_frames[utt] * self.frame_shift
        from kaldi_stab.formats.kaldi.wav_scp import read_recording

        segment = self.segments[utt]
        with suppress(KeyError, ValueError):
            return _seconds((self.table("reco2dur") or {})[segment.recording]) - segment.start
        value = self.require("wav.scp", [segment.recording])[segment.recording]
        return read_recording(value).seconds - segment.start

    def _count_frames(self, utts: Collection[str]) -> dict[str, int]:
        from kaldi_stab.formats.kaldi.ark import MatrixReader

        scp = self.require("feats.scp", utts)
        with MatrixReader(self.file("feats.scp")) as reader:
            return {utt: reader.count_rows(utt, scp[utt]) for utt in utts}

    def _parsed(self, name: str, parse: Callable[[str], Value], expected: str) -> dict[str, Value] | None:
        if self.table(name) is None:
            return None
        table, parsed = self.require(name, self.utt2spk), {}
        for utt in self.utt2spk:
            try:
                parsed[utt] = parse(table[utt])
            except ValueError:
                raise InputError(f"{self.file(name)}: {utt} has {table[utt][:60]!r}. Give {expected}.") from None
        return parsed


def read_data_dir(path: Path) -> DataDir:
    data = DataDir(path)
    _ = data.utt2spk
    return data
