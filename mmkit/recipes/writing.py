"""Write a recipe as TOML, in the short forms that a person would use."""

from __future__ import annotations

from typing import Any

import msgspec

from mmkit.data.conventions import GENDERS
from mmkit.errors import MmkitError
from mmkit.recipes.objects import with_objects_kept
from mmkit.recipes.schema import KEYS, ModelSpec, OutsideSpec, Recipe, Settings, Step

Fields = dict[str, Any]


def to_toml(recipe: Recipe) -> str:
    """The text of a file that means the same, if it is saved in the working folder."""
    import tomli_w

    try:
        return tomli_w.dumps(written_recipe(with_objects_kept(recipe)))
    except TypeError as error:
        raise MmkitError(
            f"Recipe '{recipe.name}' sets an option to None, which TOML cannot hold."
        ) from error


def written_recipe(recipe: Recipe) -> Fields:
    """Its keys, without those at their defaults. Those that the genders share come first."""
    halves = {gender: _settings(recipe.as_written(gender)) for gender in GENDERS}
    men, women = halves.values()
    shared = {key: value for key, value in men.items() if women.get(key) == value}

    written = dict(shared)
    if recipe.seed:
        written["seed"] = recipe.seed
    if recipe.plugins:
        written["plugins"] = recipe.plugins
    for gender, half in halves.items():
        if own := {key: value for key, value in half.items() if key not in shared}:
            written[gender] = own
    return written


def _settings(settings: Settings) -> Fields:
    chosen = _differences(settings, Settings(metric=None))
    in_order = ["features", "outside", "models", "ensemble", "post", *KEYS]
    return {key: _written(chosen[key]) for key in in_order if key in chosen}


def _written(value: Any) -> Any:
    match value:
        case list():
            return [_written(item) for item in value]
        case Step():
            return _step(value)
        case ModelSpec():
            return _model(value)
        case OutsideSpec():
            return _outside(value)
        case Recipe():
            return written_recipe(value)
    return msgspec.to_builtins(value)


def _step(step: Step) -> str | Fields:
    keys = _differences(step, Step(step.name, step.options))
    if step.tune and not any(step.tune.values()):
        keys["tune"] = list(step.tune)
    table = msgspec.to_builtins(step.options | keys)
    return {"name": step.name} | table if table else step.name


def _model(model: ModelSpec) -> str | Fields:
    keys = _differences(model, ModelSpec(model.name))
    table = {key: _written(value) for key, value in keys.items()}
    return {"name": model.name} | table if table else model.name


def _outside(table: OutsideSpec) -> Fields:
    keys = _differences(table, OutsideSpec(table.name, table.files, gender=table.gender))
    # Under [men] or [women], a table that does not say would be taken as that gender's.
    always = {"name": table.name, "file": table.files, "gender": table.gender or "both"}
    return always | {key: _written(value) for key, value in keys.items()}


def _differences(chosen: msgspec.Struct, plain: msgspec.Struct) -> Fields:
    defaults = msgspec.structs.asdict(plain)
    fields = msgspec.structs.asdict(chosen)
    return {name: value for name, value in fields.items() if value != defaults[name]}
