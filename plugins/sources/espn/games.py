"""One season's results and venues in Kaggle's columns, and which of them are already known."""

from __future__ import annotations

import numpy as np
import pandas as pd

import mmkit

from .box_scores import MINUTES, is_final, team_total
from .files import MANY, SELECTION_SUNDAY, RowsByKind

GAME_TABLES = ("games", "tourney_games", "secondary_games")
TEAMS = ["WTeamID", "LTeamID"]
SCORES = ["WScore", "LScore"]
OVERTIME_MINUTES = 25  # of one team's players
DAYS_APART = 3  # Kaggle and ESPN date a few rescheduled games differently

HOLIDAY_EVENTS_END = 60
CONFERENCE_TOURNAMENTS_START = 119
PANDEMIC = 2021  # teams then played two days running on one of their own courts
SURELY_SOME_NEUTRAL = 500  # games; no real schedule of so many has none on a neutral court

# A schedule's columns that are a box score's, if the home team is taken as the row's own.
AS_HOME_TEAMS_BOX = {
    "home_id": "team_id",
    "away_id": "opponent_team_id",
    "home_score": "team_score",
    "away_score": "opponent_team_score",
}


def results(tables: RowsByKind) -> pd.DataFrame:
    """The games of `finished` tables by game_id, still with ESPN's team IDs.

    Besides Kaggle's columns they have `tournament_id`, and `guessed` where the venue is.
    """
    rows = _one_side_of_each_game(tables)
    won = rows.team_score > rows.opponent_team_score
    scheduled = _from_schedule(tables).reindex(rows.index)
    overtimes = scheduled.overtimes.fillna(_overtimes_from_minutes(tables))
    columns = {
        "DayNum": rows.DayNum,
        "WTeamID": rows.team_id.where(won, rows.opponent_team_id),
        "WScore": rows.team_score.where(won, rows.opponent_team_score),
        "LTeamID": rows.opponent_team_id.where(won, rows.team_id),
        "LScore": rows.opponent_team_score.where(won, rows.team_score),
        "NumOT": overtimes.fillna(0).clip(lower=0),
    }
    games = pd.DataFrame(columns).astype("int64")

    # Only the schedule says that a court was neutral. Box scores always call one team the host.
    is_neutral = scheduled.neutral == 1
    is_guessed = pd.Series(False, games.index)
    if "schedule" in tables:
        season = tables["schedule"].season.max()
        is_guessed = scheduled.neutral.isna() | _venue_is_lost(games, scheduled.neutral, season)
    if is_guessed.any():
        is_neutral |= is_guessed & _looks_neutral(games)

    winner_at_home = rows.at_home == won
    games = games.assign(
        WLoc=np.select([is_neutral, winner_at_home], ["N", "H"], default="A"),
        guessed=is_guessed,
        tournament_id=scheduled.tournament_id,
    )
    return games.drop_duplicates(["DayNum", *TEAMS])


def with_ids(games: pd.DataFrame, ids: pd.Series[int]) -> pd.DataFrame:
    """The games between teams of `ids`, under Kaggle's IDs."""
    games = games[games.WTeamID.isin(ids.index) & games.LTeamID.isin(ids.index)]
    return games.assign(
        WTeamID=games.WTeamID.map(ids).astype("int64"),
        LTeamID=games.LTeamID.map(ids).astype("int64"),
    )


def known_games(league: mmkit.League, season: int) -> pd.DataFrame:
    """All the games that the league has in a season, each with the name of its `table`."""
    tables = [league.table(name, season).assign(table=name) for name in GAME_TABLES]
    return pd.concat(tables, ignore_index=True)


def matched(games: pd.DataFrame, known: pd.DataFrame) -> pd.DataFrame:
    """The rows of `known` that are among `games`, by game_id, and whether their `scores_differ`.

    Two games are one if they have the same teams, and the same day or the same score.
    """
    espns = _with_pair(games[["DayNum", *TEAMS, *SCORES]]).reset_index()
    leagues = _with_pair(known).reset_index(names="known_row")
    pairs = leagues.merge(espns, on=["TeamA", "TeamB"], suffixes=("", "_espn"))

    same_score = (pairs.WScore == pairs.WScore_espn) & (pairs.LScore == pairs.LScore_espn)
    days_apart = (pairs.DayNum - pairs.DayNum_espn).abs()
    pairs = pairs.assign(scores_differ=~same_score, days_apart=days_apart)
    pairs = pairs[(days_apart == 0) | (same_score & (days_apart <= DAYS_APART))]

    # Teams may meet twice in a few days, so each game gets only its closest match.
    pairs = pairs.sort_values(["scores_differ", "days_apart", "game_id"])
    pairs = pairs.drop_duplicates("game_id").drop_duplicates("known_row")
    return pairs.set_index("game_id")[[*known.columns, "scores_differ"]]


def _with_pair(games: pd.DataFrame) -> pd.DataFrame:
    return games.assign(TeamA=games[TEAMS].min(axis=1), TeamB=games[TEAMS].max(axis=1))


def _one_side_of_each_game(tables: RowsByKind) -> pd.DataFrame:
    """By game_id, the teams and their scores, from the first file that has them."""
    parts = []
    if "schedule" in tables:  # it comes first, since it alone says that its score is the final one
        final = tables["schedule"][is_final(tables["schedule"])]
        parts.append(final.rename(columns=AS_HOME_TEAMS_BOX).assign(at_home=True))
    for kind in ("team_box", "player_box"):
        if kind in tables:
            parts.append(tables[kind].drop_duplicates("game_id"))

    columns = ["game_id", "DayNum", "at_home", *AS_HOME_TEAMS_BOX.values()]
    rows = pd.concat([part[columns] for part in parts])
    rows = rows.dropna(subset=["game_id", "team_id", "opponent_team_id", "at_home"])
    both_scored = (rows.team_score > 0) & (rows.opponent_team_score > 0)
    rows = rows[both_scored & (rows.team_score != rows.opponent_team_score)]
    return rows.drop_duplicates("game_id").set_index("game_id").sort_index()


def _from_schedule(tables: RowsByKind) -> pd.DataFrame:
    """By game_id, what only the schedule tells of a game."""
    if "schedule" not in tables:
        return pd.DataFrame(columns=["neutral", "overtimes", "tournament_id"], dtype=float)

    schedule = tables["schedule"].drop_duplicates("game_id").set_index("game_id")
    overtimes = schedule.status_period - schedule.format_regulation_periods
    columns = {
        "neutral": schedule.neutral_site,
        "overtimes": overtimes.where(is_final(schedule)),
        "tournament_id": schedule.tournament_id,
    }
    return pd.DataFrame(columns)


def _overtimes_from_minutes(tables: RowsByKind) -> pd.Series[float]:
    if "player_box" not in tables:
        return pd.Series(dtype=float)

    players = tables["player_box"]
    minutes = team_total(players, players.minutes).groupby(players.game_id).min()
    overtimes = ((minutes - MINUTES) / OVERTIME_MINUTES).round()
    return overtimes.where(minutes < 2 * MINUTES)  # or else the players are listed twice


def _venue_is_lost(games: pd.DataFrame, neutral: pd.Series[float], season: int) -> pd.Series[bool]:
    """Which games lie in a run of days with no neutral court, though many must have been.

    `neutral` is what the schedule says of each game: 1, 0, or NaN if it lacks the game.
    """
    is_regular = games.DayNum <= SELECTION_SUNDAY
    is_said_neutral = is_regular & (neutral == 1)
    if not is_said_neutral.any() and neutral[is_regular].count() > SURELY_SOME_NEUTRAL:
        postseason_has_venues = (neutral == 1).any()
        return is_regular if postseason_has_venues else pd.Series(True, games.index)
    if season == PANDEMIC:
        return pd.Series(False, games.index)

    # Each day with a neutral court ends a run, so the count of such days so far numbers the runs.
    day_has_neutral = is_said_neutral.groupby(games.DayNum).any()
    run = games.DayNum.map(day_has_neutral.cumsum())
    is_in_a_run = is_regular & ~games.DayNum.isin(games.DayNum[is_said_neutral])

    is_doubtful = is_in_a_run & (neutral == 0) & _looks_neutral(games)
    doubts_in_run = is_doubtful.groupby(run).transform("sum")
    return is_in_a_run & (doubts_in_run >= MANY)


def _looks_neutral(games: pd.DataFrame) -> pd.Series[bool]:
    """A guess for each of a season's games: teams that play two days running are at an event."""
    regular = games[games.DayNum <= SELECTION_SUNDAY]
    played = set(zip(regular.WTeamID, regular.DayNum, strict=True))
    played.update(zip(regular.LTeamID, regular.DayNum, strict=True))

    def plays_two_days_running(teams: pd.Series[int]) -> pd.Series[bool]:
        answers = []
        for team, day in zip(teams, games.DayNum, strict=True):
            answers.append((team, day - 1) in played or (team, day + 1) in played)
        return pd.Series(answers, games.index, dtype=bool)

    winner = plays_two_days_running(games.WTeamID)
    loser = plays_two_days_running(games.LTeamID)
    # Between the two periods, such games are mostly a conference's weekend trips.
    at_holiday_event = (games.DayNum < HOLIDAY_EVENTS_END) & winner & loser
    at_conference_tournament = (games.DayNum >= CONFERENCE_TOURNAMENTS_START) & (winner | loser)
    return at_holiday_event | at_conference_tournament | (games.DayNum > SELECTION_SUNDAY)
