from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

import mmkit
from mmkit.cli import assembly, groups, options
from mmkit.cli.output import show
from mmkit.shell import command_line

SELECT = (
    "Then SELECT it as your final submission at https://www.kaggle.com/competitions/{}/submissions\n"
    "Otherwise Kaggle chooses for you, and an earlier upload may be the one that counts."
)


@click.command()
@click.option("--season", metavar="YEAR[-YEAR]", help="[default: the latest in the data]")
@options.data
@options.gender
@options.recipe
@assembly.whole_recipe
@options.tuned
@options.plugins
@click.option("--format", type=click.Choice(["field", "all-pairs", "brackets"]))
@click.option("--out", type=options.PATH, help="[default: submissions/SEASON-RECIPE]")
@click.option("--manifest", type=options.PATH, help="Make an entry again, from its manifest or folder.")
@options.play_ins
@options.leaderboard
@options.jobs
@options.scheduler
@options.as_json
def command(recipe: str, manifest: Path | None, as_json: bool, **given: Any) -> None:
    """Forecast a season; write the submission, its manifest and its report.

    Gender and format default to that year's competition. In a range, each season is forecast from those before it.
    An entry that this one replaces is kept; see `mmkit entries`.
    """
    data = given["data"]
    if manifest:
        usable = {key: given.pop(key) for key in ("data", "out", "jobs", "scheduler")}
        if groups.stated(given) or recipe != "default":
            raise click.UsageError(
                "--manifest fixes the forecast; only --data, --out, --jobs and --scheduler apply."
            )
        entry = mmkit.reproduce(manifest, **usable)
    else:
        if given["tuned"] and (given["models"] or given["features"] or given["outside"]):
            raise click.UsageError(
                "Tuned models bring their own inputs; leave out --model, --feature and --outside."
            )
        changes = assembly.take_changes(given)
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
        same_data += [word for path in entry.run.data.plugin_files for word in ("--plugin", Path(path))]
        gambles = [command_line("mmkit", "gamble", file, *same_data) for file in entry.files]
        click.echo("\n".join(["This is an honest forecast. To play for a prize instead:", *gambles]))


def _can_gamble(entry: "mmkit.Entry") -> bool:
    """A prize is for one real tournament, and the search for it needs the seeds."""
    data, layout = entry.run.data, entry.run.layout
    if data.simulated or len(layout.seasons) > 1 or layout.format == "brackets":
        return False
    return all(data[gender].field(layout.seasons[0]) for gender in layout.genders)
