"""Team names to Kaggle's IDs. Only exact names match; near ones are offered as guesses."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from mmkit.data.conventions import gender_of, id_in
from mmkit.data.league import League
from mmkit.data.snapshot import Snapshot
from mmkit.errors import MmkitError, some
from mmkit.notes import notice
from mmkit.tables.files import TableSource
from mmkit.tables.name_index import NameIndex, normalised
from mmkit.tables.reader import read_sheet
from mmkit.tables.sheet import Sheet, row_numbers

UNSTATED = 0  # in place of a season or a seed
MAX_UNMATCHED = 400  # names in one error; all of Division I is fewer
MAX_SUGGESTIONS = 3
ALIAS_COLUMNS = {
    "Alias": ("TeamNameSpelling", "name_spelling", "Spelling", "From", "Name"),
    "Team": ("TeamID", "TeamName", "Kaggle", "To", "ID"),
}

# "#3" is a place in a poll, and "24-8" a record.
_SEED = r"(?<![#\d])(?<!\d-)0?(1[0-6]|[1-9])(?!-?\d)"


class TeamNames:
    """Finds one gender's teams by their names.

    A name must match exactly, apart from case, accents, punctuation, St for State or Saint, a seed
    beside it and the school's own mascot after it. The user's aliases are tried first, and then
    Kaggle's names, Kaggle's spellings and mmkit's aliases. An ID stands for itself.

    Parameters
    ----------
    source : League or Snapshot
        Whose teams. A snapshot's season is the default for every `season` below.
    aliases : path or DataFrame, optional
        The user's own names: a table of Alias and Team.

    Attributes
    ----------
    gender : {"men", "women"}
        That of `source`.
    names : dict of int to str
        Kaggle's name for each ID.

    Examples
    --------
    >>> import pandas as pd
    >>> names = mmkit.TeamNames(mmkit.simulate(teams=80)["men"])
    >>> names.match(pd.Series(["(3) ALDERBROOK", "50002", "Alderdael"])).tolist()
    [50001, 50002, <NA>]
    >>> print(names.describe("Aldercomb"))
    'Aldercomb' (did you mean Aldercombe?)
    """

    def __init__(self, source: League | Snapshot, aliases: TableSource | None = None) -> None:
        teams = source.table("teams")
        self.gender = source.gender
        self.names = dict(zip(teams.TeamID.tolist(), teams.TeamName.tolist(), strict=True))
        self._source = source
        self._season = source.season if isinstance(source, Snapshot) else UNSTATED
        self._index = NameIndex(self.names, source.table("spellings"))
        if aliases is not None:
            self._index.add(self._read_aliases(aliases))

    def match(
        self,
        names: pd.Series[Any],
        season: int | pd.Series[int] | None = None,
        seeds: pd.Series[Any] | None = None,
    ) -> pd.Series[Any]:
        """Find the teams of some names, without refusing any.

        Parameters
        ----------
        names : Series
            Names or IDs.
        season : int or Series of int, optional
            For all names, or for each. Its field settles a name that teams share, such as Miami.
        seeds : Series, optional
            Each name's seed, which helps to settle one. By default, any that the name has in it.

        Returns
        -------
        Series of Int64
            On the index of `names`, with NA where no team matches.
        """
        # A long column has few distinct names, so each is looked up once.
        codes, distinct = names.factorize()
        cells = [str(name).strip() for name in distinct]
        found = pd.array([self._index.team(cell) for cell in cells], dtype="Int64")
        teams = found.take(codes, allow_fill=True)

        shared_codes = [code for code, cell in enumerate(cells) if self._index.sharing(cell)]
        if shared_codes:
            is_shared = np.isin(codes, shared_codes)
            rows = self._rows(names, season, seeds).assign(Team=teams)
            named = rows[~is_shared].dropna().groupby("Season").Team.agg(set)
            for _, alike in rows[is_shared].groupby(["Name", "Season", "Seed"]):
                name, year, seed, _ = alike.iloc[0]
                team = self._settle(name, year, seed, named.get(year, set()))
                teams[alike.index.to_numpy()] = team
        return pd.Series(teams, index=names.index, name="TeamID")

    def ids(
        self, sheet: Sheet, column: str, season: int | pd.Series[int] | None = None
    ) -> pd.Series[int]:
        """Read a column of teams, refusing any cell that is empty or matches no team.

        Parameters
        ----------
        sheet : Sheet
            The user's table.
        column : str
            One of its `cells`.
        season : int or Series of int, optional
            As for `match`. `seasons_of(sheet)` gives each row's.

        Returns
        -------
        Series of int
        """
        sheet.refuse(sheet.empty(column), f"{column} needs a team", column)
        teams = self.ids_of(sheet, [column], season)[column]
        return teams.astype("int64").rename("TeamID")

    def ids_of(
        self, sheet: Sheet, columns: Sequence[str], season: int | pd.Series[int] | None = None
    ) -> pd.DataFrame:
        """Read several columns of teams. One error lists all the names that match no team.

        Parameters
        ----------
        sheet : Sheet
            The user's table.
        columns : sequence of str
            Some of its `cells`.
        season : int or Series of int, optional
            As for `match`. `seasons_of(sheet)` gives each row's.

        Returns
        -------
        DataFrame of Int64
            With those columns, and NA for an empty cell.
        """
        cells = {}
        for column in columns:
            sheet.refuse_errors(column)
            cells[column] = sheet.text(column).mask(sheet.empty(column))

        # They are matched as one, since a team that is named in any helps to settle the others.
        names = pd.concat(cells, names=["column", "row"])
        if isinstance(season, pd.Series):
            season = pd.concat([season[sheet.cells.index]] * len(cells))
        teams = self.match(names, season)

        lost = teams.isna() & names.notna()
        if lost.any():
            rows = sorted(set(names.index[lost].get_level_values("row")))
            raise self.unmatched(f"{sheet.name}, {row_numbers(rows)}", names, season)
        source = names.index.get_level_values("column")
        by_column = {column: teams[source == column].array for column in columns}
        return pd.DataFrame(by_column, sheet.cells.index)

    def strangers(self, names: pd.Series[str]) -> pd.Series[bool]:
        """Find the names that match no team, and cannot be a slip for one in the field.

        Parameters
        ----------
        names : Series of str
            All of a file's names. Until there is a field, any team may come to be in it.

        Returns
        -------
        Series of bool
            On the index of `names`. Such a row can be left out, where another unknown one must
            be put right.
        """
        teams = self.match(names)
        field = self._seeded(self._season) or set(self.names)
        if field <= set(teams.dropna()):
            return teams.isna()

        unknown = names[teams.isna()].unique()
        unlike = [name for name in unknown if not self._index.may_be_one_of(name, field)]
        return names.isin(unlike)

    def unmatched(
        self,
        file: str,
        names: pd.Series[Any],
        season: int | pd.Series[int] | None = None,
        seeds: pd.Series[Any] | None = None,
    ) -> MmkitError:
        """Make the error for names that match no team.

        Parameters
        ----------
        file : str
            What the message calls their file.
        names : Series
            All of the file's names, since those that match help to guess the rest.
        season, seeds : optional
            As for `match`.

        Returns
        -------
        MmkitError
            To raise. It ends with the rows of an aliases file, with a guess where one team fits.
        """
        teams = self.match(names, season, seeds)
        rows = self._rows(names, season, seeds).assign(Team=teams.array)
        lost = _lost(rows).drop_duplicates("Name")

        guesses = []
        for name, year, seed, _ in lost.head(MAX_UNMATCHED).to_numpy():
            team = self._guess(name, year, seed, rows[rows.Season == year])
            guesses.append({"Alias": name, "Team": self.names[team] if team else ""})
        aliases = pd.DataFrame(guesses, columns=list(ALIAS_COLUMNS))
        listing = aliases.to_csv(index=False, lineterminator="\n")
        if len(lost) > MAX_UNMATCHED:
            listing += f"and {len(lost) - MAX_UNMATCHED:,} more"

        return MmkitError(
            f"{file}: no {self.gender}'s team is called {some(map(repr, lost.Name), 3)}. "
            "Correct the names, or check these guesses and save them as an aliases file "
            "(--aliases, an outside table's FILE:aliases=PATH, or a step's aliases_file)"
            f":\n{listing.rstrip()}"
        )

    def describe(self, name: str) -> str:
        """Quote an unmatched name for a message, with up to three teams that it may mean.

        Parameters
        ----------
        name : str
            As the user wrote it.

        Returns
        -------
        str
            Teams in the season's field are suggested first.
        """
        field = self._seeded(self._season)
        teams = sorted(self._index.near(name), key=lambda team: (team not in field, team))
        if not teams:
            return f"'{name}'"
        suggestions = " or ".join(self.names[team] for team in teams[:MAX_SUGGESTIONS])
        return f"'{name}' (did you mean {suggestions}?)"

    def _rows(
        self,
        names: pd.Series[Any],
        season: int | pd.Series[int] | None,
        seeds: pd.Series[Any] | None,
    ) -> pd.DataFrame:
        """Name, Season and Seed, by position."""
        cells = names.astype(str).where(names.notna(), "").str.strip()
        with_seeds = cells if seeds is None else seeds.astype(str)
        lines = pd.to_numeric(with_seeds.str.extract(_SEED, expand=False)).fillna(UNSTATED)
        seasons = np.broadcast_to(self._season if season is None else season, len(cells))
        columns = {"Name": cells.to_numpy(), "Season": seasons, "Seed": lines.to_numpy(int)}
        return pd.DataFrame(columns)

    def _seeded(self, season: int, seed: int = UNSTATED) -> set[int]:
        """The season's field, or those of it that have this seed."""
        seeds = self._source.table("seeds")
        fitting = seeds.Season == season
        if seed:
            fitting &= seeds.Seed.str[1:3] == f"{seed:02}"
        return set(seeds.TeamID[fitting].tolist())

    def _settle(self, name: str, season: int, seed: int, named: set[int]) -> int | None:
        """A shared name's usual owner, unless just one team fits that is not `named` otherwise."""
        usual = self._index.team(name)
        seeded = self._seeded(season, seed)
        fitting = seeded.intersection(self._index.sharing(name)) - named
        # A table that goes beyond the field may well list the usual owner.
        goes_beyond = not seed and not named <= seeded
        if usual in seeded or len(fitting) != 1 or goes_beyond:
            return usual

        team = fitting.pop()
        field = f"the {self.gender}'s {season} field"
        notice(f"'{name}' is read as {self.names[team]}, which fits {field}.")
        return team

    def _guess(self, name: str, season: int, seed: int, rows: pd.DataFrame) -> int | None:
        """The one team that an unmatched name can be, given all of the season's `rows`."""
        named = set(rows.Team.dropna())
        field = self._seeded(season)
        lists_only_the_field = bool(field) and named <= field
        lists_each_team_once = rows.Team.dropna().is_unique

        teams = self._index.near(name)
        if not teams:
            # A name like no team's is known only as the last one left in the field or on its seed.
            lost = _lost(rows)
            if seed:
                lost = lost[lost.Seed.isin([UNSTATED, seed])]
            if lost["Name"].nunique() == 1 and (seed or lists_only_the_field):
                teams = self._seeded(season, seed) - named
        elif seed and field:
            teams &= self._seeded(season, seed)

        if len(teams) > 1 or lists_each_team_once:
            teams -= named
        if len(teams) > 1 and lists_only_the_field:
            teams &= field
        return teams.pop() if len(teams) == 1 else None

    def _read_aliases(self, file: TableSource) -> dict[str, int]:
        sheet = read_sheet(file, ALIAS_COLUMNS, headerless=list(ALIAS_COLUMNS))
        sheet.refuse_overflow()
        sheet.refuse_errors("Alias")
        sheet.refuse(sheet.text("Alias").map(normalised) == "", "the alias is empty")
        sheet.refuse(sheet.empty("Team"), "say which team the alias stands for", "Alias")

        # One file may serve both genders, so leave the other's IDs.
        ids = sheet.text("Team").map(lambda cell: id_in(cell) or 0)
        sheet = sheet.only((ids == 0) | (ids.map(gender_of) == self.gender))

        teams = self.match(sheet.text("Team"), season=UNSTATED)
        lost = some(map(self.describe, sheet.text("Team")[teams.isna()].head(20)), 20)
        sheet.refuse(teams.isna(), f"Kaggle has no {self.gender}'s team {lost}")

        aliases = sheet.text("Alias").map(normalised)
        is_ambiguous = teams.groupby(aliases).transform("nunique") > 1
        sheet.refuse(is_ambiguous, "one alias names two teams", "Alias")
        return dict(zip(aliases.tolist(), teams.tolist(), strict=True))


def _lost(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows that have a name, but no team."""
    return rows[rows.Team.isna() & (rows.Name != "")]
