"""Finds utterances that are the same recording, although re-encoded, rescaled, shifted or trimmed.

Hashing brings alike patches together in n log n time. A pair is then confirmed on its frame-to-frame detail, which
belongs to one recording: two readings of a prompt share their outline, but not that.
"""

from dataclasses import dataclass

import numpy as np

from kaldi_stab.audit.basis import Basis, finite_matrices, stored_rows
from kaldi_stab.compiled import compiled
from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.corpus.shard import SHARD_FRAMES, Stored
from kaldi_stab.jobs.runner import Runner
from kaldi_stab.jobs.store import Arrays
from kaldi_stab.ragged import batch_bounds

_HASH_TABLES = 16
_HASH_BITS = 32
_NEIGHBOURS = 4  # in the order of a hash
_HASHED_AT_ONCE = 65_536
_LEAST_PATCH_COSINE = 0.9
_MOST_CANDIDATES = 4  # for one utterance, which keeps a corpus of a few short prompts linear
_LEAST_OVERLAP = 0.8  # of the shorter utterance
_LEAST_LENGTH_RATIO = 0.5
_LAG_SLACK = 2  # frames
_DETAIL_SECONDS = 0.03
_LEAST_DETAIL_COSINE = 0.4  # copies give 0.5 or more, and different recordings under 0.2


@dataclass(frozen=True)
class Fingerprints:
    rows: np.ndarray  # (n,) of the corpus
    anchors: np.ndarray  # (n, patches) frames
    patches: np.ndarray  # (n, patches, values) float16


def find_near_copies(corpus: Corpus, runner: Runner, basis: Basis, prints: Fingerprints) -> np.ndarray:
    """(pairs, 2) rows that are one recording."""
    pairs, lags = _candidates(prints, corpus.num_frames)
    if not len(pairs):
        return pairs
    tasks = [
        (stored_rows(corpus, pairs[first:last].ravel()), lags[first:last], basis)
        for first, last in batch_bounds(corpus.num_frames[pairs].sum(axis=1), SHARD_FRAMES)
    ]
    cosines = np.concatenate([part["cosines"] for part in runner.map("Comparing likely copies", _compare, tasks)])
    return pairs[cosines >= _LEAST_DETAIL_COSINE]


def _candidates(prints: Fingerprints, num_frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of rows (pairs, 2) with a patch alike, and how many frames later it comes in the second."""
    owner = np.repeat(prints.rows, prints.anchors.shape[1])
    anchor = prints.anchors.ravel()
    first, second, cosine = _alike_patches(prints.patches.reshape(len(owner), prints.patches.shape[2]))
    pairs = np.column_stack([owner[first], owner[second]])
    lags = anchor[second] - anchor[first]

    lengths = num_frames[pairs]
    overlap = np.minimum(lengths[:, 0], lengths[:, 1] - lags) - np.maximum(0, -lags)
    shorter, longer = lengths.min(axis=1), lengths.max(axis=1)
    possible = (overlap >= _LEAST_OVERLAP * shorter) & (shorter >= _LEAST_LENGTH_RATIO * longer)
    possible = np.flatnonzero(possible & (pairs[:, 0] != pairs[:, 1]))

    best_first = possible[np.argsort(-cosine[possible], kind="stable")]
    _, once = np.unique(pairs[best_first] @ [len(num_frames), 1], return_index=True)
    kept = best_first[once]
    kept = kept[np.lexsort((-cosine[kept], pairs[kept, 0]))]
    rank = np.arange(len(kept)) - np.searchsorted(pairs[kept, 0], pairs[kept, 0])
    kept = kept[rank < _MOST_CANDIDATES]
    return pairs[kept], lags[kept]


def _alike_patches(patches: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Indexes of pairs, the lower first, and their cosines. The hash is the side of each of some random planes."""
    patches = patches.astype(np.float32)
    patches -= patches.sum(axis=0) / max(1, len(patches))
    patches /= np.sqrt(np.einsum("nd,nd->n", patches, patches))[:, None] + 1e-9
    blocks = np.array_split(patches, 1 + len(patches) // _HASHED_AT_ONCE)
    rng, found = np.random.default_rng(0), []
    for _ in range(_HASH_TABLES):
        planes = rng.standard_normal((patches.shape[1], _HASH_BITS), np.float32)
        hashes = np.concatenate([np.packbits(block @ planes > 0).view(">u4") for block in blocks])
        order = np.argsort(hashes.astype(np.uint32), kind="stable")
        cosines = _neighbour_cosines(patches, order)
        place, step = np.nonzero(cosines >= _LEAST_PATCH_COSINE)
        ends = order[place], order[place + step + 1]
        found.append((np.minimum(*ends), np.maximum(*ends), cosines[place, step]))
    first, second, cosine = map(np.concatenate, zip(*found, strict=True))
    return first, second, cosine


@compiled(fastmath=True)
def _neighbour_cosines(patches: np.ndarray, order: np.ndarray) -> np.ndarray:
    """(n, _NEIGHBOURS) of each patch in `order` with those that follow it."""
    cosines = np.zeros((len(order), _NEIGHBOURS), np.float32)
    for place in range(len(order)):
        for step in range(min(_NEIGHBOURS, len(order) - place - 1)):
            one, other, total = patches[order[place]], patches[order[place + step + 1]], np.float32(0)
            for d in range(len(one)):
                total += one[d] * other[d]
            cosines[place, step] = total
    return cosines


def _compare(task: tuple[Stored, np.ndarray, Basis]) -> Arrays:
    """The utterances come in pairs."""
    stored, lags, basis = task
    reach = basis.frames_in(_DETAIL_SECONDS)
    details = (_detail(matrix @ basis.axes, reach) for matrix in finite_matrices(stored))
    return {"cosines": np.array([_best_cosine(next(details), next(details), lag) for lag in lags.tolist()])}


@compiled(fastmath=True)
def _detail(points: np.ndarray, reach: int) -> np.ndarray:
    """Each frame less the mean of those within `reach` of it, scaled to length 1."""
    detail = np.zeros_like(points)
    for t in range(reach, len(points) - reach):
        square = 1e-9
        for d in range(points.shape[1]):
            for other in range(t - reach, t + reach + 1):
                detail[t, d] += points[t, d] - points[other, d]
            square += detail[t, d] ** 2
        for d in range(points.shape[1]):
            detail[t, d] /= np.sqrt(square)
    return detail


@compiled(fastmath=True)
def _best_cosine(first: np.ndarray, second: np.ndarray, about: int) -> float:
    """At the best lag near `about`. Frames with no detail, such as digital silence, count for nothing."""
    best = 0.0
    for lag in range(about - _LAG_SLACK, about + _LAG_SLACK + 1):
        product, squares = 0.0, 0.0
        for t in range(max(0, -lag), min(len(first), len(second) - lag)):
            for d in range(first.shape[1]):
                product += first[t, d] * second[t + lag, d]
                squares += first[t, d] ** 2 + second[t + lag, d] ** 2
        best = max(best, 2 * product / (squares + 10))  # the 10 keeps a few frames from agreeing by chance
    return best
