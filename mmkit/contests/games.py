"""The games that a Kaggle competition scores, in one tournament or in two.

An *outcome* is one team beating another. The outcomes of a competition are numbered, so that a
forecast is one array of their chances, and a played tournament is a row of their numbers.
"""

from __future__ import annotations

import copy
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mmkit.brackets.bracket import only_one
from mmkit.brackets.results import known_results
from mmkit.brackets.tree import Tree, Winners
from mmkit.data.conventions import Gender, parse_genders
from mmkit.data.dataset import Dataset
from mmkit.data.field import PLAY_IN
from mmkit.data.forecast import Floats, Forecast
from mmkit.data.league import League
from mmkit.data.metrics import LOSSES
from mmkit.kaggle.competitions import competition
from mmkit.notes import notice, warn

Outcomes = NDArray[np.int32]
"""A row of outcomes' numbers for each simulated tournament."""


def scored_games(
    forecast: Forecast, data: Dataset, season: int | None, gender: str | None, play_ins: bool
) -> ScoredGames:
    """The games of one competition that the forecast is for: by default, all that Kaggle scored."""
    wanted = forecast.seasons if season is None else [season]
    season = only_one(forecast, "season", forecast.seasons, wanted)
    genders = _genders(forecast, season, gender)

    rules = competition(season)
    if not rules.separate and len(genders) < len(rules.genders):
        warn(
            f"Kaggle scores both genders together in {season}. "
            f"These chances are for a {genders[0]}'s contest."
        )
    if rules.format == "brackets":
        notice(
            f"Kaggle scored portfolios of brackets in {season}. "
            "This contest scores games, as in other years."
        )
    return ScoredGames([data[own] for own in genders], season, play_ins)


class ScoredGames:
    """Every outcome that a competition's tournaments may have.

    Attributes
    ----------
    teams : ndarray
        The TeamIDs of each field in turn. Elsewhere a team is its position here.
    names : list of str
        By team.
    tournament : ndarray
        By team, its position in `leagues` and `trees`.
    winner, loser : ndarray
        By outcome, the two teams.
    opposite : ndarray
        By outcome, the other outcome of the same game.
    rounds : ndarray
        By outcome, the round in which it can happen.
    scored : ndarray
        By outcome, whether it counts.
    coin_flips : ndarray
        A forecast of 0.5 for every outcome.
    given : ndarray
        By outcome, 1 or 0 if everybody knows its game's result before entering; otherwise 0.5.
    size : int
        The number of outcomes. A team has one against itself, which never happens.
    """

    def __init__(self, leagues: Sequence[League], season: int, play_ins: bool = False) -> None:
        self.leagues = leagues
        self.season = season
        self.trees = [Tree(league.require_field(season)) for league in leagues]

        fields = [tree.field.teams for tree in self.trees]
        self.teams = np.concatenate(fields)
        self.names = list(_names(leagues, season))
        self.tournament = np.repeat(np.arange(len(fields)), [len(teams) for teams in fields])

        same_tournament = self.tournament[:, None] == self.tournament
        self.winner, self.loser = np.nonzero(same_tournament)
        self.size = len(self.winner)
        self._numbers = np.full(same_tournament.shape, -1, np.int32)  # by winner and loser
        self._numbers[same_tournament] = np.arange(self.size)
        self.opposite = self._numbers[self.loser, self.winner]

        self.rounds = _by_outcome(tree.rounds for tree in self.trees)
        self.scored = self.rounds >= (PLAY_IN if play_ins else PLAY_IN + 1)
        self.coin_flips = np.full(self.size, 0.5)
        self.given = self.coin_flips

    @property
    def genders(self) -> tuple[Gender, ...]:
        """One for each tournament."""
        return tuple(league.gender for league in self.leagues)

    @property
    def simulated(self) -> bool:
        """Whether these are the simulated league's tournaments."""
        return self.leagues[0].simulated

    @property
    def title(self) -> str:
        """Such as "Men's and women's 2026"."""
        whose = " and ".join(f"{gender}'s" for gender in self.genders)
        return f"{whose.capitalize()} {self.season}"

    @property
    def count(self) -> int:
        """How many games are scored."""
        meetings = self.meetings(self.coin_flips)[self.scored]
        return round(float(meetings.sum()) / 2)  # a game has two outcomes

    def without(self, outcomes: NDArray[np.bool_]) -> ScoredGames:
        """A copy in which the games that have these outcomes are not scored."""
        fewer = copy.copy(self)
        fewer.scored = self.scored & ~(outcomes | outcomes[self.opposite])
        return fewer

    def after(self, winners: Mapping[Gender, Winners]) -> ScoredGames:
        """A copy in which these games are `given`, and games that they rule out are not scored."""
        later = copy.copy(self)
        later.given = self._with_winners([winners.get(gender, {}) for gender in self.genders])
        later.scored = self.scored & (later.meetings(self.coin_flips) > 0)
        return later

    def knowing(self, chances: Floats) -> Floats:
        """The chances, with the `given` games certain."""
        return np.where(self.given == 0.5, chances, self.given)

    def chances(self, forecast: Forecast) -> Floats:
        """A forecast's chance of each outcome, should its teams meet."""
        return _by_outcome(tree.matrix(forecast, self.season) for tree in self.trees)

    def settled(self) -> Floats:
        """1 or 0 for each outcome that the data's results have settled, and 0.5 for the rest."""
        return self._with_winners([known_results(league, self.season) for league in self.leagues])

    def listed(self) -> NDArray[np.int32]:
        """The outcomes that the data has a row for. A win by forfeit has none."""
        rows = pd.concat([league.table("tourney_games", self.season) for league in self.leagues])
        teams = pd.Index(self.teams)
        winners = teams.get_indexer(pd.Index(rows.WTeamID))
        losers = teams.get_indexer(pd.Index(rows.LTeamID))
        return self._numbers[winners, losers]

    def certain(self, chances: Floats, outcome: int) -> Floats:
        """A copy of `chances` in which this outcome is certain."""
        changed = chances.copy()
        changed[outcome] = 1
        changed[self.opposite[outcome]] = 0
        return changed

    def gaps(self, strengths: Floats) -> Floats:
        """By outcome, the winner's strength less the loser's."""
        return np.asarray(strengths[self.winner] - strengths[self.loser])

    def matrices(self, chances: Floats) -> Iterator[tuple[Tree, Floats]]:
        """Each tournament's tree, and its part of `chances` as a matrix by winner and loser."""
        chances = self.knowing(chances)
        start = 0
        for tree in self.trees:
            teams = len(tree.field.teams)
            stop = start + teams * teams
            yield tree, chances[start:stop].reshape(teams, teams)
            start = stop

    def advancement(self, chances: Floats) -> Floats:
        """The exact chance of being alive, by round and team. Row 0 is after the opening games."""
        return np.hstack([tree.advancement(matrix) for tree, matrix in self.matrices(chances)])

    def meetings(self, chances: Floats) -> Floats:
        """By outcome, the exact chance that its teams play each other."""
        return _by_outcome(tree.meetings(matrix) for tree, matrix in self.matrices(chances))

    def upcoming(self, settled: Floats) -> NDArray[np.intp]:
        """One outcome of each scored game that is not `settled`, but whose teams are."""
        open_games = self.scored & (settled == 0.5) & (self.meetings(settled) == 1)
        return np.flatnonzero(open_games & (self.winner < self.loser))

    def closest_games(self, chances: Floats) -> NDArray[np.intp]:
        """One outcome of each first-round game whose teams are known, the closest game first."""
        known = self.upcoming(self.coin_flips)
        first_round = known[self.rounds[known] == 1]
        from_even = np.abs(chances[first_round] - 0.5)
        return np.asarray(first_round[np.argsort(from_even, kind="stable")])

    def expected_score(self, metric: str, entry: Floats, truth: Floats) -> float:
        """An entry's exact expected score, if the games follow the chances in `truth`."""
        happens = np.where(self.scored, self.meetings(truth), 0) * truth
        return float(np.average(LOSSES[metric](entry, True), weights=happens))

    def play(self, chances: Floats, count: int, random: np.random.Generator) -> Outcomes:
        """Play the competition `count` times, and give the outcomes of its scored games."""
        columns = []
        for tournament, (tree, matrix) in enumerate(self.matrices(chances)):
            own_teams = self.tournament == tournament
            numbers = self._numbers[np.ix_(own_teams, own_teams)]
            for _, winners, losers in tree.play(matrix, count, random):
                outcomes = numbers[winners, losers]
                if self.scored[outcomes[0]]:  # a slot is scored in every tournament or in none
                    columns.append(outcomes)
        return np.column_stack(columns)

    def _with_winners(self, by_tournament: Sequence[Winners]) -> Floats:
        pairs = zip(self.trees, by_tournament, strict=True)
        return _by_outcome(tree.given(tree.coin_flips, winners) for tree, winners in pairs)


def indicator(outcomes: Outcomes, size: int) -> Any:
    """A sparse matrix, by tournament and each of `size` outcomes, with 1 for those that happened.

    Its product with losses by outcome is each tournament's total loss. That uses no threads, so
    the sums do not depend on the machine.
    """
    from scipy.sparse import csr_array

    tournaments, games = outcomes.shape
    ones = np.ones(outcomes.size, np.float32)
    row_starts = np.arange(tournaments + 1, dtype=np.int32) * games
    return csr_array((ones, outcomes.ravel(), row_starts), (tournaments, size))


def _genders(forecast: Forecast, season: int, gender: str | None) -> Sequence[Gender]:
    """The genders that the user named, or else those of that year's competition."""
    rules = competition(season)
    present = [own for own in forecast.genders if forecast.has(own, season)]
    if gender:
        return [only_one(forecast, "gender", present, [own]) for own in parse_genders(gender)]

    usual = [own for own in present if own in rules.genders] or present
    if rules.separate:
        return [only_one(forecast, "gender", present, usual)]
    return usual


def _names(leagues: Sequence[League], season: int) -> Iterator[str]:
    for league in leagues:
        for name in league.seeding(season).Team:
            # A school may be in both tournaments.
            yield f"{name} {league.gender}" if len(leagues) > 1 else name


def _by_outcome(matrices: Iterable[NDArray[Any]]) -> NDArray[Any]:
    """One array from each tournament's matrix by winner and loser."""
    return np.concatenate([matrix.ravel() for matrix in matrices])
