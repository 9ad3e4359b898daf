"""The commands for what a forecast is made from: `data`, `audit` and `decontaminate`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

import mmkit
from mmkit.cli import options
from mmkit.cli.output import show
from mmkit.loading.load import LOCAL
from mmkit.recipes.short_forms import parse_step
from mmkit.report.listings import data_page
from mmkit.report.results import page_of


@click.group(invoke_without_command=True)
@options.data
@click.option("--check", is_flag=True, help="Read and check every table, not only the main ones.")
@options.plugins
@options.as_json
@click.pass_context
def data(
    context: click.Context,
    data: tuple[Path, ...] | None,
    check: bool,
    plugins: tuple[Path, ...],
    as_json: bool,
) -> None:
    """Say what the data holds."""
    if context.invoked_subcommand is None:
        show(data_page(mmkit.load_data(data, plugins=plugins), read_all=check), as_json)


@data.command()
@click.option(
    "--source", default="kaggle", show_default=True, help="espn needs no account, and has players."
)
@click.option("--season", help="The tournament's year, or for ESPN a range. [default: the latest]")
@options.gender
@options.plugins
@options.as_json
def download(
    source: str, season: str | None, gender: str | None, plugins: tuple[Path, ...], as_json: bool
) -> None:
    """Get the newest data. It replaces the previous download, and other commands then find it."""
    show(data_page(mmkit.download(season, gender, source, plugins)), as_json)


@data.command()
@click.option(
    "--out", type=options.PATH, default="simulated", show_default=True, help="A new folder."
)
@click.option(
    "--seed", type=click.IntRange(0), default=0, help="Another gives another league. [default: 0]"
)
@click.option("--teams", type=int, default=128, show_default=True, help="For each gender.")
@click.option(
    "--source", help="Add players and absences, and write this source's layout too: espn."
)
@click.option("--date", help="Stop on the morning of this day of the last season: 2027-03-18.")
def simulate(out: Path, seed: int, teams: int, source: str | None, date: str | None) -> None:
    """Write a fictional league in Kaggle's layout."""
    league = mmkit.simulate(seed, teams, players=bool(source), date=date)
    folder = mmkit.write_data(league, out, source)
    is_in_the_usual_place = folder.resolve() == LOCAL.resolve()
    how_to_use = "" if is_in_the_usual_place else f" Use it with --data {folder}"
    click.echo(f"Wrote a SIMULATED league to {folder}.{how_to_use}")


@data.command("clear-cache")
def clear_cache() -> None:
    """Delete cached features and forecasts. Tuned models, studies and downloads stay."""
    mmkit.clear_cache()
    click.echo("The cache is empty.")


_ratings = options.together(
    click.argument("files", type=options.PATH, nargs=-1, required=True, metavar="FILE..."),
    options.data,
    options.gender,
    click.option(
        "--column", "columns", multiple=True, help="Use only this column. May be repeated."
    ),
    click.option(
        "--season", type=int, help="The season to read, or that of a file that does not say."
    ),
    options.aliases,
)


@click.command()
@_ratings
@options.report
@options.as_json
def audit(report: Path | None, as_json: bool, **given: Any) -> None:
    """Find tournament results hidden in outside ratings, season by season."""
    show(page_of(mmkit.audit(**given)), as_json, report)


@click.command()
@_ratings
@click.option("--out", type=options.PATH, required=True, help="The CSV to write.")
@click.option(
    "--method",
    metavar="NAME[:OPTION=VALUE,...]",
    default="replay",
    show_default=True,
    help="How to repair the ratings; see `mmkit plugins`.",
)
@options.plugins
@options.report
@options.as_json
def decontaminate(method: str, report: Path | None, as_json: bool, **given: Any) -> None:
    """Take tournament results out of outside ratings. Clean seasons are left as they are."""
    step = parse_step(method)
    name = step.pop("name")
    show(page_of(mmkit.decontaminate(method=name, options=step, **given)), as_json, report)
