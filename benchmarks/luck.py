"""How often the ranking of experiments is fooled by luck, and whether it still sees a real gain.

The first part is SIMULATED, on the real schedule. The second backtests features of pure noise.
"""

import contextlib
import logging
import tempfile

import numpy as np
import pandas as pd
from measure import KAGGLE

import mmkit
from mmkit.experiment.comparison import Gap
from mmkit.experiment.luck import independent_ideas, summary_of

SEASONS = "2015-2024"
RANKINGS = 200
IDEAS = 40
SPREAD = 11.0
random = np.random.default_rng(0)
logging.getLogger("mmkit").disabled = True


def fooled(games):
    """Whether one ranking has a `better`: allowing for the ideas tried, and without that.

    `default` and each idea misjudge every team all season. They do so equally, and mostly alike,
    so none is truly better.
    """
    team_seasons = [games.Season * 10_000 + games[side] for side in ("TeamA", "TeamB")]
    teams = pd.factorize(np.ravel(team_seasons))[0].reshape(2, -1)

    def by_team(spread):
        team_a, team_b = random.normal(0, spread, teams.max() + 1)[teams]
        return team_a - team_b

    edge = by_team(6)
    won = random.normal(edge, SPREAD) > 0
    shared = edge + by_team(2)
    losses = [
        (mmkit.from_margins(shared + by_team(0.5), SPREAD) - won) ** 2 for _ in range(1 + IDEAS)
    ]
    differences = [loss - losses[0] for loss in losses[1:]]

    tried = independent_ideas([summary_of(each) for each in differences])
    gaps = [Gap.of(pd.Series(each), games) for each in differences]
    allowing = any(gap.verdict(gap.margin(tried), False) == "better" for gap in gaps)
    naively = any(gap.verdict(gap.margin(), False) == "better" for gap in gaps)
    return allowing, naively


def noise(snapshot, draw):
    generator = np.random.default_rng([draw, snapshot.season, snapshot.gender == "men"])
    return pd.Series(generator.normal(size=len(snapshot.teams)), snapshot.teams)


def rank_noise(data, games, count):
    """Backtest features of noise, and one recipe that is really worse than `default`."""
    simpler = mmkit.load_recipe(features=["ridge-rating", "home-court"], name="ridge-rating")
    mmkit.backtest(SEASONS, data, simpler, games=games)
    alone = 0
    for start in range(0, count, 10):
        features = [{"name": noise, "draw": draw} for draw in range(start, start + 10)]
        result = mmkit.backtest(SEASONS, data, games=games, add_features=features)
        gaps = [experiment.gap for experiment in result.experiments.values()]
        alone += sum(gap.difference < -gap.margin() for gap in gaps)

    table = mmkit.experiments().table.set_index("name")
    of_noise = table[table.index.str.contains("noise")]
    row = table.loc["ridge-rating"]
    print(
        f"{games}, {len(of_noise)} features of noise: {of_noise.verdict.value_counts().to_dict()}"
    )
    print(f"  each judged alone, {alone} would be better")
    print(
        f"  ridge-rating: {row.difference:+.4f} +/- {row.high - row.difference:.4f}, {row.verdict}"
    )


data = mmkit.load_data(KAGGLE)
for games, count in [("tournaments", 200), ("regular", IDEAS)]:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        schedule = mmkit.backtest(SEASONS, data, games=games).comparison.games
        allowing, naively = np.sum([fooled(schedule) for _ in range(RANKINGS)], axis=0)
        print(f"{games}, simulated: {allowing} of {RANKINGS} rankings have a `better`")
        print(f"  with no allowance for luck, {naively} do")
        rank_noise(data, games, count)
