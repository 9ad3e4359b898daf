"""The days, times and seasons that people write, in cells and in the names of files."""

from __future__ import annotations

import re
from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, timezone

from mmkit.errors import MmkitError
from mmkit.tables.headers import spaced

Readings = dict[str, date]  # the day that a text means in each of ORDERS that is possible

ORDERS = ("month", "day")  # which of the two comes first, as in 3/4
FIRST_MONTH = 7  # a date from July on belongs to the season that ends next year
OFF_SEASON = range(5, 11)  # May to October

_EASTERN = timezone(timedelta(hours=-5))  # a night game's UTC stamp bears the next day's date
_EXCEL_ZERO = date(1899, 12, 30)
_EXCEL_DAY = re.compile(r"[345]\d{4}(\.\d+)?")  # from 1982 to 2064
_UNIX_TIME = re.compile(r"(?P<seconds>1\d{9})(\d{3}|\.\d+)?")  # it may be in milliseconds
_TWO_NUMBERS = re.compile(r"(?<![\d:/.-])(\d\d?)[/.-](\d\d?)(?!\d)")  # a month and a day
_CLOCK = re.compile(r"(\d\d?:\d\d|\b\d\d? ?[ap]m\b).*", re.IGNORECASE)
_ZONE = re.compile(r"\b([ECMP])[SD]?T\b")
_ZONE_CITIES = {"E": "New_York", "C": "Chicago", "M": "Denver", "P": "Los_Angeles"}

_YEAR = r"(?<!\d)((?:19|20)\d\d)"
_MONTH = (
    r"(jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_DAY = r"(?<!\d)(\d\d?)(?:st|nd|rd|th)?(?!\d)"
_ISO_DATE = _YEAR + r"([-_./]?)(0[1-9]|1[0-2])\2([0-3]\d)(?!\d)"
_TWO_YEARS = _YEAR + r"[-_/\u2013](\d\d|\d{4})(?!\d)"
# Ways to write a day in a name, each with its parts in an order that `readings` takes.
_DAYS_IN_NAME = {
    _ISO_DATE: r"\1-\3-\4",  # 20260316
    rf"{_YEAR}[-_.]{_DAY}[-_.]{_DAY}": r"\1-\2-\3",  # 2026-3-16
    rf"{_DAY}[-_.]{_DAY}[-_.]{_YEAR}(?!\d)": r"\1/\2/\3",  # 3-16-2026
    rf"(?<![a-z]){_MONTH}[-_. ]*{_DAY}(?:[-_., ]+{_YEAR})?": r"\1 \2 \3",  # march-16
    rf"{_DAY}[-_. ]*{_MONTH}[-_., ]*{_YEAR}": r"\2 \1 \3",  # 16mar2026
}


def readings(text: str, season: int | None) -> Readings:
    """The days that a cell may mean; none if it is no date. `season` gives a missing year."""
    text = _ZONE.sub("", text).removesuffix(".0")
    if day := _unmistakable_day(text):
        return dict.fromkeys(ORDERS, day)

    swapped = _TWO_NUMBERS.sub(r"\2/\1", text, count=1)
    days = {"month": _month_first(text, season), "day": _month_first(swapped, season)}
    return {order: day for order, day in days.items() if day}


def one_day(text: str, season: int | None) -> date:
    """The day that an option names. `season` gives a missing year."""
    days = set(_in_play_if_any(readings(text, season)))
    if len(days) != 1:
        cause = "may have its day or its month first" if days else "is not a whole date"
        raise MmkitError(f"'{text}' {cause}. Write it like 2027-02-06.")
    return days.pop()


def likely_orders(column: Collection[Readings], season: int | None) -> list[str]:
    """Whether a column's dates have the month or the day first; both, if nothing tells."""
    possible = [order for order in ORDERS if all(order in cell for cell in column)]
    in_play = []
    in_this_season = []
    for order in possible:
        days = [cell[order] for cell in column]
        if all(day.month not in OFF_SEASON for day in days):
            in_play.append(order)
            if all(season_of_day(day) == season for day in days):
                in_this_season.append(order)
    return in_this_season or in_play or possible or list(ORDERS)


def timestamp_in(text: str, day: date, heading: str) -> datetime | None:
    """A cell's time on this day, if it has one, in the cell's zone, the heading's or else UTC."""
    from dateutil import parser, tz

    if unix := _UNIX_TIME.fullmatch(text):
        return datetime.fromtimestamp(int(unix["seconds"]), UTC)
    clock = _CLOCK.search(_ZONE.sub("", text))
    if not clock:
        return None
    with suppress(ValueError):
        written = datetime.fromisoformat(text)
        if written.tzinfo:
            return written

    try:
        time = parser.parse(clock[0]).timetz()
    except (ValueError, ArithmeticError):
        return None
    named = _ZONE.search(f"{text} {heading.upper().replace('_', ' ')}")  # as in "Updated (ET)"
    zone = tz.gettz(f"America/{_ZONE_CITIES[named[1]]}") if named else UTC
    return datetime.combine(day, time, time.tzinfo or zone)


def season_of_day(day: date) -> int:
    """The year of the tournament that ends a day's season."""
    return day.year + (day.month >= FIRST_MONTH)


def season_of_date(text: str) -> int | None:
    """The season of a date that has a year. Of two readings, one in the playing season counts."""
    days = _in_play_if_any(readings(text, None))
    return season_of_day(days[0]) if days else None


def season_in(label: str) -> int | None:
    """The season that a label names: 2016, 2015-16 and 2015-12-01 all give 2016."""
    if written := re.search(_ISO_DATE, label):
        year, _, month, _ = written.groups()
        return int(year) + (int(month) >= FIRST_MONTH)
    seasons = {season_of_day(day) for day in _days_in(label, None)}
    if len(seasons) == 1:
        return seasons.pop()

    years = {int(year) for year in re.findall(_YEAR + r"(?!\d)", label)}
    if written := re.search(_TWO_YEARS, label):
        first, second = map(int, written.groups())
        season = first + 1
        is_one_season = second in (season, season % 100) and years <= {first, season}
        return season if is_one_season else None
    return years.pop() if len(years) == 1 else None


def day_in(label: str, season: int) -> date | None:
    """The day of this season that a label names, as odds-2026-03-16.csv does."""
    if season_in(label) not in (season, None):
        return None
    days = (day for day in _days_in(label, season) if season_of_day(day) == season)
    return next(days, None)


def _days_in(label: str, season: int | None) -> list[date]:
    """The days that a label may name, with the month first before the day first."""
    words = spaced(label).lower()
    for pattern, parts in _DAYS_IN_NAME.items():
        written = re.search(pattern, words)
        if written and (days := readings(written.expand(parts).strip(), season)):
            return _in_play_if_any(days)
    return []


def _in_play_if_any(days: Readings) -> list[date]:
    in_play = [day for day in days.values() if day.month not in OFF_SEASON]
    return in_play or list(days.values())


def _unmistakable_day(text: str) -> date | None:
    """A spreadsheet's day number, Unix time, or the ISO form that long files have thousands of."""
    if _EXCEL_DAY.fullmatch(text):
        return _EXCEL_ZERO + timedelta(days=float(text))
    if unix := _UNIX_TIME.fullmatch(text):
        return datetime.fromtimestamp(int(unix["seconds"]), _EASTERN).date()
    try:
        return date.fromisoformat(text)
    except ValueError:
        return None


def _month_first(text: str, season: int | None) -> date | None:
    from dateutil.parser import parse

    numbers = _TWO_NUMBERS.search(text)
    if numbers and int(numbers[1]) > 12:  # dateutil would swap the two in silence
        return None
    # It also takes 3.20 for a fraction, so write slashes.
    text = _TWO_NUMBERS.sub(r"\1/\2", text, count=1)
    text = re.sub(r"(?<=/\d)\.|(?<=/\d\d)\.", "/", text).rstrip("/")

    try:
        # Whatever the text leaves unsaid differs between these. Both years have a 29 February.
        parsed = parse(text, default=datetime(2000, 1, 1))
        again = parse(text, default=datetime(2004, 3, 3))
        if parsed.month != again.month or parsed.day != again.day:
            return None
        if parsed.year != again.year:
            return _in_season(parsed.month, parsed.day, season) if season else None
        if parsed.tzinfo and (parsed.hour or parsed.minute):  # midnight stands for a whole day
            parsed = parsed.astimezone(_EASTERN)
    except (ValueError, ArithmeticError):
        return None
    return parsed.date() if 1900 < parsed.year < 2200 else None


def _in_season(month: int, day: int, season: int) -> date:
    year = season - 1 if month >= FIRST_MONTH else season
    return date(year, month, day)
