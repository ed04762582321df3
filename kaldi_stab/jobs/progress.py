"""Progress of long work: a bar on a terminal, plain lines in a log."""

import logging
import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")
_SECONDS_BEFORE_BAR = 0.5
_SECONDS_BETWEEN_LINES = 3.0
log = logging.getLogger("kaldi_stab")


def track(items: Iterable[Item], title: str, total: int | None = None) -> Iterator[Item]:
    """Yields the items. Quick work shows nothing."""
    on_terminal = sys.stderr.isatty()
    started = time.monotonic()
    due = _SECONDS_BEFORE_BAR if on_terminal else _SECONDS_BETWEEN_LINES
    remaining = iter(items)
    for done, item in enumerate(remaining, 1):
        yield item
        elapsed = time.monotonic() - started
        if elapsed < due:
            continue
        if on_terminal:
            from rich import console, progress

            terminal = console.Console(stderr=True)
            yield from progress.track(remaining, title, total, done, console=terminal, transient=True)
        else:
            log.info("%s: %s after %.0f s", title, f"part {done} of {total}" if total else f"part {done}", elapsed)
            due = max(elapsed + _SECONDS_BETWEEN_LINES, 1.3 * elapsed)
