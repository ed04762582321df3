"""The search for a subset of low cost: add greedily, then several times drop the least useful part and refill."""

import numpy as np

from kaldi_stab.selection.candidates import BUDGET, ROUNDING, Limits
from kaldi_stab.selection.objective import Subset

REFILLS = 4
_DROPPED = 0.25  # of the budget, before each refill
_SHORTLISTS = 8  # all items are scored this many times while the budget fills; in between, only the best of them
_STEPS = 100  # a larger subset grows by several items at a time


class Search:
    def __init__(self, subset: Subset, limits: Limits) -> None:
        self._subset, self._limits, self._price = subset, limits, limits.cost[:, BUDGET]
        self._room, self._chosen = limits.room + ROUNDING, np.zeros(len(limits.cost), bool)
        self._budget = min(limits.room[BUDGET], self._price.sum())
        self._expected = self._budget / self._price.mean()

    def run(self) -> tuple[np.ndarray, np.ndarray]:
        """For each item, whether it is chosen, and what having it is worth for its price."""
        self._fill()
        for _ in range(REFILLS):
            self._drop()
            self._fill()
        merit = np.empty(len(self._chosen))
        for items, sign in (np.flatnonzero(self._chosen), -1.0), (np.flatnonzero(~self._chosen), 1.0):
            merit[items] = sign * self._subset.gains(items, sign) / self._price[items]
        return self._chosen, merit

    def _fill(self) -> None:
        while len(shortlist := self._open(np.arange(len(self._chosen)))):
            shortlist = self._best(shortlist, 1.0, 20 + self._expected / 2)
            stop = self._room[BUDGET] - self._budget / _SHORTLISTS
            while self._room[BUDGET] >= stop and len(shortlist := self._open(shortlist)):
                for item in self._best(shortlist, 1.0, 1 + self._expected / _STEPS).tolist():
                    if (self._limits.cost[item] <= self._room[self._limits.account[item]]).all():
                        self._move(item, 1.0)

    def _drop(self) -> None:
        stop = self._room[BUDGET] + _DROPPED * self._price[self._chosen].sum()
        while self._room[BUDGET] < stop:
            chosen = np.flatnonzero(self._chosen)
            for item in self._best(chosen, -1.0, 1 + len(chosen) / 40).tolist():
                self._move(item, -1.0)

    def _open(self, items: np.ndarray) -> np.ndarray:
        fits = (self._limits.cost[items] <= self._room[self._limits.account[items]]).all(axis=1)
        return items[fits & ~self._chosen[items]]

    def _best(self, items: np.ndarray, sign: float, count: float) -> np.ndarray:
        return items[np.argsort(-self._subset.gains(items, sign) / self._price[items], kind="stable")[: int(count)]]

    def _move(self, item: int, sign: float) -> None:
        self._subset.move(item, sign)
        self._chosen[item] = sign > 0
        self._room[self._limits.account[item]] -= sign * self._limits.cost[item]
