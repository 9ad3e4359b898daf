"""Keep the data behind an entry. In season, each download replaces the last, which nobody serves any more."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from mmkit import storage
from mmkit.cache import digest
from mmkit.data.dataset import Dataset
from mmkit.errors import MmkitError, some
from mmkit.files.locations import split_columns
from mmkit.notes import notice
from mmkit.reading import DiskFile, absolute

KEPT = storage.STATE / "kept"
ELSEWHERE = "elsewhere"  # within a release, for what is not under the working folder


def keep_data(data: Dataset) -> dict[str, str]:
    """Keep the files that were read, as they were read. Returns where each of the data's paths now is.

    They go into one folder, a release, and are laid out as they were, since sources go by that.
    """
    files = {_place(file.path): file for file in data.inputs}
    identity = {(str(place), "", file.checksum) for place, file in files.items()}
    for file in data.files_read:
        if file.disk:
            place = _place(file.disk.path)
            member = file.name.removeprefix(file.disk.named.as_posix())  # if it is in a zip
            files[place] = file.disk
            identity.add((str(place), member, file.fingerprint))
    if not files:
        return {}

    release = (KEPT / digest(sorted(identity))[:12]).absolute()
    try:
        for place, disk in files.items():
            _store(disk, release, place)
    except (OSError, MmkitError) as error:
        notice(f"To reproduce this entry, keep {some(data.paths)} yourself. It could not be copied: {error}")
        return {}
    named = [*data.paths, *data.plugin_files]
    return {path: str(release / _place(split_columns(path)[0])) for path in named}


def kept_copies(kept: str | None, entry: Path) -> list[Path]:
    """Where a manifest's copy may be: the working folder may have moved, with the entry in it."""
    if kept is None:
        return []
    within = _within_kept(Path(kept))
    folders = [Path.cwd(), *entry.parents]
    moved = [folder.joinpath(KEPT, *within) for folder in folders]
    return [Path(kept), *moved]


def first_found(named: str, copies: Iterable[Path]) -> str:
    """The first of the copies that exists, or else the data's own path. Empty if that is gone too."""
    path, columns = split_columns(named)
    for place in [*copies, path]:
        in_a_zip = any(parent.is_file() for parent in place.parents)
        if place.exists() or in_a_zip:
            return f"{place.absolute()}{columns}"
    return ""


def _place(path: Path) -> Path:
    """Where a file or folder goes in a release."""
    path = absolute(path)
    if within := _within_kept(path):
        return Path(*within[1:])
    if path.is_relative_to(Path.cwd()):
        return path.relative_to(Path.cwd())
    return Path(ELSEWHERE, *path.parts[1:])


def _within_kept(path: Path) -> tuple[str, ...]:
    """The release's name and all that follows it; nothing for a path that is not in a release."""
    for parent in path.parents:
        if parent.parts[-2:] == KEPT.parts:
            return path.relative_to(parent).parts
    return ()


def _store(file: DiskFile, release: Path, place: Path) -> None:
    """A file that is already kept is linked, so each release takes only the space of what has changed."""
    copy = release / place
    if copy.is_file() and copy.stat().st_size == file.size:
        return
    copy.parent.mkdir(parents=True, exist_ok=True)
    for other in KEPT.iterdir():
        twin = other / place
        with suppress(OSError):  # no such file, or a disk without links
            if twin.stat().st_size == file.size and twin.read_bytes() == file.hold():
                os.link(twin, copy)
                return
    storage.write_together({copy: file.hold()}, durable=False, drafts_in=KEPT)
