"""Kaggle's conventions for days, seasons, team IDs and genders, and how people write them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from datetime import date, timedelta
from typing import Any, Literal, TypeAlias, TypeVar

from mmkit.errors import MmkitError, unknown

T = TypeVar("T")
OneOrMore: TypeAlias = T | Iterable[T]
Seasons = int | str | Iterable[int]  # 2016, "2015-2024" or any collection of years
Gender = Literal["men", "women"]

GENDERS: tuple[Gender, ...] = ("men", "women")

# Days are numbered as Kaggle does, so that the men's final falls on day 154.
SELECTION_SUNDAY = 132
DEADLINE = 133  # the Monday after: the last rankings are out and no tournament game has been played
MENS_FINAL = 154
LAST_DAY = 200

CANCELLED_SEASON = 2020  # it had no tournaments

WOMENS_IDS = range(3000, 4000)
SIMULATED_IDS: dict[Gender, int] = {"men": 50_000, "women": 70_000}  # where each gender's start
# A newcomer to Division I has one of these until Kaggle gives it an ID.
PROVISIONAL_IDS: dict[Gender, range] = {
    "men": range(10_000, 30_000),
    "women": range(30_000, 50_000),
}

# The 2014 edition numbers teams from 501, and calls 1996 season A.
LETTERED_IDS_BELOW = 1000
SEASON_A = 1996

_YEAR_OR_RANGE = re.compile(r"\s*(?P<first>\d{4})(?:\s*[-\u2013:]\s*(?P<last>\d{4}))?\s*")
_TEAM_ID = re.compile(r"([0-9]{3,6})(\.0)?")


def parse_seasons(seasons: Seasons) -> list[int]:
    """The years that a user means, in order."""
    years: set[int] = set()
    if isinstance(seasons, Iterable) and not isinstance(seasons, str):
        for each in seasons:
            years.update(parse_seasons(each))
    elif written := _YEAR_OR_RANGE.fullmatch(str(seasons)):
        first = int(written["first"])
        last = int(written["last"] or first)
        years.update(range(first, last + 1))

    if not years:
        raise MmkitError(
            f"'{seasons}' is not a season. "
            "Give the tournament's year (2016) or a range (2015-2024)."
        )
    return sorted(years)


def day_zero(season: int) -> date:
    """Give the date from which Kaggle counts a season's days.

    Parameters
    ----------
    season : int
        The tournament's year.

    Returns
    -------
    date
        It makes day 154 of the men's final, which since 2003 is on the Monday from 2 to 8 April.

    Examples
    --------
    >>> print(mmkit.day_zero(2027))
    2026-11-02
    """
    april_8 = date(season, 4, 8)
    final = april_8 - timedelta(days=april_8.weekday())
    return final - timedelta(days=MENS_FINAL)


def provisional_id(gender: Gender, number: int) -> int:
    """Give a TeamID to a newcomer that has none of Kaggle's yet. It is never one of Kaggle's.

    Such a team is rated like any other. It has rows in a submission only if it is in the field,
    and no command to upload that submission is printed.

    Parameters
    ----------
    gender : {"men", "women"}
        Whose team it is.
    number : int
        A source's own ID for it.

    Returns
    -------
    int

    Examples
    --------
    >>> mmkit.provisional_id("men", 2697)
    12697
    """
    ids = PROVISIONAL_IDS[gender]
    return ids[number % len(ids)]


def span_of(seasons: Iterable[int]) -> str:
    """The first and the last, such as "2003-2021", or else the only one."""
    ordered = sorted(set(seasons))
    if len(ordered) == 1:
        return str(ordered[0])
    return f"{ordered[0]}-{ordered[-1]}"


def runs(numbers: Iterable[int]) -> list[tuple[int, int]]:
    """The first and the last of each unbroken run, in order."""
    known = set(numbers)
    firsts = sorted(number for number in known if number - 1 not in known)
    lasts = sorted(number for number in known if number + 1 not in known)
    return list(zip(firsts, lasts, strict=True))


def spans(numbers: Iterable[int]) -> str:
    """Each unbroken run, such as "2003-2019, 2021"."""
    return ", ".join(span_of(ends) for ends in runs(numbers))


def season_of(label: str) -> int:
    """The year that a season's label in one of Kaggle's files stands for, or -1."""
    if re.fullmatch("[A-Sa-s]", label):
        return SEASON_A + ord(label.upper()) - ord("A")
    if re.fullmatch(r"[0-9]{4}(\.0)?", label):
        return int(label[:4])
    return -1


def label_of(season: int, team: int) -> str:
    """How the edition that a team's ID comes from writes the season."""
    if team < LETTERED_IDS_BELOW:
        return chr(ord("A") + season - SEASON_A)
    return str(season)


def parse_genders(gender: str) -> tuple[Gender, ...]:
    """The genders that "men", "women" or "both" stands for."""
    chosen = tuple(known for known in GENDERS if str(gender).lower() in (known, "both"))
    if not chosen:
        raise unknown("gender", str(gender), [*GENDERS, "both"])
    return chosen


def gender_of(team: int) -> Gender:
    """The gender that a team's ID shows."""
    return "women" if is_woman(team) else "men"


def is_woman(teams: Any) -> Any:
    """Whether an ID, or each of an array of them, is a women's team's."""
    is_real = _among(teams, WOMENS_IDS) | _among(teams, PROVISIONAL_IDS["women"])
    return is_real | (teams >= SIMULATED_IDS["women"])


def is_provisional(teams: Any) -> Any:
    """Whether an ID, or each of an array of them, is a `provisional_id`."""
    return _among(teams, PROVISIONAL_IDS["men"]) | _among(teams, PROVISIONAL_IDS["women"])


def is_simulated(team: int) -> bool:
    """Whether an ID is one of the simulated league's."""
    return team >= SIMULATED_IDS["men"]


def id_in(cell: str) -> int | None:
    """The team ID that a cell holds in place of a name."""
    number = _TEAM_ID.fullmatch(cell)
    return int(number[1]) if number else None


def listed(value: Any) -> list[Any]:
    """One value or several, as a list. Text, a mapping, a table or an estimator is one value."""
    # A Series counts as a table if it is indexed by several columns, such as Season and TeamID.
    is_table = hasattr(value, "columns") or hasattr(getattr(value, "index", None), "levels")
    is_estimator = hasattr(value, "fit")  # a forest iterates over its trees
    is_one = is_table or is_estimator or isinstance(value, str | Mapping)
    if is_one or not isinstance(value, Iterable):
        return [value]
    return list(value)


def _among(teams: Any, ids: range) -> Any:
    return (teams >= ids.start) & (teams < ids.stop)
