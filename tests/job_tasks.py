"""A task function that worker processes can import."""

import os
import signal

import numpy as np


def square(task):
    """Leaves a mark for each run, and dies while the file `trap<number>` exists."""
    folder, number = task
    if (folder / f"trap{number}").exists():
        os.kill(os.getpid(), signal.SIGKILL)
    with (folder / "runs").open("a") as runs:
        runs.write(f"{number} ")
    return {"square": np.array(number**2)}
