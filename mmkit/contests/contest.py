"""A contest: its size and prizes, and what our entries win in simulations of it.

A bracket pool (pool.py) and a Kaggle competition (competition.py) are each a `Contest`, with their
own model of rivals. Both play tournaments in `Batches`, and count the rivals that finish ahead of
each of our entries. Every chance and expected prize is estimated from those `Placings`.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mmkit.data.forecast import Floats
from mmkit.errors import MmkitError

MAX_ENTRIES = 100_000
MIN_EFFORT = 0.01
MAX_EFFORT = 4

Counts = NDArray[np.int32]


@dataclass(frozen=True, eq=False)
class Contest:
    """The size of a contest, and what it pays.

    Attributes
    ----------
    entries : int
        Ours and its rivals.
    prizes : ndarray
        From first place down.
    """

    entries: int
    prizes: Floats

    def places_to_aim_at(self, count: int) -> NDArray[np.intp]:
        """A place for a search to aim at in each of `count` batches, in proportion to its worth.

        Prizes of 70, 20 and 10 are 50 for coming first, 10 more for second or better, and 10 more
        for third or better. So five batches in seven aim at first place.
        """
        worth = -np.diff(self.prizes, append=0)
        # A prize for last place or better is certain, so there is no aiming at it.
        cumulative = np.cumsum(worth[: self.entries - 1])
        evenly_spaced = (np.arange(count) + 0.5) / count * cumulative[-1]
        return np.asarray(1 + cumulative.searchsorted(evenly_spaced))


@dataclass(frozen=True)
class Batches:
    """`count` batches of `size` simulated tournaments. Each batch meets fresh rivals."""

    count: int
    size: int

    @classmethod
    def split(cls, tournaments: float, count: int) -> Batches:
        """Share the tournaments equally among `count` batches."""
        return cls(count, max(int(tournaments / count), 1))

    @property
    def tournaments(self) -> int:
        """How many there are in all."""
        return self.count * self.size


@dataclass(frozen=True, eq=False)
class Placings:
    """How many rivals finish `ahead` of and `level` with us, by entry, batch and tournament."""

    ahead: Counts
    level: Counts

    def winnings(self, prizes: Floats, entry: int) -> Floats:
        """What one of our entries wins, by batch and tournament. Ties split what they cover."""
        ahead = self.ahead[entry]
        sharing = self.level[entry] + 1
        paid_down_to = np.concatenate([[0], np.cumsum(prizes)])
        # Clipping pays nothing more for the places past the last prize.
        paid_above = paid_down_to.take(ahead, mode="clip")
        covered = paid_down_to.take(ahead + sharing, mode="clip") - paid_above
        return np.asarray(covered / sharing)


class Estimate(NamedTuple):
    """A mean over simulated tournaments, and its standard error."""

    mean: float
    error: float


def estimate(values: Floats, among: NDArray[np.bool_] | None = None) -> Estimate:
    """The mean of `values`, which are by batch and tournament, or of those marked in `among`."""
    if among is None:
        among = np.ones(values.shape, bool)
    if not among.any():
        return Estimate(np.nan, np.nan)

    mean = values[among].mean()
    # Tournaments that share rivals are not independent, but batches are.
    deviations = np.where(among, values - mean, 0).sum(axis=1)
    error_of_sum = deviations.std(ddof=1) * np.sqrt(len(deviations))
    return Estimate(float(mean), float(error_of_sum / among.sum()))


def gap_between(values: Floats, among: NDArray[np.bool_]) -> Estimate:
    """How much higher the mean of `values` is among the marked tournaments than among the rest."""
    if among.all() or not among.any():
        return Estimate(np.nan, np.nan)

    marked = values[among].mean()
    rest = values[~among].mean()
    deviations = np.where(among, (values - marked) / among.sum(), (rest - values) / (~among).sum())
    # What a batch's own rivals do to both means cancels within it.
    by_batch = deviations.sum(axis=1)
    return Estimate(float(marked - rest), float(by_batch.std(ddof=1) * np.sqrt(len(by_batch))))


def top(places: int) -> Floats:
    """Prizes of 1 for so many places. Their expected value is the chance of finishing there."""
    return np.ones(places)


def check_entries(entries: int) -> None:
    """Refuse a size that no contest has."""
    if not 2 <= entries <= MAX_ENTRIES or entries % 1:
        raise MmkitError(f"A contest must have from 2 to {MAX_ENTRIES:,} entries.")


def checked_prizes(payout: Sequence[float], entries: int) -> Floats:
    """The prizes in a user's payout, if a contest of this size can pay them."""
    check_entries(entries)
    prizes = np.trim_zeros(np.array(payout, float).ravel(), "b")
    usable = len(prizes) > 0 and np.isfinite(prizes).all()
    if not usable or (np.diff(prizes, append=0) > 0).any():
        raise MmkitError(
            "The payout lists positive prizes from first place down, such as 70,20,10."
        )
    if len(prizes) > entries:
        raise MmkitError(f"The payout has {len(prizes):,} prizes for only {entries:,} entries.")
    return prizes


def check_effort(effort: float, seed: int) -> None:
    """Refuse an effort or a seed that no simulation can use."""
    if not MIN_EFFORT <= effort <= MAX_EFFORT or seed < 0:
        raise MmkitError(
            f"The effort must be from {MIN_EFFORT} to {MAX_EFFORT}, "
            "and the seed cannot be negative."
        )
