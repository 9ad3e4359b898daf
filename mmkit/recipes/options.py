"""Check the options that a recipe gives its plugins, without any data."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from mmkit.data.conventions import GENDERS
from mmkit.plugin.kinds import Kind
from mmkit.plugin.registry import Registry
from mmkit.recipes.schema import Recipe, Settings, own_params


def check_options(recipe: Recipe, registry: Registry) -> None:
    """Raise an error for a wrong option. An unknown plugin passes, since a run may be given it."""
    known = {entry.key: entry for entry in registry.plugins}
    for each in [recipe, *recipe.inner_recipes]:
        for gender in GENDERS:
            for kind, name, options in _uses(each[gender]):
                if (kind, name) in known:
                    known[kind, name].check_options(options)


def _uses(settings: Settings) -> Iterator[tuple[Kind, str, dict[str, Any]]]:
    """The kind, name and options of each plugin that the settings name."""
    for model in settings.models:
        if model.learns:
            yield "model", model.name, own_params(model.params)
            for step in settings.resolved(model).features or []:
                yield "feature", step.name, step.options
    for table in settings.outside:
        yield "decontamination", table.decontaminate.name, table.decontaminate.options
    yield "ensemble", settings.ensemble_step.name, settings.ensemble_step.options
    for step in settings.post:
        yield "postprocessing", step.name, step.options
