"""Tables with a row for each team."""

from __future__ import annotations

import numpy as np
import pandas as pd

import mmkit


def average_teams(games: pd.DataFrame) -> pd.Series[float]:
    """Zero for each team that played: the prior of a rating that starts afresh."""
    return pd.Series(0.0, index=pd.Index(np.union1d(games.WTeamID, games.LTeamID), name="TeamID"))


def by_team(snapshot: mmkit.Snapshot, **columns: pd.Series[float]) -> pd.DataFrame:
    """A row for each of the season's teams. A column that the season lacks stays, as NaN."""
    table = pd.DataFrame({name: values.reindex(snapshot.teams) for name, values in columns.items()})
    return table if table.notna().any(axis=None) else pd.DataFrame()
