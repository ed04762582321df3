"""A small feed-forward classifier, trained by AdamW.

scikit-learn's cannot anneal Adam's step, which is what makes so short a training enough.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from kaldi_stab.compiled import compiled

BATCH = 256
_LEARNING_RATE = 8e-3
_WARM_UP_STEPS = 20
_MOMENTUM, _SQUARE_MOMENTUM, _WEIGHT_DECAY = np.float32(0.9), np.float32(0.99), np.float32(0.05)
_TINY = np.float32(1e-12)  # also keeps the sums of a dead unit clear of slow denormal numbers
_LEAST_LOG_POSTERIOR = -30
_SCORED_AT_ONCE = 1024


@dataclass(frozen=True)
class Network:
    weights: list[np.ndarray]  # each (inputs, outputs) float32
    biases: list[np.ndarray]

    def scores(self, inputs: np.ndarray) -> np.ndarray:
        """(n, D) to (n, classes) log posteriors, less a constant for each example."""
        batches = np.array_split(inputs, 1 + len(inputs) // _SCORED_AT_ONCE)
        return np.concatenate([self._activations(batch)[-1] for batch in batches])

    def gradients(self, inputs: np.ndarray, classes: np.ndarray) -> list[np.ndarray]:
        """Of the summed cross-entropy, by the weights and then by the biases."""
        *layers, scores = self._activations(inputs)
        errors = softmax(scores)
        errors[np.arange(len(classes)), classes] -= 1
        by_weights, by_biases = [], []
        for depth in reversed(range(len(layers))):
            by_weights.append(layers[depth].T @ errors)
            by_biases.append(errors.sum(axis=0))
            if depth:
                errors = errors @ self.weights[depth].T
                errors *= layers[depth] > 0
        return by_weights[::-1] + by_biases[::-1]

    def _activations(self, inputs: np.ndarray) -> list[np.ndarray]:
        """The inputs, each hidden layer, and the scores."""
        layers = [inputs]
        for weights, biases in zip(self.weights[:-1], self.biases[:-1], strict=True):
            layers.append(_rectify(layers[-1] @ weights, biases))
        return [*layers, layers[-1] @ self.weights[-1] + self.biases[-1]]


def train_network(
    inputs: np.ndarray, classes: np.ndarray, units: Sequence[int], steps: int, rng: np.random.Generator
) -> Network:
    """`inputs` (n, D) float32 have about unit variance. `units` counts each hidden layer, and then the classes."""
    sizes = [inputs.shape[1], *units]
    weights = [rng.normal(0, shape[0] ** -0.5, shape).astype(np.float32) for shape in pairwise(sizes)]
    network = Network(weights, [np.zeros(size, np.float32) for size in sizes[1:]])
    parameters = network.weights + network.biases
    moments = [np.zeros((2, parameter.size), np.float32) for parameter in parameters]
    epochs = -(-steps * BATCH // len(inputs))
    order = np.concatenate([rng.permutation(len(inputs)) for _ in range(epochs)])
    for step, batch in enumerate(order[: steps * BATCH].reshape(steps, BATCH)):
        schedule = min((step + 1) / _WARM_UP_STEPS, 1 - step / steps)
        rate = np.float32(_LEARNING_RATE * schedule * np.sqrt(1 - _SQUARE_MOMENTUM ** (step + 1)))
        gradients = network.gradients(inputs[batch], classes[batch])
        for parameter, gradient, (mean, square) in zip(parameters, gradients, moments, strict=True):
            _update(parameter.ravel(), gradient.ravel(), mean, square, rate)
    return network


def softmax(scores: np.ndarray) -> np.ndarray:
    """Of each row. A floor keeps slow denormal numbers out of the gradients."""
    weights = np.exp((scores - scores.max(axis=1, keepdims=True)).clip(_LEAST_LOG_POSTERIOR))
    return weights / weights.sum(axis=1, keepdims=True)


@compiled(fastmath=True)
def _rectify(values: np.ndarray, biases: np.ndarray) -> np.ndarray:
    for example in range(len(values)):
        for unit in range(len(biases)):
            values[example, unit] = max(values[example, unit] + biases[unit], np.float32(0))
    return values


@compiled(fastmath=True)
def _update(values: np.ndarray, gradient: np.ndarray, mean: np.ndarray, square: np.ndarray, rate: np.float32) -> None:
    one = np.float32(1)
    for i in range(len(values)):
        mean[i] = _MOMENTUM * mean[i] + (one - _MOMENTUM) * gradient[i] + _TINY * _TINY
        square[i] = _SQUARE_MOMENTUM * square[i] + (one - _SQUARE_MOMENTUM) * gradient[i] * gradient[i] + _TINY
        values[i] -= rate * (mean[i] / np.sqrt(square[i]) + _WEIGHT_DECAY * values[i])
