"""Undo the post-season by replaying it on our own imitation of each column."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import pandas as pd

import mmkit

SHARE_SPREAD = 0.3  # how far from all of the change a contaminated column is expected to hold
LEAST_FIT = 0.5
ROUNDING = 1e-4  # a standardised sum of columns that varies less than this is an identity


def replay(table: pd.DataFrame, seasons: Mapping[int, mmkit.FinishedSeason]) -> pd.DataFrame:
    """Subtract the change that post-season games made to our own matching rating."""
    ratings = table.set_index(["Season", "TeamID"])
    repaired = {
        year: _undo_season(pd.DataFrame(ratings.loc[year]), seasons[year])
        for year in ratings.index.unique("Season")
    }
    joined: pd.DataFrame = pd.concat(repaired, names=["Season", "TeamID"])
    return joined.reindex(ratings.index).reset_index()


def _undo_season(before: pd.DataFrame, season: mmkit.FinishedSeason) -> pd.DataFrame:
    """Columns that added up (margin = offence - defence) must still do so, or the gap would tell the round."""
    after = pd.DataFrame({name: _undo(values, season) for name, values in before.items()})
    whole = before.loc[:, before.notna().all() & (before.std() > 0) & after.ne(before).any()]
    if not 1 < whole.shape[1] < len(whole):
        return after
    variances, directions = np.linalg.eigh(whole.corr())
    identities = directions[:, variances < ROUNDING]
    change = (after[whole.columns] - whole) / whole.std()
    return after.sub(
        whole.std() * (change @ identities @ identities.T).set_axis(whole.columns, axis=1),
        fill_value=0,
    )[before.columns]


def _undo(values: pd.Series[float], season: mmkit.FinishedSeason) -> pd.Series[float]:
    found = mmkit.trace(values, season)
    if found is None or found.fit < LEAST_FIT:
        return values
    trust = SHARE_SPREAD**2 / (SHARE_SPREAD**2 + found.error**2)
    return found.without(max(1 + trust * (found.share - 1), 0))
