"""Bounds between phones, beside what sampling alone would give, and which of them can share data."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.corpus.sample import TokenCounts, sample_tokens, token_quota
from kaldi_stab.errors import InputError
from kaldi_stab.gaussians.bound import diagonal_distance, to_bound
from kaldi_stab.gaussians.statistics import moments, variance_floor
from kaldi_stab.jobs.runner import Runner
from kaldi_stab.stability.variability import JACKKNIFE_GROUPS, student_95

SHAREABLE, DISTINCT, UNDECIDED = "shareable", "distinct", "too little data"
MARGIN, PARTNER_MARGIN = 0.45, 0.37
LEAST_TOKENS, LEAST_SPEAKERS = 30, 4
_MOST_CORPUS_DISTANCE = 1.5  # between all the speech of two corpora; unrelated English corpora are 0.2 to 0.6 apart


@dataclass(frozen=True)
class PhoneStatistics:
    """The sufficient statistics of one corpus's sampled tokens, by jackknife group of speakers."""

    names: tuple[str, ...]
    sums: np.ndarray  # (groups, phones, 1 + 2D)
    tokens: np.ndarray  # (phones,) sampled
    speakers: np.ndarray  # (phones,) sampled

    @property
    def attested(self) -> np.ndarray:
        """(phones,) those with enough data for a verdict."""
        return (self.tokens >= LEAST_TOKENS) & (self.speakers >= LEAST_SPEAKERS)


@dataclass(frozen=True)
class PhoneComparison:
    """Each matrix is (first's phones, second's phones). Within one corpus, `second` is `first`."""

    first: PhoneStatistics
    second: PhoneStatistics
    stability: tuple[np.ndarray, np.ndarray]  # each phone's bound against another sample of itself of the same size
    bound: np.ndarray  # between the two models, as measured
    sampling: np.ndarray  # what two samples of these sizes from one phone would give
    low: np.ndarray  # the 90% interval for the bound with endless data
    high: np.ndarray
    margin: np.ndarray
    verdict: np.ndarray

    @property
    def within_one_corpus(self) -> bool:
        return self.first is self.second


def speaker_groups(first: Sequence[str], second: Sequence[str]) -> dict[str, int]:
    """Deals speakers out evenly. One who is in both corpora leaves both at once, so that what they share cancels."""
    in_first, in_second = set(first), set(second)
    names = sorted(dict.fromkeys([*first, *second]), key=lambda name: (name in in_first, name in in_second))
    return {name: place % JACKKNIFE_GROUPS for place, name in enumerate(names)}


def accumulate_phones(
    corpus: Corpus, counts: TokenCounts, groups: dict[str, int], runner: Runner, seed: int
) -> PhoneStatistics:
    group_of = np.array([groups[corpus.speakers[speaker]] for speaker in counts.speakers])
    columns = []
    for samples in sample_tokens(corpus, counts, token_quota(counts), runner, seed):
        for sample in samples:
            sums = np.zeros((max(groups.values()) + 1, sample.sums.shape[1]))
            np.add.at(sums, group_of[sample.ranks], np.add.reduceat(sample.sums, sample.offsets[:-1], dtype=float))
            columns.append((sample.name, sums, len(sample.sums), len(sample.ranks)))
    names, by_phone, tokens, speakers = zip(*columns, strict=True)
    return PhoneStatistics(names, np.stack(by_phone, 1), np.array(tokens), np.array(speakers))


def check_same_features(first: PhoneStatistics, second: PhoneStatistics) -> None:
    """Two front ends can give vectors of one size, and then only their statistics show the difference."""
    totals = [side.sums.sum((0, 1)) for side in (first, second)]
    floor = variance_floor(totals[0] + totals[1])
    distance = diagonal_distance(*moments(totals[0], floor), *moments(totals[1], floor))
    if distance > _MOST_CORPUS_DISTANCE:
        raise InputError(
            f"The features cannot be compared: all the speech of one corpus is at distance {distance:.1f} from that of "
            f"the other, and one front end gives under {_MOST_CORPUS_DISTANCE}. Make both with the same configuration."
        )


def compare(first: PhoneStatistics, second: PhoneStatistics, margin: float, partner_margin: float) -> PhoneComparison:
    floor = variance_floor(first.sums.sum((0, 1)) + second.sums.sum((0, 1)))
    mean1, var1 = _left_out_models(first, floor)
    mean2, var2 = _left_out_models(second, floor)
    own = _own_distance(first, mean1, var1), _own_distance(second, mean2, var2)
    sampling = to_bound((own[0][:, None] + own[1]) / 2)

    rows = [diagonal_distance(mean1[:, [p]], var1[:, [p]], mean2, var2) for p in range(len(first.names))]
    distances = np.stack(rows, 1)  # (1 + groups, first, second)
    measured, left_out = distances[0], distances[1:]
    freedom = len(left_out) - 1
    unbiased = np.maximum(measured - freedom * (left_out.mean(0) - measured), 0)
    standard_error = np.sqrt(freedom * left_out.var(0))
    attested = first.attested[:, None] & second.attested
    half_width = np.where(attested, student_95(freedom) * standard_error, np.nan)
    bound = to_bound(measured)
    low, high = to_bound(unbiased + half_width), to_bound(unbiased - half_width)

    # Scarce data lowers `bound`, `low` and `sampling`, and each must be high, so rarity never helps a pair.
    close = attested & (bound >= partner_margin) & (sampling >= partner_margin)
    partners = _partners(first, second, bound, close) if first is not second else np.zeros_like(close)
    margins = np.where(partners, partner_margin, margin)
    shareable = (partners & close) | ((np.minimum(bound, low) >= margin) & (sampling >= margin))
    verdict = np.select([shareable, high < margins], [SHAREABLE, DISTINCT], UNDECIDED)
    stability = to_bound(own[0]), to_bound(own[1])
    return PhoneComparison(first, second, stability, bound, sampling, low, high, margins, verdict)


def _own_distance(side: PhoneStatistics, mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """(phones,) the jackknife's distance between a model and another from as much data. NaN from one speaker."""
    from_whole = diagonal_distance(mean[1:], variance[1:], mean[0], variance[0]).mean(0)
    return np.where(side.speakers > 1, 2 * (len(side.sums) - 1) * from_whole, np.nan)


def _left_out_models(side: PhoneStatistics, floor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Means and variances (1 + groups, phones, D): from all speakers, then without each group."""
    total = side.sums.sum(0)
    rest = total - side.sums
    return moments(np.concatenate([total[None], np.where(rest[..., :1] > 0, rest, total)]), floor)


def _partners(first: PhoneStatistics, second: PhoneStatistics, bound: np.ndarray, close: np.ndarray) -> np.ndarray:
    """Phones of one name, and phones that are each other's nearest and are not close to a namesake."""
    namesakes = np.array(first.names)[:, None] == np.array(second.names)
    taken = namesakes & close
    nearest = (bound == bound.max(0)) & (bound == bound.max(1, keepdims=True))
    return namesakes | (nearest & ~taken.any(0) & ~taken.any(1, keepdims=True))


def phone_map(found: PhoneComparison) -> dict[str, str]:
    """The second corpus's phones onto the first's. Within one corpus, rarer phones onto commoner ones."""
    shareable, names = found.verdict == SHAREABLE, found.first.names
    if not found.within_one_corpus:
        nearest = np.where(shareable, found.bound, 0).argmax(0)
        return {found.second.names[q]: names[nearest[q]] for q in np.flatnonzero(shareable.any(0))}
    merged: list[list[int]] = []
    for phone in np.argsort(-found.first.tokens, kind="stable"):
        # A phone joins a set only if it can share with every member, so that no chain links distant phones.
        if fits := [members for members in merged if shareable[phone, members].all()]:
            max(fits, key=lambda members: found.bound[phone, members[0]]).append(phone)
        else:
            merged.append([phone])
    return {names[phone]: names[head] for head, *others in merged for phone in others}
