"""Ways to choose the penalty or the inputs of scikit-learn's LogisticRegression.

It has no one-standard-error rule, p-values or search of every subset, so those are here.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, ndtr
from sklearn.base import clone

from .regression import (
    TRACE_OF_RIDGE,
    Floats,
    LogOddsClassifier,
    effective_weights,
    logistic_regression,
    penalty_params,
    with_intercept,
)

FOLDS = 10
# For each game, and largest first.
RIDGE_PENALTIES = tuple(np.geomspace(10, 1e-3, 25).tolist())
LASSO_PENALTIES = tuple(np.geomspace(0.5, 1e-3, 25).tolist())
FOLD_TOLERANCE = 1e-4  # a fold's fits are only compared, so they may be rougher than the last
MOST_INPUTS_SEARCHED = 18  # each one more doubles the time and the memory
INTERCEPT = 0  # its column in the design


@dataclass(eq=False, repr=False)
class PenaltySearchCV(LogOddsClassifier):
    """Fit `estimator` with the largest penalty whose loss is within `standard_errors` of the best.

    As with GridSearchCV, the result is `best_estimator_`. Unlike it, this takes penalties for
    each game, so that one means the same in a fold as on all the games.
    """

    estimator: Any
    penalties: Sequence[float]
    standard_errors: float = 1.0
    seed: int = 0

    def fit(self, inputs: Floats, won: Floats, sample_weight: ArrayLike = 1.0) -> Self:
        """Find `best_penalty_` and `best_estimator_`."""
        weights = np.full(len(won), sample_weight, dtype=float)
        fold_of_game = np.random.default_rng(self.seed).permutation(len(won)) % FOLDS
        folds = [fold_of_game == fold for fold in np.unique(fold_of_game)]
        losses = np.array([self._losses(inputs, won, weights, held_out) for held_out in folds])

        means = losses.mean(axis=0)
        best = means.argmin()
        standard_error = losses[:, best].std(ddof=1) / np.sqrt(len(folds))
        close_enough = means <= means[best] + self.standard_errors * standard_error
        self.best_penalty_ = self.penalties[close_enough.argmax()]  # the first is the largest

        params = penalty_params(self.best_penalty_ * weights.sum())
        self.best_estimator_ = clone(self.estimator).set_params(**params).fit(inputs, won, weights)
        return self

    def decision_function(self, inputs: Floats) -> Floats:
        """The log odds of a win in each game."""
        return np.asarray(self.best_estimator_.decision_function(inputs))

    def _losses(
        self, inputs: Floats, won: Floats, weights: Floats, held_out: NDArray[np.bool_]
    ) -> list[float]:
        """Each penalty's mean log loss on the held-out games."""
        kept = ~held_out
        estimator = clone(self.estimator).set_params(warm_start=True, tol=FOLD_TOLERANCE)
        means = []
        for penalty in self.penalties:
            estimator.set_params(**penalty_params(penalty * weights[kept].sum()))
            estimator.fit(inputs[kept], won[kept], weights[kept])
            losses = _log_losses(estimator.decision_function(inputs[held_out]), won[held_out])
            means.append(float(np.average(losses, weights=weights[held_out])))
        return means


@dataclass(eq=False, repr=False)
class BackwardLogistic(LogOddsClassifier):
    """Drop the input with the largest Wald p-value until none is above `level`. No intercept."""

    level: float = 0.1

    def fit(self, inputs: Floats, won: Floats, sample_weight: ArrayLike = 1.0) -> Self:
        """Find `coef_`, which is zero for the inputs that were dropped."""
        weights = effective_weights(sample_weight, len(won))
        self.coef_ = np.zeros(inputs.shape[1])
        kept = list(range(inputs.shape[1]))
        while kept:
            coefficients = _fit(inputs[:, kept], won, weights)
            p_values = _p_values(inputs[:, kept], coefficients, weights)
            if p_values.max() <= self.level:
                self.coef_[kept] = coefficients
                break
            del kept[p_values.argmax()]
        return self

    def decision_function(self, inputs: Floats) -> Floats:
        """The log odds of a win in each game."""
        return inputs @ self.coef_


@dataclass(eq=False, repr=False)
class BestSubsetLogistic(LogOddsClassifier):
    """Rank all subsets by least squares, and keep the one of the `shortlist` with the best AIC."""

    shortlist: int = 64
    cost: float = 2.0

    def fit(self, inputs: Floats, won: Floats, sample_weight: ArrayLike = 1.0) -> Self:
        """Find `coef_`: the intercept, and then zero for each input that is left out."""
        design = with_intercept(inputs)
        weights = effective_weights(sample_weight, len(won))

        best_aic = np.inf
        for columns in self._shortlisted(design, won, weights):
            coefficients = _fit(design[:, columns], won, weights)
            losses = _log_losses(design[:, columns] @ coefficients, won)
            aic = 2 * float(weights @ losses) + self.cost * len(columns)
            if aic < best_aic:
                best_aic = aic
                self.coef_ = np.zeros(design.shape[1])
                self.coef_[columns] = coefficients
        return self

    def decision_function(self, inputs: Floats) -> Floats:
        """The log odds of a win in each game."""
        return with_intercept(inputs) @ self.coef_

    def _shortlisted(self, design: Floats, won: Floats, weights: Floats) -> list[list[int]]:
        """The columns of the subsets with the best least-squares AIC."""
        candidates = _strongest_inputs(design, won, weights)
        errors, sizes = _every_subset(design[:, [INTERCEPT, *candidates]], won, weights)
        aic = weights.sum() * np.log(errors.clip(min=1e-9)) + self.cost * sizes

        subsets = []
        for number in np.argsort(aic, kind="stable")[: self.shortlist]:
            chosen = [column for bit, column in enumerate(candidates) if number & (1 << bit)]
            subsets.append([INTERCEPT, *chosen])
        return subsets


def _strongest_inputs(design: Floats, won: Floats, weights: Floats) -> list[int]:
    """The columns, but for the intercept, that backward elimination leaves few enough to search."""
    kept = list(range(1, design.shape[1]))
    while len(kept) > MOST_INPUTS_SEARCHED:
        columns = design[:, [INTERCEPT, *kept]]
        p_values = _p_values(columns, _fit(columns, won, weights), weights)
        del kept[p_values[1:].argmax()]
    return kept


def _every_subset(design: Floats, won: Floats, weights: Floats) -> tuple[Floats, NDArray[np.int64]]:
    """The squared error and the size of each subset of the columns after the intercept.

    Bit k of a subset's number says whether it has the k-th of them. Taking a column is one step
    of Gaussian elimination on the Gram matrix, which all subsets that agree so far can share.
    """
    table = np.column_stack([design, won])
    gram = table.T * weights @ table + TRACE_OF_RIDGE * np.eye(table.shape[1])

    grams = _taking_first_column(gram[np.newaxis])  # every subset has the intercept
    sizes = np.zeros(1, dtype=np.int64)
    for _ in range(design.shape[1] - 1):
        without = grams[:, 1:, 1:]
        grams = np.concatenate([without, _taking_first_column(grams)])
        sizes = np.append(sizes, sizes + 1)
    # All that is left of each matrix is what its subset cannot explain of the last column.
    return grams[:, 0, 0], sizes


def _taking_first_column(grams: Floats) -> Floats:
    """Each Gram matrix of the other columns, once they are regressed on the first."""
    return grams[:, 1:, 1:] - grams[:, 1:, :1] * grams[:, :1, 1:] / grams[:, :1, :1]


def _fit(design: Floats, won: Floats, weights: Floats) -> Floats:
    """The coefficients of a logistic regression with next to no penalty."""
    (coefficients,) = logistic_regression(penalty=0).fit(design, won, weights).coef_
    return np.asarray(coefficients)


def _p_values(design: Floats, coefficients: Floats, weights: Floats) -> Floats:
    """Wald's two-sided test that each coefficient is zero."""
    chance = expit(design @ coefficients)
    information = design.T * (weights * chance * (1 - chance)) @ design
    covariance = np.linalg.inv(information + TRACE_OF_RIDGE * np.eye(len(coefficients)))
    return np.asarray(2 * ndtr(-np.abs(coefficients) / np.sqrt(covariance.diagonal())))


def _log_losses(log_odds: Floats, won: Floats) -> Floats:
    return np.asarray(np.logaddexp(0, log_odds) - won * log_odds)
