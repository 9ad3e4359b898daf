"""Call source plugins, check what they return, and add it to the leagues."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mmkit import cache
from mmkit.data.conventions import GENDERS, Gender, OneOrMore, is_woman, spans
from mmkit.data.league import League
from mmkit.data.schema import TABLES, Table, table_in_words
from mmkit.errors import some
from mmkit.kaggle.editions import table_files
from mmkit.notes import from_json, gathering, notice, record, repeat, to_json
from mmkit.plugin.kinds import Source
from mmkit.plugin.registry import PluginSource, Registered, Registry
from mmkit.tables.files import File

Plugins = Registry | PluginSource
RowsByTable = dict[str, pd.DataFrame]

ANY_SEASON = "any"  # what a fault names in place of a season


class Sources:
    """The source plugins. They are loaded only if there is a file that is not Kaggle's."""

    def __init__(self, plugins: OneOrMore[Plugins]) -> None:
        self._plugins = plugins

    @cached_property
    def registry(self) -> Registry:
        """The installed plugins, and those that were given."""
        if isinstance(self._plugins, Registry):
            return self._plugins
        return Registry(self._plugins)  # type: ignore[arg-type]

    def claimed(self, files: Sequence[File]) -> list[File]:
        """The files that some source reads."""
        kaggles = {file for parts in table_files(files).values() for file in parts}
        others = [file for file in files if file not in kaggles]
        return self.claimed_by_name(others)

    def claimed_by_name(self, files: Sequence[File]) -> list[File]:
        """As `claimed`, without opening any file to see whether it is one of Kaggle's."""
        claimed = []
        for file in files:
            if "sample" in file.basename.lower():
                continue
            if any(source.plugin.claim([file]) for source in self._in_order):
                claimed.append(file)
        return claimed

    def record_plugin_files(self, files: Sequence[File]) -> list[str]:
        """Record the code and declared files of the sources of `files`. Return the code's paths."""
        if not files:
            return []

        in_use = [source for source in self._all if source.plugin.claim(files)]
        for source in in_use:
            source.read_files({})

        paths = []
        for plugin_file in self.registry.files:
            if any(source in plugin_file.plugins for source in in_use):
                paths.append(str(plugin_file.path))
                for file in plugin_file.read:
                    record(file)
        return paths

    def join(self, leagues: Mapping[Gender, League], files: Sequence[File]) -> dict[Gender, League]:
        """The leagues, with the rows that each source makes of its files."""
        joined = dict(leagues)
        sources = self._in_order if files else []
        for source in sources:
            own_files = source.plugin.claim(files)
            if not own_files:
                continue
            for gender in GENDERS:
                if gender in joined:
                    joined[gender] = _with_source(joined[gender], source, own_files)
                elif source.plugin.standalone:
                    league = _with_source(League.empty(gender), source, own_files)
                    if league.seasons:
                        joined[gender] = league
        return {gender: joined[gender] for gender in GENDERS if gender in joined}

    @property
    def _all(self) -> list[Registered[Any]]:
        return [each for each in self.registry.plugins if isinstance(each.plugin, Source)]

    @cached_property
    def _in_order(self) -> list[Registered[Source]]:
        """One of each name. Those that can bring teams come first, for the others to use."""
        names = sorted({source.plugin.name for source in self._all})
        sources = [self.registry.get(Source, name) for name in names]
        return sorted(sources, key=lambda source: not source.plugin.standalone)


def _with_source(league: League, source: Registered[Source], files: list[File]) -> League:
    plugin = source.plugin
    if taken := league.tables.keys() & plugin.tables.keys():
        cause = f"another source has already added a table called {some(taken)}."
        raise source.fault(ANY_SEASON, cause)
    tables = {**league.tables, **plugin.tables}

    # This becomes part of the league's fingerprint, which manifests store.
    contents = sorted(file.fingerprint for file in files)
    identity = cache.digest(plugin.name, source.fingerprint, contents)

    read = partial(_new_rows, league, source, files, tables)
    if plugin.cache:
        key = cache.digest("source", identity, league.fingerprint, [file.name for file in files])
        new_rows = _cached(key, read)
    else:
        new_rows = read()
    if not new_rows:
        return league.amended({}, "", tables) if plugin.tables else league

    @lru_cache(maxsize=2)  # each week of a season asks for it, and perhaps for the one before
    def read_season(name: str, season: int) -> pd.DataFrame:
        with source.blamed(season):
            rows = plugin.by_season[name](files, joined, season)
        return _checked(source, name, rows, tables, league.gender)

    edits = {}
    for name, rows in new_rows.items():
        if len(rows):
            edits[name] = partial(_appended, tables[name], rows)
    readers = {name: partial(read_season, name) for name in plugin.by_season}
    joined = league.amended(edits, identity, tables, readers)
    return joined


def _new_rows(
    league: League, source: Registered[Source], files: list[File], tables: Mapping[str, Table]
) -> RowsByTable:
    """Call the source, and keep the rows that the league does not have."""
    with source.blamed(ANY_SEASON):
        returned = source.plugin.function(files, league)
    if not isinstance(returned, Mapping):
        cause = f"a source must return a dict of tables, not a {type(returned).__name__}."
        raise source.fault(ANY_SEASON, cause)

    new_rows = {}
    for name, rows in returned.items():
        rows = _checked(source, name, rows, tables, league.gender)
        if tables[name].key and name in league.tables:
            rows = _without_known(tables[name], rows, league.table(name))
        new_rows[name] = rows

    counts = [_count(name, rows) for name, rows in new_rows.items() if len(rows)]
    if counts:
        # What a published feed adds is no news, but users want to see that their own file counts.
        is_published = source.plugin.addresses is not None
        text = f"Rows from {source.plugin.name}, for the {league.gender}: {'; '.join(counts)}."
        notice(text, routine=is_published)
    return new_rows


def _checked(
    source: Registered[Source], name: str, rows: object, tables: Mapping[str, Table], gender: Gender
) -> pd.DataFrame:
    """The declared columns of this gender's rows, each of which has a season and a day."""
    fault = partial(source.fault, ANY_SEASON)
    if name not in tables:
        raise fault(
            f"it does not say how the rows of '{name}' are dated. Declare that table in `tables`."
        )
    table = tables[name]
    if not isinstance(rows, pd.DataFrame) or not set(table.columns) <= set(rows):
        raise fault(f"'{name}' must be a DataFrame with the columns {', '.join(table.columns)}.")
    if rows.empty:
        return table.empty()

    teams = [column for column in table.columns if column.endswith("TeamID")]
    placing = [column for column in table.columns if column in ("Season", table.dated, *teams)]
    for column in placing:
        if not _are_whole_numbers(rows[column]):
            raise fault(
                f"every row of '{name}' needs a whole number as its {column}, to be placed."
            )
    rows = rows[list(table.columns)].astype(dict.fromkeys(placing, "int64"))

    if teams:
        is_womens = is_woman(rows[teams[0]])
        rows = rows[is_womens] if gender == "women" else rows[~is_womens]
    if name not in TABLES and table.key and rows.duplicated(list(table.key)).any():
        raise fault(f"two rows of '{name}' have the same {', '.join(table.key)}.")
    return rows.reset_index(drop=True)


def _are_whole_numbers(values: pd.Series[Any]) -> bool:
    if values.dtype.kind not in "iuf":
        return False
    fractions = values.to_numpy(float, na_value=np.nan) % 1
    return bool((fractions == 0).all())


def _without_known(table: Table, new: pd.DataFrame, known: pd.DataFrame) -> pd.DataFrame:
    """The rows whose keys are neither known already nor those of earlier rows."""
    keys = pd.concat([table.identity(known), table.identity(new)])
    is_repeat = keys.duplicated().tail(len(new))
    return new[~is_repeat.to_numpy()]


def _count(name: str, rows: pd.DataFrame) -> str:
    seasons = f" ({spans(rows.Season)})" if "Season" in rows else ""
    return f"{table_in_words(name)} {len(rows):,}{seasons}"


def _appended(table: Table, new: pd.DataFrame, old: pd.DataFrame) -> pd.DataFrame:
    rows = pd.concat([old, new], ignore_index=True) if len(old) else new
    return rows.sort_values(list(table.key), ignore_index=True)


def _cached(key: str, read: Callable[[], RowsByTable]) -> RowsByTable:
    """The rows. What the source noted as it read them is cached too, and noted again."""

    def as_arrays() -> cache.Arrays:
        with gathering() as notes:
            rows_by_table = read()
        arrays = {name: _as_records(rows) for name, rows in rows_by_table.items()}
        arrays[".notes"] = np.array(to_json(notes))
        return arrays

    arrays = cache.remember(key, as_arrays)
    repeat(from_json(arrays.pop(".notes").item()))
    return {name: pd.DataFrame(records) for name, records in arrays.items()}


def _as_records(rows: pd.DataFrame) -> NDArray[Any]:
    """A table as one array that NumPy can store without pickling."""
    columns = []
    for _, values in rows.items():
        if values.dtype.kind in "biufM":  # booleans, numbers and dates
            columns.append(values.to_numpy())
        else:
            texts = values.astype(object).fillna("").tolist()
            columns.append(np.array(texts, str))
    return np.rec.fromarrays(columns, names=list(rows.columns))  # type: ignore[no-any-return,call-overload]
