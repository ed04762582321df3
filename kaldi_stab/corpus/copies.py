"""Which utterances are the same speech: perturbed, reverberated or noisy copies of one another.

utt2uniq says only which utterances to hold out together. Copies share a value there, but so do the pieces that
subsegment_data_dir.sh cuts from one utterance. Their times, ids and transcripts tell the two apart.
"""

import re
from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from kaldi_stab.formats.kaldi.data_dir import DataDir

# perturb_data_dir_speed.sh puts its factor before an id, or after it.
_SPEED = re.compile(r"(?<![^-_])sp(\d\.\d+)-|-sp(\d\.\d+)(?![^-_])")
_SEPARATOR = re.compile(r"[-_]")
_ROUNDING_SECONDS = 0.05
_TEMPO_RANGE = 0.25  # copies with one transcript may differ this much in length, at a speed that their ids do not give


def without_speed(name: str) -> str:
    """An utterance's, speaker's or recording's id before speed perturbation."""
    return _SPEED.sub("", name) if "sp" in name else name


def plainness(utt: str) -> tuple[bool, int, str]:
    """A sort key that puts an original before its copies."""
    return _speed(utt) != 1, len(without_speed(utt)), utt


def hold_out_groups(data: DataDir) -> dict[str, list[str]]:
    """The utterances of each utt2uniq value. One that has none goes with its speed-perturbed copies."""
    uniq = data.table("utt2uniq") or {}
    groups = defaultdict(list)
    for utt in data.utt2spk:
        groups[without_speed(uniq.get(utt, utt))].append(utt)
    return groups


def find_origins(data: DataDir, groups: dict[str, list[str]]) -> dict[str, str]:
    """Each utterance's original: the plainest utterance of the directory that is the same speech, often itself."""
    origin_of = {}
    for uniq, utts in groups.items():
        if len(utts) == 1:
            origin_of[utts[0]] = utts[0]
        elif all(without_speed(utt) == uniq for utt in utts):
            origin_of.update(dict.fromkeys(utts, min(utts, key=plainness)))
        else:
            origin_of.update(_Group(data, uniq).find_origins(utts))
    return origin_of


def _speed(name: str) -> float:
    match = _SPEED.search(name)
    return float(match[1] or match[2]) if match else 1.0


class _Span(NamedTuple):
    """An utterance's place in its recording, in seconds before any change of speed."""

    start: float
    end: float
    recording: str
    utt: str

    def overlap(self, other: "_Span") -> float:
        return max(0.0, min(self.end, other.end) - max(self.start, other.start))


class _Group:
    """The utterances of one utt2uniq value. Each is compared with the originals found before it."""

    def __init__(self, data: DataDir, uniq: str) -> None:
        self._data = data
        self._uniq = uniq
        self._by_recording: dict[str, list[_Span]] = {}  # in time order
        self._by_piece_name: dict[str, str] = {}
        self._by_content: dict[tuple[str, ...], str] = {}

    def find_origins(self, utts: list[str]) -> Iterator[tuple[str, str]]:
        for utt in sorted(utts, key=self._plainness):
            origin = self._at_same_time(utt) or self._with_same_name(utt) or self._with_same_content(utt)
            if origin is None:
                self._add_original(utt)
            yield utt, origin or utt

    def _plainness(self, utt: str) -> tuple[object, ...]:
        """All the pieces of the plainest recording come first."""
        span = self._span(utt)
        return _speed(utt) != 1, plainness(span.recording) if span else (), plainness(utt)

    def _add_original(self, utt: str) -> None:
        if span := self._span(utt):
            insort(self._by_recording.setdefault(without_speed(span.recording), []), span)
        self._by_piece_name.setdefault(self._piece_name(utt), utt)
        self._by_content.setdefault(self._content(utt), utt)

    def _at_same_time(self, utt: str) -> str | None:
        """The original that it overlaps most, in a recording that its own was made from. The cuts need not agree."""
        span = self._span(utt)
        if span is None:
            return None
        for recording in _shortened_ids(without_speed(span.recording)):
            others = [other for other in self._overlapping(recording, span) if not self._is_other_piece(utt, other.utt)]
            if 2 * sum(map(span.overlap, others)) > span.end - span.start:
                return max(others, key=span.overlap).utt
        return None

    def _overlapping(self, recording: str, span: _Span) -> Iterator[_Span]:
        spans = self._by_recording.get(recording, [])
        index = bisect_left(spans, span.end, key=lambda other: other.start) - 1
        while index >= 0 and spans[index].end > span.start:
            yield spans[index]
            index -= 1

    def _with_same_name(self, utt: str) -> str | None:
        """The original whose id differs only in a prefix, such as rvb1-."""
        other = self._by_piece_name.get(self._piece_name(utt))
        return None if other is None or self._is_other_piece(utt, other) else other

    def _with_same_content(self, utt: str) -> str | None:
        """The original with the same transcript and length, for a copy with a suffix such as -noise."""
        other = self._by_content.get(self._content(utt))
        if other is None or self._is_other_piece(utt, other):
            return None
        span, other_span = self._span(utt), self._span(other)
        if span and other_span and abs(span.start - other_span.start) > _ROUNDING_SECONDS:
            return None
        has_text = bool(self._text(utt))
        if not has_text and self._uniq not in other:
            return None
        seconds, other_seconds = (self._data.durations[name] * _speed(name) for name in (utt, other))
        allowed = _ROUNDING_SECONDS + (_TEMPO_RANGE * seconds if has_text else 0)
        return other if abs(seconds - other_seconds) <= allowed else None

    def _is_other_piece(self, utt: str, other: str) -> bool:
        """Whether they are different cuts of one recording, which may overlap."""
        span, other_span = self._span(utt), self._span(other)
        if span is None or other_span is None or span.recording != other_span.recording:
            return False
        return max(abs(span.start - other_span.start), abs(span.end - other_span.end)) > _ROUNDING_SECONDS

    def _span(self, utt: str) -> _Span | None:
        if self._data.segments is None:
            return None
        segment = self._data.segments[utt]
        speed = _speed(segment.recording)
        return _Span(segment.start * speed, segment.end * speed, segment.recording, utt)

    def _piece_name(self, utt: str) -> str:
        """The id from its utt2uniq value on, which drops the prefixes of copies."""
        name = without_speed(utt)
        if name.endswith((f"-{self._uniq}", f"_{self._uniq}")):
            return self._uniq
        return name[max(name.find(self._uniq), 0) :]

    def _text(self, utt: str) -> str:
        return self._data.lenient_text.get(utt, "")

    def _content(self, utt: str) -> tuple[str, ...]:
        """The transcript or, without one, the numbers that tell pieces apart, as in utt-001."""
        if text := self._text(utt):
            return tuple(text.split())
        suffix = self._piece_name(utt).removeprefix(self._uniq)
        return tuple(part for part in _SEPARATOR.split(suffix) if part.isdecimal())


def _shortened_ids(name: str) -> Iterator[str]:
    """The id itself, and what it would be without prefixes and suffixes."""
    cuts = [match.start() for match in _SEPARATOR.finditer(name)]
    for start in [0, *(cut + 1 for cut in cuts)]:
        for end in [len(name), *reversed(cuts)]:
            if start < end:
                yield name[start:end]
