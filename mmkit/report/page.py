"""A report as plain parts, and how those are written as text. html.py draws the same parts.

A `Page` is an answer and a list of `Section`s, and a section is a list of paragraphs, tables and
charts. Pages share the wording here, so that a chance, a list or a command reads alike in them all.
"""

from __future__ import annotations

import os
import re
import shlex
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import PurePath
from typing import Any, Literal

import pandas as pd
from markupsafe import Markup

from mmkit.notes import Notes

METRIC_NAMES = {"log_loss": "log loss", "brier": "Brier score"}
ROUNDING = 1e-12  # a sum of chances that is certain may fall this far short of 1

PERCENT_FORMAT = re.compile(r"\.(?P<decimals>\d)%")
CONTROL_CHARACTERS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")  # but for the line feed

# What sh, cmd.exe and PowerShell make of a word. PowerShell takes curly quotes for straight ones.
NEEDS_NO_QUOTES = re.compile(r"[\w./:-]+")
SPECIAL_IN_DOUBLE_QUOTES = re.compile(r'["$`%!\n\u201c-\u201e]|\\\\|\\$')
SPECIAL_IN_CMD = re.compile(r'[()%!^"<>&|]')
POWERSHELL_SINGLE_QUOTES = re.compile(r"['\u2018-\u201b]")


@dataclass(frozen=True)
class Page:
    """All that a command has to say.

    Attributes
    ----------
    title : str
        What the page is about.
    answer : str
        The main result, in a sentence or two. It comes first. Indented lines add to the one above.
    sections : list of Section
        What lies behind the answer.
    notes : Notes
        The result's notices and warnings.
    json : callable
        Gives what `--json` prints in place of the page.
    """

    title: str
    answer: str
    sections: Sequence[Section]
    notes: Notes = field(default_factory=Notes)
    json: Callable[[], Mapping[str, object]] = dict


@dataclass(frozen=True)
class Section:
    """A titled part of a page.

    Attributes
    ----------
    title : str
        It may be empty.
    parts : list of str, Grid, Chart, Drawing or Lookup
        A string is a paragraph. The terminal shows only paragraphs and grids.
    detail : bool
        The terminal leaves such a section out, and a notebook folds it away.
    """

    title: str
    parts: Sequence[str | Grid | Chart | Drawing | Lookup]
    detail: bool = False


@dataclass(frozen=True)
class Grid:
    """A table. To add a column, add it to `rows`: the terminal and HTML show all that is there.

    Attributes
    ----------
    rows : DataFrame
        Its columns' names are the headings. Its index is not shown.
    formats : dict of str to str
        Format specifications by heading, such as ".1%". Other floats get four decimals.
    shade : list of str
        The headings of columns from 0 to 1 that HTML draws as a heatmap.
    """

    rows: pd.DataFrame
    formats: Mapping[str, str] = field(default_factory=dict)
    shade: Sequence[str] = ()

    @cached_property
    def columns(self) -> list[list[str]]:
        """Each column's cells, as text."""
        columns = []
        for heading, values in self.rows.items():
            write = _cell_writer(self.formats.get(str(heading)))
            columns.append(["" if _missing(value) else write(value) for value in values.tolist()])
        return columns


@dataclass(frozen=True)
class Chart:
    """A chart, which only HTML shows.

    Attributes
    ----------
    x, y : str
        The labels of the axes.
    series : dict of str to tuple
        For each label in the legend, its x values and its y values.
    style : {"lines", "points", "boxes"}
        "boxes" draws the spread of y at each x.
    """

    x: str
    y: str
    series: Mapping[str, tuple[Sequence[float], Sequence[float]]]
    style: Literal["lines", "points", "boxes"] = "lines"


@dataclass(frozen=True)
class Drawing:
    """Ready-made HTML, such as a bracket. `draw` renders a template, which escapes its text."""

    draw: Callable[[], Markup]


@dataclass(frozen=True)
class Lookup:
    """Two menus, in which a reader picks any two teams to see their game. Only HTML shows it.

    Attributes
    ----------
    teams : list of str
        Their names.
    chances : list of list of str
        The chance that the row's team beats the column's, as it is to be shown.
    rounds : list of list of int
        The round in which the two would meet.
    round_names : list of str
        By the rounds' numbers.
    out : list of int
        The positions of the teams that have lost.
    """

    teams: Sequence[str]
    chances: Sequence[Sequence[str]]
    rounds: Sequence[Sequence[int]]
    round_names: Sequence[str]
    out: Sequence[int]


def to_text(page: Page) -> str:
    """The page as the terminal shows it."""
    blocks = [page.title, page.answer]
    for section in page.sections:
        shown = [part for part in section.parts if isinstance(part, str | Grid)]
        if section.detail or not shown:
            continue
        lines = [section.title] if section.title else []
        lines += [part if isinstance(part, str) else _table(part) for part in shown]
        blocks.append("\n".join(lines))
    return printable("\n\n".join(blocks))


def printable(text: object) -> str:
    """Names come from users' files, and must not steer the terminal."""
    return CONTROL_CHARACTERS.sub(" ", str(text))


def is_numeric(values: pd.Series[Any]) -> bool:
    """Whether a grid's column is of numbers, which are aligned on the right."""
    return values.dtype.kind in "iuf"


def percent(chance: float, decimals: int = 1) -> str:
    """A chance as a percentage. 0% and 100% stand only for what is certain."""
    step = 0.01 / 10**decimals  # the least that can be written
    if 0 < chance <= step / 2:
        return f"<{step:.{decimals}%}"
    if 1 - step / 2 <= chance < 1 - ROUNDING:
        return f">{1 - step:.{decimals}%}"
    return f"{chance:z.{decimals}%}"


def in_words(items: Sequence[str]) -> str:
    """Such as "Duke, Houston and Florida"."""
    if len(items) < 2:
        return "".join(items)
    return f"{', '.join(items[:-1])} and {items[-1]}"


def counted(number: int, thing: str) -> str:
    """Such as "1 game" or "2,278 games"."""
    return f"1 {thing}" if number == 1 else f"{number:,} {thing}s"


def short_names(paths: Sequence[str]) -> list[str]:
    """Paths without the folders that all of them share."""
    split_paths = [path.split("/") for path in paths]
    folders = [parts[:-1] for parts in split_paths]
    shared = len(os.path.commonprefix(folders))  # noqa: RUF071 (these are lists, not strings)
    return ["/".join(parts[shared:]) for parts in split_paths]


def command_line(*arguments: object) -> str:
    """A command for the reader to paste into a shell.

    It is one line that sh, cmd.exe and PowerShell all read alike, if there is such a line.
    Otherwise it is for this system's shells.
    """
    words = [_shell_word(argument) for argument in arguments]
    if not any(SPECIAL_IN_DOUBLE_QUOTES.search(word) for word in words):
        return " ".join(word if NEEDS_NO_QUOTES.fullmatch(word) else f'"{word}"' for word in words)
    if sys.platform != "win32":
        return shlex.join(words)

    for_cmd = SPECIAL_IN_CMD.sub(r"^\g<0>", subprocess.list2cmdline(words))
    for_powershell = " ".join(_quoted_for_powershell(word) for word in words)
    return f"In cmd.exe: {for_cmd}\nIn PowerShell: {for_powershell}"


def _table(grid: Grid) -> str:
    """By hand, since rich would slow short commands too much: see benchmarks/libraries.py."""
    columns = []
    for (heading, values), cells in zip(grid.rows.items(), grid.columns, strict=True):
        top, *body = [" ".join(text.split()) for text in (str(heading), *cells)]
        width = max(len(text) for text in (top, *body))
        align = str.rjust if is_numeric(values) else str.ljust
        columns.append([align(text, width) for text in (top, "-" * width, *body)])
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))


def _cell_writer(specification: str | None) -> Callable[[Any], str]:
    """How to write a column's values. It is chosen once, since a page has thousands of cells."""
    if not specification:
        return lambda value: format(value, "z.4f" if isinstance(value, float) else "")
    if percentage := PERCENT_FORMAT.fullmatch(specification):
        return partial(percent, decimals=int(percentage["decimals"]))
    return lambda value: format(value, specification)


def _missing(value: Any) -> bool:
    # Only NaN and NaT differ from themselves. `pd.isna` takes longer, and looks inside lists.
    return bool(value is None or value is pd.NA or value != value)


def _shell_word(argument: object) -> str:
    """Every shell takes a path with forward slashes. One must not look like an option."""
    if not isinstance(argument, PurePath):
        return str(argument)
    path = argument.as_posix()
    return f"./{path}" if path.startswith("-") else path


def _quoted_for_powershell(word: str) -> str:
    if NEEDS_NO_QUOTES.fullmatch(word):
        return word
    quotes_doubled = POWERSHELL_SINGLE_QUOTES.sub(r"\g<0>\g<0>", word)
    return f"'{quotes_doubled}'"
