"""One job of an array: `python -m kaldi_stab.jobs.worker FOLDER JOB` runs the tasks dealt to that job."""

import pickle
import sys
from pathlib import Path

from threadpoolctl import threadpool_limits

from kaldi_stab.errors import InputError
from kaldi_stab.jobs.store import save_result

ERROR_PREFIX = "kaldi-stab: error: "


def run_job(tasks: Path) -> None:
    """The file is one that the submitting command has just written, in a folder that only its user can change."""
    with tasks.open("rb") as stream:
        while stream.peek(1):
            function, task, path = pickle.load(stream)
            with threadpool_limits(1):
                save_result(path, function(task))


if __name__ == "__main__":
    try:
        run_job(Path(sys.argv[1], sys.argv[2]))
    except (InputError, OSError) as error:
        sys.exit(f"{ERROR_PREFIX}{error}")
