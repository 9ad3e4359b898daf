"""Which row of a table is its header, and which column is which."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from mmkit.errors import MmkitError, some
from mmkit.notes import notice

UNNAMED = "unnamed "
Row = list[str]
Spellings = Mapping[str, Collection[str]]
"""Our name for a column, and the other headings that mean it."""
BETWEEN_CAMEL_WORDS = r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])"
_PUNCTUATION = re.compile(r"[\W_]+")
_NUMBER = re.compile(r"\s*[-+\u2212]?[\d.,]*\d%?\s*")
_POSITION = re.compile(r"[1-9][0-9]{0,2}")


def plain(text: object) -> str:
    """A heading without case, spaces or punctuation."""
    return _PUNCTUATION.sub("", str(text)).lower()


def distinct(names: Iterable[str]) -> list[str]:
    seen: Counter[str] = Counter()
    numbered = []
    for name in names:
        seen[name] += 1
        numbered.append(name if seen[name] == 1 else f"{name}_{seen[name]}")
    return numbered


def missing_columns(
    file: str, needed: Sequence[str], found: Sequence[str], word: str = "and"
) -> MmkitError:
    listed = some(
        (f"{n} {cell.strip()[:30]!r}" for n, cell in enumerate(found, 1) if cell.strip()), 30
    )
    example = "".join(f"@{name}=HEADING" for name in (needed if word == "and" else needed[:1]))
    return MmkitError(
        f"{file} has no column for {f' {word} '.join(needed)}. Found the headings {listed}. Rename them, or "
        f"say which is which after the file's name: FILE{example}. In place of a heading you can give its "
        "number, as you must if the file has no header row."
    )


@dataclass(frozen=True)
class Header:
    above: int
    """The number of rows above the data."""
    cells: Row
    """The header as it is written, or the first row of a table without one."""
    names: list[str]
    written: bool = True


@dataclass(frozen=True)
class Wanted:
    """The columns that a reader asks for, and what the user has said of them after the file's name."""

    file: str
    required: Spellings
    optional: Spellings
    headerless: Sequence[str]
    columns: str

    @cached_property
    def spellings(self) -> dict[str, list[str]]:
        known = {**self.required, **self.optional}
        return {name: [plain(spelt) for spelt in [name, *others]] for name, others in known.items()}

    @cached_property
    def given(self) -> dict[str, str]:
        """Our name, or a new one, for each heading or column number that the user gave."""
        ours = {
            spelt: name
            for name, spellings in reversed(self.spellings.items())
            for spelt in spellings
        }
        ours |= {plain(name): name for name in self.spellings}
        pairs = [pair.split("=", 1) for pair in self.columns.split("@")[1:]]
        given = {ours.get(plain(name), name.strip()): heading.strip() for name, heading in pairs}
        if len({heading.lower() for heading in given.values()}) < len(pairs):
            raise MmkitError(f"{self.file}{self.columns} uses a name or a column twice.")
        return given

    def named_header(self, rows: Iterable[Row]) -> Header | None:
        """The first row that has every needed heading."""
        if all(_POSITION.fullmatch(self.given.get(name, "")) for name in self._needed):
            return None
        for number, row in enumerate(rows, 1):
            if not self._lacking(row):
                return Header(number, row, self._names(row))
        return None

    def numbered_header(self, rows: list[Row]) -> Header | None:
        """The start of a table whose columns are known by number, from the user or the `headerless` layout."""
        start = _first_full(rows)
        first, *below = [row for row in rows[start:] if _filled(row)] or [[]]
        known = any(
            plain(cell) in spellings for cell in first for spellings in self.spellings.values()
        )
        numbers, numbers_below = _numbers(first), max(map(_numbers, below[:5]), default=0)
        if not self._needed and first:
            return Header(start + 1, first, self._names(first))
        if self.given and not self._lacking(first):
            if numbers == 0 and (known or numbers_below):
                notice(f"{self.file}: row {start + 1} is taken for a header ({some(first, 3)}).")
                return Header(start + 1, first, self._names(first))
            return Header(start, first, self._names([""] * len(first)), written=False)
        fits = not self.given and 0 < len(self.headerless) == max(map(_filled, [first, *below[:5]]))
        if fits and not known and (numbers or numbers_below < 2):
            return Header(start, first, list(self.headerless), written=False)
        return None

    def nearest(self, rows: list[Row]) -> Row:
        """The row most like the header that was not found."""
        full = rows[_first_full(rows) :][:1]
        return min([*full, *rows], key=lambda row: len(self._lacking(row)), default=[])

    def error(self, tables: Iterable[list[Row]]) -> MmkitError:
        """Why none of these ways to read the file has a header."""
        row = min(
            map(self.nearest, tables), key=lambda row: (len(self._lacking(row)), -_filled(row))
        )
        if not _filled(row):
            return MmkitError(
                f"{self.file} is empty. It needs the columns {', '.join(self.required)}."
            )
        lacking = self._lacking(row)
        if wrong := [f"'{self.given[name]}'" for name in lacking if name in self.given]:
            return MmkitError(
                f"{self.file} has no column {' or '.join(wrong)}. Found {some(row, 30)}."
            )
        return missing_columns(self.file, lacking, row)

    @cached_property
    def _needed(self) -> list[str]:
        return list({**self.required, **self.given})

    def _lacking(self, row: Row) -> list[str]:
        places = self._places(row)
        return [name for name in self._needed if not places[name]]

    def _places(self, row: Row) -> dict[str, list[int]]:
        """Where each column stands: as the user says, or else under its best spelling."""
        keys, places = [plain(cell) for cell in row], {}
        for name, heading in self.given.items():
            if _POSITION.fullmatch(heading):
                places[name] = [int(heading) - 1] if int(heading) <= len(row) else []
            else:
                exact = [place for place, cell in enumerate(row) if cell.strip() == heading]
                places[name] = exact or [
                    p for p, key in enumerate(keys) if key and key == plain(heading)
                ]
        taken = {place for own in places.values() for place in own}
        keys = ["" if place in taken else key for place, key in enumerate(keys)]
        for name, spellings in self.spellings.items():
            best = next((spelt for spelt in spellings if spelt in keys), None)
            places.setdefault(name, [place for place, key in enumerate(keys) if key == best])
        return places

    def _names(self, row: Row) -> list[str]:
        names = [" ".join(cell.split()) for cell in row]
        # A heading gives way to the column that the user has given its name.
        names = [f"{name}_2" if plain(name) in map(plain, self.given) else name for name in names]
        for name, places in self._places(row).items():
            if len(places) > 1:
                twice = f"{self.file} has {len(places)} columns called {row[places[0]].strip()}"
                if name in self._needed:
                    raise MmkitError(
                        f"{twice}. Keep one, or give its number: FILE@{name}={places[0] + 1}."
                    )
                notice(f"{twice}; the first is used.")
            if places:
                names[places[0]] = name
        return names


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _numbers(row: Row) -> int:
    return sum(bool(_NUMBER.fullmatch(cell)) for cell in row)


def _first_full(rows: list[Row]) -> int:
    """Where the table starts: a title has one cell, or at most half as many as the rows below it."""
    widths = sorted(filter(None, map(_filled, rows))) or [0]
    return next((n for n, row in enumerate(rows) if _filled(row) > widths[len(widths) // 2] / 2), 0)
