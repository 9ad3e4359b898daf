"""How much luck to allow for, when many ideas have been tried on the same games.

The best of many useless ideas always looks good. This is White's reality check, with each idea's
gain divided by its standard error, as in Romano and Wolf's test: a bootstrap of the games finds how
far the luckiest idea gets when none is any good. Ideas that are alike share their luck, so they
count for less than one each.
"""

from __future__ import annotations

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from mmkit.data.forecast import Floats
from mmkit.experiment.comparison import FALSE_ALARMS

Summary = NDArray[np.float32]

BATCHES = 512  # of games. They are enough to show how alike two ideas are, and quick to resample.
DRAWS = 4000


def summary_of(gaps: Floats) -> Summary:
    """An idea's loss less `default`'s in each game, summed in batches and scaled to length 1."""
    batches = np.arange(len(gaps)) % BATCHES
    sums = np.bincount(batches, gaps - gaps.mean(), BATCHES)
    length = np.linalg.norm(sums) or 1
    return np.asarray(sums / length, np.float32)


def independent_ideas(summaries: Sequence[Summary]) -> float:
    """How many unrelated ideas would give the luckiest of them the same lead as these do."""
    if len(summaries) < 2:
        return len(summaries)
    # Each draw weighs the batches at random, and gives every idea's lead in standard errors.
    weights = np.random.default_rng(0).standard_normal((DRAWS, BATCHES), np.float32)
    leads = weights @ np.stack(summaries, axis=1)
    luckiest = np.abs(leads).max(axis=1)

    limit = float(np.quantile(luckiest, 1 - FALSE_ALARMS))
    chance_for_one = 2 * NormalDist().cdf(-limit)
    return float(np.clip(FALSE_ALARMS / chance_for_one, 1, len(summaries)))
