from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from scipy.stats import norm

from kaldi_stab.corpus.load import load_corpus
from kaldi_stab.jobs.runner import Runner
from kaldi_stab.selection.acoustic_units import frame_states, sum_owners
from kaldi_stab.selection.candidates import Limits
from kaldi_stab.selection.closeness import compare
from kaldi_stab.selection.objective import PRIOR_FRAMES, Start, Subset, make_objective
from kaldi_stab.selection.search import Search
from kaldi_stab.selection.survey import Scope, recognise_batch, survey_corpus

ROWS = np.arange(0, 64, 4)


@pytest.fixture(scope="module")
def corpus(simulated):
    return load_corpus(simulated / "data/dev", simulated / "dev.ctm")


@pytest.fixture(scope="module")
def survey(corpus):
    return survey_corpus(corpus, np.arange(len(corpus.utts)), Scope(300, 3600), Runner(), 0)


def thirds(corpus, row):
    """Each third of each token: its phone, its number and its frames."""
    (batch,) = corpus.shard(np.array([row])).batches()
    for phone, start, length in zip(batch.tokens.phone, batch.tokens.start, batch.tokens.length, strict=True):
        ends = np.cumsum([length // 3, (length + 1) // 3])
        for third, frames in enumerate(np.split(batch.frames[start : start + length].astype(float), ends)):
            yield phone, third, frames


@pytest.fixture(scope="module")
def slow_sums(corpus, survey):
    """Counts (ROWS, units) and sums (ROWS, units, width), frame by frame."""
    units = survey.units
    counts, sums = np.zeros((len(ROWS), len(units))), np.zeros((len(ROWS), len(units), units.width))
    means, deviations = units.gaussians.means, np.sqrt(units.gaussians.covariances)
    for i, row in enumerate(ROWS):
        for phone, third, frames in thirds(corpus, row):
            own = np.flatnonzero(units.state == 3 * units.model_phone[phone] + third)
            frames = (frames - units.centre) / units.scale
            scores = norm.logpdf(frames[:, None], means[own], deviations[own]).sum(axis=2)
            unit = own[(scores + np.log(units.gaussians.weights[own])).argmax(axis=1)]
            z = (frames - means[unit]) / deviations[unit]
            np.add.at(counts[i], unit, 1)
            np.add.at(sums[i, :, : 2 * corpus.dim], unit, np.hstack([z, (np.minimum(z * z, 12) - 1) / np.sqrt(2)]))
    return counts, sums


@pytest.fixture
def problem(corpus, survey, slow_sums):
    """A fresh Subset that starts from the first of ROWS, and its cost written out as the docs give it."""
    (counts, sums), objective, speaker = slow_sums, make_objective(survey, 1500), corpus.speaker_of[ROWS]
    tokens = np.arange(len(ROWS)) + 20.0

    def cost(items):
        items = [0, *items]
        held = counts[items].sum(axis=0)
        residual = sums[items].sum(axis=0) - held[:, None] * objective.aim - PRIOR_FRAMES * objective.lean
        misfit = objective.weight @ (((residual**2).sum(axis=1) + objective.empty) / (held + PRIOR_FRAMES) ** 2)
        crowding = objective.crowding * (np.bincount(speaker[items], counts[items].sum(axis=1)) ** 2).sum()
        return misfit + crowding - held @ objective.frame_reward - objective.token_reward * tokens[items].sum()

    start = Start(counts[0], sums[0], counts[0].sum() * (np.arange(speaker.max() + 1) == speaker[0]))
    owned = sum_owners(corpus.shard(ROWS), np.arange(len(ROWS)), survey.units, objective.aim)
    return Subset(objective, start, owned, tokens, speaker), cost


def test_an_owners_sums_are_those_of_its_frames(corpus, survey, slow_sums):
    total = sum_owners(corpus.shard(ROWS), 0 * ROWS, survey.units).totals()
    assert np.array_equal(total["counts"], slow_sums[0].sum(axis=0))
    assert total["sums"] == pytest.approx(slow_sums[1].sum(axis=0), abs=1e-3)


def test_gains_are_the_changes_in_the_cost(problem):
    subset, cost = problem
    for item, sign in (3, 1.0), (5, 1.0), (9, 1.0), (5, -1.0):
        subset.move(item, sign)
    added = [cost([3, 9]) - cost([3, 9, item]) for item in (1, 5, 12)]
    assert subset.gains(np.array([1, 5, 12]), 1.0) == pytest.approx(added, rel=1e-3, abs=1e-4)
    assert subset.gains(np.array([9]), -1.0) == pytest.approx([cost([3, 9]) - cost([3])], rel=1e-3)


def test_the_search_finds_one_of_the_best_subsets(problem):
    subset, cost = problem
    limits = Limits(np.tile([0, 1, 2], (len(ROWS), 1)), np.ones((len(ROWS), 3)), np.array([3.0, 9, 9]))
    chosen, _ = Search(subset, limits).run()
    costs = [cost(items) for items in combinations(range(len(ROWS)), 3)]
    assert chosen.sum() == 3 and cost(np.flatnonzero(chosen)) <= np.quantile(costs, 0.01)


def test_a_step_along_the_slope_makes_the_recogniser_more_accurate(corpus, survey):

    def right_frames(step):
        gaussians, right = survey.units.gaussians, 0
        lean = survey.slope[:, : corpus.dim] / (survey.confusion[:, None] + 10)
        moved = replace(gaussians, means=gaussians.means + step * lean * np.sqrt(gaussians.covariances))
        for batch in corpus.shard(ROWS).batches():
            parts = recognise_batch(batch, replace(survey.units, gaussians=moved), survey.follows)
            phones = np.vstack([part[2] for part in parts]).reshape(len(batch.frames), -1, 3).sum(axis=2)
            right += phones[np.arange(len(phones)), frame_states(batch, survey.units.model_phone) // 3].sum()
        return right

    assert right_frames(0.2) > right_frames(0) > right_frames(-0.2)


def test_a_phones_distance_is_bhattacharyyas_between_the_subset_and_the_corpus(corpus):
    corpus, rows = corpus.take(ROWS), np.arange(5)
    found = compare(corpus, [rows, np.arange(len(ROWS))], Runner(), 0)
    phone = corpus.phones.index(name := found.phones[found.tokens.argmax()])
    a, b = (
        np.vstack([frames for row in part for p, _, frames in thirds(corpus, row) if p == phone])
        for part in (rows, range(len(ROWS)))
    )
    grid = np.linspace(-30, 30, 20001)[:, None]
    overlap = np.sqrt(norm.pdf(grid, a.mean(0), a.std(0)) * norm.pdf(grid, b.mean(0), b.std(0))).sum(axis=0) * 0.003
    assert found.subsets[0].distances[0, found.phones.index(name)] == pytest.approx(-np.log(overlap).sum(), rel=1e-3)
    assert found.mean_distances(found.subsets[1]) == pytest.approx(0, abs=1e-9)
