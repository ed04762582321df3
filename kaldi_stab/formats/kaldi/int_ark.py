"""Kaldi archives of integer vectors, binary or text. kaldiio reads these value by value, 50 times slower."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from kaldi_stab.errors import InputError
from kaldi_stab.formats.blocks import BLOCK_BYTES, open_bytes
from kaldi_stab.formats.kaldi.transitions import SIZED_INT

_MAX_RECORD_BYTES = 256 << 20  # six days of frames
_RECORD = re.compile(rb"\s*(\S{1,1000})(?: \0B\x04(.{4})|([ \t][ \t\r\d]*|\r?)\n)", re.DOTALL)


def read_int_vectors(path: Path) -> Iterator[tuple[list[str], list[np.ndarray]]]:
    """Keys and their vectors, a block of the file at a time."""
    rest, last = b"", None
    with open_bytes(path) as stream:
        while len(rest) < _MAX_RECORD_BYTES:
            more = stream.read(max(BLOCK_BYTES, len(rest)))
            keys, vectors, rest = _parse(rest + (more or b"\n"), at_end=not more)
            if keys:
                last = keys[-1]
                yield keys, vectors
            if not more:
                break
    if rest.strip():
        where = f"after {last}" if last else "at its start"
        raise InputError(f"{path}: cut short, or not an archive of alignments, {where}. Make the alignments again.")


def _parse(data: bytes, *, at_end: bool) -> tuple[list[str], list[np.ndarray], bytes]:
    """The whole records at the start of the data, and what is left."""
    keys, vectors, at = [], [], 0
    while match := _RECORD.match(data, at):
        key, count, text = match.groups()
        end = match.end()
        if count is None:
            if at_end and not text.strip():
                break
            vector = np.array(text.split(), dtype=np.float64).clip(max=np.iinfo(np.int32).max).astype(np.int32)
        else:
            size = int.from_bytes(count, "little")
            end += size * SIZED_INT.itemsize
            if end > len(data) - at_end:
                break
            vector = np.frombuffer(data, SIZED_INT, size, match.end())["value"]
        keys.append(key.decode(errors="replace"))
        vectors.append(vector)
        at = end
    return keys, vectors, data[at:]
