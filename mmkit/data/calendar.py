"""Kaggle numbers a season's days. People know them by their dates."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import date, timedelta

import pandas as pd

from mmkit.data.conventions import day_zero, runs
from mmkit.data.snapshot import Snapshot


def date_of(snapshot: Snapshot, day: int) -> date:
    """The date of one of the season's days, by the data's own calendar if it has one."""
    return snapshot.derive(_day_zero) + timedelta(days=int(day))


def day_and_month(when: date) -> str:
    """Such as "15 March"."""
    return f"{when.day} {when:%B}"


def name_day(snapshot: Snapshot, day: int) -> str:
    """One of the season's days, such as "15 March"."""
    return day_and_month(date_of(snapshot, day))


def name_days(snapshot: Snapshot, days: Iterable[int]) -> str:
    """Each unbroken run of the season's days, such as "9 January, 28 February to 2 March"."""
    phrases = []
    for first, last in runs(days):
        phrase = name_day(snapshot, first)
        if last > first:
            phrase += f" to {name_day(snapshot, last)}"
        phrases.append(phrase)
    return ", ".join(phrases)


def written_day_zero(snapshot: Snapshot) -> pd.Timestamp:
    """The date from which the data's own calendar counts the season's days, or else NaT."""
    written: pd.Timestamp = pd.to_datetime(snapshot.table("seasons").DayZero).max()
    return written


def _day_zero(snapshot: Snapshot) -> date:
    usual = day_zero(snapshot.season)
    try:
        written = written_day_zero(snapshot)
    except ValueError:  # a date that only words a message must not stop a forecast
        return usual
    return usual if pd.isna(written) else written.date()
