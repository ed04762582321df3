"""Acoustic units: the Gaussians of a small monophone model. Each frame belongs to one unit of its aligned state."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kaldi_stab.compiled import compiled
from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.corpus.shard import Batch, Shard
from kaldi_stab.corpus.tokens import STATES, thirds
from kaldi_stab.gaussians.em import fit_mixture
from kaldi_stab.gaussians.mixture import Mixture
from kaldi_stab.jobs.runner import Runner
from kaldi_stab.jobs.store import Arrays
from kaldi_stab.ragged import offsets_of, ranges

_FITTED_FRAMES = 300_000
_FRAMES_PER_UNIT = 40
_VARIANCE_FLOOR = 0.01
_MOST_SQUARE = 12.0  # of a standardised value, so that one wild frame does not count for many
_LANES = 16  # rows of sums are padded to a multiple of this, for the processor's vector instructions


@dataclass(frozen=True)
class AcousticUnits:
    """Model phone 0 stands for every pause and noise. With no alignment, all frames share one state."""

    model_phone: np.ndarray  # (corpus phones,)
    centre: np.ndarray  # (D,) float32: `gaussians` models (frame - centre) / scale
    scale: np.ndarray  # (D,) float32
    gaussians: Mixture  # of all units, state after state; the weights of each state's add up to 1
    bounds: np.ndarray  # (states + 1,) into the units

    def __len__(self) -> int:
        return int(self.bounds[-1])

    @property
    def width(self) -> int:
        """Of a row of sums."""
        return -(-2 * len(self.centre) // _LANES) * _LANES

    @property
    def state(self) -> np.ndarray:
        """(units,)"""
        return np.repeat(np.arange(len(self.bounds) - 1), np.diff(self.bounds))

    def standardisers(self) -> tuple[np.ndarray, np.ndarray]:
        """Each unit's mean and inverse deviation, (units, D) float32, in the features' own scale."""
        means, deviations = self.gaussians.means, np.sqrt(self.gaussians.covariances)
        return (self.centre + means * self.scale).astype(np.float32), (1 / (deviations * self.scale)).astype(np.float32)

    def best_of_states(self, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(T, D) -> the log-likelihood of each state's likeliest unit, and that unit, each (states, T)."""
        return _best_of_states(self.gaussians.log_joint((frames - self.centre) / self.scale), self.bounds)


class UnitSums:
    """For each owner of some utterances, and each unit that it visits: the frames' count, and the sum of
    [z, (z² - 1) / √2] - `aim`, where z is a frame standardised by its unit. Owners are added in order.
    """

    def __init__(self, units: AcousticUnits, owner_frames: np.ndarray, aim: np.ndarray | None = None) -> None:
        most = int(owner_frames.clip(max=len(units)).sum())  # pages that are never written take no memory
        self.offsets = np.zeros(len(owner_frames) + 1, np.int64)
        self.unit, self.count = np.zeros(most, np.int32), np.zeros(most, np.float32)
        self.sums = np.zeros((most, units.width), np.float32)
        self._units, self._entry_of = units, np.full(len(units), -1)
        self._aim = np.zeros((len(units), units.width), np.float32) if aim is None else aim
        self._means, self._inverses = units.standardisers()

    def add(self, batch: Batch, owner: np.ndarray, states: np.ndarray | None = None) -> None:
        """`owner` (utterances,) never decreases, and skips none. `states` (T,) replaces the batch's alignment."""
        units = self._units
        if len(units.bounds) == 2:
            unit = units.best_of_states(batch.frames)[1][0]
        else:
            states = frame_states(batch, units.model_phone) if states is None else states
            unit = _likeliest(batch.frames, states, units.bounds, self._means, self._inverses, self._log_scales)
        entry = _enter(unit, batch.offsets, owner, self._entry_of, self.offsets, self.unit, self.count)
        _add_frames(batch.frames, unit, entry, self._means, self._inverses, self._aim, self.sums)

    def totals(self) -> Arrays:
        """Of a single owner: counts (units,) and sums (units, width)."""
        counts, sums = np.zeros(len(self._units)), np.zeros((len(self._units), self._units.width))
        used = slice(self.offsets[1])
        counts[self.unit[used]], sums[self.unit[used]] = self.count[used], self.sums[used]
        return {"counts": counts, "sums": sums}

    @cached_property
    def _log_scales(self) -> np.ndarray:
        return (np.log(self._units.gaussians.weights) + np.log(self._inverses).sum(axis=1)).astype(np.float32)


def sum_owners(shard: Shard, owner: np.ndarray, units: AcousticUnits, aim: np.ndarray | None = None) -> UnitSums:
    """`owner` is (shard rows,), and counts up from 0."""
    sums, done = UnitSums(units, np.bincount(owner, shard.stored.num_frames), aim), 0
    for batch in shard.batches():
        sums.add(batch, owner[done : (done := done + len(batch.rows))])
    return sums


def frame_states(batch: Batch, model_phone: np.ndarray) -> np.ndarray:
    """(T,) Phones are cut in thirds, so that every form of one alignment gives one selection."""
    states, tokens = np.full(len(batch.frames), 1 if len(model_phone) else 0, np.int32), batch.tokens
    length = tokens.length
    labels = model_phone[tokens.phone, None] * STATES + np.arange(STATES)
    states[ranges(tokens.start, length)] = np.repeat(labels, thirds(length).ravel())
    return states


def fit_units(corpus: Corpus, rows: np.ndarray, count: int, runner: Runner, seed: int) -> AcousticUnits:
    """About `count` units. Like Kaldi, gives each state a number in proportion to the fourth root of its frames."""
    model_phone = np.cumsum(corpus.is_speech) * corpus.is_speech
    step = -(-int(corpus.num_frames[rows].sum()) // _FITTED_FRAMES)
    parts = list(runner.map("Sampling frames", _sample, [(shard, model_phone, step) for shard in corpus.shards(rows)]))
    states = np.concatenate([part["states"] for part in parts])
    frames = np.vstack([part["frames"] for part in parts])[np.argsort(states, kind="stable")]
    centre, scale = frames.mean(axis=0, dtype=np.float64), frames[::10].std(axis=0, dtype=np.float64)
    centre, scale = centre.astype(np.float32), np.where(scale > 0, scale, 1).astype(np.float32)
    frames = (frames - centre) / scale

    counts = np.bincount(states, minlength=STATES * (model_phone.max() + 1) if corpus.aligned else 1)
    shares = count * counts**0.25 / (counts**0.25).sum()
    sizes = np.minimum(shares.round(), counts // _FRAMES_PER_UNIT).astype(int)
    rng, dim = np.random.default_rng(seed), corpus.dim
    mixtures = [
        fit_mixture(own, size, False, rng)
        if size
        else Mixture(np.ones(1), own.sum(axis=0, keepdims=True) / (len(own) + 1), np.ones((1, dim)))
        for own, size in zip(np.split(frames, np.cumsum(counts)[:-1]), sizes.tolist(), strict=True)
    ]
    gaussians = Mixture(
        np.concatenate([mixture.weights for mixture in mixtures]),
        np.vstack([mixture.means for mixture in mixtures]),
        np.vstack([mixture.covariances for mixture in mixtures]).clip(_VARIANCE_FLOOR),
    )
    return AcousticUnits(model_phone, centre, scale, gaussians, offsets_of(sizes.clip(1)))


def _sample(task: tuple[Shard, np.ndarray, int]) -> Arrays:
    shard, model_phone, step = task
    parts = [(batch.frames[::step].copy(), frame_states(batch, model_phone)[::step]) for batch in shard.batches()]
    return {"frames": np.vstack([part[0] for part in parts]), "states": np.concatenate([part[1] for part in parts])}


@compiled(fastmath=True)
def _best_of_states(scores: np.ndarray, bounds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    shape = len(bounds) - 1, scores.shape[1]
    best, unit = np.empty(shape, np.float32), np.empty(shape, np.int32)
    for state in range(shape[0]):
        top, chosen = best[state], unit[state]
        for k in range(bounds[state], bounds[state + 1]):
            score, first = scores[k], k == bounds[state]
            for t in range(shape[1]):
                better = first | (score[t] > top[t])
                top[t], chosen[t] = score[t] if better else top[t], k if better else chosen[t]
    return best, unit


@compiled(fastmath=True)
def _likeliest(
    frames: np.ndarray,
    states: np.ndarray,
    bounds: np.ndarray,
    means: np.ndarray,
    inverses: np.ndarray,
    log_scales: np.ndarray,
) -> np.ndarray:
    unit = np.empty(len(frames), np.int32)
    for t in range(len(frames)):
        best, chosen = np.float32(-3e38), bounds[states[t]]
        for k in range(bounds[states[t]], bounds[states[t] + 1]):
            distance = np.float32(0)
            for d in range(frames.shape[1]):
                z = (frames[t, d] - means[k, d]) * inverses[k, d]
                distance += z * z
            score = log_scales[k] - np.float32(0.5) * distance
            best, chosen = max(best, score), k if score > best else chosen
        unit[t] = chosen
    return unit


@compiled(fastmath=True)
def _enter(
    unit: np.ndarray,
    starts: np.ndarray,
    owner: np.ndarray,
    entry_of: np.ndarray,
    offsets: np.ndarray,
    entry_unit: np.ndarray,
    count: np.ndarray,
) -> np.ndarray:
    """Each frame's entry, which is opened when its owner first visits its unit."""
    entry = np.empty(len(unit), np.int64)
    for utterance in range(len(owner)):
        first = offsets[owner[utterance]]
        end = max(first, offsets[owner[utterance] + 1])
        for t in range(starts[utterance], starts[utterance + 1]):
            if entry_of[unit[t]] < first:
                entry_of[unit[t]], entry_unit[end] = end, unit[t]
                end += 1
            entry[t] = entry_of[unit[t]]
            count[entry[t]] += 1
        offsets[owner[utterance] + 1] = end
    return entry


@compiled(fastmath=True)
def _add_frames(
    frames: np.ndarray,
    unit: np.ndarray,
    entry: np.ndarray,
    means: np.ndarray,
    inverses: np.ndarray,
    aim: np.ndarray,
    sums: np.ndarray,
) -> None:
    for t in range(len(frames)):
        k, total = unit[t], sums[entry[t]]
        add_frame(frames[t], means[k], inverses[k], np.float32(1), total)
        for d in range(len(total)):
            total[d] -= aim[k, d]


@compiled(fastmath=True, inline=True)
def add_frame(frame: np.ndarray, mean: np.ndarray, inverse: np.ndarray, weight: np.float32, total: np.ndarray) -> None:
    """The unit's log-likelihood has this gradient, in coordinates where its Fisher information is the identity."""
    second = total[len(frame) :]
    for d in range(len(frame)):
        z = (frame[d] - mean[d]) * inverse[d]
        total[d] += weight * z
        second[d] += weight * (min(z * z, np.float32(_MOST_SQUARE)) - np.float32(1)) * np.float32(0.5**0.5)
