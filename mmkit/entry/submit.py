"""Make an entry: forecast, and write the submission with its manifest, report and inputs."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from mmkit import storage
from mmkit.data.conventions import Seasons, listed, span_of
from mmkit.data.forecast import PAIR, Forecast
from mmkit.entry.kept import keep_data
from mmkit.entry.listing import SUBMISSIONS, warn_of_outdated_gambles
from mmkit.entry.manifest import (
    CHANCES,
    MANIFEST,
    REPORT,
    Manifest,
    files_beside,
    gender_option,
    manifest_at,
    new_manifest,
    publish,
    versions_of,
)
from mmkit.errors import MmkitError, some
from mmkit.evaluation.portfolio import portfolio_csv
from mmkit.evaluation.review import Review, review
from mmkit.evaluation.score import Score
from mmkit.forecasting.forecast import KEYWORDS, Options, forecast
from mmkit.forecasting.run import Fit, Run
from mmkit.kaggle.submissions import PlannedFile, forecast_csv
from mmkit.loading.load import Data
from mmkit.notes import Files, Result, gathered, in_doubt, noted, notice, recording, warn
from mmkit.plugin.kinds import Plugin
from mmkit.recipes.kept import KeptFiles, restoring
from mmkit.recipes.keywords import takes_keywords
from mmkit.recipes.reading import RecipeSource, load_recipe
from mmkit.report.entry import review_page
from mmkit.report.html import to_html
from mmkit.report.page import Page
from mmkit.report.upload import NOTHING_REAL, SEE_THE_WARNING, Upload, upload_section
from mmkit.tables.files import File, TableSource, table_file

LIBRARIES = ("mmkit", "numpy", "pandas", "scipy", "scikit-learn", "catboost", "optuna")


@dataclass(frozen=True)
class Entry(Result):
    """What `submit` and `reproduce` return: a submission on disk, and how it was made.

    Attributes
    ----------
    folder : Path
        Where it was written.
    files : list of Path
        The submission: one file, or two in a year with two competitions.
    report_file, manifest_file : Path
        The HTML report, and what `reproduce` needs.
    forecast : Forecast
        The chances.
    score : Score or None
        None until the data has the results.
    run : Run
        The features, games and models behind it.
    manifest : Manifest
        What its `manifest.json` holds.
    page : Page
        The content of its report.
    uploads : dict of Path to str
        Each file that a Kaggle competition would accept, with that competition's slug.
    upload_commands : list of str
        The `kaggle` command for each of those.
    """

    folder: Path
    files: list[Path]
    score: Score | None
    run: Run = field(repr=False)
    manifest: Manifest = field(repr=False)
    page: Page = field(repr=False)

    @property
    def report_file(self) -> Path:
        """The HTML report."""
        return self.folder / REPORT

    @property
    def manifest_file(self) -> Path:
        """What `reproduce` needs."""
        return self.folder / MANIFEST

    @property
    def forecast(self) -> Forecast:
        """The chances, under the folder's name."""
        return replace(self.run.forecast, name=str(self.folder))

    @property
    def uploads(self) -> dict[Path, str]:
        """Each file that a Kaggle competition would accept, with that competition's slug."""
        return {each.file: each.slug for each in _uploads(self.folder, self.run, self.manifest)}

    @property
    def upload_commands(self) -> list[str]:
        """The `kaggle` command for each of `uploads`."""
        return [str(each.command) for each in _uploads(self.folder, self.run, self.manifest)]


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
    results: TableSource | None = None,
    aliases: TableSource | None = None,
    gender: str | None = None,
    format: str | None = None,
    **options: Any,
) -> Entry:
    """Forecast a tournament, and write the submission with its manifest and its report.

    An entry that was in the folder is kept; see `entries`.

    Parameters
    ----------
    season : int, str or list of int, optional
        Such as 2016 or "2015-2024". The latest in the data by default.
    data : path, Dataset or a list of them, optional
        Found in the usual places by default.
    recipe : str, path or Recipe, default "default"
        The name of an installed recipe, a TOML file, or an experiment's ID.
    out : path, optional
        The folder to write. `submissions/SEASON-RECIPE` by default.
    play_ins : bool, default False
        Score the opening games too, if the data has the results.
    leaderboard : path or DataFrame, optional
        A table with a Score column, for an exact rank.
    results, aliases : path or DataFrame, optional
        Games played that the data lacks, and your own names for their teams, as in `score`. They
        change the report, and never the forecast.
    gender : {"men", "women", "both"}, optional
        That of the year's competition by default.
    format : {"field", "all-pairs", "brackets"}, optional
        Which rows to write. Those of the year's competition by default.
    **options
        The other parameters below. Most replace a key of the recipe, as in `load_recipe`.

    Returns
    -------
    Entry
        Print it for the report.

    Examples
    --------
    >>> entry = mmkit.submit(2016, mmkit.simulate(), features="seed", out="mine")
    >>> entry.files[0].as_posix()
    'mine/submission.csv'
    >>> entry.score.games
    63
    """
    check_folder(out)
    # The manifest will hold the recipe, and these tables change no forecast. So all are opened
    # before the recording starts, and the entry keeps no copy of them.
    recipe = load_recipe(recipe)
    review_of = partial(
        review,
        play_ins=play_ins,
        leaderboard=_opened(leaderboard),
        results=_opened(results),
        aliases=_opened(aliases),
    )
    options["plugins"] = listed(options.get("plugins") or ())

    with recording() as read:
        run = forecast(season, data, recipe, gender=gender, format=format, **options)
        fits = run.fits
        reviewed = review_of(run)
        needs_rerun = bool(in_doubt())
    if needs_rerun:
        reviewed, fits = _rerun_on_copies(run, read, options, review_of)
        run = replace(reviewed.run, recipe=run.recipe)

    read = _with_the_datas_inputs(read, run)
    run = _with_the_datas_plugins(run)
    _warn_of_changed_files(read)
    for planned in run.layout.files:
        if planned.fault:
            warn(planned.fault)

    submissions = submission_contents(run)
    inputs = KeptFiles.of(run.recipe, read)
    if inputs.files:
        notice(f"The entry keeps copies of {some(inputs.files, 12)}. Mind them if you share it.")
    manifest = entry_manifest(run, fits, submissions, inputs, keep_data(run.data))

    folder = storage.expanded(out or _default_folder(run))
    return write_entry(
        folder,
        replace(reviewed, run=run),
        manifest,
        submissions,
        inputs.contents_among(read),
        _replaceable_in(folder, read),
    )


def check_folder(out: str | Path | None) -> None:
    """Refuse, before any slow work, an `out` that cannot hold an entry."""
    if out and storage.expanded(out).is_file():
        raise MmkitError(f"{out} is a file. An entry is several files, so name a folder for it.")


def _default_folder(run: Run) -> Path:
    """Such as `submissions/2027-default`."""
    name = f"{span_of(run.layout.seasons)}-{run.recipe.name}"
    if run.data.simulated:
        name += "-simulated"
    return SUBMISSIONS / storage.file_name(name)


def submission_contents(run: Run) -> dict[str, bytes]:
    """The content of each submission file, by its name."""
    return {file.name: _submission_content(run, file) for file in run.layout.files}


def entry_manifest(
    run: Run,
    fits: list[Fit],
    submissions: Mapping[str, bytes],
    inputs: KeptFiles,
    data_copies: dict[str, str],
) -> Manifest:
    """The manifest of a run's submission files."""
    return new_manifest(
        submissions,
        run.data,
        run.layout.seasons,
        run.layout.genders,
        seed=run.recipe.seed,
        versions=versions_of(LIBRARIES) | run.versions,
        data_copies=data_copies,
        inputs=inputs,
        recipe=run.recipe,
        fits=fits,
        submission_format=run.layout.format,
        leave_one_out=run.leave_one_out,
        allow_leaks=run.allow_leaks,
    )


def write_entry(
    folder: Path,
    reviewed: Review,
    manifest: Manifest,
    submissions: Mapping[str, bytes],
    input_contents: Mapping[str, bytes],
    replaceable: Collection[Path] = (),
) -> Entry:
    """Write the `submissions` to a folder, with their manifest, report and inputs."""
    run = reviewed.run
    former = manifest_at(folder / MANIFEST)
    if former and manifest.simulated and not former.simulated:
        raise MmkitError(
            f"{folder} holds a real entry, and this run is simulated. "
            "Name the real data with --data."
        )

    copies = {manifest.inputs.copies[path]: content for path, content in input_contents.items()}
    contents: dict[str, str | bytes] = {**copies, **submissions}
    files = [folder / name for name in submissions]
    how_to_upload = upload_section(files, _uploads(folder, run, manifest), _why_no_upload(run))
    page = review_page(reviewed, gathered(), how_to_upload)
    contents[REPORT] = to_html(page)
    if run.layout.format == "brackets":
        contents[CHANCES] = forecast_csv(run.forecast.table)
    publish(folder / MANIFEST, manifest, contents, replaceable)

    warn_of_outdated_gambles(folder)
    return Entry(folder, files, reviewed.score, run, manifest, page)


def _uploads(folder: Path, run: Run, manifest: Manifest) -> list[Upload]:
    if run.data.simulated:
        return []
    return [
        Upload(folder / file.name, file.slug, run.recipe.name, manifest.files[file.name])
        for file in run.layout.files
        if file.slug
    ]


def _why_no_upload(run: Run) -> str:
    layout = run.layout
    if run.data.simulated:
        return NOTHING_REAL
    if any(file.fault for file in layout.files):
        return SEE_THE_WARNING
    rows = f"{' and '.join(layout.genders)}, {layout.format}"
    return (
        f"No Kaggle competition asked for just these rows ({rows}), so there is no upload command."
    )


def _opened(table: TableSource | None) -> File | None:
    return None if table is None else table_file(table)


def _rerun_on_copies(
    run: Run, read: Files, options: Options, review_of: Callable[[Run], Review]
) -> tuple[Review, list[Fit]]:
    """Run again on the files as they were first read.

    One changed during the run. A plugin opens it for itself, so it may have seen either version.
    """
    inputs = KeptFiles.of(run.recipe, read)
    with restoring(inputs, run.recipe, inputs.contents_among(read)) as restored:
        again = forecast(
            run.layout.seasons,
            run.data,
            restored.with_new_paths(run.recipe),
            gender=gender_option(run.layout.genders),
            format=run.layout.format,
            # The recipe already names those that are files.
            plugins=[plugin for plugin in options["plugins"] if isinstance(plugin, Plugin)],
            jobs=options.get("jobs"),
            scheduler=options.get("scheduler"),
            leave_one_out=run.leave_one_out,
            allow_leaks=run.allow_leaks,
        )
        fits = [restored.with_old_paths(fit) for fit in again.fits]
        reviewed = review_of(again)
        out_of_reach = restored.out_of_reach()

    if out_of_reach:
        raise MmkitError(
            f"{some(out_of_reach)} changed during this run, and a plugin opens it for itself. "
            "Nothing was written; run it again."
        )
    return reviewed, fits


def _with_the_datas_inputs(read: Files, run: Run) -> Files:
    """The data may have been loaded before this run, from some of the user's files."""
    for file in run.data.inputs:
        if file.path in read and read[file.path].checksum != file.checksum:
            raise MmkitError(
                f"{file.named} has changed since the data was loaded, and this run uses both "
                "versions. Load the data again."
            )
    return read | {file.path: file for file in run.data.inputs if file.path not in read}


def _with_the_datas_plugins(run: Run) -> Run:
    """The recipe must name the plugins that loaded the data, for a rerun to load it too."""
    named = {storage.expanded(plugin).resolve() for plugin in run.recipe.plugins}
    unnamed = [plugin for plugin in run.data.plugin_files if Path(plugin) not in named]
    if not unnamed:
        return run  # a copy would work out its forecast again
    recipe = msgspec.structs.replace(run.recipe, plugins=[*run.recipe.plugins, *unnamed])
    return replace(run, recipe=recipe)


def _warn_of_changed_files(read: Files) -> None:
    changed = [file.named for file in read.values() if file.has_changed()]
    if changed:
        warn(
            f"{some(changed)} has changed since it was read. The entry is made from the earlier "
            "version, and keeps that. Run again to use the new one."
        )


def _replaceable_in(folder: Path, read: Files) -> set[Path]:
    """With `--data .` the search for tables sees the last entry, which is not thereby an input."""
    last_entry = {(folder / name).resolve() for name in files_beside(folder / MANIFEST)}
    return last_entry - {path.resolve() for path in read}


def _submission_content(run: Run, planned: PlannedFile) -> bytes:
    rows = planned.rows.table[PAIR]
    table = rows.assign(Pred=run.forecast.found(rows))
    if run.layout.format == "brackets":
        chances = replace(run.forecast, table=table)
        return portfolio_csv(chances, run.data, run.layout.seasons[0], run.recipe.seed).encode()

    content = forecast_csv(table, planned.header)
    rows_written = content.count(b"\n") - 1  # the first line is the header
    if rows_written != len(rows) or not table.Pred.between(0, 1).all():
        raise MmkitError(
            f"{planned.name} failed its last check of rows and chances, so it was not written."
        )
    return content
