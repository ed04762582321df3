"""HTK parameter files: a 12-byte header, then frames that may be compressed and followed by a checksum."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Self

import numpy as np

from kaldi_stab.errors import InputError
from kaldi_stab.formats.alignment import TICKS

_BASES = (
    *("WAVEFORM", "LPC", "LPREFC", "LPCEPSTRA", "LPDELCEP", "IREFC"),
    *("MFCC", "FBANK", "MELSPEC", "USER", "DISCRETE", "PLP"),
)
# Without _C and _K, which say how a file is stored and not what it holds.
_QUALIFIERS = {"E": 0x40, "0": 0x2000, "N": 0x80, "D": 0x100, "A": 0x200, "T": 0x8000, "Z": 0x800, "V": 0x4000}
_COMPRESSED, _CHECKSUM, _BASE_BITS = 0x400, 0x1000, 0x3F
_CHECKSUM_MODULUS = 36897
_HEADER = "iihH"
_HEADER_BYTES = 12
_SCALE_ROWS = 4  # compression stores two float32 vectors first, which the header counts as int16 frames
_MAX_COLUMNS = 0x7FFF // 4


@dataclass(frozen=True)
class Header:
    order: str  # < or >
    stored_rows: int
    period: int
    row_bytes: int
    code: int

    @classmethod
    def read(cls, stream: BinaryIO, path: Path) -> Self:
        """HTK marks neither its files nor their byte order, so the order is the one that gives the file's size."""
        size = stream.seek(0, 2)
        stream.seek(0)
        head = stream.read(_HEADER_BYTES).ljust(_HEADER_BYTES, b"\0")
        plausible = [h for order in "><" if (h := cls(order, *struct.unpack(order + _HEADER, head)))._is_plausible()]
        for header in plausible:
            if header._file_bytes == size:
                if header.kind.startswith(("WAVEFORM", "DISCRETE")):
                    raise InputError(f"{path} holds {header.kind} data, not features. Make features with HCopy.")
                return header
        if size // 4 - 1 in (*struct.unpack_from(">i", head), *struct.unpack_from("<i", head)):
            raise InputError(f"{path} is a Sphinx feature file, not an HTK one. Use import-audio on its audio.")
        if plausible:
            raise InputError(
                f"{path} has {size:,} bytes where its header says {plausible[0]._file_bytes:,}. "
                "It is cut short, or not an HTK parameter file. Make it again."
            )
        raise InputError(f"{path} is not an HTK parameter file. Make one with HCopy, or use import-audio on audio.")

    @property
    def kind(self) -> str:
        return "_".join(
            [_BASES[self.code & _BASE_BITS], *(name for name, bit in _QUALIFIERS.items() if self.code & bit)]
        )

    @property
    def frame_shift(self) -> float:
        return self.period / TICKS

    @property
    def frames(self) -> int:
        return self.stored_rows - _SCALE_ROWS * bool(self.code & _COMPRESSED)

    @property
    def dtype(self) -> np.dtype:
        is_short = self.code & _COMPRESSED or self.kind.startswith(("WAVEFORM", "IREFC", "DISCRETE"))
        return np.dtype(self.order + ("i2" if is_short else "f4"))

    @property
    def columns(self) -> int:
        return self.row_bytes // self.dtype.itemsize

    @property
    def contents(self) -> str:
        """All that must agree between the files of one corpus."""
        return f"{self.columns} columns of {self.kind} every {self.frame_shift * 1000:g} ms"

    @property
    def _file_bytes(self) -> int:
        return _HEADER_BYTES + self.stored_rows * self.row_bytes + 2 * bool(self.code & _CHECKSUM)

    def _is_plausible(self) -> bool:
        sizes = self.frames >= 0 and 0 < self.period < TICKS and self.row_bytes > 0
        return sizes and self.code & _BASE_BITS < len(_BASES) and self.row_bytes % self.dtype.itemsize == 0


def read_header(path: Path) -> Header:
    with path.open("rb") as stream:
        return Header.read(stream, path)


def read_features(path: Path, span: tuple[int, int] | None = None) -> tuple[Header, np.ndarray]:
    """The header and (frames, columns) float32 values. `span` is a first and a last frame, both included.

    As in HTK, the checksum is checked only when the whole file is read.
    """
    with path.open("rb") as stream:
        header = Header.read(stream, path)
        first, last = span or (0, header.frames - 1)
        if span and not first <= last < header.frames:
            raise InputError(
                f"{path} has frames 0 to {header.frames - 1}, so [{first},{last}] does not fit. Correct it."
            )
        scales = stream.read((header.stored_rows - header.frames) * header.row_bytes)
        stream.seek(first * header.row_bytes, 1)
        body = stream.read((last + 1 - first) * header.row_bytes)
        stored = np.frombuffer(body, header.dtype).reshape(-1, header.columns)
        if header.code & _CHECKSUM and not span and not _checksum_fits(header, scales, stored, stream.read(2)):
            raise InputError(f"{path} fails its checksum, so it is damaged. Make or copy it again.")
    with np.errstate(all="ignore"):
        frames = stored.astype(np.float32)
        if scales:
            scale, bias = np.frombuffer(scales, header.order + "f4").reshape(2, -1)
            frames = (frames + bias) / scale
        elif header.kind.startswith("IREFC"):
            frames /= 32767
    return header, frames


def _checksum_fits(header: Header, scales: bytes, stored: np.ndarray, checksum: bytes) -> bool:
    def readings() -> Iterator[bytes]:
        raw = scales + stored.tobytes()
        yield raw
        # The manual does not say in which order a little-endian writer sums, so any is accepted.
        if header.order == "<":
            yield np.frombuffer(scales, "f4").byteswap().tobytes() + stored.byteswap().tobytes()
            yield np.frombuffer(raw, "u2").byteswap().tobytes()

    (expected,) = struct.unpack(header.order + "H", checksum)
    return any(int.from_bytes(reading, "big") % _CHECKSUM_MODULUS == expected for reading in readings())


def kind_code(kind: str) -> int | None:
    """The header's code for a kind such as MFCC_0_D_A when it is stored as floats, or None if HTK has no such kind."""
    base, *qualifiers = kind.upper().replace("IREFC", "LPREFC").split("_")
    if base not in _BASES or base in ("WAVEFORM", "DISCRETE") or not set(qualifiers) <= _QUALIFIERS.keys():
        return None
    return _BASES.index(base) + sum(_QUALIFIERS[name] for name in set(qualifiers))


def write_features(path: Path, frames: np.ndarray, frame_shift: float, code: int) -> None:
    """Big-endian and uncompressed, which every reader takes."""
    rows, columns = frames.shape
    if columns > _MAX_COLUMNS:
        raise InputError(f"The features have {columns} columns, and an HTK file holds at most {_MAX_COLUMNS}.")
    header = struct.pack(">" + _HEADER, rows, round(frame_shift * TICKS), 4 * columns, code)
    path.write_bytes(header + frames.astype(">f4").tobytes())
