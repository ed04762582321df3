"""Whether an alignment fits its audio at all.

A quick measure settles most cases: can the phones be told apart by their sound? Forcing the wrong words onto audio
makes them a little alike too, so a doubtful alignment gets a slower test: does the order of its phones matter?
"""

from dataclasses import dataclass

import numpy as np

from kaldi_stab.acoustic.aligning import align_speech
from kaldi_stab.acoustic.phone_loop import spoken_only
from kaldi_stab.acoustic.phone_set import model_phones
from kaldi_stab.acoustic.reading import fit_front_end, sample_rows, speech_parts
from kaldi_stab.acoustic.speech import Speech
from kaldi_stab.acoustic.training import Size, train_model
from kaldi_stab.acoustic.transcripts import Pronunciations, Transcripts
from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.corpus.tokens import STATES
from kaldi_stab.gaussians.mixture import normalise

LEAST_INFORMATION = 0.16
_LEAST_WINS = 0.8
_SURE_INFORMATION = 0.38
_MOST_EVEN = 0.75
_SECONDS = 1200
_MOST_TOKENS = 24_000
_LEAST_TOKENS = 500
_LEAST_JUDGED_UTTERANCES = 20
_COMPONENTS = 16
_COMMONEST_PHONES = 40
_ACOUSTIC_SCALE = 0.7
_RIDGE = 1e-3


@dataclass(frozen=True)
class AlignmentFit:
    information: float  # the share of the uncertainty about a token's phone that hearing the token removes
    fault: str | None  # why the alignment cannot be trusted


def alignment_fit(corpus: Corpus) -> AlignmentFit | None:
    """From twenty minutes of the aligned rows. None if they have too few tokens to tell."""
    rows = sample_rows(corpus, _SECONDS, among=np.flatnonzero(corpus.has_tokens))
    if corpus.is_speech[corpus.tokens.take(rows).phone].sum() < _LEAST_TOKENS:
        return None
    front_end = fit_front_end(corpus)
    batches = [batch for part in speech_parts(corpus, rows, front_end) for batch in part.components()]
    vectors, phones = (np.concatenate(parts) for parts in zip(*map(_token_vectors, batches), strict=True))
    commonest = np.argsort(-np.bincount(phones), kind="stable")[:_COMMONEST_PHONES]
    used = np.flatnonzero(np.isin(phones, commonest))
    used = used[:: 1 + len(used) // _MOST_TOKENS]
    classes, labels = np.unique(phones[used], return_inverse=True)
    if len(classes) < 2:
        return None
    information = _information_share(vectors[used], labels)
    if information >= _SURE_INFORMATION:
        return AlignmentFit(information, None)
    if information < LEAST_INFORMATION:
        removed = f"hearing a phone removes only {max(information, 0):.0%} of the uncertainty about which it is"
        return AlignmentFit(information, f"{removed}, where a usable alignment gives 25% to 75%")
    speech = front_end.apply(Speech.join(batches))
    if _is_evenly_spaced(speech):
        return AlignmentFit(information, "its phones are evenly spaced")
    names, _ = model_phones(corpus.phones, corpus.is_speech)
    wins = _wins(speech, len(names))
    if wins is not None and wins < _LEAST_WINS:
        return AlignmentFit(information, f"{1 - wins:.0%} of the utterances fit their phones better out of order")
    return AlignmentFit(information, None)


def _is_evenly_spaced(speech: Speech) -> bool:
    """In real speech, about a third of the phones last as long as the one before, to within a frame."""
    changes = np.abs(np.diff(spoken_only(speech.tokens).length))
    return bool(np.mean(changes <= 1) > _MOST_EVEN)


def _wins(speech: Speech, phones: int) -> float | None:
    """The share of utterances that fit their phones better than the same phones with the two halves swapped.

    Monophones from two thirds of the utterances judge the rest.
    """
    is_judged = (np.arange(len(speech.rows)) % 3 == 0) & (spoken_only(speech.tokens).counts > 1)
    if is_judged.sum() < _LEAST_JUDGED_UTTERANCES:
        return None
    model = train_model(speech.take(np.flatnonzero(~is_judged)), phones, Size(0, 2 * STATES * phones))
    judged = speech.take(np.flatnonzero(is_judged))
    said = spoken_only(judged.tokens)
    swapped = np.concatenate([np.roll(own, len(own) // 2) for own in np.split(said.phone, said.offsets[1:-1])])
    each_once = np.arange(phones + 1)
    phones_as_words = Pronunciations(each_once, np.zeros(phones), each_once, np.arange(phones, dtype=np.int16))
    own_fit, swapped_fit = (
        np.nan_to_num(align_speech(model, judged, Transcripts(said.offsets, words, phones_as_words)).fit, nan=-np.inf)
        for words in (said.phone, swapped)
    )
    differs = own_fit != swapped_fit
    return float((own_fit > swapped_fit)[differs].mean()) if differs.any() else None


def _token_vectors(speech: Speech) -> tuple[np.ndarray, np.ndarray]:
    """A frame from the middle of each third of each speech token (tokens, 3K), and the tokens' phones."""
    tokens = spoken_only(speech.tokens)
    first_frame = np.repeat(speech.offsets[:-1], tokens.counts) + tokens.start
    middles = tokens.length[:, None] * (2 * np.arange(STATES) + 1) // (2 * STATES)
    frames = speech.frames[first_frame[:, None] + middles, :_COMPONENTS]
    return frames.reshape(len(frames), STATES * frames.shape[2]), tokens.phone


def _information_share(vectors: np.ndarray, labels: np.ndarray) -> float:
    """The classifier is scored on its own training tokens, which flatters a small corpus and so lets it pass."""
    members = np.eye(labels.max() + 1, dtype=np.float32)[labels]
    counts = members.sum(axis=0)
    vectors = vectors - vectors.mean(axis=0)
    means = members.T @ vectors / counts[:, None]
    residuals = vectors - means[labels]
    within = residuals.T @ residuals / len(vectors) + _RIDGE * np.eye(vectors.shape[1], dtype=np.float32)
    slopes = np.linalg.solve(within, means.T).T
    log_likelihoods = slopes @ vectors.T - (slopes * means).sum(axis=1, keepdims=True) / 2
    log_priors = np.log(counts / counts.sum())
    log_joint = _ACOUSTIC_SCALE * log_likelihoods + log_priors[:, None]
    _, log_total = normalise(log_joint)
    log_posteriors = log_joint[labels, np.arange(len(labels))] - log_total
    return float(1 - log_posteriors.sum() / log_priors[labels].sum())
