"""A trained model, and a member of an ensemble."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from mmkit import cache
from mmkit.data.forecast import Floats
from mmkit.data.league import League
from mmkit.data.metrics import Metrics
from mmkit.forecasting.folds import Fitted, Folds, fit
from mmkit.forecasting.inputs import Inputs
from mmkit.forecasting.training import Training
from mmkit.forecasting.tuned_models import FORMAT, Record
from mmkit.forecasting.tuning import Trial
from mmkit.recipes.schema import ModelSpec, Recipe, own_params
from mmkit.storage import file_name

BLOCK_ROWS = 100_000  # forecast at once; all pairs of a real league are fewer


@dataclass(frozen=True, eq=False)
class Trained:
    """A model with its parameters chosen, ready to forecast one season of one league."""

    spec: ModelSpec
    recipe: Recipe
    league: League
    season: int
    folds: Folds
    params: dict[str, Any]
    trials: list[Trial]

    @property
    def training(self) -> Training:
        return self.folds.training(self.params)

    @cached_property
    def out_of_fold(self) -> pd.DataFrame:
        return self.folds.out_of_fold(self.params)

    @cached_property
    def fitted(self) -> Fitted:
        return fit(
            self.folds.model, own_params(self.params), self.folds.seed, self.training, self.season
        )

    def forecast(self, asked: Inputs) -> Floats:
        blocks = (
            slice(start, start + BLOCK_ROWS)
            for start in range(0, len(asked.slate.pairs), BLOCK_ROWS)
        )
        return np.concatenate(
            [self._forecast(asked.sides(self.training.columns, rows)) for rows in blocks]
        )

    def _forecast(self, sides: Floats) -> Floats:
        plugin = self.folds.model.plugin
        key = cache.digest("forecast", self.folds.fingerprint(self.params), sides)
        return cache.remember(key, lambda: {"chances": self.fitted.chances(sides)}, plugin.cache)[
            "chances"
        ]

    @cached_property
    def record(self) -> Record:
        league, model, seasons = self.league, self.folds.model, self.folds.seasons
        last = max(seasons[-1], self.spec.tuned_through or 0)
        spec = msgspec.structs.replace(
            self.spec, label="", weight=None, params=self.params, trials=0, tuned_through=last
        )
        outside = self.recipe.tables_for(self.spec, league.gender)
        made_from = msgspec.json.encode([spec, outside, self.trials])
        identity = cache.digest(self.folds.fingerprint(self.params), league.fingerprint, made_from)
        own = self.out_of_fold[self.out_of_fold.Gender == league.gender]
        scores = Metrics.of(own.Pred, own.Won)
        return Record(
            format=FORMAT,
            id=file_name(f"{spec.name}-{league.gender}-{last}-{identity[:6]}"),
            gender=league.gender,
            model=spec,
            outside=outside,
            plugin_files=self.recipe.plugins,
            distribution=model.distribution,
            version=model.version,
            columns=self.training.columns,
            seasons=seasons,
            data_fingerprint=league.fingerprint,
            simulated=league.simulated,
            seed=self.recipe.seed,
            cv_log_loss=scores.log_loss,
            cv_brier=scores.brier,
            metric=self.folds.metric,
            trials=self.trials,
            out_of_fold={
                name: own[name].tolist()
                for name in ["Season", "Day", "TeamA", "TeamB", "Won", "Pred"]
            },
        )


@dataclass(frozen=True, eq=False)
class Member:
    title: str
    chances: Floats
    """Of the slate's pairs; NaN where a file has none."""
    trained: Trained | None = None
    """None for a file."""
    inputs: Inputs | None = None
    weight: float | None = None
    """None if the ensemble does not work by weights."""

    @property
    def record(self) -> Record | None:
        return self.trained.record if self.trained else None
