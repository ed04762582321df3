"""The paper's Table 1 on this corpus: the samples that each estimator of the bound needs."""

from dataclasses import dataclass

import numpy as np

from kaldi_stab.corpus.sample import named_rng
from kaldi_stab.gaussians.bound import diagonal_distance, full_distance, to_bound
from kaldi_stab.gaussians.sampled_bound import paper_bound, pooled_bounds
from kaldi_stab.stability.subsets import SubsetModels

_PAPER_SAMPLES = 20_000
_PAPER_BOUNDS = (0.1, 0.3, 0.5)


@dataclass(frozen=True)
class EstimatorCheck:
    """One pair of models. `paper` is the paper's equation 6. `samples` is what each needs for the precision."""

    phone: str
    mixtures: int
    speakers: int
    tokens: int
    closed_form: float
    paper: float
    paper_sd: float
    paper_samples: int
    pooled: float
    pooled_sd: float
    pooled_samples: int


def check_estimators(subsets: SubsetModels, bounds: np.ndarray) -> list[EstimatorCheck]:
    """Takes pairs from the designs whose `bounds` (mixtures, speakers, tokens) are nearest to the paper's three."""
    checks = []
    for mixtures, table in zip(subsets.grid.mixtures, bounds, strict=True):
        if not np.isnan(table).all():
            nearest = dict.fromkeys(int(np.nanargmin(abs(table - wanted))) for wanted in _PAPER_BOUNDS)
            checks += [_check_pair(subsets, mixtures, design) for design in nearest]
    return checks


def _check_pair(subsets: SubsetModels, mixtures: int, design: int) -> EstimatorCheck:
    """`design` counts through the grid's speakers × tokens."""
    grid = subsets.grid
    s, n = divmod(design, len(grid.tokens))
    rng = named_rng(subsets.seed, "estimators", mixtures, design)
    a, b = subsets.models(mixtures, grid.speakers[s], grid.tokens[n], 0, rng)[:2]
    closed_form = np.nan
    if mixtures == 1:
        distance = full_distance if grid.full else diagonal_distance
        closed_form = float(to_bound(distance(a.means, a.covariances, b.means, b.covariances))[0])
    columns: list = []
    for found in paper_bound(a, b, _PAPER_SAMPLES, rng), pooled_bounds([a, b], grid.precision, rng):
        samples_needed = int(np.ceil(found.samples * (found.errors[0] / grid.precision) ** 2))
        columns += [float(found.bounds[0]), float(found.errors[0]), samples_needed]
    return EstimatorCheck(subsets.sample.name, mixtures, grid.speakers[s], grid.tokens[n], closed_form, *columns)
