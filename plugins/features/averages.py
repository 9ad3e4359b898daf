"""Season averages and percentages, with no regard to the strength of opponents."""

from __future__ import annotations

import pandas as pd

import mmkit

from .teams import by_team

EXPONENT = 11.5


def pythagorean(scored: pd.Series[float], allowed: pd.Series[float]) -> pd.Series[float]:
    """The share of games that a team with this offence and defence should win."""
    return 1 / (1 + (allowed / scored) ** EXPONENT)


def espn(snapshot: mmkit.Snapshot) -> pd.DataFrame:
    """Points, margin, fouls, turnovers and rebounds a game, and points for and against per possession."""
    every, boxed = snapshot.derive(_averages)
    return by_team(
        snapshot,
        points=every.Score,
        margin=every.Score - every.Allowed,
        fouls=boxed.PF,
        turnovers=boxed.TO,
        rebounds=boxed.OR + boxed.DR,
        off_eff=boxed.Score / boxed.Possessions,
        def_eff=boxed.Allowed / boxed.Possessions,
    )


def season_stats(snapshot: mmkit.Snapshot) -> pd.DataFrame:
    """Pythagorean expectation, eFG%, points per possession, economy, free throw % and win %."""
    every, boxed = snapshot.derive(_averages)
    return by_team(
        snapshot,
        pyth=pythagorean(every.Score, every.Allowed),
        efg_pct=(boxed.FGM + 0.5 * boxed.FGM3) / boxed.FGA,
        ppp=boxed.Score / boxed.Possessions,
        economy=boxed.Ast + boxed.Stl - boxed.TO,
        ft_pct=boxed.FTM / boxed.FTA,
        win_pct=every.Won,
    )


def box_means(snapshot: mmkit.Snapshot) -> pd.DataFrame:
    """Points and box-score counts a game, the team's own (FGA) and its opponents' (OppFGA)."""
    every, boxed = snapshot.derive(_averages)
    counts = {name: boxed[name] for count in mmkit.BOX for name in (count, f"Opp{count}")}
    return by_team(
        snapshot,
        Score=every.Score,
        Allowed=every.Allowed,
        Margin=every.Score - every.Allowed,
        **counts,
    )


def _averages(snapshot: mmkit.Snapshot) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each team's means over all its games, and over those that have a box score."""
    rows = mmkit.team_games(snapshot)
    return rows.groupby("TeamID").mean(), rows[rows.Possessions.notna()].groupby("TeamID").mean()
