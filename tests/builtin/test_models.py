"""The built-in models against statsmodels, scikit-learn, brute force and hand-worked cases."""

from itertools import combinations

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
from sklearn.ensemble import BaggingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge

import mmkit
from mmkit_plugins.models import selection
from mmkit_plugins.models.network import Network, rprop
from mmkit_plugins.models.regression import lasso_regression, logistic_regression, penalty_params

PAPERS_MODELS = [
    "backward-logistic",
    "cv-ridge",
    "cv-lasso",
    "stochastic-boosting",
    "rprop-network",
    "platt-svm",
    "bayesian-linear",
    "bootstrap-least-squares",
    "aic-logistic",
    "random-forest",
    "exponential-boosting",
    "decay-network",
]
QUICKER = {
    "bootstrap-least-squares": {"resamples": 20},
    "aic-logistic": {"shortlist": 8},
    "random-forest": {"trees": 30},
}
BY_SEED = {"gender": "men", "features": "seed", "trials": 0, "jobs": 1}
REGISTRY = mmkit.Registry()


@pytest.fixture
def coarse_search(monkeypatch):
    """cv-ridge and cv-lasso with a twelfth of the fits, over the same range of penalties."""
    monkeypatch.setattr(selection, "FOLDS", 3)
    monkeypatch.setattr(selection, "RIDGE_PENALTIES", selection.RIDGE_PENALTIES[::4])
    monkeypatch.setattr(selection, "LASSO_PENALTIES", selection.LASSO_PENALTIES[::4])


def plugin(name):
    return REGISTRY.get(mmkit.Model, name).plugin


def model(name, **params):
    return plugin(name).function(0, **QUICKER.get(name, {}) | params)


def fitted(name, inputs, margins, weights=None, **params):
    """The model, fitted as mmkit would: to margins or to wins, with weights for its last step."""
    estimator = model(name, **params)
    target = margins if plugin(name).target == "margin" else (margins > 0).astype(int)
    if weights is None:
        return estimator.fit(inputs, target)
    if not hasattr(estimator, "steps"):
        return estimator.fit(inputs, target, sample_weight=weights)
    last_step, _ = estimator.steps[-1]
    return estimator.fit(inputs, target, **{f"{last_step}__sample_weight": weights})


def chances(name, estimator, inputs):
    if plugin(name).chance:
        return plugin(name).chance(estimator, inputs)
    if plugin(name).target == "margin":
        return mmkit.from_margins(estimator.predict(inputs), 10)
    return estimator.predict_proba(inputs)[:, 1]


def games(count=300, seed=0, columns=6):
    """Correlated inputs of unlike sizes, of which three matter; the margins; the true chances."""
    draw = np.random.default_rng(seed)
    inputs = draw.normal(size=(count, columns)) + draw.normal(size=(count, 1))
    edge = inputs[:, :3] @ [6, -4, 2]
    sizes = np.geomspace(0.01, 100, columns)
    return inputs * sizes, draw.normal(edge, 10), stats.norm.cdf(edge / 10)


def of_unit_size(inputs):
    return inputs / np.sqrt(np.mean(inputs**2, axis=0))


INPUTS, MARGIN, _ = games()
WON = (MARGIN > 0).astype(int)
UNIT = of_unit_size(INPUTS)


def logit(won, inputs):
    return sm.Logit(won, inputs).fit(disp=False)


def penalised(inputs, won, ridge=0.0, lasso=0.0):
    """Brute force, with each weight split into its two signs. Penalties are for each game."""

    def cost(parts):
        positive, negative = parts.reshape(2, -1)
        weights = positive - negative
        score = inputs @ weights
        value = np.mean(np.logaddexp(0, score) - won * score) + ridge * weights @ weights / 2
        slope = inputs.T @ (expit(score) - won) / len(won) + ridge * weights
        return value + lasso * parts.sum(), np.append(slope, -slope) + lasso

    start = np.zeros(2 * inputs.shape[1])
    parts = minimize(cost, start, jac=True, bounds=[(0, None)] * len(start), tol=1e-13).x
    positive, negative = parts.reshape(2, -1)
    return positive - negative


@given(st.integers(0, 1000), st.floats(0.01, 1000))
def test_ridge_matches_scikit_learns(seed, penalty):
    inputs, margin, weights = games(60, seed)
    theirs = Ridge(penalty, fit_intercept=False).fit(inputs, margin, weights)
    ours = fitted("ridge", inputs, margin, weights, penalty=penalty)
    assert ours.predict(inputs) == pytest.approx(theirs.predict(inputs), abs=1e-5)


@given(st.integers(0, 1000), st.floats(0.01, 1000))
def test_the_weighted_logistic_matches_statsmodels(seed, penalty):
    inputs, margin, weights = games(60, seed)
    (ours,) = fitted("logistic", inputs, margin, weights, penalty=penalty)[-1].coef_
    likelihood = sm.GLM(
        margin > 0, of_unit_size(inputs), sm.families.Binomial(), freq_weights=weights
    )
    assert likelihood.score(ours) == pytest.approx(penalty * ours, abs=1e-3)


def test_logistic_may_have_no_penalty():
    ours = fitted("logistic", INPUTS, MARGIN, penalty=0)
    assert chances("logistic", ours, INPUTS) == pytest.approx(
        logit(WON, INPUTS).predict(), abs=1e-5
    )


def test_a_runs_logistic_is_scikit_learns(small):
    estimator = mmkit.forecast(2016, small, models="logistic", **BY_SEED).estimator()
    assert type(estimator[-1]) is LogisticRegression
    assert estimator[-1].coef_.item() < 0  # the higher seed number is the worse


@pytest.mark.parametrize("level", [0.1, 0.5, 0.001])
def test_backward_elimination_matches_statsmodels(level):
    kept = list(range(6))
    while (theirs := logit(WON, INPUTS[:, kept])).pvalues.max() > level:
        del kept[theirs.pvalues.argmax()]
    assert len(kept) < 6

    ours = fitted("backward-logistic", INPUTS, MARGIN, level=level)
    assert ours.predict_proba(INPUTS)[:, 1] == pytest.approx(theirs.predict(), abs=1e-5)


@given(st.integers(0, 1000), st.sampled_from(["ridge", "lasso"]), st.floats(0.001, 0.3))
def test_penalties_mean_the_same_on_any_scikit_learn(seed, kind, penalty):
    inputs, margin, _ = games(80, seed)
    inputs = inputs / inputs.std(axis=0)
    won = (margin > 0).astype(int)

    estimator = logistic_regression() if kind == "ridge" else lasso_regression(seed=0)
    (ours,) = estimator.set_params(**penalty_params(80 * penalty)).fit(inputs, won).coef_
    assert ours == pytest.approx(penalised(inputs, won, **{kind: penalty}), abs=1e-3)


@pytest.mark.parametrize(("kind", "largest"), [("ridge", 10), ("lasso", 0.5)])
def test_the_one_standard_error_rule_matches_brute_force(kind, largest):
    penalties = np.geomspace(largest, 0.001, 25)
    fold_of_game = np.random.default_rng(0).permutation(len(WON)) % 10

    def held_out_loss(penalty, fold):
        out = fold_of_game == fold
        score = UNIT[out] @ penalised(UNIT[~out], WON[~out], **{kind: penalty})
        return np.mean(np.logaddexp(0, score) - WON[out] * score)

    losses = np.array([[held_out_loss(each, fold) for fold in range(10)] for each in penalties])
    means = losses.mean(axis=1)
    best = means.argmin()
    chosen = penalties[means <= means[best] + stats.sem(losses[best])].max()

    search = fitted(f"cv-{kind}", INPUTS, MARGIN)[-1]
    assert search.best_penalty_ == chosen > penalties[best]
    assert type(search.best_estimator_) is LogisticRegression
    expected = penalised(UNIT, WON, **{kind: chosen})
    assert search.best_estimator_.coef_[0] == pytest.approx(expected, abs=1e-4)

    strict = fitted(f"cv-{kind}", INPUTS, MARGIN, standard_errors=0)[-1]
    assert strict.best_penalty_ == penalties[best]


@pytest.mark.parametrize("seed", range(3))
def test_the_best_subset_matches_brute_force(seed):
    inputs, margin, _ = games(120, seed, columns=7)
    won = (margin > 0).astype(int)
    design = sm.add_constant(inputs)
    subsets = []
    for size in range(8):
        subsets += [design[:, [0, *chosen]] for chosen in combinations(range(1, 8), size)]

    by_likelihood = min(subsets, key=lambda subset: logit(won, subset).aic)
    by_squares = min(subsets, key=lambda subset: sm.OLS(won, subset).fit().aic)
    for shortlist, best in ((16, by_likelihood), (1, by_squares)):
        ours = fitted("aic-logistic", inputs, margin, shortlist=shortlist)
        expected = logit(won, best).predict()
        assert ours.predict_proba(inputs)[:, 1] == pytest.approx(expected, abs=1e-5)


def test_too_many_inputs_to_search_are_thinned_first():
    inputs, margin, _ = games(1500, columns=40)
    _intercept, *coefficients = fitted("aic-logistic", inputs, margin)[-1].coef_
    assert all(coefficients[:3])
    assert np.count_nonzero(coefficients) <= 18


def test_the_vague_posterior_matches_least_squares_prediction_intervals():
    theirs = sm.OLS(MARGIN[:20], sm.add_constant(INPUTS[:20])).fit()
    predicted = theirs.get_prediction(sm.add_constant(INPUTS[20:]))
    expected = stats.t.cdf(predicted.predicted_mean / predicted.se_obs, theirs.df_resid)

    ours = fitted("bayesian-linear", INPUTS[:20], MARGIN[:20])
    assert chances("bayesian-linear", ours, INPUTS[20:]) == pytest.approx(expected, abs=1e-4)


def test_the_bootstrap_matches_a_loop_over_resamples():
    ours = fitted("bootstrap-least-squares", INPUTS, MARGIN, resamples=50)
    assert isinstance(ours[-1], BaggingRegressor)
    resamples = ours[-1].estimators_samples_
    assert np.shape(resamples) == (50, len(MARGIN))

    design = sm.add_constant(INPUTS)
    fits = [sm.OLS(MARGIN[rows], design[rows]).fit().params for rows in resamples]
    margin = design @ np.mean(fits, axis=0)
    assert ours.predict(INPUTS) == pytest.approx(margin, abs=1e-5)
    expected = expit(margin / np.sqrt(np.mean(margin**2)))
    assert chances("bootstrap-least-squares", ours, INPUTS) == pytest.approx(expected, abs=1e-6)


def test_the_weighted_bootstrap_is_close_to_weighted_least_squares():
    """Not equal, since some releases of scikit-learn weigh the draws and others the fits."""
    weights = np.geomspace(0.01, 4, len(MARGIN))
    weights /= weights.mean()
    ours = fitted("bootstrap-least-squares", INPUTS, MARGIN, weights, resamples=200)
    margin = ours.predict(INPUTS)

    design = sm.add_constant(INPUTS)
    from_weighted = margin - sm.WLS(MARGIN, design, weights).fit().predict()
    from_unweighted = margin - sm.OLS(MARGIN, design).fit().predict()
    assert np.abs(from_weighted).mean() < np.abs(from_unweighted).mean() / 4

    typical = np.sqrt(weights @ margin**2 / weights.sum())
    expected = expit(margin / typical)
    assert chances("bootstrap-least-squares", ours, INPUTS) == pytest.approx(expected)


def test_rprop_by_hand():
    def slope(weight):
        return weight - 0.3

    # Toward 0.3: steps of 0.1, 0.12 and 0.144; the last overshoots and is undone; then half of it.
    path = [rprop(slope, np.zeros(1), threshold=1e-9, steps=steps).item() for steps in range(1, 6)]
    assert path == pytest.approx([0.1, 0.22, 0.364, 0.22, 0.292])
    assert rprop(slope, np.zeros(1), threshold=0.1) == pytest.approx(0.22)


def network_chances(weights, design, hidden):
    nodes = expit(design @ weights[1 + hidden :].reshape(-1, hidden))
    return expit(weights[0] + nodes @ weights[1 : 1 + hidden])


def network_cost(weights, design, hidden, decay, squared_error):
    chance = network_chances(weights, design, hidden)
    errors = (chance - WON) ** 2 / 2 if squared_error else -stats.bernoulli.logpmf(WON, chance)
    return errors.sum() + decay * weights @ weights / 2


@pytest.mark.parametrize("squared_error", [False, True])
def test_backpropagation_matches_finite_differences(squared_error):
    hidden = 3
    decay = 0.5
    weights = np.random.default_rng(0).normal(size=1 + hidden + 6 * hidden)
    expected = approx_fprime(weights, network_cost, 1e-7, UNIT, hidden, decay, squared_error)
    ours = Network(hidden, decay, squared_error).gradient(UNIT, WON, 1, weights)
    assert ours == pytest.approx(expected, abs=1e-4)


def test_the_decay_network_reaches_a_minimum_that_bfgs_finds():
    design = sm.add_constant(stats.zscore(INPUTS))
    ours = chances("decay-network", fitted("decay-network", INPUTS, MARGIN), INPUTS)

    def cost(weights):
        return network_cost(weights, design, hidden=1, decay=1, squared_error=True)

    gaps = []
    for sign in (1, -1):  # the node can stand for winning or for losing
        start = np.zeros(9)
        start[1] = sign
        best = minimize(cost, start).x
        gaps.append(np.abs(ours - network_chances(best, design, hidden=1)).max())
    assert min(gaps) < 0.005


def test_the_benchmarks_by_hand():
    inputs = pd.DataFrame({"other": [1, -2, 3, 4], "seed": [-15.0, 0, 3, 16]})
    assert model("seed-benchmark").chance(inputs) == pytest.approx([0.95, 0.5, 0.41, 0.02])
    assert (model("coin-flip").fit(inputs, [1, 0, 1, 0]).predict_proba(inputs) == 0.5).all()


@pytest.mark.parametrize("name", PAPERS_MODELS)
@pytest.mark.usefixtures("coarse_search")
def test_each_model_finds_the_true_chances_repeatably(name):
    inputs, margin, truth = games(1500, seed=1)
    inputs.flags.writeable = False
    margin.flags.writeable = False

    def forecast():
        return chances(name, fitted(name, inputs[:1000], margin[:1000]), inputs[1000:])

    ours = forecast()
    assert (ours == forecast()).all()
    assert np.abs(ours - truth[1000:]).mean() < np.abs(0.5 - truth[1000:]).mean() / 2


@pytest.mark.parametrize("name", [*PAPERS_MODELS, "logistic"])
@pytest.mark.usefixtures("coarse_search")
def test_repeated_and_constant_inputs_and_separable_games_give_chances(name):
    inputs, _, truth = games(63, columns=30)
    inputs = np.column_stack([inputs, inputs[:, 0], np.zeros(63), np.full(63, 0.1)])
    ours = chances(name, fitted(name, inputs, 40 * (truth - 0.5)), inputs + 0.001)
    assert ((ours >= 0) & (ours <= 1)).all()


@pytest.mark.parametrize(
    "name", [*PAPERS_MODELS, "logistic", "ridge", "catboost", "catboost-margins"]
)
@pytest.mark.usefixtures("coarse_search")
def test_games_of_little_weight_hardly_count(name):
    inputs, margin, truth = games(900, seed=1)
    is_old = np.arange(900) < 500
    misleading = np.where(is_old, -margin, margin)
    estimator = fitted(name, inputs, misleading, weights=np.where(is_old, 1e-3, 1))
    assert np.corrcoef(chances(name, estimator, inputs), truth)[0, 1] > 0.6


@pytest.mark.parametrize("name", ["backward-logistic", "aic-logistic", "bayesian-linear"])
def test_the_evidence_is_that_of_the_games_that_count_whatever_their_weights_scale(name):
    weighed = fitted(name, INPUTS, MARGIN, weights=np.where(np.arange(300) < 60, 50.0, 0))
    alone = fitted(name, INPUTS[:60], MARGIN[:60])
    assert chances(name, weighed, INPUTS) == pytest.approx(chances(name, alone, INPUTS), abs=1e-4)


def test_later_seasons_fade_like_earlier_ones_when_one_is_left_out(small):
    seen = []

    def fit(estimator, training):
        seen.append(training.games)
        estimator.fit(training.inputs, training.margins)

    spy = mmkit.Model("spy", lambda seed: LinearRegression(), target="margin", fit=fit)
    mmkit.backtest(
        2013, small, models="spy", plugins=spy, half_life=1, leave_one_out=True, **BY_SEED
    )
    weights = max(seen, key=len).groupby("Season").Weight.first()
    relative = weights / weights.max()
    assert relative.to_dict() == {2011: 0.5, 2012: 1, 2014: 1, 2015: 0.5, 2016: 0.25}


def test_a_pooled_models_flag_is_1_for_the_women(small):
    training = mmkit.forecast(2016, small, pooled=True, **BY_SEED).training()
    assert training.groupby("Gender").women.mean().to_dict() == {"men": 0, "women": 1}


def test_longer_steps_forecast_like_many_short_ones():
    lighter = plugin("stochastic-boosting").lighter
    papers = {"trees": 10000, "learning_rate": 0.0005}
    assert lighter(papers) == {"trees": 1000, "learning_rate": 0.005}
    assert lighter({"trees": 200, "learning_rate": 0.025}) == {}

    slow = {"trees": 1000, "learning_rate": 0.001}
    full = fitted("stochastic-boosting", INPUTS, MARGIN, **slow)
    light = fitted("stochastic-boosting", INPUTS, MARGIN, **lighter(slow))
    assert light.predict_proba(INPUTS) == pytest.approx(full.predict_proba(INPUTS), abs=0.04)


@pytest.mark.parametrize(
    ("name", "param", "limit"),
    [
        ("random-forest", "trees", "ENOUGH_TREES"),
        ("bootstrap-least-squares", "resamples", "ENOUGH_RESAMPLES"),
    ],
)
def test_only_cross_validation_uses_the_lighter_parameters(small, monkeypatch, name, param, limit):
    monkeypatch.setattr(f"mmkit_plugins.models.six_models.{limit}", 2)

    def run(count):
        models = [{"name": name, "params": {param: count}}]
        return mmkit.forecast(2016, small, models=models, **BY_SEED)

    heavy = run(5)
    light = run(2)
    assert heavy.training().Pred.equals(light.training().Pred)
    assert not heavy.forecast.table.equals(light.forecast.table)


@pytest.mark.parametrize("name", PAPERS_MODELS)
def test_each_search_space_holds_its_defaults(name):
    defaults = REGISTRY.get(mmkit.Model, name).defaults
    assert plugin(name).space(optuna.trial.FixedTrial(defaults)) == defaults
    assert clone(model(name)).get_params().keys() == model(name).get_params().keys()


@pytest.mark.parametrize("gender", ["men", "women"])
@pytest.mark.parametrize(
    ("name", "labels"), [("yuan-2015", "A B C D E"), ("six-models", "BLR BLS LR RF GBM NNET")]
)
@pytest.mark.usefixtures("coarse_search")
def test_the_papers_recipes_beat_a_coin_even_without_box_scores(simulated, gender, name, labels):
    def without_box_scores(table, rows):
        return rows[:0] if table == "box_scores" else rows

    league = simulated[gender].edited(without_box_scores)
    data = mmkit.Dataset("a league with no box scores", {gender: league})

    quicker = {
        "D": {"trees": 50, "learning_rate": 0.1},
        "RF": {"trees": 20},
        "BLS": {"resamples": 10},
    }
    models = [{"name": label, "params": quicker.get(label, {})} for label in labels.split()]
    run = mmkit.forecast(2009, data, mmkit.load_recipe(name, models=models), gender=gender, jobs=1)
    assert list(run.members) == [spec.title for spec in mmkit.load_recipe(name)[gender].models]
    assert mmkit.score(run.forecast, data).log_loss < np.log(2)
