"""What a team gains or loses by who is playing. Players' values are fitted to regular seasons."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

import mmkit

from .squads import GAME_SCORE, LAST_SEASON, NO_ATTENDANCE, REGULAR, TERMS, BoxScores, Squads
from .strength import preseason, read_season, strength
from .strength_model import CONSTANTS, HOME_POINTS, Constants, Floats, measure, soften

SEASON_GAMES = 30
NOTABLE = 0.5  # points; the cost of a cheaper absence is too unsure to state
# Each coefficient is pulled toward zero as if by this many games. Single counts only refine the
# game score, so they are pulled harder.
PENALTIES = np.array([30_000 if term in GAME_SCORE else 1_000 for term in TERMS])
LEAST_PENALTY = 1e-6  # for a term that has always been zero


@dataclass(frozen=True)
class RunningRidge:
    """A ridge regression of the rating's surprises on TERMS, kept as sums over teams' games."""

    games: int = 0
    products: Floats | float = 0.0
    """Of each pair among the terms and, last, the surprise."""

    def plus(self, terms: Floats, surprises: Floats) -> RunningRidge:
        """With some more games."""
        rows = np.column_stack([terms, surprises])
        products = np.einsum("gi,gj->ij", rows, rows)
        return RunningRidge(self.games + len(rows), self.products + products)

    def fit(self) -> Floats:
        """The points that a unit of each term is worth."""
        products = np.asarray(self.products)
        normal = products[:-1, :-1]
        with_surprises = products[:-1, -1]
        # One game adds a term's mean square to the diagonal.
        penalties = PENALTIES * normal.diagonal() / max(self.games, 1) + LEAST_PENALTY
        return np.asarray(np.linalg.solve(normal + np.diag(penalties), with_surprises), float)


@dataclass(frozen=True)
class Lineups:
    """A season's players as of a snapshot."""

    teams: pd.Index[int]
    roster: pd.DataFrame
    """TeamID, PlayerID and Name, with the Row and Place of the player in the arrays of `squads`."""
    squads: Squads
    regression: RunningRidge
    """Over this season and the earlier ones."""

    def points(self, chances: Floats) -> pd.Series[float]:
        """What each team is worth beyond its rating, given each player's chance of playing."""
        by_term = self.squads.terms(chances) * self.regression.fit()
        return pd.Series(by_term.sum(axis=1), self.teams)

    def gains(self, players: pd.DataFrame, chances: Floats, instead: Floats) -> pd.Series[float]:
        """For rows of the roster, the team's gain if only that player had the chance `instead`."""
        before = self.points(chances)
        gains = pd.Series(0.0, players.index)
        # One player of each team can be changed at a time, since teams are valued apart.
        number_in_team = players.groupby("Row").cumcount()
        for _, batch in players.groupby(number_in_team):
            changed = chances.copy()
            changed[batch.Row, batch.Place] = instead[batch.Row, batch.Place]
            by_team = self.points(changed) - before
            gains[batch.index] = by_team[batch.TeamID].to_numpy()
        return gains


class _Updates(NamedTuple):
    """By game number and team."""

    surprises: Floats
    """How far the game beat the rating before it."""
    weights: Floats
    """Of the game, in the rating after it."""


def lineup(snapshot: mmkit.Snapshot) -> pd.Series[float]:
    """Points to add to `strength`: the players now available against those who earned it."""
    players = snapshot.derive(lineups)
    if players is None:
        return pd.Series(dtype=float)
    if snapshot.field or snapshot.latest:  # no page shows a backtest's many weeks
        _name_absentees(snapshot, players)

    with_players = np.flatnonzero(players.squads.games.any(axis=1))
    points = players.points(players.squads.chances).iloc[with_players]
    return (points - points.mean()).reindex(players.teams, fill_value=0.0).rename("lineup")


def lineups(snapshot: mmkit.Snapshot) -> Lineups | None:
    """Follow the season's players up to the snapshot. None for a season without players."""
    rows = snapshot.table("players")
    if rows.empty:
        return None
    team_games = _team_games(snapshot)
    rows = rows.merge(team_games[["TeamID", "DayNum", "OpponentID", "Row", "GameNumber"]])
    if not rows.Minutes.any():
        return None

    rows["Place"] = rows.groupby("Row").PlayerID.rank(method="dense").astype(int) - 1
    roster = rows[["TeamID", "PlayerID", "Name", "Row", "Place"]]
    roster = roster.drop_duplicates(["Row", "Place"], keep="last").astype({"Name": str})

    expected, spread = preseason(snapshot)
    expected = expected - expected.mean()
    squads, regression = _start_of_season(snapshot, roster, expected)
    updates = _updates(team_games, expected, spread, CONSTANTS[snapshot.gender])

    boxes = _box_scores(rows, squads.minutes.shape, len(updates.weights))
    for box, surprises, weights in zip(boxes, updates.surprises, updates.weights, strict=True):
        # Whether a reserve plays depends on the margin, so only regulars' absences may explain it.
        present = np.where(squads.roles > REGULAR, box.minutes > 0, squads.chances)
        usable = box.whole & squads.games.any(axis=1)
        regression = regression.plus(squads.terms(present)[usable], surprises[usable])
        squads.add_game(box, weights)

    if not squads.games.any():
        return None
    return Lineups(snapshot.teams, roster, squads, regression)


def _team_games(snapshot: mmkit.Snapshot) -> pd.DataFrame:
    """Each game from both sides. Edge is the margin that a team of zero strength would expect."""
    games = read_season(snapshot).games
    margin = measure(games, CONSTANTS[snapshot.gender]).margin
    own = np.append(games.winner, games.loser)
    opponent = np.append(games.loser, games.winner)
    home = np.append(games.home, -games.home)

    rows = pd.DataFrame(
        {
            "DayNum": np.tile(games.day, 2),
            "TeamID": snapshot.teams[own],
            "OpponentID": snapshot.teams[opponent],
            "Row": own,
            "Margin": np.append(margin, -margin),
            "Edge": HOME_POINTS * home - strength(snapshot).to_numpy()[opponent],
        }
    )
    rows = rows.sort_values(["DayNum", "TeamID", "OpponentID"])
    return rows.assign(GameNumber=rows.groupby("Row").cumcount())


def _start_of_season(
    snapshot: mmkit.Snapshot, roster: pd.DataFrame, expected: Floats
) -> tuple[Squads, RunningRidge]:
    """All that earlier seasons taught, if the last one had players."""
    last_season = np.zeros((len(expected), roster.Place.max() + 1, len(LAST_SEASON)))
    previous = snapshot.previous
    before = previous.derive(lineups) if previous else None
    if previous is None or before is None:
        return Squads(last_season, NO_ATTENDANCE), RunningRidge()

    records = _records(before, strength(previous)).reindex(roster.PlayerID)
    # What counts is the step from the old team to the new.
    records["team's strength"] -= expected[roster.Row]
    team_was_unseen = ~roster.TeamID.isin(before.roster.TeamID).to_numpy()
    records.loc[team_was_unseen] = 0.0
    last_season[roster.Row, roster.Place] = records.fillna(0.0).to_numpy()
    return Squads(last_season, before.squads.attendance), before.regression


def _records(players: Lineups, ratings: pd.Series[float]) -> pd.DataFrame:
    """LAST_SEASON by PlayerID. One who had two teams keeps the record with the larger share."""
    roster = players.roster
    by_place = players.squads.for_next_season(np.asarray(ratings, float))
    records = pd.DataFrame(by_place[roster.Row, roster.Place], roster.PlayerID, LAST_SEASON)
    records = records[records.share > 0].sort_values("share", kind="stable")
    return records.groupby("PlayerID").last()


def _updates(
    team_games: pd.DataFrame, expected: Floats, spread: float, constants: Constants
) -> _Updates:
    """`strength` for one team at a time: a Kalman filter that takes opponents' ratings as known."""
    shape = (team_games.GameNumber.max() + 1, len(expected))

    def by_number_and_team(values: pd.Series[float] | float) -> Floats:
        table = np.zeros(shape)
        table[team_games.GameNumber, team_games.Row] = values
        return table

    margins = by_number_and_team(team_games.Margin)
    edges = by_number_and_team(team_games.Edge)
    playing = by_number_and_team(1)

    updates = _Updates(np.zeros(shape), np.zeros(shape))
    rating = expected
    variance = spread**2  # in units of a game's noise, whose own is therefore 1
    for number, margin in enumerate(margins):
        variance += constants.drift**2 / SEASON_GAMES
        weight = variance / (variance + 1)
        surprise = margin - soften(rating + edges[number], constants)
        updates.surprises[number] = surprise
        updates.weights[number] = np.where(playing[number], weight, 0)

        rating = rating + weight * surprise
        variance *= 1 - weight
    return updates


def _box_scores(rows: pd.DataFrame, shape: tuple[int, ...], games: int) -> Iterator[BoxScores]:
    """Every team's first game, then every team's second, and so on."""
    minutes = rows.Minutes.to_numpy(float)
    counts = rows[list(GAME_SCORE)].to_numpy()
    average_a_minute = counts.sum(axis=0) / minutes.sum()
    numbers = rows.GameNumber.to_numpy()
    teams = rows.Row.to_numpy()
    places = rows.Place.to_numpy()

    for number in range(games):
        now = np.flatnonzero(numbers == number)
        box = BoxScores(np.zeros(shape), np.zeros((*shape, len(GAME_SCORE))))
        players = (teams[now], places[now])
        average_counts = np.outer(minutes[now], average_a_minute)
        box.minutes[players] = minutes[now]
        box.counts[players] = counts[now] - average_counts
        yield box


def _name_absentees(snapshot: mmkit.Snapshot, players: Lineups) -> None:
    squads = players.squads
    roster = players.roster
    roster = roster.assign(Missed=squads.missed[roster.Row, roster.Place])
    is_regular = squads.roles[roster.Row, roster.Place] > REGULAR
    absent = roster[(roster.Missed > 0) & is_regular]

    # The cost is against being there as often as in the games that the rating rests on.
    absent = absent.assign(Cost=players.gains(absent, squads.chances, squads.presence.mean))
    for player in absent.sort_values("Cost", ascending=False).to_dict("records"):
        games = "game" if player["Missed"] == 1 else f"{player['Missed']} games"
        cost = f"{player['Cost']:.1f} points" if player["Cost"] >= NOTABLE else "little"
        news = f"{player['Name']} missed the last {games}, which costs {cost}."
        mmkit.team_news(player["TeamID"], news)
