"""The road from snapshots to the forecast of one slate."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import msgspec
import numpy as np
import pandas as pd

from mmkit.data.conventions import Gender
from mmkit.data.dataset import Dataset
from mmkit.data.forecast import PAIR, Floats, from_log_odds, log_odds
from mmkit.data.metrics import Metrics
from mmkit.errors import MmkitError
from mmkit.forecasting.cautions import warn_if_too_good
from mmkit.forecasting.checks import check_recipe, warn_of_idle_tables
from mmkit.forecasting.ensembles import Combination, fit_blend
from mmkit.forecasting.folds import Folds, Params
from mmkit.forecasting.games import Slate
from mmkit.forecasting.guests import Guests
from mmkit.forecasting.inputs import Inputs
from mmkit.forecasting.matchups import Matchups
from mmkit.forecasting.members import Member, Trained
from mmkit.forecasting.postprocessing import Change, post_process
from mmkit.forecasting.training import SlateKey, Training
from mmkit.forecasting.tuned_models import side_by_side
from mmkit.forecasting.tuning import Trial, best_params, quick_search, ranges_of
from mmkit.kaggle.competitions import competition
from mmkit.outside.genders import settle_genders
from mmkit.plugin.kinds import Ensemble, Model
from mmkit.plugin.registry import Registry
from mmkit.recipes.schema import ModelSpec, Recipe
from mmkit.workers import Workers

Search = Callable[[Folds, ModelSpec], list[Trial]]


@dataclass(frozen=True)
class SeasonRun:
    season: int
    gender: Gender
    members: list[Member]
    blend: Combination
    history: pd.DataFrame = field(repr=False)
    """The ensemble's out-of-fold forecasts, before post-processing; of both genders, if its models are pooled."""
    table: pd.DataFrame
    changes: list[Change]
    spread: float
    """Of a game's margin about its forecast, in points."""

    @property
    def out_of_fold(self) -> pd.DataFrame:
        return self.history[self.history.Gender == self.gender]

    @property
    def cv_scores(self) -> Metrics:
        return Metrics.of(self.out_of_fold.Pred, self.out_of_fold.Won)

    @property
    def correlations(self) -> pd.DataFrame:
        """Of the models' out-of-fold forecasts."""
        return side_by_side({m.title: m.trained.out_of_fold for m in self.members if m.trained})[
            1
        ].corr()


class Pipeline:
    """One recipe on one dataset. What several genders, seasons or weeks share is worked out once."""

    def __init__(
        self,
        data: Dataset,
        recipe: Recipe,
        registry: Registry,
        workers: Workers,
        allow_leaks: bool = False,
        leave_one_out: bool = False,
    ) -> None:
        self.data, self.recipe, self.registry, self.workers = data, recipe, registry, workers
        self.matchups = Matchups(data, recipe, registry, allow_leaks, leave_one_out)
        self._allow_leaks, self._leave_one_out = allow_leaks, leave_one_out
        self._guests = Guests(data, self.matchups)
        self._trained: dict[object, Trained] = {}
        self._blends: dict[object, tuple[Combination, pd.DataFrame]] = {}
        self._folds: dict[str, Floats] = {}

    def with_recipe(self, recipe: Recipe) -> "Pipeline":
        return Pipeline(
            self.data, recipe, self.registry, self.workers, self._allow_leaks, self._leave_one_out
        )

    def check(self, slates: Sequence[Slate]) -> None:
        """Find the recipe's mistakes, and read and audit its files, before any model is fitted."""
        genders = list(dict.fromkeys(slate.gender for slate in slates))
        self.recipe = settle_genders(self.recipe, self.data, genders)
        self.matchups.recipe = self.recipe
        for gender in genders:
            check_recipe(self.recipe, gender, self.registry, self.matchups.features[gender])
        warn_of_idle_tables(self.recipe, genders)
        for slate in slates:
            self.matchups.outside(slate.gender, slate.season)
            for spec in (spec for spec in self.recipe[slate.gender].models if not spec.learns):
                self._guests.check(spec, slate)

    def forecast(
        self,
        slate: Slate,
        pinned: Mapping[str, Params] | None = None,
        genders: Sequence[Gender] = (),
        within: Mapping[str, frozenset[SlateKey]] | None = None,
    ) -> SeasonRun:
        """`pinned` gives parameters by model, in place of a search. `genders` are the whole run's.

        `within` gives, by model, the only slates to learn from.
        """
        settings = self.recipe[slate.gender]
        snapshot = self.data[slate.gender].snapshot(slate.season, slate.day)
        specs = [self.matchups.feasible(settings.resolved(spec), slate) for spec in settings.models]
        limits = within or {}
        models = {
            spec.title: self._model(spec, slate, pinned, limits.get(spec.title))
            for spec in specs
            if spec.learns
        }
        ours = from_log_odds(
            np.mean([log_odds(member.chances) for member in models.values()], axis=0)
        )
        members = [
            models.get(spec.title) or Member(spec.title, self._guests.chances(spec, slate, ours))
            for spec in specs
        ]

        trained = tuple(member.trained for member in members if member.trained)
        if trained not in self._blends:
            self._blends[trained] = self._blend(specs, members, slate)
        blend, history = self._blends[trained]
        blended = slate.pairs[PAIR].assign(
            Pred=blend(np.column_stack([member.chances for member in members]))
        )
        blended.attrs["features"] = [
            step.name for spec in specs if spec.learns for step in spec.features or []
        ]
        blended.attrs["genders"] = list(genders)
        spread = float(np.mean([each.training.spread for each in trained]))
        days = slate.pairs.DayNum if slate.regular else None
        table, changes = post_process(
            settings.post,
            self.registry,
            blended,
            history,
            snapshot,
            spread,
            self.metric(slate),
            days,
        )
        weighed = [
            replace(member, weight=blend.weight_of(place)) for place, member in enumerate(members)
        ]
        return SeasonRun(
            slate.season, slate.gender, weighed, blend, history, table, changes, spread
        )

    def metric(self, slate: Slate) -> str:
        return self.recipe[slate.gender].metric or competition(slate.season).metric

    def train(
        self,
        spec: ModelSpec,
        asked: Inputs,
        search: Search,
        within: frozenset[SlateKey] | None = None,
    ) -> Trained:
        """Choose the parameters, cross-validate them, and enter them in the registry if a search chose them."""
        slate = asked.slate
        if spec.tuned_through is not None and spec.tuned_through >= slate.season:
            raise MmkitError(
                f"'{spec.title}' was tuned on seasons through {spec.tuned_through}, so it cannot honestly forecast "
                f"{slate.season}. Tune one for it with `mmkit tune --season {slate.season} --model {spec.name}`."
            )
        trainings: dict[bytes, Training] = {}

        def training(params: Params) -> Training:
            tuned = spec.with_options(params)
            if (key := msgspec.json.encode(tuned.features)) not in trainings:
                trainings[key] = self.matchups.training(tuned, asked, within)
            return trainings[key]

        model, ranges = self.registry.get(Model, spec.name), ranges_of(spec, self.registry)
        folds = Folds(
            model, training, ranges, self.metric(slate), self.recipe.seed, self.workers, self._folds
        )
        trials = search(folds, spec)
        params = best_params(trials, spec.params)
        trained = Trained(
            spec, self.recipe, self.data[slate.gender], slate.season, folds, params, trials
        )
        warn_if_too_good(spec.title, slate.gender, trained.out_of_fold, trained.training)
        if trials and not self._allow_leaks and not slate.regular and within is None:
            trained.record.save()
        return trained

    def _model(
        self,
        spec: ModelSpec,
        slate: Slate,
        pinned: Mapping[str, Params] | None,
        within: frozenset[SlateKey] | None,
    ) -> Member:
        if pinned:
            spec = msgspec.structs.replace(spec, params=dict(pinned[spec.title]), trials=0)
        asked = self.matchups.asked(spec.with_options(spec.params), slate)
        key = (spec.title, slate.gender, slate.season, tuple(asked.names), within)
        if key not in self._trained:
            self._trained[key] = self.train(spec, asked, quick_search, within)
        trained = self._trained[key]
        if trained.folds.ranges:
            asked = self.matchups.asked(spec.with_options(trained.params), slate)
        return Member(spec.title, trained.forecast(asked), trained, asked)

    def _blend(
        self, specs: list[ModelSpec], members: list[Member], slate: Slate
    ) -> tuple[Combination, pd.DataFrame]:
        games, table = side_by_side({m.title: m.trained.out_of_fold for m in members if m.trained})
        table = table.reindex(columns=[spec.title for spec in specs])
        for spec in (spec for spec in specs if spec.file):
            table[spec.title] = self._guests.history(spec, slate.gender, games)
        # A file of the other gender's games alone has no weight to fit.
        fixed = [
            0.0 if spec.weight is None and np.isnan(m.chances).all() else spec.weight
            for spec, m in zip(specs, members, strict=True)
        ]
        step = self.recipe[slate.gender].ensemble_step
        ensemble = self.registry.get(Ensemble, step.name)
        options = ensemble.with_metric(step.options, self.metric(slate))
        blend = fit_blend(ensemble, options, table, games.Won, fixed, slate.season)
        return blend, games.assign(Pred=blend(table.to_numpy(float)))
