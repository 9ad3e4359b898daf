"""Outside ratings of known history, made from a league's own games."""

import numpy as np
import pandas as pd

import mmkit

KEY = ["Season", "TeamID"]

# When a table was saved: the number of a round, or one of these.
FEBRUARY = -2
DEADLINE = -1
PLAY_INS = 0
FINAL = 6


def power(games, teams, cap, penalty):
    """A rating unlike any of the audit's own."""
    margins = (games.WScore - games.LScore).clip(upper=cap)
    return mmkit.rate_teams(games, margins, pd.Series(0.0, teams), penalty)


def season_table(league, season, leaky):
    """A rating, its rank, and wins. `leaky` counts the tournament's games."""
    games = league.table("games", season)
    if leaky:
        games = pd.concat([games, league.table("tourney_games", season)])
    teams = league.snapshot(season).teams
    rating = power(games, teams, cap=35, penalty=1)
    columns = {
        "Season": season,
        "Team": league.names[teams],
        "Power": 100 + 1.4 * rating,
        "Rank": rating.rank(ascending=False),
        "W": games.WTeamID.value_counts().reindex(teams, fill_value=0),
    }
    return pd.DataFrame(columns).reset_index(drop=True)


def ratings(league, clean=(), leaky=()):
    parts = [season_table(league, season, season in leaky) for season in sorted([*clean, *leaky])]
    return pd.concat(parts, ignore_index=True)


def elo(games, teams):
    rating = dict.fromkeys(teams, 1500.0)
    for game in games.sort_values("DayNum").itertuples():
        surprise = 1 / (1 + 10 ** ((rating[game.WTeamID] - rating[game.LTeamID]) / 400))
        step = 10 * np.log1p(game.WScore - game.LScore) * surprise
        rating[game.WTeamID] += step
        rating[game.LTeamID] -= step
    return pd.Series(rating)


def saved_after(league, season, round_):
    """Ratings and records as they stood after a round of the tournament, or earlier."""
    tournament = league.table("tourney_games", season)
    rounds = league.field(season).round_of(tournament.WTeamID, tournament.LTeamID)
    games = pd.concat([league.table("games", season), tournament[rounds <= round_]])
    if round_ == FEBRUARY:
        games = games[games.DayNum < 100]

    teams = league.snapshot(season).teams
    wins = games.WTeamID.value_counts().reindex(teams, fill_value=0)
    losses = games.LTeamID.value_counts().reindex(teams, fill_value=0)
    columns = {
        "Season": season,
        "Elo": elo(games, teams),
        "Power": power(games, teams, cap=25, penalty=2),
        "W": wins,
        "L": losses,
        "Record": written_record(wins, losses),
    }
    return pd.DataFrame(columns).rename_axis("TeamID").reset_index()


def written_record(wins, losses):
    return wins.astype(str) + "-" + losses.astype(str)


def without_results(league, since=0):
    """Data that has only this league, less its tournaments from a season on."""

    def cut(name, rows):
        return rows[rows.Season < since] if name.startswith("tourney") else rows

    return mmkit.Dataset("no results", {league.gender: league.edited(cut)})


def save(table, name="ratings.csv"):
    table.to_csv(name, index=False)
    return name


def verdicts(audit):
    return {season: found.verdict for season, found in audit.seasons.items()}


def said(messages, text):
    return any(text in message for message in messages)


def miss(table, truth, league, column):
    """Root mean square error over tournament teams."""
    seeds = league.table("seeds")
    seeded = seeds[seeds.Season.isin(league.tournaments)].set_index(KEY).index
    errors = (table.set_index(KEY)[column] - truth.set_index(KEY)[column]).reindex(seeded).dropna()
    assert len(errors) >= 64
    return (errors**2).mean() ** 0.5
