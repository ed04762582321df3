"""The search for a subset of high value: add greedily, then perhaps drop the least useful part and refill."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from kaldi_stab.selection.candidates import BUDGET, ROUNDING, Limits

ADD, REMOVE = 1, -1
_DROPPED = 0.25  # of the budget, before each refill
_DROPPING_STEPS = 40
_RESCORINGS = 8  # all items are scored this many times while the budget fills; in between, only the best of them
_FILLING_STEPS = 50  # a larger subset grows by several items at a time


class Term(Protocol):
    """One part of a subset's value. It follows the subset as items come and go."""

    def gains(self, items: np.ndarray, sign: int) -> np.ndarray:
        """How far the value would rise if each item alone were added or removed."""

    def move(self, item: int, sign: int) -> None: ...


@dataclass(frozen=True)
class Total:
    """A term in which an item's value does not depend on the others."""

    values: np.ndarray  # (items,)

    def gains(self, items: np.ndarray, sign: int) -> np.ndarray:
        return sign * self.values[items]

    def move(self, item: int, sign: int) -> None:
        pass


@dataclass(frozen=True)
class Weighted:
    term: Term
    weight: float

    def gains(self, items: np.ndarray, sign: int) -> np.ndarray:
        return self.weight * self.term.gains(items, sign)

    def move(self, item: int, sign: int) -> None:
        self.term.move(item, sign)


class Search:
    def __init__(self, terms: Sequence[Term], limits: Limits) -> None:
        self._terms, self._limits = terms, limits
        self._price = limits.cost[:, BUDGET]
        self._room = limits.room + ROUNDING
        self._chosen = np.zeros(len(self._price), bool)
        self._budget = min(limits.room[BUDGET], self._price.sum())
        self._expected_items = self._budget / self._price.mean()

    def run(self, refills: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """The chosen items, and the others from the most useful down."""
        self._fill()
        for _ in range(refills):
            self._drop()
            self._fill()
        others = np.flatnonzero(~self._chosen)
        return np.flatnonzero(self._chosen), self._best(others, ADD, len(others))[0]

    def _fill(self) -> None:
        while len(items := self._open(np.arange(len(self._chosen)))):
            items, _ = self._best(items, ADD, 20 + self._expected_items)
            stop = self._room[BUDGET] - self._budget / _RESCORINGS
            while self._room[BUDGET] >= stop and len(items := self._open(items)):
                self._add_best(items)

    def _add_best(self, items: np.ndarray) -> None:
        """Adds the best, and each runner-up that is still among the best after those before it have been added."""
        best, merits = self._best(items, ADD, 1 + self._expected_items / _FILLING_STEPS)
        self._move(best[0], ADD)
        for item in best[1:-1, None]:
            if self._merits(item, ADD)[0] >= merits[-1] and len(self._open(item)):
                self._move(item[0], ADD)

    def _drop(self) -> None:
        stop = self._room[BUDGET] + _DROPPED * self._price[self._chosen].sum()
        while self._room[BUDGET] < stop:
            chosen = np.flatnonzero(self._chosen)
            for item in self._best(chosen, REMOVE, 1 + len(chosen) / _DROPPING_STEPS)[0].tolist():
                self._move(item, REMOVE)

    def _open(self, items: np.ndarray) -> np.ndarray:
        fits = (self._limits.cost[items] <= self._room[self._limits.account[items]]).all(axis=1)
        return items[fits & ~self._chosen[items]]

    def _merits(self, items: np.ndarray, sign: int) -> np.ndarray:
        return sum(term.gains(items, sign) for term in self._terms) / self._price[items]

    def _best(self, items: np.ndarray, sign: int, count: float) -> tuple[np.ndarray, np.ndarray]:
        merits = self._merits(items, sign)
        order = np.argsort(-merits, kind="stable")[: int(count)]
        return items[order], merits[order]

    def _move(self, item: int, sign: int) -> None:
        for term in self._terms:
            term.move(item, sign)
        self._chosen[item] = sign == ADD
        self._room[self._limits.account[item]] -= sign * self._limits.cost[item]
