"""The commands that try a recipe out: `explain`, `backtest`, `experiments` and `recipes`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

import mmkit
from mmkit.cli import options
from mmkit.cli.output import show, show_text
from mmkit.cli.recipes import recipe_keys, without_unset_keys
from mmkit.plugin.registry import Registry
from mmkit.recipes.options import check_options
from mmkit.recipes.reading import named_recipes
from mmkit.recipes.recorded import find_id, recorded_name
from mmkit.recipes.short_forms import parse_model, parse_step
from mmkit.report.page import Page
from mmkit.report.results import page_of


@click.command()
@click.argument("teams", metavar="[TEAM [TEAM]]", nargs=-1)
@click.option("--season", type=int, help="[default: the latest in the data]")
@click.option("--date", help="Know only the games before this day, such as 2027-02-06.")
@click.option("--home", metavar="TEAM", help="Give the court to this one of the two teams.")
@options.results
@options.aliases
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
    metavar="NAME|FILE|ID",
    multiple=True,
    help="Repeat it to compare. [default: default]",
)
@click.option(
    "--model",
    "lone_models",
    metavar="NAME",
    multiple=True,
    help="Also the first recipe with this model alone. With any experiment's ID, one ensemble.",
)
@click.option(
    "--add-feature",
    "add_features",
    type=parse_step,
    metavar="NAME",
    multiple=True,
    help="Also the first recipe with this feature.",
)
@click.option(
    "--tuned",
    multiple=True,
    metavar="ID",
    help="Also these tuned models, with their search run again for each season.",
)
@click.option("--note", metavar="TEXT", help="What you were trying, for `mmkit experiments`.")
@recipe_keys(leave_out=["models", "add_features"])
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
    Each recipe is recorded; see `mmkit experiments`.
    """
    entrants = [mmkit.load_recipe(recipe) for recipe in recipes or ["default"]]
    entrants += _with_models(entrants[0], lone_models)
    result = mmkit.backtest(recipes=entrants, **without_unset_keys(given))
    show(page_of(result), as_json, report)


def _with_models(first: mmkit.Recipe, texts: tuple[str, ...]) -> list[mmkit.Recipe]:
    """An entrant for each model. But experiments have had their own, so those are combined.

    Their ensemble is the one that `submit` would make of them, whatever the first recipe is.
    """
    models = [parse_model(text) for text in texts]
    ids = [find_id(model.get("name", "")) for model in models]
    if not any(ids):
        pairs = zip(models, texts, strict=True)
        return [mmkit.load_recipe(first, models=model, name=text) for model, text in pairs]
    if len(models) == 1:
        return [mmkit.load_recipe(str(ids[0]))]

    # In a fixed order, so that the same ensemble is one experiment however it is typed.
    members = {id or text: model for id, text, model in zip(ids, texts, models, strict=True)}
    if len(members) < len(models):
        raise click.UsageError("A member of the ensemble is given twice.")
    keys = sorted(members)
    in_order = [members[key] for key in keys]
    names = [recorded_name(key) if key in ids else key for key in keys]
    return [mmkit.load_recipe("default", models=in_order, name=" + ".join(names))]


@click.command()
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option("--search", default="", metavar="WORDS", help="Only those with all of these words.")
@click.option(
    "--sort",
    type=click.Choice(["difference", "score", "time", "name"]),
    default="difference",
    show_default=True,
    help="The order of each table.",
)
@click.option("--note", metavar="TEXT", help='Give these IDs a note. "" takes their notes away.')
@click.option("--delete", is_flag=True, help="Delete these IDs.")
@options.report
@options.as_json
def experiments(
    ids: tuple[str, ...],
    note: str | None,
    delete: bool,
    report: Path | None,
    as_json: bool,
    **given: Any,
) -> None:
    """Rank every recipe that has been backtested. Name one to show it, or several to compare.

    Verdicts allow for all ideas tried on any of their games. The start of an ID is enough.
    An ID is a recipe for `submit --recipe`, and a member of an ensemble for `submit --model`.
    """
    if delete and (note is not None or given["search"]):
        raise click.UsageError("--delete takes only IDs.")
    if delete:
        deleted = mmkit.delete_experiments(ids)
        page = Page("Deleted", ", ".join(deleted), [], json=lambda: {"deleted": deleted})
    elif note is not None:
        noted = [experiment.id for experiment in mmkit.annotate_experiments(ids, note)]
        page = Page("Noted", ", ".join(noted), [], json=lambda: {"noted": noted})
    else:
        page = page_of(mmkit.experiments(ids, **given))
    show(page, as_json, report)


@click.command()
@click.argument("recipe", metavar="[NAME|FILE|ID]", required=False)
@recipe_keys()
@click.option("--plugin", "plugins", type=options.PATH, multiple=True, help="A file of plugins.")
@options.as_json
def recipes(recipe: str | None, plugins: tuple[Path, ...], as_json: bool, **given: Any) -> None:
    """List the installed recipes; or print any recipe as TOML, with the options' changes.

    Paths in it start from the working folder, so save it there.
    """
    changes = without_unset_keys(given)
    if recipe or changes or plugins:
        loaded = mmkit.load_recipe(recipe or "default", plugins=plugins, **changes)
        check_options(loaded, Registry(plugins))
        show_text(loaded.to_toml(), {"recipe": loaded}, as_json)
    else:
        names = list(named_recipes())
        show_text("".join(f"{name}\n" for name in names), {"recipes": names}, as_json)
