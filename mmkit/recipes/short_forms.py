"""Spell out the short forms in which recipes are written, such as a name in place of a table.

Each function takes what a user wrote, and gives the fields that the schema wants. `folder` is
where relative paths start.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from mmkit.data.conventions import Gender, listed
from mmkit.data.forecast import Forecast
from mmkit.errors import MmkitError, unknown
from mmkit.kaggle.submissions import forecast_csv
from mmkit.plugin.kinds import names_a_file
from mmkit.recipes.schema import ModelSpec, OutsideSpec, Settings
from mmkit.tables.files import memory_file, saved, split_columns, table_file

Fields = dict[str, Any]


def expand_gender(written: Fields, gender: Gender, folder: Path) -> Fields:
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

    return {"metric": None} | expand_settings(written | own, folder)


def expand_settings(written: Fields, folder: Path) -> Fields:
    """Those of the written keys that belong to a gender's settings."""
    settings = {key: value for key, value in written.items() if key in Settings.__struct_fields__}
    lists = {"features": expand_feature, "post": _step, "models": _model, "outside": _outside}
    for key, expand in lists.items():
        if key in settings:
            settings[key] = [expand(item, folder) for item in listed(settings[key])]
    if not isinstance(settings.get("ensemble", ""), str):
        settings["ensemble"] = _step(settings["ensemble"], folder)
    return dict(as_builtins(settings))


def expand_feature(item: object, folder: Path) -> Fields:
    """A feature's step. `columns`, `tune` and `add_to` are written among the plugin's options."""
    step = _step(item, folder)
    options = step["options"]
    step["columns"] = listed(options.pop("columns", []))
    step["add_to"] = options.pop("add_to", "")

    tune = options.pop("tune", [])
    if isinstance(tune, dict):
        step["tune"] = tune
    else:
        step["tune"] = {str(option): None for option in listed(tune)}
    return dict(as_builtins(step))


def _step(item: object, folder: Path) -> Fields:
    options = _with_name(item)
    name = options.pop("name")
    return {"name": name, "options": _with_paths(options, folder)}


def _model(item: object, folder: Path) -> Fields:
    if isinstance(item, dict) and ("file" in item or "ratings" in item):
        return _borrowed(item, folder)

    model = _with_name(item)
    refuse_unknown(model, ModelSpec.__struct_fields__)
    if not isinstance(model.get("params", {}), dict) or not isinstance(model.get("label", ""), str):
        raise MmkitError(
            f"model '{model['name']}' needs a table as its params and text as its label"
        )
    if "params" in model:
        model["params"] = _with_paths(model["params"], folder)
    if "features" in model:
        model["features"] = [expand_feature(each, folder) for each in listed(model["features"])]
    return model


def _borrowed(item: Fields, folder: Path) -> Fields:
    """A member of the ensemble that is somebody's submission or ratings."""
    refuse_unknown(item, ModelSpec.__struct_fields__)
    kind = "file" if "file" in item else "ratings"
    if idle := [key for key in item if key not in (kind, "name", "label", "weight")]:
        raise MmkitError(
            f"a member with '{kind}' learns nothing, so it takes a label and a weight, "
            f"but no '{idle[0]}'"
        )

    if kind == "file":
        file = path_of(item["file"], folder)
        return _with_name({"name": short_name(file)} | item | {"file": file})
    ratings = _outside(item["ratings"], folder)
    return _with_name({"name": ratings["name"]} | item | {"ratings": ratings})


def _outside(item: object, folder: Path) -> Fields:
    table = _with_file(item)
    refuse_unknown(table, {*OutsideSpec.__struct_fields__, "file"} - {"files"})
    table["files"] = [path_of(file, folder) for file in listed(table.pop("file", []))]
    if not table["files"]:
        raise MmkitError("an outside table needs a file")

    first_path, _ = split_columns(table["files"][0])
    table.setdefault("name", first_path.stem.strip("*-_") or "outside")
    table["columns"] = listed(table.get("columns", []))
    if table.get("gender", "both") == "both":
        table["gender"] = None
    if "aliases" in table:
        table["aliases"] = path_of(table["aliases"], folder)
    if "decontaminate" in table:
        table["decontaminate"] = _step(table["decontaminate"], folder)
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
    return dict(item) if isinstance(item, dict) else {"file": item}


def _with_paths(options: Fields, folder: Path) -> Fields:
    """The options, with each file or DataFrame as a path that starts from the working folder."""
    located = dict(options)
    for key, value in options.items():
        if names_a_file(str(key)) and value is not None:
            located[key] = path_of(value, folder)
        elif isinstance(value, pd.DataFrame):
            raise MmkitError(
                f"a DataFrame can stand only for a file, and the option '{key}' is not one"
            )
    return located


def path_of(file: object, folder: Path) -> str:
    """A recipe names every table by a path, so one that was passed in memory is saved."""
    if isinstance(file, Forecast):
        return str(saved(memory_file(file.name, forecast_csv(file.table))))
    if isinstance(file, pd.DataFrame):
        return str(saved(table_file(file)))
    if not isinstance(file, str | Path):
        raise MmkitError(f"{file!r} should be a path in quotes")
    return str(folder / Path(file).expanduser())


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
