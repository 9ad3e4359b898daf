"""What the papers' estimators share: standardised inputs, and scikit-learn's interface."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

Floats = NDArray[np.float64]


class Estimator(BaseEstimator):  # type: ignore[misc]
    """Subclasses see inputs of unit size. With `intercept` they are centred, after a first column of ones."""

    intercept = True

    def fit(self, inputs: ArrayLike, target: ArrayLike, sample_weight: ArrayLike = 1.0) -> Self:
        inputs = np.asarray(inputs, dtype=float)
        self.centre_ = inputs.mean(axis=0) if self.intercept else 0.0
        spread = np.sqrt(np.mean((inputs - self.centre_) ** 2, axis=0))
        self.spread_ = np.where(
            spread > 1e-9, spread, np.inf
        )  # an input that never varied says nothing
        games = np.full(len(inputs), sample_weight, dtype=float)
        self.weights_ = self.learn(self.design(inputs), np.asarray(target, dtype=float), games)
        return self

    def design(self, inputs: ArrayLike) -> Floats:
        scaled: Floats = (np.asarray(inputs, dtype=float) - self.centre_) / self.spread_
        return np.column_stack([np.ones(len(scaled)), scaled]) if self.intercept else scaled

    def learn(self, design: Floats, target: Floats, games: Floats) -> Floats:
        """The fitted weights. `games` says how much each row counts."""
        raise NotImplementedError

    def output(self, design: Floats) -> Floats:
        return design @ self.weights_


class WinEstimator(ClassifierMixin, Estimator):  # type: ignore[misc]
    """Its output is the log odds of a win."""

    classes_ = np.array([0, 1])

    def predict_proba(self, inputs: ArrayLike) -> Floats:
        return np.asarray(expit(np.outer(self.output(self.design(inputs)), [-1, 1])))

    def predict(self, inputs: ArrayLike) -> Any:
        return self.predict_proba(inputs).argmax(axis=1)


class MarginEstimator(RegressorMixin, Estimator):  # type: ignore[misc]
    """Its output is the margin of victory."""

    def predict(self, inputs: ArrayLike) -> Floats:
        return self.output(self.design(inputs))


def as_evidence(games: Floats) -> Floats:
    """Weights scaled to add up to Kish's effective number of games, as p-values, AIC and posteriors need."""
    return np.asarray(games * games.sum() / np.sum(games**2))


def weighted_grams(design: Floats, weights: Floats) -> Floats:
    """X'WX for each row of `weights`, in one matrix product."""
    size = design.shape[1]
    row, column = np.triu_indices(size)
    grams = np.empty((len(weights), size, size))
    grams[:, row, column] = grams[:, column, row] = weights @ (design[:, row] * design[:, column])
    return grams


def solve_each(matrices: Floats, vectors: Floats) -> Floats:
    return np.asarray(np.linalg.solve(matrices, vectors[..., None])[..., 0], dtype=float)
