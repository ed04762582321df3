"""Moving alignments between a data directory's utterances and its recordings."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from kaldi_stab.errors import InputError
from kaldi_stab.formats.alignment import Alignment, Level, batch_bounds, offsets_of, tidy
from kaldi_stab.formats.data_dir import DataDir, Segment
from kaldi_stab.formats.notes import Notes

# Recording (utterance, without segments) to the path, less its suffix, by which its label files know it.
LABEL_NAMES = "reco2label_name"
_OVERSHOOT = 0.03  # a chain alignment may run this far past its segment
_SAME_CHANNEL = {"A": "1", "B": "2", "a": "1", "b": "2"}


class _Place(NamedTuple):
    """Where an utterance lies in the entry that covers it."""

    utt: str
    start: float = 0.0
    end: float = math.inf
    channel: str | None = None


def _segments(data: DataDir) -> dict[str, Segment]:
    return data.segments or {utt: Segment(utt, 0.0, math.inf) for utt in data.utt2spk}


def _files_and_channels(data: DataDir) -> dict[str, list[str]]:
    table = {key: value.split() for key, value in (data.table("reco2file_and_channel") or {}).items()}
    if bad := next((key for key, fields in table.items() if len(fields) != 2), None):
        raise InputError(f"{data.path / 'reco2file_and_channel'}: {bad} needs a file and a channel, and nothing else.")
    return table


class UtteranceCutter:
    """Gives entries the ids of a data directory's utterances, and times counted from their starts.

    An entry may be named for an utterance, a recording, a file of reco2file_and_channel or a label file.
    Any other passes unchanged.
    """

    def __init__(self, data: DataDir, notes: Notes) -> None:
        self._data = data
        self._notes = notes

    def cut(self, batch: Alignment) -> Alignment:
        keys, utts = batch.keys, self._data.utt2spk
        batch_of_utts = self._data.segments is None and all(key in utts for key in keys)
        if batch_of_utts and len(set(keys)) == len(keys):
            return replace(batch, channels=None, speakers=None)
        entries: dict[str, list[int]] = defaultdict(list)
        for entry, key in enumerate(keys):
            entries[key].append(entry)
        cuts = [cut for key, tracks in entries.items() for cut in self._cuts(batch, key, tracks)]
        if not cuts:
            return Alignment((), Level.empty(0))
        sources, places = np.array([entry for entry, _ in cuts]), [place for _, place in cuts]
        levels = {}
        for name, level in batch.levels.items():
            levels[name], uses = _cut_level(level, sources, places)
            if name == "phones":
                self._note(level, uses == 0, keys, "Labels in no segment of the data directory, skipped")
                self._note(level, uses > 1, keys, "Labels in overlapping segments of one channel, given to each")
        return Alignment(tuple(place.utt for place in places), levels["phones"]).with_levels(levels)

    def _note(self, level: Level, rows: np.ndarray, keys: tuple[str, ...], what: str) -> None:
        if rows.any():
            row = int(rows.argmax())
            self._notes.add(what, f"{keys[level.owner[row]]} at {level.start[row]:g} s", int(rows.sum()))

    def _cuts(self, batch: Alignment, key: str, entries: list[int]) -> Iterator[tuple[int, _Place]]:
        places = self._places(batch, key, entries[0])
        if not places:
            tracks = batch.tracks
            for entry in entries:
                yield entry, _Place(f"{key}-{tracks[entry]}" if len(entries) > 1 else key)
        for place in places:
            if (track := self._track(batch, entries, place)) is not None:
                yield track, place

    def _places(self, batch: Alignment, key: str, entry: int) -> list[_Place]:
        if key in self._data.utt2spk:
            # An utterance may share its recording's id. Then only the times can tell which is meant.
            segment = (self._data.segments or {}).get(key)
            if segment is None or segment.recording != key:
                return [_Place(key)]
            low, high = batch.phones.offsets[entry : entry + 2]
            if batch.phones.end[low:high].max(initial=0) <= segment.end - segment.start + _OVERSHOOT:
                return [_Place(key)]
        if key in self._recordings:
            return self._recordings[key]
        parts = key.split("/")
        for name in (joint.join(parts[first:]) for first in range(len(parts)) for joint in "/-_"):
            if name in self._recordings:
                return self._recordings[name]
            if name in self._data.utt2spk:
                return [_Place(name)]
        return []

    @cached_property
    def _recordings(self) -> dict[str, list[_Place]]:
        """Every name that a recording may go by, to its utterances."""
        places: dict[str, list[_Place]] = defaultdict(list)
        for utt, (recording, start, end) in _segments(self._data).items():
            places[recording].append(_Place(utt, start, end))
        files: dict[str, list[_Place]] = defaultdict(list)
        for recording, (file, channel) in _files_and_channels(self._data).items():
            files[file] += [place._replace(channel=channel) for place in places.get(recording, [])]
        endings: dict[str, list[str]] = defaultdict(list)
        for recording, name in (self._data.table(LABEL_NAMES) or {}).items():
            parts = name.split("/")
            for first in range(len(parts)):
                endings["/".join(parts[first:])].append(recording)
        labels = {name: places.get(found[0], []) for name, found in endings.items() if len(found) == 1}
        return labels | places | files

    def _track(self, batch: Alignment, entries: list[int], place: _Place) -> int | None:
        """Which of a recording's entries holds the utterance. None if its channel is not aligned."""
        if batch.channels and place.channel:
            wanted = _SAME_CHANNEL.get(place.channel, place.channel)
            for entry in entries:
                if _SAME_CHANNEL.get(batch.channels[entry], batch.channels[entry]) == wanted:
                    return entry
            if batch.channels[entries[0]] in ("1", "2", *_SAME_CHANNEL):
                return None
        if len(entries) == 1:
            return entries[0]
        tracks, speaker = batch.tracks, self._data.utt2spk[place.utt]
        exact = [entry for entry in entries if tracks[entry] == speaker]
        partial = [entry for entry in entries if speaker.endswith((f"-{tracks[entry]}", f"_{tracks[entry]}"))]
        if len(found := exact or partial) == 1:
            return found[0]
        problem = f"{batch.keys[entries[0]]} has labels for {', '.join(tracks[entry] for entry in entries)}"
        if batch.channels:
            raise InputError(f"{problem}. Say which channel holds {place.utt}, in reco2file_and_channel.")
        if any(track in self._speakers for track in (tracks[entry] for entry in entries)):
            return None
        raise InputError(f"{problem}, but {place.utt} is by {speaker}. Name the tiers as in utt2spk, or give --tier.")

    @cached_property
    def _speakers(self) -> set[str]:
        return set(self._data.utt2spk.values())


def _cut_level(level: Level, sources: np.ndarray, places: list[_Place]) -> tuple[Level, np.ndarray]:
    """Each place's rows, those whose middles it holds, and (rows,) how many places took each row."""
    middle = (level.start + level.end) / 2
    picked = []
    for entry, place in zip(sources.tolist(), places, strict=True):
        low, high = level.offsets[entry : entry + 2].tolist()
        if place.end == math.inf:
            picked.append(np.arange(low, high))
        else:
            picked.append(low + np.flatnonzero((place.start <= middle[low:high]) & (middle[low:high] < place.end)))
    rows, counts = np.concatenate(picked), [len(part) for part in picked]
    cut = level.rows(rows, offsets_of(counts))
    origin, limit = np.repeat([(place.start, place.end) for place in places], counts, axis=0).T
    start = np.where(limit == math.inf, cut.start, np.maximum(cut.start, origin))
    end = np.where(cut.end > limit + _OVERSHOOT, limit, cut.end)
    return replace(cut, start=tidy(start - origin), end=tidy(end - origin)), np.bincount(rows, minlength=len(middle))


def to_recordings(batches: Iterable[Alignment], data: DataDir, *, by_speaker: bool) -> Iterator[Alignment]:
    """Utterances, all of them in `data`, joined into recordings with an entry for each speaker or each channel.

    A recording's utterances may come in any batch, so all are held until the last.
    """
    held = list(batches)
    segments, files = _segments(data), _files_and_channels(data)
    utts = [utt for batch in held for utt in batch.keys]
    firsts = offsets_of([len(batch.keys) for batch in held])
    members: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for index, utt in enumerate(utts):
        file, channel = files.get(segments[utt].recording, (segments[utt].recording, "1"))
        members[file][data.utt2spk[utt] if by_speaker else channel].append(index)
    origins = np.array([segments[utt].start for utt in utts])
    sizes = np.concatenate([batch.phones.counts for batch in held])
    names = sorted(members)
    for low, high in batch_bounds(np.array([sum(sizes[part].sum() for part in members[n].values()) for n in names])):
        entries = [(name, track) for name in names[low:high] for track in sorted(members[name])]
        groups = [members[name][track] for name, track in entries]
        chosen, heads = np.concatenate(groups), offsets_of([len(group) for group in groups])[:-1]
        levels = {}
        for level_name in {name for batch in held for name in batch.levels}:
            level = _gather(held, firsts, level_name, chosen)
            shift = np.repeat(origins[chosen], level.counts)
            level = replace(level, start=tidy(level.start + shift), end=tidy(level.end + shift))
            levels[level_name] = level.merged(heads).in_time_order()
        keys, tracks = zip(*entries, strict=True)
        recordings = [segments[utts[group[0]]].recording for group in groups]
        joined = Alignment(keys, levels["phones"], durations=data_durations(data, recordings, "reco2dur"))
        yield replace(joined.with_levels(levels), **{"speakers" if by_speaker else "channels": tracks})  # type: ignore[arg-type]


def _gather(batches: list[Alignment], firsts: np.ndarray, name: str, chosen: np.ndarray) -> Level:
    """One level of the chosen entries, which are numbered across all the batches."""
    ordered = np.sort(chosen)
    parts = []
    for batch, first, entries in zip(
        batches, firsts, np.split(ordered, np.searchsorted(ordered, firsts[1:-1])), strict=False
    ):
        if len(entries):
            parts.append(batch.levels.get(name, Level.empty(len(batch.keys))).take(entries - first))
    return Level.join(parts).take(np.searchsorted(ordered, chosen))


def data_durations(data: DataDir, keys: Iterable[str], name: str) -> np.ndarray:
    """(keys,) seconds from utt2dur or reco2dur, and 0 where the table does not say."""
    table = data.table(name) or {}
    try:
        return np.nan_to_num([float(table.get(key, 0)) for key in keys], posinf=0, neginf=0)
    except ValueError as error:
        raise InputError(f"{data.path / name}: {error}. Give a number of seconds on each line.") from None
