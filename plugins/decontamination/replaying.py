"""Undo the post-season by replaying it on our own imitation of each column."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import pandas as pd

import mmkit

KEY = ["Season", "TeamID"]
SHARE_SPREAD = 0.3  # how far from all of the change a contaminated column is expected to hold
LEAST_FIT = 0.5
ROUNDING = 1e-4  # a standardised sum of columns that varies less than this is an identity


def replay(table: pd.DataFrame, seasons: Mapping[int, mmkit.FinishedSeason]) -> pd.DataFrame:
    """Subtract the change that post-season games made to our own matching rating."""
    ratings = table.set_index(KEY)
    repaired = {}
    for year in ratings.index.unique("Season"):
        given = pd.DataFrame(ratings.loc[year])
        columns = {name: _undo(values, seasons[year]) for name, values in given.items()}
        repaired[year] = _keep_identities(given, pd.DataFrame(columns))
    joined: pd.DataFrame = pd.concat(repaired, names=KEY)
    return joined.reindex(ratings.index).reset_index()


def _undo(values: pd.Series[float], season: mmkit.FinishedSeason) -> pd.Series[float]:
    found = mmkit.trace(values, season)
    if found is None or found.fit < LEAST_FIT:
        return values

    # The less precise the measured share, the further it is shrunk toward 1.
    trust = SHARE_SPREAD**2 / (SHARE_SPREAD**2 + found.error**2)
    share = 1 + trust * (found.share - 1)
    return found.without(max(share, 0))


def _keep_identities(given: pd.DataFrame, repaired: pd.DataFrame) -> pd.DataFrame:
    """Make columns that added up, as margin = offence - defence, do so again.

    Otherwise the gap between them would tell the round.
    """
    changed = repaired.ne(given).any()
    complete = given.loc[:, changed & given.notna().all() & (given.std() > 0)]
    teams, columns = complete.shape
    if not 1 < columns < teams:  # with as many columns as teams, some would add up by chance
        return repaired

    # An identity is a direction in which the standardised columns do not vary.
    variances, directions = np.linalg.eigh(complete.corr())
    identities = directions[:, variances < ROUNDING]

    # Take back the part of the change that lies in those directions.
    change = (repaired[complete.columns] - complete) / complete.std()
    breach = (change @ identities @ identities.T).set_axis(complete.columns, axis=1)
    return repaired.sub(breach * complete.std(), fill_value=0)[given.columns]
