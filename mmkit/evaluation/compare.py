"""Several submissions side by side: where two differ, and their weighted mean."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from mmkit import storage
from mmkit.brackets.preview import chances_of_meeting
from mmkit.data.conventions import (
    Seasons,
    is_simulated,
    listed,
    parse_genders,
    parse_seasons,
    span_of,
)
from mmkit.data.dataset import SIMULATED
from mmkit.data.forecast import PAIR, Floats, Forecast, from_log_odds, keys_of, log_odds, pair_ids
from mmkit.data.league import League
from mmkit.errors import MmkitError, some
from mmkit.kaggle.submissions import DECIMALS, read_forecast, write_submission
from mmkit.loading.load import Data, load_data
from mmkit.notes import Result, noted, notice, warn
from mmkit.tables.files import TableSource

# 0 and 1 have no log-odds, so a blend counts them as the nearest chance that a file can hold.
LEAST_CHANCE = 10**-DECIMALS
# A 0 or a 1 that is this close to the other files' chances is only a rounded mismatch.
NEARLY_AGREED = 0.05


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


@dataclass(frozen=True, eq=False)
class Blend(Result):
    """What `blend` returns. It goes wherever a submission does.

    Attributes
    ----------
    forecast : Forecast
        The weighted mean.
    members : DataFrame
        A row for each submission that has some weight: its name, its share of the weight, its
        number of rows, and the mean distance of its chances from the blend's.
    file : Path or None
        Where the blend was written.
    """

    forecast: Forecast = field(repr=False)
    members: pd.DataFrame
    file: Path | None


@noted
def compare(
    first: Forecast | TableSource,
    second: Forecast | TableSource,
    data: Data = None,
    *,
    season: Seasons | None = None,
    gender: str | None = None,
    play_ins: bool = False,
) -> Disagreement:
    """Find where two submissions differ, weighting each game by its chance of being played.

    Only the rows that they share are compared. Each has an equal say in which games are likely.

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


@noted
def blend(
    forecasts: Iterable[Forecast | TableSource],
    weights: Sequence[float] | None = None,
    out: str | Path | None = None,
) -> Blend:
    """Average submissions in log-odds.

    Parameters
    ----------
    forecasts : list of path, DataFrame or Forecast
        Rows are matched by ID. A row that some lack is the blend of the others.
    weights : list of float, optional
        One for each submission. Equal by default.
    out : path, optional
        Where to write the result. A different file of that name is kept in `earlier/` beside it.

    Returns
    -------
    Blend
        Its `forecast` is the weighted mean.

    Examples
    --------
    >>> import pandas as pd
    >>> mine = pd.DataFrame({"ID": ["2016_1112_1114"], "Pred": [0.9]})
    >>> theirs = pd.DataFrame({"ID": ["2016_1112_1114"], "Pred": [0.5]})
    >>> mmkit.blend([mine, theirs], weights=[3, 2], out="both.csv").forecast.table
       Season  TeamA  TeamB      Pred
    0    2016   1112   1114  0.788905
    """
    members = [read_forecast(source) for source in listed(forecasts)]
    shares = _shares(weights, len(members))
    file = storage.destination(out) if out else None
    # A submission without weight adds no rows either.
    members = [member for member, share in zip(members, shares, strict=True) if share > 0]
    shares = shares[shares > 0]

    pairs = pd.concat([member.table[PAIR] for member in members]).drop_duplicates(ignore_index=True)
    # A row for each member and a column for each pair, with NaN where the member lacks it.
    chances = np.stack([member.found(pairs) for member in members])
    _check_members(members, pairs, chances)
    mean = _mean_in_log_odds(chances, shares)

    blended = Forecast(pairs.assign(Pred=mean), str(file or "blend"))
    if file:
        write_submission(blended, file)
    table = pd.DataFrame(
        {
            "name": [member.name for member in members],
            "weight": shares,
            "rows": [len(member.table) for member in members],
            "distance": np.nanmean(np.abs(chances - mean), axis=1),
        }
    )
    return Blend(blended, table, file)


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
    return Forecast(b.table[b_is_shared])


def _warn_of_left_out(name: str, pairs: pd.DataFrame) -> None:
    if len(pairs):
        warn(
            f"Left out {len(pairs):,} of the rows of {name}, which the other lacks, "
            f"such as {_first_ids(pairs)}."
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


def _shares(weights: Sequence[float] | None, count: int) -> Floats:
    """The weights of `count` submissions, checked and scaled to add up to 1."""
    if count < 2:
        raise MmkitError("A blend needs at least two submissions.")
    given = [1] * count if weights is None else listed(weights)
    try:
        numbers = np.array(given, float).ravel()
    except (TypeError, ValueError) as error:
        raise MmkitError(f"Weights are numbers, such as 3,2, not {some(given)}.") from error

    if len(numbers) != count:
        raise MmkitError(
            f"There are {count} submissions and {len(numbers)} weights. Give one weight for each."
        )
    if not np.isfinite(numbers).all() or numbers.min() < 0 or not numbers.any():
        raise MmkitError(
            f"Weights must be finite and not negative, and one must be above 0: {some(numbers)}."
        )
    return np.asarray(numbers / numbers.sum())


def _check_members(members: list[Forecast], pairs: pd.DataFrame, chances: Floats) -> None:
    """Refuse a member that has nothing to be blended with, and warn of gaps and certainties."""
    shared = np.count_nonzero(~np.isnan(chances), axis=0) > 1
    disputed = np.nanmax(chances, axis=0) - np.nanmin(chances, axis=0) > NEARLY_AGREED
    for member, own in zip(members, chances, strict=True):
        lacking = np.isnan(own)
        if len(members) > 1 and not shared[~lacking].any():
            raise MmkitError(
                f"{member.name} shares no ID with the others. Check its season and gender."
            )
        if lacking.any():
            rows = _some_rows(pairs[lacking])
            warn(f"{member.name} lacks {rows}; the others' forecasts are used there.")

        certain = disputed & np.isin(own, (0, 1))
        if certain.any():
            warn(
                f"{member.name} gives 0 or 1 in {_some_rows(pairs[certain])}. That counts as a "
                "million to one, and outweighs the others; blend the forecasts from before any "
                "gamble or override."
            )
    if is_simulated(pairs.TeamA.max()):
        warn(SIMULATED)


def _mean_in_log_odds(chances: Floats, shares: Floats) -> Floats:
    """Each column's weighted mean, over the members that have a chance there."""
    odds = log_odds(chances.clip(LEAST_CHANCE, 1 - LEAST_CHANCE))
    share_present = shares @ ~np.isnan(chances)
    mean = from_log_odds(shares @ np.nan_to_num(odds) / share_present)

    # A mean is certain only if all its chances are, whatever rounding would make of it.
    uncertain = mean.clip(LEAST_CHANCE, 1 - LEAST_CHANCE)
    lowest = np.nanmin(chances, axis=0)
    unanimous = lowest == np.nanmax(chances, axis=0)
    return np.where(unanimous, lowest, uncertain).round(DECIMALS)


def _some_rows(pairs: pd.DataFrame) -> str:
    return f"{len(pairs):,} of the rows, such as {_first_ids(pairs)}"


def _first_ids(pairs: pd.DataFrame) -> str:
    return some(pair_ids(pairs.head(3)))
