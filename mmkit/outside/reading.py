"""Read outside ratings as they were downloaded, and write them."""

from __future__ import annotations

import glob
import re
from collections import defaultdict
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
from mmkit.tables.reader import SCOPE_COLUMNS, genders_of, read_sheets, seasons_of
from mmkit.tables.sheet import Sheet

KEY = ["Season", "TeamID"]
REPAIRED_COLUMN = "RepairedByMmkit"  # true in the rows of the seasons that were repaired
MAX_RATINGS = 200_000  # rows; every Division I team since 1985 makes 14,000

# The columns that say who and when a row is about, with their other headings. The rest are ratings.
TEAM_COLUMN = {"Team": ("TeamName", "School", "SchoolName", "College", "Name", "TeamID")}
OTHER_KEY_COLUMNS = SCOPE_COLUMNS | {"TeamID": (), REPAIRED_COLUMN: ()}
KAGGLE_ID_SHARE = 0.9  # of a column's IDs, which must be Kaggle's for it to name the teams

# What may be meant as a number, even if it is then refused, as an accountant's (2.5) is.
LIKE_A_NUMBER = r"[-+\u2212]?[\d.,'\s]*\d[.,]?(?:[eE][-+]?\d+)?\s*[%-]?|\(\d*[.,]\d+\)"
WORDS_IN_TEXT = 0.2  # of its cells, at least
MAX_LABELS = 10  # so few values, with a word among them, are labels: 64, 32, ..., Champion
FORMULA_STARTS = ("=", "+", "-", "@")


@dataclass(frozen=True)
class Ratings:
    """One gender's outside table. `read_outside` returns it.

    Attributes
    ----------
    name : str
        The files' names, for messages.
    numbers : DataFrame
        The columns of numbers, indexed by Season and TeamID. `table` has those two as columns.
    text : DataFrame
        The other columns, with the same index. Text, such as "32-4", serves only as evidence.
    rows : DataFrame
        Season, Name, Repaired, Place and TeamID of every row that was given. TeamID is NA if the
        name matches no team.
    names : TeamNames
        What matched the names.
    others : int
        How many more rows the files have, about the other gender.
    """

    name: str
    numbers: pd.DataFrame
    text: pd.DataFrame
    rows: pd.DataFrame
    names: TeamNames
    others: int = 0

    @property
    def gender(self) -> Gender:
        """Whose ratings they are."""
        return self.names.gender

    @property
    def table(self) -> pd.DataFrame:
        """Season, TeamID and the columns of numbers."""
        return self.numbers.reset_index()

    @property
    def seasons(self) -> list[int]:
        """Those that have a row, in order."""
        return sorted(self.numbers.index.unique("Season").tolist())

    @property
    def repaired(self) -> list[int]:
        """The seasons that `decontaminate` has repaired."""
        return sorted(set(self.rows.Season[self.rows.Repaired].tolist()))

    @property
    def unmatched(self) -> pd.DataFrame:
        """The `rows` whose name matches no team."""
        return self.rows[self.rows.TeamID.isna()]

    @property
    def filled(self) -> list[str]:
        """The columns that hold any number."""
        return list(self.numbers.columns[self.numbers.notna().any()])

    def in_season(self, season: int) -> tuple[pd.DataFrame, pd.DataFrame]:
        """One season's numbers and text by TeamID, without empty columns."""
        own = self.during([season])
        numbers = own.numbers.droplevel("Season").dropna(axis=1, how="all")
        text = own.text.droplevel("Season").dropna(axis=1, how="all")
        return numbers, text

    def during(self, seasons: Iterable[int]) -> Ratings:
        """Only these seasons."""
        kept = list(seasons)
        within = self.numbers.index.get_level_values("Season").isin(kept)
        rows = self.rows[self.rows.Season.isin(kept)]
        return replace(self, numbers=self.numbers[within], text=self.text[within], rows=rows)

    def columns(self, wanted: Iterable[str]) -> list[str]:
        """The table's own spelling of each wanted column."""
        spellings = {_folded(str(name)): str(name) for name in [*self.text, *self.numbers]}
        found = []
        for name in wanted:
            if _folded(name) not in spellings:
                raise unknown(f"column of {self.name}:", name, spellings.values())
            found.append(spellings[_folded(name)])
        return list(dict.fromkeys(found))

    def only(self, wanted: Sequence[str]) -> Ratings:
        """Only these columns, or all of them if none is named."""
        if not wanted:
            return self
        kept = self.columns(wanted)
        return replace(self, numbers=self.numbers.filter(kept), text=self.text.filter(kept))

    def note_left_out(self) -> None:
        """Give notice of the rows and columns that no model will see."""
        if self.others:
            notice(
                f"{self.name}: the {self.gender}'s ratings leave out {self.others:,} rows of the "
                "other gender."
            )
        if strangers := some(self.unmatched["Name"].unique(), MAX_UNMATCHED):
            notice(f"{self.name}: left out names that match no team: {strangers}.")
        if headings := some(self.text, 20):
            notice(
                f"{self.name}: these columns hold text, which can be evidence but no model's "
                f"input: {headings}.",
                routine=True,
            )

    def require_numbers(self, columns: Iterable[str]) -> None:
        """Refuse any of these columns that holds text."""
        for column in columns:
            if column not in self.numbers:
                raise MmkitError(f"{self.name}: the column {column} holds text, not numbers.")

    def require_fields(self, league: League, seasons: Sequence[int]) -> None:
        """Every tournament team of these seasons needs a row. The error names all seasons' gaps."""
        seeds = league.table("seeds")
        has_a_row = seeds.set_index(KEY).index.isin(self.numbers.index)
        missing = seeds[seeds.Season.isin(self.seasons) & ~has_a_row]
        if not missing.Season.isin(seasons).any():
            return

        teams = [f"{league.names[team]} ({season})" for season, team in missing[KEY].to_numpy()]
        remedy = "Add the rows, or check that the season and gender are right."
        if self.unmatched.Season.isin(missing.Season).any():
            remedy = str(self.names.unmatched(self.name, self.rows["Name"], self.rows.Season))
        raise MmkitError(
            f"{self.name} has no row for {some(teams, 12)}, of the {league.gender}'s tournament.\n"
            f"{remedy}"
        )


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

    Examples
    --------
    >>> import pandas as pd
    >>> given = pd.DataFrame({"School": ["Alderbrook"], "Power": [12.5]})
    >>> mmkit.read_outside(given, mmkit.simulate()["men"], season=2016).table
       Season  TeamID  Power
    0    2016   50001   12.5
    """
    opened = [table_file(file) for file in expand_patterns(listed(files))]
    title = some((file.basename for file in opened), 3)
    names = TeamNames(source, aliases)
    sheets = [(file, sheet) for file in opened for sheet in _sheets(file)]
    if sum(len(sheet.cells) for _, sheet in sheets) > MAX_RATINGS:
        raise MmkitError(f"{title} has more than the limit of {MAX_RATINGS:,} rows of ratings.")

    used = {_folded(name) for name in listed(columns)}
    mixed_workbooks = _mixed_workbooks(sheets, source)
    spellings: dict[str, str] = {}
    rows = []
    numbers = []
    text = []
    others = 0
    for file, sheet in sheets:
        teams = _team_column(sheet, [source])
        sheet = _about_teams(sheet, teams, season)
        if file.name in mixed_workbooks:  # only the sheets' names tell its genders apart
            genders = genders_of(sheet, teams, default=source.gender)
        else:
            genders = genders_of(sheet, teams, source.gender)
        others += int((genders != source.gender).sum())
        sheet = replace(sheet, cells=sheet.cells[genders == source.gender])

        rows.append(_rows(file, sheet, teams, names, season))
        own_numbers, own_text = _numbers_and_text(sheet, used, spellings)
        numbers.append(own_numbers)
        text.append(own_text)

    given = Ratings(title, _stacked(numbers), _stacked(text), _stacked(rows), names, others)
    _refuse_an_unusable_table(given, season)
    return _by_season_and_team(given)


def stated_genders(source: TableSource, data: Dataset, season: int | None) -> set[Gender]:
    """The genders that a file's rows, its sheets' names or its own name say that it is about."""
    leagues = list(data.leagues.values())
    stated: set[Gender] = set()
    for sheet in _sheets(table_file(source)):
        teams = _team_column(sheet, leagues)
        stated |= _stated_in(_about_teams(sheet, teams, season), teams)
    return stated


def expand_patterns(sources: Iterable[TableSource]) -> list[TableSource]:
    """Each table once, with the files that match in place of a pattern like `ratings/*.csv`."""
    files: dict[object, TableSource] = {}
    for source in sources:
        if isinstance(source, str | Path):
            pattern, columns = split_columns(source)
            for path in _matches(pattern):
                files[path] = f"{path}{columns}"
        else:
            files[id(source)] = source
    if not files:
        raise MmkitError("Name at least one file of ratings.")
    return list(files.values())


def write_outside(table: pd.DataFrame, path: Path) -> Path:
    """Write a CSV whose headings, which are users', a spreadsheet will not run as formulas."""
    headings = [f"'{name}" if name.startswith(FORMULA_STARTS) else name for name in table.columns]
    text = table.to_csv(index=False, header=headings, float_format="%.10g", lineterminator="\n")
    return storage.publish(path.parent, {path.name: text}) / path.name


def _matches(pattern: Path) -> list[Path]:
    """The path itself if nothing matches, so that it is reported as missing."""
    if pattern.exists():
        return [pattern]
    paths = sorted(map(Path, glob.glob(str(pattern), recursive=True)))  # noqa: PTH207
    # Excel keeps a lock file beside a workbook that is open.
    return [path for path in paths if not path.name.startswith("~$")] or [pattern]


def _sheets(file: File) -> list[Sheet]:
    return [_realigned(sheet) for sheet in read_sheets(file, TEAM_COLUMN, OTHER_KEY_COLUMNS)]


def _realigned(sheet: Sheet) -> Sheet:
    """Account for cells beyond the header, which may put every column under the wrong name."""
    headings = [str(name) for name in sheet.cells]
    named = [name for name in headings if not name.startswith(UNNAMED)]
    overflows = len(named) < len(headings) and headings[: len(named)] == named
    if overflows and sheet.separator and sheet.header.written:
        # Torvik's older files quote two headings as one.
        split = [part.strip() for name in named for part in name.split(sheet.separator)]
        if len(set(split)) == len(split) == len(headings):
            return replace(sheet, cells=sheet.cells.set_axis(split, axis=1))
        sheet.refuse_overflow()
    return replace(sheet, cells=sheet.cells[named])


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
        return bool(own.isin(known).mean() > KAGGLE_ID_SHARE)
    # Kaggle's IDs for men and women differ in their leading digit alone.
    return bool((ids % 1000).isin(known % 1000).all())


def _about_teams(sheet: Sheet, teams: str, season: int | None) -> Sheet:
    """The rows that name a team. If `season` is given, only that season's."""
    sheet.refuse_errors(teams)
    sheet = sheet.leave_out(sheet.text(teams) == "", "no team is named")
    if season is None:
        return sheet
    return replace(sheet, cells=sheet.cells[_seasons(sheet, season) == season])


def _seasons(sheet: Sheet, season: int | None) -> pd.Series[int]:
    """Each row's season. A date beside ratings may be that of the download, so it has no say."""
    undated = replace(sheet, cells=sheet.cells.drop(columns="Date", errors="ignore"))
    return seasons_of(undated, season)


def _stated_in(sheet: Sheet, teams: str) -> set[Gender]:
    """A row states its gender if no default can change it."""
    if_men = genders_of(sheet, teams, default="men")
    if_women = genders_of(sheet, teams, default="women")
    return set(if_men[if_men == if_women])


def _mixed_workbooks(sheets: Sequence[tuple[File, Sheet]], source: League | Snapshot) -> set[str]:
    """The names of the workbooks that have sheets of both genders."""
    stated: dict[str, set[Gender]] = defaultdict(set)
    for file, sheet in sheets:
        if sheet.tab and "Gender" not in sheet.cells:
            stated[file.name] |= _stated_in(sheet, _team_column(sheet, [source]))
    return {name for name, genders in stated.items() if len(genders) > 1}


def _rows(
    file: File, sheet: Sheet, teams: str, names: TeamNames, season: int | None
) -> pd.DataFrame:
    """Who and when each row is about."""
    seasons = _seasons(sheet, season)
    seed_columns = [column for column in sheet.cells.columns if _is_seed(column)]
    seeds = sheet.text(seed_columns[0]) if seed_columns else None

    rows = pd.DataFrame({"Season": seasons, "Name": sheet.text(teams)})
    rows["Repaired"] = _flagged_as_repaired(sheet) | seasons.isin(_noted_as_repaired(file))
    rows["Place"] = [f"{sheet.name}, row {row}" for row in rows.index]
    rows["TeamID"] = names.match(rows["Name"], seasons, seeds)
    return rows


def _flagged_as_repaired(sheet: Sheet) -> pd.Series[bool]:
    if REPAIRED_COLUMN not in sheet.cells:
        return pd.Series(False, sheet.cells.index)
    # A spreadsheet saves False in its user's language: FALSCH, FAUX, FALSO.
    false = sheet.text(REPAIRED_COLUMN).str.lower().str.startswith(("f", "no", "0"))
    return ~sheet.empty(REPAIRED_COLUMN) & ~false


def _noted_as_repaired(file: File) -> list[int]:
    """Version 0.1 wrote no such column. It kept a note of each file's repaired seasons."""
    fingerprint = replace(file, columns="").fingerprint
    note = storage.STATE / "repaired" / f"{fingerprint}.txt"
    if not note.exists():
        return []
    return [int(season) for season in re.findall(r"\d+", note.read_text())]


def _numbers_and_text(
    sheet: Sheet, used: set[str], spellings: dict[str, str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A sheet's ratings. `spellings` gathers the first way that each heading was written."""
    filled = sheet.cells.dropna(axis=1, how="all").columns
    numbers = {}
    text = {}
    for column in filled.drop([*TEAM_COLUMN, *OTHER_KEY_COLUMNS], errors="ignore"):
        heading = _unescaped(column)
        heading = spellings.setdefault(_folded(heading), heading)
        try:
            values = _numbers(sheet, column)
        except MmkitError:
            if not used or _folded(heading) in used:
                raise
            values = None

        if values is None:
            text[heading] = sheet.text(column)
        else:
            numbers[heading] = values
    return pd.DataFrame(numbers, sheet.cells.index), pd.DataFrame(text, sheet.cells.index)


def _numbers(sheet: Sheet, column: str) -> pd.Series[Any] | None:
    """None for text. A stray word among numbers is an error, lest it hide the column."""
    if sheet.cells[column].dtype.kind in "iuf":
        return sheet.numbers(column, required=False)

    cells = sheet.text(column)
    if _is_seed(column):  # 16a and 11* are play-in seeds
        cells = cells.str.replace(r"(?<=\d)[ab*]+$", "", regex=True)
        sheet = replace(sheet, cells=sheet.cells.assign(**{column: cells}))
    errors = sheet.errors(column)
    cells = cells[~sheet.empty(column) & ~errors]
    if cells.str.lower().isin(["true", "false"]).all() and not errors.any():
        return (cells.str.lower() == "true").astype(float)

    words = ~cells.str.fullmatch(LIKE_A_NUMBER)
    few_values = cells.nunique() <= MAX_LABELS and len(cells) > 3 * MAX_LABELS
    if words.any() and (few_values or words.mean() >= WORDS_IN_TEXT):
        return None
    return sheet.numbers(column, required=False)


def _is_seed(heading: str) -> bool:
    return plain(heading).endswith("seed")


def _folded(heading: str) -> str:
    return heading.strip().casefold()


def _unescaped(heading: str) -> str:
    """Without the quote that `write_outside` puts before a formula."""
    bare = heading.removeprefix("'")
    return bare if bare.startswith(FORMULA_STARTS) else heading


def _stacked(tables: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, ignore_index=True)


def _refuse_an_unusable_table(given: Ratings, season: int | None) -> None:
    rows = given.rows
    matched = rows[rows.TeamID.notna()]
    if matched.empty:
        hint = "Check the gender and season."
        if len(rows):
            hint = f"Its first names are {some(rows.Name, 3)}."
        raise MmkitError(
            f"{given.name} has no rows for {given.gender}'s teams in {season or 'the data'}. {hint}"
        )
    if given.numbers.columns.empty:
        raise MmkitError(f"{given.name} has no column of numbers with a heading.")

    repeats = matched[matched.duplicated(KEY, keep=False)].sort_values(KEY, kind="stable")
    if len(repeats):
        first = repeats.iloc[0]
        second = repeats.iloc[1]
        raise MmkitError(
            f"{given.names.names[first.TeamID]} has two rows for {first.Season}: '{first.Name}' "
            f"({first.Place}) and '{second.Name}' ({second.Place}). Delete one, or give it an "
            "alias if it is another team."
        )


def _by_season_and_team(given: Ratings) -> Ratings:
    """Keep the numbers and text of the rows that match a team, and index them."""
    matched = given.rows.TeamID.notna()
    index = pd.MultiIndex.from_frame(given.rows.loc[matched, KEY].astype("int64"))
    numbers = given.numbers[matched].set_axis(index).sort_index()
    text = given.text[matched].set_axis(index).sort_index()
    return replace(given, numbers=numbers, text=text)
