"""A report as plain parts. terminal.py writes them as text, and html.py draws them.

A `Page` is an answer and a list of `Section`s, and a section is a list of paragraphs, tables and
charts. The terminal gets about a screen of it.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Literal

import pandas as pd
from markupsafe import Markup

from mmkit.data.conventions import Gender
from mmkit.notes import Notes
from mmkit.report.shell import Code
from mmkit.report.words import SCORE, percent

PERCENT_FORMAT = re.compile(r"\.(?P<decimals>\d)%")
OVERVIEW = "Overview"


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
    made : str or None
        For a page that goes with a file: how that was made, in words that can follow the time.
    data : callable or None
        Gives what the scripts of a bracket, a team's season and a game need, by gender.
    """

    title: str
    answer: str
    sections: Sequence[Section]
    notes: Notes = field(default_factory=Notes)
    json: Callable[[], Mapping[str, object]] = dict
    made: str | None = None
    data: Callable[[], Mapping[Gender, object]] | None = None


@dataclass(frozen=True)
class Section:
    """A titled part of a page.

    Attributes
    ----------
    title : str
        It may be empty.
    parts : list
        A string is a paragraph. The terminal shows paragraphs, grids, code and steps.
    detail : bool
        The terminal leaves such a section out.
    folded : bool
        HTML has it last, and shows only its title until it is opened. The terminal leaves it out.
    view : str
        HTML shows one view at a time. The first section's view has the answer too.
    gender : {"men", "women"} or None
        HTML shows one gender's sections at a time.
    """

    title: str
    parts: Sequence[Part]
    detail: bool = False
    folded: bool = False
    view: str = OVERVIEW
    gender: Gender | None = None


def as_detail(sections: Sequence[Section]) -> list[Section]:
    """The sections, which the terminal leaves out."""
    return [replace(section, detail=True) for section in sections]


@dataclass(frozen=True)
class Grid:
    """A table. To add a column, add it to `rows`: the terminal and HTML show all that is there.

    Attributes
    ----------
    rows : DataFrame
        Its columns' names are the headings. Its index is not shown.
    formats : dict of str to str
        Format specifications by heading, such as ".1%". Other floats are written as scores are.
    shade, bars : list of str
        The headings of columns from 0 to 1 that HTML draws as a heatmap, and as bars.
    brief : int or None
        How many rows the terminal shows, if not all. With 0 it leaves the table out.
    of_teams : bool
        It is the page's table of teams, by TeamID. Links lead to its rows, and its search knows
        the teams' other names.
    intervals : DataFrame or None
        For each row a difference, low, high and verdict, which HTML draws after the first column.
    """

    rows: pd.DataFrame
    formats: Mapping[str, str] = field(default_factory=dict)
    shade: Sequence[str] = ()
    bars: Sequence[str] = ()
    brief: int | None = None
    of_teams: bool = False
    intervals: pd.DataFrame | None = None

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
        For each label in the legend, its x values and its y values. Points may have dates for x.
    style : {"lines", "points", "boxes"}
        "boxes" draws the spread of y at each x.
    """

    x: str
    y: str
    series: Mapping[str, tuple[Sequence[Any], Sequence[float]]]
    style: Literal["lines", "points", "boxes"] = "lines"


@dataclass(frozen=True)
class Steps:
    """Numbered things to do. Each is a sentence, and then any commands."""

    steps: Sequence[Sequence[str | Code]]


@dataclass(frozen=True)
class Tiles:
    """Verdicts at a glance, which only HTML shows: each thing's name, with its verdict."""

    verdicts: Mapping[str, str]


@dataclass(frozen=True)
class Drawing:
    """A bracket, which only HTML shows. `draw` renders a template, which escapes its text."""

    draw: Callable[[], Markup]


@dataclass(frozen=True)
class Explorer:
    """What a script draws from the page's `data`: any team's "season", or any two teams' "game"."""

    name: Literal["season", "game"]


Part = str | Code | Grid | Chart | Steps | Tiles | Drawing | Explorer


def is_numeric(values: pd.Series[Any]) -> bool:
    """Whether a grid's column is of numbers, which are aligned on the right."""
    return values.dtype.kind in "iuf"


def _cell_writer(specification: str | None) -> Callable[[Any], str]:
    """How to write a column's values. It is chosen once, since a page has thousands of cells."""
    if not specification:
        return lambda value: format(value, f"z{SCORE}" if isinstance(value, float) else "")
    if percentage := PERCENT_FORMAT.fullmatch(specification):
        return partial(percent, decimals=int(percentage["decimals"]))
    # A column of text may share its heading with one of numbers, as a team may be called anything.
    return lambda value: value if isinstance(value, str) else format(value, specification)


def _missing(value: Any) -> bool:
    # Only NaN and NaT differ from themselves. `pd.isna` takes longer, and looks inside lists.
    return bool(value is None or value is pd.NA or value != value)
