"""How far a programme and its coach have gone in earlier tournaments."""

from __future__ import annotations

import pandas as pd

import mmkit

from .teams import by_team

ENTRY = ["Season", "TeamID"]


def experience(snapshot: mmkit.Snapshot, seasons: int = 10) -> pd.DataFrame:
    """The programme's and the coach's tournament appearances and wins over the last `seasons` seasons."""
    seeds = snapshot.history("seeds")
    entries = seeds.loc[seeds.Season.between(snapshot.season - seasons, snapshot.season - 1), ENTRY]
    if entries.empty:
        return pd.DataFrame()
    wins = snapshot.history("tourney_games").groupby(["Season", "WTeamID"]).size()
    entries = entries.assign(
        Wins=wins.reindex(pd.MultiIndex.from_frame(entries), fill_value=0).to_numpy()
    )
    coaches = snapshot.history("coaches").sort_values(["FirstDayNum", "CoachName"])
    coaches = coaches.drop_duplicates(ENTRY, keep="last")
    in_charge = coaches[coaches.Season == snapshot.season].set_index("TeamID").CoachName
    by_programme = (
        entries.groupby("TeamID").Wins.agg(["size", "sum"]).reindex(snapshot.teams, fill_value=0)
    )
    by_name = entries.merge(coaches, on=ENTRY).groupby("CoachName").Wins.agg(["size", "sum"])
    by_coach = by_name.reindex(in_charge, fill_value=0).set_axis(in_charge.index)
    return by_team(
        snapshot,
        appearances=by_programme["size"],
        wins=by_programme["sum"],
        coach_appearances=by_coach["size"],
        coach_wins=by_coach["sum"],
    ).astype(float)
