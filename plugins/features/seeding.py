"""What the bracket itself says about a team."""

from __future__ import annotations

import numpy as np
import pandas as pd

import mmkit

UNSEEDED = 17
LAST_HOSTING_SEED = 4
HOSTED_ROUNDS = (1, 2)
# The women's sites were fixed in advance from 2003 to 2014, and 2021 was played in one city.
SEASONS_WITHOUT_HOSTS = {*range(2003, 2015), 2021}


def seed(snapshot: mmkit.Snapshot) -> pd.Series[float]:
    """The seed line, 1 to 16; teams outside the field get 17."""
    if snapshot.field is None:
        return pd.Series(dtype=float)
    return snapshot.field.lines.reindex(snapshot.teams, fill_value=UNSEEDED).astype(float)


def home_court(snapshot: mmkit.Snapshot, pairs: pd.DataFrame) -> pd.Series[float]:
    """1 if TeamA would host and -1 if TeamB would: the women's top four seeds host two rounds."""
    if "Home" in pairs:  # a regular season, whose venues are known
        return pairs.Home.astype(float)
    field = snapshot.field
    if snapshot.gender == "men" or snapshot.season in SEASONS_WITHOUT_HOSTS:
        return pd.Series(0.0, index=pairs.index)
    if field is None:
        return pd.Series(dtype=float)

    hosts = _hosts(snapshot, field)
    edge = np.isin(pairs.TeamA, hosts).astype(float) - np.isin(pairs.TeamB, hosts)
    with_a_host = np.flatnonzero(edge)
    games = pairs.iloc[with_a_host]
    is_hosted = np.isin(field.round_of(games.TeamA, games.TeamB), HOSTED_ROUNDS)
    edge[with_a_host[~is_hosted]] = 0
    return pd.Series(edge, pairs.index, copy=False)


def _hosts(snapshot: mmkit.Snapshot, field: mmkit.Field) -> pd.Index[int]:
    hosting = (field.lines <= LAST_HOSTING_SEED).astype(int)
    scheduled = snapshot.table("entrants").set_index("TeamID").Hosts
    if scheduled.any():  # a top seed whose arena is booked gives way to another team
        hosting.update(scheduled)
    return hosting.index[hosting == 1]
