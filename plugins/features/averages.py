"""Season averages and percentages, and the RPI, which is made of them."""

from __future__ import annotations

import pandas as pd

import mmkit

PYTHAGOREAN_EXPONENT = 11.5


def espn(snapshot: mmkit.Snapshot) -> pd.DataFrame:
    """Points, margin, fouls, turnovers and rebounds a game, and points a possession each way."""
    every = snapshot.derive(_means)
    boxed = snapshot.derive(_means_with_box_scores)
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
    """Pythagorean expectation, eFG%, points per possession, economy, free throw % and win %.

    Economy is assists plus steals less turnovers, per game.
    """
    every = snapshot.derive(_means)
    boxed = snapshot.derive(_means_with_box_scores)
    return by_team(
        snapshot,
        pyth=pythagorean(every.Score, every.Allowed),
        efg_pct=(boxed.FGM + 0.5 * boxed.FGM3) / boxed.FGA,  # a three is worth half as much again
        ppp=boxed.Score / boxed.Possessions,
        economy=boxed.Ast + boxed.Stl - boxed.TO,
        ft_pct=boxed.FTM / boxed.FTA,
        win_pct=every.Won,
    )


def box_means(snapshot: mmkit.Snapshot) -> pd.DataFrame:
    """Points and box-score counts a game, the team's own (FGA) and its opponents' (OppFGA)."""
    every = snapshot.derive(_means)
    boxed = snapshot.derive(_means_with_box_scores)

    columns = {
        "Score": every.Score,
        "Allowed": every.Allowed,
        "Margin": every.Score - every.Allowed,
    }
    for count in mmkit.BOX:
        columns[count] = boxed[count]
        columns[f"Opp{count}"] = boxed[f"Opp{count}"]
    return by_team(snapshot, **columns)


def rpi(snapshot: mmkit.Snapshot) -> pd.Series[float]:
    """A quarter of the win %, half of opponents' win % and a quarter of their opponents'.

    An opponent's record leaves out its games against the team.
    """
    rows = mmkit.team_games(snapshot)
    record = rows.groupby("TeamID").Won

    head_to_head = rows.groupby(["TeamID", "Opponent"]).Won
    meetings = head_to_head.transform("size")
    meetings_lost = meetings - head_to_head.transform("sum")
    other_wins = rows.Opponent.map(record.sum()) - meetings_lost
    other_games = rows.Opponent.map(record.size()) - meetings

    opponents = (other_wins / other_games).fillna(0.5).groupby(rows.TeamID).mean()
    their_opponents = rows.Opponent.map(opponents).groupby(rows.TeamID).mean()
    index = 0.25 * record.mean() + 0.5 * opponents + 0.25 * their_opponents
    return index.reindex(snapshot.teams).rename(None)


def pythagorean(scored: pd.Series[float], allowed: pd.Series[float]) -> pd.Series[float]:
    """The share of games that a team with this offence and defence should win."""
    return 1 / (1 + (allowed / scored) ** PYTHAGOREAN_EXPONENT)


def by_team(snapshot: mmkit.Snapshot, **columns: pd.Series[float]) -> pd.DataFrame:
    """A row for each of the season's teams. A column that the season lacks stays, as NaN."""
    table = pd.DataFrame({name: values.reindex(snapshot.teams) for name, values in columns.items()})
    return table if table.notna().any(axis=None) else pd.DataFrame()


def _means(snapshot: mmkit.Snapshot) -> pd.DataFrame:
    return mmkit.team_games(snapshot).groupby("TeamID").mean()


def _means_with_box_scores(snapshot: mmkit.Snapshot) -> pd.DataFrame:
    rows = mmkit.team_games(snapshot)
    return rows[rows.Possessions.notna()].groupby("TeamID").mean()
