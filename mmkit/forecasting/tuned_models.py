"""Tuned models: a JSON file for each, kept apart from the cache, and their use in a recipe."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec
import pandas as pd
from msgspec.structs import replace

from mmkit import storage
from mmkit.data.conventions import DEADLINE, GENDERS, Gender
from mmkit.errors import MmkitError, some, unknown
from mmkit.forecasting.search import Trial
from mmkit.notes import notice
from mmkit.plugin.copies import is_a_copy
from mmkit.recipes.objects import objects_of
from mmkit.recipes.schema import ModelSpec, OutsideSpec, Recipe, Settings
from mmkit.tables.files import read_stored

FORMAT = 3
FOLDER = storage.STATE / "models"
OUT_OF_FOLD = ["Season", "Day", "TeamA", "TeamB", "Won", "Pred"]


class Record(msgspec.Struct, frozen=True):
    """A tuned model, as the model registry keeps it.

    Attributes
    ----------
    id : str
        What `--tuned` and `mmkit models` call it.
    gender : {"men", "women"}
        Whose games it forecasts.
    model : ModelSpec
        Its plugin's `name`, its `features`, and its tuned `params`.
    outside : list of OutsideSpec
        The outside tables that it uses.
    plugin_files : list of str
        The Python files of plugins that its recipe loaded.
    distribution, version : str
        The package that its plugin came from.
    columns : list of str
        Its inputs.
    seasons : list of int
        Those that it was tuned on.
    data_fingerprint : str
        A hash of the data.
    simulated : bool
        Whether that was the simulated league.
    seed : int
        The recipe's.
    cv_log_loss, cv_brier : float
        Its leave-one-season-out scores. They flatter it, since it was chosen by them.
    metric : str
        What the trials minimised.
    trials : list of Trial
        Each has `params` and a `loss`, which is None if it was pruned.
    out_of_fold : dict of list
        The columns of `forecasts`.
    in_passing : bool
        Whether `submit` or `backtest` made it on its way, and not `tune`.
    by_defaults : list of float
        The same games' chances with the model's default parameters. Only `tune` keeps them.
    importances : dict of str to float
        Each parameter's share in what made the trials differ. Empty if they were few.
    format : int
        That of the file.
    """

    format: int
    id: str
    gender: Gender
    model: ModelSpec
    outside: list[OutsideSpec]
    plugin_files: list[str]
    distribution: str
    version: str
    columns: list[str]
    seasons: list[int]
    data_fingerprint: str
    simulated: bool
    seed: int
    cv_log_loss: float
    cv_brier: float
    metric: str
    trials: list[Trial]
    out_of_fold: dict[str, list[Any]]
    in_passing: bool = False
    by_defaults: list[float] = []
    importances: dict[str, float] = {}

    def __repr__(self) -> str:
        score = f"cv_log_loss={self.cv_log_loss:.4f}"
        return f"Record({self.id!r}, params={self.model.params}, {score})"

    @property
    def forecasts(self) -> pd.DataFrame:
        """Its out-of-fold forecasts: Season, Day, TeamA, TeamB, Won and Pred."""
        return pd.DataFrame(self.out_of_fold)

    @property
    def path(self) -> Path:
        """Its file."""
        return FOLDER / f"{self.id}.json"

    def save(self) -> None:
        """Write its file. If that cannot be done, the run goes on with a notice."""
        content = msgspec.json.encode(self)
        if self.path.exists() and self.path.read_bytes() == content:
            return
        try:
            storage.write(self.path, content)
        except MmkitError as error:
            notice(f"{error} The forecast is unaffected, but its tuned model is not recorded.")


def record_ids() -> list[str]:
    """Of every record in the registry, oldest first."""
    paths = sorted(FOLDER.glob("*.json"), key=lambda path: (path.stat().st_mtime, path))
    return [path.stem for path in paths]


def as_record(tuned: Record | str) -> Record:
    """A tuned model, whether it was given as its record or by its ID."""
    return tuned if isinstance(tuned, Record) else load_record(str(tuned))


def load_record(id: str) -> Record:
    """A record by its ID, or by any part of it that no other shares."""
    known = record_ids()
    if id in known:
        return read_record(id)
    matches = [other for other in known if id in other]
    if not matches:
        raise unknown("tuned model", id, known)
    if len(matches) > 1:
        raise MmkitError(f"'{id}' could mean {some(matches)}. Give more of the ID.")
    return read_record(matches[0])


def read_record(id: str) -> Record:
    """A record by its whole ID."""
    return read_stored(FOLDER / f"{id}.json", Record, FORMAT, _migrated)


def _migrated(record: dict[str, Any]) -> dict[str, Any]:
    """Formats 1 and 2 did not describe the search. What it left alone is what never varied."""
    if record["format"] == 1:
        record = _from_format_1(record)
    tried = [trial["params"] for trial in record["trials"]]
    best = record["model"]["params"]
    fixed = {}
    for name, value in best.items():
        if all(params.get(name) == value for params in tried):
            fixed[name] = value
    search = {"trials": len(tried), "metric": record["metric"], "seed": record["seed"]}
    model = record["model"] | {"search": search | {"fixed": fixed}}
    # Nor did they say who made it. `submit` and `backtest` had this many trials, and `tune` 50.
    return record | {"format": FORMAT, "model": model, "in_passing": len(tried) == 8}


def _from_format_1(record: dict[str, Any]) -> dict[str, Any]:
    """It knew only log loss, and only tournaments."""
    trials = [{"params": trial["params"], "loss": trial["log_loss"]} for trial in record["trials"]]
    game_count = len(record["out_of_fold"]["Won"])
    games = record["out_of_fold"] | {"Day": [DEADLINE] * game_count}
    return record | {"metric": "log_loss", "trials": trials, "out_of_fold": games}


def with_tuned(recipe: Recipe, tuned: Iterable[Record]) -> Recipe:
    """The recipe, with these tuned models in place of its own for the genders that they serve.

    Borrowed members stay, with the share that they had.
    """
    records = list({record.id: record for record in tuned}.values())
    if not records:
        return recipe

    apart = _may_clash(recipe, records)

    halves = {}
    for gender in GENDERS:
        if own := [record for record in records if record.gender == gender]:
            models, tables = _as_recipes(own) if apart else _as_members(own)
            members = [*models, *_borrowed(recipe[gender].models)]
            halves[gender] = replace(recipe[gender], models=members, outside=tables)

    plugins = list(recipe.plugins)
    if not apart:
        plugins += [file for record in records for file in record.plugin_files]
    return replace(recipe, name="tuned", plugins=list(dict.fromkeys(plugins)), **halves)


def _may_clash(recipe: Recipe, records: list[Record]) -> bool:
    """Two functions or estimators may share a name. Each record then needs plugins of its own."""

    def copies(files: list[str]) -> frozenset[str]:
        return frozenset(file for file in files if is_a_copy(Path(file)))

    of_records = {copies(record.plugin_files) for record in records} - {frozenset()}
    if len(of_records) != 1:
        return len(of_records) > 1
    return bool(objects_of(recipe)) or not copies(recipe.plugins) <= of_records.pop()


def _as_recipes(records: list[Record]) -> tuple[list[ModelSpec], list[OutsideSpec]]:
    """Each record as a member that is a recipe. Those hold the outside tables themselves."""
    members = []
    for record in records:
        models, tables = _as_members([record])
        models = [replace(model, label="") for model in models]
        settings = Settings(models=models, outside=tables, metric=None)
        recipe = Recipe(record.id, settings, settings, record.plugin_files, record.seed)
        members.append(ModelSpec(record.model.name, label=record.id, recipe=recipe))
    return members, []


def _as_members(records: list[Record]) -> tuple[list[ModelSpec], list[OutsideSpec]]:
    """The records' models, and their outside tables."""
    models = []
    tables: dict[str, list[OutsideSpec]] = {}  # a pooled model has one of a name for each gender
    for record in records:
        steps = record.model.features or []
        for name in dict.fromkeys(table.name for table in record.outside):
            own = [table for table in record.outside if table.name == name]
            if tables.setdefault(name, own) == own:
                continue
            # Another record has a different table of this name.
            renamed = f"{name}-{record.id}"
            tables[renamed] = [replace(table, name=renamed) for table in own]
            steps = [replace(step, name=renamed) if step.name == name else step for step in steps]

        # What the record leaves unsaid is not for the new recipe to say.
        models.append(Settings().resolved(replace(record.model, label=record.id, features=steps)))
    return models, [table for same_name in tables.values() for table in same_name]


def _borrowed(members: list[ModelSpec]) -> list[ModelSpec]:
    """If every member had a weight, those were scaled to sum to 1, so these must be too."""
    borrowed = [member for member in members if member.borrowed]
    total = sum(member.weight or 0 for member in members)
    were_scaled = total and all(member.weight is not None for member in members)
    if not were_scaled or len(borrowed) == len(members):
        return borrowed
    return [replace(member, weight=(member.weight or 0) / total) for member in borrowed]
