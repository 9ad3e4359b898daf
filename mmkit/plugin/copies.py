"""Where mmkit keeps copies of plugins, and how such a copy finds the files that it opens."""

from __future__ import annotations

import logging
from collections.abc import Iterable
from pathlib import Path

from mmkit.cache import digest
from mmkit.errors import MmkitError
from mmkit.notes import notice
from mmkit.plugin.kinds import Plugin
from mmkit.storage import ELSEWHERE, STATE, absolute, file_name, place_in_copy
from mmkit.tables.files import memory_file, saved_as

OBJECTS = STATE / "plugins"
"""Plugins that were passed as objects, each written out as a file."""
EXPERIMENTS = STATE / "experiments"
UNKEPT = "unkept-"  # starts the name of a file that only stands in for an object
FILES = "files"
"""In an experiment's folder: a copy of as much of the working folder as it read."""


_unkept: dict[str, Plugin] = {}
"""The objects that no file can hold, by their stand-ins' folders. So they last for the session."""


def is_a_copy(path: Path) -> bool:
    """Whether a plugin's file or folder is one that mmkit wrote."""
    return any(_is(parent, OBJECTS) or _is(parent, EXPERIMENTS) for parent in path.parents)


def is_object_folder(folder: Path) -> bool:
    """Whether it holds a plugin that had no file of its own: an object, or an installed one."""
    return _is(folder.parent, OBJECTS)


def write_object(plugin: Plugin) -> Path:
    """Write a plugin object as a file, or else as a stand-in that says why it cannot be one."""
    from mmkit.plugin.scripts import script_of

    text, obstacle = script_of(plugin)
    folder = OBJECTS / digest(text)[:12]
    if obstacle:
        cause = f"'{plugin.name}' cannot be kept beyond this session, as {obstacle}."
        notice(cause)
        if folder.name not in _unkept:  # a notebook shows notices only if asked, which may be late
            logging.getLogger("mmkit").warning(cause)
        _unkept[folder.name] = plugin

    # No module can have such a name, so a model called "xgboost" does not import itself.
    prefix = UNKEPT if obstacle else "kept-"
    name = f"{prefix}{file_name(plugin.name)}.py"
    return saved_as(folder / name, memory_file(name, text.encode()))


def unkept_name(path: str | Path) -> str | None:
    """The name of the object that a file stands in for, if it is a stand-in."""
    path = Path(path)
    if is_object_folder(path.parent) and path.name.startswith(UNKEPT):
        return path.stem.removeprefix(UNKEPT)
    return None


def object_behind(path: Path) -> Plugin | None:
    """The latest object for which this process wrote a stand-in."""
    return _unkept.get(path.parent.name) if unkept_name(path) else None


def working_folder_of(folder: Path) -> Path | None:
    """Where the plugins in a folder must run, if they are an experiment's and it has tables.

    A plugin may call `open("budgets.csv")` itself, and nothing else can lead that to the copy.
    """
    copies = _copies_around(folder)
    if copies is None:
        return None
    for path in copies.rglob("*"):
        is_beside_the_user = path.relative_to(copies).parts[0] not in (ELSEWHERE, STATE.name)
        if is_beside_the_user and path.is_file() and path.suffix != ".py":
            return copies
    return None


def require_as_copied(folder: Path, plugin: str, declared: Iterable[Path]) -> None:
    """Refuse a changed file that an experiment's plugin opens by a path outside its copies."""
    copies = _copies_around(folder)
    if copies is None:
        return
    for path in map(absolute, declared):
        copy = copies / place_in_copy(path, Path.cwd())
        if copy.is_file() and copy.read_bytes() != path.read_bytes():
            raise MmkitError(
                f"The plugin '{plugin}' opens {path} for itself, and that has changed since the "
                f"experiment. To run it as it was, put back its copy: {copy}"
            )


def _copies_around(folder: Path) -> Path | None:
    for candidate in [folder, *folder.parents]:
        if candidate.name == FILES and _is(candidate.parent.parent, EXPERIMENTS):
            return candidate
    return None


def _is(path: Path, state_folder: Path) -> bool:
    """In any working folder, since an entry is made again in a scratch one."""
    return path.parts[-len(state_folder.parts) :] == state_folder.parts
