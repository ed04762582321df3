"""Kaldi alignment directories: ali.*.gz and final.mdl, read without Kaldi."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from kaldi_stab.errors import InputError
from kaldi_stab.formats.alignment import Alignment, Level, tidy
from kaldi_stab.formats.kaldi.data_dir import DEFAULT_FRAME_SHIFT, DataDir
from kaldi_stab.formats.kaldi.experiment import job_files, read_count
from kaldi_stab.formats.kaldi.int_ark import read_int_vectors
from kaldi_stab.formats.kaldi.transitions import Transitions, read_transitions
from kaldi_stab.notes import Notes
from kaldi_stab.ragged import offsets_of

ARCHIVE = re.compile(r"ali\.(\d+)(\.gz)?")


def read_kaldi_alignment(
    path: Path, data: DataDir | None, frame_shift: float | None, notes: Notes
) -> Iterator[Alignment]:
    """Phones, named by their numbers, and states. `path` is the directory or one of its archives.

    `frame_shift` is the seconds that one step of the alignment lasts. None takes it from `data` and the directory.
    """
    folder = path if path.is_dir() else path.parent
    if not (folder / "final.mdl").is_file():
        raise InputError(f"{folder} has no final.mdl. Copy in the model that made the alignments.")
    model = read_transitions(folder / "final.mdl")
    step = frame_shift
    for archive in job_files(path, "ali") if path.is_dir() else [path]:
        for keys, vectors in read_int_vectors(archive):
            lengths = [len(vector) for vector in vectors]
            step = step or _step(folder, model, data, dict(zip(keys, lengths, strict=True)), notes)
            ids = np.concatenate(vectors, dtype=np.intp)
            levels = _split(ids, offsets_of(lengths), model, step or DEFAULT_FRAME_SHIFT)
            if levels is None:
                raise InputError(f"{archive} was not made with {folder / 'final.mdl'}. Copy in the model that made it.")
            yield Alignment(tuple(keys), phones=levels[0], states=levels[1])


def _step(
    folder: Path, model: Transitions, data: DataDir | None, lengths: dict[str, int], notes: Notes
) -> float | None:
    """The seconds in a step of the alignment. None if that must wait for utterances that `data` has."""
    shift = data.frame_shift if data else DEFAULT_FRAME_SHIFT
    if factor := read_count(folder / "frame_subsampling_factor"):
        return factor * shift
    if data is None or not any(data.table(name) for name in ("utt2dur", "segments", "utt2num_frames", "feats.scp")):
        if model.is_chain:
            raise InputError(
                f"{folder} holds a chain model but no frame_subsampling_factor, so its frame rate is unknown. "
                "Give --data with durations or features, or --frame-shift (usually 0.03)."
            )
        return shift
    # chain/build_tree.sh subsamples without saying so.
    ratios = [data.durations[key] / shift / n for key, n in lengths.items() if n and key in data.utt2spk]
    if not ratios:
        return None
    ratio = float(np.median(ratios))
    factor = round(ratio)
    if factor < 2 or abs(ratio / factor - 1) > 0.1:
        return shift
    notes.add(f"Alignments found to have one step for every {factor} frames", folder)
    return factor * shift


def _split(ids: np.ndarray, offsets: np.ndarray, model: Transitions, step: float) -> tuple[Level, Level] | None:
    """Phones and states from (frames,) transition-ids, or None if the model cannot have made them.

    A visit to a state is its self-loops and the one transition that leaves it.
    """
    if len(ids) and not 0 < ids.min() <= ids.max() < len(model.phone):
        return None
    leaving = np.flatnonzero(~model.is_loop.take(ids))
    exit_id = ids.take(leaving)
    tied = model.tied_state.take(exit_id)
    visits = np.searchsorted(leaving, offsets)
    # Kaldi usually puts the leaving transition before the self-loops, but the model does not record that.
    for bounds, far_end in ((np.append(leaving, len(ids)), True), (np.append(0, leaving + 1), False)):
        loop = bounds[1:] - 1 if far_end else bounds[:-1]
        if (bounds[visits] == offsets).all() and (model.tied_state.take(ids.take(loop)) == tied).all():
            break
    else:
        return None

    ends_phone = model.is_final.take(exit_id)
    ends_phone[visits[1:][np.diff(visits) > 0] - 1] = True
    phone = model.phone.take(exit_id)
    if ((phone[1:] != phone[:-1]) & ~ends_phone[:-1]).any():
        return None

    seconds = tidy(np.arange(np.diff(offsets).max() + 1) * step)
    origin = np.repeat(offsets[:-1], np.diff(visits))
    start, end = seconds.take(bounds[:-1] - origin), seconds.take(bounds[1:] - origin)
    last = np.flatnonzero(ends_phone)
    first = np.append(0, last + 1)[:-1]
    phones = _numbered(np.searchsorted(last, visits), start[first], end[last], phone[last])
    return phones, _numbered(visits, start, end, model.state.take(exit_id))


def _numbered(offsets: np.ndarray, start: np.ndarray, end: np.ndarray, number: np.ndarray) -> Level:
    return Level(offsets, start, end, number, tuple(map(str, range(number.max(initial=-1) + 1))))
