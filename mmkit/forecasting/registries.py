"""Gather a run's plugins: from its recipe, from the user's files and objects, and from copies."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from itertools import product
from pathlib import Path
from typing import Any

from mmkit.data.conventions import listed
from mmkit.errors import some
from mmkit.forecasting.pipeline import Registries
from mmkit.notes import warn
from mmkit.plugin.copies import is_a_copy, is_object_folder, unkept_name
from mmkit.plugin.kinds import Plugin
from mmkit.plugin.registry import PluginSource, Registry
from mmkit.recipes.objects import KINDS, objects_of, with_plugins
from mmkit.recipes.schema import Recipe
from mmkit.recipes.short_forms import has_options, parse_step
from mmkit.storage import expanded, file_name
from mmkit.tables.files import local_file


def with_registry(
    recipe: Recipe, given: list[PluginSource], changes: Mapping[str, Any]
) -> tuple[Recipe, Registry]:
    """The recipe as it can be stored, with one file for each of its plugins; and those plugins."""
    plugins: list[PluginSource] = [*recipe.plugins, *objects_of(recipe), *given]
    registry = Registry(plugins)
    if losers := _other_versions(recipe, registry, _names_among(changes)):
        plugins = [plugin for plugin in plugins if _path_of(plugin) not in losers]
        registry = Registry(plugins)

    object_files = registry.keep_objects()
    replaced = _replaced_by_objects(registry)
    files = [plugin for plugin in plugins if _path_of(plugin) not in (None, *replaced)]
    return with_plugins(recipe, [str(file) for file in [*files, *object_files]]), registry


def member_registries(recipe: Recipe, given: list[Any]) -> Registries:
    """A member that is a recipe has its own plugins, but for any object that it could not keep."""
    objects = [plugin for plugin in given if isinstance(plugin, Plugin)]
    registries = {}
    for files in dict.fromkeys(tuple(member.plugins) for member in recipe.inner_recipes):
        lacking = set(map(unkept_name, files))
        given_again = [plugin for plugin in objects if file_name(plugin.name) in lacking]
        registries[files] = Registry([*files, *given_again])
    return registries


def joined(registries: list[Registry]) -> Registry:
    """Every recipe's plugins once, so that the data is read with all of their sources."""
    plugins = {}
    for registry in registries:
        for entry in registry.plugins:
            plugins[(*entry.key, entry.code)] = entry

    # The data is read once, so an experiment's copy of a source gives way to any other version.
    files = [file for registry in registries for file in registry.files]
    copies = [entry for file in files if is_a_copy(file.path) for entry in file.plugins]
    for entry in copies:
        versions = [each for each in plugins.values() if each.key == entry.key]
        if len(versions) > 1:
            plugins.pop((*entry.key, entry.code), None)

    together = copy.copy(registries[0])
    together.plugins = list(plugins.values())
    together.files = files
    return together


def with_used_objects(recipe: Recipe, registry: Registry) -> Recipe:
    """An object's file counts as read, and so is kept with an entry, only if it was used."""
    unused = []
    for file in registry.object_files:
        if registry.has_used(file):
            local_file(file.path)
        else:
            unused.append(str(file.path))
    return with_plugins(recipe, [path for path in recipe.plugins if path not in unused])


def _other_versions(recipe: Recipe, registry: Registry, asked_for: set[str]) -> set[Path]:
    """Where an experiment's copy of a file meets today's version, the one that must give way.

    An ID stands for what was backtested. So today's file wins only if the recipe itself lists
    that, or the run asks for one of its plugins by name.
    """
    copies = [file for file in registry.files if is_a_copy(file.path)]
    of_today = [file for file in registry.files if not is_a_copy(file.path)]
    in_the_recipe = set(map(_path_of, recipe.plugins))

    losers = set()
    for old, new in product(copies, of_today):
        shared = {name for _, name in old.keys & new.keys}
        if not shared:
            continue
        offered = {name for _, name in new.keys}
        if new.path not in in_the_recipe and not offered & asked_for:
            losers.add(new.path)
            warn(
                f"'{recipe.name}' uses its own copy of {some(sorted(shared))}, and not the one in "
                f"{new.path.name}, since an experiment runs as it was backtested. To use today's "
                "file, name its plugin again: for a feature, list all of the recipe's features "
                "with --feature."
            )
            continue
        losers.add(old.path)
        if unasked := sorted((shared & recipe.plugin_names) - asked_for):
            warn(
                f"Today's {new.path.name} replaces the experiment's copy, for {some(unasked)} too."
            )
    return losers


def _replaced_by_objects(registry: Registry) -> list[Path]:
    """The files of kept objects that the run has been given anew."""
    replaced = []
    for old, new in product(registry.files, registry.object_files):
        if not is_object_folder(old.path.parent) or old.keys != new.keys:
            continue
        replaced.append(old.path)
        if old.path.parent.name != new.path.parent.name:  # each is a hash of the file
            name = new.plugins[0].plugin.name
            warn(f"'{name}' is the object that you passed, and differs from the recipe's own.")
    return replaced


def _names_among(changes: Mapping[str, Any]) -> set[str]:
    """The plugins that some options name."""
    items = [item for key in KINDS for item in listed(changes.get(key, ()))]
    items = [parse_step(item) if has_options(item) else item for item in items]
    names = [item.get("name") if isinstance(item, dict) else item for item in items]
    return {name for name in names if isinstance(name, str)}


def _path_of(plugin: object) -> Path | None:
    """As a registry knows a file. None for an object."""
    return expanded(plugin).resolve() if isinstance(plugin, str | Path) else None
