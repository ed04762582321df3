"""Whose voice each utterance is, by probabilistic linear discriminant analysis (PLDA) of the corpus's own speakers.

An utterance is described by its features as stored, so the microphone and the room count as much as the voice.
"""

from dataclasses import dataclass

import numpy as np

LEAST_UTTERANCES = 4  # from a speaker, to say what that speaker sounds like
_UTTERANCES_PER_VALUE = 5  # a small corpus uses only the start of each description
_RIDGE = 0.01
_LEAST_VARIANCE = 1e-3
_LEAST_SPEAKER_VARIANCE = 0.3  # of a direction that is kept, against 1 within a speaker
_DEGREES_OF_FREEDOM = 8  # of Student's t, whose tails allow for a speaker's odd utterances
_SCORES_AT_ONCE = 4_000_000


def describe_voice(points: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """`points` (T, D) and `levels` (T,) to one vector, whose steadiest values come first.

    It holds the means of the loud, middling and quiet frames; the log variances of the loud frames, of their slopes
    and of the quiet frames' slopes; and the correlations of the loud frames.
    """
    ordered, tenth = np.sort(levels), len(levels) // 10
    height = (levels - ordered[tenth]) / (ordered[-1 - tenth] - ordered[tenth] + 1e-6)
    loud = height >= min(0.6, height.max())
    middling = (height > 0.25) & (height < 0.7)
    quiet = levels <= ordered[len(levels) // 4]
    weights = np.array([loud, middling, quiet], np.float32) + np.float32(1e-6)  # so that no band is empty
    weights /= weights.sum(axis=1, keepdims=True)

    means = weights @ points
    slopes = weights[:, 1:-1] @ (points[2:] - points[:-2]) ** 2
    offsets = points[loud] - means[0]
    covariance = offsets.T @ offsets / len(offsets)
    variances = covariance.diagonal() + _LEAST_VARIANCE
    correlations = covariance / np.sqrt(variances[:, None] * variances)
    spreads = np.log([variances, slopes[0] + _LEAST_VARIANCE, slopes[2] + _LEAST_VARIANCE])
    return np.concatenate([means.ravel(), spreads.ravel(), correlations[np.tri(len(variances), k=-1, dtype=bool)]])


@dataclass(frozen=True)
class Voices:
    """A space in which a speaker's utterances have variance 1 in every direction."""

    points: np.ndarray  # (utterances, directions)
    speaker_of: np.ndarray  # (utterances,)
    totals: np.ndarray  # (speakers, directions) of each speaker's points
    counts: np.ndarray  # (speakers,)
    between: np.ndarray  # (directions,) the variance of the speakers' means

    def compare(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each utterance, the likeliest other speaker, and two log-likelihood ratios for each direction.

        They set that speaker, and a speaker who is not in the corpus, against the stated one less this utterance.
        """
        points, own = self.points, self.speaker_of
        means, variances = self._predict(self.totals[own] - points, self.counts[own] - 1)
        stated = self._log_density(((points - means) ** 2 / variances).sum(axis=1), variances)
        stranger = self._log_density((points**2 / (1 + self.between)).sum(axis=1), 1 + self.between)
        means, variances = self._predict(self.totals, self.counts)
        rival, best = np.zeros(len(points), np.int64), np.zeros(len(points))
        for rows in np.array_split(np.arange(len(points)), 1 + len(points) * len(means) // _SCORES_AT_ONCE):
            distances = points[rows] ** 2 @ (1 / variances).T - 2 * points[rows] @ (means / variances).T
            densities = self._log_density((distances + (means**2 / variances).sum(axis=1)).clip(0), variances)
            densities[np.arange(len(rows)), own[rows]] = -np.inf
            rival[rows], best[rows] = densities.argmax(axis=1), densities.max(axis=1)
        return rival, (best - stated) / len(self.between), (stranger - stated) / len(self.between)

    def nearest_speakers(self) -> tuple[np.ndarray, np.ndarray]:
        """Each speaker's nearest, and their squared distance for each direction. It is infinite for a rare speaker."""
        means = self.totals / self.counts.clip(1)[:, None]
        # A mean of few utterances strays by chance, which is taken off.
        squares = (means**2).sum(axis=1) - len(self.between) / self.counts.clip(1)
        squares[self.counts < LEAST_UTTERANCES] = np.inf
        nearest, least = np.zeros(len(means), np.int64), np.zeros(len(means))
        for rows in np.array_split(np.arange(len(means)), 1 + len(means) ** 2 // _SCORES_AT_ONCE):
            distances = squares[rows, None] + squares - 2 * means[rows] @ means.T
            distances[np.arange(len(rows)), rows] = np.inf
            nearest[rows], least[rows] = distances.argmin(axis=1), distances.min(axis=1)
        return nearest, least / len(self.between)

    def _predict(self, totals: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and variance of a speaker's next utterance."""
        uncertainty = self.between / (1 + counts[:, None].astype(np.float32) * self.between)
        return totals * uncertainty, 1 + uncertainty

    def _log_density(self, distances: np.ndarray, variances: np.ndarray) -> np.ndarray:
        power = (_DEGREES_OF_FREEDOM + len(self.between)) / 2
        return -power * np.log1p(distances / _DEGREES_OF_FREEDOM) - np.log(variances).sum(axis=-1) / 2


def fit_voices(vectors: np.ndarray, speaker_of: np.ndarray, speakers: int) -> Voices | None:
    """`vectors` (utterances, values) come from `describe_voice`. None if they cannot tell the speakers apart."""
    counts = np.bincount(speaker_of, minlength=speakers)
    freedom = len(vectors) - np.count_nonzero(counts)
    if np.count_nonzero(counts >= LEAST_UTTERANCES) < 2:
        return None
    vectors = vectors[:, : freedom // _UTTERANCES_PER_VALUE]
    vectors = (vectors - vectors.mean(axis=0)) / (vectors.std(axis=0) + 1e-6)
    totals = np.zeros((speakers, vectors.shape[1]))
    np.add.at(totals, speaker_of, vectors)
    means = (totals / counts.clip(1)[:, None]).astype(np.float32)
    residuals = vectors - means[speaker_of]
    within = residuals.T @ residuals / freedom + _RIDGE * np.eye(vectors.shape[1])
    between = means.T @ means / np.count_nonzero(counts)

    whitening = np.linalg.inv(np.linalg.cholesky(within)).T
    variances, rotation = np.linalg.eigh(whitening.T @ between @ whitening)
    kept = variances > _LEAST_SPEAKER_VARIANCE
    if not kept.any():
        return None
    axes = (whitening @ rotation[:, kept]).astype(np.float32)
    return Voices(
        vectors @ axes, speaker_of, (totals @ axes).astype(np.float32), counts, variances[kept].astype(np.float32)
    )
