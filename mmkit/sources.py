"""The kind of plugin that adds tables to the data."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from fnmatch import fnmatchcase

import pandas as pd

from mmkit.arguments import listed
from mmkit.contracts import Plugin
from mmkit.data.league import League
from mmkit.data.tables import TABLES, Table
from mmkit.data.teams import Gender
from mmkit.errors import PluginError
from mmkit.files.locations import File


@dataclass(frozen=True)
class Source(Plugin):
    """`function(files, league)` returns, by the table's name, the rows that the files add to one gender's data.

    `league` holds what Kaggle and earlier sources gave, and its rows win wherever a table has a key.
    """

    function: Callable[..., Mapping[str, pd.DataFrame]]
    files: str | tuple[str, ...]
    """The names of its files, as patterns such as `travel*.csv`."""
    tables: Mapping[str, Table] = field(default_factory=dict, hash=False)
    """The tables that it brings, besides mmkit's own."""
    by_season: Mapping[str, Callable[[Sequence[File], League, int], pd.DataFrame]] = field(
        default_factory=dict, hash=False
    )
    """`read(files, league, season)` for each table that is too large to keep whole."""
    standalone: bool = False
    """It can give teams and games, so it is asked about a gender that has no data yet."""
    addresses: Callable[[Gender, int], Mapping[str, str]] | None = None
    """For `data download`: the name of each file of a season, and the address to fetch it from."""
    verify: Callable[[File], object] = lambda file: None
    """Raises an MmkitError if a file that was fetched is not fit to replace the last one."""
    write: Callable[[League], Iterable[tuple[str, bytes]]] | None = None
    """For `data simulate`: a league in this source's layout, as the name and content of each file."""
    _: KW_ONLY
    merge: Callable[[File, File], bytes] | None = None
    """`merge(old, new)` gives the content to keep when a fetched file differs from a sound earlier copy,
    so that what the new one has lost need not go. By default the new one is kept."""

    kind = "source"
    given = 2

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, table in self.tables.items():
            if cause := _unfit(name, table):
                raise PluginError(f"The source '{self.name}' cannot add the table '{name}': {cause}.")

    def claim(self, files: Iterable[File]) -> list[File]:
        patterns = [pattern.lower() for pattern in listed(self.files)]
        return [file for file in files if any(fnmatchcase(file.basename.lower(), each) for each in patterns)]


def _unfit(name: str, table: Table) -> str | None:
    if name in TABLES:
        return "mmkit has a table of that name. To add rows to it, return them without declaring it"
    if not isinstance(table, Table):
        return "declare it as mmkit.Table(columns, dated=...)"
    undated = table.dated is None or (isinstance(table.dated, str) and table.dated not in table.columns)
    if undated or "Season" not in table.columns:
        return (
            "it cannot be cut at a day, so it could show a feature the future. It needs a Season column, and "
            "`dated` must be one of its columns of days, or the day by which a season's rows are all known"
        )
    return None
