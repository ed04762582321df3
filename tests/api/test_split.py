import shutil

import kaldiio
import numpy as np
import pytest
from small_corpus import edit, save, shell, write_corpus

from kaldi_stab import api
from kaldi_stab.corpus.load import load_corpus
from kaldi_stab.formats.kaldi.table import read_table, write_table
from kaldi_stab.jobs.runner import Runner
from kaldi_stab.splitting.balance import draw_speakers
from kaldi_stab.splitting.profiles import profile_speakers


@pytest.fixture
def inputs(simulated):
    return simulated / "data/train", simulated / "train.ctm"


def test_the_parts_cover_the_corpus_share_no_speaker_and_are_balanced(inputs, tmp_path):
    api.split(*inputs, tmp_path, test="20%", dev=96)
    parts = {part: read_table(tmp_path / part / "utt2spk") for part in ("train", "dev", "test")}
    assert sorted(utt for part in parts.values() for utt in part) == list(read_table(inputs[0] / "utt2spk"))
    assert sum(len(set(part.values())) for part in parts.values()) == 60
    seconds = {utt: float(value) for utt, value in read_table(inputs[0] / "utt2dur").items()}
    assert sum(seconds[utt] for utt in parts["test"]) / sum(seconds.values()) == pytest.approx(0.2, abs=1 / 60)
    assert len(parts["dev"]) == 96
    women = [np.mean([*map("f".__eq__, read_table(d / "spk2gender").values())]) for d in (inputs[0], tmp_path / "test")]
    assert women[1] == pytest.approx(women[0], abs=0.1)


def test_the_seed_changes_the_test_set_and_a_dev_set_does_not(inputs, tmp_path):
    both = api.split(*inputs, tmp_path, test="10%", dev="10%").parts
    assert api.split(*inputs, tmp_path, test="10%").parts["test"] == both["test"] and not (tmp_path / "dev").exists()
    assert api.split(*inputs, tmp_path, test="10%", seed=1).parts["test"] != both["test"]


def test_noisy_speakers_are_judged_the_hardest(inputs, tmp_path):
    data, rng = shutil.copytree(inputs[0], tmp_path / "data"), np.random.default_rng(0)
    utt2spk, matrices = read_table(data / "utt2spk"), dict(kaldiio.load_scp_sequential(str(data / "feats.scp")))
    noisy = sorted(set(utt2spk.values()))[::10]
    for utt in (utt for utt, speaker in utt2spk.items() if speaker in noisy):
        matrices[utt] = matrices[utt] + rng.normal(0, 2 * matrices[utt].std(0), matrices[utt].shape).astype("f4")
    save(data, matrices)
    corpus = load_corpus(data, inputs[1])
    hardest = np.argsort(profile_speakers(corpus, Runner()).errors)[-len(noisy) :]
    assert sorted(corpus.speakers[s] for s in hardest) == noisy


def test_copies_unaligned_utterances_and_mapped_ids_follow_their_person(tmp_path):
    data, ali, matrices = write_corpus(tmp_path, speakers=9)
    matrices |= {f"sp0.9-{utt}": matrix for utt, matrix in matrices.items()}
    save(data, dict(sorted(matrices.items())))
    write_table(data / "utt2spk", {utt: utt[:-2] for utt in matrices})
    edit(ali, lambda text: "".join(row for row in text.splitlines(True) if "-3 " not in row and row[:2] != "s8"))
    write_table(tmp_path / "persons", {f"s{number}": f"p{number // 2}" for number in range(9)})
    result = api.split(data, ali, tmp_path / "out", test=8, speaker_map=tmp_path / "persons", features="raw")
    assert len(result.parts["test"]) == 16 and len({int(utt[-3]) // 2 for utt in result.parts["test"]}) == 1
    assert "s8-0" in result.parts["train"] and any("put in train: 1" in line for line in result.summary)


def test_kaldi_accepts_every_part(recipe, corpora):
    api.split(corpora / "an4/data/train", corpora / "an4/exp/ali_train", "split", test="10%", dev="3m")
    shell(". ./path.sh; for part in train dev test; do utils/validate_data_dir.sh split/$part; done")


@pytest.mark.parametrize(
    ("speakers", "options", "message"),
    [
        (3, ["--test=0%"], "--test is 0%"),
        (3, ["--test=10%", "--dev=lots"], "--dev is 'lots'"),
        (3, ["--test=60%", "--dev=40%"], "Leave some for training"),
        (3, ["--test=2h"], "Leave some for training"),
        (2, ["--test=10%", "--dev=10%"], "even the smallest has more"),
        (2, ["--test=50%", "--dev=10%"], "too few aligned speakers for 3 parts"),
        (3, ["--test=33%", "--disjoint-text"], "needs transcripts"),
    ],
)
def test_an_impossible_split_is_refused(cli, tmp_path, speakers, options, message):
    data, ali, _ = write_corpus(tmp_path, speakers)
    ran = cli("split", *options, data, ali, tmp_path / "out")
    assert ran.code == 1 and message in ran.err and not (tmp_path / "out").exists()


def test_two_speakers_make_two_parts(tmp_path):
    data, ali, _ = write_corpus(tmp_path, 2)
    assert [len(utts) for utts in api.split(data, ali, tmp_path / "out", test="45%").parts.values()] == [4, 4]


def with_twins(data, matrices, twins):
    """Gives each of `twins` a rescaled copy of its source's features, under its own speaker."""
    matrices = matrices | {twin: matrices[source] + 3 for twin, source in twins.items()}
    save(data, dict(sorted(matrices.items())))
    write_table(data / "utt2spk", {utt: utt.split("-")[0] for utt in matrices})


@pytest.fixture
def bare(inputs, tmp_path):
    """The simulated corpus with only utt2spk and features, and its matrices."""
    (tmp_path / "data").mkdir()
    return tmp_path / "data", dict(kaldiio.load_scp_sequential(str(inputs[0] / "feats.scp")))


def test_a_recording_and_its_copy_stay_on_one_side(inputs, bare, tmp_path):
    twins = {f"sim{n + 30}-copy": f"sim{n:02}-00" for n in range(25)} | {"unaligned-copy": "sim28-00"}
    with_twins(*bare, twins)
    result = api.split(bare[0], inputs[1], tmp_path / "out", test="40%", dev="20%")
    part_of = {utt: part for part, utts in result.parts.items() for utt in utts}
    assert all(part_of[twin] == part_of[source] for twin, source in twins.items())
    assert any("because of 26 utterances" in line for line in result.summary)


def test_copies_that_tie_everyone_together_are_named(cli, inputs, bare, tmp_path):
    with_twins(*bare, {f"sim{n + 1:02}-copy": f"sim{n:02}-00" for n in range(57)})
    ran = cli("split", "--test=30%", bare[0], inputs[1], tmp_path / "out")
    assert ran.code == 1 and "58 speakers" in ran.err and "kaldi-stab audit" in ran.err


def test_a_badly_missed_size_names_the_speaker_who_holds_most(cli, inputs, tmp_path):
    write_table(tmp_path / "persons", {f"sim{n:02}": "giant" for n in range(54)})
    ran = cli("split", "--test=50%", f"--speaker-map={tmp_path / 'persons'}", *inputs, tmp_path / "out")
    assert ran.code == 1 and "giant alone holds" in ran.err and not (tmp_path / "out").exists()


@pytest.mark.parametrize(("prompts", "most_lost"), [(480, 0.02), (16, 0.62)], ids=["read twice", "read by all"])
def test_disjoint_text_shares_no_sentence_and_meets_its_size(inputs, tmp_path, prompts, most_lost):
    data = shutil.copytree(inputs[0], tmp_path / "data")
    sentence_of = {utt: n % prompts for n, utt in enumerate(read_table(data / "utt2spk"))}
    forms = "Prompt number {}.", "PROMPT  NUMBER {}"
    write_table(data / "text", {utt: forms[utt > "sim3"].format(n) for utt, n in sentence_of.items()})
    plain = api.split(data, inputs[1], tmp_path / "out", test="10%")
    trained = {sentence_of[utt] for utt in plain.parts["train"]}
    shared = sum(sentence_of[utt] in trained for utt in plain.parts["test"])
    assert f"the text of {shared} of the {len(plain.parts['test'])} sentences" in " ".join(plain.summary)

    apart = api.split(data, inputs[1], tmp_path / "out", test=96, dev=64, disjoint_text=True)
    for key in sentence_of.get, lambda utt: utt[:5]:
        kinds = [set(map(key, utts)) for utts in apart.parts.values()]
        assert sum(map(len, kinds)) == len(set.union(*kinds))
    assert len(apart.parts["test"]) == pytest.approx(96, abs=12)
    assert len(apart.left_out) <= (most_lost + 0.05) * len(sentence_of)
    assert (tmp_path / "out/left_out.txt").read_text().split() == apart.left_out


def test_a_numeric_table_is_covered_over_its_whole_range(inputs, tmp_path):
    data = shutil.copytree(inputs[0], tmp_path / "data")
    write_table(data / "spk2age", {f"sim{n:02}": n for n in range(60)})
    corpus = load_corpus(data, inputs[1])
    measures, rng = profile_speakers(corpus, Runner()).measures, np.random.default_rng(0)
    drawn = [draw_speakers(measures, np.ones(60), 15, np.arange(60), rng) for _ in range(20)]
    assert max(np.diff([-1, *ages, 60]).max() - 1 for ages in drawn) <= 12


def test_an_utterance_with_no_frames_is_in_no_part(tmp_path):
    data, ali, matrices = write_corpus(tmp_path, 4)
    save(data, matrices | {"s3-3": np.zeros((0, 4), np.float32)})
    parts = api.split(data, ali, tmp_path / "out", test=4).parts
    assert sorted(parts["train"] + parts["test"]) == sorted(matrices)[:-1]
