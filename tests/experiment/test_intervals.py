"""A comparison's intervals, against SciPy's and against sums over every pair of games."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import mmkit

WEEKS = 6
GAMES = 60


def test_paired_differences_match_a_t_interval():
    random = np.random.default_rng(1)
    won = random.random(4000) < 0.7
    games = pd.DataFrame({"Season": 2016, "Gender": "men", "Won": won})
    forecasts = pd.DataFrame({"true": 0.7, "near": random.normal(0.7, 0.001, 4000), "far": 0.4})

    rows = mmkit.Comparison(games, forecasts).differences().set_index("entrant")
    interval = stats.ttest_rel((0.4 - won) ** 2, (0.7 - won) ** 2).confidence_interval()
    assert (rows.low["far"], rows.high["far"]) == pytest.approx(tuple(interval), abs=1e-5)
    assert rows.verdict.to_dict() == {"near": "within noise", "far": "worse"}


@pytest.fixture
def regular_season():
    """Six teams play ten games a week for six weeks, so many games are rematches."""
    random = np.random.default_rng(0)
    teams = [sorted(random.choice(6, 2, replace=False)) for _ in range(GAMES)]
    games = pd.DataFrame(teams, columns=["TeamA", "TeamB"]).assign(
        Season=2016,
        Gender="men",
        Week=np.repeat(range(WEEKS), GAMES // WEEKS),
        Home=np.resize([1, 0, -1], GAMES),
        Good=np.arange(GAMES) < 45,
        Won=1,
    )
    chances = 0.5 + 0.05 * games.Week + 0.03 * games.TeamA + random.uniform(-0.1, 0.1, GAMES)
    return mmkit.Comparison(games, pd.DataFrame({"coin": 0.5, "ours": chances}))


def gaps_of(comparison):
    """Our squared error in each game, less the coin's."""
    return (1 - comparison.forecasts.ours) ** 2 - 0.25


def test_games_that_share_a_team_or_a_week_count_once_as_a_pair(regular_season):
    gaps = gaps_of(regular_season)
    games = regular_season.games.assign(Error=gaps - gaps.mean())
    variance = 0
    for one, other in product(games.itertuples(), repeat=2):
        same_week = one.Week == other.Week
        if same_week or {one.TeamA, one.TeamB} & {other.TeamA, other.TeamB}:
            variance += one.Error * other.Error
        if same_week:  # the usual correction for having few clusters
            variance += one.Error * other.Error / (WEEKS - 1)

    expected = stats.t.interval(0.95, WEEKS - 1, gaps.mean(), np.sqrt(variance) / GAMES)
    found = regular_season.differences().set_index("who").loc["all"]
    assert (found.low, found.high) == pytest.approx(expected)


def test_good_teams_on_neutral_courts_are_scored_on_those_games_alone(regular_season):
    good = gaps_of(regular_season)[:45]
    neutral = good[1::3]  # every third game, from the second
    found = regular_season.differences().set_index("who")
    assert found.games.to_dict() == {"all": 60, "good teams": 45, "good teams, neutral court": 15}
    assert found.difference["good teams"] == pytest.approx(good.mean())
    assert found.difference["good teams, neutral court"] == pytest.approx(neutral.mean())
