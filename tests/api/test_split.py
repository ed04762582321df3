import shutil

import kaldiio
import numpy as np
import pytest
from small_corpus import edit, save, shell, write_corpus

from kaldi_stab import api
from kaldi_stab.corpus.load import load_corpus
from kaldi_stab.formats.kaldi.table import read_table, write_table
from kaldi_stab.jobs.runner import Runner
from kaldi_stab.splitting.split import profile_speakers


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
        (2, ["--test=10%", "--dev=10%"], "too few for 3 parts"),
    ],
)
def test_an_impossible_split_is_refused(cli, tmp_path, speakers, options, message):
    data, ali, _ = write_corpus(tmp_path, speakers)
    ran = cli("split", *options, data, ali, tmp_path / "out")
    assert ran.code == 1 and message in ran.err and not (tmp_path / "out").exists()


def test_two_speakers_make_two_parts(tmp_path):
    data, ali, _ = write_corpus(tmp_path, 2)
    assert [len(utts) for utts in api.split(data, ali, tmp_path / "out", test="1%").parts.values()] == [4, 4]
