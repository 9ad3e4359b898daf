"""Leave out news and prices that are out of date, or that came too late to be known."""

from dataclasses import replace

import numpy as np
import pandas as pd

from mmkit.data.seasons import SELECTION_SUNDAY
from mmkit.data.snapshot import Snapshot
from mmkit.errors import some
from mmkit.files.cells import Sheet
from mmkit.files.dates import readings
from mmkit.files.headers import plain
from mmkit.files.scope import date_in_name
from mmkit.notes import warn

GAME_DATES = ("GameDate", "CommenceTime")
DATE_COLUMNS = {
    "Date": GAME_DATES,
    "Updated": (
        *("LastUpdated", "LastUpdate", "UpdatedAt", "UpdatedOn", "DateUpdated", "UpdateDate", "Update"),
        *("AsOf", "AsOfDate", "Timestamp", "DateTime", "ForecastDate", "PriceDate", "OddsDate"),
        *("Reported", "ReportDate", "DateReported", "Posted", "Published", "NewsDate"),
    ),
}
"""Headings of a row's dates. `Updated` is when it was known; `Date` may be that or its game's."""

FIRST_THURSDAY = 136
DEADLINE_HOUR = 16  # UTC, on that Thursday
NEWS_LASTS = 14  # days; after that, the player is back or the scores show the absence
# The latest day on which each round after the first has ever been played, by men or women.
LAST_DAY_OF_ROUND = {2: 142, 3: 146, 4: 148, 5: 153, 6: 155}
FINAL = 6


def current_news(sheet: Sheet, snapshot: Snapshot, rounds: "int | pd.Series[int]" = 1) -> Sheet:
    """Keep the rows that were known by the deadline, and were still news then.

    Parameters
    ----------
    sheet : Sheet
        One season's rows, read with `DATE_COLUMNS` among the optional columns.
    snapshot : Snapshot
        What the forecast knows.
    rounds : int or Series of int, default 1
        The round that each row is about. A game's date may be as late as that round.

    Returns
    -------
    Sheet
        The rows that are in time or have no date. A notice names the others.
    """
    # Age counts from the data's last game, so that a forecast in February takes February's news.
    oldest = snapshot.games.DayNum.max() - NEWS_LASTS
    old = known_on(sheet, snapshot) < oldest
    sheet = sheet.leave_out(
        old,
        f"dated over {NEWS_LASTS} days before the last game in the data. "
        "If a row still holds, give it a later date",
        *_dates_of(sheet),
    )
    return _by_the_deadline(sheet, snapshot, rounds)


def current_prices(sheet: Sheet, snapshot: Snapshot) -> Sheet:
    """Keep the prices for the title or a round that knew the bracket, and none of its results."""
    old = known_on(sheet, snapshot) < SELECTION_SUNDAY
    sheet = sheet.leave_out(old, "dated before Selection Sunday", "Team", *_dates_of(sheet))
    return _by_the_deadline(sheet, snapshot, FINAL)


def untimely_lines(sheet: Sheet, snapshot: Snapshot) -> "pd.Series[bool]":
    """The lines that are not for the opening days, or were set after their game.

    A closing line is allowed, though it is set after the deadline: archives hold no other.
    """
    played, updated = day_numbers(sheet, snapshot), _updated(sheet, snapshot)
    # In UTC, a night game bears the next day's date.
    last_day = _last_opening_day(snapshot) + 1
    too_early = (played < SELECTION_SUNDAY) | (updated < SELECTION_SUNDAY)
    too_late = (played > last_day) | (updated > last_day)
    after_the_game = updated > played + 1
    return too_early | too_late | after_the_game


def known_on(sheet: Sheet, snapshot: Snapshot) -> "pd.Series[float]":
    """Find the day of each row's news.

    Parameters
    ----------
    sheet : Sheet
        One season's rows, read with `DATE_COLUMNS` among the optional columns.
    snapshot : Snapshot
        It gives the season's calendar.

    Returns
    -------
    Series of float
        Kaggle's DayNum, from `Updated`, `Date` or the file's name; NaN for a row without a date.
    """
    return _updated(sheet, snapshot).fillna(day_numbers(sheet, snapshot))


def day_numbers(sheet: Sheet, snapshot: Snapshot, column: str = "Date") -> "pd.Series[float]":
    """Kaggle's DayNum for each row's date; NaN where that is not known."""
    if column not in sheet.cells:
        return pd.Series(np.nan, sheet.cells.index)
    dates = sheet.dates(column, snapshot.season)
    return (dates - _day_zero(sheet, snapshot)).dt.days.astype(float)


def _by_the_deadline(sheet: Sheet, snapshot: Snapshot, rounds: "int | pd.Series[int]") -> Sheet:
    quoted = _dates_of(sheet)
    if snapshot.day < SELECTION_SUNDAY:  # a week of the regular season is being forecast
        late = known_on(sheet, snapshot) > snapshot.day
        return sheet.leave_out(late, "dated after the day of a forecast", *quoted)

    updated = _updated(sheet, snapshot)
    late = _after_deadline(sheet, snapshot, "Updated", updated)
    reason = "dated after round 1 had begun"
    sheet = sheet.leave_out(late, reason, *quoted)

    days = day_numbers(sheet, snapshot)
    if _has_game_dates(sheet):
        last_days = pd.Series(rounds, days.index).map(LAST_DAY_OF_ROUND)
        late = days > last_days.fillna(_last_opening_day(snapshot))
        return sheet.leave_out(late, "dated after the round that it can be about", *quoted)
    late = _after_deadline(sheet, snapshot, "Date", days)
    return sheet.leave_out(late, f"{reason}. If that is a game's date, head it GameDate", *quoted)


def _after_deadline(
    sheet: Sheet, snapshot: Snapshot, column: str, days: "pd.Series[float]"
) -> "pd.Series[bool]":
    late = days > FIRST_THURSDAY
    on_the_day = days == FIRST_THURSDAY
    if column in sheet.cells and on_the_day.any():
        deadline = _day_zero(sheet, snapshot) + pd.Timedelta(days=FIRST_THURSDAY, hours=DEADLINE_HOUR)
        times = pd.to_datetime(sheet.text(column), format="ISO8601", utc=True, errors="coerce")
        late |= on_the_day & (times > deadline.tz_localize("UTC"))
    return late


def _updated(sheet: Sheet, snapshot: Snapshot) -> "pd.Series[float]":
    """The day of each row's `Updated`. A table without dates has the one in its name, if any."""
    if not _dates_of(sheet) and (named := date_in_name(sheet, snapshot.season)):
        day = (pd.Timestamp(named) - _day_zero(sheet, snapshot)).days
        return pd.Series(day, sheet.cells.index, float)
    if "Updated" in sheet.cells:
        # Sites write such things as "2 hours ago", which leave a row without a date.
        text = sheet.text("Updated")[~sheet.empty("Updated") & ~sheet.errors("Updated")]
        words = [cell for cell in text.unique() if not readings(cell, snapshot.season)]
        if words:
            warn(f"{sheet.name}: these are not dates, so check that their rows are current: {some(words)}.")
            dates = sheet.text("Updated").replace(words, "")
            sheet = replace(sheet, cells=sheet.cells.assign(Updated=dates))
    return day_numbers(sheet, snapshot, "Updated")


def _has_game_dates(sheet: Sheet) -> bool:
    """Whether `Date` is the day of a game: its heading says so, or the rows name an opponent."""
    heading = plain(sheet.headings.get("Date", ""))
    return heading in map(plain, GAME_DATES) or not {"Opponent", "Loser"}.isdisjoint(sheet.cells)


def _dates_of(sheet: Sheet) -> list[str]:
    return [column for column in DATE_COLUMNS if column in sheet.cells]


def _last_opening_day(snapshot: Snapshot) -> int:
    """The day on which round 1 ends."""
    if snapshot.gender == "men":
        return 138 if snapshot.season == 2021 else 137
    if snapshot.season == 2021:
        return 140
    return 139 if 2003 <= snapshot.season <= 2014 else 138


def _day_zero(sheet: Sheet, snapshot: Snapshot) -> pd.Timestamp:
    day_zero: pd.Timestamp = pd.to_datetime(snapshot.table("seasons").DayZero).max()
    if pd.isna(day_zero):
        warn(f"The data has no calendar for {snapshot.season}, so the dates of {sheet.name} go unchecked.")
    return day_zero
