"""Models A to E of Yuan et al. (2015), and the support vector machine that they also tried."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import mmkit

from .boosting import catboost

if TYPE_CHECKING:
    from optuna import Trial

SMALL_STEP = 0.005  # below this learning rate, only its product with the number of trees matters


def backward_logistic(seed: int, level: float = 0.1) -> Any:
    """Logistic regression that drops its weakest input until no p-value is above `level`."""
    from .regression import scaled
    from .selection import BackwardLogistic

    return scaled(BackwardLogistic(level))


def level_space(trial: Trial) -> dict[str, Any]:
    """The search space of `backward-logistic`."""
    return {"level": trial.suggest_float("level", 0.001, 0.5, log=True)}


def cv_ridge(seed: int, standard_errors: float = 1.0) -> Any:
    """Ridge logistic regression, with the largest penalty within a standard error of the best."""
    from .regression import logistic_regression, scaled
    from .selection import RIDGE_PENALTIES, PenaltySearchCV

    return scaled(PenaltySearchCV(logistic_regression(), RIDGE_PENALTIES, standard_errors, seed))


def cv_lasso(seed: int, standard_errors: float = 1.0) -> Any:
    """Lasso logistic regression, with the largest penalty within a standard error of the best."""
    from .regression import lasso_regression, scaled
    from .selection import LASSO_PENALTIES, PenaltySearchCV

    return scaled(PenaltySearchCV(lasso_regression(seed), LASSO_PENALTIES, standard_errors, seed))


def standard_errors_space(trial: Trial) -> dict[str, Any]:
    """The search space of `cv-ridge` and `cv-lasso`."""
    return {"standard_errors": trial.suggest_float("standard_errors", 0, 1.5)}


def stochastic_boosting(
    seed: int,
    trees: int = 200,
    learning_rate: float = 0.025,
    splits: int = 5,
    subsample: float = 0.5,
) -> Any:
    """Friedman's stochastic gradient boosting, on CatBoost: each tree sees a share of the games."""
    booster = catboost(seed, trees, depth=splits, learning_rate=learning_rate, penalty=1.0)
    # As R's gbm does, which the paper used: split the best leaf first, until `splits` are made.
    return booster.set_params(
        grow_policy="Lossguide",
        max_leaves=splits + 1,
        min_data_in_leaf=10,
        bootstrap_type="Bernoulli",
        subsample=subsample,
        random_strength=0,
    )


def stochastic_boosting_space(trial: Trial) -> dict[str, Any]:
    """The search space of `stochastic-boosting`."""
    return {
        "trees": trial.suggest_int("trees", 50, 500, log=True),
        "learning_rate": trial.suggest_float("learning_rate", 0.005, 0.1, log=True),
        "splits": trial.suggest_int("splits", 1, 6),
        "subsample": trial.suggest_float("subsample", 0.3, 0.9),
    }


def longer_steps(params: dict[str, Any]) -> dict[str, Any]:
    """Fewer trees that go as far, for cross-validation."""
    if not 0 < params["learning_rate"] < SMALL_STEP:
        return {}
    distance = params["trees"] * params["learning_rate"]
    trees = math.ceil(distance / SMALL_STEP)
    return {"trees": trees, "learning_rate": distance / trees}


def rprop_network(seed: int, hidden: int = 5, threshold: float = 4.0) -> Any:
    """A layer of logistic nodes, trained by RPROP+ until all derivatives are below `threshold`."""
    from .network import Network
    from .regression import scaled

    return scaled(Network(hidden, threshold=threshold, seed=seed), centre=True)


def rprop_space(trial: Trial) -> dict[str, Any]:
    """The search space of `rprop-network`."""
    return {
        "hidden": trial.suggest_int("hidden", 1, 8),
        "threshold": trial.suggest_float("threshold", 1, 16, log=True),
    }


def platt_svm(seed: int, cost: float = 0.1) -> Any:
    """A linear support vector machine, whose scores Platt's sigmoid turns into chances."""
    from sklearn.calibration import CalibratedClassifierCV
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import LinearSVC

    machine = LinearSVC(C=cost, dual=False, random_state=seed)
    calibrated = CalibratedClassifierCV(machine, method="sigmoid", ensemble=False)
    return make_pipeline(StandardScaler(), calibrated)


def svm_space(trial: Trial) -> dict[str, Any]:
    """The search space of `platt-svm`."""
    return {"cost": trial.suggest_float("cost", 1e-4, 10, log=True)}


MODELS = [
    mmkit.Model("backward-logistic", backward_logistic, level_space, quick=True),
    mmkit.Model("cv-ridge", cv_ridge, standard_errors_space),
    mmkit.Model("cv-lasso", cv_lasso, standard_errors_space),
    mmkit.Model(
        "stochastic-boosting", stochastic_boosting, stochastic_boosting_space, lighter=longer_steps
    ),
    mmkit.Model("rprop-network", rprop_network, rprop_space, quick=True),
    mmkit.Model("platt-svm", platt_svm, svm_space, quick=True),
]
