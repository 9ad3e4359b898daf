"""Share a forecast's margin among its inputs, for any model: each gets its Shapley value.

Inputs are revealed to the models one at a time, in several orders, and each is credited with the
mean change that it brings.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from itertools import permutations
from math import factorial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mmkit import cache
from mmkit.data.forecast import Floats, to_margins
from mmkit.forecasting.inputs import OPPONENT, OWN, WOMEN
from mmkit.forecasting.members import Trained
from mmkit.forecasting.pipeline import SeasonRun

Revealed = NDArray[np.bool_]
"""A row for each stage of revealing, and a column for each input."""

ORDERS_FOR_ONE_GAME = 24
ORDERS_FOR_MANY_GAMES = 2
GAMES_FOR_IMPORTANCE = 100


def shapley(count: int, margins: Callable[[Revealed], Floats], orders: int) -> Floats:
    """A row for each of `count` inputs, with its share of each game's margin.

    `margins` gives a row of the games' margins for each stage of revealing.
    """
    if factorial(count) <= orders:
        all_turns = np.array(list(permutations(range(count))))
    else:
        in_order = np.tile(np.arange(count), (orders // 2, 1))
        drawn = np.random.default_rng(0).permuted(in_order, axis=1)
        # With each order goes its reverse, which cancels most of its bias.
        all_turns = np.concatenate([drawn, count - 1 - drawn])

    # An order gives each input a turn. At stage 0 none is revealed, and at the last stage all are.
    stages = np.arange(count + 1)[:, None]
    gains = []
    for turns in all_turns:
        revealed = turns < stages
        gain_by_turn = np.diff(margins(revealed), axis=0)
        gains.append(gain_by_turn[turns])
    return np.asarray(np.mean(gains, axis=0))


def shares_of_margin(
    season_run: SeasonRun, sides: Mapping[str, Floats], borrowed: Mapping[str, float]
) -> pd.DataFrame:
    """The points that each input adds to the ensemble's margin, in each game of `sides`.

    A borrowed member counts as one more input if its chance is given, and is otherwise absent.
    """
    columns = [name for model in season_run.models.values() for name in model.training.columns]
    inputs = [*_inputs_of(columns), *borrowed]
    game_count = max((side.shape[1] for side in sides.values()), default=1)

    def margins(revealed: Revealed) -> Floats:
        by_leaf = []
        for member in season_run.leaves:
            chances = np.full((len(revealed), game_count), np.nan)
            if member.trained:
                chances = _chances_knowing(member.trained, sides[member.title], inputs, revealed)
            elif member.title in borrowed:
                is_revealed = revealed[:, [inputs.index(member.title)]]
                chances[:] = np.where(is_revealed, borrowed[member.title], 0.5)
            by_leaf.append(chances.ravel())
        combined = season_run.combine(by_leaf)
        return to_margins(combined, season_run.spread).reshape(len(revealed), game_count)

    def compute() -> cache.Arrays:
        orders = ORDERS_FOR_ONE_GAME if game_count == 1 else ORDERS_FOR_MANY_GAMES
        return {"points": shapley(len(inputs), margins, orders).T}

    # Cached if the forecast is, so that a warm run need not fit its models again.
    ensemble = season_run.ensemble
    made_by = [
        (each.title, each.trained and each.trained.fingerprint) for each in season_run.members
    ]
    key = cache.digest(
        "shares", made_by, *sides.values(), borrowed, ensemble.weights, ensemble.in_log_odds
    )
    models_are_cached = all(model.folds.model.plugin.cache for model in season_run.models.values())
    is_flat = not ensemble.merge and not any(member.inner for member in season_run.members)
    points = cache.remember(key, compute, keep=models_are_cached and is_flat)["points"]
    shares = pd.DataFrame(points, columns=inputs)
    return shares.drop(columns=WOMEN, errors="ignore")  # it is the same for both teams


def importances(model: Trained) -> pd.Series[float]:
    """The points by which each input moves a model's forecast of a past game, on average."""
    training = model.training
    inputs = _inputs_of(training.columns)
    stride = max(len(training.margins) // GAMES_FOR_IMPORTANCE, 1)
    sample = training.sides[:, ::stride]

    def margins(revealed: Revealed) -> Floats:
        return to_margins(_chances_knowing(model, sample, inputs, revealed), training.spread)

    points = np.abs(shapley(len(inputs), margins, ORDERS_FOR_MANY_GAMES)).mean(axis=1)
    return pd.Series(points, inputs, name="Points").sort_values(ascending=False)


def _input_of(column: str) -> str:
    """A team's own value and its opponent's are one input."""
    return column.removesuffix(OWN).removesuffix(OPPONENT)


def _inputs_of(columns: list[str]) -> list[str]:
    return list(dict.fromkeys(map(_input_of, columns)))


def _chances_knowing(
    model: Trained, sides: Floats, inputs: list[str], revealed: Revealed
) -> Floats:
    """By stage and game. On an input that is not revealed, the two teams are taken to be level."""
    places = [inputs.index(_input_of(column)) for column in model.training.columns]
    level = sides.mean(axis=0)
    by_stage = [np.where(stage[places], sides, level) for stage in revealed]
    # One call is far quicker, so the stages are asked about as more games.
    chances = model.fitted.chances(np.concatenate(by_stage, axis=1))
    return chances.reshape(len(revealed), -1)
