import errno
import shlex
import sys
import time

import numpy as np
import pytest
from job_tasks import square

from kaldi_stab import JobError
from kaldi_stab.jobs.progress import track
from kaldi_stab.jobs.runner import Runner, map_threads


def squares(folder, numbers=range(5), **options):
    tasks = [(folder, number) for number in numbers]
    return [int(result["square"]) for result in Runner(folder / "out", **options).map("Squares", square, tasks)]


def take_runs(folder):
    runs = sorted(map(int, (folder / "runs").read_text().split()))
    (folder / "runs").write_text("")
    return runs


def test_threads_keep_order_and_run_only_a_little_ahead():
    started = []
    for number in map_threads(lambda n: started.append(n) or n, range(50), 3):
        assert number in started and len(started) <= number + 4
    assert number == 49


def test_a_cache_is_shared_by_threads_and_queued_jobs(tmp_path, queue_script):
    assert squares(tmp_path, range(3), nj=2, cache_dir=tmp_path / "cache") == [0, 1, 4]
    assert squares(tmp_path, nj=3, cmd=queue_script, cache_dir=tmp_path / "cache") == [0, 1, 4, 9, 16]
    assert take_runs(tmp_path) == [0, 1, 2, 3, 4]


def test_a_killed_job_names_its_log_and_a_rerun_does_only_what_is_left(tmp_path, queue_script):
    (tmp_path / "trap3").touch()
    with pytest.raises(JobError, match=r"1 of 2 jobs failed.*out/log/1_squares\.2\.log"):
        squares(tmp_path, nj=2, cmd=queue_script)
    assert take_runs(tmp_path) == [0, 1, 2, 4]
    (tmp_path / "trap3").unlink()
    assert squares(tmp_path, nj=2, cmd=queue_script) == [0, 1, 4, 9, 16] and take_runs(tmp_path) == [3]


def test_a_queue_that_reports_success_without_running_anything_is_not_believed(tmp_path):
    with pytest.raises(JobError, match="2 of 2 jobs failed"):
        squares(tmp_path, nj=2, cmd="true")


def test_a_full_disk_leaves_no_result_that_looks_finished(tmp_path, monkeypatch):
    def fill(stream, **_):
        stream.write(b"PK")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(np, "savez", fill)
    with pytest.raises(OSError, match="No space"):
        squares(tmp_path, cache_dir=tmp_path / "cache")
    assert not list((tmp_path / "cache").iterdir())


@pytest.mark.parametrize("name", ["MYJOB", "o'neil;  $(touch RAN) `touch RAN` \"é\n"])
def test_any_path_reaches_a_job_as_text(tmp_path, queue_script, name, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / name).mkdir()
    (folder / "python").write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"\n')
    (folder / "python").chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(folder / "python"))
    assert squares(folder, nj=1, cmd=queue_script) == [0, 1, 4, 9, 16]
    assert (folder / "out/log/1_squares.1.log").exists() and list(tmp_path.iterdir()) == [folder]


def test_slow_work_logs_plain_lines(monkeypatch, caplog):
    clock = iter(range(0, 100, 2))
    monkeypatch.setattr(time, "monotonic", lambda: next(clock))
    with caplog.at_level("INFO"):
        assert list(track("abcd", "Reading", 4)) == list("abcd")
    assert caplog.messages == ["Reading: part 2 of 4 after 4 s", "Reading: part 4 of 4 after 8 s"]
