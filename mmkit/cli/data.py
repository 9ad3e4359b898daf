"""`mmkit data`: describe, download or simulate the data."""

from __future__ import annotations

from pathlib import Path

import click

import mmkit
from mmkit.cli import options
from mmkit.cli.output import show
from mmkit.report.listings import data_page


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
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@click.option("--teams", type=int, default=128, show_default=True, help="For each gender.")
@click.option(
    "--source", help="Add players and absences, and write this source's layout too: espn."
)
def simulate(out: Path, seed: int, teams: int, source: str | None) -> None:
    """Write a fictional league in Kaggle's layout."""
    league = mmkit.simulate(seed, teams, players=bool(source))
    folder = mmkit.write_data(league, out, source)
    click.echo(f"Wrote a SIMULATED league to {folder}. Use it with --data {folder}")


@data.command("clear-cache")
def clear_cache() -> None:
    """Delete cached features and forecasts. Tuned models, studies and downloads stay."""
    mmkit.clear_cache()
    click.echo("The cache is empty.")
