"""Penalised linear models. They have no intercept, since neither side of a pairing is special."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

import mmkit

if TYPE_CHECKING:
    from optuna import Trial


def logistic(seed: int, penalty: float = 1.0) -> Any:
    """Logistic regression with a ridge penalty, on inputs of unit size."""
    from .regression import logistic_regression, scaled

    return scaled(logistic_regression(penalty))


def ridge(seed: int, penalty: float = 1.0) -> Any:
    """Ridge regression on the margin of victory."""
    return Ridge(penalty)


def penalty_space(trial: Trial) -> dict[str, Any]:
    """Where a search looks for either model's penalty."""
    return {"penalty": trial.suggest_float("penalty", 0.01, 1000, log=True)}


@dataclass
class Ridge:
    """The model of `default`. benchmarks/libraries.py shows why it is not scikit-learn's."""

    penalty: float

    def fit(self, inputs: ArrayLike, margins: ArrayLike, sample_weight: ArrayLike = 1.0) -> Self:
        """Solve the normal equations for `coef_`."""
        design = np.asarray(inputs, dtype=float)
        weighted = design.T * sample_weight
        normal = weighted @ design + self.penalty * np.eye(design.shape[1])
        self.coef_, *_ = np.linalg.lstsq(normal, weighted @ np.asarray(margins))
        return self

    def predict(self, inputs: ArrayLike) -> Any:
        """The margin of each game."""
        return np.asarray(inputs) @ self.coef_


MODELS = [
    mmkit.Model("logistic", logistic, penalty_space, quick=True),
    mmkit.Model("ridge", ridge, penalty_space, target="margin", quick=True),
]
