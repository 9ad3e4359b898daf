"""A table of your own as a feature. A DataFrame among a recipe's features becomes this."""

from __future__ import annotations

from dataclasses import dataclass

import pandas as pd

import mmkit

DEADLINE = 133
TEAM = {"Team": ("TeamID", "TeamName", "School")}
WHO_AND_WHEN = mmkit.SCOPE_COLUMNS | {"TeamID": (), "DayNum": ()}
NO_NUMBER = r"[a-z]|\d[-/:]\d"  # a word; or a date, a time or a record such as 20-5


@dataclass(frozen=True)
class Rows:
    """One gender's rows of a table, oldest first."""

    name: str
    numbers: pd.DataFrame
    keys: pd.DataFrame
    """Season and TeamID; and DayNum, if the table has it."""


def table(snapshot: mmkit.Snapshot, file: str, gender: str | None = None) -> pd.DataFrame:
    """Your own numbers, by Season and TeamID, and by DayNum if they change during a season.

    `gender` says whose they are, if the table has only names to go by.
    """
    rows = _first(snapshot).derive(_read, file, gender)
    known = rows.keys.Season == snapshot.season
    if "DayNum" in rows.keys:
        known &= rows.keys.DayNum <= snapshot.day
    elif snapshot.day < DEADLINE:
        raise mmkit.MmkitError(
            f"{rows.name} has no DayNum, so it is dated at the deadline, and cannot be used for "
            "regular-season games. Add that column, with the day by the end of which each row "
            "was known: 0 if it was known before the season."
        )

    teams = rows.keys.TeamID[known].drop_duplicates(keep="last")
    latest = rows.numbers.loc[teams.index].set_axis(teams.to_numpy())
    return latest if latest.notna().any(axis=None) else pd.DataFrame()


def _first(snapshot: mmkit.Snapshot) -> mmkit.Snapshot:
    """Every snapshot leads back to this one, so what it derives is worked out once in a run."""
    while earlier := snapshot.previous:
        snapshot = earlier
    return snapshot


def _read(snapshot: mmkit.Snapshot, file: str, gender: str | None) -> Rows:
    sheet = mmkit.read_sheet(file, TEAM, WHO_AND_WHEN)
    teams = "TeamID" if "TeamID" in sheet.cells else "Team"
    if "Season" not in sheet.cells:
        raise sheet.missing("Season")
    sheet = sheet.only(mmkit.genders_of(sheet, teams, gender) == snapshot.gender)

    keys = pd.DataFrame({"Season": mmkit.seasons_of(sheet)})
    keys["TeamID"] = mmkit.TeamNames(snapshot).match(sheet.text(teams), keys.Season)
    unused = {"no such team": keys.TeamID.isna()}
    if "DayNum" in sheet.cells:
        keys["DayNum"] = sheet.integers("DayNum")
        unused[f"dated after the deadline, DayNum {DEADLINE}"] = keys.DayNum > DEADLINE
    sheet.name_unused(unused, teams)

    repeated = keys.duplicated() & keys.TeamID.notna()
    sheet.refuse(repeated, f"an earlier row has the same {', '.join(keys.columns)}", teams)

    columns = sheet.cells.columns.drop([*TEAM, *WHO_AND_WHEN], errors="ignore")
    numbers = _numbers(sheet, list(columns))
    keys = keys.dropna().astype(int).sort_values(list(keys.columns))
    return Rows(sheet.name, numbers.loc[keys.index], keys)


def _numbers(sheet: mmkit.Sheet, columns: list[str]) -> pd.DataFrame:
    numbers = {}
    for name in columns:
        if sheet.cells[name].dtype.kind in "iuf":
            numbers[name] = sheet.numbers(name, required=False)
            continue
        words = sheet.text(name)[~sheet.empty(name)].str.lower()
        if words.isin(["true", "false"]).all():
            numbers[name] = (words == "true").astype(float)
        elif words.str.contains(NO_NUMBER).all():
            mmkit.notice(f"{sheet.name}: the column {name} holds text or dates, and is left out.")
        else:
            numbers[name] = sheet.numbers(name, required=False)
    if not numbers:
        raise mmkit.MmkitError(f"{sheet.name} has no column of numbers to be a feature.")
    return pd.DataFrame(numbers, sheet.cells.index)
