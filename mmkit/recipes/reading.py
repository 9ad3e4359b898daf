"""Find a recipe, read it from TOML, and change its keys."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from importlib.metadata import entry_points
from importlib.resources import files
from pathlib import Path
from typing import Any, TypedDict, Unpack

import msgspec
import numpy as np
import pandas as pd

from mmkit.data.conventions import GENDERS, OneOrMore, listed
from mmkit.data.forecast import Forecast
from mmkit.errors import MmkitError, unknown
from mmkit.kaggle.submissions import forecast_csv
from mmkit.notes import warn
from mmkit.plugin.kinds import names_a_file
from mmkit.recipes.schema import INHERITED, ModelSpec, OutsideSpec, Recipe, Settings
from mmkit.tables.files import local_file, memory_file, saved, split_columns, table_file
from mmkit.tables.reader import read_text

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
        raise MmkitError(
            f"a recipe holds text, numbers, lists and tables, and not a {type(item).__name__}"
        )

    return msgspec.to_builtins(value, enc_hook=convert)


def _named(item: object) -> Keys:
    table = {"name": item} if isinstance(item, str) else item
    if not isinstance(table, dict) or not isinstance(table.get("name"), str):
        raise MmkitError(
            f'{item!r} should be a name, or a table with one, such as {{name = "seed"}}'
        )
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
            raise MmkitError(
                f"a DataFrame can stand only for a file, and the option '{key}' is not one"
            )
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
    if isinstance(item, dict) and (
        kind := next((key for key in ("file", "ratings") if key in item), None)
    ):
        return _guest(item, kind, folder)
    model = _named(item)
    refuse_unknown(model, ModelSpec.__struct_fields__)
    if not isinstance(model.get("params", {}), dict) or not isinstance(model.get("label", ""), str):
        raise MmkitError(
            f"model '{model['name']}' needs a table as its params and text as its label"
        )
    if "params" in model:
        model["params"] = _with_paths(model["params"], folder)
    if "features" in model:
        model["features"] = [
            expand_feature(feature, folder) for feature in listed(model["features"])
        ]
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
    table = {
        "name": split_columns(paths[0])[0].stem.strip("*-_") or "outside",
        "files": paths,
    } | table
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


MAX_RECIPE_BYTES = 2**20

RecipeSource = Recipe | str | Path
Item = str | Mapping[str, Any]


class Changes(TypedDict, total=False):
    """Keys of a recipe, written as in TOML. Wherever that has a file, a DataFrame will do."""

    features: OneOrMore[Item]
    add_features: OneOrMore[Item]
    """For every model, beside those that it has."""
    outside: OneOrMore[Item | Path | pd.DataFrame]
    models: OneOrMore[Item]
    ensemble: Item
    post: OneOrMore[Item]
    trials: int
    first_season: int
    metric: str | None
    pooled: bool
    half_life: float
    train_on: str
    seed: int
    name: str
    plugins: Any


def named_recipes() -> dict[str, Path]:
    """The recipes in installed packages. Like plugins, the built-in ones arrive by entry point."""
    found: dict[str, Path] = {}
    for point in sorted(
        entry_points(group="mmkit.recipes"), key=lambda point: point.name != "built-in"
    ):
        try:
            folder = Path(str(files(point.module)))
        except Exception:  # a broken package must not hide the others' recipes
            continue
        found = {path.stem: path for path in sorted(folder.glob("*.toml"))} | found
    return found


def load_recipe(source: RecipeSource = "default", **changes: Unpack[Changes]) -> Recipe:
    """A recipe by name or path. Keywords replace its keys for both genders, and are written as in TOML.

    A name in `models` picks the recipe's own model with that label, if it has one.
    """
    if not isinstance(source, Recipe | str | Path):
        raise MmkitError(
            f"A recipe is a name, a file or what `load_recipe` returns, not a {type(source).__name__}."
        )
    refuse_unknown(changes, Changes.__annotations__)
    found = source if isinstance(source, Recipe) else _locate(source)
    given = {key: value for key, value in changes.items() if value is not None or key == "metric"}
    try:
        recipe = _read(found) if isinstance(found, Path) else found
        return _changed(recipe, given) if given else recipe
    except (MmkitError, msgspec.ValidationError) as error:
        cause = re.sub(r"\$\.((wo)?men\.)?", "", str(error))
        raise MmkitError(
            f"In recipe {source.name if isinstance(source, Recipe) else source}: {cause}"
        ) from error


def _read(path: Path) -> Recipe:
    written = _parse(path)
    refuse_unknown(written, [*Settings.__struct_fields__, *GENDERS, "plugins", "seed"])
    plugins = [beside(path.parent, file) for file in listed(written.get("plugins", []))]
    halves = {gender: expand_settings(written, gender, path.parent) for gender in GENDERS}
    return msgspec.convert(
        {"name": path.stem, "plugins": plugins, "seed": written.get("seed", 0)} | halves, Recipe
    )


def _changed(recipe: Recipe, changes: Keys) -> Recipe:
    whole, replaced = msgspec.to_builtins(recipe), expand_keys(changes, Path())
    added = [expand_feature(feature, Path()) for feature in listed(changes.get("add_features", []))]
    # A model that needs no search of its own gets one again when a feature asks to be tuned.
    tunes = any(step["tune"] for step in [*replaced.get("features", []), *added])
    for settings in (whole[gender] for gender in GENDERS):
        for model in settings["models"]:
            if "trials" in changes or (tunes and model["trials"] == 0):
                model["trials"] = None
        known = {model["label"] or model["name"]: model for model in settings["models"]}
        settings |= replaced
        if "models" in replaced:
            settings["models"] = [_pick(model, known) for model in replaced["models"]]
        for owner in [settings, *settings["models"]]:
            if owner.get("features") is not None:
                owner["features"] = [*owner["features"], *added]
    whole["name"] = changes.get("name", "custom" if changes.keys() - {"plugins"} else recipe.name)
    whole["plugins"] = [
        *recipe.plugins,
        *(beside(Path(), file) for file in listed(changes.get("plugins", []))),
    ]
    changed = msgspec.convert(whole | {"seed": plain(changes.get("seed", recipe.seed))}, Recipe)
    models = [model for gender in GENDERS for model in changed[gender].models if model.learns]
    for key in (key for key in INHERITED if key in changes):
        if models and all(getattr(model, key) is not None for model in models):
            warn(
                f"The new '{key}' changes nothing, since each model of '{recipe.name}' sets its own."
            )
    return changed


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


def _parse(path: Path) -> Keys:
    file = local_file(path)
    if file.size > MAX_RECIPE_BYTES:
        raise MmkitError("the file is over the limit of 1 MB")
    try:
        return tomllib.loads(read_text(file))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise MmkitError(f"this is not valid TOML: {error}") from error


def _pick(model: Keys, known: Mapping[str, Keys]) -> Keys:
    base = {"name": model["name"]}
    if "file" not in model and "ratings" not in model:
        base = known.get(model["name"], base)
    return (
        base
        | model
        | {"name": base["name"], "params": base.get("params", {}) | model.get("params", {})}
    )
