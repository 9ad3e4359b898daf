"""The commands for brackets: `bracket` and `pool`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

import mmkit
from mmkit.cli import options
from mmkit.cli.output import show
from mmkit.data.conventions import parse_genders
from mmkit.report.brackets import bracket_page
from mmkit.report.results import page_of


@click.command("bracket")
@options.tournament
@click.option(
    "--picks",
    type=click.Choice(["best", "favourites"]),
    default="best",
    help="Which to draw and list.",
)
def bracket(
    file: Path,
    data: tuple[Path, ...] | None,
    gender: str | None,
    picks: str,
    report: Path | None,
    as_json: bool,
    **rest: Any,
) -> None:
    """Give each team's exact chance of reaching each round, and fill in a bracket.

    FILE is a submission.
    """
    forecast = mmkit.read_forecast(file)
    dataset = mmkit.load_data(data, teams=forecast.table.TeamA)

    wanted = parse_genders(gender or "both")
    genders: list[str | None] = [own for own in forecast.genders if own in wanted]
    # A named team belongs to one tournament. `bracket` asks for it, or says which one is missing.
    if rest["locks"] or rest["won"] or not genders:
        genders = [gender]

    brackets = [mmkit.bracket(forecast, dataset, gender=own, **rest) for own in genders]
    show(bracket_page(brackets, picks), as_json, report)


@click.command("pool")
@options.tournament
@click.option(
    "--entries",
    "--size",
    default=100,
    show_default=True,
    help="The size of the pool, with your entry.",
)
@options.numbers("--payout", "1", "Prizes from first place down.")
@click.option("--shares", type=options.PATH, help="The public's pick shares. [default: by seed]")
@click.option("--effort", default=1.0, show_default=True, help="Scales the number of simulations.")
@click.option("--seed", default=0, show_default=True, help="For the random numbers.")
def pool(file: Path, report: Path | None, as_json: bool, **rest: Any) -> None:
    """Find the entry most likely to win a pool, from a submission."""
    show(page_of(mmkit.pool(file, **rest)), as_json, report)
