"""Find a recipe, read it from TOML, and change its keys."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Mapping
from importlib.metadata import entry_points
from importlib.resources import files
from pathlib import Path
from typing import Any

import msgspec

from mmkit.data.conventions import GENDERS, listed
from mmkit.errors import MmkitError, unknown
from mmkit.notes import warn
from mmkit.recipes.keywords import takes_keywords
from mmkit.recipes.schema import INHERITED, KEYS, Key, Recipe, declared_keys
from mmkit.recipes.short_forms import (
    Fields,
    as_builtins,
    expand_feature,
    expand_gender,
    expand_settings,
    path_of,
    refuse_unknown,
)
from mmkit.tables.files import local_file
from mmkit.tables.reader import read_text

MAX_RECIPE_BYTES = 2**20

RecipeSource = Recipe | str | Path

_FOR_BOTH_GENDERS = declared_keys(Recipe)
_NOT_KEYS = [
    Key("More features for every model.", name="add_features", type=KEYS["features"].type),
    Key("What to call the changed recipe.", name="name", type=str),
    Key("More Python files of plugins to load.", name="plugins", type="path or list of path"),
]
CHANGES = KEYS | {change.name: change for change in _NOT_KEYS}
"""The keywords that change a recipe."""


@takes_keywords(CHANGES)
def load_recipe(source: RecipeSource = "default", **changes: Any) -> Recipe:
    """Read a recipe, and replace any of its keys.

    Parameters
    ----------
    source : str, Path or Recipe, default "default"
        The name of an installed recipe, a TOML file, or a recipe to change.
    **changes
        The keys below, written as in TOML. They apply to both genders. A DataFrame may stand
        for any file. A name in `models` picks the recipe's own model of that label, if it has one.

    Returns
    -------
    Recipe

    Examples
    --------
    >>> recipe = mmkit.load_recipe("default", half_life=10, add_features="seed")
    >>> recipe.men.half_life
    10.0
    >>> [step.name for step in recipe.men.features]
    ['strength', 'lineup', 'home-court', 'seed']
    """
    if not isinstance(source, Recipe | str | Path):
        raise MmkitError(
            "A recipe is a name, a file or what `load_recipe` returns, "
            f"not a {type(source).__name__}."
        )
    refuse_unknown(changes, CHANGES)
    # None leaves a key as it is, except that it asks for each year's own metric.
    given = {key: value for key, value in changes.items() if value is not None or key == "metric"}
    found = source if isinstance(source, Recipe) else _locate(source)

    try:
        recipe = _read(found) if isinstance(found, Path) else found
        return _changed(recipe, given) if given else recipe
    except (MmkitError, msgspec.ValidationError) as error:
        name = source.name if isinstance(source, Recipe) else source
        # msgspec writes where the fault is as `$.men.trials`.
        cause = re.sub(r"\$\.((wo)?men\.)?", "", str(error))
        raise MmkitError(f"In recipe {name}: {cause}") from error


def named_recipes() -> dict[str, Path]:
    """The recipes in installed packages. Like plugins, the built-in ones arrive by entry point."""
    points = entry_points(group="mmkit.recipes")
    built_in_first = sorted(points, key=lambda point: point.name != "built-in")

    recipes: dict[str, Path] = {}
    for point in built_in_first:
        try:
            folder = Path(str(files(point.module)))
        except Exception:  # a broken package must not hide the others' recipes
            continue
        for path in sorted(folder.glob("*.toml")):
            recipes.setdefault(path.stem, path)
    return recipes


def _locate(source: str | Path) -> Path:
    path = Path(source).expanduser()
    if path.suffix or len(path.parts) > 1:
        return path
    recipes = named_recipes()
    if str(source) in recipes:
        return recipes[str(source)]
    if Path(f"{source}.toml").exists():
        return Path(f"{source}.toml")
    raise unknown("recipe", str(source), recipes)


def _read(path: Path) -> Recipe:
    written = _parse(path)
    refuse_unknown(written, [*KEYS, *GENDERS, "plugins"])

    fields = {key: value for key, value in written.items() if key in _FOR_BOTH_GENDERS}
    fields["name"] = path.stem
    fields["plugins"] = [path_of(file, path.parent) for file in listed(written.get("plugins", []))]
    for gender in GENDERS:
        fields[gender] = expand_gender(written, gender, path.parent)
    return msgspec.convert(fields, Recipe)


def _parse(path: Path) -> Fields:
    file = local_file(path)
    if file.size > MAX_RECIPE_BYTES:
        raise MmkitError("the file is over the limit of 1 MB")
    try:
        return tomllib.loads(read_text(file))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise MmkitError(f"this is not valid TOML: {error}") from error


def _changed(recipe: Recipe, changes: Fields) -> Recipe:
    here = Path()
    replaced = expand_settings(changes, here)
    added = [expand_feature(feature, here) for feature in listed(changes.get("add_features", []))]

    fields = msgspec.to_builtins(recipe)
    for gender in GENDERS:
        _change_settings(fields[gender], replaced, added)
    for key in changes.keys() & _FOR_BOTH_GENDERS.keys():
        fields[key] = as_builtins(changes[key])
    more_plugins = [path_of(file, here) for file in listed(changes.get("plugins", []))]
    fields["plugins"] = [*recipe.plugins, *more_plugins]
    if changes.keys() != {"plugins"}:
        fields["name"] = changes.get("name", "custom")

    changed = msgspec.convert(fields, Recipe)
    _warn_of_idle_changes(changed, changes, recipe.name)
    return changed


def _change_settings(settings: Fields, replaced: Fields, added_features: list[Fields]) -> None:
    # A model that needs no search of its own gets one again when a feature asks to be tuned.
    new_features = [*replaced.get("features", []), *added_features]
    tunes_a_feature = any(step["tune"] for step in new_features)
    for model in settings["models"]:
        if "trials" in replaced or (tunes_a_feature and model["trials"] == 0):
            model["trials"] = None

    own_models = {model["label"] or model["name"]: model for model in settings["models"]}
    settings.update(replaced)
    if "models" in replaced:
        settings["models"] = [_pick(model, own_models) for model in replaced["models"]]

    for owner in [settings, *settings["models"]]:
        if owner.get("features") is not None:
            owner["features"] = [*owner["features"], *added_features]


def _pick(asked: Fields, own_models: Mapping[str, Fields]) -> Fields:
    """The model that was asked for, on top of the recipe's own model of that label."""
    is_borrowed = "file" in asked or "ratings" in asked
    if is_borrowed or asked["name"] not in own_models:
        return dict(asked)
    own = own_models[asked["name"]]
    params = own["params"] | asked.get("params", {})
    return own | asked | {"name": own["name"], "params": params}


def _warn_of_idle_changes(changed: Recipe, changes: Fields, name: str) -> None:
    models = [model for gender in GENDERS for model in changed[gender].models if model.learns]
    for key in INHERITED:
        if key in changes and models and all(getattr(each, key) is not None for each in models):
            warn(f"The new '{key}' changes nothing, since each model of '{name}' sets its own.")
