"""Read outside ratings as they were downloaded, and write them."""

from __future__ import annotations

import glob
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from mmkit import storage
from mmkit.data.conventions import Gender, OneOrMore, is_woman, listed
from mmkit.data.dataset import Dataset
from mmkit.data.league import League
from mmkit.data.snapshot import Snapshot
from mmkit.errors import MmkitError, some, unknown
from mmkit.notes import notice
from mmkit.tables.files import File, TableSource, split_columns, table_file
from mmkit.tables.headers import UNNAMED, plain
from mmkit.tables.names import MAX_UNMATCHED, TeamNames
from mmkit.tables.reader import read_sheets
from mmkit.tables.scope import SCOPE_COLUMNS, genders_of, seasons_of
from mmkit.tables.sheet import Sheet

KEY = ["Season", "TeamID"]


@dataclass(frozen=True)
class Ratings:
    """`numbers` and `text` are indexed by Season and TeamID. Text, such as "32-4", serves only as evidence."""

    name: str
    numbers: pd.DataFrame
    text: pd.DataFrame
    rows: pd.DataFrame
    """Season, TeamID, Name and Repaired of every row given. TeamID is NA if the name matches no team."""
    names: TeamNames
    others: int = 0
    """How many more rows the files have, about the other gender."""

    @property
    def table(self) -> pd.DataFrame:
        return self.numbers.reset_index()

    @property
    def seasons(self) -> list[int]:
        return sorted(self.numbers.index.unique("Season").tolist())

    @property
    def repaired(self) -> list[int]:
        """The seasons that `decontaminate` has repaired."""
        return sorted(set(self.rows.Season[self.rows.Repaired].tolist()))

    @property
    def unmatched(self) -> pd.DataFrame:
        return self.rows[self.rows.TeamID.isna()]

    @property
    def filled(self) -> list[str]:
        """The columns that hold any number."""
        return list(self.numbers.columns[self.numbers.notna().any()])

    def of(self, season: int) -> tuple[pd.DataFrame, pd.DataFrame]:
        """One season's numbers and text by TeamID, without empty columns."""
        own = self.during([season])
        numbers, text = (
            part.droplevel("Season").dropna(axis=1, how="all") for part in (own.numbers, own.text)
        )
        return numbers, text

    def during(self, seasons: Iterable[int]) -> Ratings:
        kept = list(seasons)
        within = self.numbers.index.get_level_values("Season").isin(kept)
        rows = self.rows[self.rows.Season.isin(kept)]
        return replace(self, numbers=self.numbers[within], text=self.text[within], rows=rows)

    def columns(self, wanted: Iterable[str]) -> list[str]:
        """The table's own spelling of each wanted column."""
        own = {
            name.casefold(): name for name in [*self.text, *self.numbers] if isinstance(name, str)
        }
        for name in wanted:
            if name.strip().casefold() not in own:
                raise unknown(f"column of {self.name}:", name, own.values())
        return list(dict.fromkeys(own[name.strip().casefold()] for name in wanted))

    def only(self, wanted: Sequence[str]) -> Ratings:
        """Only these columns; all of them if none is named."""
        if not (kept := self.columns(wanted)):
            return self
        return replace(self, numbers=self.numbers.filter(kept), text=self.text.filter(kept))

    def note_left_out(self) -> None:
        if self.others:
            gender = self.names.gender
            notice(
                f"{self.name}: the {gender}'s ratings leave out {self.others:,} rows of the other gender."
            )
        if strangers := some(self.unmatched["Name"].unique(), MAX_UNMATCHED):
            notice(f"{self.name}: left out names that match no team: {strangers}.")
        if words := some(self.text, 20):
            notice(
                f"{self.name}: these columns hold text, which can be evidence but no model's input: {words}."
            )

    def require_fields(self, league: League, seasons: Sequence[int]) -> None:
        """Every tournament team of these seasons needs a row. The error names all faults, in any season."""
        seeds = league.table("seeds")
        lost = seeds[
            seeds.Season.isin(self.seasons) & ~seeds.set_index(KEY).index.isin(self.numbers.index)
        ]
        if not lost.Season.isin(seasons).any():
            return
        teams = (f"{league.names[team]} ({season})" for season, team in lost[KEY].to_numpy())
        remedy: object = "Add the rows, or check that the season and gender are right."
        if self.unmatched.Season.isin(lost.Season).any():
            remedy = self.names.unmatched(self.name, self.rows["Name"], self.rows.Season)
        cause = (
            f"{self.name} has no row for {some(teams, 12)}, of the {league.gender}'s tournament."
        )
        raise MmkitError(f"{cause}\n{remedy}")


MARK = "RepairedByMmkit"


def repaired_rows(file: File, sheet: Sheet, seasons: pd.Series[int]) -> pd.Series[bool]:
    """The rows that bear the mark, or whose season is in the note that version 0.1 kept of the file."""
    note = storage.STATE / "repaired" / f"{replace(file, columns='').fingerprint}.txt"
    noted = re.findall(r"\d+", note.read_text()) if note.exists() else []
    repaired = seasons.astype(str).isin(noted)
    if MARK in sheet.cells:
        # A spreadsheet saves False in its user's language: FALSCH, FAUX, FALSO.
        repaired |= ~sheet.empty(MARK) & ~sheet.text(MARK).str.lower().str.startswith(
            ("f", "no", "0")
        )
    return repaired


MAX_RATINGS = 200_000  # rows; every Division I team since 1985 makes 14,000
MAX_LABELS = (
    10  # a column of so few values, with a word among them, holds labels: 64, 32, ..., Champion
)

_TEAM = {"Team": ("TeamName", "School", "SchoolName", "College", "Name", "TeamID")}
_ABOUT = SCOPE_COLUMNS | {"TeamID": (), MARK: ()}
_NUMBER = r"[-+\u2212]?[\d.,'\s]*\d[.,]?(?:[eE][-+]?\d+)?\s*[%-]?|\(\d*[.,]\d+\)"  # or an accountant's (2.5)
_FORMULA = ("=", "+", "-", "@")


def read_outside(
    files: OneOrMore[TableSource],
    source: League | Snapshot,
    season: int | None = None,
    aliases: TableSource | None = None,
    columns: OneOrMore[str] = (),
) -> Ratings:
    """Read one gender's ratings, without auditing them.

    Parameters
    ----------
    files : path, pattern or DataFrame, or a list of them
        Together they make one table.
    source : League or Snapshot
        Whose teams the rows are about. Rows whose `Gender` or team ID is the other's are left out.
    season : int, optional
        The one season to read, or that of a file that does not say.
    aliases : path or DataFrame, optional
        Your own names for teams.
    columns : str or list of str, optional
        The columns that will be used. A bad cell in any other is then no error.

    Returns
    -------
    Ratings
        Its `table` has Season, TeamID and the columns of numbers.
    """
    opened = [table_file(file) for file in expand_patterns(listed(files))]
    title = some((file.basename for file in opened), 3)
    names = TeamNames(source, aliases)
    sheets = [(file, sheet) for file in opened for sheet in _sheets(file)]
    if sum(len(sheet.cells) for _, sheet in sheets) > MAX_RATINGS:
        raise MmkitError(f"{title} has more than the limit of {MAX_RATINGS:,} rows of ratings.")
    spelling: dict[str, str] = {}
    parts = []
    others = 0
    mixed = _mixed_workbooks(sheets, source)
    for file, whole in sheets:
        teams = _team_column(whole, [source])
        sheet = _about_teams(whole, teams, season)
        if file.name in mixed:  # only the sheets' names tell its genders apart
            genders = genders_of(sheet, teams, default=source.gender)
        else:
            genders = genders_of(sheet, teams, source.gender)
        others += int((genders != source.gender).sum())
        own = replace(sheet, cells=sheet.cells[genders == source.gender])
        rows = _rows(file, own, teams, names, season)
        parts.append((rows, *_columns(own, listed(columns), spelling)))
    rows, numbers, text = (pd.concat(part, ignore_index=True) for part in zip(*parts, strict=True))
    known = rows.TeamID.notna()
    if not known.any():
        found = (
            f"Its first names are {some(rows.Name, 3)}."
            if len(rows)
            else "Check the gender and season."
        )
        raise MmkitError(
            f"{title} has no rows for {names.gender}'s teams in {season or 'the data'}. {found}"
        )
    if numbers.columns.empty:
        raise MmkitError(f"{title} has no column of numbers with a heading.")
    repeats = rows[known & rows.duplicated(KEY, keep=False)].sort_values(KEY, kind="stable")
    if len(repeats):
        first, second = repeats.iloc[0], repeats.iloc[1]
        raise MmkitError(
            f"{names.names[first.TeamID]} has two rows for {first.Season}: '{first.Name}' ({first.Place}) and "
            f"'{second.Name}' ({second.Place}). Delete one, or give it an alias if it is another team."
        )
    index = pd.MultiIndex.from_frame(rows.loc[known, KEY].astype("int64"))
    numbers, text = (part[known].set_axis(index).sort_index() for part in (numbers, text))
    return Ratings(title, numbers, text, rows, names, others)


def stated_genders(source: TableSource, data: Dataset, season: int | None) -> set[Gender]:
    """The genders that a file's rows, its sheets' names or its own name say that it is about."""
    leagues = list(data.leagues.values())
    stated: set[Gender] = set()
    for sheet in _sheets(table_file(source)):
        teams = _team_column(sheet, leagues)
        stated |= _stated(_about_teams(sheet, teams, season), teams)
    return stated


def _stated(sheet: Sheet, teams: str) -> set[Gender]:
    """A row states its gender if no default can change it."""
    if_men = genders_of(sheet, teams, default="men")
    if_women = genders_of(sheet, teams, default="women")
    return set(if_men[if_men == if_women])


def _mixed_workbooks(sheets: Sequence[tuple[File, Sheet]], source: League | Snapshot) -> set[str]:
    """The names of the workbooks that have sheets of both genders."""
    stated: dict[str, set[Gender]] = {}
    for file, sheet in sheets:
        if sheet.tab and "Gender" not in sheet.cells:
            stated.setdefault(file.name, set()).update(
                _stated(sheet, _team_column(sheet, [source]))
            )
    return {name for name, genders in stated.items() if len(genders) > 1}


def write_outside(table: pd.DataFrame, path: str | Path) -> Path:
    """A CSV whose headings, which come from users' files, a spreadsheet will not run as formulas."""
    headings = [f"'{name}" if name.startswith(_FORMULA) else name for name in table.columns]
    text = table.to_csv(index=False, header=headings, float_format="%.10g", lineterminator="\n")
    return storage.publish(Path(path).parent, {Path(path).name: text}) / Path(path).name


def expand_patterns(sources: Iterable[TableSource]) -> list[TableSource]:
    """A path may be a pattern, such as `ratings/*.csv`."""
    files: dict[object, TableSource] = {}
    for source in sources:
        if not isinstance(source, str | Path):
            files[id(source)] = source
            continue
        path, columns = split_columns(source)
        matches = [] if path.exists() else sorted(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
        for match in [match for match in matches if not match.name.startswith("~$")] or [path]:
            files[match] = f"{match}{columns}"
    if not files:
        raise MmkitError("Name at least one file of ratings.")
    return list(files.values())


def _sheets(file: File) -> list[Sheet]:
    return [_realigned(sheet) for sheet in read_sheets(file, _TEAM, _ABOUT)]


def _realigned(sheet: Sheet) -> Sheet:
    """Account for cells beyond the header, which may mean that every column is under the wrong name."""
    headings = [str(name) for name in sheet.cells]
    named = [name for name in headings if not name.startswith(UNNAMED)]
    if sheet.separator and sheet.header.written and headings[: len(named)] == named != headings:
        # Torvik's older files quote two headings as one.
        split = [part.strip() for name in named for part in name.split(sheet.separator)]
        if len(set(split)) == len(split) == len(headings):
            return replace(sheet, cells=sheet.cells.set_axis(split, axis=1))
        sheet.refuse_overflow()
    return replace(sheet, cells=sheet.cells[named])


def _about_teams(sheet: Sheet, teams: str, season: int | None) -> Sheet:
    """The rows that name a team; if `season` is given, that season's."""
    sheet.refuse_errors(teams)
    sheet = sheet.leave_out(sheet.text(teams) == "", "no team is named")
    if season is None:
        return sheet
    return replace(sheet, cells=sheet.cells[_seasons(sheet, season) == season])


def _seasons(sheet: Sheet, season: int | None) -> pd.Series[int]:
    undated = replace(sheet, cells=sheet.cells.drop(columns="Date", errors="ignore"))
    return seasons_of(undated, season)


def _rows(
    file: File, sheet: Sheet, teams: str, names: TeamNames, season: int | None
) -> pd.DataFrame:
    """Who and when each row is about."""
    seasons = _seasons(sheet, season)
    seeds = next((sheet.text(name) for name in sheet.cells.columns if _is_seed(name)), None)
    rows = pd.DataFrame({"Season": seasons, "Name": sheet.text(teams)})
    rows["Repaired"] = repaired_rows(file, sheet, seasons)
    rows["Place"] = [f"{sheet.name}, row {row}" for row in rows.index]
    rows["TeamID"] = names.match(rows["Name"], seasons, seeds)
    return rows


def _columns(
    sheet: Sheet, used: Sequence[str], spelling: dict[str, str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The numbers and the text. `spelling` gathers the first way that each heading was written."""
    numbers, text = {}, {}
    for column in sheet.cells.dropna(axis=1, how="all").columns.drop(
        [*_TEAM, *_ABOUT], errors="ignore"
    ):
        heading = column[1:] if column[0] == "'" and column[1:].startswith(_FORMULA) else column
        heading = spelling.setdefault(heading.casefold(), heading)
        try:
            values = _numbers(sheet, column)
        except MmkitError:
            if not used or heading.casefold() in (name.strip().casefold() for name in used):
                raise
            values = None
        if values is None:
            text[heading] = sheet.text(column)
        else:
            numbers[heading] = values
    return pd.DataFrame(numbers, sheet.cells.index), pd.DataFrame(text, sheet.cells.index)


def _numbers(sheet: Sheet, column: str) -> pd.Series[Any] | None:
    """None for text. A stray word among numbers is an error, lest it hide the column."""
    if sheet.cells[column].dtype.kind not in "iuf":
        cells = sheet.text(column)
        if _is_seed(column):  # 16a and 11* are play-in seeds
            cells = cells.str.replace(r"(?<=\d)[ab*]+$", "", regex=True)
            sheet = replace(sheet, cells=sheet.cells.assign(**{column: cells}))
        cells = cells[~sheet.empty(column) & ~sheet.errors(column)]
        if cells.str.lower().isin(["true", "false"]).all() and not sheet.errors(column).any():
            return (cells.str.lower() == "true").astype(float)
        words = ~cells.str.fullmatch(_NUMBER)
        if words.any() and (words.mean() >= 0.2 or cells.nunique() <= MAX_LABELS < len(cells) / 3):
            return None
    return sheet.numbers(column, required=False)


def _is_seed(heading: str) -> bool:
    return plain(heading).endswith("seed")


def _team_column(sheet: Sheet, leagues: Sequence[League | Snapshot]) -> str:
    """TeamID, if it holds Kaggle's. Other sites have one too, with numbers of their own."""
    if "TeamID" not in sheet.cells:
        return "Team"
    ids = pd.to_numeric(sheet.cells.TeamID, errors="coerce")
    return "TeamID" if any(_are_kaggles(ids, league) for league in leagues) else "Team"


def _are_kaggles(ids: pd.Series[float], league: League | Snapshot) -> bool:
    known = league.table("teams").TeamID
    own = ids[is_woman(ids) == (league.gender == "women")]
    if len(own):
        return bool(own.isin(known).mean() > 0.9)
    # Kaggle's IDs for men and women differ in their leading digit alone.
    return bool((ids % 1000).isin(known % 1000).all())
