"""Maps a function over tasks, on local threads or through a queue script, reusing saved results."""

import os
import re
import shutil
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import count
from pathlib import Path
from typing import TypeVar

from threadpoolctl import threadpool_limits

from kaldi_stab.errors import InputError
from kaldi_stab.jobs.progress import log, track
from kaldi_stab.jobs.queue import parse_cmd, run_array
from kaldi_stab.jobs.store import Arrays, TaskFunction, load_result, result_path, save_result

Task = TypeVar("Task")
Result = TypeVar("Result")
MAX_JOBS = 10_000
# More threads than this mostly wait for the interpreter, and each holds a shard's results.
_MOST_DEFAULT_JOBS = 8
# Local work that ends sooner than this is quicker to repeat than to save.
_SECONDS_BEFORE_SAVING = 5.0
_WORK = ".kaldi_stab.work"


def job_count(nj: int | None = None) -> int:
    """--nj, checked, or its default."""
    if nj is not None and not 1 <= nj <= MAX_JOBS:
        raise InputError(f"--nj is {nj}. Give a number from 1 to {MAX_JOBS}.")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return nj or min(cores or 1, _MOST_DEFAULT_JOBS)


def map_threads(function: Callable[[Task], Result], tasks: Iterable[Task], nj: int) -> Iterator[Result]:
    """Results in task order. Only a few tasks run ahead of the consumer, which bounds memory."""
    pool, interrupted = ThreadPoolExecutor(nj), False
    running: deque[Future[Result]] = deque()
    with threadpool_limits(1):
        try:
            for task in tasks:
                running.append(pool.submit(function, task))
                if len(running) > nj:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        except KeyboardInterrupt:
            interrupted = True
            raise
        finally:
            pool.shutdown(wait=not interrupted, cancel_futures=True)


class Runner:
    """Working files and logs go under `out`, and results under `cache_dir` if there is one.

    With neither folder, nothing is saved.
    """

    def __init__(
        self, out: Path | None = None, *, nj: int | None = None, cmd: str | None = None, cache_dir: Path | None = None
    ) -> None:
        self.nj = job_count(nj)
        self._command = parse_cmd(cmd) if cmd else None
        self._out = out
        self._store = cache_dir or (out / _WORK if out else None)
        self._save_after = time.monotonic() + (0 if cache_dir else _SECONDS_BEFORE_SAVING)
        self._arrays = count(1)

    @property
    def work(self) -> Path | None:
        """A folder for working files, which jobs can see and `clean` removes. Whoever writes there makes it."""
        return self._out / _WORK if self._out else None

    def map(
        self, title: str, function: Callable[[Task], Arrays], tasks: Iterable[Task], total: int | None = None
    ) -> Iterator[Arrays]:
        """`function(task)` for each task, in order.

        The function is module-level, and a task holds all that its result depends on: its hash names the result.
        """
        total = len(tasks) if isinstance(tasks, Sized) else total
        if self._command and self._out and self._store:
            logs = self._out / "log" / f"{next(self._arrays)}_{re.sub(r'[^a-z0-9]+', '_', title.lower())}"
            paths = run_array(self._command, self.nj, function, tasks, self._store, self._out / _WORK, logs)
            return map(load_result, paths)
        return track(self._map_locally(title, function, tasks), title, total)

    def clean(self) -> None:
        """Removes the working files under `out`, which only a rerun after a failure needs."""
        if self._out:
            shutil.rmtree(self._out / _WORK, ignore_errors=True)

    def _map_locally(self, title: str, function: TaskFunction, tasks: Iterable[object]) -> Iterator[Arrays]:
        store = self._store
        resuming = store is not None and store.is_dir()
        reused = []

        def run(task: object) -> Arrays:
            if store is None or not (resuming or time.monotonic() >= self._save_after):
                return function(task)
            path = result_path(store, function, task)
            if path.exists():
                reused.append(path)
                return load_result(path)
            result = function(task)
            save_result(path, result)
            return result

        yield from map_threads(run, tasks, self.nj)
        if reused:
            log.info("%s: %d parts reused from %s", title, len(reused), store)
