"""What each transition-id means, from the start of a Kaldi model file, binary or text."""

import re
import struct
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kaldi_stab.errors import InputError

_HEAD_BYTES = 64 << 20  # the transition model comes first, and a neural network after it can be huge
_MAX_TRANSITIONS = 20_000_000

_Topology = dict[int, list[list[int]]]  # phone -> state -> the states that its transitions lead to


@dataclass(frozen=True)
class Transitions:
    """Arrays indexed by transition-id. Ids start at 1, so the first element of each is unused."""

    phone: np.ndarray
    state: np.ndarray  # the HMM state that the transition leaves
    transition_state: np.ndarray  # the same for all the transitions out of one phone, state and pdf
    is_loop: np.ndarray
    is_final: np.ndarray
    is_chain: bool  # self-loops have their own pdfs


def read_transitions(path: Path) -> Transitions:
    with path.open("rb") as stream:
        head = stream.read(min(path.stat().st_size, _HEAD_BYTES))
    try:
        topology, rows = _parse_binary(_Cursor(head)) if head.startswith(b"\0B") else _parse_text(head)
        pairs = rows[:, :2].tolist()
        if sum(len(topology[phone][state]) for phone, state in pairs) > _MAX_TRANSITIONS:
            raise ValueError
        table = [(0, 0, -1, 0, 0)] + [
            (phone, state, row, target == state, target == len(topology[phone]) - 1)
            for row, (phone, state) in enumerate(pairs)
            for target in topology[phone][state]
        ]
    except (ValueError, LookupError, struct.error):
        raise InputError(f"{path}: not a Kaldi model, or cut short. Copy the model that made the alignments.") from None
    phones, states, transition_states, is_loop, is_final = np.array(table, dtype=np.int32).T.copy()
    return Transitions(phones, states, transition_states, is_loop != 0, is_final != 0, is_chain=rows.shape[1] == 4)


class _Cursor:
    """Reads Kaldi's binary values in order, and raises ValueError or struct.error at anything else."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._at = 0

    def accept(self, token: bytes) -> bool:
        found = self._data.startswith(token, self._at)
        self._at += found * len(token)
        return found

    def expect(self, token: bytes) -> None:
        if not self.accept(token):
            raise ValueError

    def number(self) -> int:
        self.expect(b"\4")
        self._at += 4
        return struct.unpack_from("<i", self._data, self._at - 4)[0]

    def numbers(self, count: int, dtype: np.dtype) -> np.ndarray:
        if count < 0:
            raise ValueError
        values = np.frombuffer(self._data, dtype, count, self._at)
        self._at += values.nbytes
        return values


SIZED_INT = np.dtype([("size", "u1"), ("value", "<i4")])


def _parse_binary(cursor: _Cursor) -> tuple[_Topology, np.ndarray]:
    cursor.expect(b"\0B<TransitionModel> <Topology> ")
    phones, entry_of = (cursor.numbers(cursor.number(), np.dtype("<i4")).tolist() for _ in range(2))
    count = cursor.number()
    pdf_classes = 2 if count == -1 else 1

    def targets() -> list[int]:
        cursor.numbers(pdf_classes, SIZED_INT)
        return cursor.numbers(2 * cursor.number(), SIZED_INT)["value"][::2].tolist()

    entries = [[targets() for _ in range(cursor.number())] for _ in range(cursor.number() if count == -1 else count)]
    cursor.expect(b"</Topology> ")
    width = 4 if cursor.accept(b"<Tuples> ") else 3
    if width == 3:
        cursor.expect(b"<Triples> ")
    rows = cursor.numbers(width * cursor.number(), SIZED_INT)["value"].reshape(-1, width)
    return {phone: entries[entry_of[phone]] for phone in phones}, rows


def _parse_text(head: bytes) -> tuple[_Topology, np.ndarray]:
    entries, rest = head.split(b"</Topology>", 1)
    topology: _Topology = {}
    for entry in entries.split(b"<ForPhones>")[1:]:
        phones, body = entry.split(b"</ForPhones>")
        states = [[*map(int, re.findall(rb"<Transition>\s+(\d+)", state))] for state in body.split(b"<State>")[1:]]
        topology |= dict.fromkeys(map(int, phones.split()), states)
    tag, _, *values = rest[: rest.index(b"</")].split()
    return topology, np.array([*map(int, values)]).reshape(-1, 4 if tag == b"<Tuples>" else 3)
