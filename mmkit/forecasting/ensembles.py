"""Combine members' forecasts: at the recipe's weights, and otherwise as the ensemble plugin says."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from mmkit.data.forecast import Floats, from_log_odds, log_odds
from mmkit.errors import MmkitError
from mmkit.plugin.kinds import Ensemble
from mmkit.plugin.registry import Registered
from mmkit.workers import one_thread


@dataclass(frozen=True)
class Combination:
    """Takes a column of chances for each member, with NaN where one has no forecast."""

    weights: Floats
    in_log_odds: bool = True
    merged: NDArray[np.bool_] | None = None
    """The members that `merge` makes one forecast of, in place of weighing them."""
    merge: Callable[[Floats], Floats] | None = None

    def weight_of(self, place: int) -> float | None:
        return (
            None if self.merged is not None and self.merged[place] else float(self.weights[place])
        )

    def __call__(self, chances: Floats) -> Floats:
        if (absent := np.isnan(chances)).any():  # the other members speak for an absent one
            say = np.where(absent, 0, self.weights.clip(min=1e-9))
            others = (np.nan_to_num(log_odds(chances)) * say).sum(axis=1) / say.sum(axis=1)
            chances = np.where(absent, from_log_odds(others)[:, None], chances)
        if self.merge:
            chances = chances.copy()
            chances[:, self.merged] = self.merge(chances[:, self.merged])[:, None]
        if self.in_log_odds:
            return from_log_odds((log_odds(chances) * self.weights).sum(axis=1))
        return np.asarray((chances * self.weights).sum(axis=1)).clip(0, 1)


def fit_blend(
    ensemble: Registered[Ensemble],
    options: Mapping[str, object],
    history: pd.DataFrame,
    won: ArrayLike,
    fixed: list[float | None],
    season: int,
) -> Combination:
    """`history` has each member's out-of-fold forecasts. Members with no `fixed` weight share what is left."""
    weights, in_log_odds = np.array(fixed, dtype=float), ensemble.plugin.averages == "log-odds"
    free = np.isnan(weights)
    if not free.any():
        if not weights.any():
            raise MmkitError("Every weight is 0. Give some member of the ensemble a weight.")
        return Combination(weights / weights.sum(), in_log_odds)
    if (share := 1 - np.nansum(weights)) <= 0:
        raise MmkitError(
            "The fixed weights leave nothing for the other models. Make them add up to less than 1."
        )
    weights[free] = share / free.sum()
    if free.sum() == 1:
        return Combination(weights, in_log_odds)

    known = history.loc[:, free].assign(Won=won).dropna()
    outcomes, titles = known.pop("Won"), list(known)
    both_orders = (pd.concat([each, 1 - each], ignore_index=True) for each in (known, outcomes))
    with ensemble.blamed(season), one_thread():
        result = ensemble.plugin.function(*both_orders, **options)
        found = None if callable(result) else np.asarray(result, dtype=float)
    if found is not None:
        if found.shape != (len(titles),) or not np.isfinite(found).all():
            raise ensemble.fault(
                season, "it must return a finite weight for each column, or a function."
            )
        weights[free] = share * found
        return Combination(weights, in_log_odds)

    def view(chances: Floats) -> Floats:
        with ensemble.blamed(season), one_thread():
            merged = result(pd.DataFrame(chances, columns=titles))
        return ensemble.chances(merged, len(chances), season)

    return Combination(
        weights, in_log_odds, free, lambda chances: (view(chances) + 1 - view(1 - chances)) / 2
    )
