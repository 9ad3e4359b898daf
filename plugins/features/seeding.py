"""What the bracket itself says about a team."""

from __future__ import annotations

import pandas as pd

import mmkit

UNSEEDED = 17


def seed(snapshot: mmkit.Snapshot) -> pd.Series[float]:
    """The seed line, 1 to 16; teams outside the field get 17."""
    if snapshot.field is None:
        return pd.Series(dtype=float)
    return snapshot.field.lines.reindex(snapshot.teams, fill_value=UNSEEDED).astype(float)


def home_court(snapshot: mmkit.Snapshot, pairs: pd.DataFrame) -> pd.Series[float]:
    """1 if TeamA would host and -1 if TeamB would: the women's top four seeds host two rounds."""
    if "Home" in pairs:
        return pairs.Home.astype(float)
    field, season = snapshot.field, snapshot.season
    # From 2003 to 2014 sites were fixed in advance, and 2021 was played in one city.
    if snapshot.gender == "men" or 2003 <= season <= 2014 or season == 2021:
        return pd.Series(0.0, index=pairs.index)
    if field is None:
        return pd.Series(dtype=float)
    hosting = (field.lines <= 4).astype(int)
    scheduled = snapshot.table("entrants").set_index("TeamID").Hosts
    if scheduled.any():  # a top seed whose arena is booked gives way to another team
        hosting.update(scheduled)
    hosts = hosting.index[hosting == 1]
    rounds = field.round_of(pairs.TeamA, pairs.TeamB)
    edge = pairs.TeamA.isin(hosts).astype(float) - pairs.TeamB.isin(hosts).astype(float)
    return edge.where((rounds == 1) | (rounds == 2), 0.0)
