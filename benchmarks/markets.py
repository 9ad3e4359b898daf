"""What betting markets add to the default forecast of the men's tournaments, walk-forward.

Weights are chosen on seasons to 2015, and scored on later ones.
"""

import contextlib
import tempfile

import pandas as pd
from measure import DATA, KAGGLE

import mmkit

LINES = DATA / "field/lines-2011-2026.csv"
TITLES = DATA / "field/title-odds-2001-2022.csv"
WEIGHTS = [0, 0.25, 0.5, 0.75, 1]


def main():
    data = mmkit.load_data(KAGGLE)

    regular = mmkit.backtest("2011-2015", data, files=[LINES], games="regular", gender="men")
    choose_weight("Lines, regular season 2011-2015", regular.comparison)
    titles = tournaments(data, "2001-2015", market=[step(TITLES, weight=1)])
    choose_weight("Title odds, 2001-2015", titles)
    print("The documented defaults are 0.75 and 0.25.")

    for label, file, seasons in [
        ("Lines", LINES, "2016-2024"),
        ("Title odds", TITLES, "2016-2022"),
    ]:
        comparison = tournaments(data, seasons, blend=[step(file)], market=[step(file, weight=1)])
        report(f"{label}, {seasons}", comparison)
    report("Both, 2016-2022", tournaments(data, "2016-2022", blend=[step(TITLES), step(LINES)]))


def step(file, **options):
    return {"name": "odds", "file": str(file), "gender": "men", **options}


def tournaments(data, seasons, **steps_by_name):
    """The default, then a forecast for each list of steps, on the games that any step changes."""
    recipes = [mmkit.load_recipe(name=name, post=steps) for name, steps in steps_by_name.items()]
    whole = mmkit.backtest(seasons, data, ["default", *recipes], gender="men").comparison
    forecasts = whole.forecasts[["default", *steps_by_name]]
    changed = forecasts.nunique(axis=1) > 1
    return mmkit.Comparison(whole.games[changed], forecasts[changed])


def choose_weight(label, comparison):
    """Score each blend of the first two forecasts, ours and the market's, in log-odds."""
    both = comparison.forecasts.iloc[:, :2].dropna()
    ours, theirs = mmkit.log_odds(both).T
    blends = pd.DataFrame(index=both.index)
    for weight in WEIGHTS:
        blends[weight] = mmkit.from_log_odds(ours + weight * (theirs - ours))

    scores = mmkit.Comparison(comparison.games.loc[both.index], blends).losses.mean()
    listed = scores.round(5).to_dict()
    print(f"{label}, {len(both):,} games: {listed}; best weight {scores.idxmin()}")


def report(label, comparison):
    print(f"{label}: default {comparison.losses.default.mean():.4f}")
    print(comparison.differences().round(4).to_string(index=False))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        main()
