"""Find a recipe, read it from TOML, and change its keys.

Users write short forms, such as a name in place of a table. The functions from `expand_gender` on
spell those out as the schema wants them. Their `place` is where relative paths start.
"""

from __future__ import annotations

import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import entry_points
from importlib.resources import files
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from mmkit.data.conventions import GENDERS, Gender, listed
from mmkit.data.forecast import Forecast
from mmkit.errors import MmkitError, some, unknown
from mmkit.kaggle.submissions import forecast_csv
from mmkit.notes import notice, warn
from mmkit.plugin.kinds import names_a_file
from mmkit.recipes.keywords import takes_keywords
from mmkit.recipes.objects import Objects, with_objects_kept
from mmkit.recipes.recorded import (
    Recorded,
    experiment_ids,
    find_id,
    ids_called,
    recorded_name,
    recorded_recipe,
)
from mmkit.recipes.schema import (
    INHERITED,
    KEYS,
    Key,
    ModelSpec,
    OutsideSpec,
    Recipe,
    Settings,
    declared_keys,
)
from mmkit.recipes.short_forms import has_options, parse_model, parse_outside, parse_step
from mmkit.tables.files import local_file, memory_file, saved, split_columns, table_file
from mmkit.tables.reader import read_text

CUSTOM = "custom"  # the name of a recipe that options have changed
MAX_RECIPE_BYTES = 2**20
MAX_DEPTH = 8  # of recipes that extend or hold others

RecipeSource = Recipe | Recorded | str | Path
Fields = dict[str, Any]

WHOLE_FORECASTS = ("file", "ratings", "recipe")
"""The keys of a member that is no model plugin."""

_FOR_BOTH_GENDERS = declared_keys(Recipe)
ADD_FEATURES = Key(
    "More features for every model.",
    option="--add-feature",
    metavar="NAME",
    name="add_features",
    type=KEYS["features"].type,
)
_OTHER_CHANGES = [
    ADD_FEATURES,
    Key("What to call the changed recipe.", name="name", type=str),
    Key("More Python files of plugins to load.", name="plugins", type="path or list of path"),
]
CHANGES = KEYS | {change.name: change for change in _OTHER_CHANGES}
"""The keywords that change a recipe."""


@dataclass(frozen=True)
class Place:
    """Where some keys were written."""

    folder: Path = Path()
    """Where their relative paths start."""
    depth: int = 0
    """How many recipes led to them."""

    def within(self, file: Path | None = None) -> Place:
        """The place of a recipe that these keys name or hold."""
        if self.depth == MAX_DEPTH:
            raise MmkitError(
                f"recipes lead to one another more than {MAX_DEPTH} deep. Does one extend itself?"
            )
        return Place(file.parent if file else self.folder, self.depth + 1)


@takes_keywords(CHANGES)
def load_recipe(source: RecipeSource = "default", **changes: Any) -> Recipe:
    """Read a recipe, and replace any of its keys.

    Parameters
    ----------
    source : str, Path or Recipe, default "default"
        The name of an installed recipe, a TOML file, an experiment's ID, or a recipe to change.
    **changes
        The keys below, written as in TOML. They apply to both genders. A DataFrame may stand
        for any file. None leaves a key alone, but `metric=None` asks for each year's own.
        A name in `models` picks the recipe's own model of that label, if it has one.
        A feature may also be a DataFrame, a function of a snapshot or a `Feature`; and a model
        may be an estimator, a `Model` or another recipe. Options may follow a name as on the
        command line, such as "elo:k=30".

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
    if isinstance(source, Recorded):
        source = source.id
    if not isinstance(source, Recipe | str | Path):
        raise MmkitError(
            "A recipe is a name, a file or what `load_recipe` returns, "
            f"not a {type(source).__name__}."
        )
    refuse_unknown(changes, CHANGES)
    # None leaves a key as it is, except that it asks for each year's own metric.
    given = {key: value for key, value in changes.items() if value is not None or key == "metric"}
    if isinstance(source, Recipe):
        recipe = source
        name = source.name
    else:
        recipe = _open(source, Place())
        name = str(source)
    if not given:
        return recipe

    objects = Objects(recipe)
    with _faults_in(f"the changes to recipe {name}"):
        changed = _changed(recipe, objects.named(given))
    return objects.attached_to(changed)


@contextmanager
def _faults_in(place: str) -> Iterator[None]:
    try:
        yield
    except (MmkitError, msgspec.ValidationError) as error:
        # msgspec writes where the fault is as `$.men.trials`.
        cause = re.sub(r"\$\.((wo)?men\.)?", "", str(error))
        if f"In {place}: " not in cause:  # as it is already if recipes lead round in a circle
            cause = f"In {place}: {cause}"
        raise MmkitError(cause) from error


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


def _open(source: str | Path, place: Place) -> Recipe:
    """A recipe by its name, its path or an experiment's ID."""
    if id := find_id(str(source)):
        return recorded_recipe(id)
    path = _locate(source, place.folder)
    if not path or not path.exists():
        _refuse_an_experiments_name(str(source))
    if not path:
        raise unknown("recipe", str(source), named_recipes())
    with _faults_in(f"recipe {source}"):
        return _from_keys(_parse(path), path.stem, place.within(path))


def _refuse_an_experiments_name(name: str) -> None:
    """A name may come to mean another experiment, so only an ID stands for a recipe."""
    if ids := ids_called(name):
        raise MmkitError(f"'{name}' is the name of an experiment. Give its ID: {some(ids)}.")


def _locate(source: str | Path, folder: Path) -> Path | None:
    path = Path(source).expanduser()
    if path.suffix or len(path.parts) > 1:
        return folder / path
    recipes = named_recipes()
    own = folder / f"{source}.toml"
    if str(source) in recipes:
        if own.exists() and own != recipes[str(source)]:
            notice(f"'{source}' is the installed recipe. For your own, write {own}.")
        return recipes[str(source)]
    return own if own.exists() else None


def _from_keys(written: Fields, name: str, place: Place) -> Recipe:
    refuse_unknown(written, [*KEYS, *GENDERS, "plugins", "extends", "add_features"])
    fields = _inherited(written.get("extends"), place)
    fields["name"] = name
    fields |= {key: value for key, value in written.items() if key in _FOR_BOTH_GENDERS}
    plugins = [path_of(file, place) for file in listed(written.get("plugins", []))]
    fields["plugins"] = [*fields["plugins"], *plugins]

    added = [expand_feature(each, place) for each in listed(written.get("add_features", []))]
    for gender in GENDERS:
        _change_settings(fields[gender], expand_gender(written, gender, place), added)
    recipe = msgspec.convert(fields, Recipe)
    if "extends" in written:
        _check_for_idle_changes(recipe, written, written["extends"])
    return recipe


def _inherited(base: object, place: Place) -> Fields:
    """The fields of the recipe that a file extends, or else of one that says nothing."""
    if base is None:
        blank = Settings(metric=None)
        return _fields_of(Recipe("", blank, blank))
    if not isinstance(base, str):
        raise MmkitError("'extends' takes one recipe in quotes, as in extends = \"default\"")
    return _fields_of(_open(base, place))


def _fields_of(recipe: Recipe) -> Fields:
    """Without any objects, which are no part of a recipe as it is stored."""
    return {name: msgspec.to_builtins(getattr(recipe, name)) for name in Recipe.__struct_fields__}


def _parse(path: Path) -> Fields:
    file = local_file(path)
    if file.size > MAX_RECIPE_BYTES:
        raise MmkitError("the file is over the limit of 1 MB")
    try:
        return tomllib.loads(read_text(file))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise MmkitError(f"this is not valid TOML: {error}") from error


def _changed(recipe: Recipe, changes: Fields) -> Recipe:
    here = Place()
    replaced = expand_settings(changes, here)
    added = [expand_feature(feature, here) for feature in listed(changes.get("add_features", []))]

    fields = _fields_of(recipe)
    for gender in GENDERS:
        _change_settings(fields[gender], replaced, added, pick_models=True)
    for key in changes.keys() & _FOR_BOTH_GENDERS.keys():
        fields[key] = as_builtins(changes[key])
    more_plugins = [path_of(file, here) for file in listed(changes.get("plugins", []))]
    fields["plugins"] = [*recipe.plugins, *more_plugins]
    if changes.keys() != {"plugins"}:
        fields["name"] = changes.get("name", CUSTOM)

    changed = msgspec.convert(fields, Recipe)
    if "models" in changes and "post" not in changes:
        changed = _without_repeated_steps(changed)
    _check_for_idle_changes(changed, changes, recipe.name)
    return changed


def _without_repeated_steps(recipe: Recipe) -> Recipe:
    """If all the new members are recipes with the same injury report, it must count only once."""
    halves = {}
    for gender in GENDERS:
        settings = recipe.as_written(gender)
        members = [model.recipe for model in settings.models]
        post = list(settings.post)
        for step in recipe.repeated_steps(gender):
            if all(member and step in member[gender].post for member in members):
                notice(f"Each member applies {some(step.files)}, so it is not applied again.")
                post.remove(step)
        halves[gender] = msgspec.structs.replace(settings, post=post)
    return msgspec.structs.replace(recipe, **halves)


def _change_settings(
    settings: Fields, replaced: Fields, added_features: list[Fields], pick_models: bool = False
) -> None:
    # A model that needs no search of its own gets one again when a feature asks to be tuned.
    new_features = [*replaced.get("features", []), *added_features]
    tunes_a_feature = any(step["tune"] for step in new_features)
    for model in settings["models"]:
        if "trials" in replaced or (tunes_a_feature and model["trials"] == 0):
            model["trials"] = None

    own_models = {model["label"] or model["name"]: model for model in settings["models"]}
    settings.update(replaced)
    if "models" in replaced and pick_models:
        settings["models"] = [_pick(model, own_models) for model in replaced["models"]]

    settings["models"] = [dict(model) for model in settings["models"]]
    for owner in [settings, *settings["models"]]:
        if owner.get("features") is not None:
            owner["features"] = [*owner["features"], *added_features]


def _pick(asked: Fields, own_models: Mapping[str, Fields]) -> Fields:
    """The model that was asked for, on top of the recipe's own model of that label."""
    if asked.keys() & WHOLE_FORECASTS or asked["name"] not in own_models:
        return dict(asked)
    own = own_models[asked["name"]]
    params = own["params"] | asked.get("params", {})
    return own | asked | {"name": own["name"], "params": params}


def _check_for_idle_changes(changed: Recipe, changes: Fields, name: str) -> None:
    members = [member for gender in GENDERS for member in changed[gender].models]
    models = [member for member in members if member.learns]
    holds_recipes = any(member.recipe for member in members)
    given = [key for key in (*INHERITED, "add_features") if key in changes]
    for key in given:
        if holds_recipes and not models:
            if key != "trials":  # a backtest gives that to all of its recipes, to save time
                raise MmkitError(
                    f"'{key}' would change nothing, since each member of the ensemble is a recipe "
                    "with its own. Backtest a member with that change, and combine the new "
                    "experiment instead."
                )
            warn(f"The new '{key}' changes nothing, since each member is a recipe with its own.")
        elif models and all(getattr(each, key, None) is not None for each in models):
            warn(f"The new '{key}' changes nothing, since each model of '{name}' sets its own.")


def expand_gender(written: Fields, gender: Gender, place: Place) -> Fields:
    """One gender's settings: a file's keys, replaced by those under [men] or [women]."""
    own = written.get(gender, {})
    if not isinstance(own, dict):
        raise MmkitError(f"'{gender}' must be a table, written [{gender}]")
    refuse_unknown(own, Settings.__struct_fields__)

    # Ratings that are listed under a gender are that gender's.
    if "outside" in own:
        own["outside"] = [
            {"gender": gender} | _with_file(table) for table in listed(own["outside"])
        ]
    for model in listed(own.get("models", [])):
        if isinstance(model, dict) and "ratings" in model:
            model["ratings"] = {"gender": gender} | _with_file(model["ratings"])

    return expand_settings(written | own, place)


def expand_settings(written: Fields, place: Place) -> Fields:
    """Those of the written keys that belong to a gender's settings."""
    settings = {key: value for key, value in written.items() if key in Settings.__struct_fields__}
    lists = {"features": expand_feature, "post": _step, "models": _model, "outside": _outside}
    for key, expand in lists.items():
        if key in settings:
            settings[key] = [expand(item, place) for item in listed(settings[key])]
    _label_experiments(settings.get("models", []))
    ensemble = settings.get("ensemble", "")
    if not isinstance(ensemble, str) or has_options(ensemble):
        settings["ensemble"] = _step(ensemble, place)
    return dict(as_builtins(settings))


def _label_experiments(models: list[Fields]) -> None:
    """Members that are experiments go by their names, if those tell all the members apart."""
    titles = []
    for model in models:
        title = model.get("label") or model["name"]
        is_experiment = "recipe" in model and title in experiment_ids()
        titles.append(recorded_name(title) if is_experiment else title)
    if len(set(titles)) < len(titles):
        return
    for model, title in zip(models, titles, strict=True):
        if title != model["name"]:
            model["label"] = title


def expand_feature(item: object, place: Place) -> Fields:
    """A feature's step. `columns`, `tune` and `add_to` are written among the plugin's options."""
    step = _step(item, place)
    options = step["options"]
    step["columns"] = listed(options.pop("columns", []))
    step["add_to"] = options.pop("add_to", "")

    tune = options.pop("tune", [])
    if isinstance(tune, dict):
        step["tune"] = tune
    else:
        step["tune"] = {str(option): None for option in listed(tune)}
    return dict(as_builtins(step))


def _step(item: object, place: Place) -> Fields:
    options = _with_name(parse_step(item) if has_options(item) else item)
    name = options.pop("name")
    return {"name": name, "options": _with_paths(options, place)}


def _model(item: object, place: Place) -> Fields:
    if has_options(item):
        item = parse_model(item)
    if isinstance(item, dict) and item.keys() & WHOLE_FORECASTS:
        return _whole_forecast(item, place)

    model = _with_name(item)
    refuse_unknown(model, ModelSpec.__struct_fields__)
    if not isinstance(model.get("params", {}), dict) or not isinstance(model.get("label", ""), str):
        raise MmkitError(
            f"model '{model['name']}' needs a table as its params and text as its label"
        )
    if id := find_id(model["name"]):
        options = model.pop("params", {})  # where the command line puts them
        return _whole_forecast(model | options | {"name": id, "recipe": id}, place)
    if "params" in model:
        model["params"] = _with_paths(model["params"], place)
    if "features" in model:
        model["features"] = [expand_feature(each, place) for each in listed(model["features"])]
    return model


def _whole_forecast(item: Fields, place: Place) -> Fields:
    """A member of the ensemble that is another recipe, or somebody's submission or ratings."""
    refuse_unknown(item, ModelSpec.__struct_fields__)
    kind = next(key for key in WHOLE_FORECASTS if key in item)
    if idle := [key for key in item if key not in (kind, "name", "label", "weight")]:
        raise MmkitError(
            f"a member with '{kind}' is a whole forecast, so it takes a label and a weight, "
            f"but no '{idle[0]}'"
        )

    if kind == "recipe":
        recipe = _member_recipe(item["recipe"], item.get("name", "recipe"), place)
        return _with_name({"name": recipe.name} | item | {"recipe": _fields_of(recipe)})
    if kind == "file":
        file = path_of(item["file"], place)
        return _with_name({"name": short_name(file)} | item | {"file": file})
    ratings = _outside(item["ratings"], place)
    return _with_name({"name": ratings["name"]} | item | {"ratings": ratings})


def _member_recipe(source: object, name: str, place: Place) -> Recipe:
    if isinstance(source, Recipe):
        return with_objects_kept(source)
    if isinstance(source, dict):
        return _from_keys(source, name, place.within())
    if not isinstance(source, str | Path):
        raise MmkitError("a member's 'recipe' is a name, a file or an experiment's ID")
    return _open(source, place)


def _outside(item: object, place: Place) -> Fields:
    table = _with_file(item)
    refuse_unknown(table, {*OutsideSpec.__struct_fields__, "file"} - {"files"})
    table["files"] = [path_of(file, place) for file in listed(table.pop("file", []))]
    if not table["files"]:
        raise MmkitError("an outside table needs a file")

    first_path, _ = split_columns(table["files"][0])
    table.setdefault("name", first_path.stem.strip("*-_") or "outside")
    table["columns"] = listed(table.get("columns", []))
    if table.get("gender", "both") == "both":
        table["gender"] = None
    if "aliases" in table:
        table["aliases"] = path_of(table["aliases"], place)
    if "decontaminate" in table:
        table["decontaminate"] = _step(table["decontaminate"], place)
    return table


def _with_name(item: object) -> Fields:
    """A bare name is short for a table of that name."""
    table = {"name": item} if isinstance(item, str) else item
    if not isinstance(table, dict) or not isinstance(table.get("name"), str):
        raise MmkitError(
            f'{item!r} should be a name, or a table with one, such as {{name = "seed"}}'
        )
    return dict(table)


def _with_file(item: object) -> Fields:
    """A bare file is short for a table of that file."""
    if has_options(item):
        return parse_outside(item)
    return dict(item) if isinstance(item, dict) else {"file": item}


def _with_paths(options: Fields, place: Place) -> Fields:
    """The options, with each file or DataFrame as a path that starts from the working folder."""
    located = dict(options)
    for key, value in options.items():
        if names_a_file(str(key)) and value is not None:
            located[key] = path_of(value, place)
        elif isinstance(value, pd.DataFrame):
            raise MmkitError(
                f"a DataFrame can stand only for a file, and the option '{key}' is not one"
            )
    return located


def path_of(file: object, place: Place) -> str:
    """A recipe names every table by a path, so one that was passed in memory is saved."""
    if isinstance(file, Forecast):
        return str(saved(memory_file(file.name, forecast_csv(file.table))))
    if isinstance(file, pd.DataFrame):
        return str(saved(table_file(file)))
    if not isinstance(file, str | Path):
        raise MmkitError(f"{file!r} should be a path in quotes")
    return str(place.folder / Path(file).expanduser())


def short_name(file: str) -> str:
    """A submission is known by its name; one that `submit` wrote, by its folder."""
    path, _ = split_columns(file)
    if path.stem.startswith("submission") and path.parent.name:
        return path.parent.name
    return path.stem


def as_builtins(value: object) -> Any:
    """As a manifest will hold it, so that a value from NumPy means what one from TOML does."""

    def convert(item: object) -> object:
        if isinstance(item, np.generic | np.ndarray | pd.Index):
            return item.tolist()
        if isinstance(item, Path):
            return str(item)
        raise MmkitError(
            f"a recipe holds text, numbers, lists and tables, and not a {type(item).__name__}"
        )

    return msgspec.to_builtins(value, enc_hook=convert)


def refuse_unknown(written: Mapping[str, Any], known: Iterable[str]) -> None:
    """Raise an error, with a suggestion, for the first key that is not known."""
    for key in written:
        if key not in known:
            raise unknown("key", key, known)
