import re

import pytest
from small_corpus import write_corpus

from kaldi_stab import api


def test_the_forecast_matches_what_stability_measures(train, tmp_path):
    grid = {"phones": ["AH", "N", "T"], "speakers": [30], "tokens": [5]}
    cells = api.stability(*train, tmp_path / "a", subsets=2, repeats=500, **grid).cells
    overall, *forecasts = api.plan(*train, tmp_path / "b", **grid).forecast
    assert overall.phone == "overall"
    for cell, forecast in zip(cells, forecasts, strict=True):
        assert forecast.low < cell.bound < forecast.high


def test_dearer_speakers_mean_fewer_of_them_for_longer(cli, train, tmp_path, read_tsv):
    cheap, dear = (api.plan(*train, tmp_path, speaker_cost=cost).design for cost in (2, 200))
    assert dear.speakers < cheap.speakers
    assert dear.minutes > cheap.minutes
    assert min(cheap.bound, dear.bound) >= 0.49
    assert (
        f"Record {dear.speakers} speakers for {dear.minutes} minutes"
        in cli("plan", "--speaker-cost=200", *train, tmp_path).out
    )
    assert list(read_tsv(tmp_path / "forecast.tsv")[0])[:6] == ["phone", "speakers", "tokens", "bound", "low", "high"]


def test_prompts_set_the_rates(train, tmp_path):
    (tmp_path / "lexicon").write_text("NAN N AH N\nNA N AH\nNG NG\nPAUSE SIL\n")
    (tmp_path / "prompts").write_text("Nan, na. Pause!\n" * 20 + "ng zebra\n")
    found = api.plan(*train, tmp_path / "out", lexicon=tmp_path / "lexicon", prompts=tmp_path / "prompts")
    rate = {row.phone: row.per_minute for row in found.phones}
    assert [rate["N"] / rate["NG"], rate["AH"] / rate["NG"], len(rate)] == pytest.approx([60, 40, 3])
    assert sum(rate.values()) == pytest.approx(sum(row.per_minute for row in api.plan(*train, tmp_path / "b").phones))
    assert (found.phones[0].phone, found.phones[0].borrowed) == ("NG", True)
    assert re.search("first: zebra.*never ask for", " ".join(found.summary))


def test_a_lexicon_in_other_phones_is_refused(cli, train, tmp_path):
    (tmp_path / "lexicon").write_text("NA N AH0\n")
    (tmp_path / "prompts").write_text("NA\n")
    (tmp_path / "map").write_text("AH0 AH\nIY IH\n")
    arguments = "plan", "--lexicon", tmp_path / "lexicon", "--prompts", tmp_path / "prompts", *train, tmp_path / "out"
    assert "such as AH0" in cli(*arguments).err
    assert cli(*arguments, "--phone-map", tmp_path / "map").code == 0


@pytest.mark.parametrize("speakers", [2, 6])
def test_a_small_pilot_is_said_to_be(tmp_path, speakers):
    found = api.plan(*write_corpus(tmp_path, speakers)[:2], tmp_path / "out")
    assert not found.reliable
    assert "too small to tell" in found.summary[0]


@pytest.mark.parametrize(
    "option", ["--target-bound=0.5", "--speaker-cost=0", "--minute-cost=inf", "--money=5", "--prompts=x"]
)
def test_bad_options_are_named(cli, train, tmp_path, option):
    assert option.partition("=")[0] in cli("plan", option, *train, tmp_path / "out").err


@pytest.mark.parametrize("money", [None, 3000])
def test_the_calculator_in_the_page_agrees_with_python(train, tmp_path, open_page, money):
    api.plan(*train, tmp_path / "a")
    design = api.plan(*train, tmp_path / "b", speaker_cost=70, money=money).design
    typed = f"""document.getElementById('plan-money').value = '{money or ""}';
        const cost = document.getElementById('plan-speaker'); cost.value = 70; cost.oninput();"""
    answer = re.search("<output.*?>(.*?)<", open_page(tmp_path / "a/report.html", typed))[1]
    assert f"Record {design.speakers} speakers for {design.minutes} minutes" in answer
    assert f"{design.bound:.4f} (90% interval {design.low:.4f} to {design.high:.4f})" in answer
