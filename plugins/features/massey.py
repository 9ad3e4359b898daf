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

    `composite` averages the systems that rank nearly every team and are up to date. A team outside
    a poll is one below its last. A system that the data never has is an error, unless it is wanted
    only `if_present`.
    """
    rows = snapshot.table("ordinals")
    if rows.empty:
        return pd.DataFrame()
    rows = rows[rows.RankingDayNum == rows.groupby("SystemName").RankingDayNum.transform("max")]
    ranks = rows.groupby(["TeamID", "SystemName"]).OrdinalRank.mean().unstack()
    ranks = ranks.reindex(snapshot.teams)

    teams_ranked = ranks.count()
    is_complete = teams_ranked >= COMPLETE * teams_ranked.max()
    day = rows.groupby("SystemName").RankingDayNum.max()
    is_fresh = day >= day[is_complete].max() - STALE_AFTER
    composite = ranks.loc[:, is_complete & is_fresh].mean(axis="columns")

    wanted = _names(systems)
    for name in ranks.columns.intersection(wanted):
        # A complete list has merely missed a team. A poll puts it below the last that it names.
        unranked = composite if is_complete[name] else ranks[name].max() + 1
        ranks[name] = ranks[name].fillna(unranked)
    columns = list(dict.fromkeys(["composite", *wanted]))
    return ranks.reindex(columns=columns).assign(composite=composite)


def check_systems(
    snapshot: mmkit.Snapshot, systems: Sequence[str] = (), if_present: bool = False
) -> None:
    """Refuse a system that no season has. Data with no rankings at all, as the women's, passes."""
    known = snapshot.history("ordinals").SystemName.unique().tolist()
    if if_present or not known:
        return
    for name in _names(systems):
        if name not in known:
            close = get_close_matches(name, known, cutoff=0.5) or sorted(known)[:12]
            raise mmkit.MmkitError(
                f"The data has no Massey system '{name}'. Did you mean {' or '.join(close)}?"
            )


def _names(systems: Sequence[str]) -> list[str]:
    """A recipe may give one name without a list, and in either case."""
    names = systems if isinstance(systems, list | tuple) else [systems]
    return [str(name).upper() for name in names]
