"""Units and the capped sample, on utterances of SIL a b a c SIL with ten frames a phone."""

import numpy as np
import pytest
from small_corpus import frames_of, write_corpus

from kaldi_stab.corpus import sample as sampling
from kaldi_stab.corpus.load import load_corpus
from kaldi_stab.corpus.sample import TokenCounts, count_tokens, sample_tokens, token_quota
from kaldi_stab.corpus.units import find_units
from kaldi_stab.jobs.runner import Runner


def draw(corpus, kind="phone", most=100, seed=0):
    counts = count_tokens(corpus, find_units(corpus, kind), seed)
    passes = sample_tokens(corpus, counts, np.minimum(counts.tokens, most), Runner(), seed, with_frames=True)
    return {sample.name: sample for samples in passes for sample in samples}


@pytest.mark.parametrize(
    ("kind", "name", "frames"), [("phone", "b", (20, 30)), ("state", "c.3", (46, 50)), ("triphone", "b-a+c", (30, 40))]
)
def test_each_token_has_its_own_frames_and_their_sums(tmp_path, kind, name, frames):
    data, ctm, _ = write_corpus(tmp_path)
    corpus, features = load_corpus(data, ctm), frames_of(data)
    sample = draw(corpus, kind)[name]
    expected = np.array([features[corpus.utts[row]][slice(*frames)] for row in sample.utterance])
    assert sorted(sample.utterance) == list(range(12))
    assert (corpus.speaker_of[sample.utterance].reshape(3, 4).std(1) == 0).all()
    assert sample.frames == pytest.approx(np.concatenate(expected))
    sums = np.column_stack([np.full(12, frames[1] - frames[0]), expected.sum(1), (expected**2).sum(1)])
    assert sample.sums == pytest.approx(sums, abs=1e-4)


def test_a_triphones_context_stops_at_the_utterance(tmp_path):
    corpus = load_corpus(*write_corpus(tmp_path)[:2], silence_phones=[])
    assert set(find_units(corpus, "triphone", ["SIL", "c"]).names) == {"sil-SIL+a", "c-SIL+sil", "a-c+SIL"}


def test_every_token_is_equally_likely_to_be_kept(tmp_path):
    corpus = load_corpus(*write_corpus(tmp_path)[:2])
    kept = np.concatenate([draw(corpus, most=1, seed=seed)["b"].utterance for seed in range(200)])
    assert np.bincount(kept) == pytest.approx(np.full(12, 50), abs=20)


def test_several_passes_give_the_sample_of_one(tmp_path, monkeypatch):
    corpus = load_corpus(*write_corpus(tmp_path)[:2])
    whole = draw(corpus, most=3)
    monkeypatch.setattr(sampling, "_PASS_BYTES", 1)
    parts = draw(corpus, most=3)
    assert list(parts) == ["a", "b", "c"]
    assert all(np.array_equal(parts[name].frames, whole[name].frames) for name in whole)


def test_the_quota_is_capped_yet_fills_a_cell_that_few_speakers_can():
    tokens = np.full((5000, 1), 150)
    tokens[-10:] = 400
    quota = token_quota(TokenCounts(None, np.arange(5000), tokens, np.ones(1), 250), levels=[300])
    assert np.bincount(quota[:, 0])[[0, 150, 300]].tolist() == [4740, 250, 10]
