"""A capped random sample of each unit's tokens per speaker, so that memory does not follow the corpus.

Every draw is seeded by a speaker's name, so the sample is the same however the work is split.
"""

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from kaldi_stab.compiled import compiled
from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.corpus.shard import Shard
from kaldi_stab.corpus.units import Units, speaker_rows
from kaldi_stab.errors import InputError
from kaldi_stab.jobs.runner import Runner
from kaldi_stab.jobs.store import Arrays
from kaldi_stab.ragged import offsets_of, ranges

TOKEN_LEVELS = (5, 10, 20, 50, 100)
SPEAKER_POOL = 250
_SEARCHED_SECONDS = 40 * 3600
_PASS_BYTES = 500_000_000  # a larger sample is read in several passes, a few units at a time
_MOST_UNIT_BYTES = 1_500_000_000


def named_rng(seed: int, *names: object) -> np.random.Generator:
    """A generator that depends on what it is for, and not on what was drawn before."""
    return np.random.default_rng([seed, *(zlib.crc32(str(name).encode()) for name in names)])


@dataclass(frozen=True)
class TokenCounts:
    """How often each speaker says each unit. Speakers are in a seeded random order, and a speaker's rank is its row."""

    units: Units
    speakers: np.ndarray  # (S,) index into the corpus's speakers
    tokens: np.ndarray  # (S, units)
    frames_per_token: np.ndarray  # (units,)
    searched: int  # the first ranks, which fill TOKEN_LEVELS: a pool of speakers, or more if they have little audio


@dataclass(frozen=True)
class UnitSample:
    """One unit's sampled tokens, speaker by speaker in the order of their ranks, and at random within a speaker."""

    name: str
    ranks: np.ndarray  # (speakers,) rows of the speaker × unit counts
    offsets: np.ndarray  # (speakers + 1,) into the tokens
    utterance: np.ndarray  # (tokens,) corpus row
    sums: np.ndarray  # (tokens, 1 + 2D) float32, as in gaussians.sums
    frames: np.ndarray  # (frames, D) float32, token after token; no rows unless they were asked for


def count_tokens(corpus: Corpus, units: Units, seed: int) -> TokenCounts:
    rows, count = speaker_rows(corpus), len(units.names)
    speakers = np.argsort([named_rng(seed, "rank", name).random() for name in corpus.speakers])
    tokens, frames = np.zeros((len(speakers), count), np.int64), np.zeros(count)
    for rank, speaker in enumerate(speakers):
        spans = units.spans(corpus, rows[speaker], rows[speaker + 1])
        tokens[rank] = np.bincount(spans.unit, minlength=count)
        frames += np.bincount(spans.unit, spans.length, count)
    seconds = np.bincount(corpus.speaker_of, corpus.seconds)[speakers].cumsum()
    searched = max(SPEAKER_POOL, int(np.searchsorted(seconds, _SEARCHED_SECONDS)))
    return TokenCounts(units, speakers, tokens, frames / np.maximum(tokens.sum(0), 1), searched)


def token_quota(counts: TokenCounts, levels: Iterable[int] = (), pool: int = SPEAKER_POOL) -> np.ndarray:
    """(S, units) tokens to keep: for each number of tokens, enough from the first `pool` speakers who have that many.

    The whole corpus is searched for one token and for `levels`, so the sample fills each design that the corpus can.
    """
    wanted = dict.fromkeys(TOKEN_LEVELS, counts.searched) | dict.fromkeys([1, *levels], len(counts.speakers))
    keep = np.zeros(counts.tokens.shape, bool)
    for level, ranks in wanted.items():
        enough = counts.tokens[:ranks] >= level
        keep[:ranks] |= enough & (enough.cumsum(0) <= pool)
    return np.minimum(counts.tokens, max(wanted)) * keep


def sample_tokens(
    corpus: Corpus, counts: TokenCounts, quota: np.ndarray, runner: Runner, seed: int, with_frames: bool = False
) -> Iterator[list[UnitSample]]:
    """The units that have a quota, in order, in as few passes over the features as memory allows."""
    sizes = 4 * quota.sum(0) * (1 + corpus.dim * (2 + with_frames * counts.frames_per_token))
    if sizes.max() > _MOST_UNIT_BYTES:
        raise InputError(
            f"The sample of {counts.units.names[sizes.argmax()]} alone would take {sizes.max() / 1e9:.1f} GB, and the "
            f"limit is {_MOST_UNIT_BYTES / 1e9} GB. Ask for fewer --speakers, --tokens or --subsets."
        )
    passes = sizes.cumsum() // _PASS_BYTES
    for number in np.unique(passes[sizes > 0]):
        yield _read_pass(corpus, counts, quota * (passes == number), runner, seed, with_frames)


def _choose(corpus: Corpus, counts: TokenCounts, quota: np.ndarray, first_slot: np.ndarray, seed: int) -> np.ndarray:
    """(4, tokens) in corpus order: each chosen token's row, start, length and slot in the sample."""
    rows, chosen = speaker_rows(corpus), []
    ranks = np.flatnonzero(quota.any(1))
    for rank in ranks[np.argsort(counts.speakers[ranks])]:
        speaker = counts.speakers[rank]
        spans = counts.units.spans(corpus, rows[speaker], rows[speaker + 1])
        # Drawn for every token, so that a unit's sample does not depend on which other units are analysed.
        chance = named_rng(seed, "tokens", corpus.speakers[speaker]).random(spans.index[-1] + 1)[spans.index]
        place = _shuffled_places(spans.unit, chance, counts.tokens[rank])
        keep = np.flatnonzero(place < quota[rank, spans.unit])
        slot = first_slot[spans.unit[keep], rank] + place[keep]
        chosen.append(np.array([spans.row[keep], spans.start[keep], spans.length[keep], slot], np.int32))
    return np.concatenate(chosen, axis=1)


@compiled()
def _shuffled_places(unit: np.ndarray, chance: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Each token's place in a random order of its unit's tokens, by Fisher and Yates's shuffle."""
    place, seen = np.empty(len(unit), np.int64), np.zeros(len(counts), np.int64)
    first, token_at = np.cumsum(counts) - counts, np.empty(len(unit), np.int64)
    for token, u in enumerate(unit):
        token_at[first[u] + seen[u]], other = token, int(chance[token] * (seen[u] + 1))
        moved = token_at[first[u] + other]
        token_at[first[u] + seen[u]], place[moved] = moved, seen[u]
        token_at[first[u] + other], place[token] = token, other
        seen[u] += 1
    return place


def _read_pass(
    corpus: Corpus, counts: TokenCounts, quota: np.ndarray, runner: Runner, seed: int, with_frames: bool
) -> list[UnitSample]:
    ends = quota.T.cumsum().reshape(quota.T.shape)  # slots run unit by unit, then speaker by speaker
    row, start, length, slot = _choose(corpus, counts, quota, ends - quota.T, seed)
    utterance, frame_offsets = np.empty_like(row), np.zeros(len(row) + 1, np.int64)
    utterance[slot], frame_offsets[slot + 1] = row, length
    frame_offsets = frame_offsets.cumsum()
    sums = np.empty((len(row), 1 + 2 * corpus.dim), np.float32)
    frames = np.empty((frame_offsets[-1] * with_frames, corpus.dim), np.float32)

    shards = corpus.shards(np.flatnonzero(np.bincount(row)))
    parts = [slice(*np.searchsorted(row, np.array([shard.rows[0], shard.rows[-1] + 1], row.dtype))) for shard in shards]
    tasks = [(shard, row[p], start[p], length[p], with_frames) for shard, p in zip(shards, parts, strict=True)]
    for part, result in zip(parts, runner.map("Reading features", _read_spans, tasks), strict=True):
        sums[slot[part]] = result["sums"]
        if with_frames:
            frames[ranges(frame_offsets[slot[part]], length[part])] = result["frames"]

    samples = []
    for unit in np.flatnonzero(quota.any(0)):
        ranks = np.flatnonzero(quota[:, unit])
        offsets = offsets_of(quota[ranks, unit])
        first, end = ends[unit, -1] - offsets[-1], ends[unit, -1]
        own_frames = frames[frame_offsets[first] : frame_offsets[end]]
        name = counts.units.names[unit]
        samples.append(UnitSample(name, ranks, offsets, utterance[first:end], sums[first:end], own_frames))
    return samples


def _read_spans(task: tuple[Shard, np.ndarray, np.ndarray, np.ndarray, bool]) -> Arrays:
    shard, row, start, length, with_frames = task
    sums, frames = [], []
    for batch in shard.batches():
        rows = batch.rows.astype(row.dtype)
        part = slice(np.searchsorted(row, rows[0]), np.searchsorted(row, rows[-1], "right"))
        first = batch.offsets[np.searchsorted(rows, row[part])] + start[part]
        sums.append(_span_sums(batch.frames, first, length[part]))
        if with_frames:
            frames.append(batch.frames[ranges(first, length[part])])
    return {"sums": np.concatenate(sums)} | ({"frames": np.concatenate(frames)} if with_frames else {})


@compiled()
def _span_sums(frames: np.ndarray, first: np.ndarray, length: np.ndarray) -> np.ndarray:
    dim = frames.shape[1]
    sums = np.zeros((len(first), 1 + 2 * dim), np.float32)
    for span in range(len(first)):
        sums[span, 0] = length[span]
        linear, square = sums[span, 1 : 1 + dim], sums[span, 1 + dim :]
        for frame in frames[first[span] : first[span] + length[span]]:
            for d in range(dim):
                linear[d] += frame[d]
                square[d] += frame[d] * frame[d]
    return sums
