"""Efficiency ratings after Ken Pomeroy's, worked out from Kaggle's own games."""

from __future__ import annotations

from statistics import NormalDist

import numpy as np
import pandas as pd

import mmkit

from .averages import by_team, pythagorean
from .power_ratings import average_teams

PENALTY = 0.1  # just enough to rate teams that no chain of games links
USUAL_TEMPO = 70.0
OVERTIME = 5 / 40  # of a game
NEED_POSSESSIONS = ["adj_o", "adj_d", "adj_t", "sos_o", "sos_d"]


def pomeroy(snapshot: mmkit.Snapshot) -> pd.DataFrame:
    """Adjusted offence, defence and tempo, Pythagorean expectation, luck and schedule strengths."""
    games = mmkit.boxed_games(snapshot)
    if games.empty:
        return pd.DataFrame()
    average = average_teams(games)
    tempo = _tempo(games, average)
    hundreds = _possessions(games, tempo) / 100

    # Offence minus defence decides a game's margin and their sum its total, so each is fit alone.
    margin = mmkit.rate_teams(games, (games.WScore - games.LScore) / hundreds, average, PENALTY)
    total = _against_average(games, (games.WScore + games.LScore) / hundreds, average)
    offence = (total + margin) / 2
    defence = (total - margin) / 2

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
        luck=_luck(rows, hundreds),
        sos_pyth=pythagorean(schedule.OppO, schedule.OppD),
        sos_o=schedule.OppO,
        sos_d=schedule.OppD,
        nc_sos_pyth=pythagorean(non_conference.OppO, non_conference.OppD),
    )
    if games.Possessions.isna().all():  # the tempo that we assumed cancels out of the others
        table[NEED_POSSESSIONS] = np.nan
    return table


def _tempo(games: pd.DataFrame, average: pd.Series[float]) -> pd.Series[float]:
    """Each team's possessions in 40 minutes against an average opponent."""
    boxed = games[games.Possessions.notna()]
    if boxed.empty:
        return average + USUAL_TEMPO
    return _against_average(boxed, boxed.Possessions / _length(boxed), average)


def _possessions(games: pd.DataFrame, tempo: pd.Series[float]) -> pd.Series[float]:
    """Those of each game's box score, or else those that its teams' tempos predict."""
    expected = games.WTeamID.map(tempo) + games.LTeamID.map(tempo) - tempo.mean()
    return games.Possessions.fillna(_length(games) * expected)


def _length(games: pd.DataFrame) -> pd.Series[float]:
    return 1 + OVERTIME * games.NumOT


def _against_average(
    games: pd.DataFrame, values: pd.Series[float], average: pd.Series[float]
) -> pd.Series[float]:
    """Each team's value against an average opponent, for a number that both sides add to."""
    shares = mmkit.rate_teams(games, values - values.mean(), average, PENALTY, shared=True)
    return shares + shares.mean() + float(values.mean())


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
