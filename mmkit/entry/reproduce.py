"""Make an entry again from its manifest, and say whether the bytes are the same."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np

from mmkit import storage
from mmkit.data.conventions import OneOrMore, listed
from mmkit.data.dataset import Dataset, simulate
from mmkit.entry.kept import keep_data
from mmkit.entry.listing import SUBMISSIONS
from mmkit.entry.manifest import MANIFEST, SAME, Manifest, changed_in, gender_option, read_manifest
from mmkit.entry.submit import (
    Entry,
    check_folder,
    entry_manifest,
    submission_contents,
    write_entry,
)
from mmkit.errors import MmkitError, some
from mmkit.evaluation.review import review
from mmkit.forecasting.forecast import make_run, warn_of_idle_steps
from mmkit.forecasting.run import Run
from mmkit.kaggle.submissions import read_forecast
from mmkit.loading.load import Data, load_data
from mmkit.notes import noted, notice, protect, warn
from mmkit.plugin.registry import PluginSource
from mmkit.recipes.kept import checksum, restoring

# Another solver, library or processor can change the last of a chance's six decimals.
ROUNDING = 1e-5
UNKNOWN_CAUSE = (
    "code, or a file of which the entry has no copy, has changed. If an earlier mmkit made the "
    "entry, that release gives the old bytes, and the changelog says what is now read differently"
)


@noted
def reproduce(
    manifest: str | Path,
    data: Data = None,
    *,
    out: str | Path | None = None,
    plugins: OneOrMore[PluginSource] = (),
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Entry:
    """Make an entry again, without tuning, and warn if its chances differ.

    This runs the entry's plugin files, so give it only entries that you trust. If the entry's
    files have changed or moved, the process works in a temporary folder until the run ends.

    Parameters
    ----------
    manifest : path
        The entry's `manifest.json`, or its folder.
    data : path, Dataset or a list of them, optional
        By default, the copy that was kept when the entry was made.
    out : path, optional
        The folder to write. `submissions/NAME-reproduced` by default, for an entry called NAME.
    plugins : plugin or a list of them, optional
        Those that the entry was given as objects, and could not keep.
    jobs : int, optional
        Worker processes. One for each core by default.
    scheduler : str, optional
        The address of a Dask scheduler, which gets the model fits.

    Returns
    -------
    Entry

    Examples
    --------
    >>> entry = mmkit.submit(2016, mmkit.simulate(), features="seed", out="mine")
    >>> again = mmkit.reproduce("mine")
    >>> again.files[0].read_bytes() == entry.files[0].read_bytes()
    True
    """
    path = storage.expanded(manifest).absolute()
    if path.is_dir():
        path /= MANIFEST
    original = read_manifest(path)
    if original.recipe is None:
        raise MmkitError(f"{manifest} is a gamble's. Give it to `mmkit gamble --manifest`.")
    protect([path])
    check_folder(out)
    if out:
        storage.destination(Path(out, MANIFEST))

    found = _original_data(original, path.parent) if data is None else _with_absolute_paths(data)
    input_contents = original.inputs.contents_in(path.parent)
    options = {
        "plugins": plugins,
        "jobs": jobs,
        "scheduler": scheduler,
        "leave_one_out": original.leave_one_out,
        "allow_leaks": original.allow_leaks,
    }
    with restoring(original.inputs, original.recipe, input_contents) as restored:
        run = make_run(
            original.seasons,
            found,
            restored.with_new_paths(original.recipe),
            gender_option(original.genders),
            original.submission_format,
            options,
            pinned=[restored.with_new_paths(fit) for fit in original.fits],
            keep_order=True,
        )
        warn_of_idle_steps(run.recipe, run.season_runs)
        fits = [restored.with_old_paths(fit) for fit in run.fits]
        reviewed = review(run)
        out_of_reach = restored.out_of_reach()
    run = replace(run, recipe=original.recipe)

    submissions = submission_contents(run)
    if data is None and original.data_paths and original.fits_data(run.data):
        # The same data needs no second copy, and goes by its first names.
        again = entry_manifest(run, fits, submissions, original.inputs, original.data_copies)
        again = msgspec.structs.replace(
            again, data_paths=original.data_paths, plugin_files=original.plugin_files
        )
    else:
        again = entry_manifest(run, fits, submissions, original.inputs, keep_data(run.data))

    if again.has_same_files(original):
        notice(SAME)
    else:
        gap = _largest_gap(original, path.parent, run)
        _report_difference(gap, _causes(original, again, run.data, out_of_reach))

    folder = storage.expanded(out) if out else _default_folder(path.parent)
    return write_entry(folder, replace(reviewed, run=run), again, submissions, input_contents)


def _original_data(original: Manifest, folder: Path) -> Data:
    """The data as it was kept, or where it was; else what is here."""
    paths = original.data_paths or [original.data]  # format 1 has only the latter
    found = original.find(paths, folder)
    if len(found) == len(paths):
        return found
    if original.simulated:
        return simulate()

    data = load_data()
    if data.simulated:
        raise MmkitError(
            f"The entry was made from {original.data}, which is not here. Name it with --data."
        )
    return data


def _with_absolute_paths(data: Data) -> Data:
    """The run may be in another working folder."""
    parts = []
    for part in listed(data):
        is_path = isinstance(part, str | Path)
        parts.append(storage.expanded(part).absolute() if is_path else part)
    return parts


def _largest_gap(original: Manifest, folder: Path, run: Run) -> float | None:
    """Between the first submission's chances and the rerun's. None if they cannot be compared."""
    if original.submission_format == "brackets":
        return None
    gaps = []
    for name, expected in original.files.items():
        file = folder / name
        if not file.is_file() or checksum(file.read_bytes()) != expected:
            return None
        first = read_forecast(file).table
        gaps.append(np.abs(run.forecast.found(first) - first.Pred.to_numpy()))

    all_gaps = np.concatenate(gaps)
    has_the_same_rows = len(all_gaps) == len(run.forecast.table) and not np.isnan(all_gaps).any()
    return float(all_gaps.max()) if has_the_same_rows else None


def _report_difference(gap: float | None, causes: list[str]) -> None:
    if gap is not None and gap <= ROUNDING:
        notice(f"Reproduced but for the last digit: no chance differs by more than {gap:.6f}.")
        return
    size = "" if gap is None else f" The largest difference in a chance is {gap:.6f}."
    warn(f"This differs from the manifest's submission: {'; '.join(causes)}.{size}")


def _causes(
    original: Manifest, again: Manifest, data: Dataset, out_of_reach: list[Path]
) -> list[str]:
    """What may have made a rerun's files differ."""
    causes = []
    for file in out_of_reach:
        causes.append(f"a plugin opens {file} by that whole path, and it has changed")
    if not original.fits_data(data):
        causes.append("the data has changed (if you have the original, name it with --data)")

    changed = changed_in(original.versions, again.versions)
    if changed:
        versions = [f"{name} {original.versions[name]}" for name in changed]
        causes.append(f"the original used {some(versions, 10)}")
    return causes or [UNKNOWN_CAUSE]


def _default_folder(original: Path) -> Path:
    entry = original.resolve()
    if entry.parent.name == storage.EARLIER:  # its own folder is named only for a time
        entry = entry.parent.parent
    return SUBMISSIONS / f"{entry.name}-reproduced"
