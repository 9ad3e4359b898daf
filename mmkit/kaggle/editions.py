"""Which file is which, in any year's edition of Kaggle's data: its names and its headings."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from mmkit.data.conventions import Gender, season_of
from mmkit.data.schema import EVERY_SEASON, FOR_BOTH_GENDERS, TABLES
from mmkit.errors import MmkitError
from mmkit.notes import gathering
from mmkit.tables.files import File
from mmkit.tables.headers import Spellings, plain
from mmkit.tables.reader import WORKBOOKS, first_lines, read_sheets

TableFiles = dict[tuple[Gender, str], list[File]]
"""The files that make up each gender's tables."""

OLD_HEADINGS = {
    "TeamID": ("team", "id"),
    "TeamName": ("name",),
    "WTeamID": ("wteam",),
    "LTeamID": ("lteam",),
    "TeamNameSpelling": ("name_spelling",),
}
# Columns that some editions lack or leave blank, and what they then hold.
DEFAULTS: dict[str, dict[str, Any]] = {
    "games": {"NumOT": 0},
    "tourney_games": {"NumOT": 0, "WLoc": "N"},
    "slots": {"Season": EVERY_SEASON},
}
# The only edition that gives a season files of its own, such as tourney_seeds_2015.csv.
SEPARATE_SEASON = "2015"

_TABLE_BY_NAME = {plain(stem): name for name, table in TABLES.items() for stem in table.files}
_FILE_NAME = re.compile(
    rf"(?P<prefix>[mw]?)(?P<name>{'|'.join(_TABLE_BY_NAME)})(?P<year>\d{{4}})?(?P<through>thru.*)?"
)
_SAMPLE_ROW = re.compile(r"\b(?P<season>\d{4}|[A-Sa-s])_\d+_\d+ (?P<forecast>.*)")


class SampleStart(NamedTuple):
    """What the first lines of a sample submission show."""

    header: tuple[str, ...]
    season: int


@dataclass(frozen=True)
class _NamedFile:
    """A file that is named like one of Kaggle's tables, and the parts of its name."""

    file: File
    prefix: str
    name: str
    year: str
    through: str

    @property
    def table(self) -> str:
        return _TABLE_BY_NAME[self.name]

    @property
    def gender(self) -> Gender:
        return "women" if self.prefix == "w" else "men"

    @property
    def folder(self) -> PurePosixPath:
        return PurePosixPath(self.file.name).parent

    @property
    def has_todays_name(self) -> bool:
        return self.prefix != "" and self.file.basename == todays_name(self.table, self.prefix)


def table_files(files: Iterable[File]) -> TableFiles:
    """Pick out the files of Kaggle's tables."""
    tables, _ = sort_files(files)
    return tables


def sort_files(files: Iterable[File]) -> tuple[TableFiles, list[File]]:
    """The files of Kaggle's tables; and the other tables, among which are the samples."""
    sheets = [file for file in files if is_csv_or_workbook(file)]
    candidates = [named for file in sheets if (named := _parse_name(file))]
    kaggles = _without_users_files(candidates)
    taken = {named.file.name for named in kaggles}
    others = [file for file in sheets if file.name not in taken]

    copies = defaultdict(list)
    for named in kaggles:
        copies[named.gender, named.table, named.year].append(named)

    tables: TableFiles = {}
    for gender, table, year in sorted(copies):
        latest = _latest(copies[gender, table, year])
        tables.setdefault((gender, table), []).append(latest)
    for table in FOR_BOTH_GENDERS:
        if ("men", table) in tables:
            tables.setdefault(("women", table), tables["men", table])
    return tables, others


def todays_name(table: str, prefix: str) -> str:
    """The name of a table's file in the latest editions. `prefix` is m, w or nothing."""
    return f"{prefix.upper()}{TABLES[table].files[0]}.csv"


def is_csv_or_workbook(file: File) -> bool:
    """Judged by its name."""
    return file.name.lower().endswith((".csv", *WORKBOOKS))


def is_named_like_a_table(file: File) -> bool:
    """Whether some edition has a table of that name."""
    return _parse_name(file) is not None


def headings(table: str) -> tuple[Spellings, Spellings]:
    """The columns that a table's file must have, and all that it may, with their old headings."""
    every = {column: OLD_HEADINGS.get(column, ()) for column in TABLES[table].columns}
    optional = DEFAULTS.get(table, {})
    required = {column: old for column, old in every.items() if column not in optional}
    return required, every


def stage_of(file: File) -> int:
    """The stage of the competition that a file's path names, or else 1."""
    stages = re.findall(r"stage[ _-]?(\d)", file.name.lower())
    return int(stages[-1]) if stages else 1


def sample_start(file: File) -> SampleStart | None:
    """How a sample submission starts, or None if it is not one. Only its first lines are read."""
    headers = []
    seasons = []
    forecasts = set()
    for line in first_lines(file):
        cells = re.findall(r"[\w.]+", line)
        last_two = tuple(cells[-2:])
        if [cell.lower() for cell in last_two] == ["id", "pred"]:
            headers.append(last_two)
        if row := _SAMPLE_ROW.search(" ".join(cells)):
            seasons.append(row["season"])
            forecasts.add(row["forecast"])

    # Unlike somebody's submission, a sample has the same forecast in every row.
    if not headers or len(forecasts) != 1:
        return None
    return SampleStart(headers[0], min(map(season_of, seasons)))


def _parse_name(file: File) -> _NamedFile | None:
    stem, _, _ = file.basename.rpartition(".")
    match = _FILE_NAME.fullmatch(plain(stem))
    if match is None:
        return None
    return _NamedFile(file, **match.groupdict(default=""))


def _without_users_files(candidates: list[_NamedFile]) -> list[_NamedFile]:
    """Leave out the user's own files. A damaged table stays, so that reading it is an error."""
    copies = Counter((named.gender, named.table) for named in candidates)
    sound = []
    doubtful = []
    for named in candidates:
        # The usual case needs no reading.
        is_obvious = named.has_todays_name and copies[named.gender, named.table] == 1
        if is_obvious or _has_columns(named.file, named.table):
            sound.append(named)
        else:
            doubtful.append(named)
    damaged = [named for named in doubtful if _fills_a_gap(named, sound)]
    return sound + damaged


def _has_columns(file: File, table: str) -> bool:
    required, every = headings(table)
    first_line = "".join(first_lines(file)[:1])
    found = {plain(heading) for heading in first_line.split(",")}
    accepted = [{plain(name) for name in (column, *old)} for column, old in required.items()]
    if all(found & names for names in accepted):
        return True

    # A spreadsheet may have saved it, with a title or another separator.
    unrecorded = replace(file, disk=None)  # or an entry would keep it, as a file that the run used
    try:
        with gathering(quietly=True):
            read_sheets(unrecorded, required, every)
    except MmkitError:
        return False
    return True


def _fills_a_gap(named: _NamedFile, sound: list[_NamedFile]) -> bool:
    """Whether a file stands among tables that are named in its style, and that lack its table."""
    if named.year not in ("", SEPARATE_SEASON):
        return False

    neighbours = [other for other in sound if other.folder == named.folder]
    if named.table not in FOR_BOTH_GENDERS:  # those have no prefix in any edition
        neighbours = [other for other in neighbours if other.table not in FOR_BOTH_GENDERS]
        neighbours = [other for other in neighbours if other.prefix == named.prefix]
    present = {(other.table, other.year, other.through) for other in neighbours}
    return bool(present) and (named.table, named.year, named.through) not in present


def _latest(copies: list[_NamedFile]) -> File:
    """The later stage's copy of a table. Copies that differ otherwise come from two editions."""
    latest = max(copies, key=lambda copy: (stage_of(copy.file), copy.file.size))
    for other in copies:
        if other is latest or _supersedes(latest, other):
            continue
        if other.file.fingerprint != latest.file.fingerprint:
            raise MmkitError(
                f"The data mixes two editions or releases: {other.file.name} and "
                f"{latest.file.name} are different copies of one table. Keep one, or name the one "
                "you want with --data."
            )
    return latest.file


def _supersedes(latest: _NamedFile, other: _NamedFile) -> bool:
    if (latest.prefix, latest.name) != (other.prefix, other.name):
        return False
    may_come_twice = latest.table in (*FOR_BOTH_GENDERS, "ordinals")
    return may_come_twice or stage_of(other.file) < stage_of(latest.file)
