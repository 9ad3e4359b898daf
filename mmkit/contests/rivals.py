"""The rivals in a Kaggle competition, and their scores in simulated tournaments.

A modelled rival is a strength for every team, in log-odds. Rivals scatter around a *consensus*,
which follows ratings and seeds. The *crowd's* forecast is the one that the consensus implies.

A stored gamble must reproduce byte for byte, so the order and the precision of the random draws
and of the arithmetic here must stay as they are.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mmkit.contests.games import Outcomes, ScoredGames, indicator
from mmkit.data.conventions import Gender
from mmkit.data.forecast import Floats, from_log_odds, log_odds
from mmkit.data.metrics import LOSSES
from mmkit.data.ratings import plain_ratings
from mmkit.kaggle.competitions import competition
from mmkit.workers import one_thread

Singles = NDArray[np.float32]

# The rivals keep a penalty of their own: FITTED_TO_2015 was fitted to ratings that have it, and
# stored gambles would not reproduce with another.
RATING_PENALTY = 3
MAX_INSIGHT = 0.5  # a forecast that adds more to a team's strength says nothing of the crowd
MAX_ERROR = 3  # of a rival's spread of errors, which keeps single precision from overflowing
WEAKEST = -0.25  # of the consensus: 2026's last 6% did worse than a coin flip
CERTAIN = 12  # the log-odds of a bet, which round to 0 or 1
BLOCK = 256  # rivals at a time, which keeps their losses in the processor's cache


@dataclass(frozen=True, kw_only=True)
class RivalModel:
    """How rivals make their forecasts. benchmarks/rivals.py fits it.

    Attributes
    ----------
    year : int
        That of the competition to which it was fitted.
    by_rating : dict
        For each gender, the consensus's log-odds for a point of rating.
    by_seed : dict
        And for each point that the seed alone suggests.
    insight : float
        The share that the crowd also knows of what a forecast adds to ratings and seeds.
    shared_error : float
        The spread of the consensus about that formula, by team.
    boldness, boldness_spread : float
        The mean and the spread of the factor by which a rival scales the consensus.
    weak : float
        The share of rivals whose files are weak or broken. They keep from `WEAKEST` to all of it.
    lean_spread : float
        The spread of the weight that a rival moves from ratings to seeds.
    own_error, own_error_spread : float
        The median spread of a rival's own errors by team, and the spread of its logarithm.
    title_bets : float
        The share of rivals who make one team certain to win every game.
    game_bets : tuple of float
        The shares who make at least one, two and three first-round games certain.
    """

    year: int
    by_rating: dict[Gender, float]
    by_seed: dict[Gender, float]
    insight: float
    shared_error: float
    boldness: float
    boldness_spread: float
    weak: float
    lean_spread: float
    own_error: float
    own_error_spread: float
    title_bets: float
    game_bets: tuple[float, ...]


FITTED_TO_2015 = RivalModel(
    year=2015,
    by_rating={"men": 0.098, "women": 0.098},
    by_seed={"men": 0.048, "women": 0.048},
    insight=0.179,
    shared_error=0.077,
    boldness=1.06,
    boldness_spread=0.356,
    weak=0,
    lean_spread=0.042,
    own_error=0.175,
    own_error_spread=0.6,
    title_bets=0.044,
    game_bets=(0.093, 0.051, 0.026),
)
# One leaderboard cannot tell much, so whatever is not listed here is as in 2015.
FITTED_TO_2026 = replace(
    FITTED_TO_2015,
    year=2026,
    by_rating={"men": 0.126, "women": 0.142},
    by_seed={"men": 0.046, "women": 0.051},
    insight=0.4,
    boldness=1.1,
    boldness_spread=0.15,
    weak=0.45,
    own_error=0.3,
    game_bets=(0.186, 0.102, 0.052),
)
MODELS = {model.year: model for model in (FITTED_TO_2015, FITTED_TO_2026)}


def rival_model(season: int) -> RivalModel:
    """That of the years of Brier score, or of log loss."""
    return FITTED_TO_2026 if competition(season).metric == "brier" else FITTED_TO_2015


class Rivals:
    """The `known` rivals, whose chances are given, and as many more as are `modelled`.

    The modelled ones share some of the insight in `forecast`, if an honest one is at hand.
    """

    def __init__(
        self,
        games: ScoredGames,
        metric: str,
        modelled: int,
        known: Sequence[Floats] = (),
        forecast: Floats | None = None,
        model: RivalModel | None = None,
    ) -> None:
        model = model or rival_model(games.season)
        self.games = games
        self.metric = metric
        self.modelled = modelled
        self.known = known
        self.model = model
        self.count = modelled + len(known)

        self._known_median = np.zeros(games.size)
        if len(known):
            self._known_median = np.median(np.array(known), axis=0, overwrite_input=True)
        self._known_losses = np.empty((games.size, len(known)), np.float32)
        for rival, chances in enumerate(known):
            self._known_losses[:, rival] = self.losses(chances)

        self.traits = team_traits(games, forecast)
        self.expected_consensus = self.consensus_of(model)
        self._toward_seeds = self.traits.seed - self.traits.rating

        # These are each team's share of the rivals' bets. People bet on likely champions, and on
        # either side of close games.
        usual = from_log_odds(games.gaps(self.expected_consensus))
        self._title_bets = games.advancement(usual)[-1] / len(games.trees)
        closeness = games.meetings(usual) * (usual * (1 - usual)) ** 2
        appeal = np.where(games.rounds == 1, closeness, 0)
        self._game_bets = np.bincount(games.winner, appeal) / appeal.sum()

    def consensus_of(self, model: RivalModel) -> Floats:
        """The strengths that a model's rivals are expected to share."""
        games = self.games
        by_rating = np.array([model.by_rating[gender] for gender in games.genders])
        by_seed = np.array([model.by_seed[gender] for gender in games.genders])
        rating, seed, insight = self.traits
        public = by_rating[games.tournament] * rating + by_seed[games.tournament] * seed
        return np.asarray(public + model.insight * insight)

    def draw_consensus(self, random: np.random.Generator) -> Floats:
        """Strengths that the rivals might share, since nobody knows them before the deadline."""
        return np.asarray(random.normal(self.expected_consensus, self.model.shared_error))

    def crowd(self, consensus: Floats | None = None) -> Floats:
        """The crowd's chance of each outcome. The known rivals' median counts for their share."""
        if consensus is None:
            consensus = self.expected_consensus
        chances = from_log_odds(self.games.gaps(consensus))
        modelled_share = self.modelled / self.count
        known_share = len(self.known) / self.count
        return self.games.knowing(modelled_share * chances + known_share * self._known_median)

    def losses(self, chances: Floats) -> Singles:
        """What an entry with these chances loses on each outcome, should it happen."""
        return np.ascontiguousarray(LOSSES[self.metric](chances, True), np.float32)

    def total_losses(
        self, outcomes: Outcomes, consensus: Floats, random: np.random.Generator
    ) -> Singles:
        """By tournament and rival. The known rivals come first, and the rest are drawn afresh."""
        # Most outcomes happen in none of the tournaments, so only the others get losses.
        happened = np.bincount(outcomes.ravel(), minlength=self.games.size) > 0
        needed = np.flatnonzero(happened)
        position_in_needed = np.cumsum(happened, dtype=np.int32) - 1
        played = indicator(position_in_needed[outcomes], len(needed))

        totals = np.empty((len(outcomes), self.count), np.float32)
        start = 0
        for losses in self._blocks_of_losses(needed, consensus, random):
            stop = start + losses.shape[1]
            totals[:, start:stop] = played @ losses
            start = stop
        return totals

    def _blocks_of_losses(
        self, outcomes: NDArray[np.intp], consensus: Floats, random: np.random.Generator
    ) -> Iterator[Singles]:
        """Losses by outcome and rival, for a block of rivals at a time."""
        for start in range(0, len(self.known), BLOCK):
            yield self._known_losses[outcomes, start : start + BLOCK]

        games = self.games
        # A rival's strengths for the other rounds come below those for the first.
        offset = np.where(games.rounds[outcomes] == 1, 0, len(games.teams))
        winners = games.winner[outcomes] + offset
        losers = games.loser[outcomes] + offset
        seen = np.flatnonzero(games.given[outcomes] == 1)  # before entering, so nobody misses them
        for start in range(0, self.modelled, BLOCK):
            count = min(BLOCK, self.modelled - start)
            odds = np.exp(self._draw_strengths(consensus, count, random))
            # `take` is faster than indexing.
            winner_odds = odds.take(winners, axis=0)
            loser_odds = odds.take(losers, axis=0)
            losses = _losses_in_place(winner_odds, loser_odds, self.metric)
            losses[seen] = 0
            yield losses

    def _draw_strengths(
        self, consensus: Floats, count: int, random: np.random.Generator
    ) -> Singles:
        """A column for each rival: the teams' strengths in the first round, then in the others."""
        model = self.model
        teams = len(consensus)

        own_error = model.own_error * random.lognormal(0, model.own_error_spread, count)
        strengths = random.standard_normal((teams, count), np.float32)
        strengths *= own_error.clip(max=MAX_ERROR).astype(np.float32)
        boldness = random.normal(model.boldness, model.boldness_spread, count)
        if model.weak:
            boldness *= np.interp(random.random(count), [0, model.weak], [WEAKEST, 1])
        strengths += np.outer(consensus, boldness)
        lean = random.normal(0, model.lean_spread, count)
        strengths += np.outer(self._toward_seeds, lean)

        bettors = np.flatnonzero(random.random(count) < model.title_bets)
        champions = random.choice(teams, len(bettors), p=self._title_bets)
        strengths[champions, bettors] += CERTAIN

        first_round = strengths.copy()
        # One draw serves for all the bets, so that whoever makes a second has made a first.
        reluctance = random.random(count)
        for share in model.game_bets:
            bettors = np.flatnonzero(reluctance < share)
            backed = random.choice(teams, len(bettors), p=self._game_bets)
            first_round[backed, bettors] = strengths[backed, bettors] + CERTAIN
        return np.vstack([first_round, strengths])


class TeamTraits(NamedTuple):
    """What the consensus goes by, for each team.

    Attributes
    ----------
    rating : ndarray
        From the season's margins, in points.
    seed : ndarray
        The rating that the seed suggests. It is in points because a seed line is worth more among
        the women, and changes with 76 teams.
    insight : ndarray
        What a forecast adds to those two, in log-odds.
    """

    rating: Floats
    seed: Floats
    insight: Floats


def team_traits(games: ScoredGames, forecast: Floats | None) -> TeamTraits:
    """The traits of all the teams. Without a forecast there is no insight."""
    matrices = games.matrices(games.coin_flips if forecast is None else forecast)
    tables = []
    for league, (tree, matrix) in zip(games.leagues, matrices, strict=True):
        snapshot = league.snapshot(games.season)
        lines = tree.field.lines
        with one_thread():
            rating = plain_ratings(snapshot.games, snapshot.teams, RATING_PENALTY)[lines.index]
        rating = rating - rating.mean()
        seed = np.polyval(np.polyfit(lines, rating, 1), lines)

        # The median is not moved by the few games that a forecast may bet on.
        strengths = np.median(log_odds(matrix), axis=1)
        public = np.column_stack([rating, seed])
        explained = public @ np.linalg.lstsq(public, strengths, rcond=None)[0]
        insight = strengths - strengths.mean() - explained
        tables.append(np.column_stack([public, insight.clip(-MAX_INSIGHT, MAX_INSIGHT)]))
    return TeamTraits(*np.vstack(tables).T)


def _losses_in_place(winner_odds: Singles, loser_odds: Singles, metric: str) -> Singles:
    """As `Rivals.losses`, but overwriting its arguments, since this is a third of all the work."""
    total_odds = np.add(loser_odds, winner_odds, out=loser_odds)
    chance = np.divide(winner_odds, total_odds, out=winner_odds)
    if metric == "brier":
        miss = np.subtract(1, chance, out=chance)
        return np.square(miss, out=miss)
    log_chance = np.log(chance, out=chance)
    return np.negative(log_chance, out=log_chance)
