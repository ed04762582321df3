"""A data directory to HTK's parameter files, script list, MLFs and label lists."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from kaldi_stab.api._paths import StrPath, optional_path
from kaldi_stab.corpus.load import find_frameless
from kaldi_stab.formats.alignment_reader import known_utterances, read_alignment
from kaldi_stab.formats.alignment_source import find_source
from kaldi_stab.formats.htk.script import ORIGINALS
from kaldi_stab.formats.kaldi.data_dir import read_data_dir
from kaldi_stab.formats.text import write_lines
from kaldi_stab.importers.htk_export import (
    label_patterns,
    original_files,
    write_parameter_files,
    write_phones,
    write_words,
)
from kaldi_stab.importers.scratch_features import with_features
from kaldi_stab.jobs.runner import Runner
from kaldi_stab.notes import Notes
from kaldi_stab.output import output_folder


@dataclass(frozen=True)
class Exported:
    utterances: int
    copied: bool  # whether parameter files were written, or the list names the originals
    summary: list[str]


def export_htk(
    data: StrPath,
    out: StrPath,
    *,
    ali: StrPath | None = None,
    lang: StrPath | None = None,
    phone_table: StrPath | None = None,
    tier: str | None = None,
    drop_positions: bool = False,
    copy: bool = False,
) -> Exported:
    """Write `data` for HTK in the folder `out`: features.scp, words.mlf and, from `ali`, phones.mlf and phones.list.

    If `data` came from `import_htk`, the list names the original files, unless `copy` asks for new ones.
    """
    data, out, notes = Path(data), Path(out), Notes()
    ali, lang, phone_table = map(optional_path, (ali, lang, phone_table))
    with (
        output_folder("export-htk", out, [data, ali, lang, phone_table]) as stage,
        TemporaryDirectory(dir=stage) as scratch,
    ):
        is_textgrid = ali is not None and find_source(ali).format == "textgrid"
        directory = with_features(read_data_dir(data), Path(scratch), Runner(), notes, snip_edges=not is_textgrid)
        for utt in find_frameless(directory, notes):
            del directory.utt2spk[utt]
        copy = copy or directory.table(ORIGINALS) is None
        entries = write_parameter_files(directory, stage, out) if copy else original_files(directory)
        write_lines(stage / "features.scp", (entry.word() for entry in entries.values()))
        patterns = label_patterns(entries)
        if (data / "text").is_file():
            write_words(stage, directory, patterns)
        if ali:
            batches = read_alignment(ali, data=directory, lang=lang, phone_table=phone_table, tier=tier, notes=notes)
            write_phones(stage, known_utterances(batches, ali, directory, notes), patterns, drop_positions, notes)
        written = sorted(path.name for path in stage.iterdir() if path.is_file())
    where = f"new parameter files in {out / 'features'}" if copy else "the original parameter files"
    summary = [f"Wrote {', '.join(written)} in {out}.", f"The list names {len(entries):,} utterances, as {where}."]
    if not ali:
        summary.append("Give --ali for phones.mlf and phones.list.")
    return Exported(len(entries), copy, summary + notes.lines())
