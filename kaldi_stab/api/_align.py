"""The times of a corpus's words and phones."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from kaldi_stab.acoustic.corpus_text import Spelling
from kaldi_stab.acoustic.stored import load_model, save_model
from kaldi_stab.acoustic.timed_labels import write_ctms
from kaldi_stab.api._options import AlignOptions, CorpusOptions
from kaldi_stab.api._paths import StrPath
from kaldi_stab.api._session import open_session
from kaldi_stab.formats.alignment_reader import read_textgrid_objects
from kaldi_stab.report.align import describe_alignment

if TYPE_CHECKING:
    from textgrid import TextGrid


@dataclass(frozen=True)
class Aligned:
    folder: Path
    utts: list[str]  # those that were aligned, sorted
    unaligned: dict[str, str]  # the others, each with its reason
    unknown_words: dict[str, int]  # how often each was aligned as noise
    summary: list[str]

    def textgrids(self) -> dict[str, "TextGrid"]:
        """Each utterance as a textgrid.TextGrid, with a tier of words and one of phones."""
        return read_textgrid_objects(self.folder)


def align(data: StrPath, out: StrPath, *, model: StrPath | None = None, **options: Unpack[AlignOptions]) -> Aligned:
    """Write `out`/phones.ctm and `out`/words.ctm, by a model that is trained on `data`, or else by that of `model`."""
    with open_session("align", {"data": data}, out, {"model": model}, CorpusOptions(**options), [model]) as session:
        stored = None if model is None else load_model(Path(model))
        corpus, spelling = session.read(data), session.spelling
        if stored is not None:
            stored.check_features(corpus)
            spelling = spelling if spelling.lexicon else Spelling(stored.lexicon, stored.path)
        done = session.align(corpus, spelling, stored.recogniser if stored else None)
        write_ctms(session.stage, corpus, done)
        save_model(session.stage, corpus, done.recogniser, spelling.lexicon, done.text.number_of)
        summary = session.report("Alignment", *describe_alignment(corpus, done, spelling))
    unaligned = {utt: reason for reason, utts in done.corpus.skipped.items() for utt in utts}
    return Aligned(Path(out), sorted(done.corpus.utts), unaligned, dict(done.text.unknown_words()), summary)
