"""The rivals in a Kaggle competition, and their scores in simulated tournaments."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mmkit.brackets.tree import Tree, Winners
from mmkit.contests.contest import Counts
from mmkit.data.field import PLAY_IN, seeding
from mmkit.data.forecast import Floats, Forecast, from_log_odds, log_odds
from mmkit.data.league import League
from mmkit.data.metrics import LOSSES
from mmkit.data.ratings import plain_ratings
from mmkit.workers import one_thread

Outcomes = NDArray[np.int32]
"""A row of outcomes for each simulation."""
Singles = NDArray[np.float32]


class ScoredGames:
    """`winner` and `loser` give each outcome's positions in `teams`, and `reverse` its opposite outcome."""

    def __init__(self, leagues: Sequence[League], season: int, play_ins: bool = False) -> None:
        self.leagues, self.season = leagues, season
        self.trees = [Tree(league.require_field(season)) for league in leagues]
        fields = [tree.field for tree in self.trees]
        self.teams = np.concatenate([field.teams for field in fields])
        self.tournament = np.repeat(np.arange(len(fields)), [len(field.teams) for field in fields])
        together = self.tournament[:, None] == self.tournament
        self.winner, self.loser = np.nonzero(together)
        self.size = len(self.winner)
        self.tosses = np.full(self.size, 0.5)
        self.number = np.full(together.shape, -1, np.int32)
        self.number[together] = np.arange(self.size)
        self.reverse = self.number[self.loser, self.winner]
        self.rounds = self.joined(tree.rounds for tree in self.trees)
        self.scored = self.rounds >= (PLAY_IN if play_ins else PLAY_IN + 1)
        self.names = [  # a school may be in both tournaments
            f"{name} {league.gender}" if len(leagues) > 1 else name
            for league in leagues
            for name in seeding(league, season).Team
        ]

    @property
    def title(self) -> str:
        whose = " and ".join(f"{league.gender}'s" for league in self.leagues)
        return f"{whose.capitalize()} {self.season}"

    @property
    def games(self) -> int:
        """How many are scored."""
        return round(float(self.meetings(self.tosses).sum()) / 2)

    def joined(self, matrices: Iterable[NDArray[Any]]) -> NDArray[Any]:
        return np.concatenate([matrix.ravel() for matrix in matrices])

    def matrices(self, chances: Floats) -> list[Floats]:
        sizes = np.bincount(self.tournament)
        parts = np.split(chances, np.cumsum(sizes**2)[:-1])
        return [part.reshape(size, size) for part, size in zip(parts, sizes, strict=True)]

    def gaps(self, strengths: Floats) -> Floats:
        return np.asarray(strengths[self.winner] - strengths[self.loser])

    def chances(self, forecast: Forecast) -> Floats:
        return self.joined(tree.matrix(forecast, self.season) for tree in self.trees)

    def given(self, chances: Floats, winners: Sequence[Winners]) -> Floats:
        """`Tree.given` for each tournament."""
        return self.joined(map(Tree.given, self.trees, self.matrices(chances), winners))

    def advancement(self, chances: Floats) -> Floats:
        """`Tree.advancement` for all the teams."""
        return np.hstack(list(map(Tree.advancement, self.trees, self.matrices(chances))))

    def meetings(self, chances: Floats) -> Floats:
        """The exact chance that each outcome's teams play a scored game."""
        return np.where(
            self.scored, self.joined(map(Tree.meetings, self.trees, self.matrices(chances))), 0
        )

    def closest_games(self, chances: Floats) -> NDArray[np.intp]:
        """An outcome of each first-round game whose teams are known, the likeliest toss-up first."""
        games = np.flatnonzero(
            (self.rounds == 1) & (self.meetings(self.tosses) == 1) & (self.winner < self.loser)
        )
        return games[np.argsort(np.abs(chances[games] - 0.5), kind="stable")]

    def expected_score(self, metric: str, entry: Floats, truth: Floats) -> float:
        return float(np.average(LOSSES[metric](entry, True), weights=self.meetings(truth) * truth))

    def play(self, chances: Floats, count: int, random: np.random.Generator) -> Outcomes:
        games = []
        for own, (tree, matrix) in enumerate(zip(self.trees, self.matrices(chances), strict=True)):
            number = self.number[np.ix_(self.tournament == own, self.tournament == own)]
            games += [
                number[winner, loser] for _, winner, loser in tree.play(matrix, count, random)
            ]
        return np.column_stack([game for game in games if self.scored[game[0]]])


def indicator(outcomes: Outcomes, size: int) -> Any:
    """A sparse matrix, with a column for each of `size` outcomes. Its products use no threads."""
    from scipy.sparse import csr_array

    starts = np.arange(len(outcomes) + 1, dtype=np.int32) * outcomes.shape[1]
    return csr_array(
        (np.ones(outcomes.size, np.float32), outcomes.ravel(), starts), (len(outcomes), size)
    )


RATING_PENALTY = 3
MOST_INSIGHT = (
    0.5  # a forecast that adds more to a team's strength is not telling us about the crowd
)
CERTAIN = 12  # the log-odds of a bet, which round to 0 or 1


@dataclass(frozen=True)
class Habits:
    by_rating: float
    """The consensus's log-odds for each point of rating."""
    by_seed: float
    """And for each point that the seed alone suggests."""
    insight: float
    """The share that the crowd also knows of what a forecast adds to ratings and seeds."""
    shared_error: float
    """The spread of the consensus about that formula, by team."""
    boldness: tuple[float, float]
    """The mean and spread of the factor by which a rival scales the consensus."""
    lean: float
    """The spread of the weight that a rival moves from ratings to seeds."""
    error: tuple[float, float]
    """The median spread of a rival's own errors by team, and the spread of its logarithm."""
    title_bets: float
    """The share of rivals who make one team certain to win every game."""
    game_bets: tuple[float, ...]
    """The shares who make at least one, two and three first-round games certain."""


HABITS = Habits(
    0.098, 0.048, 0.179, 0.077, (1.06, 0.356), 0.042, (0.175, 0.6), 0.044, (0.093, 0.051, 0.026)
)


def team_traits(march: ScoredGames, forecast: Floats) -> Floats:
    """By team: its rating from the season's margins, the rating that its seed suggests, and what a forecast adds.

    Seeds are put in points, since a seed line is worth more among the women and changes with 76 teams.
    """
    traits = []
    for league, tree, matrix in zip(
        march.leagues, march.trees, march.matrices(forecast), strict=True
    ):
        snapshot, lines = league.snapshot(march.season), tree.field.lines
        with one_thread():
            rated = plain_ratings(snapshot.games, snapshot.teams, RATING_PENALTY)[lines.index]
        rated -= rated.mean()
        plain = np.column_stack([rated, np.polyval(np.polyfit(lines, rated, 1), lines)])
        strengths = np.median(log_odds(matrix), axis=1)
        added = (
            strengths - strengths.mean() - plain @ np.linalg.lstsq(plain, strengths, rcond=None)[0]
        )
        traits.append(np.column_stack([plain, added.clip(-MOST_INSIGHT, MOST_INSIGHT)]))
    return np.vstack(traits).T


class Crowd:
    def __init__(
        self, march: ScoredGames, forecast: Floats | None = None, habits: Habits = HABITS
    ) -> None:
        self.march, self.habits = march, habits
        rated, seeded, added = team_traits(march, march.tosses if forecast is None else forecast)
        self.strengths = habits.by_rating * rated + habits.by_seed * seeded + habits.insight * added
        self._lean = seeded - rated
        usual = self.chances(self.strengths)
        self._champions = march.advancement(usual)[-1] / len(march.trees)
        # People bet on close games, and on either side of them.
        close = np.where(march.rounds == 1, march.meetings(usual) * (usual * (1 - usual)) ** 2, 0)
        self._close = np.bincount(march.winner, close) / close.sum()

    def chances(self, strengths: Floats) -> Floats:
        return from_log_odds(self.march.gaps(strengths))

    def consensus(self, random: np.random.Generator) -> Floats:
        """Strengths that the crowd might share, since nobody knows them before the deadline."""
        return np.asarray(random.normal(self.strengths, self.habits.shared_error))

    def draw(self, consensus: Floats, count: int, random: np.random.Generator) -> Singles:
        """A column for each rival: the teams' strengths in the first round, then in the other rounds."""
        habits, size = self.habits, len(consensus)
        error = habits.error[0] * random.lognormal(0, habits.error[1], count)
        strengths = random.standard_normal((size, count), np.float32) * error.clip(max=3).astype(
            np.float32
        )
        for shared, (mean, spread) in (
            (consensus, habits.boldness),
            (self._lean, (0, habits.lean)),
        ):
            strengths += np.outer(shared, random.normal(mean, spread, count))
        bettors = np.flatnonzero(random.random(count) < habits.title_bets)
        strengths[random.choice(size, len(bettors), p=self._champions), bettors] += CERTAIN
        first_round, caution = strengths.copy(), random.random(count)
        for share in habits.game_bets:
            bettors = np.flatnonzero(caution < share)
            backed = random.choice(size, len(bettors), p=self._close)
            first_round[backed, bettors] = strengths[backed, bettors] + CERTAIN
        return np.vstack([first_round, strengths])


HEAT = 1000  # tournaments that share one field of rivals
FEWEST_HEATS = 5
_BLOCK = 256  # rivals at a time, which keeps their losses in the processor's cache


class Rivals:
    """The `known` rivals, whose chances are given, and as many more as are `modelled`.

    A *total* is a score times the number of games. Lower is better.
    """

    def __init__(
        self, crowd: Crowd, metric: str, modelled: int, known: Sequence[Floats] = ()
    ) -> None:
        self.crowd, self.march, self.metric = crowd, crowd.march, metric
        self.modelled, self.known, self.size = modelled, len(known), modelled + len(known)
        self._median = (
            np.median(np.array(known), axis=0, overwrite_input=True) if self.known else 0.0
        )
        self._known = np.empty((self.march.size, self.known), np.float32)
        for column, chances in enumerate(known):
            self._known[:, column] = self.losses(chances)

    def losses(self, chances: Floats) -> Singles:
        return np.ascontiguousarray(LOSSES[self.metric](chances, True), np.float32)

    def opinion(self, consensus: Floats | None = None) -> Floats:
        """The crowd's forecast. The known rivals' median counts for their share of the crowd."""
        modelled = self.crowd.chances(self.crowd.strengths if consensus is None else consensus)
        return self.modelled / self.size * modelled + self.known / self.size * self._median

    @property
    def ease(self) -> float:
        """How many times more tournaments can be played than for both genders against 3,500 rivals."""
        return float(np.clip(3500 * 126 / (self.size * self.march.games), 1, 5))

    def totals(self, outcomes: Outcomes, consensus: Floats, random: np.random.Generator) -> Singles:
        """By tournament and rival, for a fresh field of rivals. The known ones come first."""
        seen = np.bincount(outcomes.ravel(), minlength=self.march.size) > 0
        games = indicator((np.cumsum(seen, dtype=np.int32) - 1)[outcomes], seen.sum())
        totals, done = np.empty((len(outcomes), self.size), np.float32), 0
        for losses in self._losses(np.flatnonzero(seen), consensus, random):
            totals[:, done : done + losses.shape[1]] = games @ losses
            done += losses.shape[1]
        return totals

    def _losses(
        self, outcomes: Counts, consensus: Floats, random: np.random.Generator
    ) -> Iterator[Singles]:
        for start in range(0, self.known, _BLOCK):
            yield self._known[outcomes, start : start + _BLOCK]
        march = self.march
        later = np.where(march.rounds[outcomes] == 1, 0, len(march.teams))
        winners, losers = march.winner[outcomes] + later, march.loser[outcomes] + later
        for start in range(0, self.modelled, _BLOCK):
            powers = np.exp(self.crowd.draw(consensus, min(_BLOCK, self.modelled - start), random))
            # This is a third of the work, so it is done in place and in single precision, unlike `losses`.
            chance, both = powers[winners], powers[losers]
            both += chance
            chance /= both
            if self.metric == "brier":
                yield np.square(np.subtract(1, chance, out=chance), out=chance)
            else:
                yield np.negative(np.log(chance, out=chance), out=chance)

    def standing(self, theirs: Singles, ours: Singles) -> tuple[Counts, Counts]:
        """In each tournament, how many rivals finish ahead of an entry, and level with it as a copy would."""
        ahead = (theirs < ours[:, None]).sum(axis=1, dtype=np.int32).astype(np.intp)
        return ahead, (theirs[:, : self.known] == ours[:, None]).sum(axis=1)


def heats(tournaments: float, most: int = HEAT) -> list[int]:
    """The number of tournaments to play against each field of rivals."""
    count = max(int(tournaments / most), FEWEST_HEATS)
    return [int(tournaments / count)] * count
