"""Every edition of Kaggle's download, described as data: its file names, headings and IDs."""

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

OLD_HEADINGS = {
    "TeamID": ("team", "id"),
    "TeamName": ("name",),
    "WTeamID": ("wteam",),
    "LTeamID": ("lteam",),
}
OLD_HEADINGS["TeamNameSpelling"] = ("name_spelling",)
# Columns that some editions lack or leave blank, and what they then hold.
DEFAULTS: dict[str, dict[str, Any]] = {
    "games": {"NumOT": 0},
    "tourney_games": {"NumOT": 0, "WLoc": "N"},
    "slots": {"Season": EVERY_SEASON},
}

# The only edition that gives a season files of its own, such as tourney_seeds_2015.csv.
SEPARATE_SEASON = "2015"

_STEMS = {plain(stem): name for name, table in TABLES.items() for stem in table.files}
_FILE_NAME = re.compile(
    rf"(?P<stem>(?P<prefix>[mw]?)(?P<table>{'|'.join(_STEMS)}))(?P<part>\d{{4}})?(?P<through>thru.*)?"
)


@dataclass(frozen=True)
class _Named:
    """A file whose name is like that of one of Kaggle's tables, and what the name says."""

    file: File
    table: str
    stem: str
    prefix: str
    part: str
    through: str

    @property
    def gender(self) -> Gender:
        return "women" if self.prefix == "w" else "men"

    @property
    def folder(self) -> PurePosixPath:
        return PurePosixPath(self.file.name).parent

    @property
    def has_todays_name(self) -> bool:
        name = f"{self.prefix.upper()}{TABLES[self.table].files[0]}.csv"
        return self.prefix != "" and self.file.basename == name


def headings(table: str) -> tuple[Spellings, Spellings]:
    """The columns that a table's file must have, and all that it may have, with their old headings."""
    every = {column: OLD_HEADINGS.get(column, ()) for column in TABLES[table].columns}
    optional = DEFAULTS.get(table, {})
    required = {column: old for column, old in every.items() if column not in optional}
    return required, every


def is_named_like_a_table(file: File) -> bool:
    return _named(file) is not None


def stage_of(file: File) -> int:
    stages = re.findall(r"stage[ _-]?(\d)", file.name.lower())
    return int(stages[-1]) if stages else 1


def sort_files(files: Iterable[File]) -> tuple[dict[tuple[Gender, str], list[File]], list[File]]:
    """The files that make up each gender's tables, and the other tables, among which are the samples."""
    sheets = [file for file in files if file.name.lower().endswith((".csv", *WORKBOOKS))]
    kaggles = _kaggles([named for file in sheets if (named := _named(file))])
    taken = {named.file.name for named in kaggles}
    others = [file for file in sheets if file.name not in taken]

    copies: dict[tuple[Gender, str, str], list[tuple[str, File]]] = defaultdict(list)
    for named in kaggles:
        copies[named.gender, named.table, named.part].append((named.stem, named.file))
    tables: dict[tuple[Gender, str], list[File]] = defaultdict(list)
    for (gender, table, _), rivals in sorted(copies.items()):
        tables[gender, table].append(_latest(table, rivals))
    for table in FOR_BOTH_GENDERS:
        if ("men", table) in tables:
            tables.setdefault(("women", table), tables["men", table])
    return dict(tables), others


def _named(file: File) -> _Named | None:
    match = _FILE_NAME.fullmatch(plain(file.basename.rpartition(".")[0]))
    if match is None:
        return None
    parts = match.groupdict(default="")
    return _Named(file, _STEMS[parts.pop("table")], **parts)


def _kaggles(candidates: list[_Named]) -> list[_Named]:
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
    top = "".join(first_lines(file)[:1])
    found = {plain(heading) for heading in top.split(",")}
    if all(found.intersection(map(plain, [column, *old])) for column, old in required.items()):
        return True
    # A spreadsheet may have saved it, with a title or another separator.
    glimpsed = replace(file, disk=None)  # or an entry would keep it, as a file that the run used
    try:
        with gathering(quietly=True):
            read_sheets(glimpsed, required, every)
    except MmkitError:
        return False
    return True


def _fills_a_gap(named: _Named, sound: list[_Named]) -> bool:
    """Whether a file stands among tables that are named in its style, and that lack its table."""
    if named.part not in ("", SEPARATE_SEASON):
        return False
    neighbours = [other for other in sound if other.folder == named.folder]
    if named.table not in FOR_BOTH_GENDERS:  # those have no prefix in any edition
        neighbours = [
            other
            for other in neighbours
            if other.prefix == named.prefix and other.table not in FOR_BOTH_GENDERS
        ]
    present = {(other.table, other.part, other.through) for other in neighbours}
    return bool(present) and (named.table, named.part, named.through) not in present


def _latest(table: str, rivals: list[tuple[str, File]]) -> File:
    """The later stage's copy of a table. Copies that differ in any other way come from two editions."""
    stem, latest = max(rivals, key=lambda rival: (stage_of(rival[1]), rival[1].size))
    for other_stem, other in rivals:
        superseded = other_stem == stem and (
            stage_of(other) < stage_of(latest) or table in (*FOR_BOTH_GENDERS, "ordinals")
        )
        if other is not latest and not superseded and other.fingerprint != latest.fingerprint:
            raise MmkitError(
                f"The data mixes two editions or releases: {other.name} and {latest.name} are different "
                "copies of one table. Keep one, or name the one you want with --data."
            )
    return latest


_ROW = re.compile(r"\b(\d{4}|[A-Sa-s])_\d+_\d+ (.*)")


class SampleStart(NamedTuple):
    header: tuple[str, ...]
    season: int


def sample_start(file: File) -> SampleStart | None:
    """How a sample starts, or None if the file is no sample. Only its first lines are read."""
    lines = [re.findall(r"[\w.]+", line) for line in first_lines(file)]
    endings = [cells[-2:] for cells in lines]
    headers = [cells for cells in endings if [cell.lower() for cell in cells] == ["id", "pred"]]
    rows = [row for cells in lines if (row := _ROW.search(" ".join(cells)))]
    forecasts = {row[2] for row in rows}
    if not headers or len(forecasts) != 1:
        return None
    first_season = min(season_of(row[1]) for row in rows)
    return SampleStart(tuple(headers[0]), first_season)
