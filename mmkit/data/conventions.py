"""Kaggle's conventions for seasons, days and genders, and the ways in which people write them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeAlias, TypeVar

from mmkit.errors import MmkitError, unknown

Seasons = int | str | Iterable[int]
"""2016, "2015-2024" or any collection of years."""

# Days are numbered as Kaggle does, so that the men's final falls on day 154.
SELECTION_SUNDAY = 132
DEADLINE = 133  # the Monday after: the last rankings are out and no tournament game has been played
LAST_DAY = 200


def parse_seasons(seasons: Seasons) -> list[int]:
    if isinstance(seasons, Iterable) and not isinstance(seasons, str):
        years = sorted({year for season in seasons for year in parse_seasons(season)})
    elif span := re.fullmatch(r"\s*(\d{4})(?:\s*[-\u2013:]\s*(\d{4}))?\s*", str(seasons)):
        years = list(range(int(span[1]), int(span[2] or span[1]) + 1))
    else:
        years = []
    if not years:
        raise MmkitError(
            f"'{seasons}' is not a season. Give the tournament's year (2016) or a range (2015-2024)."
        )
    return years


def span_of(seasons: Iterable[int]) -> str:
    first, *later = sorted(set(seasons))
    return f"{first}-{later[-1]}" if later else str(first)


def spans(seasons: Iterable[int]) -> str:
    """Such as "2003-2019, 2021"."""
    known = set(seasons)
    starts, ends = (sorted(s for s in known if s + step not in known) for step in (-1, 1))
    return ", ".join(str(a) if a == b else f"{a}-{b}" for a, b in zip(starts, ends, strict=True))


LETTERED_IDS_BELOW = 1000  # the 2014 edition numbers teams from 501 and calls 1996 season A
LETTER_A = 1996


def season_of(label: str) -> int:
    """The year that a season's label stands for, or -1."""
    if re.fullmatch("[A-Sa-s]", label):
        return LETTER_A + ord(label.upper()) - ord("A")
    return int(label[:4]) if re.fullmatch(r"[0-9]{4}(\.0)?", label) else -1


def label_of(season: int, team: int) -> str:
    return chr(ord("A") + season - LETTER_A) if team < LETTERED_IDS_BELOW else str(season)


Gender = Literal["men", "women"]
GENDERS: tuple[Gender, ...] = ("men", "women")
SIMULATED_IDS: dict[Gender, int] = {"men": 50_000, "women": 70_000}


def gender_of(team: int) -> Gender:
    return "women" if is_woman(team) else "men"


def is_woman(teams: Any) -> Any:
    return ((teams >= 3000) & (teams < 4000)) | (teams >= SIMULATED_IDS["women"])


def is_simulated(team: int) -> bool:
    return team >= SIMULATED_IDS["men"]


def parse_genders(gender: str) -> tuple[Gender, ...]:
    chosen = tuple(known for known in GENDERS if str(gender).lower() in (known, "both"))
    if not chosen:
        raise unknown("gender", str(gender), [*GENDERS, "both"])
    return chosen


T = TypeVar("T")
OneOrMore: TypeAlias = T | Iterable[T]


def _is_table(value: object) -> bool:
    return hasattr(value, "columns")


def listed(value: Any) -> list[Any]:
    several = (
        isinstance(value, Iterable)
        and not isinstance(value, str | Mapping)
        and not _is_table(value)
    )
    return list(value) if several else [value]
