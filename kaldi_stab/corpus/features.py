"""A data directory's features: their pipeline and each speaker's statistics, worked out when first needed."""

import math
import uuid
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from kaldi_stab.corpus.shard import SHARD_FRAMES, Stored, check_dimension, not_finite
from kaldi_stab.errors import InputError
from kaldi_stab.features.cmvn import cmvn_statistics
from kaldi_stab.features.pipeline import CEPSTRA, MOST_CEPSTRA, Adaptation, FeatureMode, Pipeline, choose_pipeline
from kaldi_stab.features.principal_axes import principal_axes
from kaldi_stab.formats.kaldi.ark import Location, MatrixReader, read_ark
from kaldi_stab.formats.kaldi.data_dir import DataDir
from kaldi_stab.formats.kaldi.experiment import find_model_dir, job_files
from kaldi_stab.formats.text import read_text
from kaldi_stab.jobs.runner import Runner
from kaldi_stab.jobs.store import Arrays
from kaldi_stab.ragged import batch_bounds

_PROBED_UTTERANCES = 5
_PCA_FRAMES = 50_000
_PCA_UTTERANCE_FRAMES = 5_000
_VARIANCE_FLOOR = 1e-20  # Kaldi's
# C0 is over four times the log energy. Gain moves only the mean of either, and noise mostly its spread.
_MOST_ENERGY_RATIO = 2


class Features:
    """`ali` and `transform_dir` may be Kaldi experiment directories, whose options and transforms then apply.

    Wide features take their principal axes from `like`, if its are as wide, so that the two can be compared.
    """

    def __init__(
        self,
        data: DataDir,
        mode: FeatureMode,
        ali: Path | None,
        runner: Runner,
        transform_dir: Path | None = None,
        like: "Features | None" = None,
    ) -> None:
        self._data, self._mode, self._runner, self._like = data, mode, runner, like
        folders = [folder for folder in (transform_dir, ali) if folder and folder.is_dir()]
        self._transform_dir = folders[0] if folders else None
        self._model = next(filter(None, map(find_model_dir, folders)), self._transform_dir)
        self._scp = data.file("feats.scp")

    @property
    def used(self) -> bool:
        return "_kaldi_pipeline" in vars(self)

    @cached_property
    def pipeline(self) -> Pipeline:
        pipeline = self._kaldi_pipeline
        if self._like is not None and self._like.stored_dim == self.stored_dim:
            self.check_same_energy(self._like.first_column, self._like._data.path)
        if self._mode != "delta" or pipeline.static_dim <= MOST_CEPSTRA:
            return pipeline
        is_alike = self._like is not None and self._like.stored_static_dim == self.stored_static_dim
        leader = self._like if self._like and is_alike else self
        axes, _ = leader.principal_axes(CEPSTRA)
        return pipeline.with_principal_axes(axes)

    @property
    def stored_dim(self) -> int:
        return self._kaldi_pipeline.stored_dim

    @property
    def stored_static_dim(self) -> int:
        """The stored columns that come before any stored deltas."""
        pipeline = self._kaldi_pipeline
        return pipeline.static_dim if pipeline.lda is None else pipeline.stored_dim

    def principal_axes(self, most: int) -> tuple[np.ndarray, np.ndarray]:
        """Of the stored static columns, less each speaker's mean: (columns, K) axes and (K,) variances."""
        axes, variances = principal_axes(self._covariance, most)
        if not len(variances):
            raise InputError(f"The features of {self._scp} never change. Check the audio, and make them again.")
        return axes, variances

    def speaker_means(self, utts: Sequence[str]) -> list[np.ndarray]:
        """Of each one's speaker, whether or not the pipeline subtracts them."""
        return [self._moments[self._data.utt2spk[utt]][0] for utt in utts]

    def check_same_energy(self, first_column: np.ndarray, whose: Path) -> None:
        """Kaldi's default puts the log energy in the first column, and most recipes put C0 there."""
        ours = self.first_column
        is_larger = (ours > _MOST_ENERGY_RATIO * first_column).all()
        if is_larger or (first_column > _MOST_ENERGY_RATIO * ours).all():
            raise InputError(
                f"The features of {whose} and {self._data.path} cannot be compared: the first column is several "
                f"times larger in {self._data.path if is_larger else whose}, as when only that has --use-energy=false. "
                "Make both with one configuration, by steps/make_mfcc.sh or kaldi-stab import-audio --mfcc-config."
            )

    @cached_property
    def first_column(self) -> np.ndarray:
        """(2,) the size of its mean, and its standard deviation, for the median speaker."""
        return np.median([(abs(mean[0]), math.sqrt(variance[0])) for mean, variance in self._moments.values()], axis=0)

    @cached_property
    def _kaldi_pipeline(self) -> Pipeline:
        utts = self._utts[:: math.ceil(len(self._utts) / _PROBED_UTTERANCES)]
        with MatrixReader(self._scp) as reader:
            probes = {utt: matrix for utt in utts if len(matrix := reader.read(utt, self._entries[utt]))}
        if not probes:
            raise InputError(f"{self._scp}: {utts[0]} and others have no frames. Make the features again.")
        dim = next(iter(probes.values())).shape[1]
        for utt, matrix in probes.items():
            check_dimension(self._scp, utt, matrix, dim)
            if not np.isfinite(matrix).all():
                raise not_finite(self._scp, utt)
        kind = self._data.file("feature_kind")
        known_deltas = kind.is_file() and "D" in read_text(kind).strip().upper().split("_")
        return choose_pipeline(self._mode, self._model, np.concatenate(list(probes.values())), known_deltas)

    def stored(self, utts: list[str]) -> Stored:
        entries = [self._entries[utt] for utt in utts]
        sources = sorted({Location.parse(entry).source for entry in entries})
        num_frames = np.array([self._data.num_frames[utt] for utt in utts])
        return Stored(self._scp, utts, entries, num_frames, self.stored_dim, list(map(_stamp, sources)))

    def adaptations(self, utts: Sequence[str]) -> list[Adaptation]:
        return [self._adaptations[self._data.utt2spk[utt]] for utt in utts]

    @cached_property
    def _utts(self) -> list[str]:
        """Those that have frames, sorted."""
        return sorted(utt for utt, frames in self._data.num_frames.items() if frames > 0)

    @cached_property
    def _entries(self) -> dict[str, str]:
        return self._data.require("feats.scp", self._data.utt2spk)

    @cached_property
    def _speakers(self) -> list[str]:
        return sorted({self._data.utt2spk[utt] for utt in self._utts})

    @cached_property
    def _moments(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """Each speaker's mean and variance."""
        speakers = self._speakers
        statistics = self._read_cmvn(speakers) if self._data.table("cmvn.scp") else self._compute_cmvn(speakers)
        averages = statistics[:, :, :-1] / statistics[:, :1, -1:].clip(min=1)
        means = averages[:, 0]
        variances = np.maximum(averages[:, 1] - means**2, _VARIANCE_FLOOR)
        return dict(zip(speakers, zip(means.astype(np.float32), variances, strict=True), strict=True))

    @cached_property
    def _covariance(self) -> np.ndarray:
        """From a fixed sample of the utterances."""
        order = np.random.default_rng(0).permutation(len(self._utts))
        frames = np.array([self._data.num_frames[utt] for utt in self._utts])[order].clip(max=_PCA_UTTERANCE_FRAMES)
        utts = sorted(self._utts[row] for row in order[: np.searchsorted(frames.cumsum(), _PCA_FRAMES) + 1].tolist())
        static = self.stored_static_dim
        scatter, count = np.zeros((static, static)), 0
        for utt, matrix, mean in zip(utts, self.stored(utts).matrices(), self.speaker_means(utts), strict=True):
            step = 1 + len(matrix) // _PCA_UTTERANCE_FRAMES
            centred = matrix[::step, :static] - mean[:static]
            if not np.isfinite(centred).all():
                raise not_finite(self._scp, utt)
            scatter += centred.T @ centred
            count += len(centred)
        return scatter / count

    @cached_property
    def _adaptations(self) -> dict[str, Adaptation]:
        speakers, pipeline = self._speakers, self._kaldi_pipeline
        shape = len(speakers), pipeline.stored_dim
        mean, scale = np.zeros(shape, np.float32), np.ones(shape, np.float32)
        if pipeline.norm_means:
            mean[:] = [self._moments[speaker][0] for speaker in speakers]
            if pipeline.norm_vars:
                scale[:] = [self._moments[speaker][1] ** -0.5 for speaker in speakers]
            mean[:, list(pipeline.skip_dims)] = 0
            scale[:, list(pipeline.skip_dims)] = 1
        fmllr = self._read_fmllr(speakers) if pipeline.fmllr else {}
        return {name: Adaptation(mean[s], scale[s], fmllr.get(name)) for s, name in enumerate(speakers)}

    def _read_cmvn(self, speakers: list[str]) -> np.ndarray:
        path, entries = self._data.file("cmvn.scp"), self._data.require("cmvn.scp", speakers)
        with MatrixReader(path) as reader:
            matrices = [reader.read(speaker, entries[speaker]) for speaker in speakers]
        dim = self.stored_dim
        for speaker, matrix in zip(speakers, matrices, strict=True):
            if matrix.shape != (2, dim + 1) or not np.isfinite(matrix).all() or matrix[0, -1] < 1:
                raise InputError(
                    f"{path}: the statistics of {speaker} hold NaN, are empty, or are not for features of dimension "
                    f"{dim}. Check the features, then run steps/compute_cmvn_stats.sh again."
                )
        return np.array(matrices, np.float64)

    def _compute_cmvn(self, speakers: list[str]) -> np.ndarray:
        utts = self._utts
        sizes = np.array([self._data.num_frames[utt] for utt in utts])
        parts = [self.stored(utts[first:last]) for first, last in batch_bounds(sizes, SHARD_FRAMES)]
        index = {speaker: s for s, speaker in enumerate(speakers)}
        totals = np.zeros((len(speakers), 2, self.stored_dim + 1))
        for part, result in zip(parts, self._runner.map("Speaker means", _cmvn_of_part, parts), strict=True):
            np.add.at(totals, [index[self._data.utt2spk[utt]] for utt in part.utts], result["statistics"])
        return totals

    def _read_fmllr(self, speakers: list[str]) -> dict[str, np.ndarray]:
        folder = self._transform_dir
        transforms: dict[str, np.ndarray] = {}
        for path in job_files(folder, "trans") if folder else []:
            for speaker, matrix in read_ark(path):
                if speaker in transforms:
                    raise InputError(
                        f"{path} holds a second transform for {speaker}, so some trans.* are stale. "
                        f"Remove those, or write the number of jobs in {path.parent / 'num_jobs'}."
                    )
                transforms[speaker] = matrix.astype(np.float32)
        dim = self.pipeline.dim
        for speaker in speakers:
            if speaker not in transforms or transforms[speaker].shape != (dim, dim + 1):
                raise InputError(
                    f"{folder}/trans.* has no fMLLR transform of dimension {dim} for {speaker}. "
                    "Align this data with steps/align_fmllr.sh, or leave --features out."
                )
        return transforms


def _cmvn_of_part(part: Stored) -> Arrays:
    statistics = np.array([cmvn_statistics(matrix) for matrix in part.matrices()])
    finite = np.isfinite(statistics).all(axis=(1, 2))
    if not finite.all():
        raise not_finite(part.scp, part.utts[finite.argmin()])
    return {"statistics": statistics}


def _stamp(source: str) -> object:
    """Changes when the source does. A pipe's inputs are unknown, so what was read from one is never reused."""
    if source.endswith("|") or not Path(source).is_file():
        return uuid.uuid4().hex
    status = Path(source).stat()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
