"""From an alignment's labels to the phones that are analysed."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kaldi_stab.errors import InputError
from kaldi_stab.formats.alignment import POSITION
from kaldi_stab.formats.kaldi.table import read_ids
from kaldi_stab.formats.user_table import TableMatcher, nfc, read_user_table
from kaldi_stab.notes import Notes

# Of Kaldi, HTK, TIMIT, MFA and MAUS; then bracketed or marked events, as in <p:>, {BR}, [noise], +NOISE+ and #SIL#.
_SILENCE = re.compile(
    r"|!?sil|silence|sil[be]|sp|spn|nsn|lau|oov|unk|pau|h#|epi|noise|laughter|!enter|!exit|!?sent[-_](start|end)"
    r"|<.+>|\{..+\}|\[...+\]|\+.+\+|#.+#",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class PhoneSet:
    phones: tuple[str, ...]  # sorted
    is_speech: np.ndarray  # (phones,) bool
    phone_of_label: np.ndarray  # (labels,) int16


def make_inventory(
    labels: Sequence[str],
    silence: Sequence[str] | None,
    lang: Path | None,
    phone_map: Path | None,
    notes: Notes | None = None,
    matcher: TableMatcher | None = None,
) -> PhoneSet:
    """`silence` overrules the silence phones of `lang`, which overrule the usual labels.

    A caller that gives a `matcher` checks it.
    """
    notes, own_matcher = notes or Notes(), matcher or TableMatcher()
    labels = _in_one_spelling(labels, notes)
    targets = _read_phone_map(phone_map, labels, own_matcher) if phone_map else {}
    silent = _find_silence({*labels, *filter(None, targets.values())}, silence, lang, own_matcher)
    if matcher is None:
        own_matcher.check(notes)

    names = _without_positions(labels, silent, notes)
    silent_phones = set()
    for index, (label, name) in enumerate(zip(labels, names, strict=True)):
        target = targets.get(label, targets.get(name, name))
        names[index] = target or name
        # A phone mapped to nothing is left out, as in TIMIT's maps.
        if not target or label in silent or target in silent:
            silent_phones.add(names[index])
    phones = tuple(sorted(set(names)))
    number = {phone: p for p, phone in enumerate(phones)}
    is_speech = np.array([phone not in silent_phones for phone in phones], bool)
    return PhoneSet(phones, is_speech, np.array([number[name] for name in names], np.int16))


def _bare(label: str) -> str:
    return POSITION.sub("", label)


def _in_one_spelling(labels: Sequence[str], notes: Notes) -> list[str]:
    spelled = [nfc(label.strip()) for label in labels]
    written = set(labels)
    for label, normal in zip(labels, spelled, strict=True):
        if normal != label.strip() and normal in written:
            notes.add("Phones written in two Unicode forms, taken as one", normal)
    return spelled


def _read_phone_map(path: Path, labels: Sequence[str], matcher: TableMatcher) -> dict[str, str]:
    """What each label, with or without its position, counts as. TIMIT's maps have a third column, which is not used."""
    table = read_user_table(path)
    if not table:
        raise InputError(f"{path} is empty. Write a phone and what it counts as on each line.")
    found = matcher.match(path, table, set(map(_bare, labels)), "phone", other_names=labels)
    return {name: nfc(value.partition(" ")[0]) for name, value in found.items()}


def _find_silence(
    labels: Collection[str], stated: Sequence[str] | None, lang: Path | None, matcher: TableMatcher
) -> set[str]:
    """The labels that are silence or noise. A blank label always is."""
    names = set(map(_bare, labels))
    silent = {name for name in names if _SILENCE.fullmatch(name)}
    if stated is not None:
        listed = dict.fromkeys(filter(None, (phone.strip() for phone in stated)), "")
        silent = {""}
        silent.update(
            matcher.match(
                "--silence-phones", listed, names, "phone", spelling=_any_case, other_names=labels, may_list_absent=True
            )
        )
    elif lang is not None and (lang / "phones/silence.txt").is_file():
        # Another aligner may have used other labels, so a usual one stays silent unless `lang` says that it is speech.
        silent -= _read_phones(lang / "phones/nonsilence.txt")
        silent |= _read_phones(lang / "phones/silence.txt")
    return {label for label in labels if label in silent or _bare(label) in silent}


def _any_case(phone: str) -> str:
    """Letter case tells one-letter phones apart, as in SAMPA's s and S."""
    return nfc(phone).casefold() if len(phone) > 1 else phone


def _read_phones(path: Path) -> set[str]:
    return {_bare(nfc(phone)) for phone in read_ids(path)} if path.is_file() else set()


def _without_positions(labels: Sequence[str], silent: Collection[str], notes: Notes) -> list[str]:
    """Kaldi's suffixes go if most speech labels have one. Otherwise they are part of a phone, as in SAMPA's t_S."""
    speech = {label for label in labels if label not in silent}
    unmarked = {label for label in speech if label == _bare(label)}
    marked = speech - unmarked
    # A phone has up to four marked labels, and every word of two phones or more has a beginning and an end.
    suffixes = {label[-1] for label in marked}
    if not unmarked or len(marked) > len(unmarked) or suffixes >= {"B", "E"}:
        notes.add(
            "Labels that lack the others' word position, joined to their phone",
            min(unmarked, default=""),
            len(unmarked),
        )
        return [_bare(label) for label in labels]
    if doubtful := {label for label in marked if _bare(label) in unmarked}:
        notes.add("Labels that end like a word position, kept as phones of their own", min(doubtful), len(doubtful))
    return list(labels)
