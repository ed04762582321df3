"""The checks that need no transcript: dead audio, clipping, noise, and whose voice it is."""

from dataclasses import dataclass

import numpy as np

from kaldi_stab.audit.basis import Basis, finite_matrices
from kaldi_stab.audit.clipping import clipped_shares
from kaldi_stab.audit.findings import Check, Fault, Finding, robust_scores, toward_limit
from kaldi_stab.audit.loudness import dynamic_range, is_recorded, peak_spread, smoothed, typical_level
from kaldi_stab.audit.screening import join_parts, stored_parts
from kaldi_stab.audit.voices import LEAST_UTTERANCES, Voices, describe_voice, fit_voices
from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.corpus.shard import Stored
from kaldi_stab.jobs.runner import Runner
from kaldi_stab.jobs.store import Arrays
from kaldi_stab.notes import Notes

# Limits, as shares of the corpus's median.
_NOISY_RANGE = 0.36
_CLIPPED_SPREAD, _ROUNDED_SPREAD = 0.4, 0.3
_LEAST_DEVIATIONS = 3.7  # from that median too, which matters where the recordings are very unalike
_LISTENED_SHARE = 0.3  # of the utterances, those with the flattest peaks
_CLIPPED_SAMPLES = 0.02
# Limits on log-likelihood ratios against the stated speaker, for each direction of the speaker space.
_RIVAL_RATIO = 0.25
_STRANGER_RATIO = 0.5
_LEAST_RATIO = 6.0  # over all directions, which matters where there are few speakers
# Two ids are one person if they are this near, in the variance within a speaker or else against the usual distance.
_SAME_PERSON_DISTANCE, _SAME_PERSON_SHARE, _FURTHEST_SAME_PERSON = 0.15, 0.25, 0.6


@dataclass(frozen=True)
class SamePerson:
    speakers: tuple[str, str]
    distance: float  # as a share of the usual distance to a speaker's nearest


@dataclass(frozen=True)
class Sound:
    recording: Check  # dead, clipped or noisy
    voice: Check
    rival_ratios: np.ndarray  # (rows,) how much better another speaker fits
    levels: np.ndarray  # (rows,) the typical log loudness, or 0 if the features do not show it
    same_persons: list[SamePerson]


def check_sound(
    corpus: Corpus, runner: Runner, basis: Basis, dead: np.ndarray, notes: Notes, *, listen: bool = True
) -> Sound:
    """Without `listen`, no audio is read."""
    measured = measure_recordings(corpus, np.arange(len(corpus.utts)), basis, runner)
    if basis.loudness is None:
        notes.add("Utterances not checked for noise, as the features do not show loudness", corpus.utts[0], len(dead))
    noise = Check.of(_scores_below(measured["ranges"], ~dead, _NOISY_RANGE), Finding(Fault.NOISE))
    spreads = np.where(dead, np.nan, measured["spreads"])
    shares = clipped_shares(corpus, runner, _suspects(spreads, dead), notes) if listen else np.full(len(dead), np.nan)
    clipping = _check_clipping(spreads, ~noise.flagged, shares)
    recording = Check.join([Check.certain(dead, Fault.DEAD), clipping, noise])

    rows, ratios = np.flatnonzero(~recording.flagged), np.zeros(len(dead))
    voices = fit_voices(measured["voices"][rows], corpus.speaker_of[rows], len(corpus.speakers))
    if voices is None:
        return Sound(recording, Check(np.zeros(len(dead)), {}), ratios, measured["levels"], [])
    rival, stranger_ratios = np.zeros(len(dead), np.int64), np.zeros(len(dead))
    rival[rows], ratios[rows], stranger_ratios[rows] = voices.compare()
    voice = _check_voices(corpus, voices, rival, ratios, stranger_ratios)
    return Sound(recording, voice, ratios, measured["levels"], _same_persons(corpus, voices))


def measure_recordings(corpus: Corpus, rows: np.ndarray, basis: Basis, runner: Runner) -> Arrays:
    """For each of these rows: its dynamic range, the spread of its peaks, its level, and its voice's description."""
    tasks = [(stored, basis) for stored in stored_parts(corpus, rows)]
    return join_parts(runner.map("Measuring levels and voices", _measure_part, tasks))


def _measure_part(task: tuple[Stored, Basis]) -> Arrays:
    stored, basis = task
    ranges, spreads = np.full((2, len(stored.utts)), np.nan)
    typical_levels, voices = np.zeros(len(stored.utts)), []
    for place, matrix in enumerate(finite_matrices(stored)):
        points = matrix @ basis.axes
        levels = smoothed(points[:, 0])  # the slowest direction is the next best sign of speech
        if basis.loudness is not None:
            levels, powers = basis.loudness.levels(matrix)
            kept = is_recorded(levels)
            points, levels, powers = points[kept], smoothed(levels[kept]), smoothed(powers[kept])
            ranges[place], spreads[place] = dynamic_range(levels), peak_spread(powers)
            typical_levels[place] = typical_level(levels)
        voices.append(describe_voice(points, levels))
    return {"ranges": ranges, "spreads": spreads, "levels": typical_levels, "voices": np.array(voices, np.float32)}


def _scores_below(values: np.ndarray, usable: np.ndarray, limit: float) -> np.ndarray:
    """For positive values that are faulty below this share of their median."""
    usable = usable & ~np.isnan(values)
    if not usable.any():
        return np.zeros(len(values))
    logs = np.log(values.clip(1e-6))
    progress = (logs - np.median(logs[usable])) / np.log(limit)
    return toward_limit(np.minimum(progress, robust_scores(-logs, usable, least_deviation=0.1) / _LEAST_DEVIATIONS))


def _suspects(spreads: np.ndarray, dead: np.ndarray) -> np.ndarray:
    """The rows with the flattest peaks, and those whose peaks could not be measured."""
    measured = spreads[~np.isnan(spreads)]
    flattest = np.quantile(measured, _LISTENED_SHARE) if len(measured) else 0
    return np.flatnonzero(~dead & ~(spreads > flattest))


def _check_clipping(spreads: np.ndarray, usable: np.ndarray, shares: np.ndarray) -> Check:
    """Where the share of clipped samples is known, it decides."""
    by_features = _scores_below(spreads, usable, _CLIPPED_SPREAD)
    by_samples = toward_limit(np.log2(1 + shares / _CLIPPED_SAMPLES))
    # Resampling or a codec rounds the flat tops off, so very flat levels still count.
    rounded_off = _scores_below(spreads, usable, _ROUNDED_SPREAD)
    scores = np.where(np.isnan(shares), by_features, np.maximum(by_samples, rounded_off))
    amounts = [share if share >= _CLIPPED_SAMPLES else None for share in shares.tolist()]
    return Check.of(scores, lambda row: Finding(Fault.CLIPPING, amount=amounts[row]))


def _check_voices(
    corpus: Corpus, voices: Voices, rival: np.ndarray, rival_ratios: np.ndarray, stranger_ratios: np.ndarray
) -> Check:
    is_known = voices.counts[corpus.speaker_of] >= LEAST_UTTERANCES
    least = _LEAST_RATIO / len(voices.between)
    # A better rival alone is not enough: it may be the same person under another id.
    progress = np.minimum(rival_ratios / max(_RIVAL_RATIO, least), 1 + stranger_ratios / _RIVAL_RATIO)
    other = Check.of(
        toward_limit(progress) * is_known, lambda row: Finding(Fault.OTHER_SPEAKER, corpus.speakers[rival[row]])
    )
    unlike = Check.of(
        toward_limit(stranger_ratios / max(_STRANGER_RATIO, least)) * is_known, Finding(Fault.UNLIKE_SPEAKER)
    )
    return Check.join([other, unlike])


def _same_persons(corpus: Corpus, voices: Voices) -> list[SamePerson]:
    nearest, distances = voices.nearest_speakers()
    usual = max(float(np.median(distances[np.isfinite(distances)])), 1e-6)
    limit = np.clip(_SAME_PERSON_SHARE * usual, _SAME_PERSON_DISTANCE, _FURTHEST_SAME_PERSON)
    pairs = {(min(s, nearest[s]), max(s, nearest[s])): distances[s] for s in np.flatnonzero(distances < limit)}
    return [
        SamePerson((corpus.speakers[first], corpus.speakers[second]), max(0.0, pairs[first, second] / usual))
        for first, second in sorted(pairs, key=pairs.__getitem__)
    ]
