"""Sets of games that are forecast from one snapshot: a tournament, or a week of a regular season."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mmkit.data.conventions import DEADLINE, SELECTION_SUNDAY, Gender
from mmkit.data.field import PLAY_IN
from mmkit.data.league import League
from mmkit.data.ratings import winner_at_home

WEEK = 7
CUTS = range(90, SELECTION_SUNDAY, WEEK)


@dataclass(frozen=True, eq=False)
class Slate:
    """`pairs` has Season, TeamA and TeamB; Margin if they were played; and in a regular season, Home."""

    gender: Gender
    season: int
    pairs: pd.DataFrame
    day: int = DEADLINE

    @property
    def regular(self) -> bool:
        return self.day < DEADLINE

    def __str__(self) -> str:
        return f"{self.gender.title()} {self.season}"


def tournament(league: League, season: int) -> list[Slate]:
    games = league.results(season)
    games = games[games.Round.to_numpy() != PLAY_IN]
    return [Slate(league.gender, season, games)] if len(games) else []


def weeks(league: League, season: int, cuts: range = CUTS) -> list[Slate]:
    """The games from each cut to the next. Home is 1 if TeamA hosted, -1 if TeamB did, and otherwise 0."""
    games = league.table("games", season)
    sign = np.sign(games.LTeamID - games.WTeamID)
    pairs = pd.DataFrame(
        {
            "Season": games.Season,
            "DayNum": games.DayNum,
            "TeamA": np.minimum(games.WTeamID, games.LTeamID),
            "TeamB": np.maximum(games.WTeamID, games.LTeamID),
            "Home": winner_at_home(games) * sign,
            "Won": (sign > 0).astype(int),
            "Margin": (games.WScore - games.LScore) * sign,
        }
    ).sort_values(["DayNum", "TeamA", "TeamB"])
    by_cut = {
        cut: pairs[pairs.DayNum.between(cut + 1, cut + cuts.step)]
        for cut in cuts
        if cut >= games.DayNum.min()
    }
    return [Slate(league.gender, season, week, cut) for cut, week in by_cut.items() if len(week)]
