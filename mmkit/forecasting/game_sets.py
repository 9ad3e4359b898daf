"""Sets of games that are forecast from one snapshot: a tournament, or a regular season's week."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mmkit.data.conventions import DEADLINE, SELECTION_SUNDAY, Gender
from mmkit.data.field import PLAY_IN
from mmkit.data.league import League
from mmkit.data.ratings import winner_at_home

WEEK = 7
LATE_WEEKS = range(90, SELECTION_SUNDAY, WEEK)
"""The day before each of the last weeks of a regular season."""

GameSetKey = tuple[str, int, int]
"""A game set's gender, season and day."""


@dataclass(frozen=True, eq=False)
class GameSet:
    """Pairs of teams, and the day of the snapshot from which they are forecast."""

    gender: Gender
    season: int
    pairs: pd.DataFrame
    """Season, TeamA and TeamB; Margin if they have played; in a regular season, DayNum and Home."""
    day: int = DEADLINE

    @property
    def regular(self) -> bool:
        """Whether it is a week of the regular season, and not a tournament."""
        return self.day < DEADLINE

    @property
    def key(self) -> GameSetKey:
        """What tells it from the other game sets of a dataset."""
        return self.gender, self.season, self.day

    def __str__(self) -> str:
        return f"{self.gender.title()} {self.season}"


def tournament(league: League, season: int) -> list[GameSet]:
    """The games of a past tournament, without its play-ins; an empty list if it had none."""
    games = league.results(season)
    games = games[games.Round.to_numpy() != PLAY_IN]
    return [GameSet(league.gender, season, games)] if len(games) else []


def weeks(league: League, season: int, days: range = LATE_WEEKS) -> list[GameSet]:
    """The regular-season games that follow each of `days`, up to the next one.

    Home is 1 if TeamA hosted, -1 if TeamB did, and otherwise 0.
    """
    games = league.table("games", season)
    # TeamA has the lower ID. This is 1 where it won, and -1 where it lost.
    result = np.sign(games.LTeamID - games.WTeamID)
    pairs = pd.DataFrame(
        {
            "Season": games.Season,
            "DayNum": games.DayNum,
            "TeamA": np.minimum(games.WTeamID, games.LTeamID),
            "TeamB": np.maximum(games.WTeamID, games.LTeamID),
            "Home": winner_at_home(games) * result,
            "Won": (result > 0).astype(int),
            "Margin": (games.WScore - games.LScore) * result,
        }
    )
    pairs = pairs.sort_values(["DayNum", "TeamA", "TeamB"])

    found = []
    first_day = games.DayNum.min()
    for day in days:
        week = pairs[pairs.DayNum.between(day + 1, day + days.step)]
        if len(week) and day >= first_day:
            found.append(GameSet(league.gender, season, week, day))
    return found
