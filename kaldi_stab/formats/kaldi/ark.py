"""Kaldi matrices behind scp entries. The only module that imports kaldiio.

kaldiio's table readers unpickle records, ignore failed pipes and clip bad ranges, so only its matrix-level
calls are used, on bytes that have been checked here.
"""

import io
import os
import re
import signal
import struct
import subprocess
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import BinaryIO, NamedTuple, Self

import numpy as np
from kaldiio import matio

from kaldi_stab.errors import InputError

_RANGE = re.compile(r"(?:(\d+):(\d+)|:)(?:,(?:(\d+):(\d+)|:))?")
_PLAIN, _COMPRESSED = struct.Struct("<xixi"), struct.Struct("<ffii")
_USUAL = b"\0BCM"
# Each kind's header fields, its bytes for a value, and its further bytes for a column.
_BINARY = {
    b"\0BFM": (_PLAIN, 4, 0),
    b"\0BDM": (_PLAIN, 8, 0),
    _USUAL: (_COMPRESSED, 1, 8),
    b"\0BCM2": (_COMPRESSED, 2, 0),
    b"\0BCM3": (_COMPRESSED, 1, 0),
}
_LONGEST_HEADER = 22
_BUFFER_BYTES = 1 << 17  # several utterances, as each system call hands the interpreter to another thread
# Kaldi forgives this overshoot, which comes from rounding segment times.
_ROW_OVERSHOOT = 3


class Location(NamedTuple):
    """An scp value: a file, or a command that ends in `|`, then a byte offset and a range."""

    source: str
    offset: int
    range: str | None

    @classmethod
    def parse(cls, value: str) -> Self:
        span = None
        if value.endswith("]") and "[" in value:
            value, _, span = value[:-1].rpartition("[")
        source, colon, offset = value.rpartition(":")
        return cls(source, int(offset), span) if colon and offset.isdecimal() else cls(value, 0, span)

    @property
    def is_pipe(self) -> bool:
        return self.source.endswith("|")


def row_range(value: str, first: int, end: int) -> str:
    """The scp value for these rows of another's matrix, which may itself be a range."""
    span = Location.parse(value).range
    if span is None:
        return f"{value}[{first}:{end - 1}]"
    rows, comma, columns = span.partition(",")
    top = int(rows.partition(":")[0] or 0)
    return f"{value.removesuffix(f'[{span}]')}[{top + first}:{top + end - 1}{comma}{columns}]"


class _Header(NamedTuple):
    kind: bytes
    rows: int
    columns: int
    length: int  # of the whole record, in bytes


class _BadRecord(InputError):
    """What is wrong with a record. The reader adds where it is."""


def _read_header(stream: BinaryIO, size: int) -> _Header | None:
    """The checked header of a binary matrix, or None for a text one. The stream is left where it was."""
    head = stream.read(_LONGEST_HEADER)
    offset = stream.seek(-len(head), os.SEEK_CUR)
    kind, _, fields = head.partition(b" ")
    if kind not in _BINARY:
        if head.lstrip().startswith(b"["):
            return None
        if head.startswith(b"PKL"):
            raise _BadRecord("this is a pickled record, which could run code and is never loaded")
        if not head:
            raise _BadRecord("the data ends before this record: it is truncated or the offset is stale")
        raise _BadRecord("no Kaldi matrix starts here: the offset is stale, or the record is of another type")
    layout, value_bytes, column_bytes = _BINARY[kind]
    if len(fields) >= layout.size:
        rows, columns = layout.unpack_from(fields)[-2:]
        length = len(kind) + 1 + layout.size + (rows * value_bytes + column_bytes) * columns
        if rows >= 0 and columns >= 0 and offset + length <= size:
            return _Header(kind, rows, columns, length)
    raise _BadRecord("the matrix is truncated")


def _read_matrix(stream: BinaryIO, size: int) -> np.ndarray:
    header = _read_header(stream, size)
    if header is None:
        return _read_text_matrix(stream)
    if header.kind != _USUAL:
        return matio.read_matrix_or_vector(stream)
    # kaldiio's expansion of Kaldi's usual features would take most of a pass over the corpus.
    record, fields = stream.read(header.length), len(_USUAL) + 1
    body = np.frombuffer(record, np.uint8, offset=fields + _COMPRESSED.size)
    return _expander()(body, *_COMPRESSED.unpack_from(record, fields))


@cache
def _expander() -> Callable[..., np.ndarray]:
    """numba loads slowly, and commands that only count frames do without it."""
    from kaldi_stab.formats.kaldi.compressed import expand

    return expand


def _read_text_matrix(stream: BinaryIO) -> np.ndarray:
    """kaldiio takes a text matrix for integers when its first value has no point, so numpy reads these."""
    rows = []
    while line := stream.readline():
        values, closed, _ = line.replace(b"[", b"").partition(b"]")
        if values.strip():
            rows.append(values)
        if closed:
            try:
                return np.loadtxt(rows, ndmin=2) if rows else np.empty((0, 0))
            except ValueError:
                raise _BadRecord("the text matrix has ragged rows or a value that is not a number") from None
    raise _BadRecord("the text matrix is truncated")


def _slices(span: str, rows: int, columns: int) -> tuple[slice, slice]:
    if match := _RANGE.fullmatch(span):
        top, bottom, left, right = (
            int(bound) if bound else default
            for bound, default in zip(match.groups(), (0, rows - 1, 0, columns - 1), strict=True)
        )
        if top <= bottom < rows + _ROW_OVERSHOOT and top < rows and left <= right < columns:
            return slice(top, min(bottom + 1, rows)), slice(left, right + 1)
    raise _BadRecord(f"the range [{span}] does not fit a matrix of {rows} rows and {columns} columns")


class MatrixReader:
    """Reads the values of the scp file `origin`. Use it in a `with`, from one thread."""

    def __init__(self, origin: Path) -> None:
        self._origin = origin
        self._source: str | None = None
        self._stream: BinaryIO = io.BytesIO()
        self._size = 0
        # Successive ranges of one long recording decode it once.
        self._last: tuple[tuple[str, int], np.ndarray] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stream.close()

    def read(self, key: str, value: str) -> np.ndarray:
        """The matrix (rows, columns), which may be read-only."""
        location = Location.parse(value)
        try:
            if self._last is None or self._last[0] != location[:2]:
                self._last = location[:2], _read_matrix(self._seek(location), self._size)
            matrix = self._last[1]
            return matrix if location.range is None else matrix[_slices(location.range, *matrix.shape)]
        except (_BadRecord, OSError) as error:
            raise self._blame(key, value, error) from None

    def count_rows(self, key: str, value: str) -> int:
        """The number of rows, from the header alone where there is one."""
        location = Location.parse(value)
        try:
            header = _read_header(self._seek(location), self._size)
            if header is None:
                return len(self.read(key, value))
            if location.range is None:
                return header.rows
            rows, _ = _slices(location.range, header.rows, header.columns)
            return rows.stop - rows.start
        except (_BadRecord, OSError) as error:
            raise self._blame(key, value, error) from None

    def _blame(self, key: str, value: str, error: Exception) -> InputError:
        problem = f"{error}. Make these matrices again."
        if isinstance(error, OSError):
            problem = f"{error.strerror}. Correct the path; for a relative one, run from the recipe's folder."
        return InputError(f"{self._origin}: {key} ({value}): {problem}")

    def _seek(self, location: Location) -> BinaryIO:
        if location.source != self._source:
            self._stream.close()
            self._source = None
            source = location.source
            self._stream = io.BytesIO(run_pipe(source)) if location.is_pipe else Path(source).open("rb", _BUFFER_BYTES)  # noqa: SIM115
            self._source, self._size = source, self._stream.seek(0, os.SEEK_END)
        self._stream.seek(min(location.offset, self._size))
        return self._stream


def run_pipe(command: str) -> bytes:
    """The output of an scp value that ends in `|`."""
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", command.removesuffix("|")], stdin=subprocess.DEVNULL, capture_output=True
    )
    # A stage such as sox's trim may stop reading early, which ends the one before it. Kaldi accepts that.
    was_cut_off = done.stdout and (done.returncode == 128 + signal.SIGPIPE or b"Broken pipe" in done.stderr)
    if done.returncode and not was_cut_off:
        said = done.stderr.decode(errors="replace").strip().splitlines() or ["no message"]
        raise _BadRecord(f"the command failed with status {done.returncode} ({said[-1]})")
    return done.stdout


def read_ark(path: Path) -> Iterator[tuple[str, np.ndarray]]:
    """Each key and matrix of an archive that has no scp, such as fMLLR transforms."""
    size = path.stat().st_size
    with path.open("rb") as stream:
        while key := b"".join(iter(lambda: stream.read(1).replace(b" ", b""), b"")).strip().decode(errors="replace"):
            try:
                yield key, _read_matrix(stream, size)
            except _BadRecord as error:
                raise InputError(f"{path}: {key}: {error}. Make this archive again.") from None


class ArkWriter:
    """Writes matrices to `path`. The scp values name `final_path`, where a staged archive will end up."""

    def __init__(self, path: Path, final_path: Path) -> None:
        self._stream = path.open("wb")
        self._final_path = final_path.absolute()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stream.close()

    def write(self, key: str, matrix: np.ndarray) -> str:
        """Appends a float32 or float64 matrix and returns its scp value."""
        self._stream.write(key.encode() + b" ")
        offset = self._stream.tell()
        matio.write_array(self._stream, matrix)
        return f"{self._final_path}:{offset}"
