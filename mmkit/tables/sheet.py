"""A table's cells as text, numbers or dates, with errors and notices that name the row."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from mmkit.data.conventions import spans
from mmkit.errors import MmkitError, some
from mmkit.notes import notice
from mmkit.tables.dates import likely_orders, readings
from mmkit.tables.headers import UNNAMED, Header, distinct, missing_columns, spaced

NOTHING = ["", "-", "--", "\u2013", "\u2014", "na", "n/a", "nan", "null", "none"]
MOST_NAMED = 40  # rows that are left out; more are counted, and given as ranges
MOST_RANGES = 3
INTEGERS_BELOW = 2**31

_FAILED_FORMULA = r"#[^\d\s]\S*|Err:\d+"  # #N/A and #REF!, in any language
_MINUS_SIGNS = "[\u2212\u2013]"
_IGNORED_IN_NUMBERS = "[\\s\xa0\u202f'\u2019$]"  # some locales group digits with spaces or '


@dataclass(frozen=True)
class Sheet:
    """A user's table under its header, without empty rows. `read_sheet` gives one.

    Take its columns with `text`, `numbers`, `integers` and `dates`, and its teams with
    `TeamNames.ids`. Use `refuse` or `leave_out` for rows that will not do: both name them.

    Attributes
    ----------
    file : str
        What messages call the file.
    cells : DataFrame
        Indexed by row number in the file, from 1. The columns that were asked for have the names
        that they were asked for by, and the rest have their headings. A repeated heading gets `_2`
        or `_3`, and a column with data but no heading is `unnamed N`.
    tab : str
        The name of the workbook's sheet. Empty for any other file.
    separator : str
        What stands between the cells of a text file. Empty for a workbook.
    header : Header
        The header row as it is written, and where it stands.
    file_rows : mapping of int to int
        Where one row of the file became several of `cells`, each one's number in the file.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"Team": ["Elm", "Oak"], "Share": ["55%", "n/a"]})
    >>> sheet = mmkit.read_sheet(table, {"Team": (), "Share": ()})
    >>> sheet.numbers("Share")
    Traceback (most recent call last):
    mmkit.errors.MmkitError: the DataFrame, row 3: Share needs a number (it is empty).
    >>> sheet = sheet.leave_out(sheet.empty("Share"), "it has no share", "Team")
    >>> sheet.numbers("Share").to_dict()
    {2: 0.55}
    """

    file: str
    cells: pd.DataFrame
    tab: str = ""
    separator: str = ""
    header: Header = field(default_factory=lambda: Header(0, [], []))
    file_rows: Mapping[int, int] = field(default_factory=dict)

    @property
    def name(self) -> str:
        """What messages call it: the file, and the sheet if that is a workbook."""
        return f"{self.file} (sheet {self.tab})" if self.tab else self.file

    @property
    def headings(self) -> dict[str, str]:
        """Each column's heading as the file has it; empty for a file without a header."""
        written = self.header.cells if self.header.written else []
        return dict(zip(distinct(self.header.names), map(str.strip, written), strict=False))

    def text(self, column: str) -> pd.Series[str]:
        """Read a column as text.

        Parameters
        ----------
        column : str
            One of `cells`.

        Returns
        -------
        Series of str
            Without spaces at the ends. An empty cell is "".
        """
        cells = self.cells[column]
        return cells.astype(str).where(cells.notna(), "").str.strip()

    def numbers(self, column: str, required: bool = True) -> pd.Series[float]:
        """Read a column of numbers, such as 1,234.5, 0,25, -2½ or 55%, which is 0.55.

        Parameters
        ----------
        column : str
            One of `cells`.
        required : bool, default True
            Refuse an empty cell. Otherwise it is NaN.

        Returns
        -------
        Series of float

        Raises
        ------
        MmkitError
            For a cell that is no number, or one such as 1,850 if no other shows what it means.
        """
        return self._numbers(column, required, whole=False).astype(float)

    def integers(self, column: str) -> pd.Series[int]:
        """Read a column of whole numbers, refusing any other cell, empty ones too.

        Parameters
        ----------
        column : str
            One of `cells`.

        Returns
        -------
        Series of int
        """
        values = self._numbers(column, required=True, whole=True)
        # Kaggle's long columns are integers already, and need only their extremes looked at.
        has_huge = values.max() >= INTEGERS_BELOW or values.min() <= -INTEGERS_BELOW
        if has_huge or values.dtype.kind == "f":
            bad = (values % 1 != 0) | (values.abs() >= INTEGERS_BELOW)
            self.refuse(bad, f"{column} must be a whole number", column)
        return values.astype("int64")

    def dates(
        self, column: str, season: int | None = None, guess: bool = False
    ) -> pd.Series[pd.Timestamp]:
        """Read a column of days.

        One cell that can be read only one way, or only one way from November to April, settles
        whether the whole column has its months or its days first.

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
        by_cell = {cell: readings(cell, season) for cell in text.unique()}
        unreadable = [cell for cell, days in by_cell.items() if not days]
        self.refuse(text.isin(unreadable), f"{column} is not a date such as 2016-03-17", column)

        orders = likely_orders(by_cell.values(), season)
        chosen = {}
        doubtful = []
        for cell, days in by_cell.items():
            likely = [days[order] for order in orders if order in days]
            chosen[cell] = likely[0]
            if len(set(likely)) > 1:
                doubtful.append(cell)

        if not guess:
            cause = f"{column} may have its day or its month first; write it like 2016-03-17"
            self.refuse(text.isin(doubtful), cause, column)
        elif doubtful:
            notice(f"{self.name}: these dates are read with the month first: {some(doubtful)}.")
        return pd.to_datetime(text.map(lambda cell: chosen[cell])).reindex(self.cells.index)

    def empty(self, column: str) -> pd.Series[bool]:
        """Find the cells that are blank, or that say so with NA, NULL or a dash.

        Parameters
        ----------
        column : str
            One of `cells`.

        Returns
        -------
        Series of bool
        """
        return self.text(column).str.lower().isin(NOTHING)

    def errors(self, column: str) -> pd.Series[bool]:
        """Find the cells in which a formula failed, as with #N/A. They do not count as empty.

        Parameters
        ----------
        column : str
            One of `cells`.

        Returns
        -------
        Series of bool
        """
        return self.text(column).str.fullmatch(_FAILED_FORMULA)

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
        heading = self.headings.get(column, column)
        return set(re.findall(r"[a-z]+|%", spaced(heading).lower()))

    def renamed(self, column: str, name: str) -> Sheet:
        """Give a column another name. `headings` still has the file's own.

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
        """Keep some rows, in silence. For rows that nothing else will use, see `leave_out`.

        Parameters
        ----------
        rows : Series of bool
            Which to keep.

        Returns
        -------
        Sheet
        """
        return replace(self, cells=self.cells[rows])

    def leave_out(self, rows: pd.Series[bool], reason: str, *quoted: str) -> Sheet:
        """Drop some rows, with a notice that names them.

        Parameters
        ----------
        rows : Series of bool
            Which to drop.
        reason : str
            Why, in lower case and without a full stop.
        *quoted : str
            Columns whose cells are shown beside each row's number.

        Returns
        -------
        Sheet
            The other rows.
        """
        self.name_unused({reason: rows}, *quoted)
        return self.only(~rows)

    def name_unused(self, reasons: Mapping[str, pd.Series[bool]], *quoted: str) -> None:
        """Give notice of rows that go unused. More than 40 are counted, and not named one by one.

        Parameters
        ----------
        reasons : mapping of str to Series of bool
            The rows that each reason applies to. A row is named under its first.
        *quoted : str
            Columns whose cells are shown beside each row's number.
        """
        used = self.cells.index
        unused = {}
        for reason, applies in reasons.items():
            rows = used[used.isin(applies.index[applies])]
            if len(rows):
                unused[reason] = rows
                used = used.difference(rows)

        count = len(self.cells) - len(used)
        if count > MOST_NAMED:
            counts = [
                f"{why}: {len(rows):,} ({_ranges(self._in_file(rows))})"
                for why, rows in unused.items()
            ]
            share = f"{count:,} of {len(self.cells):,} rows"
            notice(f"{self.name}: left out {share}; {'; '.join(counts)}.")
            return
        for reason, rows in unused.items():
            named = row_numbers(self._quote(rows, quoted), MOST_NAMED)
            notice(f"{self.name}: left out {named}: {reason}.")

    def refuse(self, bad: pd.Series[bool], cause: str, column: str | None = None) -> None:
        """Raise an `MmkitError` that names the bad rows, if there are any.

        Parameters
        ----------
        bad : Series of bool
            By row number, as `cells` is.
        cause : str
            What is wrong and how to put it right, without a full stop.
        column : str, optional
            Show the first bad row's cell in this column.
        """
        if not bad.any():
            return
        rows = list(bad.index[bad.to_numpy()])
        if column:
            cell = self.cells[column].loc[rows[0]]
            cause += " (it is empty)" if pd.isna(cell) else f" (found '{cell}')"
        raise MmkitError(f"{self.name}, {row_numbers(self._in_file(rows))}: {cause}.")

    def refuse_errors(self, column: str) -> None:
        """Refuse cells in which a formula failed. `numbers` and `integers` do so themselves.

        Parameters
        ----------
        column : str
            One of `cells`.
        """
        cause = f"{column} holds a spreadsheet's error; correct the formula"
        self.refuse(self.errors(column), cause, column)

    def refuse_overflow(self) -> None:
        """Refuse rows in which a separator inside a number or a name has made one cell two."""
        if not self.separator:
            return
        cause = (
            "more cells than the header has names. "
            "If these are decimal commas, use points or quote them"
        )
        columns = list(map(str, self.cells))
        for place, column in enumerate(columns):
            if not column.startswith(UNNAMED):
                continue
            number = int(column.removeprefix(UNNAMED))
            if number > len(self.header.cells):
                self.refuse(self.text(column) != "", cause)
            elif self.separator == "," and not self.header.cells[number - 1].strip():
                # A blank heading may stand over remarks, but digits after digits were one number.
                before = columns[place - 1]
                self.refuse(self._is_whole(before) & self._is_whole(column), cause)

    def missing(self, *columns: str) -> MmkitError:
        """Make the error for a table that needs one of some columns, and has none.

        Parameters
        ----------
        *columns : str
            Their names.

        Returns
        -------
        MmkitError
            To raise. It lists the headings that were found, and says how to name the right one.
        """
        return missing_columns(self.name, columns, self.header.cells, any_one=True)

    def _in_file(self, rows: Iterable[int]) -> list[int]:
        return [self.file_rows.get(row, row) for row in rows]

    def _quote(self, rows: pd.Index[int], columns: Sequence[str]) -> list[str]:
        """Each row's number and cells, such as "3 (Duke, Out)"."""
        part = replace(self, cells=self.cells.loc[rows])
        quoted = []
        for row, *cells in zip(self._in_file(rows), *map(part.text, columns), strict=True):
            filled = ", ".join(cell for cell in cells if cell)
            quoted.append(f"{row} ({filled})" if filled else str(row))
        return quoted

    def _is_whole(self, column: str) -> pd.Series[bool]:
        return self.text(column).str.fullmatch(r"[-+]?\d+(\.0)?")

    def _numbers(self, column: str, required: bool, whole: bool) -> pd.Series[Any]:
        values = self.cells[column]
        if values.dtype.kind in "iu":
            return values
        if values.dtype.kind != "f":
            values = self._parse(column, whole)

        self.refuse(values.abs() == float("inf"), f"{column} must be finite", column)
        if required:
            self.refuse(values.isna(), f"{column} needs a number", column)
        return values

    def _parse(self, column: str, whole: bool) -> pd.Series[float]:
        """The numbers in a column that pandas left as text."""
        self.refuse_errors(column)
        text = self.text(column).str.replace(_MINUS_SIGNS, "-", regex=True)
        text = text.str.replace(_IGNORED_IN_NUMBERS, "", regex=True)
        is_percent = text.str.endswith("%")
        text = text.str.removesuffix("%")

        # In a file whose cells are parted by commas, a point alone is always a decimal one.
        doubtful_punctuation = "," if self.separator == "," else "[,.]"
        if text.str.contains(doubtful_punctuation).any():
            text = self._with_decimal_points(text, column, whole)
        text = text.str.replace(r"^([-+]?\d*)½$", r"\1.5", regex=True)

        readable = pd.to_numeric(text, errors="coerce").notna()
        self.refuse(~readable & ~self.empty(column), f"{column} is not a number", column)
        values = text.where(readable).astype(float)
        # Rounding makes 1.1% the very same float as 0.011.
        return values.mask(is_percent, (values / 100).round(15))

    def _with_decimal_points(
        self, text: pd.Series[str], column: str, whole: bool
    ) -> pd.Series[str]:
        """Numbers as Python writes them. 1,850 and 1.850 follow the column, or else the table."""
        either_way = text.str.fullmatch(_in_thousands(",."))
        decimals = _decimal_separators(text)
        if not decimals and whole:
            return text.mask(either_way, text.str.replace(r"[,.]", "", regex=True))
        if not decimals:
            every_cell = pd.concat([self.text(str(name)) for name in self.cells])
            decimals = _decimal_separators(every_cell)

        if len(decimals) != 1:
            # Semicolons hint at a locale in which even 1.850 may be in thousands.
            doubtful = either_way if self.separator == ";" else either_way & text.str.contains(",")
            cause = f"the mark in {column} may stand for thousands or decimals; write 1850 or 1.85"
            self.refuse(doubtful, cause, column)

        thousands = "." if decimals == {","} else ","
        grouped = text.str.fullmatch(_in_thousands(thousands) + r"(?:[.,]\d*)?")
        text = text.mask(grouped, text.str.replace(thousands, "", regex=False))
        return text.str.replace(",", ".", regex=False)


def row_numbers(rows: list[Any], most: int = 5) -> str:
    """Such as "rows 2, 3, 4"."""
    word = "rows" if len(rows) > 1 else "row"
    return f"{word} {some(rows, most)}"


def _ranges(rows: list[int]) -> str:
    """Such as "rows 2-40, 51, 60-62, ..."."""
    ranges = spans(rows).split(", ")
    if len(ranges) > MOST_RANGES:
        ranges = [*ranges[:MOST_RANGES], "..."]
    word = "rows" if len(rows) > 1 else "row"
    return f"{word} {', '.join(ranges)}"


def _in_thousands(separators: str) -> str:
    """The pattern of a whole number whose digits are in threes, as in 1,234,567."""
    return rf"[-+]?[1-9]\d{{0,2}}(?:[{separators}]\d{{3}})+"


def _decimal_separators(text: pd.Series[str]) -> set[str]:
    """The comma or the point, if some cell can have it only as a decimal one: 0,5 or 1,234.5."""
    found = set()
    for separator, other in [(".", ","), (",", ".")]:
        fraction = rf"[-+]?[\d{other}]*[{separator}]\d+(?:[eE][-+]?\d+)?%?"
        may_be_decimal = text.str.fullmatch(fraction)
        may_be_thousands = text.str.fullmatch(_in_thousands(separator) + "%?")
        if (may_be_decimal & ~may_be_thousands).any():
            found.add(separator)
    return found
