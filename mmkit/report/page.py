"""A report as plain parts, which the terminal and HTML each draw in their own way."""

from __future__ import annotations

import os
import re
import shlex
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePath
from typing import Any, Literal

import pandas as pd
from markupsafe import Markup

from mmkit.notes import Notes

HALF_PAGE = 72  # characters
METRIC_NAMES = {"log_loss": "log loss", "brier": "Brier score"}
ROUNDING = 1e-12  # a sum of chances that is certain may fall this far short of 1


def percent(chance: float, decimals: int = 1) -> str:
    """0% and 100% stand only for what is certain."""
    step = 0.01 / 10**decimals
    if 0 < chance <= step / 2:
        return f"<{step:.{decimals}%}"
    if 1 - step / 2 <= chance < 1 - ROUNDING:
        return f">{1 - step:.{decimals}%}"
    return f"{chance:z.{decimals}%}"


def in_words(items: Sequence[str]) -> str:
    """Such as "Duke, Houston and Florida"."""
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else "".join(items)


def counted(number: int, thing: str) -> str:
    return f"1 {thing}" if number == 1 else f"{number:,} {thing}s"


def short_names(paths: Sequence[str]) -> list[str]:
    """Without the folders that all of them share."""
    shared = os.path.commonprefix([path.split("/")[:-1] for path in paths])  # noqa: RUF071
    return ["/".join(path.split("/")[len(shared) :]) for path in paths]


@dataclass(frozen=True)
class Grid:
    """`formats` gives format specifications (".1%") by column; other floats get four decimals."""

    rows: pd.DataFrame
    formats: Mapping[str, str] = field(default_factory=dict)
    shade: Sequence[str] = ()
    """Columns of values from 0 to 1, which HTML draws as a heatmap."""

    @cached_property
    def columns(self) -> list[list[str]]:
        """The cells as text."""
        return [
            list(self._column(str(name), values.tolist())) for name, values in self.rows.items()
        ]

    def _column(self, name: str, values: list[Any]) -> Iterator[str]:
        stated = self.formats.get(name)
        chance = re.fullmatch(r"\.(\d)%", stated or "")
        for value in values:
            if value is None or value is pd.NA or value != value:
                yield ""
            elif chance:
                yield percent(value, int(chance[1]))
            else:
                yield format(value, stated or ("z.4f" if isinstance(value, float) else ""))

    @property
    def width(self) -> int:
        """In characters, with headings wrapped."""
        longest_words = (max(str(column).split() or [""], key=len) for column in self.rows)
        return sum(
            max(map(len, [word, *cells])) + 3
            for word, cells in zip(longest_words, self.columns, strict=True)
        )

    @property
    def numeric(self) -> list[bool]:
        return [dtype.kind in "iuf" for dtype in self.rows.dtypes]


@dataclass(frozen=True)
class Chart:
    """`series` maps a label to its x and y values. "boxes" draws the spread of y at each x."""

    x: str
    y: str
    series: Mapping[str, tuple[Sequence[float], Sequence[float]]]
    style: Literal["lines", "points", "boxes"] = "lines"


@dataclass(frozen=True)
class Drawing:
    """Ready-made HTML, from a template that escapes its text."""

    draw: Callable[[], Markup]


@dataclass(frozen=True)
class Lookup:
    """A reader picks two `teams`. The tables, by row and column team, hold all that can be shown."""

    teams: Sequence[str]
    chances: Sequence[Sequence[str]]
    rounds: Sequence[Sequence[int]]
    round_names: Sequence[str]


@dataclass(frozen=True)
class Section:
    """Strings are paragraphs. The terminal shows only those and tables, and no section marked `detail`."""

    title: str
    parts: Sequence[str | Grid | Chart | Drawing | Lookup]
    detail: bool = False

    @property
    def drawn(self) -> bool:
        return any(isinstance(part, Drawing) for part in self.parts)

    @property
    def wide(self) -> bool:
        """Whether it needs the whole page, and not half of it."""
        return self.drawn or any(
            isinstance(part, Grid) and part.width > HALF_PAGE for part in self.parts
        )


@dataclass(frozen=True)
class Page:
    title: str
    answer: str
    """The main result, in a sentence or two. It comes first. Indented lines add to the one above."""
    sections: Sequence[Section]
    notes: Notes = field(default_factory=Notes)
    json: Callable[[], Mapping[str, object]] = dict
    """Gives what `--json` prints in place of the page."""


def printable(text: object) -> str:
    """Names come from users' files, and must not steer the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", str(text))


def to_text(page: Page) -> str:
    blocks = [page.title, page.answer]
    for section in page.sections:
        shown = [part for part in section.parts if isinstance(part, str | Grid)]
        if shown and not section.detail:
            parts = [part if isinstance(part, str) else _table(part) for part in shown]
            blocks.append("\n".join([section.title, *parts]).lstrip("\n"))
    return printable("\n\n".join(blocks))


def _table(table: Grid) -> str:
    """By hand, since rich would slow short commands too much: see benchmarks/libraries.py."""
    columns = []
    for heading, cells, numeric in zip(table.rows, table.columns, table.numeric, strict=True):
        texts = [" ".join(text.split()) for text in (str(heading), *cells)]
        width = max(map(len, texts))
        texts.insert(1, "-" * width)
        columns.append([text.rjust(width) if numeric else text.ljust(width) for text in texts])
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))


_BARE = re.compile(r"[\w./:-]+")
_LIVE_IN_DOUBLE_QUOTES = re.compile(r'["$`%!\n\u201c-\u201e]|\\\\|\\$')


def command_line(*arguments: object) -> str:
    """One line that sh, cmd.exe and PowerShell all read alike, if there is one; else this system's own."""
    words = [_word(argument) for argument in arguments]
    if not any(map(_LIVE_IN_DOUBLE_QUOTES.search, words)):
        return " ".join(word if _BARE.fullmatch(word) else f'"{word}"' for word in words)
    if sys.platform != "win32":
        return shlex.join(words)
    cmd = re.sub(r'[()%!^"<>&|]', r"^\g<0>", subprocess.list2cmdline(words))
    return f"In cmd.exe: {cmd}\nIn PowerShell: {' '.join(map(_for_powershell, words))}"


def _word(argument: object) -> str:
    if not isinstance(argument, PurePath):
        return str(argument)
    path = argument.as_posix()
    return f"./{path}" if path.startswith("-") else path


def _for_powershell(word: str) -> str:
    doubled = re.sub(r"['\u2018-\u201b]", r"\g<0>\g<0>", word)
    return word if _BARE.fullmatch(word) else f"'{doubled}'"
