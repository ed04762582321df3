"""The forecast, on speakers whose variances are known."""

import numpy as np
import pytest

from kaldi_stab.corpus.sample import UnitSample
from kaldi_stab.gaussians.bound import to_distance
from kaldi_stab.stability.components import estimate_components
from kaldi_stab.stability.grid import DesignGrid
from kaldi_stab.stability.subsets import SubsetModels
from kaldi_stab.stability.variability import Variability, from_estimates, overall

DIM, PER_UTTERANCE = 8, 5


def known_sample(rng, speakers, tokens, speaker_var=0.2, utterance_var=0.0):
    """One frame a token, of variance 1 in all."""
    shape = speakers, tokens // PER_UTTERANCE, PER_UTTERANCE, DIM
    frames = rng.normal(0, np.sqrt(1 - speaker_var - utterance_var), shape)
    frames += rng.normal(0, np.sqrt(utterance_var), (*shape[:2], 1, DIM))
    frames += rng.normal(0, np.sqrt(speaker_var), (speakers, 1, 1, DIM))
    order = rng.permuted(np.arange(speakers * tokens).reshape(speakers, tokens), axis=1).ravel()
    frames = (3 * frames + 10).reshape(-1, DIM)[order].astype(np.float32)
    sums = np.hstack([np.ones_like(frames[:, :1]), frames, frames**2])
    utterance = (order // PER_UTTERANCE).astype(np.int32)
    return UnitSample("a", np.arange(speakers), tokens * np.arange(speakers + 1), utterance, sums, frames)


def shared(variance):
    """Tokens that share this much variance share as much in z, and its square in (z² - 1) / √2."""
    return DIM * (variance + variance**2) / 4


def estimate(sample, rate=1.0):
    return Variability("a", estimate_components(sample, min(30, len(sample.ranks)), 0), rate)


def test_known_variances_are_recovered():
    found = estimate(known_sample(np.random.default_rng(0), 250, 50))
    assert found.by_tokens.between == pytest.approx(shared(0.2), rel=0.1)
    assert found.by_tokens.within == pytest.approx(shared(1) - shared(0.2), rel=0.03)


def test_what_an_utterance_shares_is_not_taken_for_the_speaker():
    found = estimate(known_sample(np.random.default_rng(1), 250, 10, utterance_var=0.4))
    assert found.by_tokens.between == pytest.approx(shared(0.2), rel=0.25)
    clumping = (PER_UTTERANCE - 1) * (shared(0.6) - shared(0.2))
    assert found.by_minutes.within - found.by_tokens.within == pytest.approx(clumping, rel=0.15)


@pytest.mark.parametrize(("speakers", "tokens"), [(30, 20), (12, 40)])
def test_intervals_cover_the_true_bound_about_nine_times_in_ten(speakers, tokens):
    rng = np.random.default_rng(2)
    truth = 0.5 * np.exp(-(shared(0.2) + (shared(1) - shared(0.2)) / 10) / 80)
    bands = [estimate(known_sample(rng, speakers, tokens)).by_tokens.band(80, 10) for _ in range(300)]
    assert 0.8 <= np.mean([band.low <= truth <= band.high for band in bands]) <= 0.97


def test_measured_designs_follow_the_known_law():
    models = SubsetModels(
        known_sample(np.random.default_rng(3), 250, 100), DesignGrid((10, 50), (5,), subsets=5, repeats=200), 0
    )
    bounds = np.concatenate(list(models.closed_form(5, np.array([10, 50]))), 1).mean((1, 2))
    per_speaker = shared(0.2) + (shared(1) - shared(0.2)) / 5
    assert to_distance(bounds) == pytest.approx(per_speaker / np.array([10, 50]), rel=0.08)


def test_subsets_share_no_speaker_and_draws_do_not_depend_on_the_grid():
    # Each of six speakers sits at its own point, so models that shared a speaker would overlap.
    sample = known_sample(np.random.default_rng(4), 6, 20, speaker_var=0.999)
    models = SubsetModels(sample, DesignGrid((1,), (10,), subsets=6, repeats=50), 0)
    assert np.concatenate(list(models.closed_form(10, np.array([1]))), 1).max() < 0.01
    models = SubsetModels(sample, DesignGrid((1, 3), (10,), subsets=2, repeats=5000), 0)
    alone, both = (np.concatenate(list(models.closed_form(10, np.array(s))), 1)[-1] for s in ([3], [1, 3]))
    assert alone == pytest.approx(both)


def test_a_constant_dimension_adds_nothing():
    sample = known_sample(np.random.default_rng(5), 30, 20)
    ones = np.ones_like(sample.sums[:, :1])
    sums = np.hstack([sample.sums[:, : 1 + DIM], 2 * ones, sample.sums[:, 1 + DIM :], 4 * ones])
    padded = UnitSample("a", sample.ranks, sample.offsets, sample.utterance, sums, None)
    assert estimate(padded).estimates == pytest.approx(estimate(sample).estimates, abs=1e-3)


def test_a_rare_unit_borrows_and_has_no_interval():
    rng = np.random.default_rng(6)
    estimates = {
        name: estimate_components(known_sample(rng, n, 10), 30, 0) for name, n in (("common", 30), ("rare", 3))
    }
    common, rare = from_estimates(estimates, {"common": 10, "rare": 1})
    assert (common.too_rare, rare.too_rare, rare.by_tokens.between) == (False, True, common.by_tokens.between)
    assert np.isnan(rare.by_tokens.band(10, 10).low)
    assert from_estimates({"rare": estimates["rare"]}, {"rare": 1}) == []


def exact(between, within, rate, offset=0.0):
    return Variability("a", np.tile([between, within, within, offset], (11, 1)), rate)


def test_the_overall_distance_weighs_units_by_their_rates():
    units = [exact(1, 10, 30), exact(2, 4, 10)]
    distances = [to_distance(unit.by_minutes.band(20, 3).bound) for unit in units]
    assert to_distance(overall(units).by_minutes.band(20, 3).bound) == pytest.approx(
        np.average(distances, weights=[3, 1])
    )


def test_the_minutes_needed_reach_the_bound():
    curve = exact(1.3, 12, 15, offset=2).by_minutes
    assert curve.band(50, curve.amount_needed(50, 0.48)).bound == pytest.approx(0.48)
    assert curve.amount_needed(20, 0.48) < 0
