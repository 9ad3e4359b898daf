"""A long search for one model, which can be stopped and resumed."""

from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

import msgspec

from mmkit.data.conventions import GENDERS
from mmkit.errors import MmkitError
from mmkit.forecasting.folds import Folds
from mmkit.forecasting.forecast import Options, describe_data, open_run
from mmkit.forecasting.games import Slate
from mmkit.forecasting.pipeline import Pipeline
from mmkit.forecasting.tuned_models import Record
from mmkit.forecasting.tuning import Trial
from mmkit.kaggle.submissions import plan
from mmkit.loading.load import Data
from mmkit.notes import Result, noted
from mmkit.recipes.reading import RecipeSource
from mmkit.recipes.schema import ModelSpec, Recipe

TRIALS = 50


@dataclass(frozen=True)
class Tuned(Result):
    """A record and a study for each gender."""

    model: str
    season: int
    records: list[Record]
    studies: list[Path]


@noted
def tune(
    season: int | None,
    model: str,
    data: Data = None,
    recipe: RecipeSource = "default",
    *,
    gender: str | None = None,
    **options: Unpack[Options],
) -> Tuned:
    """Tune a model, or one of the recipe's labels, on the seasons before `season`, up to `trials` (50) in all."""
    if not isinstance(model, str):
        raise MmkitError(
            'Name the model to tune, as in tune(2026, "catboost"). Its params belong in the recipe.'
        )
    if options.get("trials") is None:
        options["trials"] = TRIALS
    if not options["trials"]:
        raise MmkitError("A search needs at least one trial.")
    with open_run(data, recipe, options) as opened:
        layout = plan(opened.data, season, gender, None)
        if len(layout.seasons) > 1:
            raise MmkitError("Choose one season to tune for.")
        describe_data(opened.data, layout)
        tuned = Tuned(model, layout.seasons[0], [], [])
        pipeline = opened.with_recipe(_only(opened.recipe, model))
        slates = [
            Slate(own, tuned.season, layout.pairs(own, tuned.season)) for own in layout.genders
        ]
        pipeline.check(slates)
        for slate in slates:
            _tune(pipeline, slate, tuned)
    return tuned


def _only(recipe: Recipe, model: str) -> Recipe:
    halves = {}
    for gender in GENDERS:
        settings = recipe[gender]
        chosen = next((spec for spec in settings.models if spec.title == model), ModelSpec(model))
        if not chosen.learns:
            raise MmkitError(f"'{model}' is a file, so there is nothing to tune.")
        halves[gender] = msgspec.structs.replace(
            settings, models=[chosen], post=[], outside=recipe.tables_for(chosen, gender)
        )
    return msgspec.structs.replace(recipe, **halves)


def _tune(pipeline: Pipeline, slate: Slate, tuned: Tuned) -> None:
    from mmkit.forecasting.studies import stored_search, study_path

    def search(folds: Folds, spec: ModelSpec) -> list[Trial]:
        if not folds.searchable:
            raise MmkitError(
                f"The model '{spec.name}' has no search space, so there is nothing to tune."
            )
        who = "pooled" if spec.pooled else slate.gender
        tuned.studies.append(study_path(folds, spec.params, f"{spec.name}-{who}-{slate.season}"))
        return stored_search(folds, spec.params, spec.trials or TRIALS, tuned.studies[-1])

    settings = pipeline.recipe[slate.gender]
    spec = pipeline.matchups.feasible(settings.resolved(settings.models[0]), slate)
    asked = pipeline.matchups.asked(spec.with_options(spec.params), slate)
    tuned.records.append(pipeline.train(spec, asked, search).record)
