"""The road from snapshots to a forecast. `Pipeline.forecast` shows its steps in order."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import msgspec
import numpy as np
import pandas as pd

from mmkit.data.conventions import GENDERS, Gender
from mmkit.data.dataset import Dataset
from mmkit.data.forecast import PAIR, Floats
from mmkit.data.metrics import Metrics
from mmkit.data.snapshot import Snapshot
from mmkit.errors import MmkitError, some
from mmkit.forecasting.checks import check_recipe, warn_if_too_good
from mmkit.forecasting.ensembles import Combination, fit_ensemble, side_by_side
from mmkit.forecasting.features import Features
from mmkit.forecasting.folds import Folds, Params
from mmkit.forecasting.game_sets import GameSet, GameSetKey
from mmkit.forecasting.inputs import Inputs
from mmkit.forecasting.members import WITHIN, Borrowed, Member, Trained, require_every_pair
from mmkit.forecasting.postprocessing import Change, post_process
from mmkit.forecasting.search import Search, Trial
from mmkit.forecasting.training import PastGames, TrainingRows
from mmkit.kaggle.competitions import competition
from mmkit.markets.prices import MARGIN_SD
from mmkit.notes import notice
from mmkit.outside.genders import settle_genders
from mmkit.outside.safe_tables import audit_tables
from mmkit.plugin.kinds import Ensemble, Model, Postprocessor
from mmkit.plugin.registry import Registry
from mmkit.recipes.schema import ModelSpec, Recipe
from mmkit.workers import Workers

NO_GAMES = pd.DataFrame(columns=[*PAIR, "Day", "Gender", "Won", "Margin", "Pred"], dtype=int)
"""The history of an ensemble of finished submissions, which learns from nothing."""

Limits = Mapping[str, frozenset[GameSetKey]]
"""By a model's title, the only game sets that it may learn from."""
Registries = Mapping[tuple[str, ...], Registry]
"""For the members that are recipes, by their plugin files. Two may hold versions of one plugin."""


@dataclass(frozen=True)
class Setup:
    """A recipe, and all that it takes to run it."""

    recipe: Recipe
    data: Dataset
    registry: Registry
    workers: Workers
    allow_leaks: bool = False
    leave_one_out: bool = False
    member_registries: Registries = field(default_factory=dict)
    searches_again: bool = False
    """Whether a model that was tuned on a season gets its search run anew, to forecast that one."""

    def of_member(self, recipe: Recipe) -> Setup:
        """That of a member of the ensemble which is itself a recipe."""
        return replace(self, recipe=recipe, registry=self.member_registries[tuple(recipe.plugins)])


def for_regular_seasons(setup: Setup, also: Collection[str] = ()) -> Recipe:
    """The recipe for games before the tournament. Its steps are calibration, and `also` these."""
    halves = {}
    for gender in GENDERS:
        settings = setup.recipe[gender]
        models = []
        for model in map(settings.resolved, settings.models):
            # Tournaments cannot teach what home court is worth.
            if model.train_on == "tournaments":
                model = msgspec.structs.replace(model, train_on="regular")
            if model.recipe:
                inner = for_regular_seasons(setup.of_member(model.recipe), also)
                model = msgspec.structs.replace(model, recipe=inner)
            models.append(model)

        kept = []
        skipped = []
        for step in settings.post:
            if step.name in also or setup.registry.get(Postprocessor, step.name).plugin.calibrates:
                kept.append(step)
            else:
                skipped.append(step.name)
        if skipped:
            notice(f"Steps that are about the tournament were skipped: {some(skipped)}.")
        halves[gender] = msgspec.structs.replace(settings, models=models, post=kept)
    return msgspec.structs.replace(setup.recipe, **halves)


@dataclass(frozen=True)
class SeasonRun:
    """The forecast of one gender's season, or of one week of it, and what went into that."""

    snapshot: Snapshot = field(repr=False)
    """All that was known before these games."""
    members: list[Member]
    ensemble: Combination
    history: pd.DataFrame = field(repr=False)
    """The ensemble's out-of-fold forecasts, before post-processing; if pooled, of both genders."""
    table: pd.DataFrame
    """The pairs, with Pred."""
    changes: list[Change]
    spread: float
    """Of a game's margin about its forecast, in points."""
    team_news: Sequence[tuple[int, str]] = ()
    """What plugins said of single teams, each sentence with its TeamID."""

    @property
    def season(self) -> int:
        """The tournament's year."""
        return self.snapshot.season

    @property
    def gender(self) -> Gender:
        """Whose games they are."""
        return self.snapshot.gender

    @property
    def models(self) -> dict[str, Trained]:
        """The members that are trained models, by their titles."""
        return {member.title: member.trained for member in self.leaves if member.trained}

    @property
    def leaves(self) -> list[Member]:
        """The members, with its own members in place of each that is a recipe."""
        return [leaf for member in self.members for leaf in member.leaves]

    @property
    def absent(self) -> set[str]:
        """The features and columns that any of its models had to do without."""
        inputs = [leaf.inputs for leaf in self.leaves if leaf.inputs]
        return {name for each in inputs for name in each.absent}

    def combine(self, by_leaf: Sequence[Floats]) -> Floats:
        """What the ensemble makes of some chances from each of `leaves`, before post-processing."""
        columns = []
        start = 0
        for member in self.members:
            own = by_leaf[start : start + len(member.leaves)]
            columns.append(member.inner.combine(own) if member.inner else own[0])
            start += len(own)
        return self.ensemble.combine(np.column_stack(columns))

    @property
    def out_of_fold(self) -> pd.DataFrame:
        """The rows of `history` that are of this gender."""
        return self.history[self.history.Gender == self.gender]

    @property
    def cv_scores(self) -> Metrics:
        """Of the ensemble's out-of-fold forecasts."""
        return Metrics.of(self.out_of_fold.Pred, self.out_of_fold.Won)

    @property
    def correlations(self) -> pd.DataFrame:
        """Of the models' out-of-fold forecasts."""
        _, chances = side_by_side({title: each.out_of_fold for title, each in self.models.items()})
        return chances.corr()


class Pipeline:
    """One recipe, ready to forecast some game sets. What they share is worked out once."""

    def __init__(self, setup: Setup, game_sets: Sequence[GameSet]) -> None:
        """Check the recipe and audit its outside tables, before any model is fitted."""
        self.setup = setup
        self.genders = list(dict.fromkeys(game_set.gender for game_set in game_sets))
        self.recipe = settle_genders(setup.recipe, setup.data, self.genders)
        self.features = Features(setup.data, setup.registry)
        check_recipe(self.recipe, game_sets, setup.registry, self.features)

        self.outside = audit_tables(
            self.recipe,
            setup.data,
            setup.registry,
            targets=[(game_set.gender, game_set.season) for game_set in game_sets],
            allow_leaks=setup.allow_leaks,
            leave_one_out=setup.leave_one_out,
        )
        self._borrowed = Borrowed(setup.data, self.outside)
        for game_set in game_sets:
            for spec in self.recipe[game_set.gender].models:
                if spec.borrowed:
                    self._borrowed.check(spec, game_set)

        self.inner = self._inner_pipelines(game_sets)
        """By gender and title, the pipeline of each member that is a recipe."""
        self.past = PastGames(
            setup.data, self.recipe, self.features, self.outside, setup.leave_one_out
        )
        self._folds: dict[str, Floats] = {}
        self._trained: dict[object, Trained] = {}
        self._ensembles: dict[object, tuple[Combination, pd.DataFrame]] = {}

    def forecast(
        self,
        game_set: GameSet,
        pinned: Mapping[str, Params] | None = None,
        limits: Limits | None = None,
    ) -> SeasonRun:
        """Forecast one game set. `pinned` gives each model's parameters, in place of a search."""
        settings = self.recipe[game_set.gender]
        specs = self.specs(game_set, pinned)
        limits = limits or {}

        # The snapshot is all that was known before these games.
        snapshot = self.features.snapshot(game_set)
        _name_idle_teams(game_set, snapshot)

        members = {}
        for spec in [spec for spec in specs if spec.learns]:
            # Features of the snapshot, and audited outside tables, become the model's inputs.
            inputs = self.inputs(spec, game_set, spec.params)
            # Earlier games, with the same inputs from their own snapshots, are its training rows.
            rows = TrainingRows(spec, inputs, self.past, limits.get(spec.title))
            # Each of their seasons is held out in turn, and a search on those folds tunes it.
            folds = self.folds(rows)
            model = self._tune(folds)
            if spec.tuned_options:
                inputs = self.inputs(spec, game_set, model.params)
            members[spec.title] = Member(spec.title, model.forecast(inputs), model, inputs)

        # A member that is a recipe takes all of these steps for itself.
        for spec in [spec for spec in specs if spec.recipe]:
            pipeline = self.inner[game_set.gender, spec.title]
            inner = pipeline.forecast(game_set, _within(spec.title, pinned))
            members[spec.title] = Member(spec.title, inner.table.Pred.to_numpy(), inner=inner)

        # Other people's forecasts join the models.
        models = list(members.values())
        for spec in [spec for spec in specs if spec.borrowed]:
            if len(specs) == 1:
                members[spec.title] = self._borrowed.whole(spec, game_set)
            else:
                members[spec.title] = self._borrowed.member(spec, game_set, models)
        in_order = [members[spec.title] for spec in specs]
        if not models:
            require_every_pair(in_order, game_set)

        # The ensemble learns from the members' out-of-fold forecasts, and combines them.
        ensemble, history = self._ensemble(specs, in_order, game_set)
        chances = ensemble.combine(np.column_stack([member.chances for member in in_order]))

        # Post-processing has the last word.
        spread = float(np.mean([model.spread for model in models] or MARGIN_SD))
        table, changes = post_process(
            settings.post,
            self.setup.registry,
            # Only a week has DayNum, by which a step is shown one day at a time.
            game_set.pairs.filter([*PAIR, "DayNum"]).assign(Pred=chances),
            history,
            snapshot,
            spread,
            self._facts(game_set),
        )

        weighed = [
            replace(member, weight=ensemble.weight_of(place))
            for place, member in enumerate(in_order)
        ]
        return SeasonRun(snapshot, weighed, ensemble, history, table, changes, spread)

    def specs(
        self, game_set: GameSet, pinned: Mapping[str, Params] | None = None
    ) -> list[ModelSpec]:
        """The recipe's members for these games, each with every key filled in."""
        settings = self.recipe[game_set.gender]
        specs = []
        for written in settings.models:
            spec = self.past.suited(settings.resolved(written), game_set)
            if pinned and spec.learns:
                spec = msgspec.structs.replace(spec, params=dict(pinned[spec.title]), trials=0)
            elif self.setup.searches_again:
                spec = spec.untuned_for(game_set.season)
            specs.append(spec)
        return specs

    def inputs(self, spec: ModelSpec, game_set: GameSet, params: Params) -> Inputs:
        """A model's inputs for the games to forecast, with its features' options as in `params`."""
        outside = self.outside.by_name(self.recipe[game_set.gender].outside, game_set.season)
        inputs = Inputs(
            spec.with_options(params), game_set, self.features, outside, with_notes=True
        )
        inputs.require_some()
        return inputs

    def folds(self, rows: TrainingRows) -> Folds:
        """Leave-one-season-out cross-validation of a model on its training rows."""
        spec = rows.model
        target = rows.asked.game_set
        if spec.tuned_through is not None and spec.tuned_through >= target.season:
            raise MmkitError(
                f"'{spec.title}' was tuned on seasons through {spec.tuned_through}, so it cannot "
                f"honestly forecast {target.season}. Tune one for it with "
                f"`mmkit tune --season {target.season} --model {spec.name}`."
            )
        model = self.setup.registry.get(Model, spec.name)
        metric = self._metric(target)
        seed = self.recipe.seed
        if spec.search and spec.trials:  # it is being run again
            metric = spec.search.metric
            seed = spec.search.seed
        return Folds(model, rows, metric, seed, self.setup.workers, self._folds)

    def finish_training(self, folds: Folds, trials: list[Trial]) -> Trained:
        """The model with the best of a search's trials."""
        spec = folds.rows.model
        target = folds.rows.asked.game_set
        league = self.setup.data[target.gender]
        model = Trained(spec, self.recipe, league, target.season, folds, trials)
        warn_if_too_good(spec.title, target.gender, model.out_of_fold, model.training)
        return model

    def _inner_pipelines(self, game_sets: Sequence[GameSet]) -> dict[tuple[Gender, str], Pipeline]:
        pipelines: dict[tuple[Gender, str], Pipeline] = {}
        for gender in self.genders:
            for spec in self.recipe[gender].models:
                if not spec.recipe or (gender, spec.title) in pipelines:
                    continue
                # One pipeline serves all the genders that have this member.
                served = [each for each in self.genders if spec in self.recipe[each].models]
                setup = self.setup.of_member(spec.recipe)
                pipeline = Pipeline(setup, [each for each in game_sets if each.gender in served])
                pipelines |= {(each, spec.title): pipeline for each in served}
        return pipelines

    def _tune(self, folds: Folds) -> Trained:
        """Run the search. The weeks of a season share one model, if they have the same inputs."""
        rows = folds.rows
        target = rows.asked.game_set
        key = (rows.model.title, target.gender, target.season, tuple(rows.asked.names), rows.within)
        if key in self._trained:
            return self._trained[key]

        search = Search.of(rows.model, folds, self.setup.registry)
        model = self.finish_training(folds, search.run(rows.model.trials or 0))
        is_no_real_forecast = self.setup.allow_leaks or target.regular or rows.within is not None
        if model.trials and not is_no_real_forecast:
            model.record.save()
        self._trained[key] = model
        return model

    def _ensemble(
        self, specs: list[ModelSpec], members: list[Member], game_set: GameSet
    ) -> tuple[Combination, pd.DataFrame]:
        """The fitted ensemble, and its own out-of-fold forecasts."""
        leaves = [leaf for member in members for leaf in member.leaves]
        key = tuple(leaf.trained for leaf in leaves if leaf.trained) or game_set.key
        if key in self._ensembles:
            return self._ensembles[key]

        learners = [member for member in members if member.trained or member.inner]
        out_of_fold = {member.title: member.out_of_fold for member in learners}
        games, chances = side_by_side(out_of_fold or {"": NO_GAMES})
        chances = chances.reindex(columns=[spec.title for spec in specs])
        fixed_weights = []
        for spec, member in zip(specs, members, strict=True):
            if spec.file:
                chances[spec.title] = self._borrowed.past_chances(spec, game_set.gender, games)
            # A file of the other gender's games alone has no weight to fit.
            is_idle = spec.weight is None and np.isnan(member.chances).all()
            fixed_weights.append(0.0 if is_idle else spec.weight)

        step = self.recipe[game_set.gender].ensemble_step
        plugin = self.setup.registry.get(Ensemble, step.name)
        options = plugin.with_facts(step.options, self._facts(game_set))
        ensemble = fit_ensemble(plugin, options, chances, games.Won, fixed_weights, game_set.season)
        history = games.assign(Pred=ensemble.combine(chances.to_numpy(float)))
        self._ensembles[key] = ensemble, history
        return ensemble, history

    def _metric(self, game_set: GameSet) -> str:
        return self.recipe[game_set.gender].metric or competition(game_set.season).metric

    def _facts(self, game_set: GameSet) -> dict[str, object]:
        """What an ensemble or a post-processing step is told, if it has an option of that name."""
        # A finished submission is taken to know what the recipe's own features would.
        features = self.recipe.features_of(game_set.gender) or self.recipe[game_set.gender].features
        return {
            "metric": self._metric(game_set),
            "recipe_features": [step.name for step in features],
            "run_genders": self.genders,
        }


def _within(title: str, pinned: Mapping[str, Params] | None) -> dict[str, Params]:
    """Those of the pinned parameters that belong to the models of a member that is a recipe."""
    prefix = title + WITHIN
    own = {name: params for name, params in (pinned or {}).items() if name.startswith(prefix)}
    return {name.removeprefix(prefix): params for name, params in own.items()}


def _name_idle_teams(game_set: GameSet, snapshot: Snapshot) -> None:
    if game_set.regular:
        return
    asked = np.union1d(game_set.pairs.TeamA.unique(), game_set.pairs.TeamB.unique())
    idle = np.setdiff1d(asked, snapshot.teams)
    if len(idle):
        names = snapshot.table("teams").set_index("TeamID").TeamName
        notice(
            f"{game_set}: teams with no games are rated like those with the worst records: "
            f"{some(names.get(team, team) for team in idle.tolist())}."
        )
