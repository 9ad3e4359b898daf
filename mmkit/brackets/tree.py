"""A tournament's tree of games: exact chances of advancing, simulations, and brackets on it.

Nobody picks an opening game. Its two teams share one of the 64 *places*, and a pick of that place
counts whichever of them fills it. A bracket, picked or played, is the place that wins each of
`Tree.games`.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mmkit.data.field import PLAY_IN, REGIONS, SEMIFINALS, Field, Slot
from mmkit.data.forecast import Floats, Forecast
from mmkit.errors import MmkitError

Picks = NDArray[np.uint8]
"""One bracket, or one in each column."""
Winners = Mapping[str, int]
"""The team that wins each named slot."""
Positions = NDArray[np.uint16]
"""A team's position in `field.teams`, for each simulated tournament."""
Allowed = NDArray[np.bool_]
"""By round and place, whether it can be picked to win."""
OneHot = NDArray[np.float32]

# The three ways to pair the regions in the Final Four: for each region, the one that it meets.
PAIRINGS = np.array([[1, 0, 3, 2], [2, 3, 0, 1], [3, 2, 1, 0]])
BLOCK = 16_384  # tournaments at a time, which keeps the work in the processor's cache


@dataclass(frozen=True)
class Game:
    """A game that a bracket picks.

    Attributes
    ----------
    slot : Slot
        The game in the field.
    row : int
        Its round's row in tables by round and place. Round 1 is row 0.
    places : slice
        The places that can reach it.
    sides : tuple of slice
        Those on its strong side, and those on its weak side.
    feeders : tuple of int
        The numbers of the games whose winners meet in it.
    """

    slot: Slot
    row: int
    places: slice
    sides: tuple[slice, slice]
    feeders: tuple[int, ...]


class Tree:
    """The games of a field. A `matrix` holds the chance that one of `field.teams` beats another.

    Until it is known which regions meet, exact chances are the mean over the ways to pair them.

    Attributes
    ----------
    games : list of Game
        Round by round, without the opening games. A game's number is its position here.
    index : dict
        Each game's number, by the name of its slot.
    rows : ndarray
        Each game's `row`.
    places : list of str
        Each place's seed, such as "W01", in bracket order.
    lines : ndarray
        Each place's seed line.
    place_of : ndarray
        The place of each of `field.teams`.
    rounds : ndarray
        For two teams, the round in which they would meet; -1 for a team and itself.
    shape : tuple of int
        That of a table by round and place.
    """

    def __init__(self, field: Field) -> None:
        self.field = field
        slots = [slot for slot in field.slots if slot.round != PLAY_IN]
        self.index = {slot.name: number for number, slot in enumerate(slots)}

        sides = [name for slot in slots for name in (slot.strong, slot.weak)]
        seeds = [name for name in sides if name not in self.index]
        self.places = sorted(seeds, key=lambda name: field.span[name].start)
        self._first_teams = np.array([field.span[name].start for name in self.places])
        self.lines = field.lines.to_numpy()[self._first_teams]
        self.place_of = np.empty(len(field.teams), np.uint8)
        for place, name in enumerate(self.places):
            self.place_of[field.span[name]] = place

        self.games = [self._game(slot) for slot in slots]
        self.rows = np.array([game.row for game in self.games])
        self.shape = (field.rounds, len(self.places))
        slot_rounds = np.array([slot.round for slot in field.slots])
        self.rounds = np.where(field.meeting < 0, -1, slot_rounds[field.meeting])

    @property
    def coin_flips(self) -> Floats:
        """The matrix in which every game is a toss-up."""
        return np.full(self.rounds.shape, 0.5)

    def matrix(self, forecast: Forecast, season: int) -> Floats:
        """A forecast's matrix."""
        try:
            return forecast.matrix(season, self.field.teams)
        except MmkitError as error:
            raise MmkitError(
                f"{error} This needs a forecast for every pair of seeded teams."
            ) from error

    def by_place(self, by_team: Floats) -> Floats:
        """Add up the teams that share a place, along the last axis."""
        return np.add.reduceat(by_team, self._first_teams, axis=-1)

    def path(self, team: int) -> list[Slot]:
        """The games that a team must win to be champion."""
        position = self.field.teams.tolist().index(team)
        return [slot for slot in self.field.slots if _within(position, self.field.span[slot.name])]

    def winning_places(self, winners: Winners) -> dict[int, int]:
        """The place that won each decided game, by the game's number."""
        places = dict(zip(self.field.teams.tolist(), self.place_of.tolist(), strict=True))
        picked = [name for name in winners if name in self.index]
        return {self.index[name]: places[winners[name]] for name in picked}

    def given(self, matrix: Floats, winners: Winners) -> Floats:
        """Make these wins certain. Two teams can meet in one slot only, so nothing else changes."""
        matrix = matrix.copy()
        teams = self.field.teams.tolist()
        slots = [slot.name for slot in self.field.slots]
        for name, team in winners.items():
            position = teams.index(team)
            opponents = self.field.meeting[position] == slots.index(name)
            matrix[position, opponents] = 1
            matrix[opponents, position] = 0
        return matrix

    def possible(self, winners: Winners) -> Allowed:
        """Which places can still win in each round."""
        alive = self._as_drawn(self.given(self.coin_flips, winners))
        return self.by_place(alive[1:]) > 0

    def out(self, winners: Winners) -> NDArray[np.bool_]:
        """Which teams can no longer be champion."""
        alive = self._as_drawn(self.given(self.coin_flips, winners))
        return np.asarray(alive[-1] == 0)

    def advancement(self, matrix: Floats) -> Floats:
        """The exact chance of being alive, by round and team. Row 0 is after the opening games."""
        alive = self._as_drawn(matrix)
        if not self.field.final_four_known:
            endings = self._endings(matrix, alive[SEMIFINALS - 1])
            alive[SEMIFINALS:] = np.mean([alive_then for alive_then, _ in endings], axis=0)
        return alive

    def meetings(self, matrix: Floats) -> Floats:
        """The exact chance that two teams play each other."""
        teams = np.arange(len(matrix))
        alive = self._as_drawn(matrix)
        reaching = np.vstack([np.ones(len(teams)), alive])  # by round and team
        # Each of the two must reach the round of their game, and their ways to it are independent.
        arrives = reaching[self.rounds, teams]
        meetings = np.where(self.rounds < 0, 0, arrives * arrives.T)
        if self.field.final_four_known:
            return meetings

        endings = self._endings(matrix, alive[SEMIFINALS - 1])
        between_regions = np.mean([meetings_then for _, meetings_then in endings], axis=0)
        return np.where(self.rounds >= SEMIFINALS, between_regions, meetings)

    def play(
        self, matrix: Floats, count: int, random: np.random.Generator, as_drawn: bool = False
    ) -> Iterator[tuple[Slot, Positions, Positions]]:
        """Play `count` tournaments at once, and give each slot with its winners and its losers.

        Until it is known which regions meet, each tournament pairs them by lot, unless `as_drawn`.
        """
        by_lot = not as_drawn and not self.field.final_four_known
        size = np.uint16(len(matrix))
        chances = matrix.astype(np.float32).ravel()
        holders: dict[str, np.uint16 | Positions] = {
            seed: np.uint16(position) for position, seed in enumerate(self.field.labels)
        }
        for slot in self.field.slots:
            if by_lot and slot.round == SEMIFINALS and len(holders) == len(REGIONS):
                final_four = random.permuted(np.array(list(holders.values())), axis=0)
                holders = dict(zip(holders, final_four, strict=True))
            strong = holders.pop(slot.strong)
            weak = holders.pop(slot.weak)
            chance = chances.take(strong * size + weak)  # matrix[strong, weak], but faster
            strong_won = random.random(count, np.float32) < chance
            # np.where would branch on each toss, and halve the rate in benchmarks/simulation.py.
            winners = strong_won * strong + ~strong_won * weak
            losers = strong + weak - winners
            holders[slot.name] = winners
            yield slot, winners, losers

    def simulate(self, matrix: Floats, count: int, random: np.random.Generator) -> Picks:
        """Play `count` tournaments, and give each one's bracket as a column."""
        played = np.empty((len(self.games), count), np.uint8)
        for start in range(0, count, BLOCK):
            block = played[:, start : start + BLOCK]
            for slot, winners, _ in self.play(matrix, block.shape[1], random, as_drawn=True):
                if slot.round != PLAY_IN:
                    block[self.index[slot.name]] = self.place_of.take(winners)
        return played

    def printed_sides(self, slot: Slot) -> tuple[str, str]:
        """A game's upper and lower side in print, where a region reads 1, 8, 5, 4, 6, 3, 7, 2."""
        first_place = self._places(slot.name).start
        if slot.round == 1 or self.lines[first_place] == 1:
            return slot.strong, slot.weak
        return slot.weak, slot.strong

    def printed(self) -> list[int]:
        """The games' numbers round by round, in the order of a printed bracket."""
        order: list[int] = []
        this_round = [len(self.games) - 1]  # the final
        while this_round:
            order = this_round + order
            slots = [self.games[number].slot for number in this_round]
            sides = [name for slot in slots for name in self.printed_sides(slot)]
            this_round = [self.index[name] for name in sides if name in self.index]
        return order

    def _as_drawn(self, matrix: Floats) -> Floats:
        """`advancement`, with the regions paired as the slots have them."""
        alive = np.ones((self.field.rounds + 1, len(matrix)))
        for slot in self.field.slots:
            strong = self.field.span[slot.strong]
            weak = self.field.span[slot.weak]
            before = alive[slot.round].copy()
            for side, other in ((strong, weak), (weak, strong)):
                wins_if_there = matrix[side, other] @ before[other]
                # The later rows are filled too, so that each holds the chance of arriving there.
                alive[slot.round :, side] = before[side] * wins_if_there
        return alive

    def _endings(self, matrix: Floats, wins_region: Floats) -> Iterator[tuple[Floats, Floats]]:
        """For each of `PAIRINGS`: the last two rows of `advancement`, and who meets in them."""
        letters = [seed[0] for seed in self.field.labels]
        regions = np.array([REGIONS.index(letter) for letter in letters])
        for pairing in PAIRINGS:
            in_semifinal = pairing[regions][:, None] == regions
            in_final = (regions[:, None] != regions) & ~in_semifinal
            finalist = wins_region * ((matrix * in_semifinal) @ wins_region)
            champion = finalist * ((matrix * in_final) @ finalist)

            meetings = in_semifinal * np.outer(wins_region, wins_region)
            meetings += in_final * np.outer(finalist, finalist)
            yield np.stack([finalist, champion]), meetings

    def _game(self, slot: Slot) -> Game:
        feeders = [self.index[name] for name in (slot.strong, slot.weak) if name in self.index]
        return Game(
            slot=slot,
            row=slot.round - 1,
            places=self._places(slot.name),
            sides=(self._places(slot.strong), self._places(slot.weak)),
            feeders=tuple(feeders),
        )

    def _places(self, name: str) -> slice:
        """The places that can reach a slot, or the one that a seed has."""
        places = self.place_of[self.field.span[name]]
        return slice(int(places[0]), int(places[-1]) + 1)


def favourites(tree: Tree, matrix: Floats, allowed: Allowed) -> Picks:
    """The likelier winner of each game that earlier picks set up; the better seed in a toss-up."""
    # A place's chance against another is that of its teams, as far as each is likely to fill it.
    fills = tree.advancement(matrix)[0]
    team_against_place = tree.by_place(fills[:, None] * matrix * fills)
    chances = tree.by_place(team_against_place.T).T

    def merit(row: int, place: int, opponent: int) -> tuple[bool, float, int]:
        # Rounding lets a toss-up be one, whatever the sums above have lost.
        return allowed[row, place], round(chances[place, opponent], 12), -tree.lines[place]

    holders = {name: place for place, name in enumerate(tree.places)}
    for game in tree.games:
        strong = holders[game.slot.strong]
        weak = holders[game.slot.weak]
        upset = merit(game.row, weak, strong) > merit(game.row, strong, weak)
        holders[game.slot.name] = weak if upset else strong
    return np.array([holders[name] for name in tree.index], np.uint8)


def best(tree: Tree, expected: Floats, allowed: Allowed) -> Picks:
    """The bracket with the highest sum of `expected` points, found exactly."""
    gain = np.where(allowed, expected, -np.inf)

    # Going up the tree: the most that a game and all those below it earn, if a place wins it.
    most = np.empty(tree.shape)
    so_far = np.zeros(len(tree.places))
    for game in tree.games:
        strong, weak = game.sides
        best_of_strong = so_far[strong].max()
        best_of_weak = so_far[weak].max()
        so_far[strong] += best_of_weak + gain[game.row, strong]
        so_far[weak] += best_of_strong + gain[game.row, weak]
        most[game.row, game.places] = so_far[game.places]

    # Coming down: a game's winner has won its own feeder, and the other feeder is free.
    picks: dict[int, int] = {}
    for number, game in reversed(list(enumerate(tree.games))):
        if number not in picks:
            picks[number] = game.places.start + int(most[game.row, game.places].argmax())
        for feeder in game.feeders:
            if _within(picks[number], tree.games[feeder].places):
                picks[feeder] = picks[number]
    return np.array([picks[number] for number in range(len(tree.games))], np.uint8)


def draw(
    tree: Tree, shares: Floats, count: int, random: np.random.Generator, evenly: bool = False
) -> Picks:
    """Brackets in which each place wins each round as often as `shares` says.

    Drawing game by game from the first round would not match the shares. So the champion is drawn
    first, and each game still open goes to a place in proportion to its share of winning that game
    and losing the next. `evenly` deals out the places by quota, which leaves only rounding error
    but makes the brackets dependent.
    """

    def choose(weights: Floats, size: int) -> NDArray[np.intp]:
        spots = (random.permutation(size) + 0.5) / size if evenly else random.random(size)
        boundaries = np.cumsum(weights)[:-1]
        return np.asarray(boundaries.searchsorted(spots * weights.sum(), "right"))

    picks = np.empty((len(tree.games), count), np.uint8)
    picks[-1] = choose(shares[-1], count)
    for number, game in reversed(list(enumerate(tree.games))):
        winners = picks[number]
        for feeder in game.feeders:
            places = tree.games[feeder].places
            wins_feeder = shares[tree.games[feeder].row, places]
            stops_here = np.maximum(wins_feeder - shares[game.row, places], 0)
            weights = stops_here if stops_here.any() else wins_feeder

            from_other_side = np.flatnonzero((winners < places.start) | (winners >= places.stop))
            picks[feeder] = winners
            picks[feeder, from_other_side] = places.start + choose(weights, len(from_other_side))
    return picks


def shares_of(tree: Tree, picks: Picks) -> Floats:
    """The share of brackets in which each place wins each round."""
    counts = np.zeros(tree.shape)
    for row, places in zip(tree.rows, picks, strict=True):
        counts[row] += np.bincount(places, minlength=len(tree.places))
    return np.asarray(counts / picks.shape[1])


def one_hot(tree: Tree, picks: Picks, worth: Floats | None = None) -> OneHot:
    """A column for each bracket, with 1 or the pick's `worth` for each round and place picked.

    An entry's column times a tournament's is its score, so one product scores a whole pool.
    """
    brackets = picks.shape[1]
    table = np.zeros((*tree.shape, brackets), np.float32)
    places = np.arange(len(tree.places), dtype=np.uint8)[:, None]
    for game, picked in zip(tree.games, picks, strict=True):
        table[game.row, game.places] = places[game.places] == picked
    if worth is not None:
        table *= worth[..., None].astype(np.float32)
    return table.reshape(-1, brackets)


def _within(position: int, span: slice) -> bool:
    return bool(span.start <= position < span.stop)
