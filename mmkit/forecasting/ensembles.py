"""Combine members' forecasts: at the recipe's weights, or else as the ensemble plugin says."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from mmkit.data.forecast import PAIR, Floats, from_log_odds, log_odds
from mmkit.errors import MmkitError
from mmkit.plugin.kinds import Ensemble
from mmkit.plugin.registry import Registered
from mmkit.workers import one_thread

LEAST_SAY = 1e-9  # so that members of no weight can still speak for an absent one


@dataclass(frozen=True)
class Combination:
    """A fitted ensemble."""

    weights: Floats
    in_log_odds: bool = True
    merged: NDArray[np.bool_] | None = None
    """The members that `merge` makes one forecast of, in place of weighing them."""
    merge: Callable[[Floats], Floats] | None = None

    def weight_of(self, place: int) -> float | None:
        """The weight of the member in this place, or None if it is merged with others."""
        if self.merged is not None and self.merged[place]:
            return None
        return float(self.weights[place])

    def combine(self, chances: Floats) -> Floats:
        """One chance for each row, from a column for each member, with NaN where one has none."""
        chances = self._filled(chances)
        if self.merge:
            chances = chances.copy()
            chances[:, self.merged] = self.merge(chances[:, self.merged])[:, None]
        if self.in_log_odds:
            return from_log_odds((log_odds(chances) * self.weights).sum(axis=1))
        return np.asarray((chances * self.weights).sum(axis=1)).clip(0, 1)

    def _filled(self, chances: Floats) -> Floats:
        """The other members speak for one that is absent."""
        absent = np.isnan(chances)
        if not absent.any():
            return chances
        say = np.where(absent, 0, self.weights.clip(min=LEAST_SAY))
        edges = np.nan_to_num(log_odds(chances))
        others = from_log_odds((edges * say).sum(axis=1) / say.sum(axis=1))
        return np.where(absent, others[:, None], chances)


def fit_ensemble(
    ensemble: Registered[Ensemble],
    options: Mapping[str, object],
    history: pd.DataFrame,
    won: ArrayLike,
    fixed: list[float | None],
    season: int,
) -> Combination:
    """Learn how to combine members, from a column of out-of-fold forecasts for each.

    Members with no `fixed` weight share what is left, as the plugin says.
    """
    in_log_odds = ensemble.plugin.averages == "log-odds"
    weights = np.array(fixed, dtype=float)
    free = np.isnan(weights)
    if not free.any():
        if not weights.any():
            raise MmkitError("Every weight is 0. Give some member of the ensemble a weight.")
        return Combination(weights / weights.sum(), in_log_odds)

    share_left = 1 - np.nansum(weights)
    if share_left <= 0:
        raise MmkitError(
            "The fixed weights leave nothing for the other models. Make them add up to less than 1."
        )
    weights[free] = share_left / free.sum()
    if free.sum() == 1 or history.empty:
        return Combination(weights, in_log_odds)

    known = history.loc[:, free].assign(Won=won).dropna()
    known = pd.concat([known, 1 - known], ignore_index=True)  # each game in both orders
    outcomes = known.pop("Won").astype(int)
    titles = list(known)
    with ensemble.blamed(season), one_thread():
        result = ensemble.plugin.function(known, outcomes, **options)
        if callable(result):
            merge = _symmetric(ensemble, result, titles, season)
            return Combination(weights, in_log_odds, free, merge)
        shares = np.asarray(result, dtype=float)

    if shares.shape != (len(titles),) or not np.isfinite(shares).all():
        raise ensemble.fault(
            season, "it must return a finite weight for each column, or a function."
        )
    weights[free] = share_left * shares
    return Combination(weights, in_log_odds)


def _symmetric(
    ensemble: Registered[Ensemble],
    function: Callable[[pd.DataFrame], ArrayLike],
    titles: list[str],
    season: int,
) -> Callable[[Floats], Floats]:
    """A plugin's own way to merge members, averaged over the two teams' sides."""

    def one_side(chances: Floats) -> Floats:
        with ensemble.blamed(season), one_thread():
            merged = function(pd.DataFrame(chances, columns=titles))
        return ensemble.chances(merged, len(chances), season)

    def both_sides(chances: Floats) -> Floats:
        return (one_side(chances) + 1 - one_side(1 - chances)) / 2

    return both_sides


def side_by_side(
    forecasts: Mapping[str, pd.DataFrame], game: Sequence[str] = (*PAIR, "Day")
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The games that some forecasts share, and a column of chances for each forecast.

    The columns in `game` tell games apart. If they share none, it gives all their games.
    """
    if len(forecasts) == 1:
        ((name, table),) = forecasts.items()
        return table.drop(columns="Pred"), table.Pred.to_frame(name)

    columns = list(game)
    by_game = {}
    for name, table in forecasts.items():
        meeting = table.groupby(columns).cumcount()  # two teams may meet twice in a week
        by_game[name] = table.assign(Meeting=meeting).set_index([*columns, "Meeting"])

    games = pd.concat(by_game.values()).drop(columns="Pred")
    games = games[~games.index.duplicated()]
    chances = pd.DataFrame({name: each.Pred.reindex(games.index) for name, each in by_game.items()})
    shared = chances.notna().all(axis=1)
    if shared.any():
        games = games[shared]
        chances = chances[shared]
    return games.reset_index(columns).reset_index(drop=True), chances.reset_index(drop=True)
