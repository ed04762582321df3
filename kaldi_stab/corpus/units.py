"""What is modelled: phones, their HMM states, or triphones."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, get_args

import numpy as np

from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.corpus.tokens import STATES, Tokens
from kaldi_stab.errors import InputError
from kaldi_stab.formats.user_table import nfc

UnitKind = Literal["phone", "state", "triphone"]
MOST_TRIPHONES = 100  # the commonest are analysed: a corpus has thousands, and most fill no cell
_PAUSE = "sil"  # a triphone's context at silence, noise and the ends of an utterance


@dataclass(frozen=True)
class Spans:
    """Occurrences of units, in corpus order."""

    unit: np.ndarray  # (N,)
    row: np.ndarray  # (N,) the corpus row of the utterance
    start: np.ndarray  # (N,) frame in the utterance
    length: np.ndarray  # (N,) frames, at least 1
    index: np.ndarray  # (N,) among all the tokens or states of these rows, wanted or not


@dataclass(frozen=True)
class Units:
    kind: UnitKind
    names: tuple[str, ...]
    phones: tuple[str, ...]  # the phone that each unit is part or a case of
    codes: np.ndarray  # (units,) ascending; see _codes

    def spans(self, corpus: Corpus, first_row: int, end_row: int) -> Spans:
        rows = np.arange(first_row, end_row)
        tokens = corpus.tokens.take(rows)
        row, start, length = rows.repeat(tokens.counts), tokens.start, tokens.length
        if self.kind == "state":
            frames = tokens.state_frames.astype(np.int32)
            row, start, length = (
                row.repeat(STATES),
                (start[:, None] + frames.cumsum(1) - frames).ravel(),
                frames.ravel(),
            )
        unit = self._find(_codes(tokens, self.kind, corpus.is_speech))
        keep = np.flatnonzero((unit >= 0) & (length > 0))
        return Spans(unit[keep], row[keep], start[keep], length[keep], keep)

    def _find(self, codes: np.ndarray) -> np.ndarray:
        if self.kind == "triphone":
            place = np.searchsorted(self.codes, codes).clip(max=len(self.codes) - 1)
            return np.where(self.codes[place] == codes, place, -1)
        return self._unit_of_code.take(codes, mode="clip")

    @cached_property
    def _unit_of_code(self) -> np.ndarray:
        table = np.full(self.codes[-1] + 2, -1)
        table[self.codes] = np.arange(len(self.codes))
        return table


def state_name(phone: str, state: int) -> str:
    return f"{phone}.{state + 1}"


def speaker_rows(corpus: Corpus) -> np.ndarray:
    """(speakers + 1,): speaker s has the rows from [s] up to [s + 1]."""
    return np.searchsorted(corpus.speaker_of, np.arange(len(corpus.speakers) + 1))


def find_units(corpus: Corpus, kind: UnitKind = "phone", phones: Sequence[str] | None = None) -> Units:
    """The units of the corpus's speech phones, or of `phones`. A state is named AH.1 to AH.3, a triphone B-AH+T."""
    if kind not in get_args(UnitKind):
        raise InputError(f"--unit is {kind!r}. Give one of {', '.join(get_args(UnitKind))}.")
    if isinstance(phones, str):
        raise TypeError("phones takes a list of phones, not one string")
    phones = [nfc(name) for name in phones or ()]
    speech = {name: p for p, name in enumerate(corpus.phones) if corpus.is_speech[p]}
    if unknown := [name for name in phones if name not in speech]:
        raise InputError(
            f"--phones: {', '.join(unknown)} is not a speech phone of the alignment. "
            f"Letter case counts. It has {' '.join(speech)}."
        )
    wanted = sorted({speech[name] for name in phones or speech})
    if kind == "phone":
        found = [(p, corpus.phones[p], p) for p in wanted]
    elif kind == "state":
        found = [
            (STATES * p + state, state_name(corpus.phones[p], state), p) for p in wanted for state in range(STATES)
        ]
    else:
        found = _commonest_triphones(corpus, wanted)
    if not found:
        raise InputError("The alignment has no speech phones. Check --silence-phones and --phone-map.")
    codes, names, centres = zip(*found, strict=True)
    return Units(kind, names, tuple(corpus.phones[p] for p in centres), np.array(codes))


def _codes(tokens: Tokens, kind: UnitKind, is_speech: np.ndarray) -> np.ndarray:
    """A number for each token's unit, or for each of its states."""
    phone = tokens.phone.astype(np.int64)
    if kind != "triphone":
        return phone if kind == "phone" else (STATES * phone[:, None] + np.arange(STATES)).ravel()
    pause = len(is_speech)
    context = np.where(is_speech[phone], phone, pause)
    left, right = np.r_[pause, context], np.r_[context, pause]
    left[tokens.offsets] = right[tokens.offsets] = pause
    return np.ravel_multi_index((phone, left[:-1], right[1:]), (pause + 1,) * 3)


def _commonest_triphones(corpus: Corpus, centres: list[int]) -> list[tuple[int, str, int]]:
    names, size = (*corpus.phones, _PAUSE), len(corpus.phones) + 1
    counts: Counter[int] = Counter()
    for rows in np.array_split(np.arange(len(corpus.utts)), 1 + len(corpus.utts) // 10_000):
        codes, times = np.unique(_codes(corpus.tokens.take(rows), "triphone", corpus.is_speech), return_counts=True)
        keep = np.isin(codes // size**2, centres)
        counts.update(dict(zip(codes[keep].tolist(), times[keep].tolist(), strict=True)))
    found = []
    for code in sorted(code for code, _ in counts.most_common(MOST_TRIPHONES)):
        centre, left, right = map(int, np.unravel_index(code, (size,) * 3))
        found.append((code, f"{names[left]}-{names[centre]}+{names[right]}", centre))
    return found
