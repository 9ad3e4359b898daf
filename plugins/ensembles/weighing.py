"""Ways to weigh an ensemble's members."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import mmkit

Floats = NDArray[np.float64]


def equal(history: pd.DataFrame, won: pd.Series[int]) -> Floats:
    """The same weight for every member."""
    return np.full(history.shape[1], 1 / history.shape[1])


def weights(history: pd.DataFrame, won: pd.Series[int], metric: str = "log_loss") -> Floats:
    """The best weights on log-odds that are not negative and add up to 1."""
    from scipy.optimize import LinearConstraint

    members = history.shape[1]
    limits = {"bounds": [(0, 1)] * members, "constraints": LinearConstraint(np.ones(members), 1, 1)}
    return _minimise(history, won, metric, 0, limits)


def stack(
    history: pd.DataFrame, won: pd.Series[int], metric: str = "log_loss", penalty: float = 1e-4
) -> Floats:
    """The best weights on log-odds, of any sign. `penalty` keeps like members from taking huge opposite ones."""
    return _minimise(history, won, metric, penalty, {})


def _minimise(
    history: pd.DataFrame, won: pd.Series[int], metric: str, penalty: float, limits: Any
) -> Floats:
    from scipy.optimize import minimize

    if len(history) < 2 * 60:  # a tournament, in both orders
        raise mmkit.MmkitError(
            f"Weights cannot be fitted for {', '.join(history.columns)}: they have too few past games in common. "
            "Give a fixed `weight` to each file, and to each model that learns from other games."
        )
    toward_winner = mmkit.log_odds(history) * (2 * won.to_numpy() - 1)[:, None]

    def loss(weights: Floats) -> tuple[float, Floats]:
        losses, slopes = mmkit.loss_and_slope(toward_winner @ weights, metric)
        gradient = slopes @ toward_winner / len(slopes) + 2 * penalty * weights
        return losses.mean() + penalty * weights @ weights, gradient

    best = minimize(loss, equal(history, won), jac=True, method="SLSQP", tol=1e-11, **limits)
    return np.asarray(best.x.round(8) + 0.0)
