"""Somebody else's ratings, as one table of Season, TeamID and numbers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from mmkit.data.league import League
from mmkit.errors import MmkitError, some, unknown
from mmkit.files.names import MAX_UNMATCHED, TeamNames
from mmkit.notes import notice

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

    def during(self, seasons: Iterable[int]) -> "Ratings":
        kept = list(seasons)
        within = self.numbers.index.get_level_values("Season").isin(kept)
        rows = self.rows[self.rows.Season.isin(kept)]
        return replace(self, numbers=self.numbers[within], text=self.text[within], rows=rows)

    def columns(self, wanted: Iterable[str]) -> list[str]:
        """The table's own spelling of each wanted column."""
        own = {name.casefold(): name for name in [*self.text, *self.numbers] if isinstance(name, str)}
        for name in wanted:
            if name.strip().casefold() not in own:
                raise unknown(f"column of {self.name}:", name, own.values())
        return list(dict.fromkeys(own[name.strip().casefold()] for name in wanted))

    def only(self, wanted: Sequence[str]) -> "Ratings":
        """Only these columns; all of them if none is named."""
        if not (kept := self.columns(wanted)):
            return self
        return replace(self, numbers=self.numbers.filter(kept), text=self.text.filter(kept))

    def note_left_out(self) -> None:
        if self.others:
            gender = self.names.gender
            notice(f"{self.name}: the {gender}'s ratings leave out {self.others:,} rows of the other gender.")
        if strangers := some(self.unmatched["Name"].unique(), MAX_UNMATCHED):
            notice(f"{self.name}: left out names that match no team: {strangers}.")
        if words := some(self.text, 20):
            notice(
                f"{self.name}: these columns hold text, which can be evidence but no model's input: {words}."
            )

    def require_fields(self, league: League, seasons: Sequence[int]) -> None:
        """Every tournament team of these seasons needs a row. The error names all faults, in any season."""
        seeds = league.table("seeds")
        lost = seeds[seeds.Season.isin(self.seasons) & ~seeds.set_index(KEY).index.isin(self.numbers.index)]
        if not lost.Season.isin(seasons).any():
            return
        teams = (f"{league.names[team]} ({season})" for season, team in lost[KEY].to_numpy())
        remedy: object = "Add the rows, or check that the season and gender are right."
        if self.unmatched.Season.isin(lost.Season).any():
            remedy = self.names.unmatched(self.name, self.rows["Name"], self.rows.Season)
        cause = f"{self.name} has no row for {some(teams, 12)}, of the {league.gender}'s tournament."
        raise MmkitError(f"{cause}\n{remedy}")
