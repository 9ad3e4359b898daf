"""How much of a season the data holds."""

import pandas as pd

from mmkit.data.league import League
from mmkit.data.seasons import SELECTION_SUNDAY, spans
from mmkit.errors import some

# Since 2006, games have been played on Selection Sunday and on nearly every day but these.
REGULAR_SINCE = 2006
QUIET_DAYS = [*range(20), *range(45, 60)]  # the first weeks, and Christmas
GAP = 40  # games; no finished season of Kaggle's seems to lack so many
PANDEMIC = 2021  # it started late, and a third of its games were never played
SETTLED = 45  # by this day, it matters little in which week a season opened
FEWEST = 0.85  # of the games that the season before had by the same day
LATE = 100  # by this day, slow starters have caught up
FEWEST_A_DAY = 0.18  # games of the average team, from LATE on; real seasons have 0.2 or more
# Shares of the median team's games.
FEWEST_OF_A_TEAM = 0.25
FEWEST_OF_A_SEED = 0.75


def data_status(league: League, season: int) -> tuple[str, bool]:
    """The last day of data, games that are missing and whether seeds are out; and whether the season is whole."""
    days = league.snapshot(season).games.DayNum
    seeded = league.field(season) is not None
    seeds = "out" if seeded else "not out"
    status = f"{league.gender.title()} {season}: games through day {days.max()}; seeds are {seeds}."
    if season >= REGULAR_SINCE and (gap := _gap(league, season)):
        return f"{status} The season is unfinished: {gap}. Get the data again.", False
    last_day = SELECTION_SUNDAY if season >= REGULAR_SINCE else SELECTION_SUNDAY - 1
    if league.cancelled(season) or (seeded and days.max() >= last_day):
        return status, True
    return f"{status} The season is unfinished: get the data again and rerun after Selection Sunday.", False


def _gap(league: League, season: int) -> str | None:
    """What is missing before the last day of data."""
    snapshot = league.snapshot(season)
    days = snapshot.games.DayNum
    if days.min() > _latest_opening(season):
        return f"its start is missing, with no games before day {days.min()}"
    if missing := _missing_days(days):
        return f"games are missing on day {spans(missing)}"
    if snapshot.previous and season != PANDEMIC and days.max() >= SETTLED:
        usual = (snapshot.previous.games.DayNum <= days.max()).sum()
        if len(days) < FEWEST * usual:
            return f"it has {len(days):,} games, where the season before had {usual:,} by that day"
    if season != PANDEMIC and days.max() >= LATE:
        return _short_teams(league, season)
    return None


def _short_teams(league: League, season: int) -> str | None:
    """Too few games for the average team, or for some teams. This needs no earlier season."""
    snapshot = league.snapshot(season)
    games = snapshot.games
    played = pd.concat([games.WTeamID, games.LTeamID]).value_counts()
    last_day = games.DayNum.max()
    if played.mean() < FEWEST_A_DAY * last_day:
        return f"teams average only {played.mean():.0f} games by day {last_day}"

    usual = played.median()
    teams = played.index
    if snapshot.previous:  # a newcomer may play few of its games in Division I
        teams = teams.intersection(snapshot.previous.teams)
    fewest = pd.Series(FEWEST_OF_A_TEAM * usual, teams)
    if field := league.field(season):
        fewest = pd.Series(FEWEST_OF_A_SEED * usual, field.teams).combine_first(fewest)
    played = played.reindex(fewest.index, fill_value=0)
    short = [f"{league.names[team]} has {played[team]}" for team in played.index[played < fewest]]
    return f"most teams have about {usual:.0f} games, but {some(short)}" if short else None


def _latest_opening(season: int) -> int:
    """No real season has started after this day."""
    if season == PANDEMIC:
        return 23
    return 8 if season >= 2019 else 11  # since 2019, play starts three days sooner


def _missing_days(days: "pd.Series[int]") -> list[int]:
    """Days without a game, if those days of the week usually have many."""
    games = days.value_counts().reindex(range(days.min(), days.max() + 1), fill_value=0)
    usual = games.groupby(games.index % 7).transform("median")
    lost = usual[(games == 0) & (usual > 0) & ~games.index.isin(QUIET_DAYS)]
    return lost.index.tolist() if lost.sum() >= GAP else []
