"""Make ESPN's box scores fit to use: repair them, drop unfinished games, and add them up."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from .files import BOX, COUNTS, MANY, SIDE, RowsByKind

SCHEDULED = "STATUS_SCHEDULED"
FINAL = ("STATUS_FINAL", "STATUS_FINAL_OT")
CALLED_OFF = ("STATUS_POSTPONED", "STATUS_CANCELED", "STATUS_FORFEIT")

MINUTES = 200  # of one team's players in a game without overtime
MOST_MINUTES = 380  # no overtime explains more, but players who are listed twice do
# More than rounding and slips explain, and less than a regular plays or scores.
STRAY_MINUTES = 10
STRAY_POINTS = 3

# Lost minutes are shared in proportion to PLAYING, plus STARTING for a starter, plus the player's
# ACTIONS. For the women of 2023, that is off by four minutes on average.
PLAYING = 5
STARTING = 8
ACTIONS = [
    "field_goals_attempted",
    "offensive_rebounds",
    "defensive_rebounds",
    "assists",
    "steals",
    "blocks",
    "turnovers",
    "fouls",
]

# At most this share of games truly has none. For the women of 2021-2026, it is 1.2% and 0.1%.
TRULY_ZERO = {"blocks": 0.03, "three_point_field_goals_made": 0.01}
MINOR_COUNTS = ["Ast", "Stl", "Blk", "PF"]  # a box score is still of use without them
# From then on, Kaggle leaves out rebounds and turnovers that are credited to the team.
PLAYERS_ONLY_SINCE = 2021


def team_total(players: pd.DataFrame, values: pd.Series[Any]) -> pd.Series[float]:
    """For each player's row, the sum of `values` over the team in that game."""
    sides = players.side.to_numpy()
    totals = np.bincount(sides, weights=values.to_numpy(float))
    return pd.Series(totals[sides], players.index)


# Repair


def repaired(kind: str, rows: pd.DataFrame) -> pd.DataFrame:
    """A file's rows, with any points, minutes and scores that it has lost worked out."""
    if kind == "schedule":
        return rows
    if kind == "team_box":
        return _with_scores(rows, _points_from_shots(rows)) if _lacks_scores(rows) else rows

    rows = _with_points(rows)
    rows = _with_minutes(rows)
    if not _lacks_scores(rows):
        return rows
    has_every_player = team_total(rows, rows.minutes) >= MINUTES - STRAY_MINUTES
    return _with_scores(rows, team_total(rows, rows.points).where(has_every_player))


def _points_from_shots(rows: pd.DataFrame) -> pd.Series[float]:
    # Threes are among the field goals, so each adds only its third point.
    return 2 * rows.field_goals_made + rows.three_point_field_goals_made + rows.free_throws_made


def _with_points(players: pd.DataFrame) -> pd.DataFrame:
    is_lost = team_total(players, players.points) == 0
    if not is_lost.any():
        return players
    return players.assign(points=players.points.mask(is_lost, _points_from_shots(players)))


def _with_minutes(players: pd.DataFrame) -> pd.DataFrame:
    """The counts show who played. A stray game is left unknown: it hides no absence for long."""
    is_untimed = team_total(players, players.minutes) == 0
    if not is_untimed.any():
        return players
    share_of_day = is_untimed.groupby(players.DayNum).transform("mean")
    is_lost = is_untimed & (share_of_day > 0.5)
    if not is_lost.any():
        return players

    actions = players[ACTIONS].sum(axis=1)
    has_played = (actions + players.starter + players.points) > 0
    weights = has_played * (PLAYING + STARTING * players.starter + actions)
    estimates = MINUTES * weights / team_total(players, weights)
    return players.assign(minutes=players.minutes.mask(is_lost, estimates.fillna(0)))


def _lacks_scores(rows: pd.DataFrame) -> bool:
    has_both = (rows.team_score > 0) & (rows.opponent_team_score > 0)
    return not has_both.all()


def _with_scores(rows: pd.DataFrame, points: pd.Series[float]) -> pd.DataFrame:
    """`points` are those of each row's team, and stand in for the scores that are lost."""
    own_scores = rows.team_score.where(rows.team_score > 0, points)

    by_side = own_scores.groupby([rows.game_id, rows.team_id]).first()
    opponents = pd.MultiIndex.from_frame(rows[["game_id", "opponent_team_id"]])
    from_their_rows = by_side.reindex(opponents).to_numpy()
    their_scores = rows.opponent_team_score.where(rows.opponent_team_score > 0, from_their_rows)
    return rows.assign(team_score=own_scores, opponent_team_score=their_scores)


# Which games are over. A box score does not prove it, since it is filled in as the game goes on.


def is_final(schedule: pd.DataFrame) -> pd.Series[bool]:
    """Which games the schedule has as played to the end."""
    return schedule.status_type_name.isin(FINAL)


def finished(tables: RowsByKind) -> RowsByKind:
    """The same tables, without the box scores that were written before their game was over."""
    schedule = tables.get("schedule")
    final = set() if schedule is None else set(schedule.game_id[is_final(schedule)])
    boxes = {kind: rows for kind, rows in tables.items() if kind != "schedule"}
    short = {kind: stopped_short(kind, rows) - final for kind, rows in boxes.items()}

    kept = dict(tables)
    for kind, rows in boxes.items():
        unfinished = set(short[kind])
        if schedule is not None:
            unfinished |= _interrupted(schedule, rows) - final
            unfinished |= _short_of_final_score(schedule, rows)
        if kind == "team_box" and short.get("player_box"):
            unfinished |= _at_players_score(rows, boxes["player_box"], short["player_box"])
        if unfinished:
            kept[kind] = rows[~rows.game_id.isin(unfinished)]
    return kept


def stopped_short(kind: str, rows: pd.DataFrame) -> set[float]:
    """The games that a file of box scores shows to be still going on."""
    if kind == "team_box":
        decided = set(rows.game_id[rows.team_winner == 1])
        if not decided:  # this file does not name winners
            return set()
        # The loser's row alone tells nothing: the winner's may have been lost.
        with_a_leader = set(rows.game_id[rows.team_score > rows.opponent_team_score])
        return with_a_leader - decided

    minutes = team_total(rows, rows.minutes)
    lacks_minutes = (minutes >= 1) & (minutes < MINUTES - STRAY_MINUTES)
    # If rows had been lost instead, the points would be short too.
    has_every_point = team_total(rows, rows.points) == rows.team_score
    short_sides = rows[lacks_minutes & has_every_point].groupby("game_id").team_id.nunique()
    return set(short_sides.index[short_sides == 2])


def _interrupted(schedule: pd.DataFrame, boxes: pd.DataFrame) -> set[float]:
    """Games that the schedule has as under way, suspended or called off.

    The schedule may be older than the box scores. So a game that it has as scheduled may have been
    played, and so may one whose box score has a later date.
    """
    status = schedule.status_type_name
    interrupted = schedule[status.notna() & (status != SCHEDULED) & ~is_final(schedule)]
    day_in_schedule = boxes.game_id.map(interrupted.groupby("game_id").DayNum.max())
    return set(boxes.game_id[boxes.DayNum <= day_in_schedule])


def _short_of_final_score(schedule: pd.DataFrame, boxes: pd.DataFrame) -> set[float]:
    final = schedule[is_final(schedule)]
    final_points = (final.home_score + final.away_score).groupby(final.game_id).max()
    points = boxes.team_score + boxes.opponent_team_score
    is_short = points < boxes.game_id.map(final_points) - STRAY_POINTS
    return set(boxes.game_id[is_short])


def _at_players_score(teams: pd.DataFrame, players: pd.DataFrame, games: set[float]) -> set[float]:
    """Those of the players' unfinished `games` in which the teams' rows have the same score.

    Only players have minutes, so they speak for such rows.
    """
    stopped = players[players.game_id.isin(games)]
    alike = stopped.merge(teams, on=[*SIDE, "team_score", "opponent_team_score"])
    return set(alike.game_id)


# Add up


def whole_sides(players: pd.DataFrame) -> pd.DataFrame:
    """The rows of the sides whose players add up. A lost row must not look like an absence."""
    # A player may be listed twice for one team, or for both and with no minutes for the wrong one.
    repeats = players[players.duplicated(["game_id", "athlete_id"], keep=False)]
    is_stray = (repeats.minutes == 0) | repeats.duplicated([*SIDE, "athlete_id"])
    is_kept = players.athlete_id.notna() & ~players.index.isin(repeats.index[is_stray])

    points = team_total(players, players.points * is_kept)
    minutes = team_total(players, players.minutes * is_kept)
    points_add_up = (points - players.team_score).abs() <= STRAY_POINTS
    minutes_add_up = minutes.between(MINUTES - STRAY_MINUTES, MOST_MINUTES)
    has_shots = team_total(players, players.field_goals_attempted) > 0
    return players[is_kept & points_add_up & minutes_add_up & has_shots]


def side_counts(tables: RowsByKind, season: int) -> pd.DataFrame:
    """Each side's game_id, team_id and counts, as near to Kaggle's definitions as can be."""
    if season >= PLAYERS_ONLY_SINCE:
        best_first = ["player_box", "team_box"]
    else:
        best_first = ["team_box", "player_box"]
    by_file = [_counts_in_file(kind, tables[kind]) for kind in best_first if kind in tables]
    if not by_file:
        return pd.DataFrame(columns=[*SIDE, *BOX], dtype="int64")

    # Each count comes from the first file that has it.
    sides = pd.concat(by_file).groupby(SIDE).first()
    sides = sides.rename(columns={column: name for name, column in BOX.items()})
    sides = sides.fillna(dict.fromkeys(MINOR_COUNTS, 0))
    return sides.reset_index().dropna().astype("int64")


def lost_counts(totals: pd.DataFrame) -> pd.DataFrame:
    """Which of the games' totals are zero, in columns where too many are for that to be true."""
    is_zero = totals == 0
    true_shares = pd.Series(TRULY_ZERO).reindex(totals.columns, fill_value=0)
    has_too_many = is_zero.sum() >= MANY + true_shares * len(totals)
    return is_zero & has_too_many


def _counts_in_file(kind: str, rows: pd.DataFrame) -> pd.DataFrame:
    """By side. The counts that the file has lost are NaN."""
    if kind == "player_box":
        sides = whole_sides(rows).groupby(SIDE)[COUNTS].sum()
    else:
        with_shots = rows[rows.field_goals_attempted > 0]
        sides = with_shots.dropna(subset=SIDE).drop_duplicates(SIDE).set_index(SIDE)[COUNTS]

    lost_by_game = lost_counts(sides.groupby("game_id").sum())
    lost_by_side = lost_by_game.reindex(sides.index.get_level_values("game_id"))
    return sides.mask(lost_by_side.to_numpy())
