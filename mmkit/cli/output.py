"""Results to standard output, notices to standard error."""

import sys
from collections.abc import Mapping
from contextlib import redirect_stdout
from pathlib import Path

import click
import msgspec

from mmkit.notes import Notes, gathered
from mmkit.report.page import Page, printable, to_text


def reserve_stdout(context: click.Context) -> None:
    """Keep standard output for the JSON object. What plugins print goes to standard error."""
    context.meta["stdout"] = sys.stdout
    context.with_resource(redirect_stdout(sys.stderr))


def tell(notes: Notes) -> None:
    for text in notes.notices:
        click.echo(printable(text), err=True)
    for text in notes.warnings:
        click.secho(f"WARNING: {printable(text)}", err=True, fg="yellow", bold=True)


def show(
    page: Page, summary: Mapping[str, object] | None = None, report: Path | None = None
) -> None:
    """Print the page, or `summary` as JSON if there is one; write the page to `report` if that is named."""
    page.notes.add(gathered())
    tell(Notes([text for text in page.notes.notices if text != page.title], page.notes.warnings))
    if report:
        from mmkit.report.html import write_html

        tell(Notes([f"Wrote {write_html(page, report)}"]))
    if summary is None:
        click.echo(to_text(page))
    else:
        text = msgspec.json.format(msgspec.json.encode(summary, enc_hook=_plain)).decode()
        click.echo(text, click.get_current_context().meta.get("stdout"))


def _plain(value: object) -> object:
    return value.tolist() if hasattr(value, "tolist") else str(value)
