"""A page's sentences and tables as HTML. All text is escaped here, before any tag is added.

Templates would take several times as long over an entry's thousands of cells.
"""

from __future__ import annotations

import html
import re
from collections.abc import Container, Hashable

import numpy as np
import pandas as pd
from markupsafe import Markup

from mmkit.report.page import Grid, is_numeric
from mmkit.report.words import LINK, without_full_paths, without_links

LONGEST_UNWRAPPED_CELL = 22  # characters
FAINTEST_SHADE = 0.005
# One hopeless idea would squeeze all other intervals to dots, so it may run off the chart.
WIDEST_SCALE = 4  # times the typical interval's reach
ROOM = 1.1  # beyond the furthest reach
SCALE_OF_NOTHING = 0.01
ENDS = ["low", "difference", "high"]

CODE = r"`(?P<code>[^`]+)`"
KAGGLE_PAGE = r"https://(?P<address>www\.kaggle\.com/competitions/[\w-]+/submissions)"
INLINE = re.compile("|".join([LINK.pattern, CODE, KAGGLE_PAGE]))
TIME = re.compile(rb"<time>.*?</time>")


def sentence(text: str, teams: Container[int]) -> Markup:
    """Words in backticks become code, and the names of these `teams` links."""

    def tagged(found: re.Match[str]) -> str:
        if found["code"]:
            return f"<code>{without_links(found['code'])}</code>"
        if found["address"]:
            return f'<a href="{found[0]}">{found["address"]}</a>'
        return _link(found, teams)

    return Markup(INLINE.sub(tagged, _escaped(text)))


def table(grid: Grid, teams: Container[int]) -> Markup:
    """The grid as a table, in which the names of these `teams` are links."""
    headings = []
    columns = []
    for (name, values), cells in zip(grid.rows.items(), grid.columns, strict=True):
        heading = _escaped(without_links(str(name)))
        if is_numeric(values):
            headings.append(f'<th class="number">{heading}</th>')
            numbers = values.to_numpy(float, na_value=np.nan)
            columns.append(_number_cells(cells, numbers, name in grid.shade, name in grid.bars))
        else:
            headings.append(f"<th>{heading}</th>")
            columns.append([_text_cell(text, teams) for text in cells])
    if grid.intervals is not None:
        scale = _scale_of(grid.intervals)
        headings.insert(1, _axis(scale))
        columns.insert(1, _interval_cells(grid.intervals, scale))

    starts = ["<tr>"] * len(grid.rows)
    if grid.of_teams:
        seeds = grid.rows.reindex(columns=["Seed"]).Seed
        starts = [_team_row(team, pd.notna(seed)) for team, seed in seeds.items()]
    head = f"<tr>{''.join(headings)}</tr>"
    body = "".join(f"{''.join(row)}</tr>\n" for row in zip(starts, *columns, strict=True))
    return Markup(f"<table><thead>{head}</thead><tbody>\n{body}</tbody></table>")


def without_time(content: bytes) -> bytes:
    """A page without the time at which it was made, to tell whether a rerun changed anything."""
    return TIME.sub(b"", content, count=1)


def _escaped(text: str) -> str:
    return html.escape(without_full_paths(text))


def _link(found: re.Match[str], teams: Container[int]) -> str:
    if int(found["team"]) not in teams:
        return found["name"]
    return f'<a href="#team-{found["team"]}">{found["name"]}</a>'


def _team_row(team: Hashable, is_seeded: bool) -> str:
    return f'<tr id="team-{team}" class="seeded">' if is_seeded else f'<tr id="team-{team}">'


def _text_cell(text: str, teams: Container[int]) -> str:
    shown = LINK.sub(lambda found: _link(found, teams), _escaped(text))
    if len(without_links(text)) > LONGEST_UNWRAPPED_CELL:
        return f'<td class="prose">{shown}</td>'
    return f"<td>{shown}</td>"


def _number_cells(texts: list[str], values: np.ndarray, shaded: bool, as_bars: bool) -> list[str]:
    """Each cell holds its value too, by which page.js sorts."""
    largest = np.nanmax(values, initial=0)
    cells = []
    for text, value in zip(texts, values.tolist(), strict=True):
        if not text:
            cells.append("<td></td>")
            continue
        attributes = f'data-value="{value:.6g}"'
        if as_bars:
            attributes += f' class="bar" style="--bar:{value / (largest or 1):.2f}"'
        elif shaded and value >= FAINTEST_SHADE:
            attributes += f' style="--shade:{value:.2f}"'
        cells.append(f"<td {attributes}>{html.escape(text)}</td>")
    return cells


def _scale_of(intervals: pd.DataFrame) -> float:
    """How far the chart reaches on each side of 0."""
    ends = intervals[ENDS].astype(float).replace([np.inf, -np.inf], np.nan)
    reaches = ends.abs().max(axis=1)
    reaches = reaches[reaches > 0]
    if reaches.empty:
        return SCALE_OF_NOTHING
    typical = reaches.quantile(0.5, interpolation="lower")
    furthest = min(reaches.max(), WIDEST_SCALE * typical)
    return float(f"{ROOM * furthest:.2g}")


def _axis(scale: float) -> str:
    end = np.format_float_positional(scale)
    return f'<th class="interval"><span>better<br>-{end}</span> worse<br>+{end}</th>'


def _interval_cells(intervals: pd.DataFrame, scale: float) -> list[str]:
    """Each is a line from low to high with a dot at the difference, and has 0 in its middle."""
    places = (0.5 + intervals[ENDS].astype(float) / (2 * scale)).clip(0, 1)
    cells = []
    for (low, middle, high), verdict in zip(places.to_numpy(), intervals.verdict, strict=True):
        if np.isnan(middle):
            cells.append('<td class="interval"></td>')
            continue
        beyond = {0: " under", 1: " over"}.get(middle, "")
        style = f"--low:{low:.1%};--middle:{middle:.1%};--high:{high:.1%}"
        line = f'<i data-verdict="{html.escape(verdict)}" style="{style}"></i>'
        cells.append(f'<td class="interval{beyond}">{line}</td>')
    return cells
