"""Fixtures for what a machine may lack. Each skips without it, and fails without it when CI=true."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings
from requirements import need

from kaldi_stab.cli.app import run
from kaldi_stab.corpus.simulated import simulate_corpus

ROOT = Path(__file__).parents[1]
settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("quick")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "kaldi_root" in item.fixturenames:
            item.add_marker("kaldi_source")


class Ran(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Runs kaldi-stab in this process. A traceback fails the test."""

    def call(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as ending:
            run([str(argument) for argument in arguments])
        return Ran(ending.value.code or 0, *capsys.readouterr())

    return call


@pytest.fixture(scope="session")
def simulated(tmp_path_factory):
    """The demo's corpus: data/{train,dev}, {train,dev}.ctm, lexicon.txt, prompts.txt. Copy before changing it."""
    folder = tmp_path_factory.mktemp("simulated")
    simulate_corpus(folder)
    return folder


@pytest.fixture(scope="session")
def shared():
    folder = Path(os.environ.get("KALDI_STAB_SHARED", ROOT.parent / "shared"))
    need((folder / "corpora").is_dir(), "the real corpora and files, in ../shared or $KALDI_STAB_SHARED")
    return folder


@pytest.fixture(scope="session")
def corpora(shared, tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpora")
    subprocess.run(["bash", shared / "bin/unpack-corpora", folder], check=True)
    return folder


@pytest.fixture(scope="session")
def kaldi():
    """The folder of Kaldi's binaries, which is on PATH."""
    return Path(need(shutil.which("ali-to-phones"), "Kaldi's binaries on PATH")).parent


@pytest.fixture(scope="session")
def kaldi_root():
    """Kaldi's source, for egs/wsj/s5/{steps,utils}."""
    folder = Path(os.environ.get("KALDI_ROOT", "kaldi"))
    need((folder / "egs/wsj/s5/utils").is_dir(), "Kaldi's steps/ and utils/: set KALDI_ROOT")
    return folder.absolute()


@pytest.fixture
def recipe(kaldi, kaldi_root, tmp_path, monkeypatch):
    """The working directory is an empty Kaldi recipe."""
    (folder := tmp_path / "s5").mkdir()
    for name in ("steps", "utils"):
        (folder / name).symlink_to(kaldi_root / "egs/wsj/s5" / name)
    path = f"{folder}/utils:{Path(sys.executable).parent}:{os.environ['PATH']}"
    (folder / "path.sh").write_text(f"export PATH={shlex.quote(path)} LC_ALL=C\n")
    monkeypatch.setenv("PATH", path)
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture(scope="session")
def sox():
    return need(shutil.which("sox"), "sox on PATH, through which Kaldi reads most audio")


@pytest.fixture(scope="session")
def ffmpeg():
    return need(shutil.which("ffmpeg"), "ffmpeg on PATH, through which Kaldi reads MP3")


@pytest.fixture(scope="session")
def praat():
    return need(shutil.which("praat_nogui") or shutil.which("praat"), "Praat on PATH")


@pytest.fixture
def open_page(tmp_path):
    """The page's DOM in headless Chromium, after its own scripts and then `script` have run without a complaint."""
    chromium = need(shutil.which("chromium") or shutil.which("chromium-browser"), "Chromium on PATH")
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--enable-logging=stderr"]
    flags += ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    flags += [f"--user-data-dir={tmp_path / 'profile'}", *["--no-sandbox"] * (os.geteuid() == 0)]

    def load(report, script=""):
        page = tmp_path / "driven.html"
        page.write_text(report.read_text().replace("</body>", f"<script>{script}</script></body>"))
        command = [chromium, *flags, "--dump-dom", page.as_uri()]
        done = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120)
        assert "CONSOLE" not in done.stderr, done.stderr
        return done.stdout

    return load
