"""Options that several commands share."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import click

PATH = click.Path(path_type=Path)


def _only(context: click.Context, option: click.Parameter, given: tuple[object, ...]) -> object:
    """Left to itself, click would drop all but the last in silence."""
    if len(given) > 1:
        raise click.BadParameter("it can be given only once. Put everything in one file.")
    return given[0] if given else None


one_file = partial(click.option, type=PATH, multiple=True, callback=_only)

data = click.option(
    "--data",
    type=PATH,
    multiple=True,
    callback=lambda context, option, paths: paths or None,
    help="A folder, zip or file of data; repeat it to join several. "
    "[default: MMKIT_DATA, ./data, downloads]",
)
gender = click.option(
    "--gender",
    type=click.Choice(["men", "women", "both"], case_sensitive=False),
    help="The men's teams, the women's, or both.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
report = click.option("--report", type=PATH, help="Also write an HTML report to this file.")
play_ins = click.option("--play-ins", is_flag=True, help="Score the opening games too.")
plugins = click.option(
    "--plugin", "plugins", type=PATH, multiple=True, help="A Python file of plugins."
)
recipe = one_file(
    "--recipe",
    type=str,
    metavar="NAME|FILE|ID",
    default=["default"],
    show_default=True,
    help="How to forecast: an installed recipe, a TOML file or an experiment.",
)
tuned = click.option(
    "--tuned", multiple=True, metavar="ID", help="Use these tuned models; see `mmkit models`."
)
jobs = click.option(
    "--jobs", type=click.IntRange(1, 512), help="Worker processes. [default: one a core]"
)
scheduler = click.option(
    "--scheduler", metavar="ADDRESS", help="Send model fits to this Dask scheduler."
)
leaderboard = one_file("--leaderboard", help="A table with a Score column, for an exact rank.")
results = one_file(
    "--results", help="Games played that the data lacks: a table of Winner and Loser."
)
aliases = one_file("--aliases", help="A table of Alias and Team, for unknown names.")


Option = Callable[[Any], Any]


def stated(given: Mapping[str, Any]) -> dict[str, Any]:
    """The options that the user gave. The API has the defaults for the rest."""
    # A flag that is off is False, which equals a 0 that the user gave.
    flags_off = [name for name, value in given.items() if value is False]
    unset = [name for name, value in given.items() if value in (None, ())]
    return {name: value for name, value in given.items() if name not in [*flags_off, *unset]}


def numbers(name: str, default: str, meaning: str) -> Option:
    """An option that takes numbers with commas between them."""
    return click.option(
        name, type=_numbers, default=default, show_default=True, metavar="N,...", help=meaning
    )


def _numbers(text: str) -> list[float]:
    try:
        return [float(part) for part in text.split(",")]
    except ValueError:
        raise ValueError(f"'{text}' is not a list of numbers such as 70,20,10") from None


def together(*group: Option) -> Option:
    """Several options as one decorator."""

    def add(command: Any) -> Any:
        for option in reversed(group):
            command = option(command)
        return command

    return add


season = click.option("--season", type=int, help="Needed if the file has several.")
_THAT_YEARS = "[default: that year's; assumed, but for 2026]"
contest = together(
    click.option("--entries", type=int, help=f"The size of the contest, with yours. {_THAT_YEARS}"),
    click.option(
        "--payout",
        type=lambda text: text if text.isalpha() else _numbers(text),
        metavar="N,...|MEDAL",
        help=f"Prizes from first place down, or gold, silver or bronze. {_THAT_YEARS}",
    ),
    click.option(
        "--rivals",
        type=PATH,
        multiple=True,
        help="Submissions known to be entered: a file, folder or zip. The rest are modelled.",
    ),
)
