"""The six models of the 2016 study."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from optuna import Trial

ENOUGH_TREES = 200  # to score a forest; more would lower its log loss by about 0.001


def own_chance(fitted: Any, inputs: Any) -> Any:
    return fitted.chance(inputs)


def bayesian_linear(seed: int, prior_variance: float = 1e6) -> Any:
    """Bayesian linear regression: the posterior predictive chance of a positive margin."""
    from .margins import BayesianLinear

    return BayesianLinear(prior_variance)


def prior_space(trial: Trial) -> dict[str, Any]:
    return {"prior_variance": trial.suggest_float("prior_variance", 1e-3, 1e6, log=True)}


def bootstrap_least_squares(seed: int, resamples: int = 1000, steepness: float = 1.0) -> Any:
    """Least squares averaged over bootstrap resamples, and a sigmoid of the standardised margin."""
    from .margins import BootstrapLeastSquares

    return BootstrapLeastSquares(resamples, steepness, seed)


def bootstrap_space(trial: Trial) -> dict[str, Any]:
    return {
        "resamples": trial.suggest_int("resamples", 100, 1000, log=True),
        "steepness": trial.suggest_float("steepness", 0.5, 4, log=True),
    }


def aic_logistic(seed: int, shortlist: int = 64, cost: float = 2.0) -> Any:
    """Logistic regression on the subset of inputs with the best AIC."""
    from .selection import BestSubsetLogistic

    return BestSubsetLogistic(shortlist, cost)


def subset_space(trial: Trial) -> dict[str, Any]:
    return {
        "shortlist": trial.suggest_int("shortlist", 1, 128, log=True),
        "cost": trial.suggest_float("cost", 1, 8, log=True),
    }


def random_forest(seed: int, trees: int = 100, smallest_leaf: int = 20) -> Any:
    """Breiman's random forest, which tries the square root of the number of inputs at each split."""
    from sklearn.ensemble import RandomForestClassifier

    return RandomForestClassifier(
        trees, min_samples_leaf=smallest_leaf, max_features="sqrt", random_state=seed
    )


def fewer_trees(params: dict[str, Any]) -> dict[str, Any]:
    return {"trees": min(params["trees"], ENOUGH_TREES)}


def forest_space(trial: Trial) -> dict[str, Any]:
    return {
        "trees": trial.suggest_int("trees", 50, 300, log=True),
        "smallest_leaf": trial.suggest_int("smallest_leaf", 1, 100, log=True),
    }


def exponential_boosting(
    seed: int, trees: int = 100, learning_rate: float = 0.05, depth: int = 2
) -> Any:
    """Gradient boosting with AdaBoost's exponential loss, each tree on half of the games."""
    from sklearn.ensemble import GradientBoostingClassifier

    return GradientBoostingClassifier(
        loss="exponential",
        n_estimators=trees,
        learning_rate=learning_rate,
        max_depth=depth,
        min_samples_leaf=10,
        subsample=0.5,
        random_state=seed,
    )


def exponential_space(trial: Trial) -> dict[str, Any]:
    return {
        "trees": trial.suggest_int("trees", 50, 300, log=True),
        "learning_rate": trial.suggest_float("learning_rate", 0.01, 0.2, log=True),
        "depth": trial.suggest_int("depth", 1, 4),
    }


def decay_network(seed: int, hidden: int = 1, decay: float = 1.0) -> Any:
    """A layer of logistic nodes, trained on squared error with weight decay."""
    from .network import Network

    # Large first weights saturate the nodes, where squared error has no slope.
    return Network(hidden, decay, squared_error=True, start_spread=0.3, seed=seed)


def decay_space(trial: Trial) -> dict[str, Any]:
    return {
        "hidden": trial.suggest_int("hidden", 1, 5),
        "decay": trial.suggest_float("decay", 0.01, 3, log=True),
    }
