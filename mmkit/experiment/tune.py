"""A long search for one model, which can be stopped and resumed."""

from __future__ import annotations

import math
import time
from copy import deepcopy
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import pandas as pd

from mmkit.cache import digest
from mmkit.data.conventions import GENDERS, Gender, listed
from mmkit.data.dataset import Dataset
from mmkit.errors import MmkitError, some
from mmkit.experiment.tuned import against_defaults
from mmkit.forecasting.forecast import KEYWORDS, Options, describe_data, game_sets_of, open_setups
from mmkit.forecasting.game_sets import GameSet
from mmkit.forecasting.members import Trained
from mmkit.forecasting.pipeline import Pipeline
from mmkit.forecasting.registries import with_registry
from mmkit.forecasting.search import Search, Trial
from mmkit.forecasting.training import TrainingRows
from mmkit.forecasting.tuned_models import Record
from mmkit.kaggle.submissions import plan
from mmkit.loading.load import Data
from mmkit.notes import Result, noted, notice
from mmkit.plugin.estimators import Copier, Space, as_function, is_estimator
from mmkit.plugin.kinds import Model
from mmkit.recipes.keywords import takes_keywords
from mmkit.recipes.reading import CUSTOM, RecipeSource, load_recipe
from mmkit.recipes.recorded import Recorded, find_id
from mmkit.recipes.schema import MOST_TRIALS, ModelSpec, Recipe

if TYPE_CHECKING:
    from optuna import Study
    from optuna.samplers import BaseSampler

TRIALS = 50


@dataclass(frozen=True)
class Tuned(Result):
    """What `tune` returns.

    Attributes
    ----------
    model : str
        The model or label that was tuned.
    season : int
        The season that it was tuned for.
    records : list of Record
        The tuned model of each gender. Pass them to `submit` or `backtest` as `tuned`.
    verdicts : DataFrame
        For each record's id: its difference in loss from the model's defaults, with an interval
        from low to high that allows for the number of trials, and a verdict.
    optuna_studies : dict of str to optuna.Study
        A copy of each gender's study, for Optuna's own plots and tables. If there is only one,
        `study` is that.
    studies : list of Path
        Each gender's Optuna journal.
    options : list of str and Path
        What a command needs, besides `--tuned`, to use the records as they were tuned.
    """

    model: str
    season: int
    records: list[Record]
    verdicts: pd.DataFrame = field(repr=False)
    optuna_studies: dict[Gender, Study] = field(repr=False)
    studies: list[Path]
    options: list[str | Path] = field(repr=False)

    @property
    def study(self) -> Study:
        """Optuna's own `Study`, if one gender was tuned, or a pooled model."""
        if len(set(self.studies)) > 1:
            raise MmkitError('Each gender has a study. Choose one: optuna_studies["men"].')
        return next(iter(self.optuna_studies.values()))


@takes_keywords(KEYWORDS)
@noted
def tune(
    season: int | None,
    model: str | Model | Any = None,
    data: Data = None,
    recipe: RecipeSource = "default",
    *,
    gender: str | None = None,
    trials: int | None = None,
    timeout: float | None = None,
    space: Space | None = None,
    sampler: BaseSampler | None = None,
    **options: Any,
) -> Tuned:
    """Search for one model's parameters, leaving out one earlier season at a time.

    Every trial is kept as it ends. Call it again to resume the search, or to extend it.

    Parameters
    ----------
    season : int or None
        The season to forecast. Only earlier ones are used. None is the latest in the data.
    model : str, estimator or Model, optional
        The name of a model plugin, the label of one of the recipe's models, or your own.
        By default it is the recipe's model, if that has only one.
    data : path, Dataset or a list of them, optional
        Found in the usual places by default.
    recipe : str, path or Recipe, default "default"
        It gives the features, and how the model is trained. An experiment's ID is one too.
    gender : {"men", "women", "both"}, optional
        That of the year's competition by default.
    trials : int, optional
        In all, counting those of earlier calls. 50, or with a `timeout` as many as fit.
    timeout : float, optional
        Seconds for this call, which the genders share. Fits that are under way are finished, and
        so is the first trial.
    space : dict or callable, optional
        Where to search: see `Model.of`. A model that is given by name is then tuned as a copy,
        such as "ridge-custom", which keeps this space.
    sampler : optuna.samplers.BaseSampler, optional
        It chooses every trial but the first, which has those defaults that lie in the space.
        A seeded TPE by default. Give yours a seed, or each call begins a new search in place of
        resuming. A record cannot hold a sampler, so a backtest of the search uses mmkit's.
    **options
        The other parameters below. Most replace a key of the recipe, as in `load_recipe`.

    Returns
    -------
    Tuned

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> data = mmkit.simulate()
    >>> space = {"alpha": (0.1, 1000)}
    >>> tuned = mmkit.tune(2016, Ridge(), data, gender="men", space=space, trials=5)
    >>> len(tuned.study.trials)
    5
    >>> run = mmkit.forecast(2016, data, gender="men", tuned=tuned.records)
    """
    deadline = _deadline(timeout)
    _check_sampler(sampler)
    if trials == 0:
        raise MmkitError("A search needs at least one trial.")
    options["trials"] = trials or (MOST_TRIALS if timeout else TRIALS)
    title, plugin = _choose(model, space, recipe, options)
    if plugin:
        options["plugins"] = [*listed(options.get("plugins") or ()), plugin]

    with open_setups(data, [(recipe, options)]) as (setup,):
        layout = plan(setup.data, season, gender, None)
        if len(layout.seasons) > 1:
            raise MmkitError("Choose one season to tune for.")
        describe_data(setup.data, layout)

        game_sets = game_sets_of(layout)
        alone = _only(setup.recipe, title, plugin)
        pipeline = Pipeline(replace(setup, recipe=alone), game_sets)
        studies = _Studies(pipeline, sampler, deadline)
        for place, game_set in enumerate(game_sets):
            studies.run(game_set, searches_left=len(game_sets) - place)

    return Tuned(
        title,
        layout.seasons[0],
        studies.records,
        against_defaults(studies.records),
        studies.by_gender,
        studies.paths,
        _options_for_commands(setup.data, recipe, gender, options),
    )


def _deadline(timeout: float | None) -> float:
    if timeout is None:
        return math.inf
    if not isinstance(timeout, int | float) or not 0 < timeout < math.inf:
        raise MmkitError(f"`timeout` is a number of seconds above 0, not {timeout!r}.")
    return time.monotonic() + timeout


def _check_sampler(sampler: object) -> None:
    from optuna.samplers import BaseSampler

    if sampler is not None and not isinstance(sampler, BaseSampler):
        raise MmkitError("`sampler` is one of Optuna's, such as optuna.samplers.RandomSampler().")


def _choose(
    model: Any, space: Space | None, source: RecipeSource, options: Options
) -> tuple[str, Model | None]:
    """The title of the model to tune, and its plugin if the run does not have that already."""
    if isinstance(model, Recorded):
        model = model.id
    if isinstance(model, str) and find_id(model):
        raise MmkitError(
            f"{model} is an experiment. To tune its model, give it as the recipe: "
            f'--recipe {model}, or in Python recipe="{model}".'
        )

    recipe = load_recipe(source, models=options.get("models"))
    members = [*recipe.men.models, *recipe.women.models]
    own = {member.title: member.name for member in members if member.learns}
    if model is None and len(own) == 1:
        (model,) = own
    inner = dict.fromkeys(member.name for member in members if member.recipe)
    is_own = isinstance(model, str) and model in own
    if inner and not is_own:
        choices = [*(f"--recipe {name}" for name in inner), *(f"--model {name}" for name in own)]
        raise MmkitError(
            f"'{recipe.name}' is an ensemble whose members have features and models of their own. "
            f"Tune one member at a time: {' or '.join(choices)}."
        )
    if model is None:
        raise MmkitError(f"Choose which model to tune, with --model: {some(own) or 'any name'}.")

    if not isinstance(model, str):
        plugin = _as_plugin(model, space)
        return plugin.name, plugin
    if space is None:
        return model, None
    # A backtest runs the search again, so the space is kept in a plugin with a name of its own.
    _, registry = with_registry(recipe, listed(options.get("plugins") or ()), options)
    named = registry.get(Model, own.get(model, model)).plugin
    return model, _as_plugin(replace(named, name=f"{named.name}-{CUSTOM}"), space)


def _as_plugin(model: Any, space: Space | None) -> Model:
    if isinstance(model, Model):
        if space is None:
            return model
        if isinstance(model.function, Copier):
            return Model.of(model.function.estimator, space, model.name)
        return replace(model, space=as_function(space))
    if is_estimator(model):
        return Model.of(model, space)
    raise MmkitError(
        'Give a model by its name, as in tune(2026, "catboost"), or as an estimator. '
        "A named model's params belong in the recipe."
    )


def _only(recipe: Recipe, model: str, plugin: Model | None) -> Recipe:
    """The recipe with this model alone, and no more than the model needs."""
    halves = {}
    for gender in GENDERS:
        settings = recipe[gender]
        own_models = [spec for spec in settings.models if spec.title == model]
        chosen = own_models[0] if own_models else ModelSpec(model)
        if not chosen.learns:
            raise MmkitError(f"'{model}' is a whole forecast, so there is nothing to tune.")
        if plugin:
            chosen = msgspec.structs.replace(chosen, name=plugin.name)
        tables = recipe.tables_for(chosen, gender)
        halves[gender] = msgspec.structs.replace(settings, models=[chosen], post=[], outside=tables)
    return msgspec.structs.replace(recipe, **halves)


class _Studies:
    """Runs each gender's search, and gathers what they find."""

    def __init__(self, pipeline: Pipeline, sampler: BaseSampler | None, deadline: float) -> None:
        self._pipeline = pipeline
        self._sampler = sampler
        self._deadline = deadline
        self.records: list[Record] = []
        self.by_gender: dict[Gender, Study] = {}
        self.paths: list[Path] = []

    def run(self, game_set: GameSet, searches_left: int) -> None:
        """The first steps of `Pipeline.forecast`, with a search that is kept on disk."""
        from mmkit.forecasting.trials import importances, resume, study_path

        (spec,) = self._pipeline.specs(game_set)
        search = self._search(spec, game_set)
        who = "pooled" if spec.pooled else game_set.gender
        path = study_path(search, f"{spec.name}-{who}-{game_set.season}")

        # The genders of a pooled model share one study, which the first of them runs.
        now = time.monotonic()
        seconds = (self._deadline - now) / (1 if spec.pooled else searches_left)
        total = 1 if path in self.paths else spec.trials or TRIALS
        study = resume(replace(search, deadline=now + seconds), total, path)
        if len(study.trials) < total < MOST_TRIALS:
            notice(f"{game_set}: the search stopped after {len(study.trials)} of {total} trials.")

        trials = [Trial.of(trial) for trial in study.trials]
        trained = self._pipeline.finish_training(search.folds, trials)
        record = self._record(trained, importances(study, search.fixed), path)
        if not self._pipeline.setup.allow_leaks:
            record.save()
        self.records.append(record)
        self.by_gender[game_set.gender] = study
        self.paths.append(path)

    def _search(self, spec: ModelSpec, game_set: GameSet) -> Search:
        pipeline = self._pipeline
        inputs = pipeline.inputs(spec, game_set, spec.params)
        folds = pipeline.folds(TrainingRows(spec, inputs, pipeline.past))
        search = Search.of(spec, folds, pipeline.setup.registry)
        if not search.has_choices:
            remedy = ""
            if isinstance(folds.model.plugin.function, Copier):
                remedy = ' Give it one in Python, such as space={"max_depth": (2, 6)}.'
            raise MmkitError(
                f"The model '{spec.name}' has no search space, so there is nothing to tune.{remedy}"
            )
        # A sampler remembers what it has drawn, so each gender gets its own.
        return replace(search, sampler=deepcopy(self._sampler))

    def _record(self, trained: Trained, importances: dict[str, float], study: Path) -> Record:
        """Its ID rests on what was found. So a longer search that finds no better keeps it."""
        record = trained.record
        by_defaults = trained.folds.out_of_fold(trained.spec.params)
        own_games = by_defaults[by_defaults.Gender == record.gender]

        assert record.model.search
        sampler = type(self._sampler).__name__ if self._sampler else ""
        search = msgspec.structs.replace(record.model.search, sampler=sampler)
        identity = digest(trained.fingerprint, record.metric, study.name)
        name, _, _ = record.id.rpartition("-")
        return msgspec.structs.replace(
            record,
            id=f"{name}-{identity[:6]}",
            model=msgspec.structs.replace(record.model, search=search),
            in_passing=False,
            by_defaults=own_games.Pred.tolist(),
            importances=importances,
        )


def _options_for_commands(
    data: Dataset, recipe: RecipeSource, gender: str | None, options: Options
) -> list[str | Path]:
    """A record holds the model, its features and its plugins, but not these."""
    words: list[str | Path] = []
    for path in data.paths:
        words += ["--data", Path(path)]
    for plugin in data.plugin_files:
        words += ["--plugin", Path(plugin)]
    if gender:
        words += ["--gender", gender.lower()]
    if options.get("seed") is not None:
        words += ["--seed", str(options["seed"])]
    if isinstance(recipe, str | Path) and recipe != "default":
        words += ["--recipe", Path(recipe)]
    return words
