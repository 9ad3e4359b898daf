"""Bring a table of odds, however it is laid out, to rows that each hold a whole price.

A whole price names its Team and stands in the column of its kind. If it is a game's, the row also
has the Opponent and that side's price. A table with a row a game is like this already. In any
other, each row takes what it lacks from the rows around it. No rows are merged, so that a message
can still name each one.
"""

from __future__ import annotations

from dataclasses import replace

import pandas as pd

from mmkit.markets.headings import HEADINGS, MARKETS, ROUND_COLUMNS, TRADES
from mmkit.markets.prices import FRACTIONAL_ODDS, quoted
from mmkit.tables.headers import plain
from mmkit.tables.names import normalised
from mmkit.tables.sheet import Sheet

GAME_MARKETS = ["Moneyline", "Spread"]
TO_WIN = ["Moneyline", "Odds", "Chance"]
OF_THE_OPPONENT = {
    "Moneyline": "OpponentMoneyline",
    "Odds": "OpponentMoneyline",
    "Chance": "OpponentChance",
}
OF_GAMES_ALONE = {"Opponent", "Spread", "Margin", "Moneyline", "OpponentMoneyline"}
NO_TEAM = r"(?i)(over|under|draw|tie)\b[\s\d.]*"


def with_whole_prices(sheet: Sheet) -> Sheet:
    """The same rows, each with a whole price. Those of other markets are named and left out."""
    sheet = _with_kind_of_price(sheet)
    sheet = _without_empty_games(sheet)
    sheet = _by_market(sheet)
    sheet = _from_each_rows_side(sheet)
    sheet = _with_opponents(sheet)
    return _with_opponents_prices(sheet)


def with_a_row_a_team(sheet: Sheet, teams: list[str]) -> Sheet:
    """From a history with a row a day and a column for each of the `teams`."""
    rows = sheet.cells.melt(
        id_vars=sheet.cells.columns.difference(teams).tolist(),
        value_vars=teams,
        var_name="Team",
        value_name="Price",
        ignore_index=False,
    )
    file_rows = dict(enumerate(rows.index))
    # Numbers beside text would lose the sign that marks American odds.
    prices = pd.concat(map(sheet.text, teams), ignore_index=True)
    sheet = replace(sheet, cells=rows.reset_index(drop=True), file_rows=file_rows)
    sheet = _assigned(sheet, Price=prices)

    is_fraction = prices.str.match(FRACTIONAL_ODDS)
    are_odds = is_fraction.any() or (quoted(sheet, "Price").abs() > 100).any()
    return sheet.renamed("Price", "Odds" if are_odds else "Chance")


def labels(sheet: Sheet, column: str) -> pd.Series[str]:
    """A column by which rows are grouped. If the table lacks it, all rows are alike."""
    if column not in sheet.cells:
        return pd.Series("", sheet.cells.index, str)
    return sheet.text(column)


def _assigned(sheet: Sheet, **columns: pd.Series[str]) -> Sheet:
    return replace(sheet, cells=sheet.cells.assign(**columns))


def _without(sheet: Sheet, *columns: str) -> Sheet:
    return replace(sheet, cells=sheet.cells.drop(columns=list(columns), errors="ignore"))


def _with_kind_of_price(sheet: Sheet) -> Sheet:
    """A bare Price is a Chance on an exchange, and Odds at a bookmaker's."""
    if "Price" not in sheet.cells:
        return sheet
    has_rounds = "Opponent" not in sheet.cells and sheet.cells.columns.isin(ROUND_COLUMNS).any()
    if has_rounds or sheet.cells.columns.isin(TO_WIN).any():
        return sheet

    prices = sheet.text("Price")[~sheet.empty("Price")]
    is_traded = plain(sheet.headings.get("Price", "")) in map(plain, TRADES)
    are_chances = prices.str.fullmatch(r"\$?(0?[.,]\d+|0|1(\.0*)?)|.*%").all()
    return sheet.renamed("Price", "Chance" if is_traded or are_chances else "Odds")


def _without_empty_games(sheet: Sheet) -> Sheet:
    """A bookmaker's futures come in the layout of its games, with nobody at home or away."""
    if {"Opponent", "Outcome"} <= set(sheet.cells) and sheet.empty("Opponent").all():
        has_spreads = "Spread" in sheet.cells and not sheet.empty("Spread").all()
        if not has_spreads:
            return _without(_assigned(sheet, Team=sheet.text("Outcome")), "Opponent", "Spread")
    return sheet


# A row for each market


def _by_market(sheet: Sheet) -> Sheet:
    """Put each row's price in the column of its Market, which is left only if it names any."""
    markets = labels(sheet, "Market").map(plain).map(_market_names())
    if markets.isin(GAME_MARKETS).any():
        reason = "not a moneyline or a spread. Give futures in a file of their own"
        sheet = sheet.leave_out(~markets.isin(GAME_MARKETS), reason, "Market")
        return _by_game_market(_assigned(sheet, Market=markets[sheet.cells.index]))

    is_of_games = not OF_GAMES_ALONE.isdisjoint(sheet.cells)
    if is_of_games or markets.isna().all():
        return _without(sheet, "Market")
    sheet = sheet.leave_out(markets.isna(), "not a price for the title or for a round", "Market")
    return _by_round(_assigned(sheet, Market=markets.dropna()))


def _market_names() -> dict[str, str]:
    spellings = {column: [column, *HEADINGS[column]] for column in ROUND_COLUMNS}
    for market, others in MARKETS.items():
        spellings[market] = [market, *others, *spellings.get(market, [])]
    return {plain(spelling): market for market, own in spellings.items() for spelling in own}


def _by_game_market(sheet: Sheet) -> Sheet:
    """The price beside a spread is that of covering it, and says nothing of who wins."""
    to_win = [column for column in TO_WIN if column in sheet.cells]
    if not to_win and "Spread" in sheet.cells:  # one column, such as Line, holds both kinds
        sheet = _assigned(sheet, Moneyline=sheet.text("Spread"))
        to_win = ["Moneyline"]
    if not to_win:
        return sheet

    is_spread = sheet.cells.Market == "Spread"
    has_spreads = not {"Spread", "Margin"}.isdisjoint(sheet.cells)
    if not has_spreads:
        sheet = _assigned(sheet, Spread=sheet.text(to_win[0]))

    columns = {}
    for column in sheet.cells.columns.intersection([*to_win, *OF_THE_OPPONENT.values()]):
        columns[column] = sheet.text(column).mask(is_spread, "")
    for column in sheet.cells.columns.intersection(["Spread", "Margin"]):
        columns[column] = sheet.text(column).where(is_spread, "")
    return _assigned(sheet, **columns)


def _by_round(sheet: Sheet) -> Sheet:
    """The title's prices stay where they are, since their heading may tell their unit."""
    column = "Odds" if "Odds" in sheet.cells else "Chance"
    if column not in sheet.cells:
        return sheet

    prices = sheet.text(column)
    columns = {}
    for market in sheet.cells.Market.unique():
        name = column if market == "Round6" else market
        columns[name] = prices.where(sheet.cells.Market == market, "")
    return _assigned(_without(sheet, column), **columns)


# A row for each side of a game


def _from_each_rows_side(sheet: Sheet) -> Sheet:
    """Where a row prices one of its game's two teams, make that one its Team."""
    if "Opponent" not in sheet.cells:
        return sheet
    teams = sheet.text("Team")
    away = sheet.text("Opponent")
    if "Home" in sheet.cells and (teams == away).any():
        sheet = _assigned(sheet, Outcome=teams, Team=sheet.text("Home"))
    elif not _has_outcomes(sheet):
        return sheet

    no_team = sheet.text("Outcome").str.fullmatch(NO_TEAM)
    sheet = sheet.leave_out(no_team, "not a price for a team", "Outcome")
    home = sheet.text("Team")
    away = sheet.text("Opponent")
    teams = _outcomes(sheet)

    # The two columns may spell a team otherwise than its own rows do.
    opponents = _other_teams(teams, home + " v " + away)
    opponents = opponents.mask(teams == home, away).mask(teams == away, home)
    sheet.refuse(opponents.isna(), "the price is for neither of the game's teams", "Outcome")
    return _assigned(sheet, Team=teams, Opponent=opponents)


def _outcomes(sheet: Sheet) -> pd.Series[str]:
    """The team that each row names as its Outcome, which may be just "home" or "away"."""
    outcomes = sheet.text("Outcome")
    if "home" not in sheet.heading_words("Team"):
        return outcomes
    outcomes = outcomes.mask(outcomes.str.lower() == "home", sheet.text("Team"))
    return outcomes.mask(outcomes.str.lower() == "away", sheet.text("Opponent"))


def _has_outcomes(sheet: Sheet) -> bool:
    """Whether the column Outcome says whose price a row is, and is not a label or a result."""
    has_both_sides = not {"Margin", *OF_THE_OPPONENT.values()}.isdisjoint(sheet.cells)
    if "Outcome" not in sheet.cells or has_both_sides:
        return False
    sheet = sheet.only(~sheet.text("Outcome").str.fullmatch(NO_TEAM))
    home = sheet.text("Team")
    away = sheet.text("Opponent")
    outcomes = _outcomes(sheet)

    names_both = _other_teams(outcomes, home + " v " + away).notna()
    names_one = (outcomes == home) | (outcomes == away)
    may_be_a_result = sheet.heading_words("Outcome") == {"outcome"} and "Market" not in sheet.cells
    return bool(names_both.mean() > 0.5 or (names_one.mean() > 0.5 and not may_be_a_result))


def _with_opponents(sheet: Sheet) -> Sheet:
    """Find each row's Opponent, if the table is of games: by its Game, or else in the next row."""
    if "Opponent" in sheet.cells:
        return sheet
    no_team = sheet.text("Team").str.fullmatch(NO_TEAM)
    sheet = sheet.leave_out(no_team, "not a price for a team", "Team")
    teams = sheet.text("Team")

    opponents = _other_teams(teams, labels(sheet, "Game"))
    has_games = "Game" in sheet.cells and opponents.notna().mean() > 0.5
    if not has_games and OF_GAMES_ALONE.isdisjoint(sheet.cells):
        return sheet
    if not has_games:
        offer = labels(sheet, "Book") + " " + labels(sheet, "Market")
        pairs = teams.groupby(offer).cumcount() // 2
        opponents = _other_teams(teams, offer + " " + pairs.astype(str))

    cause = "a line needs two teams. Add an Opponent, or give each game two rows running"
    sheet.refuse(opponents.isna(), cause, "Team")
    return _assigned(sheet, Opponent=opponents)


def _other_teams(teams: pd.Series[str], games: pd.Series[str]) -> pd.Series[str]:
    """For each row, the other team of its game; NaN unless the game has just two."""
    sides = pd.DataFrame({"Game": games, "Team": teams}).drop_duplicates()
    by_game = sides.groupby("Game").Team
    first = games.map(by_game.first())
    second = games.map(by_game.last())
    return first.mask(teams == first, second).where(games.map(by_game.size()) == 2)


def _with_opponents_prices(sheet: Sheet) -> Sheet:
    """Where the other team's price has a row of its own, bring it into this one."""
    columns = [column for column in TO_WIN if column in sheet.cells]
    columns = [column for column in columns if OF_THE_OPPONENT[column] not in sheet.cells]
    if "Moneyline" in columns and "Odds" in columns:
        columns.remove("Odds")
    if not columns or "Opponent" not in sheet.cells:
        return sheet

    if columns == ["Odds"] and "Spread" in sheet.cells and "Market" not in sheet.cells:
        markets = sheet.empty("Spread").map({True: "Moneyline", False: "Spread"})
        sheet = _by_game_market(_assigned(sheet, Market=markets))

    # Two sides may have been priced at different moments.
    mirrors = _mirrors(sheet, "Updated").combine_first(_mirrors(sheet))
    if mirrors.empty:
        return sheet

    for column in columns:
        own = sheet.text(column)
        if column == "Odds":  # a bookmaker lists 1.0 where it takes no bets
            own = own.mask(own.isin(["1", "1.0", "1.00"]), "")
        theirs = mirrors.map(own).reindex(own.index).fillna("")
        sheet = _assigned(sheet, **{column: own, OF_THE_OPPONENT[column]: theirs})
    return _without_lone_moneylines(sheet, columns[0])


def _mirrors(sheet: Sheet, *same: str) -> pd.Series[int]:
    """For the rows that have one, the row with the other side of the same offer."""
    offer = ["Book", "Market", "Date", *same]
    rows = pd.DataFrame({column: labels(sheet, column) for column in offer})
    rows["Team"] = sheet.text("Team").map(normalised)
    rows["Opponent"] = sheet.text("Opponent").map(normalised)
    rows["Turn"] = rows.groupby(list(rows.columns)).cumcount()

    swapped = rows.assign(Team=rows.Opponent, Opponent=rows.Team, Mirror=rows.index)
    mirrors = rows.assign(Row=rows.index).merge(swapped)
    return mirrors.set_index("Row").Mirror


def _without_lone_moneylines(sheet: Sheet, column: str) -> Sheet:
    """Bookmakers stop offering one side of a mismatch, which leaves that game without a line."""
    if column == "Chance":
        return sheet
    sides = [column, "OpponentMoneyline"]
    is_lone = pd.Series(False, sheet.cells.index)
    for side in sides:
        is_lone |= ~sheet.text(side).str.contains(r"(?i)\d|^ev")
    return _assigned(sheet, **{side: sheet.text(side).mask(is_lone, "") for side in sides})
