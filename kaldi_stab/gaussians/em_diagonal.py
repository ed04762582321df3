"""The compiled loops of EM for diagonal covariances.

Frames are held in blocks of (dimension, frame), so that every inner loop runs along frames and is vectorised.
"""

import numpy as np

from kaldi_stab.compiled import compiled

BLOCK = 256
WARM_UP_FRAMES = 256  # per component: the early iterations only place the components, which a sample can do


@compiled(fastmath=True)
def fit_diagonal(
    frames: np.ndarray, order: np.ndarray, components: int, floor: float, tolerance: float, max_iterations: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(T, D) frames and a random order of them -> weights (K,), means (K, D), variances (K, D)."""
    total, dim = frames.shape
    blocks = np.zeros((-(-total // BLOCK), dim, BLOCK), np.float32)
    for t in range(total):
        for d in range(dim):
            blocks[t // BLOCK, d, t % BLOCK] = frames[order[t], d]
    weights = np.full(components, 1 / components)
    means, variances = _seed_means(blocks[0], min(total, BLOCK), components), np.ones((components, dim))
    used = min(total, WARM_UP_FRAMES * components)
    while True:
        previous = -1e30
        for _ in range(max_iterations):
            score = _iterate(blocks, used, weights, means, variances, floor)
            if abs(score - previous) < tolerance:
                break
            previous = score
        if used == total:
            return weights, means, variances
        used = min(total, 4 * used)


@compiled(fastmath=True)
def _seed_means(block: np.ndarray, count: int, components: int) -> np.ndarray:
    """Greedy seeding: each mean is the candidate frame that brings the block's frames closest to a mean."""
    dim, candidates = len(block), min(count, 10 * components)
    apart = np.zeros((candidates, BLOCK), np.float32)
    for c in range(candidates):
        for d in range(dim):
            centre = block[d, c]
            for t in range(BLOCK):
                apart[c, t] += (block[d, t] - centre) ** 2
    means, nearest = np.empty((components, dim)), np.full(BLOCK, 1e30, np.float32)
    for k in range(components):
        best, least = 0, 1e38
        for c in range(candidates):
            cost = 0.0
            for t in range(count):
                cost += min(nearest[t], apart[c, t])
            if cost < least:
                best, least = c, cost
        for t in range(BLOCK):
            nearest[t] = min(nearest[t], apart[best, t])
        for d in range(dim):
            means[k, d] = block[d, best]
    return means


@compiled(fastmath=True)
def _iterate(
    blocks: np.ndarray, used: int, weights: np.ndarray, means: np.ndarray, variances: np.ndarray, floor: float
) -> float:
    """One iteration on the first `used` frames, in place. Gives their earlier mean log-likelihood, less a constant."""
    components, dim = means.shape
    linear, square = np.empty((components, dim), np.float32), np.empty((components, dim), np.float32)
    offset = np.log(weights)
    for k in range(components):
        for d in range(dim):
            linear[k, d], square[k, d] = means[k, d] / variances[k, d], -0.5 / variances[k, d]
            offset[k] -= 0.5 * (linear[k, d] * means[k, d] + np.log(variances[k, d]))
    counts, first, second = np.full(components, 1e-6), np.zeros((components, dim)), np.zeros((components, dim))
    responsibilities = np.empty((components, BLOCK), np.float32)
    score = 0.0
    for start in range(0, used, BLOCK):
        block = blocks[start // BLOCK]
        _score(block, offset, linear, square, responsibilities)
        score += _normalise(responsibilities, min(BLOCK, used - start))
        _accumulate(block, responsibilities, counts, first, second)
    for k in range(components):
        weights[k] = counts[k] / counts.sum()
        for d in range(dim):
            means[k, d] = first[k, d] / counts[k]
            variances[k, d] = max(second[k, d] / counts[k] - means[k, d] ** 2, floor)
    return score / used


@compiled(fastmath=True)
def _score(block: np.ndarray, offset: np.ndarray, linear: np.ndarray, square: np.ndarray, out: np.ndarray) -> None:
    components, dim = linear.shape
    for k in range(components):
        for t in range(BLOCK):
            out[k, t] = offset[k]
        for d in range(dim):
            a, b = linear[k, d], square[k, d]
            for t in range(BLOCK):
                out[k, t] += (a + b * block[d, t]) * block[d, t]


@compiled(fastmath=True)
def _normalise(scores: np.ndarray, count: int) -> float:
    """Turns (K, BLOCK) log scores into responsibilities, 0 past `count`. Gives the frames' log-likelihood."""
    top, total = scores[0].copy(), np.zeros(BLOCK, np.float32)
    for k in range(1, len(scores)):
        for t in range(BLOCK):
            top[t] = max(top[t], scores[k, t])
    for k in range(len(scores)):
        for t in range(BLOCK):
            scores[k, t] = _exp(scores[k, t] - top[t])
            total[t] += scores[k, t]
    for k in range(len(scores)):
        for t in range(BLOCK):
            scores[k, t] = scores[k, t] / total[t] if t < count else np.float32(0)
    score = 0.0
    for start in range(0, count, 16):  # one logarithm serves 16 frames
        product = 1.0
        for t in range(start, min(start + 16, count)):
            product *= total[t]
            score += top[t]
        score += np.log(product)
    return score


@compiled(fastmath=True)
def _exp(x: np.float32) -> np.float32:
    """exp(x) for x <= 0 to within 1e-5, as exp(x / 32)³². The C library's exp would not be vectorised."""
    y = max(x, np.float32(-30)) * np.float32(1 / 32)
    power = np.float32(1)
    for term in range(6, 0, -1):
        power = np.float32(1) + power * y * np.float32(1 / term)
    for _ in range(5):
        power *= power
    return power


@compiled(fastmath=True)
def _accumulate(
    block: np.ndarray, responsibilities: np.ndarray, counts: np.ndarray, first: np.ndarray, second: np.ndarray
) -> None:
    components, dim = first.shape
    for k in range(components):
        count = np.float32(0)
        for t in range(BLOCK):
            count += responsibilities[k, t]
        counts[k] += count
        for d in range(dim):
            sum1 = sum2 = np.float32(0)
            for t in range(BLOCK):
                weighted = responsibilities[k, t] * block[d, t]
                sum1 += weighted
                sum2 += weighted * block[d, t]
            first[k, d] += sum1
            second[k, d] += sum2
