"""Built-in models. Each imports its library only when it is built, so that listing them is quick."""

from __future__ import annotations

from functools import partial

import mmkit

from . import baselines, boosting, linear, six_models, yuan
from .seed_rule import SeedRule

_model = partial(mmkit.Model, cache=True)
# P-values, inner folds, resamples, posteriors and summed losses all go wrong if each game counts twice.
_counts_games = partial(_model, both_orders=False)
_of_margins = partial(_counts_games, target="margin", chance=six_models.own_chance)


@mmkit.hookimpl
def mmkit_models() -> list[mmkit.Model]:
    return [
        _model("logistic", linear.logistic, linear.penalty_space, quick=True),
        _model("ridge", linear.ridge, linear.penalty_space, target="margin", quick=True),
        _model("catboost", boosting.catboost, boosting.catboost_space),
        _model(
            "catboost-margins", boosting.catboost_margins, boosting.catboost_space, target="margin"
        ),
        _model("coin-flip", baselines.coin_flip, quick=True),
        _model(
            "seed-benchmark",
            baselines.seed_benchmark,
            baselines.slope_space,
            chance=SeedRule.chance,
            fit=SeedRule.fit,
            quick=True,
        ),
        _counts_games("backward-logistic", yuan.backward_logistic, yuan.level_space, quick=True),
        _counts_games("cv-ridge", yuan.cv_ridge, yuan.rule_space),
        _counts_games("cv-lasso", yuan.cv_lasso, yuan.rule_space),
        _counts_games(
            "stochastic-boosting",
            yuan.stochastic_boosting,
            yuan.stochastic_boosting_space,
            lighter=yuan.longer_steps,
        ),
        _counts_games("rprop-network", yuan.rprop_network, yuan.rprop_space, quick=True),
        _counts_games("platt-svm", yuan.platt_svm, yuan.svm_space, fit=yuan.fit_svm, quick=True),
        _of_margins(
            "bayesian-linear", six_models.bayesian_linear, six_models.prior_space, quick=True
        ),
        _of_margins(
            "bootstrap-least-squares",
            six_models.bootstrap_least_squares,
            six_models.bootstrap_space,
            quick=True,
        ),
        _counts_games("aic-logistic", six_models.aic_logistic, six_models.subset_space, quick=True),
        _counts_games(
            "random-forest",
            six_models.random_forest,
            six_models.forest_space,
            lighter=six_models.fewer_trees,
        ),
        _counts_games(
            "exponential-boosting", six_models.exponential_boosting, six_models.exponential_space
        ),
        _counts_games("decay-network", six_models.decay_network, six_models.decay_space),
    ]
