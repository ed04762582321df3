"""The .lab files of ESPS xlabel and Festival: a header up to `#`, then an end time, a colour and a label a line."""

import re
from pathlib import Path

from kaldi_stab.errors import InputError
from kaldi_stab.formats.alignment import TICKS
from kaldi_stab.formats.htk.strings import quote

# No header line starts with a number, as HTK's timed lines do, and a time follows the header.
_HEADER = re.compile(r"(?:[ \t]*+(?:[^\d\s#][^\n]*+)?\n)*+[ \t]*#[ \t]*(?:\n|\Z)(?=\s*(?:[\d.]|\Z))")
_SEPARATOR = re.compile(r"^[ \t]*separator[ \t]+(\S)", re.MULTILINE)
_LINE = re.compile(r"(?P<end>\d{1,9}(?:\.\d*)?(?:[eE][-+]?\d\d?)?|\.\d+)\s+-?\d+(?:\s+(?P<fields>.*))?")


def as_htk_labels(text: str, path: Path) -> str:
    """The text of an xlabel file as HTK's, line for line. Any other text comes back as it is."""
    header = _HEADER.match(text) if "#" in text else None
    if header is None:
        return text
    separator = _SEPARATOR.search(header[0])
    lines = [""] * header[0].count("\n")
    start = 0
    for line in text[header.end() :].split("\n"):
        lines.append("")
        if not line.strip():
            continue
        match = _LINE.fullmatch(line.strip())
        if match is None:
            raise InputError(
                f"{path}:{len(lines)}: {line.strip()[:60]!r} is not a line of an xlabel (Festival) file. "
                "Write an end time in seconds, a colour's number and a label."
            )
        end = round(float(match["end"]) * TICKS)
        label = (match["fields"] or "").partition(separator[1] if separator else " ;")[0].strip()
        if label:
            lines[-1] = f"{start} {end} {quote(label)}"
        start = end
    return "\n".join(lines)
