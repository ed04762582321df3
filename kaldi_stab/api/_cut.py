"""A corpus in short pieces, to select from."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Unpack

from kaldi_stab.acoustic.timed_labels import timed_labels
from kaldi_stab.api._options import AlignOptions, CorpusOptions
from kaldi_stab.api._paths import StrPath
from kaldi_stab.api._session import open_session
from kaldi_stab.corpus.spelling import Speller
from kaldi_stab.errors import InputError
from kaldi_stab.formats.alignment_source import PHONES_CTM
from kaldi_stab.formats.ctm import write_ctm
from kaldi_stab.formats.kaldi.pieces import Piece, write_pieces
from kaldi_stab.report.cut import describe_pieces
from kaldi_stab.selection.cutting import cut_utterances


@dataclass(frozen=True)
class Cut:
    folder: Path
    source_of: dict[str, str]  # the utterance that each piece was cut from
    summary: list[str]


def cut(data: StrPath, out: StrPath, *, seconds: float = 2.5, **options: Unpack[AlignOptions]) -> Cut:
    """Write the data directory `out`, of pieces that last about `seconds`, and their alignment as `out`/phones.ctm."""
    if not 0.5 <= seconds <= 600:
        raise InputError(f"--seconds is {seconds:g}. Give a length from 0.5 to 600.")
    with open_session("cut", {"data": data}, out, {"seconds": seconds}, CorpusOptions(**options)) as session:
        corpus, speller = session.read(data), Speller(session.spelling.lexicon)
        if copies := [utt for utt, origin in corpus.persons.origin_of.items() if utt != origin]:
            raise InputError(f"{data} holds perturbed copies, such as {copies[0]}. Cut the originals, then perturb.")
        done = session.align(corpus, session.spelling)
        count_words = cache(lambda typed: len(speller.words(typed)))
        pieces: dict[str, Piece] = {}
        with (session.stage / PHONES_CTM).open("wb") as stream:
            for aligned in timed_labels(corpus, done):
                own_pieces, phones = cut_utterances(corpus, aligned, seconds, count_words)
                pieces |= own_pieces
                write_ctm(stream, phones)
        write_pieces(session.stage, corpus.data, pieces, session.notes)
        summary = session.report("Pieces", *describe_pieces(corpus, pieces, Path(out)))
    return Cut(Path(out), {key: piece.utt for key, piece in pieces.items()}, summary)
