"""A data directory to HTK's parameter files, script list, MLFs and label lists."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from kaldi_stab.errors import InputError
from kaldi_stab.formats.alignment import Alignment
from kaldi_stab.formats.file_names import FileNames, written_parts
from kaldi_stab.formats.htk.features import kind_code, read_header, write_features
from kaldi_stab.formats.htk.label_writer import create_mlf, label_texts
from kaldi_stab.formats.htk.script import ORIGINALS, ScriptEntry
from kaldi_stab.formats.htk.strings import quote
from kaldi_stab.formats.kaldi.ark import MatrixReader
from kaldi_stab.formats.kaldi.data_dir import DataDir
from kaldi_stab.formats.text import read_text, write_lines
from kaldi_stab.jobs.progress import track
from kaldi_stab.notes import Notes


def write_parameter_files(data: DataDir, stage: Path, out: Path) -> dict[str, ScriptEntry]:
    # Kaldi orders its coefficients unlike HTK, so its features are of the kind USER.
    kind_file = data.file("feature_kind")
    kind = read_text(kind_file).strip() if kind_file.is_file() else "USER"
    if (code := kind_code(kind)) is None:
        raise InputError(
            f"{kind_file}: HTK has no kind {kind[:40]!r}. Write one such as MFCC_0_D_A, or remove the file."
        )
    scp, names, entries = data.require("feats.scp", data.utt2spk), FileNames(), {}
    folder = out.absolute()
    (stage / "features").mkdir()
    with MatrixReader(data.file("feats.scp")) as reader:
        for utt in track(sorted(data.utt2spk), "Writing features", len(scp)):
            name = f"features/{names.stem(utt)}.htk"
            write_features(stage / name, reader.read(utt, scp[utt]), data.frame_shift, code)
            entries[utt] = ScriptEntry(f"{folder}/{name}", f"{folder}/{name}")
    return entries


def original_files(data: DataDir) -> dict[str, ScriptEntry]:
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


def label_patterns(entries: dict[str, ScriptEntry]) -> dict[str, str]:
    """Each utterance's pattern in an MLF.

    HTK compares a pattern that starts with */ to the base name alone, so where stems repeat it needs whole paths.
    """
    stems = {utt: written_parts(entry.logical)[-1] for utt, entry in entries.items()}
    if len(set(stems.values())) == len(stems):
        return {utt: f"*/{stem}.lab" for utt, stem in stems.items()}
    folders = {utt: entry.logical[: entry.logical.rfind("/") + 1] for utt, entry in entries.items()}
    return {utt: f"{folders[utt]}{stem}.lab" for utt, stem in stems.items()}


def write_words(stage: Path, data: DataDir, patterns: dict[str, str]) -> None:
    """HTK's labels are bytes, so the transcripts may be in any encoding."""
    table = data.verbatim_table("text")
    data.check_keys("text", table, patterns)
    transcripts = [table[utt].encode(errors="surrogateescape").split() for utt in patterns]
    vocabulary = sorted({word for words in transcripts for word in words})
    lines = {
        word: f"{quote(word.decode(errors='surrogateescape'))}\n".encode(errors="surrogateescape")
        for word in vocabulary
    }
    with create_mlf(stage / "words.mlf") as stream:
        _write_entries(stream, patterns.values(), (b"".join(lines[word] for word in words) for words in transcripts))
    (stage / "words.list").write_bytes(b"".join(lines.values()))


def write_phones(
    stage: Path, batches: Iterator[Alignment], patterns: dict[str, str], drop_positions: bool, notes: Notes
) -> None:
    used: set[str] = set()
    with create_mlf(stage / "phones.mlf") as stream:
        for batch in batches:
            batch = batch.without_positions() if drop_positions else batch
            phones = batch.phones.compact()
            used.update(phones.symbols)
            texts = label_texts(Alignment(batch.keys, phones), notes)
            _write_entries(stream, (patterns[utt] for utt in batch.keys), texts)
    write_lines(stage / "phones.list", map(quote, sorted(used)))


def _write_entries(stream: BinaryIO, patterns: Iterable[str], texts: Iterable[bytes | memoryview]) -> None:
    for pattern, text in zip(patterns, texts, strict=True):
        stream.writelines((f'"{pattern}"\n'.encode(), text, b".\n"))
