"""What the forecasting tests share."""

import numpy as np
import pandas as pd

import mmkit


def run(data, season=2016, gender="men", **changes):
    return mmkit.forecast(
        season,
        data,
        gender=gender,
        **{"trials": 0, "features": "seed", "models": "logistic"} | changes,
    )


def chances(data, **changes):
    return run(data, **changes).forecast.table.Pred.to_numpy()


def edited(data, edit):
    return mmkit.Dataset(
        data.origin, {gender: league.edited(edit) for gender, league in data.leagues.items()}
    )


def seed_gaps(league, games):
    rows = games[["Season", "TeamA", "TeamB"]].to_numpy()
    return np.array(
        [[league.field(s).lines[a] - league.field(s).lines[b]] for s, a, b in rows], dtype=float
    )


def past_games(league):
    return pd.concat([league.results(season) for season in range(2011, 2016)]).query("Round > 0")


def reverse_results(season):
    def edit(name, table):
        if name != "tourney_games":
            return table
        later = table.Season >= season
        return table.assign(
            WTeamID=table.WTeamID.mask(later, table.LTeamID),
            LTeamID=table.LTeamID.mask(later, table.WTeamID),
        )

    return edit
