"""A part of a corpus that one task reads. It can be pickled, and holds all that its frames depend on."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np

from kaldi_stab.corpus.tokens import Tokens
from kaldi_stab.errors import InputError
from kaldi_stab.features.pipeline import Adaptation, Pipeline
from kaldi_stab.formats.kaldi.ark import MatrixReader
from kaldi_stab.ragged import batch_bounds, offsets_of

SHARD_FRAMES = 360_000
_BATCH_FRAMES = 8_192


@dataclass(frozen=True)
class Stored:
    """Some utterances' features as they are on disk."""

    scp: Path
    utts: list[str]
    entries: list[str]
    num_frames: np.ndarray
    dim: int
    stamps: list[object]  # of the archives, so that a saved result does not outlive them

    def matrices(self) -> Iterator[np.ndarray]:
        with MatrixReader(self.scp) as reader:
            for utt, entry, frames in zip(self.utts, self.entries, self.num_frames.tolist(), strict=True):
                matrix = reader.read(utt, entry)
                if len(matrix) != frames:
                    raise InputError(
                        f"{self.scp}: {utt} has {len(matrix)} frames, but utt2num_frames says {frames}. "
                        "Make both again: one of them is stale."
                    )
                check_dimension(self.scp, utt, matrix, self.dim)
                yield matrix


def check_dimension(scp: Path, utt: str, matrix: np.ndarray, dim: int) -> None:
    if matrix.shape[1] != dim:
        raise InputError(
            f"{scp}: {utt} has features of dimension {matrix.shape[1]}, but others have {dim}. "
            "Make them all with one configuration."
        )


def not_finite(scp: Path, utt: str) -> InputError:
    return InputError(f"{scp}: the features of {utt} hold NaN or infinity. Make them again, or remove the utterance.")


@dataclass(frozen=True)
class Batch:
    """A few whole utterances, small enough to stay in the processor's cache."""

    rows: np.ndarray  # (n,) corpus rows
    frames: np.ndarray  # (T, D) float32, after the pipeline
    offsets: np.ndarray  # (n + 1,) into frames
    tokens: Tokens  # with `start` counted in frames


@dataclass(frozen=True)
class Shard:
    rows: np.ndarray  # (n,) corpus rows
    tokens: Tokens
    stored: Stored
    pipeline: Pipeline
    adaptations: list[Adaptation]  # (n,)

    def batches(self) -> Iterator[Batch]:
        matrices = self.stored.matrices()
        for first, last in batch_bounds(self.stored.num_frames, _BATCH_FRAMES):
            offsets = offsets_of(self.stored.num_frames[first:last])
            # One copy that keeps the interpreter: numpy would hand it to another thread for every utterance.
            joined = bytearray().join(np.ascontiguousarray(m, np.float32).data for m in islice(matrices, last - first))
            stored = np.frombuffer(joined, np.float32).reshape(-1, self.stored.dim)
            frames, bad = self.pipeline.apply(stored, offsets, self.adaptations[first:last])
            if bad >= 0:
                raise not_finite(self.stored.scp, self.stored.utts[first + bad])
            tokens = self.tokens.take(np.arange(first, last))
            tokens = replace(tokens, start=tokens.start + np.repeat(offsets[:-1].astype(np.int32), tokens.counts))
            yield Batch(self.rows[first:last], frames, offsets, tokens)
