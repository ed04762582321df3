"""What a user gives as ALI: its format, and the files that hold it."""

from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from kaldi_stab.errors import InputError
from kaldi_stab.formats.blocks import open_bytes
from kaldi_stab.formats.file_names import files_by_suffix, keys_of, written_parts
from kaldi_stab.formats.kaldi.experiment import job_number

if TYPE_CHECKING:
    from textgrid import TextGrid

PHONES_CTM = "phones.ctm"
WORDS_CTM = "words.ctm"
_SUFFIXES = {".textgrid": "textgrid", ".lab": "lab", ".rec": "lab", ".mlf": "mlf", ".ctm": "ctm"}


@dataclass(frozen=True)
class TextGridObjects:
    """A Python caller's TextGrids, by id. It prints as a short name, as a path does."""

    grids: Mapping[str, "TextGrid"]

    def __str__(self) -> str:
        return "<TextGrid objects>"


Ali: TypeAlias = Path | TextGridObjects
AliLike: TypeAlias = str | PathLike[str] | Mapping[str, "TextGrid"] | TextGridObjects


def as_ali(given: AliLike) -> Ali:
    if isinstance(given, TextGridObjects):
        return given
    if isinstance(given, Mapping):
        return TextGridObjects(given)
    if isinstance(given, str | PathLike):
        return Path(given)
    raise TypeError(f"an alignment is a path, or a mapping of id to textgrid.TextGrid, not a {type(given).__name__}")


@dataclass(frozen=True)
class Source:
    format: str  # kaldi, ctm, textgrid, mlf or lab
    files: list[Path]  # for kaldi and mlf, the path that was given; none for objects
    keys: list[str]  # one for each file or object
    words: Path | None = None  # a CTM of the words, beside that of the phones


def find_source(ali: Ali) -> Source:
    if isinstance(ali, TextGridObjects):
        return Source("textgrid", [], list(ali.grids))
    if ali.is_file():
        return Source(_format_of(ali), [ali], keys_of([ali.name]))
    if ali.is_dir():
        return _in_folder(ali)
    problem = "is not a plain file or a folder" if ali.exists() else "does not exist"
    raise InputError(f"{ali} {problem}. Give a Kaldi alignment directory, a CTM, an MLF, TextGrids or .lab files.")


def _in_folder(folder: Path) -> Source:
    if any(job_number(file, "ali") is not None for file in folder.glob("ali.*")):
        return Source("kaldi", [folder], [folder.name])
    if (folder / PHONES_CTM).is_file():
        words = folder / WORDS_CTM
        return Source("ctm", [folder / PHONES_CTM], [folder.name], words if words.is_file() else None)
    found = files_by_suffix(folder)
    ctms = sorted(found.get(".ctm", []) + [name for name in found.get(".gz", []) if name.lower().endswith(".ctm.gz")])
    # A CTM that is named for none of the .lab files beside it was probably made from them.
    lab_stems = {_stem(name) for name in found.get(".lab", [])}
    found[".ctm"] = ctms if not lab_stems or not lab_stems.isdisjoint(map(_stem, ctms)) else []
    # An aligner's corpus has transcripts in .lab files beside its output, and HVite writes .rec beside .lab.
    for suffix in (".textgrid", ".rec", ".ctm", ".lab"):
        if names := found.get(suffix):
            return Source(_SUFFIXES[suffix], [folder / name for name in names], keys_of(names))
    hint = " It has lattices: turn them into alignments with lattice-best-path." if any(folder.glob("lat.*.gz")) else ""
    raise InputError(f"{folder} holds no ali.*.gz, .ctm, .TextGrid, .lab or .rec files.{hint} Name an MLF itself.")


def _stem(name: str) -> str:
    return written_parts(name.removesuffix(".gz"))[-1]


def _format_of(path: Path) -> str:
    if job_number(path, "ali") is not None:
        return "kaldi"
    with open_bytes(path) as stream:
        head = stream.read(100).replace(b"\0", b"")
    if b"#!MLF!#" in head:
        return "mlf"
    if b"ooTextFile" in head or b"ooBinaryFile" in head:
        return "textgrid"
    return _SUFFIXES.get(path.suffix.lower(), "ctm")
