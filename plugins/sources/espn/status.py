"""Which games are over. A box score does not prove it, since it is filled in as the game goes on."""

from __future__ import annotations

from collections.abc import Mapping

import pandas as pd

from .files import MINUTES, SIDE, STRAY_MINUTES, STRAY_POINTS, team_total

SCHEDULED = "STATUS_SCHEDULED"
CALLED_OFF = ("STATUS_POSTPONED", "STATUS_CANCELED", "STATUS_FORFEIT")


def is_final(schedule: pd.DataFrame) -> pd.Series[bool]:
    return schedule.status_type_name.isin(["STATUS_FINAL", "STATUS_FINAL_OT"])


def finished(feed: Mapping[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """The same tables, without the box scores of games that are not over or were not when written."""
    schedule = feed.get("schedule")
    boxes = {kind: rows for kind, rows in feed.items() if kind != "schedule"}
    short = {kind: stopped_short(kind, rows) for kind, rows in boxes.items()}
    final = set() if schedule is None else set(schedule.game_id[is_final(schedule)])

    kept = dict(feed)
    for kind, rows in boxes.items():
        unfinished = short[kind] - final
        if schedule is not None:
            unfinished |= _interrupted(schedule, rows) - final
            unfinished |= _behind(schedule, rows)
        if kind == "team_box" and short.get("player_box"):
            # Only players have minutes. They speak for a team's row that stands at the same score.
            players = boxes["player_box"]
            stopped = players[players.game_id.isin(short["player_box"] - final)]
            alike = stopped.merge(rows, on=[*SIDE, "team_score", "opponent_team_score"])
            unfinished |= set(alike.game_id)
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
        return set(rows.game_id[rows.team_score > rows.opponent_team_score]) - decided

    is_short = team_total(rows, rows.minutes).between(1, MINUTES - STRAY_MINUTES, inclusive="left")
    # If rows had been lost instead, the points would be short too.
    is_short &= team_total(rows, rows.points) == rows.team_score
    short_sides = rows[is_short].groupby("game_id").team_id.nunique()
    return set(short_sides.index[short_sides == 2])


def _interrupted(schedule: pd.DataFrame, boxes: pd.DataFrame) -> set[float]:
    """Games that the schedule has as under way, suspended or called off.

    The schedule may be older than the box scores. So a game that it has as scheduled may have been
    played, and so may one whose box score has a later date.
    """
    status = schedule.status_type_name
    listed = schedule[status.notna() & (status != SCHEDULED) & ~is_final(schedule)]
    listed_day = boxes.game_id.map(listed.groupby("game_id").DayNum.max())
    return set(boxes.game_id[boxes.DayNum <= listed_day])


def _behind(schedule: pd.DataFrame, boxes: pd.DataFrame) -> set[float]:
    """Games whose box score was written before the end, and so is short of the final score."""
    final = schedule[is_final(schedule)]
    final_points = (final.home_score + final.away_score).groupby(final.game_id).max()
    points = boxes.team_score + boxes.opponent_team_score
    return set(boxes.game_id[points < boxes.game_id.map(final_points) - STRAY_POINTS])
