"""The files and data behind an entry: kept as they were read, and put back to make it again."""

from __future__ import annotations

import glob
import hashlib
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import chdir, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from mmkit import storage
from mmkit.cache import digest
from mmkit.data.dataset import Dataset
from mmkit.errors import MmkitError, PluginError, some
from mmkit.notes import in_doubt, notice, recording, warn
from mmkit.plugin.kinds import names_a_file
from mmkit.recipes.schema import Recipe
from mmkit.storage import DiskFile, absolute
from mmkit.tables.files import local_file, split_columns

S = TypeVar("S", bound=msgspec.Struct)

PATH_KEYS = ("plugins", "files", "aliases")  # a recipe's own; any plugin may add `file` options
UNDECLARED = (
    "This run had only the entry's own files. An entry keeps those that a plugin takes as `file` "
    "options, lists in `reads`, or reads through mmkit."
)


class KeptFiles(msgspec.Struct, frozen=True):
    folder: str = ""
    """The working folder, from which relative paths start."""
    files: dict[str, str] = {}
    """The SHA-256 of each file, by its path."""
    links: dict[str, str] = {}
    """Where a path in the recipe led, if the file is listed under another."""

    @classmethod
    def of(cls, recipe: Recipe, read: Iterable[DiskFile]) -> KeptFiles:
        files = {_listed_as(file.path): file.checksum for file in read}
        if not files:
            return cls()
        links = {}
        for plugin in recipe.plugins:
            path = storage.expanded(plugin)
            if path.resolve() != absolute(path):  # a plugin file is run from where it really is
                links[plugin] = str(path.resolve())
        return cls(str(Path.cwd()), dict(sorted(files.items())), links)

    @property
    def copies(self) -> dict[str, str]:
        """The name of each file's copy in the entry's folder."""
        return {path: f"inputs/{sha[:8]}/{Path(path).name}" for path, sha in self.files.items()}

    def copies_of(self, file: Path, entry: Path) -> list[Path]:
        names = (absolute(file), file.resolve())
        return [entry / copy for path, copy in self.copies.items() if self._original(path) in names]

    def contents_among(self, read: Mapping[Path, DiskFile]) -> dict[str, bytes]:
        """Each file's content, from the run that is making the entry."""
        return {path: read[self._original(path)].hold() for path in self.files}

    def contents_in(self, entry: Path) -> dict[str, bytes]:
        """Each file's content, from an entry's folder."""
        return {path: self._find(path, entry).read_bytes() for path in self.files}

    @contextmanager
    def restored(self, recipe: Recipe, contents: Mapping[str, bytes]) -> Iterator[dict[str, str]]:
        """Inside the block the files are as they were. It gives the new paths for `relocated`.

        If any has changed, the block runs in a scratch folder that is laid out like the original.
        """
        # These serve a plugin that asks mmkit for a file by a path that no recipe holds.
        originals = [DiskFile(self._original(path), content) for path, content in contents.items()]
        targets = self._targets(recipe)
        if self._in_place(targets):
            with recording(originals):
                yield {}
            return

        notice("The recipe's files have changed or moved, so the entry's own copies were used.")
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:

            def moved(path: str) -> Path:
                return Path(scratch, *self._original(path).parts[1:])

            storage.write_together(
                {moved(path): contents[path] for path in contents}, durable=False
            )
            moved(".").mkdir(parents=True, exist_ok=True)
            new_paths = {
                text: str(moved(target))
                for text, target in targets.items()
                if text in self.links or _leaves_the_folder(text)
            }
            try:
                with chdir(moved(".")), recording(originals):
                    yield new_paths
            except PluginError as error:
                raise PluginError(f"{error}\n{UNDECLARED}") from error

    def not_restored(self) -> list[Path]:
        """Inside `restored`: changed files that a plugin opens by a whole path, which cannot be redirected."""
        originals = {self._original(path) for path in self.files}
        return [file.path for file in in_doubt() if file.path in originals]

    def _original(self, path: str | Path) -> Path:
        return absolute(Path(self.folder, storage.expanded(path)))

    def _targets(self, recipe: Recipe) -> dict[str, str]:
        """Where each of the recipe's paths led, if it led to any of the files."""
        files = [self._original(path) for path in self.files]
        targets = {}
        for text in _paths_in(msgspec.to_builtins(recipe)):
            named = self._original(split_columns(text)[0])
            if any(_covers(named, file) for file in files):
                targets[text] = text
        return targets | self.links

    def _in_place(self, named: Iterable[str]) -> bool:
        """Whether the recipe, as it is written, would now read the same files and no others."""
        for file, sha in self.files.items():
            try:
                content = local_file(file, protected=False).read()  # it may be in a zip
            except MmkitError:
                return False
            if hashlib.sha256(content).hexdigest() != sha:
                return False
        for text in named:
            path = split_columns(text)[0]
            matches = [] if path.exists() else glob.glob(str(path), recursive=True)  # noqa: PTH207
            if not all(self._has(Path(match)) for match in matches or [str(path)]):
                return False
        return True

    def _has(self, path: Path) -> bool:
        """A parent counts, since the path may lead into a zip."""
        return any(_listed_as(each) in self.files for each in [path, path.resolve(), *path.parents])

    def _find(self, path: str, entry: Path) -> Path:
        places = (entry / self.copies[path], Path(self.folder, path), Path(path))
        found = [place for place in places if place.is_file()]
        if not found:
            raise MmkitError(
                f"The entry needs {path}, and neither that nor its copy, {places[0]}, exists."
            )
        intact = [place for place in found if checksum(place) == self.files[path]]
        if not intact:
            warn(f"{found[0]} has changed since the entry was made.")
        return (intact or found)[0]


def relocated(stored: S, new_paths: Mapping[str, str]) -> S:
    """A recipe or a fit, with the paths that `Inputs.restored` gave."""

    def replaced(value: Any, key: str) -> Any:
        if isinstance(value, dict):
            return {name: replaced(item, name) for name, item in value.items()}
        if isinstance(value, list | tuple):
            return [replaced(item, key) for item in value]
        # Not only `file` options: the links of mmkit 0.2.0's entries may be for any option.
        if isinstance(value, str) and key not in ("name", "label", "model"):
            return new_paths.get(value, value)
        return value

    return msgspec.convert(replaced(msgspec.to_builtins(stored), ""), type(stored))


def moved_back(stored: S, new_paths: Mapping[str, str]) -> S:
    return relocated(stored, {new: old for old, new in new_paths.items()})


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _listed_as(path: Path) -> str:
    path = absolute(path)
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _paths_in(value: object, key: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _paths_in(item, str(name))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _paths_in(item, key)
    elif isinstance(value, str) and (key in PATH_KEYS or names_a_file(key)):
        yield value


def _covers(named: Path, file: Path) -> bool:
    """Whether a path means this file, a member of it, or a pattern that it may fit."""
    pattern = glob.has_magic(str(named))
    while pattern and glob.has_magic(str(named)):
        named = named.parent
    return file.is_relative_to(named) if pattern else named.is_relative_to(file)


def _leaves_the_folder(text: str) -> bool:
    """Any other path means the same in a scratch folder as it did in the working folder."""
    path = storage.expanded(text)
    return path.is_absolute() or ".." in path.parts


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
        notice(
            f"To reproduce this entry, keep {some(data.paths)} yourself. It could not be copied: {error}"
        )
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
