"""Offence, defence and tempo, allowing for the opponent, after Ken Pomeroy's ratings."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd

from mmkit.data.ratings import rate_teams

PENALTY = 0.1  # just enough to rate teams that no chain of games links
USUAL_TEMPO = 70.0
OVERTIME = 5 / 40  # of a game


class Efficiency(NamedTuple):
    """What `efficiency` returns. The first three are by TeamID, against an average opponent.

    Attributes
    ----------
    offence, defence : Series of float
        Points scored and allowed in 100 possessions.
    tempo : Series of float
        Possessions in 40 minutes.
    possessions : Series of float
        Of each game: those of its box score, or else those that its teams' tempos predict.
    """

    offence: pd.Series[float]
    defence: pd.Series[float]
    tempo: pd.Series[float]
    possessions: pd.Series[float]


def efficiency(games: pd.DataFrame) -> Efficiency:
    """Rate each team's offence, defence and tempo.

    Parameters
    ----------
    games : DataFrame
        From `boxed_games`. If none has a box score, every team is taken to play at a tempo of 70.

    Returns
    -------
    Efficiency
        With `offence`, `defence` and `tempo` by TeamID, and each game's `possessions`.

    Examples
    --------
    >>> games = mmkit.boxed_games(mmkit.simulate(teams=80)["men"].snapshot(2016))
    >>> len(mmkit.efficiency(games).offence)
    80
    """
    teams = pd.Index(np.union1d(games.WTeamID, games.LTeamID), name="TeamID")
    average = pd.Series(0.0, teams)
    tempo = _tempo(games, average)
    expected = games.WTeamID.map(tempo) + games.LTeamID.map(tempo) - tempo.mean()
    possessions = games.Possessions.fillna(_length(games) * expected)
    hundreds = possessions / 100

    # Offence minus defence decides a game's margin and their sum its total, so each is fit alone.
    margin = rate_teams(games, (games.WScore - games.LScore) / hundreds, average, PENALTY)
    total = _against_average(games, (games.WScore + games.LScore) / hundreds, average)
    return Efficiency((total + margin) / 2, (total - margin) / 2, tempo, possessions)


def _tempo(games: pd.DataFrame, average: pd.Series[float]) -> pd.Series[float]:
    boxed = games[games.Possessions.notna()]
    if boxed.empty:
        return average + USUAL_TEMPO
    return _against_average(boxed, boxed.Possessions / _length(boxed), average)


def _length(games: pd.DataFrame) -> pd.Series[float]:
    return 1 + OVERTIME * games.NumOT


def _against_average(
    games: pd.DataFrame, values: pd.Series[float], average: pd.Series[float]
) -> pd.Series[float]:
    """Each team's value against an average opponent, for a number that both sides add to."""
    shares = rate_teams(games, values - values.mean(), average, PENALTY, shared=True)
    return shares + shares.mean() + float(values.mean())
