"""Moving alignments between a data directory's utterances and its recordings."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from kaldi_stab.errors import InputError
from kaldi_stab.formats.alignment import MAX_SECONDS, Alignment, Level, note_rows, tidy
from kaldi_stab.formats.kaldi.data_dir import DataDir, Segment
from kaldi_stab.notes import Notes
from kaldi_stab.ragged import batch_bounds, offsets_of, ranges

# Recording (utterance, without segments) to the path, less its suffix, by which its label files know it.
LABEL_NAMES = "reco2label_name"
_WHOLE = 4.0 * MAX_SECONDS  # the end of an utterance that is all of its entry
_OPEN = 2.0 * MAX_SECONDS  # the end of a segment that runs to the end of its recording
_OVERSHOOT = 0.03  # a chain alignment may run this far past its segment
_OUTSIDE = "Labels in no segment of the data directory, skipped"
_CHANNELS = {"A": 1, "a": 1, "1": 1, "B": 2, "b": 2, "2": 2}


class _Place(NamedTuple):
    """Where an utterance lies in the entry that covers it."""

    utt: str
    start: float = 0.0
    end: float = _WHOLE
    channel: str | None = None  # from reco2file_and_channel
    audio_channel: int | None = None  # from a fifth column of segments


def _segments(data: DataDir) -> dict[str, Segment]:
    return data.segments or {utt: Segment(utt, 0.0, _WHOLE) for utt in data.utt2spk}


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
        keys = batch.keys
        entries: dict[str, list[int]] = defaultdict(list)
        for entry, key in enumerate(keys):
            entries[key].append(entry)
        cuts = [cut for key, tracks in entries.items() for cut in self._cuts(batch, key, tracks)]
        if not cuts:
            self._notes.add(_OUTSIDE, keys[0], len(batch.phones.start))
            return Alignment((), Level.empty(0))
        sources, places = np.array([entry for entry, _ in cuts]), [place for _, place in cuts]
        utts = tuple(place.utt for place in places)
        if np.array_equal(sources, np.arange(len(keys))) and all(place.end == _WHOLE for place in places):
            return replace(batch, keys=utts, channels=None, speakers=None)
        levels = {}
        for name, level in batch.levels.items():
            levels[name], uses = _cut_level(level, sources, places)
            if name == "phones":
                note_rows(self._notes, _OUTSIDE, keys, level, uses == 0)
                note_rows(self._notes, "Labels in overlapping segments, given to each", keys, level, uses > 1)
        return Alignment(utts, levels["phones"]).with_levels(levels)

    def _cuts(self, batch: Alignment, key: str, entries: list[int]) -> Iterator[tuple[int, _Place]]:
        places = self._places(batch, key, entries[0])
        if not places:
            for entry in entries:
                yield entry, _Place(f"{key}-{batch.tracks[entry]}" if len(entries) > 1 else key)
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
        for utt, segment in _segments(self._data).items():
            end = _OPEN if segment.end == math.inf else segment.end
            places[segment.recording].append(_Place(utt, segment.start, end, audio_channel=segment.channel))
        files: dict[str, list[_Place]] = defaultdict(list)
        for recording, (file, channel) in _files_and_channels(self._data).items():
            files[file] += [place._replace(channel=channel) for place in places.get(recording, [])]
        named: dict[str, list[_Place]] = defaultdict(list)
        for recording, name in (self._data.table(LABEL_NAMES) or {}).items():
            named[name] += places.get(recording, [])
        endings: dict[str, list[str]] = defaultdict(list)
        for name in named:
            parts = name.split("/")
            for first in range(len(parts)):
                endings["/".join(parts[first:])].append(name)
        labels = {ending: named[found[0]] for ending, found in endings.items() if len(found) == 1}
        # HTK labels hold one speaker or channel of a recording, named with it.
        tracks: dict[str, list[_Place]] = defaultdict(list)
        for name, held in (places | files).items():
            for place in held:
                for track in filter(None, {self._data.utt2spk[place.utt], place.channel}):
                    tracks[f"{name}-{track}"].append(place)
        return tracks | labels | places | files

    def _track(self, batch: Alignment, entries: list[int], place: _Place) -> int | None:
        """Which of a recording's entries holds the utterance. None if its channel or speaker is not aligned."""
        if len(entries) == 1 and place.end == _WHOLE and place.channel is None:
            return entries[0]
        speaker, tracks = self._data.utt2spk[place.utt], {batch.tracks[entry]: entry for entry in entries}
        channels = {_CHANNELS[track]: entry for track, entry in tracks.items() if track in _CHANNELS}
        if batch.speakers and speaker in tracks:
            return tracks[speaker]
        if place.channel in tracks:
            return tracks[place.channel]
        if place.channel in _CHANNELS and channels:
            return channels.get(_CHANNELS[place.channel])
        if place.audio_channel is not None and batch.channels and len(entries) > 1:
            if "0" in tracks:
                return tracks.get(str(place.audio_channel))
            return channels.get(place.audio_channel + 1, tracks.get(str(place.audio_channel + 1)))
        if batch.speakers and not self._speakers.isdisjoint(tracks):
            return None
        # Speaker ids often have the recording's name in front.
        found = [entry for track, entry in tracks.items() if re.search(rf"(^|[-_]){re.escape(track)}$", speaker)]
        if len(entries) == 1 or len(found) == 1:
            return (found or entries)[0]
        problem = f"{batch.keys[entries[0]]} has labels for {', '.join(tracks)}"
        if batch.channels:
            raise InputError(f"{problem}. Say which channel holds {place.utt}, in reco2file_and_channel.")
        raise InputError(f"{problem}, but {place.utt} is by {speaker}. Name the tiers as in utt2spk, or give --tier.")

    @cached_property
    def _speakers(self) -> set[str]:
        return set(self._data.utt2spk.values())


def _cut_level(level: Level, sources: np.ndarray, places: list[_Place]) -> tuple[Level, np.ndarray]:
    """Each place's rows, those whose middles it holds, and (rows,) how many places took each row."""
    origin, limit = np.array([(place.start, place.end) for place in places]).T
    # Complex numbers sort by key and then by time.
    middles = level.owner + 1j * (level.start + level.end) / 2
    order = np.argsort(middles, kind="stable")
    earliest = np.where(limit == _WHOLE, -_WHOLE, origin)
    low, high = (np.searchsorted(middles[order], sources + 1j * time) for time in (earliest, limit))
    rows = order[ranges(low, high - low)]
    cut = level.rows(rows, offsets_of(high - low))
    origin, earliest, limit = (times[cut.owner] for times in (origin, earliest, limit))
    start, end = np.maximum(cut.start, earliest), np.minimum(cut.end, limit)
    cut = replace(cut, start=tidy(start - origin), end=tidy(end - origin))
    return cut.in_time_order(), np.bincount(rows, minlength=len(middles))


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
        joined = Alignment(keys, levels["phones"], durations=_recording_seconds(data, recordings))
        yield (replace(joined, speakers=tracks) if by_speaker else replace(joined, channels=tracks)).with_levels(levels)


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


def _recording_seconds(data: DataDir, recordings: Iterable[str]) -> np.ndarray:
    """0 where the data directory does not say."""
    name = "utt2dur" if data.segments is None else "reco2dur"
    table = data.table(name) or {}
    try:
        return np.nan_to_num([float(table.get(recording, 0)) for recording in recordings], posinf=0, neginf=0)
    except ValueError as error:
        raise InputError(f"{data.path / name}: {error}. Give a number of seconds on each line.") from None
