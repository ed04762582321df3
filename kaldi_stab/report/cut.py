"""What `cut` made of a corpus."""

from collections.abc import Mapping
from pathlib import Path

from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.formats.alignment_source import PHONES_CTM
from kaldi_stab.formats.kaldi.pieces import Piece
from kaldi_stab.report.page import Section
from kaldi_stab.report.tables import Table
from kaldi_stab.report.words import counted, duration


def describe_pieces(corpus: Corpus, pieces: Mapping[str, Piece], out: Path) -> tuple[list[str], list[Section]]:
    shift, utts = corpus.data.frame_shift, sorted({piece.utt for piece in pieces.values()})
    kept = shift * sum(piece.end - piece.first for piece in pieces.values())
    whole = sum(corpus.data.durations[utt] for utt in utts)
    answer = [
        f"Cut {counted(len(utts), 'utterance')} into {counted(len(pieces), 'piece')}, of {kept / len(pieces):.1f} s "
        f"on average. They hold {duration(kept)} of the {duration(whole)}, and the rest was pauses.",
        f"To choose among them, give select {out} as DATA and {out / PHONES_CTM} as ALI.",
    ]
    rows = [(key, piece.utt, piece.first * shift, piece.end * shift) for key, piece in pieces.items()]
    caption = "Each piece, with its start and end in seconds from the start of its utterance."
    table = Table.from_rows("pieces", caption, ("piece", "utterance", "start", "end"), rows)
    return answer, [Section("Where each piece comes from", tables=[table])]
