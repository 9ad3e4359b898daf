"""Make forecasts as confident as their record says they should be."""

from __future__ import annotations

import pandas as pd
from numpy.typing import ArrayLike

import mmkit


def fence(
    forecasts: pd.DataFrame, history: pd.DataFrame, snapshot: mmkit.Snapshot, distance: float = 0.02
) -> ArrayLike:
    """Keep every chance at least `distance` away from 0 and 1."""
    if not 0 <= distance <= 0.5:
        raise mmkit.MmkitError(f"A fence's distance lies between 0 and 0.5, not {distance}.")
    return forecasts.Pred.clip(distance, 1 - distance)


def temperature(
    forecasts: pd.DataFrame,
    history: pd.DataFrame,
    snapshot: mmkit.Snapshot,
    metric: str = "log_loss",
) -> ArrayLike:
    """Scale all log-odds by the one factor that gave past forecasts the lowest loss."""
    from scipy.optimize import minimize_scalar

    toward_winner = mmkit.log_odds(history.Pred) * (2 * history.Won.to_numpy() - 1)
    best = minimize_scalar(
        lambda scale: mmkit.loss_and_slope(scale * toward_winner, metric)[0].mean(),
        bounds=(0.05, 20),
    )
    return mmkit.from_log_odds(best.x * mmkit.log_odds(forecasts.Pred))
