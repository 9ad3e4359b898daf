import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from running import chances, run
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression

import mmkit
from mmkit import from_log_odds, log_odds
from mmkit.forecasting.ensembles import fit_ensemble

REGISTRY = mmkit.Registry()
BY_SEED = {"name": "logistic", "label": "by seed", "features": "seed"}
BY_RATING = {"name": "ridge", "label": "by rating", "features": "strength"}


def blend(name, history, won=(), fixed=(None, None), **options):
    return fit_ensemble(
        REGISTRY.get(mmkit.Ensemble, name),
        options,
        pd.DataFrame(history, columns=["a", "b", "c"][: len(fixed)]),
        won,
        list(fixed),
        2016,
    )


def test_ensembles_by_hand():
    pair, none = np.array([[0.5, 0.9]]), np.empty((0, 2))
    assert blend("mean", none).combine(pair) == pytest.approx([0.7])
    assert blend("log-odds", none).combine(pair) == pytest.approx([0.75])
    assert blend("mean", none, fixed=[3, 1]).combine(pair) == pytest.approx([0.6])
    assert blend("weights", none, fixed=[None, 0.25]).combine(pair) == pytest.approx(
        [3**0.5 / (1 + 3**0.5)]
    )
    assert blend("log-odds", none).combine(np.array([[np.nan, 0.9]])) == pytest.approx([0.9])
    assert blend("mean", np.empty((0, 3)), fixed=[None, 0.2, None]).weights == pytest.approx(
        [0.4, 0.2, 0.4]
    )


@given(st.integers(0, 1000), st.sampled_from(["brier", "log_loss"]))
def test_weights_match_brute_force_and_a_stack_does_no_worse(seed, metric):
    random = np.random.default_rng(seed)
    truth = random.normal(0, 1.5, 300)
    won = (random.random(300) < from_log_odds(truth)).astype(int)
    history = from_log_odds(
        truth[:, None] + random.normal(0, [0.5, random.uniform(0.5, 3)], (300, 2))
    )

    def loss(weights):
        given = from_log_odds(log_odds(history) @ weights)
        right = np.where(won, given, 1 - given)
        return np.mean((1 - right) ** 2 if metric == "brier" else -np.log(right))

    weights = blend("weights", history, won, metric=metric).weights
    assert weights.min() >= 0
    assert weights.sum() == pytest.approx(1)
    assert loss(weights) <= min(loss([w, 1 - w]) for w in np.linspace(0, 1, 101)) + 1e-8
    assert loss(blend("stack", history, won, metric=metric).weights) <= loss(weights) + 1e-4


@pytest.mark.parametrize("order", [1, -1])
def test_the_better_model_gets_the_weight_and_the_forecast_follows_it(small, order):
    found = run(small, models=["coin-flip", BY_RATING][::order])
    weights = {member.title: member.weight for member in found.season_runs[0].members}
    assert weights["by rating"] > 0.85
    expected = from_log_odds(weights["by rating"] * log_odds(found.members["by rating"].table.Pred))
    assert found.forecast.table.Pred.to_numpy() == pytest.approx(expected, abs=1e-6)


def test_an_ensemble_may_be_any_function_and_stays_symmetric(small):
    def learnt(history, won):
        model = LogisticRegression(solver="newton-cholesky").fit(history, won)
        return lambda members: 0.9 * model.predict_proba(members)[:, 1]

    found = run(
        small,
        models=[BY_SEED, BY_RATING],
        ensemble="learnt",
        plugins=mmkit.Ensemble("learnt", learnt),
    )
    assert found.season_runs[0].ensemble.combine(np.array([[0.5, 0.5]])) == pytest.approx(0.5)
    assert found.forecast.table.Pred.corr(found.members["by rating"].table.Pred) > 0.95
    assert [fit.weight for fit in found.fits] == [None, None]


@pytest.fixture
def theirs(small):
    """Somebody's honest forecasts of 2013-2016."""
    return run(small, "2013-2016", models=BY_RATING).forecast


def test_a_file_joins_at_a_fixed_weight_and_the_manifest_reproduces_it(small, theirs):
    current = theirs.only("men", 2016)
    entry = mmkit.submit(2016, small, models=[BY_SEED, {"file": current, "weight": 0.4}], trials=0)
    expected = from_log_odds(
        0.6 * log_odds(chances(small)) + 0.4 * log_odds(current.table.Pred.clip(0.001, 0.999))
    )
    assert entry.run.forecast.table.Pred.to_numpy() == pytest.approx(expected, abs=2e-6)
    assert (
        "Reproduced byte for byte."
        in mmkit.reproduce(entry.folder / "manifest.json", small).notices
    )
    with pytest.raises(mmkit.MmkitError, match="Give a fixed `weight`"):
        run(small, models=[BY_SEED, {"file": current}])
    with pytest.raises(mmkit.MmkitError, match="no forecasts for 2015"):
        run(small, 2015, models=[BY_SEED, {"file": current, "weight": 0.4}])


def test_a_files_weight_is_fitted_on_earlier_seasons_only(small, theirs):
    def weight(forecast):
        return (
            run(small, 2015, models=["coin-flip", {"file": forecast}])
            .season_runs[0]
            .members[1]
            .weight
        )

    scrambled = theirs.table.assign(Pred=theirs.table.Pred.mask(theirs.table.Season >= 2015, 0.5))
    assert weight(theirs) == weight(mmkit.Forecast(scrambled)) > 0.5


def test_where_a_file_has_no_forecast_the_others_speak_and_it_is_said(small, theirs):
    found = run(small, gender="both", models=[BY_SEED, {"file": theirs, "weight": 0.4}])
    assert found.forecast.only("women").table.Pred.to_numpy() == pytest.approx(
        chances(small, gender="women"), abs=2e-6
    )
    assert any(
        "Women 2016" in notice and "lacks 2,016 of the 2,016" in notice for notice in found.notices
    )


def test_a_file_that_knew_its_results_is_too_good_to_be_true(small, theirs):
    results = pd.concat(map(small["men"].results, range(2013, 2016)))
    table = theirs.table.merge(results, how="left")
    leaky = mmkit.Forecast(theirs.table.assign(Pred=(0.1 + 0.8 * table.Won).fillna(table.Pred)))
    for forecast, warned in [(leaky, True), (theirs, False)]:
        warnings = run(small, models=[BY_SEED, {"file": forecast, "weight": 0.4}]).warnings
        assert any("better than any honest forecast" in warning for warning in warnings) == warned


@pytest.mark.parametrize("unit", [1, -100])
def test_this_seasons_ratings_join_in_any_unit_and_direction(small, unit):
    strength = run(small, models=BY_RATING).features().strength
    table = pd.DataFrame(
        {"Season": 2016, "TeamID": strength.index, "Power": unit * strength.to_numpy()}
    )
    found = run(small, gender="both", models=[BY_SEED, {"ratings": table, "weight": 0.3}])
    ours, rated = (log_odds(member.chances) for member in found.season_run("men").members)
    pairs = found.season_run("men").table
    gaps = strength[pairs.TeamA].to_numpy() - strength[pairs.TeamB].to_numpy()
    assert rated == pytest.approx(gaps * np.linalg.norm(ours) / np.linalg.norm(gaps), abs=1e-6)
    assert [member.weight for member in found.season_run("men").members] == [0.7, 0.3]
    assert len(found.season_run("women").members) == 1


def test_an_ensemble_is_given_the_years_metric_and_only_a_files_tournament_games(small, theirs):
    seen = []

    def spy(history, won, metric="none"):
        seen.append((metric, len(history)))
        return [0.5, 0.5]

    keys = {
        "ensemble": "spy",
        "plugins": mmkit.Ensemble("spy", spy),
        "train_on": "both",
        "first_season": 2014,
    }
    run(small, features="elo", models=["ridge", {"file": theirs}], **keys)
    assert seen == [("log_loss", 2 * 2 * 63)]


def test_a_files_certainties_do_not_outweigh_the_models(small, theirs):
    certain = mmkit.Forecast(theirs.only("men", 2016).table.assign(Pred=1.0))
    found = run(small, models=[BY_SEED, {"file": certain, "weight": 0.1}])
    expected = from_log_odds(0.9 * log_odds(chances(small)) + 0.1 * np.log(999))
    assert found.forecast.table.Pred.to_numpy() == pytest.approx(expected, abs=2e-6)
    assert any("exactly 0 or 1" in warning for warning in found.warnings)


def test_the_others_speak_for_an_absent_member_at_their_own_weights():
    combine = blend("log-odds", np.empty((0, 3)), fixed=[3, 1, 4]).combine
    # Three parts of even odds to one part of 81 to 1 give 3 to 1.
    assert combine(np.array([[0.5, 81 / 82, np.nan]])) == pytest.approx([0.75])


def test_a_stack_minimises_the_loss_plus_its_penalty():
    random = np.random.default_rng(0)
    odds = random.normal(0, 1.5, (300, 2))
    won = (random.random(300) < from_log_odds(odds @ [1, -0.5])).astype(int)

    def cost(weights):
        given = from_log_odds(odds @ weights)
        return -np.log(np.where(won, given, 1 - given)).mean() + 0.1 * weights @ weights

    expected = minimize(cost, [0, 0], method="Nelder-Mead", tol=1e-8).x
    found = blend("stack", from_log_odds(odds), won, penalty=0.1).weights
    assert found == pytest.approx(expected, abs=1e-4)
