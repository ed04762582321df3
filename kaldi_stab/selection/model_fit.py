"""The term of a subset's value that serves GMMs: how near its Gaussians would come to their target statistics.

    Σ reward × count  -  Σ weight × (|residual|² + EMPTY) / (count + PRIOR_FRAMES)²

Both sums run over Gaussians. A residual is the subset's standardised statistics less its count times the target.
docs/method-selection.md explains the rest.
"""

from dataclasses import dataclass
from functools import reduce
from itertools import chain, groupby
from operator import iadd, itemgetter
from typing import NamedTuple, Self

import numpy as np

from kaldi_stab.acoustic.front_end import DIM
from kaldi_stab.acoustic.model import AcousticModel
from kaldi_stab.acoustic.phone_set import FIRST_SPEECH_PHONE
from kaldi_stab.acoustic.reading import SpeechPart, speech_parts
from kaldi_stab.acoustic.scoring import WIDTH
from kaldi_stab.compiled import compiled
from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.corpus.tokens import STATES
from kaldi_stab.jobs.runner import Runner
from kaldi_stab.jobs.store import Arrays
from kaldi_stab.ragged import batch_bounds, offsets_of
from kaldi_stab.selection.candidates import Candidates
from kaldi_stab.selection.search import ADD
from kaldi_stab.selection.survey import Survey, scales_of, standardise, utterance_statistics

PRIOR_FRAMES = 15.0
EMPTY = PRIOR_FRAMES**2 * DIM / 2  # what a Gaussian with no frames costs
_CONFUSION_SHARE = 0.7  # of the weights; the rest follows the frames of speech
_LEAST_CONFUSION = 0.5  # a frame: a recogniser that hardly errs has a gradient of noise, which should count for little
_LEAST_WEIGHT = 0.25  # of the mean, so that a rare phone is still sought
_MBR_STEP = 6.0  # for means and variances
_MIXTURE_WEIGHT_REWARD = 18.0
_TASK_FRAMES = 120_000


@dataclass(frozen=True)
class Aim:
    weight: np.ndarray  # (Gaussians,)
    step: np.ndarray  # (Gaussians, WIDTH) along the MBR gradient
    target: np.ndarray  # (Gaussians, WIDTH) float32: the mean statistics of a frame, plus the step
    reward: np.ndarray  # (Gaussians,) for each frame

    @classmethod
    def for_subset(cls, survey: Survey, frames: float) -> Self:
        counts, pdf = survey.statistics[:, 0].astype(float), survey.model.pdf_of_gaussian
        speech = counts * (pdf >= STATES * FIRST_SPEECH_PHONE)
        confusion = max(survey.confusion.sum(), _LEAST_CONFUSION * counts.sum())
        weight = (1 - _CONFUSION_SHARE) * speech / max(speech.sum(), 1)
        weight += _CONFUSION_SHARE * survey.confusion / confusion
        weight = weight.clip(_LEAST_WEIGHT * weight.mean() + 1e-9)
        # About what a random subset costs. Dividing by it puts this term on the scale of the others.
        ordinary_cost = 100 * len(weight) * weight.sum() / frames
        # A larger subset has less freedom to differ from the corpus, so it takes a shorter step.
        step_size = min(ordinary_cost, 1)

        mean = survey.statistics / counts.clip(1)[:, None]
        by_log_weight = survey.mbr_statistics[:, 0] / confusion
        by_parameters = survey.mbr_statistics / confusion - by_log_weight[:, None] * mean
        step = _MBR_STEP * step_size * by_parameters / weight[:, None]
        target = (mean + step).astype(np.float32)
        target[:, 0], step[:, 0] = 1, 0  # so that a residual has no count

        # A frame raises its Gaussian's mixture weight, at the expense of the pdf's other Gaussians.
        gain = by_log_weight / (frames * counts / counts.sum() + PRIOR_FRAMES)
        gain -= (np.bincount(pdf, gain * counts) / np.bincount(pdf, counts).clip(1))[pdf]
        reward = _MIXTURE_WEIGHT_REWARD * step_size * gain

        return cls(weight / ordinary_cost, step, target, reward / ordinary_cost)


class Entries(NamedTuple):
    """One for each item and each Gaussian that it visits."""

    offsets: np.ndarray  # (items + 1,)
    gaussian: np.ndarray  # (entries,)
    frames: np.ndarray  # (entries,)
    residual: np.ndarray  # (entries, WIDTH)
    square: np.ndarray  # (entries,) |residual|²


class ModelFit:
    def __init__(
        self, corpus: Corpus, survey: Survey, candidates: Candidates, kept: np.ndarray, seconds: float, runner: Runner
    ) -> None:
        """`kept` are the rows that the subset holds already, and `seconds` is how long it will be."""
        self.aim = aim = Aim.for_subset(survey, seconds / survey.front_end.frame_shift)
        rows = np.concatenate([candidates.offered, kept])
        item = np.concatenate([candidates.item_of[candidates.offered], len(candidates) + np.arange(len(kept))])
        self._entries = _read_entries(corpus, rows, item, survey, aim.target, runner)
        self._residual = (-PRIOR_FRAMES * aim.step).astype(np.float32)
        self._square = np.square(self._residual, dtype=float).sum(axis=1) + EMPTY
        self._count = np.full(len(aim.weight), PRIOR_FRAMES)
        for held in range(len(candidates), len(candidates) + len(kept)):
            self.move(held, ADD)

    def gains(self, items: np.ndarray, sign: int) -> np.ndarray:
        subset = self._residual, self._square, self._count
        return _gains(items, sign, self.aim.weight, self.aim.reward, *self._entries, *subset)

    def move(self, item: int, sign: int) -> None:
        entries = self._entries
        own = slice(entries.offsets[item], entries.offsets[item + 1])
        subset = self._residual, self._square, self._count
        _move(sign, entries.gaussian[own], entries.frames[own], entries.residual[own], *subset)


def _read_entries(
    corpus: Corpus, rows: np.ndarray, item: np.ndarray, survey: Survey, target: np.ndarray, runner: Runner
) -> Entries:
    """`item` (rows,) counts up from 0."""
    item_frames = np.bincount(item, corpus.num_frames[rows] * survey.front_end.repeats).astype(np.int64)
    tasks = []
    for first, last in batch_bounds(item_frames, _TASK_FRAMES):
        own = slice(*item.searchsorted([first, last]))
        tasks.append((speech_parts(corpus, rows[own], survey.front_end), item[own], survey.model, target))
    # Pages that are never written take no memory, and each task's result is freed as soon as it is copied.
    residual = np.empty((item_frames.clip(max=len(target)).sum(), WIDTH), np.float32)
    parts, done = [], 0
    for part in runner.map("Reading the shortlist", _entries_of_items, tasks):
        size = len(part["count"])
        residual[done : done + size] = part.pop("residual")
        done += size
        parts.append(part)
    joined = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return Entries(offsets_of(joined["sizes"]), joined["gaussian"], joined["count"], residual[:done], joined["square"])


def _entries_of_items(task: tuple[list[SpeechPart], np.ndarray, AcousticModel, np.ndarray]) -> Arrays:
    parts, item, model, target = task
    batches = chain.from_iterable(part.batches() for part in parts)
    utterances = chain.from_iterable(utterance_statistics(model, speech) for speech in batches)
    means, scales = scales_of(model)
    gaussians, counts, residuals = [], [], []
    for _, own in groupby(zip(item.tolist(), utterances, strict=True), itemgetter(0)):
        total = reduce(iadd, (statistics for _, statistics in own))
        visited = np.flatnonzero(total[:, 0])
        residual = standardise(total, visited, means, scales)
        residual -= residual[:, :1] * target[visited]
        gaussians.append(visited)
        counts.append(total[visited, 0])
        residuals.append(residual)
    residual = np.concatenate(residuals)
    return {
        "sizes": np.array(list(map(len, gaussians))),
        "gaussian": np.concatenate(gaussians, dtype=np.int32),
        "count": np.concatenate(counts),
        "residual": residual,
        "square": np.einsum("ew,ew->e", residual, residual),
    }


@compiled(fastmath=True)
def _gains(
    items: np.ndarray,
    sign: int,
    weight: np.ndarray,
    reward: np.ndarray,
    offsets: np.ndarray,
    gaussian: np.ndarray,
    count: np.ndarray,
    residual: np.ndarray,
    square: np.ndarray,
    subset_residual: np.ndarray,
    subset_square: np.ndarray,
    subset_count: np.ndarray,
) -> np.ndarray:
    gains = np.zeros(len(items))
    cost = subset_square / subset_count**2
    for place, item in enumerate(items):
        gain = 0.0
        for entry in range(offsets[item], offsets[item + 1]):
            k, product = gaussian[entry], np.float32(0)
            for d in range(WIDTH):
                product += subset_residual[k, d] * residual[entry, d]
            new_square = subset_square[k] + 2 * sign * product + square[entry]
            new_count = subset_count[k] + sign * count[entry]
            gain += weight[k] * (cost[k] - new_square / new_count**2) + sign * count[entry] * reward[k]
        gains[place] = gain
    return gains


@compiled(fastmath=True)
def _move(
    sign: int,
    gaussian: np.ndarray,
    count: np.ndarray,
    residual: np.ndarray,
    subset_residual: np.ndarray,
    subset_square: np.ndarray,
    subset_count: np.ndarray,
) -> None:
    for entry, k in enumerate(gaussian):
        square = np.float32(0)
        for d in range(WIDTH):
            subset_residual[k, d] += np.float32(sign) * residual[entry, d]
            square += subset_residual[k, d] * subset_residual[k, d]
        subset_square[k] = square + EMPTY
        subset_count[k] += sign * count[entry]
