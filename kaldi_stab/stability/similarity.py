"""Bounds between phones, beside what sampling alone would give, and which of them can share data."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.corpus.sample import Census, sample_tokens, token_quota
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
class Inventory:
    """One corpus's sampled sums, by jackknife group of speakers."""

    names: tuple[str, ...]
    sums: np.ndarray  # (groups, phones, 1 + 2D)
    tokens: np.ndarray  # (phones,) sampled
    speakers: np.ndarray  # (phones,) sampled


@dataclass(frozen=True)
class Comparison:
    """Each matrix is (first's phones, second's phones). Within one corpus, `second` is `first`."""

    first: Inventory
    second: Inventory
    stability: tuple[np.ndarray, np.ndarray]  # each phone's bound against another sample of itself of the same size
    bound: np.ndarray  # between the two models, as measured
    sampling: np.ndarray  # what two samples of these sizes from one phone would give
    low: np.ndarray  # the 90% interval for the bound with endless data
    high: np.ndarray
    margin: np.ndarray
    verdict: np.ndarray


def speaker_groups(first: Sequence[str], second: Sequence[str]) -> dict[str, int]:
    """Deals speakers out evenly. One who is in both corpora leaves both at once, so that what they share cancels."""
    in_first, in_second = set(first), set(second)
    names = sorted(dict.fromkeys([*first, *second]), key=lambda name: (name in in_first, name in in_second))
    return {name: place % JACKKNIFE_GROUPS for place, name in enumerate(names)}


def take_inventory(corpus: Corpus, census: Census, groups: dict[str, int], runner: Runner, seed: int) -> Inventory:
    group_of = np.array([groups[corpus.speakers[speaker]] for speaker in census.speakers])
    columns = []
    for samples in sample_tokens(corpus, census, token_quota(census), runner, seed):
        for sample in samples:
            sums = np.zeros((max(groups.values()) + 1, sample.sums.shape[1]))
            np.add.at(sums, group_of[sample.ranks], np.add.reduceat(sample.sums, sample.offsets[:-1], dtype=float))
            columns.append((sample.name, sums, len(sample.sums), len(sample.ranks)))
    names, by_phone, tokens, speakers = zip(*columns, strict=True)
    return Inventory(names, np.stack(by_phone, 1), np.array(tokens), np.array(speakers))


def check_same_features(first: Inventory, second: Inventory) -> None:
    """Two front ends can give vectors of one size, and then only their statistics show the difference."""
    totals = [inventory.sums.sum((0, 1)) for inventory in (first, second)]
    floor = variance_floor(totals[0] + totals[1])
    distance = diagonal_distance(*moments(totals[0], floor), *moments(totals[1], floor))
    if distance > _MOST_CORPUS_DISTANCE:
        raise InputError(
            f"The features cannot be compared: all the speech of one corpus is at distance {distance:.1f} from that of "
            f"the other, and one front end gives under {_MOST_CORPUS_DISTANCE}. Make both with the same configuration."
        )


def compare(first: Inventory, second: Inventory, margin: float, partner_margin: float) -> Comparison:
    floor = variance_floor(first.sums.sum((0, 1)) + second.sums.sum((0, 1)))
    (mean1, var1), (mean2, var2) = models = [_left_out_models(inventory, floor) for inventory in (first, second)]
    groups = len(first.sums)
    own = [2 * (groups - 1) * diagonal_distance(mean[1:], var[1:], mean[0], var[0]).mean(0) for mean, var in models]
    known = [(side.tokens >= LEAST_TOKENS) & (side.speakers >= LEAST_SPEAKERS) for side in (first, second)]
    own = [np.where(side.speakers > 1, distance, np.nan) for side, distance in zip((first, second), own, strict=True)]
    rows = [diagonal_distance(mean1[:, [p]], var1[:, [p]], mean2, var2) for p in range(len(first.names))]
    distances = np.stack(rows, 1)  # (1 + groups, first, second)
    corrected = np.maximum(distances[0] - (groups - 1) * (distances[1:].mean(0) - distances[0]), 0)
    attested = known[0][:, None] & known[1]
    reach = np.where(attested, student_95(max(groups - 1, 1)) * np.sqrt((groups - 1) * distances[1:].var(0)), np.nan)
    bound, low, high = to_bound(distances[0]), to_bound(corrected + reach), to_bound(corrected - reach)
    sampling = to_bound((own[0][:, None] + own[1]) / 2)

    # Scarce data lowers `bound`, `low` and `sampling`, and each must be high, so rarity never helps a pair.
    close = attested & (bound >= partner_margin) & (sampling >= partner_margin)
    partners = _partners(first, second, bound, close) if first is not second else np.zeros_like(close)
    margins = np.where(partners, partner_margin, margin)
    shareable = (partners & close) | ((np.minimum(bound, low) >= margin) & (sampling >= margin))
    verdict = np.select([shareable, high < margins], [SHAREABLE, DISTINCT], UNDECIDED)
    stability = to_bound(own[0]), to_bound(own[1])
    return Comparison(first, second, stability, bound, sampling, low, high, margins, verdict)


def _left_out_models(inventory: Inventory, floor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Means and variances (1 + groups, phones, D): from all speakers, then without each group."""
    total = inventory.sums.sum(0)
    rest = total - inventory.sums
    return moments(np.concatenate([total[None], np.where(rest[..., :1] > 0, rest, total)]), floor)


def _partners(first: Inventory, second: Inventory, bound: np.ndarray, close: np.ndarray) -> np.ndarray:
    """Phones of one name, and phones that are each other's nearest and are not close to a namesake."""
    namesakes = np.array(first.names)[:, None] == np.array(second.names)
    taken = namesakes & close
    nearest = (bound == bound.max(0)) & (bound == bound.max(1, keepdims=True))
    return namesakes | (nearest & ~taken.any(0) & ~taken.any(1, keepdims=True))


def phone_map(found: Comparison) -> dict[str, str]:
    """The second corpus's phones onto the first's. Within one corpus, rarer phones onto commoner ones."""
    shareable, names = found.verdict == SHAREABLE, found.first.names
    if found.first is not found.second:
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
