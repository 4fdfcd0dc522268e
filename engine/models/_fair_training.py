"""Training that takes the groups into account. The models never see a row's group, unless it is a feature.

`groups` counts from 0, and is -1 for a row that belongs to none of those compared.
"""

import warnings
from collections.abc import Callable
from itertools import pairwise

import numpy as np
from scipy.special import expit, softmax

from engine.models._training import Layers

Gradients = Callable[[np.ndarray], np.ndarray]  # the margins, to a loss's slope in each of them
_SOFTNESS = 0.2  # of the step that stands for a flag, in standard deviations


def fair_weights(events: np.ndarray, groups: np.ndarray, exponent: float) -> np.ndarray:
    """(P(g) P(y) / P(g, y)) ** exponent (Kamiran and Calders), rescaled so that both outcomes weigh the same."""
    cells = 2 * (groups + 1) + events
    expected = np.bincount(groups + 1)[groups + 1] * np.bincount(events)[events.astype(int)] / len(events)
    weights = np.where(groups >= 0, expected / np.bincount(cells)[cells], 1) ** exponent
    return weights / (2 * np.bincount(events, weights) / len(events))[events.astype(int)]


def log_loss(events: np.ndarray, weights: np.ndarray) -> Gradients:
    return lambda margins: weights * (expit(margins) - events) / len(events)


def parity_penalty(groups: np.ndarray, cut: float) -> Gradients:
    """Four times the variance of the groups' softened flag rates. For two groups, that is their gap squared.

    `cut` is in standard deviations of the margins. In log odds, a model could escape the penalty by shrinking its
    margins until it flags nobody.
    """
    sizes = np.bincount(groups + 1)[1:]

    def gradients(margins: np.ndarray) -> np.ndarray:
        spread = margins.std() + 1e-9
        standard = (margins - margins.mean()) / spread
        flags = expit((standard - cut) / _SOFTNESS)
        rates = np.bincount(groups + 1, flags)[1:] / sizes
        by_group = np.append(8 * (rates - rates.mean()) / (len(sizes) * sizes), 0)
        direct = by_group[groups] * flags * (1 - flags) / _SOFTNESS
        return (direct - direct.mean() - standard * (direct * standard).mean()) / spread

    return gradients


def adversary(groups: np.ndarray) -> Gradients:
    """The loss of a second model, negated. At each call, that model gets better at telling the group from the risk."""
    is_compared = groups >= 0
    truth = np.eye(groups.max() + 1)[groups[is_compared]]
    line = np.array([np.zeros(truth.shape[1]), np.log(truth.mean(axis=0))])

    def gradients(margins: np.ndarray) -> np.ndarray:
        risks = expit(margins[is_compared])
        spread = risks.std() + 1e-6
        inputs = np.column_stack([(risks - risks.mean()) / spread, np.ones(len(risks))])
        errors = (softmax(inputs @ line, axis=1) - truth) / len(risks)
        found = np.zeros(len(margins))
        found[is_compared] = -errors @ line[0] / spread * risks * (1 - risks)
        line[:] -= 2 * inputs.T @ errors
        return found

    return gradients


def descend(
    matrix: np.ndarray,
    gradients: Gradients,
    *,
    rate: float,
    steps: int,
    penalty: float,
    seed: int,
    hidden: tuple[int, ...] = (16,),
) -> Layers:
    """A small network, by Adam on all rows at once, with a rate that falls to 0."""
    rng, widths = np.random.default_rng(seed), (matrix.shape[1], *hidden)
    weights = [rng.normal(0, inputs**-0.5, (inputs, outputs)) for inputs, outputs in pairwise(widths)]
    layers = Layers((*weights, rng.normal(0, 0.1, (hidden[-1], 1))), tuple(map(np.zeros, (*hidden, 1))))
    flat, matrix = layers.flat, matrix.astype(np.float32)  # twice as fast, and a gradient needs no more digits
    mean, square = np.zeros((2, len(flat)))
    for step in range(1, steps + 1):
        layers = layers.refilled(flat.astype(np.float32))
        signals = layers.activations(matrix)
        gradient = layers.gradients(signals, gradients(signals[-1][:, 0]).astype(np.float32), penalty).flat
        mean, square = 0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient**2
        direction = mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.999**step)) + 1e-8)
        flat = flat - rate * (1 - (step - 1) / steps) * direction
    return layers.refilled(flat)


def published_network(matrix: np.ndarray, events: np.ndarray, *, rate: float, epochs: int, seed: int) -> Layers:
    from sklearn.exceptions import ConvergenceWarning  # scikit-learn is slow to import
    from sklearn.neural_network import MLPClassifier

    model = MLPClassifier(
        (64, 32),
        batch_size=min(32, len(matrix)),
        learning_rate_init=rate,
        max_iter=epochs,
        n_iter_no_change=epochs,
        random_state=seed,
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model.fit(matrix, events)
    return Layers(tuple(model.coefs_), tuple(model.intercepts_))
