"""Draw a page as one HTML file with nothing to fetch, or as a notebook's output.

templates/page.html lays the page out. It reads without its scripts, which then let the reader move
between views, and draw from the page's `data` what would be too much to write out.
"""

from __future__ import annotations

import base64
import functools
import hashlib
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import jinja2
import msgspec
from markupsafe import Markup

from mmkit import __version__, storage
from mmkit.errors import MmkitError
from mmkit.report import charts, markup
from mmkit.report.page import OVERVIEW, Drawing, Explorer, Grid, Page, Section, Tiles
from mmkit.report.words import without_full_paths, without_links

TEMPLATES = Path(__file__).with_name("templates")
EXPLORING_SCRIPTS = ["leagues.js", "bracket.js", "season.js", "game.js"]

# In characters.
HALF_PAGE = 62
COLUMN_PADDING = 3
SAMPLE_ROWS = 50  # enough to tell how wide a table is


@dataclass(frozen=True)
class _View:
    """The sections that are on the screen together."""

    name: str
    sections: list[Section]

    @property
    def id(self) -> str:
        return self.name.lower().replace(" ", "-")

    @property
    def explorer(self) -> str | None:
        """The name of its `Explorer`, if a script draws it."""
        first = self.sections[0].parts[0] if self.sections else None
        return first.name if isinstance(first, Explorer) else None


def write_html(page: Page, path: str | Path) -> Path:
    """Write the page as one file."""
    if Path(path).suffix.lower() not in (".html", ".htm", ""):
        raise MmkitError(
            f"A report is a web page, so name it {Path(path).stem}.html. "
            "A browser can print it to PDF."
        )
    return storage.write(path, to_html(page))


def to_html(page: Page, notebook: bool = False) -> str:
    """The page as HTML. A `notebook`'s has no script, and no style that reaches outside it."""
    styles = ["page.css"]
    scripts = ["page.js"]
    if any(map(_has_drawing, page.sections)):
        styles.append("bracket.css")
    data = None
    if page.data and not notebook:
        data = _as_json(page.data())
        styles.append("explorers.css")
        scripts += EXPLORING_SCRIPTS

    # The page tells the browser to run no script but the one with this hash.
    script = _read(scripts) + Markup("start();\n")
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()

    genders = [section.gender for section in page.sections if section.gender]
    now = datetime.now().astimezone()
    text = render(
        "page.html",
        page=page,
        views=_views(page, notebook),
        genders=list(dict.fromkeys(genders)),
        teams=set() if notebook else _teams_of(page),
        now=f"{now.day} {now:%B %Y at %H:%M %Z}",
        notebook=notebook,
        style=_read(styles),
        data=data,
        script=script,
        script_hash=Markup(script_hash),
        version=__version__,
    )
    return str(text)


def render(template: str, **values: object) -> Markup:
    """Fill in a file of templates/. Values are escaped, unless they are `Markup`."""
    return Markup(_environment().get_template(template).render(values))


def _read(names: list[str]) -> Markup:
    return Markup("\n".join((TEMPLATES / name).read_text("utf-8") for name in names))


def _as_json(data: object) -> Markup:
    # Without a "<", no name can end the element that holds this.
    return Markup(msgspec.json.encode(data).decode().replace("<", "\\u003c"))


def _views(page: Page, notebook: bool) -> list[_View]:
    names = dict.fromkeys(section.view for section in page.sections) or [OVERVIEW]
    folded_last = sorted(page.sections, key=lambda section: section.folded)
    views = []
    for name in names:
        sections = [section for section in folded_last if section.view == name]
        views.append(_View(name, sections))
    return [view for view in views if not (notebook and view.explorer)]


def _teams_of(page: Page) -> set[int]:
    """Those to which a link can lead."""
    parts = [part for section in page.sections for part in section.parts]
    grids = [part for part in parts if isinstance(part, Grid) and part.of_teams]
    return {team for grid in grids for team in grid.rows.index.tolist()}


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # which would take longer than it saves on a template that is used once
    )
    environment.filters.update(
        kind=lambda part: type(part).__name__,
        plain=lambda text: without_full_paths(without_links(text)),
        sentence=markup.sentence,
        table=markup.table,
        svg=charts.svg,
    )
    environment.tests.update(drawn=_has_drawing, wide=_needs_whole_width)
    return environment


def _has_drawing(section: Section) -> bool:
    return any(isinstance(part, Drawing) for part in section.parts)


def _needs_whole_width(section: Section) -> bool:
    """Other sections go two to a row."""
    grids = [part for part in section.parts if isinstance(part, Grid)]
    has_a_chart = any(grid.intervals is not None for grid in grids)
    has_tiles = any(isinstance(part, Tiles) for part in section.parts)
    has_a_wide_grid = any(_width(grid) > HALF_PAGE for grid in grids)
    return section.folded or has_a_chart or has_tiles or has_a_wide_grid


def _width(grid: Grid) -> int:
    """In characters. Headings wrap, so each needs only the width of its longest word."""
    width = 0
    for heading, cells in zip(grid.rows.columns, grid.columns, strict=True):
        texts = [*str(heading).split(), *map(without_links, cells[:SAMPLE_ROWS])]
        width += max(map(len, texts), default=0) + COLUMN_PADDING
    return width
