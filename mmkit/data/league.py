"""One gender's tables, whole: its seasons, fields and results, and the way to a snapshot."""

from __future__ import annotations

import copy
import re
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd

from mmkit.cache import digest
from mmkit.data.conventions import CANCELLED_SEASON, DEADLINE, LAST_DAY, Gender, is_simulated
from mmkit.data.field import Field
from mmkit.data.schema import EVERY_SEASON, TABLES, Table, empty_table, rows_where
from mmkit.data.snapshot import Snapshot
from mmkit.errors import MmkitError, unknown

T = TypeVar("T")
SeasonReaders = Mapping[str, Callable[[int], pd.DataFrame]]


class League:
    """Everything in the data for one gender, tournament results included.

    `data["men"]` gives one. Each table is read when it is first asked for. A feature never sees
    a league, but only a `Snapshot` of it.

    Parameters
    ----------
    gender : {"men", "women"}
        Whose tables they are.
    read : callable
        `read(name)` gives a whole table, with the columns that `tables` declares.
    fingerprint : callable
        `fingerprint()` gives a string that changes whenever a table does.
    tables : mapping of str to Table, optional
        The names and declarations of its tables. Kaggle's by default.
    by_season : mapping of str to callable, optional
        For a table that is too large to keep whole, `by_season[name](season)` gives one season.

    Attributes
    ----------
    gender, tables, by_season
        As given.

    Examples
    --------
    >>> league = mmkit.simulate(teams=80)["women"]
    >>> league.table("seeds", 2016).columns.tolist()
    ['Season', 'Seed', 'TeamID']
    >>> len(league.results(2016))
    63
    >>> league.snapshot(2016).has("tourney_games")
    False
    """

    def __init__(
        self,
        gender: Gender,
        read: Callable[[str], pd.DataFrame],
        fingerprint: Callable[[], str],
        tables: Mapping[str, Table] = TABLES,
        by_season: SeasonReaders | None = None,
    ) -> None:
        self.gender = gender
        self.tables = tables
        self.by_season = dict(by_season or {})
        self._read = read
        self._fingerprint = fingerprint
        self._whole_tables: dict[str, pd.DataFrame] = {}
        self._snapshots: dict[tuple[int, int], Snapshot] = {}
        self._derived: dict[object, Any] = {}

    @classmethod
    def empty(cls, gender: Gender) -> League:
        """Make a league whose tables have no rows.

        Parameters
        ----------
        gender : {"men", "women"}
            Whose it is.

        Returns
        -------
        League
        """
        return cls(gender, empty_table, fingerprint=lambda: "")

    @cached_property
    def seasons(self) -> list[int]:
        """The seasons that have regular-season games."""
        return sorted(self._whole("games").Season.unique().tolist())

    @cached_property
    def tournaments(self) -> list[int]:
        """The seasons that have tournament results."""
        return sorted(self.table("tourney_games").Season.unique().tolist())

    @cached_property
    def names(self) -> pd.Series[str]:
        """Each team's name, by TeamID."""
        return self.table("teams").set_index("TeamID").TeamName

    @property
    def simulated(self) -> bool:
        """Whether its teams and games are fictional."""
        return is_simulated(int(self.names.index.max()))

    @cached_property
    def fingerprint(self) -> str:
        """A hash that stands for all of its tables, in caches and manifests."""
        return digest(self.gender, self._fingerprint())

    def table(self, name: str, season: int | None = None) -> pd.DataFrame:
        """Get a copy of a table.

        Parameters
        ----------
        name : str
            One of `tables`, such as "games" or "seeds".
        season : int, optional
            Get only this season's rows, if the table has seasons.

        Returns
        -------
        DataFrame
            Empty if this edition lacks the table.
        """
        self.declaration(name)  # refuses an unknown name
        if read_season := self.by_season.get(name):
            if season is None:
                return pd.concat(map(read_season, self.seasons), ignore_index=True)
            return read_season(season).copy()

        table = self._whole(name)
        if season is None or "Season" not in table:
            return table.copy()
        return rows_where(table, table.Season.to_numpy() == season)

    def has(self, name: str) -> bool:
        """Tell whether the data has any rows of a table.

        Parameters
        ----------
        name : str
            One of Kaggle's tables, or a source's.

        Returns
        -------
        bool
        """
        if name in self.by_season:
            return True
        return name in self.tables and not self._whole(name).empty

    def declaration(self, name: str) -> Table:
        """Get a table's columns, and how its rows are dated.

        Parameters
        ----------
        name : str
            One of `tables`. Any other is an error, with a suggestion.

        Returns
        -------
        Table
        """
        if name not in self.tables:
            raise unknown("table", name, self.tables)
        return self.tables[name]

    def snapshot(self, season: int, day: int = DEADLINE) -> Snapshot:
        """Get what was known at the end of a day.

        Parameters
        ----------
        season : int
            The tournament's year.
        day : int, default 133
            As in DayNum, from 0 to 200. The default is the Monday after Selection Sunday.

        Returns
        -------
        Snapshot
            The same object each time, so that what it has derived is kept.
        """
        if day not in range(LAST_DAY + 1):
            raise MmkitError(
                f"A day is a whole number from 0 to {LAST_DAY}, as in DayNum, not {day!r}."
            )
        if season not in self.seasons:
            raise MmkitError(
                f"The data has no {self.gender}'s games for {season}; "
                f"it covers {self.seasons[0]}-{self.seasons[-1]}. "
                f"Get that season's data with `mmkit data download --season {season}`, "
                "adding `--source espn` before Kaggle has it."
            )
        if (season, day) not in self._snapshots:
            self._snapshots[season, day] = Snapshot(self, season, day)
        return self._snapshots[season, day]

    def field(self, season: int) -> Field | None:
        """Get a tournament's seeds and slots.

        Parameters
        ----------
        season : int
            The tournament's year.

        Returns
        -------
        Field or None
            None until seeds are announced.
        """
        return self.derive(_field, season)

    def require_field(self, season: int) -> Field:
        """Get a tournament's seeds and slots, or else raise an error that says how to get them.

        Parameters
        ----------
        season : int
            The tournament's year.

        Returns
        -------
        Field
        """
        if field := self.field(season):
            return field
        if self.cancelled(season):
            raise MmkitError(
                f"There was no {self.gender}'s tournament in {season}: it was cancelled."
            )
        raise MmkitError(
            f"The data has no {self.gender}'s seeds for {season}. They come with Kaggle's final "
            f"release, after Selection Sunday: `mmkit data download --season {season}`. "
            "Or give a file of Region, Seed and Team as one more --data."
        )

    def cancelled(self, season: int) -> bool:
        """Tell whether a season had no tournament: 2020, unless the user has given it a field.

        Parameters
        ----------
        season : int
            The tournament's year.

        Returns
        -------
        bool
        """
        return season == CANCELLED_SEASON and self.field(season) is None

    def seeding(self, season: int) -> pd.DataFrame:
        """List a tournament's teams as a printed bracket would.

        Parameters
        ----------
        season : int
            The tournament's year.

        Returns
        -------
        DataFrame
            Team (its name), Seed (its line) and Region, by TeamID in bracket order.
        """
        field = self.require_field(season)
        about = self.table("seasons", season)
        letters = field.labels.str[0]
        regions = {letter: _region_name(letter, about) for letter in set(letters)}
        names = [self.names.get(team, str(team)) for team in field.teams.tolist()]
        return pd.DataFrame({"Team": names, "Seed": field.lines, "Region": letters.map(regions)})

    def results(self, season: int) -> pd.DataFrame:
        """Get a tournament's games, in the form of a forecast's pairs.

        Parameters
        ----------
        season : int
            The tournament's year.

        Returns
        -------
        DataFrame
            Season, TeamA (the lower ID), TeamB, Won (1 or 0) and Margin, both of them TeamA's,
            and Round (0 for a play-in). Empty if no game has been played.
        """
        return self.derive(_results, season).copy()

    def derive(self, compute: Callable[..., T], *arguments: object) -> T:
        """Work out `compute(league, *arguments)` once, and remember it.

        Parameters
        ----------
        compute : callable
            It is known by its identity, so a new lambda is computed anew.
        *arguments : hashable
            Passed on to it.

        Returns
        -------
        object
            The result, which is shared. Treat it as read-only.
        """
        key = (compute, *arguments)
        if key not in self._derived:
            self._derived[key] = compute(self, *arguments)
        return cast(T, self._derived[key])

    def edited(self, edit: Callable[[str, pd.DataFrame], pd.DataFrame]) -> League:
        """Make a changed copy, for tests and what-ifs.

        Parameters
        ----------
        edit : callable
            `edit(name, table)` is given a copy of each table, and returns the one to use.

        Returns
        -------
        League
            Its fingerprint is a hash of the edited tables.
        """

        def read(name: str) -> pd.DataFrame:
            return edit(name, self.table(name))

        def fingerprint() -> str:
            return digest(*map(league.table, self.tables))

        league: League = League(self.gender, read, fingerprint, self.tables)
        return league

    def amended(
        self,
        edits: Mapping[str, Callable[[pd.DataFrame], pd.DataFrame]],
        identity: str,
        tables: Mapping[str, Table] | None = None,
        by_season: SeasonReaders | None = None,
    ) -> League:
        """Make a copy with some tables changed or added, as when a source is joined.

        Unlike `edited`, it shares the other tables, and reads none for its fingerprint.

        Parameters
        ----------
        edits : mapping of str to callable
            `edits[name](table)` returns the table to use, and must leave the one given as it is.
        identity : str
            It stands for the change in the copy's fingerprint.
        tables : mapping of str to Table, optional
            All of the copy's declarations, if it has more than this league.
        by_season : mapping of str to callable, optional
            Further readers of one season at a time.

        Returns
        -------
        League
        """
        declared = tables or self.tables

        def read(name: str) -> pd.DataFrame:
            rows = self._whole(name) if name in self.tables else declared[name].empty()
            return edits[name](rows) if name in edits else rows

        readers = {**self.by_season, **(by_season or {})}
        return League(self.gender, read, lambda: self.fingerprint + identity, declared, readers)

    def afresh(self) -> League:
        """Make a copy with the same tables, whose snapshots remember nothing that was derived.

        Returns
        -------
        League
        """
        league = copy.copy(self)
        league._snapshots = {}
        return league

    def _whole(self, name: str) -> pd.DataFrame:
        """The table itself, not a copy."""
        if name not in self._whole_tables:
            self._whole_tables[name] = self._read(name)
        return self._whole_tables[name]


def _field(league: League, season: int) -> Field | None:
    seeds = league.table("seeds", season)
    slots = league.table("slots", season)
    if seeds.empty:
        return None
    if slots.empty:
        slots = league.table("slots", EVERY_SEASON)

    teams = dict(zip(seeds.Seed.tolist(), seeds.TeamID.tolist(), strict=True))
    feeders = zip(slots.StrongSeed.tolist(), slots.WeakSeed.tolist(), strict=True)
    try:
        return Field(teams, dict(zip(slots.Slot.tolist(), feeders, strict=True)))
    except MmkitError as error:
        raise MmkitError(
            f"The {league.gender}'s {season} seeds and slots disagree: {error}."
        ) from error


def _results(league: League, season: int) -> pd.DataFrame:
    games = league.table("tourney_games", season)
    winners = games.WTeamID.to_numpy()
    losers = games.LTeamID.to_numpy()

    rounds = np.zeros(0, int)
    if len(games):
        rounds = league.require_field(season).round_of(winners, losers)
    unseeded = rounds < 0
    if unseeded.any():
        game = f"{winners[unseeded][0]} against {losers[unseeded][0]}"
        raise MmkitError(
            f"The {season} tournament results have a game of an unseeded team: {game}."
        )

    lower_won = winners < losers
    leads = games.WScore.to_numpy() - games.LScore.to_numpy()
    return pd.DataFrame(
        {
            "Season": games.Season.to_numpy(),
            "TeamA": np.minimum(winners, losers),
            "TeamB": np.maximum(winners, losers),
            "Won": lower_won.astype(int),
            "Margin": leads * np.where(lower_won, 1, -1),
            "Round": rounds,
        }
    )


def _region_name(letter: str, about: pd.DataFrame) -> str:
    """Kaggle writes FortWorth1 for Fort Worth 1, and TBD or NA1 while there is no name."""
    written = next(iter(about.get(f"Region{letter}", [])), "")
    if not isinstance(written, str) or len(written) <= len("TBD"):
        return f"Region {letter}"
    return re.sub(r"(?<=[a-z])(?=[A-Z0-9])", " ", written)
