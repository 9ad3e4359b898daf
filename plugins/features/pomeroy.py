"""Efficiency ratings after Ken Pomeroy's, worked out from Kaggle's own games."""

from __future__ import annotations

from statistics import NormalDist

import numpy as np
import pandas as pd

import mmkit

from .averages import pythagorean
from .teams import average_teams, by_team

PENALTY = 0.1  # just enough to rate teams that no chain of games links
USUAL_TEMPO = 70.0
NEED_POSSESSIONS = ["adj_o", "adj_d", "adj_t", "sos_o", "sos_d"]


def pomeroy(snapshot: mmkit.Snapshot) -> pd.DataFrame:
    """Adjusted offence, defence and tempo, Pythagorean expectation, luck and four schedule strengths."""
    games, rows = mmkit.boxed_games(snapshot), mmkit.team_games(snapshot)
    if games.empty:
        return pd.DataFrame()
    teams = average_teams(games)
    length = 1 + games.NumOT / 8  # an overtime adds 5 minutes to 40
    boxed = games.Possessions.notna()
    tempo = teams + USUAL_TEMPO
    if boxed.any():
        tempo = _shared(games[boxed], (games.Possessions / length)[boxed], teams)
    expected = tempo.to_numpy()[mmkit.game_sides(games, teams.index)].sum(axis=0) - tempo.mean()
    hundreds = games.Possessions.fillna(length * expected) / 100

    # Offence minus defence decides a game's margin and their sum its total, so each is fitted alone.
    margin = mmkit.rate_teams(games, (games.WScore - games.LScore) / hundreds, teams, PENALTY)
    total = _shared(games, (games.WScore + games.LScore) / hundreds, teams)
    offence, defence = (total + margin) / 2, (total - margin) / 2

    # Luck is the win % beyond what the mean and the spread of a team's efficiency margins would give.
    margins = ((rows.Score - rows.Allowed) / np.tile(hundreds, 2)).groupby(rows.TeamID)
    luck = rows.groupby("TeamID").Won.mean() - (margins.mean() / margins.std()).map(
        NormalDist().cdf
    )

    faced = rows[["TeamID"]].assign(
        OppO=rows.Opponent.map(offence), OppD=rows.Opponent.map(defence)
    )
    conference = snapshot.table("conferences").set_index("TeamID").ConfAbbrev
    own, other = (conference.reindex(rows[side]).to_numpy() for side in ("TeamID", "Opponent"))
    every = faced.groupby("TeamID").mean()
    outside = faced[pd.notna(own) & (own != other)].groupby("TeamID").mean()
    table = by_team(
        snapshot,
        adj_o=offence,
        adj_d=defence,
        adj_t=tempo,
        pyth=pythagorean(offence, defence),
        luck=luck,
        sos_pyth=pythagorean(every.OppO, every.OppD),
        sos_o=every.OppO,
        sos_d=every.OppD,
        nc_sos_pyth=pythagorean(outside.OppO, outside.OppD),
    )
    # The tempo that we assumed cancels out of the other columns.
    return table if boxed.any() else table.assign(**dict.fromkeys(NEED_POSSESSIONS, np.nan))


def _shared(
    games: pd.DataFrame, values: pd.Series[float], teams: pd.Series[float]
) -> pd.Series[float]:
    """Each team's value against an average opponent, for a number that both sides add to."""
    shares = mmkit.rate_teams(games, values - values.mean(), teams, PENALTY, shared=True)
    return shares + shares.mean() + float(values.mean())
