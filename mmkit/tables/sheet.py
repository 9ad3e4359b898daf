"""A table's cells as text, numbers or dates, with errors that name the row."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime, timedelta, timezone
from typing import Any

import pandas as pd

from mmkit.data.conventions import spans
from mmkit.errors import MmkitError, some
from mmkit.notes import notice
from mmkit.tables.headers import BETWEEN_CAMEL_WORDS, UNNAMED, Header, distinct, missing_columns

NOTHING = ["", "-", "--", "\u2013", "\u2014", "na", "n/a", "nan", "null", "none"]
MOST_NAMED = 40  # rows that are left out; more are counted, and given as ranges
_ERROR = r"#[^\d\s]\S*|Err:\d+"  # #N/A and #REF!, in any language
_THOUSANDS = r"[-+]?[1-9]\d{{0,2}}(?:[{0}]\d{{3}})+"


@dataclass(frozen=True)
class Sheet:
    """A table under its header, without empty rows. `cells` is indexed by row number in the file.

    Requested columns bear our names and the rest their own; a repeated heading gets `_2`, `_3`, and a
    column with data but no heading is `unnamed N`.
    """

    file: str
    cells: pd.DataFrame
    tab: str = ""
    separator: str = ""
    header: Header = field(default_factory=lambda: Header(0, [], []))

    @property
    def name(self) -> str:
        return f"{self.file} (sheet {self.tab})" if self.tab else self.file

    @property
    def headings(self) -> dict[str, str]:
        """Each column's heading as the file has it; empty for a file without a header."""
        written = self.header.cells if self.header.written else []
        return dict(zip(distinct(self.header.names), map(str.strip, written), strict=False))

    def heading_words(self, column: str) -> set[str]:
        """Split a column's heading, as the file has it, into words.

        Parameters
        ----------
        column : str
            One of `cells`.

        Returns
        -------
        set of str
            In lower case and without numbers. A percent sign is a word.
        """
        spaced = re.sub(BETWEEN_CAMEL_WORDS, " ", self.headings.get(column, column))
        return set(re.findall(r"[a-z]+|%", spaced.lower()))

    def renamed(self, column: str, name: str) -> Sheet:
        """Give a column one of our names. `headings` still has the file's own.

        Parameters
        ----------
        column : str
            One of `cells`.
        name : str
            Its new name, which no other column may have.

        Returns
        -------
        Sheet
        """
        names = [name if old == column else old for old in distinct(self.header.names)]
        cells = self.cells.rename(columns={column: name})
        return replace(self, cells=cells, header=replace(self.header, names=names))

    def only(self, rows: pd.Series[bool]) -> Sheet:
        return replace(self, cells=self.cells[rows])

    def leave_out(self, rows: pd.Series[bool], reason: str, *quoted: str) -> Sheet:
        """The other rows. A notice names these, each with its cells in the `quoted` columns."""
        self.name_unused({reason: rows}, *quoted)
        return self.only(~rows)

    def name_unused(self, reasons: Mapping[str, pd.Series[bool]], *quoted: str) -> None:
        """Tell which rows go unused, each under its first reason: one by one, or if many, in a single notice."""
        rest, unused = self.cells.index, {}
        for reason, rows in reasons.items():
            if len(own := rest[rest.isin(rows.index[rows])]):
                rest, unused[reason] = rest.difference(own), own
        if (count := len(self.cells) - len(rest)) > MOST_NAMED:
            counted = [f"{why}: {len(own):,} ({_ranges(own)})" for why, own in unused.items()]
            notice(
                f"{self.name}: left out {count:,} of {len(self.cells):,} rows; {'; '.join(counted)}."
            )
            return
        for reason, own in unused.items():
            gone = replace(self, cells=self.cells.loc[own])
            named = [
                f"{row} ({', '.join(filter(None, cells))})" if any(cells) else row
                for row, *cells in zip(own, *map(gone.text, quoted), strict=True)
            ]
            notice(f"{self.name}: left out {row_numbers(named, MOST_NAMED)}: {reason}.")

    def refuse(self, bad: pd.Series[bool], cause: str, column: str | None = None) -> None:
        """Raise if any row is bad, naming the rows and, given a column, the first one's cell."""
        if bad.any():
            rows = bad.index[bad.to_numpy()]
            cell = self.cells[column].loc[rows[0]] if column else None
            found = (
                "" if not column else " (it is empty)" if pd.isna(cell) else f" (found '{cell}')"
            )
            raise MmkitError(f"{self.name}, {row_numbers(list(rows))}: {cause}{found}.")

    def missing(self, *columns: str) -> MmkitError:
        """The error for a table that needs one of these columns."""
        return missing_columns(self.name, columns, self.header.cells, "or")

    def refuse_overflow(self) -> None:
        """Refuse cells that a separator inside a number or a name may have pushed beyond their column."""
        cause = "more cells than the header has names. If these are decimal commas, use points or quote them"
        unnamed = [
            name for name in map(str, self.cells) if self.separator and name.startswith(UNNAMED)
        ]
        for column in unnamed:
            place = int(column.removeprefix(UNNAMED))
            if place > len(self.header.cells):
                self.refuse(self.text(column) != "", cause)
            elif self.separator == "," and not self.header.cells[place - 1].strip():
                before = str(self.cells.columns[list(self.cells).index(column) - 1])
                whole = [
                    self.text(name).str.fullmatch(r"[-+]?\d+(\.0)?") for name in (before, column)
                ]
                self.refuse(whole[0] & whole[1], cause)

    def text(self, column: str) -> pd.Series[str]:
        """Stripped text; an empty cell is ''."""
        cells = self.cells[column]
        return cells.astype(str).where(cells.notna(), "").str.strip()

    def empty(self, column: str) -> pd.Series[bool]:
        """Where a cell is blank, or says that it is: NA, NULL, a dash."""
        return self.text(column).str.lower().isin(NOTHING)

    def errors(self, column: str) -> pd.Series[bool]:
        """Where a formula failed, as with #N/A. Such a cell is never an empty one."""
        return self.text(column).str.fullmatch(_ERROR)

    def refuse_errors(self, column: str) -> None:
        self.refuse(
            self.errors(column),
            f"{column} holds a spreadsheet's error; correct the formula",
            column,
        )

    def numbers(self, column: str, required: bool = True, whole: bool = False) -> pd.Series[Any]:
        """Floats, from decimal points or commas, thousands marks, halves and percentages ('55%' is 0.55)."""
        values = self.cells[column]
        if values.dtype.kind in "iu":
            return values if whole else values.astype(float)
        if values.dtype.kind != "f":
            values = self._parse(column, whole)
        self.refuse(values.abs() == float("inf"), f"{column} must be finite", column)
        if required:
            self.refuse(values.isna(), f"{column} needs a number", column)
        return values

    def integers(self, column: str) -> pd.Series[int]:
        values = self.numbers(column, whole=True)
        if values.dtype.kind == "f" or values.max() >= 2**31 or values.min() <= -(2**31):
            bad = (values % 1 != 0) | (values.abs() >= 2**31)
            self.refuse(bad, f"{column} must be a whole number", column)
        return values.astype("int64")

    def dates(
        self, column: str, season: int | None = None, guess: bool = False
    ) -> pd.Series[pd.Timestamp]:
        """Read a column of days.

        Parameters
        ----------
        column : str
            One of `cells`.
        season : int, optional
            It gives the year of a date such as 3/20, and the order of one such as 3/12/2026.
        guess : bool, default False
            Where nothing tells the order, put the month first and say so, in place of refusing.

        Returns
        -------
        Series of Timestamp
            NaT for an empty cell.
        """
        text = self.text(column)[~self.empty(column)]
        read = {cell: readings(cell, season) for cell in text.unique()}
        self.refuse(
            ~text.map(read).astype(bool), f"{column} is not a date such as 2016-03-17", column
        )
        # One cell that can be read only one way, or only one way in the playing season, settles the column.
        orders = [
            first for first in ("month", "day") if all(first in days for days in read.values())
        ]
        playing = [
            first
            for first in orders
            if all(d[first].month not in OFF_SEASON for d in read.values())
        ]
        own = []
        for first in playing:
            seasons = [season_of_day(days[first]) for days in read.values()]
            if all(each == season for each in seasons):
                own.append(first)
        orders = own or playing or orders or ["month", "day"]
        meant = {
            cell: [days[first] for first in orders if first in days] for cell, days in read.items()
        }
        doubtful = [cell for cell, days in meant.items() if len(set(days)) > 1]
        cause = f"{column} may have its day or its month first; write it like 2016-03-17"
        if not guess:
            self.refuse(text.isin(doubtful), cause, column)
        elif doubtful:
            notice(f"{self.name}: these dates are read with the month first: {some(doubtful)}.")
        chosen = text.map(lambda cell: meant[cell][0])
        return pd.to_datetime(chosen).reindex(self.cells.index)

    def _parse(self, column: str, whole: bool) -> pd.Series[float]:
        self.refuse_errors(column)
        text = self.text(column).str.replace("[\u2212\u2013]", "-", regex=True)
        text = text.str.replace("[\\s\xa0\u202f'\u2019$]", "", regex=True)
        percent = text.str.endswith("%")
        text = text.str.removesuffix("%")
        if text.str.contains("," if self.separator == "," else "[,.]").any():
            text = self._with_decimal_points(text, column, whole)
        text = text.str.replace(r"^([-+]?\d*)½$", r"\1.5", regex=True)
        readable = pd.to_numeric(text, errors="coerce").notna()
        self.refuse(~readable & ~self.empty(column), f"{column} is not a number", column)
        values = text.where(readable).astype(float)
        return values.mask(percent, (values / 100).round(15))

    def _with_decimal_points(
        self, text: pd.Series[str], column: str, whole: bool
    ) -> pd.Series[str]:
        """1,850 and 1.850 follow the column's other numbers, or else the table's."""
        grouped = text.str.fullmatch(_THOUSANDS.format(",."))
        marks = _decimal_marks(text)
        if whole and not marks:
            return text.mask(grouped, text.str.replace(r"[,.]", "", regex=True))
        if not marks:
            marks = _decimal_marks(pd.concat([self.text(str(name)) for name in self.cells]))
        if len(marks) != 1:
            doubtful = grouped if self.separator == ";" else grouped & text.str.contains(",")
            cause = f"the mark in {column} may stand for thousands or decimals; write 1850 or 1.85"
            self.refuse(doubtful, cause, column)
        thousands = "." if marks == {","} else ","
        marked = text.str.fullmatch(_THOUSANDS.format(thousands) + r"(?:[.,]\d*)?")
        text = text.mask(marked, text.str.replace(thousands, "", regex=False))
        return text.str.replace(",", ".", regex=False)


def _decimal_marks(text: pd.Series[str]) -> set[str]:
    """The marks that can only be decimal, as in 0,5 or 1,234.5."""
    marks = set()
    for mark, other in [(".", ","), (",", ".")]:
        decimal = text.str.fullmatch(rf"[-+]?[\d{other}]*[{mark}]\d+(?:[eE][-+]?\d+)?%?")
        if (decimal & ~text.str.fullmatch(_THOUSANDS.format(mark) + "%?")).any():
            marks.add(mark)
    return marks


def _ranges(rows: pd.Index[int]) -> str:
    ranges = spans(rows).split(", ")
    return f"{'rows' if len(rows) > 1 else 'row'} {', '.join(ranges[:3])}{', ...' if ranges[3:] else ''}"


def row_numbers(named: list[Any], most: int = 5) -> str:
    return f"{'rows' if len(named) > 1 else 'row'} {some(named, most)}"


FIRST_MONTH = 7  # a date from July on belongs to the season that ends next year
OFF_SEASON = range(5, 11)
_EASTERN = timezone(timedelta(hours=-5))  # a night game's UTC stamp bears the next day's date
_EXCEL_ZERO = date(1899, 12, 30)
_NUMERIC = re.compile(r"(?<![\d:/.-])(\d\d?)[/.-](\d\d?)(?!\d)")
_UNIX = re.compile(r"1\d{9}(\d{3}|\.\d+)?")  # in seconds or milliseconds
_ZONE = re.compile(r"\b([ECMP])[SD]?T\b")
_CITIES = {"E": "New_York", "C": "Chicago", "M": "Denver", "P": "Los_Angeles"}


def readings(text: str, season: int | None) -> dict[str, date]:
    """The day that a cell means if its month comes first, and if its day does; an impossible one is left out."""
    text = _ZONE.sub("", text).removesuffix(".0")
    if re.fullmatch(r"[345]\d{4}(\.\d+)?", text):
        return dict.fromkeys(["month", "day"], _EXCEL_ZERO + timedelta(float(text)))
    if _UNIX.fullmatch(text):
        moment = datetime.fromtimestamp(int(text[:10]), _EASTERN)
        return dict.fromkeys(["month", "day"], moment.date())
    with suppress(ValueError):  # the usual form, which long files have thousands of
        return dict.fromkeys(["month", "day"], date.fromisoformat(text))
    spellings = {"month": text, "day": _NUMERIC.sub(r"\2/\1", text, count=1)}
    return {
        first: day for first, spelt in spellings.items() if (day := _month_first(spelt, season))
    }


def season_of_date(text: str) -> int | None:
    """None unless the date has a year. Of two readings, the one in the playing season counts."""
    days = sorted(readings(text, None).values(), key=lambda day: day.month in OFF_SEASON)
    return season_of_day(days[0]) if days else None


def season_of_day(day: date) -> int:
    return day.year + (day.month >= FIRST_MONTH)


def moment_in(text: str, day: date, heading: str) -> datetime | None:
    """The moment that a cell of this day means, if it has a time.

    The zone is the cell's, or else the heading's, as in "Updated (ET)", or else UTC.
    """
    from dateutil import parser, tz

    if _UNIX.fullmatch(text):
        return datetime.fromtimestamp(int(text[:10]), UTC)
    clock = re.search(r"(\d\d?:\d\d|\b\d\d? ?[ap]m\b).*", _ZONE.sub("", text), re.IGNORECASE)
    if not clock:
        return None
    with suppress(ValueError):
        if (written := datetime.fromisoformat(text)).tzinfo:
            return written
    try:
        time = parser.parse(clock[0]).timetz()
    except (ValueError, ArithmeticError):
        return None
    if zone := _ZONE.search(f"{text} {heading.upper().replace('_', ' ')}"):
        return datetime.combine(day, time, time.tzinfo or tz.gettz(f"America/{_CITIES[zone[1]]}"))
    return datetime.combine(day, time, time.tzinfo or UTC)


def _month_first(text: str, season: int | None) -> date | None:
    from dateutil.parser import parse

    if (numeric := _NUMERIC.search(text)) and int(numeric[1]) > 12:
        return None
    text = _NUMERIC.sub(r"\1/\2", text, count=1)
    text = re.sub(r"(?<=/\d)\.|(?<=/\d\d)\.", "/", text).rstrip("/")
    try:
        # Whatever the text leaves unsaid differs between the two.
        one, other = (
            parse(text, default=default) for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
        )
        if (one.month, one.day) != (other.month, other.day):
            return None
        if one.year != other.year:
            return date(season - (one.month >= FIRST_MONTH), one.month, one.day) if season else None
        if one.tzinfo and (one.hour or one.minute):
            one = one.astimezone(_EASTERN)
    except (ValueError, ArithmeticError):
        return None
    return one.date() if 1900 < one.year < 2200 else None
