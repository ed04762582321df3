"""A bounded sample of frames labelled by phone state, to fit the small models that judge a corpus."""

from dataclasses import dataclass

import numpy as np

from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.corpus.shard import Shard
from kaldi_stab.corpus.tokens import STATES
from kaldi_stab.jobs.runner import Runner
from kaldi_stab.jobs.store import Arrays
from kaldi_stab.ragged import ranges

_SECONDS = 2 * 3600
_FRAMES = 240_000


@dataclass(frozen=True)
class StateFrames:
    frames: np.ndarray  # (n, dims) float32, standardised, in order of state
    counts: np.ndarray  # (phones × 3,)
    centre: np.ndarray  # (dims,) float32
    scale: np.ndarray  # (dims,) float32
    bigrams: np.ndarray  # (phones, phones) how often the row's phone is followed by the column's

    def by_state(self) -> list[np.ndarray]:
        return np.split(self.frames, np.cumsum(self.counts)[:-1])


def sample_state_frames(corpus: Corpus, runner: Runner) -> StateFrames:
    """From up to two hours of utterances. The sample is fixed, so no measurement depends on the user's seed."""
    order = np.random.default_rng(0).permutation(len(corpus.utts))
    rows = np.sort(order[: np.searchsorted(corpus.seconds[order].cumsum(), _SECONDS) + 1])
    step = max(1, round(corpus.seconds[rows].sum() / corpus.data.frame_shift / _FRAMES))
    shards, phones = corpus.shards(rows), len(corpus.phones)
    parts = list(runner.map("Sampling frames", _label_frames, [(shard, step) for shard in shards]))
    states, pairs = (np.concatenate([part[name] for part in parts]) for name in ("states", "pairs"))
    frames = np.vstack([part["frames"] for part in parts])[np.argsort(states, kind="stable")]
    centre = frames.mean(axis=0, dtype=np.float64).astype(np.float32)
    frames -= centre
    scale = np.sqrt(np.einsum("nd,nd->d", frames, frames) / len(frames))
    scale[scale == 0] = 1
    frames /= scale
    bigrams = np.bincount(pairs[:, 0] * phones + pairs[:, 1], minlength=phones**2).reshape(phones, phones)
    return StateFrames(frames, np.bincount(states, minlength=phones * STATES), centre, scale, bigrams)


def _label_frames(task: tuple[Shard, int]) -> Arrays:
    shard, step = task
    frames, states, pairs = [], [], []
    for batch in shard.batches():
        phone, lengths = batch.tokens.phone.astype(np.int64), batch.tokens.state_frames.astype(np.int64)
        frames.append(batch.frames[ranges(batch.tokens.start, batch.tokens.length)[::step]])
        states.append(np.repeat(phone[:, None] * STATES + np.arange(STATES), lengths.ravel())[::step])
        follows = np.setdiff1d(np.arange(len(phone)), batch.tokens.offsets, assume_unique=True)
        pairs.append(np.column_stack([phone[follows - 1], phone[follows]]))
    return {"frames": np.vstack(frames), "states": np.concatenate(states), "pairs": np.vstack(pairs)}
