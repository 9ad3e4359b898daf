"""The tables of a league: their columns, and when each of their rows became known."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mmkit.data.conventions import DEADLINE, LAST_DAY, SELECTION_SUNDAY

BOX = ("FGM", "FGA", "FGM3", "FGA3", "FTM", "FTA", "OR", "DR", "Ast", "TO", "Stl", "Blk", "PF")
EVERY_SEASON = 0  # the Season of slots that an edition gives once for all years
FOR_BOTH_GENDERS = ("cities", "conference_names")

_REGIONS = ("RegionW", "RegionX", "RegionY", "RegionZ")
_GAME = ("Season", "DayNum", "WTeamID", "LTeamID")
_RESULT = ("Season", "DayNum", "WTeamID", "WScore", "LTeamID", "LScore", "WLoc", "NumOT")
_BOX_SCORE = (*_RESULT, *(side + name for side in "WL" for name in BOX))
_PLAYER = ("PlayerID", "Name", "Minutes", "Starter", "Points", *BOX)

# The columns that hold text. All others hold numbers.
TEXT = {
    *("TeamName", "TeamNameSpelling", "CoachName", "Name", "ConfAbbrev", "Description"),
    *("Seed", "Slot", "StrongSeed", "WeakSeed", "GameSlot", "Region", *_REGIONS),
    *("DayZero", "WLoc", "CRType", "City", "State", "SecondaryTourney", "SystemName"),
}


@dataclass(frozen=True)
class Table:
    """The declaration of one of a league's tables: its columns, and how its rows are dated.

    A `Source` declares each table that it adds, so that snapshots can cut it.

    Attributes
    ----------
    columns : tuple of str
        Their names. A dated table has Season among them.
    dated : str, int, callable or None
        The day of its Season by whose end a row was known: the name of a column of days, one day
        for all rows, or `dated(rows)`, which gives their days. None if the table has no seasons.
    key : tuple of str
        The columns that identify a row.
    files : tuple of str
        Kaggle's names for it, today's first, without their M or W.
    redact : callable or None
        `redact(rows, season, day)` hides what the rows that are known by then say of later days.

    Examples
    --------
    >>> import pandas as pd
    >>> travel = mmkit.Table(("Season", "DayNum", "Miles"), dated="DayNum")
    >>> rows = pd.DataFrame({"Season": 2016, "DayNum": [90, 140], "Miles": [300, 800]})
    >>> travel.known(rows, 2016, day=133).Miles.tolist()
    [300]
    """

    columns: tuple[str, ...]
    dated: str | int | Callable[[pd.DataFrame], Any] | None = None
    _: KW_ONLY
    key: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    redact: Callable[[pd.DataFrame, int, int], pd.DataFrame] | None = None

    def known(self, rows: pd.DataFrame, season: int, day: int) -> pd.DataFrame:
        """Cut some rows to what was known at the end of a day.

        Parameters
        ----------
        rows : DataFrame
            Of this table.
        season, day : int
            The tournament's year, and the day as in DayNum.

        Returns
        -------
        DataFrame
            The rows of earlier seasons, and those of this season up to the day.
        """
        if self.dated is None:
            return rows

        dated = self.dated(rows) if callable(self.dated) else self.dated
        days = np.asarray(rows[dated] if isinstance(dated, str) else dated)
        seasons = rows.Season.to_numpy()
        is_known = (seasons < season) | ((seasons == season) & (days <= day))
        if not is_known.all():
            rows = rows_where(rows, is_known)
        return self.redact(rows, season, day) if self.redact else rows

    def identity(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Get what tells some rows apart, to find repeats.

        Parameters
        ----------
        rows : DataFrame
            Of this table.

        Returns
        -------
        DataFrame
            The columns of `key`. A game's teams are in order of ID, so that it is the same game
            whoever is said to have won.
        """
        keys = rows[list(self.key)]
        if "WTeamID" not in self.key:
            return keys
        lower = np.minimum(rows.WTeamID, rows.LTeamID)
        higher = np.maximum(rows.WTeamID, rows.LTeamID)
        return keys.assign(WTeamID=lower, LTeamID=higher)

    def empty(self) -> pd.DataFrame:
        """Make the table without any rows.

        Returns
        -------
        DataFrame
        """
        return self._empty.copy()

    @cached_property
    def _empty(self) -> pd.DataFrame:
        columns = {name: pd.Series(dtype=str if name in TEXT else "int64") for name in self.columns}
        return pd.DataFrame(columns)


def rows_where(table: pd.DataFrame, is_wanted: NDArray[np.bool_]) -> pd.DataFrame:
    """A copy of some rows, numbered from 0. A run cuts thousands, most of them in one piece."""
    places = np.flatnonzero(is_wanted)
    is_one_piece = len(places) > 0 and places[-1] - places[0] < len(places)
    if is_one_piece:
        piece = slice(places[0], places[-1] + 1)
        rows = table.iloc[piece].copy()
    else:
        rows = table.take(places)
    rows.index = pd.RangeIndex(len(rows))
    return rows


def empty_table(name: str) -> pd.DataFrame:
    """One of Kaggle's tables, without any rows."""
    return TABLES[name].empty()


def _after_the_deadline(games: pd.DataFrame) -> Any:
    """No post-season game counts as known by the deadline, whatever its day."""
    return np.maximum(games.DayNum, DEADLINE + 1)


def _by_kind_of_game(games: pd.DataFrame) -> Any:
    is_regular = games.CRType.str.lower() == "regular"
    return np.where(is_regular, games.DayNum, _after_the_deadline(games))


def _still_in_charge(coaches: pd.DataFrame, season: int, day: int) -> pd.DataFrame:
    """Nobody knew yet when a coach would leave."""
    last_days = coaches.LastDayNum.to_numpy()
    leaves_later = (coaches.Season.to_numpy() == season) & (last_days > day)
    return coaches.assign(LastDayNum=np.where(leaves_later, day, last_days))


def _regions_unnamed(seasons: pd.DataFrame, season: int, day: int) -> pd.DataFrame:
    """Which region is W is decided with the bracket."""
    undrawn = (seasons.Season == season) & (day < SELECTION_SUNDAY)
    return seasons.assign(**{region: seasons[region].mask(undrawn, "") for region in _REGIONS})


def _without_misdated(ranks: pd.DataFrame, season: int, day: int) -> pd.DataFrame:
    """In 2012, 2013 and 2015, CPA's ranks of the deadline already hold tournament games."""
    systems = ranks.SystemName[ranks.RankingDayNum == DEADLINE]
    misdated = systems.index[systems == "CPA"]
    if misdated.empty:
        return ranks
    return ranks.drop(index=misdated).reset_index(drop=True)


TABLES = {
    "teams": Table(("TeamID", "TeamName"), key=("TeamID",), files=("Teams",)),
    "spellings": Table(("TeamNameSpelling", "TeamID"), files=("TeamSpellings",)),
    "seasons": Table(
        ("Season", "DayZero", *_REGIONS),
        dated=0,
        key=("Season",),
        files=("Seasons",),
        redact=_regions_unnamed,
    ),
    "games": Table(
        _RESULT,
        dated="DayNum",
        key=_GAME,
        files=("RegularSeasonCompactResults", "regular_season_results"),
    ),
    "box_scores": Table(
        _BOX_SCORE,
        dated="DayNum",
        key=_GAME,
        files=("RegularSeasonDetailedResults",),
    ),
    "tourney_games": Table(
        _RESULT,
        dated=_after_the_deadline,
        key=_GAME,
        files=("NCAATourneyCompactResults", "TourneyCompactResults", "tourney_results"),
    ),
    "tourney_box_scores": Table(
        _BOX_SCORE,
        dated=_after_the_deadline,
        key=_GAME,
        files=("NCAATourneyDetailedResults", "TourneyDetailedResults"),
    ),
    "secondary_games": Table(
        _RESULT,
        dated=_after_the_deadline,
        key=_GAME,
        files=("SecondaryTourneyCompactResults",),
    ),
    # Kaggle adds a season's rows only the year after, so no forecast could have used them.
    "secondary_teams": Table(
        ("Season", "TeamID", "SecondaryTourney"),
        dated=LAST_DAY,
        files=("SecondaryTourneyTeams",),
    ),
    "seeds": Table(
        ("Season", "Seed", "TeamID"),
        dated=SELECTION_SUNDAY,
        key=("Season", "Seed"),
        files=("NCAATourneySeeds", "TourneySeeds"),
    ),
    "slots": Table(
        ("Season", "Slot", "StrongSeed", "WeakSeed"),
        dated=SELECTION_SUNDAY,
        key=("Season", "Slot"),
        files=("NCAATourneySlots", "TourneySlots"),
    ),
    "seed_round_slots": Table(
        ("Seed", "GameRound", "GameSlot", "EarlyDayNum", "LateDayNum"),
        files=("NCAATourneySeedRoundSlots",),
    ),
    "ordinals": Table(
        ("Season", "RankingDayNum", "SystemName", "TeamID", "OrdinalRank"),
        dated="RankingDayNum",
        files=("MasseyOrdinals",),
        redact=_without_misdated,
    ),
    "coaches": Table(
        ("Season", "TeamID", "FirstDayNum", "LastDayNum", "CoachName"),
        dated="FirstDayNum",
        files=("TeamCoaches",),
        redact=_still_in_charge,
    ),
    "conferences": Table(
        ("Season", "TeamID", "ConfAbbrev"),
        dated=0,
        key=("Season", "TeamID"),
        files=("TeamConferences",),
    ),
    "conference_names": Table(("ConfAbbrev", "Description"), files=("Conferences",)),
    "conference_games": Table(
        (*_GAME, "ConfAbbrev"),
        dated="DayNum",
        key=_GAME,
        files=("ConferenceTourneyGames",),
    ),
    "game_cities": Table(
        (*_GAME, "CRType", "CityID"),
        dated=_by_kind_of_game,
        key=_GAME,
        files=("GameCities",),
    ),
    "cities": Table(("CityID", "City", "State"), files=("Cities",)),
    "players": Table(
        ("Season", "DayNum", "TeamID", "OpponentID", *_PLAYER),
        dated="DayNum",
        key=("Season", "DayNum", "TeamID", "PlayerID"),
    ),
    # The field as a schedule shows it, and whether each team plays its opening rounds at home.
    "entrants": Table(
        ("Season", "TeamID", "Region", "Line", "Hosts"),
        dated=SELECTION_SUNDAY,
        key=("Season", "TeamID"),
    ),
    # The tournament's games whose teams a schedule knows, played or not.
    "fixtures": Table(
        ("Season", "DayNum", "HomeTeamID", "AwayTeamID"),
        dated=_after_the_deadline,
        key=("Season", "DayNum", "HomeTeamID"),
    ),
}

# What notices and listings call the tables whose names are not everyday words.
_IN_WORDS = {
    "spellings": "spellings of teams' names",
    "seasons": "seasons' calendars",
    "games": "regular-season games",
    "box_scores": "regular-season box scores",
    "tourney_games": "tournament games",
    "tourney_box_scores": "tournament box scores",
    "secondary_games": "other post-season games",
    "secondary_teams": "other post-season teams",
    "slots": "bracket pairings",
    "seed_round_slots": "seeds' paths to the final",
    "ordinals": "published rankings",
    "conferences": "conference members",
    "conference_games": "conference tournament games",
    "game_cities": "games' locations",
    "players": "players' box scores",
    "entrants": "teams in the bracket",
    "fixtures": "scheduled tournament games",
}


def table_in_words(name: str) -> str:
    """What to call a table, a source's own too, for someone who does not write code."""
    return _IN_WORDS.get(name, name.replace("_", " "))
