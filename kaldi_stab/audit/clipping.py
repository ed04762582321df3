"""How much of a waveform lies flat against its own ceiling."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.errors import InputError
from kaldi_stab.formats.kaldi.data_dir import DataDir
from kaldi_stab.jobs.runner import Runner, map_threads
from kaldi_stab.notes import Notes

_NEAR_PEAK = 0.98
_PROBED_RECORDINGS = 5


def clipped_shares(corpus: Corpus, runner: Runner, rows: np.ndarray, notes: Notes) -> np.ndarray:
    """(corpus rows,) the share of samples at the peak for these rows, and NaN for the rest or with no audio."""
    shares, data = np.full(len(corpus.utts), np.nan), corpus.data
    row_of = {corpus.utts[row]: row for row in rows.tolist()}
    recordings = _by_recording(data, list(row_of))
    if not any(next(readable_waveforms(data, utts[:1]), None) for utts in recordings[:_PROBED_RECORDINGS]):
        return shares

    def measure(utts: list[str]) -> dict[str, float]:
        return {utt: clipped_share(samples) for utt, samples, _ in readable_waveforms(data, utts)}

    for found in map_threads(measure, recordings, runner.nj):
        shares[[row_of[utt] for utt in found]] = list(found.values())
    if len(unread := rows[np.isnan(shares[rows])]):
        what = "Utterances whose audio could not be read, checked by their features alone"
        notes.add(what, corpus.utts[unread[0]], len(unread))
    return shares


def clipped_share(samples: np.ndarray) -> float:
    centred = samples - samples.mean()
    at_peak = (centred >= _NEAR_PEAK * centred.max()) | (centred <= _NEAR_PEAK * centred.min())
    return np.count_nonzero(at_peak) / len(samples)


def readable_waveforms(data: DataDir, utts: Sequence[str]) -> Iterator[tuple[str, np.ndarray, int]]:
    """Each utterance of one recording, its samples and their rate. Audio is optional here, so a failure gives none."""
    from kaldi_stab.importers.samples import read_waveforms  # loads the audio libraries

    with suppress(InputError):
        yield from (waveform for waveform in read_waveforms(data, utts) if len(waveform.samples))


def _by_recording(data: DataDir, utts: list[str]) -> list[list[str]]:
    if not (data.path / "wav.scp").is_file():
        return []
    recordings: dict[str, list[str]] = {}
    for utt in utts:
        recordings.setdefault(data.segments[utt].recording if data.segments else utt, []).append(utt)
    return list(recordings.values())
