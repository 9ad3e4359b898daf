"""Read a file of odds: which column is which, and what its dates are the dates of."""

from __future__ import annotations

import re
from collections.abc import Collection

from mmkit.errors import MmkitError, some
from mmkit.markets.columns import assigned, without
from mmkit.markets.headings import DATE_COLUMNS, HEADERLESS, HEADINGS, ROUND_COLUMNS
from mmkit.markets.layouts import with_a_row_a_team, with_whole_prices
from mmkit.notes import notice
from mmkit.tables.dates import readings
from mmkit.tables.files import TableSource
from mmkit.tables.headers import Spellings
from mmkit.tables.reader import SCOPE_COLUMNS, read_sheet
from mmkit.tables.sheet import Sheet

TITLE_COLUMNS = ["Round7", "Round6", "Odds", "Chance", "Price"]
DAY_HEADINGS = [*HEADINGS["Updated"], "Date", "DateUTC", "Day", "Time"]
MONTH_AND_DAY = r"^(\d\d?)(\d\d)$"  # as archives of lines write 19 March: 319
# Our name for that column, as notices show it. The news is no older, but may be much newer.
INJURY_DATE = "the day of an injury"

# A column of dates that is not in HEADINGS goes by the words of its heading.
# fmt: off
TIME_WORDS = {"date", "time", "datetime", "timestamp", "ts", "dt", "day", "week", "when", "at",
              "on", "as", "of"}
ZONE_WORDS = {"utc", "gmt", "local", "eastern", "et", "est", "edt", "ct", "cst", "cdt", "mt",
              "pt", "pst", "pdt"}
CLOSE_WORDS = {"close", "closes", "end", "ends", "expiry", "expires", "expiration"}
LATER_WORDS = CLOSE_WORDS | {"return", "returns", "back", "until", "expected", "next"}
CHANGE_WORDS = {"updated", "update", "modified", "changed", "edited"}
NEWS_WORDS = {"status", "report", "reported", "news", "posted", "published", "announced"}
PRICE_WORDS = {"snapshot", "price", "odds", "line", "quote", "trade", "forecast"}
DOWNLOAD_WORDS = {"scraped", "scrape", "fetched", "fetch", "downloaded", "retrieved", "pulled",
                  "captured", "collected"}
CREATION_WORDS = {"created", "added", "entered", "recorded"}
INJURY_WORDS = {"injury", "injured", "hurt", "onset", "since"}
GAME_WORDS = {"game", "commence", "tip", "tipoff", "off"}
FIXTURE_WORDS = GAME_WORDS | {"start", "event", "match", "scheduled"}  # only beside an opponent
DATE_WORDS = TIME_WORDS | CHANGE_WORDS | DOWNLOAD_WORDS | CREATION_WORDS | INJURY_WORDS
# fmt: on

SAMPLE_SIZE = 50  # different cells; they are enough to tell a column of dates
LEAP_SEASON = 2024  # any day of the year is a date in it
# Records, heights and fractional odds look like 3/12. A year, a month's name or a time is sure.
SURE_DATE = re.compile(r"(19|20)\d\d[-/.]\d\d?[-/.]|[-/.]\d\d?[-/.](19|20)\d\d|[A-Za-z]{3}|:\d\d")
DECIMAL = re.compile(r"\d\d?\.\d+")  # 12.5 is a number, and not 12 May


def read_market(file: TableSource) -> Sheet:
    """Read a file of lines, title odds or round-by-round chances.

    Parameters
    ----------
    file : path or DataFrame
        With a row for each game, team, outcome or day. JSON may be nested.

    Returns
    -------
    Sheet
        Under our names for its columns, with a whole price in each row. It holds lines if it has
        an Opponent, and else futures.

    Examples
    --------
    >>> import pandas as pd
    >>> lines = pd.DataFrame({"Home": ["Duke"], "Away": ["Siena"], "Line": [-28.5]})
    >>> list(mmkit.markets.read_market(lines).cells)
    ['Team', 'Opponent', 'Spread']
    >>> sides = pd.DataFrame({"Team": ["Siena", "Duke"], "ML": [2400, -9000]})
    >>> mmkit.markets.read_market(sides).text("OpponentMoneyline").tolist()
    ['-9000', '2400']
    """
    optional = {**HEADINGS, **SCOPE_COLUMNS}
    required = {"Team": optional.pop("Team")}
    try:
        sheet = read_sheet(file, required, optional, HEADERLESS)
    except MmkitError:
        if history := _read_history(file):
            return history
        raise
    sheet.refuse_overflow()

    sheet = with_whole_prices(_without_wrong_guesses(sheet))
    _require_prices(sheet)
    if "Date" in sheet.cells:
        dates = sheet.text("Date").str.replace(MONTH_AND_DAY, r"\1/\2", regex=True)
        sheet = assigned(sheet, Date=dates)
    return _with_date_columns(sheet, known=[*required, *optional])


def read_dated_sheet(file: TableSource, required: Spellings, optional: Spellings) -> Sheet:
    """Read a table as `mmkit.read_sheet` does, and find its dates, season and gender too.

    Parameters
    ----------
    file : path or DataFrame
        The table.
    required, optional : dict
        Your name for each column, and the other headings that mean it.

    Returns
    -------
    Sheet
        Ready for `News`. It may also have Date, Updated, Season and Gender. A notice names any
        column of dates that cannot be checked.
    """
    dates = {column: HEADINGS[column] for column in DATE_COLUMNS}
    optional = {**optional, **dates, **SCOPE_COLUMNS}
    sheet = read_sheet(file, required, optional)
    return _with_date_columns(sheet, known=[*required, *optional])


def has_game_dates(sheet: Sheet) -> bool:
    """Whether Date is the day of a game: its heading says so, or the rows name an opponent."""
    heading = sheet.headings.get("Date", "").lower()
    return _has_opponents(sheet) or any(word in heading for word in GAME_WORDS)


def _has_opponents(sheet: Sheet) -> bool:
    return "Opponent" in sheet.cells or "Loser" in sheet.cells


def _read_history(file: TableSource) -> Sheet | None:
    """A table with a row a day and a column a team, as an exchange's chart gives; or else None."""
    try:
        sheet = read_sheet(file, {"Updated": DAY_HEADINGS}, SCOPE_COLUMNS)
    except MmkitError:
        return None

    others = sheet.cells.columns.difference(["Updated", *SCOPE_COLUMNS], sort=False)
    teams = [column for column in others if not sheet.heading_words(column) & TIME_WORDS]
    if len(teams) < 2 or any(_holds_words(sheet, column) for column in teams):
        return None
    return with_a_row_a_team(sheet, teams)


def _without_wrong_guesses(sheet: Sheet) -> Sheet:
    """A `title` may hold words. And a price that the user points out has no rival."""
    given = set(sheet.header.given)
    has_titles = sheet.heading_words("Round6") == {"title"} and _holds_words(sheet, "Round6")
    if has_titles and "Question" not in sheet.cells:
        sheet = sheet.renamed("Round6", "Question")

    rounds = sheet.cells.columns.intersection(ROUND_COLUMNS)
    wrong = {column for column in rounds if _holds_words(sheet, column)}
    if given & set(TITLE_COLUMNS):
        wrong.update(sheet.cells.columns.intersection(TITLE_COLUMNS))
    return without(sheet, *(wrong - given))


def _holds_words(sheet: Sheet, column: str) -> bool:
    cells = sheet.text(column)[~sheet.empty(column)]
    return len(cells) > 0 and bool(cells.str.contains("[A-Za-z]{2}").all())


def _require_prices(sheet: Sheet) -> None:
    found = set(sheet.cells)
    if "Opponent" in found:
        if not found & {"Spread", "Margin", "Moneyline", "Odds", "Chance"}:
            raise sheet.missing("Spread", "Margin", "Moneyline", "Chance")
    elif not found & {"Odds", "Chance", *ROUND_COLUMNS}:
        raise sheet.missing("Odds", "Chance", "Round1", "Moneyline", "Spread")


def _with_date_columns(sheet: Sheet, known: Collection[str]) -> Sheet:
    """Give our names to the columns of dates that are not among those `known` by their headings."""
    others = [column for column in map(str, sheet.cells) if column not in known]
    dated = [column for column in others if _holds_dates(sheet, column)]

    # What each column is the date of. One that is still to come says nothing of its row's age.
    topics = {}
    for column in dated:
        words = sheet.heading_words(column)
        if not words & LATER_WORDS:
            topics[column] = words - TIME_WORDS - ZONE_WORDS
    bare = [column for column, topic in topics.items() if not topic]

    def about(words: set[str]) -> list[str]:
        return [column for column, topic in topics.items() if topic & words]

    if _has_opponents(sheet):
        of_games = [column for column, topic in topics.items() if topic <= FIXTURE_WORDS]
    else:
        of_games = [column for column in about(GAME_WORDS) if topics[column] <= GAME_WORDS]

    # Where a market has a close, it is the market that was created, and not its price.
    closes = any(sheet.heading_words(column) & CLOSE_WORDS for column in dated)
    of_downloads = about(DOWNLOAD_WORDS if closes else DOWNLOAD_WORDS | CREATION_WORDS)

    sheet = _read_as(sheet, "Date", of_games)
    sheet = _read_as(sheet, "Updated", about(CHANGE_WORDS) + about(NEWS_WORDS | PRICE_WORDS))
    # The day of a download is the last resort, since what it fetched may be older.
    if "Date" not in sheet.cells or has_game_dates(sheet):
        sheet = _read_as(sheet, "Updated", bare + of_downloads)
    sheet = _read_as(sheet, INJURY_DATE, about(INJURY_WORDS))

    unchecked = [column for column in dated if column in sheet.cells]
    if unchecked:
        notice(
            f"{sheet.name}: the dates under {some(unchecked)} are not checked. If a column says "
            "when its row was known, head it Updated."
        )
    return sheet


def _read_as(sheet: Sheet, name: str, candidates: list[str]) -> Sheet:
    """Give our name to the first candidate that is still free, unless dates already have it."""
    free = [column for column in candidates if column in sheet.cells]
    if not free or (name in sheet.cells and _holds_dates(sheet, name)):
        return sheet
    notice(f"{sheet.name}: {free[0]} is read as {name}.")
    # A column such as Update may hold words. It gives way.
    return sheet.renamed(name, f"{name} in words").renamed(free[0], name)


def _holds_dates(sheet: Sheet, column: str) -> bool:
    """Whether most cells with digits are dates. A doubtful one needs a heading that agrees."""
    heading_agrees = column in DATE_COLUMNS or bool(sheet.heading_words(column) & DATE_WORDS)
    with_digits = [cell for cell in sheet.text(column).unique() if re.search(r"\d", cell)]
    sample = with_digits[:SAMPLE_SIZE]

    dates = 0
    for cell in sample:
        may_be_date = (heading_agrees or SURE_DATE.search(cell)) and not DECIMAL.fullmatch(cell)
        if may_be_date and readings(cell, LEAP_SEASON):
            dates += 1
    return dates > 0 and dates >= len(sample) / 2
