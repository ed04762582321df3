import shutil

import kaldiio
import numpy as np
import pytest
from small_corpus import edit, frames_of, save, shell, write_corpus

from kaldi_stab import InputError
from kaldi_stab.corpus.load import load_corpus


def assert_equal_to_ark(frames, ark, tolerance=1e-4):
    expected = dict(kaldiio.load_ark(str(ark)))
    assert frames.keys() == expected.keys()
    assert max(np.abs(frames[utt] - expected[utt]).max() for utt in frames) < tolerance


def test_a_ramp_has_a_constant_delta_and_no_second_delta(tmp_path):
    data, _, matrices = write_corpus(tmp_path, dim=1)
    save(data, dict.fromkeys(matrices, 2 * np.arange(60.0)[:, None]))
    frames = frames_of(data)["s0-0"]
    np.testing.assert_allclose(frames[4:-4], [[2 * t - 59, 2, 0] for t in range(4, 56)], atol=1e-5)


def test_stored_deltas_are_not_added_again(tmp_path):
    data, _, _ = write_corpus(tmp_path)
    with_deltas = frames_of(data)
    save(data, with_deltas)
    assert (load_corpus(data).dim, load_corpus(data).static_dim) == (12, 4)
    assert np.array_equal(frames_of(data, features="raw")["s1-1"], with_deltas["s1-1"])


@pytest.mark.parametrize(
    ("cmvn", "deltas"),
    [
        ("", ""),
        ("--skip-dims=0:12 --norm-vars", ""),
        ("--norm-vars=true", "--delta-order=1 --delta-window=3"),
        ("--norm-means=false", "--delta-order=3"),
    ],
)
def test_features_equal_apply_cmvn_and_add_deltas(kaldi, corpora, tmp_path, cmvn, deltas):
    data, ali = corpora / "an4/data/dev", shutil.copytree(corpora / "an4/exp/ali_dev", tmp_path / "ali")
    (ali / "cmvn_opts").write_text(cmvn)
    (ali / "delta_opts").write_text(deltas)
    shell(
        f"apply-cmvn {cmvn} --utt2spk=ark:utt2spk scp:cmvn.scp scp:feats.scp ark:- |"
        f"add-deltas {deltas} ark:- ark:{tmp_path}/kaldi.ark",
        data,
    )
    assert_equal_to_ark(frames_of(data, ali), tmp_path / "kaldi.ark")


def test_splicing_lda_fmllr_and_missing_statistics_equal_kaldis(kaldi, tmp_path):
    data, _, _ = write_corpus(tmp_path)
    rng, model = np.random.default_rng(1), tmp_path
    (model / "splice_opts").write_text("--left-context=2 --right-context=1\n")
    kaldiio.save_mat(str(model / "final.mat"), rng.normal(size=(5, 16)).astype(np.float32))
    kaldiio.save_ark(str(model / "trans.1"), {f"s{s}": rng.normal(size=(5, 6)).astype(np.float32) for s in range(3)})
    (model / "spk2utt").write_text("".join(f"s{s} s{s}-0 s{s}-1 s{s}-2 s{s}-3\n" for s in range(3)))
    shell(
        "compute-cmvn-stats --spk2utt=ark:spk2utt scp:data/feats.scp ark:cmvn.ark;"
        "apply-cmvn --utt2spk=ark:data/utt2spk ark:cmvn.ark scp:data/feats.scp ark:- |"
        "splice-feats $(cat splice_opts) ark:- ark:- | transform-feats final.mat ark:- ark:lda.ark;"
        "transform-feats --utt2spk=ark:data/utt2spk ark:trans.1 ark:lda.ark ark:fmllr.ark",
        model,
    )
    for mode in ("lda", "fmllr"):
        assert_equal_to_ark(frames_of(data, features=mode, transform_dir=model), model / f"{mode}.ark")


@pytest.mark.parametrize("mode", ["delta", "raw"])
@pytest.mark.parametrize(
    ("matrix", "message"),
    [(np.full((60, 4), np.nan), "s1-3 hold NaN"), (np.ones((60, 5)), "s1-3 has features of dimension 5")],
)
def test_bad_features_name_their_utterance(tmp_path, mode, matrix, message):
    data, _, matrices = write_corpus(tmp_path)
    save(data, matrices | {"s1-3": matrix})
    with pytest.raises(InputError, match=message):
        frames_of(data, features=mode)


def test_a_stale_frame_count_is_an_error(tmp_path):
    data, _, matrices = write_corpus(tmp_path)
    (data / "utt2num_frames").write_text("".join(f"{utt} 60\n" for utt in matrices))
    edit(data / "utt2num_frames", lambda text: text.replace("s2-1 60", "s2-1 61"))
    with pytest.raises(InputError, match="s2-1 has 60 frames, but utt2num_frames says 61"):
        frames_of(data)


def test_an_option_that_cannot_be_honoured_is_not_ignored(tmp_path):
    data, _, _ = write_corpus(tmp_path)
    (tmp_path / "cmvn_opts").write_text("--reverse=true")
    with pytest.raises(InputError, match="cmvn_opts:1: cannot apply --reverse"):
        frames_of(data, transform_dir=tmp_path)


def test_cmvn_opts_may_name_a_config_file_and_overrule_it(tmp_path, monkeypatch):
    data, _, matrices = write_corpus(tmp_path, speakers=1, takes=1)
    (tmp_path / "cmvn_opts").write_text("--skip-dims=1 --config=cmvn.conf\n")
    with pytest.raises(InputError, match=r"cmvn\.conf, which does not exist"):
        frames_of(data, transform_dir=tmp_path)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cmvn.conf").write_text("# a comment\n--norm_vars=true#another\n--skip-dims=0\n")
    frames = frames_of(data, transform_dir=tmp_path)["s0-0"]
    np.testing.assert_allclose(frames[:, [0, 2, 3]].std(axis=0), 1, atol=1e-4)
    assert np.array_equal(frames[:, 1], matrices["s0-0"][:, 1])


def test_a_decode_folder_has_its_parents_options_and_only_its_own_jobs_transforms(tmp_path):
    data, _, matrices = write_corpus(tmp_path)
    (decode := tmp_path / "tri/decode").mkdir(parents=True)
    (tmp_path / "tri/cmvn_opts").write_text("--norm-means=false")
    (tmp_path / "tri/delta_opts").write_text("--delta-order=0")
    doubling = 2 * np.eye(4, 5, dtype=np.float32)
    kaldiio.save_ark(str(decode / "trans.1"), dict.fromkeys(["s0", "s1", "s2"], doubling))
    kaldiio.save_ark(str(decode / "trans.2"), {"s2": 3 * doubling})
    with pytest.raises(InputError, match="second transform for s2"):
        frames_of(data, features="fmllr", transform_dir=decode)
    (decode / "num_jobs").write_text("1\n")
    assert np.array_equal(frames_of(data, features="fmllr", transform_dir=decode)["s2-1"], 2 * matrices["s2-1"])


@pytest.mark.parametrize(("scale", "offset", "is_refused"), [(4.4, 0, True), (1, 50, False), (3, -34, False)])
def test_c0_is_not_compared_with_log_energy_though_gain_and_noise_may_differ(tmp_path, scale, offset, is_refused):
    corpora = []
    for name, first_column in {"energy": lambda x: x + 17, "other": lambda x: scale * (x + 17) + offset}.items():
        (tmp_path / name).mkdir()
        data, _, matrices = write_corpus(tmp_path / name)
        save(data, {utt: np.column_stack([first_column(m[:, 0]), m[:, 1:]]) for utt, m in matrices.items()})
        corpora.append(load_corpus(data, like=corpora[0] if corpora else None))
    if is_refused:
        with pytest.raises(InputError, match=r"several times larger in \S+other"):
            _ = corpora[1].pipeline
    else:
        assert corpora[1].pipeline == corpora[0].pipeline
