"""Write a page as text: its answer, and those sections that fit in about a screen."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from mmkit.notes import Notes
from mmkit.report.page import Grid, Page, Part, Section, Steps, is_numeric
from mmkit.report.shell import Code
from mmkit.report.words import without_links

CONTROL_CHARACTERS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")  # but for the line feed
WIDEST_CELL = 200  # characters


def to_text(page: Page) -> str:
    """The page as the terminal shows it."""
    blocks = [page.title, page.answer]
    for section in filter(_is_shown, page.sections):
        lines = [line for part in section.parts for line in _lines(part)]
        if lines:
            blocks.append("\n".join([section.title, *lines] if section.title else lines))
    return printable(without_links("\n\n".join(blocks)))


def notices_to_print(notes: Notes, title: str) -> list[str]:
    """Routine ones are left to the HTML."""
    left_out = [title, *notes.routine]
    return [printable(text) for text in notes.notices if text not in left_out]


def has_more(page: Page) -> bool:
    """Whether the HTML has sections that the terminal leaves out."""
    return not all(map(_is_shown, page.sections))


def printable(text: object) -> str:
    """Names come from users' files, and must not steer the terminal."""
    return CONTROL_CHARACTERS.sub(" ", str(text))


def _is_shown(section: Section) -> bool:
    return not (section.detail or section.folded)


def _lines(part: Part) -> Iterator[str]:
    if isinstance(part, str | Code):
        yield str(part)
    elif isinstance(part, Steps):
        for number, (sentence, *commands) in enumerate(part.steps, 1):
            yield f"{number}. {sentence}"
            yield from map(str, commands)
    elif isinstance(part, Grid) and part.brief != 0:
        shown = part.rows[: part.brief]
        yield _table(replace(part, rows=shown))
        if len(shown) < len(part.rows):
            yield f"... and {len(part.rows) - len(shown):,} more"


def _table(grid: Grid) -> str:
    """By hand, since rich would slow short commands too much: see benchmarks/libraries.py."""
    columns = []
    for (heading, values), cells in zip(grid.rows.items(), grid.columns, strict=True):
        top, *body = [_on_one_line(text) for text in (str(heading), *cells)]
        width = max(len(text) for text in (top, *body))
        align = str.rjust if is_numeric(values) else str.ljust
        columns.append([align(text, width) for text in (top, "-" * width, *body)])
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))


def _on_one_line(text: str) -> str:
    line = " ".join(without_links(text).split())
    return line if len(line) <= WIDEST_CELL else line[: WIDEST_CELL - 3] + "..."
