import numpy as np
import pytest

from kaldi_stab.splitting.balance import Measures, draw_speakers


def measures_of(values, sizes):
    return Measures(values, np.array([100.0, *[8.0] * (values.shape[1] - 1)]), sizes)


def draws(values, sizes, share, count):
    measures, everyone = measures_of(values, sizes), np.arange(len(sizes))
    return [
        draw_speakers(measures, sizes, share * sizes.sum(), everyone, np.random.default_rng(s)) for s in range(count)
    ]


def test_draws_match_the_mean_far_better_than_chance_and_reach_everyone():
    rng = np.random.default_rng(0)
    values, sizes = rng.normal(size=(150, 4)), rng.uniform(1, 2, 150)
    drawn = draws(values, sizes, 0.2, 60)
    misses = [np.average(values[d], 0, sizes[d]) - np.average(values, 0, sizes) for d in drawn]
    by_chance = np.sqrt(0.8 / 30)
    assert (np.sqrt(np.mean(np.square(misses), axis=0)) < by_chance * np.array([0.15, 0.45, 0.45, 0.45])).all()
    assert max(abs(sizes[d].sum() - 0.2 * sizes.sum()) for d in drawn) < 1.5
    assert len(np.unique(np.concatenate(drawn))) == 150


def test_a_small_corpus_still_gives_many_different_draws():
    values = np.random.default_rng(0).normal(size=(30, 10))
    assert len({tuple(d) for d in draws(values, np.ones(30), 0.1, 40)}) > 25


def test_a_speaker_far_larger_than_the_target_is_left_out():
    values, sizes = np.random.default_rng(0).normal(size=(40, 2)), np.array([200.0, *np.ones(39)])
    assert all(0 not in d and 10 <= len(d) <= 14 for d in draws(values, sizes, 0.05, 10))


def test_a_constant_measure_is_harmless():
    assert len(draws(np.ones((20, 2)), np.ones(20), 0.25, 1)[0]) == 5


@pytest.mark.parametrize("seed", range(25))
def test_both_sides_get_a_speaker_whatever_is_asked(seed):
    rng = np.random.default_rng(seed)
    sizes = rng.lognormal(0, 2, rng.integers(2, 8))
    [drawn] = draws(rng.normal(size=(len(sizes), 3)), sizes, rng.beta(0.4, 0.4), 1)
    assert 0 < len(drawn) < len(sizes)
