"""Elo ratings, which carry over from season to season."""

from __future__ import annotations

import numpy as np
import pandas as pd

import mmkit

AVERAGE = 1500.0
TENFOLD_ODDS = 400  # the lead that makes a win ten times as likely as a loss


def elo(
    snapshot: mmkit.Snapshot, k: float = 32.0, home_edge: float = 100.0, carry_over: float = 0.75
) -> pd.Series[float]:
    """The Elo rating after the regular season; an average team has 1500."""
    above_average = snapshot.derive(_above_average, k, home_edge, carry_over)
    return AVERAGE + above_average.reindex(snapshot.teams)


def _above_average(
    snapshot: mmkit.Snapshot, k: float, home_edge: float, carry_over: float
) -> pd.Series[float]:
    """For every team seen so far, since one that sits out a season keeps its rating."""
    start = pd.Series(0.0, index=snapshot.teams)
    if snapshot.previous:
        last_season = snapshot.previous.derive(_above_average, k, home_edge, carry_over)
        start = start.add(carry_over * last_season, fill_value=0)

    games = snapshot.games.sort_values(["DayNum", "WTeamID", "LTeamID"])
    days = games.DayNum.to_numpy()
    winners, losers = mmkit.game_sides(games, start.index)
    court = home_edge * mmkit.winner_at_home(games)

    rating = start.to_numpy(copy=True)
    # A day's games count at once, since the data does not say which came first.
    for day in np.unique(days):
        today = days == day
        won = winners[today]
        lost = losers[today]
        lead = rating[won] - rating[lost] + court[today]
        gain = k / (1 + 10 ** (lead / TENFOLD_ODDS))  # k times the chance that the loser had
        np.add.at(rating, won, gain)
        np.subtract.at(rating, lost, gain)
    return pd.Series(rating, index=start.index)
