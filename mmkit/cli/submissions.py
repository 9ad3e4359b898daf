"""The commands for finished submissions: `score`, `compare` and `blend`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

import mmkit
from mmkit.cli import options
from mmkit.cli.output import show
from mmkit.kaggle.submissions import is_portfolio, submission_files
from mmkit.report.results import page_of


@click.command()
@click.argument("paths", metavar="FILE...", nargs=-1, required=True, type=options.PATH)
@options.data
@options.gender
@click.option(
    "--season", metavar="YEAR[-YEAR]", help="Score only these; for a portfolio, its year."
)
@options.play_ins
@options.results
@options.aliases
@options.leaderboard
@options.contest
@click.option(
    "--truth", type=options.PATH, help="A forecast of the remaining games. [default: the crowd's]"
)
@options.report
@options.as_json
def score(paths: tuple[Path, ...], report: Path | None, as_json: bool, **given: Any) -> None:
    """Check and score submissions: files, or folders and zips of them."""
    given = options.stated(given)
    files = submission_files(paths)

    if len(files) > 1:
        ranking = mmkit.score_files(files, **given)
        if ranking.scores:
            show(page_of(ranking), as_json, report)
        if ranking.refused:
            count = f"{len(files) - len(ranking.scores)} of {len(files)} files were not scored."
            raise mmkit.MmkitError("\n".join([count, *ranking.refused]))
    elif is_portfolio(files[0]):
        if given.keys() - {"data", "season"}:
            raise click.UsageError("Only --data and --season apply to a portfolio.")
        show(page_of(mmkit.score_portfolio(files[0], **given)), as_json, report)
    else:
        show(page_of(mmkit.score(files[0], **given)), as_json, report)


@click.command()
@click.argument("first", metavar="A", type=options.PATH)
@click.argument("second", metavar="B", type=options.PATH)
@options.data
@options.gender
@click.option("--season", metavar="YEAR[-YEAR]", help="Compare only these.")
@click.option("--play-ins", is_flag=True, help="Count the opening games too.")
@options.report
@options.as_json
def compare(report: Path | None, as_json: bool, **given: Any) -> None:
    """Show where two submissions differ, weighting each game by its chance of being played."""
    show(page_of(mmkit.compare(**given)), as_json, report)


def _weights(text: str) -> list[float]:
    return [click.FLOAT(word) for word in text.split(",")]


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=options.PATH)
@click.option("--weights", metavar="3,2", type=_weights, help="One for each file. [default: equal]")
@click.option("--out", type=options.PATH, required=True, help="The submission to write.")
@options.as_json
def blend(files: tuple[Path, ...], weights: list[float] | None, out: Path, as_json: bool) -> None:
    """Write the weighted mean of submissions, in log-odds. Rows are matched by ID."""
    show(page_of(mmkit.blend(files, weights, out)), as_json)
