"""A tournament's field: who is seeded where, and the tree of slots that gives a game its round."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from mmkit.errors import MmkitError, some

Feeders = Mapping[str, tuple[str, str]]  # for each slot, the two seeds or slots that feed it

PLAY_IN = 0  # the round before the first
STAGES = ("Round of 64", "Round of 32", "Sweet 16", "Elite 8", "Final 4", "Final", "Champion")
REGIONS = "WXYZ"
SEED_LINES = range(1, 17)
SEMIFINALS = 5  # the first round in which regions meet
REGIONAL_FINALS = ["R4W1", "R4X1", "R4Y1", "R4Z1"]
FINAL_FOUR = {"R5WX": ("R4W1", "R4X1"), "R5YZ": ("R4Y1", "R4Z1"), "R6CH": ("R5WX", "R5YZ")}


@dataclass(frozen=True)
class Slot:
    """One game of a tournament, whoever comes to play in it.

    Attributes
    ----------
    name : str
        Kaggle's, such as "R1W1".
    strong, weak : str
        The seed or the earlier slot that each team comes from.
    round : int
        0 for a play-in, and 6 for the final of a field of 64 or more.
    """

    name: str
    strong: str
    weak: str
    round: int


class Field:
    """The teams in a tournament of any size, and the games in which they can meet.

    `snapshot.field` and `league.field(season)` give one.

    Parameters
    ----------
    seeds : mapping of str to int
        The team that has each seed, as in `{"W01": 1181}`. "W16a" and "W16b" meet in a play-in.
    slots : mapping of str to (str, str), optional
        The seeds or slots that feed each game, as in `{"R1W1": ("W01", "W16")}`. By default, the
        tree for 64 teams. They may stop at the regional finals, if the rest is not known.

    Attributes
    ----------
    seeds : dict of str to int
        As given.
    teams : ndarray of int
        Their IDs in bracket order, from top to bottom. A team's position is its index here.
    slots : list of Slot
        The games, round by round and from the top down. Each has a `name`, its `round`, and the
        `strong` and `weak` seed or slot that feeds it.
    span : dict of str to slice
        `teams[span[name]]` are the teams that can reach a seed or a slot.
    rounds : int
        The round of the final. Play-ins are round 0.
    final_four_known : bool
        Whether it is known which regions meet. If not, the last three `slots` are only stand-ins.

    Raises
    ------
    MmkitError
        If the slots do not lead from every seed to one final.

    Examples
    --------
    >>> seeds = {"W01": 1101, "W02": 1102, "W03": 1103}
    >>> field = mmkit.Field(seeds, {"R1": ("W02", "W03"), "R2": ("W01", "R1")})
    >>> field.round_of([1102, 1101], [1103, 1103]).tolist()
    [1, 2]
    >>> field.teams[field.span["R1"]].tolist()
    [1102, 1103]
    """

    def __init__(self, seeds: Mapping[str, int], slots: Feeders | None = None) -> None:
        self.seeds = dict(seeds)
        self.slots: list[Slot] = []
        self.span: dict[str, slice] = {}

        # Some slots tables leave out play-ins, which the seeds (X16a, X16b) still show.
        play_in_lines = [seed.removesuffix("a") for seed in seeds if seed.endswith("a")]
        play_ins = {line: (f"{line}a", f"{line}b") for line in play_in_lines}
        feeders = play_ins | dict(slots or standard_slots())

        self.final_four_known = _last_slots(feeders) != REGIONAL_FINALS
        if not self.final_four_known:
            feeders |= FINAL_FOUR

        order: list[str] = []
        self.rounds = self._lay_out(_final_of(feeders), feeders, order)
        if stranded := sorted(set(seeds) - set(order)):
            raise MmkitError(f"no slot takes seed {some(stranded)}")
        self.slots.sort(key=lambda slot: slot.round)

        self.teams: NDArray[np.int64] = np.array([seeds[seed] for seed in order])
        self._order = order
        self._by_team = pd.Index(self.teams, name="TeamID")

    @cached_property
    def labels(self) -> pd.Series[str]:
        """Each team's seed, such as "W16a", by TeamID in bracket order."""
        return pd.Series(self._order, self._by_team, name="Seed")

    @cached_property
    def lines(self) -> pd.Series[int]:
        """Each team's seed line, from 1 to 16, by TeamID in bracket order."""
        return pd.Series([int(seed[1:3]) for seed in self._order], self._by_team, name="Seed")

    @cached_property
    def meeting(self) -> NDArray[np.intp]:
        """For two positions, the index in `slots` of the only game in which they can meet."""
        size = len(self.teams)
        table = np.full((size, size), -1)
        for index, slot in enumerate(self.slots):
            strong = self.span[slot.strong]
            weak = self.span[slot.weak]
            table[strong, weak] = index
            table[weak, strong] = index
        return table

    def positions(self, teams: ArrayLike) -> NDArray[np.intp]:
        """Find teams in the bracket.

        Parameters
        ----------
        teams : array-like of int
            IDs, in any shape.

        Returns
        -------
        ndarray of int
            Each one's index in the field's `teams`, or -1 if it is not in the field.
        """
        found = self._by_team.get_indexer(pd.Index(np.ravel(teams), copy=False))
        return found.reshape(np.shape(teams))

    def round_of(self, team_a: ArrayLike, team_b: ArrayLike) -> NDArray[np.int64]:
        """Find the round in which pairs of teams would meet.

        Parameters
        ----------
        team_a, team_b : int or array-like of int
            IDs.

        Returns
        -------
        ndarray of int
            0 for a play-in, and -1 where the two are not different teams of the field.
        """
        first = self.positions(team_a)
        second = self.positions(team_b)
        can_meet = (first >= 0) & (second >= 0) & (first != second)
        rounds = np.array([slot.round for slot in self.slots])
        return np.where(can_meet, rounds[self.meeting[first, second]], -1)

    def meeting_in_words(self, round_: int) -> str:
        """Name the round in which two teams would meet, as far as that is known.

        Parameters
        ----------
        round_ : int
            From `round_of`.

        Returns
        -------
        str
            Such as "Sweet 16".
        """
        if round_ >= SEMIFINALS and not self.final_four_known:
            return "Final 4 or the Final"
        return round_name(round_)

    def winners(self, games: pd.DataFrame) -> dict[str, int]:
        """Tell who has won each slot that is decided.

        A team that is seen in a later game has won all before it, forfeits included.

        Parameters
        ----------
        games : DataFrame
            Tournament games, with WTeamID and LTeamID.

        Returns
        -------
        dict of str to int
            The winner's ID, by the slot's name.
        """
        winners = self.positions(games.WTeamID)
        losers = self.positions(games.LTeamID)
        decided: dict[str, int] = {}
        for winner, loser in zip(winners, losers, strict=True):
            played = self.meeting[winner, loser]
            decided |= self._won_by(winner, self.slots[: played + 1])
            decided |= self._won_by(loser, self.slots[:played])
        return decided

    def _won_by(self, position: int, slots: list[Slot]) -> dict[str, int]:
        """Those of the slots that lie on a team's path, each with that team as its winner."""
        won = {}
        for slot in slots:
            span = self.span[slot.name]
            if span.start <= position < span.stop:
                won[slot.name] = int(self.teams[position])
        return won

    def _lay_out(self, name: str, feeders: Feeders, order: list[str]) -> int:
        """Add a seed to `order`, or a slot and all that feeds it to `slots`. Return its round."""
        if name in self.span:
            raise MmkitError(f"{name} feeds two slots")
        start = len(order)
        self.span[name] = slice(start, None)  # at once, in case the slots go round in a circle

        if name in self.seeds:
            order.append(name)
            number = PLAY_IN
        elif name in feeders:
            strong, weak = feeders[name]
            before = [self._lay_out(feeder, feeders, order) for feeder in (strong, weak)]
            is_play_in = f"{name}a" in self.seeds
            number = PLAY_IN if is_play_in else max(before) + 1
            self.slots.append(Slot(name, strong, weak, number))
        else:
            raise MmkitError(f"no team has seed {name}")

        self.span[name] = slice(start, len(order))
        return number


def round_name(number: int) -> str:
    """What a round is called, such as "Sweet 16"."""
    return "Opening round" if number == PLAY_IN else STAGES[number - 1]


def standard_slots() -> dict[str, tuple[str, str]]:
    """The tree for 64 teams, for editions that come without a slots table."""
    slots = {}
    for region in REGIONS:
        left = [f"{region}{line:02}" for line in SEED_LINES]
        for number in range(1, 5):
            names = [f"R{number}{region}{game + 1}" for game in range(len(left) // 2)]
            # The best seed that is left meets the worst, and so on inward.
            for name, strong, weak in zip(names, left, reversed(left), strict=False):
                slots[name] = (strong, weak)
            left = names
    return slots | FINAL_FOUR


def _last_slots(feeders: Feeders) -> list[str]:
    """Those that feed no other."""
    feeding = {name for pair in feeders.values() for name in pair}
    return sorted(set(feeders) - feeding)


def _final_of(feeders: Feeders) -> str:
    finals = _last_slots(feeders)
    if len(finals) != 1:
        raise MmkitError(f"the slots must lead to one final, not to {some(finals) or 'none'}")
    return finals[0]
