import json
import shlex
import shutil
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from small_corpus import contents, edit, save, write_corpus

from kaldi_stab import api
from kaldi_stab.corpus.load import load_corpus
from kaldi_stab.formats.kaldi.data_dir import read_data_dir
from kaldi_stab.formats.text import write_lines
from kaldi_stab.jobs.runner import Runner
from kaldi_stab.selection.closeness import compare

METHODS = ["match", "pca", "random"]


@pytest.fixture
def select(simulated, tmp_path):
    def call(data=simulated / "data/train", ali=simulated / "train.ctm", **options):
        return api.select(data, ali, tmp_path / "out", **options)

    return call


@pytest.fixture(scope="module")
def train(simulated):
    return read_data_dir(simulated / "data/train")


def seconds(data, utts):
    return sum(data.durations[utt] for utt in utts)


def genders(data, utts):
    return Counter(data.table("spk2gender")[data.utt2spk[utt]] for utt in utts)


@pytest.mark.parametrize("options", [*({"method": m} for m in METHODS), {"ali": None}, {"shard_hours": 0.1}], ids=str)
def test_nested_budgets_are_filled_to_within_an_utterance(select, train, options):
    result = select(budget="30%,90s", **options)
    assert [folder.name for folder in result.folders] == ["90s", "30pc"]
    assert set(result.subsets[0]) < set(result.subsets[1])
    for budget, folder in zip((90, 0.3 * seconds(train, train.utt2spk)), result.folders, strict=True):
        utts = read_data_dir(folder).utt2spk
        shortest = min(length for utt, length in train.durations.items() if utt not in utts)
        assert -1e-6 < budget - seconds(train, utts) < shortest


@pytest.mark.parametrize("options", [{"method": "pca"}, {}, {"shard_hours": 0.05}], ids=str)
def test_the_limits_combine(select, train, tmp_path, options):
    write_lines(tmp_path / "keep", ["sim00-01", "sim02-05"])
    write_lines(tmp_path / "exclude", ["sim01", "sim03-00", "stranger"])
    limits = {"keep": tmp_path / "keep", "exclude": tmp_path / "exclude", "speaker_cap": 4, "balance": ["spk2gender"]}
    result = select(budget=40, whole_speakers=True, **limits, **options)
    speakers = Counter(train.utt2spk[utt] for utt in result.utts)
    assert {"sim00-01", "sim02-05"} <= set(result.utts) and "sim01" not in speakers and "sim03-00" not in result.utts
    assert max(speakers.values()) == 4 and all(speakers[s] == 4 for s in speakers.keys() - {"sim00", "sim02"})
    assert 36 < len(result.utts) <= 40 and abs(genders(train, result.utts)["f"] - 20) <= 4
    assert any("stranger" in line for line in result.summary)


@pytest.mark.parametrize("shard_hours", [6, 0.1])
def test_match_is_closer_to_the_corpus_than_random_draws(select, simulated, shard_hours):
    corpus, utts = (
        load_corpus(simulated / "data/train", simulated / "train.ctm"),
        select(budget="5%", shard_hours=shard_hours).utts,
    )
    found = compare(corpus, [np.flatnonzero(np.isin(corpus.utts, utts))], Runner(), 1)
    own, *draws = found.mean_distances(found.subsets[0])
    assert own < np.mean(draws)


@pytest.mark.parametrize("aligned", ["both", "corpus", "neither"])
def test_a_target_of_women_gets_women(select, simulated, train, tmp_path, aligned):
    dev = read_data_dir(simulated / "data/dev")
    write_lines(tmp_path / "list", (utt for utt in dev.utt2spk if genders(dev, [utt])["f"]))
    api.subset(dev.path, tmp_path / "women", utt_list=tmp_path / "list")
    options = {"both": {"target_ali": simulated / "dev.ctm"}, "corpus": {}, "neither": {"ali": None}}[aligned]
    found = genders(train, select(budget=60, target=tmp_path / "women", **options).utts)
    assert found["f"] > 2 * found["m"]


def test_the_recorded_command_gives_the_same_bytes_and_another_seed_does_not(select, cli, tmp_path):
    first = select(budget="4%", seed=3, shard_hours=0.2, speaker_cap="10s", balance=["spk2gender"], nj=1)
    command = shlex.split(json.loads((tmp_path / "out/results.json").read_text())["command"])
    assert cli(*command[1:-1], "--nj=3", tmp_path / "again").code == 0
    again, before = contents(tmp_path / "again"), contents(tmp_path / "out")
    assert all(again[name] == before[name] for name in ("utt2spk", "feats.scp", "phones.tsv", "figures/phones.svg"))
    assert select(budget="4%", method="random", seed=1).utts != select(budget="4%", method="random").utts != first.utts


def test_lists_may_be_given_as_ids(select):
    utts = select(budget="100%", method="random", exclude=["sim01", "sim03-00"]).utts
    assert "sim03-01" in utts and not [utt for utt in utts if utt.startswith(("sim01", "sim03-00"))]
    assert select(budget=1, keep={"sim02-05"}, exclude=[]).utts == ["sim02-05"]


@pytest.mark.parametrize("copies_aligned", [True, False])
@pytest.mark.parametrize("method", METHODS)
def test_perturbed_copies_stay_with_their_original(select, tmp_path, method, copies_aligned):
    data, ctm, matrices = write_corpus(tmp_path, takes=8)
    save(data, {**matrices, **{f"sp0.9-{utt}": matrix for utt, matrix in matrices.items()}})
    edit(data / "utt2spk", lambda text: text + "".join(f"sp0.9-{utt} sp0.9-{utt[:2]}\n" for utt in matrices))
    if copies_aligned:
        edit(ctm, lambda text: text + "".join(f"sp0.9-{line}\n" for line in text.splitlines()))
    utts = select(data, ctm, budget=9, method=method).utts
    assert list(Counter(utt.removeprefix("sp0.9-") for utt in utts).values()) == [2] * 4


def test_an_unaligned_utterance_is_chosen_only_if_kept(select, tmp_path):
    data, ctm, _ = write_corpus(tmp_path, takes=8)
    edit(ctm, lambda text: text.replace("s0-0 ", "other0 ").replace("s0-1 ", "other1 "))
    write_lines(tmp_path / "keep", ["s0-0"])
    result = select(data, ctm, budget="100%", keep=tmp_path / "keep")
    assert len(result.utts) == 23 and "s0-1" not in result.utts
    assert len(select(data, ctm, budget=5, keep=tmp_path / "keep").utts) == 5


def test_the_summary_names_a_missed_phone(select, tmp_path):
    data, ctm, _ = write_corpus(tmp_path)
    edit(ctm, lambda text: text.replace(" b\n", " ʒ<i\n", 1))
    write_lines(tmp_path / "keep", ["s1-0"])
    assert "covers 3 phones and misses ʒ<i" in select(data, ctm, budget=1, keep=tmp_path / "keep").summary[1]
    assert "ʒ<i" not in (tmp_path / "out/report.html").read_text()


def test_random_needs_no_features(select, simulated, tmp_path):
    shutil.copytree(simulated / "data/dev", tmp_path / "bare", ignore=shutil.ignore_patterns("*.scp", "*.ark"))
    assert len(select(tmp_path / "bare", None, budget=7, method="random").utts) == 7


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--budget 0% data ali.ctm", "more than nothing"),
        ("--budget 0.1s data ali.ctm", "No utterance of data fits"),
        ("--budget 5,10% data", "mixes durations"),
        ("--budget 3 --whole-speakers data", "No speaker of data fits"),
        ("--budget 1 --keep data data", "--keep alone takes 12 utterances"),
        ("--budget 5 --keep ali.ctm --exclude ali.ctm data", "in both"),
        ("--budget 5 --keep stranger data", "lists nobody, which data lacks"),
        ("--budget 5 --exclude data data", "leaves nothing"),
        ("--budget 5 --balance spk2age data", "no speaker table spk2age"),
        ("--budget 5 --method pca data", "needs an alignment"),
        ("--budget 5 --method random --target data data", "only with --method match"),
        ("--budget 5 --target wide/data data ali.ctm", "one configuration"),
        ("--budget 5 --target data --target-ali other.ctm data ali.ctm", "phones such as A"),
    ],
)
def test_mistakes_are_named_and_nothing_is_written(cli, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    _, ctm, _ = write_corpus(tmp_path)
    write_corpus(tmp_path / "wide", dim=5)
    write_lines(tmp_path / "stranger", ["nobody"])
    (tmp_path / "other.ctm").write_text(ctm.read_text().replace(" a", " A").replace(" b", " B"))
    ran = cli("select", *arguments.split(), "out")
    assert ran.code == 1 and message in ran.err and not (tmp_path / "out").exists()


def test_an_alignment_directory_is_not_taken_for_a_forgotten_output(cli, simulated, tmp_path):
    (tmp_path / "ali.1.gz").touch()
    ran = cli("select", "--budget=5", simulated / "data/dev", tmp_path)
    assert ran.code and "Give OUT" in ran.err and list(contents(tmp_path)) == ["ali.1.gz"]


def test_a_ctm_and_a_kaldi_alignment_give_one_selection(select, corpora):
    an4 = corpora / "an4"
    first, second = (select(an4 / "data/train", an4 / ali, budget="20%").utts for ali in ("train.ctm", "exp/ali_train"))
    assert first == second


def test_kaldi_accepts_the_directory(select, corpora, kaldi, kaldi_root):
    (folder,) = select(corpora / "an4/data/train", None, budget="10%", method="random").folders
    subprocess.run(["utils/validate_data_dir.sh", folder], cwd=kaldi_root / "egs/wsj/s5", check=True)


def test_match_trains_a_better_recogniser_than_random(select, shared, corpora, kaldi):
    an4 = corpora / "an4"
    (folder,) = select(an4 / "data/train", an4 / "train.ctm", budget="5%").folders
    scores = subprocess.check_output([sys.executable, shared / "bin/phone-error", an4, folder / "utt_list"])
    assert json.loads(scores)["worth"] > 1.2
