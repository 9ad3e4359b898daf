"""A contest: its size and prizes, and what entries win in it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mmkit.brackets.bracket import Bracket
from mmkit.brackets.tree import Marks, Picks, draw, marks
from mmkit.data.forecast import Floats
from mmkit.errors import MmkitError
from mmkit.notes import track

MAX_ENTRIES = 100_000
Counts = NDArray[np.intp]


def checked_prizes(payout: Sequence[float] | Floats, entries: int) -> Floats:
    if not 2 <= entries <= MAX_ENTRIES or entries % 1:
        raise MmkitError(f"A contest must have from 2 to {MAX_ENTRIES:,} entries.")
    prizes = np.trim_zeros(np.array(payout, float).ravel(), "b")
    if not (len(prizes) and np.isfinite(prizes).all() and (np.diff(prizes, append=0) <= 0).all()):
        raise MmkitError(
            "The payout lists positive prizes from first place down, such as 70,20,10."
        )
    if len(prizes) > entries:
        raise MmkitError(f"The payout has {len(prizes):,} prizes for only {entries:,} entries.")
    return prizes


def check_effort(effort: float, seed: int) -> None:
    if not 0.01 <= effort <= 4 or seed < 0:
        raise MmkitError("The effort must be from 0.01 to 4, and the seed cannot be negative.")


def prize(payout: Floats, ahead: Counts, level: Counts) -> Floats:
    """An entry's prize with so many rivals ahead of it and level with it. Ties split what they cover."""
    paid = np.concatenate([[0], np.cumsum(payout)])
    covered = paid.take(ahead + level + 1, mode="clip") - paid.take(ahead, mode="clip")
    return np.asarray(covered / (level + 1))


def places_to_aim_at(payout: Floats, entries: int, count: int) -> Counts:
    """A payout is a mix of prizes for "k-th or better". These are `count` values of k, in proportion."""
    steps = np.cumsum(-np.diff(payout, append=0)[: entries - 1])
    return np.asarray(1 + steps.searchsorted((np.arange(count) + 0.5) / count * steps[-1]))


_EXACT_BELOW = 2**24  # float32 adds whole numbers exactly up to here
_BATCH = 8192


@dataclass(frozen=True)
class Prospects:
    """The chance of first place (a tie of k counts 1 / k) and the expected prize, with standard errors."""

    win: float
    win_error: float
    prize: float
    prize_error: float
    gap_error: float
    """The standard error of the gap in `win` to the first entry tried, which met the same luck."""
    prize_gap_error: float


class Contest:
    """`size` entries, all but ours drawn from `shares`. `payout` lists the prizes from first place down."""

    def __init__(self, bracket: Bracket, shares: Floats, size: int, payout: Floats) -> None:
        self.bracket, self.tree = bracket, bracket.tree
        self.shares, self.size, self.payout = shares, size, payout
        # Ties must be exact, so points become whole numbers, in the finest decimal unit that fits.
        most = sum(bracket.worth[game.row, game.places].max() for game in self.tree.games)
        self.worth = np.round(bracket.worth * 10 ** np.floor(np.log10(_EXACT_BELOW / 2 / most)))

    def scorers(self, entries: Picks) -> Marks:
        """A row for each entry, which times a tournament's marks is its score."""
        return marks(self.tree, entries, self.worth).T

    def split(self, tournaments: int) -> tuple[int, int]:
        """A number of pools, and of tournaments in each. A small pool's rivals are much of its luck."""
        pools = int(np.clip(tournaments // self.size, 50, min(2000, tournaments // 20 + 50)))
        return pools, max(tournaments // pools, 1)

    def pools(
        self, count: int, each: int, random: np.random.Generator
    ) -> Iterator[tuple[Marks, Marks]]:
        """Fresh rivals' scorers, and a row of marks for `each` fresh tournament, `count` times over."""
        together = max(_BATCH // max(each, self.size), 1)
        for done in range(0, count, together):
            now = min(together, count - done)
            rivals = self.scorers(draw(self.tree, self.shares, now * (self.size - 1), random))
            played = marks(self.tree, self.tree.simulate(self.bracket.matrix, now * each, random)).T
            yield from zip(np.split(rivals, now), np.split(played, now), strict=True)

    def prospects(
        self, entries: Picks, tournaments: int, random: np.random.Generator
    ) -> list[Prospects]:
        """Enter each column of `entries`, alone, against the same rivals in the same tournaments."""
        ours, (count, each) = self.scorers(entries), self.split(tournaments)
        pools = track(self.pools(count, each, random), "Playing fresh pools", count)
        win, paid = np.stack([self.winnings(ours, *pool).mean(axis=2) for pool in pools], axis=2)

        def error(means: Floats) -> Floats:
            """Tournaments that share rivals are not independent, but pools are."""
            return np.asarray(means.std(axis=1, ddof=1) / np.sqrt(count))

        figures = [win.mean(axis=1), error(win), paid.mean(axis=1), error(paid)]
        figures += [error(win - win[0]), error(paid - paid[0])]
        return [Prospects(*row) for row in np.column_stack(figures).tolist()]

    def winnings(self, ours: Marks, rivals: Marks, played: Marks) -> Floats:
        """The share of first place and the prize, by entry and tournament. Ties split their prizes."""
        score = ours @ played.T
        ahead, level = np.zeros((2, *score.shape), np.intp)
        live, start = np.arange(len(played)), 0
        while start < len(rivals) and len(
            live
        ):  # a few rivals settle most tournaments, so look in stages
            stop = start + min(max(3 * start, 100), 2048)
            theirs = rivals[start:stop] @ (played[live] if start else played).T
            for entry, own in enumerate(score[:, live]):
                ahead[entry, live] += (theirs > own).sum(axis=0, dtype=np.int16)
                level[entry, live] += (theirs == own).sum(axis=0, dtype=np.int16)
            live, start = live[ahead[:, live].min(axis=0) < len(self.payout)], stop
        return np.array([prize(payout, ahead, level) for payout in (np.ones(1), self.payout)])
