"""How often each phone occurs in the text that speakers will read."""

import re
import unicodedata
from collections import Counter
from pathlib import Path

from kaldi_stab.errors import InputError
from kaldi_stab.formats.lexicon import read_lexicon
from kaldi_stab.formats.text import read_text


def _loose(word: str) -> str:
    """Prompts are printed with capitals and punctuation that a lexicon lacks."""
    plain = unicodedata.normalize("NFC", word).replace("’", "'").casefold()
    return re.sub(r"^[.,;:!?¿¡\"“”„«»‘'()…—–।。，]+|[.,;:!?\"“”„«»'()…—–।。，]+$", "", plain)


def count_prompt_phones(lexicon_path: Path, prompts_path: Path) -> tuple[Counter[str], Counter[str]]:
    """The lexicon's phones by count, and the words that it lacks."""
    lexicon = read_lexicon(lexicon_path)
    loose = {_loose(word): phones for word, phones in lexicon.items()}
    words = Counter(read_text(prompts_path).split())
    phones: Counter[str] = Counter()
    unknown: Counter[str] = Counter()
    for word, times in words.items():
        if spelling := lexicon.get(word) or loose.get(_loose(word)):
            for phone in spelling:
                phones[phone] += times
        elif _loose(word):
            unknown[word] = times
    if not words:
        raise InputError(f"{prompts_path} is empty. Write one prompt on each line.")
    if not phones or 2 * unknown.total() > words.total():
        raise InputError(
            f"{lexicon_path} lacks most of the words in {prompts_path}, such as {next(iter(unknown or words))}; "
            f"it has {next(iter(lexicon))}. Give the lexicon of these prompts."
        )
    return phones, unknown
