"""Speaker and utterance tables as categories, and how much of a component each explains."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress, pairwise

import numpy as np

from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.corpus.speaker_tables import as_number, missing_numbers

MISSING = "(not given)"
NUMERIC_RANGES = 4


@dataclass(frozen=True)
class Trait:
    name: str
    levels: tuple[str, ...]
    codes: np.ndarray  # (n,) index into levels


@dataclass(frozen=True)
class Association:
    """Of one trait with each component."""

    share: np.ndarray  # (components,) of the variance that lies between levels, less what chance would give
    p_value: np.ndarray  # (components,) of the one-way analysis of variance
    auc: np.ndarray  # (components,) from 0.5 to 1, or NaN unless the trait has two levels


def make_trait(name: str, values: Sequence[str | None], ranges: int = NUMERIC_RANGES) -> Trait:
    """Numbers with more than `ranges` different values are cut into that many ranges of about equal size."""
    unusable = missing_numbers([value for value in values if value])
    given = np.array([bool(value) and value not in unusable for value in values], bool)
    texts, codes = np.unique([str(value) for value in compress(values, given)], return_inverse=True)
    levels = texts.tolist()
    numbers = [as_number(text) for text in levels]
    if None not in numbers and len(set(numbers)) > ranges:
        levels, codes = _cut_into_ranges(np.array(numbers)[codes], ranges)
    every = np.full(len(values), len(levels))
    every[given] = codes
    return Trait(name, tuple(levels) if given.all() else (*levels, MISSING), every)


def _cut_into_ranges(numbers: np.ndarray, ranges: int) -> tuple[list[str], np.ndarray]:
    """The ranges' names, and (n,) the range of each number."""
    tops = np.quantile(numbers, np.linspace(0, 1, ranges + 1)[1:], method="lower")
    cuts = np.unique([-np.inf, *tops])
    names = []
    for below, top in pairwise(cuts):
        lowest = numbers[numbers > below].min()
        names.append(f"{top:g}" if lowest == top else f"{lowest:g} to {top:g}")
    return names, np.searchsorted(cuts, numbers) - 1


def speaker_traits(corpus: Corpus) -> list[Trait]:
    return [make_trait(name, values) for name, values in corpus.speaker_tables().items()]


def cross_traits(traits: Sequence[Trait]) -> Trait:
    """One level for each combination that occurs."""
    combinations, codes = np.unique(np.column_stack([trait.codes for trait in traits]), axis=0, return_inverse=True)
    levels = (", ".join(trait.levels[code] for trait, code in zip(traits, row, strict=True)) for row in combinations)
    return Trait(" × ".join(trait.name for trait in traits), tuple(levels), codes.ravel())


def associate(trait: Trait, points: np.ndarray) -> Association:
    """`points` is (n, components). Those with no value in the trait are left out."""
    from scipy.special import fdtrc

    given = np.array([level != MISSING for level in trait.levels])[trait.codes]
    codes, points = trait.codes[given], points[given]
    sizes, nothing = np.bincount(codes), np.zeros(points.shape[1])
    if not 1 < len(sizes) < len(codes):
        return Association(nothing, nothing + 1, nothing + np.nan)
    means = np.column_stack([np.bincount(codes, column) for column in points.T]) / sizes[:, None]
    tiny = np.finfo(np.float32).tiny
    within = ((points - means[codes]) ** 2).sum(axis=0) / (len(codes) - len(sizes)) + tiny
    between = sizes @ (means - points.mean(axis=0)) ** 2 / (len(sizes) - 1)
    return Association(
        share=(1 - within / (points.var(axis=0, ddof=1) + tiny)).clip(0),
        p_value=fdtrc(len(sizes) - 1, len(codes) - len(sizes), between / within),
        auc=np.array([_auc(c[codes == 0], c[codes == 1]) for c in points.T]) if len(sizes) == 2 else nothing + np.nan,
    )


def _auc(first: np.ndarray, second: np.ndarray) -> float:
    from sklearn.metrics import roc_auc_score

    is_second = np.arange(len(first) + len(second)) >= len(first)
    area = roc_auc_score(is_second, np.concatenate([first, second]))
    return max(area, 1 - area)
