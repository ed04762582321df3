import csv

import pytest


@pytest.fixture
def train(simulated):
    return simulated / "data/train", simulated / "train.ctm"


@pytest.fixture
def read_tsv():
    return lambda path: list(csv.DictReader(path.read_text().splitlines(), delimiter="\t"))
