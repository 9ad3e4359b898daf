"""How often a regular-season backtest's 95% interval holds the truth.

The seasons are SIMULATED, on the real schedule. Two forecasters misjudge each team all season, and
one also misjudges home court by a different amount each week.
"""

import contextlib
import tempfile

import numpy as np
import pandas as pd
from measure import KAGGLE

import mmkit

REPEATS = 1000
SPREAD = 11.0
random = np.random.default_rng(0)
with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
    backtest = mmkit.backtest("2015-2024", KAGGLE, games="regular", gender="men")
schedule = backtest.comparison.games.drop(columns="Good")


def gaps(teams, spread):
    """Draw a number for each team's season, and give TeamA's less TeamB's in each game."""
    team_a, team_b = random.normal(0, spread, teams.max() + 1)[teams]
    return team_a - team_b


def coverage(games):
    """How often mmkit's interval holds the truth, and one that takes games as independent."""
    team_seasons = [games.Season * 10_000 + games[side] for side in ("TeamA", "TeamB")]
    teams = pd.factorize(np.ravel(team_seasons))[0].reshape(2, -1)
    week = games.groupby(["Season", "Week"]).ngroup().to_numpy()
    home = games.Home.to_numpy()

    means = []
    margins = []
    for _ in range(REPEATS):
        edge = gaps(teams, 5) + 3 * home
        won = random.normal(edge, SPREAD) > 0
        first = edge + gaps(teams, 2)
        second = edge + gaps(teams, 2.2) + home * random.normal(0, 1.5, week.max() + 1)[week]
        chances = {
            "first": mmkit.from_margins(first, SPREAD),
            "second": mmkit.from_margins(second, SPREAD),
        }
        comparison = mmkit.Comparison(games.assign(Won=won.astype(int)), pd.DataFrame(chances))

        found = comparison.differences().iloc[0]
        by_game = comparison.losses["second"] - comparison.losses["first"]
        means.append(found.difference)
        margins.append([found.high - found.difference, 1.96 * by_game.sem()])

    errors = np.abs(means - np.mean(means))
    return (errors[:, None] < margins).mean(axis=0)


for seasons in (range(2024, 2025), range(2022, 2025), range(2015, 2025)):
    games = schedule[schedule.Season.isin(seasons)].reset_index(drop=True)
    ours, naive = coverage(games)
    print(
        f"{len(seasons)} seasons, {len(games):,} games: {ours:.1%}; "
        f"taking games as independent, {naive:.1%}"
    )
