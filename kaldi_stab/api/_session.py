"""What every analysis does around its own work: options, the corpus, the record of the run, and the output."""

import shutil
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

from kaldi_stab.acoustic.completing import (
    Completion,
    check_given_alignment,
    complete_alignment,
    has_transcript,
    needs_aligning,
)
from kaldi_stab.acoustic.corpus_text import Spelling, find_lexicon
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
from kaldi_stab.output import output_folder
from kaldi_stab.report.align import self_alignment_remark, unknown_word_table
from kaldi_stab.report.page import FIGURE_FORMATS, Section, write_report
from kaldi_stab.report.record import make_record
from kaldi_stab.report.tables import Table

_NOT_FOR_READING = ("seed", "lexicon", "figure_format")


@dataclass
class Session:
    out: Path  # for messages; files are written in `stage`
    stage: Path
    runner: Runner
    options: CorpusOptions
    record: dict[str, Any]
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
        """The corpus as it is given, under the session's options less any that `overrides` replaces.

        Nothing is aligned, so rows may have no tokens. A later corpus gets features that compare with the first's.
        """
        reading: dict[str, Any] = {name: value for name, value in self.options.items() if _is_for_reading(name)}
        reading |= overrides
        reading |= {name: optional_path(value) for name, value in reading.items() if _is_input(name)}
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
            self.describe(done)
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

    def revise(self, corpus: Corpus) -> None:
        """Has the report tell of the last corpus as it is now, with the rows that were left out since."""
        self._corpora[-1] = corpus

    def describe(self, done: Completion) -> None:
        """Has the report tell of the last corpus as aligning left it."""
        self.revise(done.corpus)
        if unknown := done.text.unknown_words():
            self._unknown_words.update(unknown)
            what = f"Unknown words, aligned as noise and listed in {self.out / 'unknown_words.tsv'}"
            self.notes.add(what, unknown.most_common(1)[0][0], unknown.total())

    def report(self, title: str, answer: Sequence[str], sections: Sequence[Section]) -> list[str]:
        """Writes the page, its figures and tables, and results.json. Returns the summary: the answer, then notes."""
        self.record["corpora"] = [corpus.describe() for corpus in self._corpora]
        answer = [*answer, *self._remarks]
        if notes := self.notes.lines():
            sections = [*sections, Section("What was skipped", notes, tables=self._skipped_tables())]
        write_report(self.stage, title, answer, sections, self.record, self.options.get("figure_format", "svg"))
        return [*answer, *notes, f"The report is {self.out / 'report.html'}."]

    def _skipped_tables(self) -> list[Table]:
        skipped = [(utt, why) for corpus in self._corpora for why, utts in corpus.skipped.items() for utt in utts]
        tables = [
            Table.from_rows("skipped", "The utterances that were left out.", ("utterance", "reason"), skipped),
            unknown_word_table(self._unknown_words),
        ]
        return [table for table in tables if len(table)]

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
        return with_features(data, folder, self.runner, self.notes, snip_edges=not is_textgrid)


def _is_input(name: str) -> bool:
    return name in SHARED and SHARED[name].use is Use.INPUT


def _is_for_reading(name: str) -> bool:
    return SHARED[name].use is not Use.RUNNING and name not in _NOT_FOR_READING


def check_seed(seed: int) -> None:
    if not 0 <= seed < 2**32:
        raise InputError(f"--seed is {seed}. Give a whole number from 0 to {2**32 - 1}.")


def _check_options(command: str, options: CorpusOptions) -> None:
    if unknown := options.keys() - SHARED.keys():
        raise TypeError(f"{command}() got an unexpected keyword argument {min(unknown)!r}")
    check_seed(options.get("seed", 0))
    if options.get("figure_format", "svg") not in FIGURE_FORMATS:
        raise InputError(f"--figure-format is {options['figure_format']!r}. Give one of {', '.join(FIGURE_FORMATS)}.")
    if isinstance(options.get("silence_phones"), str):
        raise TypeError("silence_phones takes a list of phones, not one string")
    if (lexicon := options.get("lexicon")) is not None and not Path(lexicon).is_file():
        raise InputError(f"--lexicon {lexicon} is not a file. Give one with a word and its phones on each line.")


@contextmanager
def open_session(
    command: str,
    inputs: Mapping[str, AliLike | None],
    out: StrPath,
    settings: Mapping[str, object],
    options: CorpusOptions,
    files: Sequence[object] = (),
) -> Iterator[Session]:
    """`inputs` are the command's arguments in order, `settings` its own options, and `files` those that it reads."""
    _check_options(command, options)
    given: dict[str, Any] = {"seed": 0, **options}
    out, cache_dir = Path(out), optional_path(options.get("cache_dir"))
    runner = Runner(out, nj=options.get("nj"), cmd=options.get("cmd"), cache_dir=cache_dir)
    recorded = {name: value for name, value in given.items() if SHARED[name].use is not Use.RUNNING}
    named = {name: str(as_ali(value)) if isinstance(value, Mapping) else value for name, value in inputs.items()}
    record = make_record(command, named, {**settings, **recorded})
    sources = [*inputs.values(), *files, *(value for name, value in given.items() if _is_input(name))]
    # A Python caller may give a list or an object where the command takes a file.
    paths = [Path(source) for source in sources if isinstance(source, str | PathLike)]
    # The runner writes under `out`, so it is used only in this block, which holds the lock.
    with output_folder(command, out, paths) as stage:
        try:
            yield Session(out, stage, runner, options, record)
        except InputError:
            # Any other failure keeps the finished parts for a rerun.
            runner.clean()
            raise
        runner.clean()
