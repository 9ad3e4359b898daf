"""One of Kaggle's downloads as a dataset."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from mmkit import cache, storage
from mmkit.data.conventions import GENDERS, season_of, spans
from mmkit.data.dataset import HOW_TO_GET_DATA, Dataset
from mmkit.data.league import League
from mmkit.data.schema import BOX, TABLES, TEXT
from mmkit.errors import MmkitError
from mmkit.kaggle.editions import (
    DEFAULTS,
    headings,
    is_named_like_a_table,
    sample_start,
    sort_files,
)
from mmkit.notes import notice
from mmkit.tables.files import File
from mmkit.tables.reader import read_sheet
from mmkit.tables.sheet import Sheet

VENUES = ["H", "A", "N"]


def read_table(name: str, files: Sequence[File]) -> pd.DataFrame:
    """Rows in a fixed order, with identical repeats counted once."""
    if not files:
        return TABLES[name].empty()
    parts = [_read_csv(name, file) for file in files]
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


def _read_csv(name: str, file: File) -> pd.DataFrame:
    defaults = DEFAULTS.get(name, {})
    required, spellings = headings(name)
    sheet = read_sheet(file, required, spellings)
    for column, default in defaults.items():
        sheet.cells[column] = (
            sheet.cells[column].fillna(default) if column in sheet.cells else default
        )
    table = pd.DataFrame({column: _column(sheet, column) for column in spellings}, copy=False)
    if "WScore" in table:
        sheet.refuse(table.WScore <= table.LScore, "the winner's score is not above the loser's")
        sheet.refuse(table.WTeamID == table.LTeamID, "a team plays itself")
        sheet.refuse(~table.WLoc.isin(VENUES), "WLoc must be H, A or N", "WLoc")
    if "Seed" in table:
        sheet.refuse(
            ~table.Seed.str.fullmatch(r"[W-Z]\d\d[a-z]?"), "a seed looks like W01 or X16a", "Seed"
        )
    return table


def _column(sheet: Sheet, column: str) -> pd.Series[Any]:
    if column in ("Seed", "Slot", "StrongSeed", "WeakSeed"):
        return _each(
            sheet, column, lambda text: text.capitalize() if text[1:3].isdigit() else text.upper()
        )
    if column in TEXT:
        return _each(sheet, column, str.upper if column in ("WLoc", "SystemName") else str)
    if column == "Season" and sheet.cells[column].dtype.kind not in "iuf":
        sheet.cells[column] = _each(
            sheet, column, lambda text: season_of(text) if text.isalpha() else text
        )
    values = sheet.integers(column)
    if column[1:] not in BOX:  # the 2015 edition itself has a few negative rebound counts
        sheet.refuse(values < 0, f"{column} cannot be negative", column)
    del sheet.cells[column]
    bulky = column[1:] in BOX or "SystemName" in sheet.cells
    return values.astype("int32") if bulky else values


def _each(sheet: Sheet, column: str, clean: Callable[[str], object]) -> pd.Series[Any]:
    """Clean each distinct cell once: long tables repeat a few values."""
    codes, distinct = sheet.cells[column].factorize(use_na_sentinel=False)
    cleaned = pd.Series([clean("" if pd.isna(cell) else str(cell).strip()) for cell in distinct])
    return (
        (cleaned if len(cleaned) else cleaned.astype(str)).take(codes).set_axis(sheet.cells.index)
    )


DOWNLOADED = storage.STATE / "kaggle.zip"
ESSENTIAL = {
    "teams": "teams",
    "games": "regular-season results",
    "tourney_games": "tournament results",
}
CORRECTED = 0.05  # the share of a season's rows that a release may drop or change
SHRUNK = 0.75  # of a file's size, for tables whose rows cannot be told apart


def from_files(origin: str, files: list[File]) -> Dataset:
    tables, others = sort_files(files)
    for file in filter(is_named_like_a_table, others):
        notice(
            f"{file.name} is ignored: it is named like one of Kaggle's tables, but lacks its columns."
        )
    leagues = {}
    for gender in GENDERS:
        own = {name: parts for (owner, name), parts in tables.items() if owner == gender}
        if own.keys() & ESSENTIAL:
            if lacking := [meaning for name, meaning in ESSENTIAL.items() if name not in own]:
                raise MmkitError(
                    f"{origin} lacks the {gender}'s {lacking[0]} file. Download the data again."
                )
            leagues[gender] = League(gender, partial(_read, own), partial(fingerprint, own))
    if not leagues:
        raise MmkitError(
            f"{origin} holds none of Kaggle's tables, such as MTeams.csv. {HOW_TO_GET_DATA}"
        )
    return Dataset(origin, leagues, list(filter(_is_sample, others)), tables)


def _is_sample(file: File) -> bool:
    try:
        return sample_start(file) is not None
    except MmkitError as error:  # it may well be none of the data
        notice(f"{file.name} is ignored. {error}")
        return False


def losses(old: Dataset, new: Dataset) -> list[str]:
    """What a new release of an edition lacks of an old one, beyond what corrections explain."""
    lost = []
    for (gender, name), files in old.table_files.items():
        table = TABLES[name]
        successors = new.table_files.get((gender, name), [])
        if not successors:
            lost.append(files[0].basename)
        elif "Season" in table.key:
            rows = table.identity(old[gender].table(name))
            kept = table.identity(new[gender].table(name))
            is_lost = ~pd.MultiIndex.from_frame(rows).isin(pd.MultiIndex.from_frame(kept))
            shares = pd.Series(is_lost).groupby(rows.Season).mean()
            if seasons := shares.index[shares > CORRECTED].tolist():
                lost.append(f"rows of {spans(seasons)} in {files[0].basename}")
        elif sum(file.size for file in successors) < SHRUNK * sum(file.size for file in files):
            lost.append(f"much of {files[0].basename}")
    return list(dict.fromkeys(lost))


def _read(files: Mapping[str, list[File]], name: str) -> pd.DataFrame:
    table = _games(files[name]) if name == "games" else read_table(name, files.get(name, []))
    if table.empty and name in ("teams", "games"):
        raise MmkitError(f"{files[name][0].name} has no rows. Download the data again.")
    return table


def _games(files: list[File]) -> pd.DataFrame:
    """Cached, as every command needs this one table, and reading it is a fifth of a repeated run."""

    def arrays() -> cache.Arrays:
        table = read_table("games", files)
        table["WLoc"] = pd.Index(VENUES).get_indexer(pd.Index(table.WLoc))
        return {column: table[column].to_numpy(np.uint32) for column in table.columns}

    stored = cache.remember(cache.digest("games", [file.fingerprint for file in files]), arrays)
    columns = {column: pd.Series(values, dtype=np.int64) for column, values in stored.items()}
    columns["WLoc"] = pd.Series(pd.Series(VENUES).array.take(stored["WLoc"]))
    return pd.DataFrame(columns, copy=False)


def fingerprint(files: Mapping[str, Sequence[File]]) -> str:
    return repr(sorted((name, file.fingerprint) for name, parts in files.items() for file in parts))
