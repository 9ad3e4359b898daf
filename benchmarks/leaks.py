"""A backtest's verdicts on honest and leaky features, and how each foretells `default`'s errors.

The limits in mmkit/experiment/leaks.py are the honest features' correlations, rounded up.
"""

import contextlib
import logging
import tempfile
from functools import partial

import numpy as np
import pandas as pd
from measure import DATA, KAGGLE

import mmkit

SEASONS = "2015-2024"
DEADLINE = 133  # the last day before the tournament
NOISY_FEATURES = 100
AVERAGES = ("Score", "FGA3", "OR", "TO", "OppFGM3")

registry = mmkit.Registry()
lineup = registry.get(mmkit.Feature, "lineup").plugin.function
massey = registry.get(mmkit.Feature, "massey").plugin.function
seed = registry.get(mmkit.Feature, "seed").plugin.function

data = mmkit.load_data([KAGGLE, DATA / "espn/women"])
KENPOM = {
    name: mmkit.read_outside(DATA / f"ratings/kenpom-{name}.csv", data["men"]).table
    for name in ("pre", "post")
}


def on_day(snapshot, day):
    return data[snapshot.gender].snapshot(snapshot.season, day)


def mean_of(column, snapshot):
    games = mmkit.team_games(snapshot)
    games = games.assign(Margin=games.Score - games.Allowed)
    return games.groupby("TeamID")[column].mean().dropna()


def kenpom_of(name, snapshot):
    rows = KENPOM[name].query("Season == @snapshot.season").set_index("TeamID")
    return rows.AdjEM if snapshot.gender == "men" else pd.Series(dtype=float)


def composite(snapshot):
    return massey(snapshot).get("composite", pd.Series(dtype=float))


def tournament_wins(snapshot):
    games = data[snapshot.gender].table("tourney_games", snapshot.season)
    return games.WTeamID.value_counts().reindex(snapshot.teams, fill_value=0)


def noise(snapshot, draw):
    random = np.random.default_rng([draw, snapshot.season])
    return pd.Series(random.normal(size=len(snapshot.teams)), snapshot.teams)


FEATURES = {
    "regular": {
        "honest: last season's margin": lambda s: mean_of("Margin", s.previous or s),
        "honest: Massey's composite": composite,
        **{f"honest: mean {column} so far": partial(mean_of, column) for column in AVERAGES},
        "honest: Massey's composite of day 16": lambda s: composite(on_day(s, 16)),
        "leak: whole season's margin": lambda s: mean_of("Margin", on_day(s, DEADLINE)),
        "leak: whole season's record": lambda s: mean_of("Won", on_day(s, DEADLINE)),
        "leak: whole season's assists": lambda s: mean_of("Ast", on_day(s, DEADLINE)),
        "leak: whole season's blocks": lambda s: mean_of("Blk", on_day(s, DEADLINE)),
        "leak: whole season's turnovers": lambda s: mean_of("TO", on_day(s, DEADLINE)),
        "leak: seeds": lambda s: seed(on_day(s, DEADLINE)),
        "leak: KenPom in March": lambda s: kenpom_of("pre", s),
        "leak: margin, a week late": lambda s: mean_of("Margin", on_day(s, s.day + 7)),
        "leak: record, three days late": lambda s: mean_of("Won", on_day(s, s.day + 3)),
        "leak: margin, a day late": lambda s: mean_of("Margin", on_day(s, s.day + 1)),
    },
    "tournaments": {
        "honest: last season's margin": lambda s: mean_of("Margin", s.previous or s),
        "honest: seeds": seed,
        "honest: KenPom in March": lambda s: kenpom_of("pre", s),
        "leak: KenPom in April": lambda s: kenpom_of("post", s),
        "leak: the Final Four": lambda s: tournament_wins(s).ge(4).astype(float),
        "leak: the champion": lambda s: tournament_wins(s).ge(6).astype(float),
    },
}


def correlation(comparison, edges):
    """Between the edges and the margins, beyond what `default` expected."""
    known = edges.notna().to_numpy()
    expected = mmkit.to_margins(comparison.forecasts.iloc[known, [0]].to_numpy(), 1)
    both = np.column_stack([edges, comparison.games.Margin])[known].astype(float)
    slopes, *_ = np.linalg.lstsq(expected, both)
    edge, error = (both - expected @ slopes).T
    return abs(edge @ error) / (np.linalg.norm(edge) * np.linalg.norm(error))


def edges_by(function, games):
    edges = []
    for (gender, season, day), rows in games.groupby(["Gender", "Season", "Week"]):
        values = function(data[gender].snapshot(season, day))
        edges.append(rows.TeamA.map(values) - rows.TeamB.map(values))
    return pd.concat(edges).reindex(games.index).astype(float)


def show(name, comparison, edges):
    row = comparison.differences().iloc[0]
    print(
        f"  {name:40} {correlation(comparison, edges):.3f}  {row.difference:+.4f}  {row.verdict}",
        flush=True,
    )


def try_feature(name, function, games, seasons=SEASONS, add="x", **options):
    plugin = mmkit.Feature("x", function)
    found = mmkit.backtest(seasons, data, games=games, plugins=plugin, add_features=add, **options)
    played = found.comparison.games
    played = played if games == "regular" else played.assign(Week=DEADLINE)
    show(name, found.comparison, edges_by(function, played))


logging.disable(logging.WARNING)
with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
    for games, features in FEATURES.items():
        print(f"{games}, {SEASONS}: correlation, change in Brier score, verdict")
        for name, function in features.items():
            try_feature(name, function, games)

    print("Known gains in regular seasons")
    lines = DATA / "field/lines-2011-2026.csv"
    market = mmkit.backtest(SEASONS, data, files=lines, games="regular", gender="men").comparison
    chances = market.forecasts["betting line"]
    show("honest: the betting line", market, pd.Series(mmkit.to_margins(chances, 1), chances.index))
    try_feature(
        "honest: lineup, women 2023-2026",
        lineup,
        "regular",
        "2023-2026",
        {"name": "x", "add_to": "strength"},
        gender="women",
        features=["strength", "home-court"],
    )

    for games in FEATURES:
        added = [{"name": "noise", "draw": draw} for draw in range(NOISY_FEATURES)]
        plugin = mmkit.Feature("noise", noise)
        found = mmkit.backtest(
            "2022-2024", data, games=games, gender="men", plugins=plugin, add_features=added
        )
        suspects = len(found.comparison.suspects)
        print(
            f"{games}, men 2022-2024: {suspects} of {NOISY_FEATURES} features of noise are suspect"
        )
