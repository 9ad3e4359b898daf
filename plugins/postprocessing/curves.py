"""Calibration by a rising curve. Each treats a forecast and its reverse alike, and stops short of certainty."""

from __future__ import annotations

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

import mmkit

NEAREST = 1e-4  # to 0 and 1
POINTS = 6.5  # of margin, to a unit of log-odds
KNOTS = [0.0, 0.0, 1.0, 2.0, 4.0, 4.0]  # log-odds; the spline is straight beyond the last


def isotonic(
    forecasts: pd.DataFrame,
    history: pd.DataFrame,
    snapshot: mmkit.Snapshot,
    prior_games: float = 10,
) -> ArrayLike:
    """Map chances to the share of such games won, by isotonic regression."""
    from scipy.optimize import isotonic_regression

    if not prior_games >= 0:
        raise mmkit.MmkitError(f"isotonic's prior_games must be 0 or more, not {prior_games}.")
    if history.empty:
        return forecasts.Pred.clip(NEAREST, 1 - NEAREST)
    tied = history.groupby(history.Pred.round(12)).Won.agg(["mean", "size"])
    starts = isotonic_regression(tied["mean"], weights=tied["size"]).blocks[:-1]
    games, said, won = (
        np.add.reduceat(tied["size"].to_numpy() * part, starts)
        for part in (1, tied.index.to_numpy(), tied["mean"].to_numpy())
    )
    # A run of wins by a few big favourites is no proof that such teams never lose.
    shares = (won + prior_games * said / games) / (games + prior_games)
    rising = isotonic_regression(shares, weights=games).x
    curve = ([0, *said / games, 1], [0, *rising, 1])
    chance = (np.interp(forecasts.Pred, *curve) + 1 - np.interp(1 - forecasts.Pred, *curve)) / 2
    return np.asarray(chance).clip(NEAREST, 1 - NEAREST)


def spline(
    forecasts: pd.DataFrame,
    history: pd.DataFrame,
    snapshot: mmkit.Snapshot,
    penalty: float = 10,
    on: str = "log-odds",
    metric: str = "log_loss",
) -> ArrayLike:
    """Map log-odds or margins to chances, by the rising spline that gave past forecasts the lowest loss."""
    from scipy.optimize import minimize

    if not penalty >= 0:
        raise mmkit.MmkitError(f"spline's penalty must be 0 or more, not {penalty}.")
    if on not in ("log-odds", "margins"):
        raise mmkit.MmkitError(f"A spline works on 'log-odds' or 'margins', not on '{on}'.")

    def basis(games: pd.DataFrame) -> NDArray[np.float64]:
        return _basis(
            games.Margin.to_numpy() / POINTS if on == "margins" else mmkit.log_odds(games.Pred)
        )

    toward_winner = basis(history) * (2 * history.Won.to_numpy(float) - 1)[:, None]

    def loss(slopes: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        """Slopes of 1 change nothing, and the penalty pulls toward them."""
        losses, steepness = mmkit.loss_and_slope(toward_winner @ slopes, metric)
        bend = slopes - 1
        return losses.sum() + penalty * bend @ bend, steepness @ toward_winner + 2 * penalty * bend

    start = np.ones(toward_winner.shape[1])
    best = minimize(
        loss, start, jac=True, bounds=[(0.01, 20)] * len(start), options={"ftol": 1e-13}
    )
    return np.clip(mmkit.from_log_odds(basis(forecasts) @ best.x), NEAREST, 1 - NEAREST)


def _basis(odds: NDArray[np.float64]) -> NDArray[np.float64]:
    """Odd, rising functions of the log-odds, which add up to the log-odds."""
    from scipy.interpolate import BSpline

    within = np.minimum(np.abs(odds), KNOTS[-1])
    columns = BSpline(KNOTS, np.eye(len(KNOTS) - 2), k=1).antiderivative()(within)
    columns[:, -1] += np.abs(odds) - within
    return np.asarray(columns * np.sign(odds)[:, None])
