from __future__ import annotations

from pathlib import Path

import click

import mmkit
from mmkit.cli import options
from mmkit.cli.output import show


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
        _describe(mmkit.load_data(data, plugins=plugins), check, as_json)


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
    _describe(mmkit.download(season, gender, source, plugins), False, as_json)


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
    folder = mmkit.write_data(mmkit.simulate(seed, teams, players=bool(source)), out, source)
    click.echo(f"Wrote a SIMULATED league to {folder}. Use it with --data {folder}")


@data.command("clear-cache")
def clear_cache() -> None:
    """Delete cached features and forecasts. Tuned models, studies and downloads stay."""
    mmkit.clear_cache()
    click.echo("The cache is empty.")


def _describe(data: mmkit.Dataset, check: bool, as_json: bool) -> None:
    from mmkit.report.listings import data_page, inventory

    tables = inventory(data, check)
    summary = {
        "origin": data.origin,
        "simulated": data.simulated,
        "tables": tables.to_dict("records"),
    }
    show(data_page(data, tables), summary if as_json else None)
