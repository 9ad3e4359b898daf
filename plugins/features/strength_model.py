"""The state-space model behind `strength`: what a game says, and the strengths that best explain a season."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

import mmkit

Floats = NDArray[np.float64]
Integers = NDArray[np.intp]

BOX_COLUMNS = ("FGM", "FGA", "FGM3", "FGA3", "FTM", "FTA", "OR", "TO", "Ast", "Stl", "Blk")
STEP_DAYS = 11
STEPS = 13  # the last one starts on Selection Sunday
HOME_POINTS = 3.3
HOME_SPREAD = 0.055
SHOOTING_PRIOR_GAMES = 8
TOLERANCE = 0.01  # points a game that the solver may leave unexplained


@dataclass(frozen=True)
class Constants:
    """The men's values, from benchmarks/derive_strength.py. docs/rating.md says what each one means."""

    spread: float = 0.42
    drift: float = 0.28
    carry_over: float = 0.83
    conference: float = 0.17
    newcomer: float = -10.3
    new_coach: float = -0.77
    new_coach_reversion: float = 0.08
    win_bonus: float = 2.16
    last_season: float = 0.75
    average_update: float = 0.2
    softening: float = 54.0
    pace: float = 0.49
    three_luck: float = -0.45
    free_throw_luck: float = -0.3
    offensive_rebounds: float = 0.19
    assists: float = 0.2
    steals: float = 0.11
    blocks: float = 0.24
    three_attempts: float = 0.04
    free_throw_attempts: float = 0.06
    own_threes: float = 0.18
    own_free_throws: float = 0.37
    own_twos: float = 0.09


CONSTANTS = {
    "men": Constants(),
    "women": replace(
        Constants(),
        spread=0.51,
        drift=0.35,
        carry_over=1.04,
        conference=-0.01,
        newcomer=-8.1,
        win_bonus=0.67,
    ),
}


class Games(NamedTuple):
    """Arrays with a row per game. Teams are positions in the season's list of teams."""

    day: Integers
    winner: Integers
    loser: Integers
    home: Floats
    margin: Floats
    points: Floats
    overtimes: Floats
    box: Floats
    """By game, side (winner first) and BOX_COLUMNS; zeros for a game without a box score."""

    def per_team(self, values: Floats, teams: int) -> Floats:
        """Each team's sum of `values` over its games."""
        won, lost = np.bincount(self.winner, values, teams), np.bincount(self.loser, values, teams)
        return (won + lost).astype(float)


def rate(games: Games, prior: Floats, constants: Constants) -> Floats:
    """Each team's strength on Selection Sunday, given its expected strength before the season."""
    margin, shooting = measure(games, constants)
    return smooth(games, margin, prior, constants) + credit(games, shooting, len(prior))


def credit(games: Games, shooting: Floats, teams: int) -> Floats:
    """Shooting luck is taken off both teams alike, yet the shooter owns more of it than the defence does."""
    played = games.per_team(np.ones(len(shooting)), teams)
    return games.per_team(shooting, teams) / (played + SHOOTING_PRIOR_GAMES)


def measure(games: Games, c: Constants) -> tuple[Floats, Floats]:
    """Per game: the margin that the winner deserved, and both teams' shooting above the league's rates."""
    box = dict(zip(BOX_COLUMNS, np.ascontiguousarray(games.box.T), strict=True))
    threes = 3 * _above_rate(box["FGM3"], box["FGA3"])
    twos = 2 * _above_rate(box["FGM"] - box["FGM3"], box["FGA"] - box["FGA3"])
    free_throws = _above_rate(box["FTM"], box["FTA"])
    merit = (
        c.three_luck * threes
        + c.free_throw_luck * free_throws
        + c.offensive_rebounds * box["OR"]
        + c.assists * box["Ast"]
        + c.steals * box["Stl"]
        + c.blocks * box["Blk"]
        + c.three_attempts * box["FGA3"]
        + c.free_throw_attempts * box["FTA"]
    )
    shooting = c.own_threes * threes + c.own_twos * twos + c.own_free_throws * free_throws

    length = 1 + games.overtimes / 8
    possessions = mmkit.possessions(box).sum(axis=0)
    pace = np.where(
        possessions > 0, _relative(possessions / length), _relative(games.points / length)
    )
    margin = games.margin / pace.clip(0.5, 2) ** c.pace + merit[0] - merit[1]
    return soften(margin, c) + c.win_bonus * (games.overtimes == 0), shooting.sum(axis=0)


def smooth(games: Games, margin: Floats, prior: Floats, c: Constants) -> Floats:
    """Where each team's random walk most likely ends, if a margin is the softened gap plus unit noise.

    This is a Kalman smoother's answer, found without its covariance matrix, so the cost is linear in games.
    """
    teams = len(prior)
    step = np.minimum(games.day // STEP_DAYS, STEPS - 1)
    winner, loser = step * teams + games.winner, step * teams + games.loser
    variances = np.append(c.spread**2, np.full(STEPS - 1, c.drift**2 / (STEPS - 1)))[:, None]

    def walks(pull: Floats) -> Floats:
        """How far every team moves from its prior at every step, when each game pulls by `pull`."""
        net = np.bincount(winner, pull, STEPS * teams) - np.bincount(loser, pull, STEPS * teams)
        from_here_on = net.reshape(STEPS, teams)[::-1].cumsum(axis=0)[::-1]
        return np.cumsum(variances * from_here_on, axis=0)

    def gaps(pull: Floats) -> Floats:
        moved = walks(pull).ravel()
        home = HOME_SPREAD**2 * (games.home @ pull)
        difference: Floats = moved[winner] - moved[loser]
        return difference + games.home * home

    expected = prior[games.winner] - prior[games.loser] + HOME_POINTS * games.home
    pull = np.zeros(len(margin))
    for _ in range(
        2
    ):  # Gauss-Newton: softening is linearised at the prior, then at the first answer
        gap = expected + gaps(pull)
        noise = 1 + (gap / c.softening) ** 2
        surprise = gap + (margin - soften(gap, c)) * np.sqrt(noise) - expected
        pull = _solve(gaps, noise, surprise, pull)
    final: Floats = walks(pull)[-1]
    return prior + final


def _solve(
    covariance: Callable[[Floats], Floats], noise: Floats, target: Floats, start: Floats
) -> Floats:
    """The x for which `covariance(x) + noise * x = target`."""
    from scipy.sparse.linalg import LinearOperator, cg

    system = LinearOperator((len(start),) * 2, lambda x: covariance(x) + noise * x, dtype=float)
    return np.asarray(cg(system, target, start, rtol=0, atol=TOLERANCE * len(start) ** 0.5)[0])


def soften(margin: Floats, c: Constants) -> Floats:
    return c.softening * np.arcsinh(margin / c.softening)


def _above_rate(made: Floats, tried: Floats) -> Floats:
    return made - tried * float(made.sum() / max(tried.sum(), 1))


def _relative(values: Floats) -> Floats:
    """As a share of the mean, where zero stands for unknown."""
    return values * float(np.count_nonzero(values) / max(values.sum(), 1))
