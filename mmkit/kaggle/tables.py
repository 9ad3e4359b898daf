"""Turn one of Kaggle's files into a checked table with today's column names."""

from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from mmkit.data.seasons import season_of
from mmkit.data.tables import BOX, TABLES, TEXT
from mmkit.errors import MmkitError
from mmkit.files.cells import Sheet
from mmkit.files.locations import File
from mmkit.files.sheets import read_sheet
from mmkit.kaggle.editions import DEFAULTS, headings

VENUES = ["H", "A", "N"]


def read_table(name: str, files: Sequence[File]) -> pd.DataFrame:
    """Rows in a fixed order, with identical repeats counted once."""
    if not files:
        return TABLES[name].empty()
    parts = [_read(name, file) for file in files]
    key = list(TABLES[name].key)
    if not key:
        return pd.concat(parts, ignore_index=True)
    table = pd.concat(parts, keys=[file.name for file in files])
    identity = TABLES[name].identity(table)  # the same game with the other winner is a conflict too
    if identity.duplicated().any():
        fresh = ~table.duplicated()
        table = table[fresh]
        _refuse_repeats(identity[fresh], "are the same entry with different values")
    if name == "seeds":
        _refuse_repeats(table[["Season", "TeamID"]], "give one team two seeds")
    return table.sort_values(key, ignore_index=True)


def _refuse_repeats(identity: pd.DataFrame, cause: str) -> None:
    repeats = identity[identity.duplicated(keep=False)]
    if len(repeats):
        rows = repeats.index[(repeats == repeats.iloc[0]).all(axis=1)]
        places = " and ".join(f"{file}, row {row}" for file, row in rows[:2])
        raise MmkitError(f"{places} {cause}. Delete the wrong one.")


def _read(name: str, file: File) -> pd.DataFrame:
    defaults = DEFAULTS.get(name, {})
    required, spellings = headings(name)
    sheet = read_sheet(file, required, spellings)
    for column, default in defaults.items():
        sheet.cells[column] = sheet.cells[column].fillna(default) if column in sheet.cells else default
    table = pd.DataFrame({column: _column(sheet, column) for column in spellings}, copy=False)
    if "WScore" in table:
        sheet.refuse(table.WScore <= table.LScore, "the winner's score is not above the loser's")
        sheet.refuse(table.WTeamID == table.LTeamID, "a team plays itself")
        sheet.refuse(~table.WLoc.isin(VENUES), "WLoc must be H, A or N", "WLoc")
    if "Seed" in table:
        sheet.refuse(~table.Seed.str.fullmatch(r"[W-Z]\d\d[a-z]?"), "a seed looks like W01 or X16a", "Seed")
    return table


def _column(sheet: Sheet, column: str) -> "pd.Series[Any]":
    if column in ("Seed", "Slot", "StrongSeed", "WeakSeed"):
        return _each(sheet, column, lambda text: text.capitalize() if text[1:3].isdigit() else text.upper())
    if column in TEXT:
        return _each(sheet, column, str.upper if column in ("WLoc", "SystemName") else str)
    if column == "Season" and sheet.cells[column].dtype.kind not in "iuf":
        sheet.cells[column] = _each(sheet, column, lambda text: season_of(text) if text.isalpha() else text)
    values = sheet.integers(column)
    if column[1:] not in BOX:  # the 2015 edition itself has a few negative rebound counts
        sheet.refuse(values < 0, f"{column} cannot be negative", column)
    del sheet.cells[column]
    bulky = column[1:] in BOX or "SystemName" in sheet.cells
    return values.astype("int32") if bulky else values


def _each(sheet: Sheet, column: str, clean: Callable[[str], object]) -> "pd.Series[Any]":
    """Clean each distinct cell once: long tables repeat a few values."""
    codes, distinct = sheet.cells[column].factorize(use_na_sentinel=False)
    cleaned = pd.Series([clean("" if pd.isna(cell) else str(cell).strip()) for cell in distinct])
    return (cleaned if len(cleaned) else cleaned.astype(str)).take(codes).set_axis(sheet.cells.index)
