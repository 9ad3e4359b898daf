"""The one reader of tables, however they were saved, and the season and gender of their rows.

Every form becomes CSV text first. Then its header is found, and pandas parses what is below.
"""

from __future__ import annotations

import csv
import io
import re
import warnings
from collections.abc import Sequence
from datetime import date
from itertools import islice
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import charset_normalizer
import pandas as pd

from mmkit.data.conventions import GENDERS, gender_of, id_in
from mmkit.errors import MmkitError, some, unknown
from mmkit.notes import notice
from mmkit.tables.dates import day_in, season_in, season_of_date
from mmkit.tables.files import MAX_BYTES, MEGABYTE, File, TableSource, archive_members, table_file
from mmkit.tables.headers import (
    UNNAMED,
    Header,
    HeaderSearch,
    Row,
    Spellings,
    distinct,
    plain,
    spaced,
)
from mmkit.tables.nested import json_table
from mmkit.tables.sheet import Sheet

MAX_ROWS = 20_000_000  # Kaggle's largest legal submission has 12.6 million
MAX_COLUMNS = 1_000
HEADER_WITHIN_ROWS = 500
HEADER_WITHIN_BYTES = 130_000  # so that no cell among them can pass the csv module's limit
GLANCE_BYTES = 4096

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
SEPARATORS = "\t;,|"  # a comma loses a tie, as it may be a decimal one

# The optional columns that `seasons_of` and `genders_of` look for.
SCOPE_COLUMNS = {"Season": ("Year", "Yr"), "Gender": ("Sex",)}

# pandas' own list has #N/A too, which is a failed formula.
_BLANKS = ["", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "None"]
_MARKDOWN_LINES = ["```", "---"]
_GENDER_WORDS = {
    **dict.fromkeys(["m", "men", "mens", "male", "mbb"], "men"),
    **dict.fromkeys(["w", "f", "women", "womens", "female", "wbb"], "women"),
}
# In a name, a word may run into the next, as in "mensodds". "Men" must not: it begins "mention".
_GENDER_IN_NAME = {
    "men": r"(?<![a-z])((ncaa)?mens|mc?bb|(men|male|ncaamb?)(?![a-z]))",
    "women": r"women|(?<![a-z])(wc?bb|(female|ncaawb?)(?![a-z]))",
}


def read_sheet(
    file: TableSource,
    required: Spellings,
    optional: Spellings | None = None,
    headerless: Sequence[str] = (),
) -> Sheet:
    """Read a user's table, however it was saved.

    Headings are matched without case, spaces or punctuation. A title above the header, empty rows,
    a repeated header and an index column are passed over. The file becomes one of the run's
    inputs, which an entry keeps.

    Parameters
    ----------
    file : path, DataFrame or File
        Text with any usual separator and encoding, a workbook, or JSON records, nested or not. A
        path may lead into a zip, and may end with which column is which: "odds.csv@Team=home".
    required : mapping of str to collection of str
        Your name for each column that the table must have, and the other headings that mean it.
    optional : mapping of str to collection of str, optional
        The same for columns that it may have. Columns that are in neither keep their headings.
    headerless : sequence of str, optional
        Accept a table without a header if it has just so many columns, and give them these names.

    Returns
    -------
    Sheet

    Raises
    ------
    MmkitError
        If a required column is missing, or several sheets of a workbook have them all.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"SCHOOL": ["Elm", "Oak"], "Budget ($)": ["1,200.50", "900"]})
    >>> sheet = mmkit.read_sheet(table, {"Team": ["school", "name"], "Budget": []})
    >>> sheet.text("Team").tolist()
    ['Elm', 'Oak']
    >>> sheet.numbers("Budget").tolist()
    [1200.5, 900.0]
    """
    first, *others = read_sheets(file, required, optional, headerless)
    if others:
        tabs = some(sheet.tab for sheet in [first, *others])
        raise MmkitError(f"{first.file} has this table on several sheets ({tabs}). Keep only one.")
    return first


def read_sheets(
    file: TableSource,
    required: Spellings,
    optional: Spellings | None = None,
    headerless: Sequence[str] = (),
) -> list[Sheet]:
    """As `read_sheet`, but with each of a workbook's sheets that has the `required` columns."""
    file = table_file(file)
    is_workbook = file.name.lower().endswith(WORKBOOKS)
    search = HeaderSearch(file.label, required, optional or {}, headerless, file.columns)
    texts = _workbook_as_csv(file) if is_workbook else {"": _as_csv(file, search)}

    layouts = _find_layouts(texts, "," if is_workbook else SEPARATORS, search)
    if unread := [tab for tab, text in texts.items() if tab not in layouts and text.strip()]:
        columns = ", ".join(required)
        notice(f"{file.name}: left out sheets without the columns {columns}: {some(unread, 40)}.")

    sheets = []
    for tab, layout in layouts.items():
        cells = _parse(file.label, texts[tab], layout)
        cells = _with_names(cells, layout.header)
        cells = _without_filler(cells, layout.header)
        separator = "" if is_workbook else layout.separator
        sheets.append(Sheet(file.label, cells, tab, separator, layout.header))
    return sheets


def seasons_of(sheet: Sheet, season: int | None = None) -> pd.Series[int]:
    """Tell which season each row is about.

    The first of these decides: a Season column, a Date with a year, the sheet's name, the file's
    name, and `season`.

    Parameters
    ----------
    sheet : Sheet
        A table that was read with `SCOPE_COLUMNS` among its optional columns.
    season : int, optional
        For a file that does not say.

    Returns
    -------
    Series of int
        The year of each row's tournament, so that 2015-16 and 2015-12-01 both give 2016.

    Raises
    ------
    MmkitError
        If nothing tells a row's season.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"Team": ["Elm", "Oak"], "Year": ["2015-16", "2017"]})
    >>> sheet = mmkit.read_sheet(table, {"Team": ()}, mmkit.SCOPE_COLUMNS)
    >>> mmkit.seasons_of(sheet).tolist()
    [2016, 2017]
    """
    if "Season" in sheet.cells:
        labels = sheet.text("Season")
        seasons = labels.map({label: season_in(label) for label in labels.unique()})
        cause = "Season needs a year of four digits, such as 2016 or 2015-16"
        sheet.refuse(seasons.isna(), cause, "Season")
        return seasons.astype("int64")

    labels = sheet.text("Date") if "Date" in sheet.cells else pd.Series("", sheet.cells.index)
    by_date = {label: season_of_date(label) or season_in(label) for label in labels.unique()}
    otherwise = season_in(sheet.tab) or season_in(_file_name(sheet)) or season
    seasons = labels.map({label: own or otherwise for label, own in by_date.items()})

    if any(by_date.values()):
        sheet.refuse(seasons.isna(), "Date needs a year, as in 2016-03-17", "Date")
    if seasons.isna().any():
        raise MmkitError(
            f"{sheet.name} does not say which season it is for. Add a Season column, put the year "
            "in the name of the file or sheet, or give the option `season`."
        )
    return seasons.astype("int64")


def genders_of(
    sheet: Sheet, teams: str, gender: str | None = None, default: str | None = None
) -> pd.Series[Any]:
    """Tell whether each row is about men or women.

    The first of these decides: a Gender column, Kaggle's team IDs, `gender`, the sheet's name,
    the file's name, and `default`.

    Parameters
    ----------
    sheet : Sheet
        A table that was read with `SCOPE_COLUMNS` among its optional columns.
    teams : str
        The column of team names or IDs.
    gender : {"men", "women"}, optional
        What the user has said of this file.
    default : {"men", "women"}, optional
        For a file that does not say, such as the gender of a run that has only one.

    Returns
    -------
    Series of str
        "men" or "women" for each row.

    Raises
    ------
    MmkitError
        If nothing tells a row's gender.

    Examples
    --------
    >>> import pandas as pd
    >>> sheet = mmkit.read_sheet(pd.DataFrame({"Team": ["Duke", "3181"]}), {"Team": ()})
    >>> mmkit.genders_of(sheet, "Team", default="men").tolist()
    ['men', 'women']
    """
    if gender is not None and str(gender).lower() not in GENDERS:
        raise unknown("gender", str(gender), GENDERS)
    if "Gender" in sheet.cells:
        genders = sheet.text("Gender").map(plain).map(_GENDER_WORDS)
        sheet.refuse(genders.isna(), "Gender must be men or women", "Gender")
        return genders

    named = _gender_in(sheet.tab) or _gender_in(_file_name(sheet))
    otherwise = gender.lower() if gender else (named or default)

    def gender_of_cell(cell: str) -> str | None:
        team = id_in(cell)
        return gender_of(team) if team else otherwise

    cells = sheet.text(teams)
    genders = cells.map({cell: gender_of_cell(cell) for cell in cells.unique()})
    if genders.isna().any():
        raise MmkitError(
            f"{sheet.name} does not say whether it is about men or women, and their teams have the "
            "same names. Add a Gender column, use Kaggle's team IDs, or give this table its own "
            "option gender=men or gender=women."
        )
    return genders


def date_in_name(sheet: Sheet, season: int) -> date | None:
    """A day of this season in the sheet's or the file's name, as in odds-2026-03-16.csv."""
    return day_in(sheet.tab, season) or day_in(_file_name(sheet), season)


def read_text(file: File) -> str:
    """A file's text, in whichever of `ENCODINGS` it has."""
    # The smallest sample turns off the test of whether it looks like prose, which garbles a minus.
    matches = charset_normalizer.from_bytes(
        file.read(), cp_isolation=ENCODINGS, steps=1, chunk_size=1
    )
    text = matches.best()
    if text is None:
        raise MmkitError(
            f"{file.name} is not a text file. Save it as UTF-8 text or as an .xlsx workbook."
        )
    return str(text).lstrip("\ufeff")


def first_lines(file: File) -> list[str]:
    """A glance at a file's ASCII, to tell what it is."""
    start = file.read(GLANCE_BYTES).replace(b"\0", b"")  # UTF-16 spells ASCII with added zeros
    lines = start.decode("ascii", errors="ignore").splitlines()
    return lines[:-1]  # the last may be cut short


class _Layout(NamedTuple):
    """How a text is laid out, and the first rows as its separator splits them."""

    separator: str
    header: Header
    first_rows: list[Row]


def _as_csv(file: File, search: HeaderSearch) -> bytes:
    """A text or JSON file as UTF-8, with plain line ends."""
    name = file.name.lower()
    if name.endswith(".zip"):
        raise MmkitError(
            f"{file.name} is an archive. Name a file inside it, as in {file.basename}/NAME.csv."
        )

    text = read_text(file)
    if name.endswith(".json"):
        text = json_table(file.name, text, search.sought).to_csv(index=False, lineterminator="\n")
    elif "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.encode()


def _workbook_as_csv(file: File) -> dict[str, bytes]:
    """Each sheet by its name. pandas would make a failed formula an empty cell."""
    from python_calamine import CalamineError, CellError, load_workbook

    def as_shown(cell: object) -> object:
        if isinstance(cell, CellError):
            return cell.value
        return int(cell) if isinstance(cell, float) and cell.is_integer() else cell

    is_zip = file.read(2) == b"PK"
    if is_zip and sum(member.size for member in archive_members(file)) > MAX_BYTES:
        limit = MAX_BYTES // MEGABYTE
        raise MmkitError(f"{file.name} unpacks to more than the limit of {limit} MB.")

    texts = {}
    try:
        book = load_workbook(io.BytesIO(file.read()))
        for name in book.sheet_names:
            tab = book.get_sheet_by_name(name, load_merged_cells=False)
            rows = tab.to_python(skip_empty_area=False, preserve_errors=True)
            text = io.StringIO()
            csv.writer(text, lineterminator="\n").writerows(map(as_shown, row) for row in rows)
            texts[name] = text.getvalue().encode()
    except CalamineError as error:
        raise MmkitError(
            f"{file.name} is not a readable workbook ({error}). Save it again."
        ) from error
    return texts


def _find_layouts(
    texts: dict[str, bytes], separators: str, search: HeaderSearch
) -> dict[str, _Layout]:
    """The layout of each text that has the table."""
    splits = {tab: _first_rows(text, separators) for tab, text in texts.items()}
    layouts = {}

    # The header shows the separator. Sniffers mistake it under a title, or among decimal commas.
    for tab, by_separator in splits.items():
        for separator, rows in by_separator.items():
            if header := search.by_headings(rows):
                layouts[tab] = _Layout(separator, header, rows)
                break
    if layouts:
        return layouts

    for tab, by_separator in splits.items():
        likeliest, *_ = by_separator
        rows = by_separator[likeliest]
        if header := search.by_position(rows):
            layouts[tab] = _Layout(likeliest, header, rows)
    if not layouts:
        raise search.failure(rows for split in splits.values() for rows in split.values())
    return layouts


def _first_rows(text: bytes, separators: str) -> dict[str, list[Row]]:
    """The first rows as each separator would split them, starting with the one that splits most."""
    lines = io.StringIO(text[:HEADER_WITHIN_BYTES].decode(errors="ignore")).readlines()
    splits = {}
    for separator in separators:
        rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        splits[separator] = list(islice(rows, HEADER_WITHIN_ROWS))

    def rows_split(separator: str) -> int:
        return sum(len(row) > 1 for row in splits[separator])

    return {each: splits[each] for each in sorted(splits, key=rows_split, reverse=True)}


def _parse(file: str, text: bytes, layout: _Layout) -> pd.DataFrame:
    """The cells below the header, by their row's number and their column's position."""
    header = layout.header
    width = max(1, len(header.cells), *map(len, layout.first_rows[header.above :]))
    if width > MAX_COLUMNS:
        raise MmkitError(f"{file} has {width:,} columns; the limit is {MAX_COLUMNS:,}.")
    if len(text) > MAX_ROWS and text.count(b"\n") > MAX_ROWS:  # the first test spares the count
        raise MmkitError(f"{file} has more than the limit of {MAX_ROWS:,} rows.")

    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            cells = pd.read_csv(
                io.BytesIO(text),
                sep=layout.separator,
                names=range(width),
                skiprows=header.above,
                skip_blank_lines=False,
                skipinitialspace=b" " in text,  # which slows the parser by an eighth
                keep_default_na=False,
                na_values=_BLANKS,
                dtype=None if layout.separator == "," else str,  # elsewhere 1.850 may mean 1850
            )
    except pd.errors.ParserError as error:
        _, _, cause = str(error).rpartition("error: ")
        raise MmkitError(
            f"{file}: {cause.strip()}. Look there for a stray separator or quote."
        ) from error

    first_row = header.above + 1
    cells.index = pd.RangeIndex(first_row, first_row + len(cells))
    return cells


def _with_names(cells: pd.DataFrame, header: Header) -> pd.DataFrame:
    """Name the columns, and drop those that have neither a heading nor any data."""
    names = dict(enumerate(header.names))
    places = range(_first_heading(header), cells.shape[1])
    kept = [place for place in places if names.get(place) or cells[place].notna().any()]
    if len(kept) < cells.shape[1]:
        cells = cells[kept]
    cells.columns = pd.Index(distinct(names.get(each) or f"{UNNAMED}{each + 1}" for each in kept))
    return cells


def _first_heading(header: Header) -> int:
    """Whatever stands left of it is an index that pandas or R wrote."""
    for place, name in enumerate(header.names):
        if name and not name.startswith("Unnamed: "):
            return place
    return 0


def _without_filler(cells: pd.DataFrame, header: Header) -> pd.DataFrame:
    """Drop blank rows, Markdown's lines, and the header where pasted pages repeat it."""
    filler = ["", *_MARKDOWN_LINES]
    if header.written:
        filler += [heading.strip() for heading in header.cells]

    # A table may have millions of rows, so their first cells choose the few to look at.
    first = cells.iloc[:, 0]
    doubtful = first.isna()
    if first.dtype.kind not in "iuf":
        first_heading = header.cells[_first_heading(header)]
        doubtful |= first.isin([first_heading, *filler, "\t", "\xa0"])
    if not doubtful.any():
        return cells

    is_filler = cells[doubtful].map(lambda cell: pd.isna(cell) or str(cell).strip() in filler)
    return cells.drop(is_filler.index[is_filler.all(axis=1)])


def _file_name(sheet: Sheet) -> str:
    return PurePosixPath(sheet.file).name


def _gender_in(label: str) -> str | None:
    text = f"{label} {spaced(label)}".lower()
    genders = [gender for gender, words in _GENDER_IN_NAME.items() if re.search(words, text)]
    return genders[0] if len(genders) == 1 else None
