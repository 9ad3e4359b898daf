"""The one account of the games that have been played: the data's, and those that the user lists.

Kaggle publishes a tournament's results only a year later. A tournament that the data has to its
end is a past one, and is looked at as it stood before its first game. In any other, the
`results_so_far` are facts, which every chance of advancing or of meeting knows.
"""

from __future__ import annotations

from dataclasses import replace

import pandas as pd

from mmkit.data.conventions import Gender
from mmkit.data.dataset import Dataset
from mmkit.data.field import PLAY_IN, SEMIFINALS, Field
from mmkit.data.forecast import Forecast
from mmkit.data.league import League
from mmkit.errors import MmkitError, some
from mmkit.loading.fields import with_final_four, with_rows, without_rows
from mmkit.notes import notice, warn
from mmkit.tables.files import TableSource
from mmkit.tables.names import TeamNames
from mmkit.tables.reader import SCOPE_COLUMNS, genders_of, read_sheet, seasons_of
from mmkit.tables.sheet import Sheet

COLUMNS = {"Winner": ("WTeamID", "winning team"), "Loser": ("LTeamID", "losing team")}
GAME = ["WTeamID", "LTeamID"]
LISTED_SCORE = {"WScore": 1, "LScore": 0}  # a list gives only the winner


def known_results(league: League, season: int) -> dict[str, int]:
    """The winner of each slot that the data has decided."""
    if league.results(season).empty:
        return {}
    return league.require_field(season).winners(league.table("tourney_games", season))


def results_so_far(league: League, season: int) -> dict[str, int]:
    """`known_results`, unless the tournament is a past one."""
    is_listed = (league.table("tourney_games", season).WScore == LISTED_SCORE["WScore"]).any()
    if is_over(league, season) and not is_listed:
        return {}
    return known_results(league, season)


def opening_results(league: League, season: int) -> dict[str, int]:
    """Those of `results_so_far` that an entrant on Kaggle can know: the opening games'."""
    so_far = results_so_far(league, season)
    slots = league.require_field(season).slots
    opening = [slot.name for slot in slots if slot.round == PLAY_IN]
    return {slot: so_far[slot] for slot in opening if slot in so_far}


def is_over(league: League, season: int) -> bool:
    """Whether the data has the tournament's final."""
    results = league.results(season)
    return len(results) > 0 and results.Round.max() == league.require_field(season).rounds


def with_results(
    data: Dataset, file: TableSource | None, forecast: Forecast, aliases: TableSource | None = None
) -> Dataset:
    """The data, with the file's games. They add to a tournament under way, and replace a past one.

    A file that does not give its season or gender is about the forecast's, if that has just one.
    """
    if file is None:
        return data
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
    seasons = seasons[~foreign]

    leagues = dict(data.leagues)
    listed = dict.fromkeys(zip(genders, seasons.tolist(), strict=True))
    for gender, season in listed:
        own = sheet.only((genders == gender) & (seasons == season))
        leagues[gender] = _with_listed_games(leagues[gender], season, own, aliases)

    for gender, season in listed:
        other: Gender = "women" if gender == "men" else "men"
        if other in leagues and forecast.has(other, season) and (other, season) not in listed:
            leagues[other] = _in_step(leagues[other], leagues[gender], season, sheet.name)
    return replace(data, origin=f"{data.origin}, with results from {sheet.name}", leagues=leagues)


def _with_listed_games(
    league: League, season: int, sheet: Sheet, aliases: TableSource | None
) -> League:
    games = _read_games(sheet, league, season, aliases)
    league = with_final_four(league, season, games)
    field = league.require_field(season)
    cause = "by the other rows, one of these teams was already out or won this game"
    sheet.refuse(_contradicted(field, games, field.winners(games)), cause)

    if not is_over(league, season):
        games = pd.concat([*_other_games(league, season, games, sheet.name), games])
    _name_implied_wins(league, field, games, sheet.name)
    return with_rows(league, season, {"tourney_games": games})


def _name_implied_wins(league: League, field: Field, games: pd.DataFrame, file: str) -> None:
    """Two teams that met have won their way there, so one wrong name can put several teams out."""
    listed = set(field.meeting[field.positions(games.WTeamID), field.positions(games.LTeamID)])
    winners = field.winners(games)
    implied = []
    for number, slot in enumerate(field.slots):
        if slot.name in winners and slot.round != PLAY_IN and number not in listed:
            implied.append(f"{league.names[winners[slot.name]]} in round {slot.round}")
    if implied:
        notice(f"{file} implies wins that it does not list: {some(implied)}.")


def _read_games(
    sheet: Sheet, league: League, season: int, aliases: TableSource | None
) -> pd.DataFrame:
    """One tournament's rows, as Kaggle's."""
    for column in COLUMNS:
        sheet.refuse(sheet.empty(column), f"{column} needs a team", column)
    teams = TeamNames(league, aliases).ids_of(sheet, list(COLUMNS), season).astype("int64")

    field = league.require_field(season)
    for column in COLUMNS:
        cause = f"{column} is not in the {league.gender}'s {season} field"
        sheet.refuse(~teams[column].isin(field.teams), cause, column)
    sheet.refuse(teams.Winner == teams.Loser, "a team plays itself")

    repeated = teams.duplicated()
    sheet.name_unused({"an earlier row has this game": repeated})
    games = teams[~repeated].set_axis(GAME, axis=1)
    return games.assign(Season=season, **LISTED_SCORE)


def _other_games(
    league: League, season: int, listed: pd.DataFrame, file: str
) -> list[pd.DataFrame]:
    """The data's games that a list neither repeats nor contradicts; nothing if there are none."""
    field = league.require_field(season)
    games = league.table("tourney_games", season)
    overruled = _contradicted(field, games, field.winners(listed))
    if overruled.any():
        winners = some(league.names[games.WTeamID[overruled]].unique())
        warn(f"{file} contradicts the data's wins of {winners}, which are left out.")

    is_repeated = games.set_index(GAME).index.isin(listed.set_index(GAME).index)
    others = games[~overruled & ~is_repeated]
    return [others] if len(others) else []


def _contradicted(field: Field, games: pd.DataFrame, winners: dict[str, int]) -> pd.Series[bool]:
    """Each game implies who won every slot on both teams' way to it, and `winners` may disagree."""
    contradicted = []
    for row in games.index:
        implied = field.winners(games.loc[[row]])
        contradicted.append(any(winners.get(slot, team) != team for slot, team in implied.items()))
    return pd.Series(contradicted, games.index, dtype=bool)


def _in_step(league: League, listed: League, season: int, file: str) -> League:
    """The league that a list says nothing of. Its results count if they can be of the same day."""
    count = len(league.results(season))
    if count == 0:
        return league

    lack = f"{file} has no {league.gender}'s games"
    # The two finals are a day apart.
    if is_over(league, season) and listed.results(season).Round.max() < SEMIFINALS:
        warn(
            f"{lack}, so theirs are taken as still to be played, though the data has their whole "
            f"{season} tournament. List those that count."
        )
        return without_rows(league, season, ["tourney_games"])
    notice(f"{lack}, so their {count} results of {season} are the data's.")
    return league
