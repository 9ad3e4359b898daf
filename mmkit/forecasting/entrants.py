"""The recipes that a backtest compares, and names that say what each one is."""

from collections.abc import Iterator
from typing import Any

from mmkit.arguments import OneOrMore, listed
from mmkit.data.teams import GENDERS
from mmkit.errors import MmkitError
from mmkit.forecasting.forecast import Options
from mmkit.recipe import ModelSpec, OutsideSpec, Recipe, Step
from mmkit.recipe_files import RecipeSource, load_recipe

# Other keys, such as `trials` and `metric`, are the terms of the backtest and rename nobody.
NAMED_KEYS = (
    "features",
    "outside",
    "models",
    "ensemble",
    "post",
    "pooled",
    "half_life",
    "train_on",
    "first_season",
)


def recipes_to_run(recipes: OneOrMore[RecipeSource], options: Options) -> list[tuple[Recipe, Options]]:
    """Each recipe with the options, and then the first one with each of `add_features`."""
    loaded = [load_recipe(recipe) for recipe in listed(recipes)]
    if not loaded:
        raise MmkitError("A backtest needs at least one recipe. `score` compares files alone.")
    # An iterator would serve only the first recipe.
    shared: Any = {
        key: list(value) if isinstance(value, Iterator) else value for key, value in options.items()
    }
    added = shared.pop("add_features", None)
    runs = [(recipe, shared) for recipe in loaded]
    for feature in [] if added is None else listed(added):
        runs.append((loaded[0], shared | {"add_features": [feature]}))
    return runs


def name_of(recipe: Recipe, changed: Recipe, options: Options) -> str:
    """What to call the recipe that the options made, such as "default (features: elo)"."""
    if "add_features" in options:
        (feature,) = listed(options["add_features"])
        return f"with {_as_typed(feature)}"
    if name := options.get("name"):
        return name
    if options.get("tuned"):
        return f"{recipe.name}, tuned"
    differences = []
    for key in NAMED_KEYS:
        before = [getattr(recipe.as_written(gender), key) for gender in GENDERS]
        after = [getattr(changed.as_written(gender), key) for gender in GENDERS]
        if options.get(key) is not None and before != after:
            differences.append(f"{key}: {_in_words(after[0])}")
    return f"{recipe.name} ({'; '.join(differences)})" if differences else recipe.name


def _as_typed(feature: Any) -> str:
    """As on the command line: "elo:k=20"."""
    if isinstance(feature, str):
        return feature
    options = []
    for key, value in feature.items():
        if key != "name":
            words = [str(item) if not hasattr(item, "columns") else "a DataFrame" for item in listed(value)]
            options.append(f"{key}={','.join(words)}")
    return f"{feature['name']}:{','.join(options)}" if options else str(feature["name"])


def _in_words(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(_in_words, value)) or "none"
    if isinstance(value, ModelSpec):
        return value.title
    if isinstance(value, Step | OutsideSpec):
        return value.name
    if isinstance(value, float):
        return f"{value:g}"
    return str(value).lower() if isinstance(value, bool) else str(value)
