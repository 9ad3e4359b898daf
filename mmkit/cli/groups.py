"""Options that come as a set, for pairs of commands that ask the same questions."""

from collections.abc import Callable, Mapping
from typing import Any

import click

from mmkit.cli import options
from mmkit.tournament.picks import ESPN

Option = Callable[[Any], Any]


def stated(given: Mapping[str, Any]) -> dict[str, Any]:
    """The options that the user gave. The API has the defaults for the rest."""
    return {name: value for name, value in given.items() if value not in (None, ()) and value is not False}


def numbers(name: str, default: str, meaning: str) -> Option:
    return click.option(
        name, type=_numbers, default=default, show_default=True, metavar="N,...", help=meaning
    )


def _numbers(text: str) -> list[float]:
    try:
        return [float(part) for part in text.split(",")]
    except ValueError:
        raise ValueError(f"'{text}' is not a list of numbers such as 70,20,10") from None


def _together(*group: Option) -> Option:
    def add(command: Any) -> Any:
        for option in reversed(group):
            command = option(command)
        return command

    return add


season = click.option("--season", type=int, help="Needed if the file has several.")
ratings = _together(
    click.argument("files", type=options.PATH, nargs=-1, required=True, metavar="FILE..."),
    options.data,
    options.gender,
    click.option("--column", "columns", multiple=True, help="Use only this column. May be repeated."),
    click.option("--season", type=int, help="The season to read, or that of a file that does not say."),
    options.aliases,
)
tournament = _together(
    click.argument("file", type=options.PATH),
    options.data,
    season,
    options.gender,
    numbers("--points", ",".join(map(str, ESPN)), "Points for a right pick in each round."),
    numbers("--seed-bonus", "0", "Extra points times the winner's seed: one value, or one a round."),
    click.option(
        "--lock",
        "locks",
        metavar="TEAM[:ROUND]",
        multiple=True,
        help="Pick it to win that round, or the title.",
    ),
    click.option(
        "--won", metavar="TEAM[:ROUND]", multiple=True, help="It has won that round, or its next game."
    ),
    click.option(
        "--after-round", type=int, help="Take the data's results this far as played (0: opening games)."
    ),
    options.results,
    options.aliases,
    options.report,
    options.as_json,
)
_THAT_YEARS = "[default: that year's; assumed, but for 2026]"
contest = _together(
    click.option("--entries", type=int, help=f"The size of the contest, with yours. {_THAT_YEARS}"),
    click.option(
        "--payout",
        type=lambda text: text if text.isalpha() else _numbers(text),
        metavar="N,...|MEDAL",
        help=f"Prizes from first place down, or gold, silver or bronze. {_THAT_YEARS}",
    ),
    click.option(
        "--rivals",
        type=options.PATH,
        multiple=True,
        help="Submissions known to be entered: a file, folder or zip. The rest are modelled.",
    ),
)
