"""From prices as they are quoted to chances, and from a bookmaker's chances to fair ones."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from mmkit.data.forecast import Floats, to_margins
from mmkit.data.ratings import plain_ratings
from mmkit.data.snapshot import Snapshot
from mmkit.errors import MmkitError
from mmkit.tables.sheet import Sheet

WORDS = {
    **dict.fromkeys(["nl", "off", "otb", "no line", "tbd"], ""),
    **dict.fromkeys(["pk", "pick", "pickem", "pick'em", "pick em", "pick 'em"], "0"),
    **dict.fromkeys(["ev", "even", "evens"], "100"),
}
LONG_ODDS = r"[-+][1-9]\d{0,2}(,\d\d0)+"
FRACTION = r"^(\d+)\s*(?:/|-|:|to|-to-)\s*([1-9]\d*)$"
# Another unit is suspected if it brings the prices this much nearer to what the scores suggest.
CLEARLY_NEARER = 0.01


def quoted(sheet: Sheet, column: str) -> pd.Series[float]:
    """A column's numbers, with the bookmakers' words; NaN where it has no price."""
    if column not in sheet.cells:
        return pd.Series(np.nan, index=sheet.cells.index)
    cells = sheet.text(column).str.lower().replace(WORDS).str.lstrip("<>")
    cells = cells.mask(cells.str.fullmatch(LONG_ODDS), cells.str.replace(",", ""))
    return replace(sheet, cells=sheet.cells.assign(**{column: cells})).numbers(
        column, required=False
    )


def plain_chances(sheet: Sheet, columns: list[str]) -> pd.DataFrame:
    """Probabilities, or percentages with or without their sign."""
    chances = pd.DataFrame({column: quoted(sheet, column) for column in columns}, sheet.cells.index)
    if (chances > 1.01).any(axis=None):
        signed = pd.DataFrame({column: sheet.text(column).str.endswith("%") for column in columns})
        chances = chances.where(signed, chances / 100)
    for column in columns:
        wrong = (chances[column] < 0) | (chances[column] > 1.01)
        sheet.refuse(wrong, f"{column} must be a chance such as 0.55 or 55%", column)
    return chances.clip(upper=1)


def break_even(sheet: Sheet, columns: list[str]) -> pd.DataFrame:
    """The chances at which bets break even, from American (-150), decimal (1.67) or fractional (2/3) odds.

    A price of 0 is no price. Odds of 150 are American, unless the prices beside them are decimal.
    """
    prices, fractions = pd.DataFrame(index=sheet.cells.index), pd.DataFrame(index=sheet.cells.index)
    for column in columns:
        win, stake = sheet.text(column).str.extract(FRACTION).astype(float).to_numpy().T
        fractions[column] = stake / (win + stake)
        price = quoted(sheet.only(fractions[column].isna()), column)
        wrong = price.between(-100, 1, "right") & (price != 0)
        cause = f"{column} must be odds such as -150, +130, 1.67 or 5/2. Head percentages Chance"
        sheet.refuse(wrong, cause, column)
        prices[column] = price.mask(price == 0)
    short = (prices > 0) & (prices < 100)
    decimal = (
        short.any(axis=1) if len(columns) > 1 else pd.Series(short.any(axis=None), prices.index)
    )
    for column in columns:
        signed = sheet.text(column).str.match("[-+\u2212]") & prices[column].notna()
        sheet.refuse(
            signed & decimal, "American odds are at least 100, and do not mix with decimal", column
        )
    american = (1 + prices / 100).mask(prices < 0, 1 - 100 / prices)
    return (1 / american.mask(decimal, prices, axis=0)).fillna(fractions)


def refuse_wrong_unit(
    sheet: Sheet, column: str, sane: pd.Series[float], read_as_odds: bool
) -> None:
    """Refuse percentages that were read as decimal odds, and the reverse.

    A bare 20 may mean 20% or one in twenty, and the two rank the teams in opposite orders.
    `sane` tells them apart: it has each row's chance by the season's scores.
    """
    # Other cells state their unit, by a sign, a fraction, a % or their size. They vouch for no other.
    bare = sheet.only(sheet.text(column).str.fullmatch(r"[\d.,]*\d"))
    numbers = quoted(bare, column)
    numbers = numbers[numbers.between(1.01, 100, "neither")]

    def distance(chances: pd.Series[float]) -> float:
        # Square roots keep both the long shots and the favourite from deciding alone.
        return float(((chances**0.5 - sane[numbers.index] ** 0.5) ** 2).sum())

    for_percentages = distance(1 / numbers) - distance(numbers / 100)
    where = f"In {sheet.name}, the numbers under {sheet.headings.get(column, column)}"
    if read_as_odds and for_percentages > CLEARLY_NEARER:
        raise MmkitError(
            f"{where} look like percentages, by the season's scores, but would be read as decimal "
            "odds. Write them with % or head the column Chance. If they are odds, write them as "
            "+450 or 9/2."
        )
    if not read_as_odds and -for_percentages > CLEARLY_NEARER:
        raise MmkitError(
            f"{where} look like decimal odds, by the season's scores, but would be read as "
            "percentages. Write odds as +450 or 9/2, not under Chance, and with no % in "
            "their column. If they are percentages, write them with %."
        )


def fair_power(prices: Floats, limits: Floats | float = 1) -> Floats:
    """For each row of break-even chances, the power that makes them add up to 1.

    A power takes most of the margin from long shots, where bookmakers put it. No chance counts for more
    than its limit. Bisection solves all the rows at once.
    """
    low, high = np.zeros(len(prices)), np.full(len(prices), 16.0)
    for _ in range(45):
        power = (low + high) / 2
        too_much = np.minimum(prices ** power[:, None], limits).sum(axis=1) > 1
        low, high = np.where(too_much, power, low), np.where(too_much, high, power)
    return np.asarray(power)


GAME_SPREAD = 11.0  # points; the standard deviation of a margin about its forecast
MIRROR_GAP = 12  # points between a line and a forecast that favour opposite teams
ABSURD_GAP = 20  # points between any line and a forecast
BLOWOUT = 25  # beyond this margin, a chance no longer tells how many points it stands for


def points_ratings(snapshot: Snapshot) -> pd.Series[float]:
    """Each team's margin over an average one, from the season's scores."""
    return plain_ratings(snapshot.games, snapshot.teams, penalty=0.5)


def to_points(chances: pd.Series[float], sigma: float = GAME_SPREAD) -> pd.Series[float]:
    return pd.Series(to_margins(chances, sigma), chances.index)


def mirrored(lines: pd.Series[float], expected: pd.Series[float]) -> pd.Series[bool]:
    """The lines that are far from the expected margins, and would be nearer with the other sign."""
    return (lines * expected < 0) & ((lines - expected).abs() > MIRROR_GAP)


def absurd(lines: pd.Series[float], expected: pd.Series[float]) -> pd.Series[bool]:
    """The lines that no bookmaker would have set."""
    blowout = (lines.abs() > BLOWOUT) & (expected.abs() > BLOWOUT)
    return mirrored(lines, expected) | (((lines - expected).abs() > ABSURD_GAP) & ~blowout)
