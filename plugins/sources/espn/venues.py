"""Which courts were neutral. Only the schedule says so; box scores always call one team the host."""

import pandas as pd

from .files import SELECTION_SUNDAY

HOLIDAY_EVENTS_END = 60
CONFERENCE_TOURNAMENTS_START = 119
MANY_GAMES = 500  # no real schedule of so many has none on a neutral court


def marked_neutral(schedule: pd.DataFrame) -> "pd.Series[float]":
    """1 or 0 for each row, and NaN where the schedule does not tell."""
    has_lost_its_marks = len(schedule) > MANY_GAMES and not (schedule.neutral_site == 1).any()
    if has_lost_its_marks:
        return pd.Series(float("nan"), schedule.index)
    return schedule.neutral_site


def likely_neutral(games: pd.DataFrame) -> "pd.Series[bool]":
    """A guess for each of a season's games: teams that play two days running are at a tournament."""
    regular = games[games.DayNum <= SELECTION_SUNDAY]
    played = {*zip(regular.WTeamID, regular.DayNum, strict=True)}
    played |= {*zip(regular.LTeamID, regular.DayNum, strict=True)}

    def plays_two_days_running(teams: "pd.Series[int]") -> "pd.Series[bool]":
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
