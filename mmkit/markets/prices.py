"""From prices as they are quoted to chances, and from a bookmaker's chances to fair ones."""

from __future__ import annotations

import numpy as np
import pandas as pd

from mmkit.data.field import Field
from mmkit.data.forecast import Floats
from mmkit.data.snapshot import Snapshot
from mmkit.errors import MmkitError
from mmkit.markets.columns import assigned
from mmkit.tables.sheet import Sheet

MARGIN_SD = 11.0  # points; the standard deviation of a game's margin about its forecast

# What bookmakers write in place of a number.
PRICE_IN_WORDS = {
    **dict.fromkeys(["nl", "off", "otb", "no line", "tbd"], ""),
    **dict.fromkeys(["pk", "pick", "pickem", "pick'em", "pick em", "pick 'em"], "0"),
    **dict.fromkeys(["ev", "even", "evens"], "100"),
}
LONG_ODDS = r"[-+][1-9]\d{0,2}(,\d\d0)+"  # in +3,000 the comma can only mark thousands
PRICE_OF_COVERING = r"\b\s*\((?:[-+]\d{3}|even?)\)$"  # after a spread, as in +2.5 (-110)
FRACTIONAL_ODDS = r"^(?P<Win>\d+(?:\.\d+)?)\s*(?:/|-|:|to|-to-)\s*(?P<Stake>[1-9]\d*)$"
LARGEST_CHANCE = 1.01  # rounding may take one this far; a larger number is a percentage

# Another unit is suspected if it brings the prices this much nearer to what the scores suggest.
CLEARLY_NEARER = 0.01
HIGHEST_POWER = 16.0
BISECTIONS = 45  # they leave an error of under 1e-12


def quoted(sheet: Sheet, column: str) -> pd.Series[float]:
    """A column's numbers, with the bookmakers' words read; NaN where it has no price."""
    if column not in sheet.cells:
        return pd.Series(np.nan, index=sheet.cells.index)
    text = sheet.text(column).str.lower().str.replace(PRICE_OF_COVERING, "", regex=True)
    text = text.replace(PRICE_IN_WORDS).str.lstrip("<>")
    text = text.mask(text.str.fullmatch(LONG_ODDS), text.str.replace(",", ""))
    in_numbers = assigned(sheet, **{column: text})
    return in_numbers.numbers(column, required=False)


def plain_chances(sheet: Sheet, columns: list[str]) -> pd.DataFrame:
    """Chances, from columns of probabilities, or of percentages with or without their sign."""
    chances = pd.DataFrame({column: quoted(sheet, column) for column in columns}, sheet.cells.index)
    in_percent = (chances > LARGEST_CHANCE).any(axis=None)

    for column in columns:
        if in_percent:
            already_divided = sheet.text(column).str.endswith("%")
            chances[column] = chances[column].where(already_divided, chances[column] / 100)
        wrong = (chances[column] < 0) | (chances[column] > LARGEST_CHANCE)
        sheet.refuse(wrong, f"{column} must be a chance such as 0.55 or 55%", column)
    return chances.clip(upper=1)


def break_even(sheet: Sheet, columns: list[str]) -> pd.DataFrame:
    """The chances at which bets break even, from American, decimal or fractional odds.

    Odds of 150 are American, unless the prices beside them are decimal: those in its row, or
    in its column if there is only one.
    """
    from_fractions = pd.DataFrame(index=sheet.cells.index)
    numbers = pd.DataFrame(index=sheet.cells.index)
    for column in columns:
        fractions = sheet.text(column).str.extract(FRACTIONAL_ODDS).astype(float)
        from_fractions[column] = fractions.Stake / (fractions.Win + fractions.Stake)
        numbers[column] = _odds_numbers(sheet.only(from_fractions[column].isna()), column)

    is_decimal = ((numbers > 0) & (numbers < 100)).any(axis=1)
    if len(columns) == 1:
        is_decimal = pd.Series(bool(is_decimal.any()), numbers.index)
    for column in columns:
        signed = sheet.text(column).str.match("[-+\u2212]") & numbers[column].notna()
        cause = "American odds are at least 100, and do not mix with decimal"
        sheet.refuse(signed & is_decimal, cause, column)

    # Decimal odds are what a stake of 1 returns. At +150, 100 wins 150; at -150, 150 wins 100.
    returns = (1 + numbers / 100).mask(numbers < 0, 1 - 100 / numbers)
    returns = returns.mask(is_decimal, numbers, axis=0)
    return (1 / returns).fillna(from_fractions)


def fair_power(prices: Floats, limits: Floats | float = 1) -> Floats:
    """For each row of break-even chances, the power that makes them add up to 1.

    A power takes most of the vig from long shots, where bookmakers put it. No chance counts
    for more than its limit. Bisection solves all the rows at once.
    """
    low = np.zeros(len(prices))
    high = np.full(len(prices), HIGHEST_POWER)
    for _ in range(BISECTIONS):
        power = (low + high) / 2
        totals = np.minimum(prices ** power[:, None], limits).sum(axis=1)
        # A higher power makes every chance smaller.
        low = np.where(totals > 1, power, low)
        high = np.where(totals > 1, high, power)
    return np.asarray(power)


def refuse_wrong_unit(
    sheet: Sheet, column: str, by_scores: pd.Series[float], read_as_odds: bool
) -> None:
    """Refuse percentages that were read as decimal odds, and the reverse.

    A bare 20 may mean 20% or one in twenty, and the two rank the teams in opposite orders.
    Each row's chance `by_scores` tells them apart.
    """
    # Other cells state their own unit, by a sign, a fraction, a % or their size, but no other's.
    bare = sheet.only(sheet.text(column).str.fullmatch(r"[\d.,]*\d"))
    numbers = quoted(bare, column)
    numbers = numbers[numbers.between(LARGEST_CHANCE, 100, "neither")]

    expected = by_scores[numbers.index]
    miss_as_odds = _distance(1 / numbers, expected)
    miss_as_percentages = _distance(numbers / 100, expected)

    where = f"In {sheet.name}, the numbers under {heading(sheet, column)}"
    if read_as_odds and miss_as_odds - miss_as_percentages > CLEARLY_NEARER:
        raise MmkitError(
            f"{where} look like percentages, by the season's scores, but would be read as decimal "
            "odds. Write them with % or head the column Chance. If they are odds, write them as "
            "+450 or 9/2."
        )
    if not read_as_odds and miss_as_percentages - miss_as_odds > CLEARLY_NEARER:
        raise MmkitError(
            f"{where} look like decimal odds, by the season's scores, but would be read as "
            "percentages. Write odds as +450 or 9/2, not under Chance, and with no % in "
            "their column. If they are percentages, write them with %."
        )


def heading(sheet: Sheet, column: str) -> str:
    """What the file calls a column, or else what we do."""
    return sheet.headings.get(column, column)


def require_field(sheet: Sheet, snapshot: Snapshot) -> Field:
    """The season's field, without which no price can be set on the bracket."""
    if snapshot.field is None:
        raise MmkitError(f"{sheet.name} needs the {snapshot.season} seeds, to tell who meets whom.")
    return snapshot.field


def _odds_numbers(sheet: Sheet, column: str) -> pd.Series[float]:
    """American or decimal odds, as they are written. Odds of 0 are no price."""
    numbers = quoted(sheet, column)
    numbers = numbers.mask(numbers == 0)
    cause = f"{column} must be odds such as -150, +130, 1.67 or 5/2. Head percentages Chance"
    sheet.refuse(numbers.between(-100, 1, "right"), cause, column)
    return numbers


def _distance(chances: pd.Series[float], expected: pd.Series[float]) -> float:
    # Square roots keep both the long shots and the favourite from deciding alone.
    gaps = chances**0.5 - expected**0.5
    return float((gaps**2).sum())
