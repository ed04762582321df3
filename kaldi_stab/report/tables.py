"""Tables of results, for the page, a TSV file and results.json."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, Self

import numpy as np

MISSING = "NA"
SHOWN_ROWS = 500
_NEEDS_QUOTES = re.compile(r'["\t\r\n]')
# What a spreadsheet would run. Apostrophes in front count too, so that adding one can be undone.
_FORMULA = re.compile(r"'*\s*(?P<text>[=+@-].*)", re.DOTALL)
# These begin like formulas, but call and compute nothing: a lone sign, a signed number, a noise label such as +UM+,
# and SAMPA's schwa with whatever marks follow it, as in @, @U, @: and @_B.
_HARMLESS = re.compile(r"[=+-]+|[+-]\d[\d.,]*%?|\++\w+\++(_[BEIS])?|@[^(|!\[=+*/&^<>-]*")


def _cell(value: Any) -> str:
    """A value as a TSV holds it. An apostrophe keeps text from being run as a formula."""
    if not isinstance(value, str):
        return MISSING if value is None else str(value)
    formula = _FORMULA.fullmatch(value)
    if formula and not _HARMLESS.fullmatch(formula["text"]):
        value = f"'{value}"
    # Python 3.11's csv module would leave a carriage return unquoted.
    return '"' + value.replace('"', '""') + '"' if _NEEDS_QUOTES.search(value) else value


def _rounded(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float):
        return float(f"{value:.6g}") if math.isfinite(value) else None
    return value


def _page_cells(column: list[Any]) -> list[tuple[str, bool]]:
    """A column's fractions share their number of decimals, which gives the largest up to four figures."""
    fractions = [abs(value) for value in column if isinstance(value, float)]
    most = max(0, 4 - len(str(int(max(fractions, default=0)))))
    decimals = next((n for n in range(most) if all(round(value, n) == value for value in fractions)), most)

    def text(value: Any) -> str:
        if type(value) is int:
            return f"{value:,}"
        if not isinstance(value, float):
            return "–" if value is None else str(value)
        return f"{value:,.{decimals}f}" if round(value, decimals) or not value else f"{value:.2g}"

    return [(text(value), not isinstance(value, str)) for value in column]


@dataclass(frozen=True)
class Table:
    """Written whole as `name`.tsv. None and NaN are missing values."""

    name: str
    caption: str
    columns: Mapping[str, Sequence[Any] | np.ndarray]
    shown: int = SHOWN_ROWS  # rows on the page; 0 leaves only the caption and the file's name

    @classmethod
    def from_rows(
        cls, name: str, caption: str, header: Sequence[str], rows: Iterable[Sequence[Any]], shown: int = SHOWN_ROWS
    ) -> Self:
        columns = list(zip(*rows, strict=True)) or [()] * len(header)
        return cls(name, caption, dict(zip(header, columns, strict=True)), shown)

    @cached_property
    def values(self) -> dict[str, list[Any]]:
        """The columns as plain values, with six significant figures."""
        lists = {name: c.tolist() if isinstance(c, np.ndarray) else c for name, c in self.columns.items()}
        return {name: list(map(_rounded, column)) for name, column in lists.items()}

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def page_rows(self) -> list[list[tuple[str, bool]]]:
        """Each shown cell's text, and whether it is a number."""
        columns = [_page_cells(column[: self.shown]) for column in self.values.values()]
        return list(map(list, zip(*columns, strict=True)))

    def write(self, folder: Path) -> None:
        with (folder / f"{self.name}.tsv").open("w", encoding="utf-8", newline="") as stream:
            rows = chain([self.values], zip(*self.values.values(), strict=True))
            stream.writelines("\t".join(map(_cell, row)) + "\n" for row in rows)
