"""The designs to measure: chosen, checked and priced before any feature is read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kaldi_stab.corpus.sample import SPEAKER_POOL, TOKEN_LEVELS, TokenCounts
from kaldi_stab.errors import InputError
from kaldi_stab.jobs.progress import log

_SPEAKER_LEVELS = (1, 2, 5, 10, 20, 50)
_MOST = {"speakers": 10**6, "tokens": 10**6, "mixtures": 1024, "subsets": 50, "repeats": 10_000}
_MOST_VALUES, _MOST_ROWS = 1000, 1_000_000


@dataclass(frozen=True)
class DesignGrid:
    """Empty axes and a `subsets` of 0 are for `fit_to` to choose."""

    speakers: tuple[int, ...] = ()
    tokens: tuple[int, ...] = ()
    mixtures: tuple[int, ...] = (1,)
    subsets: int = 0
    repeats: int = 0  # 0 leaves it to the model: see draws
    full: bool = False
    precision: float = 0.002
    chosen: bool = False  # neither axis was asked for, so a large corpus need not be searched to fill them

    @property
    def pool(self) -> int:
        """A design draws from at most this many speakers."""
        return max(SPEAKER_POOL, self.subsets * max(self.speakers))

    def needs_frames(self, mixtures: int) -> bool:
        return self.full or mixtures > 1

    def draws(self, mixtures: int) -> int:
        return self.repeats or (3 if self.needs_frames(mixtures) else 20)

    def available(self, counts: TokenCounts) -> np.ndarray:
        """(units, tokens): the speakers who have that many tokens."""
        tokens = counts.tokens[: counts.searched if self.chosen else None]
        return np.stack([(tokens >= n).sum(0) for n in self.tokens], 1)

    def fillable(self, counts: TokenCounts) -> np.ndarray:
        """(units, speakers, tokens)."""
        return self.available(counts)[:, None] >= self.subsets * np.array(self.speakers)[:, None]

    def fit_to(self, counts: TokenCounts) -> "DesignGrid":
        subsets = self.subsets or (2 if not self.speakers and len(counts.speakers) < 10 else 5)
        chosen = not (self.speakers or self.tokens)
        grid = replace(self, subsets=subsets, tokens=self.tokens or TOKEN_LEVELS, chosen=chosen)
        most = grid.available(counts).max(0) // subsets  # (tokens,) the largest subset that any unit fills
        if not self.speakers:
            largest = int(np.clip(most[0], 1, _SPEAKER_LEVELS[-1]))
            grid = replace(grid, speakers=(*(s for s in _SPEAKER_LEVELS if s < largest), largest))
        if not self.tokens:
            grid = replace(grid, tokens=TOKEN_LEVELS[: max(1, int((most >= grid.speakers[0]).sum()))])
        return grid


def check_counts(option: str, values: Sequence[int] | None, least: int = 1) -> tuple[int, ...]:
    """Sorted and without repeats."""
    if len(set(values or ())) > _MOST_VALUES:
        raise InputError(f"The grid is too large: --{option} has over {_MOST_VALUES:,} values. Give fewer.")
    for value in values or ():
        if not least <= value <= _MOST[option] or value != int(value):
            raise InputError(f"--{option} has {value}. Give whole numbers from {least} to {_MOST[option]:,}.")
    return tuple(sorted({int(value) for value in values or ()}))


def check_between(option: str, value: float | None, above: float, below: float) -> None:
    if value is not None and not above < value < below:
        raise InputError(f"--{option} is {value:g}. Give a number above {above:g} and below {below:g}.")


def check_rows(*axes: int) -> None:
    if (rows := int(np.prod(axes, dtype=float))) > _MOST_ROWS:
        size = " × ".join(map(str, axes))
        raise InputError(f"The grid has {size} = {rows:,} designs, and the limit is {_MOST_ROWS:,}. Give fewer values.")


def check_size(jobs: Sequence[tuple[DesignGrid, TokenCounts]], dim: int, max_hours: float) -> None:
    """Refuses grids that together would run for longer than `max_hours` on one core."""
    designs, models, seconds = np.sum([_work(grid, counts, dim) for grid, counts in jobs], 0)
    if seconds > 3600 * max_hours:
        raise InputError(
            f"The grid is too large: {designs:,.0f} designs and {models:,.0f} models need about {seconds / 3600:,.2f} "
            "hours of one core. Give fewer --phones, --speakers, --tokens, --mixtures or --repeats, "
            f"or a coarser --precision, or raise --max-hours from {max_hours:g}."
        )
    if seconds > 60:
        log.info(
            "The grid has %d designs and %d models: roughly %.0f minutes of one core", designs, models, seconds / 60
        )


def _work(grid: DesignGrid, counts: TokenCounts, dim: int) -> np.ndarray:
    """SubsetModels, models and seconds. The unit costs are rough, from one current x86 core."""
    check_rows(len(counts.units.names), len(grid.mixtures), len(grid.speakers), len(grid.tokens))
    fillable = grid.fillable(counts)
    frames = grid.subsets * np.einsum("usn,u,s,n->", fillable, counts.frames_per_token, grid.speakers, grid.tokens)
    designs, pairs = int(fillable.sum()), grid.subsets * (grid.subsets - 1) / 2
    density = dim * (4e-9 if grid.full else 2e-10)  # one component at one point
    work = np.zeros(3)
    for mixtures in grid.mixtures:
        if mixtures > 1:
            samples = 0.06 / grid.precision**2
            draw = (40 if grid.full else 10) * frames * mixtures * density
            draw += designs * samples * (1e-8 * dim + grid.subsets * mixtures * density)
        else:
            draw = frames * density + designs * pairs * 1e-4 if grid.full else designs * (pairs * 2e-8 * dim + 1e-5)
        work += designs, designs * grid.subsets * grid.draws(mixtures), draw * grid.draws(mixtures)
    return work
