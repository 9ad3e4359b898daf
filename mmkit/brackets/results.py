"""Tournament games that the user lists, since Kaggle publishes them only a year later."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import pandas as pd

from mmkit.data.dataset import Dataset
from mmkit.data.field import Field
from mmkit.data.forecast import Forecast
from mmkit.data.league import League
from mmkit.errors import MmkitError
from mmkit.tables.files import TableSource
from mmkit.tables.names import TeamNames
from mmkit.tables.reader import read_sheet
from mmkit.tables.scope import SCOPE_COLUMNS, genders_of, seasons_of
from mmkit.tables.sheet import Sheet

COLUMNS = {"Winner": ("WTeamID", "winning team"), "Loser": ("LTeamID", "losing team")}


def with_results(
    data: Dataset, file: TableSource, forecast: Forecast, aliases: TableSource | None = None
) -> Dataset:
    """The data, with the file's games in place of its own for those tournaments. Only winners are known.

    A file that does not give its season or gender is about the forecast's, if that has just one.
    """
    sheet = read_sheet(file, COLUMNS, SCOPE_COLUMNS)
    sheet.refuse_overflow()
    sheet = sheet.leave_out(sheet.empty("Winner") & sheet.empty("Loser"), "no result yet")
    if sheet.cells.empty:
        raise MmkitError(f"{sheet.name} has a header but no games.")
    only_gender = forecast.genders[0] if len(forecast.genders) == 1 else None
    genders = genders_of(sheet, "Winner", default=only_gender)
    seasons = seasons_of(sheet, forecast.seasons[0] if len(forecast.seasons) == 1 else None)
    foreign = ~genders.isin(forecast.genders) | ~seasons.isin(forecast.seasons)
    if foreign.all():
        theirs = f"the {genders.iloc[0]}'s {seasons.iloc[0]} season"
        sheet.refuse(foreign, f"{forecast.name} is not about {theirs}")
    sheet = sheet.leave_out(foreign, "the forecast is about another season or gender")
    leagues = dict(data.leagues)
    for gender in genders[~foreign].unique():
        league, own = data[gender], sheet.only(genders[~foreign] == gender)
        for column in COLUMNS:
            own.refuse(own.empty(column), f"{column} needs a team", column)
        teams = TeamNames(league, aliases).ids_of(own, list(COLUMNS), seasons).astype("int64")
        games = teams.set_axis(["WTeamID", "LTeamID"], axis=1).assign(
            Season=seasons, WScore=1, LScore=0
        )
        games = games.loc[
            own.leave_out(games.duplicated(), "an earlier row has this game").cells.index
        ]
        for _, played in games.groupby("Season"):
            _check(own, played, league)
        leagues[gender] = league.edited(partial(_replacing, games))
    return replace(data, origin=f"{data.origin}, with results from {sheet.name}", leagues=leagues)


def _replacing(games: pd.DataFrame, name: str, table: pd.DataFrame) -> pd.DataFrame:
    if name != "tourney_games":
        return table
    return pd.concat([table[~table.Season.isin(games.Season)], games], ignore_index=True)


def _check(sheet: Sheet, games: pd.DataFrame, league: League) -> None:
    season = int(games.Season.iloc[0])
    field = league.require_field(season)
    for column, teams in zip(COLUMNS, (games.WTeamID, games.LTeamID), strict=True):
        cause = f"{column} is not in the {league.gender}'s {season} field"
        sheet.refuse(~teams.isin(field.teams), cause, column)
    sheet.refuse(games.WTeamID == games.LTeamID, "a team plays itself")
    cause = "by the other rows, one of these teams was already out or won this game"
    sheet.refuse(_contradicted(field, games), cause)


def _contradicted(field: Field, games: pd.DataFrame) -> pd.Series[bool]:
    """Each game implies who won every slot on both teams' way to it."""
    decided = field.winners(games).items()
    implied = (field.winners(games.loc[[row]]).items() for row in games.index)
    return pd.Series([not claims <= decided for claims in implied], games.index)
