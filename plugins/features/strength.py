"""The default rating: expect a strength of each team from its past, then update on its games."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import mmkit

from .strength_model import (
    BOX_COLUMNS,
    CONSTANTS,
    Constants,
    Floats,
    GameArrays,
    Integers,
    rate,
)

FIRST_SEASON_SPREAD = 1.0  # with no past, the expectation is as unsure as one game
NEWCOMER_CONFERENCE = 0.6  # the weight of its conference's mean, for a team with no past
INDEPENDENT = "ind"  # Kaggle's name for having no conference
ID_LIMIT = 10**8


class SeasonArrays(NamedTuple):
    """All that the rating reads of a season."""

    teams: pd.Index[int]
    games: GameArrays
    conference: Integers
    """Numbered from 0, for each team."""
    new_coach: NDArray[np.bool_]


class PastRatings(NamedTuple):
    """By TeamID, for every team seen so far: its latest rating and its long-run average."""

    latest: dict[int, float]
    average: dict[int, float]


class RatedSeason(NamedTuple):
    """A season's ratings, and the past as the next season will see it."""

    ratings: pd.Series[float]
    past: PastRatings


class Preseason(NamedTuple):
    """Each team's expected strength, and the spread of its error as a share of a game's noise."""

    ratings: Floats
    spread: float


def strength(snapshot: mmkit.Snapshot) -> pd.Series[float]:
    """How good a team is, from a state-space model of its games and its past seasons."""
    return snapshot.derive(_rated).ratings.copy()


def strength_parts(snapshot: mmkit.Snapshot) -> pd.DataFrame:
    """The change is how much better or worse a team has played than was expected of it.

    A season's games count for much more than that expectation, so a small change means that they
    bore it out.
    """
    expected = preseason(snapshot).ratings
    change = strength(snapshot) - expected
    return pd.DataFrame({"expected in November": expected, "change since November": change})


def preseason(snapshot: mmkit.Snapshot) -> Preseason:
    """What was expected of each team before the snapshot's season."""
    if snapshot.previous is None:
        return Preseason(np.zeros(len(snapshot.teams)), FIRST_SEASON_SPREAD)
    constants = CONSTANTS[snapshot.gender]
    past = snapshot.previous.derive(_rated).past
    return Preseason(expect(read_season(snapshot), past, constants), constants.spread)


def rate_season(
    season: SeasonArrays, past: PastRatings | None, constants: Constants
) -> RatedSeason:
    """Rate one season. `past` is None for the first in the data."""
    if past is None:
        past = PastRatings({}, {})
        constants = replace(constants, spread=FIRST_SEASON_SPREAD)
    ratings = rate(season.games, expect(season, past, constants), constants)
    played = season.games.per_team(np.ones(len(season.games.day)), len(ratings)) > 0
    if played.any():
        ratings -= ratings[played].mean()

    latest = dict(zip(season.teams[played].tolist(), ratings[played].tolist(), strict=True))
    average = latest | past.average  # a newcomer's average starts at its first rating
    for team, rating in latest.items():
        average[team] += constants.average_update * (rating - average[team])

    by_team = pd.Series(ratings, season.teams, name="strength")
    return RatedSeason(by_team, PastRatings(past.latest | latest, average))


def expect(season: SeasonArrays, past: PastRatings, constants: Constants) -> Floats:
    """Each team's expected strength before its first game."""
    teams = season.teams.tolist()
    latest = np.array([past.latest.get(team, np.nan) for team in teams])
    average = np.array([past.average.get(team, np.nan) for team in teams])
    own = constants.last_season * latest + (1 - constants.last_season) * average
    has_a_past = ~np.isnan(own)

    totals = np.bincount(season.conference, np.nan_to_num(own))
    members = np.bincount(season.conference, has_a_past)
    conference_means = totals / np.maximum(members, 1)
    peers = conference_means[season.conference]

    # A new coach costs some points, and some of the team's lead over its conference.
    under_new_coach = constants.new_coach - constants.new_coach_reversion * (own - peers)
    coaching = season.new_coach * under_new_coach
    returning = constants.carry_over * own + constants.conference * peers + coaching
    newcomer = constants.newcomer + NEWCOMER_CONFERENCE * peers
    return np.where(has_a_past, returning, newcomer)


def read_season(snapshot: mmkit.Snapshot) -> SeasonArrays:
    """A cold run reads every season, and pandas' joins would take longer than rating them does."""
    return SeasonArrays(
        snapshot.teams, _games(snapshot), _conferences(snapshot), _new_coaches(snapshot)
    )


def _rated(snapshot: mmkit.Snapshot) -> RatedSeason:
    past = snapshot.previous.derive(_rated).past if snapshot.previous else None
    return rate_season(read_season(snapshot), past, CONSTANTS[snapshot.gender])


def _conferences(snapshot: mmkit.Snapshot) -> Integers:
    """An independent or unlisted team is a conference of its own."""
    rows = snapshot.table("conferences")
    listed = zip(rows.TeamID.tolist(), rows.ConfAbbrev.tolist(), strict=True)
    shared = {team: name for team, name in listed if name != INDEPENDENT}
    names = [shared.get(team, f"{team} alone") for team in snapshot.teams.tolist()]
    _, numbers = np.unique(names, return_inverse=True)
    return numbers


def _new_coaches(snapshot: mmkit.Snapshot) -> NDArray[np.bool_]:
    """Whether each team opened the season under another coach than it opened the last."""
    now = snapshot.derive(_opening_coaches)
    before = snapshot.previous.derive(_opening_coaches) if snapshot.previous else {}
    changed = {team for team in now if team in before and now[team] != before[team]}
    return np.array([team in changed for team in snapshot.teams.tolist()])


def _opening_coaches(snapshot: mmkit.Snapshot) -> dict[int, str]:
    rows = snapshot.table("coaches")
    columns = [rows[name].tolist() for name in ("FirstDayNum", "CoachName", "TeamID")]
    coaches: dict[int, str] = {}
    for _, coach, team in sorted(zip(*columns, strict=True)):
        coaches.setdefault(team, coach)
    return coaches


def _games(snapshot: mmkit.Snapshot) -> GameArrays:
    games = snapshot.games
    winner, loser = mmkit.game_sides(games, snapshot.teams)
    winners_points = games.WScore.to_numpy(float)
    losers_points = games.LScore.to_numpy(float)
    return GameArrays(
        day=games.DayNum.to_numpy(),
        winner=winner,
        loser=loser,
        home=mmkit.winner_at_home(games),
        margin=winners_points - losers_points,
        points=winners_points + losers_points,
        overtimes=games.NumOT.to_numpy(float),
        box=_box_scores_of(games, snapshot.box_scores),
    )


def _box_scores_of(games: pd.DataFrame, box_scores: pd.DataFrame) -> NDArray[np.float32]:
    """By game, side and BOX_COLUMNS, with zeros for a game that has none."""
    columns = [side + name for side in "WL" for name in BOX_COLUMNS]
    counts = box_scores[columns].fillna(0).to_numpy(np.float32)
    zeros = np.zeros((1, len(columns)), np.float32)
    row_of_game = _keys(box_scores).get_indexer(_keys(games))  # -1 if it has none
    box = np.concatenate([counts, zeros])[row_of_game]
    return box.reshape(len(games), 2, len(BOX_COLUMNS))


def _keys(games: pd.DataFrame) -> pd.Index[int]:
    """Each game's day and teams as one number, which is quicker to look up than three."""
    day = games.DayNum.to_numpy(np.int64)
    winner = games.WTeamID.to_numpy(np.int64)
    loser = games.LTeamID.to_numpy(np.int64)
    keys: pd.Index[int] = pd.Index((day * ID_LIMIT + winner) * ID_LIMIT + loser)
    return keys
