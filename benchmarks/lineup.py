"""What players add to the women's forecasts: `default` against the same recipe without `lineup`.

The rows after the first move that recipe's forecasts by some points, as `adjust` does. True absences are
those of regulars in the game itself, which no forecast knows: they show what a perfect injury report gives.
"""

import contextlib
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from measure import DATA, KAGGLE

import mmkit
from mmkit.evaluation.comparison import Comparison
from mmkit_plugins.features.lineup import Evidence, lineup, lineups
from mmkit_plugins.features.squads import GAME_SCORE, LAST_SEASON, REGULAR, TERMS
from mmkit_plugins.features.strength import strength

PARTS = {
    "game score alone": ["game score"],
    "fitted values": ["game score", *GAME_SCORE, "minutes"],
    "and crowding and upheaval": [term for term in TERMS if term not in LAST_SEASON],
    "and last season's players": TERMS,
}


def points_from(found, terms):
    """As if the feature had only these terms."""
    kept = np.append(np.isin(TERMS, terms), True)
    evidence = Evidence(found.evidence.games, found.evidence.products * np.outer(kept, kept))
    return pd.Series(found.squads.terms(found.squads.chances) @ evidence.fit(), found.teams)


def reports(found, rows):
    """What two injury reports add on one day: of the regulars who are out, and of every regular."""
    roster, usual = found.roster, found.squads.chances
    out, every = usual.copy(), usual.copy()
    regulars = roster[
        roster.TeamID.isin(rows.TeamID) & (found.squads.roles[roster.Row, roster.Place] > REGULAR)
    ]
    at = regulars.Row, regulars.Place
    every[at] = regulars.PlayerID.isin(rows.PlayerID[rows.Minutes > 0])
    out[at] = np.where(every[at], usual[at], 0)
    return [found.points(chances) - found.points(usual) for chances in (out, every)]


def moved(chances, games, points):
    gap = games.TeamA.map(points).fillna(0) - games.TeamB.map(points).fillna(0)
    margins = mmkit.to_margins(chances[games.index], mmkit.markets.GAME_SPREAD) + gap
    return mmkit.from_margins(margins, mmkit.markets.GAME_SPREAD)


def show(title, comparison):
    print(
        f"{title}: {len(comparison.games):,} games, {comparison.losses.plain.mean():.5f} without players"
    )
    for row in comparison.differences().query("who == 'all'").itertuples():
        print(f"  {row.entrant:40} {row.difference:+.5f} ({row.low:+.5f} to {row.high:+.5f})")


data = mmkit.load_data([KAGGLE, DATA / "espn/women"])
with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
    Path("plain.toml").write_text(
        'features = ["strength", "home-court"]\nmodels = [{ name = "ridge", trials = 0 }]'
    )
    entrants = {"data": data, "recipes": ["plain.toml", "default"], "gender": "women"}
    late = mmkit.backtest("2023-2026", games="regular", **entrants).comparison
    tournaments = mmkit.backtest("2015-2024", **entrants).comparison

forecasts = late.forecasts[["plain", "default"]].copy()
for season, games in late.games.groupby("Season"):
    players = data["women"].table("players", season)
    for cut, week in games.groupby("Week"):
        found = data["women"].snapshot(season, cut).derive(lineups)
        for name, terms in PARTS.items():
            forecasts.loc[week.index, name] = moved(
                forecasts.plain, week, points_from(found, terms)
            )
        for day, today in week.groupby("DayNum"):
            out, every = reports(found, players[players.DayNum == day])
            forecasts.loc[today.index, "default, told who is out"] = moved(
                forecasts.default, today, out
            )
            forecasts.loc[today.index, "default, told who is out and who plays"] = moved(
                forecasts.default, today, every
            )

show("Late regular seasons of 2023-2026", Comparison(late.games, forecasts))
print((late.scores("Season").default - late.scores("Season").plain).round(5).to_string())
show(
    "Tournaments of 2015-2024",
    Comparison(tournaments.games, tournaments.forecasts[["plain", "default"]]),
)
found = data["women"].snapshot(2026).derive(lineups)
print(
    "Points for a unit of each term, 2026:",
    pd.Series(found.evidence.fit(), TERMS).round(2).to_dict(),
)
attendance = found.squads.attendance[1]
print(
    "A regular's chance of playing, by games just missed:",
    (attendance[:, 1] / attendance.sum(axis=1)).round(2),
)

league = mmkit.simulate(teams=360, players=True)["men"]
players = league.table("players")
for count in (6, 20):
    kept = players[players.Season > 2027 - count]
    seasons = {season: kept[kept.Season == season] for season in league.seasons}
    fresh = mmkit.League("men", league.table, str, by_season={"players": seasons.get})
    strength(fresh.snapshot(2027))
    start = time.process_time()
    for season in league.seasons:
        lineup(fresh.snapshot(season))
    print(
        f"SIMULATED, {count} seasons of players ({len(kept):,} rows): {time.process_time() - start:.1f} s"
    )
