"""Draw a page as one HTML file with nothing to fetch, or as a notebook's output."""

from __future__ import annotations

import base64
import hashlib
import html
import io
import re
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import jinja2
import numpy as np
from markupsafe import Markup

from mmkit import __version__, cache, storage
from mmkit.errors import MmkitError
from mmkit.report.page import Chart, Grid, Page

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes


COLOURS = ["#1f5fa8", "#d9730d", "#2e8b6a", "#a8437f", "#6b6b6b", "#b59a00", "#4aa3c7", "#b23b2e"]
STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "mmkit",
    "font.size": 10,
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8e8e8",
}


def to_svg(chart: Chart) -> str:
    series = {
        name: np.asarray(values, dtype=float).tolist() for name, values in chart.series.items()
    }
    return cache.remember_text(
        cache.digest("chart", asdict(chart) | {"series": [*series.items()]}), lambda: _draw(chart)
    )


def _draw(chart: Chart) -> str:
    import matplotlib
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    with matplotlib.rc_context(STYLE):  # type: ignore[arg-type]
        figure = Figure(figsize=(5.4, 3.6), layout="constrained")
        axes = figure.add_subplot(xlabel=chart.x, ylabel=chart.y)
        marks = [_series(axes, chart, number) for number in range(len(chart.series))]
        whole = all(float(x).is_integer() for values in chart.series.values() for x in values[0])
        axes.xaxis.set_major_locator(MaxNLocator(8, integer=whole, steps=[1, 2, 5, 10]))
        figure.legend(
            marks, list(chart.series), loc="outside upper left", ncols=2, frameon=False, fontsize=9
        )
        text = io.StringIO()
        figure.savefig(
            text, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
        )
    svg = text.getvalue()[text.getvalue().index("<svg") :]
    return re.sub(
        "<style.*?</style>", "", svg, count=1
    )  # its rule for `*` would restyle a whole notebook


def _series(axes: Axes, chart: Chart, number: int) -> Artist:
    x, y = np.asarray(list(chart.series.values())[number], dtype=float)
    colour = COLOURS[number % len(COLOURS)]
    if chart.style != "boxes":
        line = "-" if chart.style == "lines" else "none"
        return axes.plot(
            x, y, color=colour, linestyle=line, linewidth=1.4, marker="o", markersize=3
        )[0]
    width = 0.8 / len(chart.series)
    box: Artist = axes.boxplot(
        [y[x == place] for place in np.unique(x)],
        positions=np.unique(x) - 0.4 + width * (number + 0.5),
        widths=0.85 * width,
        manage_ticks=False,
        showfliers=False,
        patch_artist=True,
        boxprops={"facecolor": colour, "linewidth": 0},
        medianprops={"color": "white"},
    )["boxes"][0]
    return box


FOLDER = Path(__file__).with_name("templates")
PROSE = 22  # characters, beyond which a cell may wrap
_FOLDERS_ABOVE = re.compile(
    r"(?<![^\s(\"'=])(?:~|[A-Za-z]:)?[/\\](?:[^\s/\\]+[/\\])*(?=[^\s/\\]+[/\\]\S)"
)


def _shareable(value: object) -> object:
    """Pages get passed around, so a full path keeps only its last folder."""
    if (
        not isinstance(value, str)
        or isinstance(value, Markup)
        or not ("/" in value or "\\" in value)
    ):
        return value
    for folder, short in ((Path.cwd(), ""), (Path.home(), "~/")):
        if folder != folder.parent:
            value = re.sub(rf"(?<![^\s(\"'=]){re.escape(str(folder))}[/\\]", short, value)
    return _FOLDERS_ABOVE.sub("", value)


def _table(table: Grid) -> Markup:
    """Not a template, which would take several times as long over the thousands of cells in an entry's page."""
    headings, columns = [], []
    for (name, values), numeric, cells in zip(
        table.rows.items(), table.numeric, table.columns, strict=True
    ):
        headings.append(
            Markup('<th class="number">{}</th>' if numeric else "<th>{}</th>").format(
                _shareable(name)
            )
        )
        if numeric:
            columns.append(
                [
                    _number(*cell, name in table.shade)
                    for cell in zip(cells, values.tolist(), strict=True)
                ]
            )
        else:
            columns.append([_text(cell) for cell in cells])
    rows = "".join(f"<tr>{''.join(row)}</tr>\n" for row in zip(*columns, strict=True))
    return Markup(
        f"<table><thead><tr>{''.join(headings)}</tr></thead><tbody>\n{rows}</tbody></table>"
    )


def _number(text: str, value: float, shaded: bool) -> str:
    if not text:
        return "<td></td>"
    shade = f' style="background:rgb(217 115 13/{0.75 * value:.2f})"' if shaded else ""
    return f'<td class="number" data-value="{value:.7g}"{shade}>{html.escape(text)}</td>'


def _text(text: str) -> str:
    start = '<td class="prose">' if len(text) > PROSE else "<td>"
    return f"{start}{html.escape(str(_shareable(text)))}</td>"


_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(FOLDER),
    autoescape=True,
    finalize=_shareable,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(
    table=_table, svg=lambda chart: Markup(to_svg(chart)), kind=lambda part: type(part).__name__
)


def render(template: str, **values: object) -> Markup:
    return Markup(_TEMPLATES.get_template(template).render(values))


def to_html(page: Page, notebook: bool = False) -> str:
    """A `notebook` gets no script, no style that reaches outside the page, and its details folded away."""
    style, script = (Markup((FOLDER / name).read_text("utf-8")) for name in ("page.css", "page.js"))
    if any(section.drawn for section in page.sections):
        style += Markup((FOLDER / "bracket.css").read_text("utf-8"))
    allowed = Markup(base64.b64encode(hashlib.sha256(script.encode()).digest()).decode())
    values = {"style": style, "script": script, "script_hash": allowed, "version": __version__}
    return str(render("page.html", page=page, notebook=notebook, **values))


def write_html(page: Page, path: str | Path) -> Path:
    if Path(path).suffix.lower() not in (".html", ".htm", ""):
        raise MmkitError(
            f"A report is a web page, so name it {Path(path).stem}.html. A browser can print it to PDF."
        )
    return storage.write(path, to_html(page))
