"""Read Kaggle's files as a dataset, and write a dataset as Kaggle's files."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from pathlib import Path

import pandas as pd

from mmkit import cache, storage
from mmkit.data.conventions import GENDERS, Gender
from mmkit.data.dataset import HOW_TO_GET_DATA, Dataset
from mmkit.data.league import League
from mmkit.data.schema import FOR_BOTH_GENDERS, TABLES
from mmkit.errors import MmkitError
from mmkit.kaggle.editions import (
    is_named_like_a_table,
    sample_start,
    sort_files,
    todays_name,
)
from mmkit.kaggle.tables import table_in
from mmkit.notes import notice, track
from mmkit.plugin.kinds import Source
from mmkit.plugin.registry import Registry
from mmkit.tables.files import File

# The tables without which there is no league, and what messages call them.
ESSENTIAL = {
    "teams": "teams",
    "games": "regular-season results",
    "tourney_games": "tournament results",
}


def read_edition(origin: str, files: list[File]) -> Dataset:
    """One edition's files as a dataset. Each table is parsed when it is first needed."""
    tables, others = sort_files(files)
    for file in others:
        if is_named_like_a_table(file):
            notice(
                f"{file.name} is ignored: it is named like one of Kaggle's tables, "
                "but lacks its columns."
            )

    leagues = {}
    for gender in GENDERS:
        own = {name: parts for (owner, name), parts in tables.items() if owner == gender}
        if own.keys() & ESSENTIAL:
            leagues[gender] = _league(origin, gender, own)
    if not leagues:
        raise MmkitError(
            f"{origin} holds none of Kaggle's tables, such as MTeams.csv. {HOW_TO_GET_DATA}"
        )

    samples = [file for file in others if _is_sample(file)]
    return Dataset(origin, leagues, samples, tables)


def read_ahead(data: Dataset, genders: Iterable[Gender]) -> None:
    """Before the first forecast from some data, read its largest tables on two cores.

    Later ones find their features in the cache, and may never need the box scores.
    """
    if data.added_files or not data.table_files:  # a source's code may not be safe on threads
        return
    leagues = [data[gender] for gender in genders if gender in data.leagues]

    def read() -> str:
        # This undoes whatever the threads' own filters leave behind.
        quiet = warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning)
        with quiet, ThreadPoolExecutor(max_workers=2) as threads:
            for name in ("box_scores", "games"):
                for league in leagues:
                    # A table that fails here fails again when it is needed, and says why then.
                    threads.submit(copy_context().run, league.has, name)
        return "read"

    cache.remember_text(cache.digest("read ahead", [each.fingerprint for each in leagues]), read)


def fingerprint(files: Mapping[str, Sequence[File]]) -> str:
    """What identifies one gender's files. Manifests store a hash of it, so its form is fixed."""
    pairs = [(name, file.fingerprint) for name, parts in files.items() for file in parts]
    return repr(sorted(pairs))


def write_data(data: Dataset, folder: str | Path, source: str | None = None) -> Path:
    """Write a dataset as CSV files, in the layout of Kaggle's latest edition.

    Parameters
    ----------
    data : Dataset
        Such as the result of `simulate`.
    folder : path
        It must be new or empty.
    source : str, optional
        A source, such as "espn", whose files to write as well, in a subfolder of that name.

    Returns
    -------
    Path
        The folder.
    """
    folder = storage.expanded(folder)
    if not _is_free(folder):
        raise MmkitError(
            f"{folder} is not empty. Name a new folder, so that no data is overwritten."
        )

    tables = _tables_by_file_name(data)
    files: dict[Path, str | bytes] = {}
    if source:
        files.update(_files_of_source(source, data, folder))
    for name in track(tables, "Writing"):
        files[folder / name] = tables[name].to_csv(index=False)
    storage.write_together(files)
    return folder


def _league(origin: str, gender: Gender, files: Mapping[str, list[File]]) -> League:
    for name, meaning in ESSENTIAL.items():
        if name not in files:
            raise MmkitError(
                f"{origin} lacks the {gender}'s {meaning} file. Download the data again."
            )
    return League(gender, partial(table_in, files), partial(fingerprint, files))


def _is_sample(file: File) -> bool:
    try:
        return sample_start(file) is not None
    except MmkitError as error:  # it may well be none of the data
        notice(f"{file.name} is ignored. {error}")
        return False


def _is_free(folder: Path) -> bool:
    if not folder.exists():
        return True
    return folder.is_dir() and all(file.name == "README.md" for file in folder.iterdir())


def _tables_by_file_name(data: Dataset) -> dict[str, pd.DataFrame]:
    kaggles = [name for name, table in TABLES.items() if table.files]
    tables = {}
    for gender, league in data.leagues.items():
        for name in kaggles:
            prefix = "" if name in FOR_BOTH_GENDERS else gender[0]
            rows = league.table(name)
            if len(rows):
                tables[todays_name(name, prefix)] = rows
    return tables


def _files_of_source(source: str, data: Dataset, folder: Path) -> dict[Path, bytes]:
    write = Registry().get(Source, source).plugin.write
    if write is None:
        raise MmkitError(f"The source '{source}' cannot write its layout.")

    files = {}
    for gender in track(data.leagues, f"Writing for {source}", at_once=True):
        for name, content in write(data[gender]):
            files[folder / source / gender / name] = content
    return files
