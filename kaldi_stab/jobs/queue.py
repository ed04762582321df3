"""Job arrays through Kaldi's run.pl, queue.pl or slurm.pl."""

import os
import pickle
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from kaldi_stab.errors import InputError, JobError
from kaldi_stab.jobs.progress import log
from kaldi_stab.jobs.shell import escaped, is_plain
from kaldi_stab.jobs.store import TaskFunction, result_path
from kaldi_stab.jobs.worker import ERROR_PREFIX

_ARITHMETIC = re.compile(r"(OPENBLAS|MKL|NPY|NUMBA_CPU)_\w+=[\w.,+-]+")


def parse_cmd(cmd: str) -> list[str]:
    """The queue script, looked for on PATH and then in the recipe's utils/, and its options."""
    try:
        script, *options = shlex.split(cmd)
    except ValueError:
        raise InputError(f"--cmd {cmd!r} is not a command. Give one such as 'queue.pl --mem 2G'.") from None
    found = shutil.which(script) or shutil.which(f"utils/{script}")
    if found is None:
        raise InputError(f"--cmd: {script} is not on PATH or in utils/. Source path.sh first, or give its full path.")
    return [found, *options]


@contextmanager
def _plain_name(folder: Path) -> Iterator[str]:
    """A name for `folder` that a queue script can take: if it has none, a passing link in the current folder."""
    for spelling in (str(folder.absolute()), os.path.relpath(folder.resolve())):
        if is_plain(spelling):
            yield spelling
            return
    folder.mkdir(parents=True, exist_ok=True)
    link = Path(f".kaldi_stab.{uuid.uuid4().hex}")
    link.symlink_to(folder.resolve())
    try:
        yield str(link)
    finally:
        link.unlink()


def _same_arithmetic() -> list[str]:
    """Schedulers drop the environment, and these settings choose the kernels that round a job's results."""
    settings = (f"{name}={value}" for name, value in sorted(os.environ.items()))
    return ["env", *(setting for setting in settings if _ARITHMETIC.fullmatch(setting))]


def run_array(
    command: list[str], nj: int, function: TaskFunction, tasks: Iterable[object], store: Path, work: Path, logs: Path
) -> list[Path]:
    """Runs the tasks that have no result in `store` as one array, and returns every result's path.

    `logs` is the start of each job's log path, and `work` holds the task files while the array runs.
    """
    work.mkdir(parents=True, exist_ok=True)
    paths: list[Path] = []
    dealt: dict[int, list[Path]] = defaultdict(list)
    with tempfile.TemporaryDirectory(dir=work) as folder:
        pending = 0
        for task in tasks:
            paths.append(path := result_path(store.absolute(), function, task))
            if not path.exists():
                job = pending % nj + 1
                pending += 1
                dealt[job].append(path)
                with Path(folder, str(job)).open("ab") as stream:
                    pickle.dump((function, task, path), stream, pickle.HIGHEST_PROTOCOL)
        log.info("%s: %d parts to run in %d jobs, %d reused", logs.name, pending, len(dealt), len(paths) - pending)
        if not pending:
            return paths
        for stale in logs.parent.glob(f"{logs.name}.*.log"):
            stale.unlink()
        queue_said = _submit(command, len(dealt), Path(folder), logs)
    # The results decide, since schedulers can report success for a job that they lost.
    failed = [job for job, results in dealt.items() if not all(path.exists() for path in results)]
    if failed:
        job_log = Path(f"{logs}.{failed[0]}.log")
        raise JobError(
            f"{len(failed)} of {len(dealt)} jobs failed: {_cause(job_log, queue_said)} "
            f"See {job_log}. Running the command again reuses the parts that were done."
        )
    return paths


def _submit(command: list[str], jobs: int, tasks: Path, logs: Path) -> str:
    """Waits for the array, and returns the queue script's complaints."""
    python, folder = (word if is_plain(word) else escaped(word) for word in (sys.executable, str(tasks.absolute())))
    worker = [*_same_arithmetic(), python, "-m", "kaldi_stab.jobs.worker", folder, "JOB"]
    # The script also uses the log's path outside bash, where no quoting would hold.
    with _plain_name(logs.parent.parent) as out:
        array = [*command, f"JOB=1:{jobs}", f"{out}/{logs.parent.name}/{logs.name}.JOB.log", *worker]
        return subprocess.run(array, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace").stderr


def _cause(job_log: Path, queue_said: str) -> str:
    logged = job_log.read_text(errors="replace") if job_log.is_file() else ""
    if ERROR_PREFIX in logged:
        return logged.partition(ERROR_PREFIX)[2].splitlines()[0]
    return " ".join(queue_said.split())[-300:].rstrip(".") + "."
