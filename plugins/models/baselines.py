"""Kaggle's two benchmarks of 2014, which learn nothing."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .seed_rule import SeedRule

if TYPE_CHECKING:
    from optuna import Trial


def coin_flip(seed: int) -> Any:
    """An even chance for every game."""
    from sklearn.dummy import DummyClassifier

    return DummyClassifier(strategy="uniform", random_state=seed)


def seed_benchmark(seed: int, slope: float = 0.03) -> Any:
    """0.5, plus `slope` for each seed line of advantage. It needs the feature `seed`."""
    return SeedRule(slope)


def slope_space(trial: Trial) -> dict[str, Any]:
    return {"slope": trial.suggest_float("slope", 0.01, 0.031)}
