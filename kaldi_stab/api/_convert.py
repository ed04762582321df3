"""Any alignment to any other format."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal, get_args

import numpy as np

from kaldi_stab.api._paths import StrPath, optional_path
from kaldi_stab.errors import InputError
from kaldi_stab.formats import alignment_writer as writer
from kaldi_stab.formats.alignment import Alignment
from kaldi_stab.formats.alignment_reader import known_utterances, parsed_grids, read_alignment, read_textgrid_objects
from kaldi_stab.formats.alignment_source import PHONES_CTM, Ali, AliLike, Source, as_ali, find_source
from kaldi_stab.formats.kaldi.data_dir import DataDir, read_data_dir
from kaldi_stab.formats.kaldi.segments import to_recordings
from kaldi_stab.formats.kaldi.words import LEXICON, WordFinder
from kaldi_stab.jobs.progress import track
from kaldi_stab.notes import Notes
from kaldi_stab.output import output_file, output_folder

if TYPE_CHECKING:
    from textgrid import TextGrid

Format = Literal["ctm", "textgrid", "mlf", "lab"]
LevelName = Literal["words", "phones", "states"]
Clock = Literal["utterance", "recording"]


@dataclass(frozen=True)
class Converted:
    ids: int  # utterances or recordings written
    summary: list[str]
    out: Path
    _main_tier: str = field(default="phones", repr=False)

    def textgrids(self) -> dict[str, "TextGrid"]:
        """What was written, in whichever format, read back as a textgrid.TextGrid for each id."""
        return read_textgrid_objects(self.out, main_tier=self._main_tier)


def convert(
    ali: AliLike,
    out: StrPath,
    *,
    to: Format,
    data: StrPath | None = None,
    time: Clock = "utterance",
    lang: StrPath | None = None,
    phone_table: StrPath | None = None,
    tier: str | None = None,
    level: LevelName | None = None,
    tier_name: str | None = None,
    frame_shift: float | None = None,
    keep_context: bool = False,
    drop_positions: bool = False,
    gap_label: str | None = None,
) -> Converted:
    """Write the alignment `ali` in the format `to`. `out` is a file for ctm and mlf, and a folder for the others.

    `ali` is a path, or a mapping of id to textgrid.TextGrid.
    With `data`, only its utterances are written: each by itself or, with `time="recording"`, joined into recordings.
    `lang` and `data` together add words. `level` writes that level alone, and `gap_label` fills gaps between phones.
    """
    ali, out, data_path = as_ali(ali), Path(out), optional_path(data)
    lang, phone_table = optional_path(lang), optional_path(phone_table)
    _check_options(to, time, level, frame_shift, has_data=data is not None)
    inputs = [path for path in (ali, lang, phone_table, data_path) if isinstance(path, Path)]
    chosen_tier = tier.rpartition(" - ")[2] if tier and not tier.isdecimal() else None
    main_tier = tier_name or level or chosen_tier or "phones"
    wants_words = level == "words" or (level is None and to != "ctm")
    changes_tiers = any((data, tier, level, tier_name, drop_positions, gap_label))
    notes = Notes()
    open_output = output_file if to in ("ctm", "mlf") else output_folder
    with open_output("convert", out, inputs) as stage:
        source = find_source(ali)
        _refuse_among_inputs(out, to, ali, source, inputs)
        if source.format == to == "textgrid" and not changes_tiers:
            writer.copy_textgrids(stage, track(parsed_grids(ali, source), "Converting"), notes)
            ids = len(source.keys)
            return Converted(ids, [f"Wrote {out}: {ids:,} TextGrids, with all their tiers.", *notes.lines()], out)
        directory = read_data_dir(data_path) if data_path else None
        batches = read_alignment(
            ali,
            data=directory,
            lang=lang,
            phone_table=phone_table,
            tier=tier,
            frame_shift=frame_shift,
            keep_context=keep_context,
            words=wants_words,
            notes=notes,
        )
        if directory:
            batches = _with_durations(known_utterances(batches, ali, directory, notes), directory)
        if lang and wants_words:
            batches = _with_words(batches, lang, directory, notes)
        if drop_positions:
            batches = (batch.without_positions() for batch in batches)
        if level:
            batches = _one_level(batches, level, ali)
        if directory and time == "recording":
            batches = to_recordings(batches, directory, by_speaker=to != "ctm")
        if gap_label:
            batches = (replace(batch, phones=batch.phones.filled(batch.spans(), gap_label)) for batch in batches)
        tally = _Tally(level)
        writer.write_alignment(stage, to, tally.count(track(batches, "Converting")), notes, main_tier)
    summary = [f"Wrote {out}: {tally.ids:,} ids, {tally.rows:,} {tally.name}.", *notes.lines()]
    return Converted(tally.ids, summary, out, main_tier)


class _Tally:
    def __init__(self, level: str | None) -> None:
        self.ids = self.rows = 0
        self.name = level or "labels"

    def count(self, batches: Iterable[Alignment]) -> Iterator[Alignment]:
        for batch in batches:
            self.ids += len(set(batch.keys))
            self.rows += len(batch.phones.start)
            self.name = "phones" if len(batch.levels) > 1 else self.name
            yield batch


def _check_options(to: str, time: str, level: str | None, frame_shift: float | None, *, has_data: bool) -> None:
    for option, value, choices in (("to", to, Format), ("time", time, Clock), ("level", level or "phones", LevelName)):
        if value not in get_args(choices):
            raise InputError(f"--{option} is {value!r}. Choose from {', '.join(get_args(choices))}.")
    if time == "recording" and not has_data:
        raise InputError("--time recording needs the utterances' segments. Give --data.")
    if frame_shift is not None and not 1e-4 <= frame_shift < 1:
        raise InputError(f"--frame-shift is {frame_shift:g}. Give it in seconds, such as 0.03.")


def _refuse_among_inputs(out: Path, to: str, ali: Ali, source: Source, inputs: list[Path]) -> None:
    """A CTM may go beside the files that it was made from, but not over one of them."""
    holders = [path for path in inputs if out.resolve().is_relative_to(path.resolve())]
    if holders and out.is_file() and to not in out.name.lower():
        raise InputError(f"The output {out} would overwrite part of the input {holders[0]}. Choose another output.")
    is_read_with_them = to in ("textgrid", "lab") and source.format in ("textgrid", "lab")
    if source.format == "ctm" and source.files[0].name != PHONES_CTM:
        is_read_with_them = to in ("textgrid", "ctm")
    if ali in holders and is_read_with_them and isinstance(ali, Path) and ali.is_dir():
        raise InputError(f"The output {out} is within the input {ali}, and would be read with it. Choose another.")


def _with_durations(batches: Iterable[Alignment], data: DataDir) -> Iterator[Alignment]:
    for batch in batches:
        stated = data.table("utt2dur") is not None or data.segments is not None
        yield replace(batch, durations=np.array([data.durations[utt] for utt in batch.keys])) if stated else batch


def _with_words(batches: Iterable[Alignment], lang: Path, data: DataDir | None, notes: Notes) -> Iterator[Alignment]:
    transcripts = data.table("text") if data else None
    finder = WordFinder(lang, transcripts, notes) if transcripts and (lang / LEXICON).is_file() else None
    for batch in batches:
        if batch.words is None and finder is None:
            notes.add(f"Ids without words, which need {LEXICON} and --data with text", batch.keys[0], len(batch.keys))
        yield finder.with_words(batch) if finder and batch.words is None else batch


def _one_level(batches: Iterable[Alignment], name: str, ali: Ali) -> Iterator[Alignment]:
    for batch in batches:
        if name not in batch.levels:
            remedy = "Give --lang, and --data with text, to find them." if name == "words" else "Leave out --level."
            raise InputError(f"{ali} has no separate level of {name} for {batch.keys[0]}. {remedy}")
        yield batch.with_levels({"phones": batch.levels[name]})
