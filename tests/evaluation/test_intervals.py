"""Differences between forecasts of regular-season games, against sums over every pair of games."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from mmkit.evaluation.comparison import Comparison


@pytest.fixture
def comparison():
    """Six teams play ten games a week for six weeks, so many games are rematches."""
    random = np.random.default_rng(0)
    teams = np.array([np.sort(random.choice(6, 2, replace=False)) for _ in range(60)])
    games = pd.DataFrame(teams, columns=["TeamA", "TeamB"]).assign(
        Season=2016,
        Gender="men",
        Week=np.arange(60) // 10,
        Home=np.resize([1, 0, -1], 60),
        Good=np.arange(60) < 45,
        Won=1,
    )
    chances = 0.5 + 0.05 * games.Week + 0.03 * games.TeamA + random.uniform(-0.1, 0.1, 60)
    return Comparison(games, pd.DataFrame({"coin": 0.5, "ours": chances}))


def gaps_of(comparison):
    return (1 - comparison.forecasts.ours) ** 2 - 0.25


def test_games_that_share_a_team_or_a_week_count_once_as_a_pair(comparison):
    gaps = gaps_of(comparison)
    games = comparison.games.assign(Error=gaps - gaps.mean())
    variance = 0
    for one, other in product(games.itertuples(), repeat=2):
        same_week = one.Week == other.Week
        if same_week or {one.TeamA, one.TeamB} & {other.TeamA, other.TeamB}:
            variance += one.Error * other.Error
        if same_week:  # the usual correction for having only six clusters
            variance += one.Error * other.Error / (6 - 1)
    expected = stats.t.interval(0.95, 6 - 1, gaps.mean(), np.sqrt(variance) / 60)
    found = comparison.differences().set_index("who").loc["all"]
    assert (found.low, found.high) == pytest.approx(expected)


def test_good_teams_on_neutral_courts_are_scored_on_those_games_alone(comparison):
    gaps = gaps_of(comparison)
    found = comparison.differences().set_index("who")
    assert found.games.to_dict() == {"all": 60, "good teams": 45, "good teams, neutral court": 15}
    assert found.difference["good teams"] == pytest.approx(gaps[:45].mean())
    assert found.difference["good teams, neutral court"] == pytest.approx(gaps[1:45:3].mean())
