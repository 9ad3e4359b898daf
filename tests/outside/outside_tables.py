"""Outside ratings of known history, made from a league's own games."""

import numpy as np
import pandas as pd

import mmkit

KEY = ["Season", "TeamID"]


def season_table(league, season, leaky):
    """A rating unlike any of the audit's own, its rank, and wins; `leaky` counts the tournament's games."""
    games = league.table("games", season)
    if leaky:
        games = pd.concat([games, league.table("tourney_games", season)])
    teams = league.snapshot(season).teams
    rating = mmkit.rate_teams(
        games, (games.WScore - games.LScore).clip(upper=35), pd.Series(0.0, teams), 1
    )
    wins = games.WTeamID.value_counts().reindex(teams, fill_value=0)
    columns = {"Power": 100 + 1.4 * rating, "Rank": rating.rank(ascending=False), "W": wins}
    return pd.DataFrame({"Season": season, "Team": league.names[teams], **columns}).reset_index(
        drop=True
    )


def saved_after(league, season, round_):
    """Ratings and counts after a round of the tournament; -1 is the deadline, and -2 a month before it."""
    regular, later = league.table("games", season), league.table("tourney_games", season)
    games = pd.concat(
        [regular, later[league.field(season).round_of(later.WTeamID, later.LTeamID) <= round_]]
    )
    if round_ == -2:
        games = games[games.DayNum < 100]
    teams = league.snapshot(season).teams
    elo = dict.fromkeys(teams, 1500.0)
    for game in games.sort_values("DayNum").itertuples():
        surprise = 1 / (1 + 10 ** ((elo[game.WTeamID] - elo[game.LTeamID]) / 400))
        step = 10 * np.log1p(game.WScore - game.LScore) * surprise
        elo[game.WTeamID] += step
        elo[game.LTeamID] -= step
    power = mmkit.rate_teams(
        games, (games.WScore - games.LScore).clip(upper=25), pd.Series(0.0, teams), 2
    )
    wins, losses = (
        games[side].value_counts().reindex(teams, fill_value=0) for side in ("WTeamID", "LTeamID")
    )
    columns = {"Elo": pd.Series(elo), "Power": power, "W": wins, "L": losses}
    table = pd.DataFrame(
        {"Season": season, **columns, "Record": wins.astype(str) + "-" + losses.astype(str)}
    )
    return table.rename_axis("TeamID").reset_index()


def ratings(league, clean=(), leaky=()):
    parts = [season_table(league, season, season in leaky) for season in sorted([*clean, *leaky])]
    return pd.concat(parts, ignore_index=True)


def save(table, name="ratings.csv"):
    table.to_csv(name, index=False)
    return name


def verdicts(audit):
    return {season: found.verdict for season, found in audit.seasons.items()}


def miss(table, truth, league, column):
    """Root mean square error over tournament teams."""
    seeds = league.table("seeds")
    seeded = seeds[seeds.Season.isin(league.tournaments)].set_index(KEY).index
    errors = (table.set_index(KEY)[column] - truth.set_index(KEY)[column]).reindex(seeded).dropna()
    assert len(errors) >= 64
    return (errors**2).mean() ** 0.5
