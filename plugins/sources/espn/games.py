"""One season's results and box scores in Kaggle's columns, and their places among the games already known."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import pandas as pd

import mmkit

from .files import BOX, MINUTES, SIDE, STRAY_MINUTES, STRAY_POINTS, team_total
from .repairs import blank_counts
from .status import is_final
from .venues import likely_neutral, lost_marks

GAME_TABLES = ("games", "tourney_games", "secondary_games")
TEAMS, SCORES = ["WTeamID", "LTeamID"], ["WScore", "LScore"]
DAYS_APART = 3  # the two sources date a few rescheduled games differently
OVERTIME_MINUTES = 25
MINOR_COUNTS = ["Ast", "Stl", "Blk", "PF"]  # a box score is still of use without them
PLAYERS_ONLY_SINCE = (
    2021  # from then on, Kaggle leaves out rebounds and turnovers credited to the team
)


def results(feed: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """The games of a `finished` feed by game_id, still with ESPN's team IDs."""
    # The schedule comes first, since it alone says that its score is the final one.
    sides = [
        _sides(kind, feed[kind]) for kind in ("schedule", "team_box", "player_box") if kind in feed
    ]
    games = pd.concat(sides).dropna(subset=["game_id", "own", "other", "at_home"])
    games = games[(games.scored > 0) & (games.allowed > 0) & (games.scored != games.allowed)]
    games = games.drop_duplicates("game_id").set_index("game_id").sort_index()

    won = games.scored > games.allowed
    about = _about(feed).reindex(games.index)
    table = {
        "DayNum": games.DayNum,
        "WTeamID": games.own.where(won, games.other),
        "WScore": games.scored.where(won, games.allowed),
        "LTeamID": games.other.where(won, games.own),
        "LScore": games.allowed.where(won, games.scored),
        "NumOT": about.overtimes.fillna(_overtimes(feed)).fillna(0).clip(lower=0),
    }
    found = pd.DataFrame(table).astype("int64")

    neutral = about.neutral == 1
    guessed = about.neutral.isna() & ("schedule" in feed)
    if "schedule" in feed:
        guessed |= lost_marks(found, about.neutral, feed["schedule"].season.max())
    if guessed.any():
        neutral |= guessed & likely_neutral(found)
    place = np.select([neutral, games.at_home == won], ["N", "H"], "A")
    found = found.assign(WLoc=place, guessed=guessed, tournament_id=about.tournament_id)
    return found.drop_duplicates(["DayNum", *TEAMS])


def _about(feed: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """What only the schedule tells of a game, by game_id."""
    if "schedule" not in feed:
        return pd.DataFrame(columns=["neutral", "overtimes", "tournament_id"], dtype=float)
    schedule = feed["schedule"].drop_duplicates("game_id").set_index("game_id")
    overtimes = schedule.status_period - schedule.format_regulation_periods
    about = {
        "neutral": schedule.neutral_site,
        "overtimes": overtimes.where(is_final(schedule)),
        "tournament_id": schedule.tournament_id,
    }
    return pd.DataFrame(about)


def _sides(kind: str, rows: pd.DataFrame) -> pd.DataFrame:
    """Each game from one team's side."""
    if kind == "schedule":
        rows = rows[is_final(rows)].assign(at_home=True)
        theirs = ["home_id", "away_id", "home_score", "away_score"]
    else:
        rows = rows.drop_duplicates("game_id")
        theirs = ["team_id", "opponent_team_id", "team_score", "opponent_team_score"]
    names = dict(zip(theirs, ["own", "other", "scored", "allowed"], strict=True))
    return rows[["game_id", "DayNum", "at_home", *theirs]].rename(columns=names)


def _overtimes(feed: Mapping[str, pd.DataFrame]) -> pd.Series[float]:
    if "player_box" not in feed:
        return pd.Series(dtype=float)
    players = feed["player_box"]
    minutes = team_total(players, players.minutes).groupby(players.game_id).min()
    return ((minutes - MINUTES) / OVERTIME_MINUTES).round().where(minutes < 2 * MINUTES)


def whole_boxes(rows: pd.DataFrame) -> pd.DataFrame:
    """Players' rows, for the sides whose rows add up. A gap in the feed must not look like an absence."""
    twice = rows[
        rows.duplicated(["game_id", "athlete_id"], keep=False)
    ]  # for one team, or for both
    stray = twice.index[(twice.minutes == 0) | twice.duplicated([*SIDE, "athlete_id"])]
    kept = rows.athlete_id.notna() & ~rows.index.isin(stray)
    points = team_total(rows, rows.points * kept)
    minutes = team_total(rows, rows.minutes * kept)
    scored = (points - rows.team_score).abs() <= STRAY_POINTS
    timed = minutes.between(MINUTES - STRAY_MINUTES, 1.9 * MINUTES)
    counted = team_total(rows, rows.field_goals_attempted) > 0
    return rows[kept & scored & timed & counted]


def box_scores(feed: Mapping[str, pd.DataFrame], season: int) -> pd.DataFrame:
    """Each side's counts by game_id and ESPN's team_id, as near to Kaggle's definitions as the files allow."""
    counts = list(BOX.values())
    found = []
    if "player_box" in feed:
        found.append(whole_boxes(feed["player_box"]).groupby(SIDE)[counts].sum())
    if "team_box" in feed:
        teams = feed["team_box"]
        teams = teams[teams.field_goals_attempted > 0].dropna(subset=SIDE).drop_duplicates(SIDE)
        found.append(teams.set_index(SIDE)[counts])
    if season < PLAYERS_ONLY_SINCE:
        found.reverse()
    if not found:
        return pd.DataFrame(columns=[*SIDE, *BOX], dtype="int64")

    # Each count comes from the first file that has it.
    sides = pd.concat(map(_without_blanks, found)).groupby(SIDE).first()
    sides = sides.set_axis(list(BOX), axis="columns").fillna(dict.fromkeys(MINOR_COUNTS, 0))
    return sides.reset_index().dropna().astype("int64")


def _without_blanks(sides: pd.DataFrame) -> pd.DataFrame:
    blank = blank_counts(sides.groupby("game_id").sum())
    return sides.mask(blank.reindex(sides.index.get_level_values("game_id")).to_numpy())


def with_ids(games: pd.DataFrame, ids: pd.Series[int]) -> pd.DataFrame:
    """The games between teams of `ids`, under Kaggle's IDs."""
    games = games[games.WTeamID.isin(ids.index) & games.LTeamID.isin(ids.index)]
    return games.assign(**{side: games[side].map(ids).astype("int64") for side in TEAMS})


def known_games(league: mmkit.League, season: int) -> pd.DataFrame:
    return pd.concat(
        [league.table(name, season).assign(table=name) for name in GAME_TABLES], ignore_index=True
    )


def matched(games: pd.DataFrame, known: pd.DataFrame) -> pd.DataFrame:
    """The rows of `known` that are among `games`, by game_id: the same teams, and the same day or score."""
    ours, theirs = (
        rows.assign(low=rows[TEAMS].min(axis=1), high=rows[TEAMS].max(axis=1)).reset_index()
        for rows in (games[["DayNum", *TEAMS, *SCORES]], known)
    )
    pairs = theirs.merge(ours, on=["low", "high"], suffixes=("", "_espn"))
    pairs["apart"] = (pairs.DayNum - pairs.DayNum_espn).abs()
    pairs["differ"] = (pairs.WScore != pairs.WScore_espn) | (pairs.LScore != pairs.LScore_espn)
    pairs = pairs[pairs.apart <= np.where(pairs.differ, 0, DAYS_APART)].sort_values(
        ["differ", "apart", "game_id"]
    )
    return (
        pairs.drop_duplicates("game_id")
        .drop_duplicates("index")
        .set_index("game_id")[[*known, "differ"]]
    )
