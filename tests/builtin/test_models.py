"""The papers' models against statsmodels, scikit-learn, brute force and hand-worked cases."""

from itertools import combinations
from types import SimpleNamespace

import numpy as np
import optuna
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.optimize import approx_fprime, minimize
from scipy.special import expit
from sklearn.base import clone
from sklearn.linear_model import Ridge

import mmkit
from mmkit_plugins.models.logits import fit_logits
from mmkit_plugins.models.network import Network, rprop
from mmkit_plugins.models.selection import LASSO_PATH, RIDGE_PATH

LEARNERS = [
    *(
        "backward-logistic",
        "cv-ridge",
        "cv-lasso",
        "stochastic-boosting",
        "rprop-network",
        "platt-svm",
    ),
    *("bayesian-linear", "bootstrap-least-squares", "aic-logistic", "random-forest"),
    *("exponential-boosting", "decay-network"),
]
REGISTRY = mmkit.Registry()


def model(name, **params):
    return REGISTRY.get(mmkit.Model, name).plugin.function(0, **params)


def chances(name, inputs, margin, new):
    plugin = REGISTRY.get(mmkit.Model, name).plugin
    if plugin.target == "margin":
        return plugin.chance(model(name).fit(inputs, margin), new)
    return model(name).fit(inputs, (margin > 0).astype(int)).predict_proba(new)[:, 1]


def games(count=300, seed=0, columns=6):
    """Correlated inputs of unlike sizes, of which three matter; the margins; the true chances."""
    draw = np.random.default_rng(seed)
    inputs = draw.normal(size=(count, columns)) + draw.normal(size=(count, 1))
    edge = inputs[:, :3] @ [6, -4, 2]
    return (
        inputs * np.geomspace(0.01, 100, columns),
        draw.normal(edge, 10),
        stats.norm.cdf(edge / 10),
    )


INPUTS, MARGIN, _ = games()
WON = (MARGIN > 0).astype(int)
UNIT = INPUTS / np.sqrt(np.mean(INPUTS**2, axis=0))


def logit(won, inputs):
    return sm.Logit(won, inputs).fit(disp=False)


def penalised(inputs, won, ridge=0.0, lasso=0.0):
    """Brute force, with each weight split into its positive and negative parts. Penalties are per game."""

    def cost(parts):
        weights = np.subtract(*parts.reshape(2, -1))
        score = inputs @ weights
        value = np.mean(np.logaddexp(0, score) - won * score) + ridge * weights @ weights / 2
        slope = inputs.T @ (expit(score) - won) / len(won) + ridge * weights
        return value + lasso * parts.sum(), np.append(slope, -slope) + lasso

    start = np.zeros(2 * inputs.shape[1])
    parts = minimize(cost, start, jac=True, bounds=[(0, None)] * len(start), tol=1e-13).x
    return np.subtract(*parts.reshape(2, -1))


@pytest.mark.parametrize("level", [0.1, 0.5, 0.001])
def test_backward_elimination_matches_statsmodels(level):
    kept = list(range(6))
    while (fit := logit(WON, INPUTS[:, kept])).pvalues.max() > level:
        del kept[fit.pvalues.argmax()]
    assert len(kept) < 6
    ours = model("backward-logistic", level=level).fit(INPUTS, WON)
    assert ours.predict_proba(INPUTS)[:, 1] == pytest.approx(fit.predict(), abs=1e-5)


@given(st.integers(0, 1000), st.sampled_from(["ridge", "lasso"]), st.floats(0.001, 0.3))
def test_penalised_fits_match_brute_force(seed, kind, penalty):
    inputs, margin, _ = games(80, seed)
    inputs, won = inputs / inputs.std(axis=0), (margin > 0) * 1.0
    ours = fit_logits(inputs, won, np.zeros((1, 6)), **{kind: 80 * penalty})[0]
    assert ours == pytest.approx(penalised(inputs, won, **{kind: penalty}), abs=1e-3)


@pytest.mark.parametrize(("kind", "path"), [("ridge", RIDGE_PATH), ("lasso", LASSO_PATH)])
def test_the_one_standard_error_rule_matches_brute_force(kind, path):
    fold = np.random.default_rng(0).permutation(len(WON)) % 10

    def held_out(penalty, out):
        score = UNIT[out] @ penalised(UNIT[~out], WON[~out], **{kind: penalty})
        return np.mean(np.logaddexp(0, score) - WON[out] * score)

    scores = np.array([[held_out(penalty, fold == k) for k in range(10)] for penalty in path])
    means = scores.mean(axis=1)
    chosen = path[means <= means.min() + stats.sem(scores[means.argmin()])].max()
    ours = model(f"cv-{kind}").fit(INPUTS, WON)
    assert ours.penalty_ == chosen > path[means.argmin()]
    assert ours.weights_ == pytest.approx(penalised(UNIT, WON, **{kind: chosen}), abs=1e-3)
    assert model(f"cv-{kind}", standard_errors=0).fit(INPUTS, WON).penalty_ == path[means.argmin()]


@pytest.mark.parametrize("seed", range(3))
def test_the_best_subset_matches_brute_force(seed):
    inputs, margin, _ = games(120, seed, columns=7)
    won, design = (margin > 0).astype(int), sm.add_constant(inputs)
    subsets = [
        design[:, [0, *chosen]] for size in range(8) for chosen in combinations(range(1, 8), size)
    ]
    by_likelihood = min(subsets, key=lambda subset: logit(won, subset).aic)
    by_squares = min(subsets, key=lambda subset: sm.OLS(won, subset).fit().aic)
    for shortlist, best in ((16, by_likelihood), (1, by_squares)):
        ours = model("aic-logistic", shortlist=shortlist).fit(inputs, won)
        assert ours.predict_proba(inputs)[:, 1] == pytest.approx(
            logit(won, best).predict(), abs=1e-5
        )


def test_too_many_inputs_to_search_are_thinned_first():
    inputs, margin, _ = games(1500, columns=40)
    used = model("aic-logistic").fit(inputs, margin > 0).weights_[1:] != 0
    assert used[:3].all()
    assert used.sum() <= 18


def test_the_vague_posterior_matches_least_squares_prediction_intervals():
    fit = sm.OLS(MARGIN[:20], sm.add_constant(INPUTS[:20])).fit()
    predicted = fit.get_prediction(sm.add_constant(INPUTS[20:]))
    expected = stats.t.cdf(predicted.predicted_mean / predicted.se_obs, fit.df_resid)
    assert chances("bayesian-linear", INPUTS[:20], MARGIN[:20], INPUTS[20:]) == pytest.approx(
        expected, abs=1e-4
    )


def test_the_bootstrap_matches_a_loop_over_resamples():
    design = sm.add_constant(INPUTS)
    drawn = np.random.default_rng(0).integers(len(WON), size=(50, len(WON)))
    margin = design @ np.mean(
        [sm.OLS(MARGIN[rows], design[rows]).fit().params for rows in drawn], axis=0
    )
    ours = model("bootstrap-least-squares", resamples=50).fit(INPUTS, MARGIN)
    assert ours.predict(INPUTS) == pytest.approx(margin, abs=1e-5)
    assert ours.chance(INPUTS) == pytest.approx(
        expit(margin / np.sqrt(np.mean(margin**2))), abs=1e-6
    )


def test_rprop_by_hand():
    # Toward 0.3: steps of 0.1, 0.12 and 0.144; the last overshoots and is undone; then half of it.
    path = [rprop(lambda w: w - 0.3, np.zeros(1), 1e-9, steps)[0] for steps in range(1, 6)]
    assert path == pytest.approx([0.1, 0.22, 0.364, 0.22, 0.292])
    assert rprop(lambda w: w - 0.3, np.zeros(1), threshold=0.1, steps=99) == pytest.approx(0.22)


def network_cost(weights, design, hidden, decay, squared_error):
    nodes = expit(design @ weights[1 + hidden :].reshape(-1, hidden))
    chance = expit(weights[0] + nodes @ weights[1 : 1 + hidden])
    errors = (chance - WON) ** 2 / 2 if squared_error else -stats.bernoulli.logpmf(WON, chance)
    return errors.sum() + decay * weights @ weights / 2, chance


@pytest.mark.parametrize("squared_error", [False, True])
def test_backpropagation_matches_finite_differences(squared_error):
    weights = np.random.default_rng(0).normal(size=1 + 3 + 6 * 3)
    expected = approx_fprime(
        weights, lambda w: network_cost(w, UNIT, 3, 0.5, squared_error)[0], 1e-7
    )
    assert Network(3, 0.5, squared_error).gradient(UNIT, WON, 1, weights) == pytest.approx(
        expected, abs=1e-4
    )


def test_the_decay_network_reaches_a_minimum_that_bfgs_finds():
    design = sm.add_constant(stats.zscore(INPUTS))
    ours, gaps = chances("decay-network", INPUTS, MARGIN, INPUTS), []
    for sign in (1, -1):  # the node can stand for winning or for losing
        best = minimize(lambda w: network_cost(w, design, 1, 1, True)[0], sign * np.eye(9)[1]).x
        gaps.append(np.abs(ours - network_cost(best, design, 1, 1, True)[1]).max())
    assert min(gaps) < 0.005


def test_the_benchmarks_by_hand():
    gaps = np.array([[-15.0], [0], [3], [16]])
    named = pd.DataFrame({"other": [1, -2, 3, 4], "seed": gaps[:, 0]})
    assert model("seed-benchmark").chance(named) == pytest.approx([0.95, 0.5, 0.41, 0.02])
    assert (model("coin-flip").fit(gaps, [1, 0, 1, 0]).predict_proba(gaps) == 0.5).all()


@given(st.integers(0, 1000), st.floats(0.01, 1000))
def test_ridge_matches_scikit_learns(seed, penalty):
    inputs, margin, weights = games(60, seed)
    theirs = Ridge(penalty, fit_intercept=False).fit(inputs, margin, weights)
    ours = model("ridge", penalty=penalty).fit(inputs, margin, weights)
    assert ours.predict(inputs) == pytest.approx(theirs.predict(inputs), abs=1e-5)


@pytest.mark.parametrize("name", LEARNERS)
def test_each_model_finds_the_true_chances_repeatably(name):
    inputs, margin, truth = games(1500, seed=1)
    inputs.flags.writeable = margin.flags.writeable = False
    ours, again = (chances(name, inputs[:1000], margin[:1000], inputs[1000:]) for _ in range(2))
    assert (ours == again).all()
    assert np.abs(ours - truth[1000:]).mean() < np.abs(0.5 - truth[1000:]).mean() / 2


@pytest.mark.parametrize("name", LEARNERS)
def test_repeated_and_constant_inputs_and_separable_games_give_chances(name):
    inputs, _, truth = games(63, columns=30)
    inputs = np.column_stack([inputs, inputs[:, 0], np.zeros(63), np.full(63, 0.1)])
    ours = chances(name, inputs, 40 * (truth - 0.5), inputs + 0.001)
    assert ((ours >= 0) & (ours <= 1)).all()


@pytest.mark.parametrize("name", [*LEARNERS, "logistic", "ridge", "catboost", "catboost-margins"])
def test_games_of_little_weight_hardly_count(name):
    inputs, margin, truth = games(900, seed=1)
    old = np.arange(900) < 500
    margin, weights = np.where(old, -margin, margin), np.where(old, 1e-3, 1)
    plugin, estimator = REGISTRY.get(mmkit.Model, name).plugin, model(name)
    if plugin.fit:
        plugin.fit(estimator, SimpleNamespace(inputs=inputs, won=margin > 0, weights=weights))
    else:
        estimator.fit(
            inputs, margin if plugin.target == "margin" else margin > 0, sample_weight=weights
        )
    edge = (
        estimator.predict(inputs)
        if plugin.target == "margin"
        else estimator.predict_proba(inputs)[:, 1]
    )
    assert np.corrcoef(edge, truth)[0, 1] > 0.6


@pytest.mark.parametrize("name", ["backward-logistic", "aic-logistic", "bayesian-linear"])
def test_the_evidence_is_that_of_the_games_that_count_whatever_their_weights_scale(name):
    target, view = (MARGIN, "chance") if name == "bayesian-linear" else (WON, "predict_proba")
    weighed = model(name).fit(INPUTS, target, np.where(np.arange(300) < 60, 50.0, 0))
    alone = model(name).fit(INPUTS[:60], target[:60])
    assert getattr(weighed, view)(INPUTS) == pytest.approx(getattr(alone, view)(INPUTS), abs=1e-4)


@given(st.integers(0, 1000), st.floats(0.01, 1000))
def test_the_weighted_logistic_matches_statsmodels(seed, penalty):
    inputs, margin, weights = games(60, seed)
    unit = inputs / np.sqrt(np.mean(inputs**2, axis=0))
    fitted = model("logistic", penalty=penalty).fit(inputs, margin > 0, weights).weights_
    likelihood = sm.GLM(margin > 0, unit, sm.families.Binomial(), freq_weights=weights)
    assert likelihood.score(fitted) == pytest.approx(penalty * fitted, abs=1e-3)


def test_longer_steps_forecast_like_many_short_ones():
    lighter = REGISTRY.get(mmkit.Model, "stochastic-boosting").plugin.lighter
    assert lighter({"trees": 10000, "learning_rate": 0.0005}) == {
        "trees": 1000,
        "learning_rate": 0.005,
    }
    assert lighter({"trees": 200, "learning_rate": 0.025}) == {}
    slow = {"trees": 1000, "learning_rate": 0.001}
    full, light = (
        model("stochastic-boosting", **each).fit(INPUTS, WON) for each in (slow, lighter(slow))
    )
    assert light.predict_proba(INPUTS) == pytest.approx(full.predict_proba(INPUTS), abs=0.04)


def test_only_cross_validation_uses_the_lighter_parameters(simulated, monkeypatch):
    monkeypatch.setattr("mmkit_plugins.models.six_models.ENOUGH_TREES", 2)

    def run(trees):
        forest = {"name": "random-forest", "params": {"trees": trees}}
        return mmkit.forecast(2009, simulated, models=[forest], gender="men", trials=0, jobs=1)

    large, small = run(5), run(2)
    assert large.training().Pred.equals(small.training().Pred)
    assert len(large.estimator().estimators_) == 5


@pytest.mark.parametrize("name", LEARNERS)
def test_each_search_space_holds_its_defaults(name):
    entry = REGISTRY.get(mmkit.Model, name)
    assert entry.plugin.space(optuna.trial.FixedTrial(entry.defaults)) == entry.defaults
    assert clone(model(name)).get_params().keys() == model(name).get_params().keys()


@pytest.mark.parametrize("gender", ["men", "women"])
@pytest.mark.parametrize(
    ("name", "labels"), [("yuan-2015", "A B C D E"), ("six-models", "BLR BLS LR RF GBM NNET")]
)
def test_the_papers_recipes_beat_a_coin_even_without_box_scores(simulated, gender, name, labels):
    league = simulated[gender].edited(
        lambda table, rows: rows[:0] if table == "box_scores" else rows
    )
    data = mmkit.Dataset("a league with no box scores", {gender: league})
    quicker = {"D": {"trees": 50, "learning_rate": 0.1}, "RF": {"trees": 20}}
    models = [{"name": label, "params": quicker.get(label, {})} for label in labels.split()]
    run = mmkit.forecast(2009, data, mmkit.load_recipe(name, models=models), gender=gender, jobs=1)
    assert list(run.members) == [spec.title for spec in mmkit.load_recipe(name)[gender].models]
    assert mmkit.score(run.forecast, data).log_loss < np.log(2)


def test_the_weighted_bootstrap_matches_a_loop_over_resamples():
    design = sm.add_constant(INPUTS)
    weights = np.geomspace(0.01, 4, len(WON))
    drawn = np.random.default_rng(0).integers(len(WON), size=(20, len(WON)))
    fits = [sm.WLS(MARGIN[rows], design[rows], weights[rows]).fit().params for rows in drawn]
    margin = design @ np.mean(fits, axis=0)
    typical = np.sqrt(weights @ margin**2 / weights.sum())
    ours = model("bootstrap-least-squares", resamples=20).fit(INPUTS, MARGIN, weights)
    assert ours.chance(INPUTS) == pytest.approx(expit(margin / typical), abs=1e-6)
