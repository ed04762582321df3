"""Large files, plain or gzipped, read and written a block at a time."""

import gzip
import zlib
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import BufferedIOBase
from pathlib import Path
from typing import BinaryIO, cast

import numpy as np

from kaldi_stab.errors import InputError

BLOCK_BYTES = 8 << 20
MAX_LINE_BYTES = 1 << 20


@contextmanager
def open_bytes(path: Path) -> Iterator[BufferedIOBase]:
    """The file's bytes, unzipped if its name ends in .gz."""
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
            yield stream
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path}: a damaged or unfinished gzip file ({error}). Make or copy it again.") from None


def line_blocks(path: Path) -> Iterator[bytes]:
    """Whole lines, with any byte-order mark dropped and every line ending made a newline."""
    with open_bytes(path) as stream:
        block = stream.read(BLOCK_BYTES).removeprefix(b"\xef\xbb\xbf")
        while block:
            rest = stream.readline(MAX_LINE_BYTES)
            if len(rest) == MAX_LINE_BYTES:
                raise InputError(f"{path}: a line is over {MAX_LINE_BYTES >> 20} MB long. Is this a text file?")
            block += rest
            yield block.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in block else block
            block = stream.read(BLOCK_BYTES)


class JoinedFiles:
    """Files as one run of lines, since many small ones parse far faster in one block."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self.paths = paths
        self._first_lines = [1]  # of each file that has been reached

    def blocks(self) -> Iterator[bytes]:
        parts, size = [], 0
        for index, path in enumerate(self.paths):
            is_last = index == len(self.paths) - 1
            line = self._first_lines[-1]
            for part in line_blocks(path):
                parts.append(part if part.endswith(b"\n") else part + b"\n")
                size += len(part)
                if not is_last:
                    line += parts[-1].count(b"\n")
                if size >= BLOCK_BYTES // 2:
                    yield b"".join(parts)
                    parts, size = [], 0
            if not is_last:
                self._first_lines.append(line)
        if parts:
            yield b"".join(parts)

    def file_of(self, line: int) -> int:
        return bisect_right(self._first_lines, line) - 1

    def starts_file(self, lines: np.ndarray) -> np.ndarray:
        """(rows,) whether each of these line numbers is in another file than the one before it."""
        return np.diff(np.searchsorted(self._first_lines, lines, "right"), prepend=-1) > 0

    def place(self, line: int) -> str:
        file = self.file_of(line)
        return f"{self.paths[file]}:{line - self._first_lines[file] + 1}"


def decode(block: bytes, path: Path, first_line: int = 1) -> str:
    try:
        return block.decode()
    except UnicodeDecodeError as error:
        line = first_line + block.count(b"\n", 0, error.start)
        raise InputError(f"{path}:{line}: not UTF-8 text. Save the file as UTF-8, with iconv for example.") from None


@contextmanager
def create(path: Path) -> Iterator[BinaryIO]:
    """A file to write, zipped if its name ends in .gz."""
    with path.open("wb") as stream:
        if path.suffix.lower() != ".gz":
            yield stream
            return
        with gzip.GzipFile("", "wb", compresslevel=3, fileobj=stream, mtime=0) as zipped:
            yield cast(BinaryIO, zipped)
