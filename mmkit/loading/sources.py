"""Call source plugins, check what they return, and add it to the leagues."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, lru_cache, partial
from pathlib import Path

import numpy as np
import pandas as pd

from mmkit import cache, storage
from mmkit.data.conventions import GENDERS, Gender, OneOrMore, is_woman, spans
from mmkit.data.dataset import Dataset
from mmkit.data.league import League
from mmkit.data.schema import FOR_BOTH_GENDERS, TABLES, Table
from mmkit.errors import MmkitError, some
from mmkit.kaggle.editions import sort_files
from mmkit.notes import Notes, gathering, notice, repeat, track
from mmkit.plugin.kinds import Source
from mmkit.plugin.registry import PluginSource, Registered, Registry
from mmkit.tables.files import File

Plugins = Registry | PluginSource
Rows = dict[str, pd.DataFrame]


class Sources:
    """The source plugins. They are loaded only if there is a file that is not Kaggle's."""

    def __init__(self, plugins: OneOrMore[Plugins]) -> None:
        self._plugins = plugins

    @cached_property
    def registry(self) -> Registry:
        return self._plugins if isinstance(self._plugins, Registry) else Registry(self._plugins)  # type: ignore[arg-type]

    @cached_property
    def _entries(self) -> list[Registered[Source]]:
        """Those that can bring teams come first, for the others to use."""
        names = {
            entry.plugin.name for entry in self.registry.plugins if isinstance(entry.plugin, Source)
        }
        entries = [self.registry.get(Source, name) for name in sorted(names)]
        return sorted(entries, key=lambda entry: not entry.plugin.standalone)

    def claimed(self, files: Sequence[File]) -> list[File]:
        kaggles = {file for parts in sort_files(files)[0].values() for file in parts}
        others = [
            file for file in files if file not in kaggles and "sample" not in file.basename.lower()
        ]
        return [
            file for file in others if any(entry.plugin.claim([file]) for entry in self._entries)
        ]

    def join(self, leagues: Mapping[Gender, League], files: Sequence[File]) -> dict[Gender, League]:
        joined = dict(leagues)
        for entry in self._entries if files else []:
            own = entry.plugin.claim(files)
            for gender in GENDERS:
                if own and (gender in joined or entry.plugin.standalone):
                    league = _joined(joined.get(gender) or League.empty(gender), entry, own)
                    if gender in joined or league.seasons:
                        joined[gender] = league
        return {gender: joined[gender] for gender in GENDERS if gender in joined}


def _joined(league: League, entry: Registered[Source], files: list[File]) -> League:
    source = entry.plugin
    if taken := league.tables.keys() & source.tables.keys():
        raise entry.fault("any", f"another source has already added a table called {some(taken)}.")
    tables = {**league.tables, **source.tables}
    identity = cache.digest(
        source.name, entry.fingerprint, sorted(file.fingerprint for file in files)
    )
    compute = partial(_new_rows, league, entry, files, tables)
    if source.cache:
        key = cache.digest("source", identity, league.fingerprint, [file.name for file in files])
        rows = _remembered(key, compute)
    else:
        rows = compute()
    if not rows:
        return league.amended({}, "", tables) if source.tables else league

    @lru_cache(maxsize=2)  # each week of a season asks for it, and perhaps for the one before
    def season_of(name: str, season: int) -> pd.DataFrame:
        with entry.blamed(season):
            found = source.by_season[name](files, joined, season)
        return _checked(entry, name, found, tables, league.gender)

    edits = {name: partial(_appended, tables[name], new) for name, new in rows.items() if len(new)}
    readers = {name: partial(season_of, name) for name in source.by_season}
    joined = league.amended(edits, identity, tables, readers)
    return joined


def _new_rows(
    league: League, entry: Registered[Source], files: list[File], tables: Mapping[str, Table]
) -> Rows:
    with entry.blamed("any"):
        found = entry.plugin.function(files, league)
    if not isinstance(found, Mapping):
        raise entry.fault(
            "any", f"a source must return a dict of tables, not a {type(found).__name__}."
        )
    rows = {
        name: _checked(entry, name, table, tables, league.gender) for name, table in found.items()
    }
    for name, new in rows.items():
        if tables[name].key and name in league.tables:
            old = league.table(name)
            keys = pd.concat([tables[name].identity(part) for part in (old, new)])
            rows[name] = new[~keys.duplicated().to_numpy()[len(old) :]]
    added = [
        f"{name} {len(new):,}" + (f" ({spans(new.Season)})" if "Season" in new else "")
        for name, new in rows.items()
        if len(new)
    ]
    if added:
        notice(f"Rows from {entry.plugin.name}, for the {league.gender}: {'; '.join(added)}.")
    return rows


def _checked(
    entry: Registered[Source], name: str, rows: object, tables: Mapping[str, Table], gender: Gender
) -> pd.DataFrame:
    """The declared columns of this gender's rows, each of which has a season and a day."""
    fault = partial(entry.fault, "any")
    if name not in tables:
        raise fault(
            f"it does not say how the rows of '{name}' are dated. Declare that table in `tables`."
        )
    table = tables[name]
    if not isinstance(rows, pd.DataFrame) or not set(table.columns) <= set(rows):
        raise fault(f"'{name}' must be a DataFrame with the columns {', '.join(table.columns)}.")
    if rows.empty:
        return table.empty()
    rows = rows[list(table.columns)]
    teams = [column for column in table.columns if column.endswith("TeamID")]
    placing = list(rows.columns.intersection(["Season", table.dated, *teams]))  # type: ignore[list-item]
    for column in placing:
        if (
            rows[column].dtype.kind not in "iuf"
            or (rows[column].to_numpy(float, na_value=np.nan) % 1).any()
        ):
            raise fault(
                f"every row of '{name}' needs a whole number as its {column}, to be placed."
            )
    rows = rows.astype(dict.fromkeys(placing, "int64"))
    if teams:
        rows = rows[is_woman(rows[teams[0]]) == (gender == "women")]
    if name not in TABLES and table.key and rows.duplicated(list(table.key)).any():
        raise fault(f"two rows of '{name}' have the same {', '.join(table.key)}.")
    return rows.reset_index(drop=True)


def _appended(table: Table, new: pd.DataFrame, old: pd.DataFrame) -> pd.DataFrame:
    rows = pd.concat([old, new], ignore_index=True) if len(old) else new
    return rows.sort_values(list(table.key), ignore_index=True)


def _remembered(key: str, compute: partial[Rows]) -> Rows:
    """The rows, and what the source said while it read them."""

    def arrays() -> cache.Arrays:
        with gathering() as notes:
            rows = compute()
        said = {
            ".notices": np.array(notes.notices, str),
            ".warnings": np.array(notes.warnings, str),
        }
        return said | {name: _records(table) for name, table in rows.items()}

    stored = cache.remember(key, arrays)
    repeat(Notes(stored.pop(".notices").tolist(), stored.pop(".warnings").tolist()))
    return {name: pd.DataFrame(records) for name, records in stored.items()}


def _records(table: pd.DataFrame) -> np.recarray:
    def storable(values: pd.Series) -> np.ndarray:
        if values.dtype.kind in "biufM":
            return values.to_numpy()
        return np.array(values.astype(object).fillna("").tolist(), str)

    columns = [storable(values) for _, values in table.items()]
    return np.rec.fromarrays(columns, names=list(table.columns))  # type: ignore[no-any-return,call-overload]


def write_data(data: Dataset, folder: str | Path, source: str | None = None) -> Path:
    """Given a `source`, its files go into a subfolder of that name, beside Kaggle's."""
    folder = storage.expanded(folder)
    if folder.exists() and (
        folder.is_file() or any(file.name != "README.md" for file in folder.iterdir())
    ):
        raise MmkitError(
            f"{folder} is not empty. Name a new folder, so that no data is overwritten."
        )
    tables = {
        folder
        / f"{'' if name in FOR_BOTH_GENDERS else gender[0].upper()}{layout.files[0]}.csv": table
        for gender, league in data.leagues.items()
        for name, layout in TABLES.items()
        if layout.files and len(table := league.table(name))
    }
    files: dict[Path, str | bytes] = dict(_in_layout_of(source, data, folder)) if source else {}
    storage.write_together(
        files | {path: tables[path].to_csv(index=False) for path in track(tables, "Writing")}
    )
    return folder


def _in_layout_of(source: str, data: Dataset, folder: Path) -> Iterator[tuple[Path, bytes]]:
    write = Registry().get(Source, source).plugin.write
    if write is None:
        raise MmkitError(f"The source '{source}' cannot write its layout.")
    for gender in track(data.leagues, f"Writing for {source}", at_once=True):
        for name, content in write(data[gender]):
            yield folder / source / gender / name, content
