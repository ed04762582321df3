import json
import shlex
import shutil
import subprocess
import sys
from collections import Counter

import kaldiio
import numpy as np
import pytest
from small_corpus import contents, edit, save, write_corpus

from kaldi_stab import api
from kaldi_stab.formats.kaldi.data_dir import read_data_dir
from kaldi_stab.formats.text import write_lines

METHODS = ["match", "pca", "random"]


@pytest.fixture
def select(simulated, tmp_path):
    def call(data=simulated / "data/train", ali=simulated / "train.ctm", **options):
        return api.select(data, ali, tmp_path / "out", **options)

    return call


@pytest.fixture(scope="module")
def train(simulated):
    return read_data_dir(simulated / "data/train")


def write_lively_corpus(folder, **options):
    """write_corpus gives steady noise, which is dead audio."""
    data, ctm, matrices = write_corpus(folder, **options)
    swell = np.repeat(np.float32([0, 20, 40, 20, -20, 0]), 10)[:, None]
    matrices = {utt: matrix + swell for utt, matrix in matrices.items()}
    save(data, matrices)
    return data, ctm, matrices


def seconds(data, utts):
    return sum(data.durations[utt] for utt in utts)


def genders(data, utts):
    return Counter(data.table("spk2gender")[data.utt2spk[utt]] for utt in utts)


@pytest.mark.parametrize("options", [*({"method": m} for m in METHODS), {"shard_hours": 0.1}], ids=str)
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


def table(path):
    header, *rows = (line.split("\t") for line in path.read_text().splitlines())
    return [dict(zip(header, row, strict=True)) for row in rows]


@pytest.mark.parametrize("shard_hours", [0.2, 0.05], ids=["shortlist", "no model fit"])
def test_the_summary_tells_truly_what_the_subset_has_more_of(select, simulated, tmp_path, shard_hours):
    result = select(budget="2m", shard_hours=shard_hours)
    found = {row["measure"]: row for row in table(tmp_path / "out/contents.tsv")}
    lines = map(str.split, (simulated / "train.ctm").read_text().splitlines())
    tokens = sum(utt in result.utts and not phone.upper().startswith("SIL") for utt, *_, phone in lines)
    assert float(found["phone tokens"]["subset"]) == tokens > float(found["phone tokens"]["random_most"])
    assert float(found["effective speakers"]["subset"]) > float(found["effective speakers"]["random_most"])
    assert f"{tokens / float(found['phone tokens']['random_mean']) - 1:.0%} more phone tokens" in result.summary[1]


def test_random_draws_are_made_under_the_same_limits(select, tmp_path):
    select(budget=48, whole_speakers=True)
    (speakers,) = (row for row in table(tmp_path / "out/contents.tsv") if row["measure"] == "speakers")
    assert speakers["subset"] == speakers["random_least"] == speakers["random_most"]


def test_check_gives_a_worth_from_its_own_errors(select, corpora, tmp_path):
    result = select(corpora / "an4/data/train", corpora / "an4/train.ctm", budget="4%", method="random", check=True)
    folds = table(tmp_path / "out/check.tsv")
    chosen, random, doubled = (
        np.mean([float(f[name]) for f in folds]) for name in ("chosen", "random", "twice_random")
    )
    ((worth, low, high),) = result.worths
    assert 10 < doubled < random < 60
    assert worth == pytest.approx(2 ** ((random - chosen) / (random - doubled)), rel=0.01)
    assert low < 1 < high and "not clearly different" in " ".join(result.summary)


@pytest.mark.parametrize("method", METHODS)
def test_dead_audio_and_second_copies_are_never_chosen(select, corpora, tmp_path, method):
    dev = read_data_dir(corpora / "an4/data/dev")
    matrices = dict(kaldiio.load_scp(str(dev.path / "feats.scp")))
    dead, (original, copy) = sorted(matrices)[::20], sorted(matrices)[1:3]
    matrices |= {utt: np.zeros_like(matrices[utt]) for utt in dead} | {copy: matrices[original]}
    data = tmp_path / "data"
    shutil.copytree(dev.path, data, ignore=shutil.ignore_patterns("feats.*", "utt2dur", "utt2num_frames"))
    save(data, matrices)
    lines = [line for line in (corpora / "an4/dev.ctm").read_text().splitlines() if not line.startswith(copy)]
    write_lines(tmp_path / "ctm", lines + [line.replace(original, copy) for line in lines if line.startswith(original)])
    result = select(data, tmp_path / "ctm", budget="100%", method=method, allow_flagged=True)
    assert matrices.keys() - set(result.utts) == {*dead, copy}
    assert {row["utterance"] for row in table(tmp_path / "out/skipped.tsv")} == {*dead, copy}
    assert any(f"dead audio, left out: {len(dead)} " in line for line in result.summary)
    kept = select(data, tmp_path / "ctm", budget="100%", method=method, keep=[copy]).utts
    assert copy in kept and original not in kept


def test_speech_that_noise_drowns_is_left_out_unless_allowed(select, corpora, tmp_path):
    source, data = corpora / "an4/data/dev", tmp_path / "data"
    matrices = dict(kaldiio.load_scp(str(source / "feats.scp")))
    noisy = max(matrices, key=lambda utt: len(matrices[utt]))
    loudest = matrices[noisy].max(axis=0) * (np.arange(13) == 0)
    matrices[noisy] = loudest + (matrices[noisy] - loudest) * np.float32([0.2] + 12 * [0.6])
    shutil.copytree(source, data, ignore=shutil.ignore_patterns("feats.*"))
    save(data, matrices)
    assert matrices.keys() - set(select(data, None, budget="100%", method="random").utts) == {noisy}
    assert noisy in select(data, None, budget="100%", method="random", allow_flagged=True).utts


def test_utterances_with_wrong_labels_are_passed_over(select, simulated, train, tmp_path):
    rng, wrong = np.random.default_rng(0), set(sorted(train.utt2spk)[::7])
    rows = [line.split() for line in (simulated / "train.ctm").read_text().splitlines()]
    spoilt = [row for row in rows if row[0] in wrong and not row[-1].upper().startswith("SIL")]
    for row, label in zip(spoilt, rng.permutation([row[-1] for row in spoilt]), strict=True):
        row[-1] = label
    write_lines(tmp_path / "ctm", map(" ".join, rows))
    result = select(ali=tmp_path / "ctm", budget="50%")
    assert not wrong & set(result.utts)
    assert "more seconds of clear speech" in result.summary[1]


def test_speakers_who_hold_most_of_the_corpus_get_little_more_than_the_others(select, train, tmp_path):
    speakers = sorted(set(train.utt2spk.values()))
    joined = speakers[: len(speakers) // 2]
    write_lines(tmp_path / "map", [f"{speaker} talker" for speaker in joined])
    utts = select(budget="10%", speaker_map=tmp_path / "map").utts
    assert seconds(train, [utt for utt in utts if train.utt2spk[utt] in joined]) < 0.25 * seconds(train, utts)


@pytest.mark.parametrize("transcribed", [0, 0.4])
def test_speech_with_no_transcripts_is_chosen_from(select, simulated, train, tmp_path, transcribed):
    data, utts = tmp_path / "data", sorted(train.utt2spk)
    shutil.copytree(train.path, data, ignore=shutil.ignore_patterns("text", "*.ark"))
    done = set(utts[: int(transcribed * len(utts))])
    write_lines(
        tmp_path / "ctm", (x for x in (simulated / "train.ctm").read_text().splitlines() if x.split()[0] in done)
    )
    result = select(data, tmp_path / "ctm" if done else None, budget="1m", exclude=done)
    assert seconds(train, result.utts) > 55 and done.isdisjoint(result.utts)
    assert ("a recogniser trained on the rest" if done else "stood in for phones") in " ".join(result.summary)


@pytest.mark.parametrize("aligned", ["both", "corpus"])
def test_a_target_of_women_gets_women(select, simulated, train, tmp_path, aligned):
    dev = read_data_dir(simulated / "data/dev")
    write_lines(tmp_path / "list", (utt for utt in dev.utt2spk if genders(dev, [utt])["f"]))
    api.subset(dev.path, tmp_path / "women", utt_list=tmp_path / "list")
    options = {"both": {"target_ali": simulated / "dev.ctm"}, "corpus": {}}[aligned]
    found = genders(train, select(budget=60, target=tmp_path / "women", **options).utts)
    assert found["f"] > 2 * found["m"]


def test_the_recorded_command_gives_the_same_bytes_and_another_seed_does_not(select, cli, tmp_path):
    first = select(budget="4%", seed=3, shard_hours=0.2, speaker_cap="10s", balance=["spk2gender"], nj=1)
    command = shlex.split(json.loads((tmp_path / "out/results.json").read_text())["command"])
    assert cli(*command[1:-1], "--nj=3", tmp_path / "again").code == 0
    again, before = contents(tmp_path / "again"), contents(tmp_path / "out")
    assert all(again[name] == before[name] for name in ("utt2spk", "feats.scp", "phones.tsv", "figures/contents.svg"))
    assert select(budget="4%", method="random", seed=1).utts != select(budget="4%", method="random").utts != first.utts


def test_lists_may_be_given_as_ids(select):
    utts = select(budget="100%", method="random", exclude=["sim01", "sim03-00"]).utts
    assert "sim03-01" in utts and not [utt for utt in utts if utt.startswith(("sim01", "sim03-00"))]
    assert select(budget=1, keep={"sim02-05"}, exclude=[]).utts == ["sim02-05"]


@pytest.mark.parametrize("copies_aligned", [True, False])
@pytest.mark.parametrize("method", METHODS)
def test_perturbed_copies_stay_with_their_original(select, tmp_path, method, copies_aligned):
    data, ctm, matrices = write_lively_corpus(tmp_path, takes=8)
    save(data, {**matrices, **{f"sp0.9-{utt}": matrix for utt, matrix in matrices.items()}})
    edit(data / "utt2spk", lambda text: text + "".join(f"sp0.9-{utt} sp0.9-{utt[:2]}\n" for utt in matrices))
    if copies_aligned:
        edit(ctm, lambda text: text + "".join(f"sp0.9-{line}\n" for line in text.splitlines()))
    utts = select(data, ctm, budget=9, method=method).utts
    assert list(Counter(utt.removeprefix("sp0.9-") for utt in utts).values()) == [2] * 4


def test_an_unaligned_utterance_is_chosen_only_if_kept(select, tmp_path):
    data, ctm, _ = write_lively_corpus(tmp_path, takes=8)
    edit(ctm, lambda text: text.replace("s0-0 ", "other0 ").replace("s0-1 ", "other1 "))
    write_lines(tmp_path / "keep", ["s0-0"])
    result = select(data, ctm, budget="100%", keep=tmp_path / "keep")
    assert len(result.utts) == 23 and "s0-1" not in result.utts
    assert len(select(data, ctm, budget=5, keep=tmp_path / "keep").utts) == 5


def test_the_summary_names_a_missed_phone(select, tmp_path):
    data, ctm, _ = write_lively_corpus(tmp_path)
    edit(ctm, lambda text: text.replace(" b\n", " ʒ<i\n", 1))
    write_lines(tmp_path / "keep", ["s1-0"])
    assert "It has no token of ʒ<i." in select(data, ctm, budget=1, keep=tmp_path / "keep").summary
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
        ("--budget 5 --exclude stranger data", "names no utterance or speaker"),
        ("--budget 5 --method pca data", "needs an alignment"),
        ("--budget 5 --check data", "most of data has none"),
        ("--budget 5 --check data ali.ctm", "needs 5 or more"),
        ("--budget 5 --method random --target data data", "only with --method match"),
        ("--budget 5 --target wide/data data ali.ctm", "one configuration"),
        ("--budget 5 --target data --target-ali other.ctm data ali.ctm", "phones such as A"),
    ],
)
def test_mistakes_are_named_and_nothing_is_written(cli, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    _, ctm, _ = write_lively_corpus(tmp_path)
    write_lively_corpus(tmp_path / "wide", dim=5)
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
