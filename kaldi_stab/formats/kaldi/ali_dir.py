"""Kaldi alignment directories: ali.*.gz and final.mdl, read without Kaldi."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from kaldi_stab.errors import InputError
from kaldi_stab.formats.alignment import Alignment, Level, tidy
from kaldi_stab.formats.kaldi.data_dir import DEFAULT_FRAME_SHIFT, DataDir, round_frame_shift
from kaldi_stab.formats.kaldi.experiment import job_files, read_count
from kaldi_stab.formats.kaldi.int_ark import read_int_vectors
from kaldi_stab.formats.kaldi.transitions import Transitions, read_transitions
from kaldi_stab.notes import Notes
from kaldi_stab.ragged import offsets_of

_MEASURED_UTTERANCES = 20
_STEP_TOLERANCE = 0.1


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
    factor = read_count(folder / "frame_subsampling_factor")
    expected = shift * (factor or 1)
    if data is None or not any(data.table(name) for name in ("utt2dur", "segments", "utt2num_frames", "feats.scp")):
        if model.is_chain and not factor:
            raise InputError(
                f"{folder} holds a chain model but no frame_subsampling_factor, so its frame rate is unknown. "
                "Give --data with durations or features, or --frame-shift (usually 0.03)."
            )
        notes.add(f"Alignments taken to have a step of {expected:g} s, with no durations to check it by", folder)
        return expected
    known = {utt: steps for utt, steps in lengths.items() if steps and data.durations.get(utt)}
    return _measured_step(folder, data, known, expected, notes) if known else None


def _measured_step(folder: Path, data: DataDir, lengths: dict[str, int], expected: float, notes: Notes) -> float:
    """The step that makes alignments last as long as their utterances.

    chain/build_tree.sh subsamples without saying so, and the features may have been made again at another rate.
    """
    # The analysis window costs each utterance a step or two, which matters least in the longest.
    utts = sorted(lengths, key=lengths.__getitem__)[-_MEASURED_UTTERANCES:]
    seconds = np.array([data.durations[utt] for utt in utts])
    steps = np.array([lengths[utt] for utt in utts])

    def fits(step: float) -> np.ndarray:
        return np.abs(seconds / step - steps) <= _STEP_TOLERANCE * steps + 3

    if fits(expected).mean() >= 0.5:
        return expected
    factor = round(float(np.median(seconds / steps)) / data.frame_shift)
    if factor > 1 and fits(factor * data.frame_shift).mean() >= 0.5:
        notes.add(f"Alignments found to have one step for every {factor} frames", folder)
        return factor * data.frame_shift
    step = round_frame_shift(float(np.median(seconds / (steps + 1))))
    if fits(step).mean() < 0.8:
        utt = utts[int(fits(expected).argmin())]
        raise InputError(
            f"{folder} does not fit {data.path}: {utt} lasts {data.durations[utt]:g} s, but its alignment has "
            f"{lengths[utt]} steps, and no one frame shift suits all the utterances. Give a matching pair."
        )
    notes.add(f"Alignments found to have a step of {step:g} s, where the features have {data.frame_shift:g} s", folder)
    return step


def _split(ids: np.ndarray, offsets: np.ndarray, model: Transitions, step: float) -> tuple[Level, Level] | None:
    """Phones and states from (frames,) transition-ids, or None if the model cannot have made them.

    A visit to a state is its self-loops and the one transition that leaves it.
    """
    if len(ids) and not 0 < ids.min() <= ids.max() < len(model.phone):
        return None
    leaving = np.flatnonzero(~model.is_loop.take(ids))
    exit_id = ids.take(leaving)
    state = model.transition_state.take(exit_id)
    visits = np.searchsorted(leaving, offsets)
    # Kaldi usually puts the leaving transition before the self-loops, but the model does not record that.
    for bounds, far_end in ((np.append(leaving, len(ids)), True), (np.append(0, leaving + 1), False)):
        loop = bounds[1:] - 1 if far_end else bounds[:-1]
        if (bounds[visits] == offsets).all() and (model.transition_state.take(ids.take(loop)) == state).all():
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
