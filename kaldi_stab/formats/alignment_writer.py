"""Writing an alignment in any format, and saying what the format cannot hold."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from kaldi_stab.formats.alignment import Alignment, note_rows
from kaldi_stab.formats.blocks import create
from kaldi_stab.formats.ctm import write_ctm
from kaldi_stab.formats.file_names import FileNames
from kaldi_stab.formats.htk.label_writer import create_mlf, label_texts, write_mlf_entries
from kaldi_stab.formats.praat.tiers import GridBatch
from kaldi_stab.formats.praat.writer import alignment_grids, copied_grids
from kaldi_stab.notes import Notes


def write_alignment(path: Path, to: str, batches: Iterable[Alignment], notes: Notes, main_tier: str) -> None:
    """`path` is a file for ctm and mlf, and a folder for textgrid and lab."""
    if to == "textgrid":
        write_textgrids(path, batches, notes, main_tier)
    else:
        write = {"ctm": write_ctm_file, "mlf": write_mlf, "lab": write_labs}[to]
        write(path, batches, notes)


def write_ctm_file(path: Path, batches: Iterable[Alignment], notes: Notes) -> None:
    """A speaker's name takes the place of the channel."""
    with create(path) as stream:
        for batch in batches:
            for name, level in batch.levels.items():
                if name != "phones":
                    what = f"{name.capitalize()} left out, as a CTM holds one level (see --level)"
                    notes.add(what, batch.keys[0], len(level.start))
            phones = batch.phones
            spaced = [symbol for symbol in phones.symbols if symbol.split() != [symbol]]
            if spaced:
                note_rows(notes, "Labels whose white space became _", batch.keys, phones, phones.has_label(*spaced))
                phones = phones.renamed(re.sub(r"\s+", "_", symbol) or "_" for symbol in phones.symbols)
            write_ctm(stream, replace(batch, phones=phones, channels=tuple(track or "1" for track in batch.tracks)))


def write_mlf(path: Path, batches: Iterable[Alignment], notes: Notes) -> None:
    names = FileNames()
    with create_mlf(path) as stream:
        for batch in batches:
            write_mlf_entries(stream, map(names.stem, _label_names(batch)), label_texts(batch, notes))


def write_labs(folder: Path, batches: Iterable[Alignment], notes: Notes) -> None:
    texts = (pair for batch in batches for pair in zip(_label_names(batch), label_texts(batch, notes), strict=True))
    write_files(folder, ".lab", texts)


def write_textgrids(folder: Path, batches: Iterable[Alignment], notes: Notes, main_tier: str) -> None:
    def grids() -> Iterator[tuple[str, bytes]]:
        for batch in batches:
            for level in batch.levels.values():
                if level.score is not None:
                    note_rows(
                        notes, "Scores left out, as a TextGrid has none", batch.keys, level, ~np.isnan(level.score)
                    )
            yield from alignment_grids(batch, main_tier, notes)

    write_files(folder, ".TextGrid", grids())


def copy_textgrids(folder: Path, batches: Iterable[GridBatch], notes: Notes) -> None:
    write_files(folder, ".TextGrid", (text for keys, grids in batches for text in copied_grids(keys, grids, notes)))


def write_files(folder: Path, suffix: str, texts: Iterable[tuple[str, bytes | memoryview]]) -> None:
    names = FileNames()
    for key, text in texts:
        (folder / (names.stem(key) + suffix)).write_bytes(text)


def _label_names(batch: Alignment) -> list[str]:
    """HTK has one transcription for a name, so each speaker or channel of a recording gets a name of its own."""
    entries = Counter(batch.keys)
    return [f"{key}-{track}" if entries[key] > 1 else key for key, track in zip(batch.keys, batch.tracks, strict=True)]
