"""Which season and gender the rows of a user's file are about."""

from __future__ import annotations

import re
from datetime import date
from pathlib import PurePosixPath
from typing import Any

import pandas as pd

from mmkit.data.conventions import GENDERS, gender_of
from mmkit.errors import MmkitError, unknown
from mmkit.tables.headers import BETWEEN_CAMEL_WORDS, plain
from mmkit.tables.names import id_in
from mmkit.tables.sheet import (
    FIRST_MONTH,
    OFF_SEASON,
    Sheet,
    readings,
    season_of_date,
    season_of_day,
)

SCOPE_COLUMNS = {"Season": ("Year", "Yr"), "Gender": ("Sex",)}
_YEAR = r"(?<!\d)((?:19|20)\d\d)"
_DATE = _YEAR + r"([-_./]?)(0[1-9]|1[0-2])\2([0-3]\d)(?!\d)"
_MONTH = (
    r"(jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_DAY = r"(?<!\d)(\d\d?)(?:st|nd|rd|th)?(?!\d)"
# Ways to write a day in a name, each with its parts in an order that `readings` takes.
_DAYS_IN_NAME = {
    _DATE: r"\1-\3-\4",
    rf"{_YEAR}[-_.]{_DAY}[-_.]{_DAY}": r"\1-\2-\3",
    rf"{_DAY}[-_.]{_DAY}[-_.]{_YEAR}(?!\d)": r"\1/\2/\3",
    rf"(?<![a-z]){_MONTH}[-_. ]*{_DAY}(?:[-_., ]+{_YEAR})?": r"\1 \2 \3",
    rf"{_DAY}[-_. ]*{_MONTH}[-_., ]*{_YEAR}": r"\2 \1 \3",
}
_GENDER_WORDS = {
    **dict.fromkeys(["m", "men", "mens", "male", "mbb"], "men"),
    **dict.fromkeys(["w", "f", "women", "womens", "female", "wbb"], "women"),
}
# In a name, a word may run into the next, as in "mensodds". "Men" alone must not: it begins "mention".
_GENDER_IN_NAME = {
    "men": r"(?<![a-z])((ncaa)?mens|mc?bb|(men|male|ncaamb?)(?![a-z]))",
    "women": r"women|(?<![a-z])(wc?bb|(female|ncaawb?)(?![a-z]))",
}


def season_in(label: str) -> int | None:
    """The season that a label names: 2016, 2015-16 and 2015-12-01 all give 2016."""
    if day := re.search(_DATE, label):
        return int(day[1]) + (int(day[3]) >= FIRST_MONTH)
    if len(seasons := {season_of_day(each) for each in _days_in(label, None)}) == 1:
        return seasons.pop()
    years = {int(year) for year in re.findall(_YEAR + r"(?!\d)", label)}
    if span := re.search(_YEAR + r"[-_/\u2013](\d\d|\d{4})(?!\d)", label):
        end = int(span[1]) + 1
        return end if int(span[2]) in (end, end % 100) and years <= {end - 1, end} else None
    return years.pop() if len(years) == 1 else None


def date_in_name(sheet: Sheet, season: int) -> date | None:
    """A day of this season in the sheet's or file's name, as in odds-2026-03-16.csv."""
    for label in (sheet.tab, PurePosixPath(sheet.file).name):
        if season_in(label) not in (season, None):
            continue
        for day in _days_in(label, season):
            if season_of_day(day) == season:
                return day
    return None


def _days_in(label: str, season: int | None) -> list[date]:
    """The days that a name may mean: those in the playing season if any, and the month first."""
    spaced = re.sub(BETWEEN_CAMEL_WORDS, " ", label).lower()
    for pattern, parts in _DAYS_IN_NAME.items():
        found = re.search(pattern, spaced)
        if found and (days := list(readings(found.expand(parts).strip(), season).values())):
            return [day for day in days if day.month not in OFF_SEASON] or days
    return []


def _gender_in(label: str) -> str | None:
    spaced = re.sub(BETWEEN_CAMEL_WORDS, " ", label)
    text = f"{label} {spaced}".lower()
    genders = [gender for gender, words in _GENDER_IN_NAME.items() if re.search(words, text)]
    return genders[0] if len(genders) == 1 else None


def seasons_of(sheet: Sheet, season: int | None = None) -> pd.Series[int]:
    """From a Season or Date column, the sheet's name, the file's name or the option `season`, in that order."""
    if "Season" in sheet.cells:
        labels = sheet.text("Season")
        seasons = labels.map({label: season_in(label) for label in labels.unique()})
        sheet.refuse(
            seasons.isna(), "Season needs a year of four digits, such as 2016 or 2015-16", "Season"
        )
        return seasons.astype("int64")
    labels = sheet.text("Date") if "Date" in sheet.cells else pd.Series("", sheet.cells.index)
    dated = {label: season_of_date(label) or season_in(label) for label in labels.unique()}
    stated = season_in(sheet.tab) or season_in(PurePosixPath(sheet.file).name) or season
    seasons = labels.map({label: own or stated for label, own in dated.items()})
    if seasons.isna().any():
        if any(dated.values()):
            sheet.refuse(seasons.isna(), "Date needs a year, as in 2016-03-17", "Date")
        raise MmkitError(
            f"{sheet.name} does not say which season it is for. Add a Season column, put the year in the "
            "name of the file or sheet, or give the option `season`."
        )
    return seasons.astype("int64")


def genders_of(
    sheet: Sheet, teams: str, gender: str | None = None, default: str | None = None
) -> pd.Series[Any]:
    """Tell whether each row is about men or women.

    The first of these decides: a Gender column, Kaggle's team IDs, `gender`, the sheet's name,
    the file's name, and `default`.

    Parameters
    ----------
    sheet : Sheet
        A table that was read with `SCOPE_COLUMNS` among its optional columns.
    teams : str
        The column of team names or IDs.
    gender : {"men", "women"}, optional
        What the user has said of this file.
    default : {"men", "women"}, optional
        For a file that does not say, such as the gender of a run that has only one.

    Returns
    -------
    Series of str
        "men" or "women" for each row.

    Raises
    ------
    MmkitError
        If nothing tells a row's gender.
    """
    if gender is not None and str(gender).lower() not in GENDERS:
        raise unknown("gender", str(gender), GENDERS)
    if "Gender" in sheet.cells:
        genders = sheet.text("Gender").map(plain).map(_GENDER_WORDS)
        sheet.refuse(genders.isna(), "Gender must be men or women", "Gender")
        return genders
    named = _gender_in(sheet.tab) or _gender_in(PurePosixPath(sheet.file).name)
    unstated = gender.lower() if gender else (named or default)
    genders = sheet.text(teams).map(
        lambda cell: gender_of(team) if (team := id_in(cell)) else unstated
    )
    if genders.isna().any():
        raise MmkitError(
            f"{sheet.name} does not say whether it is about men or women, and their teams have the same "
            "names. Add a Gender column, use Kaggle's team IDs, or give the option gender=men or gender=women."
        )
    return genders
