"""HTK's label lines, `[start [end]] name [score] {name [score]}`, as levels of an alignment."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from kaldi_stab.errors import InputError
from kaldi_stab.formats.alignment import MAX_SECONDS, ROUNDING, TICKS, Alignment, Level
from kaldi_stab.formats.columns import encode, tokenize
from kaldi_stab.formats.htk.mlf import Transcription
from kaldi_stab.formats.htk.strings import NUMBER, WORD, unquote
from kaldi_stab.notes import Notes
from kaldi_stab.ragged import offsets_of

NO_WORD = "<eps>"  # a higher level lasts until its next label, so a pause between words needs one
FIRST_STATE = 2  # HTK's state 1 emits nothing
_STATE = re.compile(r"s(?P<a>\d{1,3})|(?P<model>.+)(?:\[(?P<b>\d{1,3})\]|_s(?P<c>\d{1,3})(?:_\d+)?)")
_PAUSE = re.compile(r".*sil.*|sp|pau|[<!].*|sent[-_].*", re.IGNORECASE)
_TRIPHONE = re.compile(r"[^-+]+-[^-+]+\+.+")
_CENTRE = re.compile(r"(?:[^-+]+-)?([^-+]+)(?:\+.+)?")


class LabelLines:
    """The lines of some transcriptions that are not blank. A column is a line's first name, its second, and so on."""

    def __init__(self, transcriptions: list[Transcription]) -> None:
        self._transcriptions = transcriptions
        texts = pl.Series([each.text for each in transcriptions], dtype=pl.String).str.split("\n")
        self._first_lines = offsets_of(texts.list.len().to_numpy())
        self._words, bounds = tokenize(texts.explode(), WORD)
        self._lines = np.flatnonzero(np.diff(bounds))
        self.offsets = np.searchsorted(self._lines, self._first_lines)
        first, counts = bounds[self._lines], np.diff(bounds)[self._lines]

        shape = self._words.str.contains(f"^{NUMBER}$").to_numpy()
        self._numbers = np.where(shape, self._words.cast(pl.Float64, strict=False).to_numpy(), np.nan)
        is_number = np.append(np.isfinite(self._numbers), False)
        has_start = is_number[first] & (counts > 1)
        has_end = has_start & is_number[first + 1] & (counts > 2)
        self.start = np.where(has_start, self._numbers[first], np.nan)
        self.end = np.where(has_end, self._numbers[first + has_end], np.nan)

        # HTK writes scores with a point and does not quote numeric labels, so a bare whole number is a label.
        self._is_score = is_number & np.append(~self._words.str.contains("^[0-9]+$").to_numpy(), False)
        self._is_score[first] = False
        self._first_name, self._stop = first + has_start + has_end, first + counts

    def columns(self, limit: int) -> list[tuple[np.ndarray, Level]]:
        """For each column, the lines that have it, and its labels with those lines' times."""
        columns: list[tuple[np.ndarray, Level]] = []
        lines, at = np.arange(len(self.start)), self._first_name
        while len(columns) < limit and (len(lines) or not columns):
            scored = self._is_score[at + 1]
            score = np.where(scored, self._numbers[at + scored], np.nan) if scored.any() else None
            label, words = encode(self._words.gather(at))
            level = Level(np.searchsorted(lines, self.offsets), self.start[lines], self.end[lines], label, words, score)
            columns.append((lines, level.renamed(map(unquote, words))))
            at = at + 1 + scored
            more = at < self._stop[lines]
            lines, at = lines[more], at[more]
        return columns

    def refuse(self, bad: np.ndarray, problem: str) -> None:
        """Raise for the first of the lines that the mask marks."""
        if bad.any():
            line = self._lines[bad.argmax()]
            index = int(np.searchsorted(self._first_lines, line, "right")) - 1
            each = self._transcriptions[index]
            raise InputError(f"{each.path}:{each.line + line - self._first_lines[index]}: {each.name} {problem}")


def read_transcripts(transcriptions: list[Transcription]) -> dict[str, str]:
    """Each name's words: its labels of the highest level, with or without times."""
    _, level = LabelLines(transcriptions).columns(3)[-1]
    level = level.where(~level.has_label(NO_WORD, "<s>", "</s>"))
    return {each.name: " ".join(level.labels_of(index)) for index, each in enumerate(transcriptions)}


class LabelReader:
    """Reads the batches of one source. `tier` picks a column, from 1, to stand alone as the phones."""

    def __init__(self, tier: str | None, keep_context: bool, notes: Notes) -> None:
        if tier is not None and not re.fullmatch("[1-9]", tier):
            raise InputError(
                f"HTK labels have no tier {tier!r}. Give --tier a level's number: 1 is the first on a line."
            )
        self._column = int(tier) if tier else None
        self._keep_context = keep_context
        self._has_triphones = False
        self._notes = notes

    def read(self, transcriptions: list[Transcription]) -> Alignment:
        keys = tuple(each.name for each in transcriptions)
        lines = LabelLines(transcriptions)
        self._set_seconds(lines, keys)
        columns = [_extended(level, rows, lines) for rows, level in lines.columns(self._column or 4)]
        if self._column:
            if len(columns) < self._column:
                raise InputError(f"{transcriptions[0].path} has no level {self._column}: its last is {len(columns)}.")
            columns = columns[-1:]
        if len(columns) == 2 and _has_states_and_words(*columns):
            raise InputError(
                f"{transcriptions[0].path} has states and words but no phones, as HVite -f -m -o M writes. "
                "Align again without M in -o, or give --tier 2 to convert the words."
            )
        states = _states(columns)
        phones, *higher = columns
        if len(higher) > 1:
            self._notes.add("Labels above the word level, skipped", keys[higher[1].owner[0]], len(higher[1].start))
        words = higher[0].where(~higher[0].has_label(NO_WORD)).in_time_order() if higher else None
        return Alignment(keys, self._centres(phones).in_time_order(), words, states and states.in_time_order())

    def _set_seconds(self, lines: LabelLines, keys: tuple[str, ...]) -> None:
        lines.refuse(
            np.isnan(lines.start),
            "has labels with no times: it is a transcript, not an alignment. Align it, with HVite -a -m for example.",
        )
        following = np.append(lines.start[1:], 0)
        last = lines.offsets[1:][np.diff(lines.offsets) > 0] - 1
        following[last] = lines.start[last]
        lines.end = np.where(np.isnan(lines.end), following, lines.end)
        lines.refuse(lines.end < lines.start, "has a label that ends before it starts.")
        lines.refuse(np.maximum(-lines.start, lines.end) > MAX_SECONDS * TICKS, "has a time that is out of range.")
        lengths = lines.end - lines.start
        if not lengths.any() or np.median(lengths[lengths > 0]) >= TICKS / 1000:
            lines.start, lines.end = lines.start / TICKS, lines.end / TICKS
        elif (lines.end % 1).any() and lines.end.max() < MAX_SECONDS and np.median(lengths) < 10:
            self._notes.add("Transcriptions whose times were read as seconds", keys[0], len(keys))
        else:
            lines.refuse(lengths > 0, "has labels under a millisecond long. Give times in HTK's units of 100 ns.")

    def _centres(self, phones: Level) -> Level:
        """Phones without their contexts. A hyphen alone does not make a context, as in UH-HUH."""
        self._has_triphones |= any(_TRIPHONE.fullmatch(symbol) for symbol in phones.symbols)
        if self._keep_context or not self._has_triphones:
            return phones
        centres = [_centre(symbol) for symbol in phones.symbols]
        changed = np.array([a != b for a, b in zip(centres, phones.symbols, strict=True)], bool)[phones.label]
        if changed.any():
            example = phones.symbols[phones.label[changed.argmax()]][:40]
            self._notes.add("Context-dependent names cut to their phone", example, int(changed.sum()))
        return phones.renamed(centres)


def _centre(name: str) -> str:
    return match[1] if (match := _CENTRE.fullmatch(name)) else name


def _extended(level: Level, rows: np.ndarray, lines: LabelLines) -> Level:
    """A higher level's label lasts until its next one, or the end of the transcription."""
    stop = np.minimum(np.append(rows[1:], len(lines.end)), lines.offsets[level.owner + 1])
    return replace(level, end=lines.end[stop - 1])


def _has_states_and_words(states: Level, higher: Level) -> bool:
    """Whether bare state names, s2 and so on, start over within many labels of the next column.

    They do so in a word of several phones, and in no phone but silence.
    """
    if not all(re.fullmatch(r"s\d{1,3}", symbol) for symbol in states.symbols):
        return False
    number = np.array([int(symbol[1:]) for symbol in states.symbols])[states.label]
    starts_over = np.append(False, number[1:] <= number[:-1])
    starts_over[states.offsets[:-1][states.counts > 0]] = False
    is_speech = ~higher.has_label(*filter(_PAUSE.fullmatch, higher.symbols))
    # Each key's times are moved past those of the keys before it, so that one search serves them all.
    stride = states.end.max(initial=0) - states.start.min(initial=0) + 1
    restarts = (states.start + stride * states.owner)[starts_over]
    shift = stride * higher.owner
    within = np.searchsorted(restarts, higher.end + shift - ROUNDING) - np.searchsorted(
        restarts, higher.start + shift + ROUNDING
    )
    return bool(4 * (within[is_speech] > 0).sum() > is_speech.sum())


def _states(columns: list[Level]) -> Level | None:
    """If the first column names states, return them, and leave the phones first among the columns."""
    first = columns[0]
    matches = [match for symbol in first.symbols if (match := _STATE.fullmatch(symbol))]
    if not matches or len(matches) < len(first.symbols):
        return None
    numbers = [max(int(match["a"] or match["b"] or match["c"]) - FIRST_STATE, 0) for match in matches]
    # HVite -f -m puts the model in the next column. With -f alone, that column is the word.
    models = {_centre(match["model"] or "") for match in matches}
    next_is_model = len(columns) > 2 or (
        len(columns) == 2 and ("" in models or {_centre(symbol) for symbol in columns[1].symbols} <= models)
    )
    if next_is_model:
        del columns[0]
    elif "" in models:
        return None
    else:
        columns[0] = _join_states(first.renamed(match["model"] for match in matches), np.array(numbers)[first.label])
    return first.renamed(map(str, numbers))


def _join_states(models: Level, state: np.ndarray) -> Level:
    """A phone begins where the model changes or its states start over."""
    begins = np.append(True, (models.label[1:] != models.label[:-1]) | (state[1:] <= state[:-1]))
    begins[models.offsets[:-1][models.counts > 0]] = True
    heads = np.flatnonzero(begins)
    return replace(models.where(begins), end=models.end[np.append(heads[1:], len(begins)) - 1], score=None)
