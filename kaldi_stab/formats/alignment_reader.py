"""Any alignment, whatever its format."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from kaldi_stab.errors import InputError
from kaldi_stab.formats.alignment import Alignment
from kaldi_stab.formats.blocks import open_bytes
from kaldi_stab.formats.file_names import files_by_suffix, keys_of
from kaldi_stab.formats.kaldi.ali_dir import ARCHIVE, read_kaldi_alignment
from kaldi_stab.formats.kaldi.data_dir import DataDir
from kaldi_stab.formats.kaldi.segments import UtteranceCutter
from kaldi_stab.formats.kaldi.table import read_table
from kaldi_stab.notes import Notes

_SUFFIXES = {".textgrid": "textgrid", ".lab": "lab", ".rec": "lab", ".mlf": "mlf"}


@dataclass(frozen=True)
class Source:
    format: str  # kaldi, ctm, textgrid, mlf or lab
    files: list[Path]  # many for textgrid and lab; otherwise the path that was given
    keys: list[str]  # one for each file


def read_alignment(
    path: Path,
    *,
    data: DataDir | None = None,
    lang: Path | None = None,
    phone_table: Path | None = None,
    tier: str | None = None,
    frame_shift: float | None = None,
    keep_context: bool = False,
    notes: Notes | None = None,
) -> Iterator[Alignment]:
    """Batches of bounded size. A key is whole, and in one batch only. Every phone symbol of a batch is in use.

    With `data`, keys are utterance ids and times count from the utterance's start; keys that `data` lacks pass
    through. `frame_shift` overrides the step of a Kaldi alignment. `notes` collects what was skipped or changed.
    """
    notes = notes or Notes()
    source = find_source(path)
    names = _PhoneNames(path, source, lang, phone_table)
    cutter = UtteranceCutter(data, notes) if data else None
    seen: set[str] = set()
    rows = 0
    for batch in _read(source, data, tier, frame_shift, keep_context, notes):
        rows += len(batch.phones.start)
        batch = names.apply(cutter.cut(batch) if cutter else batch, notes)
        entries = set(batch.keys)
        if len(set(zip(batch.keys, batch.tracks, strict=True))) < len(batch.keys) or not seen.isdisjoint(entries):
            repeated = min(seen & entries, default=None) or Counter(batch.keys).most_common(1)[0][0]
            raise InputError(f"{path} aligns {repeated} more than once. Keep one alignment for each id.")
        seen.update(entries)
        if batch.keys:
            yield batch
    if not rows:
        raise InputError(f"{path} holds no timed labels.")


def known_utterances(batches: Iterable[Alignment], path: Path, data: DataDir, notes: Notes) -> Iterator[Alignment]:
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
        raise InputError(f"{data.path} has utterances such as {ours}, but {path} has {theirs}. Give a matching pair.")
    notes.add("Utterances with no alignment", next(iter(unaligned), ""), len(unaligned))


def find_source(path: Path) -> Source:
    if path.is_file():
        return Source(_format_of(path), [path], keys_of([path.name]))
    if not path.is_dir():
        problem = "is not a plain file or a folder" if path.exists() else "does not exist"
        raise InputError(f"{path} {problem}. Give a Kaldi alignment directory, a CTM, an MLF, TextGrids or .lab files.")
    if any(ARCHIVE.fullmatch(file.name) for file in path.iterdir()):
        return Source("kaldi", [path], [path.name])
    found = files_by_suffix(path)
    # An aligner's corpus has transcripts in .lab files beside its TextGrids, and HVite writes .rec beside .lab.
    for suffix in (".textgrid", ".rec", ".lab"):
        if names := found.get(suffix):
            return Source(_SUFFIXES[suffix], [path / name for name in names], keys_of(names))
    hint = " It has lattices: turn them into alignments with lattice-best-path." if any(path.glob("lat.*.gz")) else ""
    raise InputError(f"{path} holds no ali.*.gz, .TextGrid, .lab or .rec files.{hint} Name a CTM or an MLF itself.")


def _format_of(path: Path) -> str:
    if ARCHIVE.fullmatch(path.name):
        return "kaldi"
    with open_bytes(path) as stream:
        head = stream.read(100).replace(b"\0", b"")
    if b"#!MLF!#" in head:
        return "mlf"
    if b"ooTextFile" in head or b"ooBinaryFile" in head:
        return "textgrid"
    return _SUFFIXES.get(path.suffix.lower(), "ctm")


def _read(
    source: Source, data: DataDir | None, tier: str | None, frame_shift: float | None, keep_context: bool, notes: Notes
) -> Iterator[Alignment]:
    # The text formats are imported late because they load polars, which a Kaldi directory does not need.
    path = source.files[0]
    if tier is not None and source.format in ("kaldi", "ctm"):
        raise InputError(f"--tier is for TextGrids and HTK labels, and {path} is neither. Leave it out.")
    if source.format == "kaldi":
        return read_kaldi_alignment(path, data, frame_shift, notes)
    if source.format == "ctm":
        from kaldi_stab.formats.ctm import read_ctm

        return read_ctm(path, notes)
    if source.format == "textgrid":
        from kaldi_stab.formats.praat.tiers import read_textgrids

        return read_textgrids(source.files, source.keys, tier, notes)
    from kaldi_stab.formats.htk.labels import LabelReader
    from kaldi_stab.formats.htk.mlf import lab_transcriptions, mlf_transcriptions

    is_mlf = source.format == "mlf"
    batches = mlf_transcriptions(path, notes) if is_mlf else lab_transcriptions(source.files, source.keys, notes)
    return map(LabelReader(tier, keep_context, notes).read, batches)


class _PhoneNames:
    """Turns phone numbers into symbols: always for a Kaldi directory, and for others that hold only numbers."""

    def __init__(self, path: Path, source: Source, lang: Path | None, phone_table: Path | None) -> None:
        if lang is not None and not lang.is_dir():
            raise InputError(f"--lang {lang} is not a folder. Give a Kaldi lang directory, such as data/lang.")
        self._path = path
        self._required = source.format == "kaldi"
        folders = [path if path.is_dir() else path.parent] * self._required + [lang]
        tables = (folder / "phones.txt" for folder in folders if folder)
        self._table = phone_table or next((table for table in tables if table.is_file()), None)
        if self._required and not self._table:
            raise InputError(f"{path} has no phones.txt to name its phones. Give --lang or --phone-table.")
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
                raise InputError(
                    f"{self._path} has phone {unknown[0]}, but {self._table} does not. Give its own table."
                )
            phones = phones.renamed(self._names[symbol] for symbol in phones.symbols)
        return replace(batch, phones=phones)
