"""Fit a model, and cross-validate it by leaving one season out at a time."""

from __future__ import annotations

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from mmkit import cache
from mmkit.data.forecast import Floats, from_margins
from mmkit.data.metrics import LOSSES
from mmkit.errors import MmkitError, some
from mmkit.forecasting.training import Training, TrainingRows, spread_of
from mmkit.notes import track
from mmkit.plugin.kinds import Model
from mmkit.plugin.registry import Registered
from mmkit.recipes.schema import own_params
from mmkit.workers import Workers, one_thread

Params = Mapping[str, Any]

WIDEST_MARGIN = 1000  # points; no model in its senses goes beyond it
STAGE_ENDS = (6, 12, 20)  # after this many seasons, a search may give up on a trial


@dataclass(frozen=True)
class Fitted:
    """A fitted estimator, and how to turn what it says into symmetric chances."""

    model: Registered[Model]
    estimator: Any
    columns: list[str]
    spread: float
    """Turns the estimator's margins into chances, so it is of the margins that were fitted.

    NaN for a classifier. `Training.spread` is of the real margins.
    """
    season: int
    """That it forecasts, for messages."""

    def chances(self, sides: Floats) -> Floats:
        """TeamA's chance in each game: the mean of what the two sides say."""
        team_a, team_b = self.chances_by_side(sides)
        return np.asarray((team_a + 1 - team_b) / 2)

    def chances_by_side(self, sides: Floats) -> Floats:
        """A row of the chances that the estimator gives TeamA, and a row of TeamB's."""
        plugin = self.model.plugin
        rows = np.concatenate(sides)
        inputs = pd.DataFrame(rows, columns=self.columns) if plugin.fit else rows
        with self.model.blamed(self.season), one_thread():
            if plugin.chance:
                chances = plugin.chance(self.estimator, inputs)
            elif plugin.target == "margin":
                chances = from_margins(self._margins(inputs), self.spread)
            else:
                chances = np.asarray(self.estimator.predict_proba(inputs))[:, 1]
        return self.model.chances(chances, len(rows), self.season).reshape(2, -1)

    def _margins(self, inputs: Floats | pd.DataFrame) -> Floats:
        margins = np.asarray(self.estimator.predict(inputs), dtype=float)
        wild = margins[~(np.abs(margins) < WIDEST_MARGIN)]  # written so that NaN is wild too
        if len(wild):
            raise self.model.fault(self.season, f"it forecast a margin of {wild[0]:.4g} points.")
        return margins


def fit(
    model: Registered[Model], params: Params, seed: int, training: Training, season: int
) -> Fitted:
    """Fit a fresh estimator to all of `training`, in order to forecast `season`."""
    plugin = model.plugin
    # Either way the estimator gets a copy, which it may change.
    every_game = np.arange(len(training.margins))
    rows = training.in_both_orders() if plugin.both_orders else training.take(every_game)
    # A fold may lack the heaviest season.
    rows = replace(rows, weights=rows.weights / rows.weights.mean())

    inputs = rows.sides[0]
    of_margins = plugin.target == "margin"
    outcomes = rows.margins if of_margins else rows.won
    spread = spread_of(inputs, rows.margins, rows.weights) if of_margins else np.nan

    with model.blamed(season):
        estimator = plugin.function(seed, **params)
        if of_margins and not plugin.chance and hasattr(estimator, "predict_proba"):
            raise model.fault(
                season, 'target="margin" needs a regressor, and this is a classifier.'
            )
        with one_thread():
            if plugin.fit:
                plugin.fit(estimator, rows)
            elif (rows.weights == 1).all():
                estimator.fit(inputs, outcomes)
            else:
                keyword = _weights_keyword(estimator, plugin.name)
                estimator.fit(inputs, outcomes, **{keyword: rows.weights})
    return Fitted(model, estimator, training.columns, spread, season)


def _weights_keyword(estimator: Any, name: str) -> str:
    # A scikit-learn Pipeline passes a keyword on to the step that it names.
    if steps := getattr(estimator, "steps", None):
        step_name, last_step = steps[-1]
        return f"{step_name}__{_weights_keyword(last_step, name)}"
    if "sample_weight" not in inspect.signature(estimator.fit).parameters:
        raise MmkitError(
            f"The model '{name}' cannot weigh games, as its estimator takes no sample_weight. "
            "Give half_life only to the other models."
        )
    return "sample_weight"


def fit_fold(
    model: Registered[Model], params: Params, seed: int, training: Training, season: int
) -> Floats:
    """Forecast one season's games from all the others. This is the work that workers do."""
    if model.plugin.lighter:
        with model.blamed(season):
            params = {**params, **model.plugin.lighter({**model.defaults, **params})}
    held_out = training.seasons == season
    fitted = fit(model, params, seed, training.take(~held_out), season)
    return fitted.chances(training.sides[:, held_out])


@dataclass(frozen=True)
class Folds:
    """Leave-one-season-out forecasts of one model, none of which is computed twice."""

    model: Registered[Model]
    rows: TrainingRows
    metric: str
    seed: int
    workers: Workers
    computed: dict[str, Floats]
    """Forecasts by their key in the cache. A run shares it, as pooled models share their folds."""
    _code: dict[str, str] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def seasons(self) -> list[int]:
        """Those that the model learns from."""
        return sorted(set(self.rows.at({}).seasons.tolist()))

    @cached_property
    def stages(self) -> list[list[int]]:
        """The seasons in groups, latest first."""
        latest_first = np.array(self.seasons[::-1])
        return [stage.tolist() for stage in np.split(latest_first, STAGE_ENDS) if len(stage)]

    def fingerprint(self, params: Params) -> str:
        """A hash of all that decides the model's forecasts with these parameters."""
        own = own_params(params)
        key = repr(own)
        if key not in self._code:  # it reads the model's files, and every stage of a search asks
            self._code[key] = self.model.fingerprint_with(own)
        code = (self.model.plugin.name, self._code[key])
        return cache.digest(code, self.rows.at(params).fingerprint, params, self.seed)

    def out_of_fold(self, params: Params) -> pd.DataFrame:
        """The training games, each with Pred: a forecast made without its season."""
        training = self.rows.at(params)
        chances = np.empty(len(training.margins))
        for stage in track(self.stages, f"Cross-validating {self.model.plugin.name}"):
            (by_season,) = self._forecasts([params], stage)
            for season, forecasts in by_season.items():
                chances[training.seasons == season] = forecasts
        return training.games.assign(Pred=chances)

    def losses(self, candidates: Sequence[Params], stage: list[int]) -> list[list[float]]:
        """Each candidate's weighted mean loss in each of a stage's seasons."""
        for params in candidates:
            self._require_the_same_games(params)

        losses = []
        for params, by_season in zip(candidates, self._forecasts(candidates, stage), strict=True):
            training = self.rows.at(params)
            won = training.won
            means = []
            for season, forecasts in by_season.items():
                held_out = training.seasons == season
                game_losses = LOSSES[self.metric](forecasts, won[held_out])
                means.append(float(np.mean(game_losses * training.weights[held_out])))
            losses.append(means)
        return losses

    def _require_the_same_games(self, params: Params) -> None:
        if not np.array_equal(self.rows.at(params).seasons, self.rows.at({}).seasons):
            raise MmkitError(
                f"Some values of {some(self.rows.model.tuned_options)} leave seasons without the "
                "feature, so their scores cannot be compared. Give a narrower range to tune in."
            )

    def _forecasts(self, candidates: Sequence[Params], stage: list[int]) -> list[dict[int, Floats]]:
        """For each candidate, its forecasts of each of a stage's seasons."""
        keys = [cache.digest("folds", self.fingerprint(params), stage) for params in candidates]
        pending = {}
        for key, params in zip(keys, candidates, strict=True):
            if key in self.computed:
                continue
            stored = cache.load(key) if self.model.plugin.cache else None
            if stored:
                self.computed[key] = stored["chances"]
            else:
                pending[key] = params
        self._compute(pending, stage)

        found = []
        for key, params in zip(keys, candidates, strict=True):
            seasons = self.rows.at(params).seasons
            ends = np.cumsum([np.count_nonzero(seasons == season) for season in stage])
            by_season = np.split(self.computed[key], ends[:-1])
            found.append(dict(zip(stage, by_season, strict=True)))
        return found

    def _compute(self, pending: Mapping[str, Params], stage: list[int]) -> None:
        """Hand every fit to the workers at once, so that none of them waits."""
        tasks = [
            (self.model, own_params(params), self.seed, self.rows.at(params), season)
            for params in pending.values()
            for season in stage
        ]
        results = self.workers.map(fit_fold, tasks, self.model.plugin.quick)
        for key in pending:
            self.computed[key] = np.concatenate([next(results) for _ in stage])
            if self.model.plugin.cache:
                cache.save(key, {"chances": self.computed[key]})
