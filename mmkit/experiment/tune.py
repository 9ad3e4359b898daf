"""A long search for one model, which can be stopped and resumed."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec

from mmkit.data.conventions import GENDERS
from mmkit.errors import MmkitError
from mmkit.forecasting.forecast import KEYWORDS, describe_data, game_sets_of, open_setups
from mmkit.forecasting.game_sets import GameSet
from mmkit.forecasting.pipeline import Pipeline
from mmkit.forecasting.search import Search
from mmkit.forecasting.training import TrainingRows
from mmkit.forecasting.tuned_models import Record
from mmkit.kaggle.submissions import plan
from mmkit.loading.load import Data
from mmkit.notes import Result, noted
from mmkit.recipes.keywords import takes_keywords
from mmkit.recipes.reading import RecipeSource
from mmkit.recipes.schema import ModelSpec, Recipe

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
        The tuned model of each gender. Pass them to `forecast` or `submit` as `tuned`.
    studies : list of Path
        Each gender's Optuna journal.
    """

    model: str
    season: int
    records: list[Record]
    studies: list[Path]


@takes_keywords(KEYWORDS)
@noted
def tune(
    season: int | None,
    model: str,
    data: Data = None,
    recipe: RecipeSource = "default",
    *,
    gender: str | None = None,
    trials: int | None = TRIALS,
    **options: Any,
) -> Tuned:
    """Search for one model's parameters, leaving out one earlier season at a time.

    Every trial is kept as it ends. Call it again to resume the search, or to extend it.

    Parameters
    ----------
    season : int or None
        The season to forecast. Only earlier ones are used. None is the latest in the data.
    model : str
        A model plugin, or the label of one of the recipe's models.
    data : path, Dataset or a list of them, optional
        Found in the usual places by default.
    recipe : str, path or Recipe, default "default"
        It gives the features, and how the model is trained.
    gender : {"men", "women", "both"}, optional
        That of the year's competition by default.
    trials : int, default 50
        In all, counting those of earlier calls.
    **options
        The other parameters below. Most replace a key of the recipe, as in `load_recipe`.

    Returns
    -------
    Tuned

    Examples
    --------
    >>> data = mmkit.simulate()
    >>> tuned = mmkit.tune(2016, "ridge", data, gender="men", features="seed", trials=5)
    >>> len(tuned.records[0].trials)
    5
    >>> run = mmkit.forecast(2016, data, gender="men", tuned=tuned.records)
    """
    if not isinstance(model, str):
        raise MmkitError(
            'Name the model to tune, as in tune(2026, "catboost"). Its params belong in the recipe.'
        )
    if trials == 0:
        raise MmkitError("A search needs at least one trial.")
    options["trials"] = TRIALS if trials is None else trials

    with open_setups(data, [(recipe, options)]) as (setup,):
        layout = plan(setup.data, season, gender, None)
        if len(layout.seasons) > 1:
            raise MmkitError("Choose one season to tune for.")
        describe_data(setup.data, layout)

        game_sets = game_sets_of(layout)
        pipeline = Pipeline(replace(setup, recipe=_only(setup.recipe, model)), game_sets)
        tuned = Tuned(model, layout.seasons[0], records=[], studies=[])
        for game_set in game_sets:
            record, study = _tune(pipeline, game_set)
            tuned.records.append(record)
            tuned.studies.append(study)
    return tuned


def _only(recipe: Recipe, model: str) -> Recipe:
    """The recipe with this model alone, and no more than the model needs."""
    halves = {}
    for gender in GENDERS:
        settings = recipe[gender]
        own_models = [spec for spec in settings.models if spec.title == model]
        chosen = own_models[0] if own_models else ModelSpec(model)
        if not chosen.learns:
            raise MmkitError(f"'{model}' is a file, so there is nothing to tune.")
        tables = recipe.tables_for(chosen, gender)
        halves[gender] = msgspec.structs.replace(settings, models=[chosen], post=[], outside=tables)
    return msgspec.structs.replace(recipe, **halves)


def _tune(pipeline: Pipeline, game_set: GameSet) -> tuple[Record, Path]:
    """The first steps of `Pipeline.forecast`, with a search that is kept on disk."""
    from mmkit.forecasting.trials import resume, study_path

    (spec,) = pipeline.specs(game_set)
    inputs = pipeline.inputs(spec, game_set, spec.params)
    folds = pipeline.folds(TrainingRows(spec, inputs, pipeline.past))
    search = Search.of(spec, folds, pipeline.setup.registry)
    if not search.has_choices:
        raise MmkitError(
            f"The model '{spec.name}' has no search space, so there is nothing to tune."
        )

    who = "pooled" if spec.pooled else game_set.gender
    study = study_path(search, f"{spec.name}-{who}-{game_set.season}")
    trials = resume(search, spec.trials or TRIALS, study)
    return pipeline.finish_training(folds, trials).record, study
