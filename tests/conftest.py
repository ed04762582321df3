"""Fixtures for what a machine may lack. Each skips without it, and fails without it when CI=true."""

import os
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

from kaldi_stab.cli.app import run
from kaldi_stab.corpus.simulated import simulate_corpus

ROOT = Path(__file__).parents[1]
settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("quick")


def need(found, what):
    if not found:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs {what}")
    return found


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
    if not (folder / "egs/wsj/s5/utils").is_dir():
        pytest.skip("needs Kaldi's steps/ and utils/: set KALDI_ROOT")
    return folder.absolute()


@pytest.fixture(scope="session")
def praat():
    return need(shutil.which("praat_nogui") or shutil.which("praat"), "Praat on PATH")


@pytest.fixture(scope="session")
def chromium():
    return need(shutil.which("chromium") or shutil.which("chromium-browser"), "Chromium on PATH")
