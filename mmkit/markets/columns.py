"""The columns that hold prices, and the small changes by which a table of odds is rearranged."""

from __future__ import annotations

from dataclasses import replace

import pandas as pd

from mmkit.tables.sheet import Sheet

GAME_PRICES = ["Spread", "Margin", "Moneyline", "OpponentMoneyline"]  # futures have none of these
TO_WIN = ["Moneyline", "Odds", "Chance"]
OF_THE_OPPONENT = {
    "Moneyline": "OpponentMoneyline",
    "Odds": "OpponentMoneyline",
    "Chance": "OpponentChance",
}


def labels(sheet: Sheet, column: str) -> pd.Series[str]:
    """A column's text. If the table lacks it, all rows are alike, and empty."""
    if column not in sheet.cells:
        return pd.Series("", sheet.cells.index, str)
    return sheet.text(column)


def assigned(sheet: Sheet, **columns: pd.Series[str]) -> Sheet:
    """The table with these columns added or replaced."""
    return replace(sheet, cells=sheet.cells.assign(**columns))


def without(sheet: Sheet, *columns: str) -> Sheet:
    """The table without any of these columns that it has."""
    return replace(sheet, cells=sheet.cells.drop(columns=list(columns), errors="ignore"))
