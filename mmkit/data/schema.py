"""The tables of a league: their columns, and when each of their rows became known."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from mmkit.data.conventions import DEADLINE, LAST_DAY, SELECTION_SUNDAY

BOX = ("FGM", "FGA", "FGM3", "FGA3", "FTM", "FTA", "OR", "DR", "Ast", "TO", "Stl", "Blk", "PF")
EVERY_SEASON = 0


@dataclass(frozen=True)
class Table:
    """A table's columns, and how its rows are dated within their `Season`."""

    columns: tuple[str, ...]
    dated: str | int | Callable[[pd.DataFrame], Any] | None = None
    """The day by whose end a row was known: a column of days, one day for all rows, or a function of the rows."""
    _: KW_ONLY
    key: tuple[str, ...] = ()
    """The columns that identify a row."""
    files: tuple[str, ...] = ()
    """Kaggle's names for it, today's first, without their M or W."""
    redact: Callable[[pd.DataFrame, int, int], pd.DataFrame] | None = None
    """`redact(rows, season, day)` hides what rows that are known by then say about later days."""

    def known(self, rows: pd.DataFrame, season: int, day: int) -> pd.DataFrame:
        """What was known of `rows` at the end of a day."""
        if self.dated is None:
            return rows
        days = self.dated(rows) if callable(self.dated) else self.dated
        days = np.asarray(rows[days] if isinstance(days, str) else days)
        seasons = rows.Season.to_numpy()
        known = (seasons < season) | ((seasons == season) & (days <= day))
        if not known.all():
            rows = rows[known].reset_index(drop=True)
        return self.redact(rows, season, day) if self.redact else rows

    def identity(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The key's columns, by which a game is the same whoever won it."""
        if "WTeamID" not in self.key:
            return rows[list(self.key)]
        teams = rows[["WTeamID", "LTeamID"]].to_numpy()
        return rows[list(self.key)].assign(WTeamID=teams.min(axis=1), LTeamID=teams.max(axis=1))

    def empty(self) -> pd.DataFrame:
        return self._empty.copy()

    @cached_property
    def _empty(self) -> pd.DataFrame:
        return pd.DataFrame(
            {c: pd.Series(dtype=str if c in TEXT else "int64") for c in self.columns}
        )


def _after_the_deadline(games: pd.DataFrame) -> Any:
    return np.maximum(games.DayNum, DEADLINE + 1)


def _by_kind_of_game(games: pd.DataFrame) -> Any:
    return np.where(games.CRType.str.lower() == "regular", games.DayNum, _after_the_deadline(games))


def _still_in_charge(coaches: pd.DataFrame, season: int, day: int) -> pd.DataFrame:
    later = (coaches.Season == season) & (coaches.LastDayNum > day)
    return coaches.assign(LastDayNum=coaches.LastDayNum.mask(later, day))


def _regions_unnamed(seasons: pd.DataFrame, season: int, day: int) -> pd.DataFrame:
    """Which region is W is decided with the bracket."""
    undrawn = (seasons.Season == season) & (day < SELECTION_SUNDAY)
    return seasons.assign(**{region: seasons[region].mask(undrawn, "") for region in _REGIONS})


def _without_misdated(ranks: pd.DataFrame, season: int, day: int) -> pd.DataFrame:
    """In 2012, 2013 and 2015, CPA's ranks of the deadline already hold tournament games."""
    final = ranks.SystemName[ranks.RankingDayNum == DEADLINE]
    misdated = final.index[final == "CPA"]
    return ranks.drop(index=misdated).reset_index(drop=True) if len(misdated) else ranks


_REGIONS = tuple(f"Region{letter}" for letter in "WXYZ")
_ENTRY = ("Season", "TeamID")
_GAME = ("Season", "DayNum", "WTeamID", "LTeamID")
_RESULT = ("Season", "DayNum", "WTeamID", "WScore", "LTeamID", "LScore", "WLoc", "NumOT")
_DETAILED = (*_RESULT, *(side + name for side in "WL" for name in BOX))
_regular = partial(Table, dated="DayNum", key=_GAME)
_postseason = partial(Table, dated=_after_the_deadline, key=_GAME)

TABLES = {
    "teams": Table(("TeamID", "TeamName"), key=("TeamID",), files=("Teams",)),
    "spellings": Table(("TeamNameSpelling", "TeamID"), files=("TeamSpellings",)),
    "seasons": Table(
        ("Season", "DayZero", *_REGIONS),
        0,
        key=("Season",),
        files=("Seasons",),
        redact=_regions_unnamed,
    ),
    "games": _regular(_RESULT, files=("RegularSeasonCompactResults", "regular_season_results")),
    "box_scores": _regular(_DETAILED, files=("RegularSeasonDetailedResults",)),
    "tourney_games": _postseason(
        _RESULT, files=("NCAATourneyCompactResults", "TourneyCompactResults", "tourney_results")
    ),
    "tourney_box_scores": _postseason(
        _DETAILED, files=("NCAATourneyDetailedResults", "TourneyDetailedResults")
    ),
    "secondary_games": _postseason(_RESULT, files=("SecondaryTourneyCompactResults",)),
    # Kaggle adds a season's rows only the year after, so no forecast could have used them.
    "secondary_teams": Table(
        (*_ENTRY, "SecondaryTourney"), LAST_DAY, files=("SecondaryTourneyTeams",)
    ),
    "seeds": Table(
        ("Season", "Seed", "TeamID"),
        SELECTION_SUNDAY,
        key=("Season", "Seed"),
        files=("NCAATourneySeeds", "TourneySeeds"),
    ),
    "slots": Table(
        ("Season", "Slot", "StrongSeed", "WeakSeed"),
        SELECTION_SUNDAY,
        key=("Season", "Slot"),
        files=("NCAATourneySlots", "TourneySlots"),
    ),
    "seed_round_slots": Table(
        ("Seed", "GameRound", "GameSlot", "EarlyDayNum", "LateDayNum"),
        files=("NCAATourneySeedRoundSlots",),
    ),
    "ordinals": Table(
        ("Season", "RankingDayNum", "SystemName", "TeamID", "OrdinalRank"),
        "RankingDayNum",
        files=("MasseyOrdinals",),
        redact=_without_misdated,
    ),
    "coaches": Table(
        (*_ENTRY, "FirstDayNum", "LastDayNum", "CoachName"),
        "FirstDayNum",
        files=("TeamCoaches",),
        redact=_still_in_charge,
    ),
    "conferences": Table((*_ENTRY, "ConfAbbrev"), 0, key=_ENTRY, files=("TeamConferences",)),
    "conference_names": Table(("ConfAbbrev", "Description"), files=("Conferences",)),
    "conference_games": _regular((*_GAME, "ConfAbbrev"), files=("ConferenceTourneyGames",)),
    "game_cities": Table(
        (*_GAME, "CRType", "CityID"), _by_kind_of_game, key=_GAME, files=("GameCities",)
    ),
    "cities": Table(("CityID", "City", "State"), files=("Cities",)),
    "players": Table(
        (
            "Season",
            "DayNum",
            "TeamID",
            "OpponentID",
            "PlayerID",
            "Name",
            "Minutes",
            "Starter",
            "Points",
            *BOX,
        ),
        "DayNum",
        key=("Season", "DayNum", "TeamID", "PlayerID"),
    ),
    # The field as a schedule shows it, and whether each team plays its opening rounds at home.
    "entrants": Table((*_ENTRY, "Region", "Line", "Hosts"), SELECTION_SUNDAY, key=_ENTRY),
}
FOR_BOTH_GENDERS = ("cities", "conference_names")
TEXT = {
    *(
        "TeamName",
        "TeamNameSpelling",
        "DayZero",
        *_REGIONS,
        "WLoc",
        "Seed",
        "Slot",
        "StrongSeed",
        "WeakSeed",
    ),
    *(
        "GameSlot",
        "SystemName",
        "CoachName",
        "ConfAbbrev",
        "Description",
        "CRType",
        "City",
        "State",
    ),
    *("SecondaryTourney", "Name", "Region"),
}


def empty_table(name: str) -> pd.DataFrame:
    return TABLES[name].empty()
