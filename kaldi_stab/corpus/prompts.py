"""How often each phone occurs in the text that speakers will read."""

from collections import Counter
from pathlib import Path

from kaldi_stab.corpus.spelling import Speller
from kaldi_stab.errors import InputError
from kaldi_stab.formats.lexicon import read_lexicon
from kaldi_stab.formats.text import read_text


def count_prompt_phones(lexicon_path: Path, prompts_path: Path) -> tuple[Counter[str], Counter[str]]:
    """The lexicon's phones by count, and the words that it lacks."""
    lexicon = read_lexicon(lexicon_path)
    speller = Speller(lexicon)
    words = Counter(read_text(prompts_path).split())
    phones: Counter[str] = Counter()
    unknown: Counter[str] = Counter()
    for typed, times in words.items():
        for word in speller.words(typed):
            if not word.pronunciations:
                unknown[word.spelling] += times
                continue
            for phone in word.pronunciations[0].phones:
                phones[phone] += times
    if not words:
        raise InputError(f"{prompts_path} is empty. Write one prompt on each line.")
    if not phones or 2 * unknown.total() > words.total():
        raise InputError(
            f"{lexicon_path} lacks most of the words in {prompts_path}, such as {next(iter(unknown or words))}; "
            f"it has {next(iter(lexicon))}. Give the lexicon of these prompts."
        )
    return phones, unknown
