"""Where mmkit keeps copies of plugins, and how such a copy finds the files that it opens."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from mmkit.errors import MmkitError
from mmkit.storage import ELSEWHERE, STATE, absolute, place_in_copy

OBJECTS = STATE / "plugins"
"""Plugins that were passed as objects, each written out as a file."""
EXPERIMENTS = STATE / "experiments"
FILES = "files"
"""In an experiment's folder: a copy of as much of the working folder as it read."""


def is_a_copy(path: Path) -> bool:
    """Whether a plugin's file or folder is one that mmkit wrote."""
    return any(_is(parent, OBJECTS) or _is(parent, EXPERIMENTS) for parent in path.parents)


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
