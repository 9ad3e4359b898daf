"""The default rating: expect a strength of each team from its past, then update on the season's games."""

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
    Games,
    Integers,
    credit,
    measure,
    rate,
)

FIRST_SEASON_SPREAD = 1.0
NEWCOMER_CONFERENCE = 0.6
ID_LIMIT = 10**8


class Season(NamedTuple):
    teams: pd.Index[int]
    games: Games
    conference: Integers
    new_coach: NDArray[np.bool_]


class Past(NamedTuple):
    """By TeamID, for every team seen so far: its latest rating and its long-run average."""

    latest: dict[int, float]
    average: dict[int, float]


def strength(snapshot: mmkit.Snapshot) -> pd.Series[float]:
    """Points better than average, from a state-space model of scores, box scores and past seasons."""
    return snapshot.derive(_rated)[0].copy()


def strength_parts(snapshot: mmkit.Snapshot) -> pd.DataFrame:
    """What was expected before the season, the team's own shooting, and all else that its games showed."""
    season, before = snapshot.derive(read_season), expectation(snapshot)[0]
    shooting = credit(
        season.games, measure(season.games, CONSTANTS[snapshot.gender])[1], len(before)
    )
    rest = strength(snapshot) - before - shooting
    return pd.DataFrame({"this season": rest, "pre-season": before, "shooting": shooting})


def _rated(snapshot: mmkit.Snapshot) -> tuple[pd.Series[float], Past]:
    previous = snapshot.previous
    past = previous.derive(_rated)[1] if previous else None
    return advance(snapshot.derive(read_season), past, CONSTANTS[snapshot.gender])


def expectation(snapshot: mmkit.Snapshot) -> tuple[Floats, float]:
    """Each team's expected strength before the season, and the spread of its error in units of a game's noise."""
    c, previous = CONSTANTS[snapshot.gender], snapshot.previous
    if previous is None:
        return np.zeros(len(snapshot.teams)), FIRST_SEASON_SPREAD
    return expect(snapshot.derive(read_season), previous.derive(_rated)[1], c), c.spread


def advance(season: Season, past: Past | None, c: Constants) -> tuple[pd.Series[float], Past]:
    """The season's ratings, and the past as the next season will see it."""
    if past is None:
        past, c = Past({}, {}), replace(c, spread=FIRST_SEASON_SPREAD)
    ratings = rate(season.games, expect(season, past, c), c)
    played = np.union1d(season.games.winner, season.games.loser)
    if len(played):
        ratings -= ratings[played].mean()

    latest = dict(zip(season.teams[played].tolist(), ratings[played].tolist(), strict=True))
    average = latest | past.average
    for team, rating in latest.items():
        average[team] += c.average_update * (rating - average[team])
    return pd.Series(ratings, season.teams, name="strength"), Past(past.latest | latest, average)


def expect(season: Season, past: Past, c: Constants) -> Floats:
    """Each team's expected strength before its first game."""
    teams = season.teams.tolist()
    latest, average = (np.array([ratings.get(team, np.nan) for team in teams]) for ratings in past)
    own = c.last_season * latest + (1 - c.last_season) * average
    known = ~np.isnan(own)
    totals = np.bincount(season.conference, np.nan_to_num(own))
    members = np.bincount(season.conference, known)
    peers = (totals / np.maximum(members, 1))[season.conference]
    upheaval = season.new_coach * (c.new_coach - c.new_coach_reversion * (own - peers))
    returning = c.carry_over * own + c.conference * peers + upheaval
    return np.where(known, returning, c.newcomer + NEWCOMER_CONFERENCE * peers)


def read_season(snapshot: mmkit.Snapshot) -> Season:
    """A cold run reads every season, and pandas' joins would take longer than rating them does."""
    teams, rows = snapshot.teams.tolist(), snapshot.table("conferences")
    names = zip(rows.TeamID.tolist(), rows.ConfAbbrev.tolist(), strict=True)
    shared = {team: name for team, name in names if name != "ind"}
    conference = np.unique(
        [shared.get(team, f"{team} alone") for team in teams], return_inverse=True
    )[1]
    now, before = (
        each.derive(_opening_coaches) for each in (snapshot, snapshot.previous or snapshot)
    )
    new_coach = [team in now and team in before and now[team] != before[team] for team in teams]
    return Season(snapshot.teams, _games(snapshot), conference, np.array(new_coach))


def _opening_coaches(snapshot: mmkit.Snapshot) -> dict[int, str]:
    rows = snapshot.table("coaches")
    spells = zip(
        rows.FirstDayNum.tolist(), rows.CoachName.tolist(), rows.TeamID.tolist(), strict=True
    )
    return {
        team: coach for _, coach, team in sorted(spells, reverse=True)
    }  # the earliest is written last


def _games(snapshot: mmkit.Snapshot) -> Games:
    games, boxes = snapshot.games, snapshot.box_scores
    counts = boxes[[side + name for side in "WL" for name in BOX_COLUMNS]].to_numpy(
        float, na_value=0
    )
    row = _keys(boxes).get_indexer(_keys(games))
    box = np.zeros((len(games), counts.shape[1]))
    box[row >= 0] = counts[row[row >= 0]]
    won, lost = games.WScore.to_numpy(float), games.LScore.to_numpy(float)
    winner, loser = mmkit.game_sides(games, snapshot.teams)
    return Games(
        day=games.DayNum.to_numpy(),
        winner=winner,
        loser=loser,
        home=mmkit.winner_at_home(games),
        margin=won - lost,
        points=won + lost,
        overtimes=games.NumOT.to_numpy(float),
        box=box.reshape(len(games), 2, len(BOX_COLUMNS)),
    )


def _keys(games: pd.DataFrame) -> pd.Index[int]:
    """Each game's day and teams as one number."""
    day, winner, loser = (
        games[name].to_numpy(np.int64) for name in ("DayNum", "WTeamID", "LTeamID")
    )
    keys: pd.Index[int] = pd.Index((day * ID_LIMIT + winner) * ID_LIMIT + loser)
    return keys
