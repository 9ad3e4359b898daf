"""What betting markets say: lines for games, and prices for winning the title or a round."""

from mmkit.markets.boards import by_final_year
from mmkit.markets.columns import read_market
from mmkit.markets.date_columns import DATE_COLUMNS, with_date_columns
from mmkit.markets.futures import futures_chances
from mmkit.markets.lines import opening_lines
from mmkit.markets.regular import game_lines
from mmkit.markets.sense import GAME_SPREAD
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
