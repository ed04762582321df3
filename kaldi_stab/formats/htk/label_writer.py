"""Writing HTK's label lines, with levels and scores in the order of HVite -f -m: state, model, word."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np
import polars as pl

from kaldi_stab.formats.alignment import ROUNDING, Alignment, Level, note_rows, to_ticks
from kaldi_stab.formats.blocks import create
from kaldi_stab.formats.columns import joined_rows, scored_labels
from kaldi_stab.formats.htk.labels import FIRST_STATE, NO_WORD
from kaldi_stab.formats.htk.mlf import HEADER
from kaldi_stab.formats.htk.strings import quote
from kaldi_stab.notes import Notes


@contextmanager
def create_mlf(path: Path) -> Iterator[BinaryIO]:
    with create(path) as stream:
        stream.write(f"{HEADER}\n".encode())
        yield stream


def write_mlf_entries(stream: BinaryIO, names: Iterable[str], texts: Iterable[bytes | memoryview]) -> None:
    """Append an entry for each name, which is a stem with perhaps some folders before it."""
    for name, text in zip(names, texts, strict=True):
        stream.write(b"".join((f'"*/{name}.lab"\n'.encode(), text, b".\n")))


def label_texts(alignment: Alignment, notes: Notes) -> list[memoryview]:
    """Each entry's lines."""
    lowest = phones = alignment.phones
    labels = _labels(phones, phones.symbols)
    if alignment.words is not None:
        labels += _word_column(alignment, alignment.words, notes)
    if (states := alignment.states) is not None:
        phone = _holders(states, phones)
        heads = np.flatnonzero(np.diff(phone, prepend=-2))
        if np.array_equal(phone[heads], np.arange(len(phones.start))):
            column = pl.repeat("", len(phone), eager=True).scatter(heads, labels)
            lowest, labels = states, _labels(states, (f"s{int(n) + FIRST_STATE}" for n in states.symbols)) + column
        else:
            notes.add("States left out because they do not fill the phones", alignment.keys[0], len(phone))
    table = pl.DataFrame({"start": to_ticks(lowest.start), "end": to_ticks(lowest.end), "labels": labels})
    return joined_rows(table, pl.format("{} {}{}\n", *table.columns), lowest.offsets)


def _labels(level: Level, names: Iterable[str]) -> pl.Series:
    return scored_labels(level, [f" {quote(name)}" for name in names])


def _word_column(alignment: Alignment, words: Level, notes: Notes) -> pl.Series:
    """For each phone, the word that begins there."""
    phones = alignment.phones
    word = _holders(phones, words)
    begins = np.diff(word, prepend=-2) != 0
    begins[phones.offsets[:-1][phones.counts > 0]] = True
    heads = np.flatnonzero(begins)
    tails, word = np.append(heads[1:], len(begins))[: len(heads)] - 1, word[heads]
    kept = word >= 0
    misfit = np.ones(len(words.start), bool)
    misfit[word[kept]] = (np.abs(phones.start[heads[kept]] - words.start[word[kept]]) > ROUNDING) | (
        np.abs(phones.end[tails[kept]] - words.end[word[kept]]) > ROUNDING
    )
    note_rows(notes, "Words moved to their phones' times, or lost for want of phones", alignment.keys, words, misfit)
    labels = _labels(words, words.symbols).append(pl.Series([f" {NO_WORD}"])).gather(word)
    return pl.repeat("", len(begins), eager=True).scatter(heads, labels)


def _holders(lower: Level, upper: Level) -> np.ndarray:
    """(lower rows,) the upper row that holds each one's middle, or -1.

    A row of no length between two goes to the first, as HTK's `sp` belongs to the word before it.
    """
    owner, middle = lower.owner, (lower.start + lower.end) / 2
    upper_owner, start, end = (np.append(values, -1) for values in (upper.owner, upper.start, upper.end))
    # Complex numbers sort by key and then by time.
    after = np.searchsorted(upper_owner[:-1] + 1j * start[:-1], owner + 1j * middle)

    def holds(row: np.ndarray) -> np.ndarray:
        return (upper_owner[row] == owner) & (start[row] <= middle) & (middle <= end[row])

    next_holds = holds(after) & ((end[after] == middle) | ~holds(after - 1))
    return np.where(next_holds, after, np.where(holds(after - 1), after - 1, -1))
