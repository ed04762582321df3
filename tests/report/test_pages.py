"""Every analysis's page, in a real browser, with labels that would do harm if they were not kept as text."""

import csv
import html
import json
import re
import shlex
import shutil
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest
from small_corpus import contents, edit

from kaldi_stab.formats.kaldi.table import read_table, write_table

MARKUP = "x</script><img/src=x/onerror=console.log(1)>y"
LABELS = {"AH": MARKUP, "N": "ŋ̊", "T": '"t$^$', "S": "ʃ&amp;"}
COMMANDS = [
    ["stability", "--group-by=spk2mood"],
    ["plan"],
    ["similarity"],
    ["variation"],
    ["select", "--budget=10%"],
    ["select", "--budget=10%", "--method=pca"],
    ["split", "--test=10%"],
]


@pytest.fixture(scope="module")
def awkward(simulated, tmp_path_factory):
    folder = tmp_path_factory.mktemp("awkward")
    data, ctm = shutil.copytree(simulated / "data/train", folder / "data"), folder / "a.ctm"
    shutil.copy(simulated / "train.ctm", ctm)
    edit(ctm, lambda text: re.sub(r"\S+$", lambda label: LABELS.get(label[0], label[0]), text, flags=re.MULTILINE))
    genders = read_table(data / "spk2gender")
    write_table(data / "spk2mood", {speaker: MARKUP if sex == "f" else "_calm" for speaker, sex in genders.items()})
    return data, ctm


@pytest.mark.parametrize("command", COMMANDS, ids=" ".join)
def test_a_page_opens_offline_with_its_answer_first_and_labels_as_text(cli, awkward, open_page, tmp_path, command):
    ran = cli(*command, *awkward, out := tmp_path / "out")
    assert ran.code == 0, ran.err
    count = "document.body.dataset.seen = [...document.images].filter((image) => image.naturalWidth).length"
    page = open_page(out / "report.html", f"addEventListener('load', () => {count})")
    figures = list(out.glob("figures/*.svg"))
    assert f'data-seen="{len(figures)}"' in page and page.count("<img") == len(figures) > 0
    assert html.unescape(re.search(r"<p>(.*?)</p>", page)[1]) == ran.out.splitlines()[0]
    assert not re.search(r'src="(?!data:)', page)
    assert all((out / unquote(link)).is_file() for link in re.findall(r'href="(?!#)(.*?)"', page))
    for figure in figures:
        ElementTree.parse(figure)
    for name, columns in json.loads((out / "results.json").read_text())["tables"].items():
        with (out / f"{name}.tsv").open(newline="") as stream:
            header, *rows = csv.reader(stream, delimiter="\t")
        assert header == list(columns)
        assert rows == [["NA" if v is None else str(v) for v in row] for row in zip(*columns.values(), strict=True)]


@pytest.mark.parametrize("command", COMMANDS, ids=" ".join)
def test_the_recorded_command_repeats_the_run(cli, simulated, tmp_path, command):
    options = [word for word in command if "spk2mood" not in word]
    assert cli(*options, "--seed=3", simulated / "data/train", simulated / "train.ctm", tmp_path / "out").code == 0
    first = contents(tmp_path / "out")
    _, *recorded, _ = shlex.split(json.loads(first["results.json"])["command"])
    assert cli(*recorded, tmp_path / "out").code == 0
    assert contents(tmp_path / "out") == first


@pytest.mark.parametrize(("suffix", "start"), [("pdf", b"%PDF"), ("png", b"\x89PNG")])
def test_figures_come_in_the_format_asked_for(cli, awkward, tmp_path, suffix, start):
    assert cli("similarity", f"--figure-format={suffix}", *awkward, tmp_path).code == 0
    figures = list(tmp_path.glob("figures/*"))
    assert figures and all(path.read_bytes().startswith(start) for path in figures)
