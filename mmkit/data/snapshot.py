"""What was known on a day of a season, and what became known once the season had finished."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast

import numpy as np
import pandas as pd

from mmkit.data.conventions import DEADLINE, SELECTION_SUNDAY
from mmkit.data.field import PLAY_IN, Field
from mmkit.notes import Files, record, recording

if TYPE_CHECKING:
    from mmkit.data.league import League

T = TypeVar("T")


class Snapshot:
    """One gender's tables, as they stood at the end of one day of a season.

    It is all that a feature is given, and nothing later can be reached from it. Get one with
    `league.snapshot(season, day)`. Its tables are copies, which you may change.

    Parameters
    ----------
    league : League
        The tables to cut.
    season : int
        The tournament's year.
    day : int, default 133
        As in DayNum. The default is the deadline, the Monday after Selection Sunday.

    Attributes
    ----------
    season, day : int
        As given.
    gender : {"men", "women"}
        The league's.

    Examples
    --------
    >>> snapshot = mmkit.simulate(teams=80)["men"].snapshot(2016, day=100)
    >>> int(snapshot.games.DayNum.max())
    99
    >>> snapshot.field is None
    True
    >>> int(snapshot.history("tourney_games").Season.max())
    2015
    """

    def __init__(self, league: League, season: int, day: int = DEADLINE) -> None:
        self.season = season
        self.day = day
        self.gender = league.gender
        self._league = league
        self._derived: dict[object, _Derived] = {}
        self._tables_used: set[str] = set()

    @property
    def games(self) -> pd.DataFrame:
        """The regular season's games so far, with Kaggle's current column names."""
        return self.derive(_games).copy()

    @property
    def box_scores(self) -> pd.DataFrame:
        """Those of `games` that have box scores, which may be some or none."""
        return self.table("box_scores")

    @property
    def teams(self) -> pd.Index[int]:
        """The IDs of this season's teams, in order."""
        return self.derive(_teams)

    @property
    def field(self) -> Field | None:
        """The tournament's seeds and slots; None until they are announced."""
        self._tables_used.add("seeds")
        return self._league.field(self.season) if self.day >= SELECTION_SUNDAY else None

    @property
    def previous(self) -> Snapshot | None:
        """The season before, at its deadline; None if the data has no earlier one."""
        earlier = [season for season in self._league.seasons if season < self.season]
        return self._league.snapshot(earlier[-1]) if earlier else None

    @property
    def latest(self) -> bool:
        """Whether this is the data's last season, which a freshly downloaded file is about."""
        return self.season == self._league.seasons[-1]

    def table(self, name: str) -> pd.DataFrame:
        """Get this season's rows of a table, as far as they were known.

        Parameters
        ----------
        name : str
            Such as "ordinals", "conferences" or a source's own table.

        Returns
        -------
        DataFrame
            Empty if the edition lacks the table.
        """
        return self._cut(name, self._league.table(name, self.season))

    def history(self, name: str) -> pd.DataFrame:
        """Get the rows of this season so far, and of every earlier one.

        Parameters
        ----------
        name : str
            A table's name. "tourney_games" gives the earlier tournaments.

        Returns
        -------
        DataFrame
            Empty if the edition lacks the table.
        """
        return self._cut(name, self._league.table(name))

    def has(self, name: str) -> bool:
        """Tell whether a table has any rows of this season by now.

        Parameters
        ----------
        name : str
            A table's name. A source's own table exists only where that source's files do, so ask
            this before reading one.

        Returns
        -------
        bool
        """
        return name in self._league.tables and not self.table(name).empty

    def feature(self, name: str, **options: Any) -> pd.Series[float] | pd.DataFrame:
        """Get another feature's values, as they were on this day.

        Parameters
        ----------
        name : str
            Any feature of teams that is installed, or that the run in hand was given.
        **options
            The feature's own.

        Returns
        -------
        Series or DataFrame
            By TeamID, as the feature gives them. Empty if the season lacks what it needs.

        Examples
        --------
        >>> snapshot = mmkit.simulate(teams=80)["men"].snapshot(2016)
        >>> momentum = snapshot.feature("elo", k=60) - snapshot.feature("elo", k=10)
        >>> momentum.index.name
        'TeamID'
        """
        from mmkit.forecasting.features import feature_of

        return feature_of(self._league, self, name, options)

    def derive(self, compute: Callable[..., T], *arguments: object) -> T:
        """Work out `compute(snapshot, *arguments)` once in a run, and remember it.

        `snapshot.previous.derive(rate)` is a cheap way to carry a rating over from last season.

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
            with self.watching() as tables, recording() as files:
                self._derived[key] = _Derived(compute(self, *arguments), tables, files)
        derived = self._derived[key]

        # Whoever gets the result depends on all that went into it.
        self._tables_used.update(derived.tables)
        for file in derived.files.values():
            record(file)
        return cast(T, derived.result)

    @contextmanager
    def watching(self) -> Iterator[set[str]]:
        """Find out which tables a `with` block reads, itself or through `derive`.

        Yields
        ------
        set of str
            Their names, filled in as the block runs.
        """
        outside = self._tables_used
        inside: set[str] = set()
        self._tables_used = inside
        try:
            yield inside
        finally:
            outside.update(inside)
            self._tables_used = outside

    def _cut(self, name: str, rows: pd.DataFrame) -> pd.DataFrame:
        self._tables_used.add(name)
        return self._league.declaration(name).known(rows, self.season, self.day)


@dataclass(frozen=True)
class FinishedSeason:
    """A season with its post-season. Only the audit and decontamination plugins see one.

    Attributes
    ----------
    snapshot : Snapshot
        The season at its deadline.
    games : DataFrame
        The NCAA tournament's games, and then those of the secondary tournaments.
    box_scores : DataFrame
        Those of the NCAA tournament, where the data has them.
    rounds : Series of int
        By TeamID, the round in which each seeded team lost: 0 is a play-in, and the champion has 7.

    Examples
    --------
    >>> finished = mmkit.FinishedSeason.of(mmkit.simulate(teams=80)["men"], 2016)
    >>> finished.rounds.value_counts().sort_index().tolist()
    [4, 32, 16, 8, 4, 2, 1, 1]
    """

    snapshot: Snapshot
    games: pd.DataFrame
    box_scores: pd.DataFrame
    rounds: pd.Series[int]

    @classmethod
    def of(cls, league: League, season: int) -> FinishedSeason:
        """Take a season from a league.

        Parameters
        ----------
        league : League
            It must have that season's seeds.
        season : int
            The tournament's year.

        Returns
        -------
        FinishedSeason
        """
        field = league.require_field(season)
        tournament = league.table("tourney_games", season)
        secondary = league.table("secondary_games", season)
        return cls(
            league.snapshot(season),
            games=pd.concat([tournament, secondary], ignore_index=True),
            box_scores=league.table("tourney_box_scores", season),
            rounds=_rounds_reached(field, tournament),
        )


class _Derived(NamedTuple):
    """A remembered result, with the tables and the files that were read for it."""

    result: Any
    tables: set[str]
    files: Files


def _games(snapshot: Snapshot) -> pd.DataFrame:
    return snapshot.table("games")


def _teams(snapshot: Snapshot) -> pd.Index[int]:
    games = snapshot.derive(_games)
    conferences = snapshot.table("conferences")
    seeds = snapshot.table("seeds")
    mentioned = np.concatenate([games.WTeamID, games.LTeamID, conferences.TeamID, seeds.TeamID])
    teams: list[int] = np.sort(pd.unique(mentioned)).tolist()
    return pd.Index(teams, name="TeamID")


def _rounds_reached(field: Field, games: pd.DataFrame) -> pd.Series[int]:
    winners = field.winners(games)
    rounds = pd.Series(1, field.lines.index, name="Round")
    for slot in field.slots:
        if slot.round == PLAY_IN:
            rounds.iloc[field.span[slot.name]] = PLAY_IN
        if slot.name in winners:
            rounds.at[winners[slot.name]] = slot.round + 1
    return rounds
