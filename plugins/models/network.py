"""A network with one hidden layer of logistic nodes, trained by RPROP+."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from .estimator import Floats, WinEstimator

FIRST_STEP, SMALLEST_STEP, LARGEST_STEP = 0.1, 1e-10, 50.0
SPEED_UP, SLOW_DOWN = 1.2, 0.5


def rprop(
    gradient: Callable[[Floats], Floats], weights: Floats, threshold: float, steps: int
) -> Floats:
    """Resilient backpropagation with weight backtracking, until every derivative is below `threshold`."""
    size = np.full_like(weights, FIRST_STEP)
    last_sign = last_move = np.zeros_like(weights)
    for _ in range(steps):
        slope = gradient(weights)
        if np.abs(slope).max() < threshold:
            break
        sign = np.sign(slope)
        held, turned = sign * last_sign > 0, sign * last_sign < 0
        size = np.clip(
            size * np.where(held, SPEED_UP, np.where(turned, SLOW_DOWN, 1)),
            SMALLEST_STEP,
            LARGEST_STEP,
        )
        last_move = np.where(turned, -last_move, -sign * size)
        last_sign = np.where(turned, 0, sign)
        weights = weights + last_move
    return weights


@dataclass(eq=False, repr=False)
class Network(WinEstimator):
    """Minimises the summed log loss, or half the squared error, plus `decay` w^2 / 2."""

    hidden: int = 5
    decay: float = 0.0
    squared_error: bool = False
    threshold: float = 0.01
    start_spread: float = 1.0
    steps: int = 2000
    seed: int = 0

    def learn(self, design: Floats, target: Floats, games: Floats) -> Floats:
        count = (design.shape[1] + 1) * self.hidden + 1
        start = np.random.default_rng(self.seed).normal(0, self.start_spread, count)
        return rprop(
            lambda weights: self.gradient(design, target, games, weights),
            start,
            self.threshold,
            self.steps,
        )

    def output(self, design: Floats) -> Floats:
        return self._forward(design, self.weights_)[1]

    def gradient(self, design: Floats, won: Floats, games: Floats, weights: Floats) -> Floats:
        nodes, log_odds = self._forward(design, weights)
        chance = expit(log_odds)
        error = games * (chance - won)
        if self.squared_error:
            error *= chance * (1 - chance)
        inner = design.T @ (np.outer(error, weights[1 : 1 + self.hidden]) * nodes * (1 - nodes))
        return np.concatenate([[error.sum()], error @ nodes, inner.ravel()]) + self.decay * weights

    def _forward(self, design: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """`weights` holds the output's bias, its weight for each node, then the nodes' own weights."""
        nodes = expit(design @ weights[1 + self.hidden :].reshape(-1, self.hidden))
        return nodes, weights[0] + nodes @ weights[1 : 1 + self.hidden]
