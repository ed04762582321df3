import csv
import json
import os
import re
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kaldi_stab.report.record import make_record, write_results
from kaldi_stab.report.tables import Table


def written(folder, values):
    """The header and the cells of a column that is named by its first value."""
    Table("table", "", {values[0]: values[1:], "n": range(len(values) - 1)}).write(folder)
    with (folder / "table.tsv").open(encoding="utf-8", newline="") as stream:
        return [row[0] for row in csv.reader(stream, delimiter="\t")]


@pytest.mark.parametrize(
    "text", ["=1+1", "=A1", "+1+1", "-1+1", "-A1", "@SUM(1,1)", "@A1+1", "-2+cmd|'x'!A0", " =1", "\t=1", "\r=1", "'=1"]
)
def test_a_formula_is_written_as_text(tmp_path, text):
    assert written(tmp_path, [text, text]) == [f"'{text}"] * 2


def test_phones_and_numbers_read_back_as_themselves(tmp_path):
    labels = ["@", "@U", "@:", "@\\", "@`", "@_B", "@1", "n=", '"a', "'a", "-", "=", "+UM+", "++NSN++", "-3", "+2.5%"]
    assert written(tmp_path, [*labels, -1.5e-7, None]) == [*labels, "-1.5e-07", "NA"]


@given(st.text("=+-@'\" \t\r\n1a(", min_size=1, max_size=6))
def test_any_text_stays_in_its_cell_and_is_no_formula(tmp_path_factory, text):
    _, cell = written(tmp_path_factory.getbasetemp(), ["label", text])
    assert not re.match(r"\s*(=.*[1a]|[+@-].*\()", cell, re.DOTALL)
    assert cell in (text, f"'{text}")


def test_the_command_that_repeats_a_run_gives_bash_the_same_text(tmp_path):
    names = ["o'neil $(touch RAN) `touch RAN` *", "two\nlines", os.fsdecode(b"caf\xe9"), "-x"]
    record = make_record("plan", dict(enumerate(names)), {"tier": names[0]})
    write_results(tmp_path, record, [], {})
    stored = json.loads((tmp_path / "results.json").read_bytes())
    script = r"""kaldi-stab() { printf '%s\0' "$@"; }; """ + stored["command"]
    words = subprocess.run(["bash", "-c", script], cwd=tmp_path, capture_output=True, check=True).stdout
    assert os.fsdecode(words).split("\0") == ["plan", f"--tier={names[0]}", *names[:3], "./-x", "OUT", ""]
    assert list(stored["inputs"].values()) == names and not (tmp_path / "RAN").exists()
