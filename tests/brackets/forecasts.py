"""Forecasts and edited data that many tests share."""

from pathlib import Path

import pandas as pd

import mmkit
from mmkit.data.forecast import all_pairs
from mmkit.kaggle.submissions import forecast_csv


def by_seed(data, season, gender="men"):
    """The better seed is the favourite; between equal seeds, the lower ID."""
    field = data[gender].field(season)
    pairs = all_pairs(season, field.teams)
    gap = field.lines[pairs.TeamB].to_numpy() - field.lines[pairs.TeamA].to_numpy()
    return mmkit.Forecast(pairs.assign(Pred=mmkit.from_log_odds(0.17 * gap + 0.05)))


def hindsight(data, season):
    """A men's forecast that is sure of every game: the team that went further wins."""
    league = data["men"]
    day_lost = league.table("tourney_games", season).set_index("LTeamID").DayNum
    pairs = all_pairs(season, league.field(season).teams)
    first = pairs.TeamA.map(day_lost).fillna(999)
    second = pairs.TeamB.map(day_lost).fillna(999)
    return mmkit.Forecast(pairs.assign(Pred=(first > second).astype(float)))


def with_open_games(data, chances):
    """In 2016 the better seed is sure to win, but for the first few 8 seeds, with these chances."""
    table = by_seed(data, 2016).table.round({"Pred": 0})
    seeds = data["men"].field(2016).seeds
    for region, chance in zip("WXYZ", chances, strict=False):
        eight = seeds[f"{region}08"]
        nine = seeds[f"{region}09"]
        row = (table.TeamA == min(eight, nine)) & (table.TeamB == max(eight, nine))
        table.loc[row, "Pred"] = chance if eight < nine else 1 - chance
    return mmkit.Forecast(table)


def save(*forecasts, name="submission.csv"):
    """Write the forecasts as one submission, and give its name."""
    table = pd.concat([forecast.table for forecast in forecasts], ignore_index=True)
    Path(name).write_text(forecast_csv(table))
    return name


def without(data, drop):
    """The men's data, without the tournament games that `drop(table)` marks."""

    def edit(name, table):
        return table[~drop(table)] if name == "tourney_games" else table

    return mmkit.Dataset("edited", {"men": data["men"].edited(edit)})
