import json
import math
import re
import shlex
from collections import defaultdict
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from page_controls import answer, restoring, typing
from small_corpus import contents, edit, frames_of, save, write_corpus

from kaldi_stab import api


def test_the_default_grid_is_filled_and_rises_with_data(cli, train, tmp_path, read_tsv):
    ran = cli("stability", *train, tmp_path)
    rows = read_tsv(tmp_path / "stability.tsv")
    assert list(rows[0])[:7] == ["phone", "mixtures", "speakers", "tokens", "subsets", "bound", "sd"]
    assert all(0 < float(row["bound"]) < 0.5 for row in rows)
    bound = {(row["speakers"], row["tokens"]): float(row["bound"]) for row in rows if row["phone"] == "AH"}
    assert bound["2", "5"] < bound["2", "20"] < bound["10", "20"]
    assert "SIL" not in {row["phone"] for row in rows}
    assert "(60 speakers, " in ran.out
    assert {path.stem for path in (tmp_path / "figures").iterdir()} == {"surface", "tokens", "speakers"}
    assert "vowels" in {row["phone_class"] for row in read_tsv(tmp_path / "classes.tsv")}


@pytest.mark.parametrize("covariance", ["diag", "full"])
def test_a_design_equals_the_obvious_calculation(tmp_path, covariance):
    # Three speakers with four tokens of b each leave no choice of draw.
    data, ctm, _ = write_corpus(tmp_path)
    frames = defaultdict(list)
    for utt, matrix in frames_of(data, features="raw").items():
        frames[utt[:2]] += list(matrix[20:30])
    keep = np.eye(4) if covariance == "diag" else 1
    models = [(np.mean(x, 0), np.cov(np.transpose(x), bias=True) * keep) for x in frames.values()]
    det, bounds = np.linalg.det, []
    for (m1, c1), (m2, c2) in combinations(models, 2):
        c = (c1 + c2) / 2
        bounds.append(
            np.exp(-(m1 - m2) @ np.linalg.inv(c) @ (m1 - m2) / 8) * (det(c1) * det(c2)) ** 0.25 / det(c) ** 0.5 / 2
        )
    grid = {"phones": ["b"], "speakers": [1], "tokens": [4], "subsets": 3, "repeats": 1}
    (cell,) = api.stability(data, ctm, tmp_path / "out", features="raw", covariance=covariance, **grid).cells
    assert (cell.bound, cell.sd) == pytest.approx((np.mean(bounds), np.std(bounds, ddof=1)), abs=2e-4)


def test_a_design_that_cannot_be_filled_is_marked(cli, train, tmp_path, read_tsv):
    ran = cli("stability", "--phones=AH", "--speakers=1,13", "--tokens=1", "--mixtures=1,200", *train, tmp_path)
    found = [(row["bound"] == "NA", row["status"]) for row in read_tsv(tmp_path / "stability.tsv")]
    lacks = [(True, f"unfilled: too few {what}") for what in ("speakers", "frames", "speakers")]
    assert found == [(False, "measured"), *lacks]
    assert "3 designs could not be filled" in ran.out


def test_nothing_to_measure_is_said(cli, tmp_path):
    ran = cli("stability", "--speakers=50", *write_corpus(tmp_path, speakers=1)[:2], tmp_path / "out")
    assert "Measured 0 designs" in ran.out
    assert "too small to tell" in ran.out


@pytest.mark.parametrize("covariance", ["diag", "full"])
def test_mixtures_are_less_stable_and_their_estimators_agree(train, tmp_path, covariance):
    grid = {"phones": ["AH"], "speakers": [12], "tokens": [20], "mixtures": [1, 3], "repeats": 2}
    found = api.stability(*train, tmp_path, covariance=covariance, **grid)
    assert 0.5 > found.cells[0].bound > found.cells[1].bound > 0
    assert [check.mixtures for check in found.estimators] == [1, 3]
    for check in found.estimators:
        assert abs(check.paper - check.pooled) < 5 * math.hypot(check.paper_sd, check.pooled_sd)
    assert found.estimators[0].closed_form == pytest.approx(found.estimators[0].pooled, abs=0.008)
    assert (tmp_path / "figures/complexity.svg").is_file()


def test_the_recorded_command_gives_the_same_bytes_on_any_engine(cli, train, tmp_path):
    cli(
        "stability", "--phones=AH,N", "--tokens=5", "--speakers=2,4", "--mixtures=1,2", "--nj=1", *train, tmp_path / "a"
    )
    recorded = shlex.split(json.loads((tmp_path / "a/results.json").read_text())["command"])[1:-1]
    cli(*recorded, "--nj=3", tmp_path / "b")
    cli(*recorded, "--nj=2", f"--cmd={Path(__file__).parents[1] / 'jobs/queue_script.sh'}", tmp_path / "c")
    assert contents(tmp_path / "a") == contents(tmp_path / "b") == contents(tmp_path / "c")
    cli(*recorded, "--seed=1", tmp_path / "d")
    assert contents(tmp_path / "a")["stability.tsv"] != contents(tmp_path / "d")["stability.tsv"]


def test_a_design_does_not_depend_on_what_else_is_asked_for(train, tmp_path):
    alone = api.stability(*train, tmp_path, phones=["N"], speakers=[5], tokens=[10]).cells
    assert alone[0] in api.stability(*train, tmp_path).cells


def test_one_gender_varies_less_than_both(train, tmp_path):
    found = api.stability(*train, tmp_path, phones=["AH", "N"], unit="state", group_by="gender")
    assert {cell.phone for cell in found.cells} == {f"{phone}.{state}" for phone in ("AH", "N") for state in "123"}
    inter = defaultdict(float)
    for row in found.phones:
        inter[row.group] += row.inter_speaker
    assert inter["all"] > max(inter["gender=f"], inter["gender=m"]) > 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--phones ah", "Letter case counts"),
        ("--speakers 0", "--speakers has 0"),
        pytest.param("--tokens " + ",".join(map(str, range(1, 2000))), "over 1,000 values", id="many values"),
        ("--subsets 1", "from 2 to"),
        ("--precision nan", "--precision is nan"),
        ("--group-by age", "has no spk2age"),
        ("--mixtures 64,512 --repeats 10000", r"too large: [\d,]+ designs and [\d,]+ models"),
    ],
)
def test_bad_options_are_refused_and_nothing_is_written(cli, train, tmp_path, options, message):
    ran = cli("stability", *options.split(), *train, tmp_path / "out")
    assert ran.code == 1
    assert re.search(message, ran.err)
    assert not (tmp_path / "out").exists()


def test_the_summary_claims_only_what_was_measured(train, tmp_path):
    one = api.stability(*train, tmp_path, phones=["AH"])
    stated = re.search(r"models of AH would overlap by (\S+)", one.summary[0])[1]
    assert float(stated) == pytest.approx(one.phones[0].bound, abs=5e-4)
    assert not re.search("reaches|Every phone|least stable", " ".join(one.summary))
    assert "The plan command" in " ".join(one.summary)

    grid = {"phones": ["AH", "N"], "speakers": [4, 8], "tokens": [5, 10], "mixtures": [4], "repeats": 2}
    found = api.stability(*train, tmp_path, target_bound=0.45, **grid)
    largest = [cell.bound for cell in found.cells if (cell.speakers, cell.tokens) == (8, 10)]
    assert re.match(f"With 4 Gaussians.* 8 speakers × 10 tokens overlap by {np.mean(largest):.3f}", found.summary[0])
    assert "below 0.45 for 2 of the 2 phones" in " ".join(found.summary)
    assert "one-Gaussian" not in " ".join(found.summary)


@pytest.mark.parametrize("mixtures", [1, 2])
@pytest.mark.parametrize(("speaker_spread", "limit"), [(0, "Tokens limit"), (1.5, "Speakers limit")])
def test_the_summary_names_what_limits_the_models(tmp_path, mixtures, speaker_spread, limit):
    data, ctm, matrices = write_corpus(tmp_path, speakers=30, takes=20)
    voices = np.random.default_rng(1).normal(0, speaker_spread, (30, 4)).astype(np.float32)
    phones = np.repeat([0, 4, -4, 4, 8, 0], 10).astype(np.float32)[:, None]
    save(data, {utt: matrix + phones + voices[int(utt[1:].split("-")[0])] for utt, matrix in matrices.items()})
    grid = {"speakers": [2, 6], "tokens": [5, 20], "mixtures": [mixtures], "repeats": 6}
    assert limit in " ".join(api.stability(data, ctm, tmp_path / "out", features="raw", **grid).summary)


def test_the_page_draws_any_phone_and_keeps_labels_as_text(cli, tmp_path, open_page):
    data, ctm, _ = write_corpus(tmp_path, speakers=12, takes=6)
    label = "ʃ</script><img/src=x>$"
    edit(ctm, lambda text: text.replace(" b\n", f" {label}\n"))
    cli("stability", data, ctm, tmp_path / "out")
    page = open_page(tmp_path / "out/report.html", typing({"explore-unit": label}))
    assert "<option>ʃ&lt;/script&gt;&lt;img/src=x&gt;$</option>" in page
    assert label in answer(page)
    assert page.count('<polygon class="band"') == 2
    assert "NaN" not in page[page.index("<svg") : page.index("<figcaption")]


@pytest.mark.parametrize("act", [typing, restoring])
def test_the_page_forecasts_a_typed_design_and_keeps_it_for_another_phone(train, tmp_path, open_page, act):
    api.stability(*train, tmp_path / "a")
    _, forecast = api.plan(*train, tmp_path / "b", phones=["S"], speakers=[700], tokens=[3]).forecast
    choices = {"explore-speakers": 700, "explore-tokens": 3, "explore-unit": "S"}
    page = open_page(tmp_path / "a/report.html", act(choices))
    assert answer(page) == (
        "S was not measured with 700 speakers × 3 tokens. "
        f"The forecast is {forecast.bound:.4f} (90% interval {forecast.low:.4f} to {forecast.high:.4f})."
    )
    assert page.count('<circle class="chosen"') == 2


def test_a_class_names_the_members_that_it_lacks(tmp_path, open_page):
    data, ctm, _ = write_corpus(tmp_path, speakers=12, takes=6)
    edit(ctm, lambda text: text.replace(" c\n", " rare\n", 2))
    (tmp_path / "classes").write_text("a vowels\nb stops\nc stops\nrare stops\n")
    api.stability(data, ctm, tmp_path / "out", phone_classes=tmp_path / "classes")
    page = open_page(tmp_path / "out/report.html", typing({"explore-unit": "stops"}))
    assert "It leaves out rare, for lack of tokens" in answer(page)
