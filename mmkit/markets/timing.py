"""Leave out news and prices that are out of date, or that came too late to be known."""

from __future__ import annotations

from datetime import date, time

import numpy as np
import pandas as pd

from mmkit.data.calendar import written_day_zero
from mmkit.data.conventions import SELECTION_SUNDAY
from mmkit.data.snapshot import Snapshot
from mmkit.errors import some
from mmkit.markets.columns import assigned, labels
from mmkit.markets.headings import DATE_COLUMNS
from mmkit.markets.reading import INJURY_DATE, has_game_dates
from mmkit.notes import warn
from mmkit.tables.dates import FIRST_MONTH, readings, timestamp_in
from mmkit.tables.reader import date_in_name
from mmkit.tables.sheet import Sheet

FIRST_THURSDAY = 136  # a DayNum
DEADLINE_HOUR = 16  # UTC, on that Thursday
NEWS_LASTS = 14  # days; after that, the player is back or the scores show the absence
# The latest day on which each round after the first has ever been played, by men or women.
LAST_DAY_OF_ROUND = {2: 142, 3: 146, 4: 148, 5: 153, 6: 155}
FINAL = 6
SUPERSEDED = "not the last price before the deadline"
LAST_TIP_OFF = pd.Timedelta(hours=28)  # midnight in the eastern US, from the day's start in UTC


class News:
    """One season's rows of a table, with their dates read.

    Parameters
    ----------
    sheet : Sheet
        From `read_dated_sheet` or `read_market`.
    snapshot : Snapshot
        What the forecast knows. It also gives the season's calendar.

    Attributes
    ----------
    known_on : Series of float
        The day of each row's news as Kaggle's DayNum, from Updated, Date or the file's name.
        It is NaN for a row without a date.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"Team": ["Old", "New"], "As of": ["2027-01-05", "2027-03-14"]})
    >>> sheet = mmkit.markets.read_dated_sheet(table, {"Team": []}, {})
    >>> snapshot = mmkit.simulate()["men"].snapshot(2027)
    >>> mmkit.markets.News(sheet, snapshot).current().text("Team").tolist()
    ['New']
    """

    def __init__(self, sheet: Sheet, snapshot: Snapshot) -> None:
        self._sheet = _with_iso_dates(sheet, snapshot)
        self._snapshot = snapshot
        self.known_on = _known_on(self._sheet, snapshot)

    def current(
        self, rounds: int | pd.Series[int] = 1, lasting: bool | pd.Series[bool] = False
    ) -> Sheet:
        """Keep the rows that were known by the deadline, and were still news then.

        Parameters
        ----------
        rounds : int or Series of int, default 1
            The round that each row is about. A game's date may be as late as that round.
        lasting : bool or Series of bool, default False
            The rows that hold for the rest of the season in which they are dated.

        Returns
        -------
        Sheet
            The rows that are in time or have no date. A notice names the others.
        """
        sheet = self._sheet
        snapshot = self._snapshot

        # Age counts from the data's last game, so that a forecast in February has February's news.
        old = self.known_on < snapshot.games.DayNum.max() - NEWS_LASTS
        if old.any():
            season_start = pd.Timestamp(snapshot.season - 1, FIRST_MONTH, 1)
            first_day = (season_start - _day_zero(sheet, snapshot)).days
            still_holds = (self.known_on >= first_day) & lasting
            old &= ~still_holds

        reason = (
            f"dated over {NEWS_LASTS} days before the last game in the data. "
            "If a row still holds, give it a later date"
        )
        sheet = sheet.leave_out(old, reason, *_date_columns(sheet))
        return _known_in_time(sheet, snapshot, rounds)


def current_futures(sheet: Sheet, snapshot: Snapshot) -> Sheet:
    """Keep the prices for the title or a round that knew the bracket, and none of its results."""
    sheet = _with_iso_dates(sheet, snapshot)
    old = _known_on(sheet, snapshot) < SELECTION_SUNDAY
    sheet = sheet.leave_out(old, "dated before Selection Sunday", "Team", *_date_columns(sheet))
    return _known_in_time(sheet, snapshot, FINAL)


def superseded(sheet: Sheet, snapshot: Snapshot, subjects: pd.Series[str]) -> pd.Series[bool]:
    """The rows of a history that give way to another price for the same team or game.

    Each bookmaker's last price before the deadline counts, or else its first after it.
    """
    sheet = _with_iso_dates(sheet, snapshot)
    stamps = labels(sheet, "Updated")
    stamps = stamps.mask(stamps == "", labels(sheet, "Date"))
    times = _in_utc(stamps)
    if times.nunique() < 2:
        return pd.Series(False, sheet.cells.index)

    offer = [subjects, labels(sheet, "Book"), labels(sheet, "Market")]
    deadline = _deadline(sheet, snapshot)
    # In a history that goes on, a day's price is its last, and Thursday's knows that day's games.
    goes_on = times.max() > deadline
    is_a_day = ~stamps.str.contains("T")
    known = times.mask(is_a_day & goes_on, times + pd.Timedelta(days=1))

    last_in_time = times.where(known <= deadline).groupby(offer).transform("max")
    chosen = last_in_time.fillna(times.groupby(offer).transform("min"))
    return times.notna() & (times != chosen)


def untimely_lines(sheet: Sheet, snapshot: Snapshot) -> pd.Series[bool]:
    """The lines that are not for the opening days, or were set after their game began.

    A closing line is allowed, though it is set after the deadline: archives hold no other.
    """
    sheet = _with_iso_dates(sheet, snapshot)
    played = day_numbers(sheet, snapshot, "Date")
    updated = day_numbers(sheet, snapshot, "Updated")

    # In UTC, a night game bears the next day's date.
    last_day = _last_day_of_round_one(snapshot) + 1
    too_early = (played < SELECTION_SUNDAY) | (updated < SELECTION_SUNDAY)
    too_late = (played > last_day) | (updated > last_day)
    return too_early | too_late | live_lines(sheet, snapshot)


def live_lines(sheet: Sheet, snapshot: Snapshot) -> pd.Series[bool]:
    """The lines that were updated after their game had begun, and so know part of its score."""
    if "Date" not in sheet.cells or "Updated" not in sheet.cells:
        return pd.Series(False, sheet.cells.index)

    sheet = _with_iso_dates(sheet, snapshot)
    start = _in_utc(sheet.text("Date"))
    has_time = sheet.text("Date").str.contains("T")
    latest_start = start.where(has_time, start + LAST_TIP_OFF)
    return _in_utc(sheet.text("Updated")) > latest_start


def day_numbers(sheet: Sheet, snapshot: Snapshot, column: str) -> pd.Series[float]:
    """Kaggle's DayNum for each date in a column; NaN where that is not known."""
    if column not in sheet.cells:
        return pd.Series(np.nan, sheet.cells.index)
    since_day_zero = sheet.dates(column, snapshot.season) - _day_zero(sheet, snapshot)
    return since_day_zero.dt.days.astype(float)


def _known_on(sheet: Sheet, snapshot: Snapshot) -> pd.Series[float]:
    updated = day_numbers(sheet, snapshot, "Updated")
    return updated.fillna(day_numbers(sheet, snapshot, "Date"))


def _known_in_time(sheet: Sheet, snapshot: Snapshot, rounds: int | pd.Series[int]) -> Sheet:
    """Leave out the rows that the forecast could not have known."""
    dates = _date_columns(sheet)
    if snapshot.day < SELECTION_SUNDAY:  # a week of the regular season is being forecast
        late = _known_on(sheet, snapshot) > snapshot.day
        late |= day_numbers(sheet, snapshot, INJURY_DATE) > snapshot.day
        return sheet.leave_out(late, "dated after the day of a forecast", *dates)

    reason = "dated after round 1 had begun"
    late = _after_deadline(sheet, snapshot, "Updated")
    late |= _after_deadline(sheet, snapshot, INJURY_DATE)
    sheet = sheet.leave_out(late, reason, *dates)

    if not has_game_dates(sheet):
        late = _after_deadline(sheet, snapshot, "Date")
        reason += ". If that is a game's date, head it GameDate"
        return sheet.leave_out(late, reason, *dates)

    last_days = pd.Series(rounds, sheet.cells.index).map(LAST_DAY_OF_ROUND)
    last_days = last_days.fillna(_last_day_of_round_one(snapshot))
    late = day_numbers(sheet, snapshot, "Date") > last_days
    return sheet.leave_out(late, "dated after the round that it can be about", *dates)


def _after_deadline(sheet: Sheet, snapshot: Snapshot, column: str) -> pd.Series[bool]:
    if column not in sheet.cells:
        return pd.Series(False, sheet.cells.index)
    return _in_utc(sheet.text(column)) > _deadline(sheet, snapshot)


def _deadline(sheet: Sheet, snapshot: Snapshot) -> pd.Timestamp:
    return _day_zero(sheet, snapshot) + pd.Timedelta(days=FIRST_THURSDAY, hours=DEADLINE_HOUR)


def _in_utc(dates: pd.Series[str]) -> pd.Series[pd.Timestamp]:
    """From ISO dates. A day without a time stands for its start."""
    times = pd.to_datetime(dates, format="ISO8601", utc=True)
    return times.dt.tz_localize(None)


def _with_iso_dates(sheet: Sheet, snapshot: Snapshot) -> Sheet:
    """Write the dates in ISO's way, so that leaving out a row cannot change how another is read.

    A table without dates has the one in its name, if any.
    """
    season = snapshot.season
    dates = {column: _iso_dates(sheet, column, season) for column in _date_columns(sheet)}
    is_dated = any(dates[column].ne("").any() for column in DATE_COLUMNS if column in dates)
    if not is_dated and (in_name := date_in_name(sheet, season)):
        dates["Updated"] = pd.Series(in_name.isoformat(), sheet.cells.index)
    return assigned(sheet, **dates)


def _iso_dates(sheet: Sheet, column: str, season: int) -> pd.Series[str]:
    """A column's dates with any times, and '' where it has none."""
    cells = sheet.text(column)
    heading = sheet.headings.get(column, column)
    if column != "Date":
        sheet = _without_words(sheet, column, season)

    days = sheet.dates(column, season, guess=True).dropna()
    day_by_cell = dict(zip(cells[days.index], days.dt.date, strict=True))
    written = dict.fromkeys(cells, "")
    for cell, day in day_by_cell.items():
        written[cell] = _iso_date(cell, day, heading)
    return cells.map(written)


def _iso_date(cell: str, day: date, heading: str) -> str:
    stamp = timestamp_in(cell, day, heading)
    if stamp is None:
        return day.isoformat()
    # Spreadsheets and databases write a day as its midnight.
    if stamp.time() == time() and "time" not in heading.lower():
        return day.isoformat()
    return stamp.isoformat()


def _without_words(sheet: Sheet, column: str, season: int) -> Sheet:
    """Sites write such things as "2 hours ago", which leave a row without a date."""
    cells = sheet.text(column)
    filled = cells[~sheet.empty(column) & ~sheet.errors(column)]
    words = [cell for cell in filled.unique() if not readings(cell, season)]
    if words:
        warn(
            f"{sheet.name}: these are not dates, so check that their rows are current: "
            f"{some(words)}."
        )
    return sheet.only(~cells.isin(words))


def _date_columns(sheet: Sheet) -> list[str]:
    return [column for column in [*DATE_COLUMNS, INJURY_DATE] if column in sheet.cells]


def _last_day_of_round_one(snapshot: Snapshot) -> int:
    """As a DayNum. The pandemic put off 2021's games, and the women once began on a Saturday."""
    if snapshot.gender == "men":
        return 138 if snapshot.season == 2021 else 137
    if snapshot.season == 2021:
        return 140
    return 139 if 2003 <= snapshot.season <= 2014 else 138


def _day_zero(sheet: Sheet, snapshot: Snapshot) -> pd.Timestamp:
    day_zero = written_day_zero(snapshot)
    if pd.isna(day_zero):
        warn(
            f"The data has no calendar for {snapshot.season}, "
            f"so the dates of {sheet.name} go unchecked."
        )
    return day_zero
