import csv
import math
import re
import shutil
from functools import partial

import pytest
from page_controls import answer, restoring, typing
from small_corpus import edit, write_corpus

from kaldi_stab import api


@pytest.fixture(scope="module")
def pilot(simulated, tmp_path_factory):
    """Half of the simulated speakers."""
    folder = tmp_path_factory.mktemp("pilot")
    utts = [f"sim{speaker:02}-{take:02}\n" for speaker in range(30) for take in range(16)]
    (folder / "list").write_text("".join(utts))
    api.subset(simulated / "data/train", folder / "data", utt_list=folder / "list")
    return folder / "data", simulated / "train.ctm"


@pytest.fixture(scope="module")
def plan(pilot, tmp_path_factory):
    """Plans from the pilot, whose recognisers are trained only once."""
    return partial(api.plan, *pilot, cache_dir=tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="module")
def default(plan, tmp_path_factory):
    out = tmp_path_factory.mktemp("default")
    return plan(out), out


def header(path):
    return next(csv.reader(path.read_text().splitlines(), delimiter="\t"))


def priced(found):
    """The forecast of the recommended design."""
    (row,) = [row for row in found.budgets if row.cost == found.design.cost]
    return row


def test_it_opens_with_what_three_multiples_of_the_cost_buy(default):
    found, out = default
    assert found.reliable
    assert [row.times_pilot_cost for row in found.budgets] == [2, 5, 10]
    for line, row in zip(found.summary, found.budgets, strict=False):
        assert re.match(f"For {row.times_pilot_cost:g} times .* {row.speakers} speakers .* {row.gain:.0%} fewer", line)
        assert 0 < row.low < row.gain < row.high < 1
    assert priced(found).times_pilot_cost == 5
    assert header(out / "errors.tsv") == ["speakers", "minutes", "error", "gain", "low", "high"]
    assert header(out / "design.tsv") == ["speakers", "minutes", "cost", "bound", "low", "high"]
    assert header(out / "forecast.tsv")[:6] == ["phone", "speakers", "tokens", "bound", "low", "high"]


def test_dearer_speakers_mean_fewer_of_them_for_longer(plan, tmp_path):
    cheap, dear = (plan(tmp_path, speaker_cost=cost, target_gain="15%") for cost in (2, 200))
    assert dear.design.speakers < cheap.design.speakers
    assert dear.design.minutes > cheap.design.minutes
    assert 0.15 <= priced(cheap).gain < 0.16
    assert 0.15 <= priced(dear).gain < 0.16


def test_a_target_bound_decides_the_design(plan, tmp_path):
    found = plan(tmp_path, target_bound=0.49)
    assert 0.49 <= found.design.bound < 0.4902
    assert f"Record {found.design.speakers} speakers" in " ".join(found.summary)


def test_a_target_out_of_reach_gives_no_design(plan, tmp_path):
    found = plan(tmp_path, target_gain=0.99)
    assert found.design is None
    assert "99% lies beyond what this pilot can tell" in " ".join(found.summary)


def test_choosing_phones_leaves_the_error_forecast_alone(default, plan, tmp_path):
    assert plan(tmp_path, phones=["S"], unit="state").errors == default[0].errors


@pytest.mark.parametrize(
    ("sentence", "warning"),
    [("w{take} w{speaker}", "only 30 different words"), ("{long}", "only 16 different prompts")],
)
def test_a_pilot_of_narrow_material_is_warned_of(pilot, tmp_path, sentence, warning):
    def rewritten(line):
        speaker, take = int(line[1]), int(line[2])
        long = " ".join(f"w{take}x{word}" for word in range(20))
        return f"sim{line[1]}-{line[2]} " + sentence.format(speaker=speaker, take=take, long=long)

    data = shutil.copytree(pilot[0], tmp_path / "data")
    edit(data / "text", lambda text: re.sub(r"sim(\d+)-(\d+) .*", rewritten, text))
    found = api.plan(data, pilot[1], tmp_path / "out")
    assert not found.reliable
    assert warning in found.summary[0]
    assert found.design


def test_the_forecast_matches_what_stability_measures(pilot, plan, tmp_path):
    grid = {"phones": ["AH", "N", "T"], "speakers": [15], "tokens": [5]}
    cells = api.stability(*pilot, tmp_path / "a", subsets=2, repeats=500, **grid).cells
    overall, *forecasts = plan(tmp_path / "b", **grid).forecast
    assert overall.phone == "overall"
    for cell, forecast in zip(cells, forecasts, strict=True):
        assert forecast.low < cell.bound < forecast.high


def test_prompts_set_the_rates(default, plan, tmp_path):
    (tmp_path / "lexicon").write_text("NAN N AH N\nNA N AH\nNG NG\nPAUSE SIL\n")
    (tmp_path / "prompts").write_text("Nan, na. Pause!\n" * 20 + "ng zebra\n")
    found = plan(tmp_path / "out", lexicon=tmp_path / "lexicon", prompts=tmp_path / "prompts")
    rate = {row.phone: row.per_minute for row in found.phones}
    assert [rate["N"] / rate["NG"], rate["AH"] / rate["NG"], len(rate)] == pytest.approx([60, 40, 3])
    assert sum(rate.values()) == pytest.approx(sum(row.per_minute for row in default[0].phones))
    assert (found.phones[0].phone, found.phones[0].too_rare) == ("NG", True)
    assert re.search("first: zebra.*never ask for", " ".join(found.summary))


def test_a_lexicon_in_other_phones_is_refused(cli, pilot, tmp_path):
    (tmp_path / "lexicon").write_text("NA N AH0\n")
    (tmp_path / "prompts").write_text("NA\n")
    (tmp_path / "map").write_text("AH0 AH\nIY IH\n")
    arguments = "plan", "--lexicon", tmp_path / "lexicon", "--prompts", tmp_path / "prompts", *pilot, tmp_path / "out"
    assert "such as AH0" in cli(*arguments).err
    assert cli(*arguments, "--phone-map", tmp_path / "map").code == 0


@pytest.mark.parametrize("speakers", [1, 2, 6])
def test_a_tiny_pilot_gives_no_forecast(tmp_path, speakers):
    found = api.plan(*write_corpus(tmp_path, speakers)[:2], tmp_path / "out")
    assert (found.reliable, found.design, found.errors) == (False, None, [])
    assert "too small to tell" in found.summary[0]


def test_three_speakers_give_a_wider_interval_and_a_warning(default, pilot, tmp_path):
    (tmp_path / "list").write_text("".join(f"sim{s:02}-{take:02}\n" for s in range(3) for take in range(16)))
    api.subset(pilot[0], tmp_path / "data", utt_list=tmp_path / "list")
    found = api.plan(tmp_path / "data", pilot[1], tmp_path / "out")
    assert "too small to tell" in found.summary[0]
    few, many = (math.log(1 - row.high) / math.log(1 - row.low) for row in (priced(found), priced(default[0])))
    assert few > many


@pytest.mark.parametrize(
    "options",
    [
        "--target-bound=0.5",
        "--speaker-cost=0",
        "--minute-cost=inf",
        "--money=5",
        "--prompts=x",
        "--target-gain=20",
        "--target-gain=much",
        "--target-gain=20% --money=900",
    ],
)
def test_bad_options_are_named(cli, pilot, tmp_path, options):
    assert options.partition("=")[0] in cli("plan", *options.split(), *pilot, tmp_path / "out").err


def in_words(row):
    return (
        f"A corpus of {row.speakers:,} speakers × {row.minutes:g} minutes",
        f"{row.gain:.0%} fewer phone errors (90% interval {row.low:.0%} to {row.high:.0%})",
        f"about {row.error:.1f}%",
    )


@pytest.mark.parametrize(
    ("options", "script"),
    [
        ({}, ""),
        ({"speaker_cost": 70, "money": 9000}, typing({"plan-speaker": 70, "plan-money": 9000})),
        ({"target_gain": "18%"}, typing({"plan-target": 18})),
        ({"target_gain": "18%"}, restoring({"plan-target": 18, "plan-by-target": True})),
    ],
    ids=["as it opens", "a sum", "a target", "after Back"],
)
def test_the_calculator_gives_the_commands_design(default, plan, tmp_path, open_page, options, script):
    row = priced(plan(tmp_path / "out", **options))
    said = answer(open_page(default[1] / "report.html", script))
    assert all(words in said for words in in_words(row)), said


def test_the_calculator_forecasts_a_typed_design_and_its_chart_reaches_it(default, open_page):
    row = default[0].errors[-1]
    page = open_page(default[1] / "report.html", typing({"plan-speakers": row.speakers, "plan-minutes": row.minutes}))
    assert all(words in answer(page) for words in in_words(row))
    x, y = map(float, re.search('class="chosen" cx="(.*?)" cy="(.*?)"', page).groups())
    assert 56 < x < 425
    assert 26 <= y < 258
