"""Classic ways to rate teams from one season's scores."""

from __future__ import annotations

import numpy as np
import pandas as pd

import mmkit

from .teams import average_teams

NEWTON_STEPS = 50
RESTART = 1e-6  # lets the Markov chain reach teams that no chain of games links


def moore(snapshot: mmkit.Snapshot, home_edge: float = 3.7) -> pd.Series[float]:
    """A power rating after Sonny Moore's: two teams differ by their expected margin on a neutral court."""
    games = mmkit.boxed_games(snapshot)
    margin = games.WScore - games.LScore - home_edge * mmkit.winner_at_home(games)
    rating = mmkit.rate_teams(games.assign(WLoc="N"), margin, average_teams(games), penalty=0.01)
    return rating.reindex(snapshot.teams)


def bradley_terry(snapshot: mmkit.Snapshot, penalty: float = 0.5) -> pd.Series[float]:
    """Log odds of beating an average team, from wins and losses alone."""
    if penalty <= 0:
        raise mmkit.MmkitError(
            "An unbeaten team has no bradley-terry rating unless `penalty` is above 0."
        )
    games = mmkit.boxed_games(snapshot)
    rating = prior = average_teams(games)
    winner, loser = mmkit.game_sides(games, prior.index)
    home, log_odds = mmkit.winner_at_home(games), np.zeros(len(games))
    for _ in range(
        NEWTON_STEPS
    ):  # each step of a logistic regression is a weighted least-squares fit
        chance = mmkit.from_log_odds(log_odds)
        weights, target = chance * (1 - chance), log_odds + 1 / chance
        rating, before = mmkit.rate_teams(games, target, prior, penalty, weights), rating
        gap = rating.to_numpy()[winner] - rating.to_numpy()[loser]
        log_odds = gap + home * (weights * home @ (target - gap)) / (weights @ home**2 + 1e-6)
        if np.allclose(
            rating, before, atol=1e-4
        ):  # the error left is about the square of the last step
            break
    return rating.reindex(snapshot.teams)


def lrmc(
    snapshot: mmkit.Snapshot, slope: float = 0.0292, home_edge: float = 10.5
) -> pd.Series[float]:
    """Kvam and Sokol's logistic regression/Markov chain rating, as a logarithm: 0 is an even share."""
    games = mmkit.boxed_games(snapshot)
    teams = average_teams(games).index
    size, (winner, loser) = len(teams), mmkit.game_sides(games, teams)
    margin = np.where(games.NumOT > 0, 0, games.WScore - games.LScore)
    deserved = mmkit.from_log_odds(slope * (margin - home_edge * mmkit.winner_at_home(games)))
    # A voter picks one of its favourite's games at random, and backs whichever side seems the better.
    moves = np.zeros((size, size))
    for favourite in (winner, loser):
        np.add.at(moves, (winner, favourite), deserved)
        np.add.at(moves, (loser, favourite), 1 - deserved)
    moves *= (1 - RESTART) / moves.sum(axis=0)
    share = np.linalg.solve(np.eye(size) - moves, np.full(size, RESTART))
    return pd.Series(np.log(share), index=teams).reindex(snapshot.teams)
