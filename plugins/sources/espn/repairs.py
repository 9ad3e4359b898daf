"""Find the counts that a file of box scores has lost, and work out its points and minutes from the rest."""

from __future__ import annotations

import pandas as pd

from .files import MANY, MINUTES, STRAY_MINUTES, team_total

# Playing time is shared in proportion to PLAYING, plus STARTING for a starter, plus the player's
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


def blank_counts(totals: pd.DataFrame) -> pd.DataFrame:
    """Which of the games' totals are zero, in the columns where too many are for that to be true."""
    zero = totals == 0
    shares = pd.Series(TRULY_ZERO).reindex(totals.columns, fill_value=0)
    return zero & (zero.sum() >= MANY + shares * len(totals))


def repaired(kind: str, rows: pd.DataFrame) -> pd.DataFrame:
    if kind == "team_box":
        return _with_scores(rows, _points(rows))
    if kind == "player_box":
        rows = _with_minutes(_with_points(rows))
        if _lacks_scores(rows).any():
            has_every_row = team_total(rows, rows.minutes) >= MINUTES - STRAY_MINUTES
            return _with_scores(rows, team_total(rows, rows.points).where(has_every_row))
    return rows


def _with_points(rows: pd.DataFrame) -> pd.DataFrame:
    lost = team_total(rows, rows.points) == 0
    if not lost.any():
        return rows
    return rows.assign(points=rows.points.mask(lost, _points(rows)))


def _with_minutes(rows: pd.DataFrame) -> pd.DataFrame:
    """The counts show who played. A stray game is left unknown: it hides no absence for long."""
    lost = team_total(rows, rows.minutes) == 0
    if lost.any():
        lost &= lost.groupby(rows.DayNum).transform("mean") > 0.5
    if not lost.any():
        return rows
    actions = rows[ACTIONS].sum(axis=1)
    played = (actions + rows.starter + rows.points) > 0
    weights = played * (PLAYING + STARTING * rows.starter + actions)
    estimate = MINUTES * weights / team_total(rows, weights)
    return rows.assign(minutes=rows.minutes.mask(lost, estimate.fillna(0)))


def _with_scores(rows: pd.DataFrame, points: pd.Series[float]) -> pd.DataFrame:
    """`points` are those of each row's team."""
    if not _lacks_scores(rows).any():
        return rows
    own = rows.team_score.where(rows.team_score > 0, points)
    by_side = own.groupby([rows.game_id, rows.team_id]).first()
    opponents = pd.MultiIndex.from_frame(rows[["game_id", "opponent_team_id"]])
    theirs = by_side.reindex(opponents).to_numpy()
    other = rows.opponent_team_score.where(rows.opponent_team_score > 0, theirs)
    return rows.assign(team_score=own, opponent_team_score=other)


def _lacks_scores(rows: pd.DataFrame) -> pd.Series[bool]:
    return ~((rows.team_score > 0) & (rows.opponent_team_score > 0))


def _points(rows: pd.DataFrame) -> pd.Series[float]:
    return 2 * rows.field_goals_made + rows.three_point_field_goals_made + rows.free_throws_made
