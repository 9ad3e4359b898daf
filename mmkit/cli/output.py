"""Print a page: the result to standard output, and its notes to standard error."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import click
import msgspec

from mmkit.notes import Notes, gathered
from mmkit.report.page import Page
from mmkit.report.terminal import has_more, notices_to_print, printable, to_text


def show(page: Page, as_json: bool, report: Path | None = None) -> None:
    """Print the page as text or as JSON, and write it to `report` if that is named."""
    # A command may have called several functions, such as one to load the data.
    notes = Notes()
    notes.add(page.notes)
    notes.add(gathered())
    _tell(notes, page.title)

    written = None
    if report:
        from mmkit.report.html import write_html

        written = write_html(replace(page, notes=notes), report)

    if as_json:
        _print_json(page.json())
    else:
        click.echo(to_text(page))

    takes_report = "report" in click.get_current_context().params
    if written:
        click.echo(printable(f"\nWrote {written}"), err=True)
    elif takes_report and has_more(page) and not as_json:
        click.echo("\nFor the whole page, add --report page.html", err=True)


def show_text(text: str, json: object, as_json: bool) -> None:
    """Print a result that is a file's content, and so has no title."""
    _tell(gathered(), title="")
    if as_json:
        _print_json(json)
    else:
        click.echo(text, nl=False)


def _print_json(value: object) -> None:
    encoded = msgspec.json.encode(value, enc_hook=_plain)
    json_stream = click.get_current_context().obj
    click.echo(msgspec.json.format(encoded).decode(), json_stream)


def _tell(notes: Notes, title: str) -> None:
    for text in notices_to_print(notes, title):
        click.echo(text, err=True)
    for text in notes.warnings:
        click.secho(f"WARNING: {printable(text)}", err=True, fg="yellow", bold=True)


def _plain(value: object) -> object:
    """What JSON can hold of an array, a NumPy number, a time or a path."""
    if hasattr(value, "isoformat"):
        return value.isoformat()
    return value.tolist() if hasattr(value, "tolist") else str(value)
