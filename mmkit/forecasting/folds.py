"""Leave-one-season-out forecasts of one model, none of which is ever computed twice."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

import numpy as np
import pandas as pd

from mmkit import cache
from mmkit.contracts import Model
from mmkit.data.forecast import Floats
from mmkit.errors import MmkitError, some
from mmkit.forecasting.fitting import Params, fit_fold
from mmkit.forecasting.training import Training
from mmkit.forecasting.workers import Workers
from mmkit.kaggle.losses import LOSSES
from mmkit.progress import track
from mmkit.recipe import own_params
from mmkit.registry import Registered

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
        return [stage.tolist() for stage in np.split(np.array(self.seasons[::-1]), STAGE_ENDS) if len(stage)]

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
            losses.append([float(np.mean(loss(fold, won[rows]) * weights[rows])) for fold, rows in scored])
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
        keys = {cache.digest("folds", self.fingerprint(params), seasons): params for params in candidates}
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
            self.memo[cache.digest("folds", self.fingerprint(params), seasons)], np.cumsum(sizes)[:-1]
        )
