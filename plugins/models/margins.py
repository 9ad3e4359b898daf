"""Linear regressions of the margin, each with its own way to the chance of a win."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, stdtr

from .estimator import Floats, MarginEstimator, as_evidence, solve_each, weighted_grams

GAMMA_PRIOR = 0.001  # both the shape and the rate of the prior on the noise's precision


@dataclass(eq=False, repr=False)
class BayesianLinear(MarginEstimator):
    prior_variance: float = 1e6

    def learn(self, design: Floats, target: Floats, games: Floats) -> Floats:
        games = as_evidence(games)
        gram = design.T * games @ design
        self.covariance_ = np.linalg.inv(gram + np.eye(len(gram)) / self.prior_variance)
        weights = self.covariance_ @ design.T @ (games * target)
        self.freedom_ = 2 * GAMMA_PRIOR + games.sum() - np.trace(self.covariance_ @ gram)
        self.noise_ = (2 * GAMMA_PRIOR + games @ (target - design @ weights) ** 2) / self.freedom_
        return np.asarray(weights)

    def chance(self, inputs: ArrayLike) -> Floats:
        """The posterior predictive distribution is Student's t."""
        design = self.design(inputs)
        variance = self.noise_ * (1 + np.sum(design @ self.covariance_ * design, axis=1))
        return np.asarray(stdtr(self.freedom_, self.output(design) / np.sqrt(variance)))


@dataclass(eq=False, repr=False)
class BootstrapLeastSquares(MarginEstimator):
    resamples: int = 1000
    steepness: float = 1.0
    seed: int = 0

    def learn(self, design: Floats, target: Floats, games: Floats) -> Floats:
        counts = _resampled(len(target), self.resamples, self.seed) * games
        grams = weighted_grams(design, counts) + 1e-6 * np.eye(
            design.shape[1]
        )  # for repeated inputs
        weights = solve_each(grams, counts * target @ design).mean(axis=0)
        self.typical_ = max(np.sqrt(np.average((design @ weights) ** 2, weights=games)), 1.0)
        return np.asarray(weights)

    def chance(self, inputs: ArrayLike) -> Floats:
        """The sigmoid of the margin, in units of a typical fitted margin (one point at least)."""
        return np.asarray(expit(self.steepness * self.predict(inputs) / self.typical_))


@lru_cache(maxsize=4)  # most seasons have the same number of games, and so most folds do
def _resampled(games: int, resamples: int, seed: int) -> Floats:
    """How often each resample draws each game."""
    drawn = np.random.default_rng(seed).integers(games, size=(resamples, games))
    return np.array([np.bincount(resample, minlength=games) for resample in drawn], dtype=float)
