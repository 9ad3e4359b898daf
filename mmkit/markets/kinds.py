"""Tell which bet each row of odds is for, and put its price in the column of that kind."""

from __future__ import annotations

import pandas as pd

from mmkit.markets.columns import GAME_PRICES, OF_THE_OPPONENT, TO_WIN, assigned, labels, without
from mmkit.markets.headings import (
    ABOUT_A_GAME,
    HEADINGS,
    MARKETS,
    OTHER_BETS,
    ROUND_COLUMNS,
    ROUNDS_IN_WORDS,
    TRADES,
)
from mmkit.markets.prices import break_even, heading, quoted
from mmkit.notes import notice
from mmkit.tables.headers import plain
from mmkit.tables.sheet import Sheet

GAME_MARKETS = ["Moneyline", "Spread"]
TITLE = "Round6"
TITLE_WORDS = {"title", "championship", "pretourney"}
FAVOURED_BY = r"^(?P<Favorite>.*[A-Za-z].*?)\s+(?P<Spread>-[\d.]+)$"  # as in "Ohio State -2.5"
ODDS_OF_COVERING = r"[-+]?\d{3}|[12]\.(?!50|00)\d\d"  # as -110 and 1.91 are, and no spread is
ABOUT_EVEN = 0.1  # the most by which the two chances of covering a spread differ


def with_prices_by_kind(sheet: Sheet) -> Sheet:
    """The rows that price a whole game, a round or the title. The others are named and left out."""
    sheet = _without_other_bets(sheet)
    sheet = _with_kind_of_price(sheet)
    sheet = _with_midpoints(sheet)
    sheet = _with_named_favourites(sheet)
    sheet = _without_prices_of_covering(sheet)
    sheet = _without_empty_games(sheet)
    return _by_market(sheet)


def is_of_games(sheet: Sheet) -> bool:
    """Whether its columns or its questions show that a table has lines, and not futures."""
    has_their_columns = sheet.cells.columns.isin(["Opponent", *GAME_PRICES]).any()
    return bool(has_their_columns or labels(sheet, "Question").str.contains(ABOUT_A_GAME).any())


def by_game_market(sheet: Sheet) -> Sheet:
    """Keep the spread in a row whose Market is Spread, and the price of winning in any other.

    The price beside a spread is that of covering it, and says nothing of who wins.
    """
    for column in map(str, sheet.cells):
        if plain(column) == "points" and "Spread" not in sheet.cells:  # elsewhere it is a score
            sheet = sheet.renamed(column, "Spread")

    to_win = [column for column in TO_WIN if column in sheet.cells]
    if not to_win and "Spread" in sheet.cells:  # one column, such as Line, holds both kinds
        sheet = assigned(sheet, Moneyline=sheet.text("Spread"))
        to_win = ["Moneyline"]
    if not to_win:
        return sheet

    is_spread = sheet.cells.Market == "Spread"
    has_spreads = not {"Spread", "Margin"}.isdisjoint(sheet.cells)
    if not has_spreads:
        prices = sheet.text(to_win[0])
        if prices[is_spread].str.fullmatch(ODDS_OF_COVERING).any():
            raise sheet.missing("Spread")
        sheet = assigned(sheet, Spread=prices)

    columns = {}
    for column in sheet.cells.columns.intersection([*to_win, *OF_THE_OPPONENT.values()]):
        columns[column] = sheet.text(column).mask(is_spread, "")
    for column in sheet.cells.columns.intersection(["Spread", "Margin"]):
        columns[column] = sheet.text(column).where(is_spread, "")
    return assigned(sheet, **columns)


def _without_other_bets(sheet: Sheet) -> Sheet:
    for column, wording in OTHER_BETS.items():
        if column in sheet.cells:
            is_other = sheet.text(column).str.contains(wording, case=False)
            sheet = sheet.leave_out(is_other, "not the main bet on who wins", column)
    return sheet


def _with_kind_of_price(sheet: Sheet) -> Sheet:
    """A bare Price is a Chance on an exchange, and Odds at a bookmaker's."""
    if "Price" not in sheet.cells:
        return sheet
    has_rounds = "Opponent" not in sheet.cells and sheet.cells.columns.isin(ROUND_COLUMNS).any()
    if has_rounds or sheet.cells.columns.isin(TO_WIN).any():
        return sheet

    prices = sheet.text("Price")[~sheet.empty("Price")]
    are_chances = prices.str.fullmatch(r"\$?(0?[.,]\d+|0|1(\.0*)?)|.*%").all()
    return sheet.renamed("Price", "Chance" if _is_traded(sheet, "Price") or are_chances else "Odds")


def _is_traded(sheet: Sheet, column: str) -> bool:
    return plain(heading(sheet, column)) in map(plain, TRADES)


def _with_midpoints(sheet: Sheet) -> Sheet:
    """On an exchange, a bet that has not been traded is worth the mean of its bid and its ask."""
    has_quotes = {"Bid", "Ask"} <= set(sheet.cells)
    has_prices = sheet.cells.columns.isin([*TO_WIN, *ROUND_COLUMNS]).any()
    if not has_quotes or (has_prices and not _is_traded(sheet, "Chance")):
        return sheet

    bids = quoted(sheet, "Bid")
    midpoints = (bids + quoted(sheet, "Ask")) / 2
    is_untraded = (bids > 0) & (quoted(sheet, "Chance").fillna(0) == 0)
    return assigned(sheet, Chance=labels(sheet, "Chance").mask(is_untraded, midpoints.astype(str)))


def _with_named_favourites(sheet: Sheet) -> Sheet:
    """A spread may be written with the team that it favours."""
    parts = labels(sheet, "Spread").str.extract(FAVOURED_BY)
    if parts.Spread.isna().all():
        return sheet
    spreads = parts.Spread.fillna(sheet.text("Spread"))
    return assigned(sheet, Favorite=parts.Favorite.fillna(""), Spread=spreads)


def _without_prices_of_covering(sheet: Sheet) -> Sheet:
    """Beside spreads, two columns of odds that are about even in every game are not moneylines."""
    own = "Moneyline" if "Moneyline" in sheet.cells else "Odds"
    sides = [own, "OpponentMoneyline"]
    has_odds_and_spreads = {*sides, "Spread"} <= set(sheet.cells)
    if not has_odds_and_spreads or not sheet.heading_words(own) & {"odds", "price"}:
        return sheet

    chances = break_even(sheet, sides)
    if (chances[own] - chances.OpponentMoneyline).abs().max() > ABOUT_EVEN:
        return sheet
    notice(f"{sheet.name}: {heading(sheet, own)} is about even throughout, so the spreads count.")
    return without(sheet, *sides)


def _without_empty_games(sheet: Sheet) -> Sheet:
    """A bookmaker's futures come in the layout of its games, with nobody at home or away."""
    if {"Opponent", "Outcome"} <= set(sheet.cells) and sheet.empty("Opponent").all():
        has_spreads = "Spread" in sheet.cells and not sheet.empty("Spread").all()
        if not has_spreads:
            return without(assigned(sheet, Team=sheet.text("Outcome")), "Opponent", "Spread")
    return sheet


def _by_market(sheet: Sheet) -> Sheet:
    """Put each row's price in the column of its Market, which is left only if it names any."""
    markets = labels(sheet, "Market").map(plain).map(_market_names())
    if markets.isin(GAME_MARKETS).any():
        reason = "not a moneyline or a spread. Give futures in a file of their own"
        sheet = sheet.leave_out(~markets.isin(GAME_MARKETS), reason, "Market")
        return by_game_market(assigned(sheet, Market=markets[sheet.cells.index]))

    if is_of_games(sheet) or _tells_how_far_teams_got(sheet):
        return without(sheet, "Market")

    worded_in = "Market"
    markets = markets.combine_first(_rounds_in_words(sheet, worded_in))
    if markets.isna().all():
        worded_in = "Question"
        markets = _rounds_in_words(sheet, worded_in)
        if (markets.dropna() == TITLE).all():
            return without(sheet, "Market")

    sheet = sheet.leave_out(markets.isna(), "not a price for the title or for a round", worded_in)
    return _by_round(assigned(sheet, Market=markets.dropna()))


def _market_names() -> dict[str, str]:
    rounds = {column: HEADINGS[column] for column in ROUND_COLUMNS}
    names = {}
    for market, spellings in [*rounds.items(), *MARKETS.items()]:
        for spelling in [market, *spellings]:
            names[plain(spelling)] = market
    return names


def _tells_how_far_teams_got(sheet: Sheet) -> bool:
    """Whether a column such as Round is no market. An archive adds one to its title odds."""
    if not sheet.heading_words("Market") & {"round", "stage"}:
        return False
    if sheet.heading_words("Odds") & TITLE_WORDS:
        return True
    rounds = sheet.text("Market")
    of_a_team = rounds.groupby([sheet.text("Team"), labels(sheet, "Season")]).nunique()
    return rounds.nunique() > 1 and of_a_team.max() == 1


def _rounds_in_words(sheet: Sheet, column: str) -> pd.Series[str]:
    """The round that each cell speaks of, as in "To make the Final Four"; NaN if it has none."""
    texts = labels(sheet, column)
    rounds = pd.Series(None, texts.index, object)
    for round_, wording in ROUNDS_IN_WORDS.items():
        rounds = rounds.mask(rounds.isna() & texts.str.contains(wording, case=False), round_)
    return rounds


def _by_round(sheet: Sheet) -> Sheet:
    """The title's prices stay where they are, since their heading may tell their unit."""
    column = "Odds" if "Odds" in sheet.cells else "Chance"
    if column not in sheet.cells:
        return sheet

    prices = sheet.text(column)
    columns = {}
    for market in sheet.cells.Market.unique():
        name = column if market == TITLE else market
        columns[name] = prices.where(sheet.cells.Market == market, "")
    return assigned(without(sheet, column), **columns)
