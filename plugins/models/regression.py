"""What the regressions share: scaled inputs, and logistic regression on any scikit-learn."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import sklearn
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline

Floats = NDArray[np.float64]

# Added to a ridge penalty, so that repeated inputs and perfectly separated games stay solvable.
TRACE_OF_RIDGE = 1e-5
LEAST_SIZE = 1e-9  # a smaller input is only rounding error
TOLERANCE = 1e-8  # scikit-learn's default would leave errors in the digits of a submission
LASSO_TOLERANCE = 1e-6  # its solvers gain digits far more slowly than Newton's method

_MAJOR, _MINOR, *_ = sklearn.__version__.split(".")
RELEASE = (int(_MAJOR), int(_MINOR))


def scaled(estimator: Any, centre: bool = False) -> Pipeline:
    """A pipeline that gives the estimator inputs of unit size."""
    return Pipeline([("scale", UnitScaler(centre)), ("model", estimator)])


def logistic_regression(penalty: float = 1.0) -> LogisticRegression:
    """It minimises the summed log loss plus `penalty` w^2 / 2, with no intercept."""
    return LogisticRegression(
        **penalty_params(penalty + TRACE_OF_RIDGE),
        fit_intercept=False,
        solver="newton-cholesky",
        tol=TOLERANCE,
    )


def lasso_regression(seed: int) -> LogisticRegression:
    """The same with the penalty on |w|."""
    if RELEASE >= (1, 10):
        lasso = {"l1_ratio": 1, "solver": "newton-cd-gram"}
    elif RELEASE >= (1, 8):
        lasso = {"l1_ratio": 1, "solver": "liblinear"}
    else:
        lasso = {"penalty": "l1", "solver": "liblinear"}
    return LogisticRegression(
        **lasso, fit_intercept=False, tol=LASSO_TOLERANCE, max_iter=1000, random_state=seed
    )


def penalty_params(penalty: float) -> dict[str, float]:
    """A penalty, as the installed LogisticRegression takes it."""
    return {"alpha": penalty} if RELEASE >= (1, 10) else {"C": 1 / penalty}


@dataclass(eq=False, repr=False)
class UnitScaler(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Divide each input by its root mean square, after taking off its mean if `centre`.

    StandardScaler always divides by the spread about the mean. A model with no intercept also
    sees the mean, so its penalty would then fall unevenly on the inputs.
    """

    centre: bool = False

    def fit(self, inputs: ArrayLike, target: object = None) -> Self:
        """Find `mean_` and `scale_`."""
        inputs = np.asarray(inputs, dtype=float)
        self.mean_ = inputs.mean(axis=0) if self.centre else 0.0
        size = np.sqrt(np.mean((inputs - self.mean_) ** 2, axis=0))
        # An input that never varied says nothing, so it becomes zero whatever its later values.
        self.scale_ = np.where(size > LEAST_SIZE, size, np.inf)
        return self

    def transform(self, inputs: ArrayLike) -> Floats:
        """The scaled inputs."""
        return np.asarray((np.asarray(inputs, dtype=float) - self.mean_) / self.scale_)


class LogOddsClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier of wins that needs only `fit` and `decision_function`."""

    classes_ = np.array([0, 1])

    def decision_function(self, inputs: Floats) -> Floats:
        """The log odds of a win in each game."""
        raise NotImplementedError

    def predict_proba(self, inputs: Floats) -> Floats:
        """A column of the chances of a loss, and one of a win."""
        log_odds = self.decision_function(inputs)
        return np.column_stack([expit(-log_odds), expit(log_odds)])

    def predict(self, inputs: Floats) -> NDArray[np.int64]:
        """1 where a win is the likelier, and otherwise 0."""
        return (self.decision_function(inputs) > 0).astype(np.int64)


def with_intercept(inputs: Floats) -> Floats:
    """The inputs, after a first column of ones."""
    return np.column_stack([np.ones(len(inputs)), inputs])


def effective_weights(sample_weight: ArrayLike, games: int) -> Floats:
    """Weights that add up to Kish's effective sample size, as p-values, AIC and posteriors need."""
    weights = np.full(games, sample_weight, dtype=float)
    return np.asarray(weights * weights.sum() / np.sum(weights**2))
