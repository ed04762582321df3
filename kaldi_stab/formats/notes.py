"""What a reader or writer skipped or changed, counted for the summary."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from kaldi_stab.formats.alignment import Level


class Notes:
    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._examples: dict[str, str] = {}

    def add(self, what: str, example: object, count: int = 1) -> None:
        """Count `what`, a plural phrase, and remember the first place where it happened."""
        if count:
            self._counts[what] += int(count)
            self._examples.setdefault(what, str(example))

    def add_rows(self, what: str, keys: Sequence[str], level: Level, marked: np.ndarray) -> None:
        """Count the rows of a level that the mask marks."""
        if marked.any():
            row = int(marked.argmax())
            self.add(what, f"{keys[level.owner[row]]} at {level.start[row]:g} s", int(marked.sum()))

    def lines(self) -> list[str]:
        return [f"{what}: {count:,} (first: {self._examples[what]})." for what, count in self._counts.items()]
