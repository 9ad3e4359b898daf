"""Keep the data that an entry was made from, as it was read.

It is large and serves many entries, so it goes under `.mmkit/kept`, in one folder for each version.
"""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

from mmkit import storage
from mmkit.cache import digest
from mmkit.data.dataset import Dataset
from mmkit.errors import MmkitError, some
from mmkit.notes import notice
from mmkit.storage import DiskFile, absolute
from mmkit.tables.files import split_columns

KEPT = storage.STATE / "kept"


def keep_data(data: Dataset) -> dict[str, str]:
    """Copy the files that were read, as they were read. Gives where each of the data's paths went.

    The copy is laid out as the original was, since a source may go by a file's folder.
    """
    files = {_place_in_copy(file.path): file for file in data.inputs}
    # A zip is kept whole but known by the members that were read, which is quicker than hashing it.
    identity = {(str(place), "", file.checksum) for place, file in files.items()}
    for file in data.files_read:
        if file.disk:
            place = _place_in_copy(file.disk.path)
            member_of_zip = file.name.removeprefix(file.disk.named.as_posix())
            files[place] = file.disk
            identity.add((str(place), member_of_zip, file.fingerprint))
    if not files:
        return {}

    folder = (KEPT / digest(sorted(identity))[:12]).absolute()
    try:
        for place, disk_file in files.items():
            _copy_or_link(disk_file, folder, place)
    except (OSError, MmkitError) as error:
        notice(
            f"To reproduce this entry, keep {some(data.paths)} yourself. "
            f"It could not be copied: {error}"
        )
        return {}

    copies = {}
    for named in [*data.paths, *data.plugin_files]:
        path, _ = split_columns(named)
        copies[named] = str(folder / _place_in_copy(path))
    return copies


def data_copy_places(copy: str | None, entry: Path) -> list[Path]:
    """Where a copy that `keep_data` made may be now, as its working folder may have moved."""
    if copy is None:
        return []
    below_kept = _below_kept(Path(copy))
    working_folders = [Path.cwd(), entry, *entry.parents]
    return [Path(copy), *(folder.joinpath(KEPT, *below_kept) for folder in working_folders)]


def _place_in_copy(path: Path) -> Path:
    """Where a file or folder goes in a copy of the data."""
    path = absolute(path)
    if below_kept := _below_kept(path):
        _name_of_copy, *place = below_kept
        return Path(*place)
    return storage.place_in_copy(path, Path.cwd())


def _below_kept(path: Path) -> tuple[str, ...]:
    """The parts of a path that follow `.mmkit/kept`. None do if it is somewhere else."""
    for parent in path.parents:
        if parent.parts[-len(KEPT.parts) :] == KEPT.parts:
            return path.relative_to(parent).parts
    return ()


def _copy_or_link(file: DiskFile, folder: Path, place: Path) -> None:
    """A file that another copy of the data has is linked, so only changes take up space."""
    copy = folder / place
    if copy.is_file() and copy.stat().st_size == file.size:
        return

    copy.parent.mkdir(parents=True, exist_ok=True)
    for other_folder in KEPT.iterdir():
        twin = other_folder / place
        with suppress(OSError):  # no such file, or a disk without links
            if twin.stat().st_size == file.size and twin.read_bytes() == file.hold():
                os.link(twin, copy)
                return
    storage.write_together({copy: file.hold()}, durable=False, drafts_in=KEPT)
