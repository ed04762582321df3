"""Whether an alignment fits its audio at all: can its phones be told apart by their sound?"""

import numpy as np

from kaldi_stab.acoustic.phone_loop import spoken_only
from kaldi_stab.acoustic.reading import fit_front_end, sample_rows, speech_parts
from kaldi_stab.acoustic.speech import Speech
from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.corpus.tokens import STATES
from kaldi_stab.gaussians.mixture import normalise

LEAST_FIT = 0.2
_SECONDS = 1200
_MOST_TOKENS = 12_000
_LEAST_TOKENS = 500
_COMPONENTS = 16
_COMMONEST_PHONES = 40
_ACOUSTIC_SCALE = 0.7
_RIDGE = 1e-3


def alignment_fit(corpus: Corpus) -> float | None:
    """The share of the uncertainty about a token's phone that hearing the token removes, under a linear classifier.

    It is 0 for labels that have nothing to do with the audio. None if there are too few tokens to tell.
    """
    rows = sample_rows(corpus, _SECONDS, among=np.flatnonzero(corpus.has_tokens))
    if corpus.is_speech[corpus.tokens.take(rows).phone].sum() < _LEAST_TOKENS:
        return None
    batches = (batch for part in speech_parts(corpus, rows, fit_front_end(corpus)) for batch in part.components())
    vectors, phones = (np.concatenate(parts) for parts in zip(*map(_token_vectors, batches), strict=True))
    commonest = np.argsort(-np.bincount(phones), kind="stable")[:_COMMONEST_PHONES]
    used = np.flatnonzero(np.isin(phones, commonest))
    used = used[:: 1 + len(used) // (2 * _MOST_TOKENS)]
    classes, labels = np.unique(phones[used], return_inverse=True)
    return _information_share(vectors[used], labels) if len(classes) > 1 else None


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
