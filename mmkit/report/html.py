"""Draw a page as one HTML file with nothing to fetch, or as a notebook's output.

templates/page.html lays the page out. Its tables and charts are drawn here.
"""

from __future__ import annotations

import base64
import functools
import hashlib
import html
import io
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import jinja2
import numpy as np
from markupsafe import Markup

from mmkit import __version__, cache, storage
from mmkit.errors import MmkitError
from mmkit.report.page import Chart, Drawing, Grid, Lookup, Page, Section, is_numeric

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

TEMPLATES = Path(__file__).with_name("templates")

# In characters.
HALF_PAGE = 72
COLUMN_PADDING = 3
LONGEST_UNWRAPPED_CELL = 22

DARKEST_SHADE = 0.75  # the opacity of a heatmap's 100%, through which its text can still be read

# A path starts a text, or follows a space, a bracket, a quote or an equals sign.
PATH_START = r"""(?<![^\s("'=])"""
UPPER_FOLDERS = re.compile(
    PATH_START
    + r"(?:~|[A-Za-z]:)?[/\\]"  # the root
    + r"(?:[^\s/\\]+[/\\])*"  # any folders,
    + r"(?=[^\s/\\]+[/\\]\S)"  # so long as a folder and a name are left
)

COLOURS = ["#1f5fa8", "#d9730d", "#2e8b6a", "#a8437f", "#6b6b6b", "#b59a00", "#4aa3c7", "#b23b2e"]
CHART_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "mmkit",  # so that a chart's bytes are always the same
    "font.size": 10,
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8e8e8",
}
NO_METADATA = {"Creator": None, "Date": None, "Format": None, "Type": None}
BOXES_WIDTH = 0.8  # of all the series' boxes at one x, where the next x is 1 away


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
    style = _read("page.css")
    if any(_has_drawing(section) for section in page.sections):
        style += _read("bracket.css")

    # The page tells the browser to run no script but the one with this hash.
    script = _read("page.js")
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()

    text = render(
        "page.html",
        page=page,
        notebook=notebook,
        style=style,
        script=script,
        script_hash=Markup(script_hash),
        version=__version__,
    )
    return str(text)


def render(template: str, **values: object) -> Markup:
    """Fill in a file of templates/. Values are escaped, unless they are `Markup`."""
    return Markup(_environment().get_template(template).render(values))


def _read(name: str) -> Markup:
    return Markup((TEMPLATES / name).read_text("utf-8"))


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        finalize=_without_full_paths,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(table=_table, svg=_svg)
    environment.tests.update(
        chart=lambda part: isinstance(part, Chart),
        drawing=lambda part: isinstance(part, Drawing),
        lookup=lambda part: isinstance(part, Lookup),
        drawn=_has_drawing,
        wide=_needs_whole_width,
    )
    return environment


def _without_full_paths(value: object) -> object:
    """Pages get passed around, so a full path keeps only its last folder."""
    if not isinstance(value, str) or isinstance(value, Markup):
        return value
    if "/" not in value and "\\" not in value:
        return value
    value = _replace_folder(value, Path.cwd(), "")
    value = _replace_folder(value, Path.home(), "~/")
    return UPPER_FOLDERS.sub("", value)


def _replace_folder(text: str, folder: Path, short: str) -> str:
    is_root = folder == folder.parent
    if is_root:
        return text
    return re.sub(rf"{PATH_START}{re.escape(str(folder))}[/\\]", short, text)


def _has_drawing(section: Section) -> bool:
    return any(isinstance(part, Drawing) for part in section.parts)


def _needs_whole_width(section: Section) -> bool:
    """Other sections go two to a row."""
    grids = [part for part in section.parts if isinstance(part, Grid)]
    return _has_drawing(section) or any(_width(grid) > HALF_PAGE for grid in grids)


def _width(grid: Grid) -> int:
    """In characters. Headings wrap, so each needs only the width of its longest word."""
    width = 0
    for heading, cells in zip(grid.rows.columns, grid.columns, strict=True):
        texts = [*str(heading).split(), *cells]
        width += max(map(len, texts), default=0) + COLUMN_PADDING
    return width


def _table(grid: Grid) -> Markup:
    """Not a template, which would take several times as long over an entry's thousands of cells."""
    headings = []
    columns = []
    for (name, values), cells in zip(grid.rows.items(), grid.columns, strict=True):
        heading = Markup.escape(_without_full_paths(name))
        if is_numeric(values):
            headings.append(f'<th class="number">{heading}</th>')
            columns.append(_number_cells(cells, values.tolist(), shaded=name in grid.shade))
        else:
            headings.append(f"<th>{heading}</th>")
            columns.append([_text_cell(text) for text in cells])

    head = f"<tr>{''.join(headings)}</tr>"
    body = "".join(f"<tr>{''.join(row)}</tr>\n" for row in zip(*columns, strict=True))
    return Markup(f"<table><thead>{head}</thead><tbody>\n{body}</tbody></table>")


def _number_cells(texts: list[str], values: list[float], shaded: bool) -> list[str]:
    """Each cell holds its value too, by which page.js sorts."""
    cells = []
    for text, value in zip(texts, values, strict=True):
        if not text:
            cells.append("<td></td>")
            continue
        attributes = f'class="number" data-value="{value:.7g}"'
        if shaded:
            attributes += f' style="background:rgb(217 115 13/{DARKEST_SHADE * value:.2f})"'
        cells.append(f"<td {attributes}>{html.escape(text)}</td>")
    return cells


def _text_cell(text: str) -> str:
    shown = html.escape(str(_without_full_paths(text)))
    if len(text) > LONGEST_UNWRAPPED_CELL:
        return f'<td class="prose">{shown}</td>'
    return f"<td>{shown}</td>"


def _svg(chart: Chart) -> Markup:
    """From the cache where possible, since Matplotlib is slow even to import."""
    series = [(label, np.asarray(xy, dtype=float).tolist()) for label, xy in chart.series.items()]
    key = cache.digest("chart", chart.x, chart.y, chart.style, series)
    return Markup(cache.remember_text(key, lambda: _draw(chart)))


def _draw(chart: Chart) -> str:
    import matplotlib
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    document = io.StringIO()
    with matplotlib.rc_context(CHART_STYLE):  # type: ignore[arg-type]
        figure = Figure(figsize=(5.4, 3.6), layout="constrained")
        axes = figure.add_subplot(xlabel=chart.x, ylabel=chart.y)
        handles = []
        whole_numbers = True
        for number, (x, y) in enumerate(chart.series.values()):
            handles.append(_plot_series(axes, chart, number, x, y))
            whole_numbers &= all(float(value).is_integer() for value in x)

        axes.xaxis.set_major_locator(MaxNLocator(8, integer=whole_numbers, steps=[1, 2, 5, 10]))
        labels = list(chart.series)
        figure.legend(handles, labels, loc="outside upper left", ncols=2, frameon=False, fontsize=9)
        figure.savefig(document, format="svg", metadata=NO_METADATA)

    text = document.getvalue()
    svg = text[text.index("<svg") :]
    # Matplotlib's style has a rule for `*`, which would restyle a whole notebook.
    return re.sub("<style.*?</style>", "", svg, count=1)


def _plot_series(
    axes: Axes, chart: Chart, number: int, xs: Sequence[float], ys: Sequence[float]
) -> Artist:
    """Draw the chart's series of this `number`, and return what stands for it in the legend."""
    x = np.asarray(xs, dtype=float)
    y = np.asarray(ys, dtype=float)
    colour = COLOURS[number % len(COLOURS)]
    if chart.style != "boxes":
        style = "-" if chart.style == "lines" else "none"
        lines = axes.plot(
            x, y, color=colour, linestyle=style, linewidth=1.4, marker="o", markersize=3
        )
        return lines[0]

    # The series' boxes stand side by side, centred together on their x, with a little gap.
    width = BOXES_WIDTH / len(chart.series)
    places = np.unique(x)
    drawn = axes.boxplot(
        [y[x == place] for place in places],
        positions=places - BOXES_WIDTH / 2 + width * (number + 0.5),
        widths=0.85 * width,
        manage_ticks=False,
        showfliers=False,
        patch_artist=True,
        boxprops={"facecolor": colour, "linewidth": 0},
        medianprops={"color": "white"},
    )
    box: Artist = drawn["boxes"][0]
    return box
