"""What is done to stored features before they are analysed."""

import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Self, get_args

import numpy as np

from kaldi_stab.errors import InputError
from kaldi_stab.features.deltas import count_static, delta_filters, normalise_and_filter
from kaldi_stab.formats.kaldi.ark import MatrixReader
from kaldi_stab.formats.kaldi.options import apply_options, read_saved_options

FeatureMode = Literal["delta", "raw", "lda", "fmllr"]
CEPSTRA = 13
MOST_CEPSTRA = 20  # wider features are filterbanks or embeddings, whose columns are correlated
_MOST_CONTEXT = 99  # frames in a window, and orders of deltas


@dataclass(frozen=True)
class Adaptation:
    """One Kaldi speaker's part of the pipeline."""

    mean: np.ndarray  # (stored,) float32
    scale: np.ndarray  # (stored,) float32
    fmllr: np.ndarray | None = None  # (D, D + 1)


@dataclass(frozen=True)
class Pipeline:
    """Two pipelines are equal when they give features that can be compared."""

    stored_dim: int
    static_dim: int  # the columns of the result that come before its deltas
    norm_means: bool = False
    norm_vars: bool = False
    skip_dims: tuple[int, ...] = ()  # the stored columns that are not normalised
    delta_order: int = 0
    delta_window: int = 2
    splice: tuple[int, int] = (0, 0)
    lda_checksum: int = 0
    fmllr: bool = False
    axes_checksum: int = 0
    lda: np.ndarray | None = field(default=None, compare=False)
    axes: np.ndarray | None = field(default=None, compare=False)  # (stored static columns, static_dim), before deltas

    @property
    def dim(self) -> int:
        if self.lda is not None:
            return len(self.lda)
        return (self.stored_dim if self.axes is None else self.static_dim) * (self.delta_order + 1)

    def with_principal_axes(self, axes: np.ndarray) -> Self:
        """Deltas are taken of the principal components, in place of any that are stored."""
        axes = np.ascontiguousarray(axes, np.float32)
        checksum = zlib.crc32(axes.tobytes())
        order = self.delta_order or 2
        return replace(self, static_dim=axes.shape[1], delta_order=order, axes=axes, axes_checksum=checksum)

    def __str__(self) -> str:
        steps = {
            f"{self.stored_dim} stored coefficients": True,
            "which include deltas": self.lda is None and self.axes is None and self.static_dim < self.stored_dim,
            f"per-speaker mean {'and variance normalisation' if self.norm_vars else 'subtraction'}": self.norm_means,
            f"except in columns {':'.join(map(str, self.skip_dims))}": self.skip_dims,
            f"their first {self.static_dim} principal components": self.axes is not None,
            f"deltas of order {self.delta_order} and window {self.delta_window}": self.delta_order,
            f"splicing -{self.splice[0]}/+{self.splice[1]} and LDA (CRC {self.lda_checksum:08x})": self.lda is not None,
            "fMLLR": self.fmllr,
        }
        return f"{', '.join(step for step, applies in steps.items() if applies)}: {self.dim} dimensions"

    def apply(self, stored: np.ndarray, offsets: np.ndarray, speakers: Sequence[Adaptation]) -> tuple[np.ndarray, int]:
        """Utterances end to end (T, stored_dim) to (T, dim), and the first whose values are not finite, or -1."""
        means, scales = np.array([s.mean for s in speakers]), np.array([s.scale for s in speakers])
        if self.axes is not None:
            stored = _project(self.axes, np.split(stored, offsets[1:-1]), means, scales)
            means = np.zeros((len(speakers), self.static_dim), np.float32)
            scales = np.ones_like(means)
        filters = delta_filters(self.delta_order, self.delta_window)
        frames, bad = normalise_and_filter(stored, offsets, means, scales, filters)
        if bad >= 0 or (self.lda is None and not self.fmllr):
            return frames, bad
        return np.concatenate(list(map(self._transform, np.split(frames, offsets[1:-1]), speakers))), bad

    def _transform(self, frames: np.ndarray, speaker: Adaptation) -> np.ndarray:
        if self.lda is not None:
            neighbours = np.arange(len(frames))[:, None] + np.arange(-self.splice[0], self.splice[1] + 1)
            frames = _affine(self.lda, frames.take(neighbours, axis=0, mode="clip").reshape(len(frames), -1))
        return frames if speaker.fmllr is None else _affine(speaker.fmllr, frames)


def _project(axes: np.ndarray, utterances: list[np.ndarray], means: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """Normalises and projects in one product, so that wide frames are never copied."""
    static, projected = len(axes), []
    for frames, mean, scale in zip(utterances, means, scales, strict=True):
        scaled_axes = scale[:static, None] * axes
        with np.errstate(all="ignore"):  # values that are not finite are reported by the caller
            projected.append(frames[:, :static] @ scaled_axes - mean[:static] @ scaled_axes)
    return np.concatenate(projected)


def _affine(matrix: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """As transform-feats: a column beyond the frames' dimension is an offset."""
    dim = frames.shape[1]
    return frames @ matrix[:, :dim].T + matrix[:, dim:].sum(axis=1)


def choose_pipeline(mode: FeatureMode, model: Path | None, probe: np.ndarray, known_deltas: bool) -> Pipeline:
    """The pipeline of the experiment directory `model`, for features of which `probe` (T, D) is a sample."""
    if mode not in get_args(FeatureMode):
        raise InputError(f"--features is {mode!r}. Give one of {', '.join(get_args(FeatureMode))}.")
    stored = probe.shape[1]
    pipeline = Pipeline(stored, count_static(probe))
    if mode == "raw":
        return pipeline
    pipeline = replace(_with_cmvn(pipeline, model), fmllr=mode == "fmllr")
    if mode != "delta":
        if model is None:
            raise InputError(f"--features {mode} needs a Kaldi alignment directory as ALI, or --transform-dir.")
        if mode == "lda" or (model / "final.mat").is_file():
            return _with_lda(pipeline, model)
    if known_deltas or pipeline.static_dim < stored:
        return pipeline
    deltas = _read_context(model, "delta_opts", {"delta-order": 2, "delta-window": 2})
    if not deltas["delta-window"]:
        raise InputError(f"{model}/delta_opts: --delta-window is 0. Give a positive window.")
    return replace(pipeline, delta_order=deltas["delta-order"], delta_window=deltas["delta-window"])


def _read_options(model: Path | None, name: str, defaults: dict[str, Any]) -> dict[str, Any]:
    return apply_options(read_saved_options(model / name) if model else [], defaults)


def _read_context(model: Path | None, name: str, defaults: dict[str, int]) -> dict[str, int]:
    options = _read_options(model, name, defaults)
    for option, value in options.items():
        if not 0 <= value <= _MOST_CONTEXT:
            raise InputError(f"{model}/{name}: --{option} is {value}. Give a number from 0 to {_MOST_CONTEXT}.")
    return options


def _with_cmvn(pipeline: Pipeline, model: Path | None) -> Pipeline:
    options = _read_options(model, "cmvn_opts", {"norm-means": True, "norm-vars": False, "skip-dims": ""})
    if not options["norm-means"]:
        if options["norm-vars"]:
            raise InputError(f"{model}/cmvn_opts: --norm-vars=true needs --norm-means=true, as in apply-cmvn.")
        return pipeline
    columns = options["skip-dims"].split(":") if options["skip-dims"] else []
    if not all(re.fullmatch(r"[0-9]{1,6}", column) and int(column) < pipeline.stored_dim for column in columns):
        raise InputError(
            f"{model}/cmvn_opts: --skip-dims is {options['skip-dims']}. "
            f"Give columns from 0 to {pipeline.stored_dim - 1}, with colons between them."
        )
    skip_dims = tuple(sorted({int(column) for column in columns}))
    return replace(pipeline, norm_means=True, norm_vars=options["norm-vars"], skip_dims=skip_dims)


def _with_lda(pipeline: Pipeline, model: Path) -> Pipeline:
    path = model / "final.mat"
    if not path.is_file():
        raise InputError(f"{path} does not exist, so {model} has no LDA. Leave --features out.")
    context = _read_context(model, "splice_opts", {"left-context": 4, "right-context": 4})
    left, right = context["left-context"], context["right-context"]
    with MatrixReader(path) as reader:
        lda = reader.read("LDA", str(path)).astype(np.float32)
    if lda.shape[1] - pipeline.stored_dim * (left + right + 1) not in (0, 1):
        raise InputError(
            f"{path} takes {lda.shape[1]} values, but {left + right + 1} spliced frames have "
            f"{pipeline.stored_dim} each. Give the features that this model was trained on."
        )
    return replace(pipeline, static_dim=len(lda), splice=(left, right), lda=lda, lda_checksum=zlib.crc32(lda.tobytes()))
