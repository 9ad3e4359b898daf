"""Which courts were neutral. Only the schedule says so; box scores always call one team the host."""

from __future__ import annotations

import pandas as pd

from .files import MANY, SELECTION_SUNDAY

HOLIDAY_EVENTS_END = 60
CONFERENCE_TOURNAMENTS_START = 119
PANDEMIC = 2021  # teams then played two days running on one of their own courts
MANY_GAMES = 500  # no real schedule of so many has none on a neutral court


def lost_marks(games: pd.DataFrame, marks: pd.Series[float], season: int) -> pd.Series[bool]:
    """Which games lie in a run of days with no court marked as neutral, though many must have been."""
    regular = games.DayNum <= SELECTION_SUNDAY
    is_marked = regular & (marks == 1)
    if not is_marked.any() and marks[regular].count() > MANY_GAMES:
        has_later_marks = bool((marks == 1).any())
        return regular | (not has_later_marks)
    if season == PANDEMIC:
        return pd.Series(False, games.index)

    day_is_marked = is_marked.groupby(games.DayNum).any()
    run = games.DayNum.map(day_is_marked.cumsum())
    unmarked = regular & ~games.DayNum.isin(games.DayNum[is_marked])
    doubted = unmarked & (marks == 0) & likely_neutral(games)
    return unmarked & (doubted.groupby(run).transform("sum") >= MANY)


def likely_neutral(games: pd.DataFrame) -> pd.Series[bool]:
    """A guess for each of a season's games: teams that play two days running are at a tournament."""
    regular = games[games.DayNum <= SELECTION_SUNDAY]
    played = {*zip(regular.WTeamID, regular.DayNum, strict=True)}
    played |= {*zip(regular.LTeamID, regular.DayNum, strict=True)}

    def plays_two_days_running(teams: pd.Series[int]) -> pd.Series[bool]:
        answers = [
            (team, day - 1) in played or (team, day + 1) in played
            for team, day in zip(teams, games.DayNum, strict=True)
        ]
        return pd.Series(answers, games.index, dtype=bool)

    winner = plays_two_days_running(games.WTeamID)
    loser = plays_two_days_running(games.LTeamID)
    # Between the two periods, such games are mostly a league's weekend trips.
    at_holiday_event = (games.DayNum < HOLIDAY_EVENTS_END) & winner & loser
    at_conference_tournament = (games.DayNum >= CONFERENCE_TOURNAMENTS_START) & (winner | loser)
    return at_holiday_event | at_conference_tournament | (games.DayNum > SELECTION_SUNDAY)
