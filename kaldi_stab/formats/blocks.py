"""Large files, plain or gzipped, read and written a block at a time."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from pathlib import Path
from typing import BinaryIO, cast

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
