"""Read a market's file: which column is which, and what its dates are the dates of."""

from __future__ import annotations

import re
from collections.abc import Collection

from mmkit.errors import MmkitError, some
from mmkit.notes import notice
from mmkit.tables.files import TableSource
from mmkit.tables.reader import read_sheet
from mmkit.tables.scope import SCOPE_COLUMNS
from mmkit.tables.sheet import Sheet, readings

DATE_COLUMNS = {
    "Date": ("GameDate", "CommenceTime"),
    "Updated": (
        *("LastUpdated", "LastUpdate", "UpdatedAt", "Update", "AsOf"),
        *("Timestamp", "DateTime", "Reported", "Posted", "Published"),
    ),
}
"""Headings of a row's dates. `Updated` is when it was known; `Date` may be that or its game's."""

ONSET = (
    "the day of an injury"  # our name for that column; the news is no older, but may be much newer
)

# Any other column of dates goes by the words of its heading.
_TIME = {
    "date",
    "time",
    "datetime",
    "timestamp",
    "ts",
    "dt",
    "day",
    "week",
    "when",
    "at",
    "on",
    "as",
    "of",
}
_ZONES = {
    "utc",
    "gmt",
    "local",
    "eastern",
    "et",
    "est",
    "edt",
    "ct",
    "cst",
    "cdt",
    "mt",
    "pt",
    "pst",
    "pdt",
}
_CLOSE = {"close", "closes", "end", "ends", "expiry", "expires", "expiration"}
_FUTURE = _CLOSE | {"return", "returns", "back", "until", "expected", "next"}
_CHANGE = {"updated", "update", "modified", "changed", "edited"}
_NEWS = {"status", "report", "reported", "news", "posted", "published", "announced"}
_PRICE = {"snapshot", "price", "odds", "line", "quote", "trade", "forecast"}
_COPY = {
    "scraped",
    "scrape",
    "fetched",
    "fetch",
    "downloaded",
    "retrieved",
    "pulled",
    "captured",
    "collected",
}
_ENTRY = {"created", "added", "entered", "recorded"}
_ONSET = {"injury", "injured", "hurt", "onset", "since"}
_GAME = {"game", "commence", "tip", "tipoff", "off"}
_FIXTURE = _GAME | {"start", "event", "match", "scheduled"}

_SAMPLE = 50  # different cells; they are enough to tell a column of dates
_ANY_SEASON = 2024  # it has 29 February
# Records, heights and fractional odds look like 3/12. A year, a month's name or a time leaves no doubt.
_PLAIN_DATE = re.compile(r"(19|20)\d\d[-/.]\d\d?[-/.]|[-/.]\d\d?[-/.](19|20)\d\d|[A-Za-z]{3}|:\d\d")


def with_date_columns(sheet: Sheet, read: Collection[str]) -> Sheet:
    """Find the columns of dates whose headings are not in `DATE_COLUMNS`.

    Parameters
    ----------
    sheet : Sheet
        A table that was read with `DATE_COLUMNS` among the optional columns.
    read : collection of str
        The columns that the caller asked for, which are left alone.

    Returns
    -------
    Sheet
        With our names for the dates that can be checked. A notice names the others.
    """
    unread = [str(column) for column in sheet.cells if column not in read]
    found = {
        column: sheet.heading_words(column) for column in unread if _holds_dates(sheet, column)
    }
    topics = {
        column: words - _TIME - _ZONES for column, words in found.items() if not words & _FUTURE
    }
    # Where a market has a close, it is the market that was created, and not its price.
    is_market = any(words & _CLOSE for words in found.values())
    copied = _COPY if is_market else _COPY | _ENTRY

    def about(words: set[str]) -> list[str]:
        return [column for column, topic in topics.items() if topic & words]

    def take(name: str, columns: list[str]) -> Sheet:
        free = [column for column in columns if column in sheet.cells]
        if not free or (name in sheet.cells and _holds_dates(sheet, name)):
            return sheet
        notice(f"{sheet.name}: {free[0]} is read as {name}.")
        # A column such as Update may hold words. It gives way.
        return sheet.renamed(name, f"{name} in words").renamed(free[0], name)

    if _has_opponents(sheet):
        games = [column for column, topic in topics.items() if topic <= _FIXTURE]
    else:
        games = [column for column in about(_GAME) if topics[column] <= _GAME]
    sheet = take("Date", games)
    sheet = take("Updated", about(_CHANGE) + about(_NEWS | _PRICE))
    # The day of a download is the last resort, since what it fetched may be older.
    if "Date" not in sheet.cells or has_game_dates(sheet):
        bare = [column for column, topic in topics.items() if not topic]
        sheet = take("Updated", bare + about(copied))
    sheet = take(ONSET, about(_ONSET))
    if rest := [column for column in found if column in sheet.cells]:
        notice(
            f"{sheet.name}: the dates under {some(rest)} are not checked. If a column says when "
            "its row was known, head it Updated."
        )
    return sheet


def has_game_dates(sheet: Sheet) -> bool:
    """Whether `Date` is the day of a game: its heading says so, or the rows name an opponent."""
    heading = sheet.headings.get("Date", "").lower()
    return _has_opponents(sheet) or any(word in heading for word in _GAME)


def _has_opponents(sheet: Sheet) -> bool:
    return not {"Opponent", "Loser"}.isdisjoint(sheet.cells)


def _holds_dates(sheet: Sheet, column: str) -> bool:
    """Whether most of its cells with digits are dates. A doubtful one needs a heading that agrees."""
    words = sheet.heading_words(column)
    is_headed = column in DATE_COLUMNS or bool(words & (_TIME | _CHANGE | _COPY | _ENTRY | _ONSET))
    cells = [cell for cell in sheet.text(column).unique() if re.search(r"\d", cell)][:_SAMPLE]
    dates = [
        cell
        for cell in cells
        if (is_headed or _PLAIN_DATE.search(cell))
        and not re.fullmatch(r"\d\d?\.\d+", cell)  # 12.5 is a number
        and readings(cell, _ANY_SEASON)
    ]
    return bool(dates) and len(dates) >= len(cells) / 2


FAVOURITE = ("Favorite", "Favourite", "Fav")
TEAM = {
    "Team": (
        "Home",
        "HomeTeam",
        *FAVOURITE,
        "TeamA",
        "Team1",
        "TeamName",
        "School",
        "Player",
        "TeamID",
    )
}
GAMES = {
    "Opponent": (
        "Away",
        "AwayTeam",
        "Visitor",
        "Underdog",
        "Dog",
        "TeamB",
        "Team2",
        "Opp",
        "OpponentID",
    ),
    "Spread": ("Line", "PointSpread", "HomeSpread"),
    "Margin": ("OpponentSpread", "AwaySpread"),
    "Moneyline": ("ML", "TeamMoneyline", "HomeMoneyline", "HomeML", "FavoriteMoneyline"),
    "OpponentMoneyline": (
        "OpponentML",
        "AwayMoneyline",
        "AwayML",
        "UnderdogMoneyline",
        "OpponentOdds",
    ),
    "OpponentChance": ("OpponentProbability", "OpponentProb"),
}
EITHER = {
    "Odds": ("TitleOdds", "ChampionshipOdds", "PretourneyOdds", "Futures"),
    "Chance": (
        "Probability",
        "Prob",
        "Pred",
        "WinProbability",
        "WinProb",
        "MidProb",
        "ImpliedProbability",
    ),
}
ROUNDS = {
    "Round0": ("R64", "RoundOf64"),
    "Round1": ("R1", "Rd1", "Rd1Win", "R32", "RoundOf32"),
    "Round2": ("R2", "Rd2", "Rd2Win", "S16", "Sweet16", "SweetSixteen"),
    "Round3": ("R3", "Rd3", "Rd3Win", "E8", "Elite8", "EliteEight"),
    "Round4": ("R4", "Rd4", "Rd4Win", "F4", "Final4", "FinalFour"),
    "Round5": ("R5", "Rd5", "Rd5Win", "F2", "Final", "Finals", "NCG", "TitleGame"),
    "Round6": ("R6", "Rd6", "Rd6Win", "Champion", "Champ", "Title", "Championship"),
    "Round7": ("Rd7Win",),
}
HEADERLESS = ["Neutral", "Opponent", "OpponentScore", "Team", "TeamScore", "Date", "Margin"]


def read_market(file: TableSource) -> Sheet:
    """A file of lines, title odds or round-by-round chances, under our names for its columns."""
    optional = GAMES | EITHER | ROUNDS | DATE_COLUMNS | SCOPE_COLUMNS
    sheet = read_sheet(file, TEAM, optional, HEADERLESS)
    sheet.refuse_overflow()
    found = set(sheet.cells)
    if "Opponent" in found:
        if not found & {"Spread", "Margin", "Moneyline", *EITHER}:
            raise sheet.missing("Spread", "Margin", "Moneyline", "Chance")
    elif found & {"Spread", "Margin", "Moneyline", "OpponentMoneyline"}:
        raise MmkitError(f"{sheet.missing('Opponent')} A line needs both of its teams in one row.")
    elif not found & {*EITHER, *ROUNDS}:
        raise sheet.missing("Opponent", "Odds", "Chance", "Round1")
    return with_date_columns(sheet, TEAM | optional)
