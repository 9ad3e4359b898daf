"""The one reader of tables: text, workbook or DataFrame, however it was saved."""

from __future__ import annotations

import csv
import io
import json
import warnings
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import charset_normalizer
import pandas as pd

from mmkit.errors import MmkitError, some
from mmkit.notes import notice
from mmkit.tables.files import MAX_BYTES, File, TableSource, archive_members, table_file
from mmkit.tables.headers import UNNAMED, Header, Row, Spellings, Wanted, distinct
from mmkit.tables.sheet import Sheet

MAX_ROWS = 20_000_000  # Kaggle's largest legal submission has 12.6 million
MAX_COLUMNS = 1_000
HEADER_WITHIN = 500
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
SEPARATORS = "\t;,|"  # a comma loses a tie, as it may be a decimal one
_GLANCE = 130_000  # bytes; no cell in them can pass the csv module's limit
_RULES = ["", "```", "---"]
_BLANKS = [
    "",
    "NA",
    "N/A",
    "n/a",
    "NaN",
    "nan",
    "NULL",
    "null",
    "None",
]  # pandas' own list has #N/A too


def read_sheet(
    file: TableSource,
    required: Spellings,
    optional: Spellings | None = None,
    headerless: Sequence[str] = (),
) -> Sheet:
    """The one table in a file; see `read_sheets`."""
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
    """Each table whose header has the `required` columns: one in a CSV, one a sheet in a workbook.

    A file without a header is accepted if its rows are as wide as `headerless`, which then names them.
    """
    file = table_file(file)
    wanted = Wanted(file.label, required, optional or {}, headerless, file.columns)
    packed = file.name.lower().endswith(WORKBOOKS)
    texts = _tabs(file) if packed else {"": _table_text(file).encode()}
    tops = {tab: _top_rows(text, "," if packed else SEPARATORS) for tab, text in texts.items()}
    found = {tab: header for tab in texts if (header := _named(tops[tab], wanted))}
    found = found or {tab: header for tab in texts if (header := _numbered(tops[tab], wanted))}
    if not found:
        raise wanted.error([[], *(rows for ways in tops.values() for rows in ways.values())])
    if unread := [tab for tab in texts if tab not in found and texts[tab].strip()]:
        notice(
            f"{file.name}: left out sheets without the columns {', '.join(required)}: {some(unread, 40)}."
        )
    sheets = [
        _sheet(file.label, texts[tab], tops[tab][mark], mark, top)
        for tab, (mark, top) in found.items()
    ]
    return [
        replace(s, tab=tab, separator="") if packed else s
        for tab, s in zip(found, sheets, strict=True)
    ]


def read_text(file: File) -> str:
    # The smallest sample turns off the test of whether it looks like prose, which garbles a minus sign.
    text = charset_normalizer.from_bytes(
        file.read(), cp_isolation=ENCODINGS, steps=1, chunk_size=1
    ).best()
    if text is None:
        raise MmkitError(
            f"{file.name} is not a text file. Save it as UTF-8 text or as an .xlsx workbook."
        )
    return str(text).lstrip("\ufeff")


def first_lines(file: File) -> list[str]:
    """A glimpse of a file's ASCII, which all of ENCODINGS spell alike but for zeros, to tell what it is."""
    return file.read(4096).replace(b"\0", b"").decode("ascii", errors="ignore").splitlines()[:-1]


def _table_text(file: File) -> str:
    if file.name.lower().endswith(".zip"):
        raise MmkitError(
            f"{file.name} is an archive. Name a file inside it, as in {file.basename}/NAME.csv."
        )
    text = read_text(file)
    if file.name.lower().endswith(".json"):
        try:
            return pd.json_normalize(json.loads(text)).to_csv(index=False, lineterminator="\n")
        except (ValueError, TypeError, AttributeError, RuntimeError) as error:
            raise MmkitError(
                f"{file.name} is not a JSON list of records, one for each row."
            ) from error
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _tabs(file: File) -> dict[str, bytes]:
    """Each sheet as CSV. pandas would make an error cell an empty one."""
    from python_calamine import CalamineError, CellError, load_workbook

    def spelt(cell: object) -> object:
        if isinstance(cell, CellError):
            return cell.value
        return int(cell) if isinstance(cell, float) and cell.is_integer() else cell

    if file.read(2) == b"PK" and sum(member.size for member in archive_members(file)) > MAX_BYTES:
        raise MmkitError(f"{file.name} unpacks to more than the limit of {MAX_BYTES >> 20} MB.")
    tabs = {}
    try:
        book = load_workbook(io.BytesIO(file.read()))
        for name in book.sheet_names:
            tab, text = book.get_sheet_by_name(name, load_merged_cells=False), io.StringIO()
            rows = tab.to_python(skip_empty_area=False, preserve_errors=True)
            csv.writer(text, lineterminator="\n").writerows(map(spelt, row) for row in rows)
            tabs[name] = text.getvalue().encode()
    except CalamineError as error:
        raise MmkitError(
            f"{file.name} is not a readable workbook ({error}). Save it again."
        ) from error
    return tabs


def _top_rows(text: bytes, separators: str) -> dict[str, list[Row]]:
    """The first rows as each separator would split them, starting with the one that splits most."""
    lines = io.StringIO(text[:_GLANCE].decode(errors="ignore")).readlines()
    readers = {
        mark: csv.reader(lines, delimiter=mark, skipinitialspace=True) for mark in separators
    }
    tops = {mark: list(islice(reader, HEADER_WITHIN)) for mark, reader in readers.items()}
    return dict(sorted(tops.items(), key=lambda top: -sum(len(row) > 1 for row in top[1])))


def _named(tops: dict[str, list[Row]], wanted: Wanted) -> tuple[str, Header] | None:
    """The header shows the separator. Sniffers mistake it under a title, or among decimal commas."""
    return next(
        ((mark, top) for mark, rows in tops.items() if (top := wanted.named_header(rows))), None
    )


def _numbered(tops: dict[str, list[Row]], wanted: Wanted) -> tuple[str, Header] | None:
    mark, rows = next(iter(tops.items()))
    return (mark, header) if (header := wanted.numbered_header(rows)) else None


def _sheet(file: str, text: bytes, top: list[Row], separator: str, header: Header) -> Sheet:
    width = max(len(header.cells), *map(len, top[header.above :]), 1)
    if width > MAX_COLUMNS:
        raise MmkitError(f"{file} has {width:,} columns; the limit is {MAX_COLUMNS:,}.")
    if len(text) > MAX_ROWS and text.count(b"\n") > MAX_ROWS:
        raise MmkitError(f"{file} has more than the limit of {MAX_ROWS:,} rows.")
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            cells = pd.read_csv(
                io.BytesIO(text),
                sep=separator,
                names=range(width),
                skiprows=header.above,
                skip_blank_lines=False,
                skipinitialspace=True,
                keep_default_na=False,
                na_values=_BLANKS,
                dtype=None if separator == "," else str,  # elsewhere 1.850 may mean 1850
            )
    except pd.errors.ParserError as error:
        cause = str(error).rpartition("error: ")[2].strip()
        raise MmkitError(f"{file}: {cause}. Look there for a stray separator or quote.") from error
    return Sheet(file, _tidy(cells, header), separator=separator, header=header)


def _tidy(cells: pd.DataFrame, header: Header) -> pd.DataFrame:
    cells.index = pd.RangeIndex(header.above + 1, header.above + 1 + len(cells))
    names = [*header.names, *[""] * (cells.shape[1] - len(header.names))]
    # Whatever stands left of the first heading is an index that pandas or R wrote.
    start = next(
        (place for place, name in enumerate(names) if name and not name.startswith("Unnamed: ")), 0
    )
    kept = [
        place for place in range(start, len(names)) if names[place] or cells[place].notna().any()
    ]
    if len(kept) < len(names):
        cells = cells[kept]
    cells.columns = pd.Index(distinct(names[place] or f"{UNNAMED}{place + 1}" for place in kept))

    # Blank rows may hold spaces or Markdown's lines, and copied pages and joined files repeat the header.
    filler = [*_RULES, *(heading.strip() for heading in header.cells if header.written)]
    first = cells.iloc[:, 0]
    doubtful = first.isna()
    if first.dtype.kind not in "iuf":
        doubtful |= first.isin([header.cells[start], *filler, "\t", "\xa0"])
    if not doubtful.any():
        return cells
    is_filler = (
        cells[doubtful].map(lambda cell: pd.isna(cell) or str(cell).strip() in filler).all(axis=1)
    )
    return cells.drop(is_filler.index[is_filler])
