"""Kaggle's two benchmarks of 2014, which learn nothing."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd
from numpy.typing import ArrayLike

import mmkit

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
    """With a steeper slope, a gap of 16 seed lines would be more than a certainty."""
    return {"slope": trial.suggest_float("slope", 0.01, 0.031)}


@dataclass
class SeedRule:
    """The estimator of `seed-benchmark`. It finds its one input by name."""

    slope: float

    def fit(self, training: mmkit.Training) -> None:
        """There is nothing to learn, so check that the gaps between seeds are there, unscaled."""
        gaps = training.inputs.get("seed")
        if gaps is None or (gaps % 1).any():
            raise mmkit.MmkitError(
                "The model 'seed-benchmark' needs the feature 'seed', as a raw difference."
            )

    def chance(self, inputs: pd.DataFrame) -> ArrayLike:
        """TeamA's chance in each game."""
        return mmkit.seed_benchmark(inputs["seed"], self.slope)


MODELS = [
    mmkit.Model("coin-flip", coin_flip, quick=True),
    mmkit.Model(
        "seed-benchmark",
        seed_benchmark,
        slope_space,
        fit=SeedRule.fit,
        chance=SeedRule.chance,
        quick=True,
    ),
]
