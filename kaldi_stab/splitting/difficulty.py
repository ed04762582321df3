"""How hard each speaker is to recognise: the phone error of a small monophone system fitted to the corpus."""

from dataclasses import dataclass

import numpy as np

from kaldi_stab.compiled import compiled
from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.corpus.shard import Shard
from kaldi_stab.corpus.tokens import STATES
from kaldi_stab.gaussians.em import fit_mixture
from kaldi_stab.gaussians.mixture import Mixture
from kaldi_stab.jobs.runner import Runner
from kaldi_stab.jobs.store import Arrays
from kaldi_stab.variation.state_frames import StateFrames

GAUSSIANS = 4
ACOUSTIC_SCALE = 0.14
FRAME_STEP = 2  # each scored frame stands for this many
_FRAMES_PER_GAUSSIAN = 100
_MOST_FRAMES_PER_STATE = 2000
_SCORED_AT_ONCE = 512
_LEAST_VARIANCE = 0.02
_IMPOSSIBLE = -1e30


@dataclass(frozen=True)
class Recogniser:
    centre: np.ndarray  # (dims,)
    scale: np.ndarray  # (dims,)
    gaussians: Mixture  # GAUSSIANS × states components; each state's weights sum to 1
    transitions: np.ndarray  # (phones, phones) float32 log probability of the column's phone after the row's
    is_speech: np.ndarray  # (phones,)

    def recognise(self, frames: np.ndarray) -> np.ndarray:
        """(T, dims) to the best path's speech phones."""
        points = (frames[::FRAME_STEP] - self.centre) / self.scale
        scores = np.empty((len(points), len(self.is_speech) * STATES), np.float32)
        for first in range(0, len(points), _SCORED_AT_ONCE):
            part = slice(first, first + _SCORED_AT_ONCE)
            scores[part] = self.gaussians.log_joint(points[part]).reshape(GAUSSIANS, scores.shape[1], -1).max(axis=0).T
        phones = best_phones(scores * np.float32(ACOUSTIC_SCALE), self.transitions, FRAME_STEP)
        return phones[self.is_speech[phones]]


def fit_recogniser(sample: StateFrames, is_speech: np.ndarray) -> Recogniser:
    rng, shape = np.random.default_rng(0), (GAUSSIANS, len(sample.counts), len(sample.centre))
    # Components that a state has too few frames for keep a weight of almost nothing.
    weights, means, variances = np.full(shape[:2], 1e-300), np.zeros(shape), np.ones(shape)
    for state, frames in enumerate(sample.by_state()):
        if len(frames):
            count = min(GAUSSIANS, 1 + len(frames) // _FRAMES_PER_GAUSSIAN)
            model = fit_mixture(frames[:: 1 + len(frames) // _MOST_FRAMES_PER_STATE].copy(), count, False, rng)
            weights[:count, state], means[:count, state] = model.weights, model.means
            variances[:count, state] = np.maximum(model.covariances, _LEAST_VARIANCE)
    gaussians = Mixture(weights.ravel(), means.reshape(-1, shape[2]), variances.reshape(-1, shape[2]))
    counts = sample.bigrams + 0.5
    transitions = np.log(counts / counts.sum(axis=1, keepdims=True)).astype(np.float32)
    return Recogniser(sample.centre, sample.scale, gaussians, transitions, is_speech)


def speaker_errors(corpus: Corpus, runner: Runner, recogniser: Recogniser) -> np.ndarray:
    """(speakers,) phone error rates, against the alignments."""
    tasks = [(shard, recogniser) for shard in corpus.shards()]
    counts = np.vstack([part["counts"] for part in runner.map("Recognising phones", _count_errors, tasks)])
    errors, tokens = (np.bincount(corpus.speaker_of, column, len(corpus.speakers)) for column in counts.T)
    return np.where(tokens > 0, errors / np.maximum(tokens, 1), errors.sum() / max(tokens.sum(), 1))


def _count_errors(task: tuple[Shard, Recogniser]) -> Arrays:
    shard, recogniser = task
    counts = []
    for batch in shard.batches():
        said = np.split(batch.tokens.phone.astype(np.int64), batch.tokens.offsets[1:-1])
        for frames, phones in zip(np.split(batch.frames, batch.offsets[1:-1]), said, strict=True):
            reference = phones[recogniser.is_speech[phones]]
            counts.append((edit_distance(reference, recogniser.recognise(frames)), len(reference)))
    return {"counts": np.array(counts)}


@compiled()
def best_phones(scores: np.ndarray, transitions: np.ndarray, repeats: int) -> np.ndarray:
    """Viterbi search of a loop of three-state phones. Each row of `scores` (T, phones × 3) is used `repeats` times."""
    phones, steps = len(transitions), len(scores) * repeats
    best = np.full((STATES, phones), _IMPOSSIBLE, np.float32)
    best[0] = 0
    # A path remembers only when its current phone began, and each beginning the phone and beginning before it.
    began = np.zeros((STATES, phones), np.int32)
    before_phone, before_began = np.empty((steps, phones), np.int32), np.empty((steps, phones), np.int32)
    entry, source = np.empty(phones, np.float32), np.zeros(phones, np.int32)
    for t in range(steps):
        if t:
            leader = best[-1].argmax()
            for p in range(phones):
                entry[p], source[p] = best[-1, leader] + transitions[leader, p], leader
            floor = entry.min()
            for q in range(phones):
                end = best[-1, q]
                if end > floor:  # no transition raises a score, so the others cannot win
                    for p in range(phones):
                        source[p] = q if end + transitions[q, p] > entry[p] else source[p]
                        entry[p] = max(entry[p], end + transitions[q, p])
            for p in range(phones):
                before_phone[t, p], before_began[t, p] = source[p], began[-1, source[p]]
            for s in range(STATES - 1, 0, -1):
                for p in range(phones):
                    began[s, p] = began[s - 1, p] if best[s - 1, p] > best[s, p] else began[s, p]
                    best[s, p] = max(best[s, p], best[s - 1, p])
            for p in range(phones):
                began[0, p] = t if entry[p] > best[0, p] else began[0, p]
                best[0, p] = max(best[0, p], entry[p])
        row = scores[t // repeats]
        for s in range(STATES):
            for p in range(phones):
                best[s, p] += row[p * STATES + s]
    path, count = np.empty(steps, np.int64), 1
    path[0] = best[-1].argmax()
    at = began[-1, path[0]]
    while at > 0:
        path[count], at = before_phone[at, path[count - 1]], before_began[at, path[count - 1]]
        count += 1
    return path[:count][::-1]


@compiled()
def edit_distance(first: np.ndarray, second: np.ndarray) -> int:
    row = np.arange(len(second) + 1)
    for i, item in enumerate(first):
        diagonal, row[0] = row[0], i + 1
        for j, other in enumerate(second):
            diagonal, row[j + 1] = row[j + 1], min(row[j + 1] + 1, row[j] + 1, diagonal + (item != other))
    return row[-1]
