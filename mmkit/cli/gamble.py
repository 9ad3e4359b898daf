"""`mmkit gamble`."""

from pathlib import Path
from typing import Any

import click

from mmkit.cli import groups, options
from mmkit.cli.output import show
from mmkit.cli.submit import SELECT
from mmkit.entry.gamble import MANIFEST, REPORT, gamble, reproduce_gamble, slug_of
from mmkit.entry.inputs import checksum
from mmkit.entry.submit import MARK, upload_command
from mmkit.files.locations import split_columns
from mmkit.report.gamble import gamble_page


@click.command("gamble")
@click.argument("file", type=options.PATH, required=False)
@options.data
@options.plugins
@groups.season
@options.gender
@groups.contest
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
def command(file: Path | None, manifest: Path | None, as_json: bool, **rest: Any) -> None:
    """Turn a submission into the one with the highest expected prize on Kaggle.

    That is a worse forecast: it is likelier to win, and likelier to finish far down.
    """

    given = groups.stated(rest)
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
        found = gamble(file, **given)
    else:
        raise click.UsageError("Name a submission to gamble with; `mmkit submit` makes one.")

    report, kept = found.files[0].with_suffix(REPORT), found.files[0].with_suffix(MANIFEST)
    slug, commands = slug_of(found), []
    if slug:
        commands = [
            upload_command(path, slug, f"mmkit-gamble-{checksum(path)[:MARK]}") for path in found.files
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
        click.echo(f"\nWrote {' and '.join(map(str, found.files))}, with {report.name} and {kept.name}")
        if slug:
            click.echo("\n".join(["Upload it:", *commands, SELECT.format(slug)]))
