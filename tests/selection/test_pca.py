import numpy as np
import pytest
from small_corpus import write_corpus

from kaldi_stab import InputError
from kaldi_stab.corpus.load import load_corpus
from kaldi_stab.formats.kaldi.table import read_table
from kaldi_stab.jobs.runner import Runner
from kaldi_stab.selection import nearest_centroid as pca
from kaldi_stab.speakers.supervectors import pooled_sums, state_means, supervectors


@pytest.fixture(scope="module")
def corpus(simulated):
    return load_corpus(simulated / "data/train", simulated / "train.ctm")


def test_a_supervector_holds_the_mean_of_each_state(tmp_path):
    data, ali, matrices = write_corpus(tmp_path, frames=54)  # six phones of three states of three frames
    small = load_corpus(data, ali, features="raw")
    sums = np.vstack(list(pooled_sums(small, Runner(), np.arange(12) % 3, block=2)))
    frames = np.array(list(matrices.values())).reshape(4, 3, 6, 3, 3, 4)
    expected = np.stack([frames[:, :, places].mean(axis=(0, 2, 4)) for places in ([1, 3], [2], [4])], axis=1)
    means = state_means(sums)
    np.testing.assert_allclose(supervectors(sums, means).reshape(expected.shape) + means, expected, rtol=1e-5)


def test_supervectors_stay_within_a_group_and_cover_the_common_phones(corpus):
    group = corpus.speaker_of % 3
    owner = pca.assemble(corpus, group, np.random.default_rng(0))
    assert len(set(zip(owner, group, strict=True))) == owner.max() + 1 > len(owner) / 6
    has = np.zeros((owner.max() + 1, len(corpus.phones)), bool)
    has[np.repeat(owner, corpus.tokens.counts), corpus.tokens.phone] = True
    tokens = np.bincount(corpus.tokens.phone) * corpus.is_speech
    assert (has @ tokens >= pca.COVERAGE * tokens.sum()).all()


@pytest.mark.parametrize("fitted", [4096, 100], ids=["all fitted", "most only projected"])
def test_utterances_are_ranked_from_the_centroids_outward(corpus, monkeypatch, fitted):
    monkeypatch.setattr(pca, "_FITTED_SUPERVECTORS", fitted)
    ranking = pca.rank_by_pca(corpus, Runner(), 0)
    assert sorted(ranking.order) == list(range(len(corpus.utts)))
    distances = np.linalg.norm(ranking.points[:, None] - ranking.clusters.centroids, axis=2).min(axis=1)
    assert (np.diff(distances[ranking.supervector_of[ranking.order]]) > -1e-9).all()
    genders = read_table(corpus.data.path / "spk2gender")
    female = [genders[corpus.speakers[speaker]] == "f" for speaker in corpus.speaker_of]
    assert abs(np.corrcoef(female, ranking.points[ranking.supervector_of, 0])[0, 1]) > 0.8


def test_any_table_makes_the_groups(corpus):
    assert len(pca.rank_by_pca(corpus, Runner(), 0, ["utt2spk"]).groups.levels) == 60
    assert len(pca.rank_by_pca(corpus, Runner(), 0, ["spk2gender", "utt2dur"]).groups.levels) == 4
    with pytest.raises(InputError, match="no table spk2age"):
        pca.rank_by_pca(corpus, Runner(), 0, ["spk2age"])
