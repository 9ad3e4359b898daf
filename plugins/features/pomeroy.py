"""Efficiency ratings after Ken Pomeroy's, worked out from Kaggle's own games."""

from __future__ import annotations

from statistics import NormalDist

import numpy as np
import pandas as pd

import mmkit

from .averages import by_team, pythagorean

NEED_POSSESSIONS = ["adj_o", "adj_d", "adj_t", "sos_o", "sos_d"]


def pomeroy(snapshot: mmkit.Snapshot) -> pd.DataFrame:
    """Adjusted offence, defence and tempo, Pythagorean expectation, luck and schedule strengths.

    `luck` is the win % less what the team's efficiency margins suggest. The `sos_` columns describe
    its mean opponent, and the `nc_` one its mean opponent from another conference.
    """
    games = mmkit.boxed_games(snapshot)
    if games.empty:
        return pd.DataFrame()
    offence, defence, tempo, possessions = mmkit.efficiency(games)

    rows = mmkit.team_games(snapshot)
    rows["OppO"] = rows.Opponent.map(offence)
    rows["OppD"] = rows.Opponent.map(defence)
    schedule = _mean_opponent(rows)
    non_conference = _mean_opponent(rows[_is_non_conference(rows, snapshot)])

    table = by_team(
        snapshot,
        adj_o=offence,
        adj_d=defence,
        adj_t=tempo,
        pyth=pythagorean(offence, defence),
        luck=_luck(rows, possessions / 100),
        sos_pyth=pythagorean(schedule.OppO, schedule.OppD),
        sos_o=schedule.OppO,
        sos_d=schedule.OppD,
        nc_sos_pyth=pythagorean(non_conference.OppO, non_conference.OppD),
    )
    if games.Possessions.isna().all():  # the tempo that we assumed cancels out of the others
        table[NEED_POSSESSIONS] = np.nan
    return table


def _luck(rows: pd.DataFrame, hundreds: pd.Series[float]) -> pd.Series[float]:
    """The win % beyond what the mean and the spread of a team's efficiency margins would give."""
    # The rows hold every game twice: for the winners, and then for the losers.
    margins = (rows.Score - rows.Allowed) / np.tile(hundreds, 2)
    own_margins = margins.groupby(rows.TeamID)
    deserved = (own_margins.mean() / own_margins.std()).map(NormalDist().cdf)
    return rows.groupby("TeamID").Won.mean() - deserved


def _mean_opponent(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.groupby("TeamID")[["OppO", "OppD"]].mean()


def _is_non_conference(rows: pd.DataFrame, snapshot: mmkit.Snapshot) -> pd.Series[bool]:
    conference = snapshot.table("conferences").set_index("TeamID").ConfAbbrev
    own = conference.reindex(rows.TeamID).to_numpy()
    other = conference.reindex(rows.Opponent).to_numpy()
    return pd.Series(pd.notna(own) & (own != other), rows.index)
