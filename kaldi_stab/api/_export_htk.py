"""A data directory to HTK's parameter files, script list, MLFs and label lists."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from kaldi_stab.api._paths import StrPath, optional_path
from kaldi_stab.errors import InputError
from kaldi_stab.formats.alignment import Alignment
from kaldi_stab.formats.alignment_reader import known_utterances, read_alignment
from kaldi_stab.formats.file_names import FileNames, distinct_endings, written_parts
from kaldi_stab.formats.htk.features import kind_code, read_header, write_features
from kaldi_stab.formats.htk.label_writer import create_mlf, label_texts, write_mlf_entries
from kaldi_stab.formats.htk.script import ORIGINALS, ScriptEntry
from kaldi_stab.formats.htk.strings import quote
from kaldi_stab.formats.kaldi.ark import MatrixReader
from kaldi_stab.formats.kaldi.data_dir import DataDir, read_data_dir
from kaldi_stab.formats.text import read_text, write_lines
from kaldi_stab.jobs.progress import track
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
    out, ali = Path(out), optional_path(ali)
    directory, notes = read_data_dir(Path(data)), Notes()
    copy = copy or directory.table(ORIGINALS) is None
    with output_folder("export-htk", out, [directory.path, ali]) as stage:
        entries = _write_files(directory, stage, out) if copy else _originals(directory)
        write_lines(stage / "features.scp", (entry.word() for entry in entries.values()))
        endings = distinct_endings([written_parts(entry.logical) for entry in entries.values()])
        names = dict(zip(entries, endings, strict=True))
        if directory.table("text") is not None:
            _write_words(stage, directory.require("text", names), names)
        if ali:
            batches = read_alignment(
                ali,
                data=directory,
                lang=optional_path(lang),
                phone_table=optional_path(phone_table),
                tier=tier,
                notes=notes,
            )
            _write_phones(stage, known_utterances(batches, ali, directory, notes), names, drop_positions, notes)
        written = sorted(path.name for path in stage.iterdir() if path.is_file())
    where = f"new parameter files in {out / 'features'}" if copy else "the original parameter files"
    summary = [f"Wrote {', '.join(written)} in {out}.", f"The list names {len(entries):,} utterances, as {where}."]
    if not ali:
        summary.append("Give --ali for phones.mlf and phones.list.")
    return Exported(len(entries), copy, summary + notes.lines())


def _write_files(data: DataDir, stage: Path, out: Path) -> dict[str, ScriptEntry]:
    # Kaldi orders its coefficients unlike HTK, so its features are of the kind USER.
    kind_file = data.path / "feature_kind"
    kind = read_text(kind_file).strip() if kind_file.is_file() else "USER"
    if (code := kind_code(kind)) is None:
        raise InputError(
            f"{kind_file}: HTK has no kind {kind[:40]!r}. Write one such as MFCC_0_D_A, or remove the file."
        )
    scp, names, entries = data.require("feats.scp", data.utt2spk), FileNames(), {}
    folder = out.absolute()
    (stage / "features").mkdir()
    with MatrixReader(data.path / "feats.scp") as reader:
        for utt in track(sorted(data.utt2spk), "Writing features", len(scp)):
            name = f"features/{names.stem(utt)}.htk"
            write_features(stage / name, reader.read(utt, scp[utt]), data.frame_shift, code)
            entries[utt] = ScriptEntry(f"{folder}/{name}", f"{folder}/{name}")
    return entries


def _originals(data: DataDir) -> dict[str, ScriptEntry]:
    """The files that were imported, which must still be there and hold as many frames."""
    table, entries = data.require(ORIGINALS, data.utt2spk), {}
    for utt in sorted(data.utt2spk):
        entry = entries[utt] = ScriptEntry.parse(table[utt], str(data.path / ORIGINALS))
        path = Path(entry.physical)
        frames = read_header(path).frames if path.is_file() else -1
        first, last = entry.span or (0, frames - 1)
        if last >= frames or last + 1 - first != data.num_frames[utt]:
            raise InputError(f"{utt} came from {path}, which has gone or changed. Give --copy to write new files.")
    return entries


def _write_words(stage: Path, transcripts: dict[str, str], names: dict[str, str]) -> None:
    quoted = {word: quote(word) for word in sorted({word for utt in names for word in transcripts[utt].split()})}
    texts = ("".join(f"{quoted[word]}\n" for word in transcripts[utt].split()).encode() for utt in names)
    with create_mlf(stage / "words.mlf") as stream:
        write_mlf_entries(stream, names.values(), texts)
    write_lines(stage / "words.list", quoted.values())


def _write_phones(
    stage: Path, batches: Iterator[Alignment], names: dict[str, str], drop_positions: bool, notes: Notes
) -> None:
    used: set[str] = set()
    with create_mlf(stage / "phones.mlf") as stream:
        for batch in batches:
            batch = batch.without_positions() if drop_positions else batch
            phones = batch.phones.compact()
            used.update(phones.symbols)
            write_mlf_entries(
                stream, map(names.__getitem__, batch.keys), label_texts(Alignment(batch.keys, phones), notes)
            )
    write_lines(stage / "phones.list", map(quote, sorted(used)))
