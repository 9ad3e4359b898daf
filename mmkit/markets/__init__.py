"""What betting markets say, and whether a table's rows were known in time.

`game_lines` gives the market's chances in games of your choice. The rest is what the
post-processing steps `odds`, `adjust` and `override` are made of, and a plugin may use it too:

read_market
    Read a file of lines or futures, in any layout. Its headings are in `headings.HEADINGS`.
opening_lines
    Chances for the play-ins and the first round, from lines.
futures_chances, by_final_year
    Chances for every pair, from prices for the title or for each round.
read_dated_sheet, News
    Read any table with its dates, and keep the rows that were current at the deadline.
MARGIN_SD
    The standard deviation of a game's margin about its forecast: 11 points.
"""

from __future__ import annotations

from mmkit.markets.futures import by_final_year, futures_chances
from mmkit.markets.lines import game_lines, opening_lines
from mmkit.markets.prices import MARGIN_SD
from mmkit.markets.reading import read_dated_sheet, read_market
from mmkit.markets.timing import News

__all__ = [
    "MARGIN_SD",
    "News",
    "by_final_year",
    "futures_chances",
    "game_lines",
    "opening_lines",
    "read_dated_sheet",
    "read_market",
]
