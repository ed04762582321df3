"""Broad phone classes: built in for ARPAbet, TIMIT, IPA and SAMPA, or from the user's file."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path

from kaldi_stab.errors import InputError
from kaldi_stab.formats.user_table import TableMatcher, read_user_table
from kaldi_stab.notes import Notes

# Each class's ARPAbet symbols, with TIMIT's additions, and its IPA letters.
_CLASSES = {
    "vowels": (
        "aa ae ah ao aw ax ax-h axr ay eh er ey ih ix iy ow oy uh uw ux",
        "i y ɨ ʉ ɯ u ɪ ʏ ʊ e ø ɘ ɵ ɤ o ə ɚ ɛ œ ɜ ɝ ɞ ʌ ɔ æ ɐ a ɶ ɑ ɒ ᵻ",
    ),
    "nasals": ("m n ng em en eng nx", "m ɱ n ɳ ɲ ŋ ɴ"),
    "liquids": ("l r el", "l ɫ ɭ ʎ ʟ r ɹ ɻ ɾ ɽ ʀ"),
    "glides": ("w y wh", "w j ɥ ɰ ʋ ʍ"),
    "voiced plosives": ("b d g dx", "b d ɖ ɟ g ɡ ɢ ɓ ɗ ɠ"),
    "unvoiced plosives": ("p t k q", "p t ʈ c k q ʔ"),
    "voiced fricatives": ("v dh z zh hv", "β v ð z ʒ ʐ ʑ ʝ ɣ ʁ ʕ ɦ ɮ"),
    "unvoiced fricatives": ("f th s sh hh", "ɸ f θ s ʃ ʂ ɕ ç x χ ħ h ɬ"),
    "affricates": ("ch jh", "ʧ ʤ ʦ ʣ tʃ dʒ ts dz tɕ dʑ ʈʂ ɖʐ tʂ dʐ pf tɬ"),
    "closures": ("bcl dcl gcl pcl tcl kcl", ""),
}
_ARPABET = {symbol: name for name, (symbols, _) in _CLASSES.items() for symbol in symbols.split()}
_IPA = {letter: name for name, (_, letters) in _CLASSES.items() for letter in letters.split()}
_SAMPA_TO_IPA = str.maketrans("IYUE@{AQOV123679&}8MNJFL54RBTDSZCGXHW?", "ɪʏʊɛəæɑɒɔʌɨøɜɐɤœɶʉɵɯŋɲɱʎɫɾʁβθðʃʒçɣχɥʍʔ")
_LEAST_COVERAGE = 0.8  # unrelated inventories share many letters with these, so most phones must be known


def _arpabet_class(phone: str) -> str | None:
    return _ARPABET.get(re.sub(r"(?<=^[aeiou].)[012]$", "", phone.lower()))


def _ipa_class(phone: str) -> str | None:
    # Length, stress, tone, ties and diacritics are marks, symbols or modifier letters.
    letters = "".join(c for c in unicodedata.normalize("NFD", phone) if unicodedata.category(c) in ("Ll", "Lo", "Lu"))
    if "ç" in unicodedata.normalize("NFC", phone) and letters == "c":
        letters = "ç"
    if letters and _IPA.get(letters[0]) == "vowels" and all(_IPA.get(c) in ("vowels", "glides") for c in letters):
        return "vowels"
    return None if re.search(r"\d", phone) else _IPA.get(letters)  # only a vowel carries a tone's number


def _sampa_class(phone: str) -> str | None:
    # An underscore ties an affricate's halves, or starts a diacritic as in t_h.
    untied = re.sub(r"(?<=[tdp])_(?=[SZszf])", "", phone).partition("_")[0]
    return _ipa_class(untied.translate(_SAMPA_TO_IPA)) if phone.isascii() and not re.search(r"\d\d", phone) else None


PHONE_SETS: dict[str, Callable[[str], str | None]] = {
    "arpabet": _arpabet_class,
    "timit": _arpabet_class,
    "ipa": _ipa_class,
    "sampa": _sampa_class,
    "none": lambda _: None,
}


def phone_classes(
    phones: Sequence[str], source: str | PathLike[str] | None = None, notes: Notes | None = None
) -> dict[str, str]:
    """Phone to class, for the phones that have one.

    `source` is one of PHONE_SETS, or a file with a phone and its class on each line. With none, the built-in set that
    knows most of the phones is used, and an unknown inventory gets no classes.
    """
    if source is None:
        best = max((phone_classes(phones, name) for name in PHONE_SETS), key=len)
        return best if len(best) >= _LEAST_COVERAGE * len(phones) else {}
    if known := PHONE_SETS.get(str(source).lower()):
        return {phone: name for phone in phones if (name := known(phone))}
    if not Path(source).is_file():
        raise InputError(f"--phone-classes: {source} is neither a file nor one of {', '.join(PHONE_SETS)}.")
    notes, matcher = notes or Notes(), TableMatcher()
    found = matcher.match(source, read_user_table(Path(source)), phones, "phone")
    matcher.check(notes)
    if classless := [phone for phone in phones if not found.get(phone)]:
        notes.add(f"Phones with no class in {source}", classless[0], len(classless))
    return {phone: found[phone] for phone in phones if found.get(phone)}
