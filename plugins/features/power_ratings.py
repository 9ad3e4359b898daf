"""Classic ways to rate teams from scores alone."""

from __future__ import annotations

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import mmkit

Floats = NDArray[np.float64]

# ridge-rating
SOFTENING = 25  # points; blowouts count for less than their margin
MEMORY = 200  # days, after which a game has 1 / e of its weight
LAST_DAY = 132  # of the regular season
PENALTY = 2
CARRY_OVER = 0.85
LATEST_WEIGHT = 0.6  # of the last season, in the average of past ones

COURT_PENALTY = 1e-6  # keeps bradley-terry's home court finite if every host has won
RESTART = 1e-6  # lets lrmc's chain reach teams that no chain of games links


def ridge_rating(snapshot: mmkit.Snapshot) -> pd.Series[float]:
    """Points better than average, from softened margins, shrunk toward the team's past seasons."""
    games = snapshot.games
    margin = np.where(games.NumOT > 0, 1, games.WScore - games.LScore)
    softened = SOFTENING * np.arcsinh(margin / SOFTENING)
    age = min(snapshot.day, LAST_DAY) - games.DayNum

    past = snapshot.derive(_past_average).reindex(snapshot.teams, fill_value=0.0)
    return mmkit.rate_teams(games, softened, CARRY_OVER * past, PENALTY, np.exp(-age / MEMORY))


def moore(snapshot: mmkit.Snapshot, home_edge: float = 3.7) -> pd.Series[float]:
    """A power rating after Sonny Moore's: two teams differ by their margin on a neutral court."""
    games = mmkit.boxed_games(snapshot)
    margin = games.WScore - games.LScore - home_edge * mmkit.winner_at_home(games)
    neutral = games.assign(WLoc="N")  # or else a second home edge would be fitted
    rating = mmkit.rate_teams(neutral, margin, average_teams(games), penalty=0.01)
    return rating.reindex(snapshot.teams)


def bradley_terry(snapshot: mmkit.Snapshot, penalty: float = 0.5) -> pd.Series[float]:
    """Log odds of beating an average team, from wins and losses alone."""
    from scipy.optimize import minimize

    if penalty <= 0:
        raise mmkit.MmkitError(
            "An unbeaten team has no bradley-terry rating unless `penalty` is above 0."
        )
    games = mmkit.boxed_games(snapshot)
    teams = average_teams(games).index
    winner, loser = mmkit.game_sides(games, teams)
    home = mmkit.winner_at_home(games)

    # The unknowns are each team's rating and, last, the worth of home court.
    penalties = np.append(np.full(len(teams), penalty), COURT_PENALTY)

    def loss_and_gradient(unknowns: Floats) -> tuple[float, Floats]:
        log_odds = unknowns[winner] - unknowns[loser] + unknowns[-1] * home
        losses, slopes = mmkit.loss_and_slope(log_odds, "log_loss")
        by_team = np.bincount(winner, slopes, len(teams)) - np.bincount(loser, slopes, len(teams))
        gradient = np.append(by_team, slopes @ home) + penalties * unknowns
        return losses.sum() + penalties @ unknowns**2 / 2, gradient

    start = np.zeros(len(penalties))
    best = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", tol=1e-15)
    return pd.Series(best.x[:-1], index=teams).reindex(snapshot.teams)


def lrmc(
    snapshot: mmkit.Snapshot, slope: float = 0.0292, home_edge: float = 10.5
) -> pd.Series[float]:
    """Kvam and Sokol's logistic regression/Markov chain rating, as a logarithm: 0 is average.

    A game that went to overtime counts as a tie.
    """
    games = mmkit.boxed_games(snapshot)
    teams = average_teams(games).index
    winner, loser = mmkit.game_sides(games, teams)
    margin = np.where(games.NumOT > 0, 0, games.WScore - games.LScore)
    neutral_margin = margin - home_edge * mmkit.winner_at_home(games)
    winner_is_better = mmkit.from_log_odds(slope * neutral_margin)

    # A voter picks one of its favourite's games at random, and backs the side that seems better.
    # A column holds the chances of moving from one favourite to each team.
    moves = np.zeros((len(teams), len(teams)))
    for favourite in (winner, loser):
        np.add.at(moves, (winner, favourite), winner_is_better)
        np.add.at(moves, (loser, favourite), 1 - winner_is_better)
    moves *= (1 - RESTART) / moves.sum(axis=0)

    # In the steady state, votes = moves @ votes + RESTART, and the mean team has one vote.
    votes = np.linalg.solve(np.eye(len(teams)) - moves, np.full(len(teams), RESTART))
    return pd.Series(np.log(votes), index=teams).reindex(snapshot.teams)


def average_teams(games: pd.DataFrame) -> pd.Series[float]:
    """Zero for each team that played: the prior of a rating that starts afresh."""
    teams = pd.Index(np.union1d(games.WTeamID, games.LTeamID), name="TeamID")
    return pd.Series(0.0, index=teams)


def _past_average(snapshot: mmkit.Snapshot) -> pd.Series[float]:
    """Of each team's earlier ridge ratings, in which the latest counts most."""
    if snapshot.previous is None:
        return pd.Series(dtype=float)
    latest = snapshot.previous.derive(ridge_rating)
    older = snapshot.previous.derive(_past_average)
    average = LATEST_WEIGHT * latest + (1 - LATEST_WEIGHT) * older
    return average.fillna(latest).fillna(older)
