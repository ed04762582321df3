"""Where HTK's transcriptions are: in the entries of an MLF, in the folders that it points to, or in .lab files."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from kaldi_stab.errors import InputError
from kaldi_stab.formats.blocks import BLOCK_BYTES, decode, line_blocks
from kaldi_stab.formats.file_names import files_by_suffix, keys_of, written_parts
from kaldi_stab.formats.htk.strings import WORD, match_mask, unquote_path
from kaldi_stab.formats.htk.xlabel import as_htk_labels
from kaldi_stab.notes import Notes

HEADER = "#!MLF!#"
_END = re.compile(r"\n[ \t]*\.[ \t]*(?=\n)")
_ALTERNATIVE = re.compile(r"^[ \t]*///[ \t]*$", re.MULTILINE)
_LOST_END = re.compile(r'\n[ \t]*"[^"\n]*\.(?:lab|rec)"[ \t]*(?:\n|$)')


class Transcription(NamedTuple):
    name: str  # a pattern or a path, and later the key
    path: Path
    line: int  # where the text starts in the file
    text: str


def mlf_transcriptions(path: Path, notes: Notes) -> Iterator[list[Transcription]]:
    """Batches of transcriptions. As in HTK, the first for a name wins."""
    # Whether a stem alone can be the key depends on every other name, so the file is read twice.
    keys = keys_of([entry.name for entry in _entries(path)])
    seen = set()

    def usable() -> Iterator[Transcription]:
        for key, entry in zip(keys, _entries(path), strict=True):
            if re.search(r"[*?]|^$", written_parts(entry.name)[-1]):
                notes.add("Entries whose pattern names no single file, skipped", entry.name)
            elif key in seen:
                notes.add("Entries for a name that an earlier entry has, skipped", entry.name)
            else:
                seen.add(key)
                yield entry._replace(name=key)

    return _batches(usable(), notes)


def lab_transcriptions(paths: Sequence[Path], keys: Sequence[str], notes: Notes) -> Iterator[list[Transcription]]:
    return _batches(map(_read_lab, keys, paths), notes)


def _read_lab(name: str, path: Path) -> Transcription:
    text = decode(b"".join(line_blocks(path)), path)
    return Transcription(name, path, 1, as_htk_labels(text, path))


def _batches(transcriptions: Iterable[Transcription], notes: Notes) -> Iterator[list[Transcription]]:
    batch, size = [], 0
    for transcription in transcriptions:
        if "///" in transcription.text and (match := _ALTERNATIVE.search(transcription.text)):
            notes.add("Transcriptions with alternatives, of which the first was kept", transcription.name)
            transcription = transcription._replace(text=transcription.text[: match.start()])
        batch.append(transcription)
        size += len(transcription.text)
        if size > BLOCK_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _entries(path: Path) -> Iterator[Transcription]:
    line = 1
    for text, is_closed in _chunks(path):
        # Headers (several, where MLFs were joined) and redirections may come before the pattern.
        at = 0
        while at < len(text):
            end = text.find("\n", at) % (len(text) + 1)
            head, at = text[at:end].strip(), end + 1
            words = re.findall(WORD, head)
            if len(words) == 3 and words[1] in ("->", "=>"):
                yield from _redirected(path, unquote_path(words[0]), unquote_path(words[2]), deep=words[1] == "=>")
            elif head and head.lstrip("\ufeff") != HEADER:
                number = line + text.count("\n", 0, end)
                if len(words) > 1:
                    raise InputError(f'{path}:{number}: found {head[:60]!r} for a pattern such as "*/name.lab".')
                if not is_closed or ('"' in text[end:] and _LOST_END.search(text, end)):
                    raise InputError(f"{path}:{number}: the entry {head[:100]} lacks its last line, a full stop.")
                yield Transcription(unquote_path(head), path, number + 1, text[at:])
                break
        line += text.count("\n") + 1


def _chunks(path: Path) -> Iterator[tuple[str, bool]]:
    """The text between the lines that hold only a full stop, and whether one follows it."""
    rest, line = "", 1
    for block in line_blocks(path):
        *chunks, rest = _END.split(rest + decode(block, path, line) + "\n" * (not block.endswith(b"\n")))
        line += block.count(b"\n")
        yield from ((chunk, True) for chunk in chunks)
    yield rest, False


def _redirected(mlf: Path, pattern: str, target: str, *, deep: bool) -> Iterator[Transcription]:
    """HTK looks in the folder when asked for a name. Here, every label file in it that could match is read."""
    folder = next((folder for folder in (Path(target), mlf.parent / target) if folder.is_dir()), None)
    if folder is None:
        raise InputError(f"{mlf} sends {pattern} to the folder {target}, which does not exist. Correct the path.")
    found = files_by_suffix(folder)
    mask = pattern.rpartition("/")[2]
    suffix = Path(pattern).suffix.lower()
    for name in found.get(suffix) or found.get(".lab") or found.get(".rec", []):
        if (deep or "/" not in name) and match_mask(mask, name.rpartition("/")[2]) is not None:
            yield _read_lab(f"{target}/{name}", folder / name)
