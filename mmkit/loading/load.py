"""Find the data, open Kaggle's edition, and join sources and typed fields to it."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from mmkit import storage
from mmkit.data.conventions import (
    LETTERED_IDS_BELOW,
    OneOrMore,
    is_provisional,
    is_simulated,
    listed,
)
from mmkit.data.dataset import HOW_TO_GET_DATA, SIMULATED, Dataset, simulate
from mmkit.data.forecast import Forecast
from mmkit.errors import MmkitError, some
from mmkit.kaggle.archive import read_edition
from mmkit.kaggle.editions import table_files
from mmkit.loading.fields import with_fields
from mmkit.loading.notebook import kaggle_inputs, source_inputs
from mmkit.loading.sources import Plugins, Sources
from mmkit.notes import gathering, notice, protect, recording, repeat, warn
from mmkit.tables.files import File, list_files, saved, split_columns, table_file
from mmkit.tables.reader import WORKBOOKS

# The usual places.
LOCAL = Path("data")
KAGGLE_DOWNLOAD = storage.STATE / "kaggle.zip"
SOURCE_DOWNLOADS = storage.STATE / "downloads"

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", *WORKBOOKS)
NEARLY_ALL = 0.9  # of a season's games; Kaggle may correct a few away

Part = Dataset | str | Path
Data = Part | Sequence[Part | pd.DataFrame] | None
"""What every `data` argument takes. `load_data` describes it."""


def load_data(
    data: Data = None, teams: Iterable[int] = (), plugins: OneOrMore[Plugins] = ()
) -> Dataset:
    """Open the data that is named or found, or else the simulated league.

    Parameters
    ----------
    data : path, Dataset, DataFrame or a list of them, optional
        Folders and zips of Kaggle's or a source's files, and typed fields, all to be joined.
        By default, and beside lone tables such as a typed field, mmkit looks in `MMKIT_DATA`,
        ./data, the downloads and a Kaggle notebook's inputs.
    teams : iterable of int, optional
        IDs that the data must suit, such as a submission's. They show whether it is the real
        league or the simulated one that is needed.
    plugins : path, Source, Registry or a list of paths and Sources, optional
        Sources that are not installed.

    Returns
    -------
    Dataset
        `data["men"]` and `data["women"]` are its leagues.

    Examples
    --------
    With nothing to find, the league is simulated.

    >>> data = mmkit.load_data()
    >>> data.simulated
    True
    >>> data["women"].seasons[-1]
    2027
    """
    sources = Sources(plugins)
    team = next((team for team in teams if not is_provisional(team)), None)

    with gathering(quietly=True):  # what is noted about the data in use is kept with it
        parts = _named_parts(data)
        if all(_is_lone_table(part) for part in parts):
            parts = [*_find(sources, team), *parts]
        dataset = _open_and_join(parts, sources)
        if team is not None:
            _check_team(team, dataset)

    _announce(dataset)
    return dataset


# Find


def data_for(forecast: Forecast, data: Data, plugins: OneOrMore[Plugins] = ()) -> Dataset:
    """The data for judging a forecast. What it was made from is the last resort, as it is older."""
    try:
        return load_data(data, forecast.table.TeamA, plugins)
    except _NoRealDataError:
        if data is not None or forecast.data is None:
            raise
        return load_data(forecast.data)


class _NoRealDataError(MmkitError):
    """A forecast is of real teams, and only the simulated league is at hand."""


def _named_parts(data: Data) -> list[Part]:
    if data is None:
        return []
    given = [data] if isinstance(data, pd.DataFrame) else listed(data)

    parts: list[Part] = []
    for part in given:
        if isinstance(part, pd.DataFrame):
            parts.append(saved(table_file(part)))
        elif isinstance(part, Part):
            parts.append(part)
        else:
            raise MmkitError(
                f"Give the data as paths or as a Dataset, not as a {type(part).__name__}."
            )
    return parts


def _is_lone_table(part: Part) -> bool:
    """Whether a part is one table, and none of Kaggle's, so that it can only add to other data."""
    if isinstance(part, Dataset):
        return False
    path, _ = split_columns(part)
    is_table = path.is_file() and path.suffix.lower() in TABLE_SUFFIXES
    return is_table and not table_files(list_files(part))


def _find(sources: Sources, team: int | None) -> list[Part]:
    """The data in the usual places. It is simulated if there is none, or if `team` is."""
    paths = _usual_paths(sources)
    if not paths:
        return [simulate()]

    wants_simulated = team is not None and is_simulated(team)
    if wants_simulated and not _open_and_join(paths, sources).simulated:
        return [simulate()]
    return paths


def _usual_paths(sources: Sources) -> list[Part]:
    if named := os.environ.get("MMKIT_DATA"):
        return [path for path in named.split(os.pathsep) if path]

    local = list_files(LOCAL) if LOCAL.is_dir() else []
    local = [file for file in local if file.basename != "README.md"]
    downloads = [folder for folder in sorted(SOURCE_DOWNLOADS.glob("*")) if list_files(folder)]
    downloads += source_inputs(sources)
    if table_files(local):
        local_edition = read_edition(str(LOCAL), local)
        if not _is_superseded(local_edition, downloads, sources):
            return [LOCAL, *downloads]

    edition = [KAGGLE_DOWNLOAD] if KAGGLE_DOWNLOAD.exists() else kaggle_inputs()
    if edition or downloads:
        local_sources = [file.name for file in sources.claimed(local)]
        return [*edition, *local_sources, *downloads]
    return [LOCAL] if local else []


def _is_superseded(local: Dataset, source_downloads: list[Path], sources: Sources) -> bool:
    """Whether a download is better than ./data: real, not simulated; or later, and whole."""
    if not KAGGLE_DOWNLOAD.exists():
        if not source_downloads or not local.simulated:
            return False
        return not _open_and_join([*source_downloads], sources).simulated

    downloaded = read_edition(str(KAGGLE_DOWNLOAD), list_files(KAGGLE_DOWNLOAD))
    return _recency(downloaded) > _recency(local) and not _has_lost_games(downloaded, local)


class _Recency(NamedTuple):
    """How far a dataset goes. Two are compared field by field, in this order."""

    is_real: bool
    last_season: int
    last_day: int
    seeds: int
    tournament_games: int


def _recency(data: Dataset) -> _Recency:
    league = next(iter(data.leagues.values()))
    last_season = league.seasons[-1]
    return _Recency(
        is_real=not data.simulated,
        last_season=last_season,
        last_day=league.table("games", last_season).DayNum.max(),
        seeds=len(league.table("seeds")),
        tournament_games=len(league.table("tourney_games")),
    )


def _has_lost_games(later: Dataset, earlier: Dataset) -> bool:
    """Whether the later data has far fewer games in the last season of the earlier."""
    if earlier.simulated != later.simulated:
        return False
    for gender in earlier.leagues.keys() & later.leagues.keys():
        season = earlier[gender].seasons[-1]
        before = len(earlier[gender].table("games", season))
        after = len(later[gender].table("games", season))
        if after < NEARLY_ALL * before:
            return True
    return False


# Open


@dataclass(frozen=True)
class _Listing:
    """The parts of the data, sorted by what they are."""

    datasets: list[Dataset]
    files_by_path: dict[str, list[File]]
    """Of each path but those of lone tables."""
    lone_tables: list[File]
    source_files: list[File]
    """Those that a source claims, wherever they are."""
    paths: list[str]

    @property
    def origin(self) -> str:
        names = [dataset.origin for dataset in self.datasets]
        names += self.files_by_path
        names += [file.label for file in self.lone_tables]
        return some(names)


def _open_and_join(parts: list[Part], sources: Sources) -> Dataset:
    if len(parts) == 1 and isinstance(parts[0], Dataset):
        return parts[0]

    with gathering() as heard:
        listing = _list(parts, sources)
        edition = _open(listing)
        joined = _join(edition, listing, sources)

    notes = replace(heard, inputs=[])
    notes.add(edition.notes)
    return replace(joined, notes=notes)


def _list(parts: list[Part], sources: Sources) -> _Listing:
    datasets = [part for part in parts if isinstance(part, Dataset)]
    paths = [part for part in parts if not isinstance(part, Dataset)]

    files_by_path = {}
    lone_tables = []
    for path in paths:
        if _is_lone_table(path):
            lone_tables += list_files(path)
        else:
            files_by_path[str(Path(path))] = list_files(path)

    # A file may be named both by itself and through its folder.
    lists = [*files_by_path.values(), lone_tables]
    by_name = {file.name: file for files in lists for file in files}
    source_files = sources.claimed(list(by_name.values()))

    absolute_paths = [str(storage.expanded(path).absolute()) for path in paths]
    return _Listing(datasets, files_by_path, lone_tables, source_files, absolute_paths)


def _open(listing: _Listing) -> Dataset:
    """The edition that the other parts add to. It is empty where sources stand alone."""
    kaggle_files = []
    for path, files in listing.files_by_path.items():
        if table_files(files):
            kaggle_files += files
        elif set(files).isdisjoint(listing.source_files):
            raise MmkitError(
                f"{path} holds none of Kaggle's tables, such as MTeams.csv, and none of a "
                f"source's, such as ESPN's team_box_2026.parquet. {HOW_TO_GET_DATA}"
            )

    if len(listing.datasets) > 1 or (listing.datasets and kaggle_files):
        raise MmkitError(
            f"The data mixes two editions: {listing.origin}. Give one, with whatever adds to it."
        )
    if kaggle_files:
        return read_edition(listing.origin, kaggle_files)
    if listing.datasets:
        return listing.datasets[0]
    return Dataset(listing.origin, {})


# Join


def _join(edition: Dataset, listing: _Listing, sources: Sources) -> Dataset:
    """The edition with what sources add to it, and then with the fields that the user typed."""
    typed_fields = [file for file in listing.lone_tables if file not in listing.source_files]
    added_files = [*listing.source_files, *typed_fields]

    # Tables are parsed when first needed, by which time a download may have replaced their files.
    kaggle_files = [file for files in edition.table_files.values() for file in files]
    for file in [*kaggle_files, *edition.sample_files, *added_files]:
        file.hold()

    with recording() as read_by_sources:
        plugin_files = sources.record_plugin_files(listing.source_files)
        leagues = sources.join(edition.leagues, listing.source_files)
    if not leagues:
        raise MmkitError(f"{edition.origin} holds no games. {HOW_TO_GET_DATA}")
    if added_files:
        leagues = with_fields(leagues, typed_fields)

    lone_tables = [file.disk for file in listing.lone_tables if file.disk]
    return replace(
        edition,
        origin=listing.origin,
        leagues=leagues,
        paths=(*edition.paths, *listing.paths),
        added_files=[*edition.added_files, *added_files],
        plugin_files=(*edition.plugin_files, *plugin_files),
        inputs=[*edition.inputs, *read_by_sources.values(), *lone_tables],
    )


def _check_team(team: int, data: Dataset) -> None:
    if data.simulated and not is_simulated(team):
        raise _NoRealDataError(
            f"These are real teams, and there is no real data here. {HOW_TO_GET_DATA}"
        )

    any_league = next(iter(data.leagues.values()))
    file_is_of_2014 = team < LETTERED_IDS_BELOW
    data_is_of_2014 = any_league.names.index.min() < LETTERED_IDS_BELOW
    if file_is_of_2014 != data_is_of_2014:
        older = "The file" if file_is_of_2014 else "The data"
        newer = "the data" if file_is_of_2014 else "the file"
        raise MmkitError(
            f"{older} has 2014's own team numbers, which start at 501, and {newer} those of later "
            "editions, which start at 1101. Give --data the file's own edition."
        )


def _announce(dataset: Dataset) -> None:
    """Tell the run in hand about its data, which may have been loaded before the run began."""
    protect(file.disk.path for file in dataset.files_read if file.disk)
    protect(file.path for file in dataset.inputs)
    with gathering():  # so that a warning is logged only once
        notice(f"Data: {dataset.origin}")
        repeat(dataset.notes)
        if dataset.simulated:
            warn(SIMULATED)
