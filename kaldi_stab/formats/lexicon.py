"""Kaldi's lexicon.txt and lexiconp.txt."""

import re
from pathlib import Path

from kaldi_stab.errors import InputError
from kaldi_stab.formats.text import numbered_lines


def read_lexicon(path: Path) -> dict[str, list[str]]:
    """Each word's first pronunciation."""
    entries = [line.split() for _, line in numbered_lines(path) if not line.startswith(";;;")]
    # A number can be a phone in SAMPA, so only a whole column of them is taken for probabilities.
    weighted = all(len(entry) > 1 and re.fullmatch(r"[01](\.\d*)?(e-\d+)?", entry[1]) for entry in entries)
    lexicon = {entry[0]: phones for entry in reversed(entries) if (phones := entry[1 + weighted :])}
    if not lexicon:
        raise InputError(f"{path} has no pronunciations. Write a word and its phones on each line.")
    return lexicon
