"""The commands that run a recipe: `submit`, `explain`, `backtest` and `tune`; and `models`."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click
import msgspec

import mmkit
from mmkit.cli import options
from mmkit.cli.options import stated
from mmkit.cli.output import show
from mmkit.cli.recipes import (
    all_but_models,
    features,
    parse_model,
    parse_step,
    take_changes,
    training,
    whole_recipe,
)
from mmkit.errors import MmkitError
from mmkit.report.page import command_line

SELECT = (
    "Then SELECT it as your final submission at https://www.kaggle.com/competitions/{}/submissions\n"
    "Otherwise Kaggle chooses for you, and an earlier upload may be the one that counts."
)


@click.command()
@click.option("--season", metavar="YEAR[-YEAR]", help="[default: the latest in the data]")
@options.data
@options.gender
@options.recipe
@whole_recipe
@options.tuned
@options.plugins
@click.option("--format", type=click.Choice(["field", "all-pairs", "brackets"]))
@click.option("--out", type=options.PATH, help="[default: submissions/SEASON-RECIPE]")
@click.option(
    "--manifest", type=options.PATH, help="Make an entry again, from its manifest or folder."
)
@options.play_ins
@options.leaderboard
@options.jobs
@options.scheduler
@options.as_json
def submit(recipe: str, manifest: Path | None, as_json: bool, **given: Any) -> None:
    """Forecast a season; write the submission, its manifest and its report.

    Gender and format default to that year's competition. In a range, each season is forecast from those before it.
    An entry that this one replaces is kept; see `mmkit entries`.
    """
    data = given["data"]
    if manifest:
        usable = {key: given.pop(key) for key in ("data", "out", "jobs", "scheduler")}
        if stated(given) or recipe != "default":
            raise click.UsageError(
                "--manifest fixes the forecast; only --data, --out, --jobs and --scheduler apply."
            )
        entry = mmkit.reproduce(manifest, **usable)
    else:
        if given["tuned"] and (given["models"] or given["features"] or given["outside"]):
            raise click.UsageError(
                "Tuned models bring their own inputs; leave out --model, --feature and --outside."
            )
        changes = take_changes(given)
        entry = mmkit.submit(recipe=mmkit.load_recipe(recipe, **changes), **given)

    simulated, layout = entry.run.data.simulated, entry.run.layout
    summary = {
        "files": entry.files,
        "report": entry.folder / "report.html",
        "manifest": entry.folder / "manifest.json",
        "simulated": simulated,
        "score": entry.score and asdict(entry.score.metrics),
        "upload": entry.upload_commands,
        "select": [SELECT.format(slug) for slug in entry.uploads.values()],
        "warnings": entry.warnings,
    }
    show(entry.page, summary if as_json else None)
    if as_json:
        return
    click.echo(f"\nWrote {', '.join(map(str, entry.files))}, with report.html and manifest.json")
    if simulated:
        click.echo("This entry is SIMULATED, so there is nothing to upload.")
    elif not entry.uploads:
        rows = f"{' and '.join(layout.genders)}, {layout.format}"
        click.echo(
            f"No Kaggle competition asked for just these rows ({rows}), so there is no upload command.",
            err=True,
        )
    for upload, slug in zip(entry.upload_commands, entry.uploads.values(), strict=True):
        click.echo(f"Upload it:\n{upload}\n{SELECT.format(slug)}")
    # A reproduction's data and plugins may be copies, which `gamble` would not find by these options.
    if not manifest and _can_gamble(entry):
        same_data = [word for path in data or () for word in ("--data", path)]
        same_data += [
            word for path in entry.run.data.plugin_files for word in ("--plugin", Path(path))
        ]
        gambles = [command_line("mmkit", "gamble", file, *same_data) for file in entry.files]
        click.echo(
            "\n".join(["This is an honest forecast. To play for a prize instead:", *gambles])
        )


def _can_gamble(entry: "mmkit.Entry") -> bool:
    """A prize is for one real tournament, and the search for it needs the seeds."""
    data, layout = entry.run.data, entry.run.layout
    if data.simulated or len(layout.seasons) > 1 or layout.format == "brackets":
        return False
    return all(data[gender].field(layout.seasons[0]) for gender in layout.genders)


@click.command()
@click.argument("teams", metavar="[TEAM [TEAM]]", nargs=-1)
@click.option("--season", type=int, help="[default: the latest in the data]")
@options.data
@options.gender
@options.recipe
@whole_recipe
@options.tuned
@options.plugins
@options.jobs
@options.report
@options.as_json
def explain(teams: tuple[str, ...], report: Path | None, as_json: bool, **given: Any) -> None:
    """Show the ratings; one TEAM's season; or the chance of one TEAM against another, with the reasons.

    With the same options as `submit`, the chance is the submission's.
    """
    from mmkit.report.explain import explain_page

    changes = take_changes(given)
    explanation = mmkit.explain(*teams, **given, **changes)
    show(explain_page(explanation), explanation.summary() if as_json else None, report)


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
    "singles",
    metavar="NAME",
    multiple=True,
    help="Also the first recipe with this model alone.",
)
@click.option(
    "--add-feature",
    "added",
    metavar="NAME",
    multiple=True,
    help="Also the first recipe with this feature.",
)
@all_but_models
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

    changes = take_changes(given)
    loaded = [mmkit.load_recipe(recipe) for recipe in recipes or ["default"]]
    for model in singles:
        loaded.append(mmkit.load_recipe(loaded[0], models=parse_model(model), name=model))
    features = [parse_step(feature) for feature in added]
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


@click.command()
@click.option(
    "--season", type=int, help="The season to forecast. [default: the latest in the data]"
)
@click.option(
    "--model", required=True, metavar="NAME", help="A model plugin, or a label in the recipe."
)
@click.option(
    "--trials",
    "total",
    type=click.IntRange(1, 100_000),
    default=50,
    show_default=True,
    help="In all.",
)
@options.data
@options.gender
@options.recipe
@features
@training
@options.plugins
@options.jobs
@options.scheduler
@options.as_json
def tune(recipe: str, total: int, as_json: bool, **given: Any) -> None:
    """Search for one model's parameters on earlier seasons. Run it again to resume or extend the search."""
    from mmkit.report.tuning import tuned_page

    changes = take_changes(given)
    tuned = mmkit.tune(recipe=recipe, trials=total, **changes, **given)
    shared: list[str | Path] = []
    for path in given["data"] or ():
        shared += ["--data", path]
    if given["gender"]:
        shared += ["--gender", given["gender"]]
    if recipe != "default":
        shared += ["--recipe", Path(recipe)]
    summary = {
        "models": [
            {
                "id": r.id,
                "params": r.model.params,
                "cv_log_loss": r.cv_log_loss,
                "trials": len(r.trials),
                "study": study,
            }
            for r, study in zip(tuned.records, tuned.studies, strict=True)
        ],
        "simulated": tuned.records[0].simulated,
    }
    show(tuned_page(tuned, shared), summary if as_json else None)


@click.command()
@click.argument("ids", metavar="[ID]...", nargs=-1)
@options.as_json
def models(ids: tuple[str, ...], as_json: bool) -> None:
    """List tuned models. Name one to show it, or several to compare them; part of an ID is enough."""
    from mmkit.forecasting.tuned_models import compare_records, load_record, read_record, record_ids
    from mmkit.report.tuning import comparison_page, record_page, records_page

    records = list({record.id: record for record in map(load_record, ids)}.values())
    summary: dict[str, object]
    if len(records) > 1:
        compared = compare_records(records)
        page, summary = comparison_page(records, compared), {"models": compared.to_dict("index")}
    elif records:
        page, summary = record_page(records[0]), msgspec.structs.asdict(records[0])
    else:
        unreadable = []
        for id in record_ids():
            try:
                records.append(read_record(id))
            except MmkitError as error:
                unreadable.append(str(error))
        brief = [
            msgspec.structs.asdict(record) | {"trials": len(record.trials)} for record in records
        ]
        summary = {
            "models": [
                {key: value for key, value in r.items() if key != "out_of_fold"} for r in brief
            ]
        }
        page = records_page(records, unreadable)
    show(page, summary if as_json else None)
