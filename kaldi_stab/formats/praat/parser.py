"""Praat's TextGrid text files, read as Praat reads them.

In both the long and the short layout, what counts is one stream of numbers, quoted strings and <flags>. Everything
else, such as `xmin =` or `item [1]:`, is a comment.
"""

import codecs
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from kaldi_stab.errors import InputError
from kaldi_stab.formats.alignment import MAX_SECONDS, Level
from kaldi_stab.formats.columns import encode, tokenize
from kaldi_stab.ragged import offsets_of

MAX_FILE_BYTES = 1 << 30
# A string, a comment, a number (with the blank or = before it, lest `[1]` be one) or a flag.
_TOKEN = r'(?:"[^"]*")+|![^\n]*|[ \t\n=][-+]?\.?[0-9][^ \t\n]*|<exists>|<absent>'
_SAVE = 'Open it in Praat and choose "Save as text file".'


@dataclass(frozen=True)
class Tier:
    name: str
    is_points: bool
    span: tuple[float, float]
    start: np.ndarray  # (rows,) seconds, in the file's order
    end: np.ndarray  # (rows,) the same as start for points
    label: np.ndarray  # (rows,) index into symbols
    symbols: tuple[str, ...]  # shared by the grids that were read together


@dataclass(frozen=True)
class ParsedGrid:
    name: str  # for messages: its file, if it has one
    span: tuple[float, float]
    tiers: tuple[Tier, ...]


def read_grids(paths: Sequence[Path]) -> list[ParsedGrid]:
    """Many files at once, because that is what makes the tokenising fast."""
    tokens = _Tokens([_read_text(path) for path in paths])
    return [tokens.grid(path, index) for index, path in enumerate(paths)]


def tiers_level(tiers: Sequence[Tier | None]) -> Level:
    """A level with a key for each tier. The tiers were read together, and at least one is not None."""
    present = [tier for tier in tiers if tier]
    start, end, label = map(np.concatenate, zip(*((t.start, t.end, t.label) for t in present), strict=True))
    return Level(offsets_of([len(t.start) if t else 0 for t in tiers]), start, end, label, present[0].symbols)


def _read_text(path: Path) -> str:
    with path.open("rb", buffering=0) as stream:
        if stream.seek(0, 2) > MAX_FILE_BYTES:
            raise InputError(f"{path} is over {MAX_FILE_BYTES >> 30} GB, the limit for a TextGrid.")
        stream.seek(0)
        raw = stream.readall()
    if raw.startswith(b"ooBinaryFile"):
        raise InputError(f"{path} is in Praat's binary layout. {_SAVE}")
    text = _decode(raw)
    if "chronological" in text[:50]:
        raise InputError(f"{path} is in Praat's chronological layout. {_SAVE}")
    if "ooTextFile" not in text[:200]:
        raise InputError(f'{path} is not a TextGrid: it does not begin with File type = "ooTextFile".')
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _decode(raw: bytes) -> str:
    """Praat writes ASCII, UTF-8, UTF-16 or Latin-1, as its preferences and the labels demand."""
    if raw.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF16_LE)):
        return raw.decode("utf-16", errors="replace")
    if b"\0" in raw[:2]:
        return raw.decode("utf-16-le" if raw[0] else "utf-16-be", errors="replace")
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return raw.decode("latin-1")


class _Tokens:
    """The tokens of many files, with a cursor that walks one file at a time."""

    def __init__(self, texts: list[str]) -> None:
        tokens, offsets = tokenize(pl.Series(texts, dtype=pl.String), _TOKEN)
        if len(comments := tokens.str.starts_with("!").arg_true().to_numpy()):
            tokens = tokens.filter(~tokens.str.starts_with("!"))
            offsets -= np.searchsorted(comments, offsets)
        self._offsets = offsets.tolist()
        self._tokens = tokens
        self._numbers = tokens.str.slice(1).cast(pl.Float64, strict=False).to_numpy()
        strings = tokens.str.starts_with('"')
        labels, quoted = encode(tokens.filter(strings))
        self._symbols = tuple(text[1:-1].replace('""', '"') for text in quoted)
        self._labels = np.full(len(tokens), -1, np.int32)
        self._labels[strings.to_numpy()] = labels
        # Bit 0: a time or count. Bit 1: a string. Bytes, so that a whole tier is checked in one comparison.
        self._kinds = ((np.abs(self._numbers) <= MAX_SECONDS) + 2 * (self._labels >= 0)).astype(np.uint8).tobytes()

    def grid(self, path: Path, index: int) -> ParsedGrid:
        self._path = path
        self._at, self._stop = self._offsets[index : index + 2]
        at = self._take(b"\2\2", "the header")
        if (kind := self._symbols[self._labels[at + 1]]) != "TextGrid":
            raise InputError(f"{path} holds a Praat {kind[:40]!r}, not a TextGrid.")
        at = self._take(b"\1\1\0", "the header")
        span = self._span(at)
        if self._at == self._stop and self._tokens[at + 2] == "<absent>":
            return ParsedGrid(str(path), span, ())
        tiers = tuple(self._tier(number + 1) for number in range(self._count("the number of tiers")))
        if self._at < self._stop:
            raise InputError(f"{path} holds more tiers or intervals than its sizes say. Correct the sizes.")
        return ParsedGrid(str(path), span, tiers)

    def _tier(self, number: int) -> Tier:
        at = self._take(b"\2\2\1\1", f"the head of tier {number}")
        kind, name = (self._symbols[label] for label in self._labels[at : at + 2].tolist())
        if kind not in ("IntervalTier", "TextTier"):
            raise InputError(f"{self._path}: tier {number} is a {kind[:40]!r}, not an IntervalTier or a TextTier.")
        span = self._span(at + 2)
        row = b"\1\2" if kind == "TextTier" else b"\1\1\2"
        where = f"tier {number} ({name[:40]})"
        width, count = len(row), self._count(where)
        at = self._take(row * min(count, self._stop - self._at + 1), where)
        start, end = self._numbers[at : self._at : width], self._numbers[at + width - 2 : self._at : width]
        if (start > end).any():
            raise InputError(f"{self._path}: interval {(start > end).argmax() + 1} of {where} ends before it starts.")
        return Tier(name, width == 2, span, start, end, self._labels[at + width - 1 : self._at : width], self._symbols)

    def _span(self, at: int) -> tuple[float, float]:
        start, end = self._numbers[at : at + 2].tolist()
        return start, end

    def _count(self, where: str) -> int:
        count = float(self._numbers[self._take(b"\1", where)])
        if count < 0 or not count.is_integer():
            raise InputError(f"{self._path}: {count:g} is not a size, in {where}.")
        return int(count)

    def _take(self, kinds: bytes, where: str) -> int:
        """Step over tokens of these kinds, and give the position of the first."""
        at = self._at
        if self._kinds.startswith(kinds, at, self._stop):
            self._at += len(kinds)
            return at
        found = self._kinds[at : self._stop]
        wrong = next((i for i, (want, got) in enumerate(zip(kinds, found, strict=False)) if want != got), None)
        if wrong is None:
            raise InputError(f"{self._path} ends too soon, in {where}. It is cut short, or a size in it is wrong.")
        expected = ("<exists>", "a time or a size", "a quoted text")[kinds[wrong]]
        token = self._tokens[at + wrong].strip()[:40]
        raise InputError(f"{self._path}: found {token!r} for {expected}, in {where}. Check its sizes and quotes.")
