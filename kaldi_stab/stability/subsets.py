"""Models of speaker-disjoint subsets of S speakers × n tokens, and the bound between each pair of them."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from kaldi_stab.compiled import compiled
from kaldi_stab.corpus.sample import UnitSample, named_rng
from kaldi_stab.gaussians.bound import diagonal_distance, full_distance, to_bound
from kaldi_stab.gaussians.em import fit_mixture
from kaldi_stab.gaussians.mixture import Mixture
from kaldi_stab.gaussians.sampled_bound import pooled_bounds
from kaldi_stab.gaussians.statistics import moments, variance_floor
from kaldi_stab.ragged import ranges
from kaldi_stab.stability.grid import DesignGrid

_PAIRS_AT_ONCE = 4000


class SubsetModels:
    """For one unit. A design's draws are the same for every kind of model, however the work is split."""

    def __init__(self, sample: UnitSample, grid: DesignGrid, seed: int) -> None:
        self.sample, self.grid, self.seed = sample, grid, seed
        self._prefix = _prefix_sums(sample.sums)
        self._floor = variance_floor(self._prefix[-1])
        self._mean, self._variance = moments(self._prefix[-1], self._floor)
        self._pairs = np.triu_indices(grid.subsets, 1)

    def closed_form(self, tokens: int, speakers: np.ndarray) -> Iterator[np.ndarray]:
        """Bounds between single diagonal Gaussians, as (len(speakers), some draws, pairs) until all draws are done."""
        (i, j), draws = self._pairs, self.grid.draws(1)
        step = max(1, _PAIRS_AT_ONCE // (len(i) * len(speakers)))
        for first in range(0, draws, step):
            starts = self._draw(speakers[-1], tokens, first, min(step, draws - first))
            mean, variance = moments(_subset_sums(self._prefix, starts, tokens, speakers), self._floor)
            yield to_bound(diagonal_distance(mean[:, :, i], variance[:, :, i], mean[:, :, j], variance[:, :, j]))

    def fitted(self, mixtures: int, speakers: int, tokens: int, draw: int) -> np.ndarray:
        """(pairs,) bounds between models that need frames. NaN if a subset has fewer frames than components."""
        rng = named_rng(self.seed, "fit", self.sample.name, mixtures, speakers, tokens, draw)
        models, (i, j) = self.models(mixtures, speakers, tokens, draw, rng), self._pairs
        if not models:
            return np.full(len(i), np.nan)
        if mixtures > 1:
            return pooled_bounds(models, self.grid.precision, rng).bounds
        means, covariances = np.array([m.means[0] for m in models]), np.array([m.covariances[0] for m in models])
        return to_bound(full_distance(means[i], covariances[i], means[j], covariances[j]))

    def models(self, mixtures: int, speakers: int, tokens: int, draw: int, rng: np.random.Generator) -> list[Mixture]:
        """Each subset's model of the standardised features, or none if a subset has too few frames."""
        starts = self._draw(speakers, tokens, draw, 1)
        if not self.grid.needs_frames(mixtures):
            mean, variance = moments(_subset_sums(self._prefix, starts, tokens, np.array([speakers])), self._floor)
            scaled = zip((mean - self._mean)[0, 0] / self._variance**0.5, variance[0, 0] / self._variance, strict=True)
            return [Mixture(np.ones(1), m[None], v[None]) for m, v in scaled]
        first, end = (self._prefix[at, 0].astype(np.int64) for at in (starts[0].T, starts[0].T + tokens))
        if (end - first).sum(1).min() < mixtures:
            return []
        subsets = (self._frames[ranges(a, b - a)] for a, b in zip(first, end, strict=True))
        return [fit_mixture(frames, mixtures, self.grid.full, rng) for frames in subsets]

    @cached_property
    def _frames(self) -> np.ndarray:
        frames = self.sample.frames - self._mean.astype(np.float32)
        frames /= np.sqrt(self._variance).astype(np.float32)
        return frames

    def _draw(self, speakers: int, tokens: int, first_draw: int, draws: int) -> np.ndarray:
        """(draws, speakers, subsets): the first of each chosen speaker's tokens.

        A speaker's tokens are in random order, so any run of them is a random draw without replacement.
        """
        have = np.diff(self.sample.offsets)
        eligible = np.flatnonzero(have >= tokens)[: self.grid.pool]
        rng = named_rng(self.seed, "draw", self.sample.name)  # shared by all designs, for a smooth surface
        rng.bit_generator.advance(2 * len(have) * first_draw)  # type: ignore[attr-defined]
        order, place = rng.random((draws, 2, len(have)))[..., eligible].transpose(1, 0, 2)
        starts = self.sample.offsets[eligible] + (place * (have[eligible] - tokens + 1)).astype(np.int64)
        chosen = np.take_along_axis(starts, order.argsort(1)[:, : speakers * self.grid.subsets], 1)
        return chosen.reshape(draws, speakers, self.grid.subsets)


@compiled()
def _prefix_sums(sums: np.ndarray) -> np.ndarray:
    prefix = np.empty((len(sums) + 1, sums.shape[1]))
    prefix[0] = 0
    for t in range(len(sums)):
        for w in range(sums.shape[1]):
            prefix[t + 1, w] = prefix[t, w] + sums[t, w]
    return prefix


@compiled()
def _subset_sums(prefix: np.ndarray, starts: np.ndarray, tokens: int, sizes: np.ndarray) -> np.ndarray:
    """(sizes, draws, subsets, 1 + 2D): the sums of each subset's first speakers, for ascending numbers of them."""
    draws, _, subsets = starts.shape
    out = np.empty((len(sizes), draws, subsets, prefix.shape[1]))
    for draw in range(draws):
        for subset in range(subsets):
            total, done = np.zeros(prefix.shape[1]), 0
            for level, size in enumerate(sizes):
                for start in starts[draw, done:size, subset]:
                    for w in range(len(total)):
                        total[w] += prefix[start + tokens, w] - prefix[start, w]
                for w in range(len(total)):
                    out[level, draw, subset, w] = total[w]
                done = size
    return out
