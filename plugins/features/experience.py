"""How far a programme and its coach have gone in earlier tournaments."""

from __future__ import annotations

import pandas as pd

import mmkit

from .averages import by_team

TEAM_SEASON = ["Season", "TeamID"]


def experience(snapshot: mmkit.Snapshot, seasons: int = 10) -> pd.DataFrame:
    """The programme's and the coach's tournament appearances and wins in the last `seasons`.

    Opening games count. Kaggle lists no women's coaches.
    """
    appearances = _appearances(snapshot, seasons)
    if appearances.empty:
        return pd.DataFrame()
    by_programme = _totals(appearances, "TeamID").reindex(snapshot.teams, fill_value=0)

    # A season belongs to the coach who finished it.
    coaches = snapshot.history("coaches").sort_values(["FirstDayNum", "CoachName"])
    coaches = coaches.drop_duplicates(TEAM_SEASON, keep="last")
    in_charge = coaches[coaches.Season == snapshot.season].set_index("TeamID").CoachName
    by_name = _totals(appearances.merge(coaches, on=TEAM_SEASON), "CoachName")
    by_coach = by_name.reindex(in_charge, fill_value=0).set_axis(in_charge.index)

    table = by_team(
        snapshot,
        appearances=by_programme.Appearances,
        wins=by_programme.Wins,
        coach_appearances=by_coach.Appearances,
        coach_wins=by_coach.Wins,
    )
    return table.astype(float)


def _appearances(snapshot: mmkit.Snapshot, seasons: int) -> pd.DataFrame:
    """Season, TeamID and Wins, for each team in each of the last tournaments."""
    seeds = snapshot.history("seeds")
    is_recent = seeds.Season.between(snapshot.season - seasons, snapshot.season - 1)
    appearances = seeds.loc[is_recent, TEAM_SEASON]

    wins = snapshot.history("tourney_games").groupby(["Season", "WTeamID"]).size()
    wins = wins.reindex(pd.MultiIndex.from_frame(appearances), fill_value=0)
    return appearances.assign(Wins=wins.to_numpy())


def _totals(appearances: pd.DataFrame, by: str) -> pd.DataFrame:
    return appearances.groupby(by).agg(Appearances=("Wins", "size"), Wins=("Wins", "sum"))
