"""What every analysis does around its own work: options, the corpus, the record of the run, and the output."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from kaldi_stab.api._options import CorpusOptions
from kaldi_stab.api._paths import StrPath, optional_path
from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.corpus.load import load_corpus
from kaldi_stab.errors import InputError
from kaldi_stab.jobs.runner import Runner
from kaldi_stab.notes import Notes
from kaldi_stab.output import output_folder
from kaldi_stab.report.page import FIGURE_FORMATS, Section, write_report
from kaldi_stab.report.record import make_record
from kaldi_stab.report.tables import Table

_INPUT_OPTIONS = ("lang", "phone_table", "phone_map", "speaker_map", "transform_dir")
_READING_OPTIONS = ("tier", "silence_phones", "features")
# These change no result, so they are kept out of the record and the same seed gives the same bytes.
_RUNNER_OPTIONS = ("nj", "cmd", "cache_dir")


@dataclass
class Session:
    out: Path  # for messages; files are written in `stage`
    stage: Path
    runner: Runner
    options: CorpusOptions
    record: dict[str, Any]
    notes: Notes = field(default_factory=Notes)
    _corpora: list[Corpus] = field(default_factory=list)

    @property
    def seed(self) -> int:
        return self.options.get("seed", 0)

    def load(self, data: StrPath, ali: StrPath | None = None, **overrides: Any) -> Corpus:
        """The corpus under the session's options, less any that `overrides` replaces."""
        given: dict[str, Any] = {**self.options, **overrides}
        reading = {name: given[name] for name in _READING_OPTIONS if name in given}
        reading |= {name: optional_path(given.get(name)) for name in _INPUT_OPTIONS}
        corpus = load_corpus(Path(data), optional_path(ali), runner=self.runner, notes=self.notes, **reading)
        self._corpora.append(corpus)
        return corpus

    def report(self, title: str, answer: Sequence[str], sections: Sequence[Section]) -> list[str]:
        """Writes the page, its figures and tables, and results.json. Returns the summary: the answer, then notes."""
        self.record["corpora"] = [corpus.describe() for corpus in self._corpora]
        skipped = [(utt, why) for corpus in self._corpora for why, utts in corpus.skipped.items() for utt in utts]
        if notes := self.notes.lines():
            listed = [Table.from_rows("skipped", "Utterances left out.", ("utterance", "reason"), skipped)]
            sections = [*sections, Section("What was skipped", notes, tables=listed if skipped else ())]
        write_report(self.stage, title, answer, sections, self.record, self.options.get("figure_format", "svg"))
        return [*answer, *notes, f"The report is {self.out / 'report.html'}."]


def check_seed(seed: int) -> None:
    if not 0 <= seed < 2**32:
        raise InputError(f"--seed is {seed}. Give a whole number from 0 to {2**32 - 1}.")


@contextmanager
def open_session(
    command: str,
    inputs: Mapping[str, StrPath | None],
    out: StrPath,
    settings: Mapping[str, object],
    options: CorpusOptions,
    files: Sequence[StrPath | None] = (),
) -> Iterator[Session]:
    """`inputs` are the command's arguments in order, `settings` its own options, and `files` those that it reads."""
    if unknown := options.keys() - CorpusOptions.__annotations__.keys():
        raise TypeError(f"{command}() got an unexpected keyword argument {min(unknown)!r}")
    check_seed(options.get("seed", 0))
    if options.get("figure_format", "svg") not in FIGURE_FORMATS:
        raise InputError(f"--figure-format is {options['figure_format']!r}. Give one of {', '.join(FIGURE_FORMATS)}.")
    if isinstance(options.get("silence_phones"), str):
        raise TypeError("silence_phones takes a list of phones, not one string")
    given: dict[str, Any] = {"seed": 0, **options}
    out, cache_dir = Path(out), optional_path(options.get("cache_dir"))
    runner = Runner(out, nj=options.get("nj"), cmd=options.get("cmd"), cache_dir=cache_dir)
    recorded = {name: value for name, value in given.items() if name not in _RUNNER_OPTIONS}
    record = make_record(command, inputs, {**settings, **recorded})
    sources = [*inputs.values(), *files, *map(given.get, _INPUT_OPTIONS)]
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
