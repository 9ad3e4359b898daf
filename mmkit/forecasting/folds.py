"""Fit one estimator and turn what it says into symmetric chances. This is the work that workers do."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from mmkit import cache
from mmkit.data.forecast import Floats, from_margins
from mmkit.data.metrics import LOSSES
from mmkit.errors import MmkitError, some
from mmkit.forecasting.training import Training, spread_of
from mmkit.notes import track
from mmkit.plugin.kinds import Model
from mmkit.plugin.registry import Registered
from mmkit.recipes.schema import own_params
from mmkit.workers import Workers, one_thread

Params = Mapping[str, Any]
WIDEST_MARGIN = 1000  # points; no model in its senses goes beyond it


@dataclass(frozen=True)
class Fitted:
    model: Registered[Model]
    estimator: Any
    columns: list[str]
    spread: float
    season: int

    def chances(self, sides: Floats) -> Floats:
        """TeamA's, as the mean of the two views."""
        own, opposed = self.views(sides)
        return np.asarray((own + 1 - opposed) / 2)

    def views(self, sides: Floats) -> Floats:
        """Two rows: the chance that the estimator gives TeamA in each pair, and the one that it gives TeamB."""
        plugin, rows = self.model.plugin, np.concatenate(sides)
        inputs = pd.DataFrame(rows, columns=self.columns) if plugin.fit else rows
        with self.model.blamed(self.season), one_thread():
            if plugin.chance:
                chance = plugin.chance(self.estimator, inputs)
            elif plugin.target == "margin":
                margins = np.asarray(self.estimator.predict(inputs), dtype=float)
                if (wild := ~(np.abs(margins) < WIDEST_MARGIN)).any():
                    raise self.model.fault(
                        self.season, f"it forecast a margin of {margins[wild][0]:.4g} points."
                    )
                chance = from_margins(margins, self.spread)
            else:
                chance = np.asarray(self.estimator.predict_proba(inputs))[:, 1]
        return self.model.chances(chance, len(rows), self.season).reshape(2, -1)


def fit(
    model: Registered[Model], params: Params, seed: int, training: Training, season: int
) -> Fitted:
    plugin = model.plugin
    rows = (
        training.in_both_orders()
        if plugin.both_orders
        else training.take(np.arange(len(training.margins)))
    )
    rows = replace(
        rows, weights=rows.weights / rows.weights.mean()
    )  # a fold may lack the heaviest season
    spread = (
        spread_of(rows.sides[0], rows.margins, rows.weights)
        if plugin.target == "margin"
        else np.nan
    )
    with model.blamed(season):
        estimator = plugin.function(seed, **params)
        if plugin.target == "margin" and not plugin.chance and hasattr(estimator, "predict_proba"):
            raise model.fault(
                season, 'target="margin" needs a regressor, and this is a classifier.'
            )
        with one_thread():
            if plugin.fit:
                plugin.fit(estimator, rows)
            else:
                outcomes = rows.margins if plugin.target == "margin" else rows.won
                estimator.fit(rows.sides[0], outcomes, **_weighing(estimator, rows, plugin.name))
    return Fitted(model, estimator, training.columns, spread, season)


def fit_fold(
    model: Registered[Model], params: Params, seed: int, training: Training, season: int
) -> Floats:
    if model.plugin.lighter:
        with model.blamed(season):
            params = {**params, **model.plugin.lighter({**model.defaults, **params})}
    held_out = training.seasons == season
    return fit(model, params, seed, training.take(~held_out), season).chances(
        training.sides[:, held_out]
    )


def _weighing(estimator: Any, rows: Training, name: str) -> dict[str, Floats]:
    if (rows.weights == 1).all():
        return {}
    if steps := getattr(
        estimator, "steps", None
    ):  # a scikit-learn Pipeline passes them on by its step's name
        return {
            f"{steps[-1][0]}__{key}": each
            for key, each in _weighing(steps[-1][1], rows, name).items()
        }
    if "sample_weight" not in inspect.signature(estimator.fit).parameters:
        raise MmkitError(
            f"The model '{name}' cannot weigh games, as its estimator takes no sample_weight. "
            "Give half_life only to the other models."
        )
    return {"sample_weight": rows.weights}


STAGE_ENDS = (6, 12, 20)  # after this many seasons, a search may give up on a trial
Range = tuple[float, float, float]
"""The lowest, default and highest value of a feature's option."""


@dataclass(frozen=True)
class Folds:
    model: Registered[Model]
    training: Callable[[Params], Training]
    """Parameters such as "elo.k" are options of features, and so change the rows."""
    ranges: Mapping[str, Range]
    metric: str
    seed: int
    workers: Workers
    memo: dict[str, Floats]
    _code: dict[str, str] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def seasons(self) -> list[int]:
        return sorted(set(self.training({}).seasons.tolist()))

    @cached_property
    def stages(self) -> list[list[int]]:
        """The seasons in groups, latest first."""
        return [
            stage.tolist()
            for stage in np.split(np.array(self.seasons[::-1]), STAGE_ENDS)
            if len(stage)
        ]

    @property
    def searchable(self) -> bool:
        return bool(self.model.plugin.space or self.ranges)

    def fingerprint(self, params: Params) -> str:
        own = own_params(params)
        key = repr(own)
        if key not in self._code:  # it reads the model's files, and every stage of a search asks
            self._code[key] = self.model.fingerprint_with(own)
        code = (self.model.plugin.name, self._code[key])
        return cache.digest(code, self.training(params).fingerprint, params, self.seed)

    def losses(self, candidates: Sequence[Params], seasons: list[int]) -> list[list[float]]:
        """Each candidate's weighted mean loss in each of a stage's seasons."""
        losses = []
        for params in candidates:
            if not np.array_equal(self.training(params).seasons, self.training({}).seasons):
                raise MmkitError(
                    f"Some values of {some(self.ranges)} leave seasons without the feature, so their scores cannot "
                    "be compared. Give a narrower range to tune in."
                )
        for params, folds in zip(candidates, self._forecasts(candidates, seasons), strict=True):
            training = self.training(params)
            scored = zip(folds, (training.seasons == season for season in seasons), strict=True)
            loss, won, weights = LOSSES[self.metric], training.won, training.weights
            losses.append(
                [float(np.mean(loss(fold, won[rows]) * weights[rows])) for fold, rows in scored]
            )
        return losses

    def out_of_fold(self, params: Params) -> pd.DataFrame:
        """The training games, each with Pred: a forecast made without its season."""
        training = self.training(params)
        chances = np.empty(len(training.margins))
        for stage in track(self.stages, f"Cross-validating {self.model.plugin.name}"):
            for season, fold in zip(stage, self._forecasts([params], stage)[0], strict=True):
                chances[training.seasons == season] = fold
        return training.games.assign(Pred=chances)

    def _forecasts(self, candidates: Sequence[Params], seasons: list[int]) -> list[list[Floats]]:
        plugin = self.model.plugin
        keys = {
            cache.digest("folds", self.fingerprint(params), seasons): params
            for params in candidates
        }
        for key in keys.keys() - self.memo.keys():
            if plugin.cache and (stored := cache.load(key)):
                self.memo[key] = stored["chances"]
        wanted = {key: params for key, params in keys.items() if key not in self.memo}
        tasks = [
            (self.model, own_params(params), self.seed, self.training(params), season)
            for params in wanted.values()
            for season in seasons
        ]
        results = self.workers.map(fit_fold, tasks, plugin.quick)
        for key in wanted:
            self.memo[key] = np.concatenate(list(islice(results, len(seasons))))
            if plugin.cache:
                cache.save(key, {"chances": self.memo[key]})
        return [self._by_season(params, seasons) for params in candidates]

    def _by_season(self, params: Params, seasons: list[int]) -> list[Floats]:
        sizes = [np.count_nonzero(self.training(params).seasons == season) for season in seasons]
        return np.split(
            self.memo[cache.digest("folds", self.fingerprint(params), seasons)],
            np.cumsum(sizes)[:-1],
        )
