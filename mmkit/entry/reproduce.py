"""Make an entry again from its manifest."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import msgspec

from mmkit import storage
from mmkit.data.conventions import OneOrMore, listed
from mmkit.data.dataset import simulate
from mmkit.entry import gamble
from mmkit.entry.kept import first_found, keep_data, kept_copies, moved_back, relocated
from mmkit.entry.manifest import NAME, Manifest
from mmkit.entry.submit import Entry, check_folder, default_folder, one_word, render, write_entry
from mmkit.errors import MmkitError
from mmkit.evaluation.review import review
from mmkit.forecasting.forecast import make_run, warn_of_idle_steps
from mmkit.loading.load import Data, load_data
from mmkit.notes import noted, notice, protect, warn
from mmkit.plugin.registry import PluginSource
from mmkit.tables.files import split_columns

UNKNOWN_CAUSE = (
    "code, or a file of which the entry has no copy, has changed. If an earlier mmkit made the entry, "
    "that release gives the old bytes, and the changelog says what is now read differently"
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
    """Make an entry again, without tuning, from its manifest or folder. It warns if the bytes differ.

    `plugins` is for those that the entry was given as objects, which no manifest can hold.
    """
    path = storage.expanded(manifest).absolute()
    path = path / NAME if path.is_dir() else path
    if path.name.endswith(gamble.MANIFEST):
        raise MmkitError(f"{manifest} is a gamble's. Give it to `mmkit gamble --manifest`.")
    original = Manifest.read(path)
    protect([path])
    check_folder(out)
    if out:
        storage.destination(Path(out, NAME))
    found = _original_data(original, path.parent) if data is None else _anchored(data)
    contents = original.inputs.contents_in(path.parent)
    with original.inputs.restored(original.recipe, contents) as new_paths:
        options = {
            "plugins": plugins,
            "jobs": jobs,
            "scheduler": scheduler,
            "leave_one_out": original.leave_one_out,
            "allow_leaks": original.allow_leaks,
        }
        run = make_run(
            original.seasons,
            found,
            relocated(original.recipe, new_paths),
            one_word(original.genders),
            original.submission_format,
            options,
            pinned=[relocated(fit, new_paths) for fit in original.fits],
        )
        warn_of_idle_steps(run.recipe, run.parts)
        fits = [moved_back(fit, new_paths) for fit in run.fits]
        reviewed = review(run)
        not_restored = original.inputs.not_restored()
    run = replace(run, recipe=original.recipe)
    texts = render(run)
    again = Manifest.of(
        run, fits, texts, original.inputs, original.leave_one_out, original.allow_leaks
    )
    if data is None and original.data_paths and original.fits_data(run.data):
        again = msgspec.structs.replace(
            again, data_paths=original.data_paths, data_copies=original.data_copies
        )
    else:
        again = msgspec.structs.replace(again, data_copies=keep_data(run.data))
    if again.files == original.files:
        notice("Reproduced byte for byte.")
    else:
        opened = [
            f"a plugin opens {file} by that whole path, and it has changed" for file in not_restored
        ]
        causes = "; ".join([*opened, *original.causes(again, run.data)])
        warn(f"This differs from the manifest's submission: {causes or UNKNOWN_CAUSE}.")
    folder = storage.expanded(out or f"{default_folder(run)}-reproduced")
    if not out and folder.resolve() == path.parent.resolve():  # this entry is itself a reproduction
        folder = Path(f"{folder}-reproduced")
    return write_entry(run, reviewed, folder, again, texts, contents)


def _original_data(original: Manifest, entry: Path) -> Data:
    """The data as it was kept, or where it was; else what is here."""
    parts = [_find(path, original, entry) for path in original.data_paths or [original.data]]
    if all(parts):
        return parts
    data = simulate() if original.simulated else load_data()
    if data.simulated and not original.simulated:
        raise MmkitError(
            f"The entry was made from {original.data}, which is not here. Name it with --data."
        )
    return data


def _find(named: str, original: Manifest, entry: Path) -> str:
    """Empty if neither the path nor a copy exists."""
    in_the_entry = original.inputs.copies_of(split_columns(named)[0], entry)
    return first_found(named, [*kept_copies(original.data_copies.get(named), entry), *in_the_entry])


def _anchored(data: Data) -> Data:
    """With absolute paths, since the run may be in another folder."""
    return [
        storage.expanded(part).absolute() if isinstance(part, str | Path) else part
        for part in listed(data)
    ]
