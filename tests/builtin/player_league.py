"""Three seasons of a simulated league with players, and ways to change who played."""

from functools import cache

import numpy as np
import pandas as pd

import mmkit

SEASON = 2007


@cache
def player_league():
    league = mmkit.simulate(teams=80, players=True)["men"]
    seasons = [league.table("players", season) for season in range(2005, SEASON + 1)]
    players = pd.concat(seasons, ignore_index=True)

    def read(name):
        table = players if name == "players" else league.table(name)
        return table[table.Season <= SEASON] if "Season" in table else table

    return mmkit.League("men", read, lambda: "three seasons with players")


def with_players(change):
    return player_league().edited(lambda name, table: change(table) if name == "players" else table)


@cache
def star():
    """The team and name of the best scorer in the field who never missed a game."""
    snapshot = player_league().snapshot(SEASON)
    rows = snapshot.table("players")
    never_missed = rows.groupby("PlayerID").Minutes.transform("min") > 0
    rows = rows[rows.TeamID.isin(snapshot.field.teams) & never_missed]
    return rows.groupby(["TeamID", "Name"]).Points.sum().idxmax()


@cache
def without_star(games):
    """The league in which teammates took the star's minutes in the last games."""

    def bench(rows):
        _, name = star()
        own = (rows.Season == SEASON) & (rows.Name == name) & (rows.DayNum <= 132)
        rows = rows.drop(rows.index[own][-games:])
        total = rows.groupby(["Season", "DayNum", "TeamID"]).Minutes.transform("sum")
        return rows.assign(Minutes=rows.Minutes * np.maximum(200 / total, 1))

    return with_players(bench)
