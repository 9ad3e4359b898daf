"""The state-space model behind `strength`: what a game says, and what best explains a season.

docs/methods/rating.md describes it. `default` rests on this, and old entries must reproduce byte
for byte, so a change may move a rating by no more than rounding does.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

import mmkit

Floats = NDArray[np.float64]
Integers = NDArray[np.intp]

BOX_COLUMNS = ("FGM", "FGA", "FGM3", "FGA3", "FTM", "FTA", "OR", "TO", "Ast", "Stl", "Blk")
OVERTIMES_IN_A_GAME = 8  # five minutes each, in forty
STEP_DAYS = 11
STEPS = 13  # the last one starts on Selection Sunday
HOME_POINTS = 3.3
HOME_SPREAD = 0.055  # of the error in that, as a share of one game's noise
SHOOTING_PRIOR_GAMES = 8  # of average shooting, added to each team's own
LINEARISATIONS = 2  # of the softening: at the prior, and then at the first answer
TOLERANCE = 0.01  # points a game that the solver may leave unexplained


@dataclass(frozen=True)
class Constants:
    """The men's values, from benchmarks/derive_strength.py. The manual says what they mean."""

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
    "women": Constants(
        spread=0.51, drift=0.35, carry_over=1.04, conference=-0.01, newcomer=-8.1, win_bonus=0.67
    ),
}


class GameArrays(NamedTuple):
    """A season's games. Teams are positions in the season's list of teams."""

    day: Integers
    winner: Integers
    loser: Integers
    home: Floats
    """1 if the winner was at home, -1 if the loser was, and otherwise 0."""
    margin: Floats
    points: Floats
    """Of both teams."""
    overtimes: Floats
    box: NDArray[np.float32]
    """By game, side (winner first) and BOX_COLUMNS; zeros for a game without a box score."""

    def per_team(self, values: Floats, teams: int) -> Floats:
        """Each team's sum of `values` over its games."""
        in_wins = np.bincount(self.winner, values, teams)
        in_losses = np.bincount(self.loser, values, teams)
        return (in_wins + in_losses).astype(float)


class Measurements(NamedTuple):
    """What each game says, in points."""

    margin: Floats
    """That the winner deserved, softened."""
    shooting: Floats
    """Of both teams, above the league's rates."""


def rate(games: GameArrays, prior: Floats, constants: Constants) -> Floats:
    """Each team's strength on Selection Sunday, given its expected strength before the season."""
    margin, shooting = measure(games, constants)
    return smooth(games, margin, prior, constants) + shooting_credit(games, shooting, len(prior))


def measure(games: GameArrays, constants: Constants) -> Measurements:
    """Take luck and pace out of each margin, and add what the box score shows."""
    # Each count is an array with a row for the winners and one for the losers.
    box = dict(zip(BOX_COLUMNS, np.ascontiguousarray(games.box.T, float), strict=True))
    threes = 3 * _above_rate(box["FGM3"], box["FGA3"])
    twos = 2 * _above_rate(box["FGM"] - box["FGM3"], box["FGA"] - box["FGA3"])
    free_throws = _above_rate(box["FTM"], box["FTA"])

    winners_merit, losers_merit = (
        constants.three_luck * threes
        + constants.free_throw_luck * free_throws
        + constants.offensive_rebounds * box["OR"]
        + constants.assists * box["Ast"]
        + constants.steals * box["Stl"]
        + constants.blocks * box["Blk"]
        + constants.three_attempts * box["FGA3"]
        + constants.free_throw_attempts * box["FTA"]
    )
    margin = games.margin / _pace(games, box) ** constants.pace + winners_merit - losers_merit
    win_bonus = constants.win_bonus * (games.overtimes == 0)

    shooting = (
        constants.own_threes * threes
        + constants.own_twos * twos
        + constants.own_free_throws * free_throws
    )
    return Measurements(soften(margin, constants) + win_bonus, shooting.sum(axis=0))


def soften(margin: Floats, constants: Constants) -> Floats:
    """Close margins stay as they are, and routs count for less."""
    return constants.softening * np.arcsinh(margin / constants.softening)


def shooting_credit(games: GameArrays, shooting: Floats, teams: int) -> Floats:
    """Shooting luck is taken off both teams alike, yet it is more the shooter's doing."""
    played = games.per_team(np.ones(len(shooting)), teams)
    return games.per_team(shooting, teams) / (played + SHOOTING_PRIOR_GAMES)


def smooth(games: GameArrays, margin: Floats, prior: Floats, constants: Constants) -> Floats:
    """Where each team's random walk most likely ends, if a margin is the softened gap plus noise.

    This is a Kalman smoother's answer. The unknowns are how hard each game pulls its two teams
    apart, which needs no covariance matrix, so the cost is linear in games.
    """
    walks = _RandomWalks(games, len(prior), constants)
    expected = prior[games.winner] - prior[games.loser] + HOME_POINTS * games.home

    pulls = np.zeros(len(margin))
    for _ in range(LINEARISATIONS):
        # Gauss-Newton. The softening's slope at `gap` is 1 / sqrt(noise), so undoing it
        # stretches a game's error by sqrt(noise).
        gap = expected + walks.gaps(pulls)
        noise = 1 + (gap / constants.softening) ** 2
        surprise = gap + (margin - soften(gap, constants)) * np.sqrt(noise) - expected
        pulls = walks.solve(surprise, noise, start=pulls)

    on_the_last_step: Floats = walks.moves(pulls)[-1]
    return prior + on_the_last_step


class _RandomWalks:
    """How teams' strengths leave their priors when games pull on them."""

    def __init__(self, games: GameArrays, teams: int, constants: Constants) -> None:
        self.teams = teams
        self.home = games.home

        # Each side's cell in a table with a row for each step, read row by row.
        step = np.minimum(games.day // STEP_DAYS, STEPS - 1)
        self.winner = step * teams + games.winner
        self.loser = step * teams + games.loser

        # The first step is the prior's own error, and the others share the season's drift.
        # A walk's places at two steps have in common all its moves up to the earlier one.
        steps_in_common = np.minimum.outer(np.arange(STEPS), np.arange(STEPS))
        self.covariance = constants.spread**2 + constants.drift**2 * steps_in_common / (STEPS - 1)

    def moves(self, pulls: Floats) -> Floats:
        """By step and team, how far the strength is from its prior."""
        cells = STEPS * self.teams
        net = np.bincount(self.winner, pulls, cells) - np.bincount(self.loser, pulls, cells)
        return self.covariance @ net.reshape(STEPS, self.teams)

    def gaps(self, pulls: Floats) -> Floats:
        """How much each game's expected margin changes. Games pull on home advantage too."""
        moves = self.moves(pulls).ravel()
        home_move = HOME_SPREAD**2 * (self.home @ pulls)
        between_teams: Floats = moves[self.winner] - moves[self.loser]
        return between_teams + self.home * home_move

    def solve(self, surprise: Floats, noise: Floats, start: Floats) -> Floats:
        """The pulls for which the gaps and the games' own noise add up to each surprise.

        This is the method of conjugate gradients. benchmarks/libraries.py times SciPy's.
        """
        pulls = start
        unexplained = surprise - (self.gaps(pulls) + noise * pulls)
        direction = unexplained
        squares = unexplained @ unexplained
        while squares > TOLERANCE**2 * len(surprise):
            effect = self.gaps(direction) + noise * direction
            distance = squares / (direction @ effect)
            pulls = pulls + distance * direction
            unexplained = unexplained - distance * effect

            earlier_squares = squares
            squares = unexplained @ unexplained
            direction = unexplained + squares / earlier_squares * direction
        return pulls


def _above_rate(made: Floats, tried: Floats) -> Floats:
    """Shots made, beyond those that the league's rate would give."""
    return made - tried * float(made.sum() / max(tried.sum(), 1))


def _pace(games: GameArrays, box: dict[str, Floats]) -> Floats:
    """Possessions a minute, or points where there is no box score, against the league's."""
    length = 1 + games.overtimes / OVERTIMES_IN_A_GAME
    possessions = mmkit.possessions(box).sum(axis=0)
    by_possessions = _relative(possessions / length)
    by_points = _relative(games.points / length)
    pace = np.where(possessions > 0, by_possessions, by_points)
    return pace.clip(0.5, 2)  # beyond that, the box score is wrong


def _relative(values: Floats) -> Floats:
    """As a share of the mean, where zero stands for unknown."""
    return values * float(np.count_nonzero(values) / max(values.sum(), 1))
