"""Team names to Kaggle's IDs, with the season's field to settle shared names and to suggest others."""

from collections.abc import Collection, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from mmkit.data.league import League
from mmkit.data.snapshot import Snapshot
from mmkit.data.teams import gender_of
from mmkit.errors import MmkitError, some
from mmkit.files.cells import Sheet, row_numbers
from mmkit.files.locations import TableSource
from mmkit.files.sheets import read_sheet
from mmkit.files.spellings import Lexicon, id_in, normalised
from mmkit.notes import notice

MAX_UNMATCHED = 400  # names in one error; all of Division I is fewer
Seasons: TypeAlias = "int | pd.Series[int] | None"
"""One season or one for each name. A snapshot's own is the default."""
ALIAS_COLUMNS = {
    "Alias": ("TeamNameSpelling", "name_spelling", "Spelling", "From", "Name"),
    "Team": ("TeamID", "TeamName", "Kaggle", "To", "ID"),
}
_SEED = r"(?<![#\d])0?(1[0-6]|[1-9])(?!\d)"  # "#3" is a place in a poll


class TeamNames:
    """One gender's names. The user's `aliases` come first, then Kaggle's names, its spellings, and ours."""

    def __init__(self, source: League | Snapshot, aliases: TableSource | None = None) -> None:
        self.gender, self._source = source.gender, source
        teams = source.table("teams")
        self.names: dict[int, str] = dict(zip(teams.TeamID.tolist(), teams.TeamName.tolist(), strict=True))
        self._lexicon = Lexicon(self.names, source.table("spellings"))
        if aliases is not None:
            self._lexicon.add(self._read_aliases(aliases))

    def match(
        self, names: "pd.Series[Any]", season: Seasons = None, seeds: "pd.Series[Any] | None" = None
    ) -> "pd.Series[Any]":
        """The ID for each name or ID, or NA. The season's field and any seed settle a name that teams share."""
        codes, distinct = names.factorize()
        cells = [str(name).strip() for name in distinct]
        teams = pd.array(list(map(self._lexicon.team, cells)), dtype="Int64").take(codes, allow_fill=True)
        shared = np.isin(codes, [code for code, cell in enumerate(cells) if self._lexicon.sharing(cell)])
        if shared.any():
            rows = self._rows(names, season, seeds).assign(Team=teams)
            named = rows[~shared].dropna().groupby("Season").Team.agg(set)
            for _, same in rows[shared].groupby(["Name", "Season", "Seed"]):
                cell, year, seed, _ = same.iloc[0]
                teams[same.index.to_numpy()] = self._settle(cell, year, seed, named.get(year, set()))
        return pd.Series(teams, index=names.index, name="TeamID")

    def ids(self, sheet: Sheet, column: str, season: Seasons = None) -> "pd.Series[int]":
        """The ID for each cell of a column; one that matches no team is an error."""
        sheet.refuse(sheet.empty(column), f"{column} needs a team", column)
        return self.ids_of(sheet, [column], season)[column].astype("int64").rename("TeamID")

    def ids_of(self, sheet: Sheet, columns: Sequence[str], season: Seasons = None) -> pd.DataFrame:
        """The IDs in each column, with NA for an empty cell. One error names all that match no team."""
        for column in columns:
            sheet.refuse_errors(column)
        cells = pd.concat({column: sheet.text(column).mask(sheet.empty(column)) for column in columns})
        if isinstance(season, pd.Series):
            season = pd.concat(dict.fromkeys(columns, season[sheet.cells.index]))
        teams = self.match(cells, season)
        if (lost := teams.isna() & cells.notna()).any():
            rows = sorted(set(cells.index[lost].get_level_values(1)))
            raise self.unmatched(f"{sheet.name}, {row_numbers(rows)}", cells, season)
        by_column = np.split(np.arange(len(teams)), len(columns))
        found = {column: teams.array[own] for column, own in zip(columns, by_column, strict=True)}
        return pd.DataFrame(found, sheet.cells.index)

    def unmatched(
        self,
        file: str,
        names: "pd.Series[Any]",
        season: Seasons = None,
        seeds: "pd.Series[Any] | None" = None,
    ) -> MmkitError:
        """The error for those of `names` that match no team, with a row of an aliases file for each."""
        rows = self._rows(names, season, seeds).assign(Team=self.match(names, season, seeds).array)
        lost = rows[rows.Team.isna() & (rows.Name != "")].drop_duplicates("Name")
        guesses = []
        for cell, year, seed, _ in lost.head(MAX_UNMATCHED).to_numpy():
            team = self._guess(cell, year, seed, rows[rows.Season == year])
            guesses.append((cell, self.names[team] if team else ""))
        listed = pd.DataFrame(guesses, columns=list(ALIAS_COLUMNS)).to_csv(index=False, lineterminator="\n")
        more = f"and {len(lost) - len(guesses):,} more" if len(lost) > len(guesses) else ""
        return MmkitError(
            f"{file}: no {self.gender}'s team is called {some(map(repr, lost.Name), 3)}. Correct the names, or "
            f"check these guesses and save them as an aliases file (--aliases, or a step's aliases_file):"
            f"\n{listed}{more}".rstrip()
        )

    def suggest(self, name: str, likely: Collection[int] = ()) -> list[str]:
        """Kaggle's names for up to three teams that the user may have meant, the `likely` ones first."""
        teams = sorted(self._lexicon.near(name), key=lambda team: (team not in likely, team))
        return [self.names[team] for team in teams[:3]]

    def describe(self, name: str) -> str:
        """An unmatched name for a message, with its suggestions."""
        close = self.suggest(name, self._seeded(getattr(self._source, "season", 0), 0))
        return f"'{name}'" + (f" (did you mean {' or '.join(close)}?)" if close else "")

    def _guess(self, name: str, season: int, seed: int, rows: pd.DataFrame) -> int | None:
        """The one team that an unmatched name can be, given the season's other `rows`."""
        named = set(rows.Team.dropna())
        field = self._seeded(season, 0)
        unnamed = self._seeded(season, seed) - named
        only_field = bool(field) and named <= field
        teams = self._lexicon.near(name)
        if not teams:
            # A name like no team's is known only as the last one left in the field or on its seed.
            lost = rows[rows.Team.isna() & (rows.Name != "")]
            rivals = lost[lost.Seed.isin([0, seed])] if seed else lost
            if rivals["Name"].nunique() == 1 and (seed or only_field):
                teams = unnamed
        elif seed and field:
            teams &= self._seeded(season, seed)
        a_row_each = rows.Team.dropna().is_unique
        if len(teams) > 1 or a_row_each:
            teams -= named
        if len(teams) > 1 and only_field:
            teams &= field
        return teams.pop() if len(teams) == 1 else None

    def _settle(self, name: str, season: int, seed: int, named: set[int]) -> int | None:
        """A shared name's usual owner, unless just one team fits the field and is not `named` otherwise."""
        usual, seeded = self._lexicon.team(name), self._seeded(season, seed)
        fitting = seeded.intersection(self._lexicon.sharing(name)) - named
        beyond_field = not seed and not named <= seeded  # such a table may well list the usual owner
        if usual in seeded or len(fitting) != 1 or beyond_field:
            return usual
        team = fitting.pop()
        notice(f"'{name}' is read as {self.names[team]}, which fits the {self.gender}'s {season} field.")
        return team

    def _seeded(self, season: int, seed: int) -> set[int]:
        """The season's field, or those of it that have this seed."""
        seeds = self._source.table("seeds")
        fitting = (seeds.Season == season) & ((seeds.Seed.str[1:3] == f"{seed:02}") | (seed == 0))
        return set(seeds.TeamID[fitting].tolist())

    def _rows(self, names: "pd.Series[Any]", season: Seasons, seeds: "pd.Series[Any] | None") -> pd.DataFrame:
        """Name, Season and Seed by position, with 0 for what is not stated."""
        cells = names.astype(str).where(names.notna(), "").str.strip()
        stated = (cells if seeds is None else seeds.astype(str)).str.extract(_SEED)[0]
        season = getattr(self._source, "season", 0) if season is None else season
        rows = pd.DataFrame({"Name": cells.to_numpy(), "Season": np.broadcast_to(season, len(cells))})
        return rows.assign(Seed=pd.to_numeric(stated).fillna(0).to_numpy(int))

    def _read_aliases(self, file: TableSource) -> dict[str, int]:
        sheet = read_sheet(file, ALIAS_COLUMNS, headerless=list(ALIAS_COLUMNS))
        sheet.refuse_overflow()
        sheet.refuse_errors("Alias")
        sheet.refuse(sheet.text("Alias").map(normalised) == "", "the alias is empty")
        sheet.refuse(sheet.empty("Team"), "say which team the alias stands for", "Alias")
        # One file may serve both genders.
        ids = sheet.text("Team").map(lambda cell: id_in(cell) or 0)
        sheet = sheet.only((ids == 0) | (ids.map(gender_of) == self.gender))
        alias, teams = sheet.text("Alias").map(normalised), self.match(sheet.text("Team"), season=0)
        lost = some(map(self.describe, sheet.text("Team")[teams.isna()][:20]), 20)
        sheet.refuse(teams.isna(), f"Kaggle has no {self.gender}'s team {lost}")
        sheet.refuse(teams.groupby(alias).transform("nunique") > 1, "one alias names two teams", "Alias")
        return dict(zip(alias.tolist(), teams.tolist(), strict=True))
