"""Let a notebook's own objects stand in a recipe: DataFrames, functions, estimators and plugins.

A recipe holds only names and paths. So a table is saved, and anything else becomes a named plugin.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import msgspec
import pandas as pd

from mmkit.data.conventions import listed
from mmkit.errors import MmkitError, some
from mmkit.plugin.estimators import is_estimator
from mmkit.plugin.kinds import Ensemble, Feature, Model, PairFeature, Plugin, Postprocessor
from mmkit.plugin.registry import Registry
from mmkit.recipes.recorded import Recorded
from mmkit.recipes.schema import TABLE_FEATURE, Recipe
from mmkit.storage import file_name
from mmkit.tables.files import saved, table_file
from mmkit.tables.headers import plain

KINDS: dict[str, type[Plugin]] = {
    "features": Feature,
    "add_features": Feature,
    "models": Model,
    "ensemble": Ensemble,
    "post": Postprocessor,
}
SEASON_COLUMNS = {"season", "year", "yr"}
TEAM_COLUMNS = {"teamid", "team", "teamname", "school"}
KEY_COLUMNS = {*SEASON_COLUMNS, *TEAM_COLUMNS, "gender", "daynum"}
LONGEST_FILE_NAME = 40


class RecipeWithObjects(Recipe, frozen=True):
    """A recipe that names plugins which exist only in this program."""

    objects: list[Any] = []  # noqa: RUF012 (msgspec copies it)


def objects_of(recipe: Recipe) -> list[Plugin]:
    """The plugin objects that a recipe brings along."""
    return recipe.objects if isinstance(recipe, RecipeWithObjects) else []


def with_objects_kept(recipe: Recipe) -> Recipe:
    """The recipe as it can be stored, with a plugin file in place of each object."""
    objects = objects_of(recipe)
    if not objects:
        return recipe
    files = Registry(objects).keep_objects()
    return with_plugins(recipe, [*recipe.plugins, *map(str, files)])


def with_plugins(recipe: Recipe, files: list[str]) -> Recipe:
    """The recipe with these plugin files, and no objects."""
    return Recipe(recipe.name, recipe.men, recipe.women, list(dict.fromkeys(files)), recipe.seed)


class Objects:
    """Replaces the objects among some changes to a recipe with names, and gathers their plugins."""

    def __init__(self, recipe: Recipe) -> None:
        self.plugins = list(objects_of(recipe))
        self._recipe = recipe
        self._names: dict[int, str] = {}

    def named(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        """The changes, as a recipe file could have them."""
        named = dict(changes)
        for key, kind in KINDS.items():
            if key == "ensemble" and key in changes:
                named[key] = self._item(changes[key], kind)
            elif key in changes:
                items = listed(changes[key])
                named[key] = [self._item(item, kind) for item in items]
        return named

    def attached_to(self, recipe: Recipe) -> Recipe:
        """The changed recipe, with the plugins that it now names."""
        if not self.plugins:
            return recipe
        return RecipeWithObjects(**msgspec.structs.asdict(recipe), objects=self.plugins)

    def _item(self, item: Any, kind: type[Plugin]) -> Any:
        """An object may also be the `name` of a table of options."""
        if isinstance(item, dict):
            table = self.named(item) if kind is Model else dict(item)
            if "name" not in table:
                return table
            own = self._item(table.pop("name"), kind)
            return (own if isinstance(own, dict) else {"name": own}) | table

        if kind is Feature and isinstance(item, pd.DataFrame | pd.Series):
            return {"name": TABLE_FEATURE, "file": _saved_table(pd.DataFrame(item))}
        if kind is Postprocessor and isinstance(item, pd.DataFrame):
            raise MmkitError(
                "a DataFrame in `post` needs the name of the step that reads it, "
                'as in {"name": "odds", "file": table}'
            )
        if kind is Model and isinstance(item, Recorded):
            return item.id
        if kind is Model and isinstance(item, Recipe):
            return {"recipe": item}
        if isinstance(item, Plugin) or is_estimator(item) or callable(item):
            return self._name_of(item, kind)
        return item

    def _name_of(self, item: Any, kind: type[Plugin]) -> str:
        if id(item) not in self._names:
            plugin = self._plugin(item, kind)
            self._names[id(item)] = plugin.name
            self.plugins.append(plugin)
        return self._names[id(item)]

    def _plugin(self, item: Any, kind: type[Plugin]) -> Plugin:
        if isinstance(item, kind):
            return item
        if kind is Model and is_estimator(item):
            return Model.of(item, name=self._free(type(item).__name__))
        if kind is Feature and callable(item) and not is_estimator(item):
            return _as_feature(item, self._free(_name_of_function(item)))

        wanted = {
            Feature: "a DataFrame, a function of a snapshot or a mmkit.Feature",
            Model: "an estimator or a mmkit.Model",
        }.get(kind, f"a mmkit.{kind.__name__}")
        raise MmkitError(f"A {kind.kind} is a name, {wanted}; not a {type(item).__name__}.")

    def _free(self, name: str) -> str:
        """The name, with a number if it is taken. A function called `elo` is not the built-in."""
        taken = self._in_use | {plugin.name for plugin in self.plugins}
        free = name
        number = 1
        while free in taken:
            number += 1
            free = f"{name}-{number}"
        return free

    @cached_property
    def _in_use(self) -> set[str]:
        installed = {entry.plugin.name for entry in Registry().plugins}
        return installed | self._recipe.plugin_names


def _name_of_function(function: Callable[..., Any]) -> str:
    function = getattr(function, "func", function)  # of a functools.partial
    name = getattr(function, "__name__", type(function).__name__)
    return "function" if name == "<lambda>" else name


def _as_feature(function: Callable[..., Any], name: str) -> Feature:
    is_for_pairs = list(inspect.signature(function).parameters)[1:2] == ["pairs"]
    return PairFeature(name, function) if is_for_pairs else Feature(name, function)


def _saved_table(frame: pd.DataFrame) -> str:
    """The file is named for its numbers, which is how rankings then tell it from others."""
    if frame.columns.nlevels > 1:  # as `agg` leaves them
        headings = ["_".join(map(str, filter(None, levels))) for levels in frame.columns]
        frame = frame.set_axis(headings, axis=1)
    headings = [str(name) for name in [*frame.index.names, *frame.columns] if name is not None]
    for needed, spellings in {"Season": SEASON_COLUMNS, "TeamID": TEAM_COLUMNS}.items():
        if not spellings & set(map(plain, headings)):
            raise MmkitError(
                f"a DataFrame that is a feature needs a column or an index called {needed}. "
                f"This one has {some(headings, 12) or 'none'}."
            )

    numeric = frame.select_dtypes(["number", "bool"]).columns
    numbers = [str(name) for name in numeric if plain(str(name)) not in KEY_COLUMNS]
    name = file_name("-".join(numbers))[:LONGEST_FILE_NAME] or "table"
    return str(saved(table_file(frame), f"{name}.csv"))
