"""Stands in for the alignment of speech that has no transcripts."""

from dataclasses import replace
from enum import Enum, auto

import numpy as np

from kaldi_stab.acoustic.phone_loop import PhoneLoop, phone_bigram
from kaldi_stab.acoustic.phone_set import FIRST_SPEECH_PHONE, PAUSE
from kaldi_stab.acoustic.reading import (
    SpeechPart,
    fit_front_end,
    model_tokens,
    read_components,
    sample_rows,
    speech_parts,
)
from kaldi_stab.acoustic.speech import Speech, join_tokens
from kaldi_stab.acoustic.training import train_recogniser
from kaldi_stab.compiled import compiled
from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.corpus.tokens import MOST_FRAMES, Tokens, thirds
from kaldi_stab.jobs.runner import Runner
from kaldi_stab.jobs.store import Arrays
from kaldi_stab.ragged import offsets_of

_LEAST_TRANSCRIBED_SECONDS = 300
_MOST_TRAINING_SECONDS = 3600
_SAMPLED_SECONDS = 600
_CHANGE_FRAMES = 5  # the spectrum changes by the distance between its means over this many frames on either side
_CHANGE_QUANTILE = 0.55  # a boundary is a peak of change above this share of the corpus's frames
_LONGEST_SOUND_FRAMES = 30  # a longer stretch with no boundary is a pause
_SIGNS = 5  # a sound's class is the signs of this many principal components


class Phones(Enum):
    """Where a corpus's tokens come from."""

    ALIGNED = auto()
    RECOGNISED = auto()
    SEGMENTED = auto()
    UNKNOWN = auto()  # most rows have none


def guess_phones(corpus: Corpus, runner: Runner, seed: int) -> tuple[Corpus, Phones]:
    """The corpus with tokens in every row."""
    if corpus.seconds[corpus.has_tokens].sum() >= _LEAST_TRANSCRIBED_SECONDS:
        return _recognise_phones(corpus, runner, seed), Phones.RECOGNISED
    return _segment_sounds(corpus, runner, seed), Phones.SEGMENTED


def _recognise_phones(corpus: Corpus, runner: Runner, seed: int) -> Corpus:
    """With the phones that a recogniser of the aligned rows hears, in those rows too, so that all are judged alike."""
    rows = sample_rows(corpus, _MOST_TRAINING_SECONDS, seed, np.flatnonzero(corpus.has_tokens))
    recogniser = train_recogniser(corpus, rows, runner)
    loop = PhoneLoop(recogniser.model, phone_bigram(model_tokens(corpus, rows), len(recogniser.phones)))
    tasks = [(part, loop) for part in speech_parts(corpus, np.arange(len(corpus.utts)), recogniser.front_end)]
    results = runner.map("Recognising phones", _recognise_part, tasks)
    return _with_guesses(corpus, list(results), recogniser.phones)


def _segment_sounds(corpus: Corpus, runner: Runner, seed: int) -> Corpus:
    """With no model at all: the speech is cut where its spectrum changes most, into sounds about as long as phones."""
    front_end = fit_front_end(corpus)
    sample = read_components(corpus, sample_rows(corpus, _SAMPLED_SECONDS, seed), front_end, runner)
    threshold = float(np.quantile(_spectral_change(sample.frames), _CHANGE_QUANTILE))
    tasks = [(part, threshold) for part in speech_parts(corpus, np.arange(len(corpus.utts)), front_end)]
    results = runner.map("Finding sounds", _segment_part, tasks)
    return _with_guesses(corpus, list(results), ("SIL", "SPN", *(f"sound{number}" for number in range(2**_SIGNS))))


def _with_guesses(corpus: Corpus, parts: list[Arrays], phones: tuple[str, ...]) -> Corpus:
    tokens = join_tokens([Tokens(**part) for part in parts])
    return replace(corpus, tokens=tokens, phones=phones, is_speech=np.arange(len(phones)) >= FIRST_SPEECH_PHONE)


def _in_stored_frames(batches: list[Tokens], repeats: int) -> Arrays:
    tokens = join_tokens(batches)
    start, end = tokens.start // repeats, (tokens.start + tokens.length) // repeats
    kept = np.flatnonzero(end > start)
    return vars(Tokens(kept.searchsorted(tokens.offsets), tokens.phone[kept], start[kept], thirds((end - start)[kept])))


def _recognise_part(task: tuple[SpeechPart, PhoneLoop]) -> Arrays:
    part, loop = task
    return _in_stored_frames([loop.decode(speech).tokens for speech in part.batches()], part.front_end.repeats)


def _segment_part(task: tuple[SpeechPart, float]) -> Arrays:
    part, threshold = task
    return _in_stored_frames([_segment(speech, threshold) for speech in part.components()], part.front_end.repeats)


def _segment(components: Speech, threshold: float) -> Tokens:
    change = _spectral_change(components.frames)
    is_start = change > threshold
    for distance in -2, -1, 1, 2:
        is_start &= change > np.roll(change, distance)
    is_start[components.offsets[:-1]] = True
    first = np.flatnonzero(is_start)
    length = np.diff(first, append=len(change))
    is_positive = np.add.reduceat(components.frames[:, :_SIGNS], first) > 0
    sound = FIRST_SPEECH_PHONE + is_positive @ 2 ** np.arange(is_positive.shape[1])
    phone = np.where(length > _LONGEST_SOUND_FRAMES, PAUSE, sound).astype(np.int16)
    counts = np.diff(first.searchsorted(components.offsets))
    start = (first - np.repeat(components.offsets[:-1], counts)).astype(np.int32)
    return Tokens(offsets_of(counts), phone, start, thirds(np.minimum(length, MOST_FRAMES)))


@compiled(fastmath=True)
def _spectral_change(frames: np.ndarray) -> np.ndarray:
    """(T, K) to (T,)."""
    change = np.zeros(len(frames), np.float32)
    for t in range(_CHANGE_FRAMES, len(frames) - _CHANGE_FRAMES):
        for d in range(frames.shape[1]):
            difference = np.float32(0)
            for lag in range(_CHANGE_FRAMES):
                difference += frames[t + lag, d] - frames[t - 1 - lag, d]
            change[t] += difference * difference
    return change
