from dataclasses import replace

import kaldiio
import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import multivariate_normal
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from small_corpus import edit, save, write_corpus

from kaldi_stab.acoustic.estimation import collect, flat_model
from kaldi_stab.acoustic.front_end import DIM, _lda
from kaldi_stab.acoustic.phone_loop import PhoneLoop, phone_bigram
from kaldi_stab.acoustic.phone_set import PAUSE, model_phones
from kaldi_stab.acoustic.reading import model_tokens, sample_rows
from kaldi_stab.acoustic.speech import Speech
from kaldi_stab.acoustic.training import Size, read_aligned, train_model
from kaldi_stab.acoustic.tying import FIRST, Tying, build_tying
from kaldi_stab.corpus.load import load_corpus
from kaldi_stab.corpus.tokens import Tokens, thirds
from kaldi_stab.gaussians.mixture import Mixture
from kaldi_stab.jobs.runner import Runner


def one_utterance(frames, phones):
    """Each phone has three frames."""
    start = 3 * np.arange(len(phones), dtype=np.int32)
    tokens = Tokens(np.array([0, len(phones)]), np.array(phones, np.int16), start, thirds(np.full(len(phones), 3)))
    return Speech(np.zeros(1, int), frames.astype(np.float32), np.array([0, len(frames)]), tokens)


def test_statistics_are_weighted_by_scipys_responsibilities():
    rng = np.random.default_rng(0)
    speech, flat = one_utterance(rng.normal(size=(300, DIM)), [PAUSE] * 100), flat_model(Tying.monophones(2))
    two_in_first = Mixture(np.r_[0.3, 0.7, np.ones(5)], rng.normal(0, 0.1, (7, DIM)), np.ones((7, DIM)))
    model = replace(flat, gaussians=two_in_first, bounds=np.r_[0, 2:8])
    own = speech.frames[::3]
    log_joint = [
        np.log(two_in_first.weights[k]) + multivariate_normal(two_in_first.means[k]).logpdf(own) for k in (0, 1)
    ]
    wanted = softmax(log_joint, axis=0) @ np.column_stack([np.ones(100), own, own**2])
    assert np.allclose(collect(model, speech).gaussians[:2], wanted, atol=0.05)


def test_the_tree_first_splits_the_context_that_changes_the_sound():
    rng = np.random.default_rng(0)
    phones = rng.integers(2, 6, 3000)
    frames = rng.normal(size=(3000, 3, DIM)) + rng.normal(0, 2, (6, 1, DIM))[phones]
    frames[1:, FIRST][(phones[1:] == 2) & (phones[:-1] == 5)] += 3
    tying = build_tying(one_utterance(frames.reshape(-1, DIM), phones), 6, 3 * 6 + 1)
    after = tying.pdf[2, FIRST, tying.context]
    assert after[2] == after[3] == after[4] != after[5]
    assert np.count_nonzero(np.ptp(tying.pdf, axis=2)) == 1


def test_lda_has_scikit_learns_first_axes():
    rng = np.random.default_rng(0)
    classes = rng.integers(0, 4, 20_000)
    frames = (rng.normal(size=(20_000, 6)) + rng.normal(size=(4, 6))[classes]) @ rng.normal(size=(6, 6))
    ours, theirs = frames @ _lda(frames.copy(), classes), LinearDiscriminantAnalysis().fit_transform(frames, classes)
    assert all(abs(np.corrcoef(ours[:, axis], theirs[:, axis])[0, 1]) > 0.999 for axis in range(3))


def test_gaps_in_an_alignment_become_pauses(tmp_path):
    data, ctm, _ = write_corpus(tmp_path)
    whole = model_tokens(load_corpus(data, ctm), np.arange(12))
    edit(ctm, lambda text: "".join(line for line in text.splitlines(True) if "SIL" not in line))
    filled = model_tokens(load_corpus(data, ctm), np.arange(12))
    assert all(np.array_equal(getattr(filled, name), getattr(whole, name)) for name in vars(whole))


def phone_error(corpus, seconds=np.inf, size=None):
    """On every seventh speaker, from the others."""
    _, speech = read_aligned(corpus, np.arange(len(corpus.utts)), Runner())
    phones, is_test = len(model_phones(corpus.phones, corpus.is_speech)[0]), corpus.speaker_of % 7 == 0
    model = train_model(speech.take(sample_rows(corpus, seconds, among=np.flatnonzero(~is_test))), phones, size)
    errors, said = PhoneLoop(model, phone_bigram(speech.tokens, phones)).errors(speech.take(np.flatnonzero(is_test)))
    return errors.sum() / said.sum()


@pytest.fixture(scope="module")
def an4(corpora):
    return load_corpus(corpora / "an4/data/train", corpora / "an4/train.ctm")


def test_real_speech_is_recognised_better_with_more_data_and_with_contexts(an4):
    whole = phone_error(an4)
    assert whole < 0.2 and whole + 0.03 < phone_error(an4, 200) and whole + 0.03 < phone_error(an4, size=Size(0, 0))


def test_wide_features_at_half_the_rate_are_recognised_about_as_well(an4, corpora, tmp_path):
    rng = np.random.default_rng(0)
    mixing = rng.normal(size=(13, 96)).astype(np.float32)
    matrices = {utt: matrix[::2] @ mixing for utt, matrix in kaldiio.load_scp_sequential(f"{an4.data.path}/feats.scp")}
    save(
        tmp_path, {utt: matrix + rng.normal(0, 3, matrix.shape).astype(np.float32) for utt, matrix in matrices.items()}
    )
    (tmp_path / "utt2spk").write_text((an4.data.path / "utt2spk").read_text())
    (tmp_path / "frame_shift").write_text("0.02\n")
    wide = load_corpus(tmp_path, corpora / "an4/train.ctm")
    assert wide.dim == 39 and phone_error(wide) < phone_error(an4) + 0.04
