"""How inner loops are compiled."""

from collections.abc import Callable
from typing import Any

from numba import njit


def compiled(*, fastmath: bool | set[str] = False, inline: bool = False) -> Callable[[Any], Any]:
    """A decorator for a loop that is compiled once, kept on disk, and run without the interpreter's lock.

    `fastmath` lets sums be reordered, so that they vectorise, and leaves out the check for division by zero.
    """
    errors = "numpy" if fastmath is True else "python"
    return njit(cache=True, nogil=True, fastmath=fastmath, error_model=errors, inline="always" if inline else "never")
