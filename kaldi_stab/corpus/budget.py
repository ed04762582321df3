"""Amounts of speech, as users write them."""

import re
from dataclasses import dataclass

from kaldi_stab.errors import InputError

_AMOUNT = re.compile(r"(?P<number>[0-9]{1,12}(\.[0-9]*)?|\.[0-9]+)\s*(?P<unit>[%hms]?)")
_SECONDS = {"h": 3600, "m": 60, "s": 1}


@dataclass(frozen=True)
class Budget:
    text: str
    amount: float  # seconds, or utterances
    counts_utterances: bool

    @property
    def name(self) -> str:
        """For a folder: 5pc, 2h, 1000utts."""
        return f"{self.text}utts" if self.counts_utterances else self.text.replace("%", "pc")


def parse_budget(written: str | int, total_seconds: float, option: str = "--budget") -> Budget:
    """A percentage is a share of `total_seconds`."""
    found = _AMOUNT.fullmatch(str(written).strip().lower())
    if not found or not (found["unit"] or found["number"].isdigit()):
        raise InputError(
            f"{option} is {str(written)[:40]!r}. Give a share of the duration (5%), a time (2h, 30m, 90s) "
            "or a whole number of utterances (1000)."
        )
    number, unit = float(found["number"]), found["unit"]
    if number == 0 or (unit == "%" and number > 100):
        raise InputError(f"{option} is {written}. Give more than nothing, and no more than 100%.")
    amount = number * (total_seconds / 100 if unit == "%" else _SECONDS.get(unit, 1))
    return Budget(found["number"] + unit, amount, not unit)
