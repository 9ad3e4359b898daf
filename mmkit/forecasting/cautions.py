"""Say when a score is too good to be true."""

import numpy as np
import pandas as pd

from mmkit.data.conventions import Gender
from mmkit.data.metrics import log_losses
from mmkit.errors import some
from mmkit.forecasting.training import Training
from mmkit.notes import warn

# About the long-run log loss of the best honest forecasts, and the spread of one game's log loss.
BEST_HONEST: dict[Gender, float] = {"men": 0.52, "women": 0.39}
GAME_SPREAD = 0.5


def warn_if_too_good(
    title: str, gender: Gender, games: pd.DataFrame, training: Training | None = None
) -> None:
    """`games` are past ones with Pred. Without the `training` that it learnt from, the forecast is a file's."""
    own = games[games.Gender == gender]
    if own.empty:
        return
    loss = log_losses(own.Pred, own.Won).mean()
    if loss >= BEST_HONEST[gender] - 3 * GAME_SPREAD / np.sqrt(len(own)):
        return
    verdict = (
        f"log loss of {loss:.3f}, better than any honest forecast (about {BEST_HONEST[gender]})"
    )
    if training is None:
        warn(
            f"On {gender}'s past games, '{title}' has a {verdict}. It has probably seen their results."
        )
        return
    edges = pd.DataFrame(training.sides[0] - training.sides[1], columns=training.columns)
    power = edges.loc[:, edges.any()].rank().corrwith(pd.Series(training.won)).abs()
    suspects = some(power.nlargest(3).index)
    cause = f"An input probably knows the results; likeliest: {suspects}."
    warn(f"The {gender}'s model '{title}' has a CV {verdict}. {cause}")
