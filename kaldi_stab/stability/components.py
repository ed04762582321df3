"""Splits a unit's variability into the part between speakers and the part within them.

Between close Gaussians, the Bhattacharyya distance is an eighth of the squared change in their standardised
parameters. Each token pulls those parameters along a vector, its influence. The mean product of two tokens'
influences gives the variance that they share: through their speaker, through their utterance, or as the same token.
"""

import numpy as np

from kaldi_stab.compiled import compiled
from kaldi_stab.corpus.sample import SPEAKER_POOL, UnitSample, named_rng
from kaldi_stab.gaussians.bound import diagonal_distance
from kaldi_stab.gaussians.statistics import moments, variance_floor

LEAST_SPEAKERS = 4  # with two or more tokens each
_HALF_WEIGHT_TOKENS = 8  # a speaker's mean is about as noisy as speakers differ when it rests on this many tokens
_CURVE_SPEAKERS, _CURVE_DRAWS = 5, 200


def estimate_components(sample: UnitSample, groups: int, seed: int) -> np.ndarray:
    """(1 + groups, 4): BETWEEN, WITHIN, RUNNING and OFFSET, as stability.variability defines them.

    The first row uses every speaker, and each other leaves one group of speakers out. NaN if the unit is too rare.
    """
    offsets = sample.offsets[: SPEAKER_POOL + 1]
    tokens = np.diff(offsets).astype(float)
    group = sample.ranks[: len(tokens)] % groups
    if len(set(group[tokens > 1])) < LEAST_SPEAKERS:
        return np.full((1 + groups, 4), np.nan)
    totals, products, utterance_pairs = _speaker_products(sample.sums, sample.utterance, offsets)
    if len(set(group[utterance_pairs < tokens**2])) < LEAST_SPEAKERS:
        # Speakers and utterances cannot be told apart here, so all that tokens share counts as the speaker's.
        products[:, 1], utterance_pairs = products[:, 2], tokens
    means = totals / tokens[:, None]
    weights = tokens / (tokens + _HALF_WEIGHT_TOKENS) * (group != np.arange(-1, groups)[:, None])
    weights /= weights.sum(1, keepdims=True)
    floor = variance_floor(totals.sum(0))
    metric = _metric(weights @ means, floor)
    by_speaker, by_utterance, by_token = (
        (metric.reshape(len(metric), -1) @ products[:, level].reshape(len(tokens), -1).T) / tokens**2
        for level in range(3)
    )

    def mean_product(product_sums: np.ndarray, pairs: np.ndarray) -> np.ndarray:
        return (weights * product_sums).sum(1) / np.maximum(weights @ (pairs / tokens**2), 1e-12)

    # Influences are measured from these speakers' own mean, which hides that mean's variance from every product.
    hidden = (weights**2 * by_speaker).sum(1) / (1 - (weights**2).sum(1))
    speaker = mean_product(by_speaker - by_utterance, tokens**2 - utterance_pairs)
    utterance = mean_product(by_utterance - by_token, utterance_pairs - tokens) - speaker
    within = (weights * by_token * tokens).sum(1) - speaker
    neighbours = weights @ (utterance_pairs / tokens - 1)  # other tokens in a token's utterance
    running = within + np.maximum(utterance, 0) * neighbours
    offset = _curvature(means, metric[0], floor, named_rng(seed, "curvature", sample.name))
    return np.column_stack([speaker + hidden, within, running, np.full(1 + groups, offset)])


def _metric(token_mean: np.ndarray, floor: np.ndarray) -> np.ndarray:
    """(G, 1 + 2D) mean sums of a token -> (G, 3, 3, D): the form on (count, Σx, Σx²) that gives expected distance."""
    mean, variance = moments(token_mean)
    scale, one = np.maximum(variance, floor)[:, None], np.ones_like(mean)
    on_mean = np.stack([-mean, one, 0 * one], 1) / np.sqrt(scale)
    on_variance = np.stack([mean**2 - variance, -2 * mean, one], 1) / (np.sqrt(2) * scale)
    form = sum(pull[:, :, None] * pull[:, None] for pull in (on_mean, on_variance))
    return form / (4 * token_mean[:, 0, None, None, None] ** 2)


def _curvature(means: np.ndarray, metric: np.ndarray, floor: np.ndarray, rng: np.random.Generator) -> float:
    """The quadratic form overstates the distance between small sets, by about as much as this many more speakers."""
    size, dim = min(_CURVE_SPEAKERS, len(means) // 2), len(floor)
    drawn = rng.permuted(np.tile(np.arange(len(means)), (_CURVE_DRAWS, 1)), axis=1)[:, : 2 * size]
    first, second = means[drawn[:, :size]].mean(1), means[drawn[:, size:]].mean(1)
    exact = diagonal_distance(*moments(first, floor), *moments(second, floor))
    gap = np.hstack([(first - second)[:, :1].repeat(dim - 1, 1), first - second]).reshape(-1, 3, dim)
    quadratic = np.einsum("rid,ijd,rjd->", gap, metric, gap) / (2 * _CURVE_DRAWS)
    of_mean_bound = exact.min() - np.log(np.exp(exact.min() - exact).mean())
    return float(np.clip(size * (quadratic / max(of_mean_bound, 1e-12) - 1), 0, size))


@compiled(fastmath=True)
def _speaker_products(
    sums: np.ndarray, utterance: np.ndarray, offsets: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Per speaker: total sums (S, 1 + 2D); (S, 3, 3, 3, D) products of (count, Σx, Σx²) over the pairs of tokens that
    share the speaker, an utterance, or are one token; and (S,) the number of pairs that share an utterance.
    """
    speakers, width = len(offsets) - 1, sums.shape[1]
    totals, products = np.zeros((speakers, width)), np.zeros((speakers, 3, 3, 3, width // 2))
    pairs, token, running = np.zeros(speakers), np.empty(width), np.zeros(width)
    for s in range(speakers):
        order = offsets[s] + np.argsort(utterance[offsets[s] : offsets[s + 1]])
        count = 0
        for i, t in enumerate(order):
            for w in range(width):
                token[w] = sums[t, w]
                running[w] += token[w]
                totals[s, w] += token[w]
            count += 1
            _add_products(products[s, 2], token)
            if i + 1 == len(order) or utterance[order[i + 1]] != utterance[t]:
                _add_products(products[s, 1], running)
                pairs[s] += count * count
                running[:], count = 0, 0
        _add_products(products[s, 0], totals[s])
    return totals, products, pairs


@compiled(fastmath=True)
def _add_products(out: np.ndarray, sums: np.ndarray) -> None:
    """The form is symmetric, so the upper triangle takes each cross term twice."""
    dim, count = out.shape[2], sums[0]
    for d in range(dim):
        out[0, 0, d] += count * count
        out[0, 1, d] += 2 * count * sums[1 + d]
        out[0, 2, d] += 2 * count * sums[1 + dim + d]
    for d in range(dim):
        out[1, 1, d] += sums[1 + d] * sums[1 + d]
        out[1, 2, d] += 2 * sums[1 + d] * sums[1 + dim + d]
        out[2, 2, d] += sums[1 + dim + d] * sums[1 + dim + d]
