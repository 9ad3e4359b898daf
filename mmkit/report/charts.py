"""Draw a `Chart` as SVG, in the page's own colours, so that it suits light and dark."""

from __future__ import annotations

import io
import re
from collections.abc import Sequence
from datetime import date
from typing import TYPE_CHECKING, Any

import numpy as np
from markupsafe import Markup

from mmkit import cache
from mmkit.report.page import Chart

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

COLOURS = ["#3b7dd8", "#d9730d", "#2e9b72", "#c2559a", "#8a8a8a", "#b59a00", "#4aa3c7", "#cf4a3c"]
# Matplotlib cannot name a colour of page.css, so these stand in until the chart is drawn.
INK = "#010101"
LINE = "#020202"
CHART_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "mmkit",  # so that a chart's bytes are always the same
    "font.size": 11,
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": LINE,
    **dict.fromkeys(["text.color", "axes.labelcolor", "axes.edgecolor"], INK),
    **dict.fromkeys(["xtick.color", "ytick.color"], INK),
}
NO_METADATA = {"Creator": None, "Date": None, "Format": None, "Type": None}
BOXES_WIDTH = 0.8  # of all the series' boxes at one x, where the next x is 1 away


def svg(chart: Chart) -> Markup:
    """From the cache where possible, since Matplotlib is slow even to import."""
    key = cache.digest("chart", chart.x, chart.y, chart.style, list(chart.series.items()))
    return Markup(cache.remember_text(key, lambda: _draw(chart)))


def _draw(chart: Chart) -> str:
    import matplotlib
    from matplotlib.figure import Figure

    document = io.StringIO()
    with matplotlib.rc_context(CHART_STYLE):  # type: ignore[arg-type]
        figure = Figure(figsize=(5.4, 3.6), layout="constrained")
        axes = figure.add_subplot(xlabel=chart.x, ylabel=chart.y)
        handles = []
        for number, (x, y) in enumerate(chart.series.values()):
            handles.append(_plot_series(axes, chart, number, x, y))

        _mark_x_axis(axes, [value for x, _ in chart.series.values() for value in x])
        labels = list(chart.series)
        figure.legend(handles, labels, loc="outside upper left", ncols=2, frameon=False)
        figure.savefig(document, format="svg", metadata=NO_METADATA, transparent=True)

    text = document.getvalue()
    drawn = text[text.index("<svg") :]
    drawn = drawn.replace(f": {INK}", ": var(--soft)").replace(f": {LINE}", ": var(--line)")
    # Matplotlib's style has a rule for `*`, which would restyle a whole notebook.
    return re.sub("<style.*?</style>", "", drawn, count=1)


def _mark_x_axis(axes: Axes, values: list[Any]) -> None:
    from matplotlib.dates import DateFormatter, MonthLocator
    from matplotlib.ticker import MaxNLocator

    if any(isinstance(value, date) for value in values):
        axes.xaxis.set_major_locator(MonthLocator())  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_formatter(DateFormatter("1 %b"))  # type: ignore[no-untyped-call]
    else:
        whole_numbers = all(float(value).is_integer() for value in values)
        axes.xaxis.set_major_locator(MaxNLocator(8, integer=whole_numbers, steps=[1, 2, 5, 10]))


def _plot_series(
    axes: Axes, chart: Chart, number: int, xs: Sequence[Any], ys: Sequence[float]
) -> Artist:
    """Draw the chart's series of this `number`, and return what stands for it in the legend."""
    x = np.asarray(xs)
    y = np.asarray(ys, dtype=float)
    colour = COLOURS[number % len(COLOURS)]
    if chart.style != "boxes":
        style = "-" if chart.style == "lines" else "none"
        lines = axes.plot(
            x, y, color=colour, linestyle=style, linewidth=1.4, marker="o", markersize=4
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
        whiskerprops={"color": INK},
        capprops={"color": INK},
    )
    box: Artist = drawn["boxes"][0]
    return box
