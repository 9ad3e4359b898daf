"""What a team gains or loses by who is playing, with players' values fitted to regular-season margins."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

import mmkit

from .squads import GAME_SCORE, LAST_SEASON, NO_ATTENDANCE, REGULAR, TERMS, Box, Squads
from .strength import expectation, read_season, strength
from .strength_model import CONSTANTS, HOME_POINTS, Constants, Floats, measure, soften

SEASON_GAMES = 30
NOTABLE = 0.5  # points; a cheaper absence is counted but not named
# Each coefficient is pulled toward zero as if by this many games. Single counts only refine the game score.
PENALTIES = np.array([30_000 if term in GAME_SCORE else 1_000 for term in TERMS])


@dataclass(frozen=True)
class Evidence:
    """Sums over teams' games for a ridge regression of the rating's surprises on TERMS."""

    games: int = 0
    products: Floats | float = 0.0
    """Of each pair among the terms and, last, the surprise."""

    def plus(self, terms: Floats, surprises: Floats) -> Evidence:
        both = np.column_stack([terms, surprises])
        return Evidence(self.games + len(both), self.products + np.einsum("gi,gj->ij", both, both))

    def fit(self) -> Floats:
        products = np.asarray(self.products)
        normal = products[:-1, :-1]
        penalties = PENALTIES * normal.diagonal() / max(self.games, 1) + 1e-6
        return np.asarray(np.linalg.solve(normal + np.diag(penalties), products[:-1, -1]), float)


@dataclass(frozen=True)
class Lineups:
    """A season's players as of a snapshot."""

    teams: pd.Index[int]
    roster: pd.DataFrame
    """TeamID, PlayerID and Name, with the Row and Place of the player in the arrays of `squads`."""
    squads: Squads
    evidence: Evidence
    """From this season and the earlier ones."""

    def points(self, chances: Floats) -> pd.Series[float]:
        """What each team is worth beyond its rating, given each player's chance of playing."""
        return pd.Series((self.squads.terms(chances) * self.evidence.fit()).sum(axis=1), self.teams)

    def gains(self, players: pd.DataFrame, chances: Floats, instead: Floats) -> pd.Series[float]:
        """For some rows of the roster, what the team gains if only that player has the chance in `instead`."""
        gains, before = pd.Series(0.0, players.index), self.points(chances)
        for _, some in players.groupby(
            players.groupby("Row").cumcount()
        ):  # one of each team at a time
            changed, at = chances.copy(), (some.Row, some.Place)
            changed[at] = instead[at]
            gains[some.index] = (self.points(changed) - before)[some.TeamID].to_numpy()
        return gains


def lineup(snapshot: mmkit.Snapshot) -> pd.Series[float]:
    """Points to add to `strength`: the players now available against those who earned the rating."""
    found = snapshot.derive(lineups)
    if found is None:
        return pd.Series(dtype=float)
    if snapshot.field:
        _name_absentees(snapshot, found, snapshot.field)
    points = found.points(found.squads.chances).iloc[np.flatnonzero(found.squads.games.any(axis=1))]
    return (points - points.mean()).reindex(found.teams, fill_value=0.0).rename("lineup")


def _name_absentees(snapshot: mmkit.Snapshot, found: Lineups, field: mmkit.Field) -> None:
    squads, at = found.squads, (found.roster.Row, found.roster.Place)
    absent = found.roster.assign(Missed=squads.missed[at])
    absent = absent[
        absent.TeamID.isin(field.teams) & (absent.Missed > 0) & (squads.roles[at] > REGULAR)
    ]
    absent = absent.assign(Cost=found.gains(absent, squads.chances, squads.presence.mean))
    notable = absent[absent.Cost >= NOTABLE].merge(snapshot.table("teams"))
    named = [
        f"{row['Name']} of {row.TeamName} (games missed: {row.Missed}) costs {row.Cost:.1f}"
        for _, row in notable.sort_values("Cost", ascending=False).iterrows()
    ]
    if named:
        who = f"{snapshot.gender.title()} {snapshot.season}"
        mmkit.notice(f"{who}: absences that `lineup` counts, in points. {'; '.join(named)}.")


def lineups(snapshot: mmkit.Snapshot) -> Lineups | None:
    """None for a season without players."""
    rows = snapshot.table("players")
    if rows.empty:
        return None
    sides = _sides(snapshot)
    rows = rows.merge(sides[["TeamID", "DayNum", "OpponentID", "Row", "Turn"]])
    if not rows.Minutes.any():
        return None
    rows["Place"] = rows.groupby("Row").PlayerID.rank(method="dense").astype(int) - 1
    roster = rows[["TeamID", "PlayerID", "Name", "Row", "Place"]]
    roster = roster.drop_duplicates(["Row", "Place"], keep="last").astype({"Name": str})

    expected, spread = expectation(snapshot)
    expected = expected - expected.mean()
    last_season = np.zeros((len(expected), roster.Place.max() + 1, len(LAST_SEASON)))
    attendance, evidence = NO_ATTENDANCE, Evidence()
    if (previous := snapshot.previous) and (before := previous.derive(lineups)):
        last_season[roster.Row, roster.Place] = _carried(before, previous, roster, expected)
        attendance, evidence = before.squads.attendance, before.evidence
    squads = Squads(last_season, attendance)

    surprises, weights = _ratings(sides, expected, spread, CONSTANTS[snapshot.gender])
    for turn, box in enumerate(_boxes(rows, squads.minutes.shape, len(weights))):
        # Whether a reserve plays depends on the margin, so only regulars' absences may explain it.
        terms = squads.terms(np.where(squads.roles > REGULAR, box.minutes > 0, squads.chances))
        telling = box.whole & squads.games.any(axis=1)
        evidence = evidence.plus(terms[telling], surprises[turn, telling])
        squads.watch(box, weights[turn])
    return Lineups(snapshot.teams, roster, squads, evidence) if squads.games.any() else None


def _ratings(
    sides: pd.DataFrame, expected: Floats, spread: float, c: Constants
) -> tuple[Floats, Floats]:
    """By turn and team, how far a game beat the rating before it, and the game's weight in the next rating.

    This is `strength` for one team at a time: a Kalman filter that takes the opponents' ratings as known.
    """
    margins, edges, playing = np.zeros((3, sides.Turn.max() + 1, len(expected)))
    at = sides.Turn, sides.Row
    margins[at], edges[at], playing[at] = sides.Margin, sides.Edge, 1
    rating, variance = expected, spread**2
    surprises, weights = np.zeros((2, *margins.shape))
    for turn, margin in enumerate(margins):
        variance += c.drift**2 / SEASON_GAMES
        weight = variance / (variance + 1)
        surprises[turn] = margin - soften(rating + edges[turn], c)
        weights[turn] = np.where(playing[turn], weight, 0)
        rating, variance = rating + weight * surprises[turn], variance * (1 - weight)
    return surprises, weights


def _sides(snapshot: mmkit.Snapshot) -> pd.DataFrame:
    """Each game from both sides. Turn counts the team's games, and Edge is its court's less its opponent."""
    games, teams = snapshot.derive(read_season).games, snapshot.teams
    margin, _ = measure(games, CONSTANTS[snapshot.gender])
    own, other = np.append(games.winner, games.loser), np.append(games.loser, games.winner)
    sides = pd.DataFrame(
        {
            "DayNum": np.tile(games.day, 2),
            "TeamID": teams[own],
            "OpponentID": teams[other],
            "Row": own,
            "Margin": np.append(margin, -margin),
            "Edge": HOME_POINTS * np.append(games.home, -games.home)
            - strength(snapshot).to_numpy()[other],
        }
    ).sort_values(["DayNum", "TeamID", "OpponentID"])
    return sides.assign(Turn=sides.groupby("Row").cumcount())


def _carried(
    before: Lineups, previous: mmkit.Snapshot, roster: pd.DataFrame, expected: Floats
) -> Floats:
    """LAST_SEASON for each player, wherever it was spent. Zeros for newcomers, and for teams not seen then."""
    summary = before.squads.summary(np.asarray(strength(previous), float))
    past = pd.DataFrame(
        summary[before.roster.Row, before.roster.Place], before.roster.PlayerID, LAST_SEASON
    )
    past = past[past.share > 0].sort_values("share", kind="stable").groupby("PlayerID").last()
    past = past.reindex(roster.PlayerID)
    past["team's strength"] -= expected[roster.Row]
    past.loc[~roster.TeamID.isin(before.roster.TeamID).to_numpy()] = 0.0
    return past.fillna(0.0).to_numpy()


def _boxes(rows: pd.DataFrame, shape: tuple[int, ...], turns: int) -> Iterator[Box]:
    """Every team's first game, then every team's second, and so on."""
    minutes, counts = rows.Minutes.to_numpy(float), rows[list(GAME_SCORE)].to_numpy()
    average = counts.sum(axis=0) / minutes.sum()
    turn, row, place = (rows[column].to_numpy() for column in ("Turn", "Row", "Place"))
    for each in range(turns):
        now = np.flatnonzero(turn == each)
        box = Box(np.zeros(shape), np.zeros((*shape, len(GAME_SCORE))))
        box.minutes[row[now], place[now]] = minutes[now]
        box.counts[row[now], place[now]] = counts[now] - np.outer(minutes[now], average)
        yield box
