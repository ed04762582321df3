"""Writing a data directory whose utterances are pieces of another's."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from kaldi_stab.formats.kaldi.ark import row_range
from kaldi_stab.formats.kaldi.data_dir import DataDir, Segment, key_kind
from kaldi_stab.formats.kaldi.data_dir_writer import copy_feature_settings, subset_tables, write_data_dir
from kaldi_stab.formats.manifest import ROW_KEYS
from kaldi_stab.notes import Notes

_NOT_DIVISIBLE = "vad.scp", "utt2uniq", ROW_KEYS, "stm"


class Piece(NamedTuple):
    utt: str  # that it is cut from
    first: int  # frame of that utterance
    end: int
    text: str


def write_pieces(folder: Path, data: DataDir, pieces: Mapping[str, Piece], notes: Notes) -> None:
    """`pieces` are by their new ids. Each inherits its utterance's line of any table that does not depend on time."""
    shift = data.frame_shift
    tables = subset_tables(data, data.subset_keys({piece.utt for piece in pieces.values()}), notes)
    for name in _NOT_DIVISIBLE:
        tables.pop(name, None)
        if (data.path / name).is_file():
            notes.add("Files that describe whole utterances, not copied", name)
    for name, table in tables.items():
        if key_kind(name) == "utt":
            tables[name] = {key: table[piece.utt] for key, piece in pieces.items() if piece.utt in table}

    tables["text"] = {key: piece.text for key, piece in pieces.items()}
    tables["utt2dur"] = {key: _seconds((piece.end - piece.first) * shift) for key, piece in pieces.items()}
    if "wav.scp" in tables or data.segments:
        tables["segments"] = {key: _segment(data.recording_parts[p.utt], p, shift) for key, p in pieces.items()}
    tables.pop("utt2num_frames", None)
    if whole := tables.get("feats.scp"):
        tables["feats.scp"] = {key: row_range(whole[key], piece.first, piece.end) for key, piece in pieces.items()}
        tables["utt2num_frames"] = {key: str(piece.end - piece.first) for key, piece in pieces.items()}
    write_data_dir(folder, tables, shift, any_order=data.is_lhotse_export)
    copy_feature_settings(folder, data)


def _segment(whole: Segment, piece: Piece, shift: float) -> str:
    start, end = whole.start + piece.first * shift, min(whole.start + piece.end * shift, whole.end)
    channel = "" if whole.channel is None else f" {whole.channel}"
    return f"{whole.recording} {_seconds(start)} {_seconds(end)}{channel}"


def _seconds(value: float) -> str:
    return str(round(value, 6))
