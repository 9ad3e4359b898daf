"""The Rating Percentage Index, which the NCAA once used to pick the field."""

from __future__ import annotations

import pandas as pd

import mmkit


def rpi(snapshot: mmkit.Snapshot) -> pd.Series[float]:
    """A quarter of the win %, half of opponents' win % and a quarter of their opponents'."""
    rows = mmkit.team_games(snapshot)
    record = rows.groupby("TeamID").Won
    head_to_head = rows.groupby(["TeamID", "Opponent"]).Won
    meetings = head_to_head.transform("size")
    # An opponent's record leaves out its games against the team being rated.
    wins = rows.Opponent.map(record.sum()) - (meetings - head_to_head.transform("sum"))
    games = rows.Opponent.map(record.size()) - meetings
    opponents = (wins / games).fillna(0.5).groupby(rows.TeamID).mean()
    their_opponents = rows.Opponent.map(opponents).groupby(rows.TeamID).mean()
    index = 0.25 * record.mean() + 0.5 * opponents + 0.25 * their_opponents
    return index.reindex(snapshot.teams).rename(None)
