"""What a forecast says of the games to come: contenders, upsets, and who may meet whom."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mmkit.brackets.bracket import Bracket, present_bracket
from mmkit.brackets.results import results_so_far
from mmkit.brackets.tree import Tree
from mmkit.data.field import PLAY_IN, Field
from mmkit.data.forecast import Floats, Forecast, from_log_odds, log_odds
from mmkit.data.league import League

CONTENDERS = 64
UPSET = 3  # seed lines: a 10 over a 7 is the mildest upset

# Before the seeds are out, fields of this shape are drawn at random.
REGIONS = "WXYZ"
LINES = 16
PLACES = len(REGIONS) * LINES
DRAWS = 1000
DOUBT = 0.4  # log-odds, or about two points: how far the committee is taken to be from a rating


@dataclass(frozen=True, eq=False)
class Move:
    """What one post-processing step did. Both tables have Before and After.

    Attributes
    ----------
    step : str
        The step's name.
    games : DataFrame
        TeamA gained on TeamB. The order is by the change, times the chance that the game is played.
    titles : DataFrame
        Chances of the title by TeamID, the largest change first. It is empty unless the step
        reached beyond the first round.
    """

    step: str
    games: pd.DataFrame
    titles: pd.DataFrame


@dataclass(frozen=True, eq=False)
class Preview:
    """One tournament's forecast, with the games that have been played so far.

    Attributes
    ----------
    forecast : Forecast
        After all post-processing.
    league : League
        The data of the tournament's gender.
    season : int
        The tournament's year.
    changes : list of tuple
        Each post-processing step's name, and the pairs that it moved: TeamA, TeamB, Before, After.
    """

    forecast: Forecast
    league: League
    season: int
    changes: Sequence[tuple[str, pd.DataFrame]] = ()

    @cached_property
    def bracket(self) -> Bracket | None:
        """None until the seeds are out."""
        if not self.league.field(self.season):
            return None
        return present_bracket(self.forecast, self.league, self.season)

    @cached_property
    def contenders(self) -> pd.Series[float]:
        """The strongest teams, best first, and each one's mean chance against the rest of them."""
        pairs = self.forecast.only(self.league.gender, self.season).table
        as_team_a = pairs.Pred.set_axis(pairs.TeamA)
        as_team_b = 1 - pairs.Pred.set_axis(pairs.TeamB)
        against_all = pd.concat([as_team_a, as_team_b]).groupby(level=0).mean()
        teams = against_all.nlargest(CONTENDERS).index
        return _mean_chances(self.forecast.matrix(self.season, teams), teams)

    @cached_property
    def moves(self) -> list[Move]:
        """One for each of `changes`."""
        moves: list[Move] = []
        # Only the last step's bracket is at hand. Undoing the steps in turn gives the earlier ones.
        bracket = self.bracket
        for step, rows in reversed(self.changes):
            games = _gains(rows)
            titles = pd.DataFrame()
            if bracket is not None:
                earlier = _undone(bracket, games)
                titles = _title_changes(earlier, bracket, games)
                games = _weightiest_first(bracket, games)
                bracket = earlier
            moves.insert(0, Move(step, games, titles))
        return moves


def upsets(bracket: Bracket) -> pd.DataFrame:
    """First-round games to come with TeamA as the underdog by seed, the likeliest to win first."""
    games = bracket.first_round
    games = games[_look_up(bracket.still_to_meet, bracket.seeding.index, games) > 0]
    lines = bracket.tree.field.lines
    games = games[games.TeamB.map(lines) - games.TeamA.map(lines) >= UPSET]
    underdogs = games.assign(TeamA=games.TeamB, TeamB=games.TeamA, Chance=1 - games.Chance)
    return _descending(underdogs, underdogs.Chance)


def reseeded(bracket: Bracket) -> pd.DataFrame:
    """`Bracket.seeding` with Deserved: the same seeds, dealt out by mean chance against the field.

    The most underseeded team comes first, and the most overseeded last. Nobody is out.
    """
    best_first = _mean_chances(bracket.forecast_matrix, bracket.seeding.index).index
    table = bracket.seeding.loc[best_first].assign(Deserved=np.sort(bracket.seeding.Seed))
    table = table.drop(index=bracket.out)
    return _descending(table, table.Seed - table.Deserved)


def chances_of_meeting(
    forecast: Forecast, league: League, season: int, pairs: pd.DataFrame, play_ins: bool = False
) -> Floats:
    """The chance that each of `pairs` plays in one tournament: exact once there are seeds."""
    field = league.field(season)
    if field:
        teams = pd.Index(field.teams)
        matrix = np.nan_to_num(_matrix_with_gaps(forecast, teams), nan=0.5)
        matrix = Tree(field).given(matrix, results_so_far(league, season))
        meetings = _meetings(field, matrix, play_ins)
    else:
        teams = pd.Index(np.union1d(forecast.table.TeamA, forecast.table.TeamB))
        # Clipping keeps a bet on one game from swamping a team's rating.
        matrix = _matrix_with_gaps(forecast, teams).clip(0.001, 0.999)
        ratings = pd.Series(np.nanmean(log_odds(matrix), axis=1), teams, float)
        meetings = _meetings_before_seeds(league, season, ratings)
    return _look_up(meetings, teams, pairs)


def _gains(rows: pd.DataFrame) -> pd.DataFrame:
    """The changed pairs with TeamA as the team that gained, the largest gain first."""
    turned = rows.assign(
        TeamA=rows.TeamB, TeamB=rows.TeamA, Before=1 - rows.Before, After=1 - rows.After
    )
    rose = rows[rows.After > rows.Before]
    fell = turned[rows.After < rows.Before]
    gains = pd.concat([rose, fell], ignore_index=True)
    return _descending(gains, gains.After - gains.Before)


def _undone(bracket: Bracket, games: pd.DataFrame) -> Bracket:
    """The bracket with these games' chances as they were Before."""
    team_a, team_b = _positions(bracket.seeding.index, games)
    seeded = (team_a >= 0) & (team_b >= 0)
    matrix = bracket.forecast_matrix.copy()
    matrix[team_a[seeded], team_b[seeded]] = games.Before[seeded]
    matrix[team_b[seeded], team_a[seeded]] = 1 - games.Before[seeded]
    return replace(bracket, forecast_matrix=matrix)


def _title_changes(before: Bracket, after: Bracket, games: pd.DataFrame) -> pd.DataFrame:
    rounds = after.tree.field.round_of(games.TeamA, games.TeamB)
    chances = {"Before": before.advancement.Champion, "After": after.advancement.Champion}
    titles = pd.DataFrame(chances)
    if not (rounds > 1).any():
        return titles.head(0)
    return _descending(titles, (titles.After - titles.Before).abs())


def _weightiest_first(bracket: Bracket, games: pd.DataFrame) -> pd.DataFrame:
    played = _look_up(bracket.still_to_meet, bracket.seeding.index, games)
    return _descending(games, (games.After - games.Before) * played)


def _meetings(field: Field, matrix: Floats, play_ins: bool = False) -> Floats:
    tree = Tree(field)
    scored = play_ins | (tree.rounds != PLAY_IN)
    return np.where(scored, tree.meetings(matrix), 0)


def _meetings_before_seeds(league: League, season: int, ratings: pd.Series[float]) -> Floats:
    """Each team's chance of each seed line, times the chance that teams on those lines meet."""
    teams = len(ratings)
    if teams < PLACES:  # too few to fill a bracket, so no pair is likelier than another
        return np.full((teams, teams), 2 / teams)

    fields = _likely_fields(league, season, ratings)
    line_of_rank = np.eye(LINES).repeat(len(REGIONS), axis=0)  # one-hot, by rank and line
    on_line = np.zeros((teams, LINES))
    np.add.at(on_line, fields, line_of_rank / DRAWS)

    # In this field a team's ID is its rank, and its strength is the mean of those drawn there.
    seeds = [f"{region}{line:02}" for line in range(1, LINES + 1) for region in REGIONS]
    typical = Field({seed: rank for rank, seed in enumerate(seeds)})
    strength = ratings.to_numpy()[fields].mean(axis=0)[typical.teams]
    between_places = _meetings(typical, from_log_odds(strength[:, None] - strength))

    # A team on a line is as likely to be in one region as in another.
    in_place = on_line @ line_of_rank[typical.teams].T / len(REGIONS)
    meetings = in_place @ between_places @ in_place.T
    # No team meets itself, so the other pairs are scaled up to make all 63 games.
    np.fill_diagonal(meetings, 0)
    return np.asarray(meetings * between_places.sum() / meetings.sum())


def _likely_fields(league: League, season: int, ratings: pd.Series[float]) -> NDArray[np.intp]:
    """Fields of each conference's best team and the best of the rest, by ratings with noise.

    Each row is a field, as positions in `ratings`, with the top seed first.
    """
    noise = np.random.default_rng(0).normal(0, DOUBT, (len(ratings), DRAWS))
    merit = pd.DataFrame(ratings.to_numpy()[:, None] + noise, ratings.index)

    members = league.table("conferences", season).set_index("TeamID")
    conference = members.ConfAbbrev.reindex(ratings.index).to_numpy(object)
    is_champion = merit == merit.groupby(conference).transform("max")
    champions_first = merit.mask(is_champion, np.inf).to_numpy().T
    fields = np.argsort(-champions_first, axis=1)[:, :PLACES]

    merit_in_field = np.take_along_axis(merit.to_numpy().T, fields, axis=1)
    return np.take_along_axis(fields, np.argsort(-merit_in_field, axis=1), axis=1)


def _matrix_with_gaps(forecast: Forecast, teams: pd.Index[int]) -> Floats:
    """The chance that each of `teams` beats each other one, or NaN where there is no forecast."""
    team_a, team_b = _positions(teams, forecast.table)
    among_teams = (team_a >= 0) & (team_b >= 0)
    chances = forecast.table.Pred.to_numpy()[among_teams]
    matrix = np.full((len(teams), len(teams)), np.nan)
    matrix[team_a[among_teams], team_b[among_teams]] = chances
    matrix[team_b[among_teams], team_a[among_teams]] = 1 - chances
    return matrix


def _look_up(matrix: Floats, teams: pd.Index[int], pairs: pd.DataFrame) -> Floats:
    """Each pair's cell in a matrix of `teams`, or 0 if either is not among them."""
    team_a, team_b = _positions(teams, pairs)
    return np.where((team_a >= 0) & (team_b >= 0), matrix[team_a, team_b], 0)


def _positions(
    teams: pd.Index[int], pairs: pd.DataFrame
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Where TeamA and TeamB are among `teams`, or -1."""
    return teams.get_indexer(pd.Index(pairs.TeamA)), teams.get_indexer(pd.Index(pairs.TeamB))


def _mean_chances(matrix: Floats, teams: pd.Index[int]) -> pd.Series[float]:
    """Each team's mean chance against the others, the highest first."""
    against_others = (matrix.sum(axis=1) - matrix.diagonal()) / (len(teams) - 1)
    return pd.Series(against_others, teams).sort_values(ascending=False, kind="stable")


def _descending(table: pd.DataFrame, by: pd.Series[float]) -> pd.DataFrame:
    return table.loc[by.sort_values(ascending=False, kind="stable").index]
