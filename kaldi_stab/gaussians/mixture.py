"""A Gaussian mixture, with diagonal or full covariances."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True)
class Mixture:
    """Scored in float32, so it should model roughly standardised features."""

    weights: np.ndarray  # (K,)
    means: np.ndarray  # (K, D)
    covariances: np.ndarray  # (K, D) variances, or (K, D, D)

    @property
    def is_full(self) -> bool:
        return self.covariances.ndim == 3

    @cached_property
    def _roots(self) -> np.ndarray:
        return np.linalg.cholesky(self.covariances) if self.is_full else np.sqrt(self.covariances)

    @cached_property
    def _whiteners(self) -> np.ndarray:
        return np.linalg.inv(self._roots).astype(np.float32)

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """(count, D) float32, grouped by component."""
        points, counts = _standard_normal(count, self.means.shape[1], rng), rng.multinomial(count, self.weights)
        roots = self._roots.astype(np.float32)
        if self.is_full:
            for part, root in zip(np.split(points, counts.cumsum()[:-1]), roots, strict=True):
                part[:] = part @ root.T
        else:
            points *= roots.repeat(counts, 0)
        points += self.means.astype(np.float32).repeat(counts, 0)
        return points

    def log_joint(self, points: np.ndarray) -> np.ndarray:
        """(T, D) float32 -> (K, T): the log of each component's weight times its density."""
        deviations = np.diagonal(self._roots, axis1=1, axis2=2) if self.is_full else self._roots
        offset = np.log(self.weights) - np.log(deviations * np.sqrt(2 * np.pi)).sum(1)
        if self.is_full:
            pairs = zip(self.means.astype(np.float32), self._whiteners, strict=True)
            whitened = ((points - mean) @ whitener.T for mean, whitener in pairs)
            scores = -0.5 * np.stack([np.einsum("td,td->t", z, z) for z in whitened])
        else:
            linear = self.means / self.covariances
            offset -= 0.5 * (linear * self.means).sum(1)
            scores = linear.astype(np.float32) @ points.T
            scores += (-0.5 / self.covariances).astype(np.float32) @ np.square(points).T
        return scores + offset.astype(np.float32)[:, None]


def _standard_normal(rows: int, columns: int, rng: np.random.Generator) -> np.ndarray:
    """By Box and Muller's transform, which numpy vectorises: several times faster than its own normal generator."""
    words = rng.bit_generator.random_raw(-(-rows * columns // 2)).view(np.int32).reshape(2, -1)
    radius, angle = uniform = words.astype(np.float32) * np.float32(2**-31)  # from -1 to 1
    length = np.sqrt(-2 * np.log(np.maximum(abs(radius), np.float32(2**-32))))
    angle *= np.float32(np.pi)
    np.cos(angle, out=radius)
    np.sin(angle, out=angle)
    uniform *= length
    return uniform.ravel()[: rows * columns].reshape(rows, columns)


def normalise(log_terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(K, T) logs -> each term's share of its column (K, T), and the log of each column's sum (T,)."""
    top = log_terms.max(0)
    responsibilities = np.exp(np.maximum(log_terms - top, -60))  # lower values would be slow denormals
    total = responsibilities.sum(0)
    return responsibilities / total, top + np.log(total)


def pool(models: list[Mixture]) -> Mixture:
    """The models' average density, as one mixture."""
    weights = np.concatenate([model.weights for model in models]) / len(models)
    return Mixture(weights, np.concatenate([m.means for m in models]), np.concatenate([m.covariances for m in models]))
