"""Linear regressions of the margin, each with its own way to the chance of a win."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, stdtr
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.ensemble import BaggingRegressor
from sklearn.linear_model import LinearRegression

from .regression import Floats, effective_weights, with_intercept

GAMMA_PRIOR = 0.001  # both the shape and the rate of the prior on the noise's precision
LEAST_TYPICAL_MARGIN = 1.0  # points; a model that knows nothing must not be made confident


@dataclass(eq=False, repr=False)
class BayesianLinear(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Regression with a normal prior on the coefficients, in units of the noise's variance.

    scikit-learn's BayesianRidge fits its own prior, and takes the noise as known.
    """

    prior_variance: float = 1e6

    def fit(self, inputs: Floats, margins: Floats, sample_weight: ArrayLike = 1.0) -> Self:
        """Find the posterior. The first of `coef_` is the intercept."""
        design = with_intercept(inputs)
        weights = effective_weights(sample_weight, len(margins))

        gram = design.T * weights @ design
        self.covariance_ = np.linalg.inv(gram + np.eye(len(gram)) / self.prior_variance)
        self.coef_ = self.covariance_ @ design.T @ (weights * margins)

        # A coefficient that the prior holds back uses less than one degree of freedom.
        used = np.trace(self.covariance_ @ gram)
        self.degrees_of_freedom_ = 2 * GAMMA_PRIOR + weights.sum() - used
        squared_error = weights @ (margins - design @ self.coef_) ** 2
        self.noise_variance_ = (2 * GAMMA_PRIOR + squared_error) / self.degrees_of_freedom_
        return self

    def predict(self, inputs: Floats) -> Floats:
        """The expected margin of each game."""
        return np.asarray(with_intercept(inputs) @ self.coef_)

    def chance(self, inputs: Floats) -> Floats:
        """The chance of a positive margin. The posterior predictive distribution is Student's t."""
        design = with_intercept(inputs)
        # Doubt about the coefficients adds to a game's own noise.
        leverage = np.sum(design @ self.covariance_ * design, axis=1)
        spread = np.sqrt(self.noise_variance_ * (1 + leverage))
        return np.asarray(stdtr(self.degrees_of_freedom_, self.predict(inputs) / spread))


class BaggedLeastSquares(BaggingRegressor):  # type: ignore[misc]
    """scikit-learn's bagging of LinearRegression, with the 2016 study's sigmoid for chances."""

    def __init__(
        self, n_estimators: int = 1000, steepness: float = 1.0, random_state: int = 0
    ) -> None:
        super().__init__(LinearRegression(), n_estimators, random_state=random_state)
        self.steepness = steepness

    def fit(self, inputs: Floats, margins: Floats, sample_weight: Floats | None = None) -> Self:
        """Fit each resample, and find the size of a typical fitted margin."""
        super().fit(inputs, margins, sample_weight=sample_weight)
        mean_square = np.average(self.predict(inputs) ** 2, weights=sample_weight)
        self.typical_margin_ = max(np.sqrt(mean_square), LEAST_TYPICAL_MARGIN)
        return self

    def chance(self, inputs: Floats) -> Floats:
        """The sigmoid of the margin, in units of a typical one."""
        return np.asarray(expit(self.steepness * self.predict(inputs) / self.typical_margin_))
