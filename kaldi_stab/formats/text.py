"""Text files as people save them."""

from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from pathlib import Path

from kaldi_stab.errors import InputError


def read_text(path: Path) -> str:
    """The file as UTF-8, with any byte-order mark dropped and every line ending made a newline."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: not UTF-8 text. Save the file as UTF-8.") from None


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Each line that is not blank, stripped, with its number."""
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if line := line.strip():
            yield number, line


def byte_lines(path: Path) -> list[bytes]:
    """Each line with its ending, in whatever encoding, after any byte-order mark."""
    return path.read_bytes().removeprefix(BOM_UTF8).splitlines(keepends=True)


def write_lines(path: Path, lines: Iterable[str]) -> None:
    """As UTF-8, but for bytes that were read as surrogates, which go back as they came."""
    text = "".join(f"{line}\n" for line in lines)
    path.write_text(text, encoding="utf-8", errors="surrogateescape", newline="\n")
