"""Gradient-boosted trees."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import mmkit

if TYPE_CHECKING:
    from optuna import Trial


def catboost(
    seed: int, trees: int = 150, depth: int = 3, learning_rate: float = 0.04, penalty: float = 10.0
) -> Any:
    """CatBoost's gradient-boosted trees, on wins."""
    from catboost import CatBoostClassifier

    return CatBoostClassifier(**_settings(seed, trees, depth, learning_rate, penalty))


def catboost_margins(
    seed: int, trees: int = 150, depth: int = 3, learning_rate: float = 0.04, penalty: float = 10.0
) -> Any:
    """CatBoost's gradient-boosted trees, on the margin of victory."""
    from catboost import CatBoostRegressor

    return CatBoostRegressor(**_settings(seed, trees, depth, learning_rate, penalty))


def catboost_space(trial: Trial) -> dict[str, Any]:
    """Where a search looks for either model's parameters."""
    return {
        "trees": trial.suggest_int("trees", 50, 400, log=True),
        "depth": trial.suggest_int("depth", 1, 6),
        "learning_rate": trial.suggest_float("learning_rate", 0.01, 0.2, log=True),
        "penalty": trial.suggest_float("penalty", 1, 100, log=True),
    }


def _settings(
    seed: int, trees: int, depth: int, learning_rate: float, penalty: float
) -> dict[str, Any]:
    return {
        "iterations": trees,
        "depth": depth,
        "learning_rate": learning_rate,
        "l2_leaf_reg": penalty,
        "border_count": 32,
        "leaf_estimation_iterations": 1,
        "random_seed": seed,
        "thread_count": 1,  # mmkit runs folds side by side instead
        "allow_writing_files": False,
        "verbose": False,
    }


MODELS = [
    mmkit.Model("catboost", catboost, catboost_space),
    mmkit.Model("catboost-margins", catboost_margins, catboost_space, target="margin"),
]
