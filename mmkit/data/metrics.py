"""Log loss, the Brier score and the other measures of a forecast, as Kaggle computes them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mmkit.data.forecast import Floats, from_log_odds
from mmkit.errors import unknown

KAGGLE_CLIP = 1e-15  # so that a certainty that proves wrong has a finite loss
SEED_STEP = 0.03  # what Kaggle's benchmark gives for each seed line
FENCES = (0, 0.01, 0.025, 0.05, 0.1, 0.2, 0.3)  # distances to keep from certainty


@dataclass(frozen=True)
class Metrics:
    """How well some games were forecast.

    Attributes
    ----------
    log_loss, brier : float
        Means over the games. Lower is better.
    accuracy : float
        The share of favourites that won. A forecast of exactly 0.5 counts as half right.
    auc : float
        The area under the ROC curve. NaN unless TeamA both won and lost some games.
    games : int
        How many there were.
    """

    log_loss: float
    brier: float
    accuracy: float
    auc: float
    games: int

    @classmethod
    def of(cls, chance: ArrayLike, won: ArrayLike) -> Metrics:
        """Measure TeamA's chance in each game against whether it won."""
        errors = squared_errors(chance, won)
        coin_flip = 0.5**2  # its squared error, whoever wins
        right = np.select([errors < coin_flip, errors == coin_flip], [1, 0.5])
        return cls(
            log_loss=float(log_losses(chance, won).mean()),
            brier=float(errors.mean()),
            accuracy=float(right.mean()),
            auc=auc(chance, won),
            games=len(errors),
        )


def log_losses(chance: ArrayLike, won: ArrayLike) -> Floats:
    """Each game's log loss."""
    clipped = np.clip(np.asarray(chance, dtype=float), KAGGLE_CLIP, 1 - KAGGLE_CLIP)
    return np.asarray(-np.log(np.where(won, clipped, 1 - clipped)))


def squared_errors(chance: ArrayLike, won: ArrayLike) -> Floats:
    """Each game's Brier score."""
    return np.asarray(np.square(np.asarray(chance, dtype=float) - np.asarray(won)))


LOSSES = {"brier": squared_errors, "log_loss": log_losses}


def loss_and_slope(edges: Floats, metric: str) -> tuple[Floats, Floats]:
    """Compute a metric and its derivative, for fitting weights or a calibration.

    Parameters
    ----------
    edges : ndarray of float
        For each game, the log-odds that the forecast gave to the team that won.
    metric : {"log_loss", "brier"}
        Which loss.

    Returns
    -------
    losses : ndarray of float
        Each game's loss.
    slopes : ndarray of float
        Its derivative with respect to the game's log-odds.

    Examples
    --------
    >>> losses, slopes = mmkit.loss_and_slope(mmkit.log_odds([0.5]), "brier")
    >>> losses.tolist(), slopes.tolist()
    ([0.25], [-0.25])
    """
    if metric not in LOSSES:
        raise unknown("metric", str(metric), LOSSES)

    miss = from_log_odds(-edges)  # the loser's chance, whose derivative is -miss * (1 - miss)
    if metric == "brier":
        return miss**2, -2 * miss**2 * (1 - miss)
    # This is -log(1 - miss), but stays exact when the miss is nearly 1.
    return np.logaddexp(0, -edges), -miss


def seed_benchmark(gaps: ArrayLike, slope: float = SEED_STEP) -> Floats:
    """Forecast from seeds alone, as Kaggle's benchmark does.

    Parameters
    ----------
    gaps : array-like of float
        A team's seed line less its opponent's, so negative for the favourite.
    slope : float, default 0.03
        What each line takes from an even chance.

    Returns
    -------
    ndarray of float
        The team's chance, from 0 to 1.

    Examples
    --------
    >>> mmkit.seed_benchmark([1 - 16, 0]).round(2).tolist()
    [0.95, 0.5]
    """
    return np.asarray(np.clip(0.5 - slope * np.asarray(gaps, dtype=float), 0, 1))


def auc(chance: ArrayLike, won: ArrayLike) -> float:
    """The area under the ROC curve. benchmarks/libraries.py shows why it is not scikit-learn's."""
    won = np.asarray(won, dtype=bool)
    wins = won.sum()
    losses = (~won).sum()
    if not wins or not losses:
        return np.nan

    # Mann and Whitney's count of the pairs of a win and a loss in which the win ranks higher: the
    # wins' ranks, less what those would add up to if every win ranked below every loss.
    ranks = pd.Series(np.asarray(chance)).rank().to_numpy()
    pairs_in_order = ranks[won].sum() - wins * (wins + 1) / 2
    return float(pairs_in_order / (wins * losses))


def log_loss_by_season(games: pd.DataFrame) -> pd.Series[float]:
    """Each season's log loss, for games with Season, Pred and Won."""
    losses = pd.Series(log_losses(games.Pred, games.Won), games.index)
    return losses.groupby(games.Season).mean()


def reliability(games: pd.DataFrame) -> pd.DataFrame:
    """Favourites in bands From 50%, 60% and so on: mean Chance, the share that Won, and Games."""
    chances = np.maximum(games.Pred, 1 - games.Pred)
    favourite_won = (games.Pred >= 0.5) == (games.Won == 1)
    favourites = pd.DataFrame({"Chance": chances, "Won": favourite_won})

    tenths = (favourites.Chance * 10).astype(int).clip(upper=9)  # certainty joins the last band
    bands = favourites.groupby(10 * tenths.rename("From"))
    return bands.mean().assign(Games=bands.size())


def fenced(chance: ArrayLike, won: ArrayLike) -> list[float]:
    """The log loss, had the chances been kept each of `FENCES` away from 0 and 1."""
    return [float(log_losses(np.clip(chance, fence, 1 - fence), won).mean()) for fence in FENCES]
