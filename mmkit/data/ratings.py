"""The steps that most ways of rating teams share: a ridge rating, and games with box scores."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from mmkit.data.forecast import Floats
from mmkit.data.schema import BOX
from mmkit.data.snapshot import Snapshot

GAME = ["DayNum", "WTeamID", "LTeamID"]  # what identifies a game within its season
HOME_EDGE = 3.0  # points, where a rough figure will do
HOME_PENALTY = 1e-6  # next to none, but the equations stay solvable if every court is neutral
FREE_THROWS_ENDING_A_POSSESSION = 0.475
MOST_TEAMS_SOLVED_EXACTLY = 1000


def rate_teams(
    games: pd.DataFrame,
    outcome: ArrayLike,
    prior: pd.Series[float],
    penalty: float,
    weights: ArrayLike = 1.0,
    shared: bool = False,
) -> pd.Series[float]:
    """Rate teams by ridge regression on any measure of their games.

    A game's outcome is taken to be the winner's rating less the loser's, plus an advantage for
    the home court, which is fitted too.

    Parameters
    ----------
    games : DataFrame
        With WTeamID, LTeamID and WLoc.
    outcome : array-like of float
        A number for each game, as its winner saw it, such as the margin.
    prior : Series of float
        By TeamID, the rating to shrink toward. It must name every team of `games`.
    penalty : float
        How many games of weight 1 the prior counts for.
    weights : float or array-like of float, default 1
        How much each game counts.
    shared : bool, default False
        The outcome is one that both teams add to, such as tempo: the winner's rating plus the
        loser's, with no home court.

    Returns
    -------
    Series of float
        On the index of `prior`.

    Examples
    --------
    >>> import pandas as pd
    >>> games = pd.DataFrame({"WTeamID": [1, 2], "LTeamID": [2, 3], "WLoc": "N"})
    >>> prior = pd.Series(0.0, index=[1, 2, 3])
    >>> mmkit.rate_teams(games, [12, 4], prior, penalty=1).round(1).to_dict()
    {1: 5.0, 2: -2.0, 3: -3.0}
    """
    (ratings,) = rate_many(games, [outcome], prior, penalty, weights, shared)
    return pd.Series(ratings, index=prior.index)


def plain_ratings(
    games: pd.DataFrame, teams: pd.Index[int], penalty: float = 1
) -> pd.Series[float]:
    """Each team's margin over an average one, from the scores alone. The core has no other."""
    return rate_teams(games, games.WScore - games.LScore, pd.Series(0.0, teams), penalty)


def rate_many(
    games: pd.DataFrame,
    outcomes: Sequence[ArrayLike],
    prior: pd.Series[float],
    penalty: float,
    weights: ArrayLike = 1.0,
    shared: bool = False,
) -> Floats:
    """`rate_teams` for several outcomes in one solve, with a row of ratings for each."""
    # The unknowns are each team's rating and then the home court. A game involves only three of
    # them, so the normal equations are summed directly, without a matrix of games by teams.
    team_count = len(prior)
    size = team_count + 1
    winners, losers = game_sides(games, prior.index)
    home_court = np.full(len(games), team_count)
    unknowns = np.stack([winners, losers, home_court])

    ones = np.ones(len(games))
    if shared:
        signs = np.stack([ones, ones, np.zeros(len(games))])
    else:
        signs = np.stack([ones, -ones, winner_at_home(games)])
    weighted = signs * np.asarray(weights)

    # Each of a game's nine pairs of unknowns adds to one cell of the flattened matrix.
    cells = unknowns[:, None] * size + unknowns
    products = weighted[:, None] * signs
    penalties = np.append(np.full(team_count, penalty), HOME_PENALTY)

    pull_of_prior = np.append(penalty * prior, 0)
    totals = []
    for outcome in outcomes:
        credits = weighted * np.asarray(outcome)
        earned = np.bincount(unknowns.ravel(), credits.ravel(), minlength=size)
        totals.append(earned + pull_of_prior)

    solve = _solve_exactly if team_count <= MOST_TEAMS_SOLVED_EXACTLY else _solve_by_steps
    solutions = solve(cells.ravel(), products.ravel(), penalties, np.array(totals))
    return solutions[:, :team_count]  # without the home court


def _solve_exactly(
    cells: NDArray[np.intp], products: Floats, penalties: Floats, totals: Floats
) -> Floats:
    size = len(penalties)
    sums = np.bincount(cells, products, minlength=size * size)
    normal = sums.astype(float, copy=False).reshape(size, size)
    normal[np.diag_indices(size)] += penalties
    return np.asarray(np.linalg.solve(normal, totals.T).T, dtype=float)


def _solve_by_steps(
    cells: NDArray[np.intp], products: Floats, penalties: Floats, totals: Floats
) -> Floats:
    """Its time grows with the games, and not with the cube of the teams."""
    from scipy.sparse import csr_array, diags_array
    from scipy.sparse.linalg import cg

    size = len(penalties)
    normal = csr_array((products, np.divmod(cells, size)), (size, size)) + diags_array(penalties)
    scales = diags_array(1 / normal.diagonal())
    solutions = []
    for total in totals:
        solution, _ = cg(normal, total, rtol=1e-12, M=scales)
        solutions.append(solution)
    return np.array(solutions)


def winner_at_home(games: pd.DataFrame) -> Floats:
    """Turn each game's venue into a number.

    Parameters
    ----------
    games : DataFrame
        With WLoc.

    Returns
    -------
    ndarray of float
        1 where the winner was at home, -1 where the loser was, and 0 on a neutral court.
    """
    venues = np.asarray(games.WLoc)
    return np.select([venues == "H", venues == "A"], [1.0, -1.0])


def game_sides(games: pd.DataFrame, teams: pd.Index[int]) -> NDArray[np.intp]:
    """Find each game's teams in an index, for ratings that are kept in an array.

    Parameters
    ----------
    games : DataFrame
        With WTeamID and LTeamID.
    teams : Index of int
        Such as `snapshot.teams`.

    Returns
    -------
    ndarray of shape (2, games)
        The winners' positions in `teams`, and the losers'. A team that is not there has -1.
    """
    winners = teams.get_indexer(pd.Index(games.WTeamID))
    losers = teams.get_indexer(pd.Index(games.LTeamID))
    return np.stack([winners, losers])


def possessions(box: Mapping[str, Any]) -> Any:
    """Estimate a team's possessions from its box score, as FGA - OR + TO + 0.475 FTA.

    Parameters
    ----------
    box : mapping or DataFrame
        FGA, OR, TO and FTA, each a number or an array.

    Returns
    -------
    float, ndarray or Series
        Of the same shape as the counts.

    Examples
    --------
    >>> mmkit.possessions({"FGA": 58, "OR": 10, "TO": 12, "FTA": 20})
    69.5
    """
    return box["FGA"] - box["OR"] + box["TO"] + FREE_THROWS_ENDING_A_POSSESSION * box["FTA"]


def boxed_games(snapshot: Snapshot) -> pd.DataFrame:
    """Join the season's games to their box scores.

    Parameters
    ----------
    snapshot : Snapshot
        The season so far.

    Returns
    -------
    DataFrame
        All of `snapshot.games`, by day and then by team, with the winner's and the loser's counts
        (WFGA, LFGA and so on) and Possessions. Those are NaN where a game has no box score.
    """
    return snapshot.derive(_boxed_games).copy()


def team_games(snapshot: Snapshot) -> pd.DataFrame:
    """List the season with a row for each team in each game.

    Parameters
    ----------
    snapshot : Snapshot
        The season so far.

    Returns
    -------
    DataFrame
        The winners' rows and then the losers', both in the order of `boxed_games`. The columns are
        TeamID, Opponent, DayNum, NumOT, Home (1, 0 or -1), Won (1 or 0), Score, Allowed,
        Possessions, the team's counts (FGA and the rest of `BOX`) and its opponent's (OppFGA).

    Examples
    --------
    >>> games = mmkit.team_games(mmkit.simulate(teams=80)["men"].snapshot(2016))
    >>> rebounds = games.groupby("TeamID").OR.mean()
    >>> len(rebounds)
    80
    """
    return snapshot.derive(_team_games).copy()


def _boxed_games(snapshot: Snapshot) -> pd.DataFrame:
    boxes = snapshot.box_scores
    counts = [side + name for side in "WL" for name in BOX]
    is_real = (boxes.WFGA > 0) & (boxes.LFGA > 0)  # feeds fill their gaps with zeros
    games = snapshot.games.merge(boxes.loc[is_real, GAME + counts], on=GAME, how="left", sort=True)

    # The teams take turns, so the mean of their estimates is better than either.
    both = {name: games[f"W{name}"] + games[f"L{name}"] for name in ("FGA", "OR", "TO", "FTA")}
    return games.assign(Possessions=possessions(both) / 2)


def _team_games(snapshot: Snapshot) -> pd.DataFrame:
    games = snapshot.derive(_boxed_games)

    def own(name: str) -> NDArray[Any]:
        return np.concatenate([games[f"W{name}"], games[f"L{name}"]])

    def opponents(name: str) -> NDArray[Any]:
        return np.concatenate([games[f"L{name}"], games[f"W{name}"]])

    columns = {name: np.tile(games[name], 2) for name in ("DayNum", "NumOT", "Possessions")}
    columns |= {name: own(name) for name in ("TeamID", "Score", *BOX)}
    columns["Opponent"] = opponents("TeamID")
    columns["Allowed"] = opponents("Score")
    columns |= {f"Opp{name}": opponents(name) for name in BOX}

    home = winner_at_home(games)
    columns["Home"] = np.append(home, 0 - home)  # -home would give a neutral court -0.0
    columns["Won"] = np.repeat([1.0, 0.0], len(games))
    return pd.DataFrame(columns)
