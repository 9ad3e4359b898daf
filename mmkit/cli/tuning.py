"""The commands that make and list tuned models: `tune` and `models`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

import mmkit
from mmkit.cli import options
from mmkit.cli.output import show
from mmkit.cli.recipes import recipe_keys, without_unset_keys
from mmkit.recipes.schema import MOST_TRIALS
from mmkit.report.results import page_of


@click.command()
@click.option(
    "--season", type=int, help="The season to forecast. [default: the latest in the data]"
)
@click.option(
    "--model", metavar="NAME", help="A model, or a label in the recipe. [default: its only one]"
)
@click.option(
    "--trials",
    type=click.IntRange(1, MOST_TRIALS),
    help="In all. [default: 50, or as many as --timeout allows]",
)
@click.option("--timeout", type=float, metavar="SECONDS", help="Stop after about so long.")
@options.data
@options.gender
@options.recipe
@recipe_keys(leave_out=["models", "ensemble", "post", "trials"])
@options.plugins
@options.jobs
@options.scheduler
@options.report
@options.as_json
def tune(report: Path | None, as_json: bool, **given: Any) -> None:
    """Search for one model's parameters on earlier seasons. Run it again to resume or extend."""
    show(page_of(mmkit.tune(**without_unset_keys(given))), as_json, report)


@click.command()
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option(
    "--all",
    "everything",
    is_flag=True,
    help="Also searches that were made in passing, or have since been extended.",
)
@options.report
@options.as_json
def models(ids: tuple[str, ...], everything: bool, report: Path | None, as_json: bool) -> None:
    """List tuned models. Name one to show it, or several to compare; part of an ID is enough."""
    show(page_of(mmkit.models(ids, everything=everything)), as_json, report)
