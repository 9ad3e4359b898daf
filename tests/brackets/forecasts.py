"""Forecasts, plugins and edited data that many tests share."""

from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

import mmkit

REGISTRY = mmkit.Registry()


def built_in(kind, name):
    return REGISTRY.get(kind, name).plugin


def all_pairs(season, teams):
    """Each pair once, with the lower ID first."""
    pairs = combinations(sorted(teams.tolist()), 2)
    return pd.DataFrame([(season, *pair) for pair in pairs], columns=["Season", "TeamA", "TeamB"])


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


def game_losses(chances, won, metric):
    """Each game's squared error, or its log loss with Kaggle's clipping."""
    for_the_winner = np.where(won, chances, 1 - chances)
    if metric == "brier":
        return (1 - for_the_winner) ** 2
    return -np.log(for_the_winner.clip(1e-15, 1 - 1e-15))


def save(*forecasts, name="submission.csv"):
    """Write the forecasts as one submission, and give its name."""
    table = pd.concat([forecast.table for forecast in forecasts], ignore_index=True)
    rows = table[["Season", "TeamA", "TeamB", "Pred"]].itertuples(index=False, name=None)
    lines = [f"{season}_{a}_{b},{chance:.6f}\n" for season, a, b, chance in rows]
    Path(name).write_text("ID,Pred\n" + "".join(lines))
    return name


def without(data, drop):
    """The men's data, without the tournament games that `drop(table)` marks."""

    def edit(name, table):
        return table[~drop(table)] if name == "tourney_games" else table

    return mmkit.Dataset("edited", {"men": data["men"].edited(edit)})
