"""The weighted mean of several submissions, in log-odds."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from mmkit import storage
from mmkit.data.conventions import (
    is_simulated,
    listed,
)
from mmkit.data.dataset import SIMULATED
from mmkit.data.forecast import PAIR, Floats, Forecast, from_log_odds, log_odds, pair_ids
from mmkit.errors import MmkitError, some
from mmkit.kaggle.submissions import DECIMALS, read_forecast, write_submission
from mmkit.notes import Result, noted, warn
from mmkit.tables.files import TableSource

# 0 and 1 have no log-odds, so a blend counts them as the nearest chance that a file can hold.
LEAST_CHANCE = 10**-DECIMALS
# A 0 or a 1 that is this close to the other files' chances is only a rounded mismatch.
NEARLY_AGREED = 0.05


@dataclass(frozen=True, eq=False)
class Blend(Result):
    """What `blend` returns. It goes wherever a submission does.

    Attributes
    ----------
    forecast : Forecast
        The weighted mean.
    members : DataFrame
        A row for each submission that has some weight: its name, its share of the weight, its
        number of rows, and the mean distance of its chances from the blend's.
    file : Path or None
        Where the blend was written.
    """

    forecast: Forecast = field(repr=False)
    members: pd.DataFrame
    file: Path | None


@noted
def blend(
    forecasts: Iterable[Forecast | TableSource],
    weights: Sequence[float] | None = None,
    out: str | Path | None = None,
) -> Blend:
    """Average submissions in log-odds.

    Parameters
    ----------
    forecasts : list of path, DataFrame or Forecast
        Rows are matched by ID. A row that some lack is the blend of the others.
    weights : list of float, optional
        One for each submission. Equal by default.
    out : path, optional
        Where to write the result. A different file of that name is kept in `earlier/` beside it.

    Returns
    -------
    Blend
        Its `forecast` is the weighted mean.

    Examples
    --------
    >>> import pandas as pd
    >>> mine = pd.DataFrame({"ID": ["2016_1112_1114"], "Pred": [0.9]})
    >>> theirs = pd.DataFrame({"ID": ["2016_1112_1114"], "Pred": [0.5]})
    >>> mmkit.blend([mine, theirs], weights=[3, 2], out="both.csv").forecast.table
       Season  TeamA  TeamB      Pred
    0    2016   1112   1114  0.788905
    """
    members = [read_forecast(source) for source in listed(forecasts)]
    shares = _shares(weights, len(members))
    file = storage.destination(out) if out else None
    # A submission without weight adds no rows either.
    members = [member for member, share in zip(members, shares, strict=True) if share > 0]
    shares = shares[shares > 0]

    pairs = pd.concat([member.table[PAIR] for member in members]).drop_duplicates(ignore_index=True)
    # A row for each member and a column for each pair, with NaN where the member lacks it.
    chances = np.stack([member.found(pairs) for member in members])
    _check_members(members, pairs, chances)
    mean = _mean_in_log_odds(chances, shares)

    blended = Forecast(pairs.assign(Pred=mean), str(file or "blend"))
    if file:
        write_submission(blended, file)
    table = pd.DataFrame(
        {
            "name": [member.name for member in members],
            "weight": shares,
            "rows": [len(member.table) for member in members],
            "distance": np.nanmean(np.abs(chances - mean), axis=1),
        }
    )
    return Blend(blended, table, file)


def _shares(weights: Sequence[float] | None, count: int) -> Floats:
    """The weights of `count` submissions, checked and scaled to add up to 1."""
    if count < 2:
        raise MmkitError("A blend needs at least two submissions.")
    given = [1] * count if weights is None else listed(weights)
    try:
        numbers = np.array(given, float).ravel()
    except (TypeError, ValueError) as error:
        raise MmkitError(f"Weights are numbers, such as 3,2, not {some(given)}.") from error

    if len(numbers) != count:
        raise MmkitError(
            f"There are {count} submissions and {len(numbers)} weights. Give one weight for each."
        )
    if not np.isfinite(numbers).all() or numbers.min() < 0 or not numbers.any():
        raise MmkitError(
            f"Weights must be finite and not negative, and one must be above 0: {some(numbers)}."
        )
    return np.asarray(numbers / numbers.sum())


def _check_members(members: list[Forecast], pairs: pd.DataFrame, chances: Floats) -> None:
    """Refuse a member that has nothing to be blended with, and warn of gaps and certainties."""
    shared = np.count_nonzero(~np.isnan(chances), axis=0) > 1
    disputed = np.nanmax(chances, axis=0) - np.nanmin(chances, axis=0) > NEARLY_AGREED
    for member, own in zip(members, chances, strict=True):
        lacking = np.isnan(own)
        if len(members) > 1 and not shared[~lacking].any():
            raise MmkitError(
                f"{member.name} shares no ID with the others. Check its season and gender."
            )
        if lacking.any():
            rows = _some_rows(pairs[lacking])
            warn(f"{member.name} lacks {rows}; the others' forecasts are used there.")

        certain = disputed & np.isin(own, (0, 1))
        if certain.any():
            warn(
                f"{member.name} gives 0 or 1 in {_some_rows(pairs[certain])}. That counts as a "
                "million to one, and outweighs the others; blend the forecasts from before any "
                "gamble or override."
            )
    if is_simulated(pairs.TeamA.max()):
        warn(SIMULATED)


def _mean_in_log_odds(chances: Floats, shares: Floats) -> Floats:
    """Each column's weighted mean, over the members that have a chance there."""
    odds = log_odds(chances.clip(LEAST_CHANCE, 1 - LEAST_CHANCE))
    share_present = shares @ ~np.isnan(chances)
    mean = from_log_odds(shares @ np.nan_to_num(odds) / share_present)

    # A mean is certain only if all its chances are, whatever rounding would make of it.
    uncertain = mean.clip(LEAST_CHANCE, 1 - LEAST_CHANCE)
    lowest = np.nanmin(chances, axis=0)
    unanimous = lowest == np.nanmax(chances, axis=0)
    return np.where(unanimous, lowest, uncertain).round(DECIMALS)


def _some_rows(pairs: pd.DataFrame) -> str:
    return f"{len(pairs):,} of the rows, such as {some(pair_ids(pairs.head(3)))}"
