"""The estimator behind the seed benchmark."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import mmkit


@dataclass
class SeedRule:
    slope: float

    def fit(self, training: mmkit.Training) -> None:
        gaps = training.inputs.get("seed")
        if gaps is None or (gaps % 1).any():
            raise mmkit.MmkitError(
                "The model 'seed-benchmark' needs the feature 'seed', as a raw difference."
            )

    def chance(self, inputs: pd.DataFrame) -> NDArray[np.float64]:
        return mmkit.seed_benchmark(inputs["seed"], self.slope)
