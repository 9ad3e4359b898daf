"""A tournament's field: who is seeded where, and the tree of slots that gives every game its round."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from mmkit.errors import MmkitError, some

if TYPE_CHECKING:
    from mmkit.data.league import League

PLAY_IN = 0


@dataclass(frozen=True)
class Slot:
    """One game. `strong` and `weak` name the seed or slot that feeds each side. Play-ins are round 0."""

    name: str
    strong: str
    weak: str
    round: int


def standard_slots() -> dict[str, tuple[str, str]]:
    """The 64-team tree, for editions that come without a slots table."""
    slots: dict[str, tuple[str, str]] = {}
    for region in "WXYZ":
        feeders = [f"{region}{line:02}" for line in range(1, 17)]
        for round_ in range(1, 5):
            names = [f"R{round_}{region}{game + 1}" for game in range(len(feeders) // 2)]
            slots |= {name: (feeders[game], feeders[-1 - game]) for game, name in enumerate(names)}
            feeders = names
    return slots | {"R5WX": ("R4W1", "R4X1"), "R5YZ": ("R4Y1", "R4Z1"), "R6CH": ("R5WX", "R5YZ")}


class Field:
    """Seeds (`{"W01": team}`) and slots (`{"R1W1": ("W01", "W16")}`) for a field of any size.

    `slots` lists games round by round, top of the bracket first. `teams` is in bracket order too, so the
    teams that can reach a seed or slot are `teams[span[name]]`.
    """

    def __init__(
        self, seeds: Mapping[str, int], slots: Mapping[str, tuple[str, str]] | None = None
    ) -> None:
        self.seeds = dict(seeds)
        # Some slots tables leave out play-ins, which the seeds (X16a, X16b) still show.
        play_ins = {seed[:-1]: (seed, seed[:-1] + "b") for seed in seeds if seed.endswith("a")}
        feeders = play_ins | dict(slots or standard_slots())
        roots = set(feeders) - {name for pair in feeders.values() for name in pair}
        if len(roots) != 1:
            raise MmkitError(
                f"the slots must lead to one final, not to {some(sorted(roots)) or 'none'}"
            )
        self.span: dict[str, slice] = {}
        order: list[str] = []
        games: list[Slot] = []

        def visit(name: str) -> int:
            if name in self.span:
                raise MmkitError(f"{name} feeds two slots")
            self.span[name] = slice(start := len(order), None)
            round_ = PLAY_IN
            if name in seeds:
                order.append(name)
            elif name in feeders:
                below = max(map(visit, feeders[name]))
                round_ = PLAY_IN if name in play_ins else below + 1
                games.append(Slot(name, *feeders[name], round_))
            else:
                raise MmkitError(f"no team has seed {name}")
            self.span[name] = slice(start, len(order))
            return round_

        self.rounds = visit(roots.pop())
        if stranded := sorted(set(seeds) - set(order)):
            raise MmkitError(f"no slot takes seed {some(stranded)}")
        self.slots = sorted(games, key=lambda slot: slot.round)
        self.teams: NDArray[np.int64] = np.array([seeds[seed] for seed in order])
        self.labels = pd.Series(order, index=pd.Index(self.teams, name="TeamID"), name="Seed")
        self.lines = pd.Series(
            [int(seed[1:3]) for seed in order], index=self.labels.index, name="Seed"
        )

    def positions(self, teams: ArrayLike) -> NDArray[np.intp]:
        """Each team's place in `teams`, or -1."""
        return self.labels.index.get_indexer(pd.Index(np.ravel(teams))).reshape(np.shape(teams))

    @cached_property
    def meeting(self) -> NDArray[np.intp]:
        """For two positions, the index in `slots` of the only game in which they can meet."""
        table = np.full((len(self.teams),) * 2, -1)
        for index, slot in enumerate(self.slots):
            strong, weak = self.span[slot.strong], self.span[slot.weak]
            table[strong, weak] = table[weak, strong] = index
        return table

    def round_of(self, team_a: ArrayLike, team_b: ArrayLike) -> NDArray[np.int64]:
        """The round in which each pair would meet, or -1 if either is not in the field."""
        a, b = self.positions(team_a), self.positions(team_b)
        rounds = np.array([*(slot.round for slot in self.slots), -1])
        return np.where((a < 0) | (b < 0), -1, rounds[self.meeting[a, b]])

    def winners(self, games: pd.DataFrame) -> dict[str, int]:
        """Who won each decided slot. A team seen in a later game has won all before it, forfeits included."""
        decided = {}
        for winner, loser in zip(
            self.positions(games.WTeamID), self.positions(games.LTeamID), strict=True
        ):
            last = self.meeting[winner, loser]
            for position, slots in ((winner, self.slots[: last + 1]), (loser, self.slots[:last])):
                for slot in slots:
                    if self.span[slot.name].start <= position < self.span[slot.name].stop:
                        decided[slot.name] = int(self.teams[position])
        return decided


STAGES = ("Round of 64", "Round of 32", "Sweet 16", "Elite 8", "Final 4", "Final", "Champion")


def round_name(number: int) -> str:
    return "Opening round" if number == PLAY_IN else STAGES[number - 1]


def seeding(league: League, season: int) -> pd.DataFrame:
    """Each seeded team's name, seed line and region, by TeamID, in the order of the field's `teams`."""
    field, about = league.require_field(season), league.table("seasons", season)
    letters = field.labels.str[0]
    regions = {
        letter: _region(letter, next(iter(about.get(f"Region{letter}", [])), ""))
        for letter in set(letters)
    }
    names = [league.names.get(team, str(team)) for team in field.teams.tolist()]
    return pd.DataFrame({"Team": names, "Seed": field.lines, "Region": letters.map(regions)})


def _region(letter: str, title: object) -> str:
    """Kaggle writes FortWorth1 for Fort Worth 1, and TBD or NA1 while there is no name."""
    if not isinstance(title, str) or len(title) <= 3:
        return f"Region {letter}"
    return re.sub(r"(?<=[a-z])(?=[A-Z0-9])", " ", title)
