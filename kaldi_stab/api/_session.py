"""What every analysis does around its own work: its options, the record of the run, and the output."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from kaldi_stab.api._loader import Loader, is_input
from kaldi_stab.api._options import SHARED, CorpusOptions, Use
from kaldi_stab.api._paths import StrPath, optional_path
from kaldi_stab.errors import InputError
from kaldi_stab.formats.alignment_source import AliLike, as_ali
from kaldi_stab.jobs.runner import Runner
from kaldi_stab.output import output_folder
from kaldi_stab.report.align import unknown_word_table
from kaldi_stab.report.page import FIGURE_FORMATS, Section, write_report
from kaldi_stab.report.record import make_record
from kaldi_stab.report.tables import Table


@dataclass(kw_only=True)
class Session(Loader):
    record: dict[str, Any]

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
    sources = [*inputs.values(), *files, *(value for name, value in given.items() if is_input(name))]
    # A Python caller may give a list or an object where the command takes a file.
    paths = [Path(source) for source in sources if isinstance(source, str | PathLike)]
    # The runner writes under `out`, so it is used only in this block, which holds the lock.
    # BLAS rounds differently on several threads, so it gets one outside the runner's tasks too.
    with output_folder(command, out, paths) as stage, threadpool_limits(1):
        try:
            yield Session(out, stage, runner, options, record=record)
        except InputError:
            # Any other failure keeps the finished parts for a rerun.
            runner.clean()
            raise
        runner.clean()
