"""How often a regular-season backtest's 95% interval holds the truth, in SIMULATED seasons on the real schedule.

Two forecasters misjudge each team all season, and one also misjudges home court by a different amount each week.
"""

import numpy as np
import pandas as pd
from measure import KAGGLE

import mmkit
from mmkit.evaluation.comparison import margin_of_error
from mmkit.forecasting.game_sets import weeks

REPEATS, SPREAD = 1000, 11.0
random = np.random.default_rng(0)
men = mmkit.load_data(KAGGLE)["men"]

for seasons in (range(2024, 2025), range(2022, 2025), range(2015, 2025)):
    slates = [week for season in seasons for week in weeks(men, season)]
    games = pd.concat(
        [week.pairs.assign(Week=week.day, Gender="men") for week in slates], ignore_index=True
    )
    sides = pd.factorize(
        np.ravel([games.Season * 10_000 + games[side] for side in ("TeamA", "TeamB")])
    )[0]
    week, home = games.groupby(["Season", "Week"]).ngroup().to_numpy(), games.Home.to_numpy()

    def gaps(spread, sides=sides):
        first, second = random.normal(0, spread, sides.max() + 1)[sides].reshape(2, -1)
        return first - second

    means, margins = [], []
    for _ in range(REPEATS):
        edge = gaps(5) + 3 * home
        won = random.normal(edge, SPREAD) > 0
        errors = [gaps(2), gaps(2.2) + home * random.normal(0, 1.5, week.max() + 1)[week]]
        first, second = ((mmkit.from_margins(edge + error, SPREAD) - won) ** 2 for error in errors)
        difference = pd.Series(second - first)
        means.append(difference.mean())
        margins.append(
            [margin_of_error(difference, games), margin_of_error(difference, games[["Season"]])]
        )
    ours, naive = (np.abs(means - np.mean(means))[:, None] < margins).mean(axis=0)
    print(
        f"{len(seasons)} seasons, {len(games):,} games: {ours:.1%}; taking games as independent, {naive:.1%}"
    )
