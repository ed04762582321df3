import csv
import subprocess

import pytest


@pytest.fixture
def train(simulated):
    return simulated / "data/train", simulated / "train.ctm"


@pytest.fixture
def read_tsv():
    return lambda path: list(csv.DictReader(path.read_text().splitlines(), delimiter="\t"))


@pytest.fixture
def open_page(chromium, tmp_path):
    """The page's DOM after its own scripts and then `script` have run."""

    def run(report, script=""):
        page = tmp_path / "driven.html"
        page.write_text(report.read_text().replace("</body>", f"<script>{script}</script></body>"))
        flags = [
            "--headless",
            "--no-sandbox",
            "--disable-gpu",
            "--disable-background-networking",
            "--enable-logging=stderr",
        ]
        command = [chromium, *flags, "--dump-dom", page.as_uri()]
        done = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120)
        assert "CONSOLE" not in done.stderr, done.stderr
        return done.stdout

    return run
