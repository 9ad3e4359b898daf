"""The figures of `gamble` and `outlook`, against every result of a contest with four open games."""

from itertools import product

import numpy as np
import pytest
from forecasts import with_open_games, without

import mmkit

# The chances of the four 8 seeds. Everybody is sure of the other 59 games, and is right.
OURS = np.array([0.8, 0.35, 0.6, 0.7])
RIVALS = np.array(
    [
        [0.52, 0.61, 0.33, 0.66],
        [0.31, 0.47, 0.56, 0.83],
        [0.44, 0.72, 0.49, 0.58],
        [0.67, 0.24, 0.41, 0.37],
        [0.91, 0.55, 0.77, 0.74],
    ]
)
CROWD = np.median(RIVALS, axis=0)
RESULTS = np.array(list(product([0, 1], repeat=4)))


def likelihoods(truth):
    return np.where(RESULTS, truth, 1 - truth).prod(axis=1)


def scores(entry):
    """The Brier score after each of RESULTS."""
    return ((RESULTS - entry) ** 2).sum(axis=1) / 63


def places(entry):
    return 1 + sum(scores(rival) < scores(entry) for rival in RIVALS)


def quantile(values, truth, share):
    order = np.argsort(values)
    reached = likelihoods(truth)[order].cumsum() >= share
    return values[order][reached][0]


def contest(data):
    rivals = [with_open_games(data, rival) for rival in RIVALS]
    return {"rivals": rivals, "entries": 6, "payout": [3, 1], "metric": "brier"}


def seeded(data, line):
    seeds = data["men"].field(2016).seeds
    return [seeds[f"{region}{line:02}"] for region in "WXYZ"]


def open_chances(forecast, data):
    return forecast.chance(2016, seeded(data, 8), seeded(data, 9))


@pytest.fixture(scope="module")
def gamble(simulated):
    ours = with_open_games(simulated, OURS)
    return mmkit.gamble(ours, simulated, finals=2, effort=0.04, **contest(simulated))


@pytest.fixture(scope="module")
def outlook(simulated):
    unplayed = without(simulated, lambda table: table.Season == 2016)
    return mmkit.outlook(with_open_games(unplayed, OURS), unplayed, effort=0.2, **contest(unplayed))


@pytest.mark.parametrize(("right", "truth"), [("forecast", OURS), ("crowd", CROWD)])
def test_the_unchanged_files_prospects(gamble, right, truth):
    claimed = gamble.prospects[right].loc["unchanged"]
    likelihood = likelihoods(truth)
    first = likelihood @ (places(OURS) == 1)
    second = likelihood @ (places(OURS) == 2)
    assert claimed["first"] == pytest.approx(first, abs=0.03)
    assert claimed.chance == pytest.approx(first + second, abs=0.03)
    assert claimed.prize == pytest.approx(3 * first + second, abs=0.08)
    assert claimed.score == pytest.approx(likelihood @ scores(OURS), rel=0.03)
    assert claimed.place == quantile(places(OURS), truth, 0.5)


def test_a_pair_has_the_score_and_the_place_of_its_better_entry(gamble, simulated):
    entries = [open_chances(forecast, simulated) for forecast in gamble.forecasts]
    best_score = np.minimum(*map(scores, entries))
    best_place = np.minimum(*map(places, entries))
    claimed = gamble.prospects["forecast"].loc["pair"]
    assert claimed.score == pytest.approx(likelihoods(OURS) @ best_score, rel=0.03)
    assert claimed["first"] == pytest.approx(likelihoods(OURS) @ (best_place == 1), abs=0.03)
    assert claimed.place == quantile(best_place, OURS, 0.5)


def test_the_team_that_the_gamble_backs_most_is_listed_first(gamble, simulated):
    teams = seeded(simulated, 8) + seeded(simulated, 9)
    chances = open_chances(gamble.forecast, simulated)
    before = np.append(OURS, 1 - OURS)
    after = np.append(chances, 1 - chances)
    backed = np.argmax(after - before)
    listed = gamble.teams[0].iloc[0]
    assert (listed.name, listed.Round) == (teams[backed], 1)
    assert listed.Forecast == pytest.approx(before[backed], abs=1e-4)
    assert listed.Gamble == pytest.approx(after[backed], abs=1e-4)


def test_eight_final_scores_in_ten_are_in_the_likely_range(outlook):
    ends = [quantile(scores(OURS), CROWD, share) for share in (0.1, 0.9)]
    assert outlook.likely == pytest.approx(ends, rel=1e-4)


def test_against_known_rivals_a_chances_error_is_a_binomials(outlook):
    chance = likelihoods(CROWD) @ (places(OURS) <= 2)
    error = np.sqrt(chance * (1 - chance) / outlook.simulations)
    assert outlook.prospects["chance_error"] == pytest.approx(error, rel=0.35)


def test_the_next_games_start_with_the_one_where_we_differ_most(outlook, simulated):
    # We are 0.28, 0.2, 0.11 and 0.04 from the crowd in regions W, X, Y and Z.
    games = outlook.next_games[:8]
    names = simulated["men"].names
    for number, pair in enumerate(zip(seeded(simulated, 8), seeded(simulated, 9), strict=True)):
        assert set(games.winner[2 * number : 2 * number + 2]) == set(names[list(pair)])
