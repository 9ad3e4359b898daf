"""Elo ratings, which carry over from season to season."""

from __future__ import annotations

import numpy as np
import pandas as pd

import mmkit

AVERAGE = 1500.0


def elo(
    snapshot: mmkit.Snapshot, k: float = 32.0, home_edge: float = 100.0, carry_over: float = 0.75
) -> pd.Series[float]:
    """The Elo rating after the regular season; an average team has 1500."""
    return AVERAGE + snapshot.derive(_above_average, k, home_edge, carry_over).reindex(
        snapshot.teams
    )


def _above_average(
    snapshot: mmkit.Snapshot, k: float, home_edge: float, carry_over: float
) -> pd.Series[float]:
    start = pd.Series(0.0, index=snapshot.teams)
    if previous := snapshot.previous:  # teams that sit out a season keep their place
        start = start.add(
            carry_over * previous.derive(_above_average, k, home_edge, carry_over), fill_value=0
        )
    games = snapshot.games.sort_values(["DayNum", "WTeamID", "LTeamID"])
    rating, edge = start.to_numpy(copy=True), home_edge * mmkit.winner_at_home(games)
    winners, losers = mmkit.game_sides(games, start.index)
    # A day's games count at once, since the data does not say which came first.
    for day in np.split(np.arange(len(games)), np.flatnonzero(np.diff(games.DayNum)) + 1):
        winner, loser = winners[day], losers[day]
        gain = k / (1 + 10 ** ((rating[winner] - rating[loser] + edge[day]) / 400))
        np.add.at(rating, winner, gain)
        np.subtract.at(rating, loser, gain)
    return pd.Series(rating, index=start.index)
