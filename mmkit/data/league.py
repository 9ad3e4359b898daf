"""One gender's tables, whole, and the snapshots that cut them at a day."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping
from functools import cached_property

import numpy as np
import pandas as pd

from mmkit.cache import digest
from mmkit.data.conventions import DEADLINE, LAST_DAY, Gender, is_simulated
from mmkit.data.field import Field
from mmkit.data.schema import EVERY_SEASON, TABLES, Table, empty_table
from mmkit.data.snapshot import Memo, Snapshot
from mmkit.errors import MmkitError, unknown


class League(Memo):
    """Everything in the data for one gender, results included. Tables are read when first asked for."""

    def __init__(
        self,
        gender: Gender,
        read: Callable[[str], pd.DataFrame],
        fingerprint: Callable[[], str],
        tables: Mapping[str, Table] = TABLES,
        by_season: Mapping[str, Callable[[int], pd.DataFrame]] | None = None,
    ) -> None:
        super().__init__()
        self.gender = gender
        self.tables = tables
        self.by_season = dict(by_season or {})
        """Readers of the tables that are too large to keep whole."""
        self._read = read
        self._fingerprint = fingerprint
        self._snapshots: dict[tuple[int, int], Snapshot] = {}

    @classmethod
    def empty(cls, gender: Gender) -> League:
        return cls(gender, empty_table, str)

    @cached_property
    def fingerprint(self) -> str:
        return digest(self.gender, self._fingerprint())

    def declaration(self, name: str) -> Table:
        if name not in self.tables:
            raise unknown("table", name, self.tables)
        return self.tables[name]

    def has(self, name: str) -> bool:
        """Whether the data has any rows of a table, which may be a source's."""
        return name in self.by_season or (name in self.tables and not self.table(name).empty)

    def table(self, name: str, season: int | None = None) -> pd.DataFrame:
        """A table, or one season of it; empty if this edition lacks it."""
        self.declaration(name)
        if read := self.by_season.get(name):
            if season is None:
                return pd.concat(map(read, self.seasons), ignore_index=True)
            return read(season).copy()
        table: pd.DataFrame = self.derive(League._whole_table, name)
        if season is None or "Season" not in table:
            return table.copy()
        return table.take(np.flatnonzero(table.Season.to_numpy() == season)).reset_index(drop=True)

    def _whole_table(self, name: str) -> pd.DataFrame:
        return self._read(name)

    def afresh(self) -> League:
        """A copy with the same tables and new snapshots, which remember nothing that a plugin derived."""
        league = copy.copy(self)
        league._snapshots = {}
        return league

    def edited(self, edit: Callable[[str, pd.DataFrame], pd.DataFrame]) -> League:
        """A copy whose tables have passed through `edit(name, table)`, for tests and what-ifs."""
        league: League = League(
            self.gender,
            lambda name: edit(name, self.table(name)),
            lambda: digest(*map(league.table, self.tables)),
            self.tables,
        )
        return league

    def amended(
        self,
        edits: Mapping[str, Callable[[pd.DataFrame], pd.DataFrame]],
        identity: str,
        tables: Mapping[str, Table] | None = None,
        by_season: Mapping[str, Callable[[int], pd.DataFrame]] | None = None,
    ) -> League:
        """A copy that shares the tables that it does not edit. `identity` stands for the change in its fingerprint."""

        def read(name: str) -> pd.DataFrame:
            rows = (
                self.derive(League._whole_table, name)
                if name in self.tables
                else league.tables[name].empty()
            )
            return edits[name](rows) if name in edits else rows

        readers = {**self.by_season, **(by_season or {})}
        league: League = League(
            self.gender, read, lambda: self.fingerprint + identity, tables or self.tables, readers
        )
        return league

    @cached_property
    def seasons(self) -> list[int]:
        """The seasons that have regular-season games."""
        return sorted(self.derive(League._whole_table, "games").Season.unique().tolist())

    @cached_property
    def tournaments(self) -> list[int]:
        """The seasons that have tournament results."""
        return sorted(self.table("tourney_games").Season.unique().tolist())

    @cached_property
    def names(self) -> pd.Series[str]:
        return self.table("teams").set_index("TeamID").TeamName

    @property
    def simulated(self) -> bool:
        return is_simulated(int(self.names.index.max()))

    def snapshot(self, season: int, day: int = DEADLINE) -> Snapshot:
        """What was known at the end of a day of the season."""
        if day not in range(LAST_DAY + 1):
            raise MmkitError(
                f"A day is a whole number from 0 to {LAST_DAY}, as in DayNum, not {day!r}."
            )
        if season not in self.seasons:
            raise MmkitError(
                f"The data has no {self.gender}'s games for {season}; it covers {self.seasons[0]}-"
                f"{self.seasons[-1]}. Get that season's data with `mmkit data download --season {season}`, "
                "adding `--source espn` before Kaggle has it."
            )
        if (season, day) not in self._snapshots:
            self._snapshots[season, day] = Snapshot(self, season, day)
        return self._snapshots[season, day]

    def field(self, season: int) -> Field | None:
        """None until seeds are announced."""
        return self.derive(League._field, season)

    def _field(self, season: int) -> Field | None:
        seeds, slots = self.table("seeds", season), self.table("slots", season)
        if seeds.empty:
            return None
        if slots.empty:
            slots = self.table("slots", EVERY_SEASON)
        feeders = zip(slots.StrongSeed.tolist(), slots.WeakSeed.tolist(), strict=True)
        try:
            return Field(
                dict(zip(seeds.Seed.tolist(), seeds.TeamID.tolist(), strict=True)),
                dict(zip(slots.Slot.tolist(), feeders, strict=True)),
            )
        except MmkitError as error:
            raise MmkitError(
                f"The {self.gender}'s {season} seeds and slots disagree: {error}."
            ) from error

    def require_field(self, season: int) -> Field:
        if field := self.field(season):
            return field
        if self.cancelled(season):
            raise MmkitError(
                f"There was no {self.gender}'s tournament in {season}: it was cancelled."
            )
        raise MmkitError(
            f"The data has no {self.gender}'s seeds for {season}. They come with Kaggle's final release, "
            f"after Selection Sunday: `mmkit data download --season {season}`. Or give a file of Region, "
            "Seed and Team as one more --data."
        )

    def cancelled(self, season: int) -> bool:
        return season == 2020 and self.field(season) is None

    def results(self, season: int) -> pd.DataFrame:
        """A season's tournament games: Season, TeamA (the lower ID), TeamB, Won, Margin and Round."""
        return self.derive(League._results, season).copy()

    def _results(self, season: int) -> pd.DataFrame:
        games = self.table("tourney_games", season)
        winner, loser = games.WTeamID.to_numpy(), games.LTeamID.to_numpy()
        rounds = (
            self.require_field(season).round_of(winner, loser) if len(games) else np.zeros(0, int)
        )
        if (rounds < 0).any():
            game = f"{winner[rounds < 0][0]} against {loser[rounds < 0][0]}"
            raise MmkitError(
                f"The {season} tournament results have a game of an unseeded team: {game}."
            )
        return pd.DataFrame(
            {
                "Season": games.Season.to_numpy(),
                "TeamA": np.minimum(winner, loser),
                "TeamB": np.maximum(winner, loser),
                "Won": (winner < loser).astype(int),
                "Margin": (games.WScore.to_numpy() - games.LScore.to_numpy())
                * np.sign(loser - winner),
                "Round": rounds,
            }
        )
