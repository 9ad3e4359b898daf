"""The games that have been played: those in the data, and those that the user lists.

Kaggle publishes a tournament's results only a year later.
"""

from __future__ import annotations

from dataclasses import replace

import pandas as pd

from mmkit.data.dataset import Dataset
from mmkit.data.field import Field
from mmkit.data.forecast import Forecast
from mmkit.data.league import League
from mmkit.errors import MmkitError
from mmkit.tables.files import TableSource
from mmkit.tables.names import TeamNames
from mmkit.tables.reader import SCOPE_COLUMNS, genders_of, read_sheet, seasons_of
from mmkit.tables.sheet import Sheet

COLUMNS = {"Winner": ("WTeamID", "winning team"), "Loser": ("LTeamID", "losing team")}


def known_results(league: League, season: int) -> dict[str, int]:
    """The winner of each slot that the data has decided."""
    if league.results(season).empty:
        return {}
    return league.require_field(season).winners(league.table("tourney_games", season))


def with_results(
    data: Dataset, file: TableSource, forecast: Forecast, aliases: TableSource | None = None
) -> Dataset:
    """The data, with the file's games in place of its own for those tournaments.

    A file that does not give its season or gender is about the forecast's, if that has just one.
    """
    sheet = read_sheet(file, COLUMNS, SCOPE_COLUMNS)
    sheet.refuse_overflow()
    sheet = sheet.leave_out(sheet.empty("Winner") & sheet.empty("Loser"), "no result yet")
    if sheet.cells.empty:
        raise MmkitError(f"{sheet.name} has a header but no games.")

    only_gender = forecast.genders[0] if len(forecast.genders) == 1 else None
    only_season = forecast.seasons[0] if len(forecast.seasons) == 1 else None
    genders = genders_of(sheet, "Winner", default=only_gender)
    seasons = seasons_of(sheet, only_season)
    foreign = ~genders.isin(forecast.genders) | ~seasons.isin(forecast.seasons)
    if foreign.all():
        theirs = f"the {genders.iloc[0]}'s {seasons.iloc[0]} season"
        sheet.refuse(foreign, f"{forecast.name} is not about {theirs}")
    sheet = sheet.leave_out(foreign, "the forecast is about another season or gender")
    genders = genders[~foreign]

    leagues = dict(data.leagues)
    for gender in genders.unique():
        games = _read_games(sheet.only(genders == gender), seasons, data[gender], aliases)
        leagues[gender] = _with_games(data[gender], games)
    return replace(data, origin=f"{data.origin}, with results from {sheet.name}", leagues=leagues)


def _read_games(
    sheet: Sheet, seasons: pd.Series[int], league: League, aliases: TableSource | None
) -> pd.DataFrame:
    """One gender's rows, as Kaggle's. Only the winner is known, so the score is 1 to 0."""
    for column in COLUMNS:
        sheet.refuse(sheet.empty(column), f"{column} needs a team", column)
    teams = TeamNames(league, aliases).ids_of(sheet, list(COLUMNS), seasons).astype("int64")
    games = teams.set_axis(["WTeamID", "LTeamID"], axis=1)
    games = games.assign(Season=seasons, WScore=1, LScore=0)

    repeated = games.duplicated()
    sheet = sheet.leave_out(repeated, "an earlier row has this game")
    games = games[~repeated]
    for season in sorted(set(games.Season)):
        _check_tournament(sheet, games[games.Season == season], league, season)
    return games


def _check_tournament(sheet: Sheet, games: pd.DataFrame, league: League, season: int) -> None:
    field = league.require_field(season)
    for column, teams in {"Winner": games.WTeamID, "Loser": games.LTeamID}.items():
        cause = f"{column} is not in the {league.gender}'s {season} field"
        sheet.refuse(~teams.isin(field.teams), cause, column)
    sheet.refuse(games.WTeamID == games.LTeamID, "a team plays itself")
    cause = "by the other rows, one of these teams was already out or won this game"
    sheet.refuse(_contradicted(field, games), cause)


def _contradicted(field: Field, games: pd.DataFrame) -> pd.Series[bool]:
    """Each game implies who won every slot on both teams' way to it, and others may disagree."""
    by_all_rows = field.winners(games)
    contradicted = []
    for row in games.index:
        implied = field.winners(games.loc[[row]])
        contradicted.append(any(by_all_rows[slot] != team for slot, team in implied.items()))
    return pd.Series(contradicted, games.index)


def _with_games(league: League, games: pd.DataFrame) -> League:
    def edit(name: str, table: pd.DataFrame) -> pd.DataFrame:
        if name != "tourney_games":
            return table
        other_seasons = table[~table.Season.isin(games.Season)]
        return pd.concat([other_seasons, games], ignore_index=True)

    return league.edited(edit)
