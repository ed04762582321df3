"""Gives a command its corpus: read under the shared options, with any features and alignment that it lacks."""

import shutil
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from kaldi_stab.acoustic.completing import (
    Completion,
    check_given_alignment,
    complete_alignment,
    has_transcript,
    needs_aligning,
)
from kaldi_stab.acoustic.corpus_alignment import NO_TRANSCRIPT
from kaldi_stab.acoustic.corpus_text import Spelling, find_lexicon
from kaldi_stab.acoustic.training import Recogniser
from kaldi_stab.api._options import SHARED, CorpusOptions, Use
from kaldi_stab.api._paths import StrPath, optional_path
from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.corpus.load import UNALIGNED, aligned_only, read_corpus
from kaldi_stab.errors import InputError
from kaldi_stab.formats.alignment_source import AliLike, as_ali, find_source
from kaldi_stab.formats.kaldi.data_dir import DataDir, read_data_dir
from kaldi_stab.formats.lexicon import LANG_LEXICON
from kaldi_stab.jobs.runner import Runner
from kaldi_stab.notes import Notes
from kaldi_stab.report.align import self_alignment_remark

_NOT_FOR_READING = ("seed", "lexicon", "figure_format")


@dataclass
class Loader:
    out: Path  # for messages
    stage: Path  # where files are written
    runner: Runner
    options: CorpusOptions
    notes: Notes = field(default_factory=Notes)
    _corpora: list[Corpus] = field(default_factory=list)
    _remarks: list[str] = field(default_factory=list)
    _unknown_words: Counter[str] = field(default_factory=Counter)

    @property
    def seed(self) -> int:
        return self.options.get("seed", 0)

    @cached_property
    def spelling(self) -> Spelling:
        """What the options say of how to align."""
        lang, phone_map = optional_path(self.options.get("lang")), optional_path(self.options.get("phone_map"))
        lexicon, source = find_lexicon(optional_path(self.options.get("lexicon")), lang)
        return Spelling(lexicon, source, lang, self.options.get("silence_phones"), phone_map)

    def read(self, data: StrPath, ali: AliLike | None = None, **overrides: Any) -> Corpus:
        """The corpus as it is given, under the options less any that `overrides` replaces.

        Nothing is aligned, so rows may have no tokens. A later corpus gets features that compare with the first's.
        """
        reading: dict[str, Any] = {name: value for name, value in self.options.items() if _is_for_reading(name)}
        reading |= overrides
        reading |= {name: optional_path(value) for name, value in reading.items() if is_input(name)}
        like = self._corpora[0] if self._corpora else None
        directory = self._with_features(read_data_dir(Path(data)), ali)
        corpus = read_corpus(directory, ali, runner=self.runner, notes=self.notes, like=like, **reading)
        self._corpora.append(corpus)
        return corpus

    def load_partly(self, data: StrPath, ali: AliLike | None = None, **overrides: Any) -> Corpus:
        """The corpus, aligned as far as its transcripts allow.

        Only rows with no transcript, and perturbed copies of aligned rows, are left without tokens.
        """
        corpus = self.read(data, ali, **overrides)
        if ali is not None:
            check_given_alignment(corpus, as_ali(ali))
        if needs_aligning(corpus, self._has_lexicon()):
            done = complete_alignment(corpus, self.spelling, self.runner, self.notes, self.seed)
            self._remarks.append(self_alignment_remark(corpus, done, self.spelling))
            self._describe(done)
            corpus = done.corpus
        if corpus.aligned and not corpus.is_covered.all():
            corpus = corpus.without(~corpus.is_covered & has_transcript(corpus), UNALIGNED, self.notes)
        self.revise(corpus)
        return corpus

    def load(self, data: StrPath, ali: AliLike | None = None, **overrides: Any) -> Corpus:
        """The corpus, with every row aligned."""
        corpus = self.load_partly(data, ali, **overrides)
        if not corpus.aligned:
            raise InputError(f"{data} has no transcripts to align. Add its text file, or give an alignment as ALI.")
        corpus = aligned_only(corpus, self.notes)
        self.revise(corpus)
        return corpus

    def align(self, corpus: Corpus, spelling: Spelling, recogniser: Recogniser | None = None) -> Completion:
        """For a command whose result is the alignment. Rows with no transcript are left out."""
        done = complete_alignment(corpus, spelling, self.runner, self.notes, self.seed, recogniser)
        done = replace(done, corpus=done.corpus.without(~done.corpus.has_tokens, NO_TRANSCRIPT, self.notes))
        self._describe(done)
        return done

    def revise(self, corpus: Corpus) -> None:
        """Has the report tell of the last corpus as it is now, with the rows that were left out since."""
        self._corpora[-1] = corpus

    def _describe(self, done: Completion) -> None:
        """Has the report tell of the last corpus as aligning left it."""
        self.revise(done.corpus)
        if unknown := done.text.unknown_words():
            self._unknown_words.update(unknown)
            what = f"Unknown words, aligned as noise and listed in {self.out / 'unknown_words.tsv'}"
            self.notes.add(what, unknown.most_common(1)[0][0], unknown.total())

    def _has_lexicon(self) -> bool:
        lang = self.options.get("lang")
        return bool(self.options.get("lexicon") or (lang and Path(lang, LANG_LEXICON).is_file()))

    def _with_features(self, data: DataDir, ali: AliLike | None) -> DataDir:
        if (data.path / "feats.scp").is_file():
            return data
        from kaldi_stab.importers.scratch_features import with_features  # loads the audio libraries

        folder = (self.runner.work or self.stage) / f"features{len(self._corpora)}"
        shutil.rmtree(folder, ignore_errors=True)  # what a failed run left
        is_textgrid = ali is not None and find_source(as_ali(ali)).format == "textgrid"
        like = self._corpora[0].data if self._corpora else None
        return with_features(data, folder, self.runner, self.notes, snip_edges=not is_textgrid, like=like)


def is_input(name: str) -> bool:
    return name in SHARED and SHARED[name].use is Use.INPUT


def _is_for_reading(name: str) -> bool:
    return SHARED[name].use is not Use.RUNNING and name not in _NOT_FOR_READING
