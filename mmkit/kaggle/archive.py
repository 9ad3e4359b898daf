"""One of Kaggle's downloads as a dataset."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd

from mmkit import cache, storage
from mmkit.data.dataset import HOW_TO_GET_DATA, Dataset
from mmkit.data.league import League
from mmkit.data.seasons import spans
from mmkit.data.tables import TABLES
from mmkit.data.teams import GENDERS
from mmkit.errors import MmkitError
from mmkit.files.locations import File
from mmkit.kaggle.editions import is_named_like_a_table, sort_files
from mmkit.kaggle.samples import sample_start
from mmkit.kaggle.tables import VENUES, read_table
from mmkit.notes import notice

DOWNLOADED = storage.STATE / "kaggle.zip"
ESSENTIAL = {"teams": "teams", "games": "regular-season results", "tourney_games": "tournament results"}
CORRECTED = 0.05  # the share of a season's rows that a release may drop or change
SHRUNK = 0.75  # of a file's size, for tables whose rows cannot be told apart


def from_files(origin: str, files: list[File]) -> Dataset:
    tables, others = sort_files(files)
    for file in filter(is_named_like_a_table, others):
        notice(f"{file.name} is ignored: it is named like one of Kaggle's tables, but lacks its columns.")
    leagues = {}
    for gender in GENDERS:
        own = {name: parts for (owner, name), parts in tables.items() if owner == gender}
        if own.keys() & ESSENTIAL:
            if lacking := [meaning for name, meaning in ESSENTIAL.items() if name not in own]:
                raise MmkitError(f"{origin} lacks the {gender}'s {lacking[0]} file. Download the data again.")
            leagues[gender] = League(gender, partial(_read, own), partial(fingerprint, own))
    if not leagues:
        raise MmkitError(f"{origin} holds none of Kaggle's tables, such as MTeams.csv. {HOW_TO_GET_DATA}")
    return Dataset(origin, leagues, list(filter(_is_sample, others)), tables)


def _is_sample(file: File) -> bool:
    try:
        return sample_start(file) is not None
    except MmkitError as error:  # it may well be none of the data
        notice(f"{file.name} is ignored. {error}")
        return False


def losses(old: Dataset, new: Dataset) -> list[str]:
    """What a new release of an edition lacks of an old one, beyond what corrections explain."""
    lost = []
    for (gender, name), files in old.table_files.items():
        table = TABLES[name]
        successors = new.table_files.get((gender, name), [])
        if not successors:
            lost.append(files[0].basename)
        elif "Season" in table.key:
            rows = table.identity(old[gender].table(name))
            kept = table.identity(new[gender].table(name))
            is_lost = ~pd.MultiIndex.from_frame(rows).isin(pd.MultiIndex.from_frame(kept))
            shares = pd.Series(is_lost).groupby(rows.Season).mean()
            if seasons := shares.index[shares > CORRECTED].tolist():
                lost.append(f"rows of {spans(seasons)} in {files[0].basename}")
        elif sum(file.size for file in successors) < SHRUNK * sum(file.size for file in files):
            lost.append(f"much of {files[0].basename}")
    return list(dict.fromkeys(lost))


def _read(files: Mapping[str, list[File]], name: str) -> pd.DataFrame:
    table = _games(files[name]) if name == "games" else read_table(name, files.get(name, []))
    if table.empty and name in ("teams", "games"):
        raise MmkitError(f"{files[name][0].name} has no rows. Download the data again.")
    return table


def _games(files: list[File]) -> pd.DataFrame:
    """Cached, as every command needs this one table, and reading it is a fifth of a repeated run."""

    def arrays() -> cache.Arrays:
        table = read_table("games", files)
        table["WLoc"] = pd.Index(VENUES).get_indexer(pd.Index(table.WLoc))
        return {column: table[column].to_numpy(np.uint32) for column in table.columns}

    stored = cache.remember(cache.digest("games", [file.fingerprint for file in files]), arrays)
    columns = {column: pd.Series(values, dtype=np.int64) for column, values in stored.items()}
    columns["WLoc"] = pd.Series(pd.Series(VENUES).array.take(stored["WLoc"]))
    return pd.DataFrame(columns, copy=False)


def fingerprint(files: Mapping[str, Sequence[File]]) -> str:
    return repr(sorted((name, file.fingerprint) for name, parts in files.items() for file in parts))
