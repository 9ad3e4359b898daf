"""Make an entry: forecast, check the files, and write them with their manifest, report and inputs."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec

from mmkit import storage
from mmkit.brackets.portfolio import portfolio_csv
from mmkit.data.conventions import Seasons, listed, span_of
from mmkit.data.forecast import PAIR, Forecast
from mmkit.entry.gamble import warn_of_outdated_gambles
from mmkit.entry.kept import KeptFiles, keep_data, moved_back, relocated
from mmkit.entry.manifest import CHANCES, NAME, REPORT, Manifest
from mmkit.errors import MmkitError, some
from mmkit.evaluation.review import Review, review
from mmkit.evaluation.score import Score
from mmkit.forecasting.forecast import KEYWORDS, Options, forecast
from mmkit.forecasting.run import Run
from mmkit.kaggle.submissions import Target, forecast_csv
from mmkit.loading.load import Data
from mmkit.notes import Files, Result, in_doubt, noted, notice, recording, warn
from mmkit.plugin.kinds import Plugin
from mmkit.recipes.keywords import takes_keywords
from mmkit.recipes.reading import RecipeSource, load_recipe
from mmkit.report.entry import entry_page
from mmkit.report.html import to_html
from mmkit.report.page import Page, command_line
from mmkit.tables.files import TableSource, table_file

SUBMISSIONS = Path("submissions")
MARK = 8  # characters of a file's checksum by which Kaggle's list and `mmkit entries` both show it


@dataclass(frozen=True)
class Entry(Result):
    folder: Path
    files: list[Path]
    score: Score | None
    """None until the data has the results."""
    run: Run = field(repr=False)
    page: Page = field(repr=False)
    manifest: Manifest = field(repr=False)

    @property
    def forecast(self) -> Forecast:
        return replace(self.run.forecast, name=str(self.folder))

    @property
    def uploads(self) -> dict[Path, str]:
        """Each file that a Kaggle competition would accept, with that competition's slug."""
        targets = [] if self.run.data.simulated else self.run.layout.targets
        return {self.folder / target.name: target.slug for target in targets if target.slug}

    @property
    def upload_commands(self) -> list[str]:
        commands = []
        for file, slug in self.uploads.items():
            label = storage.file_name(
                f"mmkit {self.run.recipe.name} {self.manifest.files[file.name][:MARK]}"
            )
            commands.append(upload_command(file, slug, label))
        return commands


def upload_command(file: Path, slug: str, label: str) -> str:
    return command_line("kaggle", "competitions", "submit", "-c", slug, "-f", file, "-m", label)


@takes_keywords(KEYWORDS)
@noted
def submit(
    season: Seasons | None = None,
    data: Data = None,
    recipe: RecipeSource = "default",
    *,
    out: str | Path | None = None,
    play_ins: bool = False,
    leaderboard: TableSource | None = None,
    gender: str | None = None,
    format: str | None = None,
    **options: Any,
) -> Entry:
    """Run `forecast`, and write the submission, its manifest and its report to the folder `out`.

    Other keywords replace keys of the recipe. An entry that was in the folder is kept; see `entries`.
    """
    check_folder(out)
    recipe = load_recipe(recipe)  # here, since the manifest holds it and the entry needs no copy
    options["plugins"] = listed(options.get("plugins") or ())
    scores = None if leaderboard is None else table_file(leaderboard)
    with recording() as read:
        run = forecast(season, data, recipe, gender=gender, format=format, **options)
        fits = run.fits
        reviewed = review(run, play_ins, scores)
        doubtful = in_doubt()
    if doubtful:
        # A plugin opens the file for itself, so nobody knows which version it saw.
        with _again_from_copies(run, read, options) as (again, new_paths):
            fits = [moved_back(fit, new_paths) for fit in again.fits]
            reviewed = review(again, play_ins, scores)
        run = replace(again, recipe=run.recipe)
    run = _with_the_datas_inputs(run, read)
    if changed := some(file.named for file in read.values() if file.has_changed()):
        warn(
            f"{changed} has changed since it was read. The entry is made from the earlier version, "
            "and keeps that. Run again to use the new one."
        )

    folder = storage.expanded(out or default_folder(run))
    # With `--data .` the search for tables has seen the last entry, which does not make that an input.
    last_entry = {(folder / name).resolve() for name in _former_contents(folder)}
    replaceable = last_entry - {path.resolve() for path in read}

    texts = render(run)
    inputs = KeptFiles.of(run.recipe, read.values())
    if inputs.files:
        notice(f"The entry keeps copies of {some(inputs.files, 12)}. Mind them if you share it.")
    manifest = Manifest.of(run, fits, texts, inputs, run.leave_one_out, run.allow_leaks)
    manifest = msgspec.structs.replace(manifest, data_copies=keep_data(run.data))
    return write_entry(
        run, reviewed, folder, manifest, texts, inputs.contents_among(read), replaceable
    )


@contextmanager
def _again_from_copies(
    run: Run, read: Files, options: Options
) -> Iterator[tuple[Run, dict[str, str]]]:
    """The same run on its files as they were first read, with the paths that those have in the block."""
    inputs = KeptFiles.of(run.recipe, read.values())
    objects = [plugin for plugin in options["plugins"] if isinstance(plugin, Plugin)]
    with inputs.restored(run.recipe, inputs.contents_among(read)) as new_paths:
        again = forecast(
            run.layout.seasons,
            run.data,
            relocated(run.recipe, new_paths),
            gender=one_word(run.layout.genders),
            format=run.layout.format,
            plugins=objects,
            jobs=options.get("jobs"),
            scheduler=options.get("scheduler"),
            leave_one_out=options.get("leave_one_out", False),
            allow_leaks=options.get("allow_leaks", False),
        )
        yield again, new_paths
        if changed := some(inputs.not_restored()):
            raise MmkitError(
                f"{changed} changed during this run, and a plugin opens it for itself. Nothing was written; "
                "run it again."
            )


def _with_the_datas_inputs(run: Run, read: Files) -> Run:
    """Add to `read` and to the recipe what loading the data took, which may have been before this run."""
    for file in run.data.inputs:
        if read.setdefault(file.path, file).checksum != file.checksum:
            raise MmkitError(
                f"{file.named} has changed since the data was loaded, and this run uses both versions. "
                "Load the data again."
            )
    named = {storage.expanded(plugin).resolve() for plugin in run.recipe.plugins}
    unnamed = [plugin for plugin in run.data.plugin_files if Path(plugin) not in named]
    return replace(
        run, recipe=msgspec.structs.replace(run.recipe, plugins=[*run.recipe.plugins, *unnamed])
    )


def one_word(genders: Sequence[str]) -> str:
    return "both" if len(genders) > 1 else genders[0]


def check_folder(out: str | Path | None) -> None:
    if out and storage.expanded(out).is_file():
        raise MmkitError(f"{out} is a file. An entry is several files, so name a folder for it.")


def default_folder(run: Run) -> Path:
    name = f"{span_of(run.layout.seasons)}-{run.recipe.name}"
    return SUBMISSIONS / storage.file_name(f"{name}-simulated" if run.data.simulated else name)


def render(run: Run) -> dict[str, str]:
    """The text of each submission file, by its name."""
    return {target.name: _render(run, target) for target in run.layout.targets}


def write_entry(
    run: Run,
    reviewed: Review,
    folder: Path,
    manifest: Manifest,
    texts: Mapping[str, str],
    inputs: Mapping[str, bytes],
    replaceable: Collection[Path] = (),
) -> Entry:
    former = Manifest.found_in(folder)
    if former and run.data.simulated and not former.simulated:
        raise MmkitError(
            f"{folder} holds a real entry, and this run is simulated. Name the real data with --data."
        )
    page = entry_page(reviewed)
    copies = {manifest.inputs.copies[path]: content for path, content in inputs.items()}
    contents: dict[str, str | bytes] = {**copies, **texts, REPORT: to_html(page)}
    if run.layout.format == "brackets":
        contents[CHANCES] = forecast_csv(run.forecast.table)
    storage.publish(folder, contents | {NAME: manifest.to_json()}, _former_contents, replaceable)
    warn_of_outdated_gambles(folder)
    return Entry(folder, [folder / name for name in texts], reviewed.score, run, page, manifest)


def _render(run: Run, target: Target) -> str:
    rows = target.rows.table[PAIR]
    table = rows.assign(Pred=run.forecast.found(rows))
    if run.layout.format == "brackets":
        return portfolio_csv(
            replace(run.forecast, table=table), run.data, run.layout.seasons[0], run.recipe.seed
        )
    text = forecast_csv(table, target.header)
    if text.count("\n") != len(rows) + 1 or not table.Pred.between(0, 1).all():
        raise MmkitError(
            f"{target.name} failed its last check of rows and chances, so it was not written."
        )
    return text


def _former_contents(folder: Path) -> list[str]:
    former = Manifest.found_in(folder)
    return former.contents if former else []
