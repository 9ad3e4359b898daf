"""Find the data and open it."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from mmkit import storage
from mmkit.data.conventions import LETTERED_IDS_BELOW, OneOrMore, is_simulated, listed
from mmkit.data.dataset import HOW_TO_GET_DATA, SIMULATED, Dataset, simulate
from mmkit.errors import MmkitError, some
from mmkit.kaggle.archive import DOWNLOADED, from_files
from mmkit.kaggle.editions import sort_files
from mmkit.loading.fields import with_fields
from mmkit.loading.sources import Plugins, Sources
from mmkit.notes import Notes, gathering, notice, protect, record, recording, repeat, warn
from mmkit.plugin.kinds import Source
from mmkit.tables.files import File, list_files, saved, split_columns, table_file
from mmkit.tables.reader import WORKBOOKS

LOCAL = Path("data")
DOWNLOADS = storage.STATE / "downloads"
NOTEBOOK_INPUT = Path("/kaggle/input")
NEARLY_ALL = 0.9  # of a season's games; a release may correct a few away

Part = Dataset | str | Path
Data = Part | Sequence[Part | pd.DataFrame] | None
"""What every `data` argument takes: a dataset, folder, zip or typed field; several of them, to be joined; or
None, to look in the usual places."""


def load_data(
    data: Data = None, teams: Iterable[int] = (), plugins: OneOrMore[Plugins] = ()
) -> Dataset:
    """Open the data that is named or found, or else the simulated league.

    `teams` are IDs that the caller has in hand, such as a submission's: they show which of the two it needs.
    `plugins` may hold sources that are not installed.
    """
    given = [] if data is None else [data] if isinstance(data, pd.DataFrame) else listed(data)
    with gathering(quietly=True):
        dataset = _choose(list(map(_part, given)), next(iter(teams), None), Sources(plugins))
    # No output may replace these, even if the data was loaded before this run.
    protect(file.disk.path for file in dataset.files_read if file.disk)
    protect(file.path for file in dataset.inputs)
    with gathering():
        notice(f"Data: {dataset.origin}")
        repeat(dataset.notes)
        if dataset.simulated:
            warn(SIMULATED)
    return dataset


def _part(given: object) -> Part:
    if isinstance(given, pd.DataFrame):
        return saved(table_file(given))
    if not isinstance(given, Part):
        raise MmkitError(
            f"Give the data as paths or as a Dataset, not as a {type(given).__name__}."
        )
    return given


def _choose(parts: list[Part], team: int | None, sources: Sources) -> Dataset:
    fictional = team is not None and is_simulated(team)
    if all(map(_is_sheet, parts)):  # a lone table, such as a typed field, adds to the usual data
        found = _find(sources)
        usual = _open(found, sources) if found else simulate()
        parts = [simulate() if fictional and not usual.simulated else usual, *parts]
    dataset = _open(parts, sources)
    if team is not None:
        _check_team(team, dataset)
    return dataset


def _check_team(team: int, data: Dataset) -> None:
    if data.simulated and not is_simulated(team):
        raise MmkitError(f"These are real teams, and there is no real data here. {HOW_TO_GET_DATA}")
    lowest = next(iter(data.leagues.values())).names.index.min()
    if (team < LETTERED_IDS_BELOW) != (lowest < LETTERED_IDS_BELOW):
        old, new = ("The file", "the data") if team < lowest else ("The data", "the file")
        raise MmkitError(
            f"{old} has 2014's own team numbers, which start at 501, and {new} those of later editions, which "
            "start at 1101. Give --data the file's own edition."
        )


def _is_sheet(part: Part) -> bool:
    """Whether a part is one table, and none of Kaggle's."""
    if isinstance(part, Dataset):
        return False
    path = split_columns(part)[0]
    is_table = path.is_file() and path.suffix.lower() in (".csv", ".tsv", ".txt", *WORKBOOKS)
    return is_table and not sort_files(list_files(part))[0]


def _find(sources: Sources) -> list[Part]:
    if named := os.environ.get("MMKIT_DATA"):
        return [path for path in named.split(os.pathsep) if path]
    local = (
        [file for file in list_files(LOCAL) if file.basename != "README.md"]
        if LOCAL.is_dir()
        else []
    )
    downloads = [folder for folder in sorted(DOWNLOADS.glob("*")) if list_files(folder)]
    if sort_files(local)[0] and not _superseded(from_files(str(LOCAL), local), bool(downloads)):
        return [LOCAL, *downloads]
    inputs = [*NOTEBOOK_INPUT.glob("*"), *NOTEBOOK_INPUT.glob("competitions/*")]
    attached = [
        path for path in inputs if "mania" in path.name or "learning-competition" in path.name
    ]
    edition = [DOWNLOADED] if DOWNLOADED.exists() else attached
    if not edition and not downloads:
        return [LOCAL] if local else []
    return [*edition, *(file.name for file in sources.claimed(local)), *downloads]


def _superseded(local: Dataset, other_downloads: bool) -> bool:
    """Neither an old copy nor an old download may hide the final release, nor a simulation real data."""
    if DOWNLOADED.exists():
        downloaded = from_files(str(DOWNLOADED), list_files(DOWNLOADED))
        return _reach(downloaded) > _reach(local) and not _has_lost_games(downloaded, local)
    return other_downloads and local.simulated


def _has_lost_games(later: Dataset, earlier: Dataset) -> bool:
    """Whether a later release has far fewer games in the last season of an earlier one."""
    if earlier.simulated != later.simulated:
        return False
    for gender in earlier.leagues.keys() & later.leagues.keys():
        season = earlier[gender].seasons[-1]
        before = len(earlier[gender].table("games", season))
        if len(later[gender].table("games", season)) < NEARLY_ALL * before:
            return True
    return False


def _reach(data: Dataset) -> tuple[bool, int, int, int, int]:
    league = next(iter(data.leagues.values()))
    games = league.table("games", league.seasons[-1])
    seeds, results = len(league.table("seeds")), len(league.table("tourney_games"))
    return not data.simulated, league.seasons[-1], games.DayNum.max(), seeds, results


def _open(parts: list[Part], sources: Sources) -> Dataset:
    """Kaggle's tables, then what sources add to them, then the fields that the user typed."""
    opened = [part for part in parts if isinstance(part, Dataset)]
    if len(opened) == len(parts) == 1:
        return opened[0]
    with gathering() as notes:
        given = [part for part in parts if not isinstance(part, Dataset)]
        sheets = [file for part in given if _is_sheet(part) for file in list_files(part)]
        places = {str(Path(part)): list_files(part) for part in given if not _is_sheet(part)}
        files = list(
            {file.name: file for found in [*places.values(), sheets] for file in found}.values()
        )
        claimed = sources.claimed(files)
        names = [*(data.origin for data in opened), *places, *(sheet.label for sheet in sheets)]
        base = _edition(some(names), opened, places, claimed)
        typed = [sheet for sheet in sheets if sheet not in claimed]
        _hold(base, [*claimed, *typed])
        with recording() as read:
            plugin_files = _record_sources(sources, claimed)
            leagues = sources.join(base.leagues, claimed)
        if not leagues:
            raise MmkitError(f"{base.origin} holds no games. {HOW_TO_GET_DATA}")
        if claimed or typed:
            leagues = with_fields(leagues, typed)
    told = Notes(notes.notices, notes.warnings)
    told.add(base.notes)
    paths = [str(storage.expanded(part).absolute()) for part in given]
    return replace(
        base,
        origin=some(names),
        leagues=leagues,
        paths=(*base.paths, *paths),
        notes=told,
        added_files=[*base.added_files, *claimed, *typed],
        plugin_files=(*base.plugin_files, *plugin_files),
        inputs=[*base.inputs, *read.values(), *(sheet.disk for sheet in sheets if sheet.disk)],
    )


def _hold(edition: Dataset, added: list[File]) -> None:
    """Tables are parsed when first needed, by which time a download may have replaced their files."""
    tables = [file for parts in edition.table_files.values() for file in parts]
    for file in [*tables, *edition.sample_files, *added]:
        file.hold()


def _record_sources(sources: Sources, claimed: list[File]) -> list[str]:
    """Record the code and the declared files of the sources in use, and return their plugin files."""
    if not claimed:
        return []
    registry = sources.registry
    used = [
        each
        for each in registry.plugins
        if isinstance(each.plugin, Source) and each.plugin.claim(claimed)
    ]
    for source in used:
        source.read_files({})
    plugin_files = [
        file for file in registry.files if any(source in file.plugins for source in used)
    ]
    for plugin_file in plugin_files:
        for file in plugin_file.read:
            record(file)
    return [str(file.path) for file in plugin_files]


def _edition(
    origin: str, opened: list[Dataset], places: dict[str, list[File]], claimed: list[File]
) -> Dataset:
    """The data that sources add to, which is empty where they stand alone."""
    editions = [place for place, files in places.items() if sort_files(files)[0]]
    for place, files in places.items():
        if place not in editions and set(files).isdisjoint(claimed):
            raise MmkitError(
                f"{place} holds none of Kaggle's tables, such as MTeams.csv, and none of a source's, such as "
                f"ESPN's team_box_2026.parquet. {HOW_TO_GET_DATA}"
            )
    if len(opened) + bool(editions) > 1:
        raise MmkitError(
            f"The data mixes two editions: {origin}. Give one, with whatever adds to it."
        )
    if editions:
        return from_files(origin, [file for place in editions for file in places[place]])
    return opened[0] if opened else Dataset(origin, {})
