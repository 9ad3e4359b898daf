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


@dataclass(frozen=True, eq=False)
class Disagreement(Result):
    names: tuple[str, str]
    games: pd.DataFrame = field(repr=False)
    """Each pair that both forecast: `A` and `B` are their chances for TeamA, and `Played` that of the game.

    The largest `Weighted`, which is Played times the gap between A and B, comes first."""
    simulated: bool

    @property
    def expected_games(self) -> float:
        return float(self.games.Played.sum())

    @property
    def difference(self) -> float:
        """The expected gap between the two chances, in a game that is played."""
        return float(self.games.Weighted.sum() / self.expected_games)

    @property
    def brier_gap(self) -> float:
        """If either is right, how much worse the other's Brier score is expected to be."""
        return float(np.average((self.games.A - self.games.B) ** 2, weights=self.games.Played))

    @property
    def different_winners(self) -> float:
        """The expected number of games played in which the two favour different teams."""
        return float(self.games.Played[(self.games.A - 0.5) * (self.games.B - 0.5) < 0].sum())

    @cached_property
    def teams(self) -> pd.DataFrame:
        """Each team's expected `Games`, and the `Wins` in them that A expects beyond B; largest gap first."""
        games = self.games[self.games.Played > 0]
        gap = games.Played * (games.A - games.B)
        sides = [
            games.assign(TeamID=games.TeamA, Team=games.NameA, Games=games.Played, Wins=gap),
            games.assign(TeamID=games.TeamB, Team=games.NameB, Games=games.Played, Wins=-gap),
        ]
        totals = (
            pd.concat(sides)
            .groupby(["Season", "Gender", "TeamID", "Team"])[["Games", "Wins"]]
            .sum()
        )
        return totals.reset_index().sort_values("Wins", key=abs, ascending=False, kind="stable")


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
    """Compare two submissions on the rows that they share. Each has an equal say in which games are likely."""
    a, b = read_forecast(first), read_forecast(second)
    shared = _shared_rows(a, b)
    data = load_data((a.data or b.data) if data is None else data, shared.table.TeamA)
    parts = [
        _tournament(a.only(own, year), b.only(own, year), rows, data[own], year, play_ins)
        for year in shared.seasons
        for own in parse_genders(gender or "both")
        if (season is None or year in parse_seasons(season))
        and len(rows := shared.only(own, year).table)
    ]
    if not parts:
        raise MmkitError(
            f"The two share no rows for that season and gender; they share {_scope(shared)}."
        )
    games = pd.concat(parts).sort_values(["Weighted", "Played"], ascending=False, ignore_index=True)
    if not games.Played.any():
        raise MmkitError("None of the pairs that both files forecast can meet in the tournament.")
    return Disagreement((a.name, b.name), games, data.simulated)


def _shared_rows(a: Forecast, b: Forecast) -> Forecast:
    for own, other in ((a, b), (b, a)):
        common = keys_of(own.table).isin(keys_of(other.table))
        if not common.any():
            raise MmkitError(
                f"The two share no ID: {a.name} covers {_scope(a)}, and {b.name} {_scope(b)}."
            )
        if len(alone := own.table[~common]):
            such = some(pair_ids(alone.head(3)))
            warn(
                f"Left out {len(alone):,} of the rows of {own.name}, which the other lacks, such as {such}."
            )
    return Forecast(b.table[common])


def _tournament(
    a: Forecast, b: Forecast, rows: pd.DataFrame, league: League, season: int, play_ins: bool
) -> pd.DataFrame:
    if league.field(season) is None:
        notice(
            f"The data has no {league.gender}'s seeds for {season}, so the field is estimated from the files."
        )
    games = rows[PAIR].assign(Gender=league.gender)
    for side, forecast in {"A": a, "B": b}.items():
        teams = games[f"Team{side}"]
        names = {team: league.names.get(team, str(team)) for team in teams.unique().tolist()}
        games[f"Name{side}"] = teams.map(names)
        games[side] = forecast.chance(games.Season, games.TeamA, games.TeamB)
    games["Played"] = np.mean(
        [chances_of_meeting(own, league, season, games, play_ins) for own in (a, b)], 0
    )
    return games.assign(Weighted=games.Played * (games.A - games.B).abs())


def _scope(forecast: Forecast) -> str:
    return f"{span_of(forecast.seasons)} {' and '.join(forecast.genders)}"


LEAST = (
    10**-DECIMALS
)  # 0 and 1 have no log-odds, so they count as the nearest chance that a file can hold
DISPUTE = 0.05  # within this of the others, a 0 or a 1 is only a rounded mismatch


@dataclass(frozen=True, eq=False)
class Blend(Result):
    forecast: Forecast = field(repr=False)
    members: pd.DataFrame
    """Each one's name, share of the weight, number of rows, and mean distance from the blend."""
    file: Path | None


@noted
def blend(
    forecasts: Iterable[Forecast | TableSource],
    weights: Sequence[float] | None = None,
    out: str | Path | None = None,
) -> Blend:
    """Blend submissions, equally by default, matching rows by ID; write the result to `out` if that is named.

    A row that some lack is the blend of the others.
    """
    members = [read_forecast(source) for source in listed(forecasts)]
    shares = _shares(weights, len(members))
    file = storage.destination(out) if out else None
    members = [member for member, share in zip(members, shares, strict=True) if share]
    shares = shares[shares > 0]
    pairs = pd.concat([member.table[PAIR] for member in members]).drop_duplicates(ignore_index=True)
    chances = np.stack([member.found(pairs) for member in members])
    _check(members, pairs, chances)
    mean = _mean(chances, shares)
    table = pd.DataFrame(
        {
            "name": [member.name for member in members],
            "weight": shares,
            "rows": [len(member.table) for member in members],
            "distance": np.nanmean(np.abs(chances - mean), axis=1),
        }
    )
    blended = Forecast(pairs.assign(Pred=mean), str(file or "blend"))
    if file:
        write_submission(blended, file)
    return Blend(blended, table, file)


def _shares(weights: Sequence[float] | None, count: int) -> Floats:
    if count < 2:
        raise MmkitError("A blend needs at least two submissions.")
    try:
        given = np.ones(count) if weights is None else np.array(listed(weights), float).ravel()
    except (TypeError, ValueError) as error:
        raise MmkitError(
            f"Weights are numbers, such as 3,2, not {some(listed(weights))}."
        ) from error
    if len(given) != count:
        raise MmkitError(
            f"There are {count} submissions and {len(given)} weights. Give one weight for each."
        )
    if not np.isfinite(given).all() or given.min() < 0 or not given.any():
        raise MmkitError(
            f"Weights must be finite and not negative, and one must be above 0: {some(given)}."
        )
    return np.asarray(given / given.sum())


def _mean(chances: Floats, shares: Floats) -> Floats:
    """A column's mean is certain only if all its chances are, whatever rounding would make of it."""
    given = ~np.isnan(chances)
    mean = from_log_odds(
        shares @ np.nan_to_num(log_odds(chances.clip(LEAST, 1 - LEAST))) / (shares @ given)
    )
    low, high = np.nanmin(chances, axis=0), np.nanmax(chances, axis=0)
    return np.where(low == high, low, mean.clip(LEAST, 1 - LEAST)).round(DECIMALS)


def _check(members: list[Forecast], pairs: pd.DataFrame, chances: Floats) -> None:
    given = ~np.isnan(chances)
    shared = given.sum(axis=0) > 1
    disputed = np.nanmax(chances, axis=0) - np.nanmin(chances, axis=0) > DISPUTE
    for member, own, has in zip(members, chances, given, strict=True):
        if len(members) > 1 and not shared[has].any():
            raise MmkitError(
                f"{member.name} shares no ID with the others. Check its season and gender."
            )
        if not has.all():
            warn(f"{member.name} lacks {_rows(pairs[~has])}; the others' forecasts are used there.")
        if (certain := disputed & np.isin(own, (0, 1))).any():
            warn(
                f"{member.name} gives 0 or 1 in {_rows(pairs[certain])}. That counts as a million to one, "
                "and outweighs the others; blend the forecasts from before any gamble or override."
            )
    if is_simulated(pairs.TeamA.max()):
        warn(SIMULATED)


def _rows(pairs: pd.DataFrame) -> str:
    return f"{len(pairs):,} of the rows, such as {some(pair_ids(pairs.head(3)))}"
