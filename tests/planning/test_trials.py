import numpy as np
import pytest

from kaldi_stab.planning.trials import held_out_folds, training_parts


@pytest.mark.parametrize("sentences", [12, 100, 10_000])
@pytest.mark.parametrize("speakers", [2, 25])
def test_no_test_speaker_or_sentence_is_trained_on(speakers, sentences):
    rng = np.random.default_rng(0)
    speaker_of, sentence_of = np.sort(rng.integers(0, speakers, 500)), rng.integers(0, sentences, 500)
    folds = list(held_out_folds(speaker_of, sentence_of, np.full(500, 0.1), rng))
    assert len(folds) == min(speakers, 6)
    for training, test in folds:
        assert len(training) > 100
        assert not set(speaker_of[training]) & set(speaker_of[test])
        assert not set(sentence_of[training]) & set(sentence_of[test])


def test_smaller_parts_keep_each_speakers_share():
    speaker_of = np.repeat([0, 1, 2], [360, 90, 45])
    parts = training_parts(np.arange(495), speaker_of, np.full(495, 0.125), np.random.default_rng(0))
    counts = np.array([np.bincount(speaker_of[part]) for part in parts])
    assert counts == pytest.approx(np.outer([1, 1 / 3, 1 / 9], [360, 90, 45]), abs=1)
    assert set(parts[2]) < set(parts[1])


def test_one_long_recording_is_one_part():
    assert len(training_parts(np.arange(1), np.zeros(1, int), np.full(1, 30.0), np.random.default_rng(0))) == 1
