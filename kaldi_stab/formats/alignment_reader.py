"""Any alignment, whatever its format."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from kaldi_stab.errors import InputError
from kaldi_stab.formats.alignment import Alignment
from kaldi_stab.formats.alignment_source import Ali, AliLike, Source, TextGridObjects, as_ali, find_source
from kaldi_stab.formats.kaldi.ali_dir import read_kaldi_alignment
from kaldi_stab.formats.kaldi.data_dir import DataDir
from kaldi_stab.formats.kaldi.segments import UtteranceCutter
from kaldi_stab.formats.kaldi.table import read_table
from kaldi_stab.notes import Notes

if TYPE_CHECKING:
    from textgrid import TextGrid

    from kaldi_stab.formats.praat.tiers import GridBatch


def read_alignment(
    given: AliLike,
    *,
    data: DataDir | None = None,
    lang: Path | None = None,
    phone_table: Path | None = None,
    tier: str | None = None,
    frame_shift: float | None = None,
    keep_context: bool = False,
    words: bool = False,
    notes: Notes | None = None,
) -> Iterator[Alignment]:
    """Batches of bounded size. A key is whole, and in one batch only. Every phone symbol of a batch is in use.

    With `data`, keys are utterance ids and times count from the utterance's start; keys that `data` lacks pass
    through. `frame_shift` overrides the step of a Kaldi alignment. `notes` collects what was skipped or changed.
    A folder's words.ctm is read only with `words`; the words of other formats always come with their phones.
    """
    ali, notes = as_ali(given), notes or Notes()
    source = find_source(ali)
    if not words:
        source = replace(source, words=None)
    names = _PhoneNames(ali, source, lang, phone_table)
    cutter = UtteranceCutter(data, notes) if data else None
    seen: set[str] = set()
    rows = 0
    for batch in _read(ali, source, data, tier, frame_shift, keep_context, notes):
        rows += len(batch.phones.start)
        batch = names.apply(cutter.cut(batch) if cutter else batch, notes)
        entries = set(batch.keys)
        if len(set(zip(batch.keys, batch.tracks, strict=True))) < len(batch.keys) or not seen.isdisjoint(entries):
            repeated = min(seen & entries, default=None) or Counter(batch.keys).most_common(1)[0][0]
            raise InputError(f"{ali} aligns {repeated} more than once. Keep one alignment for each id.")
        seen.update(entries)
        if batch.keys:
            yield batch
    if not rows:
        raise InputError(f"{ali} holds no timed labels.")


def known_utterances(batches: Iterable[Alignment], ali: Ali, data: DataDir, notes: Notes) -> Iterator[Alignment]:
    """Batches that were read with `data`, less the keys that it lacks."""
    unaligned, other = dict(data.utt2spk), None
    for batch in batches:
        known = np.array([unaligned.pop(key, None) is not None for key in batch.keys])
        if not known.all():
            other = batch.keys[known.argmin()]
            notes.add("Aligned ids that the data directory lacks, skipped", other, int((~known).sum()))
        if known.any():
            yield batch if known.all() else batch.take(np.flatnonzero(known))
    if len(unaligned) == len(data.utt2spk):
        ours, theirs = next(iter(unaligned)), f"ids such as {other}" if other else "no labels in its segments"
        raise InputError(f"{data.path} has utterances such as {ours}, but {ali} has {theirs}. Give a matching pair.")
    notes.add("Utterances with no alignment", next(iter(unaligned), ""), len(unaligned))


def read_textgrid_objects(given: AliLike, *, main_tier: str = "phones") -> dict[str, "TextGrid"]:
    """Each id's textgrid.TextGrid. TextGrids keep all their tiers, and other formats get a tier for each level."""
    from kaldi_stab.formats.praat.objects import alignment_objects, to_object

    ali, notes = as_ali(given), Notes()
    source = find_source(ali)
    if source.format == "textgrid":
        pairs = (pair for keys, grids in parsed_grids(ali, source) for pair in zip(keys, grids, strict=True))
        return {key: to_object(key, grid) for key, grid in pairs}
    batches = read_alignment(ali, keep_context=True, words=True, notes=notes)
    return {key: grid for batch in batches for key, grid in alignment_objects(batch, main_tier, notes)}


def parsed_grids(ali: Ali, source: Source) -> Iterator["GridBatch"]:
    """The TextGrids of a source in that format, whether files or objects."""
    if isinstance(ali, TextGridObjects):
        from kaldi_stab.formats.praat.objects import object_batches

        return object_batches(ali)
    from kaldi_stab.formats.praat.tiers import grid_batches

    return grid_batches(source.files, source.keys)


def _read(
    ali: Ali,
    source: Source,
    data: DataDir | None,
    tier: str | None,
    frame_shift: float | None,
    keep_context: bool,
    notes: Notes,
) -> Iterator[Alignment]:
    # The text formats are imported late because they load polars, which a Kaldi directory does not need.
    if source.format == "textgrid":
        from kaldi_stab.formats.praat.tiers import grid_alignments

        return grid_alignments(parsed_grids(ali, source), tier, notes)
    path = source.files[0]
    if tier is not None and source.format in ("kaldi", "ctm"):
        raise InputError(f"--tier is for TextGrids and HTK labels, and {ali} is neither. Leave it out.")
    if source.format == "kaldi":
        return read_kaldi_alignment(path, data, frame_shift, notes)
    if source.format == "ctm":
        from kaldi_stab.formats.ctm import read_ctm, with_ctm_words

        phones = read_ctm(source.files, notes)
        return with_ctm_words(phones, source.words, notes) if source.words else phones
    from kaldi_stab.formats.htk.labels import LabelReader
    from kaldi_stab.formats.htk.mlf import lab_transcriptions, mlf_transcriptions

    is_mlf = source.format == "mlf"
    batches = mlf_transcriptions(path, notes) if is_mlf else lab_transcriptions(source.files, source.keys, notes)
    return map(LabelReader(tier, keep_context, notes).read, batches)


class _PhoneNames:
    """Turns phone numbers into symbols: always for a Kaldi directory, and for others that hold only numbers."""

    def __init__(self, ali: Ali, source: Source, lang: Path | None, phone_table: Path | None) -> None:
        if lang is not None and not lang.is_dir():
            raise InputError(f"--lang {lang} is not a folder. Give a Kaldi lang directory, such as data/lang.")
        self._ali = ali
        folders = [lang] if lang else []
        if source.format == "kaldi":
            path = source.files[0]
            folders.insert(0, path if path.is_dir() else path.parent)
        tables = (folder / "phones.txt" for folder in folders)
        self._table = phone_table or next((table for table in tables if table.is_file()), None)
        if source.format == "kaldi" and not self._table:
            raise InputError(f"{ali} has no phones.txt to name its phones. Give --lang or --phone-table.")
        self._names = {number: phone for phone, number in read_table(self._table).items()} if self._table else {}
        if not all(number.isdecimal() for number in self._names):
            raise InputError(f"{self._table} is not a phone table. Write a phone and its number on each line.")

    def apply(self, batch: Alignment, notes: Notes) -> Alignment:
        phones = batch.phones.compact()
        is_numbered = bool(phones.symbols) and all(symbol.isdecimal() for symbol in phones.symbols)
        if is_numbered and not self._names:
            notes.add("Labels left as numbers, which --phone-table would name", batch.keys[0], len(phones.start))
        elif is_numbered:
            if unknown := [symbol for symbol in phones.symbols if symbol not in self._names]:
                raise InputError(f"{self._ali} has phone {unknown[0]}, but {self._table} does not. Give its own table.")
            phones = phones.renamed(self._names[symbol] for symbol in phones.symbols)
        return replace(batch, phones=phones)
