"""Reading ratings as they were downloaded, and writing them."""

import glob
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from mmkit import storage
from mmkit.arguments import OneOrMore, listed
from mmkit.data.dataset import Dataset
from mmkit.data.league import League
from mmkit.data.snapshot import Snapshot
from mmkit.data.teams import Gender, is_woman
from mmkit.errors import MmkitError, some
from mmkit.files.cells import Sheet
from mmkit.files.headers import UNNAMED, plain
from mmkit.files.locations import File, TableSource, split_columns, table_file
from mmkit.files.names import TeamNames
from mmkit.files.scope import SCOPE_COLUMNS, genders_of, seasons_of
from mmkit.files.sheets import read_sheets
from mmkit.outside.ratings import KEY, Ratings
from mmkit.outside.repaired import MARK, repaired_rows

MAX_RATINGS = 200_000  # rows; every Division I team since 1985 makes 14,000
MAX_LABELS = 10  # a column of so few values, with a word among them, holds labels: 64, 32, ..., Champion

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
        found = f"Its first names are {some(rows.Name, 3)}." if len(rows) else "Check the gender and season."
        raise MmkitError(f"{title} has no rows for {names.gender}'s teams in {season or 'the data'}. {found}")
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
            stated.setdefault(file.name, set()).update(_stated(sheet, _team_column(sheet, [source])))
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


def _seasons(sheet: Sheet, season: int | None) -> "pd.Series[int]":
    undated = replace(sheet, cells=sheet.cells.drop(columns="Date", errors="ignore"))
    return seasons_of(undated, season)


def _rows(file: File, sheet: Sheet, teams: str, names: TeamNames, season: int | None) -> pd.DataFrame:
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
    for column in sheet.cells.dropna(axis=1, how="all").columns.drop([*_TEAM, *_ABOUT], errors="ignore"):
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


def _numbers(sheet: Sheet, column: str) -> "pd.Series[Any] | None":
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


def _are_kaggles(ids: "pd.Series[float]", league: League | Snapshot) -> bool:
    known = league.table("teams").TeamID
    own = ids[is_woman(ids) == (league.gender == "women")]
    if len(own):
        return bool(own.isin(known).mean() > 0.9)
    # Kaggle's IDs for men and women differ in their leading digit alone.
    return bool((ids % 1000).isin(known % 1000).all())
