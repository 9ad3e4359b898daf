"""The commands that take a submission: `score`, `compare`, `blend`, `bracket` and `pool`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

import mmkit
from mmkit.brackets.bracket import ESPN
from mmkit.cli import options
from mmkit.cli.output import show
from mmkit.data.conventions import parse_genders
from mmkit.kaggle.submissions import is_portfolio, submission_files
from mmkit.report.brackets import bracket_page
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
@options.results
@options.aliases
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


_tournament = options.together(
    click.argument("file", type=options.PATH),
    options.data,
    options.season,
    options.gender,
    options.numbers("--points", ",".join(map(str, ESPN)), "Points for a right pick in each round."),
    options.numbers(
        "--seed-bonus", "0", "Extra points times the winner's seed: one value, or one a round."
    ),
    click.option(
        "--lock",
        "locks",
        metavar="TEAM[:ROUND]",
        multiple=True,
        help="Pick it to win that round, or the title.",
    ),
    click.option(
        "--won",
        metavar="TEAM[:ROUND]",
        multiple=True,
        help="It has won that round, or its next game.",
    ),
    click.option(
        "--after-round",
        type=int,
        help="Take only the results this far as played (0: opening games).",
    ),
    options.results,
    options.aliases,
    options.report,
    options.as_json,
)


@click.command()
@_tournament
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


@click.command()
@_tournament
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
