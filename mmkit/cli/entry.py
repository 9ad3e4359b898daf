"""The commands that write and list entries: `submit`, `gamble` and `entries`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

import mmkit
from mmkit.cli import options
from mmkit.cli.options import stated
from mmkit.cli.output import show
from mmkit.cli.recipes import recipe_keys, without_unset_keys
from mmkit.report.results import page_of
from mmkit.report.shell import command_line
from mmkit.report.terminal import printable
from mmkit.tables.files import split_columns


@click.command()
@click.option(
    "--season",
    metavar="YEAR[-YEAR]",
    help="The tournament's year. [default: the latest in the data]",
)
@options.data
@options.gender
@options.recipe
@recipe_keys()
@options.tuned
@options.plugins
@click.option(
    "--format",
    type=click.Choice(["field", "all-pairs", "brackets"]),
    help="Every pair of seeded teams, every pair of all teams, or a portfolio of brackets.",
)
@click.option(
    "--out", type=options.PATH, help="The folder to write. [default: submissions/SEASON-RECIPE]"
)
@click.option(
    "--manifest", type=options.PATH, help="Make an entry again, from its manifest or folder."
)
@options.play_ins
@options.results
@options.aliases
@options.leaderboard
@options.jobs
@options.scheduler
@options.as_json
def submit(recipe: str, manifest: Path | None, as_json: bool, **given: Any) -> None:
    """Forecast a season; write the submission, its manifest and its report.

    Gender and format default to that year's competition. In a range, each season is forecast from
    those before it. An entry that this one replaces is kept; see `mmkit entries`.
    """
    entry = _reproduced_entry(manifest, recipe, given) if manifest else _new_entry(recipe, given)
    show(page_of(entry), as_json)
    if as_json:
        return

    _say_what_was_written(entry.files, entry.report_file)
    # A reproduction's data and plugins may be copies, which `gamble` would not find.
    if not manifest and _can_gamble(entry):
        _say_how_to_gamble(entry, given["data"] or ())


@click.command()
@click.argument("file", type=options.PATH, required=False)
@options.data
@options.plugins
@options.season
@options.gender
@options.contest
@click.option("--metric", metavar="brier|log_loss", help="[default: that year's]")
@click.option(
    "--finals",
    type=click.IntRange(1, 2),
    help="Final entries to make. [default: that year's; 1 with --entries]",
)
@options.play_ins
@options.results
@options.aliases
@click.option("--out", type=options.PATH, help="The file to write. [default: FILE-gamble.csv]")
@click.option("--manifest", type=options.PATH, help="Make this manifest's gamble again.")
@click.option("--effort", type=float, help="Scales the number of simulations. [default: 1]")
@click.option("--seed", type=int, help="For the random numbers. [default: 0]")
@options.as_json
def gamble(file: Path | None, manifest: Path | None, as_json: bool, **rest: Any) -> None:
    """Turn a submission into the one with the highest expected prize on Kaggle.

    That is a worse forecast: it is likelier to win, and likelier to finish far down.
    """
    given = stated(rest)
    if manifest:
        if file or given.keys() - {"data", "plugins", "rivals", "out"}:
            raise click.UsageError(
                "--manifest fixes the gamble; only --data, --plugin, --rivals and --out apply."
            )
        found = mmkit.reproduce_gamble(manifest, **given)
    elif file:
        given.setdefault("out", _gamble_beside(file))
        found = mmkit.gamble(file, **given)
    else:
        raise click.UsageError("Name a submission to gamble with; `mmkit submit` makes one.")

    show(page_of(found), as_json)
    if not as_json:
        _say_what_was_written(found.files, found.report_file)


@click.command()
@click.argument("folder", required=False, type=options.PATH)
@options.as_json
def entries(folder: Path | None, as_json: bool) -> None:
    """List the entries in FOLDER (default: submissions), with those that later runs replaced."""
    show(page_of(mmkit.entries(folder)), as_json)


def _new_entry(recipe: str, given: dict[str, Any]) -> mmkit.Entry:
    if given["tuned"] and (given["models"] or given["features"] or given["outside"]):
        raise click.UsageError(
            "Tuned models bring their own inputs; leave out --model, --feature and --outside."
        )
    return mmkit.submit(recipe=recipe, **without_unset_keys(given))


def _reproduced_entry(manifest: Path, recipe: str, given: dict[str, Any]) -> mmkit.Entry:
    usable = stated(given)
    if recipe != "default" or usable.keys() - {"data", "out", "jobs", "scheduler"}:
        raise click.UsageError(
            "--manifest fixes the forecast; only --data, --out, --jobs and --scheduler apply."
        )
    return mmkit.reproduce(manifest, **usable)


def _can_gamble(entry: mmkit.Entry) -> bool:
    """A prize is for one real tournament, and the search for it needs the seeds."""
    data = entry.run.data
    layout = entry.run.layout
    if data.simulated or len(layout.seasons) > 1 or layout.format == "brackets":
        return False
    if entry.score and entry.score.unfinished:  # it is too late
        return False
    return all(data[gender].field(layout.seasons[0]) for gender in layout.genders)


def _say_how_to_gamble(entry: mmkit.Entry, data_paths: Sequence[Path]) -> None:
    same_data: list[str | Path] = []
    for path in data_paths:
        same_data += ["--data", path]
    for plugin in entry.run.data.plugin_files:
        same_data += ["--plugin", Path(plugin)]

    click.echo("This is an honest forecast. To play for a prize instead:")
    for file in entry.files:
        click.echo(command_line("mmkit", "gamble", file, *same_data))


def _gamble_beside(file: Path) -> Path:
    path, _ = split_columns(file)
    folder = path.parent if path.parent.is_dir() else Path()  # the file may be inside a zip
    return folder / f"{path.stem}-gamble.csv"


def _say_what_was_written(files: Sequence[Path], report: Path | None) -> None:
    click.echo(printable(f"\nWrote {', '.join(map(str, files))}\nFor the rest, open {report}"))
