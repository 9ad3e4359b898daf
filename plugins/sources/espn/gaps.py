"""What a season's files lack, and what was done about it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from .box_scores import SCHEDULED, lost_counts, whole_sides
from .files import (
    COUNTS,
    LAST_WITHOUT_SEEDS,
    MANY,
    NCAA_TOURNAMENT,
    PLAYER_COUNTS,
    POSTSEASON,
    SIDE,
    RowsByKind,
    day_zero,
    read_totals,
)
from .season import EspnSeason

LATEST_OPENING = 23  # the day on which 2021 started
# Shares of a season's games.
NEARLY_ALL = 0.99
MOST = 0.8
SEVERAL = 5  # of one team's games
# A column's sum over a game shows whether the game has any values in it.
SUMMED = ["athlete_id", *PLAYER_COUNTS]


class Gap(NamedTuple):
    """Something that the files lack. If `serious` in the latest season, it is a warning."""

    text: str
    serious: bool = False


def find_gaps(season: EspnSeason) -> Iterator[Gap]:
    """All of one season's gaps, in the order in which to tell them."""
    every_game = [games[["table", "DayNum"]] for games in (season.known, season.new)]
    days = _regular(pd.concat(every_game, ignore_index=True)).DayNum
    if len(days) and days.min() > LATEST_OPENING:
        yield Gap(f"the start of the season is missing, up to {_date(season, days.min())}")

    yield from _in_schedule(season)
    yield from _in_schedules_columns(season)
    yield from _in_team_boxes(season)
    yield from _in_scores(season)
    yield from _in_players(season, days)

    unfinished = _games_with_box_scores(season.published) - _games_with_box_scores(season.usable)
    if unfinished:
        yield Gap(f"box scores of unfinished games are left out ({len(unfinished):,})")


def _in_schedule(season: EspnSeason) -> Iterator[Gap]:
    new = _regular(season.new)
    if new.empty:
        return
    if season.schedule is None:
        yield Gap(
            "with no schedule, neutral courts count as one team's home, and there are no seeds"
        )
        return

    guessed = new[new.guessed.astype(bool)]
    if len(guessed):
        neutral_count = (guessed.WLoc == "N").sum()
        first = _date(season, guessed.DayNum.min())
        last = _date(season, guessed.DayNum.max())
        yield Gap(
            f"the schedule lacks the courts of {len(guessed):,} games, from {first} to {last}. "
            f"Of those, {neutral_count:,} count as neutral, because teams played two days running",
            serious=len(guessed) >= MANY,
        )

    last_day = new.DayNum.max()
    earlier = _between_known_teams(season.schedule[season.schedule.DayNum < last_day])
    has_box_score = earlier.game_id.isin(_games_with_box_scores(season.usable))
    is_overdue = (earlier.status_type_name == SCHEDULED) & ~has_box_score
    if is_overdue.any():
        yield Gap(f"{is_overdue.sum():,} games before {_date(season, last_day)} have no result")


def _in_schedules_columns(season: EspnSeason) -> Iterator[Gap]:
    """No other file of ESPN's has these."""
    if season.schedule is None:
        return

    games = _between_known_teams(season.schedule)
    postseason = games[games.season_type == POSTSEASON]
    ncaa = games[games.tournament_id == NCAA_TOURNAMENT]
    columns = {
        "conferences (home_conference_id)": games.home_conference_id > 0,
        "conferences (away_conference_id)": games.away_conference_id > 0,
        "tournaments (tournament_id)": postseason.tournament_id > 0,
    }
    if season.year > LAST_WITHOUT_SEEDS[season.league.gender]:
        columns["regions (notes_headline)"] = ncaa.notes_headline.fillna("") != ""
        columns["seeds (home_current_rank)"] = ncaa.home_current_rank.between(1, 16)
        columns["seeds (away_current_rank)"] = ncaa.away_current_rank.between(1, 16)
    lost = [name for name, filled in columns.items() if len(filled) >= MANY and filled.mean() < 0.5]
    if lost:
        has_field = season.league.field(season.year) is not None
        yield Gap(f"the schedule has lost its {', '.join(lost)}", serious=not has_field)


def _in_team_boxes(season: EspnSeason) -> Iterator[Gap]:
    if "team_box" not in season.published:
        return
    rows = season.published["team_box"]

    lacking = _regular(season.games).index.difference(pd.Index(rows.game_id))
    if len(lacking) >= MANY:
        yield Gap(f"the teams' box scores lack {len(lacking):,} games that the other files have")

    totals = rows.groupby("game_id")[COUNTS].sum()
    yield from _in_counts("teams", totals, serious=not season.is_complete)


def _in_counts(whose: str, totals: pd.DataFrame, serious: bool) -> Iterator[Gap]:
    is_lost = lost_counts(totals)
    columns = is_lost.columns[is_lost.any()]
    if len(columns):
        game_count = is_lost.any(axis=1).sum()
        yield Gap(
            f"the {whose}' {', '.join(columns)} are blank or zero in {game_count:,} games. "
            "Box scores take what they can from the other file",
            serious,
        )


def _in_scores(season: EspnSeason) -> Iterator[Gap]:
    scoreless: set[float] = set()
    for kind, rows in season.published.items():
        if kind != "schedule":
            has_score = rows.team_score > 0
            scoreless.update(rows.game_id[~has_score])
    if len(scoreless) >= MANY:
        yield Gap(
            f"the teams' scores are zero in {len(scoreless):,} box scores, "
            "and come from the other files or the shots"
        )


def _in_players(season: EspnSeason, days: pd.Series[int]) -> Iterator[Gap]:
    """`days` has the day of each regular-season game, whether or not ESPN has it."""
    if "player_box" not in season.files:
        yield Gap("there are no players, and any box scores count the team's own rebounds")
        return
    if days.empty:
        return

    if "player_box" in season.published:
        totals = season.published["player_box"].groupby("game_id")[SUMMED].sum()
        sides = whole_sides(season.usable["player_box"])[SIDE].drop_duplicates()
        with_players = pd.Index(sides.game_id)
        yield from _in_some_teams_players(season, sides)
    else:
        totals = read_totals(season.files["player_box"], SUMMED)
        with_players = totals.index[(totals.athlete_id > 0) & (totals.field_goals_attempted > 0)]

    games = _regular(season.games)
    days_with_players = games.DayNum[games.index.isin(with_players)]
    yield from _in_counts("players", totals.drop(columns=["minutes", "points"]), serious=True)
    yield from _in_players_days(season, days_with_players, days)
    yield from _in_minutes_and_points(totals)


def _in_some_teams_players(season: EspnSeason, sides: pd.DataFrame) -> Iterator[Gap]:
    """`sides` are those with usable players. A few teams are too small a share to show there."""
    games = _regular(season.games)
    played = pd.concat([games.WTeamID, games.LTeamID]).value_counts()
    teams = sides.team_id[sides.game_id.isin(games.index)].map(season.ids)
    with_players = teams.value_counts().reindex(played.index, fill_value=0)

    lacks_players = (played - with_players >= SEVERAL) & (with_players < played / 2)
    others_have_them = with_players.sum() >= MOST * played.sum()
    if lacks_players.any() and others_have_them:
        ids = ", ".join(str(team) for team in sorted(played.index[lacks_players]))
        yield Gap(f"players are unknown in most games of the teams with IDs {ids}", serious=True)


def _in_players_days(
    season: EspnSeason, covered: pd.Series[int], days: pd.Series[int]
) -> Iterator[Gap]:
    """`covered` has the day of each game with players, and `days` that of every game."""
    share = len(covered) / len(days)
    if covered.empty:
        yield Gap("none of the players' rows can be used, so absences are unknown", serious=True)
    elif covered.max() < days.max() - 1:  # the files may be published a day apart
        yield Gap(
            f"players stop on {_date(season, covered.max())}, "
            f"though games go on to {_date(season, days.max())}, so later absences are unknown",
            serious=True,
        )
    elif (days < covered.min()).sum() >= MANY:
        yield Gap(
            f"players start on {_date(season, covered.min())}, "
            f"though games start on {_date(season, days.min())}",
            serious=True,
        )
    elif share < NEARLY_ALL:
        yield Gap(
            f"players are known in {share:.0%} of the games, "
            "and nobody counts as absent from the rest",
            serious=share < MOST,
        )


def _in_minutes_and_points(totals: pd.DataFrame) -> Iterator[Gap]:
    untimed = (totals.minutes == 0).sum()
    if untimed >= MANY:
        yield Gap(
            f"the players' minutes are zero in {untimed:,} games. Where that is most of a day's "
            "games, they are estimated from the other counts",
            serious=True,
        )

    scoreless = (totals.points == 0).sum()
    if scoreless >= MANY:
        yield Gap(
            f"the players' points are zero in {scoreless:,} games, "
            "and are worked out from any shots",
            serious=True,
        )


def _date(season: EspnSeason, day: int) -> str:
    """One of the season's days, such as "15 March"."""
    when = day_zero(season.year) + pd.Timedelta(days=day)
    return f"{when.day} {when:%B}"


def _games_with_box_scores(tables: RowsByKind) -> set[float]:
    games: set[float] = set()
    for kind, rows in tables.items():
        if kind != "schedule":
            games.update(rows.game_id.unique())
    return games


def _between_known_teams(schedule: pd.DataFrame) -> pd.DataFrame:
    """A team that is still to be decided has a negative ID."""
    return schedule[(schedule.home_id > 0) & (schedule.away_id > 0)]


def _regular(games: pd.DataFrame) -> pd.DataFrame:
    return games[games.table == "games"]
