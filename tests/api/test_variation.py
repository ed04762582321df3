import csv
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from small_corpus import edit, write_corpus

from kaldi_stab import api
from kaldi_stab.formats.kaldi.table import read_ids, read_table, write_table

plant = runpy.run_path(str(Path(__file__).parents[2] / "recipes/benchmarks/variation.py"))["plant"]


def rows_of(path):
    with path.open() as stream:
        return list(csv.DictReader(stream, delimiter="\t"))


def auc(out, table, component):
    rows, values = rows_of(out / "speakers.tsv"), read_table(table)
    area = roc_auc_score([values[row["speaker"]] for row in rows], [float(row[component]) for row in rows])
    return max(area, 1 - area)


def test_gender_is_found_named_and_not_read(simulated, tmp_path):
    data, ali = simulated / "data/train", simulated / "train.ctm"
    found = api.variation(data, ali, tmp_path / "out", components=3)
    assert list(rows_of(tmp_path / "out/speakers.tsv")[0]) == ["speaker", "pc1", "pc2", "pc3", "cluster"]
    assert auc(tmp_path / "out", data / "spk2gender", "pc1") == 1
    assert found.explanations[0] == "spk2gender" and found.exclude == []
    bare = shutil.copytree(data, tmp_path / "bare", ignore=shutil.ignore_patterns("spk2gender"))
    blind = api.variation(bare, ali, tmp_path / "out", components=3)
    np.testing.assert_array_equal(blind.points, found.points)
    assert "No speaker table explains it" in blind.summary[0]


@pytest.mark.parametrize(("name", "codec"), [("an4", False), ("librispeech", True)])
def test_real_speakers_part_by_gender_and_codec(corpora, tmp_path, name, codec):
    data = corpora / name / "data/train"
    api.variation(data, corpora / name / "exp/ali_train", tmp_path)
    assert auc(tmp_path, data / "spk2gender", "pc1") >= 0.95
    assert not codec or max(auc(tmp_path, data / "spk2codec", pc) for pc in ("pc1", "pc2", "pc3")) >= 0.95


@pytest.mark.parametrize(
    ("fault", "reason"),
    [("other features", "does not match"), ("100 ms late", "100 ms late"), ("30 ms early", "30 ms early")],
)
def test_faulty_utterances_are_flagged_with_their_reason_and_can_be_excluded(simulated, tmp_path, fault, reason):
    data, ali, rng = tmp_path / "data", simulated / "train.ctm", np.random.default_rng(0)
    planted = read_ids(simulated / "data/train/utt2spk")[::50]
    plant(simulated / "data/train", fault, planted, data, rng)
    api.variation(data, ali, tmp_path / "out")
    worst = rows_of(tmp_path / "out/outliers.tsv")[: len(planted)]
    assert sorted(row["utterance"] for row in worst) == planted
    assert all(reason in row["reason"] for row in worst)
    assert {row["reason"] for row in rows_of(tmp_path / "out/outliers.tsv") if row["flagged"] == "no"} == {""}
    kept = api.select(data, ali, tmp_path / "s", budget="100%", method="random", exclude=tmp_path / "out/exclude.txt")
    assert set(planted).isdisjoint(kept.utts) and len(kept.utts) > 0.95 * len(read_ids(data / "utt2spk"))


def test_a_speaker_whose_every_utterance_is_wrong_is_flagged(simulated, tmp_path):
    utt2spk = read_table(simulated / "data/train/utt2spk")
    speaker = max(utt2spk.values())
    own = [utt for utt in utt2spk if utt2spk[utt] == speaker]
    plant(simulated / "data/train", "other features", own, tmp_path / "data", np.random.default_rng(0))
    found = api.variation(tmp_path / "data", simulated / "train.ctm", tmp_path / "out")
    assert found.speakers[found.speaker_outliers.flagged[0]] == speaker and sorted(found.exclude) == own


def test_an_alignment_past_the_frames_leads_the_outliers(simulated, tmp_path):
    ali, utt = Path(shutil.copy(simulated / "train.ctm", tmp_path)), read_ids(simulated / "train.ctm")[-1]
    edit(ali, lambda text: f"{text}{utt} 1 20.00 0.50 AH\n")
    assert api.variation(simulated / "data/train", ali, tmp_path / "out").exclude == [utt]


def test_the_page_redraws_for_other_components_and_tables(simulated, tmp_path, open_page):
    api.variation(simulated / "data/train", simulated / "train.ctm", tmp_path / "out")
    script = "for (const [name, index] of [['y', 7], ['colour', 1]]) {"
    script += "const list = document.getElementById('projection-' + name); list.selectedIndex = index; list.onchange()}"
    plot = open_page(tmp_path / "out/report.html", script).partition('id="projection-plot"')[2].partition("</svg>")[0]
    assert plot.count("<circle") == 60 and ">PC8 (" in plot and ": 1</title>" in plot and "NaN" not in plot


def test_the_page_follows_controls_that_the_browser_restores(simulated, tmp_path, open_page):
    api.variation(simulated / "data/train", simulated / "train.ctm", tmp_path / "out")
    # As after Back: the value changes with no event, and then the page is shown.
    script = "document.getElementById('projection-colour').selectedIndex = 1; setTimeout = (later) => later()"
    plot = open_page(tmp_path / "out/report.html", script).partition('id="projection-plot"')[2].partition("</svg>")[0]
    assert ": 1</title>" in plot and ": f</title>" not in plot


def test_three_speakers_are_enough_and_fewer_are_refused(cli, tmp_path):
    data, ali, _ = write_corpus(tmp_path)
    assert api.variation(data, ali, tmp_path / "three").points.shape == (3, 2)
    utts = read_ids(data / "utt2spk")
    for speakers, message in ([utt[:2].replace("2", "1") for utt in utts], "needs 3"), (utts, "its own speaker"):
        write_table(data / "utt2spk", dict(zip(utts, speakers, strict=True)))
        ran = cli("variation", "--features=raw", data, ali, tmp_path / "out")
        assert ran.code == 1 and message in ran.err and not (tmp_path / "out").exists()
