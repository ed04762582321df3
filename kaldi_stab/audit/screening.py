"""Dead audio and second copies, from one quick pass over the stored features. It needs no transcripts."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from kaldi_stab.audit.basis import Basis, find_basis, finite_matrices, stored_rows
from kaldi_stab.audit.copies import Fingerprints, find_near_copies
from kaldi_stab.audit.groups import connected_groups, first_of_groups
from kaldi_stab.audit.sketch import BOX_SECONDS, sketch
from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.corpus.shard import SHARD_FRAMES, Stored
from kaldi_stab.jobs.runner import Runner
from kaldi_stab.jobs.store import Arrays
from kaldi_stab.ragged import batch_bounds

# Audio is dead if its liveliest second has less than this share of the liveliness that is usual in the corpus.
DEAD_LIVELINESS = 0.025
_WHOLE_SHARE = 0.9
_USUAL_QUANTILE = 0.75  # above the median, so that it holds when half of a corpus is dead


@dataclass(frozen=True)
class Screening:
    liveliness: np.ndarray  # (rows,) as a share of the usual; NaN if too short to tell
    original: np.ndarray  # (rows,) the row of which each is a second copy, or the row itself

    @property
    def dead(self) -> np.ndarray:
        """(rows,) bool: silence, zeros, steady noise, or no frames at all."""
        return self.liveliness < DEAD_LIVELINESS

    @property
    def is_copy(self) -> np.ndarray:
        return self.original != np.arange(len(self.original))


def screen(corpus: Corpus, runner: Runner, basis: Basis | None = None) -> Screening:
    """Copies that the data directory declares, such as speed-perturbed ones, are not second copies."""
    rows = np.flatnonzero(corpus.num_frames > 0)
    liveliness = np.zeros(len(corpus.utts))
    if not len(rows):
        return Screening(liveliness, np.arange(len(corpus.utts)))
    basis = basis or find_basis(corpus)
    tasks = [(stored, basis) for stored in stored_parts(corpus, rows)]
    found = join_parts(runner.map("Screening the audio", _sketch_part, tasks))
    liveliness[rows] = found["liveliness"]
    if (lively := liveliness[liveliness > 0]).size:
        liveliness /= np.quantile(lively, _USUAL_QUANTILE)

    # Dead recordings are all alike, and a declared copy is judged through the row that stands for it.
    compared = np.flatnonzero(~(liveliness[rows] < DEAD_LIVELINESS) & (corpus.source_of[rows] == rows))
    _, distinct, same = np.unique(found["checksums"][compared], return_index=True, return_inverse=True)
    identical = np.column_stack([rows[compared], rows[compared[distinct[same]]]])
    distinct = np.sort(compared[distinct])
    prints = Fingerprints(rows[distinct], found["anchors"][distinct], found["patches"][distinct])
    pairs = np.vstack([identical, find_near_copies(corpus, runner, basis, prints)])
    group_of = connected_groups(len(corpus.utts), pairs)
    return Screening(liveliness, first_of_groups(group_of, is_cut_short(corpus, group_of)))


def stored_parts(corpus: Corpus, rows: np.ndarray) -> list[Stored]:
    return [
        stored_rows(corpus, rows[first:last]) for first, last in batch_bounds(corpus.num_frames[rows], SHARD_FRAMES)
    ]


def join_parts(results: Iterable[Arrays]) -> Arrays:
    parts = list(results)
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _sketch_part(task: tuple[Stored, Basis]) -> Arrays:
    stored, basis = task
    box, sketches, checksums = basis.frames_in(BOX_SECONDS), [], []
    for matrix in finite_matrices(stored):
        liveliness, anchors, patches = sketch(matrix @ basis.axes, box)
        sketches.append((liveliness, anchors, patches))
        # Two checksums of 32 bits, since one would match by chance in a large corpus.
        checksums.append(zlib.crc32(matrix.data) << 32 | zlib.crc32(patches.data))
    liveliness, anchors, patches = map(np.array, zip(*sketches, strict=True))
    return {
        "liveliness": liveliness,
        "anchors": anchors,
        "patches": patches.astype(np.float16),
        "checksums": np.array(checksums, np.uint64),
    }


def is_cut_short(corpus: Corpus, group_of: np.ndarray) -> np.ndarray:
    """(rows,) whether each is clearly shorter than the longest of its group."""
    longest = first_of_groups(group_of, -corpus.num_frames)
    return corpus.num_frames < _WHOLE_SHARE * corpus.num_frames[longest]
