"""The commands that write and list entries: `submit`, `gamble` and `entries`."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

import mmkit
from mmkit.cli import options
from mmkit.cli.options import contest, season, stated
from mmkit.cli.output import show
from mmkit.cli.recipes import recipe_keys, without_unset_keys
from mmkit.entry.gamble import MANIFEST, REPORT, reproduce_gamble, slug_of
from mmkit.entry.kept import checksum
from mmkit.entry.submit import MARK, upload_command
from mmkit.report.contests import gamble_page
from mmkit.report.page import command_line
from mmkit.tables.files import split_columns

SELECT = (
    "Then SELECT it as your final submission at https://www.kaggle.com/competitions/{}/submissions\n"
    "Otherwise Kaggle chooses for you, and an earlier upload may be the one that counts."
)


@click.command()
@click.option("--season", metavar="YEAR[-YEAR]", help="[default: the latest in the data]")
@options.data
@options.gender
@options.recipe
@recipe_keys()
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
        entry = mmkit.submit(recipe=recipe, **without_unset_keys(given))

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


def _can_gamble(entry: mmkit.Entry) -> bool:
    """A prize is for one real tournament, and the search for it needs the seeds."""
    data, layout = entry.run.data, entry.run.layout
    if data.simulated or len(layout.seasons) > 1 or layout.format == "brackets":
        return False
    return all(data[gender].field(layout.seasons[0]) for gender in layout.genders)


@click.command("gamble")
@click.argument("file", type=options.PATH, required=False)
@options.data
@options.plugins
@season
@options.gender
@contest
@click.option("--metric", metavar="brier|log_loss", help="[default: that year's]")
@click.option(
    "--finals",
    type=click.IntRange(1, 2),
    help="Final entries to make. [default: that year's; 1 with --entries]",
)
@options.play_ins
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
        found = reproduce_gamble(manifest, **given)
    elif file:
        path = split_columns(file)[0]
        folder = path.parent if path.parent.is_dir() else Path()  # the file may be inside a zip
        given.setdefault("out", folder / f"{path.stem}-gamble.csv")
        found = mmkit.gamble(file, **given)
    else:
        raise click.UsageError("Name a submission to gamble with; `mmkit submit` makes one.")

    report, kept = found.files[0].with_suffix(REPORT), found.files[0].with_suffix(MANIFEST)
    slug, commands = slug_of(found), []
    if slug:
        commands = [
            upload_command(path, slug, f"mmkit-gamble-{checksum(path)[:MARK]}")
            for path in found.files
        ]
    summary = {
        "chance": found.chance,
        "honest_chance": found.honest_chance,
        **found.terms.summary(),
        "prospects": {right: table.to_dict("index") for right, table in found.prospects.items()},
        "simulations": found.simulations,
        "files": found.files,
        "report": report,
        "manifest": kept,
        "upload": commands,
        "warnings": found.warnings,
    }
    show(gamble_page(found), summary if as_json else None)
    if not as_json:
        click.echo(
            f"\nWrote {' and '.join(map(str, found.files))}, with {report.name} and {kept.name}"
        )
        if slug:
            click.echo("\n".join(["Upload it:", *commands, SELECT.format(slug)]))


@click.command()
@click.argument("folder", required=False, type=options.PATH)
@options.as_json
def entries(folder: Path | None, as_json: bool) -> None:
    """List the entries in FOLDER (default: submissions), with the earlier ones that later runs replaced."""
    found = mmkit.entries(folder)
    show(found.page, {"entries": found.table.to_dict("records")} if as_json else None)
