"""The paper's Table 1 on this corpus: the samples that each estimator of the bound needs."""

from dataclasses import dataclass

import numpy as np

from kaldi_stab.corpus.sample import named_rng
from kaldi_stab.gaussians.bound import diagonal_distance, full_distance, to_bound
from kaldi_stab.gaussians.sampled_bound import paper_bound, pooled_bounds
from kaldi_stab.stability.cells import Cells

_PAPER_SAMPLES = 20_000
_PAPER_BOUNDS = (0.1, 0.3, 0.5)


@dataclass(frozen=True)
class EstimatorCheck:
    """One pair of models. `paper` is equation 6. `samples` is what each estimator needs for the grid's precision."""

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


def check_estimators(cells: Cells, bounds: np.ndarray) -> list[EstimatorCheck]:
    """Takes pairs from the cells whose `bounds` (mixtures, speakers, tokens) are nearest to the paper's three."""
    grid, checks = cells.grid, []
    for mixtures, table in zip(grid.mixtures, bounds, strict=True):
        if np.isnan(table).all():
            continue
        for cell in dict.fromkeys(np.nanargmin(abs(table - wanted)) for wanted in _PAPER_BOUNDS):
            speakers, tokens = grid.speakers[cell // len(grid.tokens)], grid.tokens[cell % len(grid.tokens)]
            rng = named_rng(cells.seed, "estimators", mixtures, cell)
            a, b = cells.models(mixtures, speakers, tokens, 0, rng)[:2]
            closed = np.nan
            if mixtures == 1:
                distance = full_distance if grid.full else diagonal_distance
                closed = float(to_bound(distance(a.means, a.covariances, b.means, b.covariances))[0])
            columns: list = []
            for found in paper_bound(a, b, _PAPER_SAMPLES, rng), pooled_bounds([a, b], grid.precision, rng):
                needed = int(np.ceil(found.samples * (found.errors[0] / grid.precision) ** 2))
                columns += [float(found.bounds[0]), float(found.errors[0]), needed]
            checks.append(EstimatorCheck(cells.sample.name, mixtures, speakers, tokens, closed, *columns))
    return checks
