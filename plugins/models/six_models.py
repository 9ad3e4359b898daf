"""The six models of the 2016 study."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import mmkit

if TYPE_CHECKING:
    from optuna import Trial

ENOUGH_TREES = 200  # to score a forest; more would lower its log loss by about 0.001
ENOUGH_RESAMPLES = 50  # to score the bootstrap; their mean is already close to least squares


def bayesian_linear(seed: int, prior_variance: float = 1e6) -> Any:
    """Bayesian linear regression: the posterior predictive chance of a positive margin.

    `prior_variance` is in units of the noise's variance.
    """
    from .margins import BayesianLinear
    from .regression import scaled

    return scaled(BayesianLinear(prior_variance), centre=True)


def prior_space(trial: Trial) -> dict[str, Any]:
    """The search space of `bayesian-linear`."""
    return {"prior_variance": trial.suggest_float("prior_variance", 1e-3, 1e6, log=True)}


def bootstrap_least_squares(seed: int, resamples: int = 1000, steepness: float = 1.0) -> Any:
    """Least squares averaged over bootstrap resamples, and a sigmoid of the standardised margin."""
    from .margins import BaggedLeastSquares
    from .regression import scaled

    return scaled(BaggedLeastSquares(resamples, steepness, seed), centre=True)


def bootstrap_space(trial: Trial) -> dict[str, Any]:
    """The search space of `bootstrap-least-squares`."""
    return {
        "resamples": trial.suggest_int("resamples", 100, 1000, log=True),
        "steepness": trial.suggest_float("steepness", 0.5, 4, log=True),
    }


def fewer_resamples(params: dict[str, Any]) -> dict[str, Any]:
    """A smaller bootstrap, for cross-validation."""
    return {"resamples": min(params["resamples"], ENOUGH_RESAMPLES)}


def own_chance(pipeline: Any, inputs: Any) -> Any:
    """Ask the last step for chances, since a Pipeline passes on only the methods that it knows."""
    scaler, regression = pipeline
    return regression.chance(scaler.transform(inputs))


def aic_logistic(seed: int, shortlist: int = 64, cost: float = 2.0) -> Any:
    """Logistic regression on the subset of inputs with the best AIC.

    It ranks all subsets by least squares, and refits the best `shortlist` of them. `cost` is the
    charge for each input. Beyond 18 inputs, it first drops the weakest one at a time.
    """
    from .regression import scaled
    from .selection import BestSubsetLogistic

    return scaled(BestSubsetLogistic(shortlist, cost), centre=True)


def subset_space(trial: Trial) -> dict[str, Any]:
    """The search space of `aic-logistic`."""
    return {
        "shortlist": trial.suggest_int("shortlist", 1, 128, log=True),
        "cost": trial.suggest_float("cost", 1, 8, log=True),
    }


def random_forest(seed: int, trees: int = 100, smallest_leaf: int = 20) -> Any:
    """Breiman's random forest, which tries the square root of the number of inputs at a split."""
    from sklearn.ensemble import RandomForestClassifier

    return RandomForestClassifier(
        trees, min_samples_leaf=smallest_leaf, max_features="sqrt", random_state=seed
    )


def forest_space(trial: Trial) -> dict[str, Any]:
    """The search space of `random-forest`."""
    return {
        "trees": trial.suggest_int("trees", 50, 300, log=True),
        "smallest_leaf": trial.suggest_int("smallest_leaf", 1, 100, log=True),
    }


def fewer_trees(params: dict[str, Any]) -> dict[str, Any]:
    """A smaller forest, for cross-validation."""
    return {"trees": min(params["trees"], ENOUGH_TREES)}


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
    """The search space of `exponential-boosting`."""
    return {
        "trees": trial.suggest_int("trees", 50, 300, log=True),
        "learning_rate": trial.suggest_float("learning_rate", 0.01, 0.2, log=True),
        "depth": trial.suggest_int("depth", 1, 4),
    }


def decay_network(seed: int, hidden: int = 1, decay: float = 1.0) -> Any:
    """A layer of logistic nodes, trained on squared error with weight decay."""
    from .network import Network
    from .regression import scaled

    # Large first weights saturate the nodes, where squared error has no slope.
    network = Network(hidden, decay, squared_error=True, start_spread=0.3, seed=seed)
    return scaled(network, centre=True)


def decay_space(trial: Trial) -> dict[str, Any]:
    """The search space of `decay-network`."""
    return {
        "hidden": trial.suggest_int("hidden", 1, 5),
        "decay": trial.suggest_float("decay", 0.01, 3, log=True),
    }


MODELS = [
    mmkit.Model(
        "bayesian-linear",
        bayesian_linear,
        prior_space,
        target="margin",
        chance=own_chance,
        quick=True,
    ),
    mmkit.Model(
        "bootstrap-least-squares",
        bootstrap_least_squares,
        bootstrap_space,
        target="margin",
        chance=own_chance,
        lighter=fewer_resamples,
    ),
    mmkit.Model("aic-logistic", aic_logistic, subset_space),
    mmkit.Model("random-forest", random_forest, forest_space, lighter=fewer_trees),
    mmkit.Model("exponential-boosting", exponential_boosting, exponential_space),
    mmkit.Model("decay-network", decay_network, decay_space),
]
