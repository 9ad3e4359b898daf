"""List the files that a run of a recipe read, and put them back to run it again.

Entries and experiments both keep copies of the user's tables and plugins, as they were read.
"""

from __future__ import annotations

import glob
import hashlib
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from mmkit import storage
from mmkit.errors import MmkitError, PluginError
from mmkit.notes import Files, in_doubt, notice, recording, warn
from mmkit.plugin.kinds import names_a_file
from mmkit.recipes.schema import Recipe
from mmkit.storage import DiskFile, absolute
from mmkit.tables.files import local_file, split_columns

S = TypeVar("S", bound=msgspec.Struct)

CHECKSUM_SHOWN = 8  # characters
PATH_KEYS = ("plugins", "files", "aliases")  # a recipe's own; any plugin may add `file` options
NAME_KEYS = ("name", "label", "model")
UNDECLARED = (
    "This run had only the entry's own files. An entry keeps those that a plugin takes as `file` "
    "options, lists in `reads`, or reads through mmkit."
)


class KeptFiles(msgspec.Struct, frozen=True):
    """The user's files and plugins behind an entry or an experiment.

    Attributes
    ----------
    folder : str
        The working folder, from which relative paths start.
    files : dict
        The SHA-256 of each file, by its path.
    links : dict
        Where a path in the recipe led, if the file is listed under another.
    """

    folder: str = ""
    files: dict[str, str] = {}
    links: dict[str, str] = {}

    @classmethod
    def of(cls, recipe: Recipe, read: Files) -> KeptFiles:
        """List the files that a run of the recipe has read."""
        files = {_listed_as(file.path): file.checksum for file in read.values()}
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

    def original(self, path: str | Path) -> Path:
        """What a path meant when the entry was made."""
        return absolute(Path(self.folder, storage.expanded(path)))

    def copies_of(self, file: Path, entry: Path) -> list[Path]:
        """Any copies of a file that the folder `entry` should have."""
        names = (absolute(file), file.resolve())
        return [entry / copy for path, copy in self.copies.items() if self.original(path) in names]

    def contents_among(self, read: Files) -> dict[str, bytes]:
        """Each file's content, from the run that is making the entry."""
        return {path: read[self.original(path)].hold() for path in self.files}

    def contents_in(self, entry: Path) -> dict[str, bytes]:
        """Each file's content, from its copy in the folder `entry` or else from the original."""
        return {path: self._find(path, entry).read_bytes() for path in self.files}

    def _find(self, path: str, entry: Path) -> Path:
        copy = entry / self.copies[path]
        found = [place for place in (copy, Path(self.folder, path), Path(path)) if place.is_file()]
        if not found:
            raise MmkitError(
                f"The entry needs {path}, and neither that nor its copy, {copy}, exists."
            )

        for place in found:
            if checksum(place.read_bytes()) == self.files[path]:
                return place
        warn(f"{found[0]} has changed since the entry was made.")
        return found[0]


@dataclass(frozen=True)
class Restored:
    """An entry's files while they are put back."""

    inputs: KeptFiles
    new_paths: dict[str, str]
    """For each of the recipe's paths that would miss its file, one that leads to it."""

    def with_new_paths(self, stored: S) -> S:
        """A recipe or a fit, to be run."""
        return with_paths(stored, self.new_paths)

    def with_old_paths(self, stored: S) -> S:
        """A recipe or a fit, to be stored."""
        return with_paths(stored, {new: old for old, new in self.new_paths.items()})

    def out_of_reach(self) -> list[Path]:
        """Changed files that a plugin opens by an absolute path, which cannot lead to a copy.

        Ask inside the `restoring` block, after the run.
        """
        originals = {self.inputs.original(path) for path in self.inputs.files}
        return [file.path for file in in_doubt() if file.path in originals]


@contextmanager
def restoring(
    inputs: KeptFiles, recipe: Recipe, contents: Mapping[str, bytes]
) -> Iterator[Restored]:
    """Inside the block, the recipe's files have these contents. The user's own are not touched."""
    # These serve a plugin that asks mmkit for a file by a path that no recipe holds.
    originals = [DiskFile(inputs.original(path), content) for path, content in contents.items()]
    if are_in_place(inputs, recipe):
        with recording(originals):
            yield Restored(inputs, {})
        return

    notice("The recipe's files have changed or moved, so the entry's own copies were used.")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:

        def in_scratch(path: str) -> Path:
            """The scratch folder stands for the root, so files lie as they did to each other."""
            original = inputs.original(path)
            return Path(scratch, original.relative_to(original.anchor))

        copies = {in_scratch(path): content for path, content in contents.items()}
        storage.write_together(copies, durable=False)

        new_paths = {}
        for path, target in targets_of(inputs, recipe).items():
            if path in inputs.links or _leaves_the_folder(path):
                new_paths[path] = str(in_scratch(target))
        with _working_in(in_scratch(".")), recording(originals):
            yield Restored(inputs, new_paths)


@contextmanager
def _working_in(folder: Path) -> Iterator[None]:
    """Change the working folder, which all threads share, for the whole of a rerun.

    A plugin may call `open("budgets.csv")` itself, and nothing else can lead that to a copy.
    Another process would not do: a rerun is given live plugins, and returns live models.
    """
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with chdir(folder):
            yield
    except PluginError as error:
        raise PluginError(f"{error}\n{UNDECLARED}") from error


def checksum(content: bytes) -> str:
    """The SHA-256, in hexadecimal."""
    return hashlib.sha256(content).hexdigest()


def short_checksum(checksum: str) -> str:
    """Enough of it to tell one user's files apart."""
    return checksum[:CHECKSUM_SHOWN]


def _listed_as(path: Path) -> str:
    """Relative to the working folder, if it is in there."""
    path = absolute(path)
    if path.is_relative_to(Path.cwd()):
        path = path.relative_to(Path.cwd())
    return str(path)


def are_in_place(inputs: KeptFiles, recipe: Recipe) -> bool:
    """Whether the recipe would now read just what it did."""
    paths = targets_of(inputs, recipe)
    return _are_unchanged(inputs) and all(_leads_only_to(inputs, path) for path in paths)


def targets_of(inputs: KeptFiles, recipe: Recipe) -> dict[str, str]:
    """Where each of the recipe's paths led, if it led to any of the inputs."""
    files = [inputs.original(path) for path in inputs.files]
    targets = {}
    for named in _paths_in(msgspec.to_builtins(recipe)):
        path, _ = split_columns(named)
        if any(_covers(inputs.original(path), file) for file in files):
            targets[named] = named
    return targets | inputs.links


def _paths_in(value: object, key: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _paths_in(item, str(name))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _paths_in(item, key)
    elif isinstance(value, str) and (key in PATH_KEYS or names_a_file(key)):
        yield value


def with_paths(stored: S, new_paths: Mapping[str, str]) -> S:
    """A recipe or a fit, with some of its paths replaced."""

    def replaced(value: Any, key: str) -> Any:
        if isinstance(value, dict):
            return {name: replaced(item, name) for name, item in value.items()}
        if isinstance(value, list | tuple):
            return [replaced(item, key) for item in value]
        # Not only `file` options: the links of mmkit 0.2.0's entries may be for any option.
        if isinstance(value, str) and key not in NAME_KEYS:
            return new_paths.get(value, value)
        return value

    return msgspec.convert(replaced(msgspec.to_builtins(stored), ""), type(stored))


def _covers(path: Path, file: Path) -> bool:
    """Whether a path means this file or a member of it, or is a pattern that it may fit."""
    if not glob.has_magic(str(path)):
        return path.is_relative_to(file)
    fixed_part = next(parent for parent in path.parents if not glob.has_magic(str(parent)))
    return file.is_relative_to(fixed_part)


def _are_unchanged(inputs: KeptFiles) -> bool:
    """Whether each file's path leads, from the present working folder, to what it did."""
    for path, expected in inputs.files.items():
        try:
            content = local_file(path, protected=False).read()  # it may be in a zip
        except MmkitError:
            return False
        if checksum(content) != expected:
            return False
    return True


def _leads_only_to(inputs: KeptFiles, named: str) -> bool:
    """Whether a path or a pattern would now read nothing but the inputs."""
    path, _ = split_columns(named)
    matches = [] if path.exists() else glob.glob(str(path), recursive=True)  # noqa: PTH207
    return all(_is_among(inputs, Path(match)) for match in matches or [str(path)])


def _is_among(inputs: KeptFiles, path: Path) -> bool:
    # A parent counts, since the path may lead into a zip.
    names = [path, path.resolve(), *path.parents]
    return any(_listed_as(name) in inputs.files for name in names)


def _leaves_the_folder(named: str) -> bool:
    """Any other path means the same in a scratch folder as it did in the working folder."""
    path = storage.expanded(named)
    return path.is_absolute() or ".." in path.parts
