"""The rows that a model learns from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mmkit.cache import digest
from mmkit.data.forecast import Floats
from mmkit.workers import one_thread

SlateKey = tuple[str, int, int]
"""A slate's gender, season and day."""


@dataclass(frozen=True, eq=False)
class Training:
    """Games as one team saw them. Every array's last axis but that of `sides` runs over the games."""

    columns: list[str]
    sides: Floats
    """`sides[0]` has a row of inputs for each game as TeamA saw it, and `sides[1]` as TeamB did."""
    teams: NDArray[np.int64]
    seasons: NDArray[np.int64]
    days: NDArray[np.int64]
    """The day on which the inputs were known."""
    genders: NDArray[np.str_]
    margins: Floats
    weights: Floats

    @property
    def inputs(self) -> pd.DataFrame:
        return pd.DataFrame(self.sides[0], columns=self.columns, copy=True)

    @property
    def won(self) -> NDArray[np.int64]:
        return (self.margins > 0).astype(np.int64)

    @property
    def games(self) -> pd.DataFrame:
        about = {"Season": self.seasons, "Day": self.days, "Gender": self.genders}
        outcome = {"Margin": self.margins, "Won": self.won, "Weight": self.weights}
        return pd.DataFrame(about | {"TeamA": self.teams[0], "TeamB": self.teams[1]} | outcome)

    @cached_property
    def slates(self) -> frozenset[SlateKey]:
        """The tournaments and weeks that the games come from."""
        return frozenset(
            zip(self.genders.tolist(), self.seasons.tolist(), self.days.tolist(), strict=True)
        )

    @cached_property
    def fingerprint(self) -> str:
        return digest(
            self.columns, self.sides, self.teams, self.seasons, self.margins, self.weights
        )

    @cached_property
    def spread(self) -> float:
        """Of margins about a straight line. A flexible model's own residuals would be too small to trust."""
        inputs, margins = np.concatenate(self.sides), np.concatenate([self.margins, -self.margins])
        return spread_of(inputs, margins, np.tile(self.weights, 2))

    def take(self, rows: Any) -> "Training":
        arrays = {name: getattr(self, name)[..., rows] for name in _BY_GAME}
        return replace(self, sides=self.sides[:, rows], **arrays)

    def in_both_orders(self) -> "Training":
        """Each game twice, once from each side."""
        doubled = self.take(np.tile(np.arange(len(self.margins)), 2))
        return replace(
            doubled,
            sides=np.concatenate([self.sides, self.sides[::-1]], axis=1),
            teams=np.concatenate([self.teams, self.teams[::-1]], axis=1),
            margins=np.concatenate([self.margins, -self.margins]),
        )


_BY_GAME = ("teams", "seasons", "days", "genders", "margins", "weights")


def spread_of(inputs: Floats, margins: Floats, weights: Floats) -> float:
    with one_thread():
        weighted = inputs.T * weights
        residuals = margins - inputs @ np.linalg.lstsq(weighted @ inputs, weighted @ margins)[0]
    squares = np.average(residuals**2, weights=weights) * len(margins)
    return float(np.sqrt(squares / max(len(margins) - inputs.shape[1], 1))) or 1.0
