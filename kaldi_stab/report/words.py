"""Counts and lists as a sentence needs them."""

from collections.abc import Sequence


def counted(number: float, noun: str) -> str:
    """1 speaker, 1,200 speakers, 2.5 minutes."""
    written = f"{number:,.1f}".removesuffix(".0")
    return f"{written} {noun}" if written == "1" else f"{written} {noun}s"


def some(names: Sequence[str], most: int = 8) -> str:
    """A, B and C; or A, B and 7 more."""
    shown = [*names[:most], f"{len(names) - most:,} more"] if len(names) > most else list(names)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def duration(seconds: float) -> str:
    if seconds >= 3600:
        return f"{seconds / 3600:,.2f} h"
    return f"{seconds / 60:.1f} min" if seconds >= 60 else f"{seconds:.1f} s"
