"""The model registry: a JSON file for each tuned model, kept apart from the cache."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import pandas as pd

from mmkit import storage
from mmkit.data.conventions import DEADLINE, GENDERS, Gender
from mmkit.data.forecast import PAIR
from mmkit.data.metrics import Metrics
from mmkit.errors import MmkitError, some, unknown
from mmkit.forecasting.tuning import Trial
from mmkit.notes import notice
from mmkit.recipes.schema import ModelSpec, OutsideSpec, Recipe, Settings
from mmkit.tables.files import local_file

T = TypeVar("T")
FORMAT = 2
FOLDER = storage.STATE / "models"


class Record(msgspec.Struct, frozen=True):
    format: int
    id: str
    gender: Gender
    model: ModelSpec
    """With its features and its tuned parameters."""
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
    """What the trials minimised."""
    trials: list[Trial]
    out_of_fold: dict[str, list[Any]]
    """Season, Day, TeamA, TeamB, Won and Pred."""

    def __repr__(self) -> str:
        return (
            f"Record({self.id!r}, params={self.model.params}, cv_log_loss={self.cv_log_loss:.4f})"
        )

    @property
    def forecasts(self) -> pd.DataFrame:
        return pd.DataFrame(self.out_of_fold)

    @property
    def path(self) -> Path:
        return FOLDER / f"{self.id}.json"

    def save(self) -> None:
        path, content = self.path, msgspec.json.encode(self)
        if path.exists() and path.read_bytes() == content:
            return
        try:
            storage.write(path, content)
        except MmkitError as error:
            notice(f"{error} The forecast is unaffected, but its tuned model is not recorded.")


class _Versioned(msgspec.Struct):
    format: int


def read_stored(
    path: Path, kind: type[T], newest: int, migrate: Callable[[Any], Any] | None = None
) -> T:
    """Open one of mmkit's versioned JSON files."""
    content = local_file(path, protected=False).read()
    try:
        if (found := msgspec.json.decode(content, type=_Versioned).format) > newest:
            raise MmkitError(
                f"{path} is in format {found}, from a newer mmkit. Upgrade to open it."
            )
        stored = msgspec.json.decode(content)
        return msgspec.convert(migrate(stored) if migrate and found < newest else stored, kind)
    except (msgspec.DecodeError, UnicodeDecodeError, KeyError, TypeError) as error:
        raise MmkitError(
            f"{path} is damaged, or is not a {kind.__name__.lower()}: {error}."
        ) from error


def record_ids() -> list[str]:
    """Oldest first."""
    return [
        path.stem
        for path in sorted(FOLDER.glob("*.json"), key=lambda path: (path.stat().st_mtime, path))
    ]


def load_record(id: str) -> Record:
    """By its ID, or by any part of it that no other shares."""
    known = record_ids()
    found = [id] if id in known else [other for other in known if id in other]
    if not found:
        raise unknown("tuned model", id, known)
    if len(found) > 1:
        raise MmkitError(f"'{id}' could mean {some(found)}. Give more of the ID.")
    return read_record(found[0])


def read_record(id: str) -> Record:
    return read_stored(FOLDER / f"{id}.json", Record, FORMAT, _from_format_1)


def _from_format_1(record: dict[str, Any]) -> dict[str, Any]:
    """It knew only log loss, and only tournaments."""
    trials = [{"params": trial["params"], "loss": trial["log_loss"]} for trial in record["trials"]]
    games = record["out_of_fold"] | {"Day": [DEADLINE] * len(record["out_of_fold"]["Won"])}
    return record | {"format": FORMAT, "metric": "log_loss", "trials": trials, "out_of_fold": games}


def tuned_models() -> list[Record]:
    return [read_record(id) for id in record_ids()]


def side_by_side(forecasts: Mapping[str, pd.DataFrame]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The games that these out-of-fold forecasts share, and a column for each. If they share none, all games."""
    first, *others = forecasts.values()
    if not others:
        return first.drop(columns="Pred"), first[["Pred"]].set_axis(list(forecasts), axis=1)
    game = [*PAIR, "Day"]
    # Two teams may meet twice in a week.
    numbered = [
        table.assign(Meeting=table.groupby(game).cumcount()) for table in forecasts.values()
    ]
    keyed = [table.set_index([*game, "Meeting"]) for table in numbered]
    games = pd.concat(keyed).drop(columns="Pred")
    games = games[~games.index.duplicated()]
    chances = pd.DataFrame(
        {
            name: table.Pred.reindex(games.index)
            for name, table in zip(forecasts, keyed, strict=True)
        }
    )
    if (shared := chances.notna().all(axis=1)).any():
        games, chances = games[shared], chances[shared]
    return games.reset_index(game).reset_index(drop=True), chances.reset_index(drop=True)


def compare_records(records: Sequence[Record]) -> pd.DataFrame:
    """Scores on the games that the models share, then the correlations of their forecasts."""
    if not records or not all(isinstance(record, Record) for record in records):
        raise MmkitError("Give a list of records, such as some of `tuned_models()`.")
    games, shared = side_by_side({record.id: record.forecasts for record in records})
    if shared.isna().any(axis=None):
        raise MmkitError("These models share no training games, so they cannot be compared.")
    scores = [Metrics.of(column, games.Won) for _, column in shared.items()]
    return pd.concat(
        [pd.DataFrame(scores, shared.columns)[["games", "log_loss", "brier"]], shared.corr()],
        axis=1,
    )


def with_tuned(recipe: Recipe, tuned: Iterable[Record]) -> Recipe:
    """The recipe, with these tuned models in place of its own for the genders that they were tuned on.

    Members that are files or ratings stay, with the share that they had.
    """
    records = {record.id: record for record in tuned}.values()
    changes: dict[str, Any] = {}
    for gender in GENDERS:
        if own := [record for record in records if record.gender == gender]:
            outside: dict[str, list[OutsideSpec]] = {}
            models = [
                *(_as_member(record, outside) for record in own),
                *_guests(recipe[gender].models),
            ]
            changes[gender] = msgspec.structs.replace(
                recipe[gender],
                models=models,
                outside=[table for tables in outside.values() for table in tables],
            )
    if not changes:
        return recipe
    plugins = list(
        dict.fromkeys(
            [*recipe.plugins, *(file for record in records for file in record.plugin_files)]
        )
    )
    return msgspec.structs.replace(recipe, name="tuned", plugins=plugins, **changes)


def _guests(members: list[ModelSpec]) -> list[ModelSpec]:
    guests, total = [m for m in members if not m.learns], sum(m.weight or 0 for m in members)
    if not total or len(guests) == len(members) or any(member.weight is None for member in members):
        return guests
    return [msgspec.structs.replace(guest, weight=(guest.weight or 0) / total) for guest in guests]


def _as_member(record: Record, outside: dict[str, list[OutsideSpec]]) -> ModelSpec:
    """The record's model. Its tables join `outside`, under a new name if another record's differ."""
    replace, steps = msgspec.structs.replace, record.model.features or []
    for name in dict.fromkeys(table.name for table in record.outside):
        tables = [
            table for table in record.outside if table.name == name
        ]  # if pooled, one for each gender
        if outside.setdefault(name, tables) != tables:
            renamed = f"{name}-{record.id}"
            outside[renamed] = [replace(table, name=renamed) for table in tables]
            steps = [replace(step, name=renamed) if step.name == name else step for step in steps]
    # What the record leaves unsaid is not for the new recipe to say.
    return Settings().resolved(replace(record.model, label=record.id, features=steps))
