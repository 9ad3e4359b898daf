"""The figures that `gamble` and `outlook` report, against every result of a contest with four open games."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit
from test_bracket import by_seed, without
from test_gamble import with_open_games

import mmkit
from mmkit.contests.rivals import HABITS, RATING_PENALTY, Crowd, Rivals, ScoredGames
from mmkit.data.ratings import plain_ratings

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
def unplayed(simulated):
    return without(simulated, lambda table: table.Season == 2016)


@pytest.fixture(scope="module")
def outlook(unplayed):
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
    assert (listed.Forecast, listed.Gamble) == pytest.approx(
        (before[backed], after[backed]), abs=1e-4
    )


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


def test_modelled_rivals_go_by_ratings_and_seeds(unplayed):
    league = unplayed["men"]
    snapshot = league.snapshot(2016)
    lines = snapshot.field.lines
    ratings = plain_ratings(snapshot.games, snapshot.teams, RATING_PENALTY)
    points_a_line = stats.linregress(lines, ratings[lines.index]).slope
    five = snapshot.field.seeds["W05"]
    twelve = snapshot.field.seeds["W12"]
    by_rating = HABITS.by_rating * (ratings[five] - ratings[twelve])
    by_seeds = HABITS.by_seed * points_a_line * (5 - 12)

    found = mmkit.outlook(by_seed(unplayed, 2016), unplayed, entries=5, payout=[1], effort=0.01)
    likelihood = found.next_games.set_index("winner").likelihood
    assert likelihood[league.names[five]] == pytest.approx(expit(by_rating + by_seeds))


def test_a_rivals_bet_on_a_game_changes_only_that_game(simulated):
    march = ScoredGames([simulated["men"]], 2016)
    one_bet = replace(HABITS, boldness=(1, 0), lean=0, error=(0, 0), title_bets=0, game_bets=(1,))
    crowd = Crowd(march, habits=one_bet)
    chances = crowd.chances(crowd.strengths)
    random = np.random.default_rng(0)
    outcomes = march.play(chances, 1, random)
    (totals,) = Rivals(crowd, "brier", 100).totals(outcomes, crowd.strengths, random)

    losses = (1 - chances[outcomes[0]]) ** 2
    first_round = losses[march.rounds[outcomes[0]] == 1]
    # The bet is won or lost, or void if its team went out in an opening game.
    changes = np.concatenate([0 - first_round, 1 - first_round, [0]])
    for total in totals:
        assert np.abs(total - losses.sum() - changes).min() < 1e-3
    assert totals.std() > 0.3
