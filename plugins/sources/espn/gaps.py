"""What a season's files lack, and what was done about it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from .files import BOX, MANY, NCAA_TOURNAMENT, POSTSEASON, SIDE, TOTALLED, game_totals
from .games import whole_boxes
from .repairs import blank_counts
from .season import Season
from .status import SCHEDULED

MOST = 0.8  # of a season's games
SEVERAL = 5  # of one team's games
LATEST_OPENING = 23  # in 2021


class Gap(NamedTuple):
    text: str
    serious: bool = False
    """In the latest season, it is a reason to doubt the forecast."""


def gaps(season: Season) -> Iterator[Gap]:
    games = pd.concat(
        [rows[["table", "DayNum"]] for rows in (season.known, season.new)], ignore_index=True
    )
    days = _regular(games).DayNum
    if len(days) and days.min() > LATEST_OPENING:
        yield Gap(f"the start of the season is missing, up to day {days.min()}")
    yield from _in_schedule(season)
    yield from _in_schedules_columns(season)
    yield from _in_team_boxes(season)
    yield from _in_scores(season)
    yield from _in_players(season, days)
    yield from _unfinished(season)


def _in_schedule(season: Season) -> Iterator[Gap]:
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
        yield Gap(
            f"the schedule lacks the courts of {len(guessed):,} games, from day {guessed.DayNum.min()} "
            f"to day {guessed.DayNum.max()}. Of those, {(guessed.WLoc == 'N').sum():,} count as neutral, "
            "because teams played two days running",
            serious=len(guessed) >= MANY,
        )
    last = new.DayNum.max()
    schedule = season.schedule[season.schedule.DayNum < last]
    overdue = schedule[schedule.status_type_name == SCHEDULED]
    overdue = overdue[~overdue.game_id.isin(_boxed(season.feed))]
    if len(overdue):
        yield Gap(f"{len(overdue):,} games before day {last} have no result")


def _in_schedules_columns(season: Season) -> Iterator[Gap]:
    """No other file of ESPN's has these."""
    if season.schedule is None:
        return
    games = season.schedule[(season.schedule.home_id > 0) & (season.schedule.away_id > 0)]
    ncaa = games[games.tournament_id == NCAA_TOURNAMENT]
    known = {
        "conferences (home_conference_id)": games.home_conference_id > 0,
        "conferences (away_conference_id)": games.away_conference_id > 0,
        "tournaments (tournament_id)": games.tournament_id[games.season_type == POSTSEASON] > 0,
        "regions (notes_headline)": ncaa.notes_headline.fillna("") != "",
        "seeds (home_current_rank)": ncaa.home_current_rank.between(1, 16),
        "seeds (away_current_rank)": ncaa.away_current_rank.between(1, 16),
    }
    lost = [name for name, has in known.items() if len(has) >= MANY and has.mean() < 0.5]
    if lost:
        has_field = season.league.field(season.year) is not None
        yield Gap(f"the schedule has lost its {', '.join(lost)}", serious=not has_field)


def _in_team_boxes(season: Season) -> Iterator[Gap]:
    if "team_box" not in season.published:
        return
    rows = season.published["team_box"]
    games = _regular(season.games)
    lacking = games.index.difference(pd.Index(rows.game_id))
    if len(lacking) >= MANY:
        yield Gap(f"the teams' box scores lack {len(lacking):,} games that the other files have")
    totals = rows.groupby("game_id")[list(BOX.values())].sum()
    yield from _in_counts("teams", totals, serious=not season.whole)


def _in_counts(whose: str, totals: pd.DataFrame, serious: bool = True) -> Iterator[Gap]:
    blank = blank_counts(totals)
    if columns := blank.columns[blank.any()].tolist():
        yield Gap(
            f"the {whose}' {', '.join(columns)} are blank or zero in {blank.any(axis=1).sum():,} games. "
            "Box scores take what they can from the other file",
            serious,
        )


def _in_scores(season: Season) -> Iterator[Gap]:
    scoreless: set[float] = set()
    for kind, rows in season.published.items():
        if kind != "schedule":
            scoreless.update(rows.game_id[~(rows.team_score > 0)])
    if len(scoreless) >= MANY:
        yield Gap(
            f"the teams' scores are zero in {len(scoreless):,} box scores, "
            "and come from the other files or the shots"
        )


def _in_players(season: Season, days: pd.Series[int]) -> Iterator[Gap]:
    """`days` has the day of each regular-season game, whether or not ESPN has it."""
    if "player_box" not in season.files:
        yield Gap("there are no players, and any box scores count the team's own rebounds")
        return
    if days.empty:
        return
    if "player_box" in season.published:
        totals = season.published["player_box"].groupby("game_id")[TOTALLED].sum()
        sides = whole_boxes(season.feed["player_box"])[SIDE].drop_duplicates()
        usable = pd.Index(sides.game_id)
        yield from _teams_without_players(season, sides)
    else:
        totals = game_totals(season.files["player_box"])
        usable = totals.index[(totals.athlete_id > 0) & (totals.field_goals_attempted > 0)]
    yield from _in_counts("players", totals.drop(columns=["minutes", "points"]))
    games = _regular(season.games)
    covered = games.DayNum[games.index.isin(usable)]
    last = max(covered, default=0)
    share = len(covered) / len(days)
    if covered.empty:
        yield Gap("none of the players' rows can be used, so absences are unknown", serious=True)
    elif last < days.max() - 1:
        yield Gap(
            f"players stop at day {last}, though games go on to day {days.max()}, "
            "so later absences are unknown",
            serious=True,
        )
    elif (days < covered.min()).sum() >= MANY:
        yield Gap(
            f"players start at day {covered.min()}, though games start at day {days.min()}",
            serious=True,
        )
    elif share < 0.99:
        yield Gap(
            f"players are known in {share:.0%} of the games, and nobody counts as absent from the rest",
            serious=share < MOST,
        )

    untimed = (totals.minutes == 0).sum()
    if untimed >= MANY:
        yield Gap(
            f"the players' minutes are zero in {untimed:,} games. Where that is most of a day's games, "
            "they are estimated from the other counts",
            serious=True,
        )
    scoreless = (totals.points == 0).sum()
    if scoreless >= MANY:
        yield Gap(
            f"the players' points are zero in {scoreless:,} games, and are worked out from any shots",
            serious=True,
        )


def _teams_without_players(season: Season, sides: pd.DataFrame) -> Iterator[Gap]:
    """`sides` are those whose players can be used. A few teams are too small a share of them to miss."""
    games = _regular(season.games)
    played = pd.concat([games.WTeamID, games.LTeamID]).value_counts()
    teams = sides.team_id[sides.game_id.isin(games.index)].map(season.ids)
    known = teams.value_counts().reindex(played.index, fill_value=0)
    lacking = (played - known >= SEVERAL) & (known < played / 2)
    if lacking.any() and known.sum() >= MOST * played.sum():
        ids = ", ".join(map(str, sorted(played.index[lacking])))
        yield Gap(f"players are unknown in most games of the teams with IDs {ids}", serious=True)


def _unfinished(season: Season) -> Iterator[Gap]:
    left_out = _boxed(season.published) - _boxed(season.feed)
    if left_out:
        yield Gap(f"box scores of unfinished games are left out ({len(left_out):,})")


def _boxed(feed: dict[str, pd.DataFrame]) -> set[float]:
    """The games that have a box score of either kind."""
    boxes = [rows for kind, rows in feed.items() if kind != "schedule"]
    return {game for rows in boxes for game in rows.game_id.unique()}


def _regular(games: pd.DataFrame) -> pd.DataFrame:
    return games[games.table == "games"]
