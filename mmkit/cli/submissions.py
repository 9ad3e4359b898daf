"""The commands for finished submissions: `score`, `compare` and `blend`."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

import mmkit
from mmkit.cli import options
from mmkit.cli.options import contest, stated
from mmkit.cli.output import show
from mmkit.data.conventions import parse_seasons
from mmkit.kaggle.submissions import is_portfolio, submission_files
from mmkit.report import scores as pages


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
@contest
@click.option(
    "--truth", type=options.PATH, help="A forecast of the remaining games. [default: the crowd's]"
)
@options.report
@options.as_json
def score(paths: tuple[Path, ...], report: Path | None, as_json: bool, **given: Any) -> None:
    """Check and score submissions: files, or folders and zips of them."""
    given = stated(given)
    files = submission_files(paths)
    if len(files) > 1:
        ranking = mmkit.score_files(files, **given)
        if ranking.scores:
            summary = (
                {"files": list(map(_summary, ranking.scores)), "errors": ranking.refused}
                if as_json
                else None
            )
            show(pages.ranking_page(ranking), summary, report)
        if ranking.refused:
            count = f"{len(files) - len(ranking.scores)} of {len(files)} files were not scored."
            raise mmkit.MmkitError("\n".join([count, *ranking.refused]))
    elif is_portfolio(files[0]):
        data, season = given.pop("data", None), given.pop("season", None)
        if given:
            raise click.UsageError("Only --data and --season apply to a portfolio.")
        portfolio = mmkit.score_portfolio(files[0], data, season and parse_seasons(season)[-1])
        show(pages.portfolio_page(portfolio), portfolio.summary() if as_json else None, report)
    else:
        score = mmkit.score(files[0], **given)
        show(pages.score_page(score), _summary(score) if as_json else None, report)


def _summary(score: mmkit.Score) -> dict[str, object]:
    return {
        "file": score.forecast.name,
        "metric": score.metric,
        **asdict(score.metrics),
        "brackets": [
            {"season": b.season, "gender": b.gender, "points": b.points} for b in score.brackets
        ],
        "rank": score.place and score.place[0],
        "outlooks": [outlook.summary() for outlook in score.outlooks],
        "simulated": score.data.simulated,
        "warnings": score.warnings,
    }


LISTED = 100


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
    from mmkit.report.compare import disagreement_page

    found = mmkit.compare(**given)
    summary = {
        "files": found.names,
        "rows": len(found.games),
        "difference": found.difference,
        "brier_gap": found.brier_gap,
        "expected_games": found.expected_games,
        "different_winners": found.different_winners,
        "games": found.games.head(LISTED).to_dict("records"),
        "teams": found.teams.head(LISTED).to_dict("records"),
        "simulated": found.simulated,
        "warnings": found.warnings,
    }
    show(disagreement_page(found), summary if as_json else None, report)


def _numbers(
    context: click.Context, parameter: click.Parameter, text: str | None
) -> list[float] | None:
    return (
        None
        if text is None
        else [click.FLOAT(word, parameter, context) for word in text.split(",")]
    )


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=options.PATH)
@click.option(
    "--weights", metavar="3,2", callback=_numbers, help="One for each file. [default: equal]"
)
@click.option("--out", type=options.PATH, required=True, help="The submission to write.")
@options.as_json
def blend(files: tuple[Path, ...], weights: list[float] | None, out: Path, as_json: bool) -> None:
    """Write the weighted mean of submissions, in log-odds. Rows are matched by ID."""
    from mmkit.report.compare import blend_page

    blend = mmkit.blend(files, weights, out=out)
    summary = {
        "file": blend.file,
        "rows": len(blend.forecast.table),
        "members": blend.members.to_dict("records"),
        "warnings": blend.warnings,
    }
    show(blend_page(blend), summary if as_json else None)
