"""What betting markets add to the default forecast of the men's tournaments, walk-forward.

Weights are chosen on seasons to 2015, and scored on later ones.
"""

import os
import tempfile

import pandas as pd
from measure import DATA, KAGGLE

import mmkit
from mmkit.evaluation.comparison import Comparison
from mmkit_plugins.postprocessing.betting import FUTURES_WEIGHT, LINES_WEIGHT

LINES, TITLES = DATA / "field/lines-2011-2026.csv", DATA / "field/title-odds-2001-2022.csv"
WEIGHTS = [0, 0.25, 0.5, 0.75, 1]


def step(file, **options):
    return {"name": "odds", "file": str(file), "gender": "men", **options}


def tournaments(seasons, **posts):
    """The default forecast, then one for each list of steps, on the games that any of them changes."""
    recipes = [mmkit.load_recipe(name=name, post=post) for name, post in posts.items()]
    whole = mmkit.backtest(seasons, data, ["default", *recipes], gender="men").comparison
    forecasts = whole.forecasts[["default", *posts]]
    changed = forecasts.nunique(axis=1) > 1
    return Comparison(whole.games[changed], forecasts[changed])


def choose(label, comparison):
    """A forecast at any weight lies between ours and the market's, in log-odds."""
    both = comparison.forecasts.iloc[:, :2].dropna()
    ours, theirs = mmkit.log_odds(both).T
    blends = {weight: mmkit.from_log_odds(ours + weight * (theirs - ours)) for weight in WEIGHTS}
    scores = Comparison(
        comparison.games.loc[both.index], pd.DataFrame(blends, both.index)
    ).losses.mean()
    print(
        f"{label}, {len(ours):,} games: {scores.round(5).to_dict()}; best weight {scores.idxmin()}"
    )


def report(label, comparison):
    print(f"{label}: default {comparison.losses.default.mean():.4f}")
    print(comparison.differences().round(4).to_string(index=False))


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    data = mmkit.load_data(KAGGLE)
    regular = mmkit.backtest("2011-2015", data, files=[LINES], games="regular", gender="men")
    choose("Lines, regular season 2011-2015", regular.comparison)
    choose("Title odds, 2001-2015", tournaments("2001-2015", market=[step(TITLES, weight=1)]))
    print(f"The defaults are {LINES_WEIGHT} and {FUTURES_WEIGHT}.")
    report(
        "Lines, 2016-2024",
        tournaments("2016-2024", blend=[step(LINES)], market=[step(LINES, weight=1)]),
    )
    report(
        "Title odds, 2016-2022",
        tournaments("2016-2022", blend=[step(TITLES)], market=[step(TITLES, weight=1)]),
    )
    report("Both, 2016-2022", tournaments("2016-2022", blend=[step(TITLES), step(LINES)]))
