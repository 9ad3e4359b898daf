"""A network with one hidden layer of logistic nodes, trained by RPROP+.

scikit-learn's networks have neither that method nor squared error on a logistic output.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from .regression import Floats, LogOddsClassifier, with_intercept

MOST_STEPS = 2000
FIRST_STEP = 0.1
SMALLEST_STEP = 1e-10
LARGEST_STEP = 50.0
SPEED_UP = 1.2
SLOW_DOWN = 0.5


@dataclass(eq=False, repr=False)
class Network(LogOddsClassifier):
    """Minimises the summed log loss, or half the squared error, plus `decay` w^2 / 2."""

    hidden: int = 5
    decay: float = 0.0
    squared_error: bool = False
    threshold: float = 0.01
    start_spread: float = 1.0
    seed: int = 0

    def fit(self, inputs: Floats, won: Floats, sample_weight: ArrayLike = 1.0) -> Self:
        """Train `weights_` from a random start."""
        design = with_intercept(inputs)
        count = 1 + self.hidden + design.shape[1] * self.hidden
        start = np.random.default_rng(self.seed).normal(0, self.start_spread, count)

        gradient = partial(self.gradient, design, np.asarray(won, dtype=float), sample_weight)
        self.weights_ = rprop(gradient, start, self.threshold)
        return self

    def decision_function(self, inputs: Floats) -> Floats:
        """The log odds of a win in each game."""
        bias, output_weights, node_weights = self._layers(self.weights_)
        nodes = expit(with_intercept(inputs) @ node_weights)
        return np.asarray(bias + nodes @ output_weights)

    def gradient(
        self, design: Floats, won: Floats, sample_weight: ArrayLike, weights: Floats
    ) -> Floats:
        """The slope of the loss in each weight, by backpropagation."""
        bias, output_weights, node_weights = self._layers(weights)
        nodes = expit(design @ node_weights)
        chance = expit(bias + nodes @ output_weights)

        # A logistic function's slope is p (1 - p). At the output, log loss cancels it.
        error = sample_weight * (chance - won)
        if self.squared_error:
            error *= chance * (1 - chance)
        node_errors = np.outer(error, output_weights) * nodes * (1 - nodes)

        slopes = [[error.sum()], error @ nodes, (design.T @ node_errors).ravel()]
        return np.asarray(np.concatenate(slopes) + self.decay * weights)

    def _layers(self, weights: Floats) -> tuple[float, Floats, Floats]:
        """The output's bias, its weight for each node, and a column of weights for each node."""
        bias = weights[0]
        output_weights = weights[1 : 1 + self.hidden]
        node_weights = weights[1 + self.hidden :].reshape(-1, self.hidden)
        return bias, output_weights, node_weights


def rprop(
    gradient: Callable[[Floats], Floats], weights: Floats, threshold: float, steps: int = MOST_STEPS
) -> Floats:
    """Resilient backpropagation with backtracking, until every slope is below `threshold`."""
    size = np.full_like(weights, FIRST_STEP)
    last_sign = np.zeros_like(weights)
    move = np.zeros_like(weights)
    for _ in range(steps):
        slope = gradient(weights)
        if np.abs(slope).max() < threshold:
            break

        sign = np.sign(slope)
        held = sign * last_sign > 0
        overshot = sign * last_sign < 0
        size[held] *= SPEED_UP
        size[overshot] *= SLOW_DOWN
        size = size.clip(SMALLEST_STEP, LARGEST_STEP)

        # A weight that overshot goes back, and its next step is neither longer nor shorter.
        move = np.where(overshot, -move, -sign * size)
        last_sign = np.where(overshot, 0, sign)
        weights = weights + move
    return weights
