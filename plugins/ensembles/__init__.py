"""Built-in ensembles: ways to weigh the members."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import mmkit

Floats = NDArray[np.float64]

LEAST_ROWS = 2 * 60  # a tournament, in both orders
DECIMALS = 8  # the solver's last digits differ between machines


@mmkit.hookimpl
def mmkit_ensembles() -> list[mmkit.Ensemble]:
    """Every built-in ensemble."""
    return [
        mmkit.Ensemble("mean", mean, averages="chances"),
        mmkit.Ensemble("log-odds", mean_log_odds),
        mmkit.Ensemble("weights", weights),
        mmkit.Ensemble("stack", stack),
    ]


def mean(history: pd.DataFrame, won: pd.Series[int]) -> Floats:
    """The mean of the members' chances."""
    return _equal_weights(history)


def mean_log_odds(history: pd.DataFrame, won: pd.Series[int]) -> Floats:
    """The mean of the members' log-odds."""
    return _equal_weights(history)


def _equal_weights(history: pd.DataFrame) -> Floats:
    members = len(history.columns)
    return np.full(members, 1 / members)


def weights(history: pd.DataFrame, won: pd.Series[int], metric: str = "log_loss") -> Floats:
    """The best weights on log-odds that are not negative and add up to 1."""
    from scipy.optimize import LinearConstraint

    members = len(history.columns)
    add_up_to_1 = LinearConstraint(np.ones(members), lb=1, ub=1)
    return _best_weights(
        history, won, metric, penalty=0, bounds=[(0, 1)] * members, constraints=add_up_to_1
    )


def stack(
    history: pd.DataFrame, won: pd.Series[int], metric: str = "log_loss", penalty: float = 1e-4
) -> Floats:
    """The best weights on log-odds, of any sign.

    `penalty` keeps like members from taking huge opposite ones.
    """
    return _best_weights(history, won, metric, penalty)


def _best_weights(
    history: pd.DataFrame, won: pd.Series[int], metric: str, penalty: float, **limits: Any
) -> Floats:
    from scipy.optimize import minimize

    if len(history) < LEAST_ROWS:
        raise mmkit.MmkitError(
            f"Weights cannot be fitted for {', '.join(history.columns)}: they have too few past "
            "games in common. Give a fixed `weight` to each file, and to each model that learns "
            "from other games."
        )
    sign = np.where(won, 1, -1)
    winners_log_odds = mmkit.log_odds(history) * sign[:, np.newaxis]

    def loss_and_gradient(weights: Floats) -> tuple[float, Floats]:
        losses, slopes = mmkit.loss_and_slope(winners_log_odds @ weights, metric)
        loss = losses.mean() + penalty * weights @ weights
        gradient = slopes @ winners_log_odds / len(slopes) + 2 * penalty * weights
        return loss, gradient

    start = _equal_weights(history)
    best = minimize(loss_and_gradient, start, jac=True, method="SLSQP", tol=1e-11, **limits)
    # Adding zero turns -0.0 into 0.0, which is how a report should show it.
    return np.asarray(best.x.round(DECIMALS) + 0.0)
