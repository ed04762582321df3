"""The forecast, on speakers whose variances are known."""

import numpy as np
import pytest
from scipy import stats

from kaldi_stab.corpus.sample import UnitSample
from kaldi_stab.gaussians.bound import to_distance
from kaldi_stab.stability.cells import Cells
from kaldi_stab.stability.components import estimate_components
from kaldi_stab.stability.design import Costs, best_for, cheapest, speakers_needed
from kaldi_stab.stability.grid import Grid
from kaldi_stab.stability.variability import Variability, from_estimates, overall, student_95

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
    assert found.between == pytest.approx(shared(0.2), rel=0.1)
    assert found.within == pytest.approx(shared(1) - shared(0.2), rel=0.03)


def test_what_an_utterance_shares_is_not_taken_for_the_speaker():
    found = estimate(known_sample(np.random.default_rng(1), 250, 10, utterance_var=0.4))
    assert found.between == pytest.approx(shared(0.2), rel=0.25)
    clumping = (PER_UTTERANCE - 1) * (shared(0.6) - shared(0.2))
    assert found.running - found.within == pytest.approx(clumping, rel=0.15)


@pytest.mark.parametrize(("speakers", "tokens"), [(30, 20), (12, 40)])
def test_intervals_cover_the_true_bound_about_nine_times_in_ten(speakers, tokens):
    rng = np.random.default_rng(2)
    truth = 0.5 * np.exp(-(shared(0.2) + (shared(1) - shared(0.2)) / 10) / 80)
    bands = [estimate(known_sample(rng, speakers, tokens)).at_tokens(80, 10) for _ in range(300)]
    assert 0.8 <= np.mean([band.low <= truth <= band.high for band in bands]) <= 0.97


def test_measured_cells_follow_the_known_law():
    cells = Cells(known_sample(np.random.default_rng(3), 250, 100), Grid((10, 50), (5,), subsets=5, repeats=200), 0)
    bounds = np.concatenate(list(cells.closed_form(5, np.array([10, 50]))), 1).mean((1, 2))
    per_speaker = shared(0.2) + (shared(1) - shared(0.2)) / 5
    assert to_distance(bounds) == pytest.approx(per_speaker / np.array([10, 50]), rel=0.08)


def test_subsets_share_no_speaker_and_draws_do_not_depend_on_the_grid():
    # Each of six speakers sits at its own point, so models that shared a speaker would overlap.
    sample = known_sample(np.random.default_rng(4), 6, 20, speaker_var=0.999)
    cells = Cells(sample, Grid((1,), (10,), subsets=6, repeats=50), 0)
    assert np.concatenate(list(cells.closed_form(10, np.array([1]))), 1).max() < 0.01
    cells = Cells(sample, Grid((1, 3), (10,), subsets=2, repeats=5000), 0)
    alone, both = (np.concatenate(list(cells.closed_form(10, np.array(s))), 1)[-1] for s in ([3], [1, 3]))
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
    assert (common.borrowed, rare.borrowed, rare.between) == (False, True, common.between)
    assert np.isnan(rare.at_tokens(10, 10).low)
    assert from_estimates({"rare": estimates["rare"]}, {"rare": 1}) == []


def exact(between, within, rate, offset=0.0):
    return Variability("a", np.tile([between, within, within, offset], (11, 1)), rate)


def test_the_overall_distance_weighs_units_by_their_rates():
    units = [exact(1, 10, 30), exact(2, 4, 10)]
    distances = [to_distance(unit.at_minutes(20, 3).bound) for unit in units]
    assert to_distance(overall(units).at_minutes(20, 3).bound) == pytest.approx(np.average(distances, weights=[3, 1]))


@pytest.mark.parametrize("costs", [Costs(20, 1), Costs(1, 5), Costs(300, 0.5)])
def test_designs_equal_a_search_of_every_design(costs):
    forecast = exact(1.3, 12, 15, offset=0.4)
    speakers, minutes = np.meshgrid(np.arange(1, 500), np.arange(1, 3500) / 10)
    bound, cost = forecast.at_minutes(speakers, minutes).bound, costs.of(speakers, minutes)
    design = cheapest(forecast, costs, 0.48)
    assert design.bound >= 0.48
    assert design.cost == pytest.approx(cost[bound >= 0.48].min())
    design = best_for(forecast, costs, 900)
    assert design.cost <= 900 + 1e-9
    assert design.bound == pytest.approx(bound[cost <= 900].max())


def test_impossible_designs_are_none():
    assert cheapest(exact(1.3, 12, 15), Costs(20, 1), 0.4999999) is None
    assert best_for(exact(1.3, 12, 15), Costs(20, 1), 20) is None


def test_speakers_needed_is_the_fewest_that_reach_the_target():
    forecast = exact(1.3, 12, 15, offset=2)
    needed = speakers_needed(forecast, 2, 0.48)
    assert forecast.at_minutes(needed - 1, 2).bound < 0.48 <= forecast.at_minutes(needed, 2).bound


def test_the_t_percentile_is_scipys():
    assert [student_95(n) for n in range(3, 30)] == pytest.approx(stats.t.ppf(0.95, range(3, 30)), rel=0.005)
