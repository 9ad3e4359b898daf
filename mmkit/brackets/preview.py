"""What a forecast says before a game is played."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mmkit.brackets.bracket import Bracket, build_bracket
from mmkit.brackets.tree import Tree
from mmkit.data.field import PLAY_IN, Field
from mmkit.data.forecast import Floats, Forecast, from_log_odds, log_odds
from mmkit.data.league import League

REGIONS, LINES = "WXYZ", 16
PLACES = len(REGIONS) * LINES
DRAWS = 1000
DOUBT = (
    0.4  # log-odds, or about two points: the assumed gap between a rating and a place in the field
)


def chances_of_meeting(
    forecast: Forecast, league: League, season: int, pairs: pd.DataFrame, play_ins: bool = False
) -> Floats:
    """For each of `pairs`, if one tournament's `forecast` is right: exact once there are seeds."""
    field = league.field(season)
    teams = pd.Index(
        field.teams if field else np.union1d(forecast.table.TeamA, forecast.table.TeamB)
    )
    matrix = np.full(
        (len(teams) + 1,) * 2, np.nan
    )  # the last row and column take teams outside the field
    a, b = (teams.get_indexer(pd.Index(forecast.table[side])) for side in ("TeamA", "TeamB"))
    matrix[a, b], matrix[b, a] = forecast.table.Pred, 1 - forecast.table.Pred
    if field:
        meetings = _meetings(field, np.nan_to_num(matrix[:-1, :-1], nan=0.5), play_ins)
    else:
        ratings = np.nanmean(log_odds(matrix[:-1, :-1].clip(0.001, 0.999)), axis=1)
        meetings = _before_seeds(league, season, pd.Series(ratings, teams, float))
    a, b = (teams.get_indexer(pd.Index(pairs[side])) for side in ("TeamA", "TeamB"))
    return np.where((a < 0) | (b < 0), 0, meetings[a, b])


def _meetings(field: Field, matrix: Floats, play_ins: bool = False) -> Floats:
    tree = Tree(field)
    return np.where(play_ins | (tree.rounds != PLAY_IN), tree.meetings(matrix), 0)


def _before_seeds(league: League, season: int, ratings: pd.Series[float]) -> Floats:
    """Each team's chance of each seed line, times the chance that two teams on those lines meet."""
    if len(ratings) < PLACES:  # too few to fill a bracket, so no pair is likelier than another
        return np.full((len(ratings),) * 2, 2 / len(ratings))
    fields = _likely_fields(league, season, ratings)
    line_of = np.eye(LINES).repeat(len(REGIONS), axis=0)
    on_line = np.zeros((len(ratings), LINES))
    np.add.at(on_line, fields, line_of / DRAWS)
    typical = Field({f"{REGIONS[place % 4]}{place // 4 + 1:02}": place for place in range(PLACES)})
    strength = ratings.to_numpy()[fields].mean(axis=0)[typical.teams]
    by_place = _meetings(typical, from_log_odds(strength[:, None] - strength))
    shares = on_line @ line_of[typical.teams].T / len(REGIONS)
    meetings = shares @ by_place @ shares.T
    np.fill_diagonal(meetings, 0)
    return np.asarray(meetings * by_place.sum() / meetings.sum())


def _likely_fields(league: League, season: int, ratings: pd.Series[float]) -> NDArray[np.intp]:
    """A row a draw, of positions in `ratings`, top seed first: each conference's best, and the best of the rest."""
    noise = np.random.default_rng(0).normal(0, DOUBT, (len(ratings), DRAWS))
    merit = pd.DataFrame(ratings.to_numpy()[:, None] + noise, ratings.index)
    conference = (
        league.table("conferences", season).set_index("TeamID").ConfAbbrev.reindex(ratings.index)
    )
    champion = merit == merit.groupby(conference.to_numpy(object)).transform("max")
    fields = np.argsort(-merit.mask(champion, np.inf).to_numpy().T, axis=1)[:, :PLACES]
    order = np.argsort(-np.take_along_axis(merit.to_numpy().T, fields, axis=1), axis=1)
    return np.take_along_axis(fields, order, axis=1)


UPSET = 3  # seed lines: a 10 over a 7 is the mildest upset
CONTENDERS = 64


@dataclass(frozen=True, eq=False)
class Move:
    """What one post-processing step did. Both tables have Before and After, the weightiest row first."""

    step: str
    games: pd.DataFrame
    """TeamA is the team that gained. A change weighs as much as its game is likely to be played."""
    titles: pd.DataFrame
    """Chances of the title by TeamID; empty unless the step reached beyond the first round."""


@dataclass(frozen=True, eq=False)
class Preview:
    forecast: Forecast
    league: League
    season: int
    changes: Sequence[tuple[str, pd.DataFrame]] = ()
    """The pairs that each post-processing step moved: TeamA, TeamB, Before and After."""

    @cached_property
    def bracket(self) -> Bracket | None:
        """None until seeds are out."""
        return (
            build_bracket(self.forecast, self.league, self.season)
            if self.league.field(self.season)
            else None
        )

    @cached_property
    def contenders(self) -> pd.Series[float]:
        """The strongest teams, best first, and each one's mean chance against the others among them."""
        pairs = self.forecast.only(self.league.gender, self.season).table
        chances = pd.concat(
            [pairs.Pred.set_axis(pairs.TeamA), 1 - pairs.Pred.set_axis(pairs.TeamB)]
        )
        teams = chances.groupby(level=0).mean().nlargest(CONTENDERS).index
        return _mean_chances(self.forecast.matrix(self.season, teams), teams)

    @cached_property
    def moves(self) -> list[Move]:
        """One for each of `changes`. Undoing them from the last gives the forecast around each."""
        if self.bracket is None:
            return [Move(step, _gains(rows), pd.DataFrame()) for step, rows in self.changes]
        moves, after, field = [], self.bracket, self.bracket.tree.field
        for step, rows in reversed(self.changes):
            games = _gains(rows)
            a, b = field.positions(games.TeamA), field.positions(games.TeamB)
            seeded, matrix = (a >= 0) & (b >= 0), after.matrix.copy()
            matrix[a[seeded], b[seeded]] = games.Before[seeded]
            matrix[b[seeded], a[seeded]] = 1 - games.Before[seeded]
            before = replace(after, matrix=matrix)
            titles = pd.DataFrame(
                {"Before": before.advancement.Champion, "After": after.advancement.Champion}
            )
            if not (after.tree.rounds[a, b][seeded] > 1).any():
                titles = titles[:0]
            weight = (games.After - games.Before) * np.where(seeded, after.meetings[a, b], 0)
            moves.append(
                Move(
                    step,
                    _ordered(games, weight),
                    _ordered(titles, (titles.After - titles.Before).abs()),
                )
            )
            after = before
        return moves[::-1]


def _gains(rows: pd.DataFrame) -> pd.DataFrame:
    turned = rows.assign(
        TeamA=rows.TeamB, TeamB=rows.TeamA, Before=1 - rows.Before, After=1 - rows.After
    )
    gains = pd.concat(
        [rows[rows.After > rows.Before], turned[rows.After < rows.Before]], ignore_index=True
    )
    return _ordered(gains, gains.After - gains.Before)


def _ordered(table: pd.DataFrame, weight: pd.Series[float]) -> pd.DataFrame:
    return table.loc[weight.sort_values(ascending=False, kind="stable").index]


def upsets(bracket: Bracket) -> pd.DataFrame:
    """First-round games with TeamA as the underdog, by seed, the likeliest to win first."""
    games, lines = bracket.first_round, bracket.tree.field.lines
    games = games[games.TeamB.map(lines) - games.TeamA.map(lines) >= UPSET]
    underdogs = games.assign(TeamA=games.TeamB, TeamB=games.TeamA, Chance=1 - games.Chance)
    return _ordered(underdogs, underdogs.Chance)


def reseeded(bracket: Bracket) -> pd.DataFrame:
    """`Bracket.seeding` with Deserved: the same seeds, dealt out by mean chance against the field.

    The most underseeded team comes first and the most overseeded last."""
    order = _mean_chances(bracket.matrix, bracket.seeding.index).index
    table = bracket.seeding.loc[order].assign(Deserved=np.sort(bracket.seeding.Seed))
    return _ordered(table, table.Seed - table.Deserved)


def _mean_chances(matrix: Floats, teams: pd.Index[int]) -> pd.Series[float]:
    against_others = (matrix.sum(axis=1) - matrix.diagonal()) / (len(teams) - 1)
    return pd.Series(against_others, teams).sort_values(ascending=False, kind="stable")
