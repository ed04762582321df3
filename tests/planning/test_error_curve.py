"""The forecast of phone error, on trials whose law is known."""

from functools import partial

import numpy as np
import pytest

from kaldi_stab.planning.designs import Costs, best_for, cheapest
from kaldi_stab.planning.error_curve import ErrorCurve, fit_error_curve
from kaldi_stab.planning.trials import Trial
from kaldi_stab.stability.variability import OverlapCurve

PILOT = np.full(24, 2.0)
CURVE = ErrorCurve(PILOT, pilot_error=50, exponent=0.1, exponent_sd=0.01, speaker_worth=8, worth_log_sd=0.4)


def trials_of(exponent, noise=0.0):
    rng = np.random.default_rng(0)
    sizes = [(fold, np.full(20, minutes)) for fold in range(6) for minutes in (2, 0.6, 0.2)]
    rates = [0.5 * (size.sum() / 48) ** -exponent * np.exp(rng.normal(0, noise)) for _, size in sizes]
    return [Trial(fold, size, round(1e5 * rate), 100_000) for (fold, size), rate in zip(sizes, rates, strict=True)]


def overlap(between):
    return OverlapCurve(between, 0.6, 0, 0, 0, 0)


def test_a_gain_worked_out_by_hand():
    # Two minutes count as 1.6 and eight as 4, so the effective minutes go from 38.4 to 400.
    expected = 1 - ((1 / 400 + 1 / 3000) / (1 / 38.4 + 1 / 3000)) ** 0.1
    outcome = CURVE.outcome(100, 8)
    assert (outcome.gain, outcome.error) == pytest.approx((expected, 50 * (1 - expected)))
    assert CURVE.gain(24, 2) == pytest.approx(0)


def test_the_interval_widens_with_distance_from_the_pilot():
    outcome = CURVE.outcome(np.array([24, 100, 1000]), np.array([2, 5, 20]))
    assert (np.diff(outcome.high - outcome.low) > 0).all()


def test_the_forecast_follows_the_rate_at_which_the_trials_improve():
    flat, usual, steep = (fit_error_curve(trials_of(exponent), PILOT, overlap(1)) for exponent in (0, 0.07, 0.15))
    assert flat.gain(96, 2) < 0.02
    assert steep.gain(96, 2) > 1.5 * usual.gain(96, 2) > 0.15
    assert usual.pilot_error == pytest.approx(50, abs=0.3)


def test_noisy_trials_widen_the_interval():
    clean, noisy = (fit_error_curve(trials_of(0.07, noise), PILOT, overlap(1)) for noise in (0, 0.1))
    assert noisy.exponent_sd > 1.5 * clean.exponent_sd


def test_minutes_are_nearly_as_good_as_speakers_only_where_speakers_are_alike():
    alike, different = (fit_error_curve(trials_of(0.07), PILOT, overlap(between)) for between in (0.01, 3))
    assert 0.9 < alike.gain(24, 8) / alike.gain(96, 2) < 1
    assert different.gain(24, 8) / different.gain(96, 2) < 0.5


def test_an_uneven_pilot_gains_from_being_evened_out():
    uneven = fit_error_curve(trials_of(0.07), np.r_[19, 18, np.full(22, 0.5)], overlap(1))
    assert uneven.gain(24, 2) > 0.03


@pytest.mark.parametrize("costs", [Costs(20, 1), Costs(1, 5), Costs(300, 0.5)])
def test_designs_equal_a_search_of_every_design(costs):
    speakers, minutes = np.meshgrid(np.arange(1, 700), np.arange(1, 2000) / 10)
    gain, cost = CURVE.gain(speakers, minutes), costs.of(speakers, minutes)
    design = cheapest(partial(CURVE.minutes_needed, gain=0.15), costs)
    assert CURVE.gain(*design) >= 0.15
    assert costs.of(*design) == pytest.approx(cost[gain >= 0.15].min())
    design = best_for(CURVE.gain, costs, 1900)
    assert costs.of(*design) <= 1900 + 1e-9
    assert CURVE.gain(*design) == pytest.approx(gain[cost <= 1900].max())


def test_impossible_designs_are_none():
    assert cheapest(partial(CURVE.minutes_needed, gain=0.6), Costs(20, 1)) is None
    assert best_for(CURVE.gain, Costs(20, 1), 20) is None
