"""The tournament as a schedule shows it: each team's seed and region, and who plays whom.

A game may lack a seed or its region. The other games then tell them, and nothing is guessed.
"""

from __future__ import annotations

import re
from typing import Any

import pandas as pd

from .files import NCAA_TOURNAMENT

REGIONS = 4
LAST_LINE = 16
LINES_OF_A_GAME = LAST_LINE + 1  # in the first round, 1 meets 16 and 8 meets 9
MOST_HOSTS = 16  # more would mean that the schedule has lost its neutral courts


def fixtures(schedule: pd.DataFrame, ids: pd.Series[int]) -> pd.DataFrame:
    """The tournament's games whose teams are both known."""
    games = schedule[schedule.tournament_id == NCAA_TOURNAMENT]
    columns = {
        "DayNum": games.DayNum,
        "HomeTeamID": games.home_id.map(ids),
        "AwayTeamID": games.away_id.map(ids),
    }
    return pd.DataFrame(columns).dropna()


def entrants(schedule: pd.DataFrame, ids: pd.Series[int]) -> pd.DataFrame:
    """Each team whose seed is known. Its Region is "" while the schedule leaves that open."""
    sides = _sides(schedule[schedule.tournament_id == NCAA_TOURNAMENT], ids)
    if sides.TeamID.isna().all():  # as in February
        return sides[:0]

    # What any of a team's games says of it holds for the others.
    for column in ("Line", "Region"):
        sides[column] = sides[column].fillna(sides.groupby("TeamID")[column].transform("first"))

    first_day = sides.DayNum[sides.Line + _opponents(sides, "Line") == LINES_OF_A_GAME].min()
    opening = sides[sides.DayNum < first_day]
    later = sides[sides.DayNum >= first_day]
    # In the first round, one side's seed gives the other's.
    later = later.assign(Line=later.Line.fillna(LINES_OF_A_GAME - _opponents(later, "Line")))

    teams = pd.concat([_placed(opening, later), later]).dropna(subset=["TeamID", "Line"])
    teams = teams.drop_duplicates("TeamID").fillna({"Region": ""})
    if teams.Hosts.sum() > MOST_HOSTS:
        teams = teams.assign(Hosts=False)
    return teams.astype({"Line": "int64", "TeamID": "int64", "Hosts": "int64"})


def _sides(games: pd.DataFrame, ids: pd.Series[int]) -> pd.DataFrame:
    """Two rows for each game, in order of days. A side that is undecided has no TeamID."""
    games = games.drop_duplicates("game_id")
    regions = games.notes_headline.fillna("").astype(object).map(_region)
    # Nobody knows every headline. Whatever is not one of the four commonest names is no region.
    regions = regions.where(regions.isin(regions.value_counts().index[:REGIONS]))

    sides = []
    for place in ("home", "away"):
        ranks = games[f"{place}_current_rank"]
        columns = {
            "Game": games.game_id,
            "DayNum": games.DayNum,
            "Venue": games.venue_id,
            "Region": regions.astype("string"),
            "Line": ranks.where(ranks.between(1, LAST_LINE)),
            "TeamID": games[f"{place}_id"].map(ids),
            "Hosts": (games.neutral_site == 0) & (place == "home"),
        }
        sides.append(pd.DataFrame(columns))
    return pd.concat(sides).sort_values(["DayNum", "Game"], ignore_index=True)


def _opponents(sides: pd.DataFrame, column: str) -> pd.Series[float]:
    """For each side, a column's value for the other side of its game."""
    by_game = sides.groupby("Game")[column]
    return by_game.shift(1).fillna(by_game.shift(-1))


def _placed(opening: pd.DataFrame, later: pd.DataFrame) -> pd.DataFrame:
    """The opening games' sides, each with the Line and Region of the place that it plays for."""
    opening = opening.assign(Hosts=False)
    # A place is a first-round side that is still undecided, or that came through an opening game.
    places = later.dropna(subset=["Line", "Region"]).drop_duplicates(["Line", "Region"])
    places = places[places.TeamID.isna() | places.TeamID.isin(opening.TeamID)]

    options = {game: _places_for(sides, places) for game, sides in opening.groupby("Game")}
    # Each game that has only one place left takes it from the others.
    while certain := _with_one_place(options):
        place = options.pop(certain[0])
        is_in_game = opening.Game == certain[0]
        opening.loc[is_in_game, "Line"] = place.Line.iloc[0]
        opening.loc[is_in_game, "Region"] = place.Region.iloc[0]
        options = {game: own.drop(place.index, errors="ignore") for game, own in options.items()}

    for column in ("Line", "Region"):  # the two teams have the same
        opening[column] = opening.groupby("Game")[column].transform("first")
    return opening


def _with_one_place(options: dict[Any, pd.DataFrame]) -> list[Any]:
    return [game for game, places in options.items() if len(places) == 1]


def _places_for(sides: pd.DataFrame, places: pd.DataFrame) -> pd.DataFrame:
    """Those that one opening game may be for."""
    won = places[places.TeamID.isin(sides.TeamID.dropna())]
    if len(won):
        return won

    places = places[places.TeamID.isna()]
    for column in ("Line", "Region"):
        if sides[column].notna().any():
            agrees = places[column].isin(sides[column])
            places = places[agrees]
    # The women play their opening games on the court where the winner goes on.
    on_same_court = places[places.Venue.isin(sides.Venue.dropna())]
    return on_same_court if len(on_same_court) else places


def _region(headline: str) -> str | None:
    """The region that a game's headline names.

    "... - East Region - 1st Round" gives East, and "... - Regional 2 in Sacramento - First Four"
    gives Sacramento 2.
    """
    _, *parts = headline.title().split(" - ")
    named = [part for part in parts if "Region" in part] or parts[-2:-1]
    if not named:
        return None
    region = re.sub(r" Region(al)?$", "", named[0])
    return re.sub(r"Regional (\d) In (.+)", r"\2 \1", region)
