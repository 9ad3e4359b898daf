"""Any two teams' game: the chance, the margin, and the reasons for it in a fan's terms."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mmkit import cache
from mmkit.data.forecast import Floats, from_margins, to_margins
from mmkit.evaluation.teams import RatedTeams
from mmkit.forecasting.attribution import shares_of_margin
from mmkit.forecasting.inputs import VENUE
from mmkit.forecasting.pipeline import SeasonRun

MOST_TEAMS = 400  # all of Division I is fewer, and the tables grow with the square
NOTICEABLE = 0.05  # points; less would be written as 0.0
THE_REST = "how these combine in this game"


@dataclass(frozen=True, eq=False)
class HeadToHead:
    """The games among some teams. Each matrix is from the side of its row's team.

    Attributes
    ----------
    teams : Index of int
        Their IDs, in the order of the rows and columns.
    chances, margins : ndarray
        The forecast's. For a pair that it lacks they follow from the two ratings.
    is_forecast : ndarray of bool
        For each team, whether the forecast has its games.
    parts : DataFrame
        By TeamID and label, the points that the models add to each team's rating.
    extras : dict of ndarray
        By label, the points that are particular to a game, such as home court or a betting line.
        With the gaps in `parts` they add up to `margins`.
    """

    teams: pd.Index[int]
    chances: Floats
    margins: Floats
    is_forecast: np.ndarray
    parts: pd.DataFrame
    extras: dict[str, Floats]

    def reasons(self, first: int, second: int) -> pd.DataFrame:
        """By label, the Points for the first team. A part also has each team's own figure."""
        table = pd.DataFrame({"First": self.parts.loc[first], "Second": self.parts.loc[second]})
        table["Points"] = table.First - table.Second

        row, column = self.teams.get_indexer(pd.Index([first, second]))
        points = pd.Series({label: each[row, column] for label, each in self.extras.items()})
        extras = points[points.abs() >= NOTICEABLE].to_frame("Points")
        return pd.concat([table, extras]) if len(extras) else table


def head_to_head(rated: RatedTeams, named: Sequence[int] = ()) -> HeadToHead:
    """The games among the tournament's teams, the `named` ones, and the best of the rest."""
    season_run = rated.season_run
    pairs = season_run.table
    ranked = rated.table.index
    field = rated.snapshot.field
    seeded = field.teams.tolist() if field else []
    chosen = ranked[ranked.isin([*named, *seeded])]
    teams = chosen.append(ranked.drop(chosen))[:MOST_TEAMS]
    is_forecast = teams.isin(pairs.TeamA) | teams.isin(pairs.TeamB)
    if not season_run.models:  # then nothing rates the other teams
        teams = teams[is_forecast]
        is_forecast = is_forecast[is_forecast]

    by_ratings = _gaps(rated.table.Rating[teams])
    is_listed = np.outer(is_forecast, is_forecast)
    chances, margins = _chances_and_margins(season_run, teams, is_listed, by_ratings)

    extras: dict[str, Floats] = defaultdict(lambda: np.zeros(margins.shape))
    for name, moves in _by_pair_features(season_run, chosen).items():
        extras[rated.label(name)] += _matrix(moves, teams)
    for name, moves in rated.later_moves.items():
        extras[rated.label(name)] += _matrix(moves, teams)
    for name in rated.later_parts.columns:
        gaps = _gaps(rated.later_parts[name][teams])
        extras[rated.label(name)] += np.where(is_listed, 0, gaps)

    parts = rated.labelled(rated.from_models).loc[teams]
    explained = _gaps(parts.sum(axis=1)) + sum(extras.values())
    extras[THE_REST] = margins - explained
    return HeadToHead(teams, chances, margins, is_forecast, parts, dict(extras))


def _chances_and_margins(
    season_run: SeasonRun, teams: pd.Index[int], is_listed: np.ndarray, by_ratings: Floats
) -> tuple[Floats, Floats]:
    """From the cache, since importing SciPy for them would add a tenth to a warm run."""
    pairs = season_run.table
    spread = season_run.spread

    def compute() -> cache.Arrays:
        leads = _matrix(pairs.assign(Points=pairs.Pred - 0.5), teams)
        margins = _matrix(pairs.assign(Points=to_margins(pairs.Pred, spread)), teams)
        return {
            "chances": np.where(is_listed, 0.5 + leads, from_margins(by_ratings, spread)),
            "margins": np.where(is_listed, margins, by_ratings),
        }

    columns = [pairs[name].to_numpy() for name in ("TeamA", "TeamB", "Pred")]
    key = cache.digest("head to head", *columns, teams.to_numpy(), by_ratings, spread)
    found = cache.remember(key, compute)
    return found["chances"], found["margins"]


def _gaps(ratings: pd.Series[float]) -> Floats:
    return np.subtract.outer(ratings.to_numpy(float), ratings.to_numpy(float))


def _matrix(moves: pd.DataFrame, teams: pd.Index[int]) -> Floats:
    """TeamA's Points over TeamB, and their opposite for TeamB. Rows of the same pair add up."""
    team_a = teams.get_indexer(pd.Index(moves.TeamA))
    team_b = teams.get_indexer(pd.Index(moves.TeamB))
    among_teams = (team_a >= 0) & (team_b >= 0)
    cells = (team_a[among_teams], team_b[among_teams])
    matrix = np.zeros((len(teams), len(teams)))
    np.add.at(matrix, cells, moves.Points[among_teams])
    return matrix - matrix.T


def _by_pair_features(season_run: SeasonRun, teams: pd.Index[int]) -> dict[str, pd.DataFrame]:
    """What each input that is about a pair, such as home court, adds to the games among `teams`."""
    pairs = season_run.table
    rows = np.flatnonzero(pairs.TeamA.isin(teams) & pairs.TeamB.isin(teams))
    sides = {}
    names = []
    has_an_edge = np.zeros(len(rows), bool)
    for member in season_run.leaves:
        if member.trained and member.inputs:
            columns = member.trained.training.columns
            sides[member.title] = member.inputs.sides(columns, rows)
            of_pairs = [*member.inputs.pair_columns, VENUE]
            own = [name for name in columns if name in of_pairs]
            edges = sides[member.title][:, :, np.isin(columns, own)]  # by side, game and input
            has_an_edge |= edges.any(axis=(0, 2))
            names += own
    if not has_an_edge.any():
        return {}

    # Few games have a host, and the models are asked only about those.
    sides = {title: both[:, has_an_edge] for title, both in sides.items()}
    shares = shares_of_margin(season_run, sides, borrowed={})
    games = pairs.iloc[rows[has_an_edge]]
    return {name: games.assign(Points=shares[name].to_numpy()) for name in names}
