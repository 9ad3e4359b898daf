from pathlib import Path
from typing import Any

import click

import mmkit
from mmkit.cli import assembly, options
from mmkit.cli.output import show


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
    "--recipe", "recipes", metavar="NAME|FILE", multiple=True, help="Repeat it to compare. [default: default]"
)
@click.option(
    "--model", "singles", metavar="NAME", multiple=True, help="Also the first recipe with this model alone."
)
@click.option(
    "--add-feature", "added", metavar="NAME", multiple=True, help="Also the first recipe with this feature."
)
@assembly.all_but_models
@options.plugins
@click.option("--leave-one-out", is_flag=True, help="Learn from later seasons too; labelled as such.")
@options.play_ins
@options.aliases
@options.jobs
@options.scheduler
@options.report
@options.as_json
def command(
    recipes: tuple[str, ...],
    singles: tuple[str, ...],
    added: tuple[str, ...],
    report: Path | None,
    as_json: bool,
    **given: Any,
) -> None:
    """Compare recipes and FILEs on the same games, each season forecast from earlier ones.

    A FILE is a submission, or with --games regular a table of betting lines. Options such as --trials change
    every recipe. --metric is what is scored too, and is otherwise Brier.
    """
    from mmkit.report.backtest import backtest_page

    changes = assembly.take_changes(given)
    loaded = [mmkit.load_recipe(recipe) for recipe in recipes or ["default"]]
    for model in singles:
        loaded.append(mmkit.load_recipe(loaded[0], models=assembly.parse_model(model), name=model))
    features = [assembly.parse_step(feature) for feature in added]
    backtest = mmkit.backtest(recipes=loaded, add_features=features, **changes, **given)
    comparison = backtest.comparison
    summary = {
        "metric": comparison.metric,
        "method": "leave-one-season-out" if backtest.leave_one_out else "walk-forward",
        "simulated": backtest.simulated,
        "games": len(comparison.games),
        "overall": comparison.losses.mean().to_dict(),
        "by_gender": comparison.scores("Gender").to_dict(),
        "by_season": comparison.scores("Season").to_dict(),
        "differences": comparison.differences().to_dict("records"),
        "suspects": dict(comparison.suspects),
        "like_with_like": list(comparison.like_with_like),
        "warnings": backtest.warnings,
    }
    show(backtest_page(backtest), summary if as_json else None, report)
