"""Which row of a table is its header, and which column is which.

A heading is what the file calls a column, and a name is what the code does.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median_high

from mmkit.errors import MmkitError, some
from mmkit.notes import notice

Row = list[str]
Spellings = Mapping[str, Collection[str]]  # our name for a column, and other headings that mean it

UNNAMED = "unnamed "  # with its number, the name of a column that has no heading
ROWS_TO_COMPARE = 5  # below a row that may be a header

_BETWEEN_CAMEL_WORDS = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_PUNCTUATION = re.compile(r"[\W_]+")
_NUMBER = re.compile(r"\s*[-+\u2212]?[\d.,]*\d%?\s*")
_COLUMN_NUMBER = re.compile(r"[1-9][0-9]{0,2}")


@dataclass(frozen=True)
class Header:
    """Where a table's data starts, and what its columns are called.

    Attributes
    ----------
    above : int
        The number of rows above the data.
    cells : list of str
        The header as it is written, or the first row of a table without one.
    names : list of str
        Each column's name: ours, or else its heading.
    written : bool
        False if the table has no header row.
    given : collection of str
        The names of the columns that the user pointed out, as in "@Team=home".
    """

    above: int
    cells: Row
    names: list[str]
    written: bool = True
    given: Collection[str] = ()


@dataclass(frozen=True)
class HeaderSearch:
    """Looks among a file's first rows for the columns that `read_sheet` was asked for."""

    file: str
    required: Spellings
    optional: Spellings
    headerless: Sequence[str]
    columns: str  # what the user wrote after the path, such as "@Team=home"

    @cached_property
    def sought(self) -> set[str]:
        """Every plain heading that would be read."""
        spellings = {spelling for own in self._spellings.values() for spelling in own}
        return spellings | set(map(plain, self._given.values()))

    def by_headings(self, rows: Iterable[Row]) -> Header | None:
        """The first row that has every needed heading."""
        if all(_COLUMN_NUMBER.fullmatch(self._given.get(name, "")) for name in self._needed):
            return None  # any row that is wide enough would do
        for number, row in enumerate(rows, 1):
            if not self._lacking(row):
                return Header(number, row, self._names(row), given=self._given)
        return None

    def by_position(self, rows: list[Row]) -> Header | None:
        """The start of a table whose columns are known by the user's numbers or by `headerless`."""
        start = _table_start(rows)
        filled = [row for row in rows[start:] if _filled(row)]
        if not filled:
            return None
        first, *below = filled[: 1 + ROWS_TO_COMPARE]
        if not self._needed:
            return Header(start + 1, first, self._names(first))

        known = {spelling for spellings in self._spellings.values() for spelling in spellings}
        has_known_heading = any(plain(cell) in known for cell in first)
        has_numbers = _numbers(first) > 0
        numbers_below = max(map(_numbers, below), default=0)

        if self._given:
            if self._lacking(first):
                return None
            if not has_numbers and (has_known_heading or numbers_below > 0):
                notice(f"{self.file}: row {start + 1} is taken for a header ({some(first, 3)}).")
                return Header(start + 1, first, self._names(first), given=self._given)
            names = self._names([""] * len(first))
            return Header(start, first, names, written=False, given=self._given)

        width = max(map(_filled, [first, *below]))
        # A single number below may be a team's ID, where the first row has a team's name.
        looks_like_a_header = has_known_heading or (not has_numbers and numbers_below > 1)
        if width == len(self.headerless) and not looks_like_a_header:
            return Header(start, first, list(self.headerless), written=False)
        return None

    def failure(self, tables: Iterable[list[Row]]) -> MmkitError:
        """Why there is no header in any of these ways to read the file."""

        def distance(row: Row) -> tuple[int, int]:
            return len(self._lacking(row)), -_filled(row)

        row = min([[], *map(self._nearest, tables)], key=distance)
        if not _filled(row):
            required = ", ".join(self.required)
            return MmkitError(f"{self.file} is empty. It needs the columns {required}.")

        lacking = self._lacking(row)
        if wrong := [f"'{self._given[name]}'" for name in lacking if name in self._given]:
            return MmkitError(
                f"{self.file} has no column {' or '.join(wrong)}. Found {some(row, 30)}."
            )
        return missing_columns(self.file, lacking, row)

    @cached_property
    def _spellings(self) -> dict[str, list[str]]:
        """The plain headings that mean each name, best first."""
        asked = {**self.required, **self.optional}
        return {name: list(map(plain, [name, *others])) for name, others in asked.items()}

    @cached_property
    def _given(self) -> dict[str, str]:
        """The heading or column number that the user gave for each name, ours or a new one."""
        ours = {plain(name): name for name in self._spellings}
        for name, spellings in self._spellings.items():
            for spelling in spellings:
                ours.setdefault(spelling, name)

        given = {}
        _, *pairs = self.columns.split("@")
        for pair in pairs:
            name, heading = pair.split("=", 1)
            given[ours.get(plain(name), name.strip())] = heading.strip()
        if len({heading.lower() for heading in given.values()}) < len(pairs):
            raise MmkitError(f"{self.file}{self.columns} uses a name or a column twice.")
        return given

    @cached_property
    def _needed(self) -> list[str]:
        return list(dict.fromkeys([*self.required, *self._given]))

    def _nearest(self, rows: list[Row]) -> Row:
        """The row most like the header. The table's first comes before a title, on a tie."""
        if not rows:
            return []
        first = rows[_table_start(rows)]
        return min([first, *rows], key=lambda row: len(self._lacking(row)))

    def _lacking(self, row: Row) -> list[str]:
        places = self._places(row)
        return [name for name in self._needed if not places[name]]

    def _places(self, row: Row) -> dict[str, list[int]]:
        """Where each column stands: as the user says, or else under its best spelling."""
        places = {name: _places_of(heading, row) for name, heading in self._given.items()}
        taken = {place for own in places.values() for place in own}
        free = ["" if place in taken else plain(cell) for place, cell in enumerate(row)]

        for name, spellings in self._spellings.items():
            if name not in places:
                best = next((spelling for spelling in spellings if spelling in free), None)
                places[name] = [place for place, heading in enumerate(free) if heading == best]
                free = ["" if heading == best else heading for heading in free]
        return places

    def _names(self, row: Row) -> list[str]:
        """The name of each column under a header."""
        given = set(map(plain, self._given))
        headings = [" ".join(cell.split()) for cell in row]
        # A heading gives way to the column that the user has given its name.
        names = [f"{heading}_2" if plain(heading) in given else heading for heading in headings]

        for name, places in self._places(row).items():
            if not places:
                continue
            first = places[0]
            names[first] = name
            if len(places) > 1:
                repeated = f"{self.file} has {len(places)} columns called {row[first].strip()}"
                if name in self._needed:
                    remedy = f"Keep one, or give its number: FILE@{name}={first + 1}."
                    raise MmkitError(f"{repeated}. {remedy}")
                notice(f"{repeated}; the first is used.")
        return names


def plain(text: object) -> str:
    """A heading without case, spaces or punctuation."""
    return _PUNCTUATION.sub("", str(text)).lower()


def spaced(text: str) -> str:
    """With words that run together parted, so that "NCAAMensOdds" is "NCAA Mens Odds"."""
    return _BETWEEN_CAMEL_WORDS.sub(" ", text)


def distinct(names: Iterable[str]) -> list[str]:
    """The names, with `_2`, `_3` and so on after repeats."""
    seen: Counter[str] = Counter()
    numbered = []
    for name in names:
        seen[name] += 1
        numbered.append(name if seen[name] == 1 else f"{name}_{seen[name]}")
    return numbered


def missing_columns(
    file: str, needed: Sequence[str], header: Row, any_one: bool = False
) -> MmkitError:
    """The error for a table that needs all of some columns, or `any_one` of them."""
    headings = enumerate(map(str.strip, header), 1)
    found = [f"{number} {heading[:30]!r}" for number, heading in headings if heading]
    names = (" or " if any_one else " and ").join(needed)
    shown = needed[:1] if any_one else needed
    example = "".join(f"@{name}=HEADING" for name in shown)
    return MmkitError(
        f"{file} has no column for {names}. Found the headings {some(found, 30)}. Rename them, or "
        f"say which is which after the file's name: FILE{example}. In place of a heading you can "
        "give its number, as you must if the file has no header row."
    )


def _places_of(heading: str, row: Row) -> list[int]:
    """The columns that the user means by a number, by an exact heading or else by a plain one."""
    if _COLUMN_NUMBER.fullmatch(heading):
        number = int(heading)
        return [number - 1] if number <= len(row) else []

    exact = [place for place, cell in enumerate(row) if cell.strip() == heading]
    if exact or not plain(heading):
        return exact
    return [place for place, cell in enumerate(row) if plain(cell) == plain(heading)]


def _table_start(rows: list[Row]) -> int:
    """The first row that is no title, which has at most half as many cells as a usual row."""
    widths = list(map(_filled, rows))
    if not any(widths):
        return 0
    usual = median_high(width for width in widths if width)
    return next(place for place, width in enumerate(widths) if width > usual / 2)


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _numbers(row: Row) -> int:
    return sum(bool(_NUMBER.fullmatch(cell)) for cell in row)
