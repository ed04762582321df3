"""Manifests with a row for each utterance: JSON lines, CSV or TSV. Each row keeps its bytes, to be written back."""

import csv
import hashlib
import json
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from kaldi_stab.errors import InputError
from kaldi_stab.formats.text import byte_lines

SUFFIXES = (".jsonl", ".json", ".ndjson", ".csv", ".tsv")
# A data directory's table of each utterance's row in its manifest. Rows go by a hash, which no reordering upsets.
ROW_KEYS = "utt2manifest_row"
_STORED_NAMES = ("manifest.jsonl", "manifest.tsv", "manifest.csv")
_DELIMITERS = "\t,;"


class Row(NamedTuple):
    line: int
    fields: dict[str, object]  # by names in lower case, with underscores between their words
    data: bytes

    @property
    def key(self) -> str:
        return hashlib.blake2b(self.data.rstrip(b"\r\n"), digest_size=10).hexdigest()


class AudioManifest(NamedTuple):
    name: str  # in a data directory
    header: bytes
    rows: list[Row]

    def write(self, folder: Path, keys: Iterable[str]) -> None:
        """The header and these rows, once each and in the manifest's own order."""
        wanted = set(keys)
        chosen = {key: row.data for row in self.rows[::-1] if (key := row.key) in wanted}
        (folder / self.name).write_bytes(self.header + b"".join(reversed(chosen.values())))


def read_manifest(path: Path) -> AudioManifest:
    lines = byte_lines(path)
    texts = [_decoded(line, path, number) for number, line in enumerate(lines, 1)]
    first = next((index for index, text in enumerate(texts) if text.strip()), None)
    if first is None:
        raise InputError(f"{path} is empty. Write a row for each utterance.")
    if texts[first].lstrip().startswith(("{", "[")):
        return AudioManifest("manifest.jsonl", b"", list(_json_rows(path, lines, texts)))
    delimiter = max(_DELIMITERS, key=texts[first].count) if set(_DELIMITERS) & set(texts[first]) else ","
    # Common Voice quotes nothing, and many of its sentences open a quotation that they never close.
    is_quoted = delimiter != "\t" or texts[first].startswith('"')
    records = _csv_records(path, texts, delimiter) if is_quoted else _tsv_records(texts)
    filled = (record for record in records if any(map(str.strip, record.values)))
    header = next(filled, _Record(0, 0, []))
    names = [_column_name(name) for name in header.values]
    rows = []
    for start, end, values in filled:
        if any(map(str.strip, values[len(names) :])):
            raise InputError(
                f"{path}:{start + 1}: {len(values)} fields, but the header on line {header.start + 1} has "
                f"{len(names)}. Begin with the names of the columns, and quote a field that holds {delimiter!r}."
            )
        rows.append(Row(start + 1, dict(zip(names, values, strict=False)), b"".join(lines[start:end])))
    with path.open("rb") as stream:
        mark = BOM_UTF8 if stream.read(len(BOM_UTF8)) == BOM_UTF8 else b""
    name = "manifest.tsv" if delimiter == "\t" else "manifest.csv"
    return AudioManifest(name, mark + b"".join(lines[header.start : header.end]), rows)


def stored_manifest(folder: Path, row_keys: Mapping[str, str]) -> AudioManifest | None:
    """The manifest of a data directory, if it has one. It must hold the rows of these utterances."""
    path = next((folder / name for name in _STORED_NAMES if (folder / name).is_file()), None)
    if path is None:
        return None
    manifest = read_manifest(path)
    present = {row.key for row in manifest.rows}
    if missing := sorted(utt for utt, key in row_keys.items() if key not in present):
        raise InputError(
            f"{path} no longer has the row of {missing[0]} ({len(missing)} missing in all). "
            "Import the edited manifest again, or remove it."
        )
    return manifest


def _column_name(text: str) -> str:
    return "_".join(text.lower().replace("-", " ").split())


def _decoded(line: bytes, path: Path, number: int) -> str:
    try:
        return line.decode()
    except UnicodeDecodeError:
        raise InputError(f"{path}:{number}: not UTF-8 text. Save the file as UTF-8.") from None


def _json_rows(path: Path, lines: list[bytes], texts: list[str]) -> Iterator[Row]:
    for number, (line, text) in enumerate(zip(lines, texts, strict=True), 1):
        if not text.strip():
            continue
        try:
            fields = json.loads(text)
        except (ValueError, RecursionError):
            fields = None
        if not isinstance(fields, dict):
            raise InputError(f"{path}:{number}: not a JSON object. Write one whole object on each line.")
        yield Row(number, {_column_name(name): value for name, value in fields.items()}, line)


class _Record(NamedTuple):
    start: int  # the range of its lines, counted from 0
    end: int
    values: list[str]


def _csv_records(path: Path, texts: list[str], delimiter: str) -> Iterator[_Record]:
    reader = csv.reader(texts, delimiter=delimiter, skipinitialspace=True, strict=True)
    start = 0
    try:
        for values in reader:
            yield _Record(start, reader.line_num, values)
            start = reader.line_num
    except csv.Error as error:
        raise InputError(f"{path}:{start + 1}: {error}. Close each quotation mark, and double any inside.") from None


def _tsv_records(texts: list[str]) -> Iterator[_Record]:
    for index, text in enumerate(texts):
        yield _Record(index, index + 1, [_unquoted(value) for value in text.rstrip("\r\n").split("\t")])


def _unquoted(value: str) -> str:
    """Undoes what pandas and spreadsheets do to a field that holds quotation marks."""
    inside = value[1:-1]
    is_escaped = value[:1] == value[-1:] == '"' and '""' in inside and '"' not in inside.replace('""', "")
    return inside.replace('""', '"') if is_escaped else value
