"""Read one of Kaggle's tables from its files, check its rows, and cache it."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mmkit import cache
from mmkit.data.conventions import season_of
from mmkit.data.schema import BOX, TABLES, TEXT
from mmkit.errors import MmkitError
from mmkit.kaggle.editions import DEFAULTS, headings
from mmkit.tables.files import File
from mmkit.tables.reader import read_sheet
from mmkit.tables.sheet import Sheet

VENUES = ["H", "A", "N"]
SEED_COLUMNS = ("Seed", "Slot", "StrongSeed", "WeakSeed")
BOX_COLUMNS = {side + count for side in "WL" for count in BOX}
TOO_LARGE_TO_CACHE = ("ordinals",)


def table_in(files: Mapping[str, list[File]], name: str) -> pd.DataFrame:
    """One of a gender's tables, which is empty if the edition has no file for it."""
    if name not in files:
        return TABLES[name].empty()
    read = _read_table if name in TOO_LARGE_TO_CACHE else _cached_table
    table = read(name, files[name])
    if table.empty and name in ("teams", "games"):
        raise MmkitError(f"{files[name][0].name} has no rows. Download the data again.")
    return table


def _cached_table(name: str, files: Sequence[File]) -> pd.DataFrame:
    """Every run needs a dozen tables, and reading them is slower than loading them."""

    def as_arrays() -> cache.Arrays:
        table = _read_table(name, files)
        arrays = {}
        for column in TABLES[name].columns:
            if column in TEXT:
                codes, texts = table[column].factorize()
                arrays[column] = _narrowed(codes)
                arrays[f"{column} texts"] = np.array(json.dumps(texts.tolist()))
            else:
                arrays[column] = _narrowed(table[column].to_numpy())
        return arrays

    key = cache.digest("table", name, [file.fingerprint for file in files])
    arrays = cache.remember(key, as_arrays)

    columns: dict[str, Any] = {}
    for column in TABLES[name].columns:
        if column in TEXT:
            texts = pd.Series(json.loads(arrays[f"{column} texts"].item()), dtype=str)
            columns[column] = texts.array.take(arrays[column].astype(np.intp))
        else:
            columns[column] = arrays[column].astype(_type_of_numbers(name, column))
    # This copies the columns into one block for each type, which is quick to cut into seasons.
    return pd.DataFrame(columns)


def _narrowed(numbers: NDArray[Any]) -> NDArray[Any]:
    """In the smallest type that holds them, which for most of a box score is one byte."""
    lowest = np.min_scalar_type(numbers.min(initial=0))
    highest = np.min_scalar_type(numbers.max(initial=0))
    return numbers.astype(np.result_type(lowest, highest))


def _type_of_numbers(name: str, column: str) -> type[np.signedinteger[Any]]:
    """Box scores and Massey's ranks are large, so they are held in half the space."""
    return np.int32 if column in BOX_COLUMNS or name == "ordinals" else np.int64


def _read_table(name: str, files: Sequence[File]) -> pd.DataFrame:
    """The files' rows in a fixed order, with identical repeats counted once."""
    parts = [_read_file(name, file) for file in files]
    key = list(TABLES[name].key)
    if not key:
        return pd.concat(parts, ignore_index=True)

    table = pd.concat(parts, keys=[file.name for file in files])
    identity = TABLES[name].identity(table)  # the same game with the other winner is a conflict too
    if identity.duplicated().any():
        is_first = ~table.duplicated()
        table = table[is_first]
        _refuse_repeats(identity[is_first], "are the same entry with different values")
    if name == "seeds":
        _refuse_repeats(table[["Season", "TeamID"]], "give one team two seeds")
    if not _is_in_order(table[key].to_numpy()):
        table = table.sort_values(key)
    return table.reset_index(drop=True)


def _is_in_order(keys: NDArray[Any]) -> bool:
    """Kaggle's own files are, and this is ten times as quick as sorting them."""
    earlier = keys[:-1]
    later = keys[1:]
    rows = np.arange(len(earlier))
    first_to_differ = (earlier != later).argmax(axis=1)
    deciding_cells = (rows, first_to_differ)
    is_rising = earlier[deciding_cells] <= later[deciding_cells]
    return bool(is_rising.all())


def _refuse_repeats(keys: pd.DataFrame, cause: str) -> None:
    """Name the first two rows that have the same key. `keys` is indexed by file and row."""
    repeats = keys[keys.duplicated(keep=False)]
    if repeats.empty:
        return
    like_the_first = (repeats == repeats.iloc[0]).all(axis=1)
    places = [f"{file}, row {row}" for file, row in repeats.index[like_the_first]]
    raise MmkitError(f"{places[0]} and {places[1]} {cause}. Delete the wrong one.")


def _read_file(name: str, file: File) -> pd.DataFrame:
    required, every = headings(name)
    sheet = read_sheet(file, required, every)
    for column, default in DEFAULTS.get(name, {}).items():
        if column in sheet.cells:
            sheet.cells[column] = sheet.cells[column].fillna(default)
        else:
            sheet.cells[column] = default
    columns = {column: _read_column(sheet, name, column) for column in every}
    table = pd.DataFrame(columns, copy=False)

    if "WScore" in table:
        sheet.refuse(table.WScore <= table.LScore, "the winner's score is not above the loser's")
        sheet.refuse(table.WTeamID == table.LTeamID, "a team plays itself")
        sheet.refuse(~table.WLoc.isin(VENUES), "WLoc must be H, A or N", "WLoc")
    if "Seed" in table:
        is_seed = table.Seed.str.fullmatch(r"[W-Z]\d\d[a-z]?")
        sheet.refuse(~is_seed, "a seed looks like W01 or X16a", "Seed")
    return table


def _read_column(sheet: Sheet, name: str, column: str) -> pd.Series[Any]:
    if column in SEED_COLUMNS:
        return _cleaned(sheet.cells[column], _seed_or_slot)
    if column in ("WLoc", "SystemName"):
        return _cleaned(sheet.cells[column], str.upper)
    if column in TEXT:
        return _cleaned(sheet.cells[column], str)

    if column == "Season" and sheet.cells[column].dtype.kind not in "iuf":
        sheet.cells[column] = _cleaned(sheet.cells[column], _year_if_letter)
    values = sheet.integers(column)
    if column not in BOX_COLUMNS:  # the 2015 edition itself has a few negative rebound counts
        sheet.refuse(values < 0, f"{column} cannot be negative", column)

    del sheet.cells[column]  # so that a large table is held only once
    return values.astype(_type_of_numbers(name, column))


def _cleaned(cells: pd.Series[Any], clean: Callable[[str], object]) -> pd.Series[Any]:
    """Clean each distinct cell once: long tables repeat a few values."""
    codes, distinct = cells.factorize(use_na_sentinel=False)
    texts = ["" if pd.isna(cell) else str(cell).strip() for cell in distinct]
    cleaned = pd.Series([clean(text) for text in texts])
    if cleaned.empty:
        cleaned = cleaned.astype(str)
    return cleaned.take(codes).set_axis(cells.index)


def _seed_or_slot(text: str) -> str:
    """In Kaggle's capitals: X16a for a seed, and R1W1 for a slot."""
    is_seed = text[1:3].isdigit()
    return text.capitalize() if is_seed else text.upper()


def _year_if_letter(text: str) -> int | str:
    """The 2014 edition gives each season a letter."""
    return season_of(text) if text.isalpha() else text
