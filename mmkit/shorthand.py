"""Spell out the short forms in which a recipe's parts are written, such as a name in place of a table."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from mmkit.arguments import listed
from mmkit.contracts import names_a_file
from mmkit.data.forecast import Forecast
from mmkit.errors import MmkitError, unknown
from mmkit.files.locations import memory_file, saved, split_columns, table_file
from mmkit.kaggle.submissions import forecast_csv
from mmkit.recipe import ModelSpec, OutsideSpec, Settings

Keys = dict[str, Any]


def expand_settings(written: Keys, gender: str, folder: Path) -> Keys:
    own = written.get(gender, {})
    if not isinstance(own, dict):
        raise MmkitError(f"'{gender}' must be a table, written [{gender}]")
    refuse_unknown(own, Settings.__struct_fields__)
    if "outside" in own:
        own["outside"] = [{"gender": gender} | _table(table) for table in listed(own["outside"])]
    for model in listed(own.get("models", [])):
        if isinstance(model, dict) and "ratings" in model:
            model["ratings"] = {"gender": gender} | _table(model["ratings"])
    return {"metric": None} | expand_keys(written | own, folder)


def expand_keys(written: Keys, folder: Path) -> Keys:
    settings = {key: value for key, value in written.items() if key in Settings.__struct_fields__}
    for key, expand in {
        "features": expand_feature,
        "post": _step,
        "models": _model,
        "outside": _outside,
    }.items():
        if key in settings:
            settings[key] = [expand(item, folder) for item in listed(settings[key])]
    if not isinstance(settings.get("ensemble", ""), str):
        settings["ensemble"] = _step(settings["ensemble"], folder)
    return dict(plain(settings))


def plain(value: object) -> Any:
    """As a manifest will hold it, so that a value from NumPy means what one from TOML does."""

    def convert(item: object) -> object:
        if isinstance(item, np.generic | np.ndarray | pd.Index):
            return item.tolist()
        if isinstance(item, Path):
            return str(item)
        raise MmkitError(f"a recipe holds text, numbers, lists and tables, and not a {type(item).__name__}")

    return msgspec.to_builtins(value, enc_hook=convert)


def _named(item: object) -> Keys:
    table = {"name": item} if isinstance(item, str) else item
    if not isinstance(table, dict) or not isinstance(table.get("name"), str):
        raise MmkitError(f'{item!r} should be a name, or a table with one, such as {{name = "seed"}}')
    return dict(table)


def _step(item: object, folder: Path) -> Keys:
    options = _named(item)
    name = options.pop("name")
    return {"name": name, "options": _with_paths(options, folder)}


def _with_paths(options: Keys, folder: Path) -> Keys:
    """The options, with each file or DataFrame as a path that starts from the working folder."""
    located = dict(options)
    for key, value in options.items():
        if names_a_file(str(key)) and value is not None:
            located[key] = beside(folder, value)
        elif isinstance(value, pd.DataFrame):
            raise MmkitError(f"a DataFrame can stand only for a file, and the option '{key}' is not one")
    return located


def expand_feature(item: object, folder: Path) -> Keys:
    step = _step(item, folder)
    options = step["options"]
    tune = options.pop("tune", [])
    step |= {
        "columns": listed(options.pop("columns", [])),
        "tune": tune if isinstance(tune, dict) else dict.fromkeys(map(str, listed(tune))),
        "add_to": options.pop("add_to", ""),
    }
    return dict(plain(step))


def _model(item: object, folder: Path) -> Keys:
    if isinstance(item, dict) and (kind := next((key for key in ("file", "ratings") if key in item), None)):
        return _guest(item, kind, folder)
    model = _named(item)
    refuse_unknown(model, ModelSpec.__struct_fields__)
    if not isinstance(model.get("params", {}), dict) or not isinstance(model.get("label", ""), str):
        raise MmkitError(f"model '{model['name']}' needs a table as its params and text as its label")
    if "params" in model:
        model["params"] = _with_paths(model["params"], folder)
    if "features" in model:
        model["features"] = [expand_feature(feature, folder) for feature in listed(model["features"])]
    return model


def _guest(item: Keys, kind: str, folder: Path) -> Keys:
    refuse_unknown(item, ModelSpec.__struct_fields__)
    if idle := [key for key in item if key not in (kind, "name", "label", "weight")]:
        raise MmkitError(
            f"a member with '{kind}' learns nothing, so it takes a label and a weight, but no '{idle[0]}'"
        )
    if kind == "file":
        file = beside(folder, item["file"])
        return _named({"name": short_name(file)} | item | {"file": file})
    ratings = _outside(item["ratings"], folder)
    return _named({"name": ratings["name"]} | item | {"ratings": ratings})


def _table(item: object) -> Keys:
    return dict(item) if isinstance(item, dict) else {"file": item}


def _outside(item: object, folder: Path) -> Keys:
    table = _table(item)
    refuse_unknown(table, {*OutsideSpec.__struct_fields__, "file"} - {"files"})
    paths = [beside(folder, file) for file in listed(table.pop("file", []))]
    if not paths:
        raise MmkitError("an outside table needs a file")
    table = {"name": split_columns(paths[0])[0].stem.strip("*-_") or "outside", "files": paths} | table
    if table.get("gender", "both") == "both":
        table["gender"] = None
    table["columns"] = listed(table.get("columns", []))
    if "aliases" in table:
        table["aliases"] = beside(folder, table["aliases"])
    if "decontaminate" in table:
        table["decontaminate"] = _step(table["decontaminate"], folder)
    return table


def short_name(file: str) -> str:
    """A submission is known by its name; one that `submit` wrote, by its folder."""
    path = split_columns(file)[0]
    return (path.stem.startswith("submission") and path.parent.name) or path.stem


def beside(folder: Path, file: object) -> str:
    if isinstance(file, Forecast):
        return str(saved(memory_file(file.name, forecast_csv(file.table))))
    if isinstance(file, pd.DataFrame):
        return str(saved(table_file(file)))
    if not isinstance(file, str | Path):
        raise MmkitError(f"{file!r} should be a path in quotes")
    return str(folder / Path(file).expanduser())


def refuse_unknown(table: Mapping[str, Any], known: Iterable[str]) -> None:
    if stray := [key for key in table if key not in known]:
        raise unknown("key", stray[0], known)
