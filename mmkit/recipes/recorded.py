"""An experiment's recipe: kept with copies of its files, and loaded again by its ID."""

from __future__ import annotations

import re
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import msgspec
from msgspec.structs import replace

from mmkit import storage
from mmkit.cache import source_digest, source_files
from mmkit.data.conventions import GENDERS
from mmkit.errors import MmkitError, some
from mmkit.notes import notice, warn
from mmkit.plugin.copies import EXPERIMENTS, FILES, OBJECTS
from mmkit.plugin.hooks import HOOKS
from mmkit.plugin.kinds import Plugin
from mmkit.plugin.registry import Registered, Registry, source_of
from mmkit.recipes.kept import KeptFiles, are_in_place, checksum, targets_of, with_paths
from mmkit.recipes.schema import Recipe
from mmkit.tables.files import MEGABYTE, read_stored

FORMAT = 1
RECORD = "experiment.json"
ID = re.compile(r"x[0-9a-f]{9}")
START_OF_AN_ID = re.compile(r"x[0-9a-f]{3,9}")
LARGEST_PACKAGE = 20 * MEGABYTE


class Installed(msgspec.Struct, frozen=True):
    """An installed module of plugins that an experiment used."""

    module: str
    version: str
    code: str
    """A hash of its package."""
    loader: str | None
    """Among the experiment's files: a plugin file that loads the package's copy, if it has one."""


class Recorded(msgspec.Struct, frozen=True, kw_only=True):
    """As much of an experiment's record as it takes to run it again."""

    format: int
    id: str
    recipe: Recipe
    inputs: KeptFiles
    installed: list[Installed]
    suspect: str | None

    @property
    def folder(self) -> Path:
        """Where its record is, with its forecasts and the copies of its files."""
        return EXPERIMENTS / self.id

    def copy_of(self, path: str) -> Path:
        """Where its copy of a file is."""
        original = self.inputs.original(path)
        return self.folder / FILES / storage.place_in_copy(original, Path(self.inputs.folder))


class _Scored(msgspec.Struct, frozen=True):
    """As much of a record as says which games it was scored on."""

    format: int
    games: dict[str, object]


def was_scored_on_real_data(name: str) -> bool:
    """Whether a name is the ID of an experiment of this folder that was."""
    with suppress(MmkitError):  # an ensemble outlasts its members' records
        if ID.fullmatch(name):
            return not read_stored(EXPERIMENTS / name / RECORD, _Scored, FORMAT).games["simulated"]
    return False


def experiment_ids() -> list[str]:
    """Of every record. A folder without one is what a killed run leaves."""
    records = EXPERIMENTS.glob(f"x*/{RECORD}")
    return sorted(record.parent.name for record in records if ID.fullmatch(record.parent.name))


def find_id(text: str) -> str | None:
    """The ID that a text is or starts. None if it is something else, such as a plugin's name."""
    text = text.strip().lower()
    if not START_OF_AN_ID.fullmatch(text):
        return None
    matches = [record.parent.name for record in EXPERIMENTS.glob(f"{text}*/{RECORD}")]
    if len(matches) > 1:
        raise MmkitError(f"'{text}' could mean {some(sorted(matches))}. Give more of the ID.")
    if not matches and ID.fullmatch(text):
        raise MmkitError(
            f"This folder has no experiment {text}. `mmkit experiments` lists those that it has."
        )
    return matches[0] if matches else None


def recorded_name(id: str) -> str:
    """What the ranking calls an experiment."""
    return _read(id).recipe.name


def ids_called(name: str) -> list[str]:
    """Those of the experiments that the ranking calls so."""
    ids = []
    for id in experiment_ids():
        with suppress(MmkitError):  # the ranking reports a damaged record
            if recorded_name(id) == name:
                ids.append(id)
    return ids


def _read(id: str) -> Recorded:
    return read_stored(EXPERIMENTS / id / RECORD, Recorded, FORMAT, what="an experiment")


def recorded_recipe(id: str) -> Recipe:
    """An experiment's recipe, under its ID. If a file has changed, it names the copies."""
    recorded = _read(id)
    if recorded.suspect:
        warn(f"The experiment {id} was too good to be honest. {recorded.suspect}")

    recipe = replace(recorded.recipe, name=id)
    changed = _changed_packages(recorded)
    if not changed and are_in_place(recorded.inputs, recipe):
        return recipe

    notice(f"The files of {id} have changed or moved, so its own copies are used.")
    _require_whole_copies(recorded)
    for package in changed:
        if package.loader is None:
            warn(
                f"{package.module} has changed since {id}, which has no copy of it. "
                f"The experiment used version {package.version}."
            )

    # They are absolute, since a plugin may run in the folder of copies.
    targets = targets_of(recorded.inputs, recipe)
    copies = {path: str(recorded.copy_of(target).absolute()) for path, target in targets.items()}
    loaders = [
        str((recorded.folder / FILES / package.loader).absolute())
        for package in recorded.installed
        if package.loader
    ]
    return _adding_plugins(with_paths(recipe, copies), loaders)


def copy_package(entry: Registered[Plugin]) -> tuple[Installed, dict[Path, bytes]]:
    """What to keep of an installed plugin: its package, and a plugin file that loads it."""
    module = import_module(entry.module)
    source = source_of(module)
    files = source_files(source)
    is_small = sum(file.stat().st_size for file in files) <= LARGEST_PACKAGE
    # In a long session, the package may have been edited since it was imported.
    if not is_small or source_digest(source) != entry.code:
        return Installed(entry.module, entry.version, entry.code, None), {}

    folder = OBJECTS / entry.code[:12]
    contents = {folder / file.relative_to(source.parent): file.read_bytes() for file in files}
    hooks = [hook for hook in HOOKS if hasattr(module, hook)]
    loader = folder / f"load-{entry.module}.py"
    contents[loader] = f"from {entry.module} import {', '.join(hooks)}\n".encode()
    return Installed(entry.module, entry.version, entry.code, loader.as_posix()), contents


def _changed_packages(recorded: Recorded) -> list[Installed]:
    if not recorded.installed:
        return []
    now = {entry.module: entry.code for entry in Registry().plugins}
    return [package for package in recorded.installed if now.get(package.module) != package.code]


def _require_whole_copies(recorded: Recorded) -> None:
    for path, expected in recorded.inputs.files.items():
        copy = recorded.copy_of(path)
        if not copy.is_file() or checksum(copy.read_bytes()) != expected:
            raise MmkitError(
                f"The experiment {recorded.id} needs {path} as it was, and its copy, {copy}, has "
                "been changed or deleted. Put either one back."
            )


def _adding_plugins(recipe: Recipe, files: list[str]) -> Recipe:
    """The recipe, and every recipe among its members, with these plugin files too."""
    halves = {}
    for gender in GENDERS:
        settings = recipe.as_written(gender)
        models = [
            replace(model, recipe=_adding_plugins(model.recipe, files)) if model.recipe else model
            for model in settings.models
        ]
        halves[gender] = replace(settings, models=models)
    return replace(recipe, plugins=[*recipe.plugins, *files], **halves)
