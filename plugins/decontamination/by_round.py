"""Yuan et al. (2015), section 6.2: regressions on the round in which a team was eliminated.

A regression on one indicator for each round fits each round's mean.
"""

from __future__ import annotations

from collections.abc import Mapping

import pandas as pd

import mmkit

KEY = ["Season", "TeamID"]
NOT_SEEDED = -1
LEAST_LIKENESS = 0.9  # a correlation; a tournament hardly lowers it from 1


def model_1(table: pd.DataFrame, seasons: Mapping[int, mmkit.FinishedSeason]) -> pd.DataFrame:
    """Keep what the round of elimination does not explain (the paper's Model I)."""
    post = table.set_index(KEY)
    residuals = post - _mean_by_round(post, seasons)
    # Unlike the paper, add the mean back, so that repaired and clean seasons share a level.
    return (residuals + post.mean()).reset_index()


def model_2(
    table: pd.DataFrame,
    seasons: Mapping[int, mmkit.FinishedSeason],
    pre_file: str,
    aliases_file: str | None = None,
) -> pd.DataFrame:
    """Add each round's mean difference from a pre-tournament copy (the paper's Model II)."""
    post = table.set_index(KEY)
    snapshot = seasons[max(seasons)].snapshot
    copy = mmkit.read_outside(pre_file, snapshot, aliases=aliases_file, columns=post.columns)
    pre = copy.numbers[copy.columns(post.columns)]
    pre = pre.set_axis(post.columns, axis=1).reindex(post.index)

    if pre.isna().all(axis=None):
        raise mmkit.MmkitError(
            f"{pre_file} has none of the seasons to repair ({min(seasons)}-{max(seasons)}), and "
            "model-2 needs both copies of at least one. Use replay, which needs no copy."
        )
    # One table may hold both genders' ratings while the copy holds one's, under the same names.
    if pre.corrwith(post).max() < LEAST_LIKENESS:
        raise mmkit.MmkitError(
            f"{pre_file} is not an earlier copy of the {snapshot.gender}'s ratings: its numbers "
            "are unlike theirs. Check its gender, or use replay, which needs no copy."
        )

    corrections = _mean_by_round(pre - post, seasons).fillna(0)
    return (post + corrections).reset_index()


def _mean_by_round(
    values: pd.DataFrame, seasons: Mapping[int, mmkit.FinishedSeason]
) -> pd.DataFrame:
    """For each row, the mean over all the teams that went as far, in any season."""
    rounds = pd.concat({year: season.rounds for year, season in seasons.items()}, names=KEY)
    return values.groupby(rounds.reindex(values.index, fill_value=NOT_SEEDED)).transform("mean")
