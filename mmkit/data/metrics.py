"""Log loss, the Brier score and the other measures of a forecast, as Kaggle computes them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mmkit.data.forecast import Floats, from_log_odds
from mmkit.errors import unknown

CLIP = 1e-15
SEED_STEP = 0.03


def log_losses(chance: ArrayLike, won: ArrayLike) -> Floats:
    clipped = np.clip(np.asarray(chance, dtype=float), CLIP, 1 - CLIP)
    return np.asarray(-np.log(np.where(won, clipped, 1 - clipped)))


def squared_errors(chance: ArrayLike, won: ArrayLike) -> Floats:
    return np.asarray(np.square(np.asarray(chance, dtype=float) - np.asarray(won)))


def loss_and_slope(edges: Floats, metric: str) -> tuple[Floats, Floats]:
    """For fitting: each game's loss, and its derivative, given the log-odds that the winner had."""
    if metric not in LOSSES:
        raise unknown("metric", str(metric), LOSSES)
    miss = from_log_odds(-edges)
    return (
        (miss**2, -2 * miss**2 * (1 - miss))
        if metric == "brier"
        else (np.logaddexp(0, -edges), -miss)
    )


def seed_benchmark(gaps: ArrayLike, slope: float = SEED_STEP) -> Floats:
    """Kaggle's: 0.5, less `slope` for each line by which a team's seed is worse than its opponent's."""
    return np.asarray(np.clip(0.5 - slope * np.asarray(gaps, dtype=float), 0, 1))


LOSSES = {"brier": squared_errors, "log_loss": log_losses}


FENCES = (0, 0.01, 0.025, 0.05, 0.1, 0.2, 0.3)


def log_loss_by_season(games: pd.DataFrame) -> pd.Series[float]:
    return pd.Series(log_losses(games.Pred, games.Won), games.index).groupby(games.Season).mean()


def auc(chance: ArrayLike, won: ArrayLike) -> float:
    """NaN unless both outcomes occur. benchmarks/libraries.py shows why this is not scikit-learn's."""
    won = np.asarray(won, dtype=bool)
    wins, losses = won.sum(), (~won).sum()
    ranks = pd.Series(np.asarray(chance)).rank().to_numpy()
    return (
        float((ranks[won].sum() - wins * (wins + 1) / 2) / (wins * losses))
        if wins and losses
        else np.nan
    )


def reliability(games: pd.DataFrame) -> pd.DataFrame:
    """Favourites in bands of 10 points from 50%: their Games, the mean Chance given, and the share that Won."""
    favourites = pd.DataFrame(
        {
            "Chance": np.maximum(games.Pred, 1 - games.Pred),
            "Won": (games.Pred >= 0.5) == (games.Won == 1),
        }
    )
    bands = favourites.groupby(
        (favourites.Chance * 10).astype(int).clip(upper=9).rename("From") * 10
    )
    return bands.mean().assign(Games=bands.size())


def fenced(chance: ArrayLike, won: ArrayLike) -> list[float]:
    """The log loss had the chances been kept each of `FENCES` away from 0 and 1."""
    return [float(log_losses(np.clip(chance, fence, 1 - fence), won).mean()) for fence in FENCES]


@dataclass(frozen=True)
class Metrics:
    log_loss: float
    brier: float
    accuracy: float
    """A forecast of exactly 0.5 counts as half right."""
    auc: float
    games: int

    @classmethod
    def of(cls, chance: ArrayLike, won: ArrayLike) -> Metrics:
        error = squared_errors(chance, won)
        accuracy = np.select([error < 0.25, error == 0.25], [1, 0.5]).mean()
        log_loss = float(log_losses(chance, won).mean())
        return cls(log_loss, float(error.mean()), float(accuracy), auc(chance, won), len(error))
