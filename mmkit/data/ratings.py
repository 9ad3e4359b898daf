"""The steps that most ways of rating teams share."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from mmkit.data.schema import BOX
from mmkit.data.snapshot import Snapshot

HOME_EDGE = 3.0  # points, where a rough figure will do
FREE_THROWS_ENDING_A_POSSESSION = 0.475


def winner_at_home(games: pd.DataFrame) -> NDArray[np.float64]:
    """1 where the winner was at home, -1 where the loser was, and 0 on a neutral court."""
    place = games.WLoc.to_numpy(dtype=object)
    return np.select([place == "H", place == "A"], [1.0, -1.0])


def rate_teams(
    games: pd.DataFrame,
    outcome: ArrayLike,
    prior: pd.Series[float],
    penalty: float,
    weights: ArrayLike = 1.0,
    shared: bool = False,
) -> pd.Series[float]:
    """Ridge regression of each game's `outcome` on winner minus loser and home court, shrunk toward `prior`.

    `prior` is indexed by TeamID and names every team to rate. A `shared` outcome, such as tempo, is winner plus loser.
    """
    return pd.Series(
        rate_many(games, [outcome], prior, penalty, weights, shared)[0], index=prior.index
    )


def plain_ratings(
    games: pd.DataFrame, teams: pd.Index[int], penalty: float = 1
) -> pd.Series[float]:
    """Each team's margin over an average one, from the scores alone."""
    return rate_teams(games, games.WScore - games.LScore, pd.Series(0.0, teams), penalty)


def rate_many(
    games: pd.DataFrame,
    outcomes: Sequence[ArrayLike],
    prior: pd.Series[float],
    penalty: float,
    weights: ArrayLike = 1.0,
    shared: bool = False,
) -> NDArray[np.float64]:
    """`rate_teams` for several outcomes in one solve: a row of ratings for each."""
    size, ones = len(prior) + 1, np.ones(len(games))
    places = np.stack([*game_sides(games, prior.index), np.full(len(games), size - 1)])
    design = np.stack([ones, ones, 0 * ones] if shared else [ones, -ones, winner_at_home(games)])
    weighted = design * np.asarray(weights)
    cells = (places[:, None] * size + places).ravel()
    normal = np.bincount(cells, (weighted[:, None] * design).ravel(), size * size).astype(
        float, copy=False
    )
    normal = normal.reshape(size, size)
    normal[np.diag_indices(size)] += np.append(np.full(size - 1, penalty), 1e-6)
    totals = [
        np.bincount(places.ravel(), (weighted * np.asarray(each)).ravel(), size)
        for each in outcomes
    ]
    return np.asarray(
        np.linalg.solve(normal, (totals + np.append(penalty * prior, 0)).T)[:-1].T, dtype=float
    )


def game_sides(games: pd.DataFrame, teams: pd.Index[int]) -> NDArray[np.intp]:
    """The position in `teams` of each game's winner, and of its loser."""
    return np.stack([teams.get_indexer(pd.Index(games[side])) for side in ("WTeamID", "LTeamID")])


def possessions(box: Mapping[str, Any]) -> Any:
    """The usual estimate from a side's FGA, OR, TO and FTA."""
    return box["FGA"] - box["OR"] + box["TO"] + FREE_THROWS_ENDING_A_POSSESSION * box["FTA"]


GAME = ["DayNum", "WTeamID", "LTeamID"]


def boxed_games(snapshot: Snapshot) -> pd.DataFrame:
    """Games in a fixed order, with their box scores and Possessions, which are NaN where there is none."""
    return snapshot.derive(_boxed_games).copy()


def team_games(snapshot: Snapshot) -> pd.DataFrame:
    """A row for each team in each game, winners first: its own counts (FGA), and its opponent's (OppFGA)."""
    return snapshot.derive(_team_games).copy()


def _boxed_games(snapshot: Snapshot) -> pd.DataFrame:
    boxes = snapshot.box_scores
    counts = [side + name for side in "WL" for name in BOX]
    boxes = boxes.loc[
        (boxes.WFGA > 0) & (boxes.LFGA > 0), [*GAME, *counts]
    ]  # feeds fill gaps with zeros
    games = snapshot.games.merge(boxes, on=GAME, how="left", sort=True)
    both = possessions(
        {name: games[f"W{name}"] + games[f"L{name}"] for name in ("FGA", "OR", "TO", "FTA")}
    )
    return games.assign(Possessions=both / 2)


def _team_games(snapshot: Snapshot) -> pd.DataFrame:
    games = snapshot.derive(_boxed_games)
    home = winner_at_home(games)
    pairs = {name: (games[name], games[name]) for name in ("DayNum", "NumOT", "Possessions")}
    own = {name: (games[f"W{name}"], games[f"L{name}"]) for name in ("TeamID", "Score", *BOX)}
    pairs |= own | {"Opponent": own["TeamID"][::-1], "Allowed": own["Score"][::-1]}
    pairs |= {f"Opp{name}": own[name][::-1] for name in BOX}
    columns = {name: np.concatenate(pair) for name, pair in pairs.items()}
    return pd.DataFrame(columns).assign(
        Home=np.append(home, 0 - home), Won=np.repeat([1.0, 0.0], len(games))
    )
