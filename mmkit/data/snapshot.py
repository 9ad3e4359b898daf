"""What was known on a day of a season, and what became known once the season had finished."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np
import pandas as pd

from mmkit.data.conventions import DEADLINE as DEADLINE
from mmkit.data.conventions import SELECTION_SUNDAY as SELECTION_SUNDAY
from mmkit.data.field import Field
from mmkit.notes import record, recording

if TYPE_CHECKING:
    from mmkit.data.league import League

T = TypeVar("T")


class Memo:
    def __init__(self) -> None:
        self._derived: dict[object, Any] = {}

    def derive(self, compute: Callable[..., T], *arguments: object) -> T:
        """`compute(self, *arguments)`, worked out once. Treat the result as read-only."""
        key = (compute, *arguments)
        if key not in self._derived:
            self._derived[key] = compute(self, *arguments)
        return cast(T, self._derived[key])


class Snapshot(Memo):
    """One gender's tables cut at the end of one day of a season. Nothing later can be reached from it."""

    def __init__(self, league: League, season: int, day: int = DEADLINE) -> None:
        super().__init__()
        self.season = season
        self.day = day
        self.gender = league.gender
        self.tables_used: set[str] = set()
        self._league = league

    @property
    def latest(self) -> bool:
        """Whether this is the data's last season, which a file that has just been downloaded is about."""
        return self.season == self._league.seasons[-1]

    def table(self, name: str) -> pd.DataFrame:
        """This season's rows of a table; empty if the data lacks it."""
        return self._cut(name, self._league.table(name, self.season))

    def history(self, name: str) -> pd.DataFrame:
        """This and every earlier season's rows, with earlier tournaments."""
        return self._cut(name, self._league.table(name))

    def has(self, name: str) -> bool:
        """Whether a table has rows by now. A source's own table is unknown without that source's files."""
        return name in self._league.tables and not self.table(name).empty

    def _cut(self, name: str, rows: pd.DataFrame) -> pd.DataFrame:
        self.tables_used.add(name)
        return self._league.declaration(name).known(rows, self.season, self.day)

    @contextmanager
    def watching(self) -> Iterator[set[str]]:
        """Gather the names of the tables that a block reads, itself or through a remembered result."""
        used: set[str] = set()
        before, self.tables_used = self.tables_used, used
        try:
            yield used
        finally:
            before |= used
            self.tables_used = before

    def derive(self, compute: Callable[..., T], *arguments: object) -> T:
        """`compute(self, *arguments)`, worked out once. Treat the result as read-only."""
        key = (compute, *arguments)
        if key not in self._derived:
            with self.watching() as used, recording() as files:
                self._derived[key] = compute(self, *arguments), used, files
        result, used, files = self._derived[key]
        # Whoever gets the result depends on all that went into it.
        self.tables_used |= used
        for file in files.values():
            record(file)
        return cast(T, result)

    @property
    def games(self) -> pd.DataFrame:
        return self.derive(_games).copy()

    @property
    def box_scores(self) -> pd.DataFrame:
        """The games that have box scores, which may be some or none."""
        return self.table("box_scores")

    @property
    def teams(self) -> pd.Index[int]:
        """This season's teams, in order of ID."""
        return self.derive(_teams)

    @property
    def field(self) -> Field | None:
        """Seeds and the slots tree; None until they are announced."""
        self.tables_used.add("seeds")
        return self._league.field(self.season) if self.day >= SELECTION_SUNDAY else None

    @property
    def previous(self) -> Snapshot | None:
        """The season before, at its deadline."""
        earlier = [season for season in self._league.seasons if season < self.season]
        return self._league.snapshot(earlier[-1]) if earlier else None


def _games(snapshot: Snapshot) -> pd.DataFrame:
    return snapshot.table("games")


def _teams(snapshot: Snapshot) -> pd.Index[int]:
    games = snapshot.games
    listed = [
        games.WTeamID,
        games.LTeamID,
        *(snapshot.table(t).TeamID for t in ("conferences", "seeds")),
    ]
    teams: list[int] = np.unique(np.concatenate(listed)).tolist()
    return pd.Index(teams, name="TeamID")


@dataclass(frozen=True)
class FinishedSeason:
    """A season with its post-season. Only the audit and decontamination plugins see one."""

    snapshot: Snapshot
    games: pd.DataFrame
    """The NCAA tournament's games, then those of the secondary tournaments."""
    box_scores: pd.DataFrame
    """Box scores of the NCAA tournament, where the data has them."""
    rounds: pd.Series[int]
    """For each seeded team, the round in which it lost: 0 is a play-in, and the champion has 7."""

    @classmethod
    def of(cls, league: League, season: int) -> FinishedSeason:
        field, played = league.require_field(season), league.table("tourney_games", season)
        winners = field.winners(played)
        rounds = field.lines * 0 + 1
        for slot in field.slots:
            if slot.round == 0:
                rounds.iloc[field.span[slot.name]] = 0
            if slot.name in winners:
                rounds.at[winners[slot.name]] = slot.round + 1
        games = pd.concat([played, league.table("secondary_games", season)], ignore_index=True)
        boxes = league.table("tourney_box_scores", season)
        return cls(league.snapshot(season), games, boxes, rounds.rename("Round"))
