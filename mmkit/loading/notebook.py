"""Find the data among a Kaggle notebook's inputs, which may hold anything else besides."""

from __future__ import annotations

from itertools import islice
from pathlib import Path

from mmkit.errors import MmkitError
from mmkit.kaggle.competitions import competition
from mmkit.kaggle.editions import table_files
from mmkit.loading.sources import Sources
from mmkit.tables.dates import season_in
from mmkit.tables.files import MAX_FILES, list_files, local_file

NOTEBOOK_INPUT = Path("/kaggle/input")
# Inputs stand at the top, or in folders by their kind and owner.
INPUT_PATTERNS = ("*", "competitions/*", "datasets/*/*")
FOLDERS_OF_INPUTS = ("competitions", "datasets")
NAMES_OF_EDITIONS = ("mania", "learning-competition")


def kaggle_inputs() -> list[Path]:
    """The latest competition that is attached; or failing that, any copy of Kaggle's tables."""
    by_year: dict[int, list[Path]] = {}
    for folder in _inputs():
        year = season_in(folder.name)
        if year and folder.name in competition(year).slugs.values():
            by_year.setdefault(year, []).append(folder)
    if by_year:
        return by_year[max(by_year)]
    return [folder for folder in _inputs() if _is_edition(folder)]


def source_inputs(sources: Sources) -> list[Path]:
    """The files among the inputs that a source reads, such as ESPN's."""
    paths = []
    for folder in _inputs():
        # An input of a million pictures must not hold up every run.
        paths += [path for path in islice(folder.rglob("*"), MAX_FILES) if path.is_file()]
    files = [local_file(path, protected=False) for path in sorted(paths)]
    return [Path(file.name) for file in sources.claimed_by_name(files)]


def _inputs() -> list[Path]:
    paths = [path for pattern in INPUT_PATTERNS for path in NOTEBOOK_INPUT.glob(pattern)]
    return sorted(path for path in paths if path.is_dir() and path.name not in FOLDERS_OF_INPUTS)


def _is_edition(folder: Path) -> bool:
    if not any(name in folder.name for name in NAMES_OF_EDITIONS):
        return False
    try:
        tables = table_files(list_files(folder))
    except MmkitError:  # it may well be about something else, such as Romania
        return False
    return any(table == "games" for _, table in tables)
