"""The commands that try a recipe out: `explain`, `backtest`, `tune` and `models`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

import mmkit
from mmkit.cli import options
from mmkit.cli.output import show
from mmkit.cli.recipes import parse_model, parse_step, recipe_keys, without_unset_keys
from mmkit.errors import MmkitError
from mmkit.forecasting.tuned_models import load_record, read_record, record_ids
from mmkit.report.results import page_of
from mmkit.report.tuning import comparison_page, record_page, records_page, tuned_page


@click.command()
@click.argument("teams", metavar="[TEAM [TEAM]]", nargs=-1)
@click.option("--season", type=int, help="[default: the latest in the data]")
@options.data
@options.gender
@options.recipe
@recipe_keys()
@options.tuned
@options.plugins
@options.jobs
@options.report
@options.as_json
def explain(teams: tuple[str, ...], report: Path | None, as_json: bool, **given: Any) -> None:
    """Show the ratings; one TEAM's season; or one TEAM's chance against another, and why.

    With the same options as `submit`, the chance is the submission's.
    """
    explanation = mmkit.explain(*teams, **without_unset_keys(given))
    show(page_of(explanation), as_json, report)


@click.command()
@click.argument("files", metavar="[FILE]...", nargs=-1, type=options.PATH)
@click.option("--season", "seasons", metavar="YEAR-YEAR", help="[default: the last ten played]")
@click.option(
    "--games",
    type=click.Choice(["tournaments", "regular"]),
    default="tournaments",
    show_default=True,
    help="Late regular seasons have thirty times as many.",
)
@options.data
@options.gender
@click.option(
    "--recipe",
    "recipes",
    metavar="NAME|FILE",
    multiple=True,
    help="Repeat it to compare. [default: default]",
)
@click.option(
    "--model",
    "lone_models",
    metavar="NAME",
    multiple=True,
    help="Also the first recipe with this model alone.",
)
@click.option(
    "--add-feature",
    "add_features",
    type=parse_step,
    metavar="NAME",
    multiple=True,
    help="Also the first recipe with this feature.",
)
@recipe_keys(leave_out=["models"])
@options.plugins
@click.option(
    "--leave-one-out", is_flag=True, help="Learn from later seasons too; labelled as such."
)
@options.play_ins
@options.aliases
@options.jobs
@options.scheduler
@options.report
@options.as_json
def backtest(
    recipes: tuple[str, ...],
    lone_models: tuple[str, ...],
    report: Path | None,
    as_json: bool,
    **given: Any,
) -> None:
    """Compare recipes and FILEs on the same games, each season forecast from earlier ones.

    A FILE is a submission, or with --games regular a table of betting lines. Options such as
    --trials change every recipe. --metric is what is scored too, and is otherwise Brier.
    """
    entrants = [mmkit.load_recipe(recipe) for recipe in recipes or ["default"]]
    for model in lone_models:
        entrants.append(mmkit.load_recipe(entrants[0], models=parse_model(model), name=model))
    result = mmkit.backtest(recipes=entrants, **without_unset_keys(given))
    show(page_of(result), as_json, report)


@click.command()
@click.option(
    "--season", type=int, help="The season to forecast. [default: the latest in the data]"
)
@click.option("--model", required=True, metavar="NAME", help="A model, or a label in the recipe.")
@click.option(
    "--trials", type=click.IntRange(1, 100_000), default=50, show_default=True, help="In all."
)
@options.data
@options.gender
@options.recipe
@recipe_keys(leave_out=["models", "ensemble", "post", "trials"])
@options.plugins
@options.jobs
@options.scheduler
@options.as_json
def tune(as_json: bool, **given: Any) -> None:
    """Search for one model's parameters on earlier seasons. Run it again to resume or extend."""
    tuned = mmkit.tune(**without_unset_keys(given))

    for_submit: list[str | Path] = []
    for path in given["data"] or ():
        for_submit += ["--data", path]
    for option in ("gender", "seed"):
        if given[option] is not None:
            for_submit += [f"--{option}", str(given[option])]
    if given["recipe"] != "default":
        for_submit += ["--recipe", Path(given["recipe"])]
    show(tuned_page(tuned, for_submit), as_json)


@click.command()
@click.argument("ids", metavar="[ID]...", nargs=-1)
@options.as_json
def models(ids: tuple[str, ...], as_json: bool) -> None:
    """List tuned models. Name one to show it, or several to compare; part of an ID is enough."""
    named = {record.id: record for record in map(load_record, ids)}
    records = list(named.values())
    if len(records) > 1:
        page = comparison_page(records, mmkit.compare_records(records))
    elif records:
        page = record_page(records[0])
    else:
        unreadable = []
        for id in record_ids():
            try:
                records.append(read_record(id))
            except MmkitError as error:
                unreadable.append(str(error))
        page = records_page(records, unreadable)
    show(page, as_json)
