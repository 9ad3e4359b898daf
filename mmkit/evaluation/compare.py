"""Where two submissions differ, on the games that are likely to be played."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from mmkit.brackets.preview import chances_of_meeting
from mmkit.brackets.results import with_results
from mmkit.data.conventions import (
    Seasons,
    parse_genders,
    parse_seasons,
    span_of,
)
from mmkit.data.forecast import PAIR, Forecast, keys_of, pair_ids
from mmkit.data.league import League
from mmkit.errors import MmkitError, some
from mmkit.kaggle.submissions import read_forecast
from mmkit.loading.load import Data, load_data
from mmkit.notes import Result, noted, notice, warn
from mmkit.tables.files import TableSource


@dataclass(frozen=True, eq=False)
class Disagreement(Result):
    """What `compare` returns: where two submissions, A and B, differ.

    Attributes
    ----------
    names : tuple of str
        A's and B's.
    games : DataFrame
        A row for each pair of teams that both forecast: its Season, Gender, TeamA, TeamB, NameA
        and NameB; TeamA's chance by A and by B; the chance that the game is Played; and Weighted,
        which is that chance times the gap between A and B. The largest Weighted comes first.
    simulated : bool
        Whether the teams are those of a simulated league.
    """

    names: tuple[str, str]
    games: pd.DataFrame = field(repr=False)
    simulated: bool

    @property
    def expected_games(self) -> float:
        """How many of the `games` are expected to be played."""
        return float(self.games.Played.sum())

    @property
    def difference(self) -> float:
        """The expected gap between the two chances, in a game that is played."""
        return float(self.games.Weighted.sum() / self.expected_games)

    @property
    def brier_gap(self) -> float:
        """If either is right, how much worse the other's Brier score is expected to be."""
        gaps = self.games.A - self.games.B
        return float(np.average(gaps**2, weights=self.games.Played))

    @property
    def different_winners(self) -> float:
        """The expected number of games played in which the two favour different teams."""
        either_side_of_even = (self.games.A - 0.5) * (self.games.B - 0.5) < 0
        return float(self.games.Played[either_side_of_even].sum())

    @cached_property
    def teams(self) -> pd.DataFrame:
        """Each team's expected Games, and the Wins that A expects beyond B; largest gap first."""
        games = self.games[self.games.Played > 0]
        extra_wins = games.Played * (games.A - games.B)
        as_team_a = games.assign(TeamID=games.TeamA, Team=games.NameA, Wins=extra_wins)
        as_team_b = games.assign(TeamID=games.TeamB, Team=games.NameB, Wins=-extra_wins)

        by_team = pd.concat([as_team_a, as_team_b]).groupby(["Season", "Gender", "TeamID", "Team"])
        totals = by_team.agg(Games=("Played", "sum"), Wins=("Wins", "sum")).reset_index()
        return totals.sort_values("Wins", key=abs, ascending=False, kind="stable")


@noted
def compare(
    first: Forecast | TableSource,
    second: Forecast | TableSource,
    data: Data = None,
    *,
    season: Seasons | None = None,
    gender: str | None = None,
    play_ins: bool = False,
    results: TableSource | None = None,
    aliases: TableSource | None = None,
) -> Disagreement:
    """Find where two submissions differ, weighting each game by its chance of being played.

    Only the rows that they share are compared. Each has an equal say in which games are likely.
    While a tournament is being played, a game that is over is certain, and nobody who is out plays.
    Before the seeds are out, the chance of meeting comes from fields drawn by the ratings that the
    files imply.

    Parameters
    ----------
    first, second : path, DataFrame or Forecast
        The submissions, which the result calls A and B.
    data : path, Dataset or a list of them, optional
        For the seeds and the teams' names. Found in the usual places by default.
    season : int, str or list of int, optional
        Compare only these, such as 2016 or "2015-2019".
    gender : {"men", "women", "both"}, optional
        Both by default.
    play_ins : bool, default False
        Count the opening games too.
    results, aliases : path or DataFrame, optional
        Games played that the data lacks, and your own names for their teams, as in `score`.

    Returns
    -------
    Disagreement
        Its `games` and `teams` are tables, with the largest differences first.

    Examples
    --------
    >>> data = mmkit.simulate()
    >>> by_seed = mmkit.forecast(2016, data, gender="men", features="seed").forecast
    >>> found = mmkit.compare(by_seed, by_seed.table.assign(Pred=0.5), data)
    >>> round(found.expected_games)
    63
    >>> found.difference > 0.1
    True
    """
    a = read_forecast(first)
    b = read_forecast(second)
    shared = _shared_rows(a, b)
    if data is None:
        data = a.data or b.data
    data = load_data(data, shared.table.TeamA)
    data = with_results(data, results, shared, aliases)

    seasons = shared.seasons if season is None else parse_seasons(season)
    tournaments = []
    for year in seasons:
        for own in parse_genders(gender or "both"):
            pairs = shared.only(own, year).table[PAIR]
            if len(pairs):
                tournaments.append(_compared_games(a, b, pairs, data[own], year, play_ins))
    if not tournaments:
        raise MmkitError(
            f"The two share no rows for that season and gender; they share {_coverage(shared)}."
        )

    games = pd.concat(tournaments)
    games = games.sort_values(["Weighted", "Played"], ascending=False, ignore_index=True)
    if not games.Played.any():
        raise MmkitError("None of the pairs that both files forecast can meet in the tournament.")
    return Disagreement((a.name, b.name), games, data.simulated)


def _shared_rows(a: Forecast, b: Forecast) -> Forecast:
    """The rows of `b` that `a` has too. It warns of the others."""
    a_is_shared = keys_of(a.table).isin(keys_of(b.table))
    b_is_shared = keys_of(b.table).isin(keys_of(a.table))
    if not a_is_shared.any():
        raise MmkitError(
            f"The two share no ID: {a.name} covers {_coverage(a)}, and {b.name} {_coverage(b)}."
        )
    _warn_of_left_out(a.name, a.table[~a_is_shared])
    _warn_of_left_out(b.name, b.table[~b_is_shared])
    return Forecast(b.table[b_is_shared], b.name)


def _warn_of_left_out(name: str, pairs: pd.DataFrame) -> None:
    if len(pairs):
        warn(
            f"Left out {len(pairs):,} of the rows of {name}, which the other lacks, "
            f"such as {some(pair_ids(pairs.head(3)))}."
        )


def _coverage(forecast: Forecast) -> str:
    return f"{span_of(forecast.seasons)} {' and '.join(forecast.genders)}"


def _compared_games(
    a: Forecast, b: Forecast, pairs: pd.DataFrame, league: League, season: int, play_ins: bool
) -> pd.DataFrame:
    """One tournament's rows of `Disagreement.games`."""
    if league.field(season) is None:
        notice(
            f"The data has no {league.gender}'s seeds for {season}, "
            "so the field is estimated from the files."
        )
    a = a.only(league.gender, season)
    b = b.only(league.gender, season)
    games = pairs.assign(
        Gender=league.gender,
        NameA=_names(pairs.TeamA, league),
        A=a.found(pairs),
        NameB=_names(pairs.TeamB, league),
        B=b.found(pairs),
    )

    played_by_a = chances_of_meeting(a, league, season, games, play_ins)
    played_by_b = chances_of_meeting(b, league, season, games, play_ins)
    games["Played"] = (played_by_a + played_by_b) / 2
    games["Weighted"] = games.Played * (games.A - games.B).abs()
    return games


def _names(teams: pd.Series[int], league: League) -> pd.Series[str]:
    """A team that the data does not know goes by its ID."""
    names = {team: league.names.get(team, str(team)) for team in teams.unique().tolist()}
    return teams.map(names)
