"""Reads a corpus's utterances for the recogniser."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from kaldi_stab.acoustic.front_end import FrontEnd, kept_components, plain_transform
from kaldi_stab.acoustic.phone_set import PAUSE, model_phones
from kaldi_stab.acoustic.speech import Speech
from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.corpus.shard import Stored, not_finite
from kaldi_stab.corpus.tokens import MOST_FRAMES, STATES, Tokens, thirds
from kaldi_stab.jobs.runner import Runner
from kaldi_stab.jobs.store import Arrays
from kaldi_stab.ragged import batch_bounds, offsets_of, ranges

_PART_FRAMES = 180_000
_BATCH_FRAMES = 30_000


@dataclass(frozen=True)
class SpeechPart:
    """What one task reads. It can be pickled, and holds all that its frames depend on."""

    rows: np.ndarray  # (n,) corpus rows
    stored: Stored
    speaker_means: list[np.ndarray]  # (n,) of (stored_dim,)
    tokens: Tokens  # as in Speech
    front_end: FrontEnd

    def components(self) -> Iterator[Speech]:
        """A few utterances at a time, as principal components. One utterance's stored frames are held at once."""
        pairs = zip(self.stored.matrices(), self.speaker_means, strict=True)
        lengths = self.stored.num_frames * self.front_end.repeats
        for first, last in batch_bounds(lengths, _BATCH_FRAMES):
            with np.errstate(all="ignore"):
                projected = [self.front_end.project(*pair) for pair in islice(pairs, last - first)]
            frames = np.concatenate(projected, dtype=np.float32)
            if not np.isfinite(frames).all():
                bad = next(place for place, own in enumerate(projected) if not np.isfinite(own).all())
                raise not_finite(self.stored.scp, self.stored.utts[first + bad])
            tokens = self.tokens.take(np.arange(first, last))
            yield Speech(self.rows[first:last], frames, offsets_of(lengths[first:last]), tokens)

    def batches(self) -> Iterator[Speech]:
        """A few utterances at a time, as the model scores them."""
        return map(self.front_end.apply, self.components())


def speech_parts(corpus: Corpus, rows: np.ndarray, front_end: FrontEnd) -> list[SpeechPart]:
    """The rows, in the order given, in parts of about half an hour."""
    parts = []
    for first, last in batch_bounds(corpus.num_frames[rows] * front_end.repeats, _PART_FRAMES):
        own = rows[first:last]
        utts = [corpus.utts[row] for row in own.tolist()]
        tokens = model_tokens(corpus, own, front_end.repeats)
        stored, means = corpus.features.stored(utts), corpus.features.speaker_means(utts)
        parts.append(SpeechPart(own, stored, means, tokens, front_end))
    return parts


def read_components(
    corpus: Corpus, rows: np.ndarray, front_end: FrontEnd, runner: Runner, most_frames: int | None = None
) -> Speech:
    """The rows in memory, as principal components: 20 to 90 MB an hour. `FrontEnd.apply` takes them from there.

    With `most_frames`, a longer utterance is cut off there, and loses its tokens.
    """
    lengths = corpus.num_frames[rows] * front_end.repeats
    kept = lengths.clip(max=most_frames or lengths.max())
    tasks = [(part, int(kept.max())) for part in speech_parts(corpus, rows, front_end)]
    frames = np.concatenate([result["frames"] for result in runner.map("Reading a sample", _read_part, tasks)])
    tokens = model_tokens(corpus, rows, front_end.repeats)
    return Speech(rows, frames, offsets_of(kept), tokens.where(np.repeat(kept == lengths, tokens.counts)))


def sample_rows(
    corpus: Corpus, seconds: float, seed: int = 0, among: np.ndarray | None = None, most_seconds: float = np.inf
) -> np.ndarray:
    """Sorted rows, drawn at random until they last this long. None counts as longer than `most_seconds`."""
    order = np.random.default_rng(seed).permutation(np.arange(len(corpus.utts)) if among is None else among)
    count = np.searchsorted(corpus.seconds[order].clip(max=most_seconds).cumsum(), seconds) + 1
    return np.sort(order[:count])


def fit_front_end(corpus: Corpus) -> FrontEnd:
    """It has no LDA yet."""
    features = corpus.features
    axes, variances = features.principal_axes(kept_components(features.stored_static_dim))
    projection = (axes / np.sqrt(variances)).astype(np.float32)
    return FrontEnd(features.stored_dim, corpus.data.frame_shift, projection, plain_transform(len(variances)))


def model_tokens(corpus: Corpus, rows: np.ndarray, repeats: int = 1) -> Tokens:
    """The rows' alignment in the model's phones and frames. Any gap in it becomes a pause."""
    _, model_phone = model_phones(corpus.phones, corpus.is_speech)
    tokens = corpus.tokens.take(rows)
    tokens = replace(tokens, phone=model_phone[tokens.phone])
    if repeats > 1:
        lengths = np.minimum(tokens.length * repeats, MOST_FRAMES)
        tokens = replace(tokens, start=tokens.start * repeats, state_frames=thirds(lengths))
    return _with_pauses(tokens, corpus.num_frames[rows] * repeats)


def _with_pauses(tokens: Tokens, num_frames: np.ndarray) -> Tokens:
    # A gap can lie before each token and after an utterance's last, so each utterance has one more place than tokens.
    utterance = np.repeat(np.arange(len(num_frames)), tokens.counts + 1)
    gap_start = np.insert(tokens.start + tokens.length, tokens.offsets[:-1], 0)
    gap_end = np.insert(tokens.start, tokens.offsets[1:], num_frames)
    gaps = np.flatnonzero((gap_end - gap_start >= STATES) & (tokens.counts[utterance] > 0))
    if not len(gaps):
        return tokens
    before = gaps - utterance[gaps]
    lengths = np.minimum(gap_end[gaps] - gap_start[gaps], MOST_FRAMES)
    return Tokens(
        offsets_of(tokens.counts + np.bincount(utterance[gaps], minlength=len(num_frames))),
        np.insert(tokens.phone, before, PAUSE),
        np.insert(tokens.start, before, gap_start[gaps]),
        np.insert(tokens.state_frames, before, thirds(lengths), axis=0),
    )


def _read_part(task: tuple[SpeechPart, int]) -> Arrays:
    part, most_frames = task
    kept = (
        batch.frames[ranges(batch.offsets[:-1], batch.lengths.clip(max=most_frames))] for batch in part.components()
    )
    return {"frames": np.concatenate(list(kept))}
