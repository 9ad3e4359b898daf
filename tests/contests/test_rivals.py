"""The model of Kaggle's rivals, against scores that are worked out one game at a time."""

from dataclasses import replace

import numpy as np
import pytest
from forecasts import by_seed, game_losses, without
from scipy import stats
from scipy.special import expit

import mmkit
from mmkit.contests.games import ScoredGames
from mmkit.contests.rivals import FITTED_TO_2015, FITTED_TO_2026, RATING_PENALTY, Rivals
from mmkit.data.ratings import plain_ratings

# Every rival enters the consensus itself.
ALL_ALIKE = replace(
    FITTED_TO_2015,
    boldness=1,
    boldness_spread=0,
    lean_spread=0,
    own_error=0,
    title_bets=0,
    game_bets=(),
)


@pytest.mark.parametrize("metric", ["brier", "log_loss"])
def test_rivals_totals_are_kaggles_scores(simulated, metric):
    games = ScoredGames([simulated["men"], simulated["women"]], 2027, play_ins=True)
    rivals = Rivals(games, metric, 300, known=[games.coin_flips], model=ALL_ALIKE)
    chances = expit(games.gaps(rivals.expected_consensus))
    random = np.random.default_rng(0)
    outcomes = games.play(chances, 2000, random)
    assert outcomes.shape[1] == games.count == 150

    totals = rivals.total_losses(outcomes, rivals.expected_consensus, random)
    by_game = game_losses(chances[outcomes], True, metric)
    assert totals[:, 0] == pytest.approx(150 * game_losses(0.5, True, metric), rel=1e-5)
    assert totals[:, -1] == pytest.approx(by_game.sum(axis=1), rel=1e-4)
    expected = games.expected_score(metric, chances, chances)
    assert totals[:, 1].mean() / 150 == pytest.approx(expected, rel=0.01)


def test_modelled_rivals_go_by_ratings_and_seeds(simulated):
    unplayed = without(simulated, lambda table: table.Season == 2016)
    league = unplayed["men"]
    snapshot = league.snapshot(2016)
    lines = snapshot.field.lines
    ratings = plain_ratings(snapshot.games, snapshot.teams, RATING_PENALTY)
    points_a_line = stats.linregress(lines, ratings[lines.index]).slope
    five = snapshot.field.seeds["W05"]
    twelve = snapshot.field.seeds["W12"]
    by_rating = FITTED_TO_2026.by_rating["men"] * (ratings[five] - ratings[twelve])
    by_seeds = FITTED_TO_2026.by_seed["men"] * points_a_line * (5 - 12)

    found = mmkit.outlook(by_seed(unplayed, 2016), unplayed, entries=5, payout=[1], effort=0.01)
    likelihood = found.next_games.set_index("winner").likelihood
    assert likelihood[league.names[five]] == pytest.approx(expit(by_rating + by_seeds))


def test_a_rivals_bet_on_a_game_changes_only_that_game(simulated):
    games = ScoredGames([simulated["men"]], 2016)
    rivals = Rivals(games, "brier", 100, model=replace(ALL_ALIKE, game_bets=(1,)))
    chances = rivals.crowd()
    random = np.random.default_rng(0)
    outcomes = games.play(chances, 1, random)
    (totals,) = rivals.total_losses(outcomes, rivals.expected_consensus, random)

    losses = (1 - chances[outcomes[0]]) ** 2
    first_round = losses[games.rounds[outcomes[0]] == 1]
    # The bet is won or lost, or void if its team went out in an opening game.
    changes = np.concatenate([0 - first_round, 1 - first_round, [0]])
    for total in totals:
        assert np.abs(total - losses.sum() - changes).min() < 1e-3
    assert totals.std() > 0.3
