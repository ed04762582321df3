"""How much of a waveform lies flat against its own ceiling."""

from collections.abc import Iterator, Sequence

import numpy as np

from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.errors import InputError
from kaldi_stab.formats.kaldi.data_dir import DataDir
from kaldi_stab.jobs.runner import Runner, map_threads
from kaldi_stab.notes import Notes

_NEAR_PEAK = 0.98
_PARTS = 8
_MOST_FAILURES = 4  # in one part, after which its audio is taken to be missing


def clipped_shares(corpus: Corpus, runner: Runner, rows: np.ndarray, notes: Notes) -> np.ndarray:
    """(corpus rows,) the share of samples at the peak for these rows, and NaN for the rest or with no audio."""
    shares, data = np.full(len(corpus.utts), np.nan), corpus.data
    row_of = {corpus.utts[row]: row for row in rows.tolist()}
    if not rows.size or not (data.path / "wav.scp").is_file():
        return shares

    def measure(recordings: list[list[str]]) -> dict[str, float]:
        return {utt: clipped_share(samples) for utt, samples, _ in readable_waveforms(data, recordings)}

    recordings = _by_recording(data, list(row_of))
    for found in map_threads(measure, [recordings[part::_PARTS] for part in range(_PARTS)], runner.nj):
        shares[[row_of[utt] for utt in found]] = list(found.values())
    # Audio that is missing altogether is usual, and needs no remark.
    if 0 < len(unread := rows[np.isnan(shares[rows])]) < len(rows):
        what = "Utterances whose audio could not be read, checked by their features alone"
        notes.add(what, corpus.utts[unread[0]], len(unread))
    return shares


def clipped_share(samples: np.ndarray) -> float:
    centred = samples - samples.mean()
    at_peak = (centred >= _NEAR_PEAK * centred.max()) | (centred <= _NEAR_PEAK * centred.min())
    return np.count_nonzero(at_peak) / len(samples)


def readable_waveforms(data: DataDir, recordings: Sequence[list[str]]) -> Iterator[tuple[str, np.ndarray, int]]:
    """Each utterance of these recordings, its samples and their rate. What cannot be read is passed over."""
    from kaldi_stab.importers.samples import read_waveforms  # loads the audio libraries

    waiting = {utt: number for number, utts in enumerate(recordings) for utt in utts}
    for _ in range(_MOST_FAILURES):
        try:
            for waveform in read_waveforms(data, list(waiting)) if waiting else ():
                del waiting[waveform.utt]
                if len(waveform.samples):
                    yield waveform
            return
        except InputError:
            failed = waiting[min(waiting)]  # they are read in the order of their first utterances
            waiting = {utt: number for utt, number in waiting.items() if number != failed}


def _by_recording(data: DataDir, utts: list[str]) -> list[list[str]]:
    recordings: dict[str, list[str]] = {}
    for utt in utts:
        recordings.setdefault(data.segments[utt].recording if data.segments else utt, []).append(utt)
    return list(recordings.values())
