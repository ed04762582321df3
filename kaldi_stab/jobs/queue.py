"""Job arrays through Kaldi's run.pl, queue.pl or slurm.pl."""

import os
import pickle
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from kaldi_stab.errors import InputError, JobError
from kaldi_stab.jobs.progress import log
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


def _shell_safe(folder: Path) -> str:
    """Kaldi's scripts paste paths into shell unquoted, and replace JOB wherever it stands."""
    for spelling in (str(folder.absolute()), os.path.relpath(folder.resolve())):
        if re.fullmatch(r"[\w./+@,][\w./+@,-]*", spelling) and "JOB" not in spelling:
            return spelling
    raise InputError(
        f"Kaldi's queue scripts cannot take {folder}, which holds 'JOB', a space or a shell character. "
        "Choose another output, or leave --cmd out."
    )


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
    log_pattern = f"{_shell_safe(logs)}.JOB.log"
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
        worker = [*_same_arithmetic(), sys.executable, "-m", "kaldi_stab.jobs.worker", _shell_safe(Path(folder)), "JOB"]
        done = subprocess.run(
            [*command, f"JOB=1:{len(dealt)}", log_pattern, *worker],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
    # The results decide, since schedulers can report success for a job that they lost.
    failed = [job for job, results in dealt.items() if not all(path.exists() for path in results)]
    if failed:
        job_log = Path(log_pattern.replace("JOB", str(failed[0])))
        raise JobError(
            f"{len(failed)} of {len(dealt)} jobs failed: {_cause(job_log, done.stderr)} "
            f"See {job_log}. Running the command again reuses the parts that were done."
        )
    return paths


def _cause(job_log: Path, queue_said: str) -> str:
    logged = job_log.read_text(errors="replace") if job_log.is_file() else ""
    if ERROR_PREFIX in logged:
        return logged.partition(ERROR_PREFIX)[2].splitlines()[0]
    return " ".join(queue_said.split())[-300:].rstrip(".") + "."
