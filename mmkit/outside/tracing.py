"""Imitate an outside column with our own statistics, and measure how much post-season it holds.

The model is `column = imitation + share * change + error`. The imitation is a weighted sum of a few
statistics at the deadline, and `change` is what the games up to a cutoff did to that same sum.
"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Generic, Literal, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mmkit.data.forecast import Floats, from_log_odds, log_odds
from mmkit.data.snapshot import FinishedSeason, Snapshot
from mmkit.outside.statistics import Cutoff, Timeline
from mmkit.workers import one_thread

T = TypeVar("T")
Scale = Literal["linear", "chance", "rank"]

MIN_TEAMS = 30
SAME_AS_SEEDS = 0.8  # of the field; a column that gives so many their seed is the seeds
GOOD_FIT = 0.8
LIKELY_ERRORS = 2.0  # standard errors

MAX_TERMS = 8
TEAMS_PER_TERM = 15
WORTH_A_TERM = 15  # a squared t statistic; high, since each term is the best of about a hundred
WORTH_AN_EARLIER_CUTOFF = 6  # likewise, and the best of eight

FIRST_SHARE = 0.5  # favours neither verdict while the statistics are first chosen
WILDEST_SHARE = 2  # no step starts from more than this, or from less than 0
STEPS = 4  # of Gauss-Newton


@dataclass(frozen=True)
class Trace:
    """What one season of a column has in common with the games. `trace` returns it.

    Attributes
    ----------
    like : str
        The statistic of ours that it resembles most.
    fit : float
        The share of its variance that the imitation explains.
    cutoff : Cutoff
        When it was most likely saved, if not at the deadline. It has a `day`, `round` and `name`.
    share : float
        How much it holds of the change between the deadline and then: 0 is none, and 1 is all.
    error : float
        The standard error of `share`.
    clean_share : float
        The share that a clean column could show, if all that it knows beyond the imitation is true.
    ceiling : float
        The most that it could well hold of the tournament, up to the end of any round.
    more_games : float
        How many more games an average team had played by the cutoff. Negative before the deadline.
    values : Series
        The column, as it was given.
    scale : {"linear", "chance", "rank"}
        What its numbers are taken to be.
    teams : Index
        Those that played in the regular season.
    latent : ndarray
        The value of each of `teams` on the scale on which the model is linear.
    change : ndarray
        What the games up to the cutoff did to the imitation, for each of `teams`.
    terms : list of int
        The positions, among our statistics, of those in the imitation.
    """

    like: str
    fit: float
    cutoff: Cutoff
    share: float
    error: float
    clean_share: float
    ceiling: float
    more_games: float
    values: pd.Series[float]
    scale: Scale
    teams: pd.Index[int]
    latent: Floats
    change: Floats
    terms: list[int]

    @property
    def close(self) -> bool:
        """Whether the imitation is good enough for its change to stand for the column's."""
        return self.fit >= GOOD_FIT

    @property
    def excess(self) -> float:
        """How much more of the change it holds than a clean column could."""
        return self.share - self.clean_share

    def without(self, share: float) -> pd.Series[float]:
        """Take the post-season's change out of the column.

        Parameters
        ----------
        share : float
            How much of the change to take out. 1 is all of it.

        Returns
        -------
        Series
            Like `values`, and on its scale. Blanks, and teams without games, are as they were.
        """
        earlier = pd.Series(self.latent - share * self.change, self.teams)
        if self.scale == "rank":
            # Move the given ranks, which may count teams that the data lacks.
            given = pd.Series(self.latent, self.teams)
            places = earlier.rank(method="first") - given.rank(method="first")
            earlier = (self.values + places).clip(lower=1)
        elif self.scale == "chance":
            earlier = pd.Series(from_log_odds(earlier), index=self.teams)

        earlier = earlier.reindex(self.values.index)
        return earlier.where(self.values.notna()).fillna(self.values)


def trace(values: pd.Series[float], season: FinishedSeason) -> Trace | None:
    """Measure how much of the post-season a column of ratings holds.

    Parameters
    ----------
    values : Series
        One season's numbers, indexed by TeamID.
    season : FinishedSeason
        That season, as a decontamination plugin is given it.

    Returns
    -------
    Trace or None
        None if the numbers are too few, all the same, or the seeds.

    Examples
    --------
    >>> season = mmkit.FinishedSeason.of(mmkit.simulate()["men"], 2016)
    >>> wins = season.snapshot.games.WTeamID.value_counts()
    >>> mmkit.trace(wins, season).share < 0.1
    True
    >>> with_tournament = wins.add(season.games.WTeamID.value_counts(), fill_value=0)
    >>> round(mmkit.trace(with_tournament, season).share, 1)
    1.0
    """
    # The audit and the repair trace the same columns, and a backtest repairs them again for every
    # later season. So the snapshot remembers each trace, by the column and the games.
    numbers = values.astype(float)
    column = _Keyed(numbers, key=(numbers.index.to_numpy().tobytes(), numbers.to_numpy().tobytes()))
    results = season.games[["WTeamID", "LTeamID", "WScore", "LScore"]].to_numpy(float)
    finished = _Keyed(season, key=(results.tobytes(), len(season.box_scores)))
    return season.snapshot.derive(_traced, column, finished)


def choose_terms(inputs: Floats, target: Floats, totals: NDArray[np.bool_]) -> list[int]:
    """Forward selection: the columns that best explain `target`, while each earns its place.

    The columns that `totals` flags can follow only a first choice that is one of them.
    scikit-learn's `orthogonal_mp` ignores how much of a column the chosen ones already explain.
    Our statistics are much alike, so with it more of KenPom's columns are left undecided.
    """
    inputs = inputs - inputs.mean(axis=0)
    target = target - target.mean()
    rounding = 1e-10 * (target @ target)

    chosen: list[int] = []
    for _ in range(min(MAX_TERMS, len(target) // TEAMS_PER_TERM)):
        # By how much each column would lower the sum of squares. One that is used up has no size.
        sizes = np.einsum("ij,ij->j", inputs, inputs) + 1e-6
        gains = (target @ inputs) ** 2 / sizes
        if chosen and not totals[chosen[0]]:
            gains[totals] = 0  # they grow so fast that a slight part would swamp the change

        best = int(gains.argmax())
        unexplained = max(target @ target - gains[best], rounding)
        if chosen and gains[best] * len(target) < WORTH_A_TERM * unexplained:
            break
        chosen.append(best)

        # Keep only what this column does not explain, of the target and of the other columns.
        direction = inputs[:, best] / np.sqrt(sizes[best])
        inputs = inputs - np.outer(direction, direction @ inputs)
        target = target - direction * (direction @ target)
    return chosen


@dataclass(frozen=True)
class _Keyed(Generic[T]):
    """Lets a table be an argument of `derive`, which must be able to hash it."""

    value: T = field(compare=False)
    key: Hashable


def _timeline(snapshot: Snapshot, season: _Keyed[FinishedSeason]) -> Timeline:
    return Timeline(season.value)


def _traced(
    snapshot: Snapshot, column: _Keyed[pd.Series[float]], season: _Keyed[FinishedSeason]
) -> Trace | None:
    with one_thread():
        timeline = snapshot.derive(_timeline, season)
        if not _can_be_traced(column.value, timeline):
            return None
        return _Imitator(column.value, timeline).trace()


def _can_be_traced(values: pd.Series[float], timeline: Timeline) -> bool:
    known = values.reindex(timeline.teams).dropna()
    if len(known) < MIN_TEAMS or known.min() == known.max():
        return False
    seeds = timeline.seeds
    return seeds.empty or bool((values.reindex(seeds.index) == seeds).mean() <= SAME_AS_SEEDS)


@dataclass(frozen=True)
class _Estimate:
    """What one step of Gauss-Newton finds."""

    share: float
    counts_lesser_tournaments: bool
    # For every team:
    imitation: Floats
    change: Floats
    # For the teams that the column rates:
    telling: Floats  # the part of the change that is evidence
    telling_size: float  # its sum of squares
    residuals: Floats


class _Imitator:
    """Fits the model to one column. `latent` is the rated teams' values on a linear scale."""

    def __init__(self, values: pd.Series[float], timeline: Timeline) -> None:
        given = np.asarray(values.reindex(timeline.teams), np.float64)
        self._values = values
        self._timeline = timeline
        self._rated = ~np.isnan(given)
        self._known = given[self._rated]
        self._scale = _scale_of(self._known, len(timeline.teams))

    def trace(self) -> Trace:
        """The fit at the last cutoff, unless that at an earlier one is clearly better."""
        *earlier, last = self._timeline.change
        found = self._fit(last)
        # One step with the same statistics is enough to compare the other cutoffs.
        latent = found.latent[self._rated]
        rough = [self._last_step(cutoff, found.terms, latent, FIRST_SHARE) for cutoff in earlier]
        ceiling = _ceiling([*rough, found])

        candidates = [each for each in rough if each.share > 0]
        best = max(candidates, key=lambda each: each.fit, default=found)
        if (best.fit - found.fit) * len(self._known) > WORTH_AN_EARLIER_CUTOFF * (1 - best.fit):
            found = self._fit(best.cutoff)
        return replace(found, ceiling=ceiling)

    def _fit(self, cutoff: Cutoff) -> Trace:
        """Take turns to choose the statistics and to estimate the share."""
        timeline = self._timeline
        latent = log_odds(self._known) if self._scale == "chance" else self._known
        share = FIRST_SHARE
        for _ in range(STEPS - 1):
            statistics = timeline.at_deadline + share * timeline.change[cutoff]
            terms = choose_terms(statistics[self._rated], latent, timeline.totals)
            estimate = self._step(cutoff, terms, latent, share)
            share = float(np.clip(estimate.share, 0, WILDEST_SHARE))
            if self._scale == "rank":  # the team ranked r-th gets our r-th value
                ranks = np.arange(1, len(timeline.teams) + 1)
                latent = np.interp(self._known, ranks, np.sort(estimate.imitation))
        return self._last_step(cutoff, terms, latent, share)

    def _step(self, cutoff: Cutoff, terms: list[int], latent: Floats, share: float) -> _Estimate:
        """Weigh the statistics as if the column held this share, and then correct the share."""
        timeline = self._timeline
        rated = self._rated
        changes = timeline.change[cutoff][:, terms]
        statistics = timeline.at_deadline[:, terms] + share * changes
        design = np.column_stack([statistics, np.ones(len(statistics))])
        weights = np.linalg.lstsq(design[rated], latent)[0]
        change = changes @ weights[:-1]  # the intercept does not change

        # Being seeded, and a whole conference's rise or fall, go with errors of the imitation in
        # clean ratings too. Only some ratings count the lesser tournaments. So the evidence is in
        # the rest of the change.
        lesser = np.where(self._in_lesser_tournaments(cutoff), change, 0)
        controls = np.column_stack([design, timeline.seeded, timeline.opponents @ change, lesser])
        targets = np.column_stack([latent, change[rated]])
        slopes = np.linalg.lstsq(controls[rated], targets)[0]
        unexplained, telling = (targets - controls[rated] @ slopes).T

        telling_size = max(telling @ telling, 1e-12 * latent.var())
        corrected = share + telling @ unexplained / telling_size
        correction = corrected - share

        # The slopes on the last control tell how the lesser tournaments' share differs.
        column_slope, change_slope = slopes[-1]
        lesser_share = corrected + column_slope - correction * change_slope
        return _Estimate(
            share=float(corrected),
            counts_lesser_tournaments=lesser_share >= corrected / 2,
            imitation=design @ weights,
            change=change,
            telling=telling,
            telling_size=telling_size,
            residuals=unexplained - correction * telling,
        )

    def _last_step(self, cutoff: Cutoff, terms: list[int], latent: Floats, share: float) -> Trace:
        """One more step, with the figures that say how far it can be trusted."""
        estimate = self._step(cutoff, terms, latent, share)
        residuals = estimate.residuals
        more_games = self._timeline.more_games[cutoff][self._rated]

        # The intercept and the share are fitted too.
        overall = residuals @ residuals / (len(latent) - len(terms) - 2)
        # Tournament teams may be harder to imitate than the rest, and they are the ones that count.
        where_it_counts = estimate.telling**2 @ residuals**2 / estimate.telling_size
        noise = float(max(overall, where_it_counts, 1e-9 * latent.var()))
        error = np.sqrt(noise / estimate.telling_size) if more_games.any() else np.inf

        change = estimate.change
        if not estimate.counts_lesser_tournaments:
            change = np.where(self._in_lesser_tournaments(cutoff), 0, change)
        every_team = estimate.imitation.copy()
        every_team[self._rated] = latent
        return Trace(
            like=self._timeline.names[terms[0]],
            fit=float(1 - residuals.var() / max(latent.var(), 1e-12)),
            cutoff=cutoff,
            share=estimate.share,
            error=float(error),
            clean_share=self._clean_share(estimate.change[self._rated], more_games, noise),
            ceiling=np.inf,
            more_games=float(more_games.mean()),
            values=self._values,
            scale=self._scale,
            teams=self._timeline.teams,
            latent=every_team,
            change=change,
            terms=terms,
        )

    def _clean_share(self, change: Floats, more_games: Floats, noise: float) -> float:
        """A rating that is better than ours foresees part of the change that new games make to it.

        New games move our imitation in proportion to their part of a team's games, so the change
        shows how uncertain it was. At best, all of the column's noise is knowledge that we lacked.
        """
        all_games = self._timeline.played[self._rated] + more_games.clip(0)
        new_parts = abs(more_games) / all_games
        our_variance = float(change @ change / max(new_parts.sum(), 1e-9))
        return min(noise / max(our_variance, 1e-12), 1.0)

    def _in_lesser_tournaments(self, cutoff: Cutoff) -> NDArray[np.bool_]:
        """Which teams played on without a seed, as in the NIT."""
        played_on = self._timeline.more_games[cutoff] > 0
        return np.asarray(played_on & ~self._timeline.seeded)


def _ceiling(fits: list[Trace]) -> float:
    """The highest likely share at the end of any round."""
    # The fits are in order of time, so the end of round 1 replaces its first day.
    by_round = {fit.cutoff.round: fit for fit in fits if fit.cutoff.leaks}
    highest = [fit.share + LIKELY_ERRORS * fit.error for fit in by_round.values()]
    return max(highest, default=np.inf)


def _scale_of(values: Floats, teams: int) -> Scale:
    """Ranks and chances are not linear in a team's strength, so they must be recognised."""
    whole = (values % 1 == 0).all()
    mostly_distinct = len(np.unique(values)) > 0.4 * len(values)
    # Ranks start near 1. They may stop short of the last team, or count a few that the data lacks.
    span_the_teams = 1 <= values.min() <= 0.1 * teams < values.max() < 1.2 * teams
    if whole and mostly_distinct and span_the_teams:
        return "rank"
    # The best team's chance against an average one is close to 1.
    if values.min() > 0 and 0.9 < values.max() < 1:
        return "chance"
    return "linear"
