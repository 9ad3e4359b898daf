"""Dates as people spell them."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, timezone

FIRST_MONTH = 7  # a date from July on belongs to the season that ends next year
OFF_SEASON = range(5, 11)
_EASTERN = timezone(timedelta(hours=-5))  # a night game's UTC stamp bears the next day's date
_EXCEL_ZERO = date(1899, 12, 30)
_NUMERIC = re.compile(r"(?<![\d:/.-])(\d\d?)[/.-](\d\d?)(?!\d)")
_UNIX = re.compile(r"1\d{9}(\d{3}|\.\d+)?")  # in seconds or milliseconds
_ZONE = re.compile(r"\b([ECMP])[SD]?T\b")
_CITIES = {"E": "New_York", "C": "Chicago", "M": "Denver", "P": "Los_Angeles"}


def readings(text: str, season: int | None) -> dict[str, date]:
    """The day that a cell means if its month comes first, and if its day does; an impossible one is left out."""
    text = _ZONE.sub("", text).removesuffix(".0")
    if re.fullmatch(r"[345]\d{4}(\.\d+)?", text):
        return dict.fromkeys(["month", "day"], _EXCEL_ZERO + timedelta(float(text)))
    if _UNIX.fullmatch(text):
        moment = datetime.fromtimestamp(int(text[:10]), _EASTERN)
        return dict.fromkeys(["month", "day"], moment.date())
    with suppress(ValueError):  # the usual form, which long files have thousands of
        return dict.fromkeys(["month", "day"], date.fromisoformat(text))
    spellings = {"month": text, "day": _NUMERIC.sub(r"\2/\1", text, count=1)}
    return {first: day for first, spelt in spellings.items() if (day := _month_first(spelt, season))}


def season_of_date(text: str) -> int | None:
    """None unless the date has a year. Of two readings, the one in the playing season counts."""
    days = sorted(readings(text, None).values(), key=lambda day: day.month in OFF_SEASON)
    return season_of_day(days[0]) if days else None


def season_of_day(day: date) -> int:
    return day.year + (day.month >= FIRST_MONTH)


def moment_in(text: str, day: date, heading: str) -> datetime | None:
    """The moment that a cell of this day means, if it has a time.

    The zone is the cell's, or else the heading's, as in "Updated (ET)", or else UTC.
    """
    from dateutil import parser, tz

    if _UNIX.fullmatch(text):
        return datetime.fromtimestamp(int(text[:10]), UTC)
    clock = re.search(r"(\d\d?:\d\d|\b\d\d? ?[ap]m\b).*", _ZONE.sub("", text), re.IGNORECASE)
    if not clock:
        return None
    with suppress(ValueError):
        if (written := datetime.fromisoformat(text)).tzinfo:
            return written
    try:
        time = parser.parse(clock[0]).timetz()
    except (ValueError, ArithmeticError):
        return None
    if zone := _ZONE.search(f"{text} {heading.upper().replace('_', ' ')}"):
        return datetime.combine(day, time, time.tzinfo or tz.gettz(f"America/{_CITIES[zone[1]]}"))
    return datetime.combine(day, time, time.tzinfo or UTC)


def _month_first(text: str, season: int | None) -> date | None:
    from dateutil.parser import parse

    if (numeric := _NUMERIC.search(text)) and int(numeric[1]) > 12:
        return None
    text = _NUMERIC.sub(r"\1/\2", text, count=1)
    text = re.sub(r"(?<=/\d)\.|(?<=/\d\d)\.", "/", text).rstrip("/")
    try:
        # Whatever the text leaves unsaid differs between the two.
        one, other = (
            parse(text, default=default) for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
        )
        if (one.month, one.day) != (other.month, other.day):
            return None
        if one.year != other.year:
            return date(season - (one.month >= FIRST_MONTH), one.month, one.day) if season else None
        if one.tzinfo and (one.hour or one.minute):
            one = one.astimezone(_EASTERN)
    except (ValueError, ArithmeticError):
        return None
    return one.date() if 1900 < one.year < 2200 else None
