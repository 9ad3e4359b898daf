"""The commands for outside ratings: `audit` and `decontaminate`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

import mmkit
from mmkit.cli import options
from mmkit.cli.options import ratings
from mmkit.cli.output import show
from mmkit.cli.recipes import parse_step
from mmkit.report.outside import audit_page, repair_page


@click.command()
@ratings
@options.report
@options.as_json
def audit(report: Path | None, as_json: bool, **reading: Any) -> None:
    """Find tournament results hidden in outside ratings, season by season."""
    found = mmkit.audit(**reading)
    show(audit_page(found), found.summary() if as_json else None, report)


@click.command()
@ratings
@click.option("--out", type=options.PATH, required=True, help="The CSV to write.")
@click.option("--method", metavar="NAME[:OPTION=VALUE,...]", default="replay", show_default=True)
@options.plugins
@options.report
@options.as_json
def decontaminate(
    out: Path, method: str, report: Path | None, as_json: bool, **reading: Any
) -> None:
    """Take tournament results out of outside ratings. Clean seasons are left as they are."""
    step = parse_step(method)
    result = mmkit.decontaminate(out=out, method=step.pop("name"), options=step, **reading)
    summary = result.audit.summary() | {
        "out": out,
        "method": result.method,
        "repaired": result.repaired,
    }
    show(repair_page(result), summary if as_json else None, report)
