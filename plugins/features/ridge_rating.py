"""A team's strength in points, by ridge regression of game margins."""

from __future__ import annotations

import numpy as np
import pandas as pd

import mmkit

SOFTENING = 25  # points; blowouts count for less than their margin
MEMORY = 200  # days
PENALTY = 2
CARRY_OVER = 0.85
LATEST_WEIGHT = 0.6


def ridge_rating(snapshot: mmkit.Snapshot) -> pd.Series[float]:
    """Points better than average, from softened margins, shrunk toward the team's past seasons."""
    games, teams = snapshot.games, snapshot.teams
    margin = np.where(games.NumOT > 0, 1, games.WScore - games.LScore)
    prior = CARRY_OVER * snapshot.derive(_past_average).reindex(teams, fill_value=0.0)
    return mmkit.rate_teams(
        games,
        SOFTENING * np.arcsinh(margin / SOFTENING),
        prior=prior,
        penalty=PENALTY,
        weights=np.exp((games.DayNum - min(snapshot.day, 132)) / MEMORY),
    )


def _past_average(snapshot: mmkit.Snapshot) -> pd.Series[float]:
    if snapshot.previous is None:
        return pd.Series(dtype=float)
    latest, older = snapshot.previous.derive(ridge_rating), snapshot.previous.derive(_past_average)
    return (LATEST_WEIGHT * latest + (1 - LATEST_WEIGHT) * older).fillna(latest).fillna(older)
