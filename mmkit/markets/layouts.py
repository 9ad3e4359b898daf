"""Bring a table of odds, however it is laid out, to rows that each hold a whole price.

A whole price names its Team and stands in the column of its kind. If it is a game's, the row also
has the Opponent and that side's price. A table with a row a game is like this already. In any
other, each row takes what it lacks from the rows around it. No rows are merged, so that a message
can still name each one.
"""

from __future__ import annotations

from dataclasses import replace

import pandas as pd

from mmkit.markets.columns import GAME_PRICES, OF_THE_OPPONENT, TO_WIN, assigned, labels
from mmkit.markets.kinds import by_game_market, is_of_games, with_prices_by_kind
from mmkit.markets.prices import FRACTIONAL_ODDS, heading, quoted
from mmkit.notes import warn
from mmkit.tables.name_index import normalised
from mmkit.tables.sheet import Sheet

MATCHUP = r"^(?P<Away>.+?) (?:@|at) (?P<Home>.+)$"
NO_TEAM = r"(?i)(over|under|draw|tie)\b[\s\d.]*"


def with_whole_prices(sheet: Sheet) -> Sheet:
    """The same rows, each with a whole price. Those of other markets are named and left out."""
    sheet = _with_matchups_split(sheet)
    sheet = with_prices_by_kind(sheet)
    sheet = _from_each_rows_side(sheet)
    sheet = _with_opponents(sheet)
    sheet = _with_cents_as_chances(sheet)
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
    sheet = assigned(sheet, Price=prices)

    is_fraction = prices.str.match(FRACTIONAL_ODDS)
    are_odds = is_fraction.any() or (quoted(sheet, "Price").abs() > 100).any()
    return sheet.renamed("Price", "Odds" if are_odds else "Chance")


def _with_matchups_split(sheet: Sheet) -> Sheet:
    """A game may be one cell, as in "TCU @ Ohio State". Its prices are the home team's."""
    sides = sheet.text("Team").str.extract(MATCHUP)
    if "Opponent" in sheet.cells or sides.empty or sides.Home.isna().any():
        return sheet
    return assigned(sheet, Team=sides.Home, Opponent=sides.Away)


def _from_each_rows_side(sheet: Sheet) -> Sheet:
    """Where a row prices one of its game's two teams, make that one its Team."""
    if "Opponent" not in sheet.cells:
        return sheet
    teams = sheet.text("Team")
    away = sheet.text("Opponent")
    home = sheet.text("Home") if "Home" in sheet.cells else teams
    words = _words_over_prices(sheet)
    if "home" in words:
        return assigned(sheet, Team=home, Opponent=away.mask(away == home, teams))

    if "Home" in sheet.cells and (teams == away).any():
        sheet = assigned(sheet, Outcome=teams, Team=home)
    elif words & {"favorite", "fav"} or not _has_outcomes(sheet):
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
    return assigned(sheet, Team=teams, Opponent=opponents)


def _words_over_prices(sheet: Sheet) -> set[str]:
    """Those in the headings of Team's prices, which may say whose they are."""
    columns = sheet.cells.columns.intersection(["Spread", *TO_WIN])
    return {word for column in columns for word in sheet.heading_words(column)}


def _outcomes(sheet: Sheet) -> pd.Series[str]:
    """The team that each row names as its Outcome, which may be just "home" or "away"."""
    outcomes = sheet.text("Outcome")
    if "home" not in sheet.heading_words("Team"):
        return outcomes
    outcomes = outcomes.mask(outcomes.str.lower() == "home", sheet.text("Team"))
    return outcomes.mask(outcomes.str.lower() == "away", sheet.text("Opponent"))


def _has_outcomes(sheet: Sheet) -> bool:
    """Whether the column Outcome says whose price a row is, and is not a pick or a result."""
    has_both_sides = not {"Margin", *OF_THE_OPPONENT.values()}.isdisjoint(sheet.cells)
    if "Outcome" not in sheet.cells or has_both_sides:
        return False
    sheet = sheet.only(~sheet.text("Outcome").str.fullmatch(NO_TEAM))
    home = sheet.text("Team")
    away = sheet.text("Opponent")
    outcomes = _outcomes(sheet)

    names_both = _other_teams(outcomes, home + " v " + away).notna().mean() > 0.5
    names_one = ((outcomes == home) | (outcomes == away)).mean() > 0.5
    lists_bets = "Market" in sheet.cells or bool(_words_over_prices(sheet) & {"price", "point"})
    if names_both or (names_one and lists_bets):
        return True

    if names_one and (outcomes == away).any():
        warn(
            f"{sheet.name}: the prices are read as those of the team under "
            f"{heading(sheet, 'Team')}. If they are for the one under {heading(sheet, 'Outcome')}, "
            "add a Market of spread or moneyline."
        )
    return False


def _with_opponents(sheet: Sheet) -> Sheet:
    """Find each row's Opponent, if the table is of games: by its Game, or else in the next row."""
    if "Opponent" in sheet.cells:
        return sheet
    no_team = sheet.text("Team").str.fullmatch(NO_TEAM)
    sheet = sheet.leave_out(no_team, "not a price for a team", "Team")
    teams = sheet.text("Team")

    game = "Game" if "Game" in sheet.cells else "Question"
    opponents = _other_teams(teams, labels(sheet, game))
    has_games = game in sheet.cells and opponents.notna().mean() > 0.5
    if not has_games and not is_of_games(sheet):
        return sheet
    if not has_games and sheet.cells.columns.isin(GAME_PRICES).any():
        offer = labels(sheet, "Book") + " " + labels(sheet, "Market")
        pairs = teams.groupby(offer).cumcount() // 2
        opponents = _other_teams(teams, offer + " " + pairs.astype(str))

    cause = "a line needs two teams. Add an Opponent, or give each game two rows running"
    sheet.refuse(opponents.isna(), cause, "Team")
    return assigned(sheet, Opponent=opponents)


def _other_teams(teams: pd.Series[str], games: pd.Series[str]) -> pd.Series[str]:
    """For each row, the other team of its game; NaN unless the game has just two."""
    sides = pd.DataFrame({"Game": games, "Team": teams}).drop_duplicates()
    by_game = sides.groupby("Game").Team
    first = games.map(by_game.first())
    second = games.map(by_game.last())
    return first.mask(teams == first, second).where(games.map(by_game.size()) == 2)


def _with_cents_as_chances(sheet: Sheet) -> Sheet:
    """Both sides of a game cost about 100 cents together, which no decimal odds do."""
    if "Opponent" not in sheet.cells or "price" not in sheet.heading_words("Odds"):
        return sheet
    prices = pd.to_numeric(sheet.text("Odds"), errors="coerce").dropna()
    are_cents = prices.between(0, 100).all() and 45 <= prices.mean() <= 55
    return sheet.renamed("Odds", "Chance") if are_cents else sheet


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
        sheet = by_game_market(assigned(sheet, Market=markets))

    # Two sides may have been priced at different moments.
    mirrors = _mirrors(sheet, "Updated").combine_first(_mirrors(sheet))
    if mirrors.empty:
        return sheet

    for column in columns:
        own = sheet.text(column)
        if column == "Odds":  # a bookmaker lists 1.0 where it takes no bets
            own = own.mask(own.isin(["1", "1.0", "1.00"]), "")
        theirs = mirrors.map(own).reindex(own.index).fillna("")
        sheet = assigned(sheet, **{column: own, OF_THE_OPPONENT[column]: theirs})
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
    return assigned(sheet, **{side: sheet.text(side).mask(is_lone, "") for side in sides})
