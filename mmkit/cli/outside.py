"""The commands for outside ratings: `audit` and `decontaminate`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

import mmkit
from mmkit.cli import options
from mmkit.cli.output import show
from mmkit.cli.recipes import parse_step
from mmkit.report.results import page_of


@click.command()
@options.ratings
@options.report
@options.as_json
def audit(report: Path | None, as_json: bool, **given: Any) -> None:
    """Find tournament results hidden in outside ratings, season by season."""
    show(page_of(mmkit.audit(**given)), as_json, report)


@click.command()
@options.ratings
@click.option("--out", type=options.PATH, required=True, help="The CSV to write.")
@click.option("--method", metavar="NAME[:OPTION=VALUE,...]", default="replay", show_default=True)
@options.plugins
@options.report
@options.as_json
def decontaminate(method: str, report: Path | None, as_json: bool, **given: Any) -> None:
    """Take tournament results out of outside ratings. Clean seasons are left as they are."""
    step = parse_step(method)
    name = step.pop("name")
    show(page_of(mmkit.decontaminate(method=name, options=step, **given)), as_json, report)
