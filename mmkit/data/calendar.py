"""Kaggle numbers a season's days. People know them by their dates."""

from __future__ import annotations

from datetime import date, timedelta

import pandas as pd

from mmkit.data.conventions import day_zero
from mmkit.data.snapshot import Snapshot


def date_of(snapshot: Snapshot, day: int) -> date:
    """The date of one of the season's days, by the data's own calendar if it has one."""
    return snapshot.derive(_day_zero) + timedelta(days=int(day))


def day_and_month(when: date) -> str:
    """Such as "15 March"."""
    return f"{when.day} {when:%B}"


def _day_zero(snapshot: Snapshot) -> date:
    written = snapshot.table("seasons").DayZero
    return pd.Timestamp(written.iloc[0]).date() if len(written) else day_zero(snapshot.season)
