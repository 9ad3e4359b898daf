"""Penalised linear models. They have no intercept, since neither side of a pairing is special."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

if TYPE_CHECKING:
    from optuna import Trial


def logistic(seed: int, penalty: float = 1.0) -> Any:
    """Logistic regression with a ridge penalty, on inputs of unit size."""
    from .logits import RidgeLogistic

    return RidgeLogistic(penalty)


def ridge(seed: int, penalty: float = 1.0) -> Any:
    """Ridge regression on the margin of victory."""
    return Ridge(penalty)


@dataclass
class Ridge:
    """Importing scikit-learn's would take as long as the rest of a default `submit`: see benchmarks/solvers.py."""

    penalty: float

    def fit(self, inputs: ArrayLike, margins: ArrayLike, sample_weight: ArrayLike = 1.0) -> Self:
        design = np.asarray(inputs, dtype=float)
        weighted = design.T * sample_weight
        normal = weighted @ design + self.penalty * np.eye(design.shape[1])
        self.coef_ = np.linalg.lstsq(normal, weighted @ np.asarray(margins))[0]
        return self

    def predict(self, inputs: ArrayLike) -> Any:
        return np.asarray(inputs) @ self.coef_


def penalty_space(trial: Trial) -> dict[str, Any]:
    return {"penalty": trial.suggest_float("penalty", 0.01, 1000, log=True)}
