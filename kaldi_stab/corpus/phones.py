"""From an alignment's labels to the phones that are analysed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kaldi_stab.errors import InputError
from kaldi_stab.formats.alignment import POSITION
from kaldi_stab.formats.kaldi.table import read_ids, read_table

# Of Kaldi, HTK, TIMIT, MFA and MAUS; then bracketed or marked events, as in <p:>, {BR}, [noise], +NOISE+ and #SIL#.
_SILENCE = re.compile(
    r"|!?sil|silence|sil[be]|sp|spn|nsn|lau|oov|unk|pau|h#|epi|noise|laughter|!enter|!exit|!?sent[-_](start|end)"
    r"|<.+>|\{..+\}|\[...+\]|\+.+\+|#.+#",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Inventory:
    phones: tuple[str, ...]  # sorted
    is_speech: np.ndarray  # (phones,) bool
    phone_of_label: np.ndarray  # (labels,) int16


def make_inventory(
    labels: Sequence[str], silence: Sequence[str] | None, lang: Path | None, phone_map: Path | None
) -> Inventory:
    """`silence` overrules the silence phones of `lang`, which overrule the usual labels."""
    if silence is None and lang is not None and (lang / "phones/silence.txt").is_file():
        silence = read_ids(lang / "phones/silence.txt")
    stated = None if silence is None else {"", *silence}

    def is_silence(label: str) -> bool:
        spellings = label, POSITION.sub("", label)
        return any(_SILENCE.fullmatch(name) if stated is None else name in stated for name in spellings)

    labels = [label.strip() for label in labels]
    positional = all(POSITION.search(label) for label in labels if not is_silence(label))
    names = [POSITION.sub("", label) if positional else label for label in labels]
    silent = {name for name, label in zip(names, labels, strict=True) if is_silence(label)}
    if phone_map is not None:
        targets = {name: value.split()[:1] for name, value in read_table(phone_map, allow_empty=True).items()}
        if targets.keys().isdisjoint([*names, *labels]):
            raise InputError(f"{phone_map} maps none of the phones, which include {names[-1]}. Letter case counts.")
        for index, (name, label) in enumerate(zip(names, labels, strict=True)):
            target = targets.get(label, targets.get(name, [name]))
            names[index] = target[0] if target else name
            # A phone mapped to nothing is left out, as in TIMIT's maps.
            if not target or name in silent or is_silence(names[index]):
                silent.add(names[index])
    phones = tuple(sorted(set(names)))
    number = {phone: p for p, phone in enumerate(phones)}
    is_speech = np.array([phone not in silent for phone in phones], bool)
    return Inventory(phones, is_speech, np.array([number[name] for name in names], np.int16))
