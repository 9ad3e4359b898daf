"""Leave out news and prices that are out of date, or that came too late to be known."""

from __future__ import annotations

from dataclasses import replace
from datetime import time

import numpy as np
import pandas as pd

from mmkit.data.conventions import SELECTION_SUNDAY
from mmkit.data.snapshot import Snapshot
from mmkit.errors import some
from mmkit.markets.reading import DATE_COLUMNS, ONSET, has_game_dates
from mmkit.notes import warn
from mmkit.tables.scope import date_in_name
from mmkit.tables.sheet import FIRST_MONTH, Sheet, moment_in, readings

FIRST_THURSDAY = 136
DEADLINE_HOUR = 16  # UTC, on that Thursday
NEWS_LASTS = 14  # days; after that, the player is back or the scores show the absence
# The latest day on which each round after the first has ever been played, by men or women.
LAST_DAY_OF_ROUND = {2: 142, 3: 146, 4: 148, 5: 153, 6: 155}
FINAL = 6
LAST_TIP_OFF = pd.Timedelta(hours=28)  # midnight in the eastern US, from the day's start in UTC


def current_news(
    sheet: Sheet,
    snapshot: Snapshot,
    rounds: int | pd.Series[int] = 1,
    lasting: bool | pd.Series[bool] = False,
) -> Sheet:
    """Keep the rows that were known by the deadline, and were still news then.

    Parameters
    ----------
    sheet : Sheet
        One season's rows, read with `DATE_COLUMNS` among the optional columns.
    snapshot : Snapshot
        What the forecast knows.
    rounds : int or Series of int, default 1
        The round that each row is about. A game's date may be as late as that round.
    lasting : bool or Series of bool, default False
        The rows that hold for the rest of the season in which they are dated.

    Returns
    -------
    Sheet
        The rows that are in time or have no date. A notice names the others.
    """
    # Age counts from the data's last game, so that a forecast in February takes February's news.
    oldest = snapshot.games.DayNum.max() - NEWS_LASTS
    sheet = _with_plain_dates(sheet, snapshot)
    days = _known_on(sheet, snapshot)
    new_season = pd.Timestamp(snapshot.season - 1, FIRST_MONTH, 1)
    old = days < oldest
    if old.any():
        this_season = days >= (new_season - _day_zero(sheet, snapshot)).days
        old &= ~(this_season & lasting)
    sheet = sheet.leave_out(
        old,
        f"dated over {NEWS_LASTS} days before the last game in the data. "
        "If a row still holds, give it a later date",
        *_dates_of(sheet),
    )
    return _by_the_deadline(sheet, snapshot, rounds)


def current_prices(sheet: Sheet, snapshot: Snapshot) -> Sheet:
    """Keep the prices for the title or a round that knew the bracket, and none of its results."""
    sheet = _with_plain_dates(sheet, snapshot)
    old = _known_on(sheet, snapshot) < SELECTION_SUNDAY
    sheet = sheet.leave_out(old, "dated before Selection Sunday", "Team", *_dates_of(sheet))
    return _by_the_deadline(sheet, snapshot, FINAL)


def untimely_lines(sheet: Sheet, snapshot: Snapshot) -> pd.Series[bool]:
    """The lines that are not for the opening days, or were set after their game began.

    A closing line is allowed, though it is set after the deadline: archives hold no other.
    """
    sheet = _with_plain_dates(sheet, snapshot)
    played = day_numbers(sheet, snapshot)
    updated = day_numbers(sheet, snapshot, "Updated")
    # In UTC, a night game bears the next day's date.
    last_day = _last_opening_day(snapshot) + 1
    too_early = (played < SELECTION_SUNDAY) | (updated < SELECTION_SUNDAY)
    too_late = (played > last_day) | (updated > last_day)
    return too_early | too_late | set_in_play(sheet, snapshot)


def set_in_play(sheet: Sheet, snapshot: Snapshot) -> pd.Series[bool]:
    """The lines that were updated after their game had begun, and so know part of its score."""
    if not {"Date", "Updated"} <= set(sheet.cells):
        return pd.Series(False, sheet.cells.index)
    sheet = _with_plain_dates(sheet, snapshot)
    start = _moments(sheet, "Date")
    has_time = sheet.text("Date").str.contains("T")
    latest_start = start.where(has_time, start + LAST_TIP_OFF)
    return _moments(sheet, "Updated") > latest_start


def known_on(sheet: Sheet, snapshot: Snapshot) -> pd.Series[float]:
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
    return _known_on(_with_plain_dates(sheet, snapshot), snapshot)


def _known_on(sheet: Sheet, snapshot: Snapshot) -> pd.Series[float]:
    return day_numbers(sheet, snapshot, "Updated").fillna(day_numbers(sheet, snapshot))


def day_numbers(sheet: Sheet, snapshot: Snapshot, column: str = "Date") -> pd.Series[float]:
    """Kaggle's DayNum for each row's date; NaN where that is not known."""
    if column not in sheet.cells:
        return pd.Series(np.nan, sheet.cells.index)
    dates = sheet.dates(column, snapshot.season)
    return (dates - _day_zero(sheet, snapshot)).dt.days.astype(float)


def _by_the_deadline(sheet: Sheet, snapshot: Snapshot, rounds: int | pd.Series[int]) -> Sheet:
    quoted = _dates_of(sheet)
    if snapshot.day < SELECTION_SUNDAY:  # a week of the regular season is being forecast
        late = _known_on(sheet, snapshot) > snapshot.day
        late |= day_numbers(sheet, snapshot, ONSET) > snapshot.day
        return sheet.leave_out(late, "dated after the day of a forecast", *quoted)

    late = _after_deadline(sheet, snapshot, "Updated") | _after_deadline(sheet, snapshot, ONSET)
    reason = "dated after round 1 had begun"
    sheet = sheet.leave_out(late, reason, *quoted)

    days = day_numbers(sheet, snapshot)
    if has_game_dates(sheet):
        last_days = pd.Series(rounds, days.index).map(LAST_DAY_OF_ROUND)
        late = days > last_days.fillna(_last_opening_day(snapshot))
        return sheet.leave_out(late, "dated after the round that it can be about", *quoted)
    late = _after_deadline(sheet, snapshot, "Date")
    return sheet.leave_out(late, f"{reason}. If that is a game's date, head it GameDate", *quoted)


def _after_deadline(sheet: Sheet, snapshot: Snapshot, column: str) -> pd.Series[bool]:
    if column not in sheet.cells:
        return pd.Series(False, sheet.cells.index)
    deadline = _day_zero(sheet, snapshot) + pd.Timedelta(days=FIRST_THURSDAY, hours=DEADLINE_HOUR)
    return _moments(sheet, column) > deadline


def _moments(sheet: Sheet, column: str) -> pd.Series[pd.Timestamp]:
    """A column of plain dates, in UTC. A day without a time stands for its start."""
    return pd.to_datetime(sheet.text(column), format="ISO8601", utc=True).dt.tz_localize(None)


def _with_plain_dates(sheet: Sheet, snapshot: Snapshot) -> Sheet:
    """Write the dates in ISO's way, so that leaving out a row cannot change how another is read.

    A table without dates has the one in its name, if any.
    """
    plain = {column: _plain_dates(sheet, column, snapshot.season) for column in _dates_of(sheet)}
    is_dated = any(plain[column].ne("").any() for column in DATE_COLUMNS if column in plain)
    if not is_dated and (named := date_in_name(sheet, snapshot.season)):
        plain["Updated"] = pd.Series(named.isoformat(), sheet.cells.index)
    return replace(sheet, cells=sheet.cells.assign(**plain))


def _plain_dates(sheet: Sheet, column: str, season: int) -> pd.Series[str]:
    heading = sheet.headings.get(column, column)
    cells = sheet.text(column)
    if column != "Date":
        # Sites write such things as "2 hours ago", which leave a row without a date.
        text = cells[~sheet.empty(column) & ~sheet.errors(column)]
        words = [cell for cell in text.unique() if not readings(cell, season)]
        if words:
            warn(
                f"{sheet.name}: these are not dates, so check that their rows are current: {some(words)}."
            )
            sheet = sheet.only(~cells.isin(words))
    days = sheet.dates(column, season, guess=True).dropna()
    plain = dict.fromkeys(cells, "")
    for cell, day in dict(zip(cells[days.index], days.dt.date, strict=True)).items():
        moment = moment_in(cell, day, heading)
        # Spreadsheets and databases write a day as its midnight.
        if moment and (moment.time() != time() or "time" in heading.lower()):
            plain[cell] = moment.isoformat()
        else:
            plain[cell] = day.isoformat()
    return cells.map(plain)


def _dates_of(sheet: Sheet) -> list[str]:
    return [column for column in [*DATE_COLUMNS, ONSET] if column in sheet.cells]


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
        warn(
            f"The data has no calendar for {snapshot.season}, so the dates of {sheet.name} go unchecked."
        )
    return day_zero
