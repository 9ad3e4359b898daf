"""Find a recipe's mistakes before any work is done."""

from collections import Counter

from mmkit.data.conventions import Gender
from mmkit.errors import MmkitError, some, unknown
from mmkit.forecasting.features import Features
from mmkit.notes import notice, warn
from mmkit.plugin.kinds import Ensemble, Feature, Model, Postprocessor
from mmkit.plugin.registry import Registry
from mmkit.recipes.schema import ModelSpec, Recipe, Settings, own_params
from mmkit.tables.files import local_file


def check_recipe(recipe: Recipe, gender: Gender, registry: Registry, features: Features) -> None:
    settings = recipe[gender]
    registry.get(Ensemble, settings.ensemble_step.name).check_options(
        settings.ensemble_step.options
    )
    models = [settings.resolved(model) for model in settings.models if model.learns]
    if not models:
        remedy = " To average submissions alone, use `mmkit blend`." if settings.models else ""
        raise MmkitError(f"Recipe '{recipe.name}' has no models for the {gender}.{remedy}")
    _check_names(settings, registry)
    tables = {table.name for table in settings.outside}
    if unused := tables - {step.name for model in models for step in model.features or []}:
        raise MmkitError(
            f"No model uses the outside table '{unused.pop()}'. List it in a model's features."
        )
    for model in models:
        registry.get(Model, model.name).check_options(own_params(model.params))
        for file in model.files:
            local_file(file)
        _check_features(model, tables, features)
        _check_tuning(model)
        _check_tables(model, recipe, gender)
    for step in settings.post:
        registry.get(Postprocessor, step.name).check_options(step.options)
        for file in step.files:
            local_file(file)


def warn_of_idle_tables(recipe: Recipe, genders: list[Gender]) -> None:
    """Name the tables of a gender that this run does not forecast."""
    for settings in map(recipe.as_written, genders):
        if any(settings.resolved(model).pooled for model in settings.models):
            continue
        tables = [*settings.outside, *(model.ratings for model in settings.models if model.ratings)]
        used = {table.name for table in tables if table.gender in genders}
        for table in tables:
            if table.gender in genders:
                continue
            if table.name in used:
                notice(f"The {table.gender}'s rows of '{table.name}' are not used in this run.")
            else:
                warn(
                    f"'{table.name}' is not used, as it is taken to be the {table.gender}'s. If it is not, "
                    f'give it gender = "{genders[0]}" (FILE:gender={genders[0]} on the command line).'
                )


def _check_features(model: ModelSpec, tables: set[str], features: Features) -> None:
    steps = model.features or []
    for step in steps:
        if step.name not in tables:
            features.check(step)
        elif idle := [*step.options, *step.tune]:
            raise MmkitError(
                f"'{step.name}' is an outside table, so it has no option '{idle[0]}' to set or tune."
            )
        if step.add_to and step.add_to not in (
            bases := [each.name for each in steps if not each.add_to]
        ):
            raise unknown(f"feature to add '{step.name}' to:", step.add_to, bases)


def _check_tuning(model: ModelSpec) -> None:
    tuned = model.tuned_options
    if stray := model.params.keys() - own_params(model.params).keys() - set(tuned):
        raise unknown("tuned option", stray.pop(), tuned)
    if twice := [name for name, uses in Counter(tuned).items() if uses > 1]:
        raise MmkitError(
            f"'{model.title}' tunes {some(twice)} twice. Tune one use of the feature at a time."
        )
    if model.trials == 0 and (idle := [name for name in tuned if name not in model.params]):
        warn(
            f"{some(idle)} is not tuned, since '{model.title}' has trials = 0. Give it some with --trials."
        )


def _check_names(settings: Settings, registry: Registry) -> None:
    tables = [table.name for table in settings.outside]
    for what, names in {
        "models": [model.title for model in settings.models],
        "outside tables": tables,
    }.items():
        for name, uses in Counter(names).items():
            if uses > 1:
                raise MmkitError(
                    f"Two {what} are called '{name}'. Give each its own label or name."
                )
    steps = [
        *settings.features,
        *(step for model in settings.models for step in model.features or []),
    ]
    plugins = {entry.plugin.name for entry in registry.plugins if isinstance(entry.plugin, Feature)}
    if both := plugins.intersection(tables, (step.name for step in steps)):
        raise MmkitError(
            f"'{both.pop()}' is both a feature and an outside table. Give the table another name."
        )


def _check_tables(model: ModelSpec, recipe: Recipe, gender: Gender) -> None:
    tables = recipe.tables_for(model, gender)
    used = {table.name for table in tables}
    if used and model.train_on != "tournaments":
        raise MmkitError(
            f"The outside table {some(used)} is dated at the deadline, so it already knows the regular season's "
            "games and cannot be used to forecast or learn from them. Leave it out, or keep to tournaments."
        )
    other: Gender = "women" if gender == "men" else "men"
    if model.pooled and (lone := used - {table.name for table in tables if table.gender == other}):
        raise MmkitError(
            f"The pooled model '{model.title}' uses {some(lone)}, which has no {other}'s table. "
            "Add one of the same name, or give that model pooled = false."
        )
