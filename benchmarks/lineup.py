"""What players add to the women's forecasts: `default` against the same recipe without `lineup`.

The rows after the first move that recipe's forecasts by some points, as `adjust` does. True
absences are those of regulars in the game itself, which no forecast knows: they show what a perfect
injury report gives.
"""

import contextlib
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from measure import DATA, KAGGLE

import mmkit
from mmkit_plugins.features.lineup import lineups
from mmkit_plugins.features.squads import GAME_SCORE, LAST_SEASON, REGULAR, TERMS

PLAIN_RECIPE = 'features = ["strength", "home-court"]\nmodels = [{ name = "ridge", trials = 0 }]'
PARTS = {
    "game score alone": ["game score"],
    "fitted values": ["game score", *GAME_SCORE, "minutes"],
    "and crowding and upheaval": [term for term in TERMS if term not in LAST_SEASON],
    "and last season's players": TERMS,
}


def points_from(players, terms):
    """As if the feature had only these terms."""
    kept = np.append(np.isin(TERMS, terms), True)  # the last row and column are the surprise's
    products = players.regression.products * np.outer(kept, kept)
    regression = replace(players.regression, products=products)
    return replace(players, regression=regression).points(players.squads.chances)


def perfect_reports(players, rows):
    """The points that two injury reports add on a day: of regulars who are out, and of them all."""
    roster = players.roster
    is_regular = players.squads.roles[roster.Row, roster.Place] > REGULAR
    regulars = roster[roster.TeamID.isin(rows.TeamID) & is_regular]
    played = regulars.PlayerID.isin(rows.PlayerID[rows.Minutes > 0])
    absent = regulars[~played]

    usual = players.squads.chances
    told_who_is_out = usual.copy()
    told_who_is_out[absent.Row, absent.Place] = 0
    told_everything = usual.copy()
    told_everything[regulars.Row, regulars.Place] = played

    before = players.points(usual)
    return {
        "default, told who is out": players.points(told_who_is_out) - before,
        "default, told who is out and who plays": players.points(told_everything) - before,
    }


def moved(chances, games, points):
    gap = games.TeamA.map(points).fillna(0) - games.TeamB.map(points).fillna(0)
    margins = mmkit.to_margins(chances[games.index], mmkit.markets.MARGIN_SD) + gap
    return mmkit.from_margins(margins, mmkit.markets.MARGIN_SD)


def with_variants(late, league):
    """The backtest's two recipes, each of PARTS, and the perfect reports."""
    forecasts = late.forecasts[["plain", "default"]].copy()
    for season, games in late.games.groupby("Season"):
        rows = league.table("players", season)
        for cut, week in games.groupby("Week"):
            players = league.snapshot(season, cut).derive(lineups)
            for name, terms in PARTS.items():
                points = points_from(players, terms)
                forecasts.loc[week.index, name] = moved(forecasts.plain, week, points)
            for day, today in week.groupby("DayNum"):
                for name, points in perfect_reports(players, rows[rows.DayNum == day]).items():
                    forecasts.loc[today.index, name] = moved(forecasts.default, today, points)
    return forecasts


def show(title, games, forecasts):
    comparison = mmkit.Comparison(games, forecasts)
    print(f"{title}: {len(games):,} games, {comparison.losses.plain.mean():.5f} without players")
    for row in comparison.differences().query("who == 'all'").itertuples():
        print(f"  {row.entrant:40} {row.difference:+.5f} ({row.low:+.5f} to {row.high:+.5f})")


def show_backtests(data):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("plain.toml").write_text(PLAIN_RECIPE)
        entrants = {"data": data, "recipes": ["plain.toml", "default"], "gender": "women"}
        late = mmkit.backtest("2023-2026", games="regular", **entrants).comparison
        tournaments = mmkit.backtest("2015-2024", **entrants).comparison

    show("Late regular seasons of 2023-2026", late.games, with_variants(late, data["women"]))
    by_season = late.scores("Season")
    print((by_season.default - by_season.plain).round(5).to_string())
    show("Tournaments of 2015-2024", tournaments.games, tournaments.forecasts[["plain", "default"]])


def show_what_was_learnt(league):
    players = league.snapshot(2026).derive(lineups)
    coefficients = pd.Series(players.regression.fit(), TERMS)
    print("Points for a unit of each term, 2026:", coefficients.round(2).to_dict())

    _reserves, regulars = players.squads.attendance
    missed, played = regulars.T
    chances = played / (missed + played)
    print("A regular's chance of playing, by games just missed:", chances.round(2))


def show_speed():
    registry = mmkit.Registry()
    strength = registry.get(mmkit.Feature, "strength").plugin.function
    lineup = registry.get(mmkit.Feature, "lineup").plugin.function

    league = mmkit.simulate(teams=360, players=True)["men"]
    rows = league.table("players")
    for count in (6, 20):
        kept = rows[rows.Season > 2027 - count]
        seasons = {season: kept[kept.Season == season] for season in league.seasons}
        fresh = mmkit.League("men", league.table, str, by_season={"players": seasons.get})
        strength(fresh.snapshot(2027))  # so that only `lineup` is timed

        start = time.process_time()
        for season in league.seasons:
            lineup(fresh.snapshot(season))
        seconds = time.process_time() - start
        print(f"SIMULATED, {count} seasons of players ({len(kept):,} rows): {seconds:.1f} s")


if __name__ == "__main__":
    real = mmkit.load_data([KAGGLE, DATA / "espn/women"])
    show_backtests(real)
    show_what_was_learnt(real["women"])
    show_speed()
