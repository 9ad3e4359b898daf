"""Yuan et al. (2015), section 6.2: regressions on the round in which a team was eliminated."""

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
    residuals = post - post.groupby(_rounds(post, seasons)).transform("mean")
    return (residuals + post.mean()).reset_index()


def model_2(
    table: pd.DataFrame,
    seasons: Mapping[int, mmkit.FinishedSeason],
    pre_file: str,
    aliases_file: str | None = None,
) -> pd.DataFrame:
    """Add each round's mean difference from a pre-tournament copy (the paper's Model II)."""
    post = table.set_index(KEY)
    copy = mmkit.read_outside(
        pre_file, seasons[max(seasons)].snapshot, aliases=aliases_file, columns=post.columns
    )
    pre = (
        copy.numbers[copy.columns(post.columns)].set_axis(post.columns, axis=1).reindex(post.index)
    )
    if pre.isna().all(axis=None):
        raise mmkit.MmkitError(
            f"{pre_file} has none of the seasons to repair ({min(seasons)}-{max(seasons)}), and model-2 "
            "needs both copies of at least one. Use replay, which needs no copy."
        )
    # One table may hold both genders' ratings while the copy holds one's, under the same names.
    if pre.corrwith(post).max() < LEAST_LIKENESS:
        raise mmkit.MmkitError(
            f"{pre_file} is not an earlier copy of the {seasons[max(seasons)].snapshot.gender}'s ratings: "
            "its numbers are unlike theirs. Check its gender, or use replay, which needs no copy."
        )
    return (
        post + (pre - post).groupby(_rounds(post, seasons)).transform("mean").fillna(0)
    ).reset_index()


def _rounds(ratings: pd.DataFrame, seasons: Mapping[int, mmkit.FinishedSeason]) -> pd.Series[int]:
    rounds = pd.concat({year: season.rounds for year, season in seasons.items()}, names=KEY)
    return rounds.reindex(ratings.index, fill_value=NOT_SEEDED)
