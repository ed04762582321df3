"""Runs a grid over a corpus, and estimates each unit's variability from the same sample."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.corpus.sample import TokenCounts, UnitSample, sample_tokens, token_quota
from kaldi_stab.gaussians.bound import to_distance
from kaldi_stab.jobs.runner import Runner
from kaldi_stab.jobs.store import Arrays
from kaldi_stab.stability.components import estimate_components
from kaldi_stab.stability.estimators import EstimatorCheck, check_estimators
from kaldi_stab.stability.grid import DesignGrid
from kaldi_stab.stability.pilot import Pilot, jackknife_groups
from kaldi_stab.stability.subsets import SubsetModels
from kaldi_stab.stability.variability import Variability

_LEAST_TASKS = 16  # a grid of few units is cut finer, so that it still fills the cores


@dataclass(frozen=True)
class Surfaces:
    """The measured grid. A design that cannot be filled holds NaN."""

    grid: DesignGrid
    bound: np.ndarray  # (units, mixtures, speakers, tokens): the mean over every pair of every draw
    sd: np.ndarray  # the same shape: those pairs' standard deviation
    pilot: Pilot
    estimators: list[EstimatorCheck]

    def measured_units(self) -> list[int]:
        """Those that fill a design, commonest first."""
        order = np.argsort(-self.pilot.counts.tokens.sum(0), kind="stable")
        return order[~np.isnan(self.bound[order, 0]).all((1, 2))].tolist()

    def largest_design(self, units: list[int], model: int = 0) -> tuple[int, int]:
        """Indices of the speakers and tokens with the most data that two thirds of these units fill, or most do."""
        filled = (~np.isnan(self.bound[units, model])).mean(0)
        size = np.outer(self.grid.speakers, self.grid.tokens) * (filled >= min(2 / 3, filled.max()))
        return divmod(int(size.argmax()), len(self.grid.tokens))

    def speaker_share(self, units: list[int], model: int) -> float:
        """The share of these units' distance at their largest design that more tokens would leave. NaN if unknown.

        More speakers shrink all of the distance and more tokens only their own part, so the two slopes give the share.
        """
        s, n = self.largest_design(units, model)
        if s == 0 or n == 0:
            return np.nan
        corner = self.bound[units, model, s - 1 : s + 1, n - 1 : n + 1]
        corner = corner[(corner > 0).all((1, 2))]
        if not len(corner):
            return np.nan
        log_distance = np.log(to_distance(corner).mean(0))
        speaker_slope = (log_distance[0, 1] - log_distance[1, 1]) / np.log(
            self.grid.speakers[s] / self.grid.speakers[s - 1]
        )
        token_slope = (log_distance[1, 0] - log_distance[1, 1]) / np.log(self.grid.tokens[n] / self.grid.tokens[n - 1])
        return float(np.clip(1 - token_slope / speaker_slope, 0, 1)) if speaker_slope > 0 else np.nan

    def forecast(self, unit: int) -> Variability | None:
        """The unit's own forecast, if it has one and it is for the grid's first model."""
        name = self.pilot.counts.units.names[unit]
        own = (found for found in self.pilot.units if found.name == name and not found.too_rare)
        return None if self.grid.needs_frames(self.grid.mixtures[0]) else next(own, None)


@dataclass(frozen=True)
class _Task:
    sample: UnitSample
    grid: DesignGrid
    seed: int
    fillable: np.ndarray  # (speakers, tokens)
    groups: int
    part: int  # of `parts`, which share out the fitted draws; the first also does the quick work
    parts: int


def measure_grid(corpus: Corpus, counts: TokenCounts, grid: DesignGrid, runner: Runner, seed: int) -> Surfaces:
    index = {name: unit for unit, name in enumerate(counts.units.names)}
    fillable, with_frames = grid.fillable(counts), any(map(grid.needs_frames, grid.mixtures))
    tallies = np.zeros((len(index), len(grid.mixtures), len(grid.speakers), len(grid.tokens), 3))
    parts = -(-_LEAST_TASKS // len(index)) if with_frames else 1
    commonest, groups = counts.tokens.sum(0).argmax(), jackknife_groups(counts)
    estimates, estimators = {}, []
    levels = () if grid.chosen else np.compress(fillable.any((0, 1)), grid.tokens).tolist()
    quota = token_quota(counts, levels, grid.pool)
    for samples in sample_tokens(corpus, counts, quota, runner, seed, with_frames):
        samples.sort(key=lambda sample: -len(sample.sums))  # the longest tasks first, so that the cores end together
        tasks = [
            _Task(sample, grid, seed, fillable[index[sample.name]], groups, part, parts)
            for sample in samples
            for part in range(parts)
        ]
        for task, result in zip(tasks, runner.map("Measuring model overlap", _run_task, tasks), strict=True):
            tallies[index[task.sample.name]] += result["tallies"]
            if task.part == 0:
                estimates[task.sample.name] = result["estimates"]
        for sample in samples:
            if index[sample.name] == commonest:
                estimators = check_estimators(SubsetModels(sample, grid, seed), _mean_and_sd(tallies[commonest])[0])
    pilot = Pilot(counts, float(corpus.seconds.sum()) / 60, estimates)
    return Surfaces(grid, *_mean_and_sd(tallies), pilot, estimators)


def _mean_and_sd(tallies: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    count, total, squares = np.moveaxis(tallies, -1, 0)
    mean = total / np.where(count > 0, count, np.nan)
    return mean, np.sqrt(np.maximum(squares - total * mean, 0) / np.where(count > 1, count - 1, np.nan))


def _tally(bounds: np.ndarray) -> np.ndarray:
    """(..., values) -> (..., 3): their count, sum and sum of squares."""
    return np.stack([np.ones_like(bounds), bounds, bounds * bounds], -1).sum(-2)


def _run_task(task: _Task) -> Arrays:
    grid, models = task.grid, SubsetModels(task.sample, task.grid, task.seed)
    tallies = np.zeros((len(grid.mixtures), *task.fillable.shape, 3))
    for m, s, n, draw in islice(_fitted_draws(grid, task.fillable), task.part, None, task.parts):
        tallies[m, s, n] += _tally(models.fitted(grid.mixtures[m], grid.speakers[s], grid.tokens[n], draw))
    if task.part:
        return {"tallies": tallies}
    if not grid.needs_frames(grid.mixtures[0]):
        for n in np.flatnonzero(task.fillable.any(0)).tolist():
            filled = task.fillable[:, n]
            for bounds in models.closed_form(grid.tokens[n], np.array(grid.speakers)[filled]):
                tallies[0, filled, n] += _tally(bounds.reshape(len(bounds), -1))
    return {"tallies": tallies, "estimates": estimate_components(task.sample, task.groups, task.seed)}


def _fitted_draws(grid: DesignGrid, fillable: np.ndarray) -> Iterator[tuple[int, int, int, int]]:
    for m, mixtures in enumerate(grid.mixtures):
        if grid.needs_frames(mixtures):
            yield from ((m, s, n, draw) for s, n in np.argwhere(fillable) for draw in range(grid.draws(mixtures)))
