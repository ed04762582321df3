"""Transcripts that lie beside the audio: a file for each recording, or LibriSpeech's file for each chapter."""

import re
from pathlib import Path

from kaldi_stab.errors import InputError
from kaldi_stab.formats.kaldi.table import read_table
from kaldi_stab.formats.text import read_text
from kaldi_stab.formats.user_table import nfc
from kaldi_stab.notes import Notes

_SUFFIXES = (".lab", ".txt", ".normalized.txt", ".wav.txt")  # the first that a recording has is taken
_CHAPTER_SUFFIX = ".trans.txt"
_NUMBER = r"\d+(?:\.\d+)?"
# HTK's and Audacity's labels, and the line that ends the header of Festival's.
_TIMED_LABEL = re.compile(rf"\s*(?:({_NUMBER})\s+({_NUMBER})\s+\S.*|#\s*)")
_TIMIT_SPAN = re.compile(r"\s*0 \d{4,} (?=\S)")


def read_transcript_files(
    folder: Path, found: dict[str, list[str]], files: list[str], suffix: str | None, notes: Notes
) -> dict[str, str]:
    """The words of each audio file that has any. `found` lists the folder's files by their last suffix."""
    suffixes = ["." + suffix.lower().lstrip(".")] if suffix else list(_SUFFIXES)
    # macOS keeps file names decomposed, and other systems as they were typed.
    audio_of = {nfc(file.rpartition(".")[0]): file for file in files}
    transcripts: dict[str, str] = {}
    for ending in suffixes:
        for name in found.get(ending[ending.rindex(".") :], []):
            file = audio_of.get(nfc(name[: -len(ending)])) if name.lower().endswith(ending) else None
            if file and file not in transcripts and (words := _read_transcript(folder / name, notes)):
                transcripts[file] = words
    if suffix and not transcripts:
        example = files[0].rpartition(".")[0] + suffixes[0]
        raise InputError(f"{folder} has no transcript such as {example}. Correct --transcript-suffix.")
    for name in found.get(".txt", []):
        if name.lower().endswith(_CHAPTER_SUFFIX) and not suffix:
            inside = name[: name.rfind("/") + 1]
            for stem, words in read_table(folder / name, allow_empty=True).items():
                if file := audio_of.get(nfc(inside + stem)):
                    transcripts.setdefault(file, words)
                else:
                    notes.add("Transcripts with no audio, skipped", f"{stem} in {name}")
    return transcripts


def _read_transcript(path: Path, notes: Notes) -> str:
    lines = [line for line in read_text(path).split("\n") if line.strip()]
    if len(lines) == 1 and path.suffix.lower() == ".txt" and (span := _TIMIT_SPAN.match(lines[0])):
        return lines[0][span.end() :].strip()
    if _are_timed_labels(lines):
        notes.add("Files of timed labels, not taken for transcripts", path)
        return ""
    return " ".join(" ".join(lines).split())


def _are_timed_labels(lines: list[str]) -> bool:
    """One line, such as "10 20 30", could be spoken numbers, unless its end is too long or exact for that."""
    matches = [match for line in lines if (match := _TIMED_LABEL.fullmatch(line))]
    if any(match[1] is None for match in matches):
        return len(lines) > 1
    if not matches or len(matches) < len(lines) or any(float(match[1]) > float(match[2]) for match in matches):
        return False
    return len(lines) > 1 or (float(matches[0][1]) == 0 and len(matches[0][2]) > 4)
