"""Share a forecast's margin among its inputs, for any model: each gets its Shapley value.

Inputs are revealed to the models one at a time, in several orders, and each is credited with the
mean change that it brings. A team's rating is its margin over an average team, shared in this way.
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
from mmkit.data.snapshot import Snapshot
from mmkit.forecasting.inputs import OPPONENT, OWN, WOMEN
from mmkit.forecasting.members import Trained
from mmkit.forecasting.pipeline import SeasonRun

Revealed = NDArray[np.bool_]
"""A row for each stage of revealing, and a column for each input."""

ORDERS_FOR_ONE_GAME = 24
ORDERS_FOR_MANY_GAMES = 2
GAMES_FOR_IMPORTANCE = 100
RECENT = 10  # games
ABOUT = ["Rank", "Team", "Seed", "Record", f"Last {RECENT}", "Rating"]
NEGLIGIBLE = 1e-6  # points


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

    stages = np.arange(count + 1)[:, None]
    gains = []
    for turns in all_turns:  # when each input is revealed
        gain_by_turn = np.diff(margins(turns < stages), axis=0)
        gains.append(gain_by_turn[turns])
    return np.asarray(np.mean(gains, axis=0))


def shares_of_margin(
    part: SeasonRun, sides: Mapping[str, Floats], borrowed: Mapping[str, float]
) -> pd.DataFrame:
    """The points that each input adds to the ensemble's margin, in each game of `sides`.

    A borrowed member counts as one more input if its chance is given, and is otherwise absent.
    """
    columns = [name for model in part.models.values() for name in model.training.columns]
    inputs = [*_inputs_of(columns), *borrowed]
    _, game_count, _ = next(iter(sides.values())).shape
    member_count = len(part.members)

    def margins(revealed: Revealed) -> Floats:
        chances = np.full((len(revealed), game_count, member_count), np.nan)
        for place, member in enumerate(part.members):
            if member.trained:
                own_sides = sides[member.title]
                chances[..., place] = _chances_knowing(member.trained, own_sides, inputs, revealed)
            elif member.title in borrowed:
                is_revealed = revealed[:, [inputs.index(member.title)]]
                chances[..., place] = np.where(is_revealed, borrowed[member.title], 0.5)
        combined = part.ensemble.combine(chances.reshape(-1, member_count))
        return to_margins(combined, part.spread).reshape(len(revealed), game_count)

    def compute() -> cache.Arrays:
        orders = ORDERS_FOR_ONE_GAME if game_count == 1 else ORDERS_FOR_MANY_GAMES
        return {"points": shapley(len(inputs), margins, orders).T}

    # Cached if the forecast is, so that a warm run need not fit its models again.
    ensemble = part.ensemble
    made_by = [(each.title, each.trained and each.trained.fingerprint) for each in part.members]
    key = cache.digest(
        "shares", made_by, *sides.values(), borrowed, ensemble.weights, ensemble.in_log_odds
    )
    models_are_cached = all(model.folds.model.plugin.cache for model in part.models.values())
    points = cache.remember(key, compute, keep=models_are_cached and not ensemble.merge)["points"]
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
    # The axes are side, stage, game and column. Stages are then asked about as more games.
    by_stage = np.where(revealed[:, None, places], sides[:, None], level)
    chances = model.fitted.chances(by_stage.reshape(2, -1, len(places)))
    return chances.reshape(len(revealed), -1)


def team_ratings(part: SeasonRun, snapshot: Snapshot) -> pd.DataFrame:
    """By TeamID, best first: the columns of ABOUT, and then the parts that Rating is the sum of."""
    teams = snapshot.teams
    parts = pd.concat([_from_inputs(part, teams), _from_files(part, teams)], axis=1)
    parts = parts.loc[:, parts.abs().max() > NEGLIGIBLE]
    # A feature may be called, say, Rating.
    parts = parts.rename(columns={name: f"{name} " for name in ABOUT})
    rating = parts.sum(axis=1)

    games = snapshot.games
    wins = pd.DataFrame({"Day": games.DayNum, "Team": games.WTeamID, "Won": True})
    losses = pd.DataFrame({"Day": games.DayNum, "Team": games.LTeamID, "Won": False})
    results = pd.concat([wins, losses]).sort_values("Day", kind="stable")
    seeds = snapshot.field.lines if snapshot.field else pd.Series(dtype=int)

    about = [
        rating.rank(ascending=False, method="first").astype(int),
        snapshot.table("teams").set_index("TeamID").TeamName.reindex(teams),
        seeds.reindex(teams).astype("Int64"),
        _records(results, teams),
        _records(results.groupby("Team").tail(RECENT), teams),
        rating,
    ]
    return pd.concat(about, axis=1, keys=ABOUT).join(parts).sort_values("Rank")


def _records(results: pd.DataFrame, teams: pd.Index[int]) -> pd.Series[str]:
    """Such as "27-6"."""
    by_team = results.groupby("Team").Won
    wins = by_team.sum().reindex(teams, fill_value=0)
    losses = by_team.size().reindex(teams, fill_value=0) - wins
    return wins.astype(str) + "-" + losses.astype(str)


def _from_inputs(part: SeasonRun, teams: pd.Index[int]) -> pd.DataFrame:
    sides = {}
    parts_of_sums: dict[str, pd.DataFrame] = {}
    for member in part.members:
        if member.trained and member.inputs:
            sides[member.title] = member.inputs.against_average(member.trained.training.columns)
            parts_of_sums |= member.inputs.parts()

    shares = shares_of_margin(part, sides, borrowed={}).set_axis(teams)
    columns = []
    for name in shares.columns:
        if name in parts_of_sums:
            columns.append(_split(shares[name], parts_of_sums[name]))
        else:
            columns.append(shares[[name]])
    return pd.concat(columns, axis=1)


def _split(share: pd.Series[float], parts: pd.DataFrame) -> pd.DataFrame:
    """Parts add up to a feature, so each gets the slope that the feature has."""
    parts = parts.reindex(share.index)
    parts = (parts - parts.mean()).fillna(0)
    total = parts.sum(axis=1)
    slope = float(total @ share / max(total @ total, NEGLIGIBLE))
    points = parts * slope
    # The model need not be a straight line, so the first part takes what is left.
    points.iloc[:, 0] += share - points.sum(axis=1)
    return points


def _from_files(part: SeasonRun, teams: pd.Index[int]) -> pd.DataFrame:
    """What borrowed members and post-processing did to each team's margins, on average."""
    pairs = part.table
    opponents = pairs.TeamA.value_counts().add(pairs.TeamB.value_counts(), fill_value=0)

    def mean_change(rows: pd.DataFrame, before: Floats, after: Floats) -> pd.Series[float]:
        for_team_a = to_margins(after, part.spread) - to_margins(before, part.spread)
        changes = pd.Series(np.append(for_team_a, -for_team_a))
        totals = changes.groupby(np.append(rows.TeamA, rows.TeamB)).sum()
        return (totals.reindex(teams) / opponents.reindex(teams)).fillna(0)

    columns = {}
    is_borrowed = [member.trained is None for member in part.members]
    if any(is_borrowed):
        chances = np.column_stack([member.chances for member in part.members])
        models_alone = part.ensemble.combine(np.where(is_borrowed, np.nan, chances))
        name = " and ".join(member.title for member in part.members if not member.trained)
        columns[name] = mean_change(pairs, models_alone, part.ensemble.combine(chances))

    for change in part.changes:
        if not change.calibrates:  # calibration moves no team past another
            rows = change.rows
            moved = mean_change(rows, rows.Before.to_numpy(), rows.After.to_numpy())
            columns[change.step] = moved + columns.get(change.step, 0)
    return pd.DataFrame(columns, teams)
