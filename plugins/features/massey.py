"""Other people's rankings, from Kenneth Massey's collection."""

from __future__ import annotations

from collections.abc import Sequence
from difflib import get_close_matches

import pandas as pd

import mmkit

STALE_AFTER = 21  # days behind the newest ranks
COMPLETE = 0.9  # share of teams ranked; polls stop at 25


def massey(
    snapshot: mmkit.Snapshot, systems: Sequence[str] = (), if_present: bool = False
) -> pd.DataFrame:
    """The mean rank over all systems, and the latest rank in each of `systems`. Lower is better.

    A system that the data never has is an error, unless it is wanted only `if_present`.
    """
    rows = snapshot.table("ordinals")
    if rows.empty:
        return pd.DataFrame()
    rows = rows[rows.RankingDayNum == rows.groupby("SystemName").RankingDayNum.transform("max")]
    ranks = (
        rows.groupby(["TeamID", "SystemName"]).OrdinalRank.mean().unstack().reindex(snapshot.teams)
    )
    day, ranked = rows.groupby("SystemName").RankingDayNum.max(), ranks.count()
    complete = ranked >= COMPLETE * ranked.max()
    composite = ranks.loc[:, complete & (day >= day[complete].max() - STALE_AFTER)].mean(
        axis="columns"
    )
    wanted = _names(systems)
    # A poll puts the teams that it leaves out below its last; a complete list has merely missed them.
    for name in ranks.columns.intersection(wanted):
        ranks[name] = ranks[name].fillna(composite if complete[name] else ranks[name].max() + 1)
    return ranks.reindex(columns=list(dict.fromkeys(["composite", *wanted]))).assign(
        composite=composite
    )


def check_systems(
    snapshot: mmkit.Snapshot, systems: Sequence[str] = (), if_present: bool = False
) -> None:
    known = snapshot.history("ordinals").SystemName.unique().tolist()
    for name in _names(systems):
        if known and name not in known and not if_present:
            close = get_close_matches(name, known, cutoff=0.5) or sorted(known)[:12]
            raise mmkit.MmkitError(
                f"The data has no Massey system '{name}'. Did you mean {' or '.join(close)}?"
            )


def _names(systems: Sequence[str]) -> list[str]:
    return [
        str(name).upper() for name in (systems if isinstance(systems, list | tuple) else [systems])
    ]
