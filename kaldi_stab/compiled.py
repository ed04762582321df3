"""How inner loops are compiled."""

import os
import stat
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba


def compiled(*, fastmath: bool | set[str] = False, inline: bool = False) -> Callable[[Any], Any]:
    """A decorator for a loop that is compiled once, kept on disk, and run without the interpreter's lock.

    `fastmath` lets sums be reordered, so that they vectorise, and leaves out the check for division by zero.
    """
    options: dict[str, Any] = {
        "nogil": True,
        "fastmath": fastmath,
        "error_model": "numpy" if fastmath is True else "python",
        "inline": "always" if inline else "never",
    }

    def decorate(function: Any) -> Any:
        # numba raises RuntimeError if it can write neither beside the source nor in the user's home.
        with suppress(RuntimeError):
            return numba.njit(cache=True, **options)(function)
        with suppress(RuntimeError, OSError, AttributeError):
            numba.config.CACHE_DIR = str(_private_folder())  # type: ignore[attr-defined]
            return numba.njit(cache=True, **options)(function)
        return numba.njit(**options)(function)

    return decorate


def _private_folder() -> Path:
    """The cache holds code, so a folder that another user could have written is not used."""
    folder = Path(tempfile.gettempdir(), f"kaldi_stab-numba-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.getuid() or status.st_mode & 0o022:
        raise PermissionError(folder)
    return folder
