"""Runs that fail, are killed, or meet another run."""

import os
import signal
from contextlib import suppress
from itertools import count
from multiprocessing import get_context
from pathlib import Path

import pytest
from output.files import put, visible, write, write_file
from small_corpus import contents

from kaldi_stab import InputError
from kaldi_stab.output import output_file, output_folder, swap
from kaldi_stab.output.inputs import INCOMPLETE

OLD = {"train/utt2spk": "old", "train/text": "old", "dev/utt2spk": "old", "report.html": "old"}
NEW = {"train/utt2spk": "new", "train/text": "new", "test/utt2spk": "new", "report.html": "new"}
MINE = {"notes": "mine", "more/notes": "mine"}
FORK = get_context("fork")


def is_killed(step, action):
    """Runs `action` in a process that gets SIGKILL before its `step`th change to the file system."""

    def run():
        steps = count()

        def counted(change):
            def call(*arguments, **options):
                if next(steps) == step:
                    os.kill(os.getpid(), signal.SIGKILL)
                return change(*arguments, **options)

            return call

        for name in ("rename", "replace", "unlink", "rmdir", "mkdir", "link"):
            setattr(os, name, counted(getattr(os, name)))
        action()

    process = FORK.Process(target=run)
    process.start()
    process.join()
    assert process.exitcode in (0, -signal.SIGKILL)
    return process.exitcode != 0


def no_hard_links(*_):
    raise PermissionError


@pytest.mark.parametrize("way", ["one step", "two renames", "one by one"])
def test_a_kill_at_any_step_leaves_no_mixture_and_a_rerun_loses_nothing(tmp_path, monkeypatch, way):
    if way == "two renames" or not swap._exchange_at_once(tmp_path, tmp_path):
        way = way.replace("one step", "two renames")
        monkeypatch.setattr(swap, "_exchange_at_once", lambda *_: False)
    if way == "one by one":
        monkeypatch.setattr(Path, "hardlink_to", no_hard_links)
    before = OLD | MINE | {"train/cmvn.scp": "Kaldi's"}
    after = NEW | MINE | {".backup/1/train/cmvn.scp": "Kaldi's"}
    for step in count():
        write(out := tmp_path / str(step) / "out", OLD, command="split")
        put(out, before)
        if not is_killed(step, lambda out=out: write(out, NEW, command="split")):
            break
        if (out / INCOMPLETE).exists():
            assert way == "one by one"
            with pytest.raises(InputError, match="incomplete"):
                write_file(tmp_path / "ctm", "", [out / "train"])
        else:
            assert visible(out) in (before, after) or (way == "two renames" and not out.exists())
        put(out, {"log/split.log": "a script's"})
        write(out, NEW, command="split")
        found = {name.replace(".backup/2", ".backup/1"): text for name, text in visible(out).items()}
        assert found == after and list(out.parent.iterdir()) == [out]
    assert step > 10 and visible(out) == after


def test_a_killed_first_run_leaves_no_folder_or_a_whole_one(tmp_path):
    for step in count():
        out = tmp_path / str(step)
        if not is_killed(step, lambda out=out: write(out, NEW)):
            break
        assert not out.exists() or visible(out) == NEW
        write(out, NEW)
    assert step > 3


def test_a_file_stays_ours_whenever_its_run_is_killed(tmp_path):
    for step in count():
        write_file(out := tmp_path / f"{step}.ctm", "old")
        if not is_killed(step, lambda out=out: write_file(out, "new")):
            break
        assert out.read_text() in ("old", "new")
        write_file(out, "newer")
    assert step > 3


def test_a_failure_leaves_no_trace_and_the_earlier_output_whole(tmp_path):
    write(tmp_path / "old", {"a": "1"})
    before = contents(tmp_path)
    for out in ("old", "deep/new"):
        with pytest.raises(KeyboardInterrupt), output_folder("convert", tmp_path / out, ()) as stage:
            (stage / "a").write_text("2")
            raise KeyboardInterrupt
    assert contents(tmp_path) == before and not (tmp_path / "deep").exists()


@pytest.mark.parametrize("output", [output_folder, output_file])
def test_a_second_run_is_refused_by_any_name_and_leaves_the_first_alone(tmp_path, output):
    (tmp_path / "link").symlink_to("out")
    for text in "12":
        with output("convert", tmp_path / "out", ()) as stage:
            (stage / "a" if stage.is_dir() else stage).write_text(text)
            for name in ("out", "link", "out"):
                with pytest.raises(InputError, match="Another run"), output("convert", tmp_path / name, ()):
                    pytest.fail("the work began")
        assert set(visible(tmp_path).values()) == {text}


def test_runs_that_race_never_publish_a_mixture(tmp_path):
    def race(text):
        for _ in range(30):
            with suppress(InputError):
                write(tmp_path / "deep/out", {f"{text}{number}": text for number in range(5)})

    processes = [FORK.Process(target=race, args=[text]) for text in "abc"]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    assert [process.exitcode for process in processes] == [0, 0, 0]
    texts = list(visible(tmp_path / "deep/out").values())
    assert texts == texts[:1] * 5 != []


def test_a_file_that_arrives_during_the_swap_is_kept(tmp_path, monkeypatch):
    write(out := tmp_path / "out", {"a": "1"})
    exchange = swap._exchange
    monkeypatch.setattr(swap, "_exchange", lambda *folders: (put(out, MINE), exchange(*folders)))
    write(out, {"b": "2"})
    assert visible(out) == {"b": "2", **MINE}
