"""Make forecasts as confident as their record says they should be.

Each step treats a forecast and its reverse alike, and keeps the order of the chances.
"""

from __future__ import annotations

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

import mmkit

Floats = NDArray[np.float64]

NEAREST = 1e-4  # that a fitted curve comes to 0 or 1
SCALE_BOUNDS = (0.05, 20)
SLOPE_BOUNDS = (0.01, 20)  # above 0, so that the spline rises
POINTS_PER_LOG_ODDS = 6.5
KNOTS = [0.0, 0.0, 1.0, 2.0, 4.0, 4.0]  # log-odds; the spline is straight beyond the last


def fence(
    forecasts: pd.DataFrame, history: pd.DataFrame, snapshot: mmkit.Snapshot, distance: float = 0.02
) -> ArrayLike:
    """Keep every chance at least `distance` away from 0 and 1.

    Parameters
    ----------
    forecasts, history, snapshot
        As for every `Postprocessor`. The parameters below are its options.
    distance : float, default 0.02
        From 0 to 0.5. The default keeps chances between 2% and 98%.
    """
    if not 0 <= distance <= 0.5:
        raise mmkit.MmkitError(f"A fence's distance lies between 0 and 0.5, not {distance}.")
    return forecasts.Pred.clip(distance, 1 - distance)


def temperature(
    forecasts: pd.DataFrame,
    history: pd.DataFrame,
    snapshot: mmkit.Snapshot,
    metric: str = "log_loss",
) -> ArrayLike:
    """Scale all log-odds by the one factor that gave past forecasts the lowest loss.

    Parameters
    ----------
    forecasts, history, snapshot
        As for every `Postprocessor`. The parameters below are its options.
    metric : {"log_loss", "brier"}
        The loss to make lowest. mmkit gives the recipe's, unless you name one.
    """
    from scipy.optimize import minimize_scalar

    _require_history(history, "temperature")
    toward_winner = mmkit.log_odds(history.Pred) * _signs(history)

    def mean_loss(scale: float) -> float:
        losses, _ = mmkit.loss_and_slope(scale * toward_winner, metric)
        return float(losses.mean())

    best = minimize_scalar(mean_loss, bounds=SCALE_BOUNDS)
    return mmkit.from_log_odds(best.x * mmkit.log_odds(forecasts.Pred))


def isotonic(
    forecasts: pd.DataFrame,
    history: pd.DataFrame,
    snapshot: mmkit.Snapshot,
    prior_games: float = 10,
) -> ArrayLike:
    """Map chances to the share of such games won, by isotonic regression.

    Parameters
    ----------
    forecasts, history, snapshot
        As for every `Postprocessor`. The parameters below are its options.
    prior_games : float, default 10
        Imaginary games that are added to each level of the curve, and won as often as was forecast.
        More of them keep the chances nearer to what they were.
    """
    from scipy.optimize import isotonic_regression

    if not prior_games >= 0:
        raise mmkit.MmkitError(f"isotonic's prior_games must be 0 or more, not {prior_games}.")
    _require_history(history, "isotonic")

    # Pool neighbouring forecasts into blocks, until the share won rises from each to the next.
    alike = history.groupby(history.Pred.round(12)).Won.agg(["mean", "size"])
    sizes = alike["size"].to_numpy()
    starts = isotonic_regression(alike["mean"], weights=sizes).blocks[:-1]
    games = np.add.reduceat(sizes, starts)
    expected_wins = np.add.reduceat(sizes * alike.index.to_numpy(), starts)
    wins = np.add.reduceat(sizes * alike["mean"].to_numpy(), starts)

    # A run of wins by a few big favourites is no proof that such teams never lose. So each
    # block gets some more games, which are won as often as was forecast.
    shares = (wins + prior_games * expected_wins / games) / (games + prior_games)
    before = [0, *expected_wins / games, 1]
    after = [0, *isotonic_regression(shares, weights=games).x, 1]

    for_team_a = np.interp(forecasts.Pred, before, after)
    for_team_b = np.interp(1 - forecasts.Pred, before, after)
    chances = (for_team_a + 1 - for_team_b) / 2
    return np.asarray(chances).clip(NEAREST, 1 - NEAREST)


def spline(
    forecasts: pd.DataFrame,
    history: pd.DataFrame,
    snapshot: mmkit.Snapshot,
    penalty: float = 10,
    on: str = "log-odds",
    metric: str = "log_loss",
) -> ArrayLike:
    """Map log-odds or margins to chances, by the rising spline with the lowest past loss.

    Parameters
    ----------
    forecasts, history, snapshot
        As for every `Postprocessor`. The parameters below are its options.
    penalty : float, default 10
        How hard the spline is pulled toward a straight line, which on log-odds changes nothing.
    on : {"log-odds", "margins"}, default "log-odds"
        What the spline is a function of.
    metric : {"log_loss", "brier"}
        The loss to make lowest. mmkit gives the recipe's, unless you name one.
    """
    from scipy.optimize import minimize

    if not penalty >= 0:
        raise mmkit.MmkitError(f"spline's penalty must be 0 or more, not {penalty}.")
    if on not in ("log-odds", "margins"):
        raise mmkit.MmkitError(f"A spline works on 'log-odds' or 'margins', not on '{on}'.")
    _require_history(history, "spline")

    toward_winner = _spline_basis(history, on) * _signs(history)[:, None]

    def loss_and_gradient(slopes: Floats) -> tuple[float, Floats]:
        losses, derivatives = mmkit.loss_and_slope(toward_winner @ slopes, metric)
        # Slopes of 1 change nothing, and the penalty pulls toward them.
        bend = slopes - 1
        loss = losses.sum() + penalty * bend @ bend
        gradient = derivatives @ toward_winner + 2 * penalty * bend
        return loss, gradient

    start = np.ones(toward_winner.shape[1])
    bounds = [SLOPE_BOUNDS] * len(start)
    best = minimize(loss_and_gradient, start, jac=True, bounds=bounds, options={"ftol": 1e-13})

    chances = mmkit.from_log_odds(_spline_basis(forecasts, on) @ best.x)
    return np.clip(chances, NEAREST, 1 - NEAREST)


def _require_history(history: pd.DataFrame, step: str) -> None:
    if history.empty:
        raise mmkit.MmkitError(
            f"'{step}' learns from a model's past forecasts, and a finished submission has none. "
            "Leave that step out, or add a --model."
        )


def _signs(history: pd.DataFrame) -> Floats:
    """1 where TeamA won, and -1 where it lost."""
    return np.where(history.Won, 1.0, -1.0)


def _spline_basis(games: pd.DataFrame, on: str) -> Floats:
    """Odd, rising functions of each game's log-odds, which add up to the log-odds."""
    from scipy.interpolate import BSpline

    if on == "margins":
        odds = games.Margin.to_numpy() / POINTS_PER_LOG_ODDS
    else:
        odds = mmkit.log_odds(games.Pred)

    # The slope is a broken line through the knots, so the spline is its integral.
    slopes = BSpline(KNOTS, np.eye(len(KNOTS) - 2), k=1)
    within = np.minimum(np.abs(odds), KNOTS[-1])
    columns = slopes.antiderivative()(within)
    columns[:, -1] += np.abs(odds) - within
    return np.asarray(columns * np.sign(odds)[:, None])
