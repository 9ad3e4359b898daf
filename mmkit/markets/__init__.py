"""What betting markets say: lines for games, and prices for winning the title or a round."""

from __future__ import annotations

from mmkit.markets.futures import by_final_year, futures_chances
from mmkit.markets.lines import game_lines, opening_lines
from mmkit.markets.prices import GAME_SPREAD
from mmkit.markets.reading import DATE_COLUMNS, read_market, with_date_columns
from mmkit.markets.timing import current_news, known_on

__all__ = [
    "DATE_COLUMNS",
    "GAME_SPREAD",
    "by_final_year",
    "current_news",
    "futures_chances",
    "game_lines",
    "known_on",
    "opening_lines",
    "read_market",
    "with_date_columns",
]
