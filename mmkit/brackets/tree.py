"""The slots tree as a bracket sees it: exact chances of advancing, and simulated tournaments.

Nobody picks an opening game. Its two teams share one of the 64 *places*, and a pick of that place counts
whichever of them fills it. A bracket, picked or played, is the place that wins each of `Tree.games`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mmkit.data.field import PLAY_IN, Field, Slot
from mmkit.data.forecast import Floats, Forecast
from mmkit.errors import MmkitError

Picks = NDArray[np.uint8]
"""One bracket, or one in each column."""
Winners = Mapping[str, int]
"""The team that wins each named slot."""
Positions = NDArray[np.uint16]
Outcome = tuple[Slot, Positions, Positions]
"""A game, with its winner's and its loser's position in `field.teams` in each tournament."""

_BATCH = 16_384  # tournaments at a time, which keeps the work in the processor's cache


@dataclass(frozen=True)
class Game:
    """`row` is its round less one. `sides` are the places on each side; `feeders` are earlier games."""

    slot: Slot
    row: int
    places: slice
    sides: tuple[slice, slice]
    feeders: tuple[int, ...]


class Tree:
    """A `matrix` holds the chance that one of `field.teams` beats another. Tables are round by place."""

    def __init__(self, field: Field) -> None:
        self.field = field
        slots = [slot for slot in field.slots if slot.round != PLAY_IN]
        self.index = {slot.name: number for number, slot in enumerate(slots)}
        entrants = [
            name for slot in slots for name in (slot.strong, slot.weak) if name not in self.index
        ]
        self.places = sorted(entrants, key=lambda name: field.span[name].start)
        self._starts = np.array([field.span[name].start for name in self.places])
        self.place_of = (
            self._starts.searchsorted(np.arange(len(field.teams)), "right") - 1
        ).astype(np.uint8)
        self.lines = field.lines.to_numpy()[self._starts]
        self.games = [self._game(slot) for slot in slots]
        self.rows = np.array([game.row for game in self.games])
        self.shape = (field.rounds, len(self.places))
        # The round in which two teams would meet, and -1 for a team and itself.
        self.rounds = np.array([*(slot.round for slot in field.slots), -1])[field.meeting]

    def _game(self, slot: Slot) -> Game:
        def places(name: str) -> slice:
            teams = self.field.span[name]
            return slice(int(self.place_of[teams.start]), int(self.place_of[teams.stop - 1]) + 1)

        feeders = tuple(self.index[name] for name in (slot.strong, slot.weak) if name in self.index)
        return Game(
            slot,
            slot.round - 1,
            places(slot.name),
            (places(slot.strong), places(slot.weak)),
            feeders,
        )

    def matrix(self, forecast: Forecast, season: int) -> Floats:
        try:
            return forecast.matrix(season, self.field.teams)
        except MmkitError as error:
            raise MmkitError(
                f"{error} This needs a forecast for every pair of seeded teams."
            ) from error

    def by_place(self, by_team: Floats) -> Floats:
        return np.add.reduceat(by_team, self._starts, axis=-1)

    def path(self, team: int) -> list[Slot]:
        """The games that a team must win to be champion."""
        position, span = self.field.teams.tolist().index(team), self.field.span
        return [
            slot
            for slot in self.field.slots
            if span[slot.name].start <= position < span[slot.name].stop
        ]

    def winning_places(self, winners: Winners) -> dict[int, int]:
        """The place that won each decided game, by the game's number."""
        place = dict(zip(self.field.teams.tolist(), self.place_of.tolist(), strict=True))
        return {
            self.index[name]: place[team] for name, team in winners.items() if name in self.index
        }

    def given(self, matrix: Floats, winners: Winners) -> Floats:
        """Make these wins certain. Two teams can meet in only one slot, so no other game changes."""
        matrix, teams = matrix.copy(), self.field.teams.tolist()
        names = [slot.name for slot in self.field.slots]
        for name, team in winners.items():
            position = teams.index(team)
            rivals = self.field.meeting[position] == names.index(name)
            matrix[position, rivals], matrix[rivals, position] = 1, 0
        return matrix

    def possible(self, winners: Winners) -> NDArray[np.bool_]:
        """Which places can still win in each round."""
        coin_flips = np.full((len(self.field.teams),) * 2, 0.5)
        return self.by_place(self.advancement(self.given(coin_flips, winners))[1:]) > 0

    def advancement(self, matrix: Floats) -> Floats:
        """Each team's exact chance of being alive after each round, from the opening games in row 0."""
        alive = np.ones((self.field.rounds + 1, len(matrix)))
        for slot in self.field.slots:
            strong, weak = self.field.span[slot.strong], self.field.span[slot.weak]
            before = alive[slot.round].copy()
            alive[slot.round :, strong] = before[strong] * (matrix[strong, weak] @ before[weak])
            alive[slot.round :, weak] = before[weak] * (matrix[weak, strong] @ before[strong])
        return alive

    def meetings(self, matrix: Floats) -> Floats:
        """The exact chance that two teams play each other."""
        size = len(matrix)
        arriving = np.vstack([np.ones(size), self.advancement(matrix)])[
            self.rounds, np.arange(size)
        ]
        return np.where(self.rounds < 0, 0, arriving * arriving.T)

    def play(self, matrix: Floats, count: int, random: np.random.Generator) -> Iterator[Outcome]:
        """Play `count` tournaments at once, a slot at a time, opening games included."""
        size, chances = np.uint16(len(matrix)), matrix.astype(np.float32).ravel()
        holder: dict[str, np.uint16 | Positions]
        holder = {seed: np.uint16(position) for position, seed in enumerate(self.field.labels)}
        for slot in self.field.slots:
            strong, weak = holder.pop(slot.strong), holder.pop(slot.weak)
            won = random.random(count, np.float32) < chances.take(strong * size + weak)
            # np.where branches on each toss, which nearly halves the rate in benchmarks/simulation.py.
            holder[slot.name] = winner = won * strong + ~won * weak
            yield slot, winner, strong + weak - winner

    def simulate(self, matrix: Floats, count: int, random: np.random.Generator) -> Picks:
        """Play `count` tournaments, one to a column."""
        played = np.empty((len(self.games), count), np.uint8)
        for start in range(0, count, _BATCH):
            batch = played[:, start : start + _BATCH]
            for slot, winner, _ in self.play(matrix, batch.shape[1], random):
                if slot.round != PLAY_IN:
                    batch[self.index[slot.name]] = self.place_of.take(winner)
        return played

    def sides(self, slot: Slot) -> tuple[str, str]:
        """A game's upper and lower side on a printed bracket, where a region reads 1, 8, 5, 4, 6, 3, 7, 2."""
        leads_region = self.lines[self.place_of[self.field.span[slot.name].start]] == 1
        return (
            (slot.weak, slot.strong)
            if slot.round > 1 and not leads_region
            else (slot.strong, slot.weak)
        )

    def printed(self) -> list[int]:
        """The games' numbers round by round, in the order of a printed bracket."""
        order = [len(self.games) - 1]
        for number in order:
            lower_first = reversed(self.sides(self.games[number].slot))
            order += [self.index[name] for name in lower_first if name in self.index]
        return order[::-1]


Marks = NDArray[np.float32]


def draw(
    tree: Tree, shares: Floats, count: int, random: np.random.Generator, evenly: bool = False
) -> Picks:
    """Brackets in which each place wins each round as often as `shares` says.

    Drawing game by game from the first round would not match them. So the champion is drawn first, and each
    game still open goes to a place in proportion to its share of winning that game and losing the next.
    `evenly` deals out the places by quota, which leaves only rounding error but makes the brackets dependent.
    """

    def choose(weights: Floats, size: int) -> NDArray[np.intp]:
        spots = (random.permutation(size) + 0.5) / size if evenly else random.random(size)
        return np.asarray(np.cumsum(weights)[:-1].searchsorted(spots * weights.sum(), "right"))

    picks = np.empty((len(tree.games), count), np.uint8)
    picks[-1] = choose(shares[-1], count)
    for number, game in reversed(list(enumerate(tree.games))):
        for feeder in game.feeders:
            row, places = tree.games[feeder].row, tree.games[feeder].places
            picks[feeder] = picks[number]
            undecided = np.flatnonzero(
                (picks[number] < places.start) | (picks[number] >= places.stop)
            )
            stops_here = np.maximum(shares[row, places] - shares[game.row, places], 0)
            weights = stops_here if stops_here.any() else shares[row, places]
            picks[feeder, undecided] = places.start + choose(weights, len(undecided))
    return picks


def shares_of(tree: Tree, picks: Picks) -> Floats:
    """The share of brackets in which each place wins each round."""
    counts = np.zeros(tree.shape)
    for row, places in zip(tree.rows, picks, strict=True):
        counts[row] += np.bincount(places, minlength=len(tree.places))
    return np.asarray(counts / picks.shape[1])


def marks(tree: Tree, picks: Picks, worth: Floats | None = None) -> Marks:
    """A column for each bracket, with a 1 (or the pick's `worth`) for each round and place that it picks.

    Entries' marks times tournaments' marks are scores, so one matrix product scores a whole pool.
    """
    table = np.zeros((*tree.shape, picks.shape[1]), np.float32)
    places = np.arange(len(tree.places), dtype=np.uint8)[:, None]
    for game, picked in zip(tree.games, picks, strict=True):
        table[game.row, game.places] = places[game.places] == picked
    if worth is not None:
        table *= worth[..., None].astype(np.float32)
    return table.reshape(-1, picks.shape[1])
