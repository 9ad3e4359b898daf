"""Many logistic regressions on one design, fitted together by Newton's method.

scikit-learn fits one at a time, and on so few games it is much slower: see benchmarks/solvers.py.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from .estimator import Floats, WinEstimator, solve_each, weighted_grams

TRACE_OF_RIDGE = 1e-5  # keeps repeated inputs and perfectly separated games solvable
NEWTON_STEPS, HALVINGS, LASSO_STEPS = 60, 20, 60
TOLERANCE = 1e-4


@dataclass(eq=False, repr=False)
class RidgeLogistic(WinEstimator):
    penalty: float = 1.0
    intercept = False

    def learn(self, design: Floats, target: Floats, games: Floats) -> Floats:
        start = np.zeros((1, design.shape[1]))
        return np.asarray(fit_logits(design, target, start, games, ridge=self.penalty)[0])


def losses(design: Floats, won: Floats, weights: Floats) -> Floats:
    """Each fit's log loss on each game."""
    against = (weights @ design.T) * np.where(won, -1, 1)
    return np.maximum(against, 0) + np.log1p(np.exp(-np.abs(against)))


def fit_logits(
    design: Floats,
    won: Floats,
    start: Floats,
    games: ArrayLike = 1,
    ridge: ArrayLike = 0,
    lasso: float = 0,
) -> Floats:
    """Minimise log loss + ridge w^2 / 2 + lasso |w| from each row of `start`.

    `games` weighs each game in each fit, and `ridge` may differ by fit and by input.
    """
    counted = np.asarray(games)
    shrink = np.broadcast_to(np.asarray(ridge) + TRACE_OF_RIDGE, start.shape)

    def cost(weights: Floats) -> Floats:
        penalty = shrink * weights**2 / 2 + lasso * np.abs(weights)
        return np.asarray(
            (counted * losses(design, won, weights)).sum(axis=1) + penalty.sum(axis=1)
        )

    weights, best = start, cost(start)
    for _ in range(NEWTON_STEPS):
        chance = expit(weights @ design.T)
        slope = (counted * (chance - won)) @ design + shrink * weights
        curvature = weighted_grams(design, counted * chance * (1 - chance))
        curvature += shrink[:, None] * np.eye(design.shape[1])
        step = (
            _lasso_step(weights, slope, curvature, lasso)
            if lasso
            else -solve_each(curvature, slope)
        )
        for _ in range(HALVINGS):
            reached = cost(weights + step)
            if not (overshot := reached > best + TOLERANCE).any():
                break
            step[overshot] /= 2
        weights, gain, best = weights + step, best - reached, reached
        if gain.max() < TOLERANCE:
            break
    return weights


def _lasso_step(weights: Floats, slope: Floats, curvature: Floats, lasso: float) -> Floats:
    """The step that is best for the quadratic approximation plus the lasso penalty, by ADMM."""
    stiffness = np.sqrt(lasso * (1 + curvature.diagonal(axis1=1, axis2=2).mean()))
    inverse = np.linalg.inv(curvature + stiffness * np.eye(weights.shape[1]))
    sparse, dual = weights, np.clip(-slope, -lasso, lasso)
    for _ in range(LASSO_STEPS):
        pull = stiffness * (sparse - weights) - dual - slope
        dense = weights + (inverse @ pull[..., None])[..., 0]
        force = dual + stiffness * dense
        dual = np.clip(force, -lasso, lasso)
        sparse = (force - dual) / stiffness
    return sparse - weights
